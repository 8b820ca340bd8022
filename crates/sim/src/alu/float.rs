//! Floating-point arithmetic. The transcendental operations are as exact as the host's library,
//! where the hardware's are within about one unit in the last place.

use std::f64::consts::TAU;

use wavefence_isa::operation::FloatFormula;
use wavefence_isa::operation::ValueType::{self, F16, F32, F64};

use super::convert::{self, normalized, pack, whole};
use super::{Function, Sources, division};
use crate::number::{FloatFormat, Mode, Rounding, frexp, ldexp};

pub(super) fn function(formula: FloatFormula) -> Function {
    use FloatFormula::*;
    use Function::{Bits, Flagged, Test, Value};
    match formula {
        Add => Value(|x| sum(x, x.f(0), 1.0, x.f(1))),
        Sub => Value(|x| sum(x, x.f(1), -1.0, x.f(0))),
        SubReversed => Value(|x| sum(x, x.f(0), -1.0, x.f(1))),
        Mul => Value(|x| x.f(0) * x.f(1)),
        MulLegacy => Value(|x| factor(x, 0) * factor(x, 1)),
        Fma => Value(|x| sum(x, x.f(0), x.f(1), x.f(2))),
        FmaLegacy => Value(|x| sum(x, factor(x, 0), factor(x, 1), x.f(2))),
        Mad => Value(|x| mad(x, x.f(0) * x.f(1))),
        MadLegacy => Value(|x| mad(x, factor(x, 0) * factor(x, 1))),
        FmaMixed => Value(|x| rounded(x, F32, F32.fused(x.f(0), x.f(1), x.f(2)))),
        MadMixed => Value(|x| rounded(x, F32, F32.fused(rounded(x, F32, x.f(0) * x.f(1)), 1.0, x.f(2)))),
        Dot(_) => Value(dot),
        DivScale => Flagged(division::scale),
        DivFmas => Value(division::last_step),
        DivFixup => Value(division::fix_up),

        Min => Value(|x| chain(x, min_number, None)),
        Max => Value(|x| chain(x, max_number, None)),
        Min3 => Value(|x| chain(x, min_number, Some(min_number))),
        Max3 => Value(|x| chain(x, max_number, Some(max_number))),
        MinMax => Value(|x| chain(x, min_number, Some(max_number))),
        MaxMin => Value(|x| chain(x, max_number, Some(min_number))),
        Median3 => Value(median),
        Minimum => Value(|x| minimum(x.f(0), x.f(1))),
        Maximum => Value(|x| maximum(x.f(0), x.f(1))),
        Minimum3 => Value(|x| minimum(minimum(x.f(0), x.f(1)), x.f(2))),
        Maximum3 => Value(|x| maximum(maximum(x.f(0), x.f(1)), x.f(2))),
        MinimumMaximum => Value(|x| maximum(minimum(x.f(0), x.f(1)), x.f(2))),
        MaximumMinimum => Value(|x| minimum(maximum(x.f(0), x.f(1)), x.f(2))),
        MinLegacy => Bits(|x| x.i(if x.f(0) < x.f(1) { 0 } else { 1 })),
        MaxLegacy => Bits(|x| x.i(if x.f(0) > x.f(1) { 0 } else { 1 })),

        Floor => Value(|x| x.f(0).floor()),
        Ceil => Value(|x| x.f(0).ceil()),
        Trunc => Value(|x| x.f(0).trunc()),
        RoundEven => Value(|x| x.f(0).round_ties_even()),
        Fract => Value(|x| {
            let below_one = x.ty(0).widen(x.ty(0).round(1.0, Rounding::NearestEven) - 1);
            minimum(x.f(0) - x.f(0).floor(), below_one)
        }),
        FrexpMantissa => Value(|x| frexp(x.f(0)).fraction),
        FrexpExponent => Bits(|x| frexp(x.f(0)).exponent.into()),
        // A narrow result must overflow or vanish in its own rounding, and not in the double.
        Ldexp => {
            Value(|x| ldexp(x.f(0), if x.ty(0) == F64 { x.i(1) } else { x.i(1).clamp(-500, 500) } as i32))
        }
        TrigPreop => Value(division::two_over_pi_segment),
        Rcp => Value(|x| 1.0 / x.f(0)),
        Rsq => Value(|x| 1.0 / x.f(0).sqrt()),
        Sqrt => Value(|x| x.f(0).sqrt()),
        Exp2 => Value(|x| x.f(0).exp2()),
        Log2 => Value(|x| x.f(0).log2()),
        Sin => Value(|x| sine(x.f(0))),
        Cos => Value(|x| sine(0.25 - (x.f(0) % 1.0).abs())),
        Tanh => Value(|x| x.f(0).tanh()),

        Convert => Value(|x| x.f(0)),
        ConvertHighHalf => Value(|x| x.mode.read(F16, x.u(0) >> 16)),
        FromInteger => Value(|x| x.i(0) as f64),
        FromByte(0) => Value(|x| (x.u(0) & 255) as f64),
        FromByte(1) => Value(|x| (x.u(0) >> 8 & 255) as f64),
        FromByte(2) => Value(|x| (x.u(0) >> 16 & 255) as f64),
        FromByte(_) => Value(|x| (x.u(0) >> 24) as f64),
        FromSixteenths => Value(|x| x.i(0) as f64 / 16.0),
        ToInteger => Bits(|x| whole(x.element(), x.f(0))),
        FloorToInteger => Bits(|x| whole(x.element(), x.f(0).floor())),
        NearestToInteger => Bits(|x| whole(x.element(), (x.f(0) + 0.5).floor())),
        ToNormalized => Bits(|x| normalized(x.element(), x.f(0))),
        InsertByte => Bits(convert::insert_byte),
        Pack(_) => Bits(convert::pack_floats),
        PackTowardZero(_) => Bits(convert::pack_toward_zero),
        PackIntegers(_) => Bits(|x| pack(x, whole)),
        PackNormalized(_) => Bits(|x| pack(x, normalized)),

        Compare(_) => Test(
            |x| matches!(x.evaluator.formula, Compare(orderings) if orderings.contains(x.f(0).partial_cmp(&x.f(1)))),
        ),
        IsClass => Test(|x| x.u(1) >> x.class() & 1 != 0),
    }
}

