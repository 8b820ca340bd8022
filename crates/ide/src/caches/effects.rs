//! What the memory model's instructions do to each cache. It is read off the tables of [`wavefence_isa::caches`]:
//! forwards for compiled code, and backwards for an instruction that someone wrote.

use enumset::EnumSet;
use serde::{Deserialize, Serialize};
use wavefence_codegen::trace::{Cause, Decided, Memory, narrowed};
use wavefence_isa::caches::{AccessKind, CacheOperation, Caches, Policy, Reach, Scope};
use wavefence_isa::operation::{CacheControl, MemoryKind};
use wavefence_isa::{Class, Form, Modifier, Modifiers, Operation, Target, Tier};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Touch {
    WrittenBack,
    Invalidated,
    Bypassed,
    WrittenThrough,
    /// The nearest place that may serve the access.
    Read,
    Written,
    Updated,
}

impl Touch {
    pub fn words(self) -> &'static str {
        match self {
            Touch::WrittenBack => "written back",
            Touch::Invalidated => "invalidated",
            Touch::Bypassed => "bypassed",
            Touch::WrittenThrough => "written through",
            Touch::Read => "read here",
            Touch::Written => "written here",
            Touch::Updated => "done here",
        }
    }
}

/// What one instruction does.
#[derive(Clone, Debug, Default)]
pub struct CacheEffect {
    pub touches: Vec<(Tier, Touch)>,
    /// In the words of the row that asks for it.
    pub effect: &'static str,
}

/// The nearest place that all threads of a scope share.
#[derive(Clone, Debug)]
pub struct CoherencePoint {
    pub scope: Scope,
    pub tier: Tier,
    pub remarks: Vec<String>,
    /// Whether the operation has each of these steps, even if no cache needs it.
    pub releases: bool,
    pub acquires: bool,
}

const SCOPES: [Scope; 5] = [Scope::Wavefront, Scope::Workgroup, Scope::Cluster, Scope::Agent, Scope::System];
const REACHES: [Reach; 6] =
    [Reach::Wave, Reach::Unit, Reach::Units, Reach::Cluster, Reach::Agent, Reach::System];

impl CacheEffect {
    /// The step's name and what it does. Absent for a fence, and for an access that is not atomic.
    pub fn of_decided(decided: Decided, target: &Target) -> Option<(&'static str, CacheEffect)> {
        match decided {
            Decided::Access { kind, memories, bypass, sync: Some(_), .. } => Some((
                "access",
                match memories.contains(Memory::Global) {
                    true => CacheEffect::of_access(Caches::of(target), kind, bypass),
                    false => CacheEffect {
                        touches: Vec::from_iter(
                            memories.contains(Memory::Lds).then_some((Tier::Lds, served(kind))),
                        ),
                        effect: "this memory is behind no cache",
                    },
                },
            )),
            Decided::CacheOperation(CacheOperation { policy, .. }, Cause::Release(_)) => {
                Some(("release", CacheEffect::of_policy(policy, Touch::WrittenBack)))
            }
            Decided::CacheOperation(CacheOperation { policy, .. }, _) => {
                Some(("acquire", CacheEffect::of_policy(policy, Touch::Invalidated)))
            }
            Decided::Access { .. } | Decided::Fence(..) => None,
        }
    }
}

impl CoherencePoint {
    /// For an atomic access or a fence.
    pub fn of_decided(decided: Decided, target: &Target) -> Option<CoherencePoint> {
        let (sync, memories, scope) = match decided {
            Decided::Access { sync, memories, .. } => {
                (sync?, memories, narrowed(target, sync?, memories).scope)
            }
            Decided::Fence(sync, memories) => (sync, memories, narrowed(target, sync, EnumSet::all()).scope),
            Decided::CacheOperation(..) => return None,
        };
        let mut point = CoherencePoint::of(target, scope);
        if memories == Memory::Lds {
            point =
                CoherencePoint { tier: Tier::Lds, ..CoherencePoint::of(target, scope.min(Scope::Workgroup)) };
        }
        let is = |other| matches!(decided, Decided::Access { kind, .. } if kind == other);
        point.releases = sync.releases() && !is(AccessKind::Load);
        point.acquires = sync.acquires() && !is(AccessKind::Store);
        if point.scope != sync.scope {
            let cause = match memories.contains(Memory::Global) {
                true => "this processor has no clusters",
                false => "no more threads can reach this memory",
            };
            point
                .remarks
                .push(format!("The {} scope is {} scope here, as {cause}.", sync.scope, point.scope));
        }
        if !sync.propagates && (point.releases || point.acquires) {
            point.remarks.push("`amdgcn-av` is `none`, so no cache is written back or invalidated.".into());
        } else if point.acquires && target.skip_cache_invalidations {
            point.remarks.push("An option leaves the invalidations out.".into());
        }
        Some(point)
    }

    fn of(target: &Target, scope: Scope) -> CoherencePoint {
        let (tier, remark) = Caches::of(target).coherence_point(scope.reach(target));
        CoherencePoint {
            scope,
            tier,
            remarks: remark.into_iter().map(String::from).collect(),
            releases: false,
            acquires: false,
        }
    }
}

fn served(kind: AccessKind) -> Touch {
    match kind {
        AccessKind::Load => Touch::Read,
        AccessKind::Store => Touch::Written,
        AccessKind::Update { .. } => Touch::Updated,
    }
}

impl CacheEffect {
    fn of_tiers(tiers: EnumSet<Tier>, touch: Touch) -> CacheEffect {
        CacheEffect { touches: tiers.iter().map(|tier| (tier, touch)).collect(), effect: "" }
    }

