//! The rows of the tables, and the intrinsics that are one instruction.

use smallvec::SmallVec;
use wavefence_ir::Value;
use wavefence_isa::{Class, Modifier, Modifiers, Opcode, Role};

use super::Site;
use crate::build::{Builder, Source, Word, Words};
use crate::code::{Access, Arg, Bank, Inst, InstFlag, Units, View};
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
    Typed(&'static str),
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
    /// A literal, as this bit of two modifiers.
    Both(Modifier, Modifier, u8),
    /// A literal, whose first bit goes to this bit of one modifier and whose second to that of another.
    Split(Modifier, Modifier, u8),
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

/// The same, where the type of the first argument ends the mnemonic.
pub const fn typed(name: &'static str, stem: &'static str) -> Row {
    row(name, How::Typed(stem))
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

/// The mnemonic that some pieces spell.
pub fn spelt(pieces: &[&str]) -> Option<Opcode> {
    let bytes =
        pieces.iter().flat_map(|piece| piece.bytes()).map(|byte| if byte == b'.' { b'_' } else { byte });
    Opcode::named(str::from_utf8(&bytes.collect::<smallvec::SmallVec<[u8; 64]>>()).ok()?)
}

impl Builder<'_> {
    /// A copy in VGPRs, for an instruction to change.
    pub(in crate::select) fn fresh_copy(&mut self, words: &[Word]) -> Units {
        self.fresh_copy_in(words, Bank::Vector)
    }

    /// Nothing that is known of the words is known of this copy.
    pub(in crate::select) fn fresh_copy_in(&mut self, words: &[Word], bank: Bank) -> Units {
        let units = self.new_reg(bank, words.len());
        self.copy_all(units, words);
        units
    }

    /// An instruction whose arguments are legal as they are, and that is dropped if nothing reads its results.
    pub(super) fn computed(&mut self, opcode: Opcode, args: &[Arg], modifiers: Modifiers) {
        self.emit_with(opcode, args, modifiers);
        self.code.insts.last_mut().expect("an instruction was built").flags.remove(InstFlag::SideEffects);
    }

    /// An instruction that keeps some bits or lanes of its destination, with its sources made legal.
    pub(super) fn updating(
        &mut self,
        opcode: Opcode,
        old: &[Word],
        sources: &[Source],
        modifiers: Modifiers,
    ) -> Words {
        let result = self.fresh_copy(old);
        if let Some(shape) = self.shape(opcode) {
            self.alu_as(shape, sources, modifiers);
            if let Some(Arg::Reg { units, access, .. }) = self.last_args().first_mut() {
                (*units, *access) = (result, Access::Update);
            }
        }
        result.words()
    }

    fn last_args(&mut self) -> &mut [Arg] {
        let args = self.code.insts.last().map_or(0..0, Inst::args);
        &mut self.code.args[args]
    }

    /// Where the last instruction names halves of VGPRs, they take the place of its bits of `op_sel`.
    pub(super) fn name_halves(&mut self) {
        let before = std::mem::replace(&mut self.last_extra().modifiers, Modifiers::NONE);
        let mut bits = before.get(Modifier::OpSel).unwrap_or(0);
        let args = self.last_args();
        let count = args.len();
        for (index, arg) in args.iter_mut().enumerate() {
            // The destination's bit is the last.
            let bit = 1 << ((index + count - 1) % count);
            if let Arg::Reg { view: view @ View::Low, .. } = arg
                && bits & bit != 0
            {
                (*view, bits) = (View::High, bits & !bit);
            }
        }
        for modifier in before.present() {
            let value =
                if modifier == Modifier::OpSel { (bits != 0).then_some(bits) } else { before.get(modifier) };
            if let Some(value) = value {
                self.last_extra().modifiers.set(modifier, value).expect("it held these before");
            }
        }
    }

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
        self.mark_last(InstFlag::SideEffects);
        results
    }
}

impl Selector<'_, '_> {
    pub(super) fn follow(&mut self, row: &Row, site: &Site) -> Result<Words> {
        match row.how {
            How::Code(code) => code(self, site),
            How::Alu(opcode, parts) => self.instruction_of(site, opcode, parts, Modifiers::NONE),
            How::Typed(stem) => self.typed(site, stem),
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

    /// The mnemonic that some pieces spell, if the target has it.
    pub(super) fn offered(&mut self, site: &Site, pieces: &[&str]) -> Result<Opcode> {
        spelt(pieces).filter(|&opcode| self.b.offers(opcode)).ok_or_else(|| site.not_on_target())
    }

    /// The sources of an instruction, and what its destination holds before. The other arguments go to its modifiers.
    pub(super) fn operands(
        &mut self,
        arguments: &[Value],
        parts: &[Part],
        modifiers: &mut Modifiers,
    ) -> (SmallVec<[Source; 4]>, Words) {
        let (mut sources, mut old) = (SmallVec::new(), Words::new());
        for (index, &value) in arguments.iter().enumerate() {
            let literal = self.literal(value);
            let mut add = |modifier, bits| self.b.add_modifier(modifiers, modifier, bits);
            match parts.get(index).copied().unwrap_or(Part::In) {
                Part::In => sources.push(self.words(value).into()),
                Part::Old => old = self.words(value),
                Part::Set(modifier) => add(modifier, literal),
                Part::At(modifier, bit) => add(modifier, literal << bit),
                Part::Both(one, other, bit) => {
                    [one, other].into_iter().for_each(|it| add(it, literal << bit))
                }
                Part::Split(low, high, bit) => {
                    add(low, (literal & 1) << bit);
                    add(high, (literal >> 1 & 1) << bit);
                }
            }
        }
        (sources, old)
    }

    pub(super) fn instruction_of(
        &mut self,
        site: &Site,
        opcode: Opcode,
        parts: &[Part],
        mut modifiers: Modifiers,
    ) -> Result<Words> {
        let (sources, old) = self.operands(site.arguments, parts, &mut modifiers);
        let shape = self.b.shape(opcode).ok_or_else(|| site.not_on_target())?;
        let inputs = shape.general.slots().iter().filter(|slot| !slot.access.writes());
        let fits = |(slot, source): (&wavefence_isa::Slot, &Source)| {
            slot.role == Role::LaneMask || source.words.len() == slot.width.max(1).into()
        };
        if inputs.clone().count() > sources.len() || !inputs.zip(&sources).all(fits) {
            return Err(site.unsupported("on these types"));
        }
        let results = match old.is_empty() {
            true => self.b.alu_as(shape, &sources, modifiers),
            false => self.b.updating(opcode, &old, &sources, modifiers),
        };
        // It takes several passes, and writes its first results before it has read all its sources.
        if results.len() > 1 && old.is_empty() && !shape.general.is(Class::DoublePrecision) {
            self.b.mark_last(InstFlag::EarlyClobber);
        }
        if modifiers.has(Modifier::OpSel) {
            self.b.name_halves();
        }
        Ok(results)
    }
}
