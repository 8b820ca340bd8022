//! From an instruction's text to what runs it. Names are looked at here, once, and never again.

use wavefence_asm::{InstId, Instruction};
use wavefence_isa::{Class, Modifier, Operand, Role, Slot, Target};

use super::control::Control;
use super::lanes::LaneOp;
use super::memory::MemoryOp;
use super::scalar::ScalarOp;
use super::vector::VectorOp;
use crate::image::Image;

pub enum Op {
    Scalar(Box<ScalarOp>),
    Vector(VectorOp),
    Lanes(Box<LaneOp>),
    Memory(Box<MemoryOp>),
    Control(Control),
}

/// The decoded thing, or why there is none.
pub type Decoded<T> = Result<T, String>;

pub fn unknown<T>() -> Decoded<T> {
    Err("the emulator does not have this instruction".into())
}

pub struct Decoder<'a> {
    pub image: &'a Image<'a>,
    pub target: &'a Target,
    pub id: InstId,
    pub inst: Instruction<'a>,
    /// The mnemonic.
    pub name: &'static str,
}

/// An operand in its place.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    pub slot: &'a Slot,
    pub operand: &'a Operand,
}

impl<'a> Decoder<'a> {
    pub fn new(image: &'a Image<'a>, target: &'a Target, id: InstId) -> Option<Decoder<'a>> {
        let inst = image.program.instruction(id)?;
        Some(Decoder { image, target, id, inst, name: inst.form.opcode().name() })
    }

    pub fn decode(&self) -> Decoded<Op> {
        if let Some(control) = Control::decode(self)? {
            Ok(Op::Control(control))
        } else if let Some(op) = MemoryOp::decode(self)? {
            Ok(Op::Memory(Box::new(op)))
        } else if self.inst.form.is(Class::Salu) || self.name.starts_with("v_s_") {
            Ok(Op::Scalar(Box::new(ScalarOp::decode(self)?)))
        } else if let Some(op) = LaneOp::decode(self)? {
            Ok(Op::Lanes(Box::new(op)))
        } else {
            Ok(Op::Vector(VectorOp::decode(self)?))
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = Written<'a>> + use<'a> {
        self.inst.form.slots().iter().zip(self.inst.operands).map(|(slot, operand)| Written { slot, operand })
    }

    pub fn operand(&self, index: usize) -> Decoded<Written<'a>> {
        self.operands().nth(index).map_or_else(unknown, Ok)
    }

    /// The operands in a role, less those that are `off`.
    pub fn in_role(&self, role: Role) -> impl Iterator<Item = Written<'a>> + use<'a> {
        self.operands().filter(move |it| it.slot.role == role && *it.operand != Operand::Off)
    }

    /// An operand that is a field of the instruction.
    pub fn immediate(&self, index: usize) -> Decoded<u32> {
        let value = self.operand(index)?.operand.as_integer();
        value.map(|value| value as u32).ok_or_else(|| "its immediate is not a number".into())
    }

    pub fn has(&self, modifier: Modifier) -> bool {
        self.inst.modifiers.has(modifier)
    }

    pub fn value(&self, modifier: Modifier) -> Option<i64> {
        self.inst.modifiers.get(modifier)
    }

    /// One item of a list such as `op_sel`.
    pub fn item(&self, list: Modifier, index: usize) -> Option<bool> {
        self.value(list).map(|bits| bits >> index & 1 != 0)
    }

    /// Refuses modifiers whose effect is not emulated.
    pub fn without(&self, modifiers: &[Modifier]) -> Decoded<()> {
        match modifiers.iter().find(|&&modifier| self.value(modifier).is_some_and(|value| value != 0)) {
            Some(modifier) => Err(format!("the emulator does not have `{}`", modifier.name())),
            None => Ok(()),
        }
    }
}
