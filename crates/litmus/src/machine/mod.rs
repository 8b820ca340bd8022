//! A breadth-first search of the states of the machine.
//!
//! A wave's states are numbered, and what an input does to each is computed once. A state of the whole
//! machine is then a few small numbers, which are quick to copy and to hash.

mod caches;
mod fetches;
mod request;
mod runner;
mod topology;
mod trace;
mod work;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use caches::{Caches, ValueId};
use fetches::Lines;
use request::{Action, Request, Route};
use runner::{Driver, Input, Runner, Stop};
use rustc_hash::{FxHashMap, FxHashSet};
use topology::Threads;
use wavefence_machine::{InstId, Program};

use crate::limit::{self, Limit};
use crate::test::{Read, Source, Test};
use crate::{Diagram, Step, truncate};

pub struct Found {
    pub outcomes: Vec<(Vec<u64>, Vec<Step>)>,
    pub limit: Option<Limit>,
    /// The thread that has had the most states.
    pub busiest: usize,
    pub states: usize,
    /// The width of each location.
    pub bits: Vec<u32>,
    pub diagram: Diagram,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    runners: [u16; 8],
    /// Those that have signalled the barrier that is now filling.
    signalled: Threads,
    /// Those that have yet to pass a barrier that is complete.
    released: Threads,
    caches: Caches,
}

#[derive(Clone, Copy)]
enum Move {
    /// An operation takes effect. A read is served by the cache at this depth of its path.
    Effect {
        thread: usize,
        index: usize,
        depth: usize,
    },
    Wave {
        thread: usize,
        input: Input,
    },
    WriteBack {
        cache: usize,
        location: usize,
    },
    /// A cache takes a copy from the one beyond it, which no wave of the test has asked for.
    Fetch {
        cache: usize,
        location: usize,
    },
}

/// What a move did, beside the state that it left.
#[derive(Clone, Copy, Default)]
struct Change {
    input: Option<(usize, Input)>,
    /// The cache that was read or written.
    cache: usize,
    read: u64,
    written: u64,
}

struct Machine<'a> {
    driver: Driver<'a>,
    runners: Vec<Rc<Runner>>,
    numbers: FxHashMap<Rc<Runner>, u16>,
    runner_bytes: usize,
    /// The wave's next state, and the work of running it there.
    transitions: FxHashMap<(usize, u16, Input), (u16, usize)>,
    values: Vec<u64>,
    /// The lines whose fetches the search follows.
    followed: Lines,
    limit: Option<Limit>,
}

pub fn search(test: &Test, program: &Program, line_of: &dyn Fn(InstId) -> u32) -> Read<Found> {
    let mut machine = Machine {
        driver: Driver::new(test, program)?,
        runners: Vec::new(),
        numbers: FxHashMap::default(),
        runner_bytes: 0,
        transitions: FxHashMap::default(),
        values: Vec::new(),
        followed: Lines::default(),
        limit: None,
    };
    let unstarted = machine.unstarted();
    let mut start = unstarted.clone();
    let starting =
        machine.threads().map(|thread| machine.feed(&mut start, thread, Input::Start)).sum::<Read<_>>()?;
    let Reached { ends, history } = loop {
        machine.followed = machine.driver.readable.clone();
        if let Some(reached) = machine.reach(start.clone(), starting)? {
            break reached;
        }
    };
    let mut outcomes = Vec::new();
    for (values, mut number) in ends {
        let mut moves = Vec::new();
        while let Some(&(before, step)) = number.checked_sub(1).map(|index| &history[index]) {
            moves.push(step);
            number = before;
        }
        moves.reverse();
        let moves = machine.with_fetches(start.clone(), &moves)?;
        outcomes.push((values, machine.trace(unstarted.clone(), moves.into_iter(), line_of)?));
    }
    let bits = (0..test.locations.len()).map(|location| machine.bits(location)).collect();
    let states_of = |thread: &usize| machine.transitions.keys().filter(|(it, ..)| it == thread).count();
    let busiest = machine.threads().rev().max_by_key(states_of).unwrap_or(0);
    Ok(Found {
        outcomes,
        busiest,
        states: history.len() + 1,
        bits,
        diagram: machine.diagram(),
        limit: machine.limit,
    })
}

struct Reached {
    /// Each outcome, with the number of the first state that has it.
    ends: BTreeMap<Vec<u64>, usize>,
    /// For each state but the first: the number of the one before it, and the move from there.
    history: Vec<(usize, Move)>,
}

