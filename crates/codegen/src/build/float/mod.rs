//! Floating-point arithmetic.
//!
//! A type that the target cannot compute in is widened to `float`, and the result is rounded back. A change
//! of sign is built at once, and an instruction that has source modifiers reads past it.

mod arithmetic;
mod compare;
mod convert;
mod divide;
mod elementary;
mod mode;

use std::ops::Neg;

use enumset::EnumSet;
use smallvec::SmallVec;
use wavefence_ir::Flags;
use wavefence_ir::FloatKind::{self, BFloat, Double, Half};
use wavefence_isa::{Modifiers, NumberType, Opcode, SourceModifier};

pub use self::arithmetic::FloatOp;
pub use self::convert::Direction;
pub use self::mode::HardwareField;
use super::word::Origin;
use super::{Builder, Source, Word, Words};
use crate::abi::Modes;

const SINGLE: FloatKind = FloatKind::Float;

type Sign = EnumSet<SourceModifier>;

/// A half, bfloat, float or double, or two of the first three for a packed instruction.
#[derive(Clone, Copy, PartialEq)]
pub struct Float {
    pub kind: FloatKind,
    is_pair: bool,
    words: [Word; 2],
    /// What is still to be done to the words.
    sign: Sign,
}

impl Float {
    fn new(kind: FloatKind, is_pair: bool, words: &[Word]) -> Float {
        let mut float = Float { kind, is_pair, words: [Word::Undef; 2], sign: Sign::empty() };
        let len = float.len();
        float.words[..len].copy_from_slice(&words[..len]);
        float
    }

    pub fn constant(kind: FloatKind, value: f64) -> Float {
        Float::new(kind, false, &[Word::Undef; 2]).like(value)
    }

    /// A constant of the same type.
    pub fn like(self, value: f64) -> Float {
        let bits = self.number().bits_of(value) as u64 & u64::MAX >> (64 - self.kind.bits());
        let bits = if self.is_pair { bits << self.kind.bits() | bits } else { bits };
        Float::new(self.kind, self.is_pair, &Word::constant(bits.into(), 2))
    }

    pub fn abs(self) -> Float {
        Float { sign: SourceModifier::Abs.into(), ..self }
    }

    /// The value of a constant that is no pair.
    pub fn value(self) -> Option<f64> {
        let bits = Word::all_known(self.plain()).filter(|_| !self.is_pair)?;
        let value = match self.kind {
            Half => half::f16::from_bits(bits as u16).into(),
            BFloat => half::bf16::from_bits(bits as u16).into(),
            Double => f64::from_bits(bits as u64),
            _ => f32::from_bits(bits as u32).into(),
        };
        let value = if self.sign.contains(SourceModifier::Abs) { value.abs() } else { value };
        Some(if self.is_negated() { -value } else { value })
    }

    fn is_negated(self) -> bool {
        self.sign.contains(SourceModifier::Neg)
    }

    fn is_narrow(self) -> bool {
        self.kind.bits() == 16
    }

    fn len(self) -> usize {
        (self.kind.bits() << u32::from(self.is_pair)).div_ceil(32) as usize
    }

    /// The words, without what is still to be done to their sign.
    fn plain(&self) -> &[Word] {
        &self.words[..self.len()]
    }

    /// The sign bits of each word that has any, and the first such word.
    fn sign_bits(self) -> (u32, usize) {
        match (self.is_narrow(), self.is_pair) {
            (true, true) => (0x8000_8000, 0),
            (true, false) => (0x8000, 0),
            _ => (1 << 31, usize::from(self.kind == Double)),
        }
    }

    fn number(self) -> NumberType {
        match self.kind {
            Half => NumberType::F16,
            BFloat => NumberType::Bf16,
            Double => NumberType::F64,
            _ => NumberType::B32,
        }
    }
}

impl Neg for Float {
    type Output = Float;

    fn neg(self) -> Float {
        Float { sign: self.sign ^ SourceModifier::Neg, ..self }
    }
}

