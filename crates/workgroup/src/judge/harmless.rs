//! The overlaps that do no harm.

use rustc_hash::FxHashMap;
use wavefence_machine::InstId;

use super::Case;
use super::conflicts::Event;
use super::flags::Flags;
use super::unused::Walk;
use super::values::Values;
use crate::eval::value::mix;
use crate::kernel::effect::AccessKind;
use crate::trace::Run;

/// Two waves that have stored equal values by one pair of instructions so often are taken to do so always.
const MOST_COMPARISONS: u8 = 2;

pub struct Harmless {
    pub flags: Flags,
    values: Values,
    /// By a hash of the read and of the wave's path from there on.
    is_used: FxHashMap<u64, bool>,
    /// By launch and wave, the hashes of the last 1, 2, 3 and more visits of its path.
    rests: FxHashMap<(usize, usize), Vec<u64>>,
    agreements: FxHashMap<[(usize, InstId); 2], u8>,
}

impl Harmless {
    pub fn new(flags: Flags) -> Harmless {
        Harmless {
            flags,
            values: Values::default(),
            is_used: FxHashMap::default(),
            rests: FxHashMap::default(),
            agreements: FxHashMap::default(),
        }
    }

    /// Whether the order of two conflicting accesses, in the launch with this number, cannot matter or is fixed by a flag.
    pub fn is(&mut self, case: &mut Case, number: usize, [a, b]: [Event; 2], effort: &mut u64) -> bool {
        let (run, before) = (&case.search.runs[number], case.evaluation.tables.vectors.effort);
        let (footprints, is_write) =
            (&case.evaluation.tables.footprints, |event| run[event].kind == AccessKind::Write);
        *effort += if self.flags.exist() { 200 } else { 4 };
        let is_harmless = (a.wave != b.wave && self.flags.may_order(run, a, b, footprints))
            || (is_write(a) && is_write(b) && self.agree(case, number, [a, b]))
            || [(a, b), (b, a)].into_iter().filter(|pair| run[pair.0].kind == AccessKind::Read).any(
                |(read, other)| {
                    !self.is_used(case, number, read, effort)
                        || (is_write(other) && self.reads_own_copy(case, number, read, other))
                },
            );
        *effort += case.evaluation.tables.vectors.effort - before;
        is_harmless
    }

    fn agree(&mut self, case: &mut Case, number: usize, events: [Event; 2]) -> bool {
        let run = &case.search.runs[number];
        let count = self.agreements.entry(events.map(|event| (event.wave, run[event].inst))).or_default();
        let agrees =
            *count == MOST_COMPARISONS || self.values.agree(&mut case.evaluation, (number, run), events);
        *count = if agrees { MOST_COMPARISONS.min(*count + 1) } else { 0 };
        agrees
    }

    /// Whether an access writes, or what it reads is used.
    pub fn matters(&mut self, case: &Case, number: usize, event: Event, effort: &mut u64) -> bool {
        case.search.runs[number][event].kind != AccessKind::Read || self.is_used(case, number, event, effort)
    }

    fn is_used(&mut self, case: &Case, number: usize, read: Event, effort: &mut u64) -> bool {
        let (run, subject) = (&case.search.runs[number], case.evaluation.subject);
        let trace = &run.waves[read.wave];
        let rests = self.rests.entry((number, read.wave)).or_insert_with(|| {
            *effort += trace.path.len() as u64 / 8;
            let hashes = trace.path.iter().rev().scan(0, |hash, visit| {
                *hash = mix(*hash, visit.node.into());
                Some(*hash)
            });
            hashes.collect()
        });
        let key =
            mix(rests[trace.path.len() - 1 - trace.visit_at(run[read].issued)], run[read].inst.0.into());
        *self.is_used.entry(key).or_insert_with(|| {
            let mut walk = Walk {
                program: case.evaluation.program,
                kernel: subject.kernel,
                code: subject.code,
                effort: 0,
            };
            let is_used = walk.is_used(trace, &run[read]);
            *effort += walk.effort;
            is_used
        })
    }

    /// Whether the reader's own last write to the shared bytes has put there what the other wave writes.
    fn reads_own_copy(&mut self, case: &mut Case, number: usize, read: Event, write: Event) -> bool {
        let (run, footprints): (&Run, _) = (&case.search.runs[number], &case.evaluation.tables.footprints);
        let shared: Vec<_> = footprints.overlap(run[read].footprint, run[write].footprint).collect();
        let common = |event: Event| {
            crate::footprint::intersection(shared.iter().cloned(), footprints.ranges(run[event].footprint))
        };
        let earlier = (0..read.index).rev().take(256).map(|index| Event { index, ..read });
        let mut writes = earlier.filter(|&it| {
            run[it].kind != AccessKind::Read && run[it].footprint.may_overlap(&run[write].footprint)
        });
        let own = writes.find(|&it| common(it).next().is_some()).filter(|&own| {
            run[own].kind == AccessKind::Write
                && common(own).eq(shared.iter().cloned())
                && (run[own].queue.keeps_order_with(run[read].queue) || run[own].finished < run[read].issued)
        });
        read.wave != write.wave && own.is_some_and(|own| self.agree(case, number, [own, write]))
    }
}
