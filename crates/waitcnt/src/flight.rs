//! What may be in flight at one point, for a reader to look at. No missing wait is assumed.

use std::collections::BTreeMap;
use std::ops::Range;

use wavefence_isa::{Access, Counter, RegRange};
use wavefence_machine::{Cfg, InstId};

use crate::Queue;
use crate::interpreter::Interpreter;
use crate::scoreboard::{Entry, Held, Key};
use crate::solve::Solver;
use wavefence_dataflow::TooComplex;
use wavefence_machine::registers::{self, RegUnits, Use};

/// The most waits, and the most uses after each, that one operation is followed to.
const MOST_LINKS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InFlight {
    /// By queue, and the oldest first in each.
    pub members: Vec<PendingOp>,
    /// Pairs of an operation and a wait that completes it.
    pub waits: Vec<(InstId, InstId)>,
    /// Pairs of such a wait and the first use, on some path, of what it completes. Where a use comes before any
    /// wait, the pair is of the operation and that use.
    pub uses: Vec<(InstId, InstId)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PendingOp {
    pub queue: Queue,
    pub counter: Counter,
    pub producer: InstId,
    /// Those that its result will be written to.
    pub registers: Vec<RegRange>,
    pub transition: Transition,
}

/// What the instructions that were asked about do to a member of a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transition {
    Retired,
    Stays,
    Issued,
}

impl Key {
    /// Stands for the instruction itself, so that one with no result is listed too.
    pub(crate) fn of_member(id: InstId, queue: Queue) -> Key {
        let units = RegUnits { first: (id.0 >> 16) as u16, len: id.0 as u16 };
        Key { held: Held::Member, queue, units, tag: 0, owner: None }
    }
}

/// `asked` may be empty, and is cut at the end of its first block.
pub(crate) fn at(
    asked: Range<InstId>,
    solver: &mut Solver,
    interpreter: &mut Interpreter,
) -> Result<InFlight, TooComplex> {
    solver.solve(interpreter)?;
    let cfg = interpreter.job.cfg;
    let block = cfg.block_of(asked.start);
    let asked = asked.start..asked.end.min(cfg[block].end);
    solver.enter(block, interpreter);
    let mut run = |ids: Range<InstId>| {
        (ids.start.0..ids.end.0).for_each(|id| interpreter.step(InstId(id), &cfg[block]));
        interpreter.buffers.state.entries.clone()
    };
    let (before, after) = (run(cfg[block].start..asked.start), run(asked.clone()));
    let is_new = |entry: &Entry| asked.contains(&entry.producer);
    let stays = |entry: &Entry| after.iter().any(|other| other.key == entry.key);
    let mut members = Vec::new();
    for entry in oldest_first(&before) {
        let transition = if stays(entry) { Transition::Stays } else { Transition::Retired };
        members.push(member(entry, &before, transition, interpreter));
    }
    for entry in oldest_first(&after).into_iter().filter(|entry| is_new(entry)) {
        members.push(member(entry, &after, Transition::Issued, interpreter));
    }
    members.sort_by_key(|member| (member.counter, member.queue));

    let mut flight = InFlight { members, ..InFlight::default() };
    if asked.end == asked.start.next() {
        flight.link(asked.start, solver, interpreter);
    }
    Ok(flight)
}

fn oldest_first(entries: &[Entry]) -> Vec<&Entry> {
    let mut members: Vec<_> = entries.iter().filter(|entry| entry.key.held == Held::Member).collect();
    members.sort_by_key(|entry| (std::cmp::Reverse(entry.age), entry.producer));
    members
}

fn member(own: &Entry, entries: &[Entry], transition: Transition, interpreter: &Interpreter) -> PendingOp {
    let (queue, producer) = (own.key.queue, own.producer);
    let results = entries.iter().filter(|it| it.key.held == Held::Result && it.producer == producer);
    let registers =
        results.filter(|it| it.key.queue == queue).map(|it| it.key.units.shared_with(it.key.units));
    PendingOp {
        queue,
        counter: interpreter.rules.counter[queue],
        producer,
        registers: registers.collect(),
        transition,
    }
}

