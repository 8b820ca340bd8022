//! A title, an example and a cure for each rule of `check`. The analyses hold each rule's reason and evidence.
//!
//! The files in `text/rules` have one paragraph for each rule:
//!
//! ```text
//! [name] PROCESSOR +FEATURE group-size=N
//! title: What the code does wrong
//! why: What the hardware does, where the rule's reason leaves that out.
//! cure: What to do, where that is more than to keep the two instructions apart.
//!   a line of the example
//! - a line that the cure takes out
//! + a line that the cure adds
//! ```

const TEXTS: &[&str] = &[
    include_str!("../text/rules/waits.txt"),
    include_str!("../text/rules/races.txt"),
    include_str!("../text/rules/ordering.txt"),
    include_str!("../text/rules/wait-states.txt"),
    include_str!("../text/rules/gaps.txt"),
    include_str!("../text/rules/hints.txt"),
];

const KEEP_APART: &str = "Keep the two apart, as the example does. `fix` adds what is missing.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuleText {
    pub name: &'static str,
    pub title: &'static str,
    pub why: Option<&'static str>,
    pub cure: &'static str,
    /// Absent for a rule that `check` never reports.
    pub example: Option<Example>,
}

/// A few lines that break a rule, with the change that cures them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Example {
    pub mcpu: &'static str,
    pub mattr: Option<&'static str>,
    pub group_size: Option<u32>,
    paragraph: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Kept,
    Removed,
    Added,
}

pub fn rule_texts() -> impl Iterator<Item = RuleText> {
    TEXTS.iter().flat_map(|text| text.split("\n\n")).filter_map(read)
}

/// `None` for a comment.
fn read(paragraph: &'static str) -> Option<RuleText> {
    let (name, target) = paragraph.lines().next()?.strip_prefix('[')?.split_once(']')?;
    let field = |key| paragraph.lines().find_map(|line| line.strip_prefix(key));
    let words = || target.split_whitespace();
    let example = words().next().map(|mcpu| Example {
        mcpu,
        mattr: words().find(|word| word.starts_with(['+', '-'])),
        group_size: words().find_map(|word| word.strip_prefix("group-size=")?.parse().ok()),
        paragraph,
    });
    let cure = field("cure: ").unwrap_or(KEEP_APART);
    Some(RuleText { name, title: field("title: ")?, why: field("why: "), cure, example })
}

impl Example {
    pub fn lines(&self) -> impl Iterator<Item = (Mark, &'static str)> + use<> {
        self.paragraph.lines().filter_map(|line| {
            let (sign, code) = line.split_at_checked(2)?;
            let marks = [Mark::Kept, Mark::Removed, Mark::Added];
            Some((marks.into_iter().find(|mark| mark.sign() == sign)?, code))
        })
    }

    pub fn faulty(&self) -> String {
        self.without(Mark::Added)
    }

    pub fn cured(&self) -> String {
        self.without(Mark::Removed)
    }

    fn without(&self, left_out: Mark) -> String {
        self.lines().filter(|&(mark, _)| mark != left_out).flat_map(|(_, code)| [code, "\n"]).collect()
    }
}

impl Mark {
    /// What a line of a diff starts with.
    pub fn sign(self) -> &'static str {
        match self {
            Mark::Kept => "  ",
            Mark::Removed => "- ",
            Mark::Added => "+ ",
        }
    }
}
