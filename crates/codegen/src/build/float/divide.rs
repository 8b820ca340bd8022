//! Quotients, remainders and square roots. The hardware gives estimates, which fused steps refine.

use wavefence_ir::FloatKind::{Double, Half};
use wavefence_ir::FloatPredicate::{Ogt, Ole, Olt};
use wavefence_ir::{Flags, IntPredicate};
use wavefence_isa::SourceModifier;

use super::compare::class;
use super::{Float, FloatOp, Math, Row, SINGLE, row};
use crate::build::{Bool, Word, op};
use crate::code::Bank;

const RECIPROCAL: Row = row!(v_rcp_f16 v_rcp_f32 v_rcp_f64, v_s_rcp_f16 v_s_rcp_f32);
const INVERSE_ROOT: Row = row!(v_rsq_f16 v_rsq_f32 v_rsq_f64, v_s_rsq_f16 v_s_rsq_f32);
const FIX_UP: Row = row!(v_div_fixup_f16 v_div_fixup_f32 v_div_fixup_f64);

impl Math<'_, '_> {
    pub(super) fn divide(&mut self, x: Float, y: Float) -> Float {
        if let Some(inverse) = self.constant_reciprocal(y) {
            return self.mul(x, inverse);
        }
        // The sign of a numerator of one goes to the denominator.
        let inverted = x.value().filter(|value| value.abs() == 1.0).map(|one| if one < 0.0 { -y } else { y });
        let is_rough = self.allows(Flags::AFN) || (x.kind == Half && self.allows(Flags::ARCP));
        let allowed = if inverted.is_some() { 1.0 } else { 2.5 };
        match (x.kind, inverted) {
            (Double, _) if is_rough => {
                let inverse = self.reciprocal(y);
                let quotient = self.mul(x, inverse);
                self.refine(quotient, x, y, inverse)
            }
            (SINGLE, Some(y)) if self.tolerance >= 1.0 && self.flushes(SINGLE) => self.reciprocal(y),
            (_, Some(y)) if is_rough => self.reciprocal(y),
            _ if is_rough => {
                let inverse = self.reciprocal(y);
                self.mul(x, inverse)
            }
            (Half, _) => {
                let [a, b] = [x, y].map(|operand| self.convert(operand, SINGLE));
                let inverse = self.reciprocal(b);
                let estimate = self.mul(a, inverse);
                let quotient = self.refine(estimate, a, b, inverse);
                let quotient = self.convert(quotient, Half);
                self.apply(FIX_UP, &[quotient, y, x])
            }
            // `v_rcp_f32` has no denormals, so it gets the fraction alone.
            (SINGLE, _) if self.tolerance >= allowed => {
                let (fraction, exponent) = self.split(inverted.unwrap_or(y));
                let (mut quotient, mut above) = (self.reciprocal(fraction), Word::ZERO);
                if inverted.is_none() {
                    let numerator = self.split(x);
                    (quotient, above) = (self.mul(numerator.0, quotient), numerator.1);
                }
                let exponent = self.b.sub(above, exponent);
                self.scale(quotient, exponent)
            }
            _ => self.divide_exactly(x, y),
        }
    }

    /// The reciprocal of a constant, if it is normal, and exact or allowed.
    fn constant_reciprocal(&self, y: Float) -> Option<Float> {
        let value = y.value()?;
        let inverse = y.like(1.0 / value);
        let least = match y.kind {
            Half => half::f16::MIN_POSITIVE.into(),
            Double => f64::MIN_POSITIVE,
            _ => f32::MIN_POSITIVE.into(),
        };
        let is_normal = [value, inverse.value()?].iter().all(|it| it.is_finite() && it.abs() >= least);
        (is_normal && (value.to_bits() << 12 == 0 || self.allows(Flags::ARCP))).then_some(inverse)
    }

    /// Within about one unit in the last place, for operands away from the ends of the range.
    fn reciprocal(&mut self, y: Float) -> Float {
        let mut inverse = self.apply(RECIPROCAL, &[y]);
        for _ in 0..if y.kind == Double { 2 } else { 0 } {
            inverse = self.refine(inverse, y.like(1.0), y, inverse);
        }
        inverse
    }

    /// One Newton step toward `x / y`.
    fn refine(&mut self, quotient: Float, x: Float, y: Float, inverse: Float) -> Float {
        let error = self.fma(-y, quotient, x);
        self.fma(error, inverse, quotient)
    }

    /// `v_div_scale` moves the operands away from the ends of the range, `v_div_fmas` takes the last step and
    /// undoes that, and `v_div_fixup` sees to zeros, infinities and NaNs.
    fn divide_exactly(&mut self, x: Float, y: Float) -> Float {
        let is_double = x.kind == Double;
        // `v_div_scale` has no `abs`, and its first source must be the very operand of one of the others.
        let [x, mut y] =
            [x, y].map(|it| if it.sign.contains(SourceModifier::Abs) { self.settled(it) } else { it });
        if self.b.is_scalar(x.plain()) && self.b.is_scalar(y.plain()) {
            y = Float {
                sign: y.sign,
                ..Float::new(y.kind, false, &self.b.tuple(y.plain(), Bank::Vector).words())
            };
        }
        let [(denominator, _), (numerator, mut is_scaled)] = [y, x].map(|operand| {
            let opcode = if is_double { op!(v_div_scale_f64) } else { op!(v_div_scale_f32) };
            let sources = self.sources(&[operand, y, x]);
            let words = self.b.alu(opcode, &sources);
            (Float::new(x.kind, false, &words), words[x.len()].as_bool())
        });
        if is_double && !self.b.target.has_reliable_div_scale_flag() {
            // The flag is not usable on gfx6. It should say that just one operand changed.
            let [a, b] = [(x, numerator), (y, denominator)].map(|(given, scaled)| {
                let top = self.words(given)[1];
                self.b.compare(IntPredicate::Eq, &[top], &scaled.words[1..])
            });
            is_scaled = self.b.xor_bool(a, b);
        }
        let mut inverse = self.reciprocal(denominator);
        let saved = (!is_double).then(|| self.keep_denormals()).flatten();
        if !is_double {
            inverse = self.refine(inverse, x.like(1.0), denominator, inverse);
        }
        let mut quotient = self.mul(numerator, inverse);
        if !is_double {
            quotient = self.refine(quotient, numerator, denominator, inverse);
        }
        let error = self.fma(-denominator, quotient, numerator);
        saved.into_iter().for_each(|mode| self.set_denormals(mode));
        let mut sources = self.sources(&[error, inverse, quotient]);
        sources.push(is_scaled.into());
        let words = self.b.alu(if is_double { op!(v_div_fmas_f64) } else { op!(v_div_fmas_f32) }, &sources);
        self.apply(FIX_UP, &[Float::new(x.kind, false, &words), y, x])
    }

