//! The bytes of LDS that a tensor copy touches, by its descriptor.

use std::ops::Range;

/// The four groups of a descriptor in a row. A group that the instruction lacks is zero.
pub type Words = [u32; 20];

pub const ADDRESS_WORD: usize = 1;

/// The fields that decide which bytes are touched, from the tile's address on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    bytes: u64,
    /// After each so many bytes, so many are passed over.
    padding: Option<(u64, u64)>,
    repeats: u64,
    /// The distance from one repeat to the next.
    stride: u64,
    /// The address of the barrier in LDS that it arrives at when it has finished.
    pub barrier: Option<u32>,
}

impl Tile {
    pub fn of(words: &Words) -> Tile {
        let field =
            |word: usize, shift: u32, width: u32| u64::from(words[word] >> shift) & ((1 << width) - 1);
        let (is_valid, gathers, iterates) = (field(0, 0, 2) != 0, field(0, 31, 1) != 0, field(4, 19, 1) != 0);
        let element = 1 << field(4, 16, 2);
        let sizes = [field(8, 0, 16), field(8, 16, 16), field(15, 16, 16), field(18, 16, 16)];
        // A gather has its row indices in the last two groups, and an iteration its count and its strides.
        let rank = if gathers {
            1
        } else if iterates {
            2
        } else {
            4
        };
        let rows = sizes[..rank].iter().fold(1u64, |rows, &size| rows.saturating_mul(size.max(1)));
        Tile {
            bytes: if is_valid { (field(7, 16, 16) * element).saturating_mul(rows) } else { 0 },
            padding: (field(4, 20, 1) != 0).then(|| (8 << field(4, 22, 3), 4 * (field(4, 25, 7) + 1))),
            repeats: if iterates && !gathers { field(15, 16, 16) + 1 } else { 1 },
            stride: if iterates && !gathers { field(13, 0, 32) * element } else { 0 },
            barrier: (is_valid && field(4, 18, 1) != 0).then(|| field(5, 0, 16) as u32 * 8),
        }
    }

    /// Those below `limit`.
    pub fn ranges(&self, limit: u32) -> Vec<Range<i64>> {
        let (limit, bytes) = (u64::from(limit), self.bytes.min(limit.into()));
        let (interval, gap) = self.padding.unwrap_or((bytes.max(1), 0));
        let starts = (0..self.repeats).map(|repeat| repeat * self.stride).take_while(|&start| start < limit);
        let pieces = |start: u64| {
            (0..bytes.div_ceil(interval)).map(move |piece| {
                let first = start + piece * (interval + gap);
                first as i64..(first + interval.min(bytes - piece * interval)) as i64
            })
        };
        starts.flat_map(pieces).take(limit as usize / 8).collect()
    }
}
