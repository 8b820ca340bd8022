//! Which constants are inline, and so cost no literal.

use half::{bf16, f16};

use crate::slot::takes;
use crate::{Feature, NumberType, Operand, Slot, SourceModifier, Target};

const INVERSE_TWO_PI: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
pub(crate) const INLINE_FLOATS: [(f64, &str); 9] = [
    (0.5, "0.5"),
    (-0.5, "-0.5"),
    (1.0, "1.0"),
    (-1.0, "-1.0"),
    (2.0, "2.0"),
    (-2.0, "-2.0"),
    (4.0, "4.0"),
    (-4.0, "-4.0"),
    (INVERSE_TWO_PI, "0.15915494"),
];

/// A constant that the instruction's source field holds.
#[derive(Clone, Copy)]
pub(crate) enum Inline {
    Integer(i64),
    Float(&'static str),
}

impl NumberType {
    /// Whether an operand of this type can hold these bits with no literal.
    pub fn is_inline(self, bits: i64, target: &Target) -> bool {
        (-16..=64).contains(&bits) || self.inline(bits, target).is_some()
    }

    pub(crate) fn inline(self, bits: i64, target: &Target) -> Option<Inline> {
        let value = self.truncate(bits)?;
        if (-16..=64).contains(&value) {
            return Some(Inline::Integer(value));
        }
        // A 16-bit integer operand takes its inline floats in single precision.
        if self == NumberType::I16 && i64::from(value as i16) == value {
            return None;
        }
        // Most literals are small integers, and no inline float of 32 bits or more has such bits.
        if !self.is_16_bit_float() && value.unsigned_abs() < 1 << 29 {
            return None;
        }
        // All but one have no bit in the mantissa.
        if self == NumberType::B32 && value & 0x7f_ffff != 0 && value != self.bits_of(INVERSE_TWO_PI) {
            return None;
        }
        let floats = &INLINE_FLOATS[..8 + usize::from(target.has(Feature::Inv2piInlineImm))];
        let &(float, text) = floats.iter().find(|(float, _)| self.bits_of(*float) == value)?;
        let is_long = float == INVERSE_TWO_PI && self.is_64_bit();
        Some(Inline::Float(if is_long { "0.15915494309189532" } else { text }))
    }

    /// The signed value of the bits that an operand of this type keeps, or `None` if others are set.
    fn truncate(self, bits: i64) -> Option<i64> {
        match self {
            NumberType::I64 | NumberType::F64 => Some(bits),
            // The assembler makes a literal of 0xffff in a 16-bit integer's place, and -1 of it in a float's.
            NumberType::F16 | NumberType::Bf16 if fits(bits, 16) => Some((bits as i16).into()),
            _ => fits(bits, 32).then_some((bits as i32).into()),
        }
    }

    /// The bits of a float in an operand of this type, sign-extended.
    pub fn bits_of(self, value: f64) -> i64 {
        match self {
            NumberType::F16 => (f16::from_f64(value).to_bits() as i16).into(),
            // LLVM rounds 1/(2 pi) down here.
            NumberType::Bf16 if value as f32 == INVERSE_TWO_PI as f32 => 0x3e22,
            NumberType::Bf16 => (bf16::from_f64(value).to_bits() as i16).into(),
            NumberType::I16 | NumberType::B32 => ((value as f32).to_bits() as i32).into(),
            NumberType::I64 | NumberType::F64 => value.to_bits() as i64,
        }
    }

    pub(crate) fn is_16_bit_float(self) -> bool {
        matches!(self, NumberType::F16 | NumberType::Bf16)
    }

    pub(crate) fn is_64_bit(self) -> bool {
        matches!(self, NumberType::I64 | NumberType::F64)
    }
}

impl Slot {
    /// The bytes of literal that an operand in this place adds to its instruction.
    pub fn literal_size(&self, operand: &Operand, target: &Target) -> u32 {
        literal_size(self, operand, target)
    }

    pub(crate) fn is_16_bit(&self) -> bool {
        (self.number == NumberType::I16 || self.number.is_16_bit_float()) && self.takes & takes::PACKED == 0
    }

    /// Whether a float is neither too great nor too small for this place.
    pub(crate) fn holds(&self, value: f64) -> bool {
        let (narrowed, least_normal) = match self.number {
            NumberType::I64 | NumberType::F64 => return true,
            NumberType::I16 | NumberType::F16 => (f16::from_f64(value).to_f64(), f16::MIN_POSITIVE.to_f64()),
            NumberType::Bf16 => (bf16::from_f64(value).to_f64(), bf16::MIN_POSITIVE.to_f64()),
            NumberType::B32 => ((value as f32).into(), f32::MIN_POSITIVE.into()),
        };
        narrowed == value || (narrowed.is_finite() && narrowed.abs() >= least_normal)
    }

    /// Whether the source field itself can hold this constant.
    pub(crate) fn is_inline(&self, operand: &Operand, bits: i64, target: &Target) -> bool {
        let is_misread = match operand {
            Operand::Integer { .. } if self.is_16_bit() => !fits(bits, 16),
            // Two halves make one 32-bit number, so 0xffff is not -1.
            Operand::Integer { .. } if self.takes & takes::PACKED != 0 => {
                (0xfff0..=0xffff).contains(&bits) || (-0x8000..-16).contains(&bits)
            }
            _ => false,
        };
        !is_misread && self.takes & takes::INLINE != 0 && self.number.is_inline(bits, target)
    }
}

/// Whether a value fits a field of so many bits, signed or unsigned.
pub(crate) fn fits(value: i64, bits: u32) -> bool {
    (-(1 << (bits - 1))..1 << bits).contains(&value)
}

/// The bits of a numeric operand.
pub(crate) fn bits_in(slot: &Slot, operand: &Operand) -> Option<i64> {
    match *operand {
        Operand::Integer { value, .. } => Some(value),
        Operand::Float { value, .. } => Some(slot.number.bits_of(value)),
        _ => None,
    }
}

/// The bytes of literal that an operand adds to its instruction.
pub(crate) fn literal_size(slot: &Slot, operand: &Operand, target: &Target) -> u32 {
    if slot.takes & takes::LITERAL == 0 {
        return 0;
    }
    let modifiers = operand.modifiers();
    let Some(bits) = bits_in(slot, operand) else {
        // The assembler leaves room for the longest literal where it does not know the value.
        let longest = if slot.takes & takes::LONG_LITERAL == 0 { 4 } else { 8 };
        return if matches!(operand, Operand::Label(_) | Operand::Text(_)) { longest } else { 0 };
    };
    if modifiers.contains(SourceModifier::Lit64) {
        return 8;
    }
    if !modifiers.contains(SourceModifier::Lit) && slot.is_inline(operand, bits, target) {
        return 0;
    }
    if slot.takes & takes::LONG_LITERAL == 0 {
        return 4;
    }
    let is_long = match (slot.number, operand) {
        // The constant of `v_fmaak_f64` is always whole.
        _ if slot.takes & takes::INLINE == 0 => true,
        _ if modifiers.contains(SourceModifier::Lit) => false,
        (NumberType::F64, Operand::Integer { .. }) if fits(bits, 32) => false,
        (NumberType::F64, _) => bits as u32 != 0,
        _ => !(0..1 << 31).contains(&bits),
    };
    if is_long { 8 } else { 4 }
}
