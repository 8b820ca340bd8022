//! Finds the waits that one launch lacks, each with its loosest safe count.

use enum_map::EnumMap;

use super::conflicts::{Overtaking, Phases};
use super::{Case, Judge};
use crate::kernel::effect::Queue;
use crate::report::MissingWait;
use crate::trace::{AddressKind, Time};

impl Judge {
    /// Those that do harm, less those that the wait for an earlier one would cure.
    pub(super) fn overtakings(&mut self, case: &mut Case, number: usize, phases: &Phases) -> Vec<Overtaking> {
        let (run, footprints) = (phases.run, &case.evaluation.tables.footprints);
        let mut all = phases.across_barriers(&mut self.groups, footprints);
        all.extend(phases.within_waves(&mut self.groups, footprints));
        all.sort_by_key(|it| {
            (it.pending.wave, it.due, std::cmp::Reverse(it.pending.index), run[it.later].issued)
        });
        // For each wave and queue, the time up to which its members are complete.
        let mut cured = vec![EnumMap::<Queue, Time>::default(); run.waves.len()];
        all.retain(|it| {
            let (pending, cured) = (&run[it.pending], &mut cured[it.pending.wave]);
            let is_missing = pending.issued > cured[pending.queue]
                && [it.pending, it.later].iter().all(|&event| run[event].address == AddressKind::Computed)
                && !self.is_spent()
                && !self.harmless.is(case, number, [it.pending, it.later], &mut self.groups.effort);
            cured[pending.queue] = if is_missing { pending.issued } else { cured[pending.queue] };
            is_missing
        });
        all
    }

    pub(super) fn find_waits(&mut self, case: &mut Case, number: usize, phases: &Phases) {
        let target = &case.evaluation.subject.kernel.target;
        for Overtaking { pending, later, due } in self.overtakings(case, number, phases) {
            let (trace, access) = (&phases.run.waves[pending.wave], &phases.run[pending]);
            let counter = access.queue.counter(target);
            let most = target.counter_max(counter).unwrap_or(1) - 1;
            let count = trace.age(access, due).min(most.into()) as u8;
            let syncs = &phases.syncs[pending.wave];
            let at_barrier = pending.wave != later.wave;
            let consumer = if at_barrier {
                syncs[syncs.partition_point(|sync| sync.time < due)].inst
            } else {
                phases.run[later].inst
            };
            // Only a barrier that has been added has an odd time.
            if due % 2 == 1 {
                let added = self.races.iter_mut().filter_map(|race| race.barrier.as_mut());
                added
                    .filter(|barrier| barrier.before == consumer)
                    .for_each(|barrier| barrier.wait.tighten(counter, count));
                continue;
            }
            let old = self.waits.iter().position(|wait| (wait.consumer, wait.counter) == (consumer, counter));
            if old.is_none_or(|old| count < self.waits[old].count) {
                let graph = &case.evaluation.subject.kernel.graph;
                let way = &trace.path[trace.visit_at(access.issued)..=trace.visit_at(due)];
                let loops_at = way
                    .windows(2)
                    .rfind(|pair| pair[1].node <= pair[0].node)
                    .map(|pair| graph[pair[0].node].last());
                let wait = MissingWait {
                    consumer,
                    counter,
                    count,
                    loops_at,
                    witness: case.witness(number, [pending, later]),
                };
                match old {
                    Some(old) => self.waits[old] = wait,
                    None => self.waits.push(wait),
                }
            }
        }
    }
}
