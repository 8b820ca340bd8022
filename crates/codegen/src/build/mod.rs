//! Builds [`Code`] from operations on 32-bit [`Word`]s. It knows the machine, and nothing of the IR.
//!
//! An operation folds constants, uses the scalar unit where all its operands are scalar, and makes its
//! operands legal. It is built at once, and [`Builder::eliminate_dead_code`] drops what nothing uses. So a caller may
//! compute a thing in two ways, and leave the choice to a later user.
//!
//! No operation fails. One that the target lacks leaves a refusal for [`Builder::check`].

mod address;
mod addressing;
mod block;
mod boolean;
mod control;
mod count;
mod dead_code;
mod divide;
mod float;
mod fuse;
mod halves;
mod int;
mod legal;
mod pack;
mod split;
mod transfer;
mod wide;
mod word;

use enumset::EnumSet;
use rustc_hash::FxHashMap;
use wavefence_isa::{Feature, Implicit, Modifiers, Opcode, Operand, RegRange, Target, Wait};
use wavefence_machine::Relocation;
use wavefence_text::{Diagnostic, Span};

pub use self::address::Step;
pub use self::addressing::{BufferAddress, MemoryAddress, MemoryUnit, Scratch, sgprs, vgpr};
pub use self::block::Filling;
pub use self::float::{Direction, Float, FloatOp, HardwareField, Math};
pub use self::halves::clamped;
pub use self::legal::{Shape, Shapes, Source};
pub use self::split::{Location, alignment_at};
pub use self::transfer::{loads, stores, united};
pub use self::wide::Shift;
pub use self::word::{Bool, Word, Words, words_of};
use self::word::{Facts, Origin};
use crate::code::{Arg, Bank, Code, Extra, Inst, InstFlag, Label, Op, Request, Symbol, Unit, Units};
use crate::memory_model::Decision;
use crate::reason::Reason;
use crate::refusal::{Refusal, Result};

/// An opcode, whose name is checked when this crate is built. A target that has the name as an alias
/// gets its own spelling.
macro_rules! op {
    ($name:ident) => {
        const { wavefence_isa::Opcode::known(stringify!($name)) }
    };
}

/// [`Builder::alu`], with sources of mixed types: `alu!(b, op!(v_fma_f32), x, y, 0)[0]`.
macro_rules! alu {
    ($builder:expr, $opcode:expr $(, $source:expr)* $(,)?) => {{
        let (opcode, sources) = ($opcode, [$($crate::build::Source::from($source)),*]);
        $builder.alu(opcode, &sources)
    }};
}

pub(crate) use {alu, op};

/// A copy of a value in another bank is used again only this many instructions later, so that it does
/// not hold a register for long.
const COPY_REUSE_DISTANCE: u32 = 48;

pub struct Builder<'a> {
    pub target: Target,
    pub code: Code,
    /// The source of the instructions that are being built.
    pub span: Span,
    /// How the function reaches its private memory.
    pub scratch: Scratch,
    pub warnings: Vec<Diagnostic>,
    /// The next memory instruction takes these.
    pub next_access_reasons: Vec<Reason>,
    /// Kept only for [`crate::trace`].
    pub decisions: Option<Vec<Decision>>,
    shapes: &'a mut Shapes,
    facts: Vec<Facts>,
    addresses: Vec<address::Address>,
    tests: Vec<boolean::Test>,
    packed: Vec<Word>,
    /// This block's copies of short values, each with the number of instructions at its last use.
    copies: FxHashMap<(Bank, [Word; 4], u8), (Units, u32)>,
    m0: M0,
    refusal: Option<Refusal>,
}

#[derive(Default)]
struct M0 {
    /// What it is known to hold.
    value: Option<Word>,
    /// The instructions that lift the bound on LDS addresses.
    unbounds: Vec<u32>,
    has_other_uses: bool,
}

