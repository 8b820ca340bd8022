//! The entry of each rule of `check`: what its analysis says of it, with the reference's example and cure.

use wavefence_core::{FindingKind, Level, Options, Request, TargetOptions};
use wavefence_reference::{Example, rule_texts};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleEntry {
    pub name: &'static str,
    pub kind: FindingKind,
    /// The gravest that its findings can be.
    pub level: Level,
    pub title: &'static str,
    /// In whole sentences, as are the next two.
    pub why: String,
    pub cure: &'static str,
    pub evidence: &'static str,
    /// Absent for a rule that `check` never reports.
    pub example: Option<Example>,
}

/// In the order of the reference, where those of one kind are together.
pub fn rule_entries() -> Vec<RuleEntry> {
    let entries = rule_texts().filter_map(|text| {
        let rule = wavefence_core::rules().find(|rule| rule.name == text.name)?;
        Some(RuleEntry {
            name: rule.name,
            kind: rule.kind,
            level: rule.level,
            title: text.title,
            why: text.why.map_or_else(|| sentence(rule.reason), str::to_owned),
            cure: text.cure,
            evidence: rule.evidence,
            example: text.example,
        })
    });
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(|entry| entry.kind as u8);
    entries
}

/// A mnemonic keeps its case.
fn sentence(clause: &str) -> String {
    let is_mnemonic = clause.split(' ').next().is_some_and(|word| word.contains('_'));
    match clause.split_at_checked(1) {
        Some((first, rest)) if !is_mnemonic => format!("{}{rest}.", first.to_ascii_uppercase()),
        _ => format!("{clause}."),
    }
}

impl RuleEntry {
    /// The request that shows the example's finding.
    pub fn request(&self) -> Option<Request> {
        let example = self.example?;
        let target = TargetOptions {
            mcpu: Some(example.mcpu.into()),
            mattr: example.mattr.unwrap_or_default().into(),
            ..TargetOptions::default()
        };
        let options = Options {
            target,
            hints: self.level == Level::Hint,
            pedantic: self.level == Level::Pedantic,
            group_size: example.group_size.map(|size| [size, 1, 1]),
            ..Options::default()
        };
        Some(Request { source: example.faulty(), options })
    }

    /// The flags of `check` that say the same as the options of [`Self::request`].
    pub fn flags(&self) -> Option<String> {
        let example = self.example?;
        let flags = [
            Some(format!("--mcpu {}", example.mcpu)),
            example.mattr.map(|features| format!("--mattr={features}")),
            example.group_size.map(|size| format!("--group-size {size}")),
            (self.level == Level::Hint).then(|| "--hints".to_owned()),
            (self.level == Level::Pedantic).then(|| "--pedantic".to_owned()),
        ];
        Some(flags.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }

    /// What its level means for whoever runs `check`.
    pub fn level_meaning(&self) -> &'static str {
        match self.level {
            _ if self.example.is_none() => "Never a finding.",
            Level::Error => "An error, where the code shows that it happens.",
            Level::Possible => "Possible. It fails a check only when denied.",
            Level::Gap => "A gap in the analysis. It fails a check only when denied.",
            Level::Pedantic => "Pedantic. It is shown when asked for, and fails a check only when denied.",
            Level::Hint => "A hint. It is shown when asked for, and fails a check only when denied.",
        }
    }

    /// Whether its name, kind, level or title has each of these words.
    pub fn matches(&self, words: &str) -> bool {
        let text = [self.name, self.kind.name(), self.level.name(), self.title].join(" ").to_lowercase();
        words.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }
}
