//! First fit: puts each coalesced group in the lowest registers that are free throughout its live range.

use wavefence_isa::{RegFile, RegRange};

use super::VCC;
use super::coalesce::Coalescer;
use super::liveness::{LiveRange, Liveness, Segment};
use crate::abi::{Frame, Preserved};
use crate::build::{Builder, alignment};
use crate::code::{Arg, Bank, Code, InstFlag, Life, Reg, Unit, Units};

const UNPLACED: u16 = u16::MAX;
/// An entry of the queue has a register's index in so many bits, and above them its rank.
const INDEX_BITS: u32 = 28;
/// The low bits of a rank are the start of the live range.
const START_BITS: u32 = 27;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Wide groups first, and then by the start of their live ranges. This uses few registers, and stops at the first failure.
    Compact,
    /// The groups that spilling would cost most come first.
    BySpillWeight,
}

/// For each register of a bank, a bit for each position at which it is taken.
#[derive(Default)]
struct Occupancy {
    /// A row is empty until something is taken in it.
    rows: Vec<Vec<u64>>,
    /// For each 64 positions, a bit for each row that is taken at all of them.
    full: Vec<[u64; 4]>,
}

#[derive(Default)]
pub struct Assigner {
    banks: [Occupancy; 3],
    /// One row, with the positions at which calls destroy registers.
    calls: Occupancy,
    /// For each unit of a leader, the number of its physical register.
    places: Vec<u16>,
    /// These two are for each register that leads a group.
    is_mask: Vec<bool>,
    has_hints: Vec<bool>,
    /// Both directions of each copy that is left, between units of leaders, in order.
    hints: Vec<[Unit; 2]>,
    queue: Vec<u64>,
}

/// What one function's registers must keep to.
struct Constraints<'a> {
    b: &'a Builder<'a>,
    segments: &'a [LiveRange],
    counts: [u16; 3],
    reserved_sgprs: u128,
    across_calls: Option<Preserved>,
    /// These are callee-saved, so using one costs a save.
    costly: Option<Preserved>,
}

/// The first and the last word that a segment lies in, each with the segment's bits there.
fn ends(segment: &Segment) -> [(usize, u64); 2] {
    let (start, last) = (segment.start as usize, segment.end as usize - 1);
    let (low, high) = (!0 << (start % 64), !0 >> (63 - last % 64));
    if start / 64 == last / 64 {
        [(start / 64, low & high); 2]
    } else {
        [(start / 64, low), (last / 64, high)]
    }
}

impl Occupancy {
    fn reset(&mut self, positions: usize) {
        self.rows.iter_mut().for_each(Vec::clear);
        self.full.clear();
        self.full.resize(positions / 64 + 1, [0; 4]);
    }

    #[inline(always)] // Saves 31,000 calls on a kernel of 14,000 lines.
    fn is_free(&self, row: u16, segments: &[Segment]) -> bool {
        let Some(bits) = self.rows.get(usize::from(row)).filter(|bits| !bits.is_empty()) else { return true };
        for segment in segments {
            let [(first, low), (last, high)] = ends(segment);
            if bits[first] & low != 0
                || last > first
                    && (bits[last] & high != 0 || bits[first + 1..last].iter().any(|&word| word != 0))
            {
                return false;
            }
        }
        true
    }

    #[inline(always)] // Saves 15,000 calls on a kernel of 14,000 lines.
    fn take(&mut self, row: u16, segments: &[Segment]) {
        if self.rows.get(usize::from(row)).is_none_or(Vec::is_empty) {
            self.open(row.into());
        }
        let bits = &mut self.rows[usize::from(row)][..];
        let mut mark = |word: usize, mask| {
            bits[word] |= mask;
            if bits[word] == !0 {
                self.full[word][usize::from(row / 64)] |= 1 << (row % 64);
            }
        };
        for [(first, low), (last, high)] in segments.iter().map(ends) {
            mark(first, low);
            if last > first {
                (first + 1..last).for_each(|word| mark(word, !0));
                mark(last, high);
            }
        }
    }

