//! The rows of the tables, and the intrinsics that are one instruction.

use smallvec::SmallVec;
use wavefence_ir::Value;
use wavefence_isa::{Modifier, Modifiers, Opcode, Role};

use super::Site;
use crate::build::{Builder, Source, Words};
use crate::code::Trait;
use crate::flow::Lanes;
use crate::refusal::{Refusal, Result};
use crate::select::Selector;

pub type Code = fn(&mut Selector, &Site) -> Result<Words>;

pub struct Row {
    /// With a dot at its end, it covers all names that start so.
    name: &'static str,
    how: How,
    pub lanes: Lanes,
    /// It may change what global memory holds, though its name does not say so.
    pub may_write: bool,
}

enum How {
    Code(Code),
    Alu(Opcode, &'static [Part]),
    Effect(Opcode),
}

/// Where an argument goes in its instruction.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// The next source.
    In,
    /// What the destination holds before.
    Old,
    /// A literal, as the value of a modifier.
    Set(Modifier),
    /// A literal, as the bits of a modifier from this one up.
    At(Modifier, u8),
}

const fn row(name: &'static str, how: How) -> Row {
    Row { name, how, lanes: Lanes::AsOperands, may_write: false }
}

pub const fn code(name: &'static str, code: Code) -> Row {
    row(name, How::Code(code))
}

/// One instruction that only computes. The arguments past `parts` are sources.
pub const fn alu(name: &'static str, opcode: Opcode, parts: &'static [Part]) -> Row {
    row(name, How::Alu(opcode, parts))
}

/// One scalar instruction that stays where it is, with the arguments as its operands.
pub const fn effect(name: &'static str, opcode: Opcode) -> Row {
    row(name, How::Effect(opcode)).uniform()
}

pub const fn nothing(name: &'static str) -> Row {
    code(name, |this, site| Ok(this.undefined(site.ty)))
}

/// It returns its first argument.
pub const fn same(name: &'static str) -> Row {
    code(name, |this, site| Ok(this.all_words(&site.arguments[..site.arguments.len().min(1)])))
}

impl Row {
    pub const fn uniform(self) -> Row {
        Row { lanes: Lanes::Same, ..self }
    }

    pub const fn divergent(self) -> Row {
        Row { lanes: Lanes::Differ, ..self }
    }

    pub const fn writing(self) -> Row {
        Row { may_write: true, ..self }
    }

    pub fn covers(&self, name: &str) -> bool {
        name == self.name || (self.name.ends_with('.') && name.starts_with(self.name))
    }
}

impl Builder<'_> {
    /// Adds bits to a modifier. Zero leaves it out.
    pub(super) fn add_modifier(&mut self, modifiers: &mut Modifiers, modifier: Modifier, bits: u32) {
        if bits != 0 {
            self.set_modifier(modifiers, modifier, i64::from(bits) | modifiers.get(modifier).unwrap_or(0));
        }
    }

    pub(super) fn set_modifier(&mut self, modifiers: &mut Modifiers, modifier: Modifier, value: i64) {
        if let Err(message) = modifiers.set(modifier, value) {
            self.refuse(Refusal::invalid(message));
        }
    }

    /// An instruction that stays where it is, with its sources made legal.
    pub(super) fn kept(&mut self, opcode: Opcode, sources: &[Source]) -> Words {
        let results = self.alu(opcode, sources);
        self.mark_last(Trait::Kept);
        results
    }
}

impl Selector<'_, '_> {
    pub(super) fn follow(&mut self, row: &Row, site: &Site) -> Result<Words> {
        match row.how {
            How::Code(code) => code(self, site),
            How::Alu(opcode, parts) => self.instruction_of(site, opcode, parts, Modifiers::NONE),
            How::Effect(opcode) => {
                let source = |&value: &Value| match self.scalar_bits(value.ty) {
                    16 => self.literal(value).into(),
                    _ => self.words(value).into(),
                };
                let sources: SmallVec<[Source; 2]> = site.arguments.iter().map(source).collect();
                Ok(self.b.kept(opcode, &sources))
            }
        }
    }

    /// The sources of an instruction. The other arguments go to its modifiers.
    pub(super) fn operands(
        &mut self,
        arguments: &[Value],
        parts: &[Part],
        modifiers: &mut Modifiers,
    ) -> SmallVec<[Source; 4]> {
        let (mut sources, mut old) = (SmallVec::new(), None);
        for (index, &value) in arguments.iter().enumerate() {
            match parts.get(index).copied().unwrap_or(Part::In) {
                Part::In => sources.push(self.words(value).into()),
                Part::Old => old = Some(self.words(value).into()),
                Part::Set(modifier) => self.b.add_modifier(modifiers, modifier, self.literal(value)),
                Part::At(modifier, bit) => {
                    self.b.add_modifier(modifiers, modifier, self.literal(value) << bit)
                }
            }
        }
        sources.extend(old);
        sources
    }

    pub(super) fn instruction_of(
        &mut self,
        site: &Site,
        opcode: Opcode,
        parts: &[Part],
        mut modifiers: Modifiers,
    ) -> Result<Words> {
        let sources = self.operands(site.arguments, parts, &mut modifiers);
        let shape = self.b.shape(opcode).ok_or_else(|| site.not_on_target())?;
        let inputs = shape.general.slots().iter().filter(|slot| !slot.access.writes());
        let fits = |(slot, source): (&wavefence_isa::Slot, &Source)| {
            slot.role == Role::LaneMask || source.words.len() == slot.width.max(1).into()
        };
        if inputs.clone().count() > sources.len() || !inputs.zip(&sources).all(fits) {
            return Err(site.unsupported("on these types"));
        }
        Ok(self.b.alu_as(shape, &sources, modifiers))
    }
}
