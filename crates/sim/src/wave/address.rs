//! Which bytes each lane of an access touches.

use wavefence_isa::operation::ValueType::{U32, U64};
use wavefence_isa::operation::{Addresses, Memory, Segment, low_bits};
use wavefence_isa::{Feature, Generation, Modifier, RegFile, RegRange, Role, Target};

use super::Wave;
use super::decode::{Decoded, Decoder, unknown};
use super::operand::Location;
use crate::access::LANE_BYTES;
use crate::number::ones;
use crate::registers::nth;
use crate::system::{PRIVATE_APERTURE, SCRATCH_BASE, SCRATCH_WINDOW, SHARED_APERTURE};
use crate::{Fault, FaultKind, Piece, Space};

pub struct Addressing {
    pub kind: Kind,
    /// The operand that differs between lanes.
    pub vector: Option<Location>,
    /// A scalar address, or a buffer's descriptor.
    base: Option<Location>,
    scalar_offset: Option<Location>,
    pub offset: i64,
    /// `scale_offset` multiplies the register offset by the size of the access.
    scale: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Scalar,
    ScalarBuffer,
    Buffer {
        indexed: bool,
        offset: bool,
        absolute: bool,
    },
    Global,
    Scratch,
    Flat,
    Lds,
    /// Two elements, at these offsets.
    LdsPair([u32; 2]),
}

impl Kind {
    pub fn decode(d: &Decoder, memory: Memory) -> Decoded<Kind> {
        Ok(match (memory.addresses, memory.segment) {
            (Addresses::ByLane, _) => return unknown(),
            (Addresses::Two { stride }, _) => {
                let step = u32::from(stride) * u32::from(memory.element.bytes);
                Kind::LdsPair(
                    [Modifier::Offset0, Modifier::Offset1].map(|it| d.value(it).unwrap_or(0) as u32 * step),
                )
            }
            (Addresses::One, Segment::Scalar) => Kind::Scalar,
            (Addresses::One, Segment::ScalarBuffer) => Kind::ScalarBuffer,
            (Addresses::One, Segment::Buffer) => Kind::Buffer {
                indexed: d.has(Modifier::Idxen),
                offset: d.has(Modifier::Offen),
                absolute: d.has(Modifier::Addr64),
            },
            (Addresses::One, Segment::Global) => Kind::Global,
            (Addresses::One, Segment::Scratch) => Kind::Scratch,
            (Addresses::One, Segment::Flat) => Kind::Flat,
            (Addresses::One, Segment::Lds) => Kind::Lds,
        })
    }
}

impl Addressing {
    pub fn decode(d: &Decoder, kind: Kind, bytes: u8) -> Decoded<Addressing> {
        let location = |role, ty| d.in_role(role).last().map(|it| d.location(it, ty)).transpose();
        let mut offset = d.value(Modifier::Offset).unwrap_or(0);
        let mut scalar_offset = location(Role::Offset, U32)?;
        if let (Kind::Scalar | Kind::ScalarBuffer, Some(Location::Constant(immediate))) =
            (kind, scalar_offset)
        {
            offset += immediate as i64 * i64::from(d.target.scalar_offset_unit());
            scalar_offset = None;
        }
        if matches!(kind, Kind::Buffer { .. }) && !d.target.has_wide_buffer_offset() {
            // The assembler keeps only the bits that the encoding has.
            offset &= 0xfff;
        }
        let base = location(Role::Resource, U64)?.or(location(Role::Base, U64)?);
        if d.in_role(Role::Resource).any(|it| it.operand.as_register().is_some_and(|range| range.len == 1)) {
            return Err("the emulator has no table of descriptors for an index to choose from".into());
        }
        // `null` means `off`.
        let base = base.filter(|base| matches!(base, Location::Register(_)));
        let vector = location(Role::Address, U32)?;
        let is_scalable = match kind {
            Kind::Scalar => scalar_offset.is_some(),
            Kind::Scratch => vector.is_some(),
            Kind::Global | Kind::Flat => base.is_some(),
            Kind::ScalarBuffer | Kind::Buffer { .. } | Kind::Lds | Kind::LdsPair(_) => false,
        };
        Ok(Addressing {
            kind,
            vector,
            base,
            scalar_offset,
            offset,
            scale: if is_scalable && d.has(Modifier::ScaleOffset) { bytes.into() } else { 1 },
        })
    }