    #[cold]
    fn open(&mut self, row: usize) {
        self.rows.resize_with(self.rows.len().max(row + 1), Vec::new);
        self.rows[row].resize(self.full.len(), 0);
    }

    /// The lowest row from `least` on that is not plainly taken within a segment.
    fn candidate(&self, segment: &Segment, least: u16) -> Option<u16> {
        let (low, high) = (segment.start as usize / 64, (segment.end as usize - 1) / 64);
        let mut row = usize::from(least);
        while row < 256 {
            let part = row / 64;
            let full = self.full[low][part] | self.full[(low + high) / 2][part] | self.full[high][part];
            match !full >> (row % 64) {
                0 => row = 64 * (part + 1),
                free => return Some((row as u32 + free.trailing_zeros()) as u16),
            }
        }
        None
    }
}

impl Assigner {
    /// Returns the leaders of the groups that found no room.
    pub fn assign(
        &mut self,
        b: &Builder,
        frame: &Frame,
        coalescer: &Coalescer,
        liveness: &Liveness,
        order: Order,
    ) -> Vec<u32> {
        let (code, segments) = (&b.code, &liveness.ranges[..]);
        self.reset(code, coalescer);
        self.make_queue(code, coalescer, segments, order);
        let queue = std::mem::take(&mut self.queue);
        let indices = queue.iter().map(|entry| (entry % (1 << INDEX_BITS)) as usize);
        let leaders = || indices.clone().map(|index| (index, &code.regs[index]));
        // A callable function cannot know whether its kernel, or another callee of that, has AGPRs.
        let has_agprs = !frame.is_entry()
            || frame.needs.registers[Bank::Accumulator as usize] > 0
            || leaders().any(|(_, reg)| reg.bank == Bank::Accumulator);
        let constraints = Constraints {
            b,
            segments,
            counts: [frame.limits.sgprs, frame.limits.vgprs(has_agprs), frame.limits.agprs],
            reserved_sgprs: frame.reserved_sgprs(b),
            across_calls: frame.across_calls,
            costly: (!frame.is_entry()).then(|| Preserved::by(frame.convention)),
        };
        for (_, reg) in leaders() {
            if let Some(range) = reg.fixed {
                self.place(
                    &constraints,
                    reg,
                    if range.file == RegFile::Vcc { VCC + range.first } else { range.first },
                );
            }
        }
        // Arguments and results stay where the convention has them, if they can.
        for (index, reg) in leaders().filter(|_| order == Order::Compact) {
            if self.has_hints[index]
                && reg.fixed.is_none()
                && let Some(number) = self.hinted(&constraints, reg)
            {
                self.place(&constraints, reg, number);
            }
        }
        let mut left = Vec::new();
        for (index, reg) in leaders() {
            if self.number(reg.units.first).is_some() {
                continue;
            }
            let preferred = self.preferred(&constraints, index);
            // Most have one unit, and the compiler drops the loops over them.
            let is_placed = match reg.units.len {
                1 => self.try_place(&constraints, &Reg { units: reg.units.first.run(1), ..*reg }, preferred),
                _ => self.try_place(&constraints, reg, preferred),
            };
            if !is_placed {
                left.push(index as u32);
                if order == Order::Compact {
                    break;
                }
            }
        }
        self.queue = queue;
        left
    }

    /// The physical register of a leader's unit. That of one that is never live is arbitrary.
    pub fn home(&self, code: &Code, unit: Unit) -> RegRange {
        match (code.bank(unit), self.number(unit).unwrap_or(0)) {
            (Bank::Scalar, number @ VCC..) => RegRange::new(RegFile::Vcc, number - VCC, 1),
            (Bank::Scalar, number) => RegRange::new(RegFile::Sgpr, number, 1),
            (Bank::Vector, number) => RegRange::new(RegFile::Vgpr, number, 1),
            (Bank::Accumulator, number) => RegRange::new(RegFile::Agpr, number, 1),
        }
    }

    fn number(&self, unit: Unit) -> Option<u16> {
        Some(self.places[unit.index()]).filter(|&place| place != UNPLACED)
    }

