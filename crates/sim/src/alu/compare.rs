//! Comparisons. A condition is the set of orderings that satisfy it.

use std::cmp::Ordering;

use super::{Formula, Inputs, Name, Operation};
use crate::number::U32;

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

/// Each condition stands at the index that is its set.
const CONDITIONS: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];

pub fn named(n: Name) -> Option<Operation> {
    let test = |formula| n.with(Formula::Test(formula));
    let condition = match n.stem.split_once('_').unwrap_or((n.stem, "")) {
        ("bitcmp0", _) => return Some(test(|x| x.u(0) >> x.count(1) & 1 == 0).source(1, U32)),
        ("bitcmp1", _) => return Some(test(|x| x.u(0) >> x.count(1) & 1 != 0).source(1, U32)),
        ("cmp" | "cmpk" | "cmps" | "cmpx" | "cmpsx", condition) => condition,
        _ => return None,
    };
    let condition = match condition {
        "class" => return Some(test(|x| x.u(1) >> class(x) & 1 != 0).source(1, U32)),
        "ne" => "lg",
        "tru" => "t",
        other => other,
    };
    let set = CONDITIONS.iter().position(|known| *known == condition)?;
    Some(test(|x| x.operation.table & ordering(x) != 0).with_table(set as u8))
}

fn ordering(x: &Inputs) -> u8 {
    match if x.ty(0).is_float() { x.f(0).partial_cmp(&x.f(1)) } else { Some(x.i(0).cmp(&x.i(1))) } {
        Some(Ordering::Less) => LESS,
        Some(Ordering::Equal) => EQUAL,
        Some(Ordering::Greater) => GREATER,
        None => UNORDERED,
    }
}

/// The two kinds of NaN, then the classes from negative infinity up. Nothing is flushed.
fn class(x: &Inputs) -> u32 {
    let (ty, value) = (x.ty(0), x.ty(0).widen(x.u(0)));
    if value.is_nan() {
        return (!ty.is_signalling(x.u(0))).into();
    }
    let thresholds = [value != 0.0, value.abs() >= ty.smallest_normal(), value.is_infinite()];
    let size: u32 = thresholds.into_iter().map(u32::from).sum();
    if value.is_sign_negative() { 5 - size } else { 6 + size }
}
