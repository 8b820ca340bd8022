//! Whether one path of each thread makes an execution.
//!
//! The axioms are those of the Language Reference: happens-before, coherence, atomicity, and for `seq_cst`
//! the order of C++20. Two operations synchronize only if the scope of each holds the other. A read that
//! races gives an undefined value, and reads from no write.

use wavefence_ir::Ordering;

use super::availability::ordered_after;
use super::event::{Event, Kind, Path};
use super::relation::Relation;
use super::{Allowed, Number, each_choice};
use crate::test::Source;
use crate::{Race, Test, truncate};

/// What checking one candidate costs of the budget. Its relations have a bit for each pair of events.
fn cost(events: usize) -> usize {
    (events * events / 32).max(8)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// The event reads nothing.
    None,
    Initial,
    Write(usize),
    Race,
}

/// The operations that count: those that order all address spaces, or also those of one alone.
#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    All,
    Space { is_lds: bool },
}

struct Candidate<'a> {
    test: &'a Test,
    events: &'a [Event],
    program_order: &'a Relation,
    origins: Vec<Origin>,
    /// Happens-before in each view. There is one, unless an operation is `one-as`.
    before: Vec<(View, Relation)>,
    /// From each write to the accesses that it is ordered before, where that is less than happens-before.
    location_order: Option<Relation>,
}

pub fn check(test: &Test, paths: &[&Path], budget: &mut usize, allowed: &mut Allowed) {
    let events: Vec<Event> = paths.iter().flat_map(|path| &path.events).copied().collect();
    let mut pay = |read: usize| {
        *budget = budget.saturating_sub(usize::from(events[read].read.is_some()) * events.len() / 32);
        read
    };
    let origins =
        (0..events.len()).map(|read| Some(origins(test, &events, pay(read))).filter(|it| !it.is_empty()));
    let Some(origins) = origins.collect::<Option<Vec<_>>>() else { return };
    let sizes: Vec<_> = origins.iter().map(Vec::len).collect();
    if events.len() > Relation::MOST_EVENTS {
        allowed.is_complete = false;
        return;
    }
    let program_order = &Relation::new(events.len(), |a, b| a < b && events[a].thread == events[b].thread);
    let views = [View::All, View::Space { is_lds: false }, View::Space { is_lds: true }];
    let views = &views[..if events.iter().any(|it| it.is_one_space) { 3 } else { 1 }];
    let cost = cost(events.len());
    each_choice(&sizes, budget, &mut |choice, budget| {
        *budget = budget.saturating_sub(cost);
        let origins = choice.iter().zip(&origins).map(|(&index, origins)| origins[index]).collect();
        let mut candidate = Candidate {
            test,
            events: &events,
            program_order,
            origins,
            before: Vec::new(),
            location_order: None,
        };
        let observed = candidate.observed();
        candidate.before =
            views.iter().map(|&view| (view, candidate.happens_before(view, &observed))).collect();
        if events.iter().any(|it| !it.carries_writes) {
            *budget = budget.saturating_sub(cost);
            candidate.location_order = Some(candidate.location_order());
        }
        if !candidate.reads_are_justified() {
            return;
        }
        let orders: Vec<_> = (0..test.locations.len()).map(|it| candidate.write_orders(it, budget)).collect();
        let mut is_execution = false;
        each_choice(&orders.iter().map(Vec::len).collect::<Vec<_>>(), budget, &mut |choice, budget| {
            *budget = budget.saturating_sub(cost);
            let order: Vec<_> =
                choice.iter().zip(&orders).map(|(&index, orders)| &orders[index][..]).collect();
            if candidate.is_consistent(&order) {
                allowed.add(paths, candidate.outcome(paths, &order));
                is_execution = true;
            }
        });
        if is_execution {
            let races = candidate.races();
            *budget = budget.saturating_sub(races.len() / 2);
            allowed.races.extend(races);
        }
    });
}

/// Where the value of a read can come from.
fn origins(test: &Test, events: &[Event], read: usize) -> Vec<Origin> {
    let event = &events[read];
    let (Some(value), Some(location)) = (event.read, event.location()) else { return vec![Origin::None] };
    let writes = || {
        (0..events.len())
            .filter(|&it| it != read && events[it].kind == event.kind && events[it].written.is_some())
    };
    let is_later = |write: usize| write > read && events[write].thread == event.thread;
    let mut origins: Vec<_> = writes()
        .filter(|&it| events[it].written == Some(value) && !is_later(it))
        .map(Origin::Write)
        .collect();
    if value == Some(truncate(test.locations[location].initial, event.bits)) {
        origins.push(Origin::Initial);
    }
    if value.is_none() && writes().any(|it| events[it].thread != event.thread) {
        origins.push(Origin::Race);
    }
    origins
}

