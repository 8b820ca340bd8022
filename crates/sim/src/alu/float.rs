//! Floating-point arithmetic. The transcendental operations are as exact as the host's library,
//! where the hardware's are within about one unit in the last place.

use std::f64::consts::TAU;

use super::{Formula, Inputs, Name, Operation, division};
use crate::number::{BF16, F16, F32, F64, I16, I32, Mode, Rounding, Type, U32, frexp, ldexp};

pub fn named(name: Name) -> Option<Operation> {
    sums(name).or_else(|| extremes(name)).or_else(|| parts(name)).or_else(|| transcendental(name))
}

fn sums(n: Name) -> Option<Operation> {
    // For half precision `legacy` names an older encoding. For single precision it means that zero
    // times anything is zero.
    let stem = if n.source == F16 { n.stem.trim_end_matches("_legacy") } else { n.stem };
    Some(match stem {
        "add" => n.float(|x| sum(x, x.f(0), 1.0, x.f(1))),
        "sub" => n.float(|x| sum(x, x.f(1), -1.0, x.f(0))),
        "subrev" => n.float(|x| sum(x, x.f(0), -1.0, x.f(1))),
        "mul" => n.float(|x| x.f(0) * x.f(1)),
        "mul_legacy" | "mul_dx9_zero" => n.float(|x| factor(x, 0) * factor(x, 1)),
        "fma" | "fmaak" | "fmamk" => n.float(fma),
        "fmac" => n.float(fma).accumulating(),
        "fma_legacy" | "fma_dx9_zero" => n.float(fma_legacy),
        "fmac_legacy" | "fmac_dx9_zero" => n.float(fma_legacy).accumulating(),
        "mad" | "madak" | "madmk" => n.float(|x| mad(x, x.f(0) * x.f(1))).flushing(true),
        "mac" => n.float(|x| mad(x, x.f(0) * x.f(1))).flushing(true).accumulating(),
        "mad_legacy" => n.float(|x| mad(x, factor(x, 0) * factor(x, 1))).flushing(true),
        "mac_legacy" => n.float(|x| mad(x, factor(x, 0) * factor(x, 1))).flushing(true).accumulating(),
        // These work in single precision, whatever their sources and their result are.
        "fma_mix" => n.float(|x| rounded(x, F32, F32.fused(x.f(0), x.f(1), x.f(2)))),
        "mad_mix" => n.float(|x| {
            let product = rounded(x, F32, x.f(0) * x.f(1));
            rounded(x, F32, F32.fused(product, 1.0, x.f(2)))
        }),
        "dot2" | "dot2c" | "dot2acc" => {
            let dot = Name { source: U32, ..n }.float(dot).source(2, n.result);
            Operation { accumulates: stem != "dot2", ..dot.with_table((n.source == BF16).into()) }
        }
        "div_scale" => n.with(Formula::Flagged(division::scale)),
        "div_fmas" => n.float(division::last_step).with_flag(),
        "div_fixup" => n.float(division::fix_up),
        _ => return None,
    })
}

fn sum(x: &Inputs, a: f64, b: f64, c: f64) -> f64 {
    let ty = x.operation.result;
    // Rounding down is the one mode in which opposite values cancel to -0.
    if x.mode.rounding(ty) == Rounding::Down { -ty.fused(-a, b, -c) } else { ty.fused(a, b, c) }
}

fn fma(x: &Inputs) -> f64 {
    sum(x, x.f(0), x.f(1), x.f(2))
}

fn factor(x: &Inputs, index: usize) -> f64 {
    if x.f(0) == 0.0 || x.f(1) == 0.0 { 0.0 } else { x.f(index) }
}

fn fma_legacy(x: &Inputs) -> f64 {
    sum(x, factor(x, 0), factor(x, 1), x.f(2))
}

fn rounded(x: &Inputs, ty: Type, value: f64) -> f64 {
    ty.widen(x.mode.write(ty, value))
}

fn mad(x: &Inputs, product: f64) -> f64 {
    sum(x, rounded(x, x.operation.result, product), 1.0, x.f(2))
}

