//! What the memory model's instructions do to each cache, for a diagram. It is read off the rows of
//! [`super::caches`]: forwards for compiled code, and backwards for an instruction that someone wrote.

use enumset::EnumSet;
use serde::{Deserialize, Serialize};
use wavefence_isa::{Class, Form, Modifier, Modifiers, Target, Tier};
use wavefence_text::Span;

use super::caches::{Caches, Operation, Policy, Reach};
use super::{Cause, Memory, Motion, Scope, Sync, narrowed, reach};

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
pub struct Footprint {
    pub touches: Vec<(Tier, Touch)>,
    /// In the words of the row that asks for it.
    pub effect: &'static str,
}

/// The nearest place that all threads of a scope share.
#[derive(Clone, Debug)]
pub struct Meeting {
    pub scope: Scope,
    pub tier: Tier,
    pub remarks: Vec<String>,
    /// Whether the operation has each of these steps, even if no cache needs it.
    pub releases: bool,
    pub acquires: bool,
}

/// What the memory model did at one place, where that is asked for.
#[derive(Clone, Copy)]
pub struct Decision {
    pub span: Span,
    /// That of its instruction, and 0 for a fence.
    pub extra: u32,
    pub kind: Decided,
}

#[derive(Clone, Copy)]
pub enum Decided {
    Access {
        motion: Motion,
        memories: EnumSet<Memory>,
        sync: Option<Sync>,
        /// Its modifiers as they were selected.
        plain: Modifiers,
        bypass: Option<Policy>,
    },
    Operation(Operation, Cause),
    Fence(Sync, EnumSet<Memory>),
}

const SCOPES: [Scope; 5] = [Scope::Wavefront, Scope::Workgroup, Scope::Cluster, Scope::Agent, Scope::System];
const REACHES: [Reach; 6] =
    [Reach::Wave, Reach::Unit, Reach::Units, Reach::Cluster, Reach::Agent, Reach::System];

impl Decision {
    /// The step's name and what it does. Absent for a fence, and for an access that is not atomic.
    pub fn footprint(&self, target: &Target) -> Option<(&'static str, Footprint)> {
        match self.kind {
            Decided::Access { motion, memories, bypass, sync: Some(_), .. } => Some((
                "access",
                match memories.contains(Memory::Global) {
                    true => Footprint::of_access(Caches::of(target), motion, bypass),
                    false => Footprint {
                        touches: Vec::from_iter(
                            memories.contains(Memory::Lds).then_some((Tier::Lds, served(motion))),
                        ),
                        effect: "this memory is behind no cache",
                    },
                },
            )),
            Decided::Operation(Operation { policy, .. }, Cause::Release(_)) => {
                Some(("release", Footprint::of_policy(policy, Touch::WrittenBack)))
            }
            Decided::Operation(Operation { policy, .. }, _) => {
                Some(("acquire", Footprint::of_policy(policy, Touch::Invalidated)))
            }
            Decided::Access { .. } | Decided::Fence(..) => None,
        }
    }

    /// For an atomic access or a fence.
    pub fn meeting(&self, target: &Target) -> Option<Meeting> {
        let (sync, memories, scope) = match self.kind {
            Decided::Access { sync, memories, .. } => {
                (sync?, memories, narrowed(target, sync?, memories).scope)
            }
            Decided::Fence(sync, memories) => (sync, memories, narrowed(target, sync, EnumSet::all()).scope),
            Decided::Operation(..) => return None,
        };
        let mut meeting = Meeting::of(target, scope);
        if memories == Memory::Lds {
            meeting = Meeting { tier: Tier::Lds, ..Meeting::of(target, scope.min(Scope::Workgroup)) };
        }
        let is = |other| matches!(self.kind, Decided::Access { motion, .. } if motion == other);
        meeting.releases = sync.releases() && !is(Motion::Load);
        meeting.acquires = sync.acquires() && !is(Motion::Store);
        if meeting.scope != sync.scope {
            let cause = match memories.contains(Memory::Global) {
                true => "this processor has no clusters",
                false => "no more threads can reach this memory",
            };
            meeting
                .remarks
                .push(format!("The {} scope is {} scope here, as {cause}.", sync.scope, meeting.scope));
        }
        if !sync.propagates && (meeting.releases || meeting.acquires) {
            meeting.remarks.push("`amdgcn-av` is `none`, so no cache is written back or invalidated.".into());
        } else if meeting.acquires && target.skip_cache_invalidations {
            meeting.remarks.push("An option leaves the invalidations out.".into());
        }
        Some(meeting)
    }
}

impl Meeting {
    fn of(target: &Target, scope: Scope) -> Meeting {
        let (tier, remark) = Caches::of(target).meeting(reach(target, scope));
        Meeting {
            scope,
            tier,
            remarks: remark.into_iter().map(String::from).collect(),
            releases: false,
            acquires: false,
        }
    }
}

fn served(motion: Motion) -> Touch {
    match motion {
        Motion::Load => Touch::Read,
        Motion::Store => Touch::Written,
        Motion::Update { .. } => Touch::Updated,
    }
}

impl Footprint {
    fn of_tiers(tiers: EnumSet<Tier>, touch: Touch) -> Footprint {
        Footprint { touches: tiers.iter().map(|tier| (tier, touch)).collect(), effect: "" }
    }