    fn of_policy(policy: Policy, touch: Touch) -> CacheEffect {
        CacheEffect { effect: policy.effect, ..CacheEffect::of_tiers(policy.tiers, touch) }
    }

    fn of_access(caches: Caches, kind: AccessKind, bypass: Option<Policy>) -> CacheEffect {
        let unasked = caches.without_bits(kind);
        let passed = unasked.tiers | bypass.map_or(EnumSet::empty(), |policy| policy.tiers);
        // The middle cache holds only what was read.
        let touch = |tier| match kind == AccessKind::Store && tier != Tier::Middle {
            true => (tier, Touch::WrittenThrough),
            false => (tier, Touch::Bypassed),
        };
        let end = (caches.holders() - passed).iter().next().unwrap_or(Tier::Memory);
        let touches = passed.iter().map(touch).chain([(end, served(kind))]).collect();
        CacheEffect { touches, effect: bypass.unwrap_or(unasked).effect }
    }

    /// Of a cache instruction, an atomic, or a vector access with bits that go past a cache. The point is that
    /// of the scope that its bits name, where they name one. Absent where no row has these bits.
    pub fn of_written(
        form: Form,
        modifiers: &Modifiers,
        target: &Target,
    ) -> Option<(CacheEffect, Option<CoherencePoint>)> {
        let caches = Caches::of(target);
        let is_vector = [Class::Buffer, Class::Image, Class::Flat, Class::Global, Class::Scratch];
        let kind = match () {
            _ if form.is(Class::CacheControl) => None,
            _ if !is_vector.into_iter().any(|class| form.is(class)) => return None,
            _ if form.is(Class::Atomic) => Some(AccessKind::Update { returns: false }),
            _ if form.is(Class::Load) => Some(AccessKind::Load),
            _ if form.is(Class::Store) => Some(AccessKind::Store),
            _ => return None,
        };
        if modifiers.has(Modifier::Scc) {
            return None;
        }
        let row = |reach| caches.bypass(reach, kind.unwrap_or(AccessKind::Load));
        let has_bits = |&reach: &Reach| {
            let bits = row(reach).map_or(&[][..], |policy| policy.bits);
            let mut deciding = REACHES.into_iter().filter_map(row).flat_map(|policy| policy.bits);
            deciding.all(|&(modifier, _)| {
                let wanted = bits.iter().find(|&&(set, _)| set == modifier).map_or(0, |&(_, value)| value);
                modifiers.get(modifier).unwrap_or(0) == wanted
            })
        };
        // The same bits may do more in one of the processor's modes, so the scopes of this mode come first.
        let scope =
            SCOPES.into_iter().map(|scope| scope.on(target)).rfind(|&scope| has_bits(&scope.reach(target)));
        let found = scope.map(|scope| scope.reach(target)).or_else(|| REACHES.into_iter().rfind(has_bits))?;
        let effect = match kind {
            Some(AccessKind::Load | AccessKind::Store) if row(found).is_none() => return None,
            Some(kind) => CacheEffect::of_access(caches, kind, row(found)),
            None => CacheEffect::of_operation(form, caches, found, target)?,
        };
        let names_scope = caches.names_scopes() && !form.is(Class::Smem);
        Some((effect, scope.filter(|_| names_scope).map(|scope| CoherencePoint::of(target, scope))))
    }

    /// `named` is the reach that its bits name.
    fn of_operation(form: Form, caches: Caches, named: Reach, target: &Target) -> Option<CacheEffect> {
        let opcode = form.opcode();
        let reach = if caches.names_scopes() { named } else { Reach::System };
        let is_this = |operation: &CacheOperation| operation.opcode == opcode;
        let (write_back, invalidates) = (caches.write_back(reach), caches.invalidates(reach, target));
        let of = |operation: Option<&CacheOperation>, touch| match operation {
            Some(operation) => CacheEffect::of_policy(operation.policy, touch),
            None => CacheEffect { touches: Vec::new(), effect: "no cache needs this at so narrow a scope" },
        };
        let widest = |operations: &[CacheOperation]| operations.iter().any(is_this);
        let Operation::Memory(access) = form.operation() else { return None };
        let MemoryKind::Cache(control) = access.kind else { return None };
        Some(match control {
            _ if widest(caches.write_back(Reach::System).as_slice()) => {
                of(write_back.as_ref(), Touch::WrittenBack)
            }
            _ if widest(caches.invalidates(Reach::System, target)) => {
                of(invalidates.iter().find(|it| is_this(it)), Touch::Invalidated)
            }
            // The memory model uses none of these, or not on this system.
            CacheControl::WriteBackAndInvalidateScope => {
                let mut both = of(write_back.as_ref(), Touch::WrittenBack).touches;
                both.extend(of(invalidates.first(), Touch::Invalidated).touches);
                CacheEffect { touches: both, effect: "" }
            }
            CacheControl::InvalidateGl1 => CacheEffect::of_tiers(Tier::Middle.into(), Touch::Invalidated),
            CacheControl::InvalidateVector => CacheEffect::of_tiers(Tier::First.into(), Touch::Invalidated),
            CacheControl::InvalidateScalar => CacheEffect::of_tiers(Tier::Scalar.into(), Touch::Invalidated),
            CacheControl::WriteBackScalar => CacheEffect::of_tiers(Tier::Scalar.into(), Touch::WrittenBack),
            _ => return None,
        })
    }
}
