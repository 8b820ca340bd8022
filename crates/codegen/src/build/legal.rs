//! Any scalar or vector ALU instruction, with its sources made legal by what the table says of it.
//!
//! A vector instruction reads few scalar values (the constant bus), and holds at most one literal.
//! Before gfx10 only its short encoding holds one. What does not fit is copied to a register first.

use enumset::EnumSet;
use smallvec::{SmallVec, smallvec};
use wavefence_isa::{
    Class, Encoding, Feature, Form, Implicit, Modifier, Modifiers, NumberType, Opcode, Operand,
};
use wavefence_isa::{Role, Slot, SourceModifier, Target};

use super::{Bool, Builder, Word, Words, words_of};
use crate::code::{Access, Arg, Bank, InstFlag, Op, Units, View};
use crate::refusal::Refusal;

/// An input. In a 64-bit slot one word stands for a lane mask, or for a sign-extended constant.
#[derive(Clone, Debug)]
pub struct Source {
    pub words: Words,
    pub modifiers: EnumSet<SourceModifier>,
}

impl From<Words> for Source {
    fn from(words: Words) -> Source {
        Source { words, modifiers: EnumSet::empty() }
    }
}

impl From<&[Word]> for Source {
    fn from(words: &[Word]) -> Source {
        words_of(words).into()
    }
}

impl From<Word> for Source {
    fn from(word: Word) -> Source {
        Source::from(&[word][..])
    }
}

impl From<u32> for Source {
    fn from(value: u32) -> Source {
        Word::Const(value).into()
    }
}

impl From<Bool> for Source {
    fn from(value: Bool) -> Source {
        Word::from(value).into()
    }
}

/// What a target's forms of one mnemonic allow.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The form that takes the most.
    pub general: Form,
    pub has_short_form: bool,
    /// How many of its slots are only read, and how many scalar values those leave room for.
    inputs: u8,
    room: u8,
    pub(super) flags: EnumSet<InstFlag>,
    /// Where it has one result, of one whole register and in its first slot, and sources like that: the result's bank.
    plain: Option<Bank>,
}

impl Shape {
    #[cold]
    fn of(opcode: Opcode, target: &Target) -> Option<Shape> {
        let forms = opcode.on(target)?.forms(target);
        let others = Class::Dpp | Class::Sdwa | Class::Dual | Class::Withdrawn;
        let mut plain = forms.filter(|form| form.classes().is_disjoint(others));
        let is_short =
            |form: Form| matches!(form.encoding(), Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc);
        // An instruction may have one form with halves of VGPRs and one without. LLVM 24 takes only that of its mode.
        let last = plain.clone().last()?;
        let names_halves =
            |form: &Form| form.encoding() == last.encoding() && form.slots().iter().any(Slot::takes_half);
        let general = plain.clone().filter(names_halves).last().filter(|_| target.has(Feature::RealTrue16));
        Some(Shape::new(general.unwrap_or(last), plain.any(is_short), target))
    }

    pub fn new(general: Form, has_short_form: bool, target: &Target) -> Shape {
        let inputs = general.slots().iter().filter(|slot| !slot.access.writes());
        let scalar_only = inputs.clone().filter(|slot| slot.takes_sgpr() && !slot.takes_vgpr()).count() as u8;
        let limit = general.constant_bus_limit(target) as u8;
        let room = if general.is(Class::Salu) {
            u8::MAX
        } else {
            limit.saturating_sub(scalar_only + u8::from(reads_vcc(general)))
        };
        let uses = [
            (general.implicit_reads(), InstFlag::ReadsScc),
            (general.implicit_writes(), InstFlag::WritesScc),
        ];
        let flags = uses.into_iter().filter(|row| row.0.contains(Implicit::Scc)).map(|row| row.1).collect();
        let inputs = inputs.count();
        let is_word = |slot: &Slot| slot.width == 1 && slot.role != Role::LaneMask && !slot.takes_half();
        let plain = general.slots().first().filter(|result| {
            result.access == wavefence_isa::Access::Write
                && general.slots().len() == inputs + 1
                && general.slots().iter().all(|slot| is_word(slot) && !slot.is_packed())
        });
        Shape { general, has_short_form, inputs: inputs as u8, room, flags, plain: plain.map(bank_of) }
    }
}

/// Where a result goes.
fn bank_of(slot: &Slot) -> Bank {
    match slot {
        _ if slot.takes_vgpr() || slot.takes_half() => Bank::Vector,
        _ if slot.takes_agpr() => Bank::Accumulator,
        _ => Bank::Scalar,
    }
}

