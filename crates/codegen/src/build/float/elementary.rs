//! Exponentials, logarithms, powers and sines, from the hardware's estimates in base two and in turns.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, TAU};

use wavefence_ir::FloatKind::Half;
use wavefence_ir::FloatPredicate::{Oeq, Ogt, Olt, One};
use wavefence_ir::{Flags, IntPredicate};
use wavefence_isa::Feature;

use super::FloatOp::{self, *};
use super::compare::class;
use super::{Float, Math, SINGLE, row};
use crate::build::Word;
use crate::build::word::Origin;

/// A number as a float that is a little too small, and the float that makes up for that.
fn in_two_parts(x: Float, value: f64) -> [Float; 2] {
    let nearest = value as f32;
    let high = f64::from(if f64::from(nearest) < value { nearest } else { nearest.next_down() });
    [x.like(high), x.like(value - high)]
}

impl Math<'_, '_> {
    /// Takes floats, or halves for `exp2` and `log2`.
    pub(super) fn elementary(&mut self, op: FloatOp, x: Float, y: Float) -> Float {
        let is_rough = self.allows(Flags::AFN) || self.tolerance == f32::INFINITY;
        match op {
            Exp2 => self.exp2(x),
            Log2 => self.log2(x),
            Exp | Exp10 => {
                let factor = if op == Exp { LOG2_E } else { LOG2_10 };
                if !is_rough {
                    return self.exp(x, factor);
                }
                let exponent = self.mul(x, x.like(factor));
                self.exp2(exponent)
            }
            Log | Log10 => {
                let (log, factor) = (self.log2(x), if op == Log { LN_2 } else { LOG10_2 });
                if is_rough {
                    return self.mul(log, x.like(factor));
                }
                let [high, low] = in_two_parts(x, factor);
                let rest = self.mul(log, low);
                self.fma(log, high, rest)
            }
            Sin | Cos => {
                let mut turns = self.mul(x, x.like(1.0 / TAU));
                if self.b.has(Feature::TrigReducedRange) {
                    let whole = self.whole(RoundEven, turns);
                    turns = self.add(turns, -whole);
                }
                self.apply(
                    if op == Sin { row!(v_sin_f16 v_sin_f32) } else { row!(v_cos_f16 v_cos_f32) },
                    &[turns],
                )
            }
            _ => self.pow(x, y),
        }
    }

    /// `v_exp_f32` gives no denormals.
    fn exp2(&mut self, x: Float) -> Float {
        if x.kind == Half || self.flushes(SINGLE) {
            return self.native(Exp2, x);
        }
        let (is_small, raised) = (self.compare(Olt, x, x.like(-126.0)), self.add(x, x.like(64.0)));
        let exponent = self.select(is_small, raised, x);
        let power = self.native(Exp2, exponent);
        self.scale_if(is_small, power, -64)
    }

    /// `v_log_f32` takes no denormals.
    fn log2(&mut self, x: Float) -> Float {
        if x.kind == Half
            || self.flushes(SINGLE)
            || matches!(self.b.origin(x.words[0]), Origin::Widened { .. })
        {
            return self.native(Log2, x);
        }
        let is_small = self.compare(Olt, x, x.like(f32::MIN_POSITIVE.into()));
        let scaled = self.scale_if(is_small, x, 32);
        let log = self.native(Log2, scaled);
        let lowered = self.add(log, x.like(-32.0));
        self.select(is_small, lowered, log)
    }

    /// Two to the power of `x * factor`. The product is kept in two parts, as its error counts in full.
    fn exp(&mut self, x: Float, factor: f64) -> Float {
        let [high, low] = in_two_parts(x, factor);
        let product = self.mul(x, high);
        let lost = self.fma(x, high, -product);
        let (lost, whole) = (self.fma(x, low, lost), self.whole(RoundEven, product));
        let fraction = self.add(product, -whole);
        let fraction = self.add(fraction, lost);
        let (power, exponent) = (self.native(Exp2, fraction), self.integer_part(whole, true, 1)[0]);
        let mut power = self.scale(power, exponent);
        for (predicate, end, limit) in [(Olt, -160.0, 0.0), (Ogt, 160.0, f64::INFINITY)] {
            let is_past = self.compare(predicate, product, x.like(end));
            power = self.select(is_past, x.like(limit), power);
        }
        power
    }

    fn pow(&mut self, x: Float, y: Float) -> Float {
        // In this product zero times anything is zero, so `pow(1, y)` and `pow(x, 0)` are always one.
        let log = self.log2(x.abs());
        let exponent = self.commutative(row!(v_mul_legacy_f32 v_mul_legacy_f32), log, y);
        let size = self.exp2(exponent);
        let half = self.mul(y, y.like(0.5));
        let (whole, whole_half) = (self.whole(Trunc, y), self.whole(Trunc, half));
        let (is_whole, is_uneven) = (self.compare(Oeq, whole, y), self.compare(One, whole_half, half));
        let (is_odd, signed) = (self.b.and_bool(is_whole, is_uneven), self.copy_sign(size, x));
        let power = self.select(is_odd, signed, size);
        if self.allows(Flags::NNAN) {
            return power;
        }
        let (is_negative, is_broken) = (self.is_in(x, class::NEGATIVE_FINITE), self.b.not(is_whole));
        let is_complex = self.b.and_bool(is_negative, is_broken);
        self.select(is_complex, x.like(f64::NAN), power)
    }

    /// `x` to the power of a signed word, by squaring.
    pub fn integer_power(&mut self, x: Float, exponent: Word) -> Float {
        let one = x.like(1.0);
        if let Some(exponent) = exponent.known().map(|it| it as i32) {
            let (mut square, mut product) = (x, None);
            for bit in 0..32 - exponent.unsigned_abs().leading_zeros() {
                if exponent.unsigned_abs() >> bit & 1 == 1 {
                    product = Some(product.map_or(square, |product| self.compute(Mul, &[product, square])));
                }
                square = self.compute(Mul, &[square, square]);
            }
            let product = product.unwrap_or(one);
            return if exponent < 0 { self.compute(Div, &[one, product]) } else { product };
        }
        let (len, negated) = (x.len(), self.b.sub(Word::ZERO, exponent));
        let mut start = self.words(one);
        start.extend(self.words(x));
        start.push(self.b.greater(exponent, negated, true));
        let (repeat, state) = self.b.begin_loop(&start);
        let [product, square] = [0, len].map(|at| Float::new(x.kind, false, &state[at..]));
        let (is_set, more) = (self.b.bit_to_bool(state[2 * len]), self.compute(Mul, &[product, square]));
        let (product, square) = (self.select(is_set, more, product), self.compute(Mul, &[square, square]));
        let mut next = self.words(product);
        next.extend(self.words(square));
        next.push(self.b.lshr(state[2 * len], 1));
        let again = self.b.compare(IntPredicate::Ne, &next[2 * len..], &[Word::ZERO]);
        let product = Float::new(x.kind, false, &self.b.end_loop(repeat, &next, again));
        let is_negative = self.b.compare(IntPredicate::Slt, &[exponent], &[Word::ZERO]);
        let inverse = self.compute(Div, &[one, product]);
        self.select(is_negative, inverse, product)
    }
}
