//! How many scalar values one instruction may read: one literal, and what the constant bus carries.

use crate::select::Fault;
use crate::{
    Class, Encoding, Form, Generation, Implicit, NumberType, Operand, RegFile, RegRange, Slot, SpecialSource,
    Target, number,
};

/// The scalar values that an instruction, or both halves of a dual one, have read so far.
#[derive(Default)]
pub(crate) struct Scalars {
    /// The literal's bits, or `None` for a symbol.
    literal: Option<Option<i64>>,
    /// Whether it was read as 32 bits or fewer, and whether as 64: each takes a place on the bus.
    literal_widths: [bool; 2],
    sources: [Option<Source>; 3],
    count: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Register(RegRange),
    Special(SpecialSource, u8),
}

impl Scalars {
    pub fn add(&mut self, form: Form, operands: &[Operand], target: &Target) -> Option<Fault> {
        let is_vector = form.is(Class::Valu);
        for implicit in [Implicit::Vcc, Implicit::M0] {
            if is_vector && form.implicit_reads().contains(implicit) && !interpolates(form) {
                // The assembler counts it apart from a `vcc_lo` that the text names.
                let range = implicit.register(target);
                self.read(Source::Register(if implicit == Implicit::Vcc {
                    RegRange { len: 2, ..range }
                } else {
                    range
                }));
            }
        }
        for (slot, operand) in form.slots().iter().zip(operands).filter(|(slot, _)| !slot.access.writes()) {
            match *operand {
                Operand::Register { range, .. } if range.file.is_vector() => {}
                // gfx6 to gfx9 pass the lane of `v_writelane_b32` in M0 by another way.
                Operand::Register { range, .. }
                    if range.file == RegFile::M0 && form.is(Class::LaneAccess) => {}
                Operand::Register { range, .. } => self.read(Source::Register(range)),
                Operand::Special { source: SpecialSource::Null | SpecialSource::LdsDirect, .. } => {}
                Operand::Special { source, .. } => self.read(Source::Special(source, slot.width)),
                _ if number::literal_size(slot, operand, target) == 0 => {}
                _ => {
                    let bits = literal_bits(slot, operand);
                    if self.literal.replace(bits).is_some_and(|earlier| earlier != bits || bits.is_none()) {
                        return Some(Fault::Literals);
                    }
                    self.literal_widths[usize::from(slot.number.is_64_bit() || slot.width == 2)] = true;
                }
            }
        }
        let literals = self.literal_widths.iter().filter(|&&read| read).count();
        (is_vector && self.count + literals > form.constant_bus_limit(target)).then_some(Fault::ConstantBus)
    }

    fn read(&mut self, source: Source) {
        if self.count < self.sources.len() && !self.sources.contains(&Some(source)) {
            self.sources[self.count] = Some(source);
            self.count += 1;
        }
    }
}

fn interpolates(form: Form) -> bool {
    form.encoding() == Encoding::Vintrp
}

/// What the instruction's literal field would hold.
fn literal_bits(slot: &Slot, operand: &Operand) -> Option<i64> {
    let bits = number::bits_in(slot, operand)?;
    Some(match slot.number {
        NumberType::F64 if bits as u32 == 0 => bits >> 32 & 0xffff_ffff,
        _ if slot.is_16_bit()
            || (matches!(operand, Operand::Float { .. }) && slot.number.is_16_bit_float()) =>
        {
            bits & 0xffff
        }
        _ if number::fits(bits, 32) => bits & 0xffff_ffff,
        _ => bits,
    })
}

impl Form {
    /// How many different SGPRs and literals a vector instruction may read.
    pub fn constant_bus_limit(self, target: &Target) -> usize {
        if target.generation >= Generation::Gfx10 && !self.is(Class::WideShift) { 2 } else { 1 }
    }
}
