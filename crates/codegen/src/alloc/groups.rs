//! Joins the registers that copies connect, where they never hold different values at once.
//!
//! A group is as wide as its widest register, which leads it. Each other one lies at an offset in that, and
//! the leader's units have the segments of all.

use wavefence_isa::Target;

use super::liveness::{Liveness, Segment, Segments};
use crate::build::alignment;
use crate::code::{Arg, Code, Life, Op, Unit};

#[derive(Default)]
pub struct Groups {
    /// For each register, the unit that its first unit has been joined to, or that unit itself.
    joined: Vec<Unit>,
    /// The copies within one bank that are left.
    pub copies: Vec<[Unit; 2]>,
    pub unit_count: usize,
}

impl Groups {
    pub fn join(&mut self, code: &Code, target: &Target, liveness: &mut Liveness) {
        self.joined.clear();
        self.joined.extend(code.regs.iter().map(|reg| reg.units.first));
        self.copies.clear();
        self.unit_count = code.owners.len();
        for inst in code.insts.iter().filter(|inst| inst.op == Op::Copy) {
            if let &[Arg::Reg { units: to, .. }, Arg::Reg { units: from, .. }] = code.args(inst)
                && code[to.first].bank == code[from.first].bank
                && !self.try_join(code, target, &mut liveness.segments, [to.first, from.first])
            {
                self.copies.push([to.first, from.first]);
            }
        }
        for (index, reg) in code.regs.iter().enumerate() {
            self.joined[index] = self.leading(code, reg.units.first);
        }
    }

    /// The leader's unit that stands for a unit.
    #[inline]
    pub fn leading(&self, code: &Code, mut unit: Unit) -> Unit {
        loop {
            let owner = code.owners[unit.index()] as usize;
            let (first, joined) = (code.regs[owner].units.first, self.joined[owner]);
            if joined == first {
                return unit;
            }
            unit = Unit(joined.0 + (unit.0 - first.0));
        }
    }

    fn try_join(&mut self, code: &Code, target: &Target, segments: &mut [Segments], ends: [Unit; 2]) -> bool {
        let [mut inner, mut outer] = ends.map(|unit| self.leading(code, unit));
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
            && pairs.clone().all(|(from, to)| agree(&segments[from.index()], &segments[to.index()]));
        if is_possible {
            self.joined[code.owners[inner.index()] as usize] = leader.units.at(offset);
            for (from, to) in pairs {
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

fn agree(a: &[Segment], b: &[Segment]) -> bool {
    let (few, many) = if a.len() < b.len() { (a, b) } else { (b, a) };
    few.iter()
        .all(|segment| many[overlapping(many, segment)].iter().all(|other| other.value == segment.value))
}

fn insert(all: &mut Segments, mut segment: Segment) {
    let covered = overlapping(all, &segment);
    for other in all.drain(covered.clone()) {
        (segment.start, segment.end) = (segment.start.min(other.start), segment.end.max(other.end));
    }
    all.insert(covered.start, segment);
}