impl InFlight {
    /// Follows an operation to its waits, or a wait back to its operations, and goes on to the first uses.
    fn link(&mut self, id: InstId, solver: &mut Solver, interpreter: &mut Interpreter) {
        let (program, cfg) = (interpreter.job.program, interpreter.job.cfg);
        let has_issued = self.members.iter().any(|member| member.transition == Transition::Issued);
        let transition = if has_issued { Transition::Issued } else { Transition::Retired };
        let followed: Vec<_> = self.members.iter().filter(|member| member.transition == transition).collect();
        let Some(function) = program.function_at(id).filter(|_| !followed.is_empty()) else { return };
        let results: Vec<_> = followed
            .iter()
            .flat_map(|&member| member.registers.iter().map(move |it| (member, RegUnits::of(*it))))
            .collect();
        // An access that is also in translation, or holds its sources, is followed in its first queue alone.
        let first = followed.iter().min_by_key(|member| (member.registers.is_empty(), member.queue));
        let key = first.filter(|_| has_issued).map(|member| Key::of_member(id, member.queue));

        let (mut waits, mut uses) = (Vec::new(), Vec::new());
        // For each operation, all that use its result, and those that do while it may be in flight.
        let mut users = BTreeMap::<InstId, (Vec<InstId>, Vec<InstId>)>::new();
        for block in cfg.ids().filter(|&block| (function.start..function.end).contains(&cfg[block].start)) {
            solver.enter(block, interpreter);
            for other in cfg[block].ids() {
                let is_held = |interpreter: &Interpreter, key: Key| {
                    interpreter
                        .buffers
                        .state
                        .entries
                        .binary_search_by_key(&key.rank(), |it| it.key.rank())
                        .is_ok()
                };
                uses.clear();
                let inst = program.instruction(other);
                if let Some(inst) = &inst {
                    registers::gather(inst, interpreter.summary().banks, &function.target, &mut uses);
                }
                let was_held = key.is_some_and(|key| is_held(interpreter, key));
                interpreter.buffers.observations.clear();
                interpreter.step(other, &cfg[block]);
                if was_held && !key.is_some_and(|key| is_held(interpreter, key)) {
                    waits.push(other);
                }
                for &(member, result) in &results {
                    // A later load of the same kind into the register lands after this one.
                    let is_in_turn = |it: &Use| {
                        it.access == Access::Write
                            && member.queue.is_ordered()
                            && is_held(interpreter, Key::of_member(other, member.queue))
                    };
                    let mut overlapping = uses.iter().filter(|it| result.overlaps(it.units)).peekable();
                    if overlapping.peek().is_some() {
                        let (all, early) = users.entry(member.producer).or_default();
                        all.push(other);
                        if is_held(interpreter, Key::of_member(member.producer, member.queue))
                            && !overlapping.all(is_in_turn)
                        {
                            early.push(other);
                        }
                    }
                }
            }
        }
        if has_issued {
            waits.truncate(MOST_LINKS);
            self.waits = waits.iter().map(|&wait| (id, wait)).collect();
        } else {
            waits = vec![id];
            self.waits = followed.iter().map(|member| (member.producer, id)).collect();
            self.waits.sort_unstable();
            self.waits.dedup();
        }
        let sorted = |mut ids: Vec<InstId>| {
            ids.sort_unstable();
            ids
        };
        let mut awaited = BTreeMap::<InstId, Vec<InstId>>::new();
        for (producer, (all, early)) in users {
            let stops = match early.is_empty() {
                true => waits.clone(),
                false => first_after(producer, &sorted([&early[..], &waits].concat()), cfg),
            };
            for stop in stops {
                if early.contains(&stop) {
                    self.uses.push((producer, stop));
                } else {
                    awaited.entry(stop).or_default().extend(&all);
                }
            }
        }
        for (wait, users) in awaited {
            self.uses.extend(first_after(wait, &sorted(users), cfg).into_iter().map(|user| (wait, user)));
        }
    }
}

/// The first of the `marked` instructions, which are sorted, on each path from `start`.
fn first_after(start: InstId, marked: &[InstId], cfg: &Cfg) -> Vec<InstId> {
    let (mut found, mut is_seen) = (Vec::new(), vec![false; cfg.blocks.len()]);
    let mut open = vec![(cfg.block_of(start), start.next())];
    while let Some((block, from)) = open.pop().filter(|_| found.len() < MOST_LINKS) {
        match marked.get(marked.partition_point(|&id| id < from)).filter(|&&id| id < cfg[block].end) {
            Some(&id) => found.push(id),
            None => {
                let unseen =
                    cfg[block].successors().filter(|it| !std::mem::replace(&mut is_seen[it.index()], true));
                open.extend(unseen.map(|next| (next, cfg[next].start)));
            }
        }
    }
    found
}
