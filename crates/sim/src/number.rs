//! The types that mnemonics name, and floating-point formats with their rounding and flushing.
//!
//! Every float is computed as an `f64`. A narrower sum is first rounded to odd, which keeps enough
//! for the final rounding to be the only one that shows.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Unsigned(u8),
    Signed(u8),
    Float { bits: u8, fraction: u8 },
}

pub const U16: Type = Type::Unsigned(16);
pub const U32: Type = Type::Unsigned(32);
pub const U64: Type = Type::Unsigned(64);
pub const I16: Type = Type::Signed(16);
pub const I32: Type = Type::Signed(32);
pub const F16: Type = Type::Float { bits: 16, fraction: 10 };
pub const BF16: Type = Type::Float { bits: 16, fraction: 7 };
pub const F32: Type = Type::Float { bits: 32, fraction: 23 };
pub const F64: Type = Type::Float { bits: 64, fraction: 52 };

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
    fn field(self, first: u32, ty: Type) -> u32 {
        self.0 >> (first + if ty == F32 { 0 } else { 2 }) & 3
    }

    pub fn rounding(self, ty: Type) -> Rounding {
        use Rounding::*;
        if ty == BF16 { NearestEven } else { [NearestEven, Up, Down, TowardZero][self.field(0, ty) as usize] }
    }

    pub fn flushes_inputs(self, ty: Type) -> bool {
        ty != BF16 && self.field(4, ty) & 1 == 0
    }

    pub fn flushes_results(self, ty: Type) -> bool {
        ty != BF16 && self.field(4, ty) & 2 == 0
    }

    /// The value of an operand.
    pub fn read(self, ty: Type, bits: u64) -> f64 {
        ty.widen(if self.flushes_inputs(ty) { ty.flush(bits) } else { bits })
    }

    /// The bits of a result.
    pub fn write(self, ty: Type, value: f64) -> u64 {
        let mut bits = ty.round(value, self.rounding(ty));
        if ty == F16 && self.has(Mode::FP16_OVERFLOW) && value.is_finite() && ty.widen(bits).is_infinite() {
            bits -= 1;
        }
        if self.flushes_results(ty) { ty.flush(bits) } else { bits }
    }
}

impl Type {
    /// Reads one word of a mnemonic, such as `u24` or `bf16`.
    pub fn named(word: &str) -> Option<Type> {
        let width = || word.get(1..)?.parse().ok().filter(|bits| matches!(bits, 4 | 8 | 16 | 24 | 32 | 64));
        match (word, word.as_bytes().first()?) {
            ("f16", _) => Some(F16),
            ("bf16", _) => Some(BF16),
            ("f32", _) => Some(F32),
            ("f64", _) => Some(F64),
            (_, b'u' | b'b') => width().map(Type::Unsigned),
            (_, b'i') => width().map(Type::Signed),
            _ => None,
        }
    }

    pub fn bits(self) -> u32 {
        let (Type::Unsigned(bits) | Type::Signed(bits) | Type::Float { bits, .. }) = self;
        bits.into()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::Float { .. })
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Type::Signed(_))
    }

    pub fn mask(self) -> u64 {
        low_bits(self.bits())
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The integer that the low bits stand for.
    pub fn extend(self, bits: u64) -> i128 {
        if self.is_signed() { sign_extend(bits, self.bits()).into() } else { (bits & self.mask()).into() }
    }

    /// The nearest integer that this type holds.
    pub fn saturate(self, value: i128) -> i128 {
        let lowest = if self.is_signed() { -i128::from(self.sign_bit()) } else { 0 };
        value.clamp(lowest, lowest + i128::from(self.mask()))
    }

    pub fn fraction_bits(self) -> u32 {
        if let Type::Float { fraction, .. } = self { fraction.into() } else { 0 }
    }

    fn infinity(self) -> u64 {
        self.mask() >> 1 & !low_bits(self.fraction_bits())
    }

    pub fn bias(self) -> i32 {
        (self.infinity() >> self.fraction_bits() >> 1) as i32
    }

    /// The exponent field, with its bias.
    pub fn exponent(self, bits: u64) -> i32 {
        ((bits & self.infinity()) >> self.fraction_bits()) as i32
    }

    pub fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.bias())
    }

    pub fn is_nan(self, bits: u64) -> bool {
        bits & self.mask() >> 1 > self.infinity()
    }

    pub fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits >> (self.fraction_bits() - 1) & 1 == 0
    }

    /// Turns a denormal into the zero of its sign.
    pub fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign_bit() } else { bits }
    }

    /// Exact, except that a NaN becomes quiet.
    pub fn widen(self, bits: u64) -> f64 {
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

    /// The bits of the value in this format. A double has been rounded already.
    pub fn round(self, value: f64, rounding: Rounding) -> u64 {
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

    /// `a * b + c`, fit to be rounded to this type. The factors of a narrow type multiply exactly.
    pub fn fused(self, a: f64, b: f64, c: f64) -> f64 {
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

/// A mask of up to 64 bits.
pub fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count.min(64)).unwrap_or(0)
}

pub fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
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

/// A fraction from 0.5 up to 1 and an exponent. Zeros, infinities and NaNs have exponent 0.
pub fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let boost = if value.is_subnormal() { 64 } else { 0 };
    let bits = (value * power_of_two(boost)).to_bits();
    (f64::from_bits(bits & !F64.infinity() | 0.5f64.to_bits()), F64.exponent(bits) - 1022 - boost)
}

/// Rounds once, even where the result is denormal.
pub fn ldexp(value: f64, by: i32) -> f64 {
    let (fraction, exponent) = frexp(value);
    let exponent = exponent.saturating_add(by).clamp(-1100, 1100);
    fraction * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2)
}
