//! The operations that a wait completes on some path, each with the least work between the two.
//!
//! The scoreboard keeps only what a wait is sure to complete, and forgets an instruction's earlier trip when it issues
//! again. So this is a shortest-path search of its own, backward from the wait.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use enum_map::EnumMap;
use rustc_hash::FxHashMap;
use wavefence_dataflow::Order;
use wavefence_isa::{Counter, Event, Flow, Target, Wait};
use wavefence_machine::{BlockId, Cfg, InstId, Program};

use crate::clock::{Clock, Cover, Work};

/// The steps of one search, and of all together. Past the second, each search is kept short.
const MOST_STEPS: u32 = 20_000;
const MOST_STEPS_IN_ALL: u64 = 50_000_000;
const FEW_STEPS: u32 = 256;
const UNBOUNDED: u8 = u8::MAX;

/// What an instruction does to one counter.
#[derive(Clone, Copy)]
enum Step {
    Raise { is_ordered: bool },
    Wait(u8),
}

pub struct Completions<'a> {
    cfg: &'a Cfg,
    order: &'a Order,
    clock: &'a Clock,
    steps: EnumMap<Counter, Vec<(InstId, Step)>>,
    effort: Cell<u64>,
}

/// A path from some point to the wait.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Trail {
    work: Work,
    block: BlockId,
    /// The point, as the instruction after it.
    end: InstId,
    /// How many more operations the wait leaves in flight.
    spared: u8,
    /// How many operations the waits on the path leave in flight.
    room: u8,
}

/// The counts of a wait on memory. Empty for any other instruction.
pub fn counts(program: &Program, id: InstId) -> Wait {
    let wait = program.instruction(id).and_then(|it| it.form.wait(it.operands, program.target_at(id)));
    let mut wait = wait.unwrap_or_default();
    [Counter::VaVdst, Counter::VmVsrc].into_iter().for_each(|counter| _ = wait.take(counter));
    wait
}

pub fn is_ordered(event: Event, target: &Target) -> bool {
    let scalar = Event::ScalarLoad | Event::ScalarStore | Event::Message | Event::MessageReturn;
    !scalar.contains(event)
        && (target.flat_finishes_in_order() || !(Event::FlatLoad | Event::FlatStore).contains(event))
}

impl<'a> Completions<'a> {
    pub fn new(program: &Program, cfg: &'a Cfg, order: &'a Order, clock: &'a Clock) -> Completions<'a> {
        let mut steps = EnumMap::<Counter, Vec<_>>::default();
        for id in program.ids() {
            let (Some(inst), target) = (program.instruction(id), &program.target) else { continue };
            if let Some(event) = inst.form.event(inst.modifiers) {
                let step = Step::Raise { is_ordered: is_ordered(event, target) };
                target.counters_for(event).iter().for_each(|counter| steps[counter].push((id, step)));
            } else if inst.form.flow() == Flow::Call {
                // A callee waits for all but stores.
                let drained = target.load_counter() | target.lds_counter() | target.scalar_counter();
                drained.iter().for_each(|counter| steps[counter].push((id, Step::Wait(0))));
            } else {
                counts(program, id)
                    .iter()
                    .for_each(|(counter, count)| steps[counter].push((id, Step::Wait(count))));
            }
        }
        Completions { cfg, order, clock, steps, effort: Cell::new(0) }
    }

    /// On the paths through the blocks that are `allowed`. Sorted.
    pub fn of(
        &self,
        wait: InstId,
        counter: Counter,
        count: u8,
        allowed: &dyn Fn(BlockId) -> bool,
    ) -> Vec<(InstId, Cover)> {
        let mut found = BTreeMap::new();
        let start = Trail {
            work: Work::default(),
            block: self.cfg.block_of(wait),
            end: wait,
            spared: count,
            room: UNBOUNDED,
        };
        // Only a count of 0 completes what finishes in any order.
        for in_order in [true, false].into_iter().filter(|&in_order| in_order || count == 0) {
            self.search(start, &self.steps[counter], in_order, allowed, &mut found);
        }
        found.into_iter().collect()
    }

    fn search(
        &self,
        start: Trail,
        steps: &[(InstId, Step)],
        in_order: bool,
        allowed: &dyn Fn(BlockId) -> bool,
        found: &mut BTreeMap<InstId, Cover>,
    ) {
        let most = if self.effort.get() < MOST_STEPS_IN_ALL { MOST_STEPS } else { FEW_STEPS };
        let (mut open, mut taken) = (BinaryHeap::from([Reverse(start)]), 0);
        let mut rooms = FxHashMap::<(InstId, u8), u8>::default();
        'trails: while let Some(Reverse(mut trail)) = open.pop().filter(|_| taken < most && !steps.is_empty())
        {
            taken += 1;
            if trail != start {
                let known = rooms.entry((trail.end, trail.spared)).or_default();
                if std::mem::replace(known, trail.room.max(*known)) >= trail.room {
                    continue;
                }
            }
            let first = self.cfg[trail.block].start;
            let before = steps[..steps.partition_point(|&(id, _)| id < trail.end)].iter().rev();
            for &(id, step) in before.take_while(|&&(id, _)| id >= first) {
                taken += 1;
                match step {
                    Step::Raise { is_ordered } if is_ordered == in_order => {
                        if trail.spared == 0 {
                            let cover = (trail.work + self.clock.work(id.next()..trail.end)).cover();
                            found.entry(id).and_modify(|it| *it = cover.min(*it)).or_insert(cover);
                        }
                        trail.spared = trail.spared.saturating_sub(1);
                        trail.room -= u8::from(trail.room != UNBOUNDED);
                    }
                    Step::Wait(count) if in_order || count == 0 => trail.room = trail.room.min(count),
                    Step::Raise { .. } | Step::Wait(_) => {}
                }
                if trail.room <= trail.spared || taken >= most {
                    continue 'trails;
                }
            }
            let work = trail.work + self.clock.work(first..trail.end);
            let sources = self.order.predecessors(trail.block).filter(|&block| allowed(block));
            open.extend(
                sources.map(|block| Reverse(Trail { work, block, end: self.cfg[block].end, ..trail })),
            );
        }
        self.effort.set(self.effort.get() + u64::from(taken));
    }
}
