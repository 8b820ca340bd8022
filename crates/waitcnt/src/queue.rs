//! The queues that work waits in, and what a target and an assumption make of them.

use enum_map::{Enum, EnumMap};
use enumset::{EnumSet, EnumSetType};
use wavefence_isa::{Counter, Event, Feature, Target};

/// Work of one kind. All that is in one queue is counted by one counter.
#[derive(Debug, PartialOrd, Ord, Enum, EnumSetType)]
#[enumset(repr = "u64")]
pub enum Queue {
    /// Vector loads. Stores are here too where they share the counter, and so are samples.
    Vector,
    Sample,
    Bvh,
    Store,
    ScratchStore,
    FlatStore,
    /// `buffer_wbl2` in compiled code, apart from the rest because llc 22 does not count it.
    WriteBack,
    /// The two halves of a flat access before gfx10, where either may be reported early.
    FlatMemory,
    FlatLds,
    Lds,
    Gds,
    ScalarLoad,
    ScalarStore,
    Message,
    BarrierIsFirst,
    ColorExport,
    DepthExport,
    PositionExport,
    ParameterExport,
    PrimitiveExport,
    DualSourceExport,
    /// The reading of a GDS access's registers.
    GdsData,
    /// The reading of a store's data on gfx6.
    StoreData,
    LdsParameter,
    VectorTranslation,
    ScalarTranslation,
    AsyncLoad,
    AsyncStore,
    AsyncBarrier,
    Tensor,
    // Expert scheduling mode: arithmetic, and the reading of a memory instruction's VGPRs.
    PlainAlu,
    TranscendentalAlu,
    DoubleAlu,
    MatrixAlu,
    LdsOperands,
    FlatOperands,
    VectorOperands,
}

/// How to settle what the text cannot tell, or what the references disagree on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assume {
    /// In the program's favour. A hazard that remains is certain.
    Best,
    Worst,
    /// As llc does, with the facts that the IR gives.
    Compiler,
}

/// What the analysis needs of a target, as tables.
#[derive(Clone, Debug)]
pub(crate) struct Rules {
    pub target: Target,
    pub assume: Assume,
    pub counter: EnumMap<Queue, Counter>,
    pub queues: EnumMap<Counter, EnumSet<Queue>>,
    /// 0 for a counter that the target lacks.
    pub max: EnumMap<Counter, u8>,
    /// The counters that a function drains when it is entered and before it returns.
    pub drained_by_calls: EnumSet<Counter>,
    /// There are no global instructions, so a flat one is most often a global access.
    pub flat_is_often_global: bool,
}

impl Queue {
    pub(crate) const FLAT: EnumSet<Queue> = enumset::enum_set!(Queue::FlatMemory | Queue::FlatLds);
    pub(crate) const SCALAR: EnumSet<Queue> = enumset::enum_set!(Queue::ScalarLoad | Queue::ScalarStore);

    /// Whether its members finish in the order in which they issued.
    pub fn is_ordered(self) -> bool {
        !(Queue::FLAT | Queue::SCALAR | Queue::ScalarTranslation).contains(self)
    }

    fn counter(self, target: &Target) -> Counter {
        use Queue::*;
        match self {
            Vector | FlatMemory => target.load_counter(),
            Sample => Counter::Sample,
            Bvh => Counter::Bvh,
            Store | ScratchStore | FlatStore | WriteBack => target.store_counter(),
            FlatLds | Lds | Gds => target.lds_counter(),
            ScalarLoad | ScalarStore | Message | BarrierIsFirst => target.scalar_counter(),
            ColorExport | DepthExport | PositionExport | ParameterExport | PrimitiveExport
            | DualSourceExport | GdsData | StoreData | LdsParameter => Counter::Exp,
            VectorTranslation | ScalarTranslation => Counter::X,
            AsyncLoad | AsyncStore | AsyncBarrier => Counter::Async,
            Tensor => Counter::Tensor,
            PlainAlu | TranscendentalAlu | DoubleAlu | MatrixAlu => Counter::VaVdst,
            LdsOperands | FlatOperands | VectorOperands => Counter::VmVsrc,
        }
    }
}

impl Rules {
    pub fn new(target: &Target, assume: Assume) -> Rules {
        let counter = EnumMap::from_fn(|queue: Queue| queue.counter(target));
        let mut queues = EnumMap::<Counter, EnumSet<Queue>>::default();
        counter.iter().for_each(|(queue, &counter)| queues[counter] |= queue);
        let max = EnumMap::from_fn(|counter| target.counter_max(counter).unwrap_or(0));
        use Counter::*;
        let drained = Vm | Exp | Lgkm | Load | Sample | Bvh | Ds | Km;
        Rules {
            target: *target,
            assume,
            counter,
            queues,
            max,
            drained_by_calls: drained.iter().filter(|&counter| max[counter] > 0).collect(),
            flat_is_often_global: !target.has(Feature::FlatGlobalInsts),
        }
    }

    pub fn has(&self, counter: Counter) -> bool {
        self.max[counter] > 0
    }

    pub fn is_compiler(&self) -> bool {
        self.assume == Assume::Compiler
    }

    pub fn is_worst(&self) -> bool {
        self.assume == Assume::Worst
    }

    /// The queue of a vector access: `own`, unless its counter is the one of plain loads.
    pub fn vector_queue(&self, event: Event, own: Queue) -> Queue {
        if self.target.counters_for(event).contains(self.counter[Queue::Vector]) {
            Queue::Vector
        } else {
            own
        }
    }

    /// The age at which a producer has finished with no wait, since its counter cannot overflow.
    /// llc relies on that for expcnt alone.
    pub fn capacity(&self, queue: Queue) -> Option<u8> {
        let counter = self.counter[queue];
        (!self.is_compiler() || counter == Counter::Exp).then_some(self.max[counter])
    }
}
