//! The widths of an image instruction's data and address, which its modifiers decide.

use enumset::EnumSetType;

use crate::select::{Fault, Line};
use crate::{Class, Feature, Form, Generation, Modifier, Modifiers, Operand, Target};

/// What the address of an image instruction holds.
#[derive(Debug, EnumSetType)]
#[enumset(repr = "u16")]
pub(crate) enum AddressPart {
    Offset,
    Bias,
    DepthReference,
    Gradients,
    /// The gradients have 16 bits each.
    ShortGradients,
    Coordinates,
    /// A level of detail, or a bound on it.
    Level,
    /// A node, an extent, an origin, a direction and its inverse.
    Ray,
    LongNode,
    /// A 64-bit base, an instance mask, and one or two nodes in place of the inverse direction.
    OneInstance,
    TwoInstances,
}

/// The coordinates and the gradients of each value of `dim`.
const DIMENSIONS: [(u8, u8); 8] = [(1, 2), (2, 4), (3, 6), (3, 4), (2, 2), (3, 4), (3, 4), (4, 4)];

impl Form {
    /// The registers that `dmask`, `d16` and `tfe` ask for, where they decide.
    pub(crate) fn image_data_width(self, modifiers: &Modifiers, target: &Target) -> Option<u8> {
        if !self.slots().first().is_some_and(|data| data.width == 0 && data.takes_vgpr()) {
            return None;
        }
        let mask = modifiers.get(Modifier::Dmask).unwrap_or(0);
        let channels = if self.is(Class::Gather) { 4 } else { mask.count_ones().max(1) as u8 };
        let packed = modifiers.has(Modifier::D16) && !target.has(Feature::UnpackedD16Vmem);
        Some(if packed { channels.div_ceil(2) } else { channels } + u8::from(modifiers.has(Modifier::Tfe)))
    }

    /// The registers that `dim` and `a16` ask for. Before gfx10 only the descriptor knows.
    pub(crate) fn image_address_width(self, modifiers: &Modifiers, target: &Target) -> Option<u8> {
        if let Some(entries) = self.ray_entries(modifiers) {
            return Some(entries.iter().sum());
        }
        let parts = self.traits().address;
        let (coordinates, gradients) = DIMENSIONS[modifiers.get(Modifier::Dim)? as usize];
        let count = |part| u8::from(parts.contains(part));
        let is_short = modifiers.has(Modifier::A16);
        let position = count(AddressPart::Coordinates) * coordinates + count(AddressPart::Level);
        let has_short_gradients =
            parts.contains(AddressPart::ShortGradients) || (is_short && !target.has(Feature::G16));
        let gradients = if has_short_gradients { (gradients / 2).next_multiple_of(2) } else { gradients };
        let extras =
            count(AddressPart::Offset) + count(AddressPart::Bias) + count(AddressPart::DepthReference);
        Some(extras + count(AddressPart::Gradients) * gradients + position.div_ceil(1 + u8::from(is_short)))
    }

    /// The widths of the parts of a ray's address. With `a16` the direction and its inverse share three registers.
    pub(crate) fn ray_entries(self, modifiers: &Modifiers) -> Option<[u8; 5]> {
        let has = |part| self.traits().address.contains(part);
        let inverse = if modifiers.has(Modifier::A16) { 0 } else { 3 };
        has(AddressPart::Ray).then(|| match (has(AddressPart::OneInstance), has(AddressPart::TwoInstances)) {
            (true, _) => [2, 2, 3, 3, 1],
            (_, true) => [2, 2, 3, 3, 2],
            _ => [1 + u8::from(has(AddressPart::LongNode)), 1, 3, 3, inverse],
        })
    }

    /// The most entries in a list of address registers. The last may be a tuple from gfx11 on.
    pub(crate) fn image_list_limit(self, target: &Target) -> usize {
        use Generation::*;
        let has_sampler_encoding = self.slots().len() == 4 || self.is(Class::Gather);
        match target.generation {
            Gfx12 | Gfx13 if has_sampler_encoding => 4,
            Gfx10 if target.has(Feature::Gfx103Insts) => 13,
            Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx10 | Gfx11 | Gfx12 | Gfx13 => 5,
        }
    }
}

impl Line<'_> {
    pub fn image_fault(&self, form: Form) -> Option<Fault> {
        let Line { modifiers, target, operands, .. } = *self;
        let data = operands[0].as_register().map(|data| data.len);
        if form.image_data_width(modifiers, target).is_some_and(|width| Some(width) != data) {
            return Some(Fault::ImageData);
        }
        let needed = form.image_address_width(modifiers, target)?;
        let given: u8 = operands[1].registers().map(|range| range.len).sum();
        let fits = match operands[1] {
            // The assembler does not look at the width of the last entry while the list has room.
            Operand::List(_) => given == needed || operands[1].registers().count() == needed.into(),
            _ if target.generation >= Generation::Gfx12 => (given, needed) == (1, 1),
            // Older LLVM had only tuples of 8 and 16 registers above 4.
            _ => given == needed || matches!((given, needed), (8, 5..=7) | (16, 9..)),
        };
        (!fits).then_some(Fault::ImageAddress)
    }
}
