//! Conversions. Each rounds once: a step on the way is exact, or rounds to odd, which keeps a tie from arising.

use smallvec::smallvec;
use wavefence_ir::FloatKind::{self, BFloat, Double, Half};
use wavefence_ir::FloatPredicate::{Oge, Ogt, Olt, One, Uno};
use wavefence_ir::{Flags, IntPredicate};
use wavefence_isa::Opcode;

use super::{Float, Math, SINGLE, row};
use crate::build::word::Origin;
use crate::build::{Bool, Builder, Shift, Word, Words, alu, op};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
    TowardZero,
}

impl Math<'_, '_> {
    /// Rounds to nearest.
    pub fn convert(&mut self, x: Float, to: FloatKind) -> Float {
        if let Some(value) = x.value().filter(|value| to.bits() > x.kind.bits() && !value.is_nan()) {
            return Float::constant(to, value);
        }
        let of_word = |word| Float::new(to, false, &[word]);
        match (x.kind, to) {
            (from, _) if from == to => x,
            (BFloat, SINGLE) => {
                let word = match self.b.high_half_of(x.words[0]) {
                    Some(whole) => self.b.and(whole, 0xffff_0000),
                    None => self.b.shl(x.words[0], 16),
                };
                Float { sign: x.sign, ..of_word(word) }
            }
            (Half, SINGLE) => {
                let plain = Float::new(Half, false, x.plain());
                let word = self.instruction(row!(v_cvt_f32_f16, s_cvt_f32_f16), &[plain])[0];
                if let Word::Reg(from) = x.words[0] {
                    self.b.with_origin(word, Origin::Widened { from });
                }
                Float { sign: x.sign, ..of_word(word) }
            }
            (SINGLE, Double) => self.converted(op!(v_cvt_f64_f32), x, to),
            (Double, SINGLE) => self.converted(op!(v_cvt_f32_f64), x, to),
            (SINGLE, _) => self.narrow(x, to),
            (Double, _) if !self.allows(Flags::AFN) => {
                let nearest = self.convert(x, SINGLE);
                let back = self.convert(nearest, Double);
                let odd = self.round_to_odd(nearest, x, back);
                self.narrow(odd, to)
            }
            _ => {
                let single = self.convert(x, SINGLE);
                self.convert(single, to)
            }
        }
    }

    fn converted(&mut self, opcode: Opcode, x: Float, to: FloatKind) -> Float {
        let source = self.source(x);
        let words = self.b.alu(opcode, &[source]);
        self.rounded(Float::new(to, false, &words))
    }

    /// A float as a half or a bfloat.
    fn narrow(&mut self, x: Float, to: FloatKind) -> Float {
        let word = match to {
            Half => self.instruction(row!(v_cvt_f16_f32 v_cvt_f16_f32, s_cvt_f16_f32 s_cvt_f16_f32), &[x])[0],
            _ if self.b.offers(op!(v_cvt_pk_bf16_f32)) => {
                let source = self.source(x);
                alu!(self.b, op!(v_cvt_pk_bf16_f32), source, 0)[0]
            }
            _ => return self.round_to_bfloat(x),
        };
        if let Some(from) = x.words[0].unit().filter(|_| x.sign.is_empty()) {
            self.b.with_origin(word, Origin::Narrowed { from, to });
        }
        Float::new(to, false, &[word])
    }

    /// Adds just under half a unit, and one more where the unit is odd.
    fn round_to_bfloat(&mut self, x: Float) -> Float {
        let word = self.words(x)[0];
        let mut sum = if self.b.is_scalar(&[word]) || !self.b.target.has_add3() {
            let unit = match self.b.is_scalar(&[word]) {
                true => alu!(self.b, op!(s_bfe_u32), word, 1 << 16 | 16),
                false => alu!(self.b, op!(v_bfe_u32), word, 16, 1),
            };
            let sum = self.b.add(word, unit[0]);
            self.b.add(sum, 0x7fff)
        } else {
            let unit = alu!(self.b, op!(v_bfe_u32), word, 16, 1)[0];
            alu!(self.b, op!(v_add3_u32), word, unit, 0x7fff)[0]
        };
        if !self.allows(Flags::NNAN) {
            let (is_nan, quiet) = (self.compare(Uno, x, x), self.b.or(word, 1 << 22));
            sum = self.b.select(is_nan, &[quiet], &[sum])[0];
        }
        Float::new(BFloat, false, &[self.b.lshr(sum, 16)])
    }

