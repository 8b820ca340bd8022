//! What one wave did in one launch.

use enum_map::EnumMap;
use smallvec::SmallVec;
use wavefence_machine::InstId;

use crate::Obstacle;
use crate::eval::value::Word;
use crate::footprint::Footprint;
use crate::kernel::effect::{AccessKind, Queue};
use crate::kernel::graph::NodeId;
use crate::launch::{Input, Launch};
use crate::lower::code::BarrierOp;

/// Grows by two with each instruction of a wave's path. An odd time lies between two instructions.
pub type Time = u32;

#[derive(Default)]
pub struct Trace {
    /// Those that touch any byte, in order.
    pub accesses: Vec<Access>,
    pub syncs: Vec<Sync>,
    /// The last may be a node that is not live.
    pub path: Vec<Visit>,
    /// When each member of a queue issued, as long as an access was in flight there.
    pub issued: EnumMap<Queue, Vec<Time>>,
    /// Why it was not followed to its end.
    pub stop: Option<(InstId, Obstacle)>,
    /// Where values are computed, one for each access.
    pub stored: Vec<Stored>,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub inst: InstId,
    pub kind: AccessKind,
    pub queue: Queue,
    pub footprint: Footprint,
    pub address: AddressKind,
    pub issued: Time,
    /// The time of the wait that completes it.
    pub finished: Time,
    /// Data decides which lanes make it.
    pub is_conditional: bool,
    /// An input decides that.
    pub is_bounded: bool,
    /// It reads a flag in a loop that waits for it.
    pub polls: bool,
    /// A branch or an address may depend on what it reads.
    pub is_observed: bool,
}

/// What an address depends on, from the best case to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AddressKind {
    /// On ids, constants and loop counters. The launch may choose among a few buffers.
    Computed,
    /// An argument, or a size in memory, can move it anywhere. It is right only for values that the kernel is meant for.
    Argument,
    Data,
}

#[derive(Clone, Copy, Debug)]
pub struct Sync {
    pub inst: InstId,
    pub time: Time,
    pub op: BarrierOp,
    pub barrier: i16,
    /// The member count that it sets, or 0.
    pub members: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub node: NodeId,
    /// The time of its first instruction.
    pub time: Time,
    /// The trip of the innermost loop, from 1. It is 0 outside loops.
    pub trip: u32,
}

/// What a write puts in LDS.
#[derive(Clone, Debug, Default)]
pub enum Stored {
    #[default]
    Nothing,
    /// The dwords of each lane in the other world, where data is a hash of its origin. `skipped` bytes are not stored.
    Words { words: SmallVec<[Word; 4]>, skipped: u32 },
    /// A hash of the address that each lane copies from, in both worlds.
    Copied([Word; 2]),
    /// A hash of a tensor's descriptor.
    Tile(u64),
}

/// All waves in one launch.
pub struct Run {
    pub launch: Launch,
    /// For how many trips a loop was followed.
    pub trips: u32,
    pub waves: Vec<Trace>,
    /// The inputs that its branches and addresses depend on. Sorted.
    pub inputs: Vec<Input>,
    /// An instruction that reads each of those that lie in global memory.
    pub readers: Vec<(Input, InstId)>,
}

impl Trace {
    /// The index of the visit that holds a time.
    pub fn visit_at(&self, time: Time) -> usize {
        self.path.partition_point(|visit| visit.time <= time + 1).saturating_sub(1)
    }

    /// How many members of an access's queue issue after it and before a time.
    pub fn age(&self, access: &Access, time: Time) -> usize {
        let before = |time: Time| self.issued[access.queue].partition_point(|&issued| issued < time);
        if access.queue == Queue::UnorderedFlat {
            0
        } else {
            before(time).saturating_sub(before(access.issued + 1))
        }
    }
}
