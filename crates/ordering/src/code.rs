//! One function, with the places where a search can start, and the search along its paths.

use std::cell::OnceCell;

use smallvec::SmallVec;
use wavefence_dataflow::{Direction, Order};
use wavefence_isa::caches::{AccessKind, Scope};
use wavefence_isa::{Class, Counter, Target};
use wavefence_machine::modes::Banks;
use wavefence_machine::registers::{RegUnitSet, Use, gather};
use wavefence_machine::{BlockId, Cfg, Function, InstId, Instruction, Program};

use crate::polls::{self, Poll};
use crate::step::{Scopes, Step, Unit, has_coherence_bits};

/// How far one search goes, so that the time stays linear in the program.
const MOST_INSTRUCTIONS: usize = 2000;
const MOST_BLOCKS: usize = 128;

pub(crate) struct Code<'a> {
    pub program: &'a Program,
    pub cfg: &'a Cfg,
    pub function: &'a Function,
    pub target: &'a Target,
    order: &'a OnceCell<Order>,
    pub write_backs: Vec<(InstId, Scope)>,
    pub invalidates: Vec<Invalidates>,
    /// The stores and atomics that have a cache bit.
    pub marked_writes: Vec<InstId>,
    pub polls: Vec<Poll>,
}

/// Invalidates in one block with no access between them.
pub(crate) struct Invalidates {
    pub insts: SmallVec<[InstId; 2]>,
    pub scopes: Scopes,
}

/// What a search meets.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Step(InstId, Step),
    /// The start of the function, or a way out of it.
    Boundary,
    /// The search goes no further, though the path does.
    Limit,
}

/// Going forward from an operation: how many younger ones share its counter.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Pending {
    counter: Counter,
    younger: u8,
}

/// Going backward from a place: how many more operations of a counter may still be in flight there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Slack {
    counter: Counter,
    left: Option<u8>,
}

/// The waits just before an instruction, where they take the counter of stores to 0.
pub(crate) struct Drain {
    pub first: InstId,
    pub last: InstId,
    /// A store of this function was in flight.
    pub completes_store: bool,
    /// A register that is read before the next step, or by it, explains the wait.
    pub is_for_register: bool,
}

impl Invalidates {
    pub fn first(&self) -> InstId {
        self.insts[0]
    }

    pub fn last(&self) -> InstId {
        self.insts[self.insts.len() - 1]
    }
}

impl Pending {
    pub fn on(counter: Counter) -> Pending {
        Pending { counter, younger: 0 }
    }

    /// `None` once the operation is complete.
    pub fn past(self, code: &Code, id: InstId, step: Step) -> Option<Pending> {
        match step {
            Step::Wait(wait) if wait.get(self.counter).is_some_and(|count| count <= self.younger) => None,
            _ if code.raises(id, self.counter) => {
                Some(Pending { younger: self.younger.saturating_add(1), ..self })
            }
            _ => Some(self),
        }
    }
}

impl Slack {
    pub fn on(counter: Counter) -> Slack {
        Slack { counter, left: None }
    }

    /// Whether the next operation that the search meets may be in flight.
    pub fn is_open(self) -> bool {
        self.left != Some(0)
    }

    pub fn past(self, code: &Code, id: InstId, step: Step) -> Slack {
        // Scalar loads return in any order.
        let is_ordered = self.counter != code.target.scalar_counter();
        let left = match step {
            Step::Wait(wait) => {
                wait.get(self.counter).filter(|&it| it == 0 || is_ordered).into_iter().chain(self.left).min()
            }
            _ if code.raises(id, self.counter) => self.left.map(|left| left.saturating_sub(1)),
            _ => self.left,
        };
        Slack { left, ..self }
    }
}

