//! The bits of number literals.

use rustc_apfloat::{Float, Round, Status, StatusAnd, ieee, ppc};

use crate::FloatKind;

/// The digits of an integer literal, with its sign and radix.
pub struct Integer<'a> {
    negative: bool,
    /// `s0x...`, whose highest set bit is its sign.
    sign_extended: bool,
    radix: u32,
    digits: &'a str,
}

impl<'a> Integer<'a> {
    pub fn parse(text: &'a str) -> Option<Integer<'a>> {
        let (digits, radix) = match text.as_bytes() {
            [b'u' | b's', b'0', b'x', ..] => (&text[3..], 16),
            [b'-', ..] => (&text[1..], 10),
            _ => (text, 10),
        };
        let valid = !digits.is_empty() && digits.bytes().all(|byte| char::from(byte).is_digit(radix));
        let (negative, sign_extended) = (text.starts_with('-'), text.starts_with('s'));
        valid.then_some(Integer { negative, sign_extended, radix, digits })
    }

    /// Fills zeroed words, low first, with the value cut to `bits`, as LLVM cuts it.
    pub fn write(&self, words: &mut [u64], bits: u32) {
        let mut overflowed = false;
        for digit in self.digits.bytes().filter_map(|byte| char::from(byte).to_digit(self.radix)) {
            let mut carry = u128::from(digit);
            for word in words.iter_mut() {
                carry += u128::from(*word) * u128::from(self.radix);
                (*word, carry) = (carry as u64, carry >> 64);
            }
            overflowed |= carry != 0;
        }
        if self.negative {
            let mut carry = true;
            words.iter_mut().for_each(|word| (*word, carry) = (!*word).overflowing_add(carry.into()));
        }
        if self.sign_extended
            && !overflowed
            && let Some(top) = words.iter().rposition(|&word| word != 0)
        {
            words[top] |= u64::MAX << words[top].ilog2();
            words[top + 1..].fill(u64::MAX);
        }
        if let Some(top) = words.last_mut() {
            *top &= u64::MAX >> (bits.wrapping_neg() % 64);
        }
    }
}

/// An IEEE format of at most 64 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    exponent: u32,
    fraction: u32,
}

impl Format {
    const DOUBLE: Format = Format { exponent: 11, fraction: 52 };

    pub fn of(kind: FloatKind) -> Option<Format> {
        let fraction = match kind {
            FloatKind::Half => 10,
            FloatKind::BFloat => 7,
            FloatKind::Float => 23,
            FloatKind::Double => 52,
            FloatKind::X86Fp80 | FloatKind::Fp128 | FloatKind::PpcFp128 => return None,
        };
        Some(Format { exponent: kind.bits() - 1 - fraction, fraction })
    }

