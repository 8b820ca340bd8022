//! What keeps a wait from being called harmless, though no set of accesses in flight has grown.
//!
//! Those sets are joined over all paths, and have one entry for all iterations of a loop. So an access that a weaker
//! wait no longer retires can hide behind one that was in flight already. Here it is traced forward from the wait.

use rustc_hash::FxHashSet;
use wavefence_isa::{Counter, Event};
use wavefence_waitcnt::{SharedSet, Unfinished};

use crate::Verdict;
use crate::judge::{Pair, Ruling};
use crate::order::{LostOrder, synchronizes};
use crate::outline::{Function, Kind, Pending, WaitGroup};
use crate::waits::{Slot, between};

/// The points that may be visited for all the waits of one function.
const MOST_STEPS: usize = 4_000_000;
/// How many points past a weaker wait a new access is looked for.
const FARTHEST_REPLACEMENT: usize = 64;

impl Function {
    /// Whether an entry in flight may stand for several accesses: of several iterations, or of code that is not shown.
    fn is_summary(&self, pending @ (point, _): Pending) -> bool {
        let point = &self.points[point];
        point.kind == Kind::Entry || point.kind == Kind::Call || point.in_flight.contains(pending)
    }

    /// The points that may come next, each with the waits on the path.
    fn after(&self, point: usize) -> Vec<(usize, &[WaitGroup])> {
        let block = self.points[point].block;
        let below = self.points.get(point + 1).map(|_| (point + 1, between(self, point..point + 1)));
        if self.points.get(point + 1).is_some_and(|next| next.block == block) {
            return below.into_iter().collect();
        }
        let first_of = |to: usize| (self.points.partition_point(|it| it.block < to), &[][..]);
        let paths = self.successors[block]
            .iter()
            .filter_map(|&to| if to == block + 1 { below } else { Some(first_of(to)) });
        paths.filter(|&(point, _)| point < self.points.len()).collect()
    }
}

