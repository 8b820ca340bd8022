//! How much looser a wait's count could be, and what stands in the way.
//!
//! The interpreter runs on from the wait as if it left one counter alone, along every path, until a later wait has done
//! its work. What is missed on the way is what the wait is there for.

use enumset::EnumSet;
use wavefence_isa::{Counter, Event, Flow, Wait};
use wavefence_machine::registers;
use wavefence_machine::{BlockId, Exit, InstId, Instruction};

use crate::interpreter::{Interpreter, Need, Observation};
use crate::issue::{is_lds_store, is_plain_store, may_order_memory};
use crate::scoreboard::{Entry, Held, Scoreboard};
use crate::{Disorder, Hazard, Queue, Subject};

/// How many instructions after a wait are searched, on all paths together.
const REACH: usize = 512;

/// What one counter of one wait is there for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slack {
    pub wait: InstId,
    pub counter: Counter,
    pub count: u8,
    /// The loosest count that is known to be safe. It is never less than `count`.
    pub loosest: u8,
    pub bound: Bound,
    /// A later wait that completes what a looser count leaves.
    pub relies_on: Option<InstId>,
    /// Pairs of a load that it completes and the first instruction that needs the result, before such a later wait.
    pub uses: Vec<(InstId, InstId)>,
}

/// Why a count can be no looser.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    /// It can never block.
    Idle,
    /// Nothing that it completes is used before a later wait, or the end.
    Unused,
    /// The youngest operation that must be waited for here.
    Needed(Hazard),
    /// Another wave can observe this instruction, or without one, something that the wait completes.
    Ordering(Option<InstId>),
    Disorder(Disorder),
    /// The search met a call, a fault or its limit, or the counter is not one of loads.
    Unknown,
}

/// One path that is being followed.
struct Trail {
    block: BlockId,
    from: InstId,
    state: Scoreboard,
    /// How many members the queue has gained since the wait.
    issued: u8,
}

struct Search<'s> {
    slack: Slack,
    /// The one queue in which a count above 0 proves something, if there is one.
    queue: Option<Queue>,
    /// The entries that the wait completes.
    completed: Vec<Entry>,
    needed: Option<(u8, Hazard)>,
    /// The first reason to leave the count as it is.
    obstacle: Option<Bound>,
    /// The LDS accesses that no wave takes for a flag. Sorted.
    plain_lds: &'s [InstId],
    lists_uses: bool,
}

impl Search<'_> {
    fn is_settled(&self) -> bool {
        let is_tight = self.needed.as_ref().is_some_and(|&(age, _)| age <= self.slack.count);
        !self.lists_uses && (is_tight || self.obstacle.is_some())
    }

    fn has_completed(&self, entry: &Entry) -> bool {
        self.completed.iter().any(|it| it.key == entry.key && it.producer == entry.producer)
    }

    fn note(&mut self, need: &Need) {
        let is_missed = |it: &&Entry| Some(it.key) == need.key && Some(it.producer) == need.hazard.producer;
        match self.completed.iter().find(is_missed) {
            Some(missed) if self.needed.as_ref().is_none_or(|&(age, _)| missed.age < age) => {
                self.needed = Some((missed.age, need.hazard.clone()));
            }
            Some(_) => {}
            // A doubt about a copy on another counter stands whatever this wait does.
            None if need.hazard.counter != self.slack.counter
                && matches!(need.hazard.subject, Subject::Lds { .. }) => {}
            None => _ = self.obstacle.get_or_insert(Bound::Unknown),
        }
    }

    fn finish(self, most: u8) -> Slack {
        let Search { slack, completed, needed, obstacle, .. } = self;
        // Stopping at the oldest keeps it safe to follow the hints on several waits at once.
        let past_oldest = completed.iter().map(|entry| entry.age.saturating_add(1)).max();
        let (loosest, bound) = match (needed, obstacle, past_oldest) {
            (Some((age, hazard)), obstacle, _)
                if age <= slack.count || matches!(obstacle, None | Some(Bound::Disorder(_))) =>
            {
                (if obstacle.is_none() { age } else { 0 }, Bound::Needed(hazard))
            }
            (_, Some(obstacle), _) => (0, obstacle),
            (_, None, Some(count)) => (count, Bound::Unused),
            (_, None, None) => (0, Bound::Ordering(None)),
        };
        Slack { loosest: loosest.min(most).max(slack.count), bound, ..slack }
    }
}

