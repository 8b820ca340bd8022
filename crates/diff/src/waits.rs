//! The waits that differ in each gap between two steady points.

use std::ops::Range;

use wavefence_isa::Counter;

use crate::Spot;
use crate::judge::Pair;
use crate::outline::{Function, Pause};
use crate::subsequence::{Keys, align, key};

/// A wait that is gone and an equal one that is new are one that has moved, within this many points.
const FARTHEST_MOVE: usize = 4;

/// One wait of each text, or of one alone.
pub struct Slot<'a> {
    pub old: Option<&'a Pause>,
    pub new: Option<&'a Pause>,
    /// The line in each text that a wait which it lacks would stand before.
    pub lines: [u32; 2],
    /// The second text's steady points on both sides of the first text's wait.
    pub gap: Range<usize>,
    pub has_moved: bool,
}

impl Slot<'_> {
    pub fn differs(&self) -> bool {
        self.has_moved || self.old.map(|it| it.wait) != self.new.map(|it| it.wait)
    }

    /// Whether the first text's wait did something on this counter, at its place, that the second's does not.
    pub fn is_weaker_on(&self, counter: Counter) -> bool {
        let [old, new] = [self.old, self.new].map(|pause| pause.and_then(|it| it.wait.get(counter)));
        old.is_some_and(|old| self.has_moved || new.is_none_or(|new| new > old))
    }

    pub fn weaker_counters(&self) -> impl Iterator<Item = Counter> {
        self.old.into_iter().flat_map(|it| it.wait.iter()).map(|it| it.0).filter(|&it| self.is_weaker_on(it))
    }

    pub fn spots(&self) -> [Spot; 2] {
        let spot = |pause: Option<&Pause>, line| {
            pause.map_or(Spot { line, text: String::new() }, |it| it.spot.clone())
        };
        [spot(self.old, self.lines[0]), spot(self.new, self.lines[1])]
    }
}

impl<'a> Pair<'a> {
    /// Every wait of both texts, in order.
    pub fn slots(&self) -> Vec<Slot<'a>> {
        let steady = &self.pairing.steady;
        let ends = steady[1..].iter().copied().chain([(self.old.points.len(), self.new.points.len())]);
        let mut slots: Vec<Slot> = Vec::new();
        for (&start, end) in steady.iter().zip(ends) {
            let (old, new) = (between(self.old, start.0..end.0), between(self.new, start.1..end.1));
            let [left, right] = [old, new].map(|side| side.iter().map(keys).collect::<Vec<_>>());
            let mut from = (0, 0);
            for to in align(&left, &right).into_iter().chain([(old.len(), new.len())]) {
                let lines =
                    [line_of(self.old, old.get(to.0), end.0), line_of(self.new, new.get(to.1), end.1)];
                let removed = old[from.0..to.0].iter().map(|it| (Some(it), None));
                let added = new[from.1..to.1].iter().map(|it| (None, Some(it)));
                let paired = old.get(to.0).zip(new.get(to.1)).map(|(old, new)| (Some(old), Some(new)));
                for (old, new) in removed.chain(added).chain(paired) {
                    add(&mut slots, Slot { old, new, lines, gap: start.1..end.1, has_moved: false });
                }
                from = (to.0 + 1, to.1 + 1);
            }
        }
        slots
    }
}

pub fn between(function: &Function, points: Range<usize>) -> &[Pause] {
    let [from, to] =
        [points.start, points.end].map(|point| function.pauses.partition_point(|it| it.next <= point));
    &function.pauses[from..to]
}

/// Equal waits first, then those on the same counters, then any.
fn keys(pause: &Pause) -> Keys {
    let counters = pause.wait.iter().fold(0_u32, |all, (counter, _)| all | 1 << counter as u32);
    [Some(key(pause.wait)), Some(counters.into()), Some(0), None]
}

fn line_of(function: &Function, pause: Option<&Pause>, point: usize) -> u32 {
    pause.map_or(&function.points[point.min(function.points.len() - 1)].spot, |it| &it.spot).line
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