impl Candidate<'_> {
    fn all(&self) -> std::ops::Range<usize> {
        0..self.events.len()
    }

    fn relation(&self, holds: impl Fn(usize, usize) -> bool) -> Relation {
        Relation::new(self.events.len(), holds)
    }

    fn includes(&self, a: usize, b: usize) -> bool {
        self.events[a].includes(&self.events[b], self.test)
    }

    fn is_in(&self, event: usize, view: View) -> bool {
        let location = self.events[event].location();
        view == View::All
            || location.is_none_or(|it| view == View::Space { is_lds: self.test.locations[it].is_lds })
    }

    /// From each write to the reads that take their value from it, or from an update that continues it.
    fn observed(&self) -> Relation {
        let events = self.events;
        let reads_from = self.relation(|write, read| match (events[write].kind, events[read].kind) {
            (Kind::Signal(signal), Kind::Wait(wait)) => signal == wait && self.includes(write, read),
            _ => {
                self.origins[read] == Origin::Write(write)
                    && events[write].is_monotonic()
                    && events[read].is_monotonic()
                    && self.includes(write, read)
            }
        });
        reads_from.transitive()
    }

    fn happens_before(&self, view: View, observed: &Relation) -> Relation {
        let (events, order) = (self.events, self.program_order);
        let is_fence = |event: usize| events[event].kind == Kind::Fence;
        let writes =
            self.relation(|release, it| it == release || is_fence(release) && order.has(release, it));
        let reads = self.relation(|it, acquire| it == acquire || is_fence(acquire) && order.has(it, acquire));
        let onward = observed.then(&reads);
        let by_any = writes.then(&onward);
        let in_space = (view != View::All)
            .then(|| (writes & &self.relation(|_, write| self.is_in(write, view))).then(&onward));
        let synchronizes = |release: usize, acquire: usize| {
            by_any.has(release, acquire)
                && events[release].releases()
                && events[acquire].acquires()
                && self.includes(release, acquire)
                && (!events[release].is_one_space && !events[acquire].is_one_space
                    || in_space.as_ref().is_some_and(|it| it.has(release, acquire)))
        };
        (self.relation(synchronizes) | order).transitive()
    }

    /// For two accesses of one location.
    fn is_before(&self, a: usize, b: usize) -> bool {
        self.before_for(a).has(a, b)
    }

    /// Happens-before, for the address space of an access.
    fn before_for(&self, access: usize) -> &Relation {
        let (_, before) =
            self.before.iter().rfind(|&&(view, _)| self.is_in(access, view)).unwrap_or(&self.before[0]);
        before
    }

    fn location_order(&self) -> Relation {
        let after = |write: usize| match self.events[write].written {
            Some(_) => ordered_after(self.test, self.events, self.before_for(write), write),
            None => Vec::new(),
        };
        let after: Vec<_> = self.all().map(after).collect();
        self.relation(|write, access| after[write].contains(&access)).transitive()
    }

    /// Whether `b` is sure to come after `a`, and to find what that wrote.
    fn is_ordered(&self, a: usize, b: usize) -> bool {
        let order = self.location_order.as_ref().filter(|_| self.events[a].written.is_some());
        order.map_or_else(|| self.is_before(a, b), |it| it.has(a, b))
    }

    fn writes(&self, location: Option<usize>) -> impl Iterator<Item = usize> + Clone {
        self.all()
            .filter(move |&it| self.events[it].written.is_some() && self.events[it].location() == location)
    }

    fn are_racing(&self, a: usize, b: usize) -> bool {
        a != b && !self.includes(a, b) && !self.is_ordered(a, b) && !self.is_ordered(b, a)
    }

    /// Whether two of these writes race, and no other of them hides either.
    fn last_ones_race(&self, writes: impl Iterator<Item = usize> + Clone) -> bool {
        let last = writes.clone().filter(|&write| !writes.clone().any(|it| self.is_ordered(write, it)));
        last.clone().any(|a| last.clone().any(|b| self.are_racing(a, b)))
    }

    fn reads_are_justified(&self) -> bool {
        let is_justified = |read: usize| {
            let writes = self.writes(self.events[read].location());
            let earlier = writes.clone().filter(|&write| self.is_before(write, read));
            let races = writes.clone().any(|it| self.are_racing(it, read));
            match self.origins[read] {
                Origin::None => true,
                Origin::Race => races || self.last_ones_race(earlier),
                Origin::Initial => !races && earlier.count() == 0,
                Origin::Write(write) => {
                    // It may be this very read that puts the write before it, beside one that the write races
                    // with. An undefined value would synchronize with nothing, and so would have no cause.
                    let may_synchronize = self.includes(write, read);
                    !races
                        && (may_synchronize || !self.last_ones_race(earlier.clone()))
                        && !self.is_before(read, write)
                        && !earlier.clone().any(|it| self.is_before(write, it))
                }
            }
        };
        self.before.iter().all(|(_, before)| before.is_irreflexive()) && self.all().all(is_justified)
    }

    /// Each order of a location's writes that agrees with happens-before, and keeps updates atomic.
    fn write_orders(&self, location: usize, budget: &mut usize) -> Vec<Vec<usize>> {
        let writes = self.writes(Some(location));
        let mut orders = vec![Vec::new()];
        for _ in writes.clone() {
            let mut longer = Vec::new();
            for order in orders {
                let left = writes.clone().filter(|it| !order.contains(it));
                for next in left.clone().filter(|&next| !left.clone().any(|it| self.is_before(it, next))) {
                    let last = order.last().map_or(Origin::Initial, |&it| Origin::Write(it));
                    if [Origin::None, Origin::Race, last].contains(&self.origins[next]) && *budget > 0 {
                        *budget -= 1;
                        longer.push([&order[..], &[next]].concat());
                    }
                }
            }
            orders = longer;
        }
        orders
    }

    fn is_consistent(&self, orders: &[&[usize]]) -> bool {
        let events = self.events;
        let mut ranks = vec![0; events.len()];
        orders.iter().for_each(|order| order.iter().zip(1..).for_each(|(&write, rank)| ranks[write] = rank));
        let same_place =
            self.relation(|a, b| events[a].location().is_some() && events[a].kind == events[b].kind);
        let rank_read = |read: usize| match self.origins[read] {
            _ if events[read].ordering == Some(Ordering::Unordered) => None,
            Origin::Initial => Some(0),
            Origin::Write(write) => Some(ranks[write]),
            Origin::None | Origin::Race => None,
        };
        let is_overwritten = |a: usize, b: usize| {
            a != b
                && (if ranks[a] > 0 { Some(ranks[a]) } else { rank_read(a) }).is_some_and(|it| it < ranks[b])
        };
        let overwritten = self.relation(is_overwritten) & &same_place;
        let reads_from = self.relation(|a, b| self.origins[b] == Origin::Write(a) && rank_read(b).is_some());
        let coherence = (reads_from | &overwritten).transitive();
        let goes_back =
            |a: usize| self.all().any(|b| coherence.has(b, a) && (a == b || self.is_before(a, b)));
        !self.all().any(goes_back)
            && self.before.iter().all(|(view, before)| {
                let inside = self.relation(|a, b| self.is_in(a, *view) && self.is_in(b, *view));
                let (overwritten, coherence) = (overwritten.clone() & &inside, coherence.clone() & &inside);
                self.has_total_order(*view, before, &same_place, &overwritten, &coherence)
            })
    }

    /// Whether the `seq_cst` operations can be put in one order.
    fn has_total_order(
        &self,
        view: View,
        before: &Relation,
        same_place: &Relation,
        overwritten: &Relation,
        coherence: &Relation,
    ) -> bool {
        let is_sequential = |event: usize| {
            let Event { ordering, is_one_space, .. } = self.events[event];
            ordering == Some(Ordering::SeqCst)
                && self.is_in(event, view)
                && !(is_one_space && view == View::All)
        };
        if !self.all().any(is_sequential) {
            return true;
        }
        let is_fence = |event: usize| self.events[event].kind == Kind::Fence;
        let elsewhere = self.relation(|a, b| self.program_order.has(a, b) && !same_place.has(a, b));
        let strong = elsewhere.then(before).then(&elsewhere)
            | self.program_order
            | &(before.clone() & same_place)
            | overwritten;
        let from_fence = self.relation(|a, b| a == b || is_fence(a) && before.has(a, b));
        let to_fence = self.relation(|a, b| a == b || is_fence(b) && before.has(a, b));
        let fences = self.relation(|a, b| is_fence(a) && is_fence(b));
        let between_fences = (before.then(coherence).then(before) | before) & &fences;
        let comparable = self.relation(|a, b| is_sequential(a) && is_sequential(b) && self.includes(a, b));
        ((from_fence.then(&strong).then(&to_fence) | &between_fences) & &comparable)
            .transitive()
            .is_irreflexive()
    }

    fn outcome(&self, paths: &[&Path], orders: &[&[usize]]) -> Vec<Number> {
        let value = |source| match source {
            Source::Register { thread, field, .. } => paths[thread].results.get(field).copied().flatten(),
            Source::Memory(location) if self.last_ones_race(self.writes(Some(location))) => None,
            Source::Memory(location) => match orders[location].last() {
                Some(&write) => self.events[write].written.flatten(),
                None => Some(self.test.locations[location].initial),
            },
        };
        self.test.columns.iter().map(|column| value(column.source)).collect()
    }

    fn races(&self) -> Vec<Race> {
        let name = |event: &Event| match (event.ordering, event.read, event.written) {
            (None, Some(_), _) => "plain load",
            (None, ..) => "plain store",
            (_, _, None) => "atomic load",
            (_, None, _) => "atomic store",
            _ => "atomic update",
        };
        let mut races = Vec::new();
        for (index, own) in self.events.iter().enumerate() {
            let Some(location) = own.location() else { continue };
            for write in self.writes(Some(location)).filter(|&it| self.are_racing(it, index)) {
                let other = &self.events[write];
                if own.written.is_none() || index > write {
                    let are_atomic = own.ordering.is_some() && other.ordering.is_some();
                    let message = format!(
                        "the {} on line {} races with the {} on line {} for {}{}",
                        name(own),
                        own.line,
                        name(other),
                        other.line,
                        self.test.locations[location].name,
                        if are_atomic { ", as a scope is too narrow" } else { "" },
                    );
                    races.push(Race { line: own.line, other_line: other.line, message });
                }
            }
        }
        races
    }
}