fn dot(x: &Inputs) -> f64 {
    let ty = if x.operation.table == 0 { F16 } else { BF16 };
    let half = |index: usize, at: u32| ty.widen(x.u(index) >> at & 0xffff);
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
fn chain(x: &Inputs, first: fn(f64, f64) -> f64, second: Option<fn(f64, f64) -> f64>) -> f64 {
    let signals = |index| x.mode.has(Mode::IEEE) && x.ty(index).is_signalling(x.u(index));
    let value = if signals(0) || signals(1) { f64::NAN } else { first(x.f(0), x.f(1)) };
    second.map_or(value, |second| if signals(2) { f64::NAN } else { second(value, x.f(2)) })
}

fn extremes(n: Name) -> Option<Operation> {
    Some(match n.stem.trim_end_matches("_num") {
        "min" => n.float(|x| chain(x, min_number, None)),
        "max" => n.float(|x| chain(x, max_number, None)),
        "min3" => n.float(|x| chain(x, min_number, Some(min_number))),
        "max3" => n.float(|x| chain(x, max_number, Some(max_number))),
        "minmax" => n.float(|x| chain(x, min_number, Some(max_number))),
        "maxmin" => n.float(|x| chain(x, max_number, Some(min_number))),
        "minimum" => n.float(|x| minimum(x.f(0), x.f(1))),
        "maximum" => n.float(|x| maximum(x.f(0), x.f(1))),
        "minimum3" => n.float(|x| minimum(minimum(x.f(0), x.f(1)), x.f(2))),
        "maximum3" => n.float(|x| maximum(maximum(x.f(0), x.f(1)), x.f(2))),
        "minimummaximum" => n.float(|x| maximum(minimum(x.f(0), x.f(1)), x.f(2))),
        "maximumminimum" => n.float(|x| minimum(maximum(x.f(0), x.f(1)), x.f(2))),
        "med3" => n.float(|x| match [x.f(0), x.f(1), x.f(2)] {
            sources if sources.iter().any(|source| source.is_nan()) => chain(x, min_number, Some(min_number)),
            [a, b, c] => max_number(min_number(a, b), min_number(max_number(a, b), c)),
        }),
        // These choose one source and copy its bits.
        "min_legacy" => n.integer(|x| x.i(if x.f(0) < x.f(1) { 0 } else { 1 })).giving(U32),
        "max_legacy" => n.integer(|x| x.i(if x.f(0) > x.f(1) { 0 } else { 1 })).giving(U32),
        _ => return None,
    })
}

fn parts(n: Name) -> Option<Operation> {
    Some(match n.stem {
        "floor" => n.float(|x| x.f(0).floor()),
        "ceil" => n.float(|x| x.f(0).ceil()),
        "trunc" => n.float(|x| x.f(0).trunc()),
        "rndne" => n.float(|x| x.f(0).round_ties_even()),
        "fract" => n.float(|x| {
            let below_one = x.ty(0).widen(x.ty(0).round(1.0, Rounding::NearestEven) - 1);
            minimum(x.f(0) - x.f(0).floor(), below_one)
        }),
        "frexp_mant" => n.float(|x| frexp(x.f(0)).0),
        "frexp_exp" => n.integer(|x| frexp(x.f(0)).1.into()),
        "ldexp" if n.source == F64 => n.float(|x| ldexp(x.f(0), x.i(1) as i32)).source(1, I32),
        // A narrow result must overflow or vanish in its own rounding, and not in the double.
        "ldexp" => n
            .float(|x| ldexp(x.f(0), x.i(1).clamp(-500, 500) as i32))
            .source(1, if n.source == F16 { I16 } else { I32 }),
        "trig_preop" => n.float(division::two_over_pi_segment).source(1, U32),
        _ => return None,
    })
}

fn transcendental(n: Name) -> Option<Operation> {
    let operation = match n.stem {
        "rcp" | "rcp_iflag" => n.float(|x| 1.0 / x.f(0)),
        "rsq" => n.float(|x| 1.0 / x.f(0).sqrt()),
        "sqrt" => n.float(|x| x.f(0).sqrt()),
        "exp" | "exp_legacy" => n.float(|x| x.f(0).exp2()),
        "log" | "log_legacy" => n.float(|x| x.f(0).log2()),
        "sin" => return Some(n.float(|x| sine_of_turns(x.f(0)))),
        "cos" => return Some(n.float(|x| sine_of_turns(0.25 - (x.f(0) % 1.0).abs()))),
        "tanh" => return Some(n.float(|x| x.f(0).tanh())),
        _ => return None,
    };
    Some(operation.flushing(n.source == F32))
}

/// Exact at every quarter turn.
fn sine_of_turns(turns: f64) -> f64 {
    let near = if turns == 0.0 { turns } else { turns - turns.round() };
    let folded = if near.abs() > 0.25 { 0.5f64.copysign(near) - near } else { near };
    (folded * TAU).sin()
}
