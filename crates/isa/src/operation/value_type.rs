//! The types that mnemonics name.

/// The type of a source or of a result. A mnemonic's `b32` is `U32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    U4,
    U8,
    U16,
    U24,
    U32,
    U64,
    I4,
    I8,
    I16,
    I24,
    I32,
    I64,
    F16,
    BF16,
    F32,
    F64,
}

use ValueType::*;

impl ValueType {
    pub fn bits(self) -> u32 {
        match self {
            U4 | I4 => 4,
            U8 | I8 => 8,
            U16 | I16 | F16 | BF16 => 16,
            U24 | I24 => 24,
            U32 | I32 | F32 => 32,
            U64 | I64 | F64 => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, F16 | BF16 | F32 | F64)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, I4 | I8 | I16 | I24 | I32 | I64)
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The integer that the low bits stand for.
    pub fn extend(self, bits: u64) -> i128 {
        if self.is_signed() { sign_extend(bits, self.bits()).into() } else { (bits & self.mask()).into() }
    }

    /// What the 16-bit immediate of a SOPK instruction gives to a source of this type.
    pub fn extend_short(self, immediate: u64) -> u64 {
        if self.is_signed() { I16 } else { U16 }.extend(immediate) as u64
    }

    /// The nearest integer that this type holds.
    pub fn saturate(self, value: i128) -> i128 {
        let lowest = if self.is_signed() { -i128::from(self.sign_bit()) } else { 0 };
        value.clamp(lowest, lowest + i128::from(self.mask()))
    }
}

/// A mask of up to 64 bits.
pub fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count.min(64)).unwrap_or(0)
}

/// `width` is from 1 to 64.
pub fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}
