//! The steps of conversions.

use wavefence_isa::operation::ValueType;

use super::Sources;
use crate::number::{FloatFormat, Rounding};

/// Truncates and saturates. A NaN gives 0.
pub fn whole(ty: ValueType, value: f64) -> i128 {
    ty.saturate(value as i128)
}

pub fn normalized(ty: ValueType, value: f64) -> i128 {
    whole(ty, (value.clamp(-1.0, 1.0) * ty.saturate(i128::MAX) as f64).round_ties_even())
}

pub(super) fn insert_byte(x: &Sources) -> i128 {
    let at = 8 * (x.u(1) & 3);
    x.i(2) & !(255 << at) | whole(ValueType::U8, x.f(0).round_ties_even()) << at
}

/// The second source above the first, each converted to 16 bits.
pub(super) fn pack(x: &Sources, convert: impl Fn(ValueType, f64) -> i128) -> i128 {
    let half = |index| convert(x.element(), x.f(index)) & 0xffff;
    half(0) | half(1) << 16
}

pub(super) fn pack_floats(x: &Sources) -> i128 {
    pack(x, |ty, value| x.mode.write(ty, x.clamped(value)).into())
}

pub(super) fn pack_toward_zero(x: &Sources) -> i128 {
    pack(x, |ty, value| x.mode.write(ty, ty.widen(ty.round(x.clamped(value), Rounding::TowardZero))).into())
}
