//! The read-modify-write operations of memory and of LDS.

use wavefence_isa::operation::{AtomicFormula, ValueType};

use crate::access::from_bytes;
use crate::alu::{max_number, min_number};
use crate::number::{FloatFormat, Mode};

#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    function: fn(&Operands) -> u64,
    ty: ValueType,
    /// Two values of 16 bits, each on its own.
    is_packed: bool,
    /// Which operand a compare-and-swap compares with.
    compared: Option<usize>,
    pub(crate) mode: Mode,
}

struct Operands {
    ty: ValueType,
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
    pub(crate) fn new(formula: AtomicFormula, ty: ValueType, mode: Mode) -> Atomic {
        use AtomicFormula::*;
        let function: fn(&Operands) -> u64 = match formula {
            Swap => |x| x.data,
            CompareSwap => |x| x.exchange(x.second, x.data),
            CompareSwapReversed => |x| x.exchange(x.data, x.second),
            Add if !ty.is_float() => |x| x.old.wrapping_add(x.data),
            Add | PackedAdd => |x| x.float(|old, data| x.ty.fused(old, 1.0, data)),
            Sub => |x| x.old.wrapping_sub(x.data),
            SubReversed => |x| x.data.wrapping_sub(x.old),
            SubSaturated => |x| x.old.saturating_sub(x.data),
            SubConditional => |x| x.old.checked_sub(x.data).unwrap_or(x.old),
            Wrap => |x| x.old.checked_sub(x.data).unwrap_or(x.old + x.second),
            Min if ty.is_float() => |x| x.float(min_number),
            Max if ty.is_float() => |x| x.float(max_number),
            Min => |x| x.ty.extend(x.old).min(x.ty.extend(x.data)) as u64,
            Max => |x| x.ty.extend(x.old).max(x.ty.extend(x.data)) as u64,
            And => |x| x.old & x.data,
            Or => |x| x.old | x.data,
            Xor => |x| x.old ^ x.data,
            MaskOr => |x| x.old & !x.data | x.second,
            Increment => |x| if x.old >= x.data { 0 } else { x.old + 1 },
            Decrement => |x| if x.old == 0 || x.old > x.data { x.data } else { x.old - 1 },
        };
        let compared = [CompareSwapReversed, CompareSwap].iter().position(|&it| it == formula);
        Atomic { function, ty, is_packed: formula == PackedAdd, compared, mode }
    }

    /// The value that a compare-and-swap with these operands expects to find.
    pub fn expected(&self, data: &[u8]) -> Option<u64> {
        data.chunks(self.bytes().into()).nth(self.compared?).map(from_bytes)
    }

    pub fn bytes(&self) -> u8 {
        (self.ty.bits() / 8).max(4) as u8
    }

    /// Updates `memory`, and leaves its old bytes at the start of `data`, which holds the operands.
    pub fn apply(&self, memory: &mut [u8], data: &mut [u8]) {
        let Atomic { function, ty, mode, .. } = *self;
        let len = memory.len();
        let second = data.get(len..2 * len).map_or(0, from_bytes);
        let (old, operand) = (from_bytes(memory), from_bytes(&data[..len]));
        let part = |at: u32| {
            let (old, data) = (old >> at & ty.mask(), operand >> at & ty.mask());
            (function(&Operands { ty, mode, old, data, second }) & ty.mask()) << at
        };
        let new = if self.is_packed { part(0) | part(16) } else { part(0) };
        data[..len].copy_from_slice(memory);
        memory.copy_from_slice(&new.to_le_bytes()[..len]);
    }
}
