//! The read-modify-write operations of memory and of LDS.

use crate::access::from_bytes;
use crate::alu::{Name, max_number, min_number};
use crate::number::{F32, F64, Mode, Type};

#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    formula: fn(&Operands) -> u64,
    ty: Type,
    /// Two values of 16 bits, each on its own.
    is_packed: bool,
    pub(crate) mode: Mode,
}

struct Operands {
    ty: Type,
    mode: Mode,
    old: u64,
    data: u64,
    second: u64,
}

impl Operands {
    fn float(&self, formula: impl Fn(f64, f64) -> f64) -> u64 {
        let value = formula(self.mode.read(self.ty, self.old), self.mode.read(self.ty, self.data));
        self.mode.write(self.ty, if value.is_nan() { f64::NAN.abs() } else { value })
    }

    /// Writes `new` if the old value equals `expected`.
    fn exchange(&self, expected: u64, new: u64) -> u64 {
        let same = if self.ty.is_float() {
            self.ty.widen(self.old) == self.ty.widen(expected)
        } else {
            self.old == expected
        };
        if same { new } else { self.old }
    }
}

impl Atomic {
    /// Takes what follows `ds_` or `_atomic_`, without `_rtn`.
    pub(crate) fn named(name: &str) -> Option<Atomic> {
        let (stem, ty) = Name::split(name).map_or_else(|| untyped(name), |name| (name.stem, name.source));
        let formula: fn(&Operands) -> u64 = match (stem.trim_end_matches("_num"), ty.is_float()) {
            ("swap" | "wrxchg" | "storexchg", _) => |x| x.data,
            ("cmpswap" | "cmpstore", _) => |x| x.exchange(x.second, x.data),
            ("cmpst", _) => |x| x.exchange(x.data, x.second),
            ("add" | "pk_add", true) => |x| x.float(|old, data| x.ty.fused(old, 1.0, data)),
            ("min", true) => |x| x.float(min_number),
            ("max", true) => |x| x.float(max_number),
            ("add", _) => |x| x.old.wrapping_add(x.data),
            ("sub", _) => |x| x.old.wrapping_sub(x.data),
            ("rsub" | "subrev", _) => |x| x.data.wrapping_sub(x.old),
            ("csub" | "sub_clamp", _) => |x| x.old.saturating_sub(x.data),
            ("cond_sub", _) => |x| x.old.checked_sub(x.data).unwrap_or(x.old),
            ("wrap", _) => |x| x.old.checked_sub(x.data).unwrap_or(x.old + x.second),
            ("min", _) => |x| x.ty.extend(x.old).min(x.ty.extend(x.data)) as u64,
            ("max", _) => |x| x.ty.extend(x.old).max(x.ty.extend(x.data)) as u64,
            ("and", _) => |x| x.old & x.data,
            ("or", _) => |x| x.old | x.data,
            ("xor", _) => |x| x.old ^ x.data,
            ("mskor", _) => |x| x.old & !x.data | x.second,
            ("inc", _) => |x| if x.old >= x.data { 0 } else { x.old + 1 },
            ("dec", _) => |x| if x.old == 0 || x.old > x.data { x.data } else { x.old - 1 },
            _ => return None,
        };
        Some(Atomic { formula, ty, is_packed: stem == "pk_add", mode: Mode(Mode::DENORMALS) })
    }

    pub fn bytes(&self) -> u8 {
        (self.ty.bits() / 8).max(4) as u8
    }

    pub(crate) fn is_single_precision(&self) -> bool {
        self.ty == F32
    }

    /// Updates `memory`, and leaves its old bytes at the start of `data`, which holds the operands.
    pub fn apply(&self, memory: &mut [u8], data: &mut [u8]) {
        let Atomic { formula, ty, mode, .. } = *self;
        let len = memory.len();
        let second = data.get(len..2 * len).map_or(0, from_bytes);
        let (old, operand) = (from_bytes(memory), from_bytes(&data[..len]));
        let part = |at: u32| {
            let (old, data) = (old >> at & ty.mask(), operand >> at & ty.mask());
            (formula(&Operands { ty, mode, old, data, second }) & ty.mask()) << at
        };
        let new = if self.is_packed { part(0) | part(16) } else { part(0) };
        data[..len].copy_from_slice(memory);
        memory.copy_from_slice(&new.to_le_bytes()[..len]);
    }
}

/// The names from before gfx11 carry their type in a first letter and in `_x2`.
fn untyped(name: &str) -> (&str, Type) {
    let (name, bits) = name.strip_suffix("_x2").map_or((name, 32), |name| (name, 64));
    match name.split_at_checked(1) {
        Some(("s", stem @ ("min" | "max"))) => (stem, Type::Signed(bits)),
        Some(("u", stem @ ("min" | "max"))) => (stem, Type::Unsigned(bits)),
        Some(("f", stem)) => (stem, if bits == 32 { F32 } else { F64 }),
        _ => (name, Type::Unsigned(bits)),
    }
}
