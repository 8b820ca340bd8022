//! The parts of constant propagation that do not depend on what is known of a value.
//!
//! An [`Assignment`] is what the table says that an instruction computes, and [`RegisterValues`] holds
//! what is known of each register. An analysis brings its own kind of value: an interval, a comparison
//! with a constant, or a distance from the program counter.

use smallvec::SmallVec;
use wavefence_isa::operation::{Arithmetic, Formula, IntegerFormula, LaneMove, Shape, ValueType};
use wavefence_isa::{Class, Encoding, Flow, Form, Operand, Operation, RegRange};
use wavefence_machine::Instruction;
use wavefence_machine::registers::RegUnits;

/// An instruction that sets its first operand to an integer formula of its sources, with no modifier.
#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    pub destination: RegRange,
    pub formula: IntegerFormula,
    pub result: ValueType,
    pub source_types: [ValueType; 3],
    /// The index of the operand that is each source.
    pub sources: [Option<usize>; 3],
}

impl Assignment {
    /// `v_readfirstlane_b32` counts as a move, which is right for what holds in every active lane.
    pub fn of(inst: &Instruction) -> Option<Assignment> {
        let (formula, result, source_types, accumulates) = match inst.form.operation() {
            Operation::Arithmetic(Arithmetic {
                formula: formula @ Formula::Integer(integer),
                result,
                sources,
                shape: Shape::Plain,
                accumulates,
            }) if !formula.is_test() => (integer, result, sources, accumulates),
            Operation::Lanes(LaneMove::ReadFirst) => {
                (IntegerFormula::Move, ValueType::U32, [ValueType::U32; 3], false)
            }
            _ => return None,
        };
        let is_plain = inst.modifiers.is_empty() && !inst.form.is(Class::Sdwa);
        let destination = inst.operands.first().filter(|_| is_plain)?.as_register()?;
        let slots = inst.form.slots();
        let written =
            (1..slots.len().min(inst.operands.len())).filter(|&index| !slots[index].access.writes());
        let mut indices = written.chain(accumulates.then_some(0));
        Some(Assignment {
            destination,
            formula,
            result,
            source_types,
            sources: std::array::from_fn(|_| indices.next()),
        })
    }
}

/// Whether an instruction's operands name all the registers that it writes.
pub fn names_its_results(form: Form) -> bool {
    form.flow() != Flow::Call && !form.is(Class::Relative)
}

/// The 32 bits that an integer in the text gives to a source of this type.
pub fn immediate(form: Form, operand: &Operand, ty: ValueType) -> Option<u32> {
    let value = operand.as_integer()? as u64;
    Some(if form.encoding() == Encoding::Sopk { ty.extend_short(value) } else { value } as u32)
}

/// What is known of some registers. Nothing is known of the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterValues<V> {
    /// Sorted by register unit.
    known: SmallVec<[(u16, V); 4]>,
}

impl<V> Default for RegisterValues<V> {
    fn default() -> Self {
        RegisterValues { known: SmallVec::new() }
    }
}

impl<V: Copy> RegisterValues<V> {
    fn position(&self, unit: u16) -> usize {
        self.known.partition_point(|&(known, _)| known < unit)
    }

    /// The value of the first of these registers.
    pub fn get(&self, units: RegUnits) -> Option<V> {
        let &(unit, value) = self.known.get(self.position(units.first))?;
        (unit == units.first).then_some(value)
    }

    /// Gives a value to the first of these registers.
    pub fn set(&mut self, units: RegUnits, value: V) {
        self.kill(RegUnits { len: 1, ..units });
        self.known.insert(self.position(units.first), (units.first, value));
    }

    /// Forgets registers that are written.
    pub fn kill(&mut self, units: RegUnits) {
        let (start, end) = (self.position(units.first), self.position(units.end()));
        if start < end {
            self.known.drain(start..end);
        }
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(RegUnits, &V) -> bool) {
        self.known.retain(|(first, value)| keeps(RegUnits { first: *first, len: 1 }, value));
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = V> {
        self.known.iter().map(|&(_, value)| value)
    }

    /// The join: keeps the registers that both know, where `join` gives a value. Returns whether it changed.
    pub fn join_with(&mut self, other: &Self, join: impl Fn(V, V) -> Option<V>) -> bool
    where
        V: PartialEq,
    {
        let (mut rest, mut has_changed) = (other.known.iter().peekable(), false);
        self.known.retain(|(unit, ours)| {
            while rest.next_if(|(theirs, _)| theirs < unit).is_some() {}
            let joined =
                rest.next_if(|(theirs, _)| theirs == unit).and_then(|&(_, theirs)| join(*ours, theirs));
            has_changed |= joined != Some(*ours);
            joined.map(|value| *ours = value).is_some()
        });
        has_changed
    }
}
