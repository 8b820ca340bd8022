//! Counts the trips of loops, and notices when one only repeats an earlier one.

use rustc_hash::FxHashMap;

use super::Wave;
use super::value::mix;
use crate::kernel::graph::NodeId;

/// A loop that the wave has entered.
#[derive(Default)]
pub struct Loop {
    /// From 1.
    trip: u32,
    /// The numbers of accesses and of barrier instructions that the wave had made when the trip before began, and when
    /// this one did.
    starts: [(usize, usize); 2],
    /// A hash of the registers that carry addresses into this trip.
    carried: u64,
    /// The first trip with each hash of a branch and of what has led to it.
    first_trips: FxHashMap<u64, u32>,
    /// The number of fixed choices that the wave had made when it entered.
    fixed_choices: u32,
    /// A hash of the registers that no input or data decides, and whether it has changed in the trip before.
    counters: (u64, bool),
}

/// Where a branch is decided in its innermost loop.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trip {
    /// From 1. It is 0 outside loops.
    pub number: u32,
    /// The first trip with the same carried addresses, and the same accesses and barriers in it and in the trip before.
    pub repeats: u32,
    /// Constants and counters alone have decided something in the loop, which a later trip may decide otherwise.
    pub may_change: bool,
    /// The loop has a counter that no input decides.
    pub counts: bool,
}

impl Loop {
    /// Makes it as new, for the next wave.
    pub fn forget(&mut self) {
        self.first_trips.clear();
        *self = Loop { first_trips: std::mem::take(&mut self.first_trips), ..Loop::default() };
    }
}

impl Wave<'_> {
    /// The trip that a node is visited in.
    pub(super) fn count_trip(&mut self, previous: Option<NodeId>, id: NodeId) -> u32 {
        let loops = &self.job.kernel.loops;
        let Some(header) = loops.innermost(id) else { return 0 };
        let (state, now) = (
            self.loops.entry(header).or_default(),
            (self.out.trace.accesses.len(), self.out.trace.syncs.len()),
        );
        if previous.is_none_or(|from| !loops.contains(header, from)) {
            state.first_trips.clear();
            (state.trip, state.starts, state.fixed_choices) = (1, [now; 2], self.fixed_choices);
        } else if header == id {
            (state.trip, state.starts) = (state.trip + 1, [state.starts[1], now]);
        }
        if header == id {
            let values = self.job.code.units.iter().map(|&unit| &self.registers[usize::from(unit)]);
            let fixed = values.filter(|value| value.is_known() && !value.term.is_some());
            let counters =
                fixed.fold(0u64, |sum, value| sum.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ value.real.id());
            state.counters = (counters, counters != state.counters.0);
            let carried = self.job.code.carried.get(&header).into_iter().flatten();
            let known =
                carried.map(|&unit| self.registers[usize::from(unit)]).filter(|value| value.is_known());
            state.carried = known.fold((state.trip == 1).into(), |seed, value| mix(seed, value.real.id()));
        }
        state.trip
    }

    /// For a branch that may leave its loop.
    pub(super) fn compare_trip(&mut self, node: NodeId) -> Trip {
        let header = self.job.kernel.loops.innermost(node);
        let Some(state) = header.and_then(|header| self.loops.get_mut(&header)) else {
            return Trip::default();
        };
        let (accesses, syncs) =
            (&self.out.trace.accesses[state.starts[0].0..], &self.out.trace.syncs[state.starts[0].1..]);
        let mut key = mix(state.carried, node.into());
        for access in accesses {
            key = mix(key ^ u64::from(access.inst.0), access.footprint.id());
        }
        for sync in syncs {
            key = mix(key ^ u64::from(sync.inst.0), sync.barrier as u64);
        }
        self.vectors.effort += accesses.len() as u64 / 8;
        Trip {
            number: state.trip,
            repeats: *state.first_trips.entry(key).or_insert(state.trip),
            counts: state.counters.1,
            may_change: self.fixed_choices > state.fixed_choices && state.counters.1,
        }
    }
}
