//! Which accesses may still be in flight when another issues. This is all the order that waits give to memory.
//!
//! What an instruction does to the members of a queue depends on the queue's summary, and not on who they are. So the
//! scoreboards are solved without them, and those changes are noted. The members are then carried through the changes as sets,
//! one for each age, with the lesser age winning at a join. That takes about as long for thousands as for one.

use enumset::EnumSet;
use wavefence_isa::{Counter, Event};
use wavefence_machine::{BlockId, InstId};

use crate::interpreter::Interpreter;
use crate::queue::Rules;
use crate::solve::Solver;
use crate::{Queue, SharedSet};
use wavefence_dataflow::{Direction, TooComplex, Worklist};

/// The memory of the sets that are kept, for blocks and by the caller.
const MOST_BYTES: usize = 192 << 20;
/// The effort of joining or changing one set.
const SET_EFFORT: u64 = 24;

/// What an instruction does to the members of the queues.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Change {
    /// Those of the queue grow older.
    Age(Queue),
    /// Those of this age or more have finished.
    Finish(EnumSet<Queue>, u8),
    Enter(Queue, InstId),
    /// Work of a caller or a callee, which the text does not show, enters the queue.
    EnterUnseen(Queue, Option<InstId>),
}

/// For each counter that counts any, the numbers of the work that may be in flight.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unfinished(Vec<(Counter, SharedSet)>);

/// Gives an access or a call its number within its function. 0 stands for all work from outside the function.
pub type Number<'a> = &'a dyn Fn(InstId) -> u32;

/// Is given an instruction, what may be in flight when it is reached, and what may be after it.
pub type Visit<'a> = &'a mut dyn FnMut(InstId, &Unfinished, &Unfinished);

impl Unfinished {
    pub fn on(&self, counter: Counter) -> Option<&SharedSet> {
        self.sets().find_map(|(own, set)| (own == counter).then_some(set))
    }

    pub fn sets(&self) -> impl Iterator<Item = (Counter, &SharedSet)> + Clone {
        self.0.iter().map(|(counter, set)| (*counter, set))
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, Counter)> + Clone {
        self.sets().flat_map(|(counter, set)| set.iter().map(move |number| (number as usize, counter)))
    }

    pub fn contains(&self, (number, counter): (usize, Counter)) -> bool {
        self.on(counter).is_some_and(|set| set.contains(number as u32))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn without(&self, other: &Unfinished) -> Unfinished {
        let left = self.sets().map(|(counter, set)| {
            (counter, other.on(counter).map_or_else(|| set.clone(), |it| set.without(it)))
        });
        Unfinished(left.filter(|(_, set)| !set.is_empty()).collect())
    }

    pub fn unite(&mut self, other: &Unfinished) {
        other.sets().for_each(|(counter, set)| self.add(counter, set));
    }

    fn add(&mut self, counter: Counter, set: &SharedSet) {
        match self.0.iter_mut().find(|(own, _)| *own == counter) {
            Some((_, own)) => *own = own.union(set),
            None => self.0.push((counter, set.clone())),
        }
    }
}

impl Interpreter<'_> {
    /// Code that the text does not show may have left stores in flight here, and with `has_loads` anything.
    pub fn leave_unseen(&mut self, id: InstId, has_loads: bool) {
        if !self.job.keeps_unseen {
            return;
        }
        let stores = self.rules.vector_queue(Event::VectorStore, Queue::Store);
        let all = if has_loads {
            Queue::Vector | Queue::Lds | stores
        } else {
            EnumSet::only(stores) & Queue::Store
        };
        for queue in all {
            self.summary().busy |= queue;
            self.buffers.state.note(Change::EnterUnseen(queue, (!has_loads).then_some(id)));
        }
    }
}

/// The members of one queue. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Members {
    queue: Queue,
    all: SharedSet,
    /// By the least age that each can have, youngest first.
    ages: Vec<(u8, SharedSet)>,
}

impl Members {
    fn of(queue: Queue, age: u8, set: SharedSet) -> Members {
        Members { queue, all: set.clone(), ages: vec![(age, set)] }
    }

    fn join(&mut self, other: &Members) {
        if self == other {
            return;
        }
        let mut both: Vec<_> = self.ages.drain(..).chain(other.ages.iter().cloned()).collect();
        both.sort_by_key(|&(age, _)| age);
        let mut younger = SharedSet::default();
        for alike in both.chunk_by(|(a, _), (b, _)| a == b) {
            let ((age, first), (_, last)) = (&alike[0], &alike[alike.len() - 1]);
            let set = first.union(last).without(&younger);
            younger = set.union(&younger);
            self.ages.extend((!set.is_empty()).then_some((*age, set)));
        }
        self.all = self.all.union(&other.all);
    }

    fn enter(&mut self, number: u32) {
        let new = Members::of(self.queue, 0, SharedSet::of(number));
        if self.all.contains(number) {
            return self.join(&new);
        }
        self.all = self.all.union(&new.all);
        match self.ages.first_mut() {
            Some((0, set)) => *set = set.union(&new.all),
            _ => self.ages.insert(0, (0, new.all)),
        }
    }

    /// Returns whether any is left.
    fn finish(&mut self, age: u8) -> bool {
        let left = self.ages.partition_point(|&(own, _)| own < age);
        for (_, set) in self.ages.drain(left..).filter(|_| left > 0) {
            self.all = self.all.without(&set);
        }
        left > 0
    }
}

/// In the order of the queues.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Queues(Vec<Members>);

impl Queues {
    fn join(&mut self, members: &Members) {
        match self.0.binary_search_by_key(&members.queue, |it| it.queue) {
            Ok(index) => self.0[index].join(members),
            Err(index) => self.0.insert(index, members.clone()),
        }
    }

