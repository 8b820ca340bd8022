//! The pairs of accesses in one launch that touch the same bytes, and that nothing orders.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::groups::{GroupId, Groups};
use super::order::{ENDED, Order};
use crate::footprint::Footprints;
use crate::lower::code::BarrierOp;
use crate::trace::{Access, AddressKind, Run, Sync, Time};

/// The later accesses that are tried against one that is in flight, in case the first are harmless.
const MOST_MEETINGS: usize = 4;

/// An access of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub wave: usize,
    pub index: usize,
}

/// The accesses of one wave between two of its barrier instructions. Never empty.
#[derive(Clone)]
pub struct Segment {
    wave: usize,
    accesses: Range<usize>,
    start: Time,
    epoch: usize,
    group: GroupId,
}

/// A launch under some set of barriers.
pub struct Phases<'a> {
    pub run: &'a Run,
    pub syncs: Vec<Vec<Sync>>,
    pub order: Order,
    segments: Vec<Vec<Segment>>,
}

/// An access that is still in flight when another may issue.
#[derive(Clone, Copy, Debug)]
pub struct Overtaking {
    pub pending: Event,
    pub later: Event,
    /// When, in the pending access's wave, it has to be complete.
    pub due: Time,
}

impl std::ops::Index<Event> for Run {
    type Output = Access;

    fn index(&self, event: Event) -> &Access {
        &self.waves[event.wave].accesses[event.index]
    }
}

impl Segment {
    fn events(&self) -> impl Iterator<Item = Event> + Clone + use<> {
        let wave = self.wave;
        self.accesses.clone().map(move |index| Event { wave, index })
    }
}

