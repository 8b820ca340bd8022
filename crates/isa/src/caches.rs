//! The caches of each family: the bits that go past them, and the instructions that clean them.
//!
//! The memory model's lowering reads these tables forwards. An analysis of written code reads them backwards.

use std::fmt;

use enumset::{EnumSet, enum_set};

use crate::Modifier::{self, Dlc, Glc, Nt, Sc0, Sc1, Slc, Th};
use crate::{Feature, Generation, Modifiers, Opcode, Os, Target, Tier};

macro_rules! op {
    ($name:ident) => {
        const { Opcode::known(stringify!($name)) }
    };
}

/// The threads that an atomic synchronizes with. Each scope holds those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    SingleThread,
    Wavefront,
    Workgroup,
    Cluster,
    Agent,
    System,
}

/// The system scope has no name in the IR.
const SCOPE_NAMES: [(&str, Scope); 6] = [
    ("singlethread", Scope::SingleThread),
    ("wavefront", Scope::Wavefront),
    ("workgroup", Scope::Workgroup),
    ("cluster", Scope::Cluster),
    ("agent", Scope::Agent),
    ("", Scope::System),
];

impl Scope {
    /// Takes the name in `syncscope("agent")`.
    pub fn named(name: &str) -> Option<Scope> {
        SCOPE_NAMES.iter().find(|&&(known, _)| known == name).map(|&(_, scope)| scope)
    }

    /// Where there are no clusters, their scope is the agent's.
    pub fn on(self, target: &Target) -> Scope {
        if self == Scope::Cluster && !target.has(Feature::Clusters) { Scope::Agent } else { self }
    }

    pub fn reach(self, target: &Target) -> Reach {
        match self {
            Scope::SingleThread | Scope::Wavefront => Reach::Wave,
            Scope::Workgroup if target.in_wgp_mode() || target.has(Feature::Tgsplit) => Reach::Units,
            Scope::Workgroup => Reach::Unit,
            Scope::Cluster => Reach::Cluster,
            Scope::Agent => Reach::Agent,
            Scope::System => Reach::System,
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Scope::System { "system" } else { SCOPE_NAMES[*self as usize].0 })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    /// An atomic read-modify-write.
    Update {
        returns: bool,
    },
}

/// How far apart the threads of a scope may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Wave,
    /// One compute unit.
    Unit,
    /// A workgroup on several compute units: WGP mode, or `tgsplit`.
    Units,
    Cluster,
    Agent,
    System,
}

/// Modifiers, with what they do in plain words.
#[derive(Clone, Copy)]
pub struct Policy {
    pub bits: &'static [(Modifier, i64)],
    /// The caches that an access goes past, or that an operation cleans.
    pub tiers: Tiers,
    pub effect: &'static str,
}