    pub fn operands(&self) -> impl Iterator<Item = Location> {
        [self.vector, self.base, self.scalar_offset].into_iter().flatten()
    }

    /// The pieces of an access of `bytes` in each of `lanes`. A buffer drops those that are out of range.
    pub fn pieces(&self, wave: &Wave, target: &Target, lanes: u64, bytes: u8) -> Result<Vec<Piece>, Fault> {
        let vector = self.vector.map_or(Ok([0; 64]), |location| wave.each_lane(location, lanes))?;
        let base = self.base.map_or(Ok(0), |location| wave.uniform(location))?;
        let scalar_offset =
            self.scalar_offset.map_or(Ok(0), |location| wave.uniform(location))? & low_bits(32);
        let mut out = Pieces { list: Vec::with_capacity(lanes.count_ones() as usize), wave, target, bytes };
        match self.kind {
            Kind::Scalar => {
                let address = base.wrapping_add(scalar_offset * self.scale).wrapping_add_signed(self.offset);
                // The scalar unit ignores the low bits of an address.
                out.push(Space::Global, address & !(u64::from(bytes.min(4)) - 1), 0, bytes);
            }
            Kind::ScalarBuffer => {
                let buffer = self.buffer(wave, target)?;
                let offset = scalar_offset.wrapping_add_signed(self.offset) & !(u64::from(bytes.min(4)) - 1);
                let size = buffer.records * buffer.stride.max(1);
                for at in (0..bytes).step_by(4).filter(|&at| offset.saturating_add(at.into()) < size) {
                    out.push(Space::Global, buffer.base + offset + u64::from(at), at.into(), bytes.min(4));
                }
            }
            Kind::Buffer { indexed, offset, absolute } => {
                let buffer = self.buffer(wave, target)?;
                for lane in ones(lanes) {
                    let [low, high] = [vector[lane] & low_bits(32), vector[lane] >> 32];
                    if absolute {
                        let start = buffer.base.wrapping_add(vector[lane]).wrapping_add(scalar_offset);
                        // llc puts negative numbers in the base, which has 48 bits.
                        out.global(lane, start.wrapping_add_signed(self.offset) & low_bits(48))?;
                        continue;
                    }
                    let index = indexed.then_some(low);
                    let own = if !offset {
                        0
                    } else if indexed {
                        high
                    } else {
                        low
                    };
                    let sum = own + self.offset as u64;
                    let sum = if target.buffer_offset_wraps() { sum & low_bits(32) } else { sum };
                    buffer.reach(&mut out, lane, index, sum, scalar_offset)?;
                }
            }
            Kind::Global | Kind::Flat => {
                for lane in ones(lanes) {
                    let start = match self.base {
                        None => vector[lane],
                        Some(_) if target.has(Feature::Gfx1250Insts) => {
                            base.wrapping_add_signed(i64::from(vector[lane] as i32) * self.scale as i64)
                        }
                        Some(_) => base.wrapping_add(vector[lane]),
                    };
                    match self.kind {
                        Kind::Flat => out.flat(lane, start, self.offset)?,
                        _ => out.global(lane, start.wrapping_add_signed(self.offset))?,
                    }
                }
            }
            Kind::Scratch => {
                for lane in ones(lanes) {
                    let sum = (base + vector[lane] * self.scale).wrapping_add_signed(self.offset);
                    out.scratch(
                        lane,
                        lane,
                        if target.has_signed_scratch_offsets() { sum & low_bits(32) } else { sum },
                    )?;
                }
            }
            Kind::Lds | Kind::LdsPair(_) => {
                let offsets =
                    if let Kind::LdsPair(pair) = &self.kind { &pair[..] } else { &[self.offset as u32] };
                out.bytes /= offsets.len() as u8;
                for lane in ones(lanes) {
                    for (index, &offset) in offsets.iter().enumerate() {
                        out.lds(
                            lane * LANE_BYTES + index * usize::from(out.bytes),
                            vector[lane] as u32,
                            offset,
                        )?;
                    }
                }
            }
        }
        Ok(out.list)
    }

