//! The helpers around the Newton-Raphson steps of a division, and the one for argument reduction.
//!
//! `div_scale` moves the operands away from the ends of the exponent range, and raises its flag
//! when that changes the quotient. `div_fmas` then undoes the change in its one rounding.

use wavefence_isa::operation::ValueType::{self, F64};
use wavefence_isa::operation::low_bits;

use super::Sources;
use crate::number::{FloatFormat, ldexp, power_of_two};

/// The first 1201 bits after the point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// The power of two by which an operand is scaled.
fn step(ty: ValueType) -> i32 {
    if ty == F64 { 128 } else { 64 }
}

/// The sources are the value to scale, the denominator and the numerator.
pub(super) fn scale(x: &Sources) -> (f64, bool) {
    let (ty, [value, denominator, numerator]) = (x.ty(0), [x.f(0), x.f(1), x.f(2)]);
    let (step, widest_gap) = (step(ty), if ty == F64 { 768 } else { 96 });
    let smallest_exponent = if ty == F64 { 53 } else { 23 };
    let is_tiny = |number: f64| number.abs() < ty.smallest_normal();
    let only = |operand: f64, by: i32| (if value == operand { ldexp(value, by) } else { value }, true);
    if numerator == 0.0 || denominator == 0.0 {
        (f64::NAN, false)
    } else if ty.exponent(x.u(2)) - ty.exponent(x.u(1)) >= widest_gap {
        only(denominator, step)
    } else if is_tiny(denominator) {
        (ldexp(value, step), false)
    } else {
        match (is_tiny(1.0 / denominator), is_tiny(numerator / denominator)) {
            (true, true) => only(denominator, -step),
            (true, false) => (ldexp(value, -step), false),
            (false, true) => only(numerator, step),
            _ if ty.exponent(x.u(2)) <= smallest_exponent => (ldexp(value, step), false),
            _ => (value, false),
        }
    }
}

/// Keeps denormal sources, whatever the mode says.
pub(super) fn last_step(x: &Sources) -> f64 {
    let ty = x.ty(0);
    let [a, b, c] = [0, 1, 2].map(|index| ty.widen(x.u(index)));
    let mut quotient = ty.fused(a, b, c);
    if !x.flag {
        return quotient;
    }
    let by = if c.abs() >= 2.0 { step(ty) } else { -step(ty) };
    // A double that falls halfway between two denormals may be there only by its first rounding.
    if ty == F64 && ldexp(quotient, by + 1074).abs().fract() == 0.5 {
        match a.mul_add(b, c - quotient) {
            error if error > 0.0 => quotient = quotient.next_up(),
            error if error < 0.0 => quotient = quotient.next_down(),
            _ => {}
        }
    }
    quotient * power_of_two(by)
}

/// The sources are the quotient, the denominator and the numerator.
pub(super) fn fix_up(x: &Sources) -> f64 {
    let (ty, [quotient, denominator, numerator]) = (x.ty(0), [x.f(0), x.f(1), x.f(2)]);
    let is_special = |number: f64| number == 0.0 || !number.is_finite();
    let gap = ty.exponent(x.u(2)) - ty.exponent(x.u(1));
    let plain = numerator / denominator;
    if is_special(numerator) || is_special(denominator) {
        plain
    } else if gap < -ty.bias() - ty.fraction_bits() as i32 {
        0f64.copysign(plain)
    } else if quotient.is_finite() {
        quotient.copysign(plain)
    } else {
        f64::INFINITY.copysign(plain)
    }
}

/// 53 bits of 2/pi, from where they start to matter for the first source.
pub(super) fn two_over_pi_segment(x: &Sources) -> f64 {
    let exponent = F64.exponent(x.u(0));
    let skipped = (x.u(1) & 31) as i32 * 53 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = word(skipped / 64) << 64 | word(skipped / 64 + 1);
    let segment = (window >> (128 - 53 - skipped % 64)) as u64 & low_bits(53);
    ldexp(segment as f64, -53 - skipped + if exponent >= 1968 { 128 } else { 0 })
}