fn sum(x: &Sources, a: f64, b: f64, c: f64) -> f64 {
    let ty = x.evaluator.result;
    // Rounding down is the one mode in which opposite values cancel to -0.
    if x.mode.rounding(ty) == Rounding::Down { -ty.fused(-a, b, -c) } else { ty.fused(a, b, c) }
}

fn factor(x: &Sources, index: usize) -> f64 {
    if x.f(0) == 0.0 || x.f(1) == 0.0 { 0.0 } else { x.f(index) }
}

fn rounded(x: &Sources, ty: ValueType, value: f64) -> f64 {
    ty.widen(x.mode.write(ty, value))
}

fn mad(x: &Sources, product: f64) -> f64 {
    sum(x, rounded(x, x.evaluator.result, product), 1.0, x.f(2))
}

fn dot(x: &Sources) -> f64 {
    let half = |index: usize, at: u32| x.element().widen(x.u(index) >> at & 0xffff);
    half(0, 0) * half(1, 0) + half(0, 16) * half(1, 16) + x.f(2)
}

/// Ignores a NaN, and takes -0 to be less than +0.
pub fn min_number(a: f64, b: f64) -> f64 {
    if b.is_nan() || a < b || (a == b && a.is_sign_negative()) { a } else { b }
}

pub fn max_number(a: f64, b: f64) -> f64 {
    -min_number(-a, -b)
}

fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { min_number(a, b) }
}

fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

/// Applies `first` to two sources and `second` to the result and the third. In IEEE mode a
/// signalling NaN makes the step that reads it give a quiet one.
fn chain(x: &Sources, first: fn(f64, f64) -> f64, second: Option<fn(f64, f64) -> f64>) -> f64 {
    let signals = |index| x.mode.has(Mode::IEEE) && x.ty(index).is_signalling(x.u(index));
    let value = if signals(0) || signals(1) { f64::NAN } else { first(x.f(0), x.f(1)) };
    second.map_or(value, |second| if signals(2) { f64::NAN } else { second(value, x.f(2)) })
}

fn median(x: &Sources) -> f64 {
    match [x.f(0), x.f(1), x.f(2)] {
        sources if sources.iter().any(|source| source.is_nan()) => chain(x, min_number, Some(min_number)),
        [a, b, c] => max_number(min_number(a, b), min_number(max_number(a, b), c)),
    }
}

/// Exact at every quarter of a revolution.
fn sine(revolutions: f64) -> f64 {
    let near = if revolutions == 0.0 { revolutions } else { revolutions - revolutions.round() };
    let folded = if near.abs() > 0.25 { 0.5f64.copysign(near) - near } else { near };
    (folded * TAU).sin()
}
