//! Plays a list of moves again, and tells each event in words, with the state that it leaves.

use wavefence_machine::InstId;

use super::caches::{Caches, Line};
use super::request::{Action, Address, Request, Route};
use super::runner::{Event, Input, Runner, Stop};
use super::topology::Levels;
use super::{Change, Machine, Move, State};
use crate::test::Read;
use crate::{Diagram, Format, Held, InFlight, PlacedWave, Step, StepKind, Store, truncate};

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

    /// Where the newest value is, as a cache sees it. A dirty line is newer than memory, and one on the way out is
    /// newer than any other.
    fn newest(&self, caches: &Caches, cache: usize, location: usize) -> usize {
        let topology = &self.driver.topology;
        let mut others = topology.outward(cache).chain(0..topology.memory());
        others.find(|&it| matches!(caches.line(it, location), Line::Dirty(_))).unwrap_or(topology.memory())
    }

    fn contents(&self, caches: &Caches) -> Vec<Vec<Held>> {
        let topology = &self.driver.topology;
        let held = |cache: usize, location: usize| {
            let line = caches.line(cache, location);
            let (value, is_dirty) = (line.value()?, matches!(line, Line::Dirty(_)));
            let newest = caches.line(self.newest(caches, cache, location), location);
            let name = self.driver.test.locations[location].name.clone();
            let is_stale = cache != topology.memory() && newest.value() != Some(value);
            let (value, format) = (self.value(value, location), self.format(location));
            Some(Held { location: name, value, format, is_dirty, is_stale })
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
                        let left = self.left_in_flight(&queue);
                        (has_waited || !left.is_empty())
                            .then(|| (StepKind::Pass, Some(inst), format!("passes its wait{left}")))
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

    fn format(&self, location: usize) -> Format {
        Format::of(self.driver.test.locations[location].is_float, self.bits(location))
    }

    fn show(&self, value: u64, location: usize) -> String {
        self.format(location).show(truncate(value, self.bits(location)))
    }

    /// How a sentence about a wait or a barrier ends. It is empty where nothing is left.
    fn left_in_flight(&self, queue: &[Request]) -> String {
        let left: Vec<_> = queue.iter().filter(|it| it.action != Action::Nothing).collect();
        let names = match left[..] {
            [] => return String::new(),
            [only] => self.name(only),
            [older, younger] => format!("{} and {}", self.name(older), self.name(younger)),
            _ => format!("{} operations", left.len()),
        };
        format!(", with {names} still in flight")
    }

    /// What a compare-and-swap expects, until it has taken effect.
    fn expected(&self, operation: &Request) -> Option<u64> {
        self.driver.atomics.get(&operation.inst)?.expected(&operation.data.to_le_bytes())
    }

    fn name(&self, operation: &Request) -> String {
        match operation.action {
            Action::Load(place) if operation.route == Route::Scalar => {
                format!("a scalar load of {}", self.location(place))
            }
            Action::Load(place) => format!("a load of {}", self.location(place)),
            Action::Store(place) if operation.has_taken_effect => {
                format!("a store to {}", self.location(place))
            }
            Action::Store(place) => {
                let value = self.show(operation.data as u64, place.location);
                format!("a store of {value} to {}", self.location(place))
            }
            Action::Atomic(place) if self.expected(operation).is_some() => {
                format!("a compare-and-swap on {}", self.location(place))
            }
            Action::Atomic(place) => format!("an atomic on {}", self.location(place)),
            Action::Copy(from, to) => format!("a copy of {} to {}", self.location(from), self.location(to)),
            Action::Maintain { invalidates: None, .. } => "a write-back".into(),
            Action::Maintain { .. } => "an invalidate".into(),
            Action::Nothing => "an operation with no access".into(),
        }
    }

    /// With the first of the waves that it serves.
    fn cache_name(&self, cache: usize) -> String {
        let cache = &self.driver.topology.caches[cache];
        format!(
            "{} of {}",
            cache.name,
            self.driver.test.threads[cache.threads.trailing_zeros() as usize].name
        )
    }

    /// Why a read from this cache does not get the newest value, if it does not.
    fn staleness(&self, caches: &Caches, cache: usize, location: usize) -> String {
        let newest = self.newest(caches, cache, location);
        match caches.line(newest, location).value() == caches.line(cache, location).value() {
            true => String::new(),
            false if cache == self.driver.topology.memory() => {
                format!(", while the newer value is still dirty in {}", self.cache_name(newest))
            }
            false => ", a stale copy".into(),
        }
    }

    fn tell_move(&self, before: &State, after: &Caches, step: Move, change: Change) -> Option<Told> {
        let caches = &self.driver.topology.caches;
        match step {
            Move::WriteBack { cache, location } | Move::Fetch { cache, location } => {
                let (name, outer) =
                    (&self.driver.test.locations[location].name, caches[caches[cache].outer].name);
                let deed = match step {
                    Move::Fetch { .. } => {
                        let value =
                            self.show(self.value(after.line(cache, location).value()?, location), location);
                        format!("fetches {name} = {value} from {outer}, unasked")
                    }
                    _ => format!("writes {name} back to {outer}"),
                };
                Some((StepKind::Effect, None, format!("{} {deed}", self.cache_name(cache))))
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
                        let verb = if signals { "reaches" } else { "passes" };
                        let text = format!("{verb} the barrier{}", self.left_in_flight(&runner.queue));
                        Some((StepKind::Pass, Some(inst), text))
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
                let (name, value) = (self.location(place), self.show(read, place.location));
                let remark = self.staleness(&before.caches, cache, place.location);
                format!("reads {name} = {value} from {}{remark}", store(place))
            }
            Action::Store(place) => {
                format!(
                    "writes {} = {} to {}",
                    self.location(place),
                    self.show(written, place.location),
                    store(place)
                )
            }
            Action::Atomic(place) => {
                let (name, show) = (self.location(place), |value| self.show(value, place.location));
                match self.expected(operation).filter(|&it| it != read && written == read) {
                    Some(expected) => {
                        format!(
                            "fails to swap {name}: it expects {}, and finds {} in {}",
                            show(expected),
                            show(read),
                            store(place)
                        )
                    }
                    None => {
                        format!("updates {name} from {} to {} in {}", show(read), show(written), store(place))
                    }
                }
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
