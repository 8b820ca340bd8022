//! What a wave asks of the memory system, with all its operands read.

use std::ops::Range;

use smallvec::SmallVec;
use wavefence_isa::RegRange;
use wavefence_isa::operation::sign_extend;
use wavefence_machine::InstId;

use crate::number::ones;
use crate::registers::nth;
use crate::{Atomic, Registers};

/// The bytes of [`Access::data`] that each lane has. A scalar access has one lane of any length.
pub const LANE_BYTES: usize = 16;

/// A load has `reads`, a store or an atomic has `writes`, and a copy to or from LDS has both. With
/// neither it only takes a place in a queue, and delivers the data that it was issued with.
#[derive(Clone, Debug)]
pub struct Access {
    /// Its cache bits and scope are the modifiers of this instruction.
    pub inst: InstId,
    pub unit: Unit,
    pub lanes: u64,
    pub reads: Vec<Piece>,
    pub writes: Vec<Piece>,
    /// Applied at each of `writes`. The old values replace the operands in `data`.
    pub atomic: Option<Atomic>,
    pub data: Vec<u8>,
    pub destination: Option<Destination>,
    /// The registers that it was built from, with those of its data first.
    pub sources: SmallVec<[RegRange; 5]>,
    /// It brings nothing back: a store, an atomic that returns no value, or a write-back.
    pub is_one_way: bool,
}

/// The part of the hardware that takes an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Scalar,
    /// Buffer, global and scratch instructions.
    Vector,
    /// Goes to both the vector unit and LDS, and each serves the lanes whose addresses are its own.
    Flat,
    Lds,
    /// The copies between memory and LDS that have a counter of their own.
    Async,
}

/// Scratch is in global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    Lds,
}

/// Consecutive bytes that one lane moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub space: Space,
    pub address: u64,
    pub len: u8,
    /// Where the bytes stand in [`Access::data`].
    pub at: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Destination {
    pub registers: RegRange,
    /// The bytes that each lane gets.
    pub bytes: u8,
    pub signed: bool,
    /// A `d16` load fills these bits alone. Any other fills all 32.
    pub field: u32,
    /// The bits of the register that stay as they were.
    pub kept: u32,
}

impl Piece {
    pub fn lane(&self) -> usize {
        usize::from(self.at) / LANE_BYTES
    }

    pub fn data(&self) -> Range<usize> {
        usize::from(self.at)..usize::from(self.at) + usize::from(self.len)
    }

    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.len.into())
    }

    pub fn overlaps(&self, other: &Piece) -> bool {
        self.space == other.space && self.address < other.end() && other.address < self.end()
    }
}

impl Access {
    pub fn is_copy(&self) -> bool {
        !self.reads.is_empty() && !self.writes.is_empty()
    }

    /// Moves the lanes of a flat access that go to LDS into an access of their own.
    pub fn split_off_lds(&mut self) -> Access {
        let mut lds = self.clone();
        let in_lds = self.reads.iter().chain(&self.writes).filter(|piece| piece.space == Space::Lds);
        lds.lanes = in_lds.fold(0, |lanes, piece| lanes | 1 << piece.lane());
        self.lanes &= !lds.lanes;
        for (access, space) in [(&mut *self, Space::Global), (&mut lds, Space::Lds)] {
            access.reads.retain(|piece| piece.space == space);
            access.writes.retain(|piece| piece.space == space);
        }
        lds
    }

    /// Writes `data` to the destination.
    pub fn deliver(&self, registers: &mut Registers) {
        let Some(Destination { registers: range, bytes, signed, field, kept }) = self.destination else {
            return;
        };
        for lane in ones(self.lanes) {
            let data = &self.data[lane * LANE_BYTES..][..bytes.into()];
            for (index, chunk) in data.chunks(4).enumerate() {
                let (register, value) = (nth(range, index), from_bytes(chunk));
                let value =
                    if signed { sign_extend(value, 8 * chunk.len() as u32) as u32 } else { value as u32 };
                let old = if kept == 0 { 0 } else { registers.get(register, lane) & kept };
                registers.set(register, lane, (old | value << field.trailing_zeros() & field).into());
            }
        }
    }
}

/// Up to eight bytes, least significant first.
pub(crate) fn from_bytes(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
