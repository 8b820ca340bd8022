//! Which constants are inline, and so cost no literal.

use half::{bf16, f16};

use crate::slot::takes;
use crate::{Feature, NumberType, Operand, Slot, SourceModifier, Target};

const INVERSE_TWO_PI: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
const INLINE_FLOATS: [(f64, &str); 9] = [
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
    #[inline]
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
        let floats = &INLINE_FLOATS[..8 + usize::from(target.has(Feature::Inv2piInlineImm))];
        let &(float, text) = floats.iter().find(|(float, _)| self.bits_of(*float) == value)?;
        let is_long = float == INVERSE_TWO_PI && self.is_64_bit();
        Some(Inline::Float(if is_long { "0.15915494309189532" } else { text }))
    }

    /// The signed value of the bits that an operand of this type keeps, or `None` if others are set.
    fn truncate(self, bits: i64) -> Option<i64> {
        match self {
            NumberType::I64 | NumberType::F64 => Some(bits),
            NumberType::I16 | NumberType::F16 | NumberType::Bf16 if fits(bits, 16) => {
                Some((bits as i16).into())
            }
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

    pub(crate) fn is_64_bit(self) -> bool {
        matches!(self, NumberType::I64 | NumberType::F64)
    }
}

/// Whether a value fits a field of so many bits, signed or unsigned.
pub(crate) fn fits(value: i64, bits: u32) -> bool {
    (-(1 << (bits - 1))..1 << bits).contains(&value)
}

/// The bits of a numeric operand.
#[inline]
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
        return if matches!(operand, Operand::Label(_) | Operand::Text(_)) { 4 } else { 0 };
    };
    if modifiers.contains(SourceModifier::Lit64) {
        return 8;
    }
    let may_be_inline = slot.takes & takes::INLINE != 0 && !modifiers.contains(SourceModifier::Lit);
    if may_be_inline && slot.number.is_inline(bits, target) {
        return 0;
    }
    let is_long = match slot.number {
        NumberType::F64 => bits as u32 != 0 && !fits(bits, 32),
        NumberType::I64 => !(0..1 << 31).contains(&bits),
        _ => false,
    };
    if is_long && target.has(Feature::Has64BitLiterals) { 8 } else { 4 }
}
