//! From an instruction and its [`Operation`] to what runs it.
//!
//! A decoder asks for a modifier only where it models that modifier's effect. An instruction with one that nothing has
//! asked for is refused, so none can be passed over.

use std::cell::Cell;

use enumset::EnumSet;
use wavefence_isa::operation::Shape;
use wavefence_isa::{Class, Modifier, Operand, Operation, Role, Slot, SourceModifier, Target};
use wavefence_machine::{InstId, Instruction};

use super::control::ControlOp;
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
    Control(ControlOp),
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
    asked: Cell<Asked>,
}

/// The modifiers that decoding has taken into account.
#[derive(Clone, Copy, Default)]
struct Asked {
    whole: EnumSet<Modifier>,
    /// A bit for each item of each of `LISTS`.
    items: [u8; LISTS.len()],
    /// A bit for each operand, for its `neg` and `abs`, and for its `sext`.
    signs: u16,
    extensions: u16,
}

/// The lists whose items are 0 unless the text says otherwise.
const LISTS: [Modifier; 3] = [Modifier::OpSel, Modifier::NegLo, Modifier::NegHi];

/// An operand in its place.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    index: usize,
    pub slot: &'a Slot,
    pub operand: &'a Operand,
}

impl<'a> Decoder<'a> {
    pub fn new(image: &'a Image<'a>, target: &'a Target, id: InstId) -> Option<Decoder<'a>> {
        let inst = image.program.instruction(id)?;
        Some(Decoder { image, target, id, inst, asked: Cell::default() })
    }

    pub fn decode(&self) -> Decoded<Op> {
        let op = match self.inst.form.operation() {
            Operation::Control(control) => Op::Control(ControlOp::decode(self, control)?),
            Operation::Memory(memory) => {
                // The emulator has no caches. A bit that makes an atomic return has chosen its form.
                self.allow(Modifier::CACHE_BITS);
                Op::Memory(Box::new(MemoryOp::decode(self, memory)?))
            }
            Operation::Lanes(kind) => Op::Lanes(Box::new(LaneOp::decode(self, kind)?)),
            Operation::Arithmetic(it) if self.inst.form.is(Class::Salu) || it.shape == Shape::Uniform => {
                Op::Scalar(Box::new(ScalarOp::decode(self, &it)?))
            }
            Operation::Arithmetic(arithmetic) => Op::Vector(VectorOp::decode(self, arithmetic)?),
            Operation::Other => return unknown(),
        };
        self.finish().map(|()| op)
    }

    /// Refuses a modifier that asks for something, and that nothing has taken into account.
    pub fn finish(&self) -> Decoded<()> {
        let Asked { whole, items, signs, extensions } = self.asked.get();
        let lacks = |what: &str| Err(format!("the emulator does not have {what} on this instruction"));
        for modifier in self.inst.modifiers.present() - whole {
            let (value, name) = (self.inst.modifiers.get(modifier).unwrap_or(0), modifier.name());
            let is_neutral = match (modifier, LISTS.iter().position(|&it| it == modifier)) {
                (_, Some(list)) => match value & !i64::from(items[list]) {
                    0 => true,
                    left => return lacks(&format!("item {} of `{name}`", left.trailing_zeros() + 1)),
                },
                (Modifier::Mul | Modifier::Div, _) => value == 1,
                (Modifier::ByteSel | Modifier::Fi | Modifier::Offset, _) => value == 0,
                _ => false,
            };
            if !is_neutral {
                return lacks(&format!("`{name}`"));
            }
        }
        for Written { index, operand, .. } in self.operands() {
            for modifier in operand.modifiers() {
                let (asked, name) = match modifier {
                    SourceModifier::Neg => (signs, "neg"),
                    SourceModifier::Abs => (signs, "abs"),
                    SourceModifier::Sext => (extensions, "sext"),
                    SourceModifier::ResourceIndex => (0, "rsrcidx"),
                    // These say how a constant is encoded, which `location` follows.
                    SourceModifier::Lit | SourceModifier::Lit64 => continue,
                };
                if asked >> index & 1 == 0 {
                    return lacks(&format!("`{name}` of operand {}", index + 1));
                }
            }
        }
        Ok(())
    }

    fn ask(&self, note: impl FnOnce(&mut Asked)) {
        let mut asked = self.asked.get();
        note(&mut asked);
        self.asked.set(asked);
    }

    /// Accepts modifiers that have no effect on this instruction's results.
    pub fn allow(&self, modifiers: impl Into<EnumSet<Modifier>>) {
        self.ask(|asked| asked.whole |= modifiers.into());
    }

    /// Whether an operand has `abs`, and whether it has `neg`.
    pub fn signs(&self, written: Written) -> [bool; 2] {
        self.ask(|asked| asked.signs |= 1 << written.index);
        [SourceModifier::Abs, SourceModifier::Neg].map(|it| written.operand.modifiers().contains(it))
    }

    /// Whether an operand has `sext`.
    pub fn extends(&self, written: Written) -> bool {
        self.ask(|asked| asked.extensions |= 1 << written.index);
        written.operand.modifiers().contains(SourceModifier::Sext)
    }

    pub fn operands(&self) -> impl Iterator<Item = Written<'a>> + use<'a> {
        let pairs = self.inst.form.slots().iter().zip(self.inst.operands);
        pairs.enumerate().map(|(index, (slot, operand))| Written { index, slot, operand })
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
        self.value(modifier).is_some()
    }

    pub fn value(&self, modifier: Modifier) -> Option<i64> {
        self.allow(modifier);
        self.inst.modifiers.get(modifier)
    }

    /// One item of a list such as `op_sel`.
    pub fn item(&self, list: Modifier, index: usize) -> Option<bool> {
        match LISTS.iter().position(|&it| it == list) {
            Some(list) => self.ask(|asked| asked.items[list] |= 1 << index),
            None => self.allow(list),
        }
        self.inst.modifiers.get(list).map(|bits| bits >> index & 1 != 0)
    }
}