    /// Exact, as `fmod`. Each trip of a loop takes a multiple of `y` off the top bits of `x`.
    pub(super) fn remainder(&mut self, x: Float, y: Float) -> Float {
        let ((rest, high), (divisor, low)) = (self.split(x.abs()), self.split(y.abs()));
        let (inverse, mut start) = (self.reciprocal(divisor), self.words(rest));
        start.push(self.b.sub(high, low));
        let (repeat, state) = self.b.begin_loop(&start);
        // So few bits that the estimate of their quotient is off by less than one.
        let step = self.b.min(state[x.len()], if x.kind == Double { 48 } else { 18 }, true);
        let rest = self.scale(Float::new(x.kind, false, &state), step);
        let quotient = self.mul(rest, inverse);
        let quotient = self.whole(FloatOp::RoundEven, quotient);
        let rest = self.fma(-quotient, divisor, rest);
        let (mut next, left) = (self.words(rest), self.b.sub(state[x.len()], step));
        next.push(left);
        let again = self.b.compare(IntPredicate::Sgt, &[left], &[Word::ZERO]);
        let rest = Float::new(x.kind, false, &self.b.end_loop(repeat, &next, again));

        let (is_negative, raised) = (self.compare(Olt, rest, x.like(0.0)), self.add(rest, divisor));
        let rest = self.select(is_negative, raised, rest);
        let rest = self.scale(rest, low);
        let (is_small, signed) = (self.compare(Olt, x.abs(), y.abs()), self.copy_sign(rest, x));
        self.select(is_small, x, signed)
    }

    /// `1 / sqrt(x)` as one estimate, where the flags allow that.
    pub fn inverse_root(&mut self, x: Float) -> Option<Float> {
        let is_allowed = match x.kind {
            Half => true,
            SINGLE => self.allows(Flags::AFN) || (self.tolerance >= 1.0 && self.flushes(SINGLE)),
            _ => false,
        };
        (is_allowed && self.allows(Flags::CONTRACT) && self.has(INVERSE_ROOT, x))
            .then(|| self.apply(INVERSE_ROOT, &[x]))
    }

    pub(super) fn square_root(&mut self, x: Float) -> Float {
        let is_rough = self.tolerance >= 1.0;
        if x.kind == Half
            || (x.kind == SINGLE && (self.allows(Flags::AFN) || (is_rough && self.flushes(SINGLE))))
        {
            return self.native(FloatOp::Sqrt, x);
        }
        // A small operand is scaled up, so that neither it nor the error of its root is denormal.
        let (small, by) = if x.kind == Double { (-767, 256) } else { (-64, 96) };
        let is_small = self.compare(Olt, x, x.like(2f64.powi(small)));
        let x = self.scale_if(is_small, x, by);
        let root = match x.kind {
            Double => self.root_of_double(x),
            _ if is_rough => self.native(FloatOp::Sqrt, x),
            _ => self.root_of_float(x),
        };
        self.scale_if(is_small, root, -by / 2)
    }

    pub(super) fn scale_if(&mut self, condition: Bool, x: Float, by: i32) -> Float {
        if x.kind == Double {
            let exponent = self.b.select(condition, &[Word::Const(by as u32)], &[Word::ZERO])[0];
            return self.scale(x, exponent);
        }
        let scaled = self.mul(x, x.like(2f64.powi(by)));
        self.select(condition, scaled, x)
    }

    /// The estimate is right, or one of its neighbours is.
    fn root_of_float(&mut self, x: Float) -> Float {
        let estimate = self.native(FloatOp::Sqrt, x);
        [(!0, Ole), (1, Ogt)].into_iter().fold(estimate, |root, (step, predicate)| {
            let neighbour = Float::new(SINGLE, false, &[self.b.add(estimate.words[0], step)]);
            let error = self.fma(-neighbour, estimate, x);
            let is_nearer = self.compare(predicate, error, x.like(0.0));
            self.select(is_nearer, neighbour, root)
        })
    }

    /// One step of Goldschmidt's on the root and half its reciprocal, and two of Newton's.
    fn root_of_double(&mut self, x: Float) -> Float {
        let inverse = self.apply(INVERSE_ROOT, &[x]);
        let (root, half) = (self.mul(x, inverse), self.mul(inverse, x.like(0.5)));
        let error = self.fma(-half, root, x.like(0.5));
        let (mut root, half) = (self.fma(root, error, root), self.fma(half, error, half));
        for _ in 0..2 {
            root = self.refine(root, x, root, half);
        }
        let is_own_root = self.is_in(x, class::ZERO | class::POSITIVE_INFINITY);
        self.select(is_own_root, x, root)
    }
}