impl<'a> Builder<'a> {
    /// `size` is a guess at the number of instructions.
    pub fn new(target: Target, shapes: &'a mut Shapes, size: usize) -> Builder<'a> {
        shapes.use_for(&target);
        let mut code = Code {
            insts: Vec::with_capacity(size),
            args: Vec::with_capacity(3 * size),
            regs: Vec::with_capacity(size),
            owners: Vec::with_capacity(3 * size / 2),
            banks: Vec::with_capacity(3 * size / 2),
            extras: Vec::with_capacity(size / 4),
            ..Code::default()
        };
        code.extras.push(Extra::default());
        Builder {
            target,
            code,
            span: Span::default(),
            scratch: Scratch::default(),
            warnings: Vec::new(),
            next_access_reasons: Vec::new(),
            decisions: None,
            shapes,
            facts: Vec::with_capacity(3 * size / 2),
            addresses: Vec::with_capacity(size / 8),
            tests: Vec::new(),
            packed: Vec::new(),
            copies: FxHashMap::default(),
            m0: M0::default(),
            refusal: None,
        }
    }

    /// The code and its warnings.
    pub fn finish(self) -> (Code, Vec<Diagnostic>) {
        (self.code, self.warnings)
    }

    /// Frees the room that the guess at the size left unused.
    pub fn shrink_to_fit(&mut self) {
        let Code { insts, args, regs, extras, .. } = &mut self.code;
        insts.shrink_to_fit();
        args.shrink_to_fit();
        regs.shrink_to_fit();
        extras.shrink_to_fit();
        self.facts.shrink_to_fit();
        self.addresses.shrink_to_fit();
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.target.has(feature)
    }

    /// Keeps the first refusal for [`Builder::check`].
    pub fn refuse(&mut self, refusal: Refusal) {
        self.refusal.get_or_insert(refusal.at(self.span));
    }

    pub fn check(&mut self) -> Result<()> {
        self.refusal.take().map_or(Ok(()), Err)
    }

    #[inline(always)] // Saves 18,000 calls on a kernel of 14,000 lines.
    pub fn new_reg(&mut self, bank: Bank, len: usize) -> Units {
        (0..len).for_each(|_| self.facts.push(Facts::NONE));
        self.code.new_reg(bank, len)
    }

    /// A virtual register that must get these physical ones.
    pub fn fixed_reg(&mut self, range: RegRange) -> Units {
        let units = self.new_reg(Bank::of(range.file), range.len.into());
        self.code.reg_mut(units.first).fixed = Some(range);
        units
    }

    /// The units of a lane mask.
    pub fn mask_len(&self) -> u8 {
        (self.target.wave_size() / 32) as u8
    }

    pub fn new_mask(&mut self) -> Units {
        let units = self.new_reg(Bank::Scalar, self.mask_len().into());
        self.code.reg_mut(units.first).is_mask = true;
        units
    }

    pub fn exec(&self) -> Arg {
        Arg::physical(Implicit::Exec.register(&self.target))
    }

    /// `None` for a constant.
    pub fn bank(&self, word: Word) -> Option<Bank> {
        word.unit().map(|unit| self.code.bank(unit))
    }

    /// Whether the scalar unit can read all of them.
    pub fn is_scalar(&self, words: &[Word]) -> bool {
        words.iter().all(|&word| self.bank(word).is_none_or(|bank| bank == Bank::Scalar))
    }

    /// Appends an instruction whose arguments all stand in its text.
    pub fn push(&mut self, op: Op, args: &[Arg], flags: impl Into<EnumSet<InstFlag>>) -> &mut Inst {
        let (first_arg, arg_count) = (self.code.args.len() as u32, args.len() as u16);
        self.code.args.extend_from_slice(args);
        let (span, flags, shown) = (self.span, flags.into(), args.len() as u8);
        self.code.insts.push_mut(Inst { op, span, flags, shown, first_arg, arg_count, extra: 0 })
    }

    /// Appends an instruction with an effect of its own. Its arguments must be legal as they are.
    pub fn emit(&mut self, opcode: Opcode, args: &[Arg]) -> &mut Inst {
        let flags = self.shape(opcode).map_or(EnumSet::empty(), |shape| shape.flags);
        self.push(Op::Machine(opcode), args, flags | InstFlag::SideEffects)
    }

    pub fn emit_with(&mut self, opcode: Opcode, args: &[Arg], modifiers: Modifiers) {
        self.emit(opcode, args);
        if modifiers != Modifiers::NONE {
            self.last_extra().modifiers = modifiers;
        }
    }

    /// Adds a trait to the instruction that was built last.
    pub fn mark_last(&mut self, added: InstFlag) {
        if let Some(inst) = self.code.insts.last_mut() {
            inst.flags |= added;
        }
    }

    pub fn last_extra(&mut self) -> &mut Extra {
        self.extra_of(self.code.insts.len() - 1)
    }

    pub fn extra_of(&mut self, index: usize) -> &mut Extra {
        let Code { insts, extras, .. } = &mut self.code;
        let inst = &mut insts[index];
        if inst.extra == 0 {
            inst.extra = extras.len() as u32;
            extras.push(Extra::default());
        }
        &mut extras[inst.extra as usize]
    }

    /// Gives a reason to the instruction that was built last.
    pub fn explain(&mut self, reason: Reason) {
        self.last_extra().reasons.push(reason);
    }

    pub fn request(&mut self, wait: Wait, lds_dma: bool, reason: Reason) {
        self.add_request(Request { wait, lds_dma, marking: None, reason, erratum: None });
    }

    pub fn add_request(&mut self, request: Request) {
        self.push(Op::Request(self.code.requests.len() as u32), &[], InstFlag::SideEffects);
        self.code.requests.push(request);
    }

    /// A line that holds only a comment, to carry the reason why something needs no code.
    pub fn comment(&mut self, text: impl Into<String>) {
        let index = self.text(text);
        self.push(Op::Comment(index), &[], InstFlag::SideEffects);
    }

    /// An index into the code's texts.
    pub fn text(&mut self, text: impl Into<String>) -> u32 {
        self.code.texts.push(text.into());
        self.code.texts.len() as u32 - 1
    }

    /// Tells the user something about the source of the instructions that are being built.
    pub fn warn(&mut self, message: impl Into<String>) {
        self.warnings.push(Diagnostic::warning(self.span, message));
    }

    /// Later operands get new copies.
    pub fn forget_copies(&mut self) {
        if !self.copies.is_empty() {
            self.copies.clear();
        }
    }

    pub fn symbol(&mut self, name: &str, relocation: Relocation, addend: i64) -> Arg {
        // Through an alias, a short text can name a long symbol many times.
        let bytes = name.len().saturating_mul(self.code.symbols.len());
        let name =
            crate::limit::LISTING.check(bytes).map_err(|refusal| self.refuse(refusal)).map_or("", |()| name);
        self.code.symbols.push(Symbol { name: name.to_owned(), relocation, addend });
        Arg::Plain(Operand::Text(self.code.symbols.len() as u32 - 1))
    }

    pub fn new_label(&mut self) -> Label {
        self.code.label_count += 1;
        Label(self.code.label_count - 1)
    }

    /// Writes one unit. A scalar unit may be given a vector word only if all active lanes agree on it.
    pub fn copy(&mut self, to: Unit, from: Word) {
        let is_direct = match (self.code.bank(to), self.bank(from), from) {
            (Bank::Accumulator, _, Word::Const(value)) => (-16..=64).contains(&(value as i32)),
            (Bank::Accumulator, Some(Bank::Accumulator), _) => {
                if !self.has(Feature::Gfx90aInsts) && self.code.transit_vgpr.is_none() {
                    let transit_vgpr = self.new_reg(Bank::Vector, 1);
                    self.code.reg_mut(transit_vgpr.first).life = crate::code::Life::Whole;
                    self.code.transit_vgpr = Some(transit_vgpr);
                }
                true
            }
            (Bank::Accumulator, Some(Bank::Scalar), _) | (Bank::Scalar, Some(Bank::Accumulator), _) => false,
            _ => true,
        };
        let from = if is_direct { from } else { Word::Reg(self.tuple(&[from], Bank::Vector).first) };
        let to = Arg::write(to.run(1));
        match from {
            Word::Reg(unit) => self.push(Op::Copy, &[to, Arg::read(unit.run(1))], EnumSet::empty()),
            Word::Const(value) => self.push(Op::Copy, &[to, Arg::integer(value as i32)], EnumSet::empty()),
            Word::Undef => self.push(Op::ImplicitDef, &[to], EnumSet::empty()),
        };
    }

    pub fn copy_all(&mut self, to: Units, from: &[Word]) {
        to.iter().zip(from).for_each(|(unit, &word)| self.copy(unit, word));
    }

    /// A new register that holds the words. It keeps their bounds, and nothing of where they came from.
    pub fn copied(&mut self, words: &[Word], bank: Bank) -> Units {
        let units = self.new_reg(bank, words.len());
        self.copy_all(units, words);
        for (unit, &word) in units.iter().zip(words).filter(|(_, word)| **word != Word::Undef) {
            self.facts[unit.index()] = Facts { origin: Origin::Unknown, ..self.facts_of(word) };
        }
        units
    }

    /// The words as one operand in a bank, for reading. See [`Builder::copy`] on the scalar bank.
    pub fn tuple(&mut self, words: &[Word], bank: Bank) -> Units {
        self.in_place(words, bank).unwrap_or_else(|| self.recent_copy(words, bank))
    }

    fn recent_copy(&mut self, words: &[Word], bank: Bank) -> Units {
        let mut key = (bank, [Word::Undef; 4], words.len() as u8);
        let Some(start) = key.1.get_mut(..words.len()) else { return self.copied(words, bank) };
        start.copy_from_slice(words);
        let now = self.code.insts.len() as u32;
        let known = self.copies.get(&key).filter(|(_, used)| now.wrapping_sub(*used) <= COPY_REUSE_DISTANCE);
        let units = known.map(|&(units, _)| units).unwrap_or_else(|| self.copied(words, bank));
        self.copies.insert(key, (units, now));
        units
    }

    /// The words in VGPRs, as an operand to read.
    pub fn vector(&mut self, words: &[Word]) -> Arg {
        Arg::read(self.tuple(words, Bank::Vector))
    }

    /// The words in SGPRs, as an operand to read. All active lanes must agree on them.
    pub fn scalar(&mut self, words: &[Word]) -> Arg {
        Arg::read(self.tuple(words, Bank::Scalar))
    }

    /// Words on which all active lanes agree, where the scalar unit can read them.
    pub fn scalar_words(&mut self, words: &[Word]) -> Words {
        let scalar = |&word: &Word| match self.is_scalar(&[word]) {
            true => word,
            false => Word::Reg(self.tuple(&[word], Bank::Scalar).first),
        };
        words.iter().map(scalar).collect()
    }

    fn in_place(&self, words: &[Word], bank: Bank) -> Option<Units> {
        let units = words.first()?.unit()?.run(words.len() as u8);
        let reg = &self.code[units.first];
        let offset = (units.first.0 - reg.units.first.0) as usize;
        let fits = offset + words.len() <= reg.units.len.into()
            && offset & (alignment(&self.target, bank, words.len()) - 1) == 0;
        (reg.bank == bank && fits && units.iter().map(Word::Reg).eq(words.iter().copied())).then_some(units)
    }

    /// Puts a word on which all active lanes agree in M0.
    pub fn set_m0(&mut self, value: Word) {
        self.m0.has_other_uses = true;
        self.write_m0(value);
    }

    /// Call this after an instruction that may change M0.
    pub fn forget_m0(&mut self) {
        (self.m0.value, self.m0.has_other_uses) = (None, true);
    }

    /// Before gfx9, M0 is the bound on the addresses of LDS accesses.
    pub fn unbound_lds(&mut self) {
        if self.target.lds_needs_m0() && self.write_m0(Word::Const(!0)) {
            self.m0.unbounds.push(self.code.insts.len() as u32 - 1);
        }
    }

    /// Where M0 serves nothing else and several blocks set it, does so once, here.
    pub fn unbound_lds_once(&mut self) {
        if self.m0.unbounds.len() > 1 && !self.m0.has_other_uses {
            for index in std::mem::take(&mut self.m0.unbounds) {
                self.code.insts[index as usize].flags.remove(InstFlag::SideEffects);
            }
            self.m0.value = None;
            self.write_m0(Word::Const(!0));
        }
    }

    /// Returns whether that took an instruction.
    fn write_m0(&mut self, value: Word) -> bool {
        let changes = self.m0.value.replace(value) != Some(value);
        if changes {
            let source = self.scalar_or_constant(value);
            self.emit(op!(s_mov_b32), &[Arg::physical(RegRange::M0), source]);
        }
        changes
    }

    /// An operand for a scalar instruction that has no other literal.
    pub fn scalar_or_constant(&mut self, word: Word) -> Arg {
        word.known().map_or_else(|| self.scalar(&[word]), |value| Arg::integer(value as i32))
    }
}

/// What the number of a tuple's first register must be a multiple of.
pub fn alignment(target: &Target, bank: Bank, len: usize) -> usize {
    match (bank, len) {
        (_, ..=1) => 1,
        (Bank::Scalar, 2) => 2,
        (Bank::Scalar, _) => 4,
        (Bank::Vector | Bank::Accumulator, _) => 1 + usize::from(target.has(Feature::VgprAlign2)),
    }
}
