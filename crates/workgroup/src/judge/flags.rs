//! Waves that synchronize through LDS itself: by a word that one polls, or by an atomic whose result decides a branch.
//!
//! Which write a poll sees is not known. So two accesses are taken to be ordered if the wave of one writes any flag
//! after it, and the wave of the other reads any flag before it.

use super::conflicts::Event;
use crate::footprint::{Footprints, Ranges, intersects};
use crate::kernel::effect::AccessKind;
use crate::launch::Input;
use crate::lower::code::BarrierOp;
use crate::trace::{Access, AddressKind, Run, Trace};

#[derive(Default)]
pub struct Flags {
    /// The words that a loop polls. Only a read that decides nothing races on these.
    polled: Ranges,
    /// Those too, and the counters of the atomics.
    all: Ranges,
}

impl Flags {
    pub fn new(runs: &[Run], footprints: &Footprints) -> Flags {
        let bytes = |counts_atomics: bool| {
            let flags = runs.iter().flat_map(|run| {
                let decides = move |it: &Access| {
                    counts_atomics
                        && it.kind == AccessKind::Atomic
                        && run.inputs.binary_search(&Input::Result(it.inst)).is_ok()
                };
                let accesses = run.waves.iter().flat_map(|wave| &wave.accesses);
                accesses.filter(move |it| {
                    it.is_observed && it.address != AddressKind::Data && (it.polls || decides(it))
                })
            });
            footprints.union(flags.map(|access| access.footprint))
        };
        Flags { polled: bytes(false), all: bytes(true) }
    }

    pub fn exist(&self) -> bool {
        !self.all.is_empty()
    }

    pub fn may_order(&self, run: &Run, a: Event, b: Event, footprints: &Footprints) -> bool {
        if !self.exist() {
            return false;
        }
        let is_flag = |access: &Access| intersects(&self.all, footprints.ranges(access.footprint));
        let releases_after = |event: Event| {
            let trace = &run.waves[event.wave];
            let later =
                trace.accesses[event.index + 1..].iter().take_while(|it| same_phase(trace, &run[event], it));
            later.filter(|it| it.kind != AccessKind::Read).any(is_flag)
        };
        let acquires_before = |event: Event| {
            let trace = &run.waves[event.wave];
            let earlier = trace.accesses[..event.index]
                .iter()
                .rev()
                .take_while(|it| same_phase(trace, it, &run[event]));
            earlier.filter(|it| it.is_observed).any(is_flag)
        };
        // A read that decides nothing takes the word as data, such as the sum that a compare-and-swap loop builds.
        let is_data = |event: Event| run[event].kind == AccessKind::Read && !run[event].is_observed;
        (intersects(&self.polled, footprints.overlap(run[a].footprint, run[b].footprint))
            && !is_data(a)
            && !is_data(b))
            || (releases_after(a) && acquires_before(b))
            || (releases_after(b) && acquires_before(a))
    }
}

/// Whether the workgroup's barrier is signalled at most once between two accesses, so that both may be concurrent with
/// one access of another wave.
fn same_phase(trace: &Trace, first: &Access, second: &Access) -> bool {
    let between = trace.syncs[trace.syncs.partition_point(|sync| sync.time < first.issued)..].iter();
    between
        .take_while(|sync| sync.time < second.issued)
        .filter(|sync| sync.op == BarrierOp::Signal)
        .nth(1)
        .is_none()
}