    fn buffer(&self, wave: &Wave, target: &Target) -> Result<Buffer, Fault> {
        let mut bits = 0;
        if let Some(Location::Register(named)) = self.base {
            for index in 0..4 {
                bits |= u128::from(wave.registers.scalar(nth(named.range, index))?) << (32 * index);
            }
        }
        Ok(Buffer::new(bits, target))
    }
}

struct Pieces<'a> {
    list: Vec<Piece>,
    wave: &'a Wave,
    target: &'a Target,
    bytes: u8,
}

impl Pieces<'_> {
    fn push(&mut self, space: Space, address: u64, at: usize, len: u8) {
        self.list.push(Piece { space, address, len, at: at as u16 });
    }

    /// Hardware that lacks `feature` drops the low bits of an address, and reaches the wrong bytes.
    fn aligned(&self, address: u64, most: u8, feature: Feature) -> Result<(), Fault> {
        let alignment = self.bytes.next_power_of_two().min(most);
        if self.target.has(feature) || address.is_multiple_of(alignment.into()) {
            return Ok(());
        }
        let processor = self.target.processor;
        Err(FaultKind::Wild.because(format!(
            "address {address:#x} is not a multiple of {alignment}, which {processor} needs here"
        )))
    }

    fn global(&mut self, lane: usize, address: u64) -> Result<(), Fault> {
        self.aligned(address, 4, Feature::UnalignedBufferAccess)?;
        self.push(Space::Global, address, lane * LANE_BYTES, self.bytes);
        Ok(())
    }

    fn lds(&mut self, at: usize, base: u32, offset: u32) -> Result<(), Fault> {
        let wraps = self.target.has_usable_ds_offset();
        let address =
            if wraps { base.wrapping_add(offset).into() } else { u64::from(base) + u64::from(offset) };
        if self.target.lds_needs_m0() && address >= u64::from(self.wave.m0()? & 0x1ffff) {
            return Err(FaultKind::Wild.because(format!("LDS address {address:#x} is past the bound in m0")));
        }
        self.aligned(address, 16, Feature::UnalignedDsAccess)?;
        self.push(Space::Lds, address, at, self.bytes);
        Ok(())
    }

    /// The aperture is chosen before the instruction's offset is added.
    fn flat(&mut self, lane: usize, start: u64, offset: i64) -> Result<(), Fault> {
        let address = start.wrapping_add_signed(offset);
        let has_window = self.target.has(Feature::GloballyAddressableScratch);
        if start >> 32 == SHARED_APERTURE >> 32 {
            self.aligned(address, 4, Feature::UnalignedDsAccess)?;
            self.push(Space::Lds, address.wrapping_sub(SHARED_APERTURE), lane * LANE_BYTES, self.bytes);
            Ok(())
        } else if has_window && start >> 58 == SCRATCH_WINDOW >> 58 {
            let inside = address.wrapping_sub(SCRATCH_WINDOW);
            self.scratch(lane, (inside >> 52) as usize % 32, inside & low_bits(52))
        } else if !has_window && start >> 32 == PRIVATE_APERTURE >> 32 {
            self.scratch(lane, lane, address.wrapping_sub(PRIVATE_APERTURE))
        } else {
            self.global(lane, address)
        }
    }

    /// The private memory of lane `owner`, through the wave's flat scratch base.
    fn scratch(&mut self, lane: usize, owner: usize, offset: u64) -> Result<(), Fault> {
        let register = self.wave.registers.scalar(RegRange::new(RegFile::FlatScratch, 0, 2))?;
        // Where it is no pointer, the high half counts units of 256 bytes from a base that the driver sets.
        let base = if !self.target.flat_scratch_is_pointer() {
            SCRATCH_BASE + (register >> 32 << 8)
        } else {
            register
        };
        let swizzle = Swizzle { element: 4, lanes: self.wave.lanes.into() };
        self.swizzled(lane, base.wrapping_add(4 * owner as u64), offset, swizzle)
    }

    fn swizzled(&mut self, lane: usize, base: u64, offset: u64, swizzle: Swizzle) -> Result<(), Fault> {
        self.aligned(offset, 4, Feature::UnalignedScratchAccess)?;
        let (Swizzle { element, lanes }, mut done) = (swizzle, 0);
        while done < self.bytes {
            let offset = offset.wrapping_add(done.into());
            let len = (self.bytes - done).min((element - offset % element) as u8);
            let address = base
                .wrapping_add((offset / element).wrapping_mul(element * lanes))
                .wrapping_add(offset % element);
            self.push(Space::Global, address, lane * LANE_BYTES + usize::from(done), len);
            done += len;
        }
        Ok(())
    }
}

