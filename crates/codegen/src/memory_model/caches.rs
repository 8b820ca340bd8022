//! The caches of each family: the bits that go past them, and the instructions that clean them.

use wavefence_isa::Modifier::{self, Dlc, Glc, Nt, Sc0, Sc1, Slc, Th};
use wavefence_isa::{Feature, Generation, Modifiers, Opcode, Os, Target};

use super::Motion;
use crate::build::op;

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
    bits: &'static [(Modifier, i64)],
    pub effect: &'static str,
}

#[derive(Clone, Copy)]
pub struct Operation {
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

const fn policy(bits: &'static [(Modifier, i64)], effect: &'static str) -> Policy {
    Policy { bits, effect }
}

const fn operation(opcode: Opcode, bits: &'static [(Modifier, i64)], effect: &'static str) -> Operation {
    Operation { opcode, policy: policy(bits, effect) }
}

const DROP_L1: &str = "drop stale lines from this CU's L1";
const L1: Operation = operation(op!(buffer_wbinvl1), &[], DROP_L1);
const L1_VOLATILE: Operation = operation(op!(buffer_wbinvl1_vol), &[], DROP_L1);
const L2: Operation =
    operation(op!(buffer_invl2), &[], "drop from L2 the lines that other agents may have changed");
const ARRAY_L1: Operation =
    operation(op!(buffer_gl1_inv), &[], "drop stale lines from this shader array's L1");
const L0: Operation = operation(op!(buffer_gl0_inv), &[], "drop stale lines from this CU's L0");

impl Policy {
    pub fn set(self, modifiers: &mut Modifiers) {
        for &(modifier, value) in self.bits {
            modifiers.set(modifier, value).expect("a cache policy is in range");
        }
    }
}

pub fn is_system_wide(modifiers: &Modifiers) -> bool {
    modifiers.get(SYSTEM.0) == Some(SYSTEM.1)
}

impl Caches {
    pub fn of(target: &Target) -> Caches {
        match target.generation {
            Generation::Gfx12 if target.has(Feature::Gfx1250Insts) => Caches::Cdna5,
            Generation::Gfx12 => Caches::Rdna4,
            Generation::Gfx11 => Caches::Rdna3,
            Generation::Gfx10 => Caches::Rdna1,
            _ if target.has(Feature::Gfx940Insts) => Caches::Cdna3,
            _ if target.has(Feature::Gfx90aInsts) => Caches::Cdna2,
            _ => Caches::Gcn,
        }
    }

    /// What makes an atomic access meet the others of its scope.
    pub fn bypass(self, reach: Reach, motion: Motion) -> Option<Policy> {
        use {Caches::*, Reach::*};
        Some(match (self, motion, reach) {
            (_, _, Wave) => return None,
            (Rdna4 | Cdna5, _, Units) => policy(
                &[ENGINE],
                "SCOPE_SE goes past this CU's L0, as the workgroup may span both CUs of a WGP",
            ),
            (Rdna4 | Cdna5, _, Cluster) => {
                policy(&[ENGINE], "SCOPE_SE goes to a cache that the whole shader engine shares")
            }
            (Rdna4 | Cdna5, _, Agent) => {
                policy(&[DEVICE], "SCOPE_DEV goes past every cache that the whole device does not share")
            }
            (Rdna4 | Cdna5, _, System) => {
                policy(&[SYSTEM], "SCOPE_SYS goes past every cache that other agents cannot see")
            }
            (Cdna3, Motion::Update { .. }, System) => {
                policy(&[SC1], "sc1 does the atomic where other agents see it")
            }
            (Cdna3, Motion::Update { .. }, _) => return None,
            (Cdna3, _, Unit) => policy(&[SC0], "sc0 asks for workgroup scope, which this CU's L1 can serve"),
            (Cdna3, _, Units) => {
                policy(&[SC0], "sc0 goes past this CU's L1, as with tgsplit a workgroup may span CUs")
            }
            (Cdna3, _, Cluster | Agent) => policy(
                &[SC1],
                "sc1 goes past this CU's L1, and past an L2 that the whole agent does not share",
            ),
            (Cdna3, _, System) => {
                policy(&[SC0, SC1], "sc0 sc1 goes past every cache that other agents cannot see")
            }
            // Stores write through, and atomics are done in L2.
            (_, Motion::Store | Motion::Update { .. }, _) | (_, _, Unit) => return None,
            (Gcn | Cdna2, _, Units) => {
                policy(&[GLC], "glc reads past this CU's L1, as with tgsplit a workgroup may span CUs")
            }
            (Gcn | Cdna2, ..) => policy(&[GLC], "glc reads past this CU's L1, which may be stale"),
            (Rdna1 | Rdna3, _, Units) => {
                policy(&[GLC], "glc reads past this CU's L0, as the workgroup may span both CUs of a WGP")
            }
            (Rdna1, ..) => {
                policy(&[GLC, DLC], "glc reads past this CU's L0, and dlc past the shader array's L1")
            }
            (Rdna3, ..) => policy(&[GLC], "glc reads past this CU's L0 and the shader array's L1"),
        })
    }