    fn reset(&mut self, code: &Code, coalescer: &Coalescer) {
        self.banks.iter_mut().chain([&mut self.calls]).for_each(|rows| rows.reset(2 * code.insts.len()));
        for (_, at) in code.insts.iter().zip(0..).filter(|(inst, _)| inst.flags.contains(InstFlag::Call)) {
            self.calls.take(0, &[Segment { start: 2 * at + 1, end: 2 * at + 2, value: 0 }]);
        }
        self.places.clear();
        self.places.resize(code.owners.len(), UNPLACED);
        self.is_mask.clear();
        self.is_mask.resize(code.regs.len(), false);
        for reg in code.regs.iter().filter(|reg| reg.is_mask) {
            let leader = coalescer.leading(reg.units.first);
            self.is_mask[code.owners[leader.index()] as usize] = code[leader].units.len == reg.units.len;
        }
        self.hints.clear();
        self.has_hints.clear();
        self.has_hints.resize(code.regs.len(), false);
        for ends in &coalescer.copies {
            let [to, from] = ends.map(|unit| coalescer.leading(unit));
            self.hints.extend([[to, from], [from, to]]);
            [to, from].into_iter().for_each(|unit| self.has_hints[code.owners[unit.index()] as usize] = true);
        }
        self.hints.sort_unstable();
    }

    fn make_queue(&mut self, code: &Code, coalescer: &Coalescer, segments: &[LiveRange], order: Order) {
        let mut uses = vec![0u64; if order == Order::BySpillWeight { code.regs.len() } else { 0 }];
        for block in code.blocks.iter().filter(|_| order == Order::BySpillWeight) {
            for units in code.insts_of(block).iter().flat_map(|inst| code.args(inst)).filter_map(Arg::units) {
                uses[code.owners[coalescer.leading(units.first).index()] as usize] +=
                    u64::from(units.len) << (2 * block.depth.min(6));
            }
        }
        self.queue.clear();
        self.queue.reserve(code.regs.len());
        for (reg, index) in code.regs.iter().zip(0..) {
            let all = || reg.units.iter().map(|unit| &segments[unit.index()]);
            let Some((_, &Segment { start, .. })) = earliest(segments, reg.units) else { continue };
            let compact =
                u64::from(!reg.units.len) << START_BITS | u64::from(start).min((1 << START_BITS) - 1);
            let key = match (reg.life, order) {
                (Life::Whole, _) => 0,
                (Life::Brief, _) | (_, Order::Compact) => compact,
                (Life::Usual, Order::BySpillWeight) => {
                    let length: u64 =
                        all().flatten().map(|segment| u64::from(segment.end - segment.start)).sum();
                    // Those with one use in half a million positions are all equally cheap to spill.
                    1 << 35 | ((length << 16) / uses[index as usize].max(1)).min((1 << 35) - 1)
                }
            };
            self.queue.push(key << INDEX_BITS | index);
        }
        match order {
            Order::Compact => self.sort_by_start(2 * code.insts.len()),
            Order::BySpillWeight => self.queue.sort_unstable(),
        }
    }

    /// Most groups have one unit, and those are put in order by a counting sort.
    fn sort_by_start(&mut self, positions: usize) {
        let start_of = |entry: u64| ((entry >> INDEX_BITS) ^ (u64::from(!1u8) << START_BITS)) as usize;
        let (mut places, mut others) = (vec![0u32; positions + 1], Vec::new());
        for &entry in &self.queue {
            match places.get_mut(start_of(entry)) {
                Some(count) => *count += 1,
                None => others.push(entry),
            }
        }
        others.sort_unstable();
        places.iter_mut().fold(others.len() as u32, |end, place| end + std::mem::replace(place, end));
        others.resize(self.queue.len(), 0);
        for &entry in &self.queue {
            if let Some(place) = places.get_mut(start_of(entry)) {
                others[*place as usize] = entry;
                *place += 1;
            }
        }
        self.queue = others;
    }

