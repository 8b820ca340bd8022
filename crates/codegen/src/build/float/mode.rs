//! The MODE register, which says how floating-point instructions round and what they do with denormals.

use super::Math;
use crate::build::{Builder, Word, op};
use crate::code::{Arg, Bank};

/// Some bits of a hardware register: the operand `hwreg(...)`.
#[derive(Clone, Copy)]
pub struct HardwareField(i32);

impl HardwareField {
    /// `hwreg(HW_REG_TRAPSTS, 0, 5)`
    pub const RAISED_EXCEPTIONS: HardwareField = HardwareField(3 | 4 << 11);

    pub const fn of_mode(first: i32, bits: i32) -> HardwareField {
        HardwareField(1 | first << 6 | (bits - 1) << 11)
    }
}

const FLOAT_DENORMALS: HardwareField = HardwareField::of_mode(4, 2);

impl Builder<'_> {
    pub fn read_field(&mut self, field: HardwareField) -> Word {
        let value = self.new_reg(Bank::Scalar, 1);
        self.emit(op!(s_getreg_b32), &[Arg::write(value), Arg::integer(field.0)]);
        Word::Reg(value.first)
    }

    /// All active lanes must agree on the value.
    pub fn write_field(&mut self, field: HardwareField, value: Word) {
        let opcode = if value.known().is_some() { op!(s_setreg_imm32_b32) } else { op!(s_setreg_b32) };
        let value = self.scalar_or_constant(value);
        self.emit(opcode, &[Arg::integer(field.0), value]);
    }
}

impl Math<'_, '_> {
    /// Switches on denormal floats. Returns the mode to go back to, unless they were on.
    pub(super) fn keep_denormals(&mut self) -> Option<Word> {
        let saved = match self.modes.denormals_32 {
            _ if self.modes.is_dynamic => self.b.read_field(FLOAT_DENORMALS),
            3 => return None,
            mode => Word::Const(mode.into()),
        };
        self.set_denormals(Word::Const(3));
        Some(saved)
    }

    pub(super) fn set_denormals(&mut self, mode: Word) {
        match mode.known().filter(|_| self.b.offers(op!(s_denorm_mode)) && !self.modes.is_dynamic) {
            Some(mode) => {
                let both = u32::from(self.modes.denormals_16_64) << 2 | mode;
                self.b.emit(op!(s_denorm_mode), &[Arg::integer(both)]);
            }
            None => self.b.write_field(FLOAT_DENORMALS, mode),
        }
    }
}
