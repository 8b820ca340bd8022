//! Cuts an access into the pieces that one instruction can move, and says what kept them narrow.

use wavefence_isa::Feature;

use super::{Builder, MemoryAddress, Word, Words};
use crate::memory_model::{Memory, Semantics};
use crate::reason::Reason;

/// The most bytes that a vector instruction moves.
pub const WIDEST: u32 = 16;

/// A place, with what is known of it.
#[derive(Clone)]
pub struct Location {
    pub place: MemoryAddress,
    /// In bytes.
    pub align: u32,
    pub semantics: Semantics,
}

/// What one instruction moves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Piece {
    pub bytes: u32,
    /// As two halves, by `ds_read2` or `ds_write2`.
    pub is_pair: bool,
}

/// What the bytes of an access are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Payload {
    Value,
    /// Part of a copy or a fill. Where that is not aligned, llc moves it through LDS in pairs.
    Block,
}

/// The alignment at so many bytes past an aligned address.
pub fn alignment_at(align: u32, offset: u64) -> u32 {
    1 << (u64::from(align) | offset).trailing_zeros()
}

pub fn in_bytes(count: impl Into<u64>) -> String {
    let count = count.into();
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

impl std::fmt::Display for Piece {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.is_pair {
            true => write!(f, "two pieces of {} bytes", self.bytes / 2),
            false => f.write_str(&in_bytes(self.bytes)),
        }
    }
}

impl MemoryAddress {
    /// What an explanation calls its memory.
    pub fn memory_name(&self) -> &'static str {
        match self {
            MemoryAddress::Flat(_) => "flat memory",
            MemoryAddress::Global(_) => "global memory",
            MemoryAddress::Lds(_) => "LDS",
            MemoryAddress::Gds(_) => "GDS",
            MemoryAddress::Private(_) | MemoryAddress::Stack(..) => "scratch",
            MemoryAddress::Buffer(_) => "a buffer",
        }
    }

    fn unaligned_feature(&self) -> Feature {
        match self {
            MemoryAddress::Lds(_) | MemoryAddress::Gds(_) => Feature::UnalignedDsAccess,
            MemoryAddress::Private(_) | MemoryAddress::Stack(..) | MemoryAddress::Flat(_) => {
                Feature::UnalignedScratchAccess
            }
            MemoryAddress::Global(_) | MemoryAddress::Buffer(_) => Feature::UnalignedBufferAccess,
        }
    }
}