    fn of_policy(policy: Policy, touch: Touch) -> Footprint {
        Footprint { effect: policy.effect, ..Footprint::of_tiers(policy.tiers, touch) }
    }

    fn of_access(caches: Caches, motion: Motion, bypass: Option<Policy>) -> Footprint {
        let unasked = caches.without_bits(motion);
        let passed = unasked.tiers | bypass.map_or(EnumSet::empty(), |policy| policy.tiers);
        // The middle cache holds only what was read.
        let touch = |tier| match motion == Motion::Store && tier != Tier::Middle {
            true => (tier, Touch::WrittenThrough),
            false => (tier, Touch::Bypassed),
        };
        let end = (caches.holders() - passed).iter().next().unwrap_or(Tier::Memory);
        let touches = passed.iter().map(touch).chain([(end, served(motion))]).collect();
        Footprint { touches, effect: bypass.unwrap_or(unasked).effect }
    }

    /// Of a cache instruction, an atomic, or a vector access with bits that go past a cache. The meeting is that
    /// of the scope that its bits name, where they name one. Absent where no row has these bits.
    pub fn of_written(
        form: Form,
        modifiers: &Modifiers,
        target: &Target,
    ) -> Option<(Footprint, Option<Meeting>)> {
        let caches = Caches::of(target);
        let is_vector = [Class::Buffer, Class::Image, Class::Flat, Class::Global, Class::Scratch];
        let motion = match () {
            _ if form.is(Class::CacheControl) => None,
            _ if !is_vector.into_iter().any(|class| form.is(class)) => return None,
            _ if form.is(Class::Atomic) => Some(Motion::Update { returns: false }),
            _ if form.is(Class::Load) => Some(Motion::Load),
            _ if form.is(Class::Store) => Some(Motion::Store),
            _ => return None,
        };
        if modifiers.has(Modifier::Scc) {
            return None;
        }
        let row = |reach| caches.bypass(reach, motion.unwrap_or(Motion::Load));
        let has_bits = |&reach: &Reach| {
            let bits = row(reach).map_or(&[][..], |policy| policy.bits);
            let mut deciding = REACHES.into_iter().filter_map(row).flat_map(|policy| policy.bits);
            deciding.all(|&(modifier, _)| {
                let wanted = bits.iter().find(|bit| bit.0 == modifier).map_or(0, |bit| bit.1);
                modifiers.get(modifier).unwrap_or(0) == wanted
            })
        };
        // The same bits may do more in one of the processor's modes, so the scopes of this mode come first.
        let own = |scope| narrowed(target, Sync::relaxed(scope), EnumSet::all()).scope;
        let scope = SCOPES.into_iter().map(own).rfind(|&scope| has_bits(&reach(target, scope)));
        let found =
            scope.map(|scope| reach(target, scope)).or_else(|| REACHES.into_iter().rfind(has_bits))?;
        let footprint = match motion {
            Some(Motion::Load | Motion::Store) if row(found).is_none() => return None,
            Some(motion) => Footprint::of_access(caches, motion, row(found)),
            None => Footprint::of_operation(form, caches, found, target)?,
        };
        let names_scope = caches.names_scopes() && !form.is(Class::Smem);
        Some((footprint, scope.filter(|_| names_scope).map(|scope| Meeting::of(target, scope))))
    }

    /// `named` is the reach that its bits name.
    fn of_operation(form: Form, caches: Caches, named: Reach, target: &Target) -> Option<Footprint> {
        let name = form.opcode().name();
        let reach = if caches.names_scopes() { named } else { Reach::System };
        let is_this = |operation: &Operation| operation.opcode.name() == name;
        let (write_back, invalidates) = (caches.write_back(reach), caches.invalidates(reach, target));
        let of = |operation: Option<&Operation>, touch| match operation {
            Some(operation) => Footprint::of_policy(operation.policy, touch),
            None => Footprint { touches: Vec::new(), effect: "no cache needs this at so narrow a scope" },
        };
        let widest = |operations: &[Operation]| operations.iter().any(is_this);
        Some(match name {
            _ if widest(caches.write_back(Reach::System).as_slice()) => {
                of(write_back.as_ref(), Touch::WrittenBack)
            }
            _ if widest(caches.invalidates(Reach::System, target)) => {
                of(invalidates.iter().find(|it| is_this(it)), Touch::Invalidated)
            }
            // The memory model uses none of these, or not on this system.
            "global_wbinv" => {
                let mut both = of(write_back.as_ref(), Touch::WrittenBack).touches;
                both.extend(of(invalidates.first(), Touch::Invalidated).touches);
                Footprint { touches: both, effect: "" }
            }
            "s_gl1_inv" => Footprint::of_tiers(Tier::Middle.into(), Touch::Invalidated),
            _ if name.starts_with("buffer_wbinvl1") => {
                Footprint::of_tiers(Tier::First.into(), Touch::Invalidated)
            }
            _ if name.starts_with("s_dcache_inv") => {
                Footprint::of_tiers(Tier::Scalar.into(), Touch::Invalidated)
            }
            _ if name.starts_with("s_dcache_wb") => {
                Footprint::of_tiers(Tier::Scalar.into(), Touch::WrittenBack)
            }
            _ => return None,
        })
    }
}
