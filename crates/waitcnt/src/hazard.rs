//! What the analysis decides, each thing with its reason as data.

use wavefence_isa::{Counter, RegRange};
use wavefence_machine::InstId;

use crate::Queue;

/// An instruction that needs a wait before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub consumer: InstId,
    pub counter: Counter,
    /// The loosest count that is safe.
    pub count: u8,
    pub subject: Subject,
    /// What is waited for. It is absent where that lies in a caller.
    pub producer: Option<InstId>,
    /// The producer's queue. A [`Rule`] drains a whole counter, and names none.
    pub queue: Option<Queue>,
    /// The fewest later members of that queue, on any path.
    pub age: u8,
    /// Whether stores are among them.
    pub aged_by_stores: bool,
    /// Why the count is 0 whatever the age.
    pub disorder: Option<Disorder>,
    /// Why the text cannot tell whether the wait is needed. Absent where it is certain.
    pub doubt: Option<Doubt>,
    pub path: Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// The consumer reads a result that has not arrived.
    Read(RegRange),
    /// The consumer writes a register, and the late result would replace what it wrote.
    Overwrite(RegRange),
    /// The consumer writes a register that the producer has yet to read.
    Source(RegRange),
    /// Both touch the same bytes of LDS.
    Lds {
        producer_writes: bool,
    },
    /// The consumer is a barrier, after which another wave's `later` touches the producer's LDS.
    Barrier {
        producer_writes: bool,
        later: InstId,
    },
    Rule(Rule),
}

/// A reason to drain a counter that no one register gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    FunctionEntry,
    Return,
    /// A shader part runs on into its epilog.
    ShaderEpilog,
    /// This target's `s_barrier` cannot back off for an exception.
    BarrierException,
    BeforeInvalidate,
    GeometryDone,
    ReleaseVgprs,
    BeforeGlobalSync,
    AfterGlobalSync,
    PreciseMemory,
    Vccz,
    ScalarStore,
    AtomicReplay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disorder {
    /// Scalar accesses finish in any order.
    Scalar,
    /// A flat access is in flight, and may lower either of its counters early.
    Flat,
    /// Several kinds of work share the counter.
    Mixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// A flat address on gfx7 or gfx8, which is harmless if it is global.
    FlatAddress,
    /// A flat store, which is harmless unless it goes to scratch.
    FlatScratch,
    /// The two ranges of LDS are not known well enough.
    Overlap,
    /// One LDS load over another: LLVM waits and ACO does not.
    LdsOverLds,
    /// A count above 0 was given while several kinds of work shared the counter.
    MixedKinds,
    /// An async copy may be replayed as other accesses are.
    AsyncReplay,
    /// Multi-group replay or XNACK is not on.
    ReplayMode,
    /// A wait on xcnt may or may not release vm_vsrc.
    XcntRelease,
    /// The scheduling mode comes from a register.
    SchedulingMode,
    /// M0 picks the register.
    Indexed,
    /// A gap on the way may hold the wait.
    Gap,
    /// Compilers wait here, and hand-written code may know better.
    Convention,
    /// It follows from one of these at an earlier instruction.
    Earlier,
}

/// The way from a producer to its consumer on which the age is smallest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path {
    /// The conditional branches on the way, in order.
    pub branches: Vec<BranchOutcome>,
    /// The last instruction of a loop that the way goes round: the producer is an earlier trip's.
    pub loops_at: Option<InstId>,
    /// Whether it was followed through other blocks, back to the producer.
    pub is_traced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BranchOutcome {
    pub branch: InstId,
    pub taken: bool,
}

/// A fault that needs an instruction other than a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workaround {
    VcczCorrupt,
    VcczStale,
    ScalarCacheDirty,
    /// `s_set_vgpr_msb` follows a write of MODE at once.
    BankDropped,
    /// `s_endpgm` follows a GWS instruction and its wait at once.
    EndAfterGlobalSync,
}

/// A place where the analysis cannot follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Data,
    /// A line with an error.
    Unreadable,
    Jump,
    /// A call that does not follow the calling convention.
    Call,
    /// A wait whose count is not in the text.
    Count,
    Bank,
}

impl Hazard {
    /// A wait for 0 that no one producer explains.
    pub fn drain(consumer: InstId, counter: Counter, rule: Rule) -> Hazard {
        Hazard {
            consumer,
            counter,
            count: 0,
            subject: Subject::Rule(rule),
            producer: None,
            queue: None,
            age: 0,
            aged_by_stores: false,
            disorder: None,
            doubt: None,
            path: Path::default(),
        }
    }
}

impl Subject {
    pub fn register(self) -> Option<RegRange> {
        match self {
            Subject::Read(register) | Subject::Overwrite(register) | Subject::Source(register) => {
                Some(register)
            }
            Subject::Lds { .. } | Subject::Barrier { .. } | Subject::Rule(_) => None,
        }
    }
}

impl Workaround {
    /// The instruction that mitigates it. Only processors with 64 lanes need VCC rewritten.
    pub fn instruction(self) -> &'static str {
        match self {
            Workaround::VcczCorrupt | Workaround::VcczStale => "s_mov_b64 vcc, vcc",
            Workaround::ScalarCacheDirty => "s_dcache_wb",
            Workaround::BankDropped | Workaround::EndAfterGlobalSync => "s_nop 0",
        }
    }
}
