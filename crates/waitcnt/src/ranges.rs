//! The bytes of LDS that each access may touch, as far as constants in the text show.
//!
//! Each register has an interval that holds its value in every active lane. Intervals are united
//! where paths join, and one that a loop widens is forgotten. A VGPR that is written after EXEC has
//! changed may have other values in the lanes that are off, so it is forgotten when EXEC changes again.

use std::ops::RangeInclusive;

use wavefence_isa::{Class, Event, Flow, Modifier, Opcode, Operand, Role, Target};
use wavefence_machine::{Cfg, InstId, Instruction, Program};

use crate::lds;
use wavefence_dataflow::Order;
use wavefence_machine::modes::Banks;
use wavefence_machine::registers::{self, RegUnits, Use};

/// Past this much work the rest of the addresses stay unknown.
const MOST_EFFORT: usize = 8_000_000;

#[derive(Debug, Default)]
pub(crate) struct Ranges {
    /// Sorted by instruction.
    known: Vec<(InstId, Footprint)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overlap {
    Certain,
    None,
    Unknown,
}

/// Each has two parts, since some instructions have two addresses.
#[derive(Clone, Debug)]
struct Footprint {
    /// The bytes that it may touch.
    may: [RangeInclusive<u64>; 2],
    /// Those that it does touch, where its address is one number.
    must: Option<[RangeInclusive<u64>; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Interval {
    low: u32,
    high: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Known {
    unit: u16,
    value: Interval,
    /// Written after EXEC had changed.
    is_masked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Values {
    /// Sorted by unit.
    known: Vec<Known>,
    exec_changed: bool,
}

#[derive(Clone, Copy)]
enum Operation {
    Move,
    /// The immediate has 16 bits.
    MoveShort,
    Add,
    AddShort,
    Subtract,
    Multiply,
    Multiply24,
    ShiftLeft,
    ShiftLeftReversed,
    ShiftRight,
    ShiftRightReversed,
    And,
    Or,
    ShiftAdd,
    AddShift,
    ShiftOr,
    CountLanes,
}

const OPERATIONS: &[(Opcode, Operation)] = {
    use Operation::*;
    const fn row(name: &str, operation: Operation) -> (Opcode, Operation) {
        (Opcode::known(name), operation)
    }
    &[
        row("s_mov_b32", Move),
        row("v_mov_b32", Move),
        row("v_dual_mov_b32", Move),
        row("v_readfirstlane_b32", Move),
        row("s_movk_i32", MoveShort),
        row("s_addk_i32", AddShort),
        row("s_addk_co_i32", AddShort),
        row("s_add_u32", Add),
        row("s_add_i32", Add),
        row("s_add_co_u32", Add),
        row("s_add_co_i32", Add),
        row("v_add_u32", Add),
        row("v_add_co_u32", Add),
        row("v_add_nc_u32", Add),
        row("v_dual_add_nc_u32", Add),
        row("v_add3_u32", Add),
        row("s_sub_u32", Subtract),
        row("s_sub_i32", Subtract),
        row("s_sub_co_u32", Subtract),
        row("s_sub_co_i32", Subtract),
        row("s_mul_i32", Multiply),
        row("v_mul_lo_u32", Multiply),
        row("v_mul_u32_u24", Multiply24),
        row("s_lshl_b32", ShiftLeft),
        row("v_lshlrev_b32", ShiftLeftReversed),
        row("v_dual_lshlrev_b32", ShiftLeftReversed),
        row("s_lshr_b32", ShiftRight),
        row("v_lshrrev_b32", ShiftRightReversed),
        row("s_and_b32", And),
        row("v_and_b32", And),
        row("v_dual_and_b32", And),
        row("s_or_b32", Or),
        row("v_or_b32", Or),
        row("v_or3_b32", Or),
        row("v_lshl_add_u32", ShiftAdd),
        row("v_add_lshl_u32", AddShift),
        row("v_lshl_or_b32", ShiftOr),
        row("v_mbcnt_lo_u32_b32", CountLanes),
        row("v_mbcnt_hi_u32_b32", CountLanes),
    ]
};

const SET_BANKS: Opcode = Opcode::known("s_set_vgpr_msb");
const INDEX_ON: Opcode = Opcode::known("s_set_gpr_idx_on");

impl Ranges {
    pub fn new(program: &Program, cfg: &Cfg, order: &Order) -> Ranges {
        let mut ranges = Ranges::default();
        // With banks or an index the text does not name the VGPRs, so only scalars are followed.
        let hides_vgprs =
            |id| program.form(id).is_some_and(|form| [SET_BANKS, INDEX_ON].contains(&form.opcode()));
        let mut operations = vec![None; Opcode::all().len()];
        OPERATIONS.iter().for_each(|&(opcode, operation)| operations[opcode.index()] = Some(operation));
        let mut walk =
            Walk { program, operations, uses: Vec::new(), follows_vgprs: !program.ids().any(hides_vgprs) };
        let mut starts: Vec<Option<Values>> =
            cfg.ids().map(|id| order.is_root(id).then(Values::default)).collect();
        let mut is_stale = vec![true; cfg.blocks.len()];
        let mut effort = 0;
        while is_stale.contains(&true) {
            for &block in &order.blocks {
                effort += 1;
                let Some(start) = starts[block.index()].as_ref().filter(|_| is_stale[block.index()]) else {
                    continue;
                };
                is_stale[block.index()] = false;
                let mut values = start.clone();
                cfg[block].ids().for_each(|id| walk.step(id, &mut values));
                effort += cfg[block].ids().len() + values.known.len();
                if effort > MOST_EFFORT {
                    return ranges;
                }
                for next in cfg[block].successors() {
                    let old = &mut starts[next.index()];
                    let new = old.as_ref().map_or_else(
                        || values.clone(),
                        |old| old.join(&values, order.goes_back(block, next)),
                    );
                    is_stale[next.index()] |= old.as_ref() != Some(&new);
                    *old = Some(new);
                }
            }
        }
        let is_access =
            |&id: &InstId| program.instruction(id).is_some_and(|inst| lds::access(&inst).is_some());
        for (block, start) in cfg.blocks.iter().zip(starts) {
            let Some(last) = block.ids().rfind(is_access) else { continue };
            let mut values = start.unwrap_or_default();
            for id in block.ids().take_while(|&id| id <= last) {
                let footprint =
                    program.instruction(id).and_then(|inst| values.footprint(&inst, program.target_at(id)));
                ranges.known.extend(footprint.map(|footprint| (id, footprint)));
                walk.step(id, &mut values);
            }
        }
        ranges
    }

    fn get(&self, id: InstId) -> Option<&Footprint> {
        self.known.binary_search_by_key(&id, |row| row.0).ok().map(|index| &self.known[index].1)
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub fn is_known(&self, id: InstId) -> bool {
        self.get(id).is_some()
    }

    pub fn overlap(&self, a: InstId, b: InstId) -> Overlap {
        let (Some(a), Some(b)) = (self.get(a), self.get(b)) else { return Overlap::Unknown };
        let meet = |a: &[RangeInclusive<u64>; 2], b: &[RangeInclusive<u64>; 2]| {
            a.iter().any(|a| b.iter().any(|b| a.start() <= b.end() && b.start() <= a.end()))
        };
        match (&a.must, &b.must) {
            (Some(a), Some(b)) if meet(a, b) => Overlap::Certain,
            _ if meet(&a.may, &b.may) => Overlap::Unknown,
            _ => Overlap::None,
        }
    }
}

struct Walk<'p> {
    program: &'p Program,
    uses: Vec<Use>,
    follows_vgprs: bool,
    /// For each opcode.
    operations: Vec<Option<Operation>>,
}

impl Walk<'_> {
    fn step(&mut self, id: InstId, values: &mut Values) {
        let program = self.program;
        if program.is_second_half(id) {
            return;
        }
        let is_followed =
            |inst: &Instruction| inst.form.flow() != Flow::Call && !inst.form.is(Class::Relative);
        let Some(first) = program.instruction(id).filter(is_followed) else {
            *values = Values { known: Vec::new(), exec_changed: true };
            return;
        };
        if first.form.is(Class::Wait) {
            return;
        }
        let second = program.is_second_half(id.next()).then(|| program.instruction(id.next())).flatten();
        let halves = [Some(first), second];
        let result = |half: Instruction| values.result(&half, self.operations[half.form.opcode().index()]?);
        let results = halves.map(|half| result(half?));
        self.uses.clear();
        for half in halves.iter().flatten() {
            registers::gather(half, Banks::ZERO, &program.target, &mut self.uses);
        }
        for written in self.uses.iter().filter(|it| it.access.writes()) {
            let first = values.known.partition_point(|known| known.unit < written.units.first);
            let count =
                values.known[first..].iter().take_while(|known| known.unit < written.units.end()).count();
            if count > 0 {
                values.known.drain(first..first + count);
            }
            if written.units.overlaps(RegUnits::EXEC) {
                values.exec_changed = true;
                values.known.retain(|known| !known.is_masked);
            }
        }
        for (units, value) in results.into_iter().flatten() {
            if self.follows_vgprs || !units.is_vector() {
                let known =
                    Known { unit: units.first, value, is_masked: units.is_vector() && values.exec_changed };
                let index = values.known.partition_point(|other| other.unit < known.unit);
                values.known.insert(index, known);
            }
        }
    }
}

impl Values {
    fn find(&self, unit: u16) -> Option<Known> {
        self.known.binary_search_by_key(&unit, |known| known.unit).ok().map(|index| self.known[index])
    }

    fn join(&self, other: &Values, forgets_growth: bool) -> Values {
        let mut rest = other.known.iter().peekable();
        let unite = |ours: &Known| {
            while rest.next_if(|theirs| theirs.unit < ours.unit).is_some() {}
            let theirs = rest.next_if(|theirs| theirs.unit == ours.unit)?;
            let value = Interval {
                low: ours.value.low.min(theirs.value.low),
                high: ours.value.high.max(theirs.value.high),
            };
            let known = Known { value, is_masked: ours.is_masked || theirs.is_masked, ..*ours };
            (!forgets_growth || value == ours.value).then_some(known)
        };
        let mut known = Vec::with_capacity(self.known.len());
        known.extend(self.known.iter().filter_map(unite));
        Values { known, exec_changed: self.exec_changed || other.exec_changed }
    }

    fn of_unit(&self, unit: u16) -> Interval {
        self.find(unit).map_or(Interval::ANY, |known| known.value)
    }

    fn of(&self, operand: &Operand) -> Interval {
        match *operand {
            _ if !operand.modifiers().is_empty() => Interval::ANY,
            Operand::Integer { value, .. } => Interval::exactly(value as u32),
            Operand::Register { range, half: None, .. } => self.of_unit(RegUnits::of(range).first),
            _ => Interval::ANY,
        }
    }

    /// The register that an instruction sets to something known.
    fn result(&self, inst: &Instruction, operation: Operation) -> Option<(RegUnits, Interval)> {
        let opcode = inst.form.opcode();
        let destination = inst.operands.first().filter(|_| inst.modifiers.present().is_empty())?;
        let units = RegUnits::of(destination.as_register().filter(|_| !inst.form.is(Class::Sdwa))?);
        let operands = inst.form.slots().iter().zip(inst.operands).skip(1);
        let mut sources =
            operands.filter(|(slot, _)| !slot.access.writes()).map(|(_, operand)| self.of(operand));
        let zero = Interval::exactly(0);
        let [a, b, c] = std::array::from_fn(|_| sources.next().unwrap_or(zero));
        let short = |a: Interval| a.constant().map_or(Interval::ANY, |n| Interval::exactly(n as i16 as u32));
        let value = match operation {
            Operation::Move => a,
            Operation::MoveShort => short(a),
            Operation::Add => a.add(b).add(c),
            Operation::AddShort => self.of(destination).add(short(a)),
            Operation::Subtract => {
                b.constant().map_or(Interval::ANY, |n| a.add(Interval::exactly(n.wrapping_neg())))
            }
            Operation::Multiply => a.multiply(b),
            Operation::Multiply24 if (a.high | b.high) >> 24 == 0 => a.multiply(b),
            Operation::Multiply24 => Interval::ANY,
            Operation::ShiftLeft => a.shift_left(b),
            Operation::ShiftLeftReversed => b.shift_left(a),
            Operation::ShiftRight => a.shift_right(b),
            Operation::ShiftRightReversed => b.shift_right(a),
            Operation::And => a.and(b),
            Operation::Or => a.or(b).or(c),
            Operation::ShiftAdd => a.shift_left(b).add(c),
            Operation::AddShift => a.add(b).shift_left(c),
            Operation::ShiftOr => a.shift_left(b).or(c),
            // Over both halves of a wave the count of lower lanes stays below 64.
            Operation::CountLanes if b == zero => Interval { low: 0, high: 32 },
            Operation::CountLanes if b == (Interval { low: 0, high: 32 }) && opcode == COUNT_HIGH => {
                Interval { low: 0, high: 63 }
            }
            Operation::CountLanes => b.add(Interval { low: 0, high: 32 }),
        };
        (value != Interval::ANY && !units.overlaps(RegUnits::EXEC)).then_some((units, value))
    }

    fn footprint(&self, inst: &Instruction, target: &Target) -> Option<Footprint> {
        lds::access(inst)?;
        let form = inst.form;
        let with_role = |role| form.slots().iter().zip(inst.operands).find(|(slot, _)| slot.role == role);
        let modifier = |modifier| inst.modifiers.get(modifier).unwrap_or(0);
        let offset = modifier(Modifier::Offset);
        let size = form.bytes_moved().map(u64::from);
        let (address, offsets, sure, most) = match form.event(inst.modifiers)? {
            Event::Lds if form.modifiers().contains(Modifier::Offset0) => {
                let stride = size? as i64 * if form.opcode().name().contains("64_") { 64 } else { 1 };
                let offsets = [Modifier::Offset0, Modifier::Offset1].map(|it| modifier(it) * stride);
                (self.of(with_role(Role::Address)?.1), offsets, size?, size?)
            }
            Event::Lds => (self.of(with_role(Role::Address)?.1), [offset; 2], size?, size?),
            Event::LdsDma | Event::LdsDmaStore => {
                // Each lane has a dword at least, and a load of three dwords leaves room for four.
                let bytes = size?.max(4).next_power_of_two() * u64::from(target.wave_size());
                (self.of_unit(RegUnits::M0.first), [offset; 2], bytes, bytes)
            }
            Event::AsyncLoad => (self.of(inst.operands.first()?), [offset; 2], size?, size?),
            Event::AsyncStore => (self.of(inst.operands.get(1)?), [offset; 2], size?, size?),
            // The second word of the descriptor is the address. The tile's size is not followed.
            Event::TensorLoad | Event::TensorStore => (
                self.of_unit(RegUnits::of(inst.operands.first()?.as_register()?).first + 1),
                [0; 2],
                1,
                u32::MAX.into(),
            ),
            _ => return None,
        };
        // Higher bits of an address may be ignored, and so make it wrap.
        let reach = if matches!(form.event(inst.modifiers), Some(Event::LdsDma | Event::LdsDmaStore)) {
            16
        } else {
            20
        };
        if address.high >> reach != 0 || offsets.iter().any(|offset| i64::from(address.low) + offset < 0) {
            return None;
        }
        let bytes = |len: u64| {
            let at = |address: u32, offset: i64| (i64::from(address) + offset) as u64;
            offsets.map(|offset| at(address.low, offset)..=at(address.high, offset) + len - 1)
        };
        Some(Footprint { may: bytes(most), must: address.constant().map(|_| bytes(sure)) })
    }
}

const COUNT_HIGH: Opcode = Opcode::known("v_mbcnt_hi_u32_b32");

impl Interval {
    const ANY: Interval = Interval { low: 0, high: u32::MAX };

    fn exactly(value: u32) -> Interval {
        Interval { low: value, high: value }
    }

    fn constant(self) -> Option<u32> {
        (self.low == self.high).then_some(self.low)
    }

    /// The low 32 bits of a range, unless they wrap within it.
    fn wrapped(low: u64, high: u64) -> Interval {
        if low >> 32 == high >> 32 { Interval { low: low as u32, high: high as u32 } } else { Interval::ANY }
    }

    fn add(self, other: Interval) -> Interval {
        Interval::wrapped(
            u64::from(self.low) + u64::from(other.low),
            u64::from(self.high) + u64::from(other.high),
        )
    }

    fn multiply(self, other: Interval) -> Interval {
        Interval::wrapped(
            u64::from(self.low) * u64::from(other.low),
            u64::from(self.high) * u64::from(other.high),
        )
    }

    fn shift_left(self, by: Interval) -> Interval {
        by.constant().map_or(Interval::ANY, |by| self.multiply(Interval::exactly(1 << (by & 31))))
    }

    fn shift_right(self, by: Interval) -> Interval {
        let shifted = |by: u32| Interval { low: self.low >> (by & 31), high: self.high >> (by & 31) };
        by.constant().map_or(Interval { low: 0, ..self }, shifted)
    }

    fn and(self, other: Interval) -> Interval {
        match self.constant().zip(other.constant()) {
            Some((a, b)) => Interval::exactly(a & b),
            None => Interval { low: 0, high: self.high.min(other.high) },
        }
    }

    fn or(self, other: Interval) -> Interval {
        match self.constant().zip(other.constant()) {
            Some((a, b)) => Interval::exactly(a | b),
            None => Interval { low: self.low.max(other.low), high: self.high.saturating_add(other.high) },
        }
    }
}
