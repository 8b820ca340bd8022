//! Two assemblies of one program: which waits and cache operations differ, and what each difference does.
//!
//! Each function is cut down to its *points* (accesses, cache operations, barriers, branches) and the waits
//! between them. The points of the two texts are paired, and then three things are compared: the waits in
//! each gap, the findings of `check`, and what may be in flight at each point.
//!
//! Assembly does not show which loads and stores were atomic. So a weaker wait is harmless only if no register
//! races *and* every access that had finished at some later one still has. LDS is the exception, in a kernel
//! whose workgroup can be followed: there `phases` compares bytes.

pub mod bits;
mod doubts;
mod fences;
mod judge;
mod merges;
mod order;
pub mod outline;
mod pairing;
mod phases;
pub mod subsequence;
mod values;
mod waits;

use serde::{Deserialize, Serialize};

use crate::outline::Function;
pub use crate::outline::outline;

/// Compares two programs for one processor, each as [`outline`] gives it.
pub fn compare(mut before: Vec<Function>, mut after: Vec<Function>) -> Comparison {
    let mut comparison = Comparison::default();
    for (old, new) in pairing::functions(&before, &after) {
        if let (Some(old), Some(new)) = (old, new) {
            phases::settle([&mut before[old], &mut after[new]]);
        }
        judge::functions(old.map(|it| &before[it]), new.map(|it| &after[it]), &mut comparison);
    }
    comparison
}

#[derive(Default)]
pub struct Comparison {
    /// By function, in the order of the second text.
    pub differences: Vec<Difference>,
    /// Lines of the two texts that stand for each other.
    pub counterparts: Vec<(u32, u32)>,
    pub counts: Counts,
}

#[derive(Default)]
pub struct Counts {
    /// Those that both texts have.
    pub functions: usize,
    /// Accesses with no counterpart.
    pub unpaired: usize,
    /// Races that both texts have.
    pub old_races: usize,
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
    /// The second text lacks a wait or a barrier, and `check` finds a race that the first did not have.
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
