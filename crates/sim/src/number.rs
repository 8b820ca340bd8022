//! Floating-point formats, with their rounding and flushing.
//!
//! Every float is computed as an `f64`. A narrower sum is first rounded to odd, which keeps enough
//! for the final rounding to be the only one that shows.

use wavefence_isa::operation::ValueType::{self, BF16, F16, F32, F64};
use wavefence_isa::operation::low_bits;

/// In the order of their values in the MODE register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

/// The MODE register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode(pub u32);

impl Mode {
    pub const DENORMALS: u32 = 0xf0;
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVERFLOW: u32 = 1 << 23;

    pub fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }

    /// Single precision has the low two bits of a pair of fields. Half and double share the others.
    fn field(self, first: u32, ty: ValueType) -> u32 {
        self.0 >> (first + if ty == F32 { 0 } else { 2 }) & 3
    }

    pub fn rounding(self, ty: ValueType) -> Rounding {
        use Rounding::*;
        if ty == BF16 { NearestEven } else { [NearestEven, Up, Down, TowardZero][self.field(0, ty) as usize] }
    }

    pub fn flushes_inputs(self, ty: ValueType) -> bool {
        ty != BF16 && self.field(4, ty) & 1 == 0
    }

    pub fn flushes_results(self, ty: ValueType) -> bool {
        ty != BF16 && self.field(4, ty) & 2 == 0
    }

    /// The value of an operand.
    pub fn read(self, ty: ValueType, bits: u64) -> f64 {
        ty.widen(if self.flushes_inputs(ty) { ty.flush(bits) } else { bits })
    }

    /// The bits of a result.
    pub fn write(self, ty: ValueType, value: f64) -> u64 {
        let mut bits = ty.round(value, self.rounding(ty));
        if ty == F16 && self.has(Mode::FP16_OVERFLOW) && value.is_finite() && ty.widen(bits).is_infinite() {
            bits -= 1;
        }
        if self.flushes_results(ty) { ty.flush(bits) } else { bits }
    }
}

/// What a float type does with bits.
pub trait FloatFormat: Copy {
    fn fraction_bits(self) -> u32;
    fn infinity(self) -> u64;
    fn bias(self) -> i32;
    /// The exponent field, with its bias.
    fn exponent(self, bits: u64) -> i32;
    fn smallest_normal(self) -> f64;
    fn is_signalling(self, bits: u64) -> bool;
    /// Turns a denormal into the zero of its sign.
    fn flush(self, bits: u64) -> u64;
    /// Exact, except that a NaN becomes quiet.
    fn widen(self, bits: u64) -> f64;
    /// The bits of the value in this format. A double has been rounded already.
    fn round(self, value: f64, rounding: Rounding) -> u64;
    /// `a * b + c`, fit to be rounded to this type. The factors of a narrow type multiply exactly.
    fn fused(self, a: f64, b: f64, c: f64) -> f64;
}

impl FloatFormat for ValueType {
    fn fraction_bits(self) -> u32 {
        match self {
            BF16 => 7,
            F16 => 10,
            F32 => 23,
            F64 => 52,
            _ => 0,
        }
    }

    fn infinity(self) -> u64 {
        self.mask() >> 1 & !low_bits(self.fraction_bits())
    }

    fn bias(self) -> i32 {
        (self.infinity() >> self.fraction_bits() >> 1) as i32
    }

    fn exponent(self, bits: u64) -> i32 {
        ((bits & self.infinity()) >> self.fraction_bits()) as i32
    }

    fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.bias())
    }

    fn is_signalling(self, bits: u64) -> bool {
        bits & self.mask() >> 1 > self.infinity() && bits >> (self.fraction_bits() - 1) & 1 == 0
    }

    fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign_bit() } else { bits }
    }

    fn widen(self, bits: u64) -> f64 {
        let (fraction_bits, negative) = (self.fraction_bits(), bits & self.sign_bit() != 0);
        let fraction = bits & low_bits(fraction_bits);
        let magnitude = if bits & self.infinity() == self.infinity() {
            let quiet = u64::from(fraction != 0) << 51;
            f64::from_bits(F64.infinity() | quiet | fraction << (52 - fraction_bits))
        } else if self == F64 {
            f64::from_bits(bits).abs()
        } else {
            let exponent = self.exponent(bits);
            let significand = fraction | u64::from(exponent != 0) << fraction_bits;
            significand as f64 * power_of_two(exponent.max(1) - self.bias() - fraction_bits as i32)
        };
        if negative { -magnitude } else { magnitude }
    }

    fn round(self, value: f64, rounding: Rounding) -> u64 {
        if self == F64 {
            return value.to_bits();
        }
        let (fraction_bits, negative) = (self.fraction_bits(), value.is_sign_negative());
        let sign = if negative { self.sign_bit() } else { 0 };
        if !value.is_finite() {
            let payload = (value.to_bits() & low_bits(52)) >> (52 - fraction_bits);
            return sign | self.infinity() | payload | u64::from(value.is_nan()) << (fraction_bits - 1);
        }
        let lowest = 1 - self.bias();
        let exponent = (F64.exponent(value.to_bits()) - F64.bias()).clamp(lowest, self.bias() + 1);
        let steps = (value.abs() * power_of_two(fraction_bits as i32 - exponent)).min(u32::MAX.into());
        let (steps, most) = match (rounding, negative) {
            (Rounding::NearestEven, _) => (steps.round_ties_even(), self.infinity()),
            (Rounding::Up, false) | (Rounding::Down, true) => (steps.ceil(), self.infinity()),
            _ => (steps.floor(), self.infinity() - 1),
        };
        sign | ((((exponent - lowest) as u64) << fraction_bits) + steps as u64).min(most)
    }

    fn fused(self, a: f64, b: f64, c: f64) -> f64 {
        if self == F64 {
            return a.mul_add(b, c);
        }
        let product = a * b;
        let sum = product + c;
        let share = sum - product;
        let error = (product - (sum - share)) + (c - share);
        match sum.is_finite() && sum.to_bits() & 1 == 0 {
            true if error > 0.0 => sum.next_up(),
            true if error < 0.0 => sum.next_down(),
            _ => sum,
        }
    }
}

/// The positions of the bits that are set, lowest first.
pub fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(position)
    })
}

/// For exponents of normal doubles.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

pub struct Decomposed {
    /// From 0.5 up to 1.
    pub fraction: f64,
    pub exponent: i32,
}

/// Zeros, infinities and NaNs have exponent 0.
pub fn frexp(value: f64) -> Decomposed {
    if value == 0.0 || !value.is_finite() {
        return Decomposed { fraction: value, exponent: 0 };
    }
    let boost = if value.is_subnormal() { 64 } else { 0 };
    let bits = (value * power_of_two(boost)).to_bits();
    let fraction = f64::from_bits(bits & !F64.infinity() | 0.5f64.to_bits());
    Decomposed { fraction, exponent: F64.exponent(bits) - 1022 - boost }
}

/// Rounds once, even where the result is denormal.
pub fn ldexp(value: f64, by: i32) -> f64 {
    let Decomposed { fraction, exponent } = frexp(value);
    let exponent = exponent.saturating_add(by).clamp(-1100, 1100);
    fraction * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
}
