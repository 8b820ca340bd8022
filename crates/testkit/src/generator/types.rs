//! The types of generated values, and their constants.

use std::fmt;

use super::{Breadth, Random};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
}

/// A vector, unless it has one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub scalar: Scalar,
    pub len: u32,
}

pub const I1: Ty = Ty::int(1);
pub const I32: Ty = Ty::int(32);

impl Ty {
    pub const fn int(bits: u32) -> Ty {
        Ty { scalar: Scalar::Int(bits), len: 1 }
    }

    pub fn random(random: &mut Random, breadth: Breadth) -> Ty {
        use Scalar::*;
        let common =
            [Int(1), Int(8), Int(16), Int(32), Int(32), Int(64), Int(64), Half, BFloat, Float, Float, Double];
        let len = random.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, 4, 4, 5, 8]);
        if breadth != Breadth::Common && random.one_in(5) {
            let bits = random.pick(&[2, 4, 7, 12, 17, 24, 31, 33, 40, 48, 63, 65, 96, 127, 128, 128]);
            return Ty { scalar: Int(bits), len: if bits < 64 && len < 5 { len } else { 1 } };
        }
        match random.pick(&common) {
            Half | BFloat | Float | Double if breadth == Breadth::Integers => {
                Ty { scalar: random.pick(&common[..7]), len }
            }
            BFloat if breadth == Breadth::Common => Ty { scalar: Half, len },
            scalar => Ty { scalar, len },
        }
    }

    /// As many elements of another type.
    pub fn of(self, scalar: Scalar) -> Ty {
        Ty { scalar, ..self }
    }

    pub fn element(self) -> Ty {
        Ty { len: 1, ..self }
    }

    pub fn is_float(self) -> bool {
        !matches!(self.scalar, Scalar::Int(_))
    }

    /// Of one element.
    pub fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Int(bits) => bits,
            Scalar::Half | Scalar::BFloat => 16,
            Scalar::Float => 32,
            Scalar::Double => 64,
        }
    }

    /// The type in which it is kept in memory, where no bit is padding.
    pub fn stored(self) -> Ty {
        let bits =
            if self.len > 1 { self.bits().next_power_of_two() } else { self.bits() }.next_multiple_of(8);
        if self.is_float() { self } else { self.of(Scalar::Int(bits)) }
    }

    /// The power of two that holds it in memory.
    pub fn room(self) -> u32 {
        (self.stored().bits() / 8 * self.len).next_power_of_two()
    }

    /// As the name of an intrinsic has it.
    pub fn mangled(self) -> String {
        let letter = match self.scalar {
            Scalar::Int(_) => "i",
            Scalar::BFloat => "bf",
            _ => "f",
        };
        let vector = if self.len > 1 { format!("v{}", self.len) } else { String::new() };
        format!("{vector}{letter}{}", self.bits())
    }

    fn elements(self, mut element: impl FnMut() -> String) -> String {
        if self.len == 1 {
            return element();
        }
        let elements: Vec<_> = (0..self.len).map(|_| format!("{} {}", self.element(), element())).collect();
        format!("<{}>", elements.join(", "))
    }

    pub fn splat(self, element: impl ToString) -> String {
        self.elements(|| element.to_string())
    }

    /// An integer, wrapped to the width of an element.
    pub fn number(self, value: i128) -> String {
        let unused = 128 - self.bits();
        self.splat(value << unused >> unused)
    }

    pub fn constant(self, random: &mut Random) -> String {
        if random.one_in(2) {
            return self.splat(self.element_constant(random));
        }
        self.elements(|| self.element_constant(random))
    }

    fn element_constant(self, random: &mut Random) -> String {
        let (bits, noise) = (self.bits(), random.bits());
        if !self.is_float() {
            let bit = 1i128 << random.below(bits);
            let choices = [
                0,
                1,
                -1,
                random.below(90).cast_signed() as i128 - 20,
                bit,
                bit.wrapping_sub(1),
                bit.wrapping_neg(),
                255,
                (noise as i32).into(),
                (noise as u32).into(),
                noise.into(),
            ];
            return self.element().number(random.pick(&choices));
        }
        if !random.one_in(3) {
            return random
                .pick(&["0.0", "-0.0", "0.5", "1.0", "-1.0", "2.0", "-4.0", "3.0", "0.375", "100.0"])
                .into();
        }
        // With the second bit of the exponent clear, it is no NaN.
        let noise = (noise & !(1 << 61)) >> (64 - bits);
        match self.scalar {
            Scalar::Half => format!("0xH{noise:04X}"),
            Scalar::BFloat => format!("0xR{noise:04X}"),
            Scalar::Float => format!("0x{:016X}", f64::from(f32::from_bits(noise as u32)).to_bits()),
            _ => format!("0x{noise:016X}"),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar {
            _ if self.len > 1 => write!(f, "<{} x {}>", self.len, self.element()),
            Scalar::Int(bits) => write!(f, "i{bits}"),
            Scalar::Half => f.write_str("half"),
            Scalar::BFloat => f.write_str("bfloat"),
            Scalar::Float => f.write_str("float"),
            Scalar::Double => f.write_str("double"),
        }
    }
}