    /// For a float that is a value of the narrow type, or a quiet NaN.
    pub(super) fn narrow_exactly(&mut self, x: Float, to: FloatKind) -> Float {
        if to == Half {
            return self.narrow(x, to);
        }
        Float { sign: x.sign, ..Float::new(to, false, &[self.b.lshr(x.words[0], 16)]) }
    }

    /// Turns a float that was rounded to nearest into the odd one of the two around the true value. The true
    /// value lies as `exact` does to `rounded`.
    pub(super) fn round_to_odd(&mut self, nearest: Float, exact: Float, rounded: Float) -> Float {
        let word = self.words(nearest)[0];
        let (is_inexact, is_below) = (self.compare(One, exact, rounded), self.compare(Olt, exact, rounded));
        let is_negative = self.b.compare(IntPredicate::Slt, &[word], &[Word::ZERO]);
        let is_too_far = self.b.xor_bool(is_below, is_negative);
        let cut = self.step(word, is_too_far, !0);
        let odd = self.b.or(cut, 1);
        Float::new(SINGLE, false, &self.b.select(is_inexact, &[odd], &[word]))
    }

    fn step(&mut self, word: Word, condition: Bool, by: u32) -> Word {
        let step = self.b.select(condition, &[Word::Const(by)], &[Word::ZERO])[0];
        self.b.add(word, step)
    }

    /// Narrows to nearest, and steps to the neighbour where that went the wrong way.
    pub fn convert_toward(&mut self, x: Float, to: FloatKind, direction: Direction) -> Float {
        let nearest = self.convert(x, to);
        let (word, back) = (self.words(nearest)[0], self.convert(nearest, x.kind));
        let word = if direction == Direction::TowardZero {
            let is_too_far = self.compare(Ogt, back.abs(), x.abs());
            self.step(word, is_too_far, !0)
        } else {
            let (x, back) = if direction == Direction::Up { (x, back) } else { (-x, -back) };
            let (is_short, is_outward) = (self.compare(Olt, back, x), self.compare(Ogt, x, x.like(0.0)));
            let step = self.b.select(is_outward, &[Word::Const(1)], &[Word::Const(!0)])[0];
            let next = self.b.add(word, step);
            self.b.select(is_short, &[next], &[word])[0]
        };
        Float::new(to, false, &[word])
    }

    /// The integer fills its words, and has `bits` that matter.
    pub fn of_integer(&mut self, value: &[Word], bits: u32, signed: bool, to: FloatKind) -> Float {
        let (value, bits, signed) = match (value, self.b.narrow_signed(value)) {
            (_, Some(low)) if signed => (&[low][..], 32, true),
            ([low, rest @ ..], _) if rest.iter().all(|word| word.is_zero()) && !rest.is_empty() => {
                (&[*low][..], 32, false)
            }
            _ => (value, bits, signed),
        };
        let is_exact_in_float = bits <= 24 || (value.len() == 1 && self.b.max(value[0]) >> 24 == 0);
        // Whatever a float must round is too great for a half.
        let through = if to == Double || (to == BFloat && !is_exact_in_float) { Double } else { SINGLE };
        let kept = if to == Double { 2 } else { 1 };
        let wide = if value.len() <= kept {
            self.of_short_integer(value, signed, through)
        } else {
            let sign = if signed { self.b.ashr(value[value.len() - 1], 31) } else { Word::ZERO };
            let size = self.b.apply_sign(value, sign);
            let spare = self.b.count_zeros(&size[kept..], true, false);
            let shifted = self.b.shift_wide(Shift::Left, &size, spare);
            let (lost, top) = shifted.split_at(value.len() - kept);
            let any = lost.iter().fold(Word::ZERO, |any, &word| self.b.or(any, word));
            let (sticky, mut top) = (self.b.min(any, 1, false), Words::from_slice(top));
            top[0] = self.b.or(top[0], sticky);
            let (top, exponent) = (
                self.of_short_integer(&top, false, through),
                self.b.sub(Word::Const(32 * lost.len() as u32), spare),
            );
            let size = self.scale(top, exponent);
            let sign = Float::new(through, false, &[sign, sign]);
            if signed { self.copy_sign(size, sign) } else { size }
        };
        let flags = std::mem::replace(&mut self.flags, Flags::NNAN);
        let result = self.convert(wide, to);
        self.flags = flags;
        result
    }

