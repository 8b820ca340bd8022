//! Why a line is in the listing. The pass that decides on a line gives its reason.

use std::borrow::Cow;
use std::fmt::{self, Write};

pub use wavefence_text::ReasonKind;
use wavefence_text::Suggestion;

use crate::memory_model::Cause;

#[derive(Clone, Debug)]
pub struct Reason {
    pub kind: ReasonKind,
    /// The part of the memory model that asks for the line.
    pub cause: Option<Cause>,
    /// What the line does about it.
    pub effect: Cow<'static, str>,
    pub suggestions: Vec<Suggestion>,
}

impl Reason {
    pub fn new(kind: ReasonKind, effect: impl Into<Cow<'static, str>>) -> Reason {
        Reason { kind, cause: None, effect: effect.into(), suggestions: Vec::new() }
    }

    pub fn note(text: impl Into<Cow<'static, str>>) -> Reason {
        Reason::new(ReasonKind::Note, text)
    }

    /// As `to_string`, with one allocation.
    pub fn text(&self) -> String {
        let mut text = String::with_capacity(self.effect.len() + if self.cause.is_some() { 56 } else { 0 });
        // Writing to a `String` cannot fail.
        let _ = write!(text, "{self}");
        text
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
