//! Any cache may fetch any location at any time. These are the fetches that can change an outcome.
//!
//! - Only a line that some load can hit is followed. The search finds those as it goes.
//! - A load may go past a clean line, so holding one allows all that lacking it does. A followed line is therefore
//!   fetched as soon as it is empty.
//! - A fetch over an older copy can be put off until a load asks for it, unless the value that it would get is about
//!   to be replaced. Only then is it a move of its own.
//!
//! A trace keeps the fetches whose copies are read.

use super::caches::{Caches, Line};
use super::request::Action;
use super::runner::Stop;
use super::{Machine, Move, State};
use crate::test::Read;

/// For each cache, a bit for each location.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Lines(Vec<u16>);

impl Lines {
    pub fn has(&self, cache: usize, location: usize) -> bool {
        self.0.get(cache).is_some_and(|locations| locations >> location & 1 != 0)
    }

    pub fn insert(&mut self, cache: usize, location: usize) {
        self.0.resize(self.0.len().max(cache + 1), 0);
        self.0[cache] |= 1 << location;
    }

    /// Whether it was there.
    fn remove(&mut self, cache: usize, location: usize) -> bool {
        self.has(cache, location).then(|| self.0[cache] &= !(1 << location)).is_some()
    }

    /// Outer caches first.
    fn iter(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().enumerate().rev().flat_map(|(cache, &locations)| {
            (0..16 - locations.leading_zeros() as usize)
                .filter(move |location| locations >> location & 1 != 0)
                .map(move |location| (cache, location))
        })
    }
}

impl Machine<'_> {
    /// Fetches each followed line that is empty.
    pub(super) fn refill(&self, caches: &mut Caches, tell: &mut impl FnMut(Move)) {
        for (cache, location) in self.followed.iter() {
            if caches.line(cache, location) == Line::Empty {
                caches.fetch(&self.driver.topology, cache, location);
                tell(Move::Fetch { cache, location });
            }
        }
    }

    /// Makes states equal that differ only in copies that nothing reads, or could fetch.
    pub(super) fn normalize(&self, caches: &mut Caches) {
        caches.evict_unless(&self.driver.topology, |cache, location| self.followed.has(cache, location));
        self.refill(caches, &mut |_| {});
    }

    /// The followed lines that a fetch would change, and that a wave may yet read.
    pub(super) fn list_outdated(&self, state: &State, outdated: &mut Vec<(usize, usize)>) {
        let caches = &self.driver.topology.caches;
        let is_running = |thread: usize| {
            let runner = self.runner(state, thread);
            runner.stop != Stop::Ended || !runner.queue.is_empty()
        };
        outdated.clear();
        outdated.extend(self.followed.iter().filter(|&(cache, location)| {
            let beyond = state.caches.line(caches[cache].outer, location).value();
            matches!(state.caches.line(cache, location), Line::Clean(value) if Some(value) != beyond)
                && self.threads().any(|it| caches[cache].threads & 1 << it != 0 && is_running(it))
        }));
    }

    /// Whether a move has changed what this line could fetch.
    pub(super) fn changes_beyond(&self, [old, new]: [&Caches; 2], cache: usize, location: usize) -> bool {
        let mut beyond = self.driver.topology.outward(cache).skip(1);
        beyond.any(|cache| old.line(cache, location) != new.line(cache, location))
    }

    /// The search's moves from `state`, with just the fetches that their reads need.
    pub(super) fn with_fetches(&mut self, mut state: State, moves: &[Move]) -> Read<Vec<Move>> {
        let mut all = Vec::new();
        self.refill(&mut state.caches, &mut |fetch| all.push((fetch, None)));
        for &step in moves {
            let operation = match step {
                Move::Effect { thread, index, .. } => Some(self.runner(&state, thread).queue[index]),
                _ => None,
            };
            all.push((step, operation));
            let change = self.apply(&mut state, step).expect("the search made this move");
            if let Some((thread, input)) = change.input {
                self.feed(&mut state, thread, input)?;
            }
            self.refill(&mut state.caches, &mut |fetch| all.push((fetch, None)));
        }
        let (mut read, mut kept) = (Lines::default(), Vec::new());
        for (step, operation) in all.into_iter().rev() {
            match (step, operation) {
                (Move::Fetch { cache, location }, _) if read.remove(cache, location) => {
                    read.insert(self.driver.topology.caches[cache].outer, location);
                }
                (Move::Fetch { .. }, _) => continue,
                (Move::WriteBack { cache, location }, _) => {
                    read.remove(self.driver.topology.caches[cache].outer, location);
                }
                (Move::Effect { thread, depth, .. }, Some(operation)) => {
                    let (place, reads) = match operation.action {
                        Action::Load(place) | Action::Atomic(place) | Action::Copy(place, _) => (place, true),
                        Action::Store(place) => (place, false),
                        Action::Maintain { .. } | Action::Nothing => {
                            kept.push(step);
                            continue;
                        }
                    };
                    let path = self.path(thread, &operation, place.is_lds);
                    let depth = if reads { depth } else { self.driver.topology.passed(path, place.passes) };
                    path[..=depth].iter().for_each(|&cache| _ = read.remove(cache, place.location));
                    if reads {
                        read.insert(path[depth], place.location);
                    }
                }
                (Move::Effect { .. } | Move::Wave { .. }, _) => {}
            }
            kept.push(step);
        }
        kept.reverse();
        Ok(kept)
    }
}
