//! Memory instructions, up to the point where their operands are read and the access is issued.

use smallvec::SmallVec;
use wavefence_isa::{Feature, Generation, Modifier, RegFile, Role, Target};
use wavefence_machine::InstId;

use super::Wave;
use super::address::{Addressing, Kind};
use super::decode::{Decoded, Decoder, unknown};
use super::lanes::Crossbar;
use super::operand::{Named, Place};
use crate::access::LANE_BYTES;
use crate::number::{Mode, low_bits, ones};
use crate::registers::{ALL_LANES, nth};
use crate::{Access, Atomic, Destination, Fault, FaultKind, Piece, Space, Unit};

pub struct MemoryOp {
    unit: Unit,
    action: Action,
    addressing: Addressing,
    format: Format,
    destination: Option<Named>,
    data: SmallVec<[Named; 2]>,
}

#[derive(Clone, Copy)]
enum Action {
    Load,
    Store,
    Atomic(Atomic),
    /// Each lane's bytes go to the next place in LDS after M0.
    LoadToLds,
    /// A VGPR holds each lane's place in LDS.
    AsyncLoad(Named),
    AsyncStore(Named),
    Crossbar(Crossbar),
    /// Reads a clock that stands still.
    Clock,
    /// The emulator has no caches, so these only take their place in a queue.
    Invalidate,
    WriteBack,
}

/// What each lane moves.
#[derive(Clone, Copy, Default)]
struct Format {
    bytes: u8,
    signed: bool,
    /// The shift of the half of the register that a `d16` access uses.
    half: Option<u32>,
}

impl Format {
    /// Takes the words of a mnemonic that follow its verb.
    fn named(words: &[&str]) -> Decoded<Format> {
        let mut format = Format::default();
        for &word in words {
            match word {
                "d16" => format.half = Some(0),
                "hi" => format.half = Some(16),
                "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => format.bytes = 1,
                "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => format.bytes = 2,
                "dword" | "b32" => format.bytes = 4,
                "dwordx2" | "b64" => format.bytes = 8,
                "dwordx3" | "b96" => format.bytes = 12,
                "dwordx4" | "b128" => format.bytes = 16,
                "dwordx8" | "b256" => format.bytes = 32,
                "dwordx16" | "b512" => format.bytes = 64,
                _ => return unknown(),
            }
            format.signed |= matches!(word, "sbyte" | "sshort" | "i8" | "i16");
        }
        if format.bytes == 0 { unknown() } else { Ok(format) }
    }

    fn of(bytes: u8) -> Format {
        Format { bytes, ..Format::default() }
    }
}

/// Decoding.
impl MemoryOp {
    pub fn decode(d: &Decoder) -> Decoded<Option<MemoryOp>> {
        let words: Vec<&str> = d.name.split('_').collect();
        let buffer = || Kind::Buffer {
            indexed: d.has(Modifier::Idxen),
            offset: d.has(Modifier::Offen),
            absolute: d.has(Modifier::Addr64),
        };
        let (unit, kind, rest) = match &words[..] {
            ["s", "buffer", rest @ ..] => (Unit::Scalar, Kind::ScalarBuffer, rest),
            ["s", "load" | "store" | "atomic" | "dcache" | "gl1" | "memtime" | "memrealtime", ..] => {
                (Unit::Scalar, Kind::Scalar, &words[1..])
            }
            ["buffer", rest @ ..] => (Unit::Vector, buffer(), rest),
            ["global", rest @ ..] => (Unit::Vector, Kind::Global, rest),
            ["scratch", rest @ ..] => (Unit::Vector, Kind::Scratch, rest),
            ["flat", rest @ ..] => (Unit::Flat, Kind::Flat, rest),
            ["ds", rest @ ..] => return MemoryOp::in_lds(d, rest).map(Some),
            _ => return Ok(None),
        };
        let lds_address = || d.operands().filter(|it| it.slot.takes_vgpr()).map(|it| it.named());
        let (unit, action, format) = match rest {
            ["load", "async", "to", "lds", rest @ ..] => {
                let lds = lds_address().next().flatten().map_or_else(unknown, Ok)?;
                (Unit::Async, Action::AsyncLoad(lds), Format::named(rest)?)
            }
            ["store", "async", "from", "lds", rest @ ..] => {
                let lds = lds_address().last().flatten().map_or_else(unknown, Ok)?;
                (Unit::Async, Action::AsyncStore(lds), Format::named(rest)?)
            }
            ["load", "lds", rest @ ..] => (unit, Action::LoadToLds, Format::named(rest)?),
            ["load", rest @ ..] if d.has(Modifier::Lds) => (unit, Action::LoadToLds, Format::named(rest)?),
            ["load", rest @ ..] => (unit, Action::Load, Format::named(rest)?),
            ["store", rest @ ..] => (unit, Action::Store, Format::named(rest)?),
            ["atomic", rest @ ..] => {
                let mut atomic = Atomic::named(&rest.join("_")).map_or_else(unknown, Ok)?;
                let flushes = atomic.is_single_precision()
                    && !d.target.has(Feature::MemoryAtomicFaddF32DenormalSupport);
                if flushes && rest[0] == "add" {
                    atomic.mode = Mode(0);
                }
                (unit, Action::Atomic(atomic), Format::of(atomic.bytes()))
            }
            ["memtime" | "memrealtime"] => (unit, Action::Clock, Format::of(8)),
            ["wb" | "wbinv" | "wbl2"] | ["dcache", "wb", ..] => (unit, Action::WriteBack, Format::default()),
            ["inv" | "invl2"] | ["wbinvl1", ..] | [_, "inv", ..] => {
                (unit, Action::Invalidate, Format::default())
            }
            _ => return unknown(),
        };
        MemoryOp::new(d, unit, kind, action, format).map(Some)
    }

