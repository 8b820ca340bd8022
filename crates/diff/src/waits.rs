//! The waits that differ in each gap between two anchors.

use std::ops::Range;

use wavefence_isa::Counter;

use crate::Spot;
use crate::judge::Pair;
use crate::outline::{Function, WaitGroup};
use crate::subsequence::{Keys, Match, align, key};

/// A removed wait and an equal added one count as a move, if they are within this many points.
const FARTHEST_MOVE: usize = 4;

/// One wait of each text, or of one alone.
pub struct Slot<'a> {
    pub old: Option<&'a WaitGroup>,
    pub new: Option<&'a WaitGroup>,
    /// The line in each text that a wait which it lacks would stand before.
    pub lines: [u32; 2],
    /// The second text's anchors on both sides of the first text's wait.
    pub gap: Range<usize>,
    pub has_moved: bool,
}

impl Slot<'_> {
    pub fn differs(&self) -> bool {
        self.has_moved || self.old.map(|it| it.wait) != self.new.map(|it| it.wait)
    }

    /// Whether the first text's wait did something on this counter, at its place, that the second's does not.
    pub fn is_weaker_on(&self, counter: Counter) -> bool {
        let [old, new] = [self.old, self.new].map(|group| group.and_then(|it| it.wait.get(counter)));
        old.is_some_and(|old| self.has_moved || new.is_none_or(|new| new > old))
    }

    pub fn weaker_counters(&self) -> impl Iterator<Item = Counter> {
        self.old
            .into_iter()
            .flat_map(|it| it.wait.iter())
            .map(|(counter, _)| counter)
            .filter(|&it| self.is_weaker_on(it))
    }

    pub fn spots(&self) -> [Spot; 2] {
        let spot = |group: Option<&WaitGroup>, line| {
            group.map_or(Spot { line, text: String::new() }, |it| it.spot.clone())
        };
        [spot(self.old, self.lines[0]), spot(self.new, self.lines[1])]
    }
}

impl<'a> Pair<'a> {
    /// Every wait of both texts, in order.
    pub fn slots(&self) -> Vec<Slot<'a>> {
        let anchors = &self.pairing.anchors;
        let ends = anchors[1..]
            .iter()
            .copied()
            .chain([Match { old: self.old.points.len(), new: self.new.points.len() }]);
        let mut slots: Vec<Slot> = Vec::new();
        for (&start, end) in anchors.iter().zip(ends) {
            let (old, new) = (between(self.old, start.old..end.old), between(self.new, start.new..end.new));
            let [left, right] = [old, new].map(|side| side.iter().map(keys).collect::<Vec<_>>());
            let mut from = Match::default();
            for to in align(&left, &right).into_iter().chain([Match { old: old.len(), new: new.len() }]) {
                let lines = [
                    line_of(self.old, old.get(to.old), end.old),
                    line_of(self.new, new.get(to.new), end.new),
                ];
                let removed = old[from.old..to.old].iter().map(|it| (Some(it), None));
                let added = new[from.new..to.new].iter().map(|it| (None, Some(it)));
                let paired = old.get(to.old).zip(new.get(to.new)).map(|(old, new)| (Some(old), Some(new)));
                for (old, new) in removed.chain(added).chain(paired) {
                    add(&mut slots, Slot { old, new, lines, gap: start.new..end.new, has_moved: false });
                }
                from = to.next();
            }
        }
        slots
    }
}

/// The waits that stand after the first of these points, and before the one that ends the range.
pub fn between(function: &Function, points: Range<usize>) -> &[WaitGroup] {
    let [from, to] =
        [points.start, points.end].map(|point| function.waits.partition_point(|it| it.next <= point));
    &function.waits[from..to]
}

/// Equal waits first, then those on the same counters, then any.
fn keys(group: &WaitGroup) -> Keys {
    let counters = group.wait.iter().fold(0_u32, |all, (counter, _)| all | 1 << counter as u32);
    [Some(key(group.wait)), Some(counters.into()), Some(0), None]
}

fn line_of(function: &Function, group: Option<&WaitGroup>, point: usize) -> u32 {
    group.map_or(&function.points[point.min(function.points.len() - 1)].spot, |it| &it.spot).line
}

fn add<'a>(slots: &mut Vec<Slot<'a>>, slot: Slot<'a>) {
    if let Some(last) =
        slots.last_mut().filter(|last| slot.gap.start.saturating_sub(last.gap.end) < FARTHEST_MOVE)
    {
        match (last.old, last.new, slot.old, slot.new) {
            (Some(old), None, None, Some(new)) if old.wait == new.wait => {
                (last.new, last.has_moved) = (Some(new), true);
                return;
            }
            (None, Some(new), Some(old), None) if old.wait == new.wait => {
                *last = Slot { new: Some(new), has_moved: true, ..slot };
                return;
            }
            _ => {}
        }
    }
    slots.push(slot);
}