    /// Returns whether there was room.
    #[inline(always)] // Saves 13,000 calls on a kernel of 14,000 lines.
    fn try_place(&mut self, constraints: &Constraints, reg: &Reg, preferred: Option<u16>) -> bool {
        let Some(number) = (if preferred.is_some() { preferred } else { self.lowest(constraints, reg) })
        else {
            return false;
        };
        self.place(constraints, reg, number);
        true
    }

    #[inline(always)] // On the hot path of the inlined functions that it calls.
    fn place(&mut self, constraints: &Constraints, reg: &Reg, number: u16) {
        for (unit, row) in reg.units.iter().zip(number..) {
            self.places[unit.index()] = row;
            self.banks[reg.bank as usize].take(row, &constraints.segments[unit.index()]);
        }
    }

    fn preferred(&self, constraints: &Constraints, index: usize) -> Option<u16> {
        let reg = &constraints.b.code.regs[index];
        let hinted = if self.has_hints[index] { self.hinted(constraints, reg) } else { None };
        hinted.or_else(|| (self.is_mask[index] && self.fits(constraints, reg, VCC)).then_some(VCC))
    }

    /// A register hint: where the group would make one of its copies an identity.
    fn hinted(&self, constraints: &Constraints, reg: &Reg) -> Option<u16> {
        let Units { first, len } = reg.units;
        let hints = self.hints[self.hints.partition_point(|hint| hint[0] < first)..].iter();
        let align = alignment(&constraints.b.target, reg.bank, len.into());
        hints
            .take_while(|hint| hint[0].0 < first.0 + u32::from(len))
            .filter_map(|&[own, other]| self.number(other)?.checked_sub((own.0 - first.0) as u16))
            .find(|&number| {
                usize::from(number).is_multiple_of(align)
                    && number + u16::from(len) <= constraints.counts[reg.bank as usize]
                    && self.fits(constraints, reg, number)
            })
    }

    #[inline(always)] // On the hot path of the inlined functions that it calls.
    fn lowest(&self, constraints: &Constraints, reg: &Reg) -> Option<u16> {
        let (len, rows) = (u16::from(reg.units.len), &self.banks[reg.bank as usize]);
        let align = alignment(&constraints.b.target, reg.bank, len.into()) as u16;
        let (at, segment) = earliest(constraints.segments, reg.units)?;
        let (mut least, mut costly) = (0, None);
        while let Some(row) = rows.candidate(segment, least + at) {
            let number = (row - at + align - 1) & !(align - 1);
            if number + len > constraints.counts[reg.bank as usize] {
                break;
            }
            let is_costly = constraints
                .costly
                .is_some_and(|costly| (number..number + len).any(|it| costly.has(reg.bank, it)));
            if !(is_costly && costly.is_some()) && self.fits(constraints, reg, number) {
                if !is_costly {
                    return Some(number);
                }
                costly = Some(number);
            }
            least = number + align;
        }
        costly
    }

    #[inline(always)] // Saves 29,000 calls on a kernel of 14,000 lines.
    fn fits(&self, constraints: &Constraints, reg: &Reg, number: u16) -> bool {
        for (unit, row) in reg.units.iter().zip(number..) {
            let segments = &constraints.segments[unit.index()];
            if !self.banks[reg.bank as usize].is_free(row, segments)
                || (reg.bank == Bank::Scalar && constraints.reserved_sgprs >> row & 1 == 1)
                || constraints
                    .across_calls
                    .is_some_and(|kept| !kept.has(reg.bank, row) && self.is_live_across_call(segments))
            {
                return false;
            }
        }
        true
    }

    #[inline(never)] // Keeps its hot callers small.
    fn is_live_across_call(&self, segments: &[Segment]) -> bool {
        !self.calls.is_free(0, segments)
    }
}

/// The first segment of some units, and the place among them of the one that has it.
fn earliest(segments: &[LiveRange], units: Units) -> Option<(u16, &Segment)> {
    let mut earliest = None::<(u16, &Segment)>;
    for (unit, at) in units.iter().zip(0..) {
        if let Some(first) = segments[unit.index()].first()
            && earliest.is_none_or(|(_, known)| first.start < known.start)
        {
            earliest = Some((at, first));
        }
    }
    earliest
}
