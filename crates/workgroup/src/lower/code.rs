//! The operations that a wave evaluates: the slice, with its operands decoded.

use std::ops::Range;

use enumset::EnumSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavefence_isa::Wait;
use wavefence_isa::operation::{BranchCondition, Element};
use wavefence_machine::InstId;
use wavefence_machine::registers::RegUnits;

use super::alu::Alu;
use super::lanes::{Dpp, LaneOp};
use crate::kernel::effect::{LdsEffect, Queue};
use crate::kernel::graph::NodeId;
use crate::kernel::units::Unit;

#[derive(Default)]
pub struct Code {
    pub ops: Vec<Op>,
    pub alus: Vec<Alu>,
    pub nodes: Vec<NodeCode>,
    /// The registers that the operations name.
    pub units: Vec<Unit>,
    /// For each loop, the registers that it changes and from which later addresses are computed.
    pub carried: FxHashMap<NodeId, Vec<Unit>>,
    /// Whether the values that are stored are computed.
    pub has_values: bool,
}

#[derive(Clone, Debug, Default)]
pub struct NodeCode {
    pub ops: Range<usize>,
    pub exit: Exit,
}

/// How a wave leaves a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Next,
    /// The branch is not in the slice, so the wave goes to where its sides meet.
    Join,
    Branch(BranchCondition),
    /// The loop polls a flag in LDS, and the wave takes the side that leaves it.
    Poll {
        taken: bool,
    },
}

pub struct Op {
    pub inst: InstId,
    /// Otherwise no inactive lane needs its old value, and the results may be written to all.
    pub keeps_inactive: bool,
    pub kind: OpKind,
}

pub enum OpKind {
    /// All of them read before any writes.
    Compute(Box<[Compute]>),
    Copy {
        to: Unit,
        from: Unit,
        is_masked: bool,
    },
    /// A move for which M0 is added to the number of either register.
    IndexedMove {
        to: Unit,
        from: Place,
        is_indexed: (bool, bool),
        index_mask: u32,
    },
    /// Sets the low byte of M0.
    SetIndex(Place),
    SetConstant {
        to: RegUnits,
        bits: u64,
    },
    /// SCC says whether this is the first wave.
    IsFirst,
    RestoreExec,
    Lanes(Box<LaneOp>),
    Unmodelled(Box<Unmodelled>),
    Load(Box<Load>),
    Access(Box<Access>),
    /// Records the address of each lane.
    Probe(Box<Address>),
    Age(EnumSet<Queue>),
    Wait(Wait),
    Barrier(BarrierOp, Place),
    /// Data, or a line that was not understood.
    Opaque,
}

/// Where up to 64 bits come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Registers(RegUnits),
    Constant(u64),
    /// A symbol, or a source that is not modelled.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Compute {
    /// An index into [`Code::alus`].
    pub alu: u32,
    pub sources: [Place; 3],
    pub dpp: Option<Dpp>,
    pub flag_in: Option<Place>,
    pub destination: Option<RegUnits>,
    /// The bits of the destination that change.
    pub written: u64,
    /// The destination gets the old EXEC, and not the result.
    pub saves_exec: bool,
    pub flag_out: Option<RegUnits>,
    /// EXEC gets the result of a scalar instruction, or the flags of a vector one.
    pub sets_exec: Option<RegUnits>,
}

/// Its results are hashes of its sources.
pub struct Unmodelled {
    pub seed: u64,
    pub sources: Vec<RegUnits>,
    /// Sources that only the other world depends on.
    pub data: Vec<RegUnits>,
    pub results: SmallVec<[RegUnits; 2]>,
}

/// An address in global memory: `base + vector * scale + scalar * scalar_scale + offset`.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Place,
    /// The bits of the base that are an address. A buffer's descriptor has more in them.
    pub base_mask: u64,
    pub vector: Place,
    /// Whether `vector` is one register, and signed.
    pub is_signed: bool,
    pub scale: u64,
    pub scalar: Place,
    pub scalar_scale: u64,
    pub offset: i64,
}

pub struct Load {
    pub address: Address,
    pub result: Loaded,
}

/// Where a load puts what it has read.
#[derive(Clone, Copy, Debug)]
pub struct Loaded {
    pub destination: RegUnits,
    pub element: Element,
    /// An atomic gives each wave another value.
    pub is_atomic: bool,
}

pub struct Access {
    pub effect: LdsEffect,
    pub addressing: Addressing,
    /// Each lane touches this many bytes at each offset.
    pub bytes: u32,
    pub offsets: SmallVec<[i32; 2]>,
    /// Present where the result is needed.
    pub result: Option<Loaded>,
    /// These two are present where values are computed.
    pub data: SmallVec<[RegUnits; 2]>,
    pub source: Option<Address>,
    /// The bits of a register below the byte or the half that is stored.
    pub data_shift: u32,
    /// It reads a flag, in a loop that waits for it.
    pub polls: bool,
    /// It completes the wave's async loads for whoever sees its effect.
    pub signals_copies: bool,
}

pub enum Addressing {
    Register(Unit),
    /// M0, plus this many bytes for each lane.
    ByLane {
        pitch: u32,
    },
    /// M0, for the whole wave.
    Counter,
    Flat(Address),
    /// The groups of a tensor's descriptor.
    Tensor(SmallVec<[RegUnits; 4]>),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierOp {
    Signal,
    Wait,
    Init,
    Join,
    Leave,
}