impl Machine<'_> {
    /// `None` where a read could hit a line that is not followed, so that the search must start again.
    fn reach(&mut self, mut start: State, starting: usize) -> Read<Option<Reached>> {
        self.normalize(&mut start.caches);
        let state_bytes = size_of::<State>() + start.caches.bytes();
        let start = Rc::new(start);
        let mut seen = FxHashSet::from_iter([start.clone()]);
        // Each state has its number, and the work that a trace to it would take.
        let mut queue: VecDeque<(_, _, usize)> = VecDeque::from([(start, 0, starting)]);
        let (mut ends, mut history) = (BTreeMap::new(), Vec::new());
        let (mut moves, mut outdated) = (Vec::new(), Vec::new());
        while let Some((state, number, tracing)) = queue.pop_front() {
            if let Some(Entry::Vacant(end)) = self.outcome(&state).map(|values| ends.entry(values)) {
                end.insert(number);
                self.driver.work += tracing;
            }
            let sizes = [
                (seen.len(), limit::MOST_STATES, Limit::States),
                (self.runners.len(), limit::MOST_WAVE_STATES, Limit::WaveStates),
                (ends.len(), limit::MOST_OUTCOMES, Limit::Outcomes),
                ((seen.len() * state_bytes + self.runner_bytes) >> 20, limit::MOST_MIB, Limit::Memory),
                (self.driver.work, limit::MOST_STEPS, Limit::Work),
            ];
            if let Some((.., limit)) = sizes.into_iter().find(|(size, most, _)| size > most) {
                self.limit = Some(limit);
                break;
            }
            if self.driver.readable != self.followed {
                return Ok(None);
            }
            self.list_moves(&state, &mut moves);
            self.list_outdated(&state, &mut outdated);
            let mut tried = 0;
            while let Some(&step) = moves.get(tried) {
                tried += 1;
                let mut next = State::clone(&state);
                let Some(change) = self.apply(&mut next, step) else { continue };
                self.normalize(&mut next.caches);
                let is_last_chance = |&mut (cache, location): &mut _| {
                    self.changes_beyond([&state.caches, &next.caches], cache, location)
                };
                let fetches = outdated.extract_if(.., is_last_chance);
                moves.extend(fetches.map(|(cache, location)| Move::Fetch { cache, location }));
                let running =
                    change.input.map_or(Ok(0), |(thread, input)| self.feed(&mut next, thread, input))?;
                if !seen.contains(&next) {
                    let next = Rc::new(next);
                    seen.insert(next.clone());
                    history.push((number, step));
                    queue.push_back((next, history.len(), tracing + running + work::TOLD_MOVE));
                }
            }
            self.driver.work += moves.len() * (work::MOVE + work::looking_up(state_bytes));
            moves.clear();
        }
        Ok(Some(Reached { ends, history }))
    }

    fn threads(&self) -> std::ops::Range<usize> {
        0..self.driver.test.threads.len()
    }

    fn runner(&self, state: &State, thread: usize) -> &Runner {
        &self.runners[usize::from(state.runners[thread])]
    }

    fn bits(&self, location: usize) -> u32 {
        8 * u32::from(self.driver.sizes[location].unwrap_or(8))
    }

    fn value(&self, id: ValueId, location: usize) -> u64 {
        truncate(self.values[usize::from(id)], self.bits(location))
    }

    fn value_id(&mut self, value: u64) -> Option<ValueId> {
        let index = self.values.iter().position(|&it| it == value).unwrap_or(self.values.len());
        let Ok(id) = ValueId::try_from(index) else {
            self.limit = Some(Limit::Values(index));
            return None;
        };
        self.values.extend((index == self.values.len()).then_some(value));
        Some(id)
    }

    fn number(&mut self, thread: usize, runner: Runner) -> u16 {
        match runner.stop {
            Stop::Full => self.limit = Some(Limit::InFlight(thread)),
            Stop::Lost => self.limit = Some(Limit::Instructions(thread)),
            _ => {}
        }
        *self.numbers.entry(Rc::new(runner)).or_insert_with_key(|runner| {
            self.runner_bytes += runner.bytes();
            self.runners.push(runner.clone());
            self.runners.len() as u16 - 1
        })
    }

    fn unstarted(&mut self) -> State {
        let locations = &self.driver.test.locations;
        let initial: Vec<_> = locations.iter().filter_map(|it| self.value_id(it.initial)).collect();
        let mut runners = [0; 8];
        self.threads().for_each(|thread| runners[thread] = self.number(thread, self.driver.fresh(thread)));
        State { runners, signalled: 0, released: 0, caches: Caches::new(&self.driver.topology, &initial) }
    }

    /// Gives the work that this takes when it is first done.
    fn feed(&mut self, state: &mut State, thread: usize, input: Input) -> Read<usize> {
        let key = (thread, state.runners[thread], input);
        let (number, work) = match self.transitions.get(&key) {
            Some(&known) => known,
            None => {
                let (mut runner, before) = (self.runner(state, thread).clone(), self.driver.work);
                self.driver.feed(thread, &mut runner, input, &mut |_, _| {})?;
                self.driver.work += work::looking_up(runner.bytes());
                let found = (self.number(thread, runner), self.driver.work - before);
                *self.transitions.entry(key).or_insert(found)
            }
        };
        state.runners[thread] = number;
        self.complete_barrier(state, thread);
        Ok(work)
    }

    /// A wave that has ended no longer counts.
    fn complete_barrier(&self, state: &mut State, thread: usize) {
        if state.signalled == 0 {
            return;
        }
        let threads = &self.driver.test.threads;
        let group = || self.threads().filter(|&it| threads[it].shares_workgroup(&threads[thread]));
        if group().all(|it| state.signalled & 1 << it != 0 || self.runner(state, it).stop == Stop::Ended) {
            let signalled = state.signalled & group().map(|it| 1 << it).sum::<Threads>();
            (state.signalled, state.released) = (state.signalled & !signalled, state.released | signalled);
        }
    }

    /// The values of the columns, once everything has drained.
    fn outcome(&self, state: &State) -> Option<Vec<u64>> {
        let is_over = |runner: &Runner| runner.stop == Stop::Ended && runner.queue.is_empty();
        if !self.threads().all(|it| is_over(self.runner(state, it))) || state.caches.dirty().next().is_some()
        {
            return None;
        }
        let value = |source| match source {
            Source::Register { thread, registers, bits, .. } => {
                Some(truncate(self.runner(state, thread).register(registers), bits))
            }
            Source::Memory(location) => Some(
                self.value(state.caches.line(self.driver.topology.memory(), location).value()?, location),
            ),
        };
        self.driver.test.columns.iter().map(|column| value(column.source)).collect()
    }

    fn path(&self, thread: usize, operation: &Request, is_lds: bool) -> &[usize] {
        let path = &self.driver.topology.paths[thread][usize::from(operation.route == Route::Scalar)];
        if is_lds { &path[path.len() - 1..] } else { path }
    }

    /// An invalidate of caches that only its wave uses, with nothing before it, commutes with every move
    /// of the others, and all of its wave's own moves wait for it. So no other order need be tried.
    fn is_independent(&self, thread: usize, runner: &Runner, index: usize) -> bool {
        let (operation, topology) = (&runner.queue[index], &self.driver.topology);
        let Action::Maintain { writes_back: None, invalidates: Some(levels), is_in_order: true } =
            operation.action
        else {
            return false;
        };
        let mut caches = self.path(thread, operation, false).iter().map(|&cache| &topology.caches[cache]);
        runner.queue[..index].iter().all(|it| it.has_taken_effect)
            && topology.in_order_with[thread] == 0
            && caches.all(|cache| cache.level & levels == 0 || cache.threads == 1 << thread)
    }

    /// The moves that let a wave go on come first. Of two traces of one length the search keeps that with the earlier
    /// moves, so a trace leaves in flight whatever no wait asks for.
    fn list_moves(&self, state: &State, moves: &mut Vec<Move>) {
        let mut urgent = 0;
        let mut add = |moves: &mut Vec<Move>, step, is_urgent: bool| {
            moves.insert(if is_urgent { urgent } else { moves.len() }, step);
            urgent += usize::from(is_urgent);
        };
        for thread in self.threads() {
            let runner = self.runner(state, thread);
            let mut mates =
                self.threads().filter(|it| self.driver.topology.in_order_with[thread] & 1 << it != 0);
            // While another wave's accesses are in the CU's pipeline, none of this one's can pass them.
            let is_held = mates.any(|mate| self.runner(state, mate).queue.iter().any(|it| it.has_entered));
            let needs_pipeline = |before: &[Request]| before.iter().any(Request::is_pending_vector);
            for (index, operation) in runner.queue.iter().enumerate() {
                let is_awaited = || match runner.stop {
                    Stop::Waiting(_, wait) => self.driver.is_over_count(runner, index, wait),
                    stop => matches!(stop, Stop::Racing(_)),
                };
                if runner.can_arrive(index) && is_awaited() {
                    add(moves, Move::Wave { thread, input: Input::Arrive(index) }, true);
                }
                let is_piped = matches!(operation.route, Route::Vector | Route::Lds);
                if operation.has_taken_effect
                    || runner.queue[..index].iter().any(|earlier| operation.waits_for(earlier))
                    || (is_held && is_piped && needs_pipeline(&runner.queue[..=index]))
                {
                    continue;
                }
                if self.is_independent(thread, runner, index) {
                    moves.clear();
                    return moves.push(Move::Effect { thread, index, depth: 0 });
                }
                let depths = match operation.action {
                    Action::Load(place) | Action::Atomic(place) | Action::Copy(place, _) => {
                        self.path(thread, operation, place.is_lds).len()
                    }
                    _ => 1,
                };
                // Memory first, so that a trace has a cache serve a read only where that matters.
                let depths = std::iter::once(depths - 1).chain(0..depths - 1);
                let is_urgent = self.driver.helps_to_pass(runner, index);
                depths.for_each(|depth| add(moves, Move::Effect { thread, index, depth }, is_urgent));
            }
            let input = match runner.stop {
                Stop::Racing(_) => Some(Input::Overtake),
                Stop::Barrier { signals: true, .. } => {
                    let waits = runner.queue.iter().any(Request::holds_back);
                    (!(waits || is_held && needs_pipeline(&runner.queue))).then_some(Input::Barrier)
                }
                Stop::Barrier { .. } => (state.released & 1 << thread != 0).then_some(Input::Barrier),
                _ => None,
            };
            input.into_iter().for_each(|input| add(moves, Move::Wave { thread, input }, true));
        }
        moves.extend(state.caches.dirty().map(|(cache, location)| Move::WriteBack { cache, location }));
    }

    /// Changes all but the wave itself. `None` where the move cannot be made.
    fn apply(&mut self, state: &mut State, step: Move) -> Option<Change> {
        match step {
            Move::WriteBack { cache, location } => {
                state.caches.write_back(&self.driver.topology, cache, location);
                Some(Change::default())
            }
            Move::Fetch { cache, location } => {
                state.caches.fetch(&self.driver.topology, cache, location);
                Some(Change::default())
            }
            Move::Wave { thread, input } => {
                if let Stop::Barrier { signals, .. } = self.runner(state, thread).stop {
                    state.signalled |= u8::from(signals) << thread;
                    state.released &= !(1 << thread);
                }
                Some(Change { input: Some((thread, input)), ..Change::default() })
            }
            Move::Effect { thread, index, depth } => {
                let operation = self.runner(state, thread).queue[index];
                let change = self.take_effect(&mut state.caches, thread, &operation, depth)?;
                let is_kept = operation.destination.is_some() || matches!(operation.action, Action::Copy(..));
                let input = Input::Effect(index, if is_kept { change.read } else { 0 });
                Some(Change { input: Some((thread, input)), ..change })
            }
        }
    }

    fn take_effect(
        &mut self,
        caches: &mut Caches,
        thread: usize,
        operation: &Request,
        depth: usize,
    ) -> Option<Change> {
        let mut change = Change::default();
        if let Action::Load(place) | Action::Atomic(place) | Action::Copy(place, _) = operation.action {
            let path = self.path(thread, operation, place.is_lds);
            let id = caches.read(&self.driver.topology, path, place, depth)?;
            (change.cache, change.read) = (path[depth], self.value(id, place.location));
        }
        match operation.action {
            Action::Store(place) | Action::Atomic(place) => {
                let (is_store, bits) = (operation.action == Action::Store(place), self.bits(place.location));
                let (mut bytes, mut operands) = (change.read.to_le_bytes(), operation.data.to_le_bytes());
                match self.driver.atomics.get(&operation.inst) {
                    Some(atomic) => atomic.apply(&mut bytes[..place.bytes.into()], &mut operands),
                    None => bytes.copy_from_slice(&operands[..8]),
                }
                change.written = truncate(u64::from_le_bytes(bytes), bits);
                let id = self.value_id(change.written)?;
                let path = self.path(thread, operation, place.is_lds);
                change.cache = caches.write(&self.driver.topology, path, place, id, is_store);
            }
            Action::Maintain { writes_back, invalidates, .. } => {
                let (topology, path) = (&self.driver.topology, self.path(thread, operation, false));
                caches.maintain(topology, path, writes_back.unwrap_or(0), invalidates.unwrap_or(0));
            }
            Action::Load(_) | Action::Copy(..) | Action::Nothing => {}
        }
        Some(change)
    }
}
