//! Coalescing: joins the registers that copies connect into groups, where their live ranges do not interfere.
//! Two ranges may overlap where they hold the same value.
//!
//! A group is as wide as its widest register, which leads it. Each other one lies at an offset in that, and
//! the leader's units have the segments of all.

use wavefence_isa::Target;

use super::liveness::{LiveRange, Liveness, Segment};
use crate::build::alignment;
use crate::code::{Code, Life, Unit};

#[derive(Default)]
pub struct Coalescer {
    /// For each unit, the one that it has been joined to, or itself.
    joined: Vec<Unit>,
    /// The copies within one bank that are left.
    pub copies: Vec<[Unit; 2]>,
}

impl Coalescer {
    pub fn coalesce(&mut self, code: &Code, target: &Target, liveness: &mut Liveness) {
        self.joined.clear();
        self.joined.extend((0..code.owners.len() as u32).map(Unit));
        self.copies.clear();
        for &ends in &liveness.copies {
            if !self.try_coalesce(code, target, &mut liveness.ranges, ends) {
                self.copies.push(ends);
            }
        }
        for &unit in liveness.copies.as_flattened() {
            for unit in code[unit].units.iter() {
                self.joined[unit.index()] = self.leading(unit);
            }
        }
    }

    /// The leader's unit that stands for a unit.
    pub fn leading(&self, mut unit: Unit) -> Unit {
        while self.joined[unit.index()] != unit {
            unit = self.joined[unit.index()];
        }
        unit
    }

    /// That of each unit that there was when the groups were made.
    pub fn all_leading(&self) -> impl ExactSizeIterator<Item = Unit> {
        self.joined.iter().map(|&unit| self.leading(unit))
    }

    fn try_coalesce(
        &mut self,
        code: &Code,
        target: &Target,
        segments: &mut [LiveRange],
        ends: [Unit; 2],
    ) -> bool {
        let [mut inner, mut outer] = ends.map(|unit| self.leading(unit));
        if code.owners[inner.index()] == code.owners[outer.index()] {
            return inner == outer;
        }
        let size = |unit: Unit| (code[unit].units.len, segments[unit.index()].len());
        if size(inner) > size(outer) {
            (inner, outer) = (outer, inner);
        }
        let (member, leader) = (&code[inner], &code[outer]);
        let Some(offset) = (outer.0 - leader.units.first.0).checked_sub(inner.0 - member.units.first.0)
        else {
            return false;
        };
        let (offset, len) = (offset as usize, usize::from(member.units.len));
        let pairs = member.units.iter().zip(leader.units.iter().skip(offset));
        let is_possible = member.fixed.is_none()
            && leader.fixed.is_none()
            && (member.life == leader.life && member.life != Life::Whole)
            && offset + len <= leader.units.len.into()
            && offset.is_multiple_of(alignment(target, member.bank, len))
            && pairs.clone().all(|(from, to)| are_compatible(&segments[from.index()], &segments[to.index()]));
        if is_possible {
            for (from, to) in pairs {
                self.joined[from.index()] = to;
                std::mem::take(&mut segments[from.index()])
                    .into_iter()
                    .for_each(|segment| insert(&mut segments[to.index()], segment));
            }
        }
        is_possible
    }
}

/// The segments that share a position with one.
fn overlapping(all: &[Segment], segment: &Segment) -> std::ops::Range<usize> {
    let first = all.partition_point(|other| other.end <= segment.start);
    first..first + all[first..].iter().take_while(|other| other.start < segment.end).count()
}

fn are_compatible(a: &[Segment], b: &[Segment]) -> bool {
    let (few, many) = if a.len() < b.len() { (a, b) } else { (b, a) };
    few.iter()
        .all(|segment| many[overlapping(many, segment)].iter().all(|other| other.value == segment.value))
}

fn insert(all: &mut LiveRange, mut segment: Segment) {
    let covered = overlapping(all, &segment);
    if covered.is_empty() {
        return all.insert(covered.start, segment);
    }
    segment.start = segment.start.min(all[covered.start].start);
    segment.end = segment.end.max(all[covered.end - 1].end);
    all[covered.start] = segment;
    if covered.len() > 1 {
        all.drain(covered.start + 1..covered.end);
    }
}
