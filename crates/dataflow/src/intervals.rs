//! Constant propagation over intervals of 32-bit values.
//!
//! Each register has an interval that holds its value in every active lane. The join is the smallest interval
//! that holds both, and widening forgets one that grows around a loop. A VGPR that is written after EXEC has
//! changed may have other values in the lanes that are off, so it is forgotten when EXEC changes again.

use wavefence_isa::operation::{Control, IntegerFormula, ValueType};
use wavefence_isa::{Class, Encoding, Operand, Operation};
use wavefence_machine::modes::Banks;
use wavefence_machine::registers::{self, RegUnits, Use};
use wavefence_machine::{Cfg, InstId, Instruction, Program};

use crate::constants::{Assignment, RegisterValues, immediate, names_its_results};
use crate::{Direction, Lattice, Order, TooComplex, solve};

/// Past this much work the analysis gives up.
const MOST_EFFORT: usize = 8_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: u32,
    pub high: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Known {
    value: Interval,
    /// Written after EXEC had changed.
    is_masked: bool,
}

/// The intervals at one point of a program.
#[derive(Clone, Debug, Default)]
pub struct Intervals {
    known: RegisterValues<Known>,
    exec_changed: bool,
}

/// The transfer function of one program.
pub struct Propagation<'p> {
    program: &'p Program,
    uses: Vec<Use>,
    follows_vgprs: bool,
}