impl Interpreter<'_> {
    /// For a counter on which the wait can block. The state is that before the wait, and is left as it was.
    pub fn slack(
        &mut self,
        (id, wait): (InstId, &Wait),
        counter: Counter,
        plain_lds: &[InstId],
        lists_uses: bool,
    ) -> Slack {
        let (count, summary) = (wait.get(counter).unwrap_or(0), self.buffers.state.summary);
        let queues = summary.busy & self.rules.queues[counter];
        let disorder = queues.iter().find_map(|queue| summary.disorder(queue, self.rules));
        let loads = Queue::Vector | Queue::Sample | Queue::Bvh | Queue::Lds;
        let queue = queues.iter().next().filter(|&it| disorder.is_none() && loads.contains(it));
        let may_order = summary.visible.contains(counter) || summary.must_drain.contains(counter);
        let obstacle = (may_order.then_some(Bound::Ordering(None)))
            .or(disorder.map(Bound::Disorder))
            .or(queue.is_none().then_some(Bound::Unknown));
        let is_completed = |entry: &&Entry| {
            let is_proven = count == 0 || summary.disorder(entry.key.queue, self.rules).is_none();
            queues.contains(entry.key.queue) && entry.age >= count && is_proven
        };
        let mut search = Search {
            slack: Slack::idle(id, counter, count),
            queue,
            completed: self.buffers.state.entries.iter().filter(is_completed).copied().collect(),
            needed: None,
            obstacle,
            plain_lds,
            lists_uses,
        };
        if !search.is_settled() {
            let saved = self.buffers.state.clone();
            let others = wait.iter().filter(|&(other, _)| other != counter);
            others.for_each(|(counter, count)| self.wait(counter, count));
            self.explore(&mut search);
            self.buffers.state = saved;
        }
        search.finish(self.rules.max[counter].saturating_sub(1))
    }

    fn explore(&mut self, search: &mut Search) {
        let (cfg, wait) = (self.job.cfg, search.slack.wait);
        let state = std::mem::take(&mut self.buffers.state);
        let mut open = vec![Trail { block: cfg.block_of(wait), from: wait.next(), state, issued: 0 }];
        let mut seen = Vec::<(BlockId, u8, usize, EnumSet<Queue>)>::new();
        let mut left = REACH;
        'trails: while let Some(Trail { block, from, state, mut issued }) = open.pop() {
            let block = &cfg[block];
            self.buffers.state = state;
            for id in (from.0..block.end.0).map(InstId) {
                let inst = self.job.program.instruction(id).filter(|_| left > 0 && id != wait);
                let Some(inst) = inst.filter(|it| !matches!(it.form.flow(), Flow::Call | Flow::IndirectJump))
                else {
                    search.obstacle.get_or_insert(Bound::Unknown);
                    continue 'trails;
                };
                left -= 1;
                if self.takes_over(&inst, issued, search) {
                    search.slack.relies_on.get_or_insert(id);
                    continue 'trails;
                }
                self.pass(id, &inst, search);
                if let Some(event) = inst.form.event(inst.modifiers) {
                    let joins = search.queue.is_some() && self.work(id, &inst, event).queue == search.queue;
                    issued = issued.saturating_add(joins.into());
                }
                self.buffers.observations.clear();
                self.step(id, block);
                self.effort += 8 + self.buffers.state.entries.len() as u64;
                for observation in &self.buffers.observations {
                    match observation {
                        Observation::Hazard(need) | Observation::Pedantic(need) => search.note(need),
                        _ => _ = search.obstacle.get_or_insert(Bound::Unknown),
                    }
                }
                if search.is_settled() {
                    return;
                }
            }
            if block.exit.is_some_and(|exit| exit != Exit::End) {
                search.obstacle.get_or_insert(Bound::Unknown);
            }
            let state = &self.buffers.state;
            let pending = state.entries.iter().filter(|entry| search.has_completed(entry)).count();
            for next in block.successors() {
                let key = (next, issued, pending, state.summary.busy);
                if !seen.contains(&key) {
                    seen.push(key);
                    open.push(Trail { block: next, from: cfg[next].start, state: state.clone(), issued });
                }
            }
        }
    }

    /// Whether an instruction is a wait that completes all that the first one does.
    fn takes_over(&self, inst: &Instruction, issued: u8, search: &Search) -> bool {
        let wait = inst.form.wait(inst.operands, &self.rules.target).unwrap_or_default();
        let is_ordered = |queue| self.buffers.state.summary.disorder(queue, self.rules).is_none();
        wait.get(search.slack.counter).is_some_and(|count| {
            count == 0
                || (search.queue.is_some_and(is_ordered)
                    && count <= search.slack.count.saturating_add(issued))
        })
    }

    /// Notes the results that an instruction uses, and whether the wait may be there to order memory for it.
    fn pass(&mut self, id: InstId, inst: &Instruction, search: &mut Search) {
        let may_order = may_order_memory(inst) && !is_plain_store(inst, &self.rules.target);
        if !may_order && !search.lists_uses {
            return;
        }
        let (state, uses) = (&self.buffers.state, &mut self.buffers.uses);
        uses.clear();
        registers::gather(inst, state.summary.banks, &self.rules.target, uses);
        let is_load = inst.form.event(inst.modifiers).is_some_and(|it| it != Event::FlatLoad);
        let mut stores_result = false;
        for entry in state.entries.iter().filter(|entry| entry.key.held == Held::Result) {
            // A later load into the register most often lands after this one.
            let mut needs = uses.iter().filter(|it| it.access.reads() || !is_load);
            if needs.any(|it| it.units.overlaps(entry.key.units)) && search.has_completed(entry) {
                stores_result = true;
                if search.slack.uses.iter().all(|&(producer, _)| producer != entry.producer) {
                    search.slack.uses.push((entry.producer, id));
                }
            }
        }
        // What has just been loaded is data, and no flag.
        let is_data = is_lds_store(inst) && (stores_result || search.plain_lds.binary_search(&id).is_ok());
        if may_order && !is_data {
            search.obstacle.get_or_insert(Bound::Ordering(Some(id)));
        }
    }
}

impl Slack {
    pub(crate) fn idle(wait: InstId, counter: Counter, count: u8) -> Slack {
        Slack { wait, counter, count, loosest: count, bound: Bound::Idle, relies_on: None, uses: Vec::new() }
    }
}
