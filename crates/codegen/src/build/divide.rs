//! Integer division, for which the hardware has no instruction.

use smallvec::smallvec;
use wavefence_ir::IntPredicate;

use super::{Builder, Shift, Word, Words, alu, op};

/// The float just below 2^32, by two units in the last place, so that a scaled reciprocal is never too great.
const ALMOST_2_POW_32: u32 = 0x4f7f_fffe;

pub struct Division {
    pub quotient: Words,
    pub remainder: Words,
}

impl Builder<'_> {
    /// The operands fill their words.
    pub fn divide(&mut self, dividend: &[Word], divisor: &[Word], signed: bool) -> Division {
        if !signed {
            return self.divide_unsigned(dividend, divisor);
        }
        let top = dividend.len() - 1;
        let (dividend_sign, divisor_sign) = (self.ashr(dividend[top], 31), self.ashr(divisor[top], 31));
        let (dividend, divisor) =
            (self.apply_sign(dividend, dividend_sign), self.apply_sign(divisor, divisor_sign));
        if top == 0 {
            self.bounded(dividend[0], 1 << 31);
        }
        let Division { quotient, remainder } = self.divide_unsigned(&dividend, &divisor);
        let sign = self.xor(dividend_sign, divisor_sign);
        Division {
            quotient: self.apply_sign(&quotient, sign),
            remainder: self.apply_sign(&remainder, dividend_sign),
        }
    }

    fn divide_unsigned(&mut self, dividend: &[Word], divisor: &[Word]) -> Division {
        let len = dividend.len();
        let used = (1..len)
            .rfind(|&index| !(dividend[index].is_zero() && divisor[index].is_zero()))
            .map_or(1, |top| top + 1);
        let (x, y) = (&dividend[..used], &divisor[..used]);
        let mut division = match (Word::all_known(x), Word::all_known(y)) {
            // Division by zero is undefined.
            (_, Some(0)) => Division { quotient: x.into(), remainder: x.into() },
            (Some(x), Some(y)) => Division {
                quotient: Word::constant((x / y) as i128, used),
                remainder: Word::constant((x % y) as i128, used),
            },
            (_, Some(y)) if y.is_power_of_two() => Division {
                quotient: self.shift_wide(Shift::Logical, x, Word::Const(y.ilog2())),
                remainder: self.each_word(x, &Word::constant((y - 1) as i128, used), Builder::and),
            },
            (_, Some(y)) if used <= 2 => self.divide_by_constant(x, y),
            _ if used == 1 => self.divide_word(x[0], y[0]),
            _ => self.divide_bit_by_bit(x, y),
        };
        division.quotient.resize(len, Word::ZERO);
        division.remainder.resize(len, Word::ZERO);
        division
    }

    /// Multiplies by a rounded-up reciprocal, after Granlund and Montgomery. The divisor is no power of two.
    fn divide_by_constant(&mut self, dividend: &[Word], divisor: u128) -> Division {
        let (len, bits) = (dividend.len(), 32 * dividend.len() as u32);
        let most = if len == 1 { self.max(dividend[0]).into() } else { u128::from(u64::MAX) };
        let log = divisor.ilog2();
        // With m = (2^p + e) / d, the error in x * m / 2^p stays below 1 / d while x * e < 2^p.
        let reciprocal = |shift: u32| (1u128 << (bits + shift)) / divisor + 1;
        let is_exact =
            |shift: u32| most * (reciprocal(shift) * divisor - (1 << (bits + shift))) < 1 << (bits + shift);
        let high_half = |b: &mut Self, factor: u128| -> Words {
            let wide = b.resize(dividend, bits, false, 2 * len);
            b.mul_wide(&wide, &Word::constant(factor as i128, 2 * len))[len..].into()
        };
        let quotient = match (0..=log).find(|&shift| is_exact(shift)) {
            Some(shift) => {
                let high = high_half(self, reciprocal(shift));
                self.shift_wide(Shift::Logical, &high, Word::Const(shift))
            }
            None => {
                // The reciprocal needs one bit more than the words have. That bit adds the dividend once.
                let high = high_half(self, (((2 << log) - divisor) << bits) / divisor + 1);
                let rest = self.sub_wide(dividend, &high);
                let half = self.shift_wide(Shift::Logical, &rest, Word::Const(1));
                let mean = self.add_wide(&half, &high);
                self.shift_wide(Shift::Logical, &mean, Word::Const(log))
            }
        };
        if len == 1 {
            self.bounded(quotient[0], (most / divisor) as u64);
        }
        let product = self.mul_wide(&quotient, &Word::constant(divisor as i128, len));
        let remainder = self.sub_wide(dividend, &product);
        self.bounded(remainder[0], (divisor - 1) as u64);
        Division { quotient, remainder }
    }

    /// Estimates the reciprocal as a float and takes one Newton step, after which the quotient is at most
    /// two too small.
    fn divide_word(&mut self, dividend: Word, divisor: Word) -> Division {
        let float = alu!(self, op!(v_cvt_f32_u32), divisor)[0];
        let inverse = alu!(self, op!(v_rcp_iflag_f32), float)[0];
        let scaled = alu!(self, op!(v_mul_f32), ALMOST_2_POW_32, inverse)[0];
        let mut estimate = alu!(self, op!(v_cvt_u32_f32), scaled)[0];
        if self.is_scalar(&[divisor]) && self.offers(op!(s_mul_hi_u32)) {
            estimate = self.scalar_words(&[estimate])[0];
        }
        let negated = self.sub(Word::ZERO, divisor);
        let error = self.mul(negated, estimate);
        let correction = self.mul_high(estimate, error);
        let reciprocal = self.add(estimate, correction);
        let quotient = self.mul_high(dividend, reciprocal);
        let product = self.mul(quotient, divisor);
        let mut both: Words = smallvec![quotient, self.sub(dividend, product)];
        for _ in 0..2 {
            let next = [self.add(both[0], 1), self.sub(both[1], divisor)];
            let is_short = self.compare(IntPredicate::Uge, &both[1..], &[divisor]);
            both = self.select(is_short, &next, &both);
        }
        Division { quotient: both[..1].into(), remainder: both[1..].into() }
    }

    /// Long division in a loop. The bits of the dividend leave its words as those of the quotient enter.
    fn divide_bit_by_bit(&mut self, dividend: &[Word], divisor: &[Word]) -> Division {
        let len = dividend.len();
        let mut start = Words::from_slice(dividend);
        start.resize(2 * len, Word::ZERO);
        start.push(Word::Const(32 * len as u32));
        let (repeat, state) = self.begin_loop(&start);
        let shifted = self.shift_wide(Shift::Left, &state[..2 * len], Word::Const(1));
        // The remainder is no greater than the bits taken so far, so the shift loses none of it.
        let (low, remainder) = shifted.split_at(len);
        let reduced = self.sub_wide(remainder, divisor);
        let fits = self.compare(IntPredicate::Uge, remainder, divisor);
        let bit = self.select(fits, &[Word::Const(1)], &[Word::ZERO])[0];
        let mut next = Words::from_slice(low);
        next[0] = self.or(next[0], bit);
        next.extend(self.select(fits, &reduced, remainder));
        next.push(self.sub(state[2 * len], 1));
        let again = self.compare(IntPredicate::Ne, &next[2 * len..], &[Word::ZERO]);
        let last = self.end_loop(repeat, &next, again);
        Division { quotient: last[..len].into(), remainder: last[len..2 * len].into() }
    }
}