impl<'p> Propagation<'p> {
    pub fn new(program: &'p Program) -> Propagation<'p> {
        // With banks or an index the text does not name the VGPRs, so only scalars are followed.
        let hides_vgprs = program.ids().filter_map(|id| program.form(id)).any(|form| {
            matches!(
                form.opcode().operation(),
                Operation::Control(Control::SetVgprBanks | Control::IndexingOn)
            )
        });
        Propagation { program, uses: Vec::new(), follows_vgprs: !hides_vgprs }
    }

    /// The intervals at the start of each block.
    pub fn solve(&mut self, cfg: &Cfg, order: &Order) -> Result<Vec<Intervals>, TooComplex> {
        let mut starts: Vec<_> = cfg.ids().map(|id| order.is_root(id).then(Intervals::default)).collect();
        let mut effort = 0;
        solve(cfg, order, Direction::Forward, &mut starts, |block, start| {
            let Some(mut state) = start.clone() else { return Ok(None) };
            cfg[block].ids().for_each(|id| self.step(id, &mut state));
            effort += 1 + cfg[block].ids().len() + state.known.values().len();
            if effort > MOST_EFFORT { Err(TooComplex) } else { Ok(Some(state)) }
        })?;
        Ok(starts.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// Moves `state` past one instruction. The first half of a dual instruction stands for both.
    pub fn step(&mut self, id: InstId, state: &mut Intervals) {
        let program = self.program;
        if program.is_second_half(id) {
            return;
        }
        let Some(first) = program.instruction(id).filter(|inst| names_its_results(inst.form)) else {
            *state = Intervals { exec_changed: true, ..Intervals::default() };
            return;
        };
        if first.form.is(Class::Wait) {
            return;
        }
        let second = program.is_second_half(id.next()).then(|| program.instruction(id.next())).flatten();
        let halves = [Some(first), second];
        let results = halves.map(|half| state.result(&half?));
        self.uses.clear();
        for half in halves.iter().flatten() {
            registers::gather(half, Banks::ZERO, &program.target, &mut self.uses);
        }
        for written in self.uses.iter().filter(|it| it.access.writes()) {
            state.known.kill(written.units);
            if written.units.overlaps(RegUnits::EXEC) {
                state.exec_changed = true;
                state.known.retain(|_, known| !known.is_masked);
            }
        }
        for (units, value) in results.into_iter().flatten() {
            if self.follows_vgprs || !units.is_vector() {
                state.known.set(units, Known { value, is_masked: units.is_vector() && state.exec_changed });
            }
        }
    }
}

impl Lattice for Intervals {
    fn join(&mut self, other: &Intervals) -> bool {
        self.merge(other, false)
    }

    fn widen(&mut self, other: &Intervals) -> bool {
        self.merge(other, true)
    }
}

impl Intervals {
    fn merge(&mut self, other: &Intervals, forgets_growth: bool) -> bool {
        let exec_is_new = other.exec_changed && !std::mem::replace(&mut self.exec_changed, true);
        let join = |ours: Known, theirs: Known| {
            let (low, high) = (ours.value.low.min(theirs.value.low), ours.value.high.max(theirs.value.high));
            let known =
                Known { value: Interval { low, high }, is_masked: ours.is_masked || theirs.is_masked };
            (!forgets_growth || known.value == ours.value).then_some(known)
        };
        self.known.join_with(&other.known, join) || exec_is_new
    }

    /// The interval of the first of these registers.
    pub fn of_register(&self, units: RegUnits) -> Interval {
        self.known.get(units).map_or(Interval::ANY, |known| known.value)
    }

    pub fn of(&self, operand: &Operand) -> Interval {
        match *operand {
            _ if !operand.modifiers().is_empty() => Interval::ANY,
            Operand::Integer { value, .. } => Interval::exactly(value as u32),
            Operand::Register { range, half: None, .. } => self.of_register(RegUnits::of(range)),
            _ => Interval::ANY,
        }
    }

    /// The register that an instruction sets to something known. It follows the arithmetic that forms addresses.
    fn result(&self, inst: &Instruction) -> Option<(RegUnits, Interval)> {
        use IntegerFormula::*;
        let assignment = Assignment::of(inst).filter(|it| it.result.bits() == 32)?;
        let (form, zero) = (inst.form, Interval::exactly(0));
        let [a, b, c] = std::array::from_fn(|source| {
            let Some(operand) = assignment.sources[source].map(|index| &inst.operands[index]) else {
                return zero;
            };
            let constant = immediate(form, operand, assignment.source_types[source]);
            constant
                .filter(|_| operand.modifiers().is_empty())
                .map_or_else(|| self.of(operand), Interval::exactly)
        });
        let (is_scalar, is_short) = (form.is(Class::Salu), form.encoding() == Encoding::Sopk);
        let is_named_signed =
            matches!(form.opcode().operation(), Operation::Arithmetic(it) if it.result.is_signed());
        let half_wave = Interval { low: 0, high: 32 };
        let value = match assignment.formula {
            // Over both halves of a wave the count of lower lanes stays below 64.
            CountLanesHigh if b == half_wave => Interval { low: 0, high: 63 },
            CountLanesLow | CountLanesHigh => b.add(half_wave),
            _ if is_named_signed && !is_scalar => return None,
            Move => a,
            Extend if is_short => a,
            Add | Add3 => a.add(b).add(c),
            Sub if is_scalar => a.add(Interval::exactly(b.constant()?.wrapping_neg())),
            Mul if assignment.source_types[0] == ValueType::U24 && (a.high | b.high) >> 24 != 0 => {
                return None;
            }
            Mul if !is_short => a.multiply(b),
            ShiftLeft if is_scalar => a.shift_left(b),
            ShiftLeftReversed => b.shift_left(a),
            ShiftRight if is_scalar && !is_named_signed => a.shift_right(b),
            ShiftRightReversed => b.shift_right(a),
            And => a.and(b),
            Or | Or3 => a.or(b).or(c),
            ShiftAdd => a.shift_left(b).add(c),
            AddShift => a.add(b).shift_left(c),
            ShiftOr => a.shift_left(b).or(c),
            _ => return None,
        };
        let units = RegUnits::of(assignment.destination);
        (value != Interval::ANY && !units.overlaps(RegUnits::EXEC)).then_some((units, value))
    }
}

impl Interval {
    pub const ANY: Interval = Interval { low: 0, high: u32::MAX };

    fn exactly(value: u32) -> Interval {
        Interval { low: value, high: value }
    }

    pub fn constant(self) -> Option<u32> {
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
