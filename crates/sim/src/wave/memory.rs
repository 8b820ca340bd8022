//! Memory instructions, up to the point where their operands are read and the access is issued.

use smallvec::SmallVec;
use wavefence_isa::operation::{AtomicFormula, Element, Memory, MemoryKind, Segment, ValueType, low_bits};
use wavefence_isa::{Feature, Half, Modifier, RegFile, Role, Target};
use wavefence_machine::InstId;

use super::Wave;
use super::address::{Addressing, Kind};
use super::decode::{Decoded, Decoder, unknown};
use super::lanes::Permutation;
use super::operand::{Location, Named};
use crate::access::LANE_BYTES;
use crate::number::{Mode, ones};
use crate::registers::{ALL_LANES, nth};
use crate::{Access, Atomic, Destination, Fault, FaultKind, Piece, Space, Unit};

pub struct MemoryOp {
    unit: Unit,
    action: Action,
    addressing: Addressing,
    /// What each lane moves, at all of its addresses together.
    element: Element,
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
    Crossbar(Permutation),
    /// Reads a clock that stands still.
    Clock,
    /// The emulator has no caches, so these only take their place in a queue.
    Invalidate,
    WriteBack,
}

/// Decoding.
impl MemoryOp {
    pub fn decode(d: &Decoder, memory: Memory) -> Decoded<MemoryOp> {
        let (action, mut element) = (Action::decode(d, memory)?, memory.element);
        if matches!(action, Action::LoadToLds) && element.is_signed {
            return Err("the emulator does not extend signs on the way to LDS".into());
        }
        let kind = Kind::decode(d, memory)?;
        if let Kind::LdsPair(_) = kind {
            element.bytes *= 2;
        }
        let mut op = MemoryOp {
            unit: match memory.segment {
                Segment::Scalar | Segment::ScalarBuffer => Unit::Scalar,
                Segment::Buffer | Segment::Global | Segment::Scratch => Unit::Vector,
                Segment::Flat => Unit::Flat,
                Segment::Lds => Unit::Lds,
            },
            action,
            addressing: Addressing::decode(d, kind, element.bytes)?,
            element,
            destination: d.operands().find(|it| it.slot.access.writes()).and_then(|it| it.named()),
            data: d.in_role(Role::Data).filter_map(|it| it.named()).collect(),
        };
        match action {
            Action::AsyncLoad(_) | Action::AsyncStore(_) => {
                let global = d.operand(matches!(action, Action::AsyncLoad(_)).into())?;
                op.addressing.vector = global.named().map(Location::Register);
                (op.unit, op.destination, op.data) = (Unit::Async, None, SmallVec::new());
            }
            Action::Crossbar(_) => op.data = d.operands().skip(1).filter_map(|it| it.named()).collect(),
            _ => {}
        }
        Ok(op)
    }

    /// Where in its register the data of a `d16` access stands.
    fn shift(&self) -> u32 {
        if self.element.half == Some(Half::High) { 16 } else { 0 }
    }
}

impl Action {
    fn decode(d: &Decoder, memory: Memory) -> Decoded<Action> {
        let vgprs = || d.operands().filter(|it| it.slot.takes_vgpr()).map(|it| it.named());
        Ok(match memory.kind {
            MemoryKind::Load if d.has(Modifier::Lds) => Action::LoadToLds,
            MemoryKind::Load => Action::Load,
            MemoryKind::TransposedLoad => return unknown(),
            MemoryKind::Store => Action::Store,
            MemoryKind::Atomic(formula, ty) => {
                let flushes = (formula, ty) == (AtomicFormula::Add, ValueType::F32)
                    && memory.segment != Segment::Lds
                    && !d.target.has(Feature::MemoryAtomicFaddF32DenormalSupport);
                Action::Atomic(Atomic::new(formula, ty, Mode(if flushes { 0 } else { Mode::DENORMALS })))
            }
            MemoryKind::LoadToLds => Action::LoadToLds,
            MemoryKind::AsyncLoadToLds => {
                Action::AsyncLoad(vgprs().next().flatten().map_or_else(unknown, Ok)?)
            }
            MemoryKind::AsyncStoreFromLds => {
                Action::AsyncStore(vgprs().last().flatten().map_or_else(unknown, Ok)?)
            }
            MemoryKind::Crossbar(kind) => Action::Crossbar(Permutation::decode(d, kind)?),
            MemoryKind::ReadClock => Action::Clock,
            MemoryKind::Cache(control) if control.writes_back() => Action::WriteBack,
            MemoryKind::Cache(_) => Action::Invalidate,
        })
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
        let pieces = || self.addressing.pieces(wave, target, lanes, self.element.bytes);
        let lds = |named| {
            let places = wave.each_lane(Location::Register(named), lanes)?;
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
                    (u64::from(wave.m0()? & 0x3ffff), self.element.bytes.next_power_of_two().max(4));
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
                let operand = |named: &Named| wave.each_lane(Location::Register(*named), ALL_LANES);
                let (first, last) = (operand(&self.data[0])?, operand(&self.data[self.data.len() - 1])?);
                let values = crossbar.route(
                    &first,
                    &last,
                    lanes,
                    if target.permutes_within_halves() { 32 } else { wave.lanes as usize },
                );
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
        let Element { bytes, is_signed: signed, half } = self.element;
        let field = half.map_or(u32::MAX, |_| 0xffff << self.shift());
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
        for location in
            self.data.iter().map(|&named| Location::Register(named)).chain(self.addressing.operands())
        {
            if let Location::Register(named) = location {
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
        let bits = if self.element.bytes <= 2 { 0xffff << self.shift() } else { u32::MAX };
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
                    let word = (words[lane] >> self.shift()) as u32;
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
            len: self.element.bytes,
            at: (lane * LANE_BYTES) as u16,
        };
        ones(lanes).map(piece).collect()
    }
}
