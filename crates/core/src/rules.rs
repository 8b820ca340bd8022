//! Every rule that a finding can name.

use wavefence_hazards::{Grade, RuleInfo};
use wavefence_waitcnt::{GapRule, WaitRule};

use crate::{FindingKind, Level};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    /// It stays the same from release to release.
    pub name: &'static str,
    /// The kind of its findings, where they are errors. Less grave ones have the possible kind that goes with it.
    pub kind: FindingKind,
    /// The gravest that its findings can be. The code can make one less grave.
    pub level: Level,
    /// A clause in lower case.
    pub reason: &'static str,
    /// Whole sentences: who asks for it, and who does without.
    pub evidence: &'static str,
}

const fn rule(name: &'static str, kind: FindingKind, reason: &'static str, evidence: &'static str) -> Rule {
    Rule { name, kind, level: Level::Hint, reason, evidence }
}

const RACE: &str =
    "Waves of a workgroup run in any order between barriers. Each error names a launch and two waves.";
const HINT: &str = "This follows from the code alone, and no result is at stake.";

/// The rules of the workgroup analysis, and the hints. Each has the level of its kind.
const OTHERS: &[Rule] = {
    use FindingKind::*;
    &[
        rule(
            "lds-read-after-write",
            LdsRace,
            "a wave reads LDS that another writes, with no barrier between",
            RACE,
        ),
        rule(
            "lds-write-after-read",
            LdsRace,
            "a wave writes LDS that another reads, with no barrier between",
            RACE,
        ),
        rule("lds-write-after-write", LdsRace, "two waves write the same LDS, with no barrier between", RACE),
        rule("redundant-wait", RedundantWait, "the wait can never block", HINT),
        rule("strict-wait", StrictWait, "a looser count is safe", HINT),
        rule("early-wait", EarlyWait, "the wait could sink below work that does not need it", HINT),
        rule("late-load", LateLoad, "the load could issue earlier", HINT),
        rule("repeated-wait", RepeatedWait, "the wait repeats one in a block that can be skipped", HINT),
        rule("redundant-barrier", RedundantBarrier, "no LDS access needs the barrier", HINT),
    ]
};

const MODEL: &str = "LLVM's memory model for the target asks for it, and the litmus explorer fails without it. \
    Nothing was run on a GPU.";

const fn order(name: &'static str, level: Level, reason: &'static str) -> Rule {
    Rule { level, ..rule(name, FindingKind::MissingOrder, reason, MODEL) }
}

/// The rules of the ordering analysis.
const ORDERING: &[Rule] = &[
    order("write-back-in-flight", Level::Error, "a write-back has not finished at the write that publishes"),
    order(
        "early-write-back",
        Level::Error,
        "a write-back comes before the store of its data, or can pass it",
    ),
    order("narrow-write-back", Level::Error, "a write-back has a narrower scope than its flag"),
    order("missing-release", Level::Error, "a flag is published while earlier stores are in flight or dirty"),
    order("early-invalidate", Level::Error, "an invalidate can take effect before its flag has arrived"),
    order("invalidate-order", Level::Error, "the inner cache is not invalidated after the outer one"),
    order("narrow-invalidate", Level::Error, "an invalidate has a narrower scope than its flag"),
    order("invalidate-in-flight", Level::Error, "a load can pass an invalidate that has not finished"),
    order("stale-poll", Level::Error, "a polling loop can hit a stale line for ever"),
    order(
        "missing-acquire",
        Level::Possible,
        "a cached load follows a polling loop with no invalidate between",
    ),
];

pub fn rules() -> impl Iterator<Item = Rule> {
    let of = |kind, &RuleInfo { name, grade, reason, evidence }| Rule {
        name,
        kind,
        level: grade.into(),
        reason,
        evidence,
    };
    let waits = WaitRule::ALL.iter().map(move |rule| {
        of(
            if rule.is_workaround() { FindingKind::MissingWaitState } else { FindingKind::MissingWait },
            rule.info(),
        )
    });
    let states =
        wavefence_hazards::Rule::ALL.iter().map(move |rule| of(FindingKind::MissingWaitState, rule.info()));
    let gaps =
        GapRule::ALL.iter().map(move |rule| Rule { level: Level::Gap, ..of(FindingKind::Gap, rule.info()) });
    waits
        .chain(states)
        .chain(ORDERING.iter().copied())
        .chain(gaps)
        .chain(OTHERS.iter().map(|&rule| Rule { level: rule.kind.level(), ..rule }))
}

impl From<Grade> for Level {
    fn from(grade: Grade) -> Level {
        match grade {
            Grade::Error => Level::Error,
            Grade::Possible => Level::Possible,
            Grade::Pedantic => Level::Pedantic,
        }
    }
}
