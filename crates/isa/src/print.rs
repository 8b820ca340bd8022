//! Prints one instruction as llc does.

use std::fmt::{self, Write};

use crate::modifier::{ATOMIC_HINTS, LOAD_HINTS, STORE_HINTS};
use crate::number::{self, Inline};
use crate::slot::takes;
use crate::{
    Class, Encoding, Form, Generation, Half, Modifier, ModifierSyntax, Modifiers, NumberType, Opcode,
    Operand, RegFile, RegRange, Role, Slot, SourceModifier, Suffix, Syntax, Target, packed,
};

// These have a number that LLVM prints by names, in a field that is a plain number for the others.
const SWIZZLE: Opcode = Opcode::known("ds_swizzle_b32");
const VERSION: Opcode = Opcode::known("s_version");

/// A comma and each VGPR, and then each SGPR, with blanks after it to fill a slot.
const LATER_OPERANDS: &str = {
    const BYTES: [[u8; SLOT_BYTES]; 256 + 106] = {
        let (mut slots, mut index) = ([*b", v     "; _], 0);
        while index < slots.len() {
            let (mut number, mut at) = (index % 256, 2 + digit_count(index % 256));
            slots[index][2] = if index < 256 { b'v' } else { b's' };
            while at > 2 {
                slots[index][at] = b'0' + (number % 10) as u8;
                (number, at) = (number / 10, at - 1);
            }
            index += 1;
        }
        slots
    };
    let Ok(text) = str::from_utf8(BYTES.as_flattened()) else { panic!("the slots are ASCII") };
    text
};
const SLOT_BYTES: usize = 8;

const fn digit_count(number: usize) -> usize {
    1 + (number >= 10) as usize + (number >= 100) as usize
}

impl Form {
    /// Appends the instruction, with no indentation and no line end. `write_symbol` appends the text
    /// of each [`Operand::Label`] and [`Operand::Text`].
    pub fn write(
        self,
        out: &mut String,
        operands: &[Operand],
        modifiers: &Modifiers,
        target: &Target,
        mut write_symbol: impl FnMut(&mut String, Operand),
    ) {
        let mut printer = Printer { out, form: self, modifiers, target };
        // Writing to a `String` cannot fail.
        let _ = printer.instruction(operands, &mut write_symbol);
    }
}

struct Printer<'a> {
    out: &'a mut String,
    form: Form,
    modifiers: &'a Modifiers,
    target: &'a Target,
}

