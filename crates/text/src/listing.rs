//! Output text, tied to its source and explained. Lines count from 1.

use arcstr::ArcStr;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    pub text: String,
    /// For each line of `text`, the source line that it comes from; 0 where there is none.
    pub source_lines: Vec<u32>,
    /// In the order of their lines. A line may have several.
    pub reasons: Vec<Reason>,
}

/// Why a line of a listing is there, or why it has a cache bit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    /// The line of the listing.
    pub line: u32,
    pub kind: ReasonKind,
    /// In plain words. "line 3" is always a line of the source. A cached listing shares it with its copies.
    pub text: ArcStr,
    /// The source line that the reason points at: the load, the atomic, the fence.
    pub source_line: Option<u32>,
    /// The listing's line of the instruction that is waited for.
    pub producer_line: Option<u32>,
    /// Other ways to write the source, of which any one gives better code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<Suggestion>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suggestion {
    /// A few words, for a button.
    pub label: String,
    /// In the order of the source.
    pub edits: Vec<Edit>,
}

/// Replaces the bytes `start..end` of the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub start: u32,
    pub end: u32,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReasonKind {
    /// An added wait, for a register or for bytes of LDS.
    Wait,
    /// The same, where the text cannot tell whether it is needed.
    PossibleWait,
    /// An added wait that the memory model or the calling convention asks for.
    Ordering,
    /// An added write-back or invalidate.
    Cache,
    /// A cache bit, scope or hint on an access. The line itself was not added.
    Policy,
    /// An added no-op or other workaround for a hazard that no counter covers.
    WaitState,
    /// A wait that was requested and is not there, as nothing can be pending. The text has it in backticks.
    Dropped,
    /// LLVM 22 emits something else here, and is wrong.
    Erratum,
    /// Anything else worth saying, such as why a fence needs no code.
    Note,
}
