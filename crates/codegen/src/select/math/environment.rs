//! The intrinsics that read and set the floating-point modes.

use smallvec::smallvec;
use wavefence_ir::Value;

use crate::build::{HardwareField, Shift, Word, Words};
use crate::select::Selector;

/// Two bits for floats, and above them two for halves and doubles.
const ROUNDING: HardwareField = HardwareField::of_mode(0, 4);
const ENVIRONMENT: [HardwareField; 2] = [HardwareField::of_mode(0, 23), HardwareField::RAISED_EXCEPTIONS];

/// What LLVM calls a value of [`ROUNDING`]: `FLT_ROUNDS` where the types agree, and otherwise one of twelve
/// numbers from 8 up. Here those are less by 4, so that each fits in four bits.
fn rounding_number(field: u32) -> u32 {
    let (float, double) = (field & 3, field >> 2);
    if float == double { (float + 1) & 3 } else { 4 + 3 * float + double - u32::from(double > float) }
}

impl Selector<'_, '_> {
    pub(super) fn environment(&mut self, name: &str, arguments: &[Value]) -> Option<Words> {
        let given = arguments.first().filter(|_| name.starts_with("set.")).map(|&value| self.words(value));
        let (b, fields) = (&mut *self.b, 0..16);
        Some(match (name, given.as_deref()) {
            ("get.rounding", _) => {
                let field = b.read_field(ROUNDING);
                let number = self.look_up(fields.map(|field| (field, rounding_number(field))), field);
                let (is_standard, raised) =
                    (self.b.is_less(&[number], &[4.into()], false), self.b.add(number, 4));
                self.b.select(is_standard, &[number], &[raised])
            }
            ("set.rounding", Some(&[number])) => {
                let lowered = b.sub(number, 4);
                let number = match number.known() {
                    Some(number) => Word::Const(number.min(number.wrapping_sub(4))),
                    None => b.min(number, lowered, false),
                };
                let field = self.look_up(fields.map(|field| (rounding_number(field), field)), number);
                self.b.write_field(ROUNDING, field);
                Words::new()
            }
            ("get.fpmode", _) => {
                let (bits, mask) =
                    if b.target.has_fp16_overflow_mode() { (24, 0x87_f3ff) } else { (19, 0x7_f3ff) };
                let mode = b.read_field(HardwareField::of_mode(0, bits));
                smallvec![b.and(mode, mask)]
            }
            // gfx12 keeps its exceptions elsewhere, and LLVM defines no layout for them.
            _ if !b.target.has_trap_status() => return None,
            ("get.fpenv", _) => ENVIRONMENT.iter().map(|&field| b.read_field(field)).collect(),
            ("set.fpenv", Some(words @ [_, _])) => {
                ENVIRONMENT.iter().zip(words).for_each(|(&field, &word)| b.write_field(field, word));
                Words::new()
            }
            _ => return None,
        })
    }

    /// In a table of sixteen entries of four bits, each given with its index.
    fn look_up(&mut self, entries: impl Iterator<Item = (u32, u32)>, index: Word) -> Word {
        let table: i128 = entries.map(|(index, entry)| i128::from(entry) << (4 * index)).sum();
        let by = self.b.shl(index, 2);
        let shifted = self.b.shift_wide(Shift::Logical, &Word::constant(table, 2), by);
        self.b.and(shifted[0], 15)
    }
}
