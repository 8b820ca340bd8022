//! Plain accesses that were merged, split or replaced, so that they have no counterpart to be followed by.
//!
//! The function is cut into regions at whatever may order memory. A merge within one region leaves the amount that
//! it reads and writes the same. A merge across a boundary lowers that of one region, and raises that of another.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wavefence_isa::Event;

use crate::Verdict;
use crate::judge::Pair;
use crate::order::{is_constant, synchronizes};
use crate::outline::{Kind, Point};
use crate::subsequence::Match;
use crate::waits::between;

/// An access of the first text, and one of the second that may do its work at another place or in another way.
pub struct Merge {
    pub verdict: Verdict,
    pub old: usize,
    pub new: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Work {
    Scalar,
    Vector { is_lds: bool, writes: bool },
}

fn work_of(point: &Point) -> Option<Work> {
    if point.kind != Kind::Access || point.is_private || point.has_same_bytes || synchronizes(point) {
        return None;
    }
    let vector = Work::Vector { is_lds: point.event == Some(Event::Lds), writes: point.writes };
    Some(if is_constant(point) { Work::Scalar } else { vector })
}

impl Point {
    fn does_the_work_of(&self, other: &Point) -> bool {
        let work = |it: &Point| (it.keys.class, it.registers, it.element_bytes);
        self.keys.mnemonic == other.keys.mnemonic
            || (self.element_bytes.is_some() && work(self) == work(other))
    }
}

/// The accesses of one kind in one region that the other text has not at the same width.
/// Each array has the first text, then the second.
#[derive(Default)]
struct Balance {
    registers: [usize; 2],
    count: [usize; 2],
    last: [usize; 2],
}

impl Balance {
    /// Whether this side may do more than the other. Registers do not tell a byte from two.
    fn exceeds(&self, side: usize) -> bool {
        let [own, other] = [side, 1 - side];
        self.registers[own] > self.registers[other]
            || self.registers[own] == self.registers[other] && self.count[own] == self.count[other]
    }
}

impl Pair<'_> {
    /// In each text, the points that end a region.
    fn boundaries(&self, has_fence: bool) -> [Vec<usize>; 2] {
        let anchors = &self.pairing.anchors;
        let is_boundary = |&index: &usize| {
            let (old, new) = (&self.old.points[anchors[index].old], &self.new.points[anchors[index].new]);
            let around =
                anchors[index - 1].old..anchors.get(index + 1).map_or(self.old.points.len(), |next| next.old);
            match old.kind {
                Kind::Join | Kind::Branch => has_fence,
                // A fence may be only a wait.
                Kind::Access if !synchronizes(old) => {
                    old.keys.mnemonic == new.keys.mnemonic
                        && old.is_shared()
                        && !between(self.old, around).is_empty()
                }
                _ => true,
            }
        };
        let (old, new) = (1..anchors.len())
            .filter(is_boundary)
            .map(|index| (anchors[index].old, anchors[index].new))
            .unzip();
        [old, new]
    }

    pub fn merges(&self) -> Vec<Merge> {
        let Pair { old, new, pairing, .. } = self;
        let orders =
            |it: &Point| it.is_fence() || matches!(it.kind, Kind::Access | Kind::Call) && synchronizes(it);
        let has_fence = old.points.iter().any(orders);
        let boundaries = self.boundaries(has_fence);
        let region = |side: usize, point: usize| boundaries[side].partition_point(|&it| it < point);

        let mut balances = BTreeMap::<(Work, usize), Balance>::new();
        for (side, own, other, partners) in [(0, old, new, &pairing.of_old), (1, new, old, &pairing.of_new)] {
            for (index, point) in own.points.iter().enumerate() {
                let is_kept = partners[index].is_some_and(|it| other.points[it].does_the_work_of(point));
                let Some(work) = work_of(point).filter(|_| !is_kept) else { continue };
                let balance = balances.entry((work, region(side, index))).or_default();
                balance.registers[side] += point.registers;
                balance.count[side] += 1;
                balance.last[side] = index;
            }
        }
        let gains: BTreeMap<_, _> = balances
            .iter()
            .filter(|(_, balance)| balance.exceeds(1))
            .map(|(&place, it)| (place, it.last[1]))
            .collect();
        let elsewhere = |work: Work, at: usize| {
            let below = gains.range((work, at + 1)..=(work, usize::MAX)).next();
            gains.range((work, 0)..(work, at)).next_back().or(below).map(|(_, &point)| point)
        };
        // For each address, the region and the second text's point of its first and its last access.
        let mut by_address = FxHashMap::<u64, [(usize, usize); 2]>::default();
        for &Match { old: first, new: second } in &pairing.anchors {
            let place = (region(0, first), second);
            by_address.entry(old.points[first].keys.address).or_insert([place; 2])[1] = place;
        }
        let is_invalidate =
            |it: &Point| matches!(it.event, Some(Event::Invalidate | Event::UncountedInvalidate));
        let first_invalidate = old.points.iter().position(is_invalidate);

        let mut found = Vec::new();
        for (&(work, at), balance) in
            balances.iter().filter(|((work, _), it)| *work != Work::Scalar && it.exceeds(0))
        {
            let lost = balance.last[0];
            let is_read = work == Work::Vector { is_lds: false, writes: false };
            let in_place = gains.get(&(Work::Scalar, at)).copied().filter(|_| is_read);
            if let Some(new) = in_place.filter(|_| first_invalidate.is_some_and(|it| it < lost)) {
                found.push(Merge { verdict: Verdict::MayRace, old: lost, new });
                continue;
            }
            let scalar = || {
                in_place.filter(|_| has_fence || at > 0).or(elsewhere(Work::Scalar, at).filter(|_| is_read))
            };
            // The same access on the other side of a boundary may now serve for both.
            let twin = || {
                let places = by_address
                    .get(&old.points[lost].keys.address)
                    .filter(|_| pairing.of_old[lost].is_none())?;
                places.iter().find(|&&(region, _)| region != at).map(|&(_, point)| point)
            };
            let replacement = elsewhere(work, at).or_else(scalar).or_else(twin);
            found.extend(replacement.map(|new| Merge { verdict: Verdict::Unproven, old: lost, new }));
        }
        found
    }
}
