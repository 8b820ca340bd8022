//! The paths between accesses that led through a barrier or a cache operation, and no longer do.
//!
//! Each kind of fence is taken in turn. From each paired point the second text is walked, back edges included, up to
//! the next fence or paired point. If the first text has each such step without a fence too, it has each chain of them.

use std::collections::VecDeque;
use std::ops::Range;

use crate::Verdict;
use crate::bits::BitChange;
use crate::judge::Pair;
use crate::order::{MOST_WORK, is_constant, synchronizes};
use crate::outline::{Function, Kind, Point};
use crate::subsequence::Match;
use crate::waits::Slot;

/// The most waits that are examined for one branch.
const MOST_SKIPPED: usize = 64;

/// Points of the second text: `from` now reaches `to` without passing `fence`.
pub struct Bypass {
    pub verdict: Verdict,
    pub fence: usize,
    pub from: usize,
    pub to: usize,
}

pub struct SkippedWait {
    pub slot: usize,
    /// A point of the second text.
    pub branch: usize,
}

impl Point {
    pub fn is_fence(&self) -> bool {
        matches!(self.kind, Kind::Cache | Kind::Barrier)
    }

    /// Whether a fence gives it an order that another wave can see.
    pub fn is_shared(&self) -> bool {
        !matches!(self.kind, Kind::Join | Kind::Branch) && !self.is_private && !is_constant(self)
    }

    fn is_exit(&self) -> bool {
        matches!(self.kind, Kind::End | Kind::Return)
    }
}

impl Function {
    /// The points of each block.
    fn blocks(&self) -> Vec<Range<usize>> {
        let start = |block: usize| self.points.partition_point(|it| it.block < block);
        (0..self.successors.len()).map(|block| start(block)..start(block + 1)).collect()
    }

    /// The first point where a branch leads, if that is in this function.
    fn destination(&self, branch: usize) -> Option<usize> {
        let block = self.points[branch].block;
        let to = self.successors[block].iter().copied().max_by_key(|&to| to != block + 1)?;
        Some(self.points.partition_point(|it| it.block < to))
    }

    /// Each block's loop depth, counting only loops that hold a fence or an atomic. A loop is a back edge's range of blocks.
    fn fenced_depths(&self) -> Vec<i32> {
        let mut latches = vec![None; self.successors.len()];
        for (block, successors) in self.successors.iter().enumerate() {
            successors.iter().filter(|&&to| to <= block).for_each(|&to| latches[to] = Some(block));
        }
        let orders = |it: &&Point| it.is_fence() || it.kind == Kind::Access && synchronizes(it);
        let fenced: Vec<_> = self.points.iter().filter(orders).map(|it| it.block).collect();
        let mut depths = vec![0; latches.len() + 1];
        for (head, latch) in latches.into_iter().enumerate() {
            let first = fenced.get(fenced.partition_point(|&it| it < head));
            if let Some(latch) = latch.filter(|latch| first.is_some_and(|it| it <= latch)) {
                depths[head] += 1;
                depths[latch + 1] -= 1;
            }
        }
        (1..depths.len()).for_each(|block| depths[block] += depths[block - 1]);
        depths
    }
}

