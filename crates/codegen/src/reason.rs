//! Why a line is in the listing. The pass that decides on a line gives its reason.

use std::borrow::Cow;
use std::fmt;

use crate::memory_model::Cause;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReasonKind {
    /// A wait for a register, or for bytes of LDS.
    Wait,
    /// A wait that the memory model or the calling convention asks for.
    Ordering,
    /// A write-back or an invalidate.
    Cache,
    /// A cache bit, scope or hint on an access.
    Policy,
    /// A cure for a hazard that no counter covers.
    WaitState,
    /// LLVM 22 emits something else here, and is wrong.
    Erratum,
    Note,
}

#[derive(Clone, Debug)]
pub struct Reason {
    pub kind: ReasonKind,
    /// The part of the memory model that asks for the line.
    pub cause: Option<Cause>,
    /// What the line does about it.
    pub effect: Cow<'static, str>,
}

impl Reason {
    pub fn new(kind: ReasonKind, effect: impl Into<Cow<'static, str>>) -> Reason {
        Reason { kind, cause: None, effect: effect.into() }
    }

    pub fn note(text: impl Into<Cow<'static, str>>) -> Reason {
        Reason::new(ReasonKind::Note, text)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(cause) = self.cause {
            write!(f, "{cause}: ")?;
        }
        f.write_str(&self.effect)
    }
}