/// Each lane's memory is cut into elements, and those of so many lanes are interleaved.
#[derive(Clone, Copy)]
struct Swizzle {
    element: u64,
    lanes: u64,
}

/// A buffer's descriptor.
struct Buffer {
    base: u64,
    stride: u64,
    records: u64,
    swizzle: Option<Swizzle>,
    adds_lane: bool,
    /// From gfx10 on the descriptor chooses the range check.
    check: Option<u64>,
}

impl Buffer {
    fn new(bits: u128, target: &Target) -> Buffer {
        let field = |first: u32, width| (bits >> first) as u64 & low_bits(width);
        if target.has(Feature::Has45BitNumRecordsBufferResource) {
            let swizzle = (field(122, 1) != 0).then_some(Swizzle { element: 16, lanes: 32 });
            let (base, records, stride) = (field(0, 57), field(57, 45), field(108, 14));
            return Buffer { base, stride, records, swizzle, adds_lane: false, check: None };
        }
        let element = match target.generation {
            Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => {
                (field(62, 2) != 0).then(|| 2 << field(62, 2))
            }
            Generation::Gfx9 | Generation::Gfx10 => (field(63, 1) != 0).then_some(4),
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => {
                (field(63, 1) != 0).then(|| 2 << field(115, 2))
            }
        };
        Buffer {
            base: field(0, 48),
            stride: field(48, 14),
            records: field(64, 32),
            swizzle: element.map(|element| Swizzle { element, lanes: 8 << field(117, 2) }),
            adds_lane: field(119, 1) != 0,
            check: target.has_oob_select().then(|| field(124, 2)),
        }
    }

    fn reach(
        &self,
        out: &mut Pieces,
        lane: usize,
        index: Option<u64>,
        offset: u64,
        scalar_offset: u64,
    ) -> Result<(), Fault> {
        let is_structured = index.is_some() && self.stride != 0;
        let index = index.unwrap_or(0) + if self.adds_lane { lane as u64 } else { 0 };
        let base = self.base + scalar_offset;
        if let Some(swizzle @ Swizzle { element, lanes }) = self.swizzle {
            if is_structured && index >= self.records {
                return Ok(());
            }
            let start = base + index / lanes * lanes * self.stride + index % lanes * element;
            return out.swizzled(lane, start, offset, swizzle);
        }
        let start = index * self.stride + offset;
        out.aligned(base + start, 4, Feature::UnalignedBufferAccess)?;
        // Each dword is checked on its own.
        let is_in_range = |end: u64| match self.check {
            Some(0) if self.stride != 0 => index < self.records && offset + end <= self.stride,
            Some(1) => index < self.records,
            Some(2) => self.records != 0,
            None if is_structured && !out.target.counts_records_in_bytes() => index < self.records,
            _ => scalar_offset + start + end <= self.records,
        };
        let ends = (out.bytes.min(4)..=out.bytes).step_by(4);
        if let Some(len) = ends.take_while(|&end| is_in_range(end.into())).last() {
            out.push(Space::Global, base + start, lane * LANE_BYTES, len);
        }
        Ok(())
    }
}