impl Printer<'_> {
    fn instruction(
        &mut self,
        operands: &[Operand],
        write_symbol: &mut dyn FnMut(&mut String, Operand),
    ) -> fmt::Result {
        self.out.push_str(self.form.opcode().name());
        match self.form.suffix() {
            Suffix::None => {}
            // With its length known, this needs no call.
            Suffix::E32 => self.out.push_str(Suffix::E32.text()),
            suffix => self.out.push_str(suffix.text()),
        }
        // No comma follows the target of an export.
        let first_comma = 1 + usize::from(self.form.is(Class::Export));
        for (index, (slot, operand)) in self.form.slots().iter().zip(operands).enumerate() {
            if self.single_register(operand, index >= first_comma) {
                continue;
            }
            if index >= first_comma {
                self.out.push_str(", ");
            } else {
                self.out.push(' ');
            }
            match operand {
                Operand::Register { range, half: None, modifiers } if modifiers.is_empty() => {
                    self.register(*range)?
                }
                Operand::Label(_) | Operand::Text(_) => write_symbol(self.out, *operand),
                _ if operand.modifiers().is_empty() => self.operand(slot, operand)?,
                _ => self.modified_operand(slot, operand)?,
            }
        }
        if self.modifiers.is_empty() && !self.form.is(Class::Dpp) {
            return Ok(());
        }
        let mut shown = self.modifiers.present();
        if self.form.is(Class::Dpp) {
            shown |= self.form.modifiers() & (Modifier::RowMask | Modifier::BankMask);
        }
        // An interpolation has its `op_sel` after the output modifiers.
        if shown.contains(Modifier::OpSel)
            && !self.form.modifiers().is_disjoint(Modifier::High | Modifier::WaitExp)
        {
            let early = shown & (Modifier::High | Modifier::Clamp | Modifier::Mul | Modifier::Div);
            early.iter().try_for_each(|modifier| self.modifier(modifier))?;
            shown -= early;
        }
        shown.iter().try_for_each(|modifier| self.modifier(modifier))
    }

    /// Most operands are one VGPR or SGPR. A copy of a fixed length, cut back, needs no call and no branch on the
    /// length. Returns false for any other.
    fn single_register(&mut self, operand: &Operand, has_comma: bool) -> bool {
        let Operand::Register { range: RegRange { file, first, len: 1 }, half: None, modifiers } = *operand
        else {
            return false;
        };
        let index = match (file, usize::from(first)) {
            _ if !modifiers.is_empty() => return false,
            (RegFile::Vgpr, number @ ..256) => number,
            (RegFile::Sgpr, number @ ..106) => 256 + number,
            _ => return false,
        };
        let (start, skipped) = (self.out.len(), usize::from(!has_comma));
        self.out.push_str(&LATER_OPERANDS[SLOT_BYTES * index + skipped..][..SLOT_BYTES - 1]);
        self.out.truncate(start + ", v".len() + digit_count(first.into()) - skipped);
        true
    }

    fn modified_operand(&mut self, slot: &Slot, operand: &Operand) -> fmt::Result {
        let modifiers = operand.modifiers();
        // A minus before a number would be read as part of it.
        let is_bare_number =
            number::bits_in(slot, operand).is_some() && !modifiers.contains(SourceModifier::Abs);
        let wrappers = [
            (SourceModifier::Sext, "sext(", ")"),
            if is_bare_number { (SourceModifier::Neg, "neg(", ")") } else { (SourceModifier::Neg, "-", "") },
            (SourceModifier::Abs, "|", "|"),
            (SourceModifier::ResourceIndex, "rsrcidx(", ")"),
            (SourceModifier::Lit, "lit(", ")"),
            (SourceModifier::Lit64, "lit64(", ")"),
        ];
        let present = || wrappers.iter().filter(|row| modifiers.contains(row.0));
        self.out.extend(present().map(|row| row.1));
        self.operand(slot, operand)?;
        self.out.extend(present().rev().map(|row| row.2));
        Ok(())
    }

    fn operand(&mut self, slot: &Slot, operand: &Operand) -> fmt::Result {
        match *operand {
            Operand::Register { range, half, .. } => {
                self.register(range)?;
                self.out.push_str(half.map_or("", |half| if half == Half::Low { ".l" } else { ".h" }));
            }
            Operand::List(_) => {
                for (index, range) in operand.registers().enumerate() {
                    self.out.push_str(if index == 0 { "[" } else { ", " });
                    self.register(range)?;
                }
                self.out.push(']');
            }
            Operand::Integer { value, .. } => self.integer(slot, operand, value)?,
            Operand::Float { value, .. } => match slot.number.bits_of(value) {
                bits if slot.is_inline(operand, bits, self.target) => self.integer(slot, operand, bits)?,
                _ => write!(self.out, "{value:?}")?,
            },
            Operand::Special { source, .. } => self.out.push_str(source.name()),
            Operand::Off => self.out.push_str("off"),
            Operand::Export(target) => write!(self.out, "{target}")?,
            Operand::Attribute { index, channel } => {
                write!(self.out, "attr{index}.{}", Operand::channel_name(channel))?
            }
            Operand::Parameter(number) => self.out.push_str(Operand::parameter_name(number)),
            Operand::Label(_) | Operand::Text(_) => {}
        }
        Ok(())
    }

    /// Numbered registers are most of a listing, so they go round `fmt`.
    fn register(&mut self, range: RegRange) -> fmt::Result {
        match range.file {
            RegFile::Vgpr => self.out.push('v'),
            RegFile::Sgpr => self.out.push('s'),
            RegFile::Agpr => self.out.push('a'),
            _ => return range.write(self.out),
        }
        if range.len == 1 {
            self.decimal(range.first.into())
        } else {
            self.bounds(range)
        }
        Ok(())
    }

    fn bounds(&mut self, range: RegRange) {
        self.out.push('[');
        self.decimal(range.first.into());
        self.out.push(':');
        self.decimal(i64::from(range.end()) - 1);
        self.out.push(']');
    }

    fn integer(&mut self, slot: &Slot, operand: &Operand, value: i64) -> fmt::Result {
        let is_short = matches!(slot.number, NumberType::I16 | NumberType::F16 | NumberType::Bf16)
            && number::fits(value, 16);
        let unsigned = match value {
            _ if slot.number.is_64_bit() => value as u64,
            _ if is_short && slot.takes & takes::PACKED == 0 => u64::from(value as u16),
            _ => u64::from(value as u32),
        };
        match slot.syntax {
            Syntax::Constant if (-16..=64).contains(&value) => self.decimal(value),
            Syntax::Constant => match slot
                .number
                .inline(value, self.target)
                .filter(|_| slot.is_inline(operand, value, self.target))
            {
                Some(Inline::Integer(value)) => self.decimal(value),
                Some(Inline::Float(text)) => self.out.push_str(text),
                None => self.hex(unsigned),
            },
            Syntax::Decimal => self.decimal(value),
            Syntax::Hex if self.form.opcode() == VERSION => packed::write_version(self.out, value as u16)?,
            Syntax::Hex if slot.role == Role::Offset => self.signed_hex(value),
            Syntax::Hex => self.hex(unsigned),
            syntax => packed::write(self.out, syntax, value as u16, self.target)?,
        }
        Ok(())
    }

    fn modifier(&mut self, modifier: Modifier) -> fmt::Result {
        use Modifier::*;
        let value = self.modifiers.get(modifier).unwrap_or(0xf);
        let is_scalar_offset = modifier == Offset && self.form.is(Class::Smem);
        if value == 0 && matches!(modifier, Offset | Offset0 | Offset1 | Th | Scope) && !is_scalar_offset {
            return Ok(());
        }
        self.out.push(' ');
        self.out.push_str(modifier.name());
        if modifier.syntax() == ModifierSyntax::Flag {
            return Ok(());
        }
        self.out.push(':');
        let (prefix, names) = modifier.value_names();
        match (modifier, names.get(value as usize)) {
            (_, Some(name)) => self.out.extend([prefix, name]),
            (Th, _) => self.temporal_hint(value),
            (Format, _) if self.target.generation < Generation::Gfx10 => {
                match self.target.buffer_format_names(value as usize) {
                    [Some(data), Some(number)] => {
                        write!(self.out, "[BUF_DATA_FORMAT_{data},BUF_NUM_FORMAT_{number}]")?
                    }
                    [Some(data), None] => write!(self.out, "[BUF_DATA_FORMAT_{data}]")?,
                    [None, Some(number)] => write!(self.out, "[BUF_NUM_FORMAT_{number}]")?,
                    [None, None] => self.long_decimal(value),
                }
            }
            (Format, _) => match self.target.constant_name("BUF_FMT_", value as u16) {
                Some(name) => write!(self.out, "[{name}]")?,
                None => self.long_decimal(value),
            },
            (Offset, _) if self.form.opcode() == SWIZZLE && (0..=0xffff).contains(&value) => {
                packed::write_swizzle(self.out, value as u16, self.target)?
            }
            (Dmask | RowMask | BankMask | Bitop3, _) => self.signed_hex(value),
            _ if is_scalar_offset => self.signed_hex(value),
            _ if modifier.syntax() == ModifierSyntax::List => self.list(modifier, value),
            _ => self.long_decimal(value),
        }
        Ok(())
    }

    fn temporal_hint(&mut self, value: i64) {
        let (kind, names) = match self.form.classes() {
            classes if classes.contains(Class::Atomic) => ("ATOMIC", ATOMIC_HINTS),
            classes if classes.contains(Class::Store) => ("STORE", STORE_HINTS),
            _ => ("LOAD", LOAD_HINTS),
        };
        let bypasses = value == 3 && kind != "ATOMIC" && self.modifiers.get(Modifier::Scope) == Some(3);
        match if bypasses { "BYPASS" } else { names[value as usize] } {
            "" => self.signed_hex(value),
            name => self.out.extend(["TH_", kind, "_", name]),
        }
    }

    fn list(&mut self, modifier: Modifier, value: i64) {
        let (bits, counts) = modifier.list_layout();
        let sources = self.form.slots().iter().filter(|slot| slot.role == Role::Source).count();
        // Outside packed arithmetic, `op_sel` has one more bit, for the destination.
        let has_destination = self.form.slots().first().is_some_and(|slot| slot.role != Role::Source);
        let usual = sources
            + usize::from(
                modifier == Modifier::OpSel && self.form.encoding() != Encoding::Vop3p && has_destination,
            );
        let needed = (i64::BITS - value.leading_zeros()).div_ceil(bits) as usize;
        for index in 0..usual.max(needed).clamp(*counts.start(), *counts.end()) as u32 {
            self.out.push(if index == 0 { '[' } else { ',' });
            self.long_decimal(value >> (index * bits) & ((1 << bits) - 1));
        }
        self.out.push(']');
    }

    fn decimal(&mut self, value: i64) {
        // The mask shows the compiler that the character has one byte.
        let mut digit = |digit: i64| self.out.push(char::from(b'0' | (digit as u8 & 0xf)));
        match value {
            0..10 => digit(value),
            10..100 => [value / 10, value % 10].into_iter().for_each(digit),
            _ => self.long_decimal(value),
        }
    }

    fn long_decimal(&mut self, value: i64) {
        self.out.push_str(itoa::Buffer::new().format(value));
    }

    fn hex(&mut self, value: u64) {
        self.out.push_str("0x");
        for place in (0..=(value | 1).ilog2() / 4).rev() {
            self.out.push(char::from(b"0123456789abcdef"[(value >> (4 * place) & 0xf) as usize] & 0x7f));
        }
    }

    fn signed_hex(&mut self, value: i64) {
        self.out.extend((value < 0).then_some('-'));
        self.hex(value.unsigned_abs());
    }
}
