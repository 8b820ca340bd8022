//! Puts each group in the lowest registers that are free wherever it is live.

use wavefence_isa::RegFile;

use super::VCC;
use super::groups::Groups;
use super::liveness::{Liveness, Segment, Segments};
use crate::abi::{Frame, Preserved};
use crate::build::{Builder, alignment};
use crate::code::{Arg, Bank, Code, Life, Reg, Trait, Unit, Units};

const UNPLACED: u16 = u16::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Wide groups first, and then as they begin. This uses few registers, and stops at the first failure.
    Compact,
    /// The groups that spilling would cost most come first.
    ByDensity,
}

/// For each register of a bank, a bit for each position at which it is taken.
#[derive(Default)]
struct Rows {
    bits: Vec<u64>,
    width: usize,
    /// For each 64 positions, a bit for each row that is taken at all of them.
    full: Vec<[u64; 4]>,
}

#[derive(Default)]
pub struct Assigner {
    banks: [Rows; 3],
    /// One row, with the positions at which calls destroy registers.
    calls: Rows,
    /// For each register that leads a group, the number of its first physical one.
    places: Vec<u16>,
    is_mask: Vec<bool>,
    has_hints: Vec<bool>,
    /// Both directions of each copy that is left, between units of leaders, in order.
    hints: Vec<[Unit; 2]>,
    queue: Vec<(u64, u32)>,
}

/// What one function's registers must keep to.
struct Rules<'a> {
    b: &'a Builder<'a>,
    segments: &'a [Segments],
    counts: [u16; 3],
    reserved_sgprs: u128,
    across_calls: Option<Preserved>,
    /// Using these costs a save.
    costly: Option<Preserved>,
}

/// The first and the last word that a segment lies in, each with the segment's bits there.
#[inline]
fn ends(segment: &Segment) -> [(usize, u64); 2] {
    let (start, last) = (segment.start as usize, segment.end as usize - 1);
    let (low, high) = (!0 << (start % 64), !0 >> (63 - last % 64));
    if start / 64 == last / 64 {
        [(start / 64, low & high); 2]
    } else {
        [(start / 64, low), (last / 64, high)]
    }
}

impl Rows {
    fn reset(&mut self, positions: usize) {
        self.bits.clear();
        self.width = positions / 64 + 1;
        self.full.clear();
        self.full.resize(self.width, [0; 4]);
    }

    #[inline]
    fn is_free(&self, row: u16, segments: &[Segment]) -> bool {
        let Some(bits) = self.bits.get(usize::from(row) * self.width..).filter(|bits| !bits.is_empty())
        else {
            return true;
        };
        segments.iter().map(ends).all(|[(first, low), (last, high)]| {
            bits[first] & low | bits[last] & high == 0 && (first + 1..last).all(|word| bits[word] == 0)
        })
    }

    fn take(&mut self, row: u16, segments: &[Segment]) {
        let start = usize::from(row) * self.width;
        if self.bits.len() <= start {
            self.bits.resize(start + self.width, 0);
        }
        let mut mark = |word: usize, mask| {
            self.bits[start + word] |= mask;
            if self.bits[start + word] == !0 {
                self.full[word][usize::from(row / 64)] |= 1 << (row % 64);
            }
        };
        for [(first, low), (last, high)] in segments.iter().map(ends) {
            mark(first, low);
            (first + 1..=last).for_each(|word| mark(word, if word == last { high } else { !0 }));
        }
    }

    /// The lowest row that is not plainly taken within a segment, and that `accepts` gives a result for.
    fn find<T>(&self, segment: &Segment, end: u16, mut accepts: impl FnMut(u16) -> Option<T>) -> Option<T> {
        let [(low, _), (high, _)] = ends(segment);
        for (part, first) in (0..4).zip([0, 64, 128, 192]) {
            let mut free =
                !(self.full[low][part] | self.full[(low + high) / 2][part] | self.full[high][part]);
            while free != 0 {
                let row = first + free.trailing_zeros() as u16;
                if row >= end {
                    return None;
                }
                if let Some(found) = accepts(row) {
                    return Some(found);
                }
                free &= free - 1;
            }
        }
        None
    }