/// The instructions for one operation. Each list is for half, float, and then double or a pair of bfloats.
#[derive(Clone, Copy)]
struct Row {
    vector: &'static [Opcode],
    scalar: &'static [Opcode],
    packed: &'static [Opcode],
}

macro_rules! row {
    ($($vector:ident)* $(, $($scalar:ident)* $(, $($packed:ident)*)?)?) => {
        const {
            $crate::build::float::Row {
                vector: &[$($crate::build::op!($vector)),*],
                scalar: &[$($($crate::build::op!($scalar)),*)?],
                packed: &[$($($($crate::build::op!($packed)),*)?)?],
            }
        }
    };
}

use row;

/// Builds the operations of one instruction of the source, under its promises.
pub struct Math<'a, 'b> {
    pub b: &'a mut Builder<'b>,
    pub modes: Modes,
    pub flags: Flags,
    /// The error that `!fpmath` allows, in units in the last place.
    pub tolerance: f32,
}

impl Math<'_, '_> {
    pub fn read(&mut self, kind: FloatKind, words: &[Word]) -> Float {
        let mut x = self.read_past_sign(Float::new(kind, false, words));
        if let Some(whole) = self.b.high_half_of(x.words[0]).filter(|_| x.is_narrow() && x.sign.is_empty())
            && let Origin::Signed { of, bits, sign } = self.b.origin(whole)
            && bits >> 31 == 1
        {
            (x.words[0], x.sign) = (self.b.lshr(Word::Reg(of), 16), sign);
        }
        x
    }

    pub fn read_pair(&mut self, kind: FloatKind, words: &[Word]) -> Float {
        self.read_past_sign(Float::new(kind, true, words))
    }

    fn read_past_sign(&self, x: Float) -> Float {
        let (wanted, first) = x.sign_bits();
        let mut past = x;
        for index in first..x.len() {
            let Origin::Signed { of, bits, sign } = self.b.origin(x.words[index]) else { return x };
            if (bits != wanted && bits & 0xffff != wanted) || (index > first && sign != past.sign) {
                return x;
            }
            (past.words[index], past.sign) = (Word::Reg(of), sign);
        }
        past
    }

    pub fn words(&mut self, x: Float) -> Words {
        let ((bits, first), mut words) = (x.sign_bits(), Words::from_slice(x.plain()));
        for word in words[first..].iter_mut().filter(|_| !x.sign.is_empty()) {
            let changed = match (x.is_negated(), x.sign.contains(SourceModifier::Abs)) {
                (true, true) => self.b.or(*word, bits),
                (true, false) => self.b.xor(*word, bits),
                (false, _) => self.b.and(*word, if bits == 0x8000 { 0x7fff } else { !bits }),
            };
            if let Some(of) = word.unit().filter(|_| changed != *word) {
                self.b.with_origin(changed, Origin::Signed { of, bits, sign: x.sign });
            }
            *word = changed;
        }
        words
    }

    /// The same number, with nothing left to do to its sign.
    fn settled(&mut self, x: Float) -> Float {
        Float::new(x.kind, x.is_pair, &self.words(x))
    }

    /// As a source of a vector instruction.
    pub fn source(&mut self, x: Float) -> Source {
        let is_constant = Word::all_known(x.plain()).is_some();
        // A packed instruction has no `abs`, and all that compute in bfloat are packed.
        if is_constant || ((x.is_pair || x.kind == BFloat) && x.sign.contains(SourceModifier::Abs)) {
            return self.words(x).into();
        }
        Source { words: x.plain().into(), modifiers: x.sign }
    }

    fn allows(&self, flags: Flags) -> bool {
        self.flags.contains(flags)
    }

    /// Whether denormals may be taken as zero, in operands and in results.
    fn flushes(&self, kind: FloatKind) -> bool {
        (if matches!(kind, Half | Double) { self.modes.denormals_16_64 } else { self.modes.denormals_32 })
            == 0
    }

    /// The opcode of a list for a type, if the target has it.
    fn pick(&mut self, opcodes: &[Opcode], kind: FloatKind) -> Option<Opcode> {
        let index = [Half, SINGLE, Double].iter().position(|&known| known == kind)?;
        opcodes.get(index).copied().filter(|&opcode| self.b.offers(opcode))
    }