impl<'a> Phases<'a> {
    pub fn new(
        run: &'a Run,
        syncs: Vec<Vec<Sync>>,
        groups: &mut Groups,
        footprints: &Footprints,
    ) -> Phases<'a> {
        let order = Order::new(&syncs);
        let mut segments = vec![Vec::new(); syncs.len()];
        for (wave, trace) in run.waves.iter().enumerate() {
            let last = order.stuck[wave].map_or(Time::MAX, |row| row.0);
            let mut first = 0;
            for end in syncs[wave].iter().map(|sync| sync.time).filter(|&time| time < last).chain([last]) {
                let accesses =
                    first..first + trace.accesses[first..].iter().take_while(|it| it.issued < end).count();
                first = accesses.end;
                if let members @ [head, ..] = &trace.accesses[accesses.clone()] {
                    let (start, group) = (head.issued, groups.of(members.iter(), footprints));
                    segments[wave].push(Segment {
                        wave,
                        accesses,
                        start,
                        epoch: order.epoch(wave, start),
                        group,
                    });
                }
            }
            groups.effort += (trace.accesses.len() / 4 + syncs[wave].len() * syncs.len()) as u64;
        }
        Phases { run, syncs, order, segments }
    }

    fn known(&self, segment: &Segment, other: usize) -> Time {
        self.order.clock(segment.wave, segment.epoch)[other]
    }

    /// The pairs of segments that no barrier orders and that `is_wanted` takes by their groups, the earliest first.
    pub fn segment_pairs(&self, mut is_wanted: impl FnMut(GroupId, GroupId) -> bool) -> Vec<[&Segment; 2]> {
        let (mut pairs, mut rests) = (Vec::new(), Vec::new());
        for (wave, own) in self.segments.iter().enumerate() {
            // Of each later wave, the segments that are not before the present one. Clocks never go back.
            rests.clear();
            rests.extend(self.segments[wave + 1..].iter().map(Vec::as_slice));
            for a in own {
                let clock = self.order.clock(wave, a.epoch);
                for (rest, &known) in rests.iter_mut().zip(&clock[wave + 1..]) {
                    *rest = &rest[rest.iter().take_while(|b| b.start < known).count()..];
                    let concurrent = rest.iter().take_while(|b| self.known(b, wave) < a.start);
                    pairs.extend(concurrent.filter(|b| is_wanted(a.group, b.group)).map(|b| [a, b]));
                }
            }
        }
        pairs.sort_by_key(|pair| pair.map(|segment| segment.epoch).into_iter().max());
        pairs
    }

    /// The first of each kind among some events, that conflict with a group.
    fn suspects(
        &self,
        events: impl Iterator<Item = Event>,
        group: GroupId,
        groups: &mut Groups,
        footprints: &Footprints,
    ) -> Vec<Event> {
        let mut seen = FxHashSet::default();
        let distinct = events.filter(|&event| seen.insert((self.run[event].inst, self.run[event].footprint)));
        let suspects =
            distinct.filter(|&event| groups.conflicts_with(group, &self.run[event], footprints)).collect();
        groups.effort += 8 * seen.len() as u64;
        suspects
    }

    pub fn conflict(&self, a: Event, b: Event, footprints: &Footprints) -> bool {
        let (a, b) = (&self.run[a], &self.run[b]);
        a.footprint.may_overlap(&b.footprint)
            && a.kind.conflicts_with(b.kind)
            && footprints.overlap(a.footprint, b.footprint).next().is_some()
    }

    /// The accesses of two segments that conflict with the other segment, in the order of their times.
    pub fn suspects_in(
        &self,
        [a, b]: [&Segment; 2],
        groups: &mut Groups,
        footprints: &Footprints,
    ) -> Vec<Event> {
        let mut events = self.suspects(a.events(), b.group, groups, footprints);
        events.extend(self.suspects(b.events(), a.group, groups, footprints));
        events.sort_by_key(|&event| self.run[event].issued);
        events
    }

    /// For each access of two segments whose address is not known, an access of the other that it may conflict with.
    pub fn unknown_pairs(&self, [a, b]: [&Segment; 2]) -> impl Iterator<Item = [Event; 2]> {
        [(a, b), (b, a)].into_iter().flat_map(move |(own, other)| {
            let unknown = own.events().filter(|&event| self.run[event].address == AddressKind::Data);
            unknown.filter_map(move |event| {
                Some([
                    event,
                    other.events().find(|&it| self.run[it].kind.conflicts_with(self.run[event].kind))?,
                ])
            })
        })
    }

    /// The accesses that are in flight at a signal, and that another wave meets beyond that barrier.
    pub fn across_barriers(&self, groups: &mut Groups, footprints: &Footprints) -> Vec<Overtaking> {
        let mut found = Vec::new();
        for a in self.segments.iter().flatten() {
            let later = &self.syncs[a.wave][self.syncs[a.wave].partition_point(|sync| sync.time < a.start)..];
            let signals = later.iter().filter(|sync| sync.op == BarrierOp::Signal).map(|sync| sync.time);
            for due in signals {
                let pending = a.events().filter(|&event| self.run[event].finished > due);
                if pending.clone().next().is_none() || groups.effort > crate::limits::JUDGE_EFFORT {
                    break;
                }
                let group = groups.of(pending.clone().map(|event| &self.run[event]), footprints);
                groups.effort += a.accesses.len() as u64 / 4;
                for others in
                    self.segments.iter().filter(|others| others.first().is_some_and(|b| b.wave != a.wave))
                {
                    let others = &others[others.partition_point(|b| self.known(b, a.wave) < due)..];
                    for b in others.iter().take_while(|b| self.known(b, a.wave) == due && due != ENDED) {
                        if groups.conflict(group, b.group) {
                            let pending: Vec<_> = pending.clone().collect();
                            let later = |offset| Event { wave: b.wave, index: b.accesses.start + offset };
                            let met = self.meetings(&pending, group, b, groups, footprints).iter();
                            found.extend(met.map(|&(index, offset)| Overtaking {
                                pending: pending[index],
                                later: later(offset),
                                due,
                            }));
                        }
                    }
                }
            }
        }
        found
    }

    /// Positions among the `pending` accesses, which are a group, each with that of an access of a segment that it conflicts with.
    fn meetings<'g>(
        &self,
        pending: &[Event],
        group: GroupId,
        b: &Segment,
        groups: &'g mut Groups,
        footprints: &Footprints,
    ) -> &'g [(usize, usize)] {
        if !groups.meetings.contains_key(&(group, b.group)) {
            let (later, mut pairs) = (self.suspects(b.events(), group, groups, footprints), Vec::new());
            for (index, &pending) in pending.iter().enumerate() {
                let met = later.iter().filter(|&&later| self.conflict(pending, later, footprints));
                pairs.extend(met.take(MOST_MEETINGS).map(|later| (index, later.index - b.accesses.start)));
            }
            groups.effort += (pending.len() * later.len()) as u64;
            groups.meetings.insert((group, b.group), pairs);
        }
        let pairs = &groups.meetings[&(group, b.group)];
        groups.effort += 4 * pairs.len() as u64;
        pairs
    }

    /// The accesses that are in flight when their own wave touches their bytes through another queue.
    pub fn within_waves(&self, groups: &mut Groups, footprints: &Footprints) -> Vec<Overtaking> {
        let mut found = Vec::new();
        for (wave, trace) in self.run.waves.iter().enumerate() {
            let Some(first) = trace.accesses.first() else { continue };
            if trace.accesses.iter().all(|access| access.queue.keeps_order_with(first.queue)) {
                continue;
            }
            let is_known = |row: &(usize, &Access)| row.1.address != AddressKind::Data;
            for (index, access) in trace.accesses.iter().enumerate().filter(is_known) {
                let during = trace
                    .accesses
                    .iter()
                    .enumerate()
                    .skip(index + 1)
                    .take_while(|row| row.1.issued < access.finished);
                let pending = Event { wave, index };
                let others = during.filter(|row| {
                    !row.1.queue.keeps_order_with(access.queue) && row.1.issued > access.issued
                });
                let others = others
                    .filter(is_known)
                    .inspect(|_| groups.effort += 1)
                    .map(|row| Event { wave, index: row.0 });
                let met =
                    others.filter(|&later| self.conflict(pending, later, footprints)).take(MOST_MEETINGS);
                found.extend(met.map(|later| Overtaking { pending, later, due: self.run[later].issued }));
                if groups.effort > crate::limits::JUDGE_EFFORT {
                    return found;
                }
            }
        }
        found
    }
}