fn is_packed(form: Form) -> bool {
    use wavefence_isa::operation::{Operation, Shape};
    matches!(form.operation(), Operation::Arithmetic(arithmetic) if arithmetic.shape == Shape::Packed)
}

fn reads_vcc(form: Form) -> bool {
    form.is(Class::Valu) && form.implicit_reads().contains(Implicit::Vcc)
}

/// The shapes of one target, found as they are asked for.
#[derive(Default)]
pub struct Shapes {
    target: Option<Target>,
    known: Vec<Option<Option<Shape>>>,
}

impl Shapes {
    pub(super) fn use_for(&mut self, target: &Target) {
        if self.target.replace(*target) != Some(*target) {
            self.known = vec![None; Opcode::all().len()];
        }
    }
}

/// The scalar values that an instruction has room for.
struct Bus {
    room: u8,
    /// The last two. Only a scalar instruction reads more, and it has room for all.
    registers: [Option<Units>; 2],
    literal: Option<i64>,
    /// The next source may be a literal in the short encoding.
    may_be_short: bool,
    /// The literal needs the short encoding, whose other sources are VGPRs.
    is_short: bool,
}

impl Builder<'_> {
    fn find_shape(&mut self, opcode: Opcode) -> Option<Shape> {
        *self.shapes.known[opcode.index()].get_or_insert_with(|| Shape::of(opcode, &self.target))
    }

    /// Whether the target has an instruction, under this name or an alias.
    pub fn offers(&mut self, opcode: Opcode) -> bool {
        self.find_shape(opcode).is_some()
    }

    /// The first that the target has, or else the last.
    pub fn first_of<const N: usize>(&mut self, opcodes: [Opcode; N]) -> Opcode {
        opcodes.into_iter().find(|&opcode| self.offers(opcode)).unwrap_or(opcodes[N - 1])
    }

    /// Refuses an instruction that the target lacks.
    pub fn shape(&mut self, opcode: Opcode) -> Option<Shape> {
        let shape = self.find_shape(opcode);
        if shape.is_none() {
            self.refuse(Refusal::not_on_target(format!("`{opcode}`")));
        }
        shape
    }

    /// Builds an instruction that has no effect but its results, and returns them end to end. A lane mask
    /// is one word. Sources are in the order of the text. After them come the first value of a
    /// destination that is also read, and a VCC that is read implicitly. All active lanes must agree on a
    /// source that can only be scalar.
    pub fn alu(&mut self, opcode: Opcode, sources: &[Source]) -> Words {
        self.alu_with(opcode, sources, Modifiers::NONE)
    }

    /// [`Builder::alu`] on two words, for one. That is most of all code, and needs no lists.
    pub fn binary(&mut self, opcode: Opcode, a: Word, b: Word) -> Word {
        let shape = self.find_shape(opcode);
        let Some((shape @ Shape { plain: Some(bank), .. }, [_, first, second])) =
            shape.map(|shape| (shape, shape.general.slots()))
        else {
            return self.alu(opcode, &[a.into(), b.into()])[0];
        };
        let mut bus = self.bus(shape, true);
        let a = self.word_input(first, a, EnumSet::empty(), &mut bus);
        bus.may_be_short = false;
        let b = self.word_input(second, b, EnumSet::empty(), &mut bus);
        let result = self.new_reg(bank, 1);
        self.push(Op::Machine(shape.general.opcode()), &[Arg::write(result), a, b], shape.flags);
        Word::Reg(result.first)
    }

    fn bus(&self, shape: Shape, is_unmodified: bool) -> Bus {
        let may_be_short = shape.has_short_form && !self.has(Feature::Vop3Literal) && is_unmodified;
        Bus { room: shape.room, registers: [None; 2], literal: None, may_be_short, is_short: false }
    }

    pub fn alu_with(&mut self, opcode: Opcode, sources: &[Source], modifiers: Modifiers) -> Words {
        match self.shape(opcode) {
            Some(shape) => self.alu_as(shape, sources, modifiers),
            None => smallvec![Word::Undef; 32],
        }
    }

    /// For an operation whose two sources may change places. Only the first can be scalar in the short encoding.
    pub fn commutative(&mut self, opcode: Opcode, a: Word, b: Word) -> Word {
        let (a, b) = if self.is_scalar(&[b]) && !self.is_scalar(&[a]) { (b, a) } else { (a, b) };
        self.binary(opcode, a, b)
    }

    pub fn alu_as(&mut self, shape: Shape, sources: &[Source], modifiers: Modifiers) -> Words {
        let form = shape.general;
        let slots = form.slots();
        let mut later_sources = sources.get(shape.inputs.into()..).unwrap_or_default().iter();
        let has_modifiers = !modifiers.is_empty();
        let mut bus =
            self.bus(shape, !has_modifiers && sources.iter().all(|source| source.modifiers.is_empty()));

        let mut args: SmallVec<[Arg; 6]> = if slots.len() <= 6 {
            SmallVec::from_buf_and_len([Arg::OFF; 6], slots.len())
        } else {
            smallvec![Arg::OFF; slots.len()]
        };
        let places = args.iter_mut().zip(slots).filter(|(_, slot)| !slot.access.writes());
        let high_halves = modifiers.get(Modifier::OpSelHi).filter(|_| is_packed(form));
        for (index, ((arg, slot), source)) in places.zip(sources).enumerate() {
            let is_splat = high_halves.is_some_and(|halves| halves >> index & 1 == 0);
            *arg = self.input(slot, source, &mut bus, is_splat);
            bus.may_be_short = false;
        }

        let mut results = Words::new();
        let mut through_vcc = None;
        for (arg, slot) in args.iter_mut().zip(slots).filter(|(_, slot)| slot.access.writes()) {
            if slot.role == Role::LaneMask {
                let mask = self.new_mask();
                results.push(Word::Reg(mask.first));
                through_vcc =
                    bus.is_short.then(|| (mask, self.fixed_reg(Implicit::Vcc.register(&self.target))));
                *arg = Arg::write(through_vcc.map_or(mask, |(_, fixed)| fixed));
                continue;
            }
            let units = self.new_reg(bank_of(slot), slot.width.max(1).into());
            let first_value =
                (slot.access != wavefence_isa::Access::Write).then(|| later_sources.next()).flatten();
            if let Some(source) = first_value {
                self.copy_all(units, &source.words);
            }
            let access = if first_value.is_some() { Access::Update } else { Access::Write };
            *arg = Arg::Reg { units, access, view: self.view_in(slot), modifiers: EnumSet::empty() };
            if results.is_empty() {
                results = units.words();
            } else {
                results.extend_from_slice(&units.words());
            }
        }
        if let Some(mask) = later_sources.next().filter(|_| reads_vcc(form)) {
            let vcc = Implicit::Vcc.register(&self.target);
            let fixed = self.fixed_reg(vcc);
            self.copy_all(fixed, &widened(&mask.words, vcc.len));
            args.push(Arg::read(fixed));
        }

        self.push(Op::Machine(form.opcode()), &args, shape.flags).shown = slots.len() as u8;
        if has_modifiers {
            self.last_extra().modifiers = modifiers;
        }
        if let Some((mask, fixed)) = through_vcc {
            self.copy_all(mask, &fixed.words());
        }
        results
    }

    /// With `is_splat`, a packed instruction reads only the low half of the source.
    fn input(&mut self, slot: &Slot, source: &Source, bus: &mut Bus, is_splat: bool) -> Arg {
        let width = if slot.role == Role::LaneMask { self.mask_len() } else { slot.width.max(1) };
        let mut view = self.view_in(slot);
        if let ([word], 1, View::Whole, false) = (&source.words[..], width, view, is_splat) {
            return self.word_input(slot, *word, source.modifiers, bus);
        }
        let mut words = widened(&source.words, width);
        if let Some(whole) =
            self.high_half_of(words[0]).filter(|&it| view == View::Low && !self.is_scalar(&[it]))
        {
            (words[0], view) = (whole, View::High);
        }
        match self.fitted(slot, &words, width == 1, is_splat, source.modifiers, bus) {
            Arg::Reg { units, access, modifiers, .. } if self.code.bank(units.first) == Bank::Vector => {
                Arg::Reg { units, access, view, modifiers }
            }
            other => other,
        }
    }

    #[inline(always)] // On the hot path of the inlined functions that it calls.
    fn word_input(
        &mut self,
        slot: &Slot,
        word: Word,
        modifiers: EnumSet<SourceModifier>,
        bus: &mut Bus,
    ) -> Arg {
        match word {
            Word::Reg(unit) if slot.takes_vgpr() && self.code.bank(unit) == Bank::Vector => {
                Arg::Reg { units: unit.run(1), access: Access::Read, view: View::Whole, modifiers }
            }
            _ => self.fitted_word(slot, word, modifiers, bus),
        }
    }

    /// Here the compiler knows the number of words, and drops the loops over them.
    #[inline(never)] // Keeps its hot callers small.
    fn fitted_word(
        &mut self,
        slot: &Slot,
        word: Word,
        modifiers: EnumSet<SourceModifier>,
        bus: &mut Bus,
    ) -> Arg {
        self.fitted(slot, &[word], true, false, modifiers, bus)
    }

    /// The words as a constant, or in registers that the slot takes. One that `is_narrow` has 32 bits.
    #[inline(always)] // Saves 14,000 calls on a kernel of 14,000 lines.
    fn fitted(
        &mut self,
        slot: &Slot,
        words: &[Word],
        is_narrow: bool,
        is_splat: bool,
        modifiers: EnumSet<SourceModifier>,
        bus: &mut Bus,
    ) -> Arg {
        let takes_vector = slot.takes_vgpr() || slot.takes_half() || slot.takes_agpr();
        let constant = |value| Arg::Plain(Operand::Integer { value, modifiers });

        if let Some(value) =
            bits_in(slot, if is_splat { &words[..1] } else { words }).filter(|_| !bus.is_short)
        {
            // Only small integers mean the same in a packed slot on every generation.
            // Where a bfloat's inline constant is the top of a single, the low half that is read would be 0.
            let is_high = slot.number == NumberType::Bf16 && self.target.has(Feature::Bf16FromUpperFp32);
            let is_inline = if is_high || (slot.is_packed() && !is_splat) {
                (0..=64).contains(&value)
            } else {
                slot.number.is_inline(value, &self.target)
            };
            if slot.takes_immediate() || (is_inline && slot.takes_inline() && slot.role != Role::LaneMask) {
                return constant(value);
            }
            // The literal of a double is its high word.
            let is_double = slot.number == NumberType::F64 && words[0].is_zero();
            let value = if is_double { value >> 32 } else { value };
            let is_literal = (is_narrow || is_double) && !slot.number.is_inline(value, &self.target);
            let has_room = bus.literal == Some(value) || (bus.literal.is_none() && bus.room > 0);
            if is_literal && has_room && (slot.takes_literal() || bus.may_be_short) {
                bus.room -= u8::from(bus.literal.replace(value).is_none());
                bus.is_short = bus.may_be_short;
                return constant(value);
            }
        }

        let is_on_bus = bus.registers[0].is_some()
            && self.in_place(words, Bank::Scalar).is_some_and(|units| bus.registers.contains(&Some(units)));
        let fits_bus =
            slot.takes_sgpr() && !bus.is_short && (is_on_bus || bus.room > 0) && self.is_scalar(words);
        let is_accumulated = || words.iter().all(|&word| self.bank(word) == Some(Bank::Accumulator));
        let units = if fits_bus || !takes_vector {
            let units = self.tuple(words, Bank::Scalar);
            bus.room -= u8::from(takes_vector && !is_on_bus);
            if !is_on_bus {
                bus.registers = [Some(units), bus.registers[0]];
            }
            units
        } else if slot.takes_agpr() && (is_accumulated() || !slot.takes_vgpr()) {
            self.tuple(words, Bank::Accumulator)
        } else {
            self.tuple(words, Bank::Vector)
        };
        Arg::Reg { units, access: Access::Read, view: View::Whole, modifiers }
    }

    /// LLVM's assembler takes the name of a half only in the mode `real-true16`.
    fn view_in(&self, slot: &Slot) -> View {
        if slot.takes_half() && self.has(Feature::RealTrue16) { View::Low } else { View::Whole }
    }
}

fn widened(words: &[Word], width: u8) -> Words {
    match *words {
        [Word::Reg(mask)] if width == 2 => mask.run(2).words(),
        [word] if width == 2 => Word::constant((word.known().unwrap_or(0) as i32).into(), 2),
        _ => words_of(words),
    }
}

/// Constant words as the number that stands for them in a slot. In a slot of several 32-bit values, one
/// number stands for them all.
fn bits_in(slot: &Slot, words: &[Word]) -> Option<i64> {
    let low = words[0].known()?;
    match slot.number {
        _ if slot.takes_immediate() => Some(low.into()),
        NumberType::I64 | NumberType::F64 if words.len() == 2 => {
            Word::all_known(words).map(|bits| bits as i64)
        }
        NumberType::I16 | NumberType::F16 | NumberType::Bf16 if words.len() == 1 && !slot.is_packed() => {
            Some((low as i16).into())
        }
        _ if words.len() == 2 && low != 0 => None,
        _ => words.iter().all(|word| word.known() == Some(low)).then_some((low as i32).into()),
    }
}
