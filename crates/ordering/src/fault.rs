//! A sequence that cannot do its job, as data.

use wavefence_isa::Counter;
use wavefence_isa::caches::Scope;
use wavefence_machine::InstId;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub at: InstId,
    /// The scope at which it fails.
    pub scope: Scope,
    /// The code contradicts itself. Otherwise it is right where the waves share a narrower scope.
    pub is_certain: bool,
    pub cause: Cause,
    /// Present where it is certain, and there is one cure.
    pub cure: Option<Cure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// At the write that publishes.
    WriteBackInFlight { write_back: InstId },
    /// At a write-back that can pass a store. That is absent where it is the caller's.
    WriteBackOvertakes { store: Option<InstId> },
    /// At the write that publishes.
    WriteBackBeforeStore { write_back: InstId, store: InstId },
    /// At the write-back.
    NarrowWriteBack { store: InstId, flag: InstId },
    /// At the write that publishes. A store that is not in flight may be dirty in L2.
    NoRelease { store: InstId, is_in_flight: bool },
    /// At the first of the invalidates, which end at `last`.
    InvalidateOvertakes { flag: InstId, last: InstId },
    /// At a load after the loop.
    InvalidateBeforePoll { invalidate: InstId, poll: InstId },
    /// At the invalidate of the inner cache, which alone follows the flag.
    OuterBeforeFlag { outer: InstId, flag: InstId },
    /// At the invalidate of the outer cache. That of the inner one comes before it, or nowhere.
    InvalidateOrder { inner: Option<InstId> },
    /// At the first of the invalidates, which end at `last`.
    NarrowInvalidate { flag: InstId, last: InstId },
    /// At a load that can pass it.
    InvalidateInFlight { invalidate: InstId },
    /// At the loop's load. The invalidate after the loop, where there is one, shows the scope that is meant.
    StalePoll { invalidate: Option<InstId> },
    /// At a load after the loop.
    NoAcquire { poll: InstId },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cure {
    /// For a counter to be 0.
    Wait { before: InstId, counter: Counter },
    /// Statements as llc prints them.
    Insert { before: InstId, statements: Vec<String> },
    /// These words take the place of the instruction's coherence bits.
    Bits { inst: InstId, bits: String },
}

impl Cure {
    /// The instruction that it stands before, or that it changes.
    pub fn place(&self) -> InstId {
        match *self {
            Cure::Wait { before, .. } | Cure::Insert { before, .. } => before,
            Cure::Bits { inst, .. } => inst,
        }
    }
}

impl Cause {
    /// The stable name of its rule.
    pub fn rule(self) -> &'static str {
        match self {
            Cause::WriteBackInFlight { .. } => "write-back-in-flight",
            Cause::WriteBackOvertakes { .. } | Cause::WriteBackBeforeStore { .. } => "early-write-back",
            Cause::NarrowWriteBack { .. } => "narrow-write-back",
            Cause::NoRelease { .. } => "missing-release",
            Cause::InvalidateOvertakes { .. }
            | Cause::InvalidateBeforePoll { .. }
            | Cause::OuterBeforeFlag { .. } => "early-invalidate",
            Cause::InvalidateOrder { .. } => "invalidate-order",
            Cause::NarrowInvalidate { .. } => "narrow-invalidate",
            Cause::InvalidateInFlight { .. } => "invalidate-in-flight",
            Cause::StalePoll { .. } => "stale-poll",
            Cause::NoAcquire { .. } => "missing-acquire",
        }
    }
}

impl Fault {
    pub(crate) fn certain(at: InstId, scope: Scope, cause: Cause, cure: Option<Cure>) -> Fault {
        Fault { at, scope, is_certain: true, cause, cure }
    }

    pub(crate) fn possible(at: InstId, scope: Scope, cause: Cause) -> Fault {
        Fault { at, scope, is_certain: false, cause, cure: None }
    }
}
