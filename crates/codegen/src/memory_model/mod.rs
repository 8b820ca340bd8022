//! The memory model, as one algorithm: release, access, acquire.
//!
//! A release writes dirty lines back and waits for earlier accesses. The access goes past the caches that
//! its scope does not share. An acquire waits for the access, and drops the lines that may be stale.
//! [`caches`] says what each step is on each family. Waits are only requested here: the wait analysis
//! drops the counters on which nothing is pending.

mod decision;
mod semantics;

use enumset::EnumSet;
use wavefence_ir::Ordering;
use wavefence_isa::caches::{self, CacheOperation, Caches, Policy, Reach};
pub use wavefence_isa::caches::{AccessKind, Scope};
use wavefence_isa::{Counter, Feature, Modifiers, Opcode, Target, Wait};
use wavefence_machine::AccessFacts;

pub use self::decision::{Decided, Decision};
pub use self::semantics::{Cause, Memory, Semantics, Sync};
use crate::build::Builder;
use crate::code::{Arg, InstFlag};
use crate::reason::{Reason, ReasonKind};

/// What a wait of the memory model covers.
#[derive(Clone, Copy)]
struct Drain {
    memories: EnumSet<Memory>,
    scope: Scope,
    loads: bool,
    stores: bool,
    /// Image samples are no atomics, so an acquire has none to wait for.
    samples: bool,
    /// LDS keeps its own order, and is waited for only to order it against other memory.
    across_memories: bool,
    /// It is part of an ordering that is release or stronger.
    releases: bool,
}

impl Drain {
    fn of_all(sync: Sync, memories: EnumSet<Memory>, releases: bool) -> Drain {
        let (scope, across_memories) = (sync.scope, !sync.one_address_space);
        Drain { memories, scope, loads: true, stores: true, samples: true, across_memories, releases }
    }
}

fn because(kind: ReasonKind, cause: Cause, effect: &'static str) -> Reason {
    Reason { cause: Some(cause), ..Reason::new(kind, effect) }
}

/// No scope is wider than the sharing of the memory itself.
pub fn narrowed(target: &Target, sync: Sync, memories: EnumSet<Memory>) -> Sync {
    let widest = match () {
        _ if memories.contains(Memory::Global) => Scope::System,
        _ if memories.contains(Memory::Gds) => Scope::Agent,
        _ if memories.contains(Memory::Lds) => Scope::Workgroup,
        _ => Scope::SingleThread,
    };
    Sync { scope: sync.scope.min(widest).on(target), ..sync }
}