/// A write-back or an invalidate.
#[derive(Clone, Copy)]
pub struct CacheOperation {
    pub opcode: Opcode,
    pub policy: Policy,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caches {
    /// A write-through L1 in each CU, under one L2.
    Gcn,
    /// The same, with an L2 that may hold lines of other agents' memory.
    Cdna2,
    /// The same, with several L2s in one agent. Two bits of each access give its scope.
    Cdna3,
    /// An L0 in each CU and an L1 in each shader array, under one L2.
    Rdna1,
    /// The same, where `glc` passes both and `dlc` is a hint to the last-level cache.
    Rdna3,
    /// Each access names its scope, and the hardware picks the caches.
    Rdna4,
    /// The same, with several L2s in one agent.
    Cdna5,
}

const GLC: (Modifier, i64) = (Glc, 1);
const SLC: (Modifier, i64) = (Slc, 1);
const DLC: (Modifier, i64) = (Dlc, 1);
const SC0: (Modifier, i64) = (Sc0, 1);
const SC1: (Modifier, i64) = (Sc1, 1);
const ENGINE: (Modifier, i64) = (Modifier::Scope, 1);
const DEVICE: (Modifier, i64) = (Modifier::Scope, 2);
const SYSTEM: (Modifier, i64) = (Modifier::Scope, 3);

type Tiers = EnumSet<Tier>;

const FIRST: Tiers = enum_set!(Tier::First);
const MIDDLE: Tiers = enum_set!(Tier::Middle);
const SECOND: Tiers = enum_set!(Tier::L2);
const UP_TO_MIDDLE: Tiers = enum_set!(Tier::First | Tier::Middle);
/// For the families that have no cache between the two.
const UP_TO_L2: Tiers = enum_set!(Tier::First | Tier::L2);

/// Bits whose effect on each cache is not drawn.
const fn policy(bits: &'static [(Modifier, i64)], effect: &'static str) -> Policy {
    passing(bits, EnumSet::empty(), effect)
}

const fn passing(bits: &'static [(Modifier, i64)], tiers: Tiers, effect: &'static str) -> Policy {
    Policy { bits, tiers, effect }
}

const fn operation(
    opcode: Opcode,
    bits: &'static [(Modifier, i64)],
    tiers: Tiers,
    effect: &'static str,
) -> CacheOperation {
    CacheOperation { opcode, policy: passing(bits, tiers, effect) }
}

const DROP_L1: &str = "drop stale lines from this CU's L1";
const L1: CacheOperation = operation(op!(buffer_wbinvl1), &[], FIRST, DROP_L1);
const L1_VOLATILE: CacheOperation = operation(op!(buffer_wbinvl1_vol), &[], FIRST, DROP_L1);
const L2: CacheOperation =
    operation(op!(buffer_invl2), &[], SECOND, "drop from L2 the lines that other agents may have changed");
const ARRAY_L1: CacheOperation =
    operation(op!(buffer_gl1_inv), &[], MIDDLE, "drop stale lines from this shader array's L1");
const L0: CacheOperation = operation(op!(buffer_gl0_inv), &[], FIRST, "drop stale lines from this CU's L0");

impl Policy {
    pub fn set(self, modifiers: &mut Modifiers) {
        for &(modifier, value) in self.bits {
            modifiers.set(modifier, value).expect("a cache policy is in range");
        }
    }
}

/// For every store of gfx940 and gfx941, as LLVM compiled for them.
pub const FORCED_THROUGH: Policy = passing(
    &[SC0, SC1],
    UP_TO_L2,
    "on this processor every store has sc0 sc1, and is written through to memory",
);

pub fn is_system_wide(modifiers: &Modifiers) -> bool {
    let (modifier, value) = SYSTEM;
    modifiers.get(modifier) == Some(value)
}

impl Caches {
    pub fn of(target: &Target) -> Caches {
        use Generation::*;
        match target.generation {
            Gfx13 => Caches::Cdna5,
            Gfx12 if target.has(Feature::Gfx1250Insts) => Caches::Cdna5,
            Gfx12 => Caches::Rdna4,
            Gfx11 => Caches::Rdna3,
            Gfx10 => Caches::Rdna1,
            Gfx9 if target.has(Feature::Gfx940Insts) => Caches::Cdna3,
            Gfx9 if target.has(Feature::Gfx90aInsts) => Caches::Cdna2,
            Gfx6 | Gfx7 | Gfx8 | Gfx9 => Caches::Gcn,
        }
    }

    /// What makes an atomic access meet the others of its scope.
    pub fn bypass(self, reach: Reach, kind: AccessKind) -> Option<Policy> {
        use {Caches::*, Reach::*};
        Some(match (self, kind, reach) {
            (_, _, Wave) => return None,
            (Rdna4 | Cdna5, _, Units) => passing(
                &[ENGINE],
                FIRST,
                "SCOPE_SE goes past this CU's L0, as the workgroup may span both CUs of a WGP",
            ),
            (Rdna4 | Cdna5, _, Cluster) => {
                passing(&[ENGINE], FIRST, "SCOPE_SE goes to a cache that the whole shader engine shares")
            }
            (Rdna4 | Cdna5, _, Agent) => passing(
                &[DEVICE],
                if self == Cdna5 { UP_TO_L2 } else { FIRST },
                "SCOPE_DEV goes past every cache that the whole device does not share",
            ),
            (Rdna4 | Cdna5, _, System) => {
                passing(&[SYSTEM], UP_TO_L2, "SCOPE_SYS goes past every cache that other agents cannot see")
            }
            (Cdna3, AccessKind::Update { .. }, System) => {
                passing(&[SC1], UP_TO_L2, "sc1 does the atomic where other agents see it")
            }
            (Cdna3, AccessKind::Update { .. }, _) => return None,
            (Cdna3, _, Unit) => policy(&[SC0], "sc0 asks for workgroup scope, which this CU's L1 can serve"),
            (Cdna3, _, Units) => {
                passing(&[SC0], FIRST, "sc0 goes past this CU's L1, as with tgsplit a workgroup may span CUs")
            }
            (Cdna3, _, Cluster | Agent) => passing(
                &[SC1],
                UP_TO_L2,
                "sc1 goes past this CU's L1, and past an L2 that the whole agent does not share",
            ),
            (Cdna3, _, System) => {
                passing(&[SC0, SC1], UP_TO_L2, "sc0 sc1 goes past every cache that other agents cannot see")
            }
            // Stores write through, and atomics are done in L2.
            (_, AccessKind::Store | AccessKind::Update { .. }, _) | (_, _, Unit) => return None,
            (Gcn | Cdna2, _, Units) => passing(
                &[GLC],
                FIRST,
                "glc reads past this CU's L1, as with tgsplit a workgroup may span CUs",
            ),
            (Gcn | Cdna2, ..) => passing(&[GLC], FIRST, "glc reads past this CU's L1, which may be stale"),
            (Rdna3, _, Units) => passing(
                &[GLC],
                UP_TO_MIDDLE,
                "glc reads past this CU's L0, as the workgroup may span both CUs of a WGP, and with it past L1",
            ),
            (Rdna1, _, Units) => passing(
                &[GLC],
                FIRST,
                "glc reads past this CU's L0, as the workgroup may span both CUs of a WGP",
            ),
            (Rdna1, ..) => passing(
                &[GLC, DLC],
                UP_TO_MIDDLE,
                "glc reads past this CU's L0, and dlc past the shader array's L1",
            ),
            (Rdna3, ..) => {
                passing(&[GLC], UP_TO_MIDDLE, "glc reads past this CU's L0 and the shader array's L1")
            }
        })
    }

