//! The operands of one instruction, as places.

use wavefence_isa::operation::ValueType;
use wavefence_isa::{Feature, Modifier, Operand, Role, SourceModifier, SpecialSource, Target};
use wavefence_machine::Instruction;
use wavefence_machine::modes::Banks;
use wavefence_machine::registers::RegUnits;

use super::code::Place;
use crate::kernel::steps::unit_of;
use crate::launch::{PRIVATE_APERTURE, SHARED_APERTURE};

pub struct Operands<'a> {
    pub inst: Instruction<'a>,
    pub banks: Banks,
    pub target: &'a Target,
}

impl Operands<'_> {
    /// The indices of the operands in a role, less those that are `off`.
    pub fn in_role(&self, role: Role) -> impl DoubleEndedIterator<Item = usize> {
        let slots = self.inst.form.slots();
        (0..slots.len())
            .filter(move |&index| slots[index].role == role && self.inst.operands[index] != Operand::Off)
    }

    pub fn units(&self, index: usize) -> Option<RegUnits> {
        unit_of(&self.inst, index, self.banks)
    }

    /// One item of a list such as `op_sel`.
    pub fn item(&self, list: Modifier, index: usize) -> Option<bool> {
        self.inst.modifiers.get(list).map(|bits| bits >> index & 1 != 0)
    }

    pub fn word(&self, index: usize) -> Place {
        self.place(index, ValueType::U32)
    }

    /// An operand that the instruction lacks is 0.
    pub fn place(&self, index: usize, ty: ValueType) -> Place {
        let Some(&operand) = self.inst.operands.get(index) else { return Place::Constant(0) };
        let number = self.inst.form.slots()[index].number;
        let is_whole = |bits| {
            self.target.has(Feature::Has64BitLiterals)
                || (number.is_inline(bits, self.target) && !operand.modifiers().contains(SourceModifier::Lit))
        };
        Place::Constant(match operand {
            Operand::Register { .. } => return self.units(index).map_or(Place::Unknown, Place::Registers),
            Operand::Special { source: SpecialSource::Scc, .. } => return Place::Registers(RegUnits::SCC),
            Operand::Off | Operand::Special { source: SpecialSource::Null, .. } => 0,
            Operand::Special { source: SpecialSource::SharedBase, .. } => aperture(SHARED_APERTURE, ty),
            Operand::Special { source: SpecialSource::PrivateBase, .. } => aperture(PRIVATE_APERTURE, ty),
            Operand::Float { value, .. } => number.bits_of(value) as u64 & ty.mask(),
            // A literal has 32 bits, which are the high ones of a double and the low ones of an integer.
            Operand::Integer { value, .. } if ty.bits() == 64 && !is_whole(value) => match ty {
                ValueType::F64 if value >> 32 == 0 => (value as u64) << 32,
                ValueType::F64 => value as u64,
                ValueType::I64 => value as i32 as u64,
                _ => (value as u32).into(),
            },
            Operand::Integer { value, .. } if ty.bits() == 64 => value as u64,
            Operand::Integer { value, .. } => (value as u32).into(),
            _ => return Place::Unknown,
        })
    }
}

/// Older compilers read an aperture as 32 bits, and mean its high half.
fn aperture(high: u32, ty: ValueType) -> u64 {
    u64::from(high) << if ty.bits() == 64 { 32 } else { 0 }
}
