//! The counters that a wave can wait on, and how far each one counts.

use enum_map::Enum;
use enumset::{EnumSet, EnumSetType};

use crate::{Feature, Generation, Target};

/// A counter under the name that its own generation has for it.
#[derive(Debug, Hash, PartialOrd, Ord, Enum, EnumSetType)]
pub enum Counter {
    Vm,
    Exp,
    Lgkm,
    Vs,
    Load,
    Store,
    Sample,
    Bvh,
    Ds,
    Km,
    X,
    Async,
    Tensor,
    /// Fields of `s_wait_alu`, which a program must mind in expert scheduling mode.
    VaVdst,
    VmVsrc,
}

impl Counter {
    pub fn name(self) -> &'static str {
        match self {
            Counter::Vm => "vmcnt",
            Counter::Exp => "expcnt",
            Counter::Lgkm => "lgkmcnt",
            Counter::Vs => "vscnt",
            Counter::Load => "loadcnt",
            Counter::Store => "storecnt",
            Counter::Sample => "samplecnt",
            Counter::Bvh => "bvhcnt",
            Counter::Ds => "dscnt",
            Counter::Km => "kmcnt",
            Counter::X => "xcnt",
            Counter::Async => "asynccnt",
            Counter::Tensor => "tensorcnt",
            Counter::VaVdst => "va_vdst",
            Counter::VmVsrc => "vm_vsrc",
        }
    }
}

impl Target {
    /// The highest value of a counter, or `None` where the target lacks it.
    /// A wait for that value never blocks.
    pub fn counter_max(&self, counter: Counter) -> Option<u8> {
        let generation = self.generation;
        let split = generation >= Generation::Gfx12;
        let compute_only = split && !self.has(Feature::ImageInsts);
        let (present, max) = match counter {
            Counter::Vm => (!split, if generation >= Generation::Gfx9 { 63 } else { 15 }),
            Counter::Lgkm => (!split, if generation >= Generation::Gfx10 { 63 } else { 15 }),
            Counter::Vs => (!split && self.has(Feature::Vscnt), 63),
            Counter::Exp => (!compute_only, 7),
            Counter::Load | Counter::Store | Counter::Ds => (split, 63),
            Counter::Km => (split, 31),
            Counter::Sample => (split && !compute_only, 63),
            Counter::Bvh => (split && self.has(Feature::BvhRayTracingInsts), 7),
            Counter::X => (self.has(Feature::WaitXcnt), 63),
            Counter::Async | Counter::Tensor => (self.has(Feature::Gfx1250Insts), 63),
            Counter::VaVdst => (split, 15),
            Counter::VmVsrc => (split, 7),
        };
        present.then_some(max)
    }

    /// The counter of vector memory loads, and of atomics that return a value.
    pub fn load_counter(&self) -> Counter {
        if self.generation >= Generation::Gfx12 { Counter::Load } else { Counter::Vm }
    }

    /// The counter of vector memory stores, and of atomics that return nothing.
    pub fn store_counter(&self) -> Counter {
        match self.generation {
            Generation::Gfx12 | Generation::Gfx13 => Counter::Store,
            Generation::Gfx10 | Generation::Gfx11 => Counter::Vs,
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 | Generation::Gfx9 => Counter::Vm,
        }
    }

    pub fn lds_counter(&self) -> Counter {
        if self.generation >= Generation::Gfx12 { Counter::Ds } else { Counter::Lgkm }
    }

    /// The counter of scalar memory and messages.
    pub fn scalar_counter(&self) -> Counter {
        if self.generation >= Generation::Gfx12 { Counter::Km } else { Counter::Lgkm }
    }
}

/// For some counters, the value that each must fall to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wait {
    counters: EnumSet<Counter>,
    /// 0 for the others.
    counts: [u8; Counter::LENGTH],
}

impl Wait {
    pub fn on(counter: Counter, count: u8) -> Wait {
        let mut wait = Wait::default();
        wait.tighten(counter, count);
        wait
    }

    pub fn counters(&self) -> EnumSet<Counter> {
        self.counters
    }

    /// `None` is no wait on that counter.
    pub fn get(&self, counter: Counter) -> Option<u8> {
        self.counters.contains(counter).then_some(self.counts[counter as usize])
    }

    /// Waits no more on `counter`, and returns what it waited for.
    pub fn take(&mut self, counter: Counter) -> Option<u8> {
        let count = std::mem::take(&mut self.counts[counter as usize]);
        self.counters.remove(counter).then_some(count)
    }

    /// Waits for `count` on `counter`, unless it waits for less already.
    pub fn tighten(&mut self, counter: Counter, count: u8) {
        self.counts[counter as usize] = self.get(counter).map_or(count, |old| old.min(count));
        self.counters |= counter;
    }

    pub fn merge(&mut self, other: &Wait) {
        for (counter, count) in other.iter() {
            self.tighten(counter, count);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Counter, u8)> + '_ {
        self.counters.iter().map(|counter| (counter, self.counts[counter as usize]))
    }

    pub fn is_empty(&self) -> bool {
        self.counters.is_empty()
    }
}
