//! The order of memory that the second text has lost: by overlap, or by a move.

use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_isa::Event;
use wavefence_waitcnt::Unfinished;

use crate::Verdict;
use crate::judge::Pair;
use crate::outline::{Function, Kind, Pending, Point};
use crate::subsequence::Match;

/// The steps that may be spent on one function's moves and paths.
pub const MOST_WORK: usize = 40_000_000;

/// Two points of the second text, of which `later` may no longer wait for `earlier`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LostOrder {
    pub verdict: Verdict,
    pub later: usize,
    pub earlier: usize,
}

/// Whether a fence or an atomic shows in the instruction, or may stand behind it.
pub fn synchronizes(point: &Point) -> bool {
    (point.kind != Kind::Access && !point.calls_plain_code) || point.is_atomic || point.bits.is_coherent()
}

/// No fence keeps the scalar cache coherent, so what is read through it is taken not to change.
pub fn is_constant(point: &Point) -> bool {
    point.event == Some(Event::ScalarLoad) && !synchronizes(point)
}

/// What it means that `earlier` may not be over when `later` starts. `None` where no other wave can tell.
/// `was_awaited` says that `earlier` had a wait of its own in the first text.
fn severity(earlier: &Point, later: &Point, was_awaited: bool) -> Option<Verdict> {
    if matches!(later.kind, Kind::Entry | Kind::Join | Kind::Branch | Kind::End)
        || matches!(earlier.kind, Kind::Join | Kind::Branch | Kind::End | Kind::Return)
        || earlier.is_private
        || later.is_private
    {
        return None;
    }
    let only_reads = |it: &Point| {
        matches!(it.event, Some(Event::Invalidate | Event::UncountedInvalidate))
            || it.kind == Kind::Access && !it.writes && it.event != Some(Event::Message)
    };
    if is_constant(earlier) || is_constant(later) {
        return (!only_reads(earlier) || !only_reads(later)).then_some(Verdict::Unproven);
    }
    let may_order = synchronizes(earlier) || synchronizes(later) || (earlier.writes && was_awaited);
    Some(if may_order { Verdict::MayRace } else { Verdict::Unproven })
}

impl Pair<'_> {
    pub fn loss(&self, earlier: usize, later: usize) -> Option<LostOrder> {
        let was_awaited = self.pairing.of_new[earlier].is_none_or(|it| self.old.points[it].is_awaited);
        severity(&self.new.points[earlier], &self.new.points[later], was_awaited).map(|verdict| LostOrder {
            verdict,
            later,
            earlier,
        })
    }

    /// For each access of the first text that had finished at some point and now may not have, the gravest case.
    /// `None` past the limit of work.
    pub fn overlaps(&self) -> Option<FxHashMap<Pending, LostOrder>> {
        let (mut losses, mut work) = (FxHashMap::<Pending, LostOrder>::default(), 0);
        // What is in flight in the second text alone, by its points. Only what changes between two points is looked at.
        let mut alone = FxHashSet::<Pending>::default();
        let nothing = Unfinished::default();
        let mut last = [&nothing; 2];
        for (later, point) in self.new.points.iter().enumerate() {
            let Some(old_later) = self.pairing.of_new[later].filter(|_| !point.in_flight.is_empty()) else {
                continue;
            };
            let here @ [old, new] = [&self.old.points[old_later].in_flight, &point.in_flight];
            for side in 0..2 {
                let changes = [here[side].without(last[side]), last[side].without(here[side])];
                for (own, counter) in changes.iter().flat_map(Unfinished::iter) {
                    work += 1;
                    let pair = if side == 0 {
                        Some(own).zip(self.pairing.of_old[own])
                    } else {
                        self.pairing.of_new[own].zip(Some(own))
                    };
                    let Some((old_earlier, earlier)) = pair else { continue };
                    if new.contains((earlier, counter)) && !old.contains((old_earlier, counter)) {
                        alone.insert((earlier, counter));
                    } else {
                        alone.remove(&(earlier, counter));
                    }
                }
            }
            last = here;
            work += alone.len();
            (work < MOST_WORK).then_some(())?;
            alone.retain(|&(earlier, counter)| {
                let Some(old_earlier) = self.pairing.of_new[earlier] else { return false };
                let has_overtaken = earlier < later && old_earlier > old_later;
                let Some(loss) = self.loss(earlier, later).filter(|_| !has_overtaken) else {
                    return !self.new.points[earlier].is_private;
                };
                let gravest = losses.entry((old_earlier, counter)).or_insert(loss);
                *gravest = loss.min(*gravest);
                // No later point can be graver than this.
                gravest.verdict != Verdict::MayRace
            });
        }
        Some(losses)
    }

    /// For each moved point of the second text, the gravest pair that has changed places. `None` past the limit.
    pub fn reversals(&self) -> Option<Vec<(usize, LostOrder)>> {
        let (mut old_paths, mut new_paths) = (Paths::new(self.old), Paths::new(self.new));
        let (mut found, mut work) = (Vec::<(usize, LostOrder)>::new(), 0);
        for &Match { old, new } in &self.pairing.moved {
            let mut gravest = None::<LostOrder>;
            for (old_other, new_other) in self.pairing.of_old.iter().enumerate() {
                let Some(new_other) = new_other.filter(|&it| (it < new) != (old_other < old)) else {
                    continue;
                };
                let (first, second) = (old.min(old_other), old.max(old_other));
                let (earlier, later) = (new.max(new_other), new.min(new_other));
                let [was_first, was_second] = [first, second].map(|index| &self.old.points[index]);
                let was_ordered = synchronizes(was_first)
                    || synchronizes(was_second)
                    || was_second.in_flight.sets().all(|(_, set)| !set.contains(first as u32));
                if was_ordered
                    && let Some(loss) =
                        self.loss(earlier, later).filter(|it| gravest.is_none_or(|old| *it < old))
                    && old_paths.precedes(first, second)
                    && new_paths.precedes(later, earlier)
                {
                    gravest = Some(loss);
                }
            }
            found.extend(
                gravest.filter(|&it| found.iter().all(|&(_, other)| other != it)).map(|it| (new, it)),
            );
            work += self.old.points.len() + found.len();
            (work + old_paths.work + new_paths.work < MOST_WORK).then_some(())?;
        }
        Some(found)
    }
}

/// Reachability between a function's blocks, kept for each block that was asked about.
struct Paths<'a> {
    function: &'a Function,
    reached: FxHashMap<usize, Vec<bool>>,
    work: usize,
}

impl<'a> Paths<'a> {
    fn new(function: &'a Function) -> Paths<'a> {
        Paths { function, reached: FxHashMap::default(), work: 0 }
    }

    fn search(&mut self, from: usize) -> Vec<bool> {
        let successors = &self.function.successors;
        let (mut is_reached, mut worklist) = (vec![false; successors.len()], vec![from]);
        self.work += successors.len();
        while let Some(block) = worklist.pop() {
            if !std::mem::replace(&mut is_reached[block], true) {
                worklist.extend(&successors[block]);
            }
        }
        is_reached
    }

    fn reaches(&mut self, from: usize, to: usize) -> bool {
        if !self.reached.contains_key(&from) {
            let is_reached = self.search(from);
            self.reached.insert(from, is_reached);
        }
        self.reached[&from][to]
    }

    /// Whether a path leads from `first` to `second`, which stands below it. A new block layout alone does not change that.
    fn precedes(&mut self, first: usize, second: usize) -> bool {
        let [from, to] = [first, second].map(|point| self.function.points[point].block);
        from == to || self.reaches(from, to)
    }
}