impl Pair<'_> {
    fn has_same_flow(&self) -> bool {
        let is_in_place = |at: &Match| self.old.points[at.old].block == self.new.points[at.new].block;
        self.old.successors == self.new.successors
            && self.pairing.moved.is_empty()
            && self.pairing.anchors.iter().all(is_in_place)
    }

    /// Whether each branch has a counterpart. Conditions are not compared, so a second path around a fence can be
    /// seen only from the branch that takes it.
    fn keeps_branches(&self) -> bool {
        [(self.old, &self.pairing.of_old), (self.new, &self.pairing.of_new)].iter().all(|(side, partners)| {
            side.points
                .iter()
                .zip(*partners)
                .all(|(point, partner)| point.kind != Kind::Branch || partner.is_some())
        })
    }

    /// The waits that a branch used to lead to, and now jumps over with work in flight.
    pub fn skipped_waits(&self, slots: &[Slot]) -> Vec<SkippedWait> {
        let Pair { old, new, pairing, .. } = self;
        if !self.keeps_branches() {
            return Vec::new();
        }
        let kept: Vec<_> = (slots.iter().enumerate().filter(|(_, slot)| !slot.has_moved))
            .filter_map(|(index, slot)| Some((index, slot.old?, slot.new?)))
            .collect();
        let mut found = Vec::new();
        for &Match { old: first, new: second } in
            pairing.anchors.iter().filter(|at| old.points[at.old].kind == Kind::Branch)
        {
            let (Some(was), Some(is)) = (old.destination(first), new.destination(second)) else { continue };
            let Some(landing) = new.points[is..].iter().take(MOST_SKIPPED).find(|it| it.kind != Kind::Join)
            else {
                continue;
            };
            let is_carried =
                |pending| [&new.points[second], landing].iter().all(|it| it.in_flight.contains(pending));
            let below = kept[kept.partition_point(|(_, old, _)| old.next <= was)..].iter().take(MOST_SKIPPED);
            let skipped = below
                .take_while(|(.., new)| new.next <= is)
                .find(|(.., new)| new.retires.iter().any(is_carried));
            found.extend(skipped.map(|&(slot, ..)| SkippedWait { slot, branch: second }));
        }
        found
    }

    /// One for each fence that a path no longer passes. `None` past the limit of work.
    pub fn bypasses(&self) -> Option<Vec<Bypass>> {
        let Pair { old, new, pairing, .. } = self;
        if self.has_same_flow() {
            return Some(Vec::new());
        }
        let keeps_branches = self.keeps_branches();
        let blocks = [old.blocks(), new.blocks()];
        let mut left: Vec<_> = (0..old.points.len())
            .filter(|&it| old.points[it].is_fence() && pairing.of_old[it].is_some())
            .collect();
        let (mut found, mut work) = (Vec::new(), 0);
        while let Some(sort) = left.first().map(|&it| &old.points[it]) {
            let own: Vec<_> = left
                .extract_if(.., |it| (old.points[*it].keys, old.points[*it].bits) == (sort.keys, sort.bits))
                .collect();
            let is_as_good = |it: &Point| {
                it.keys == sort.keys
                    && matches!(sort.bits.change_to(it.bits), None | Some(BitChange::Wider | BitChange::Hint))
            };
            let mut stops: Vec<_> = new.points.iter().map(is_as_good).collect();
            own.iter().filter_map(|&it| pairing.of_old[it]).for_each(|it| stops[it] = true);
            work += 8 * (old.points.len() + new.points.len());
            let paths = |fences| Reachability::new(old, &blocks[0], fences);
            let mut walk = Walk {
                pair: self,
                blocks: &blocks[1],
                stops,
                free: paths(&own),
                back: paths(&own),
                any: paths(&[]),
                work,
            };
            let count = found.len();
            walk.all(Verdict::MayRace, Point::is_shared, &mut found)?;
            if keeps_branches && found.len() == count {
                walk.all(Verdict::Unproven, |it| it.is_shared() || it.kind == Kind::Branch, &mut found)?;
            }
            work = walk.spent();
        }
        Some(found)
    }

    /// The second text's accesses that were repeated with a fence or an atomic, and have left that loop.
    pub fn moved_out_of_loops(&self) -> Vec<usize> {
        let depths = [self.old.fenced_depths(), self.new.fenced_depths()];
        let has_left = |&new: &usize| {
            let point = &self.new.points[new];
            point.kind == Kind::Access
                && point.is_shared()
                && self.pairing.of_new[new]
                    .is_some_and(|old| depths[1][point.block] < depths[0][self.old.points[old].block])
        };
        (0..self.new.points.len()).filter(has_left).collect()
    }
}

/// The second text, walked for one kind of fence.
struct Walk<'a> {
    pair: &'a Pair<'a>,
    blocks: &'a [Range<usize>],
    /// For each point, whether it is such a fence.
    stops: Vec<bool>,
    /// In the first text: the paths without a fence from where the walk began, those back to there, and all paths.
    free: Reachability<'a>,
    back: Reachability<'a>,
    any: Reachability<'a>,
    work: usize,
}