    fn in_lds(d: &Decoder, words: &[&str]) -> Decoded<MemoryOp> {
        if let Some(crossbar) = Crossbar::decode(d)? {
            let mut op = MemoryOp::new(d, Unit::Lds, Kind::Lds, Action::Crossbar(crossbar), Format::of(4))?;
            op.data = d.operands().skip(1).filter_map(|it| it.named()).collect();
            return Ok(op);
        }
        let is_pair = d.inst.form.modifiers().contains(Modifier::Offset0);
        let stride = if d.name.contains("st64") || d.name.contains("stride64") { 64 } else { 1 };
        let is_plain = |word: &&str| !matches!(*word, "rtn" | "2addr" | "stride64");
        let mut words: Vec<&str> = words.iter().copied().filter(is_plain).collect();
        if let Some(verb) = words.first_mut() {
            *verb = verb.trim_end_matches("st64").trim_end_matches('2');
        }
        let (action, mut format) = match &words[..] {
            ["read" | "load", rest @ ..] => (Action::Load, Format::named(rest)?),
            ["write" | "store", rest @ ..] => (Action::Store, Format::named(rest)?),
            _ => {
                let atomic = Atomic::named(&words.join("_")).map_or_else(unknown, Ok)?;
                (Action::Atomic(atomic), Format::of(atomic.bytes()))
            }
        };
        let offset = |modifier| d.value(modifier).unwrap_or(0) as u32 * stride * u32::from(format.bytes);
        let kind = if is_pair {
            Kind::LdsPair([Modifier::Offset0, Modifier::Offset1].map(offset))
        } else {
            Kind::Lds
        };
        format.bytes *= 1 + u8::from(is_pair);
        MemoryOp::new(d, Unit::Lds, kind, action, format)
    }

    fn new(d: &Decoder, unit: Unit, kind: Kind, action: Action, format: Format) -> Decoded<MemoryOp> {
        if matches!(action, Action::LoadToLds) && format.signed {
            return Err("the emulator does not extend signs on the way to LDS".into());
        }
        let mut op = MemoryOp {
            unit,
            action,
            addressing: Addressing::decode(d, kind, format.bytes)?,
            format,
            destination: d.operands().find(|it| it.slot.access.writes()).and_then(|it| it.named()),
            data: d.in_role(Role::Data).filter_map(|it| it.named()).collect(),
        };
        if let Action::AsyncLoad(_) | Action::AsyncStore(_) = action {
            let global = d.operand(matches!(action, Action::AsyncLoad(_)).into())?;
            op.addressing.vector = global.named().map(Place::Register);
            (op.destination, op.data) = (None, SmallVec::new());
        }
        Ok(op)
    }
}

