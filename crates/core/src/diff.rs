//! Two assemblies of one program: which waits and cache operations differ, and what each difference does.
//!
//! Each function is cut down to its *points* (accesses, cache operations, barriers, branches) and the waits
//! between them. The points of the two texts are paired, and then three things are compared: the waits in
//! each gap, the findings of `check`, and what may be in flight at each point.
//!
//! `check` sees one wave, and assembly does not show which loads and stores were atomic. So a weaker wait is
//! harmless only if no register races *and* every access that had finished at some later one still has.

mod doubts;
mod fences;
mod judge;
mod merges;
mod order;
pub(crate) mod outline;
mod pairing;
mod waits;

use serde::{Deserialize, Serialize};

use self::outline::Function;
use crate::{Message, Need, Options, Report, Request, Severity, TargetOptions, counted};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    /// By function, in the order of the second text.
    pub differences: Vec<Difference>,
    pub target: Option<TargetOptions>,
    pub before: Side,
    pub after: Side,
    pub summary: String,
    /// Lines of the two texts that stand for each other.
    #[serde(skip)]
    pub counterparts: Vec<(u32, u32)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Side {
    pub diagnostics: Vec<Message>,
    pub needs: Vec<Need>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub verdict: Verdict,
    pub subject: Subject,
    pub change: Change,
    /// Empty for code that is in none.
    pub function: String,
    pub before: Spot,
    pub after: Spot,
    /// Why it has this verdict. Its lines are the second text's, unless it says otherwise.
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spot {
    /// Where a text lacks the instruction, the line before which it would stand. 0 where there is none.
    pub line: u32,
    /// The instructions, one to a line. Empty where this text lacks them.
    pub text: String,
}

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The second text lacks a wait, within one wave, that the first did not.
    Race,
    /// An order that other waves may rely on is lost, or a wait is possibly missing.
    MayRace,
    /// Nothing was found, and neither was it shown to be safe.
    Unproven,
    /// The first text had a race that the second has not.
    Mended,
    Stricter,
    Harmless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    Wait,
    CacheOperation,
    CacheBits,
    Barrier,
    Access,
    /// Any other, where it races.
    Instruction,
    Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Removed,
    Added,
    Changed,
    Moved,
    /// It is as it was, and the code around it is not.
    Affected,
}

impl Verdict {
    pub const ALL: [Verdict; 6] = [
        Verdict::Race,
        Verdict::MayRace,
        Verdict::Unproven,
        Verdict::Mended,
        Verdict::Stricter,
        Verdict::Harmless,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Verdict::Race => "race",
            Verdict::MayRace => "may race",
            Verdict::Unproven => "unproven",
            Verdict::Mended => "mended",
            Verdict::Stricter => "stricter",
            Verdict::Harmless => "harmless",
        }
    }

    pub fn is_safe(self) -> bool {
        self > Verdict::Unproven
    }
}

impl Difference {
    /// Such as "wait removed".
    pub fn title(&self) -> String {
        let subject = match self.subject {
            Subject::Wait => "wait",
            Subject::CacheOperation => "cache operation",
            Subject::CacheBits => "cache bits",
            Subject::Barrier => "barrier",
            Subject::Access => "access",
            Subject::Instruction => "instruction",
            Subject::Function => "function",
        };
        let change = match self.change {
            Change::Removed => "removed",
            Change::Added => "added",
            Change::Changed => "changed",
            Change::Moved => "moved",
            Change::Affected => "in changed code",
        };
        format!("{subject} {change}")
    }
}

impl Diff {
    /// Each difference and the summary, as plain text. `names` are those of the two texts.
    pub fn text(&self, names: [&str; 2]) -> String {
        let mut text = String::new();
        for it in &self.differences {
            let place = if it.function.is_empty() { String::new() } else { format!(" in {}", it.function) };
            text += &format!("{}: {}{place}\n", it.verdict.label(), it.title());
            let places = [(names[0], &it.before), (names[1], &it.after)]
                .map(|(name, spot)| (format!("{name}:{}", spot.line), spot));
            let width = places[0].0.len().max(places[1].0.len());
            for (place, spot) in places.iter().filter(|it| it.1.line > 0) {
                let code = if spot.text.is_empty() { "(none)".into() } else { spot.text.replace('\n', "; ") };
                text += &format!("  {place:width$}  {code}\n");
            }
            text += &format!("  = {}\n\n", it.message);
        }
        text + &self.summary + "\n"
    }