    fn apply(&mut self, change: Change, rules: &Rules, number: Number) {
        let (queue, number) = match change {
            Change::Age(queue) => {
                return self.0.retain_mut(|it| {
                    it.queue != queue || {
                        it.ages.iter_mut().for_each(|(age, _)| *age = age.saturating_add(1));
                        it.finish(rules.capacity(queue).unwrap_or(u8::MAX))
                    }
                });
            }
            Change::Finish(queues, age) => {
                return self.0.retain_mut(|it| !queues.contains(it.queue) || it.finish(age));
            }
            Change::Enter(queue, id) => (queue, number(id)),
            Change::EnterUnseen(queue, call) => (queue, call.map_or(0, number)),
        };
        match self.0.iter_mut().find(|it| it.queue == queue) {
            Some(members) => members.enter(number),
            None => self.join(&Members::of(queue, 0, SharedSet::of(number))),
        }
    }

    fn unfinished(&self, rules: &Rules) -> Unfinished {
        let mut unfinished = Unfinished::default();
        self.0.iter().for_each(|it| unfinished.add(rules.counter[it.queue], &it.all));
        unfinished
    }

    fn sets(&self) -> impl Iterator<Item = &SharedSet> {
        self.0.iter().flat_map(|it| it.ages.iter().map(|(_, set)| set).chain([&it.all]))
    }
}

/// The changes of one block.
#[derive(Default)]
struct BlockChanges {
    /// Where a function starts.
    at_start: Vec<Change>,
    steps: Vec<(InstId, Change)>,
}

/// Visits the `wanted` instructions, which are sorted, in that order.
pub(crate) fn walk(
    wanted: &[InstId],
    number: Number,
    visit: Visit,
    solver: &mut Solver,
    interpreter: &mut Interpreter,
) -> Result<(), TooComplex> {
    solver.solve(interpreter)?;
    let changes_by_block = changes_by_block(solver, interpreter);
    let (cfg, program, rules) = (interpreter.job.cfg, interpreter.job.program, interpreter.rules.clone());
    let function = |block: BlockId| program.function_at(cfg[block].start).map(|it| it.start);
    let start = |block: BlockId, ends: &[Queues]| {
        let mut queues = Queues::default();
        changes_by_block[block.index()].at_start.iter().for_each(|&it| queues.apply(it, &rules, number));
        for from in solver.order.predecessors(block) {
            for members in &ends[from.index()].0 {
                match function(from) == function(block) {
                    true => queues.join(members),
                    false => queues.join(&Members::of(members.queue, members.ages[0].0, SharedSet::of(0))),
                }
            }
        }
        queues
    };
    let mut spend = |sets: usize, bytes: usize| {
        interpreter.effort += SET_EFFORT * sets as u64;
        solver.check_effort(interpreter).and(if bytes > MOST_BYTES { Err(TooComplex) } else { Ok(()) })
    };

    let mut ends = vec![Queues::default(); changes_by_block.len()];
    let mut worklist = Worklist::of_all(&solver.order, Direction::Forward);
    let (mut held, mut bytes) = (vec![0; changes_by_block.len()], 0);
    while let Some(block) = worklist.pop() {
        let (mut queues, steps) = (start(block, &ends), &changes_by_block[block.index()].steps);
        let work = queues.sets().count() * solver.order.predecessors(block).count() + steps.len();
        steps.iter().for_each(|&(_, change)| queues.apply(change, &rules, number));
        if queues != ends[block.index()] {
            let own = queues.sets().map(|it| size_of::<(u8, SharedSet)>() + it.own_bytes()).sum();
            bytes = bytes + own - std::mem::replace(&mut held[block.index()], own);
            ends[block.index()] = queues;
            cfg[block].successors().for_each(|next| worklist.push(next));
        }
        spend(work, bytes)?;
    }

    let mut wanted = wanted.iter().peekable();
    for block in cfg.ids() {
        let (mut queues, mut steps) =
            (start(block, &ends), changes_by_block[block.index()].steps.iter().peekable());
        for id in cfg[block].ids() {
            let before = wanted.next_if_eq(&&id).map(|_| queues.unfinished(&rules));
            while let Some(&(_, change)) = steps.next_if(|&&(at, _)| at == id) {
                queues.apply(change, &rules, number);
            }
            if let Some(before) = before {
                let after = queues.unfinished(&rules);
                // The caller keeps these.
                bytes += before.sets().chain(after.sets()).map(|(_, set)| set.own_bytes()).sum::<usize>();
                visit(id, &before, &after);
                spend(1, bytes)?;
            }
        }
    }
    Ok(())
}

/// Runs each block once more from its settled state, and notes the changes.
fn changes_by_block(solver: &mut Solver, interpreter: &mut Interpreter) -> Vec<BlockChanges> {
    let cfg = interpreter.job.cfg;
    let taken = |interpreter: &mut Interpreter| {
        interpreter.buffers.state.changes.replace(Vec::new()).unwrap_or_default()
    };
    taken(interpreter);
    let record = |block| {
        solver.enter(block, interpreter);
        let mut changes = BlockChanges { at_start: taken(interpreter), ..BlockChanges::default() };
        for id in cfg[block].ids() {
            interpreter.buffers.observations.clear();
            interpreter.step(id, &cfg[block]);
            changes.steps.extend(taken(interpreter).into_iter().map(|change| (id, change)));
        }
        changes
    };
    let changes_by_block = cfg.ids().map(record).collect();
    interpreter.buffers.state.changes = None;
    changes_by_block
}