    /// The caches that an access goes past with no bit to say so.
    pub fn without_bits(self, kind: AccessKind) -> Policy {
        let inner = self.holders() & UP_TO_MIDDLE;
        match kind {
            AccessKind::Load => policy(&[], "the load may be served by the nearest cache"),
            AccessKind::Store => passing(&[], inner, "a store goes through to L2 with no bit to say so"),
            AccessKind::Update { .. } if self == Caches::Cdna3 => {
                passing(&[], UP_TO_L2, "an atomic without sc1 is done where the whole agent sees it")
            }
            AccessKind::Update { .. } => passing(&[], inner, "an atomic is done in L2 with no bit to say so"),
        }
    }

    /// The caches that can serve a vector access, and that a program can bypass or clean.
    pub fn holders(self) -> Tiers {
        if matches!(self, Caches::Rdna1 | Caches::Rdna3) { UP_TO_L2 | MIDDLE } else { UP_TO_L2 }
    }

    /// Whether the bits of an instruction name a scope, and not caches.
    pub fn names_scopes(self) -> bool {
        matches!(self, Caches::Cdna3 | Caches::Rdna4 | Caches::Cdna5)
    }

    /// The nearest place that holds data for all threads of a scope, and what a picture of that leaves out.
    pub fn coherence_point(self, reach: Reach) -> (Tier, Option<&'static str>) {
        use {Caches::*, Reach::*};
        match (self, reach) {
            (_, Wave | Unit) => (Tier::First, None),
            (Rdna1 | Rdna3, Units) => (Tier::Middle, None),
            (Cdna3 | Cdna5, Agent) => (
                Tier::Memory,
                Some(
                    "Where the agent has only one L2, the scope meets in it, and it is neither cleaned nor bypassed.",
                ),
            ),
            (_, Units | Cluster | Agent) => (Tier::L2, None),
            (Gcn | Rdna1 | Rdna3, System) => (
                Tier::Memory,
                Some(
                    "No instruction acts on L2: memory that other agents share is kept coherent there, or bypasses it.",
                ),
            ),
            (Cdna2, System) => (
                Tier::Memory,
                Some("No bit goes past L2: the type of the memory decides whether L2 may hold it."),
            ),
            (Cdna3 | Rdna4 | Cdna5, System) => (Tier::Memory, None),
        }
    }

    pub fn volatile(self, kind: AccessKind) -> Option<Policy> {
        use Caches::*;
        Some(match (self, kind) {
            (Rdna4 | Cdna5 | Cdna3, _) => return self.bypass(Reach::System, kind),
            (Rdna3, AccessKind::Load) => policy(
                &[GLC, DLC],
                "glc reads past L0 and L1, and dlc keeps the line out of the last-level cache",
            ),
            (Rdna3, _) => policy(&[DLC], "dlc keeps the line out of the last-level cache"),
            (Gcn | Cdna2 | Rdna1, _) => return self.bypass(Reach::System, kind),
        })
    }

    pub fn nontemporal(self, kind: AccessKind) -> Policy {
        use Caches::*;
        match (self, kind) {
            (Gcn | Cdna2, _) => {
                policy(&[GLC, SLC], "glc keeps the line out of L1, and slc streams it through L2")
            }
            (Cdna3, _) => policy(&[(Nt, 1)], "nt marks the line as the first to evict"),
            (Rdna1, AccessKind::Load) => {
                policy(&[SLC], "slc evicts the line from L0 and L1 after use, and streams it through L2")
            }
            (Rdna1, _) => {
                policy(&[GLC, SLC], "glc slc keeps the line out of L0 and L1, and streams it through L2")
            }
            (Rdna3, AccessKind::Load) => policy(
                &[SLC, DLC],
                "slc streams the line through L0, L1 and L2, and dlc keeps it out of the last-level cache",
            ),
            (Rdna3, _) => policy(
                &[GLC, SLC, DLC],
                "glc slc streams the line through L0, L1 and L2, and dlc keeps it out of the last-level cache",
            ),
            (Rdna4 | Cdna5, _) => policy(&[(Th, 1)], "the NT hint marks the line as the first to evict"),
        }
    }