impl Pair<'_> {
    /// `steps` counts the work on this function.
    pub fn doubt(&self, slot: &Slot, steps: &mut usize) -> Option<Ruling> {
        let old = slot.old?;
        let mut gravest = self.replacements(slot, old);
        for (own, counter) in self.no_longer_retired(slot, old) {
            if *steps > MOST_STEPS {
                return Some(
                    Verdict::Unproven.because("following what it waited for is past the limit of work"),
                );
            }
            let loss = self.pairing.of_old[own].and_then(|it| self.follow((it, counter), slot, old, steps));
            gravest = gravest.into_iter().chain(loss).min();
        }
        gravest
            .map(|loss| self.overlap(loss))
            .or_else(|| Some(Verdict::Unproven.because(self.blind_spot(slot, old)?)))
    }

    /// Those of the first text's accesses that the second text lacks.
    fn lost(&self, accesses: &Unfinished) -> impl Iterator<Item = Pending> {
        let lost = accesses.sets().map(|(counter, set)| (counter, set.without(&self.paired[0])));
        lost.flat_map(|(counter, set)| set.iter().map(|it| (it as usize, counter)).collect::<Vec<_>>())
    }

    /// What the first text's wait may have completed, and the second's may not.
    fn no_longer_retired(&self, slot: &Slot, old: &WaitGroup) -> Vec<Pending> {
        let mut found = Vec::new();
        for (counter, count) in old.wait.iter() {
            let pending = || {
                old.pending.on(counter).into_iter().flat_map(SharedSet::iter).map(|it| (it as usize, counter))
            };
            // With fewer accesses in a loop, the same count lets more iterations stay in flight.
            let has_fewer =
                || self.lost(&old.pending).any(|it @ (_, own)| own == counter && self.old.is_summary(it));
            if !(slot.is_weaker_on(counter) || count > 0 && has_fewer()) {
                continue;
            }
            // Among accesses that finish in any order a count completes some, though it does not say which.
            let is_vague = pending().count() > count.into() && old.retires.on(counter).is_none();
            let is_summary = |it @ (point, _): Pending| {
                self.old.is_summary(it)
                    || self.pairing.of_old[point].is_some_and(|new| self.new.is_summary((new, counter)))
            };
            found.extend(pending().filter(|&it| is_vague || old.retires.contains(it) || is_summary(it)));
        }
        found
    }

    /// The gravest point that an access of the second text can reach in flight, from where the wait was.
    fn follow(
        &self,
        pending @ (earlier, _): Pending,
        slot: &Slot,
        old: &WaitGroup,
        steps: &mut usize,
    ) -> Option<LostOrder> {
        let (mut seen, mut worklist, mut gravest) =
            (FxHashSet::default(), vec![slot.gap.start], None::<LostOrder>);
        while let Some(from) = worklist.pop() {
            for (later, waits) in self.new.after(from) {
                *steps += 1;
                let point = &self.new.points[later];
                let is_in_flight = point.kind == Kind::Join
                    || point.kind == Kind::Entry
                    || point.in_flight.contains(pending);
                let is_in_gap = slot.gap.contains(&later) && later != slot.gap.start;
                if waits.iter().any(|it| it.retires.contains(pending))
                    || !(is_in_flight || is_in_gap)
                    || !seen.insert(later)
                {
                    continue;
                }
                let was_above = is_in_gap && self.pairing.of_new[later].is_some_and(|it| it < old.next);
                let loss = self.loss(earlier, later).filter(|_| is_in_flight && !was_above);
                gravest = gravest.into_iter().chain(loss).min();
                worklist.push(later);
            }
        }
        gravest
    }

    /// The gravest case in which a new access replaces one that was waited for, or comes between a release and its wait.
    fn replacements(&self, slot: &Slot, old: &WaitGroup) -> Option<LostOrder> {
        let has_lost_access = self.lost(&old.retires).next().is_some();
        let ahead = slot.gap.start + 1..self.new.points.len();
        let is_near = |&later: &usize| {
            later <= slot.gap.end
                || has_lost_access && slot.differs() && later <= slot.gap.end + FARTHEST_REPLACEMENT
        };
        let losses = |later: usize| {
            let point = &self.new.points[later];
            let is_lost = move |&(counter, _): &(Counter, &SharedSet)| {
                let was_drained =
                    self.pairing.of_new[later] == Some(old.next) && old.wait.get(counter) == Some(0);
                has_lost_access && slot.is_weaker_on(counter) || was_drained && synchronizes(point)
            };
            let gravest =
                move |new: SharedSet| new.iter().filter_map(|it| self.loss(it as usize, later)).min();
            point
                .in_flight
                .sets()
                .filter(is_lost)
                .filter_map(move |(_, set)| gravest(set.without(&self.paired[1])))
        };
        ahead.take_while(is_near).flat_map(losses).min()
    }

    /// What a weaker wait may have done that the model of the queues does not know.
    fn blind_spot(&self, slot: &Slot, old: &WaitGroup) -> Option<String> {
        let (previous, next) = (&self.old.points[old.next - 1], self.old.points.get(old.next));
        slot.weaker_counters().find_map(|counter| {
            if previous.event == Some(Event::UncountedInvalidate) && matches!(counter, Counter::Vm | Counter::Vs) {
                Some("it followed an invalidate, and the references disagree on whether this counter counts that".into())
            } else if counter == Counter::X && next.is_some_and(|it| it.kind == Kind::Access && synchronizes(it)) {
                Some("it kept an earlier access from being replayed after an atomic or volatile one".into())
            } else if old.pending.on(counter).is_some() || counter == Counter::X {
                let fault = self.new.faults.iter().find(|fault| fault.counter == Some(counter))?;
                Some(format!("line {} races on {}, and one race can hide another", fault.spot.line, counter.name()))
            } else {
                None
            }
        })
    }
}
