//! One valid way to write each form.

use crate::select::DPP_CONTROLS;
use crate::slot::takes;
use crate::{
    Class, ExportTarget, Form, Generation, Half, Modifier, Modifiers, Operand, RegFile, RegList, RegRange,
    Role, Slot, Syntax, Target,
};

impl Form {
    /// Operands and modifiers for which [`select`](crate::select) gives this form, given its suffix.
    pub fn example(self, target: &Target) -> (Vec<Operand>, Modifiers) {
        let modifiers = self.example_modifiers();
        let mut registers = Registers { vector: 0, scalar: 0, shares_scalars: self.is(Class::Valu) };
        let operand = |slot: &Slot| match slot.role {
            _ if slot.width != 0 || !self.is(Class::Image) || !slot.takes_vgpr() => registers.operand(slot),
            Role::Address => self.example_address(&mut registers, &modifiers, target),
            _ => registers.next(RegFile::Vgpr, self.image_data_width(&modifiers, target).unwrap_or(1)).into(),
        };
        (self.slots().iter().map(operand).collect(), modifiers)
    }

    fn example_modifiers(self) -> Modifiers {
        let mut wanted = self.required_modifiers() | (self.modifiers() & Modifier::Dmask);
        let pattern = self.modifiers().iter().find(|&modifier| DPP_CONTROLS >> modifier as u32 & 1 != 0);
        wanted.extend(pattern);
        if self.is(Class::Returns) {
            wanted |= self.modifiers() & Modifier::Th;
        }
        let mut modifiers = Modifiers::NONE;
        for modifier in wanted {
            let value = match modifier {
                Modifier::Dmask if self.opcode().name().ends_with("cmpswap") => 3,
                Modifier::Dim if self.opcode().name().contains("msaa") => 6,
                Modifier::Offset => 16,
                _ => self.matrix_formats(modifier).map_or(1, |formats| *formats.start()),
            };
            modifiers.set(modifier, value).expect("every example is in range");
        }
        modifiers
    }

    fn example_address(self, registers: &mut Registers, modifiers: &Modifiers, target: &Target) -> Operand {
        let widths = match (self.ray_entries(modifiers), self.image_address_width(modifiers, target)) {
            (Some(entries), _) => entries.to_vec(),
            (None, Some(width)) => {
                let singles = usize::from(width).min(self.image_list_limit(target)) - 1;
                [vec![1; singles], vec![width - singles as u8]].concat()
            }
            (None, None) => vec![4],
        };
        if target.generation < Generation::Gfx12 || widths.len() == 1 {
            return registers.next(RegFile::Vgpr, widths.iter().sum()).into();
        }
        let ranges: Vec<_> = widths.into_iter().map(|width| registers.next(RegFile::Vgpr, width)).collect();
        RegList::new(&ranges).map_or(Operand::Off, Operand::List)
    }
}

/// The next free register of each kind.
struct Registers {
    vector: u16,
    scalar: u16,
    /// A vector instruction can read few different SGPRs.
    shares_scalars: bool,
}

impl Registers {
    fn next(&mut self, file: RegFile, width: u8) -> RegRange {
        let (next, most_alignment) =
            if file.is_vector() { (&mut self.vector, 2) } else { (&mut self.scalar, 4) };
        let first = next.next_multiple_of(u16::from(width).next_power_of_two().min(most_alignment));
        if file.is_vector() || !self.shares_scalars {
            *next = first + u16::from(width);
        }
        RegRange::new(file, first, width)
    }

    fn operand(&mut self, slot: &Slot) -> Operand {
        let takes = |kind| slot.takes & kind != 0;
        if takes(takes::VGPR | takes::AGPR) {
            self.next(if takes(takes::VGPR) { RegFile::Vgpr } else { RegFile::Agpr }, slot.width).into()
        } else if takes(takes::HALF) {
            let range = self.next(RegFile::Vgpr, 1);
            Operand::Register { range, half: Some(Half::Low), modifiers: Default::default() }
        } else if takes(takes::SGPR) {
            self.next(RegFile::Sgpr, slot.width).into()
        } else {
            let fixed = [
                (takes::VCC, RegRange::new(RegFile::Vcc, 0, slot.width).into()),
                (takes::M0, RegRange::M0.into()),
                (takes::EXPORT, Operand::Export(ExportTarget::Color(0))),
                (takes::NULL, Operand::NULL),
                (takes::OFF, Operand::Off),
                (takes::ATTRIBUTE, Operand::Attribute { index: 0, channel: 0 }),
                (takes::PARAMETER, Operand::Parameter(0)),
            ];
            let number = match slot.syntax {
                Syntax::Hwreg => 0xf801,
                Syntax::Sendmsg => 1,
                Syntax::Hex if takes(takes::LITERAL) => 0x4200,
                _ => 0,
            };
            fixed.into_iter().find(|row| takes(row.0)).map_or(Operand::integer(number), |row| row.1)
        }
    }
}