impl Builder<'_> {
    /// Builds one memory instruction, with the cache bits, waits and cache operations that its semantics
    /// ask for. Returns its index.
    pub fn access(
        &mut self,
        opcode: Opcode,
        args: &[Arg],
        modifiers: Modifiers,
        kind: AccessKind,
        semantics: &Semantics,
    ) -> usize {
        let reasons = std::mem::take(&mut self.next_access_reasons);
        let mut access = Access { opcode, args, modifiers, kind, semantics, reasons, bypass: None };
        let index = match semantics.sync {
            Some(sync) => self.atomic_access(&mut access, sync),
            None => self.plain_access(&mut access),
        };
        if self.decisions.is_some() {
            let Semantics { memories, sync, .. } = *semantics;
            self.record(
                Some(index),
                Decided::Access { kind, memories, sync, plain: modifiers, bypass: access.bypass },
            );
        }
        index
    }

    /// `index` is that of the instruction that came of it.
    fn record(&mut self, index: Option<usize>, kind: Decided) {
        if self.decisions.is_some() {
            let extra = index.map_or(0, |index| self.identify(index));
            self.decisions.iter_mut().for_each(|all| all.push(Decision { span: self.span, extra, kind }));
        }
    }

    /// A number that stays with an instruction to the end, and that no other has: the index of its extra.
    pub fn identify(&mut self, index: usize) -> u32 {
        self.extra_of(index);
        self.code.insts[index].extra
    }

    /// `memories` are those that the fence orders.
    pub fn fence(&mut self, sync: Sync, memories: EnumSet<Memory>) {
        let (start, narrowed) = (self.code.insts.len(), narrowed(&self.target, sync, EnumSet::all()));
        self.record(None, Decided::Fence(sync, memories));
        if sync.releases() {
            self.release(sync, narrowed, memories);
        } else {
            let drain = Drain { samples: false, ..Drain::of_all(narrowed, memories, false) };
            let effect = "the atomic that this fence pairs with must have finished";
            self.drain(drain, because(ReasonKind::Ordering, Cause::Acquire(sync), effect));
        }
        if sync.acquires() {
            self.invalidate(sync, narrowed, memories);
        }
        if self.code.insts.len() == start {
            self.comment("fence");
            let effect = match narrowed.scope {
                Scope::SingleThread | Scope::Wavefront => {
                    "one wave sees its own accesses in order, so no code is needed"
                }
                _ if memories == Memory::Lds || narrowed.scope.reach(&self.target) == Reach::Unit => {
                    "all waves in this scope see these accesses in one order, so no code is needed"
                }
                _ => "no code is needed",
            };
            self.explain(because(ReasonKind::Note, Cause::Atomic(sync), effect));
        }
    }

    fn atomic_access(&mut self, access: &mut Access, sync: Sync) -> usize {
        let (kind, memories) = (access.kind, access.semantics.memories);
        let narrowed = narrowed(&self.target, sync, memories);
        let ordered = if sync.one_address_space { memories } else { EnumSet::all() };
        let is_update = matches!(kind, AccessKind::Update { .. });
        let cause = match kind {
            _ if sync.is_atomic => Cause::Atomic(sync),
            AccessKind::Load => Cause::Visible(sync),
            AccessKind::Store | AccessKind::Update { .. } => Cause::Available(sync),
        };
        if sync.ordering != Ordering::Unordered && memories.contains(Memory::Global) {
            let reach = narrowed.scope.max(sync.least_bits).reach(&self.target);
            access.bypass = Caches::of(&self.target).bypass(reach, kind);
            self.apply(access, access.bypass, cause);
        }
        if kind == AccessKind::Load && sync.ordering == Ordering::SeqCst {
            let effect = "earlier accesses must finish first, so that all threads agree on one order";
            let reason = because(ReasonKind::Ordering, Cause::Atomic(sync), effect);
            self.drain(Drain::of_all(narrowed, ordered, true), reason);
        } else if kind != AccessKind::Load && sync.releases() {
            self.release(sync, narrowed, ordered);
        }
        if kind != AccessKind::Load {
            self.await_translations(access, cause);
        }
        let index = self.issue(access);
        if kind != AccessKind::Store && sync.acquires() {
            let loads = kind != AccessKind::Update { returns: false };
            let drain = Drain {
                loads,
                stores: !loads,
                samples: false,
                ..Drain::of_all(narrowed, memories, sync.releases_on_success())
            };
            let effect = match is_update {
                true => "the atomic must finish before later accesses start",
                false => "the load must finish before later accesses start",
            };
            self.drain(drain, because(ReasonKind::Ordering, Cause::Acquire(sync), effect));
            self.invalidate(sync, narrowed, ordered);
        }
        index
    }

    fn plain_access(&mut self, access: &mut Access) -> usize {
        let Semantics { volatile, nontemporal, last_use, memories, .. } = *access.semantics;
        let (caches, kind) = (Caches::of(&self.target), access.kind);
        if matches!(kind, AccessKind::Update { .. }) {
            return self.issue(access);
        }
        if last_use && kind == AccessKind::Load && caches.last_use().is_some() {
            self.apply(access, caches.last_use(), Cause::LastUse);
        } else if nontemporal && (!volatile || caches.hints_volatile()) {
            self.apply(access, Some(caches.nontemporal(kind)), Cause::Nontemporal);
        }
        if volatile {
            self.apply(access, caches.volatile(kind), Cause::Volatile);
            self.await_translations(access, Cause::Volatile);
        }
        if kind == AccessKind::Store
            && self.has(Feature::WaitsBeforeSystemScopeStores)
            && caches::is_system_wide(&access.modifiers)
        {
            let mut wait = Wait::default();
            [Counter::Load, Counter::Sample, Counter::Bvh, Counter::Km, Counter::Store]
                .into_iter()
                .for_each(|it| wait.tighten(it, 0));
            let text =
                "on this processor a store at system scope must wait for all earlier accesses to memory";
            self.request(wait, false, Reason::new(ReasonKind::Ordering, text));
        }
        let index = self.issue(access);
        if volatile {
            let loads = kind == AccessKind::Load;
            let drain = Drain {
                memories,
                scope: Scope::System,
                loads,
                stores: !loads,
                samples: true,
                across_memories: false,
                releases: false,
            };
            let effect =
                "the access must finish before the next starts, so that all are seen in order from outside";
            self.drain(drain, because(ReasonKind::Ordering, Cause::Volatile, effect));
        }
        index
    }

    fn release(&mut self, sync: Sync, narrowed: Sync, memories: EnumSet<Memory>) {
        let (caches, reach) = (Caches::of(&self.target), narrowed.scope.reach(&self.target));
        let write_back =
            caches.write_back(reach).filter(|_| memories.contains(Memory::Global) && sync.propagates);
        if write_back.is_some() && caches.is_unordered(reach) {
            let drain = Drain { across_memories: false, ..Drain::of_all(narrowed, memories, true) };
            let effect =
                "earlier accesses must have reached L2, or the write-back can pass them and miss their data";
            let first = self.code.requests.len();
            self.drain(drain, because(ReasonKind::Ordering, Cause::Release(sync), effect));
            self.note_erratum(first, "llc 22 does not wait before `global_wb`");
        }
        let effect = match write_back {
            Some(_) => "earlier accesses and the write-back must finish before anything is published",
            None => "earlier accesses must finish before anything is published",
        };
        self.operate(write_back.as_slice(), Cause::Release(sync));
        self.drain(
            Drain::of_all(narrowed, memories, true),
            because(ReasonKind::Ordering, Cause::Release(sync), effect),
        );
    }

    fn invalidate(&mut self, sync: Sync, narrowed: Sync, memories: EnumSet<Memory>) {
        if memories.contains(Memory::Global) && sync.propagates && !self.target.skip_cache_invalidations {
            let (caches, reach) = (Caches::of(&self.target), narrowed.scope.reach(&self.target));
            self.operate(caches.invalidates(reach, &self.target), Cause::Acquire(sync));
            if caches.is_unordered(reach) {
                let effect = "the invalidate must finish, or a later load can pass it and hit a stale line";
                let reason = because(ReasonKind::Ordering, Cause::Acquire(sync), effect);
                let mut wait = Wait::on(self.target.load_counter(), 0);
                // llc waits here for every kind of load.
                if self.target.counter_max(Counter::Sample).is_some() {
                    wait.tighten(Counter::Sample, 0);
                }
                self.request(wait, false, reason);
                self.note_erratum(self.code.requests.len() - 1, "llc 22 does not wait after `global_inv`");
            }
        }
    }

    /// Marks the requests from `first` on as missing in llc 22.
    fn note_erratum(&mut self, first: usize, erratum: &'static str) {
        if self.target.is_known_to_llvm_22() {
            self.code.requests[first..].iter_mut().for_each(|request| request.erratum = Some(erratum));
        }
    }

    fn operate(&mut self, operations: &[CacheOperation], cause: Cause) {
        for operation in operations {
            let mut modifiers = Modifiers::NONE;
            operation.policy.set(&mut modifiers);
            self.emit_with(operation.opcode, &[], modifiers);
            self.explain(because(ReasonKind::Cache, cause, operation.policy.effect));
            self.record(Some(self.code.insts.len() - 1), Decided::CacheOperation(*operation, cause));
        }
    }

    fn drain(&mut self, drain: Drain, reason: Reason) {
        let Drain { mut memories, scope, loads, stores, samples, across_memories, releases } = drain;
        let (target, reach, mut wait) = (self.target, scope.reach(&self.target), Wait::default());
        if self.has(Feature::Tgsplit) {
            memories -= Memory::Lds;
        }
        let may_overtake =
            target.reorders_accesses_of_a_cu() && (releases || self.has(Feature::Gfx1250Insts));
        if !memories.is_disjoint(Memory::Global | Memory::Scratch)
            && (reach > Reach::Unit || (reach == Reach::Unit && may_overtake))
        {
            let has_samples = loads
                && samples
                && target.counter_max(Counter::Sample).is_some()
                && self.has(Feature::ImageInsts);
            let counters = [
                loads.then(|| target.load_counter()),
                stores.then(|| target.store_counter()),
                has_samples.then_some(Counter::Sample),
                has_samples.then_some(Counter::Bvh),
            ];
            counters.into_iter().flatten().for_each(|counter| wait.tighten(counter, 0));
        }
        let has_lds = memories.contains(Memory::Lds) && scope >= Scope::Workgroup;
        let has_gds = memories.contains(Memory::Gds)
            && reach >= Reach::Units
            && (scope >= Scope::Agent || self.has(Feature::Tgsplit));
        if across_memories && (has_lds || (has_gds && target.counter_max(Counter::Lgkm).is_some())) {
            wait.tighten(target.lds_counter(), 0);
        }
        let lds_dma =
            releases && has_lds && scope == Scope::Workgroup && self.has(Feature::VmemToLdsLoadInsts);
        if lds_dma || !wait.is_empty() {
            self.request(wait, lds_dma, reason);
        }
    }

    fn await_translations(&mut self, access: &Access, cause: Cause) {
        if self.has(Feature::WaitXcnt) && self.takes_policy(access.opcode) {
            let effect = "this must happen once, so no earlier access may still fault and replay it";
            self.request(Wait::on(Counter::X, 0), false, because(ReasonKind::Ordering, cause, effect));
        }
    }

    /// Accesses to LDS pass no cache.
    fn takes_policy(&mut self, opcode: Opcode) -> bool {
        self.shape(opcode).is_some_and(|shape| !shape.general.is(wavefence_isa::Class::Ds))
    }

    fn apply(&mut self, access: &mut Access, policy: Option<Policy>, cause: Cause) {
        if let Some(policy) = policy.filter(|_| self.takes_policy(access.opcode)) {
            policy.set(&mut access.modifiers);
            access.reasons.push(because(ReasonKind::Policy, cause, policy.effect));
        }
    }

    fn issue(&mut self, access: &mut Access) -> usize {
        if access.kind == AccessKind::Store
            && self.has(Feature::ForceStoreSc0Sc1)
            && self.takes_policy(access.opcode)
        {
            caches::FORCED_THROUGH.set(&mut access.modifiers);
            access.reasons.push(Reason::new(ReasonKind::Policy, caches::FORCED_THROUGH.effect));
        }
        self.emit_with(access.opcode, access.args, access.modifiers);
        // A replayed access reads its address again.
        if access.kind != AccessKind::Store && self.target.choice(Feature::Xnack) == Some(true) {
            self.mark_last(InstFlag::EarlyClobber);
        }
        let facts = access.semantics.facts();
        if facts != AccessFacts::UNKNOWN {
            self.last_extra().facts = Some(facts);
        }
        access.reasons.drain(..).for_each(|reason| self.explain(reason));
        self.code.insts.len() - 1
    }
}

/// An instruction that is about to be built.
struct Access<'a> {
    opcode: Opcode,
    args: &'a [Arg],
    modifiers: Modifiers,
    kind: AccessKind,
    semantics: &'a Semantics,
    reasons: Vec<Reason>,
    /// The bits that make it atomic in its scope.
    bypass: Option<Policy>,
}
