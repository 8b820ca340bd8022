//! Comparing, classifying and choosing.

use wavefence_ir::FloatKind::{BFloat, Double, Half};
use wavefence_ir::FloatPredicate::{self, *};
use wavefence_ir::IntPredicate;
use wavefence_isa::Opcode;

use super::{Float, Math, Row, SINGLE};
use crate::build::{Bool, Word, alu, op};

/// Bits of the mask of `v_cmp_class`, which is also that of `llvm.is.fpclass`.
pub(super) mod class {
    pub const NEGATIVE_FINITE: u32 = 0x18;
    pub const ZERO: u32 = 0x60;
    pub const POSITIVE_INFINITY: u32 = 0x200;
    pub const FINITE: u32 = 0x1f8;
    pub const ALL: u32 = 0x3ff;
}

macro_rules! comparison {
    ($name:literal) => {
        const {
            Row {
                vector: &[
                    comparison!("v", $name, 16),
                    comparison!("v", $name, 32),
                    comparison!("v", $name, 64),
                ],
                scalar: &[comparison!("s", $name, 16), comparison!("s", $name, 32)],
                packed: &[],
            }
        }
    };
    ($unit:literal, $name:literal, $bits:literal) => {
        const { Opcode::known(concat!($unit, "_cmp_", $name, "_f", $bits)) }
    };
}

fn swapped(predicate: FloatPredicate) -> FloatPredicate {
    let pairs = [(Ogt, Olt), (Oge, Ole), (Ugt, Ult), (Uge, Ule)];
    let both_ways = pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
    both_ways.into_iter().find(|pair| pair.0 == predicate).map_or(predicate, |pair| pair.1)
}

impl Math<'_, '_> {
    pub fn compare(&mut self, predicate: FloatPredicate, x: Float, y: Float) -> Bool {
        if self.b.is_scalar(y.plain()) && !self.b.is_scalar(x.plain()) {
            return self.compare(swapped(predicate), y, x);
        }
        let row = match predicate {
            False | True => return Bool::Const(predicate == True),
            Oeq => comparison!("eq"),
            Ogt => comparison!("gt"),
            Oge => comparison!("ge"),
            Olt => comparison!("lt"),
            Ole => comparison!("le"),
            One => comparison!("lg"),
            Ord => comparison!("o"),
            Uno => comparison!("u"),
            Ueq => comparison!("nlg"),
            Ugt => comparison!("nle"),
            Uge => comparison!("nlt"),
            Ult => comparison!("nge"),
            Ule => comparison!("ngt"),
            Une => comparison!("neq"),
        };
        let operands = if self.has(row, x) { [x, y] } else { [x, y].map(|it| self.convert(it, SINGLE)) };
        match self.instruction(row, &operands)[..] {
            [mask] => mask.as_bool(),
            _ => self.b.mask_from_scc(),
        }
    }

    /// Whether it is in one of the classes that a mask names.
    pub fn is_in(&mut self, x: Float, classes: u32) -> Bool {
        if matches!(classes & class::ALL, 0 | class::ALL) {
            return Bool::Const(classes & 1 == 1);
        }
        let (opcode, x) = match x.kind {
            Half if self.b.offers(op!(v_cmp_class_f16)) => (op!(v_cmp_class_f16), x),
            Half => (op!(v_cmp_class_f32), self.float_of_same_class(x)),
            BFloat => (op!(v_cmp_class_f32), self.convert(x, SINGLE)),
            Double => (op!(v_cmp_class_f64), x),
            _ => (op!(v_cmp_class_f32), x),
        };
        let source = self.source(x);
        alu!(self.b, opcode, source, classes & class::ALL)[0].as_bool()
    }

    /// A conversion would make a denormal half normal, and a signalling one quiet.
    fn float_of_same_class(&mut self, x: Float) -> Float {
        let size = self.b.and(x.words[0], 0x7fff);
        let (moved, is_finite) =
            (self.b.shl(size, 13), self.b.compare(IntPredicate::Ult, &[size], &[Word::Const(0x7c00)]));
        let special = self.b.or(moved, 0x7f80_0000);
        let (size, sign) = (self.b.select(is_finite, &[moved], &[special]), self.b.shl(x.words[0], 16));
        let word = self.b.blend(Word::Const(!0 >> 1), size[0], sign);
        Float { sign: x.sign, ..Float::new(SINGLE, false, &[word]) }
    }

    pub(super) fn select(&mut self, condition: Bool, if_true: Float, if_false: Float) -> Float {
        let (a, b) = (self.words(if_true), self.words(if_false));
        Float::new(if_true.kind, false, &self.b.select(condition, &a, &b))
    }
}
