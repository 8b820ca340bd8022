//! What the IR promises of an access, beyond its address and its bytes.

use std::fmt;

use enumset::{EnumSet, EnumSetType};
use wavefence_ir::Ordering;
use wavefence_isa::caches::Scope;
use wavefence_machine::{AccessFacts, Space};

#[derive(Debug, EnumSetType)]
pub enum Memory {
    Global,
    Lds,
    Scratch,
    Gds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sync {
    pub ordering: Ordering,
    /// The ordering of a compare-and-swap that fails. For anything else it is monotonic.
    pub failure: Ordering,
    pub scope: Scope,
    /// It orders only the memory that it touches.
    pub one_address_space: bool,
    /// Its release makes earlier writes available, and its acquire makes others' writes visible. Without that it
    /// waits as usual, and neither writes back nor invalidates.
    pub propagates: bool,
    /// An available store or a visible load has only the cache bits of an atomic.
    pub is_atomic: bool,
    /// Its cache bits are those of this scope at least.
    pub least_bits: Scope,
}

#[derive(Clone, Copy, Debug)]
pub struct Semantics {
    /// Where the access may go.
    pub memories: EnumSet<Memory>,
    /// Absent for an access that is not atomic.
    pub sync: Option<Sync>,
    pub volatile: bool,
    pub nontemporal: bool,
    pub last_use: bool,
    /// A bit for each alias scope that it is in, and for each that it does not alias.
    pub scopes: u64,
    pub no_alias: u64,
    /// For an asynchronous copy, the number of its stage.
    pub stage: Option<u8>,
}

/// The part of the memory model that asks for something.
#[derive(Clone, Copy, Debug)]
pub enum Cause {
    Release(Sync),
    Acquire(Sync),
    Atomic(Sync),
    Available(Sync),
    Visible(Sync),
    Volatile,
    Nontemporal,
    LastUse,
}

impl Sync {
    /// Takes the name in `syncscope("agent-one-as")`.
    pub fn new(ordering: Ordering, name: &str) -> Option<Sync> {
        let base = if name == "one-as" {
            Some("")
        } else {
            name.strip_suffix("-one-as").filter(|base| !base.is_empty())
        };
        let scope = Scope::named(base.unwrap_or(name))?;
        Some(Sync { ordering, one_address_space: base.is_some(), ..Sync::relaxed(scope) })
    }

    fn relaxed(scope: Scope) -> Sync {
        Sync {
            ordering: Ordering::Monotonic,
            failure: Ordering::Monotonic,
            scope,
            one_address_space: false,
            propagates: true,
            is_atomic: true,
            least_bits: Scope::SingleThread,
        }
    }

    pub fn releases(self) -> bool {
        self.releases_on_success() || self.failure == Ordering::SeqCst
    }

    pub fn releases_on_success(self) -> bool {
        matches!(self.ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }

    pub fn acquires(self) -> bool {
        [self.ordering, self.failure]
            .iter()
            .any(|it| matches!(it, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst))
    }

    pub fn with_bits_of(self, least_bits: Scope) -> Sync {
        Sync { least_bits, ..self }
    }

    pub fn with_failure(self, failure: Ordering) -> Sync {
        Sync { failure, ..self }
    }
}

impl Semantics {
    pub fn plain(memories: impl Into<EnumSet<Memory>>) -> Semantics {
        let memories = memories.into();
        Semantics {
            memories,
            sync: None,
            volatile: false,
            nontemporal: false,
            last_use: false,
            scopes: 0,
            no_alias: 0,
            stage: None,
        }
    }

    pub(super) fn facts(&self) -> AccessFacts {
        let pairs =
            [(Memory::Global, Space::Global), (Memory::Lds, Space::Lds), (Memory::Scratch, Space::Scratch)];
        let spaces: EnumSet<Space> = pairs
            .into_iter()
            .filter_map(|(memory, space)| self.memories.contains(memory).then_some(space))
            .collect();
        AccessFacts {
            spaces: if spaces.is_empty() { EnumSet::all() } else { spaces },
            scopes: self.scopes,
            no_alias: self.no_alias,
            stage: self.stage,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, sync) = match *self {
            Cause::Volatile => return f.write_str("volatile"),
            Cause::Nontemporal => return f.write_str("nontemporal"),
            Cause::LastUse => return f.write_str("last use"),
            Cause::Release(sync) => ("release", sync),
            Cause::Acquire(sync) => ("acquire", sync),
            Cause::Available(sync) => ("available", sync),
            Cause::Visible(sync) => ("visible", sync),
            Cause::Atomic(sync) => (sync.ordering.keyword(), sync),
        };
        write!(
            f,
            "{what} at {} scope{}",
            sync.scope,
            if sync.one_address_space { ", one address space" } else { "" }
        )
    }
}
