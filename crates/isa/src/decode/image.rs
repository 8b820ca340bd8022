//! The data and the address of an image instruction, whose widths its modifiers decide.

use super::{Statement, Undecoded};
use crate::image::AddressPart;
use crate::{Class, Form, Generation, Operand, RegFile, RegList, RegRange, Target};

impl Form {
    /// The bits that scatter an image's address over registers (NSA). Up to gfx11 they count the words
    /// that follow the instruction, which have a register in each byte. From gfx12 on they are the registers.
    pub fn scattered_address_bits(self, target: &Target) -> u128 {
        use Generation::*;
        match target.generation {
            _ if !self.is(Class::Image) => 0,
            Gfx6 | Gfx7 | Gfx8 | Gfx9 => 0,
            Gfx10 => 0b110,
            Gfx11 => 0b1,
            Gfx12 | Gfx13 if self.image_list_limit(target) == 5 => 0xff_ffff << 72 | 0xff << 56,
            Gfx12 | Gfx13 => 0xff_ffff << 72,
        }
    }
}

/// The operands hold the first register of each. Returns the bytes of the words that follow.
pub(super) fn complete(statement: &mut Statement, bytes: &[u8], target: &Target) -> Result<usize, Undecoded> {
    let Statement { form, operands: [data, address, ..], modifiers } = statement;
    if let (Some(width), Operand::Register { range, .. }) = (form.image_data_width(modifiers, target), data) {
        range.len = width;
    }
    let first = address.as_register().ok_or(Undecoded::Unknown)?;
    let width = form.image_address_width(modifiers, target).unwrap_or_else(|| least_address_width(*form));
    let scattered = form.scattered_address_bits(target);
    let (others, extra) = if scattered > 0xff {
        (vec![bytes[9], bytes[10], bytes[11], bytes[7]], 0)
    } else {
        let extra = 4 * usize::from((bytes[0] & scattered as u8) >> scattered.trailing_zeros().min(7));
        (bytes.get(8..8 + extra).ok_or(Undecoded::Truncated)?.to_vec(), extra)
    };
    let widths: Vec<u8> = match form.ray_entries(modifiers) {
        _ if others.is_empty() => vec![width],
        Some(entries) if target.generation > Generation::Gfx10 => {
            entries.into_iter().filter(|&width| width != 0).collect()
        }
        _ if target.generation == Generation::Gfx10 && usize::from(width) <= others.len() + 1 => {
            vec![1; width.into()]
        }
        _ => {
            let singles = usize::from(width - 1).min(others.len()).min(form.image_list_limit(target) - 1);
            [vec![1; singles], vec![width - singles as u8]].concat()
        }
    };
    let starts = [first.first].into_iter().chain(others.into_iter().map(u16::from));
    let ranges: Vec<_> =
        starts.zip(widths).map(|(start, width)| RegRange::new(RegFile::Vgpr, start, width)).collect();
    *address = match ranges[..] {
        [range] => range.into(),
        _ => Operand::List(RegList::new(&ranges).ok_or(Undecoded::Unknown)?),
    };
    Ok(extra)
}

/// Before gfx10 only the descriptor knows how many coordinates there are. LLVM prints the fewest.
fn least_address_width(form: Form) -> u8 {
    use AddressPart::*;
    1 + (form.traits().address & (Offset | Bias | DepthReference | Gradients)).len() as u8
}