    fn is_taken(&self, row: u16, position: u32) -> bool {
        let word = self.bits.get(usize::from(row) * self.width + position as usize / 64);
        word.is_some_and(|word| word >> (position % 64) & 1 == 1)
    }
}

impl Assigner {
    /// Returns the leaders of the groups that found no room.
    pub fn assign(
        &mut self,
        b: &Builder,
        frame: &Frame,
        groups: &Groups,
        liveness: &Liveness,
        order: Order,
    ) -> Vec<u32> {
        let (code, segments) = (&b.code, &liveness.segments[..]);
        self.reset(code, groups);
        self.make_queue(code, groups, segments, order);
        // A callable function cannot know whether its kernel, or another callee of that, has AGPRs.
        let has_agprs = !frame.is_entry()
            || frame.needs.registers[Bank::Accumulator as usize] > 0
            || self.queue.iter().any(|&(_, index)| code.regs[index as usize].bank == Bank::Accumulator);
        let rules = Rules {
            b,
            segments,
            counts: [frame.limits.sgprs, frame.limits.vgprs(has_agprs), frame.limits.agprs],
            reserved_sgprs: frame.reserved_sgprs(b),
            across_calls: frame.across_calls,
            costly: (!frame.is_entry()).then(|| Preserved::by(frame.convention)),
        };
        let queue = std::mem::take(&mut self.queue);
        let leaders = || queue.iter().map(|&(_, index)| (index, &code.regs[index as usize]));
        for (index, reg) in leaders() {
            if let Some(range) = reg.fixed {
                self.place(
                    &rules,
                    index,
                    if range.file == RegFile::Vcc { VCC + range.first } else { range.first },
                );
            }
        }
        // Arguments and results stay where the convention has them, if they can.
        for (index, reg) in leaders().filter(|(_, reg)| order == Order::Compact && reg.fixed.is_none()) {
            if let Some(number) = self.hinted(&rules, reg) {
                self.place(&rules, index, number);
            }
        }
        let mut left = Vec::new();
        for (index, reg) in leaders() {
            if self.places[index as usize] != UNPLACED {
                continue;
            }
            match self.hinted(&rules, reg).or_else(|| self.lowest(&rules, reg, self.is_mask[index as usize]))
            {
                Some(number) => self.place(&rules, index, number),
                None => left.push(index),
            }
            if order == Order::Compact && !left.is_empty() {
                break;
            }
        }
        self.queue = queue;
        left
    }

    pub fn number(&self, code: &Code, groups: &Groups, unit: Unit) -> u16 {
        self.number_of_leading(code, groups.leading(code, unit)).unwrap_or(0)
    }

    fn number_of_leading(&self, code: &Code, unit: Unit) -> Option<u16> {
        let place = self.places[code.owners[unit.index()] as usize];
        (place != UNPLACED).then(|| place + (unit.0 - code[unit].units.first.0) as u16)
    }

    fn reset(&mut self, code: &Code, groups: &Groups) {
        self.banks.iter_mut().chain([&mut self.calls]).for_each(|rows| rows.reset(2 * code.insts.len()));
        for (_, at) in code.insts.iter().zip(0..).filter(|(inst, _)| inst.traits.contains(Trait::Call)) {
            self.calls.take(0, &[Segment { start: 2 * at + 1, end: 2 * at + 2, value: 0 }]);
        }
        self.places.clear();
        self.places.resize(code.regs.len(), UNPLACED);
        self.is_mask.clear();
        self.is_mask.resize(code.regs.len(), false);
        for reg in code.regs.iter().filter(|reg| reg.is_mask) {
            let leader = groups.leading(code, reg.units.first);
            self.is_mask[code.owners[leader.index()] as usize] = code[leader].units.len == reg.units.len;
        }
        self.hints.clear();
        self.has_hints.clear();
        self.has_hints.resize(code.regs.len(), false);
        for ends in &groups.copies {
            let [to, from] = ends.map(|unit| groups.leading(code, unit));
            self.hints.extend([[to, from], [from, to]]);
            [to, from].into_iter().for_each(|unit| self.has_hints[code.owners[unit.index()] as usize] = true);
        }
        self.hints.sort_unstable();
    }

