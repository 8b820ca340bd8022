//! Conversions, and the operations that pack two results into one register.

use super::{Inputs, Name, Operation};
use crate::number::{BF16, F16, F32, I16, I32, Rounding, Type, U16, U32};

pub fn named(n: Name) -> Option<Operation> {
    Some(match (n.stem, n.result.is_float(), n.source.is_float()) {
        ("cvt", true, true) => n.float(|x| x.f(0)),
        ("cvt", true, false) => n.float(|x| x.i(0) as f64),
        // It saturates in any case. Here `clamp` only turns on the exception for an inexact result.
        ("cvt", false, true) => n.integer(|x| whole(x.operation.result, x.f(0))).clamping(true),
        ("cvt", false, false) => n.integer(|x| x.i(0)),
        ("cvt_hi", ..) => n.float(|x| x.mode.read(F16, x.u(0) >> 16)).source(0, U32),
        ("cvt_flr" | "cvt_floor", ..) => n.integer(|x| whole(I32, x.f(0).floor())),
        ("cvt_rpi" | "cvt_nearest", ..) => n.integer(|x| whole(I32, (x.f(0) + 0.5).floor())),
        ("cvt_off", ..) => n.float(|x| x.i(0) as f64 / 16.0),
        ("cvt_norm", ..) => n.integer(|x| normalized(x.operation.result, x.f(0))),
        ("cvt_pk", false, true) if n.result.bits() == 8 => {
            let insert = n.integer(|x| {
                let at = 8 * (x.u(1) & 3);
                x.i(2) & !(255 << at) | whole(Type::Unsigned(8), x.f(0).round_ties_even()) << at
            });
            insert.source(1, U32).source(2, U32).giving(U32)
        }
        ("sat_pk", ..) => {
            let both = n.integer(|x| {
                let byte = |at: u32| I16.extend(x.u(0) >> at).clamp(0, 255);
                byte(0) | byte(16) << 8
            });
            both.source(0, U32).giving(U16)
        }
        ("ashr_pk", ..) => {
            let both = n.integer(|x| {
                let ty = if x.operation.table == 0 { Type::Unsigned(8) } else { Type::Signed(8) };
                let byte = |index| ty.saturate(x.i(index) >> (x.u(2) & 31)) & 255;
                byte(0) | byte(1) << 8
            });
            both.with_table(n.result.is_signed().into()).giving(U16)
        }
        _ => return pair(n),
    })
}

/// `cvt_f32_ubyte0` to `cvt_f32_ubyte3`.
pub fn from_byte(name: &str) -> Option<Operation> {
    let index: u8 = name.strip_prefix("cvt_f32_ubyte")?.parse().ok()?;
    let convert =
        Name { stem: name, result: F32, source: U32 }.float(|x| (x.u(0) >> x.operation.table & 255) as f64);
    Some(convert.with_table(8 * index))
}

/// Truncates and saturates. A NaN gives 0.
fn whole(ty: Type, value: f64) -> i128 {
    ty.saturate(value as i128)
}

fn normalized(ty: Type, value: f64) -> i128 {
    whole(ty, (value.clamp(-1.0, 1.0) * ty.saturate(i128::MAX) as f64).round_ties_even())
}

/// The types that each half of a pair may have. `table` holds an index.
const HALVES: [Type; 4] = [U16, I16, F16, BF16];

fn pair(n: Name) -> Option<Operation> {
    fn pack(x: &Inputs, half: impl Fn(Type, usize) -> i128) -> i128 {
        let ty = HALVES[usize::from(x.operation.table)];
        half(ty, 0) & 0xffff | (half(ty, 1) & 0xffff) << 16
    }
    let half = if n.stem == "pack" { n.source } else { n.result };
    let operation = match (n.stem, half.is_float(), n.source.is_float()) {
        ("cvt_pk" | "pack", true, true) => {
            n.integer(|x| pack(x, |ty, index| x.mode.write(ty, x.clamped(x.f(index))).into()))
        }
        ("cvt_pk", false, true) => n.integer(|x| pack(x, |ty, index| whole(ty, x.f(index)))),
        ("cvt_pk", false, false) => n.integer(|x| pack(x, |ty, index| ty.saturate(x.i(index)))),
        ("cvt_pkrtz" | "cvt_pk_rtz", ..) => n.integer(|x| {
            pack(x, |ty, index| {
                x.mode.write(ty, ty.widen(ty.round(x.clamped(x.f(index)), Rounding::TowardZero))).into()
            })
        }),
        ("cvt_pknorm" | "cvt_pk_norm", ..) => n.integer(|x| pack(x, |ty, index| normalized(ty, x.f(index)))),
        _ => return None,
    };
    Some(
        operation
            .with_table(HALVES.iter().position(|known| *known == half)? as u8)
            .giving(U32)
            .clamping(half.is_float()),
    )
}