    fn pick_packed(&mut self, row: Row, kind: FloatKind) -> Option<Opcode> {
        let column = if kind == BFloat { Double } else { kind };
        self.pick(row.packed, column).filter(|_| kind != Double)
    }

    /// The scalar instruction, if the scalar unit can do the work.
    fn pick_scalar(&mut self, row: Row, operands: &[Float]) -> Option<Opcode> {
        let are_scalar = operands.iter().all(|x| self.b.is_scalar(x.plain()));
        self.pick(row.scalar, operands[0].kind).filter(|_| are_scalar)
    }

    /// Whether one instruction does it.
    fn has(&mut self, row: Row, x: Float) -> bool {
        match x.is_pair || x.kind == BFloat {
            true => self.pick_packed(row, x.kind).is_some(),
            false => self.pick(row.vector, x.kind).is_some(),
        }
    }

    /// One instruction, which the target has, with a result of the operands' type.
    fn apply(&mut self, row: Row, operands: &[Float]) -> Float {
        let x = operands[0];
        let words = if x.is_pair || x.kind == BFloat {
            let opcode = self.pick_packed(row, x.kind).expect("the caller asked");
            let sources = self.sources(operands);
            self.b.packed(opcode, x.number(), &sources, Modifiers::NONE)
        } else {
            self.instruction(row, operands)
        };
        self.rounded(Float::new(x.kind, x.is_pair, &words))
    }

    fn instruction(&mut self, row: Row, operands: &[Float]) -> Words {
        if let Some(opcode) = self.pick_scalar(row, operands) {
            let sources: SmallVec<[Source; 3]> = operands.iter().map(|&x| self.words(x).into()).collect();
            return self.b.alu(opcode, &sources);
        }
        let opcode = self.pick(row.vector, operands[0].kind).expect("the caller asked");
        let sources = self.sources(operands);
        if operands[0].is_narrow() {
            self.b.alu_on_halves(opcode, &sources)
        } else {
            self.b.alu(opcode, &sources)
        }
    }

    fn sources(&mut self, operands: &[Float]) -> SmallVec<[Source; 3]> {
        operands.iter().map(|&x| self.source(x)).collect()
    }

    /// For an operation whose operands may change places. Only the first can be scalar in the short encoding.
    fn commutative(&mut self, row: Row, x: Float, y: Float) -> Float {
        let swaps = self.b.is_scalar(y.plain()) && !self.b.is_scalar(x.plain());
        self.apply(row, &if swaps { [y, x] } else { [x, y] })
    }

    /// Records that arithmetic gave this number, so that it is canonical.
    fn rounded(&mut self, x: Float) -> Float {
        for &word in &x.plain()[x.sign_bits().1..] {
            self.b.with_origin(word, Origin::Rounded { kind: x.kind, is_pair: x.is_pair });
        }
        x
    }

    /// Whether it is known to be no signalling NaN, and no denormal that the mode flushes.
    fn is_canonical(&self, x: Float) -> bool {
        let is_canonical = |&word: &Word| match self.b.origin(word) {
            Origin::Rounded { kind, is_pair } => kind == x.kind && (is_pair || !x.is_pair || !x.is_narrow()),
            Origin::Extreme { kind, .. } => kind == x.kind && !x.is_pair,
            Origin::Widened { .. } => x.kind == SINGLE,
            Origin::Narrowed { to, .. } => to == x.kind && !x.is_pair,
            _ => false,
        };
        let is_plain = |value: f64| !value.is_nan() && (value == 0.0 || value.abs() >= 1e-4);
        let is_plain_pair = || {
            let bits = Word::all_known(x.plain()).filter(|_| x.is_pair)?;
            let half = |bits: u128| Float::new(x.kind, false, &[Word::Const(bits as u32)]).value();
            Some(is_plain(half(bits)?) && is_plain(half(bits >> x.kind.bits())?))
        };
        x.value().is_some_and(is_plain)
            || is_plain_pair() == Some(true)
            || x.plain()[x.sign_bits().1..].iter().all(is_canonical)
    }
}
