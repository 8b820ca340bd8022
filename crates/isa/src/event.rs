//! What an instruction sets going, and the counters that count it.

use enumset::{EnumSet, EnumSetType};

use crate::{Counter, Feature, Form, Generation, Modifier, Modifiers, Target};

/// Work that goes on after its instruction has issued.
#[derive(Debug, Hash, PartialOrd, Ord, EnumSetType)]
pub enum Event {
    /// A buffer, global, scratch or image load, or such an atomic that returns a value.
    VectorLoad,
    /// A buffer, global or image store, or such an atomic that returns nothing.
    VectorStore,
    ScratchStore,
    /// Also gathers, `image_get_lod` and `image_msaa_load`.
    Sample,
    Bvh,
    /// A flat access may go to LDS or to memory, so it raises a counter for each.
    FlatLoad,
    FlatStore,
    Lds,
    Gds,
    /// Also the clocks, `s_get_barrier_state` and scalar atomics that return a value.
    ScalarLoad,
    /// Scalar memory work with no result: stores, cache control, probes and prefetches.
    ScalarStore,
    Message,
    /// `s_sendmsg_rtn_*`, which writes SGPRs.
    MessageReturn,
    /// `s_barrier_signal_isfirst`, which writes SCC late.
    BarrierIsFirst,
    Export,
    /// An LDS parameter or direct load.
    LdsParameter,
    /// A vector load that writes LDS and no register.
    LdsDma,
    /// `buffer_store_lds_dword`, which reads LDS.
    LdsDmaStore,
    AsyncLoad,
    AsyncStore,
    /// `ds_atomic_async_barrier_arrive_b64`.
    AsyncBarrier,
    TensorLoad,
    TensorStore,
    /// `buffer_inv` and `global_inv`.
    Invalidate,
    /// `buffer_wbinvl1` and its kin, which LLVM counts on no counter.
    UncountedInvalidate,
    WriteBack,
    /// A vector prefetch, which has no result to wait for.
    Prefetch,
}

impl Form {
    pub fn event(self, modifiers: &Modifiers) -> Option<Event> {
        match self.usual_event()? {
            Event::Lds if modifiers.has(Modifier::Gds) => Some(Event::Gds),
            event => Some(event),
        }
    }

    /// The event when it has no optional modifier.
    pub fn usual_event(self) -> Option<Event> {
        self.traits().event
    }
}

impl Target {
    /// The counters that an event raises until it completes. Those that only guard its source
    /// registers (xcnt, vm_vsrc, and expcnt for gfx6 stores) are not among them.
    pub fn counters_for(&self, event: Event) -> EnumSet<Counter> {
        let from_gfx12 = |counter| if self.generation >= Generation::Gfx12 { counter } else { Counter::Vm };
        match event {
            Event::VectorLoad | Event::LdsDma | Event::Invalidate => self.load_counter().into(),
            Event::VectorStore | Event::ScratchStore | Event::LdsDmaStore | Event::WriteBack => {
                self.store_counter().into()
            }
            Event::Sample | Event::Bvh if !self.has(Feature::ImageInsts) => self.load_counter().into(),
            Event::Sample => from_gfx12(Counter::Sample).into(),
            Event::Bvh => from_gfx12(Counter::Bvh).into(),
            Event::FlatLoad => self.load_counter() | self.lds_counter(),
            Event::FlatStore => self.store_counter() | self.lds_counter(),
            Event::Lds => self.lds_counter().into(),
            Event::Gds => self.lds_counter() | Counter::Exp,
            Event::ScalarLoad
            | Event::ScalarStore
            | Event::Message
            | Event::MessageReturn
            | Event::BarrierIsFirst => self.scalar_counter().into(),
            Event::Export | Event::LdsParameter => Counter::Exp.into(),
            Event::AsyncLoad | Event::AsyncStore | Event::AsyncBarrier => Counter::Async.into(),
            Event::TensorLoad | Event::TensorStore => Counter::Tensor.into(),
            Event::UncountedInvalidate | Event::Prefetch => EnumSet::empty(),
        }
    }
}