impl Walk<'_> {
    fn spent(&self) -> usize {
        self.work + self.free.work + self.back.work + self.any.work
    }

    fn all(&mut self, verdict: Verdict, counts: fn(&Point) -> bool, found: &mut Vec<Bypass>) -> Option<()> {
        let Pair { new, pairing, .. } = self.pair;
        let mut seen = vec![usize::MAX; self.blocks.len()];
        for (from, start) in new.points.iter().enumerate() {
            let Some(old_from) = pairing.of_new[from] else { continue };
            if !counts(start) || self.stops[from] || start.is_exit() {
                continue;
            }
            let mut worklist = vec![(start.block, from + 1)];
            'paths: while let Some((block, first)) = worklist.pop() {
                self.work += 1;
                (self.spent() < MOST_WORK).then_some(())?;
                for to in first..self.blocks[block].end {
                    self.work += 1;
                    let (point, partner) = (&new.points[to], pairing.of_new[to]);
                    if self.stops[to] {
                        continue 'paths;
                    }
                    let goal = match partner {
                        _ if point.is_exit() => Goal::Exit,
                        Some(old_to) if counts(point) && to != 0 => Goal::Point(old_to),
                        _ => continue,
                    };
                    // The two were only reordered, between the same fences.
                    if let Goal::Point(old_to) = goal
                        && from < to
                        && old_to < old_from
                        && self.back.reaches(old_to, Goal::Point(old_from))
                    {
                        continue;
                    }
                    if self.free.reaches(old_from, goal) {
                        // A conditional return is not the end of the path.
                        if point.is_exit() { continue } else { continue 'paths }
                    }
                    if self.any.reaches(old_from, goal) {
                        let fence = self.free.obstacle(old_from, goal).and_then(|it| pairing.of_old[it]);
                        found.extend(fence.map(|fence| Bypass { verdict, fence, from, to }));
                        break 'paths;
                    }
                }
                for &next in &new.successors[block] {
                    if std::mem::replace(&mut seen[next], from) != from {
                        worklist.push((next, self.blocks[next].start));
                    }
                }
            }
        }
        Some(())
    }
}

#[derive(Clone, Copy)]
enum Goal {
    Point(usize),
    /// Any exit of the function.
    Exit,
}

/// Reachability without passing a fence. The breadth-first search runs only as far as a query needs, and the next
/// query from the same block resumes it.
struct Reachability<'a> {
    function: &'a Function,
    blocks: &'a [Range<usize>],
    /// Sorted.
    fences: &'a [usize],
    /// The block whose end the search began at, and the search's number.
    origin: Option<usize>,
    search: usize,
    /// For each block, the last search that reached its start.
    reached: Vec<usize>,
    worklist: VecDeque<usize>,
    has_exit: bool,
    nearest_fence: Option<usize>,
    work: usize,
}

impl<'a> Reachability<'a> {
    fn new(function: &'a Function, blocks: &'a [Range<usize>], fences: &'a [usize]) -> Reachability<'a> {
        Reachability {
            function,
            blocks,
            fences,
            origin: None,
            search: 0,
            reached: vec![0; blocks.len()],
            worklist: VecDeque::new(),
            has_exit: false,
            nearest_fence: None,
            work: blocks.len(),
        }
    }

    fn fence_in(&self, points: Range<usize>) -> Option<usize> {
        self.fences
            .get(self.fences.partition_point(|&it| it < points.start))
            .copied()
            .filter(|&it| it < points.end)
    }

    fn leave(&mut self, block: usize) {
        self.has_exit |= self.function.points[self.blocks[block].clone()].last().is_some_and(Point::is_exit);
        for &next in &self.function.successors[block] {
            if std::mem::replace(&mut self.reached[next], self.search) != self.search {
                self.worklist.push_back(next);
            }
        }
    }

    fn reaches(&mut self, from: usize, goal: Goal) -> bool {
        let points = &self.function.points;
        let origin = points[from].block;
        self.work += 2;
        if let Goal::Point(to) = goal {
            if from < to && points[to].block == origin {
                return self.fence_in(from + 1..to).is_none();
            } else if self.fence_in(self.blocks[points[to].block].start..to).is_some() {
                return false;
            }
        }
        if self.fence_in(from + 1..self.blocks[origin].end).is_some() {
            return false;
        }
        if self.origin.replace(origin) != Some(origin) {
            (self.search, self.has_exit, self.nearest_fence) = (self.search + 1, false, None);
            self.worklist.clear();
            self.leave(origin);
        }
        loop {
            match goal {
                Goal::Point(to) if self.reached[points[to].block] == self.search => return true,
                Goal::Exit if self.has_exit => return true,
                _ => self.work += 2,
            }
            let Some(block) = self.worklist.pop_front() else { return false };
            match self.fence_in(self.blocks[block].clone()) {
                Some(fence) => self.nearest_fence = self.nearest_fence.or(Some(fence)),
                None => self.leave(block),
            }
        }
    }

    /// A fence that blocks the path, just after `reaches` has failed.
    fn obstacle(&self, from: usize, goal: Goal) -> Option<usize> {
        let block = |point: usize| &self.blocks[self.function.points[point].block];
        let above_goal = || match goal {
            Goal::Point(to) => self.fence_in(block(to).start..to),
            Goal::Exit => None,
        };
        self.fence_in(from + 1..block(from).end).or_else(above_goal).or(self.nearest_fence)
    }
}