/// Running.
impl MemoryOp {
    pub fn run(&self, wave: &Wave, inst: InstId, target: &Target) -> Result<Access, Fault> {
        let lanes = if self.unit == Unit::Scalar { 1 } else { wave.exec()? };
        let mut access = Access {
            inst,
            unit: self.unit,
            lanes,
            reads: Vec::new(),
            writes: Vec::new(),
            atomic: None,
            data: vec![0; wave.lanes as usize * LANE_BYTES],
            destination: self.destination.map(|named| self.destination(wave, named, target)).transpose()?,
            sources: SmallVec::new(),
            is_one_way: false,
        };
        self.list_sources(wave, &mut access)?;
        let pieces = || self.addressing.pieces(wave, target, lanes, self.format.bytes);
        let lds = |named| {
            let places = wave.each_lane(Place::Register(named), lanes)?;
            Ok::<_, Fault>(self.lds_side(lanes, |lane| places[lane]))
        };
        match self.action {
            Action::Load => access.reads = pieces()?,
            Action::Store | Action::Atomic(_) => {
                (access.writes, access.is_one_way) = (pieces()?, self.destination.is_none());
                self.read_data(wave, &mut access)?;
            }
            Action::LoadToLds => {
                let (start, pitch) =
                    (u64::from(wave.m0()? & 0x3ffff), self.format.bytes.next_power_of_two().max(4));
                (access.reads, access.writes) =
                    (pieces()?, self.lds_side(lanes, |lane| start + u64::from(pitch) * lane as u64));
                // Less than a dword is widened to one.
                access.writes.iter_mut().for_each(|piece| piece.len = piece.len.max(4));
            }
            Action::AsyncLoad(named) => (access.reads, access.writes) = (pieces()?, lds(named)?),
            Action::AsyncStore(named) => {
                (access.reads, access.writes, access.is_one_way) = (lds(named)?, pieces()?, true)
            }
            Action::Crossbar(crossbar) => {
                let operand = |named: &Named| wave.each_lane(Place::Register(*named), ALL_LANES);
                let (first, last) = (operand(&self.data[0])?, operand(&self.data[self.data.len() - 1])?);
                // These generations run a wave of 64 as two halves, which cannot reach each other.
                let in_halves = matches!(target.generation, Generation::Gfx10 | Generation::Gfx11);
                let values =
                    crossbar.route(&first, &last, lanes, if in_halves { 32 } else { wave.lanes as usize });
                for lane in ones(lanes) {
                    access.data[lane * LANE_BYTES..][..8].copy_from_slice(&values[lane].to_le_bytes());
                }
            }
            Action::Clock | Action::Invalidate => {}
            Action::WriteBack => access.is_one_way = true,
        }
        if let Action::Atomic(mut atomic) = self.action {
            let is_whole =
                |piece: &Piece| piece.len == atomic.bytes() && piece.address.is_multiple_of(piece.len.into());
            if let Some(piece) = access.writes.iter().find(|piece| !is_whole(piece)) {
                let message = format!(
                    "an atomic needs {} aligned bytes in a row, and lane {} has none at {:#x}",
                    atomic.bytes(),
                    piece.lane(),
                    piece.address
                );
                return Err(FaultKind::Wild.because(message));
            }
            if self.unit == Unit::Lds {
                atomic.mode.0 &= wave.mode.0;
            }
            access.atomic = Some(atomic);
        }
        Ok(access)
    }

    fn destination(&self, wave: &Wave, named: Named, target: &Target) -> Result<Destination, Fault> {
        let Format { bytes, signed, half } = self.format;
        let field = half.map_or(u32::MAX, |shift| 0xffff << shift);
        // With ECC a load writes whole registers.
        let may_have_ecc =
            target.has(Feature::SrameccSupport) && target.choice(Feature::Sramecc) != Some(false);
        Ok(Destination {
            registers: wave.locate(named)?,
            bytes,
            signed,
            field,
            kept: if may_have_ecc { 0 } else { !field },
        })
    }

    fn list_sources(&self, wave: &Wave, access: &mut Access) -> Result<(), Fault> {
        for place in self.data.iter().map(|&named| Place::Register(named)).chain(self.addressing.operands()) {
            if let Place::Register(named) = place {
                access.sources.push(wave.locate(named)?);
            }
        }
        if self.unit != Unit::Scalar && !access.sources.is_empty() {
            access.sources.push(wave.mask_register(RegFile::Exec));
        }
        Ok(())
    }

    fn read_data(&self, wave: &Wave, access: &mut Access) -> Result<(), Fault> {
        let mut at = 0;
        let bits = if self.format.bytes <= 2 { 0xffff << self.format.half.unwrap_or(0) } else { u32::MAX };
        for &named in &self.data {
            let range = wave.locate(named)?;
            for index in 0..range.len.into() {
                let words = match nth(range, index) {
                    register if register.file.is_vector() => {
                        wave.registers.store_data(register, access.lanes, bits)?
                    }
                    register => [wave.registers.scalar(register)?; 64],
                };
                for lane in ones(access.lanes) {
                    let word = (words[lane] >> self.format.half.unwrap_or(0)) as u32;
                    access.data[lane * LANE_BYTES + at..][..4].copy_from_slice(&word.to_le_bytes());
                }
                at += 4;
            }
        }
        Ok(())
    }

    /// The LDS end of a copy. The instruction's offset applies to both ends.
    fn lds_side(&self, lanes: u64, place_of: impl Fn(usize) -> u64) -> Vec<Piece> {
        let piece = |lane| Piece {
            space: Space::Lds,
            address: place_of(lane).wrapping_add_signed(self.addressing.offset) & low_bits(32),
            len: self.format.bytes,
            at: (lane * LANE_BYTES) as u16,
        };
        ones(lanes).map(piece).collect()
    }
}
