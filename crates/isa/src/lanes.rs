//! The fixed patterns by which a lane reads another: those of DPP, and those of `ds_swizzle_b32`.

use crate::{Modifier, Modifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LanePattern {
    /// Two bits for each lane of a quad.
    Quad(u8),
    /// Three bits for each lane of a group of eight.
    Eight(u32),
    /// Within a row of 16, the lane that is so many higher.
    RowShift(i8),
    RowRotate(u8),
    /// The same in a wave of 64.
    WaveShift(i8),
    WaveRotate(i8),
    Xor(u8),
    /// The last lane of the group before. This is the number of the last lane of the first.
    Broadcast(u8),
    /// This lane of each row.
    RowShare(u8),
    /// Within 32 lanes: five bits each to and, or and xor with.
    Masks(u16),
}

impl LanePattern {
    pub fn of_dpp(modifiers: &Modifiers) -> Option<LanePattern> {
        modifiers
            .present()
            .iter()
            .find_map(|control| LanePattern::of_control(control, modifiers.get(control)?))
    }

    /// `None` for a modifier that is no DPP control.
    pub fn of_control(control: Modifier, value: i64) -> Option<LanePattern> {
        use LanePattern::*;
        Some(match control {
            Modifier::Dpp8 => Eight(value as u32),
            Modifier::QuadPerm => Quad(value as u8),
            Modifier::RowShl => RowShift(value as i8),
            Modifier::RowShr => RowShift(-value as i8),
            Modifier::RowRor => RowRotate(16 - value as u8),
            Modifier::WaveShl => WaveShift(1),
            Modifier::WaveShr => WaveShift(-1),
            Modifier::WaveRol => WaveRotate(1),
            Modifier::WaveRor => WaveRotate(-1),
            Modifier::RowMirror => Xor(15),
            Modifier::RowHalfMirror => Xor(7),
            Modifier::RowXmask => Xor(value as u8),
            Modifier::RowBcast => Broadcast(value as u8),
            Modifier::RowNewbcast | Modifier::RowShare => RowShare(value as u8),
            _ => return None,
        })
    }

    /// The lanes that `row_mask` and `bank_mask` let a DPP instruction write.
    pub fn enabled_by(modifiers: &Modifiers) -> u64 {
        let allows = |mask, index: u32| modifiers.get(mask).is_none_or(|bits| bits >> (index % 4) & 1 != 0);
        let enabled = (0..64)
            .filter(|lane| allows(Modifier::RowMask, lane / 16) && allows(Modifier::BankMask, lane / 4));
        enabled.fold(0, |lanes, lane| lanes | 1 << lane)
    }

    /// `None` for the rotating and FFT modes.
    pub fn of_swizzle(offset: u32) -> Option<LanePattern> {
        match offset {
            ..0x8000 => Some(LanePattern::Masks(offset as u16)),
            0x8000..0xc000 => Some(LanePattern::Quad(offset as u8)),
            _ => None,
        }
    }

    /// The lane that a lane reads, if there is one.
    pub fn source(self, lane: usize) -> Option<usize> {
        use LanePattern::*;
        let in_row = |index: usize| (index < 16).then_some(lane & !15 | index);
        match self {
            Quad(selectors) => Some(lane & !3 | usize::from(selectors) >> (2 * (lane & 3)) & 3),
            Eight(selectors) => Some(lane & !7 | selectors as usize >> (3 * (lane & 7)) & 7),
            RowShift(by) => in_row((lane % 16).checked_add_signed(by.into())?),
            RowRotate(by) => in_row((lane + usize::from(by)) % 16),
            WaveShift(by) => lane.checked_add_signed(by.into()).filter(|&source| source < 64),
            WaveRotate(by) => Some(lane.wrapping_add_signed(by.into()) % 64),
            Xor(mask) => Some(lane ^ usize::from(mask)),
            Broadcast(last) => (lane & !usize::from(last)).checked_sub(1),
            RowShare(index) => in_row(index.into()),
            Masks(masks) => {
                let masks = usize::from(masks);
                Some(lane & 32 | (lane & masks | masks >> 5) & 31 ^ masks >> 10 & 31)
            }
        }
    }
}