    /// Whether part of either text was not understood, or the two could not be compared.
    pub fn has_errors(&self) -> bool {
        self.before.diagnostics.iter().chain(&self.after.diagnostics).any(|it| it.severity == Severity::Error)
    }
}

/// A text that names no target takes the other's.
pub fn diff(before: &Request, after: &Request) -> Diff {
    let (mut old, mut new) = (read(before), read(after));
    let on = |request: &Request, target: &TargetOptions| {
        let options = Options { target: target.clone(), ..request.options.clone() };
        read(&Request { source: request.source.clone(), options })
    };
    match (&old.0.target, &new.0.target) {
        (Some(target), None) => new = on(after, target),
        (None, Some(target)) => old = on(before, target),
        _ => {}
    }
    let processors = [&old, &new].map(|side| side.0.target.as_ref().and_then(|target| target.mcpu.clone()));
    if let [Some(first), Some(second)] = processors
        && first != second
    {
        let message = format!(
            "the first text is for {first} and the second for {second}, whose waits mean other things"
        );
        let help = Some(
            "to read both as one of them, choose it as the target, with --mcpu on the command line".into(),
        );
        new.0.diagnostics.push(Message { help, ..Message::error(message) });
        new.1 = None;
    }
    let side = |report: Report| Side { diagnostics: report.diagnostics, needs: report.needs };
    let mut diff =
        Diff { target: old.0.target.clone(), before: side(old.0), after: side(new.0), ..Diff::default() };
    let (Some(old), Some(new)) = (old.1, new.1) else {
        let which = if diff.before.diagnostics.iter().any(|it| it.severity == Severity::Error) {
            "first"
        } else {
            "second"
        };
        diff.summary = format!("Nothing was compared: see the error in the {which} text.");
        return diff;
    };
    let mut counts = Counts::default();
    for pair in pairing::functions(&old, &new) {
        judge::functions(pair, &mut diff, &mut counts);
    }
    diff.summary = summary(&diff, &counts);
    diff
}

fn read(request: &Request) -> (Report, Option<Vec<Function>>) {
    let mut functions = None;
    let report = crate::as_assembly(request, |report| functions = outline::read(request, report));
    (report, functions)
}

#[derive(Default)]
struct Counts {
    functions: usize,
    /// Accesses with no counterpart.
    unpaired: usize,
    old_races: usize,
}

fn summary(diff: &Diff, counts: &Counts) -> String {
    let tally = |verdict: Verdict| match diff.differences.iter().filter(|it| it.verdict == verdict).count() {
        0 => None,
        count if verdict == Verdict::Race => Some(counted(count, "race", "races")),
        count => Some(format!("{count} {}", verdict.label())),
    };
    let processor = diff.target.as_ref().and_then(|target| target.mcpu.as_deref()).unwrap_or_default();
    let place = format!("in {} for {processor}", counted(counts.functions, "function", "functions"));
    let mut text = match (diff.differences.len(), diff.has_errors()) {
        (0, false) => format!("No wait, cache operation or cache bit differs {place}."),
        (0, true) => format!("No difference was found {place}."),
        (count, _) => {
            let parts: Vec<_> = Verdict::ALL.into_iter().filter_map(tally).collect();
            format!("{} {place}: {}.", counted(count, "difference", "differences"), parts.join(", "))
        }
    };
    if diff.has_errors() {
        text += " Part of the text was not understood.";
    }
    if counts.old_races > 0 {
        text += &format!(" Both texts have {}.", counted(counts.old_races, "race", "races"));
    }
    if counts.unpaired > 0 {
        text += &format!(" {} in one text alone.", counted(counts.unpaired, "access is", "accesses are"));
    }
    text
}