    fn make_queue(&mut self, code: &Code, groups: &Groups, segments: &[Segments], order: Order) {
        let mut uses = vec![0u64; if order == Order::ByDensity { code.regs.len() } else { 0 }];
        for block in code.blocks.iter().filter(|_| order == Order::ByDensity) {
            for units in code.insts_of(block).iter().flat_map(|inst| code.args(inst)).filter_map(Arg::units) {
                uses[code.owners[groups.leading(code, units.first).index()] as usize] +=
                    u64::from(units.len) << (2 * block.depth.min(6));
            }
        }
        self.queue.clear();
        for (reg, index) in code.regs.iter().zip(0..) {
            let all = || reg.units.iter().map(|unit| &segments[unit.index()]);
            let Some(start) = all().filter_map(|segments| Some(segments.first()?.start)).min() else {
                continue;
            };
            let compact = u64::from(!reg.units.len) << 32 | u64::from(start);
            let key = match (reg.life, order) {
                (Life::Whole, _) => 0,
                (Life::Brief, _) | (_, Order::Compact) => compact,
                (Life::Usual, Order::ByDensity) => {
                    let length: u64 =
                        all().flatten().map(|segment| u64::from(segment.end - segment.start)).sum();
                    (1 << 40) + (length << 16) / uses[index as usize].max(1)
                }
            };
            self.queue.push((key, index));
        }
        self.queue.sort_unstable();
    }

    fn place(&mut self, rules: &Rules, index: u32, number: u16) {
        let reg = &rules.b.code.regs[index as usize];
        self.places[index as usize] = number;
        for (unit, row) in reg.units.iter().zip(number..) {
            self.banks[reg.bank as usize].take(row, &rules.segments[unit.index()]);
        }
    }

    /// A place at which one of its copies vanishes.
    fn hinted(&self, rules: &Rules, reg: &Reg) -> Option<u16> {
        let Units { first, len } = reg.units;
        if !self.has_hints[rules.b.code.owners[first.index()] as usize] {
            return None;
        }
        let hints = self.hints[self.hints.partition_point(|hint| hint[0] < first)..].iter();
        let align = alignment(&rules.b.target, reg.bank, len.into());
        hints
            .take_while(|hint| hint[0].0 < first.0 + u32::from(len))
            .filter_map(|&[own, other]| {
                self.number_of_leading(&rules.b.code, other)?.checked_sub((own.0 - first.0) as u16)
            })
            .find(|&number| {
                usize::from(number).is_multiple_of(align)
                    && number + u16::from(len) <= rules.counts[reg.bank as usize]
                    && self.fits(rules, reg, number)
            })
    }

    fn lowest(&self, rules: &Rules, reg: &Reg, is_mask: bool) -> Option<u16> {
        if is_mask && self.fits(rules, reg, VCC) {
            return Some(VCC);
        }
        let len = u16::from(reg.units.len);
        let align = alignment(&rules.b.target, reg.bank, len.into()) as u16;
        let starts = reg
            .units
            .iter()
            .zip(0..)
            .filter_map(|(unit, at)| Some((at, rules.segments[unit.index()].first()?)));
        let (at, segment) = starts.min_by_key(|row| row.1.start)?;
        let (rows, end) =
            (&self.banks[reg.bank as usize], (rules.counts[reg.bank as usize] + 1 + at).saturating_sub(len));
        let is_costly = |number: u16| {
            rules.costly.is_some_and(|costly| (number..number + len).any(|it| costly.has(reg.bank, it)))
        };
        let find = |costly: bool| {
            rows.find(segment, end, |row| {
                let number = row
                    .checked_sub(at)
                    .filter(|number| number & (align - 1) == 0 && !rows.is_taken(row, segment.start))?;
                (is_costly(number) == costly && self.fits(rules, reg, number)).then_some(number)
            })
        };
        find(false).or_else(|| rules.costly.and_then(|_| find(true)))
    }

    fn fits(&self, rules: &Rules, reg: &Reg, number: u16) -> bool {
        reg.units.iter().zip(number..).all(|(unit, row)| {
            let segments = &rules.segments[unit.index()];
            self.banks[reg.bank as usize].is_free(row, segments)
                && !(reg.bank == Bank::Scalar && rules.reserved_sgprs >> row & 1 == 1)
                && rules
                    .across_calls
                    .is_none_or(|preserved| preserved.has(reg.bank, row) || self.calls.is_free(0, segments))
        })
    }
}