    /// The low byte of a word, as an unsigned number.
    pub fn of_byte(&mut self, word: Word, to: FloatKind) -> Float {
        let opcodes =
            [op!(v_cvt_f32_ubyte0), op!(v_cvt_f32_ubyte1), op!(v_cvt_f32_ubyte2), op!(v_cvt_f32_ubyte3)];
        let (whole, index) = match self.b.origin(word) {
            Origin::ShiftedRight { from, by } if by % 8 == 0 => (Word::Reg(from), by / 8),
            _ => (word, 0),
        };
        let words = alu!(self.b, opcodes[usize::from(index)], whole);
        let single = self.rounded(Float::new(SINGLE, false, &words));
        if to.bits() == 16 { self.narrow_exactly(single, to) } else { self.convert(single, to) }
    }

    /// One word, or for a double two.
    fn of_short_integer(&mut self, value: &[Word], signed: bool, to: FloatKind) -> Float {
        if let &[low, high] = value {
            let (low, high) =
                (self.of_short_integer(&[low], false, to), self.of_short_integer(&[high], signed, to));
            let high = self.scale(high, Word::Const(32));
            return self.add(high, low);
        }
        let is_scalar = self.b.is_scalar(value) && self.b.offers(op!(s_cvt_f32_u32));
        let [unsigned_opcode, signed_opcode] = match to {
            Double => [op!(v_cvt_f64_u32), op!(v_cvt_f64_i32)],
            _ if is_scalar => [op!(s_cvt_f32_u32), op!(s_cvt_f32_i32)],
            _ => [op!(v_cvt_f32_u32), op!(v_cvt_f32_i32)],
        };
        let words = alu!(self.b, if signed { signed_opcode } else { unsigned_opcode }, value);
        self.rounded(Float::new(to, false, &words))
    }

    /// Drops the fraction. One word saturates, and is 0 for a NaN. More are arbitrary out of their range.
    pub fn integer_part(&mut self, x: Float, signed: bool, len: usize) -> Words {
        let needed = match x.kind {
            Half => 1,
            Double => len.min(32),
            _ => len.min(4),
        };
        let x = if x.is_narrow() { self.convert(x, SINGLE) } else { x };
        if needed == 1 {
            let row = match signed {
                true => row!(v_cvt_i32_f32 v_cvt_i32_f32 v_cvt_i32_f64, s_cvt_i32_f32 s_cvt_i32_f32),
                false => row!(v_cvt_u32_f32 v_cvt_u32_f32 v_cvt_u32_f64, s_cvt_u32_f32 s_cvt_u32_f32),
            };
            let word = self.instruction(row, &[x]);
            return self.b.resize(&word, 32, signed, len);
        }
        // Each word is taken off the top, which is exact.
        let (mut words, mut rest) = (Word::constant(0, len), x.abs());
        for index in (1..needed).rev() {
            let weight = 2f64.powi(32 * index as i32);
            let scaled = self.mul(rest, x.like(1.0 / weight));
            words[index] = self.integer_part(scaled, false, 1)[0];
            let taken = self.of_short_integer(&words[index..=index], false, x.kind);
            rest = self.fma(taken, x.like(-weight), rest);
        }
        words[0] = self.integer_part(rest, false, 1)[0];
        if !signed {
            return words;
        }
        let top = self.words(x)[x.len() - 1];
        let sign = self.b.ashr(top, 31);
        self.b.apply_sign(&words, sign)
    }