    pub fn volatile(self, motion: Motion) -> Option<Policy> {
        use Caches::*;
        Some(match (self, motion) {
            (Rdna4 | Cdna5 | Cdna3, _) => return self.bypass(Reach::System, motion),
            (Rdna3, Motion::Load) => policy(
                &[GLC, DLC],
                "glc reads past L0 and L1, and dlc keeps the line out of the last-level cache",
            ),
            (Rdna3, _) => policy(&[DLC], "dlc keeps the line out of the last-level cache"),
            (Gcn | Cdna2 | Rdna1, _) => return self.bypass(Reach::System, motion),
        })
    }

    pub fn nontemporal(self, motion: Motion) -> Policy {
        use Caches::*;
        match (self, motion) {
            (Gcn | Cdna2, _) => {
                policy(&[GLC, SLC], "glc keeps the line out of L1, and slc streams it through L2")
            }
            (Cdna3, _) => policy(&[(Nt, 1)], "nt marks the line as the first to evict"),
            (Rdna1, Motion::Load) => {
                policy(&[SLC], "slc evicts the line from L0 and L1 after use, and streams it through L2")
            }
            (Rdna1, _) => {
                policy(&[GLC, SLC], "glc slc keeps the line out of L0 and L1, and streams it through L2")
            }
            (Rdna3, Motion::Load) => policy(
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

    pub fn write_back(self, reach: Reach) -> Option<Operation> {
        use {Caches::*, Reach::*};
        const TO_AGENT: &str = "write dirty L2 lines back, as the agent may have other L2s";
        const TO_SYSTEM: &str = "write dirty L2 lines back to memory, where other agents see them";
        Some(match (self, reach) {
            (Cdna2, System) => operation(op!(buffer_wbl2), &[], TO_SYSTEM),
            (Cdna3, Agent) => operation(op!(buffer_wbl2), &[SC1], TO_AGENT),
            (Cdna3, System) => operation(op!(buffer_wbl2), &[SC0, SC1], TO_SYSTEM),
            (Cdna5, Agent) => operation(op!(global_wb), &[DEVICE], TO_AGENT),
            (Rdna4 | Cdna5, System) => operation(op!(global_wb), &[SYSTEM], TO_SYSTEM),
            _ => return None,
        })
    }

    /// Outermost first, so that an inner cache is not filled again from a stale outer one.
    pub fn invalidates(self, reach: Reach, target: &Target) -> &'static [Operation] {
        use {Caches::*, Reach::*};
        macro_rules! one {
            ($name:ident, $bits:expr, $effect:expr) => {
                const { &[operation(Opcode::known(stringify!($name)), $bits, $effect)] }
            };
        }
        // Only HSA marks the lines of coherent memory, so that the others can stay.
        let drops_all = target.generation == Generation::Gfx6 || matches!(target.os, Os::Pal | Os::Mesa);
        match (self, reach) {
            (_, Wave | Unit) => &[],
            (Cdna2, System) if drops_all => &[L2, L1],
            (Cdna2, System) => &[L2, L1_VOLATILE],
            (Gcn | Cdna2, _) if drops_all => &[L1],
            (Gcn | Cdna2, _) => &[L1_VOLATILE],
            (Cdna3, Units) => one!(
                buffer_inv,
                &[SC0],
                "drop stale lines from this CU's L1, as with tgsplit a workgroup may span CUs"
            ),
            (Cdna3, Cluster | Agent) => one!(
                buffer_inv,
                &[SC1],
                "drop stale lines from this CU's L1, and from an L2 that the whole agent does not share"
            ),
            (Cdna3, System) => one!(
                buffer_inv,
                &[SC0, SC1],
                "drop stale lines from this CU's L1, and from L2 those that other agents may have changed"
            ),
            (Rdna1 | Rdna3, Units) => one!(
                buffer_gl0_inv,
                &[],
                "drop stale lines from this CU's L0, as the workgroup may span both CUs of a WGP"
            ),
            (Rdna1 | Rdna3, _) => &[ARRAY_L1, L0],
            (Rdna4 | Cdna5, Units) => one!(
                global_inv,
                &[ENGINE],
                "drop stale lines from this CU's L0, as the workgroup may span both CUs of a WGP"
            ),
            (Rdna4 | Cdna5, Cluster) => one!(
                global_inv,
                &[ENGINE],
                "drop stale lines from every cache that the whole shader engine does not share"
            ),
            (Rdna4 | Cdna5, Agent) => one!(
                global_inv,
                &[DEVICE],
                "drop stale lines from every cache that the whole device does not share"
            ),
            (Rdna4 | Cdna5, System) => {
                one!(global_inv, &[SYSTEM], "drop stale lines from every cache that other agents cannot see")
            }
        }
    }
}
