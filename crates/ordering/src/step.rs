//! What one instruction means to the memory model: the tables of the caches, read backwards.

use wavefence_isa::caches::{AccessKind, CacheOperation, Caches, Policy, Reach, Scope};
use wavefence_isa::operation::{CacheControl, MemoryKind};
use wavefence_isa::{Class, Counter, Event, Feature, Flow, Modifier, Modifiers, Opcode, Target, Wait};
use wavefence_machine::Instruction;

/// The scopes for which some code is the right code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scopes {
    /// The first that needs all of it, and so what its author meant at least.
    pub narrowest: Scope,
    /// The last that it is enough for.
    pub widest: Scope,
    /// The last that it works for. That is wider where a scope with other code meets in the same cache.
    pub(crate) served: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    /// A buffer, global, flat or image access.
    Vector,
    Scalar,
    Lds,
    Scratch,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub kind: AccessKind,
    pub unit: Unit,
    /// By its cache bits.
    pub scopes: Scopes,
    /// It moves at most 8 bytes to or from registers, as a flag does.
    pub is_word: bool,
    pub counter: Counter,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Access(Access),
    WriteBack(Scope),
    Invalidate,
    InvalidateScalar,
    Wait(Wait),
    Barrier,
    /// It only takes a place on a counter.
    Counted,
    /// A call, or anything else that may do any of these.
    Unknown,
}

impl Scopes {
    pub(crate) fn new(narrowest: Scope, widest: Scope) -> Scopes {
        Scopes { narrowest, widest, served: widest }
    }

    /// From the narrowest.
    pub fn each(self, target: &Target) -> impl Iterator<Item = Scope> + use<> {
        scopes_of(target).filter(move |scope| (self.narrowest..=self.widest).contains(scope))
    }

    /// `needs` gives what a scope asks for, and `has` whether the code has that.
    fn of<T: PartialEq>(target: &Target, needs: impl Fn(Reach) -> T, has: impl Fn(&T) -> bool) -> Scopes {
        let point = |reach| Caches::of(target).coherence_point(reach).0;
        let serves_agent = point(Reach::Units) == point(Reach::Agent) && has(&needs(Reach::Units));
        let needs = |scope: Scope| needs(scope.reach(target));
        let widest = scopes_of(target).rfind(|&scope| has(&needs(scope))).unwrap_or(Scope::Wavefront);
        let narrowest = scopes_of(target).find(|&scope| needs(scope) == needs(widest)).unwrap_or(widest);
        Scopes { narrowest, widest, served: if serves_agent { widest.max(Scope::Agent) } else { widest } }
    }

    pub(crate) fn of_bits(
        caches: Caches,
        kind: AccessKind,
        modifiers: &Modifiers,
        target: &Target,
    ) -> Scopes {
        let needs = |reach| caches.bypass(reach, kind).map_or(&[][..], |it| it.bits);
        Scopes::of(target, needs, |bits| has_bits(modifiers, bits))
    }

    /// Of invalidates that stand together, in whatever order.
    pub(crate) fn of_invalidates(insts: &[Instruction], target: &Target) -> Scopes {
        let needs = |reach| {
            let operation = |it: &CacheOperation| (control_of(it.opcode), it.policy.bits);
            Caches::of(target)
                .invalidates(reach, target)
                .iter()
                .map(operation)
                .collect::<smallvec::SmallVec<[_; 2]>>()
        };
        Scopes::of(target, needs, |operations| {
            operations.iter().all(|&(control, bits)| {
                insts.iter().any(|it| control_of(it.form.opcode()) == control && has_bits(it.modifiers, bits))
            })
        })
    }
}

/// Those that differ on a target, from the narrowest.
pub(crate) fn scopes_of(target: &Target) -> impl DoubleEndedIterator<Item = Scope> + Clone + use<> {
    let has_clusters = target.has(Feature::Clusters);
    [Scope::Wavefront, Scope::Workgroup, Scope::Cluster, Scope::Agent, Scope::System]
        .into_iter()
        .filter(move |&scope| scope != Scope::Cluster || has_clusters)
}

pub(crate) fn invalidates(scope: Scope, target: &Target) -> &'static [CacheOperation] {
    Caches::of(target).invalidates(scope.reach(target), target)
}

pub(crate) fn write_back(scope: Scope, target: &Target) -> Option<CacheOperation> {
    Caches::of(target).write_back(scope.reach(target))
}

/// Whether the cache operations of a scope need waits to keep their order with accesses.
pub(crate) fn is_unordered(scope: Scope, target: &Target) -> bool {
    Caches::of(target).is_unordered(scope.reach(target))
}

pub(crate) fn control_of(opcode: Opcode) -> Option<CacheControl> {
    if let MemoryKind::Cache(control) = opcode.memory()?.kind { Some(control) } else { None }
}

fn has_bits(modifiers: &Modifiers, bits: &[(Modifier, i64)]) -> bool {
    bits.iter().all(|&(modifier, value)| modifiers.get(modifier) >= Some(value))
}

