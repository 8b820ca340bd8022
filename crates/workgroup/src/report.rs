//! What the analysis finds, as data.

use std::ops::Range;

use wavefence_isa::{Counter, Wait};
use wavefence_machine::InstId;
use wavefence_waitcnt::{LdsFacts, LdsHazard};

use crate::picture::Recording;
use crate::{AccessKind, Input, Launch, Shape};

/// The results for one program.
#[derive(Default)]
pub struct Outcome {
    /// The kernels that touch LDS, and with hints those that have a barrier. In order.
    pub kernels: Vec<KernelReport>,
    /// The LDS accesses in code that no kernel leads to, or that has no workgroup's shape.
    pub unfollowed: Vec<InstId>,
    /// Whether some of those lack only a shape.
    pub lacks_shape: bool,
}

pub struct KernelReport {
    /// An index into the program's functions.
    pub function: usize,
    pub shape: Shape,
    pub waves: u32,
    pub launches: usize,
    pub coverage: Coverage,
    pub races: Vec<Race>,
    pub missing_waits: Vec<MissingWait>,
    pub redundant_barriers: Vec<RedundantBarrier>,
    pub(crate) recording: Option<Box<Recording>>,
}

/// The lists are sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub accesses: Vec<InstId>,
    /// No launch made these.
    pub unreached: Vec<InstId>,
    pub depend_on_data: Vec<InstId>,
    /// An argument can move these anywhere, so what was found holds for the arguments that were tried.
    pub depend_on_arguments: Vec<InstId>,
    /// Whether these lack a wait depends on a shape that is only guessed.
    pub(crate) unsettled: Vec<InstId>,
    /// The first place past which a wave could not be followed.
    pub stop: Option<(InstId, Obstacle)>,
    /// Waves synchronize through LDS, and that is taken on trust.
    pub has_flags: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Call,
    Jump,
    /// An instruction that is written as data, or a line with an error.
    Data,
    /// A barrier whose number depends on data.
    Barrier,
    /// A wait at a barrier that never completes.
    Deadlock,
    /// A loop that the launch keeps going.
    Trips,
    /// There are more races than are reported.
    Races,
    Work,
}

/// One access of one wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub inst: InstId,
    pub kind: AccessKind,
    pub wave: u32,
    /// The trip of the innermost loop, from 1. It is 0 outside loops.
    pub trip: u32,
    /// Its place among the wave's accesses.
    pub(crate) index: usize,
}

/// A launch in which two accesses meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    pub launch: Launch,
    pub(crate) run: usize,
    /// The inputs that decide its paths and addresses, with their values. Any value will do for the others.
    pub inputs: Vec<(Input, u32)>,
    /// An instruction that reads each of those that lie in global memory.
    pub readers: Vec<(Input, InstId)>,
    /// In the order in which they were meant to happen.
    pub accesses: [Access; 2],
    /// The bytes that both touch.
    pub bytes: Vec<Range<u32>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Race {
    pub witness: Witness,
    /// Absent where it is certain.
    pub doubt: Option<Doubt>,
    /// What cures it, if there is a place that every wave reaches.
    pub barrier: Option<Barrier>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// An address depends on data.
    Address,
    /// An address depends on an argument, and some values of it give no race.
    Argument,
    /// An argument bounds the lanes of each wave, and a smaller one keeps the waves apart.
    Bound,
    /// Data decides which lanes make the accesses.
    Data,
    /// The workgroup may be a single wave.
    Shape,
}

/// A barrier to add, with the wait before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    pub before: InstId,
    pub wait: Wait,
}

/// The first access of the witness is still in flight when the second may issue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingWait {
    /// The second access where both are one wave's, and else the barrier between them.
    pub consumer: InstId,
    pub counter: Counter,
    /// The loosest that is safe.
    pub count: u8,
    /// The last instruction of a loop that the wave goes round between the two.
    pub loops_at: Option<InstId>,
    pub witness: Witness,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RedundantBarrier {
    pub barrier: InstId,
    /// Accesses to global memory before it and after it, of which one writes.
    pub may_order: Option<[InstId; 2]>,
}

impl KernelReport {
    /// For a workgroup of one wave whose accesses take effect in order. It needs no launch.
    pub(crate) fn of_single_wave(function: usize, shape: Shape, accesses: Vec<InstId>) -> KernelReport {
        KernelReport {
            function,
            shape,
            waves: 1,
            launches: 0,
            coverage: Coverage { accesses, ..Coverage::default() },
            races: Vec::new(),
            missing_waits: Vec::new(),
            redundant_barriers: Vec::new(),
            recording: None,
        }
    }
}

impl Race {
    pub fn first(&self) -> &Access {
        &self.witness.accesses[0]
    }

    pub fn second(&self) -> &Access {
        &self.witness.accesses[1]
    }
}

impl Coverage {
    /// Whether every access was followed, at an address that ids, constants and loop counters give.
    pub fn is_complete(&self) -> bool {
        self.unreached.is_empty()
            && self.depend_on_data.is_empty()
            && self.depend_on_arguments.is_empty()
            && self.stop.is_none()
            && !self.has_flags
    }
}

impl Outcome {
    /// All but the recordings.
    pub(crate) fn copy(&self) -> Outcome {
        let copy = |kernel: &KernelReport| KernelReport {
            coverage: kernel.coverage.clone(),
            races: kernel.races.clone(),
            missing_waits: kernel.missing_waits.clone(),
            redundant_barriers: kernel.redundant_barriers.clone(),
            recording: None,
            ..*kernel
        };
        Outcome {
            kernels: self.kernels.iter().map(copy).collect(),
            unfollowed: self.unfollowed.clone(),
            ..*self
        }
    }

    pub fn is_complete(&self) -> bool {
        self.unfollowed.is_empty() && self.judged().all(|kernel| kernel.coverage.is_complete())
    }

    /// The kernels whose findings count. The others were followed only to be drawn.
    pub fn judged(&self) -> impl Iterator<Item = &KernelReport> + Clone {
        self.kernels.iter().filter(|kernel| kernel.shape.source != crate::ShapeSource::Assumed)
    }

    pub fn missing_waits(&self) -> impl Iterator<Item = &MissingWait> {
        self.judged().flat_map(|kernel| &kernel.missing_waits)
    }

    /// What the wait analysis needs to settle its doubts.
    pub fn facts(&self) -> LdsFacts {
        let hazard = |&MissingWait { consumer, counter, count, loops_at, ref witness }: &MissingWait| {
            let [producer, later] = witness.accesses.map(|access| access.inst);
            LdsHazard { consumer, producer, later, counter, count, loops_at }
        };
        let mut hazards: Vec<_> = self.missing_waits().map(hazard).collect();
        hazards.sort_by_key(|hazard| hazard.consumer);
        LdsFacts { settled: self.settled(), hazards }
    }

    fn settled(&self) -> Vec<InstId> {
        let (mut settled, mut unsettled) = (Vec::new(), self.unfollowed.clone());
        for it in self.judged().map(|kernel| &kernel.coverage) {
            settled.extend(&it.accesses);
            unsettled.extend(
                [&it.unreached, &it.depend_on_data, &it.depend_on_arguments, &it.unsettled]
                    .into_iter()
                    .flatten(),
            );
            unsettled.extend(it.accesses.iter().filter(|_| it.stop.is_some()));
        }
        unsettled.sort_unstable();
        settled.retain(|inst| unsettled.binary_search(inst).is_err());
        settled.sort_unstable();
        settled.dedup();
        settled
    }
}