    /// Whether a volatile access can also carry a hint.
    pub fn hints_volatile(self) -> bool {
        self.last_use().is_some()
    }

    pub fn last_use(self) -> Option<Policy> {
        let hint = policy(&[(Th, 3)], "the hint lets the cache drop the line without writing it back");
        matches!(self, Caches::Rdna4 | Caches::Cdna5).then_some(hint)
    }

    pub fn write_back(self, reach: Reach) -> Option<CacheOperation> {
        use {Caches::*, Reach::*};
        const TO_AGENT: &str = "write dirty L2 lines back, as the agent may have other L2s";
        const TO_SYSTEM: &str = "write dirty L2 lines back to memory, where other agents see them";
        Some(match (self, reach) {
            (Cdna2, System) => operation(op!(buffer_wbl2), &[], SECOND, TO_SYSTEM),
            (Cdna3, Agent) => operation(op!(buffer_wbl2), &[SC1], SECOND, TO_AGENT),
            (Cdna3, System) => operation(op!(buffer_wbl2), &[SC0, SC1], SECOND, TO_SYSTEM),
            (Cdna5, Agent) => operation(op!(global_wb), &[DEVICE], SECOND, TO_AGENT),
            (Rdna4 | Cdna5, System) => operation(op!(global_wb), &[SYSTEM], SECOND, TO_SYSTEM),
            (_, Wave | Unit | Units | Cluster) | (Gcn | Rdna1 | Rdna3, _) | (Cdna2 | Rdna4, Agent) => {
                return None;
            }
        })
    }

    /// Whether an operation on L2 can overtake the wave's earlier accesses, and be overtaken by its later ones.
    pub fn is_unordered(self, reach: Reach) -> bool {
        self == Caches::Cdna5 && reach >= Reach::Agent
    }

    /// Outermost first, so that an inner cache is not filled again from a stale outer one.
    pub fn invalidates(self, reach: Reach, target: &Target) -> &'static [CacheOperation] {
        use {Caches::*, Reach::*};
        macro_rules! one {
            ($name:ident, $bits:expr, $tiers:expr, $effect:expr) => {
                const { &[operation(op!($name), $bits, $tiers, $effect)] }
            };
        }
        const FOR_DEVICE: &str = "drop stale lines from every cache that the whole device does not share";
        // Only HSA marks the lines of coherent memory, so that the others can stay.
        let drops_all = !target.has_volatile_invalidate() || matches!(target.os, Os::Pal | Os::Mesa);
        match (self, reach) {
            (_, Wave | Unit) => &[],
            (Cdna2, System) if drops_all => &[L2, L1],
            (Cdna2, System) => &[L2, L1_VOLATILE],
            (Gcn | Cdna2, _) if drops_all => &[L1],
            (Gcn | Cdna2, _) => &[L1_VOLATILE],
            (Cdna3, Units) => one!(
                buffer_inv,
                &[SC0],
                FIRST,
                "drop stale lines from this CU's L1, as with tgsplit a workgroup may span CUs"
            ),
            (Cdna3, Cluster | Agent) => one!(
                buffer_inv,
                &[SC1],
                UP_TO_L2,
                "drop stale lines from this CU's L1, and from an L2 that the whole agent does not share"
            ),
            (Cdna3, System) => one!(
                buffer_inv,
                &[SC0, SC1],
                UP_TO_L2,
                "drop stale lines from this CU's L1, and from L2 those that other agents may have changed"
            ),
            (Rdna1 | Rdna3, Units) => one!(
                buffer_gl0_inv,
                &[],
                FIRST,
                "drop stale lines from this CU's L0, as the workgroup may span both CUs of a WGP"
            ),
            (Rdna1 | Rdna3, _) => &[ARRAY_L1, L0],
            (Rdna4 | Cdna5, Units) => one!(
                global_inv,
                &[ENGINE],
                FIRST,
                "drop stale lines from this CU's L0, as the workgroup may span both CUs of a WGP"
            ),
            (Rdna4 | Cdna5, Cluster) => one!(
                global_inv,
                &[ENGINE],
                FIRST,
                "drop stale lines from every cache that the whole shader engine does not share"
            ),
            (Rdna4, Agent) => one!(global_inv, &[DEVICE], FIRST, FOR_DEVICE),
            (Cdna5, Agent) => one!(global_inv, &[DEVICE], UP_TO_L2, FOR_DEVICE),
            (Rdna4 | Cdna5, System) => {
                one!(
                    global_inv,
                    &[SYSTEM],
                    UP_TO_L2,
                    "drop stale lines from every cache that other agents cannot see"
                )
            }
        }
    }
}