pub(crate) fn has_policy(modifiers: &Modifiers, policy: Policy) -> bool {
    has_bits(modifiers, policy.bits)
}

pub(crate) fn has_coherence_bits(modifiers: &Modifiers) -> bool {
    !modifiers.present().is_disjoint(Modifier::COHERENCE_BITS)
}

impl Unit {
    /// The table that spells its bits. Scalar accesses kept `glc` where the others got `sc0` and `sc1`.
    pub fn caches(self, target: &Target) -> Caches {
        match (self, Caches::of(target)) {
            (Unit::Scalar, Caches::Cdna3) => Caches::Cdna2,
            (_, caches) => caches,
        }
    }
}

impl Access {
    pub fn is_global(self) -> bool {
        matches!(self.unit, Unit::Vector | Unit::Scalar)
    }

    pub fn writes(self) -> bool {
        self.kind != AccessKind::Load
    }

    /// Whether the wave gets a value from it.
    pub fn returns(self) -> bool {
        matches!(self.kind, AccessKind::Load | AccessKind::Update { returns: true })
    }

    pub fn is_update(self) -> bool {
        matches!(self.kind, AccessKind::Update { .. })
    }

    /// Whether it has bits that only synchronization between waves needs.
    pub fn has_scope(self) -> bool {
        self.scopes.narrowest >= Scope::Workgroup
    }

    /// Whether it can be a flag that another workgroup reads.
    pub fn can_publish(self) -> bool {
        self.is_global() && self.is_word && self.writes() && self.scopes.widest >= Scope::Agent
    }

    fn of(inst: Instruction, event: Event, target: &Target) -> Option<Access> {
        use Event::*;
        let (form, memory) = (inst.form, inst.form.opcode().memory());
        let (unit, counter) = match event {
            Lds => (Unit::Lds, target.lds_counter()),
            ScalarLoad | ScalarStore => (Unit::Scalar, target.scalar_counter()),
            VectorLoad | FlatLoad | LdsDma => (Unit::Vector, target.load_counter()),
            VectorStore | FlatStore | ScratchStore => (Unit::Vector, target.store_counter()),
            _ => return None,
        };
        let unit = if form.is(Class::Scratch) { Unit::Scratch } else { unit };
        let kind = match () {
            _ if form.is(Class::Atomic) => AccessKind::Update { returns: form.is(Class::Returns) },
            _ if form.is(Class::Store) => AccessKind::Store,
            _ if form.is(Class::Load) => AccessKind::Load,
            _ => return None,
        };
        let scopes = match (unit, kind) {
            (Unit::Lds, _) => Scopes::new(Scope::Wavefront, Scope::Workgroup),
            (Unit::Scalar, AccessKind::Update { .. }) => Scopes::new(Scope::Wavefront, Scope::Agent),
            // The scalar cache sees no other wave's vector stores, and keeps scalar ones.
            (Unit::Scalar, _) if !has_coherence_bits(inst.modifiers) => {
                Scopes::new(Scope::Wavefront, Scope::Wavefront)
            }
            (Unit::Scalar, AccessKind::Store) => Scopes::new(Scope::Agent, Scope::System),
            _ => Scopes::of_bits(unit.caches(target), kind, inst.modifiers, target),
        };
        let is_word = event != LdsDma && memory.is_some_and(|it| (1..=8).contains(&it.element.bytes));
        Some(Access { kind, unit, scopes, is_word, counter })
    }
}

impl Step {
    pub fn as_wait(self) -> Option<Wait> {
        if let Step::Wait(wait) = self { Some(wait) } else { None }
    }

    /// `None` for what has no part in ordering.
    pub fn of(inst: Instruction, target: &Target) -> Option<Step> {
        let form = inst.form;
        if form.is(Class::Wait) {
            return form.wait(inst.operands, target).map(Step::Wait);
        }
        if form.is(Class::BarrierWait) {
            return Some(Step::Barrier);
        }
        if form.flow() == Flow::Call {
            return Some(Step::Unknown);
        }
        let event = form.event(inst.modifiers)?;
        if !form.is(Class::CacheControl) {
            return Some(Access::of(inst, event, target).map_or(Step::Counted, Step::Access));
        }
        use CacheControl::*;
        Some(match control_of(form.opcode()) {
            Some(InvalidateScalar) => Step::InvalidateScalar,
            _ if form.is(Class::Smem) => Step::Counted,
            Some(InvalidateVector | InvalidateGl1 | InvalidateL2 | InvalidateScope) => Step::Invalidate,
            // Its bits are a load's, where it has any.
            Some(WriteBackL2 | WriteBackScope) => Step::WriteBack(match Caches::of(target) {
                caches if caches.names_scopes() => {
                    Scopes::of_bits(caches, AccessKind::Load, inst.modifiers, target).widest
                }
                _ => Scope::System,
            }),
            Some(WriteBackScalar | WriteBackAndInvalidateScope) | None => Step::Unknown,
        })
    }
}