    /// The nearest integer of `bits` toward zero, and 0 for a NaN.
    pub fn saturated_integer(&mut self, x: Float, signed: bool, bits: u32) -> Words {
        let len = bits.div_ceil(32) as usize;
        let [least, most] = Builder::integer_range(bits, signed);
        let x = if x.is_narrow() { self.convert(x, SINGLE) } else { x };
        let mut words = self.integer_part(x, signed, len);
        if bits < 32 {
            let word = self.b.min(words[0], most[0], signed);
            words = smallvec![if signed { self.b.greater(word, least[0], true) } else { word }];
        } else if bits > 32 {
            let end = x.like(2f64.powi((bits - u32::from(signed)) as i32));
            let is_great = self.compare(Oge, x, end);
            let is_small =
                self.compare(wavefence_ir::FloatPredicate::Ole, x, if signed { -end } else { x.like(0.0) });
            words = self.b.select(is_great, &most, &words);
            words = self.b.select(is_small, &least, &words);
        }
        words
    }

    /// `x` times two to the power of a signed word.
    pub fn scale(&mut self, x: Float, exponent: Word) -> Float {
        let row = row!(v_ldexp_f16 v_ldexp_f32 v_ldexp_f64);
        // The exponent of `v_ldexp_f16` has 16 bits.
        if !self.has(row, x) || (x.is_narrow() && self.b.facts_of(exponent).signed_bits > 16) {
            let wide = self.convert(x, SINGLE);
            let scaled = self.scale(wide, exponent);
            return self.convert(scaled, x.kind);
        }
        let (opcode, source) = (self.pick(row.vector, x.kind).expect("the target has it"), self.source(x));
        let words = alu!(self.b, opcode, source, exponent);
        self.rounded(Float::new(x.kind, false, &words))
    }

    /// A fraction from one half up to one, and an exponent. Zero, an infinity and a NaN stay, with exponent 0.
    pub fn split(&mut self, x: Float) -> (Float, Word) {
        let row = row!(v_frexp_mant_f16 v_frexp_mant_f32 v_frexp_mant_f64);
        if !self.has(row, x) {
            let wide = self.convert(x, SINGLE);
            let (fraction, exponent) = self.split(wide);
            return (self.narrow_exactly(fraction, x.kind), exponent);
        }
        let fraction = self.apply(row, &[x]);
        let exponent =
            self.instruction(row!(v_frexp_exp_i16_f16 v_frexp_exp_i32_f32 v_frexp_exp_i32_f64), &[x]);
        // gfx6 gets infinities wrong.
        if self.b.target.frexp_handles_infinity() || self.allows(Flags::NINF) {
            return (fraction, self.b.extend(exponent[0], x.kind.bits().min(32), true));
        }
        let is_finite = self.is_in(x, super::compare::class::FINITE);
        (self.select(is_finite, fraction, x), self.b.select(is_finite, &exponent, &[Word::ZERO])[0])
    }
}

impl Builder<'_> {
    /// Two results of narrowing as one word, where one instruction narrows both.
    pub(in crate::build) fn narrow_both(&mut self, low: Word, high: Word) -> Option<Word> {
        let [Origin::Narrowed { from: a, to }, Origin::Narrowed { from: b, to: other }] =
            [low, high].map(|word| self.origin(word))
        else {
            return None;
        };
        let opcode = if to == Half { op!(v_cvt_pk_f16_f32) } else { op!(v_cvt_pk_bf16_f32) };
        (to == other && !self.is_scalar(&[low, high]) && self.offers(opcode))
            .then(|| alu!(self, opcode, Word::Reg(a), Word::Reg(b))[0])
    }
}