impl Builder<'_> {
    /// Loads so many bytes from `start` past a location. With `signed`, one byte or two are sign-extended.
    pub fn load_bytes(&mut self, from: &Location, start: u64, bytes: u32, signed: bool) -> Words {
        self.explain_split(from, start, bytes, "read");
        self.load_pieces(from, start, bytes, signed, Payload::Value)
    }

    pub fn store_bytes(&mut self, to: &Location, start: u64, bytes: u32, words: &[Word]) {
        self.explain_split(to, start, bytes, "write");
        self.store_pieces(to, start, bytes, words, Payload::Value);
    }

    pub(super) fn load_pieces(
        &mut self,
        from: &Location,
        start: u64,
        bytes: u32,
        signed: bool,
        cargo: Payload,
    ) -> Words {
        let (mut words, mut done) = (Words::new(), 0);
        while done < bytes {
            let offset = start + u64::from(done);
            let piece = self.widest(from, bytes - done, alignment_at(from.align, offset), cargo);
            let loaded = match (&from.place, piece.is_pair) {
                (&MemoryAddress::Lds(pointer), true) => {
                    self.load_pair(pointer, offset as i64, piece.bytes, &from.semantics)
                }
                (place, _) => self.load(
                    place,
                    offset as i64,
                    piece.bytes,
                    signed && piece.bytes == bytes,
                    &from.semantics,
                ),
            };
            self.append_bits(&mut words, 8 * done, &loaded, 8 * piece.bytes);
            done += piece.bytes;
        }
        words
    }

    pub(super) fn store_pieces(
        &mut self,
        to: &Location,
        start: u64,
        bytes: u32,
        words: &[Word],
        cargo: Payload,
    ) {
        let mut done = 0;
        while done < bytes {
            let offset = start + u64::from(done);
            let piece = self.widest(to, bytes - done, alignment_at(to.align, offset), cargo);
            let data = self.bits_at(words, 8 * done, 8 * piece.bytes);
            match (&to.place, piece.is_pair) {
                (&MemoryAddress::Lds(pointer), true) => {
                    self.store_pair(pointer, offset as i64, &data, &to.semantics)
                }
                (place, _) => self.store(place, offset as i64, piece.bytes, &data, &to.semantics),
            }
            done += piece.bytes;
        }
    }

    /// The first piece of so many bytes with this alignment.
    pub(super) fn widest(&self, at: &Location, bytes: u32, align: u32, cargo: Payload) -> Piece {
        if at.semantics.sync.is_some() {
            return Piece { bytes, is_pair: false };
        }
        let by_alignment = match at.place {
            _ if align < 4 && !self.takes_unaligned(&at.place) => align,
            MemoryAddress::Lds(_) | MemoryAddress::Flat(_) if self.misreads_lds() => align.max(4),
            MemoryAddress::Lds(_) | MemoryAddress::Gds(_) if align >= 4 => align,
            MemoryAddress::Lds(_) if cargo == Payload::Block => 8,
            _ => WIDEST,
        };
        let single = by_alignment.min(self.ceiling(at).0);
        let may_pair = matches!(at.place, MemoryAddress::Lds(pointer) if self.may_pair(pointer));
        if may_pair && matches!(single, 4 | 8) && bytes >= 2 * single {
            return Piece { bytes: 2 * single, is_pair: true };
        }
        Piece { bytes: self.widest_up_to(bytes.min(single)), is_pair: false }
    }

    /// The most bytes, of so many, that some instruction moves.
    pub fn widest_up_to(&self, bytes: u32) -> u32 {
        let exists = |width| width != 12 || self.target.has_dwordx3();
        [16, 12, 8, 4, 2].into_iter().find(|&width| width <= bytes && exists(width)).unwrap_or(1)
    }

    /// The widest single access at any alignment, and why it is no wider.
    fn ceiling(&self, at: &Location) -> (u32, &'static str) {
        match at.place {
            MemoryAddress::Lds(_) if !self.target.has_wide_lds_accesses() => (
                8,
                "gfx6 has no wider access to LDS, and pairs two only where the address is known not to be negative",
            ),
            MemoryAddress::Lds(_) if !self.has(Feature::EnableDs128) => (8, "`enable-ds128` is off"),
            MemoryAddress::Gds(_) => (8, "GDS has no wider access"),
            MemoryAddress::Private(_) | MemoryAddress::Stack(..) => (
                self.private_element_size(),
                "scratch interleaves the lanes in elements of that size, and `+max-private-element-size-16` would \
                 widen them",
            ),
            MemoryAddress::Flat(_)
                if !self.target.flat_crosses_scratch_elements()
                    && at.semantics.memories.contains(Memory::Scratch) =>
            {
                (
                    self.private_element_size(),
                    "the pointer may point to scratch, where a flat access before gfx9 cannot cross an element",
                )
            }
            _ => (WIDEST, ""),
        }
    }

    pub fn private_element_size(&self) -> u32 {
        match () {
            _ if self.scratch.resource.is_none() || self.has(Feature::MaxPrivateElementSize16) => 16,
            _ if self.has(Feature::MaxPrivateElementSize8) => 8,
            _ => 4,
        }
    }

    fn takes_unaligned(&self, place: &MemoryAddress) -> bool {
        self.has(place.unaligned_feature()) && self.has(Feature::UnalignedAccessMode)
    }

    /// Whether an access to LDS of more than a word must be aligned to its size, in any mode.
    fn misreads_lds(&self) -> bool {
        self.has(Feature::LdsMisalignedBug) && self.target.in_wgp_mode()
    }

    fn explain_split(&mut self, at: &Location, start: u64, bytes: u32, verb: &str) {
        let align = alignment_at(at.align, start);
        if bytes > align.min(4)
            && let Some(text) = self.limit_on(at, bytes, align, Payload::Value, verb)
        {
            self.next_access_reasons.push(Reason::note(text));
        }
    }

    /// What keeps the pieces of an access narrower than its size allows, if anything does.
    pub(super) fn limit_on(
        &self,
        at: &Location,
        bytes: u32,
        align: u32,
        cargo: Payload,
        verb: &str,
    ) -> Option<String> {
        let piece_at = |align| self.widest(at, bytes, align, cargo);
        let (piece, best, (ceiling, why_no_wider)) = (piece_at(align), piece_at(WIDEST), self.ceiling(at));
        let (memory, processor) = (at.place.memory_name(), self.target.processor);
        if piece == best {
            let is_capped = ceiling < bytes.min(WIDEST) && piece.bytes < bytes.min(WIDEST);
            return is_capped.then(|| format!("each {verb} of {memory} moves {piece}: {why_no_wider}"));
        }
        let why = match () {
            _ if align < 4 && !self.has(at.place.unaligned_feature()) => {
                format!("{processor} has no unaligned access to it")
            }
            _ if align < 4 && !self.takes_unaligned(&at.place) => "`unaligned-access-mode` is off".into(),
            _ if self.misreads_lds() => {
                format!(
                    "in WGP mode {processor} can get a wider access to LDS wrong unless it is aligned to its size"
                )
            }
            _ if self.takes_unaligned(&at.place) => {
                "a wider one is slow unless it is aligned to its size".into()
            }
            _ => "a wider one must be aligned to its size".into(),
        };
        let wanted =
            [2, 4, 8].into_iter().find(|&wider| wider > align && piece_at(wider) == best).unwrap_or(WIDEST);
        Some(format!(
            "each {verb} of {memory} moves {piece}: the alignment is {align}, and {why}; `align {wanted}` would give {best}"
        ))
    }
}
