//! The bytes of global memory and of LDS. There are no caches.

use crate::registers::junk;
use crate::{Access, Fault, FaultKind, Piece, Space};

#[derive(Clone, Debug)]
pub struct Memory {
    /// In the order of their addresses.
    regions: Vec<Region>,
    pub lds: Region,
}

#[derive(Clone, Debug)]
pub struct Region {
    name: String,
    base: u64,
    pub bytes: Vec<u8>,
    is_writable: bool,
}

/// Compilers widen a load as far as its alignment allows, so one that starts inside a region may
/// run on to a multiple of this many bytes.
const READ_SLACK: u64 = 64;

impl Region {
    pub fn new(name: impl Into<String>, base: u64, bytes: Vec<u8>) -> Region {
        Region { name: name.into(), base, bytes, is_writable: true }
    }

    pub fn of_junk(name: impl Into<String>, base: u64, size: u64) -> Region {
        let words = (0..).flat_map(|index| junk(!index).to_le_bytes());
        Region::new(name, base, words.take(size as usize).collect())
    }

    pub fn read_only(self) -> Region {
        Region { is_writable: false, ..self }
    }

    fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    fn read(&self, piece: &Piece, into: &mut [u8]) -> Result<(), Fault> {
        let start = piece.address.wrapping_sub(self.base);
        if start >= self.size() || start + u64::from(piece.len) > self.size().next_multiple_of(READ_SLACK) {
            return Err(self.miss(piece, "reads"));
        }
        into.iter_mut().zip(&self.bytes[start as usize..]).for_each(|(byte, value)| *byte = *value);
        Ok(())
    }

    fn bytes_mut(&mut self, piece: &Piece) -> Result<&mut [u8], Fault> {
        let start = piece.address.wrapping_sub(self.base);
        if start.saturating_add(piece.len.into()) > self.size() {
            return Err(self.miss(piece, "writes"));
        }
        if !self.is_writable {
            return Err(FaultKind::Wild.because(format!(
                "lane {} writes to {}, which is read-only",
                piece.lane(),
                self.name
            )));
        }
        Ok(&mut self.bytes[start as usize..][..piece.len.into()])
    }

    fn miss(&self, piece: &Piece, verb: &str) -> Fault {
        let (offset, size) = (piece.address.wrapping_sub(self.base) as i64, self.size());
        let place = if piece.space == Space::Lds || offset.unsigned_abs() < size + (1 << 24) {
            format!("offset {offset} of {}, which has {size} bytes", self.name)
        } else {
            format!("{:#x}, where there is no memory", piece.address)
        };
        FaultKind::Wild.because(format!(
            "wild address: lane {} {verb} {} bytes at {place}",
            piece.lane(),
            piece.len
        ))
    }
}

impl Memory {
    /// There is always one region, since a launch has its packet.
    pub fn new(mut regions: Vec<Region>) -> Memory {
        regions.sort_by_key(|region| (region.base, region.size()));
        Memory { regions, lds: Region::new("LDS", 0, Vec::new()) }
    }

    /// Adds a region, or replaces the one at its address.
    pub fn map(&mut self, region: Region) {
        match self.regions.binary_search_by_key(&region.base, |it| it.base) {
            Ok(index) => self.regions[index] = region,
            Err(index) => self.regions.insert(index, region),
        }
    }

    /// Takes the bytes of the region that starts at `base`.
    pub fn take(&mut self, base: u64) -> Vec<u8> {
        std::mem::take(&mut self.nearest(base).bytes)
    }

    /// The region that holds an address or, failing that, the one to speak of.
    fn nearest(&mut self, address: u64) -> &mut Region {
        let below = self.regions.partition_point(|region| region.base <= address).saturating_sub(1);
        let past = address.saturating_sub(self.regions[below].base + self.regions[below].size());
        let above_is_nearer = self.regions.get(below + 1).is_some_and(|above| above.base - address < past);
        &mut self.regions[below + usize::from(above_is_nearer)]
    }

    fn region(&mut self, piece: &Piece) -> &mut Region {
        match piece.space {
            Space::Global => self.nearest(piece.address),
            Space::Lds => &mut self.lds,
        }
    }

    /// Lets an access take effect, lane by lane. What it reads is left in its data.
    pub fn perform(&mut self, access: &mut Access) -> Result<(), Fault> {
        let Access { reads, writes, atomic, data, inst, .. } = access;
        for piece in reads {
            self.region(piece).read(piece, &mut data[piece.data()]).map_err(|fault| fault.at(*inst))?;
        }
        for piece in writes {
            let bytes = self.region(piece).bytes_mut(piece).map_err(|fault| fault.at(*inst))?;
            match atomic {
                Some(atomic) => atomic.apply(bytes, &mut data[piece.at.into()..]),
                None => bytes.copy_from_slice(&data[piece.data()]),
            }
        }
        Ok(())
    }
}
