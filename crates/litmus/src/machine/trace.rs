//! Plays a list of moves again, and tells each event in words, with the state that it leaves.

use wavefence_machine::InstId;

use super::caches::{Caches, Line};
use super::request::{Action, Address, Request};
use super::runner::{Event, Input, Runner, Stop};
use super::topology::Levels;
use super::{Change, Machine, Move, State};
use crate::test::Read;
use crate::{Diagram, Held, InFlight, PlacedWave, Step, StepKind, Store, truncate};

/// An event in words.
type Told = (StepKind, Option<InstId>, String);

/// A store of the diagram, with the cache that it shows and the locations that it can hold.
struct Shown {
    store: Store,
    cache: usize,
    locations: Vec<usize>,
}

impl Machine<'_> {
    fn stores(&self) -> Vec<Shown> {
        let (test, topology) = (self.driver.test, &self.driver.topology);
        let mut stores = Vec::new();
        for (index, thread) in test.threads.iter().enumerate() {
            let waves: Vec<_> =
                self.threads().filter(|&it| test.threads[it].shares_workgroup(thread)).collect();
            let is_bound = |at: &usize| waves.iter().any(|&it| test.threads[it].binds(*at));
            let in_lds = (0..test.locations.len()).filter(|&it| test.locations[it].is_lds);
            let locations: Vec<_> = in_lds.filter(is_bound).collect();
            if waves[0] == index && !locations.is_empty() {
                stores.push(Shown {
                    store: Store { name: "LDS".into(), waves },
                    cache: topology.memory(),
                    locations,
                });
            }
        }
        let global: Vec<_> = (0..test.locations.len()).filter(|&it| !test.locations[it].is_lds).collect();
        for (index, cache) in topology.caches.iter().enumerate().filter(|_| !global.is_empty()) {
            let waves = self.threads().filter(|it| cache.threads & 1 << it != 0).collect();
            stores.push(Shown {
                store: Store { name: cache.name.into(), waves },
                cache: index,
                locations: global.clone(),
            });
        }
        stores
    }

    pub(super) fn diagram(&self) -> Diagram {
        let threads = self.driver.test.threads.iter();
        let waves =
            threads.map(|it| PlacedWave { name: it.name.clone(), agent: it.agent, workgroup: it.workgroup });
        Diagram {
            waves: waves.collect(),
            stores: self.stores().into_iter().map(|shown| shown.store).collect(),
        }
    }

    fn contents(&self, caches: &Caches) -> Vec<Vec<Held>> {
        let topology = &self.driver.topology;
        let held = |cache: usize, location: usize| {
            let line = caches.line(cache, location);
            let (value, is_dirty) = (line.value()?, matches!(line, Line::Dirty(_)));
            // A dirty line is newer than memory, and one on the way out is newer than any other.
            let mut lines =
                topology.outward(cache).chain(0..topology.memory()).map(|it| caches.line(it, location));
            let newest = lines.find(|it| matches!(it, Line::Dirty(_)));
            let newest = newest.unwrap_or(caches.line(topology.memory(), location));
            let name = self.driver.test.locations[location].name.clone();
            let is_stale = newest.value() != Some(value);
            Some(Held { location: name, value: self.value(value, location), is_dirty, is_stale })
        };
        let stores = self.stores().into_iter();
        stores
            .map(|Shown { cache, locations, .. }| {
                locations.iter().filter_map(|&it| held(cache, it)).collect()
            })
            .collect()
    }

    pub(super) fn trace(
        &mut self,
        mut state: State,
        moves: impl Iterator<Item = Move>,
        line_of: &dyn Fn(InstId) -> u32,
    ) -> Read<Vec<Step>> {
        let mut steps = vec![Step {
            kind: StepKind::Start,
            wave: None,
            line: None,
            text: "every cache is empty, and nothing is in flight".into(),
            in_flight: vec![Vec::new(); self.threads().len()],
            contents: self.contents(&state.caches),
        }];
        let starts = self.threads().map(|thread| Move::Wave { thread, input: Input::Start });
        for step in starts.chain(moves) {
            let before = state.clone();
            let change = self.apply(&mut state, step).expect("the search made this move");
            let (mut told, contents) =
                (self.tell_move(&before, &state.caches, step, change), self.contents(&state.caches));
            let mut events = vec![(Event::Took, Vec::new())];
            if let Some((thread, input)) = change.input {
                let mut runner = self.runner(&state, thread).clone();
                events.clear();
                let mut note = |event, runner: &Runner| events.push((event, runner.queue.clone()));
                self.driver.feed(thread, &mut runner, input, &mut note)?;
                self.feed(&mut state, thread, input)?;
            }
            let wave = change.input.map(|(thread, _)| thread);
            for (event, queue) in events {
                let mut in_flight = steps[steps.len() - 1].in_flight.clone();
                if let Some(wave) = wave {
                    let shown = queue.iter().filter(|it| it.action != Action::Nothing);
                    in_flight[wave] = shown.map(|it| self.in_flight(it, line_of)).collect();
                }
                let told = match event {
                    Event::Took => told.take(),
                    Event::Issued(operation) if operation.action == Action::Nothing => None,
                    Event::Issued(it) => {
                        Some((StepKind::Issue, Some(it.inst), format!("issues {}", self.name(&it))))
                    }
                    // A wait that finds nothing in flight tells nothing.
                    Event::Passed(inst) => {
                        let last = &steps[steps.len() - 1];
                        let has_waited = last.kind == StepKind::Effect || in_flight != last.in_flight;
                        has_waited.then(|| (StepKind::Pass, Some(inst), "passes its wait".into()))
                    }
                    Event::Ended => Some((StepKind::End, None, "ends".into())),
                };
                steps.extend(told.map(|(kind, inst, text)| Step {
                    kind,
                    wave,
                    line: inst.map(line_of),
                    text,
                    in_flight,
                    contents: contents.clone(),
                }));
            }
        }
        Ok(steps)
    }

    fn in_flight(&self, operation: &Request, line_of: &dyn Fn(InstId) -> u32) -> InFlight {
        InFlight {
            line: line_of(operation.inst),
            text: self.name(operation),
            counter: self.driver.counter_of(operation).map(|it| it.name().into()),
            has_taken_effect: operation.has_taken_effect,
        }
    }

    fn location(&self, place: Address) -> &str {
        &self.driver.test.locations[place.location].name
    }

    fn name(&self, operation: &Request) -> String {
        match operation.action {
            Action::Load(place) => format!("a load of {}", self.location(place)),
            Action::Store(place) if operation.has_taken_effect => {
                format!("a store to {}", self.location(place))
            }
            Action::Store(place) => {
                let value = truncate(operation.data as u64, self.bits(place.location));
                format!("a store of {value} to {}", self.location(place))
            }
            Action::Atomic(place) => format!("an atomic on {}", self.location(place)),
            Action::Copy(from, to) => format!("a copy of {} to {}", self.location(from), self.location(to)),
            Action::Maintain { invalidates: None, .. } => "a write-back".into(),
            Action::Maintain { .. } => "an invalidate".into(),
            Action::Nothing => "an operation with no access".into(),
        }
    }

    fn tell_move(&self, before: &State, after: &Caches, step: Move, change: Change) -> Option<Told> {
        let caches = &self.driver.topology.caches;
        match step {
            Move::WriteBack { cache, location } | Move::Fetch { cache, location } => {
                let (own, threads) = (&caches[cache], &self.driver.test.threads);
                let owner = &threads[own.threads.trailing_zeros() as usize].name;
                let (name, outer) = (&self.driver.test.locations[location].name, caches[own.outer].name);
                let deed = match step {
                    Move::Fetch { .. } => {
                        let value = self.value(after.line(cache, location).value()?, location);
                        format!("fetches {name} = {value} from {outer}, unasked")
                    }
                    _ => format!("writes {name} back to {outer}"),
                };
                Some((StepKind::Effect, None, format!("{} of {owner} {deed}", own.name)))
            }
            Move::Effect { thread, index, .. } => {
                let operation = &self.runner(before, thread).queue[index];
                let text = self.tell_effect(before, thread, operation, change);
                Some((StepKind::Effect, Some(operation.inst), text))
            }
            Move::Wave { thread, input } => {
                let runner = self.runner(before, thread);
                match (input, runner.stop) {
                    (Input::Arrive(index), _) => {
                        let operation = &runner.queue[index];
                        let luck = if matches!(runner.stop, Stop::Racing(_)) { ", by luck" } else { "" };
                        let text = format!("gets the result of {}{luck}", self.name(operation));
                        Some((StepKind::Effect, Some(operation.inst), text))
                    }
                    (_, Stop::Racing(load)) => {
                        let load = runner.queue.iter().find(|it| it.inst == load)?;
                        let registers = load.destination?.registers;
                        let text = format!("uses {registers} before {} has written it", self.name(load));
                        Some((StepKind::Race, Some(runner.wave.pc), text))
                    }
                    (_, Stop::Barrier { inst, signals, .. }) => {
                        let text = if signals { "reaches the barrier" } else { "passes the barrier" };
                        Some((StepKind::Pass, Some(inst), text.into()))
                    }
                    _ => None,
                }
            }
        }
    }

    fn tell_effect(&self, before: &State, thread: usize, operation: &Request, change: Change) -> String {
        let (Change { read, written, cache, .. }, caches) = (change, &self.driver.topology.caches);
        let store = |place: Address| if place.is_lds { "LDS" } else { caches[cache].name };
        let named = |levels: Levels, may_be_clean: bool| {
            let path = self.path(thread, operation, false).iter().map(|&it| &caches[it]);
            let names: Vec<_> = path
                .filter(|it| it.level & levels != 0 && (may_be_clean || it.writes_back))
                .map(|it| it.name)
                .collect();
            if names.is_empty() { "no cache that matters here".into() } else { names.join(" and ") }
        };
        match operation.action {
            Action::Load(place) | Action::Copy(place, _) => {
                let holder = self
                    .stores()
                    .iter()
                    .position(|shown| shown.cache == cache && shown.locations.contains(&place.location));
                let (name, contents) = (self.location(place), self.contents(&before.caches));
                let is_stale =
                    holder.is_some_and(|at| contents[at].iter().any(|it| it.location == name && it.is_stale));
                let remark = if is_stale { ", a stale copy" } else { "" };
                format!("reads {name} = {read} from {}{remark}", store(place))
            }
            Action::Store(place) => {
                format!("writes {} = {written} to {}", self.location(place), store(place))
            }
            Action::Atomic(place) => {
                format!("updates {} from {read} to {written} in {}", self.location(place), store(place))
            }
            Action::Maintain { invalidates: Some(levels), .. } => {
                format!("invalidates {}", named(levels, true))
            }
            Action::Maintain { writes_back, .. } => {
                format!("writes back {}", named(writes_back.unwrap_or(0), false))
            }
            Action::Nothing => "does nothing".into(),
        }
    }
}