impl<'a> Code<'a> {
    pub fn new(
        program: &'a Program,
        cfg: &'a Cfg,
        function: &'a Function,
        order: &'a OnceCell<Order>,
    ) -> Code<'a> {
        let (write_backs, invalidates, marked_writes, polls) = Default::default();
        let target = &function.target;
        let mut code =
            Code { program, cfg, function, target, order, write_backs, invalidates, marked_writes, polls };
        let starts = Class::CacheControl | Class::Store | Class::Atomic;
        for (id, form) in program.accesses(function.start..function.end) {
            if !form.classes().is_disjoint(starts) && !form.is(Class::Ds) {
                code.note(id);
            }
        }
        code.polls = polls::find(&code);
        code
    }

    fn note(&mut self, id: InstId) {
        let inst = self.inst(id);
        if !inst.form.is(Class::CacheControl) {
            return self.marked_writes.extend(has_coherence_bits(inst.modifiers).then_some(id));
        }
        match self.step(id) {
            Some(Step::WriteBack(scope)) => self.write_backs.push((id, scope)),
            Some(Step::Invalidate) => {
                let before = self.steps_before(id).find(|(_, step)| !matches!(step, Step::Wait(_)));
                let joins = |run: &mut Invalidates| {
                    run.insts.len() < 4 && before.is_some_and(|it| it.0 == run.last())
                };
                let mut insts = self.invalidates.pop_if(joins).map(|run| run.insts).unwrap_or_default();
                insts.push(id);
                let all: SmallVec<[_; 4]> = insts.iter().map(|&id| self.inst(id)).collect();
                self.invalidates
                    .push(Invalidates { scopes: Scopes::of_invalidates(&all, self.target), insts });
            }
            _ => {}
        }
    }

    /// Only for a place that is known to hold one.
    pub fn inst(&self, id: InstId) -> Instruction<'a> {
        self.program.instruction(id).expect("a step is an instruction")
    }

    pub fn step(&self, id: InstId) -> Option<Step> {
        match self.program.form(id) {
            Some(form) if form.is(Class::Valu) => None,
            Some(_) => Step::of(self.inst(id), self.target),
            None => Some(Step::Unknown),
        }
    }

    /// Within the instruction's block, from the nearest.
    pub fn steps_before(&self, id: InstId) -> impl Iterator<Item = (InstId, Step)> {
        let ids = (self.cfg[self.cfg.block_of(id)].start.0..id.0).rev().take(MOST_INSTRUCTIONS).map(InstId);
        ids.filter_map(|id| Some((id, self.step(id)?)))
    }

    /// Within the instruction's block, from the nearest.
    pub fn steps_after(&self, id: InstId) -> impl Iterator<Item = (InstId, Step)> {
        let ids = (id.0 + 1..self.cfg[self.cfg.block_of(id)].end.0).take(MOST_INSTRUCTIONS).map(InstId);
        ids.filter_map(|id| Some((id, self.step(id)?)))
    }

    pub fn blocks(&self) -> impl Iterator<Item = BlockId> + use<> {
        let block = |id| self.cfg.block_of(id).0;
        (block(self.function.start)..block(self.function.end)).map(BlockId)
    }

    /// The invalidates that stand with this one, unless it is another function's.
    pub fn invalidates_at(&self, id: InstId) -> Option<&Invalidates> {
        self.invalidates
            .get(self.invalidates.partition_point(|run| run.last() < id))
            .filter(|run| run.first() <= id)
    }

    pub fn poll_at(&self, id: InstId) -> Option<&Poll> {
        self.polls.binary_search_by_key(&id, |poll| poll.load).ok().map(|index| &self.polls[index])
    }

    pub fn order(&self) -> &Order {
        self.order.get_or_init(|| {
            let mut order = Order::default();
            order.compute(self.program, self.cfg);
            order
        })
    }

    fn raises(&self, id: InstId, counter: Counter) -> bool {
        let event = self.program.instruction(id).and_then(|inst| inst.form.event(inst.modifiers));
        event.is_some_and(|event| self.target.counters_for(event).contains(counter))
    }

    pub fn gather(&self, id: InstId, uses: &mut Vec<Use>) {
        self.program.instruction(id).inspect(|inst| _ = gather(inst, Banks::ZERO, self.target, uses));
    }

    /// Follows every path from an instruction, the nearest blocks first. `visit` gives the state beyond a step, or
    /// ends that path. An [unknown step](Step::Unknown) ends it in any case.
    pub fn search<S: Copy + PartialEq>(
        &self,
        direction: Direction,
        from: InstId,
        state: S,
        mut visit: impl FnMut(Place, S) -> Option<S>,
    ) {
        let is_forward = direction == Direction::Forward;
        // The first entry stands for the part of its block beyond `from`.
        let mut queue = SmallVec::<[(BlockId, S); 8]>::from_slice(&[(self.cfg.block_of(from), state)]);
        let (mut next, mut left) = (0, MOST_INSTRUCTIONS);
        'paths: while let Some(&(id, mut state)) = queue.get(next) {
            let block = self.cfg[id];
            let mut ids = match (next, is_forward) {
                (0, true) => from.0 + 1..block.end.0,
                (0, false) => block.start.0..from.0,
                _ => block.start.0..block.end.0,
            };
            next += 1;
            while let Some(id) = if is_forward { ids.next() } else { ids.next_back() }.map(InstId) {
                if left == 0 || next > MOST_BLOCKS {
                    visit(Place::Limit, state);
                    return;
                }
                left -= 1;
                let Some(step) = self.step(id) else { continue };
                match visit(Place::Step(id, step), state).filter(|_| !matches!(step, Step::Unknown)) {
                    Some(beyond) => state = beyond,
                    None => continue 'paths,
                }
            }
            if if is_forward { block.exit.is_some() } else { self.order().is_root(id) } {
                visit(Place::Boundary, state);
            }
            let mut enqueue = |to| {
                if queue.len() <= MOST_BLOCKS && !queue[1..].contains(&(to, state)) {
                    queue.push((to, state));
                }
            };
            match direction {
                Direction::Forward => block.successors().for_each(enqueue),
                Direction::Backward => self.order().predecessors(id).take(MOST_BLOCKS).for_each(&mut enqueue),
            }
        }
    }

    /// Whether the next step takes a counter to 0, as after a volatile access.
    pub fn is_awaited(&self, id: InstId, counter: Counter) -> bool {
        let mut waits = self.steps_after(id).map_while(|(_, step)| step.as_wait());
        waits.any(|wait| wait.get(counter) == Some(0))
    }

    /// The drain of stores that is the last step before an instruction.
    pub fn drain_before(&self, id: InstId) -> Option<Drain> {
        let (loads, stores) = (self.target.load_counter(), self.target.store_counter());
        let waits = || self.steps_before(id).map_while(|(id, step)| Some((id, step.as_wait()?)));
        let last = waits().filter(|(_, wait)| wait.get(stores) == Some(0)).last()?.0;
        let first = waits().last()?.0;
        let (mut completes_store, mut loaded, mut uses) = (false, RegUnitSet::default(), Vec::new());
        self.search(Direction::Backward, last, Slack::on(stores), |place, slack| {
            let Place::Step(id, step) = place else { return None };
            match step {
                Step::Access(access) if access.unit == Unit::Vector && access.kind == AccessKind::Store => {
                    completes_store = true;
                }
                Step::Access(access) if access.counter == loads && loads == stores => {
                    self.gather(id, &mut uses)
                }
                _ => {}
            }
            Some(slack.past(self, id, step)).filter(|slack| slack.is_open())
        });
        uses.drain(..).filter(|it| it.access.writes()).for_each(|it| loaded.insert(it.units));
        (last.0..=id.0).for_each(|id| self.gather(InstId(id), &mut uses));
        let is_for_register = uses.iter().any(|it| loaded.may_overlap(it.units));
        Some(Drain { first, last, completes_store, is_for_register })
    }
}

impl Drain {
    /// Whether only ordering explains it.
    pub fn is_for_stores(&self) -> bool {
        self.completes_store && !self.is_for_register
    }
}