    pub fn sign(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction)
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent - 1)) - 1
    }

    /// The least positive value of a format narrower than `double`.
    fn least(self) -> f64 {
        2f64.powi(1 - self.bias() - self.fraction as i32)
    }

    /// The same value as a `double`, with a NaN's payload kept.
    pub fn widen(self, bits: u64) -> u64 {
        if self == Format::DOUBLE {
            return bits;
        }
        let magnitude = bits & (self.sign() - 1);
        let shifted = magnitude << (52 - self.fraction);
        let wide = if magnitude >= self.infinity() {
            shifted | Format::DOUBLE.infinity()
        } else if magnitude >> self.fraction == 0 {
            (magnitude as f64 * self.least()).to_bits()
        } else {
            shifted + (((1023 - self.bias()) as u64) << 52)
        };
        wide | u64::from(magnitude != bits) << 63
    }

    /// A `double` in this format, if nothing of it is lost.
    pub fn narrow(self, bits: u64) -> Option<u64> {
        if self == Format::DOUBLE {
            return Some(bits);
        }
        let magnitude = bits & (u64::MAX >> 1);
        let rebias = ((1023 - self.bias()) as u64) << 52;
        let narrow = if magnitude >= Format::DOUBLE.infinity() {
            magnitude >> (52 - self.fraction)
        } else if magnitude < rebias + (1 << 52) {
            (f64::from_bits(magnitude) / self.least()) as u64
        } else {
            (magnitude - rebias) >> (52 - self.fraction)
        };
        let narrow = narrow & (self.sign() - 1) | if magnitude == bits { 0 } else { self.sign() };
        (self.widen(narrow) == bits).then_some(narrow)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum FloatError {
    Malformed,
    /// It gives the bits of another type, and its value is not one of this type.
    NotOfType,
    /// It would be rounded to an infinity or to zero.
    OutOfRange,
}

/// The bits of a float literal in the format of its type.
pub fn float_bits(text: &str, kind: FloatKind) -> Result<u128, FloatError> {
    if let Some(digits) = text.strip_prefix("f0x") {
        let bits = u128::from_str_radix(digits, 16).map_err(|_| FloatError::Malformed)?;
        return if 4 * digits.len() == kind.bits() as usize { Ok(bits) } else { Err(FloatError::NotOfType) };
    }
    match text.strip_prefix("0x").filter(|hex| !hex.contains('.')) {
        Some(hex) => older_bits(hex, kind),
        None => value_bits(text, kind),
    }
}

fn from_double(bits: u64, kind: FloatKind) -> Option<u128> {
    Format::of(kind)?.narrow(bits).map(u128::from)
}

/// Of `1.5e3`, `0x1.8p3`, `+inf`, `+qnan`, `-nan(0x1)` or `+snan(0x1)`. A number is rounded to the nearest.
fn value_bits(text: &str, kind: FloatKind) -> Result<u128, FloatError> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_number = unsigned.starts_with(|c: char| c.is_ascii_digit()) && unsigned.contains('.');
    let payload = unsigned.strip_prefix('s').unwrap_or(unsigned).strip_prefix("nan(0x");
    let is_payload =
        |rest: &str| rest.strip_suffix(')').is_some_and(|it| u128::from_str_radix(it, 16).is_ok());
    if !is_number && !matches!(unsigned, "inf" | "qnan") && !payload.is_some_and(is_payload) {
        return Err(FloatError::Malformed);
    }
    // Most literals are exact, and the standard library reads those more quickly.
    let double = text.parse::<f64>().ok().filter(|value| value.is_normal());
    if let Some(bits) = double.and_then(|value| from_double(value.to_bits(), kind)) {
        return Ok(bits);
    }
    let round = match kind {
        FloatKind::Half => rounded::<ieee::Half>,
        FloatKind::BFloat => rounded::<ieee::BFloat>,
        FloatKind::Float => rounded::<ieee::Single>,
        FloatKind::Double => rounded::<ieee::Double>,
        FloatKind::X86Fp80 => rounded::<ieee::X87DoubleExtended>,
        FloatKind::Fp128 => rounded::<ieee::Quad>,
        FloatKind::PpcFp128 => rounded::<ppc::DoubleDouble>,
    };
    round(if unsigned == "qnan" { "nan" } else { unsigned }, text.starts_with('-'))
}

fn rounded<F: Float>(magnitude: &str, is_negative: bool) -> Result<u128, FloatError> {
    let StatusAnd { status, value } =
        F::from_str_r(magnitude, Round::NearestTiesToEven).map_err(|_| FloatError::Malformed)?;
    if status.contains(Status::OVERFLOW) || (status.contains(Status::UNDERFLOW) && value.is_zero()) {
        return Err(FloatError::OutOfRange);
    }
    Ok(if is_negative { -value } else { value }.to_bits())
}

/// What follows `0x` in the spelling of LLVM 22: the bits of a `double`, or a letter and those of another type.
fn older_bits(hex: &str, kind: FloatKind) -> Result<u128, FloatError> {
    let (spelled, digits) = match hex.as_bytes().first() {
        Some(b'H') => (FloatKind::Half, &hex[1..]),
        Some(b'R') => (FloatKind::BFloat, &hex[1..]),
        Some(b'K') => (FloatKind::X86Fp80, &hex[1..]),
        Some(b'L') => (FloatKind::Fp128, &hex[1..]),
        Some(b'M') => (FloatKind::PpcFp128, &hex[1..]),
        _ => (FloatKind::Double, hex),
    };
    let fits = |bits: &u128| 128 - bits.leading_zeros() <= spelled.bits();
    let bits = u128::from_str_radix(digits, 16).ok().filter(fits).ok_or(FloatError::Malformed)?;
    match Format::of(spelled) {
        Some(_) if spelled.bits() == kind.bits() => Some(bits),
        Some(format) => from_double(format.widen(bits as u64), kind),
        // The 128-bit types are written low word first.
        None => (spelled == kind).then(|| if kind.bits() == 128 { bits.rotate_left(64) } else { bits }),
    }
    .ok_or(FloatError::NotOfType)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_and_bfloat_survives_widening() {
        for format in [FloatKind::Half, FloatKind::BFloat].map(|kind| Format::of(kind).unwrap()) {
            for bits in 0..=0xffff {
                assert_eq!(format.narrow(format.widen(bits)), Some(bits));
                assert_eq!(format.narrow(format.widen(bits) + 1), None);
            }
        }
    }

    #[test]
    fn floats_widen_as_the_host_does() {
        let format = Format::of(FloatKind::Float).unwrap();
        for value in (0..=u32::MAX).step_by(65_521).map(f32::from_bits).filter(|value| !value.is_nan()) {
            assert_eq!(format.widen(value.to_bits().into()), f64::from(value).to_bits());
        }
        assert_eq!(format.narrow(1e300f64.to_bits()), None);
        assert_eq!(format.narrow(2f64.powi(128).to_bits()), None);
    }
}
