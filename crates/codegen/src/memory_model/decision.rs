//! A record of what the memory model did, for those who show it.

use enumset::EnumSet;
use wavefence_isa::Modifiers;
use wavefence_isa::caches::{CacheOperation, Policy};
use wavefence_text::Span;

use super::{AccessKind, Cause, Memory, Sync};

/// What the memory model did at one place, where that is asked for.
#[derive(Clone, Copy)]
pub struct Decision {
    pub span: Span,
    /// That of its instruction, and 0 for a fence.
    pub(crate) extra: u32,
    pub kind: Decided,
}

#[derive(Clone, Copy)]
pub enum Decided {
    Access {
        kind: AccessKind,
        memories: EnumSet<Memory>,
        sync: Option<Sync>,
        /// Its modifiers as they were selected.
        plain: Modifiers,
        bypass: Option<Policy>,
    },
    CacheOperation(CacheOperation, Cause),
    Fence(Sync, EnumSet<Memory>),
}
