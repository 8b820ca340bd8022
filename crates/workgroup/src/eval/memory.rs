//! Loads, and accesses to LDS.

use smallvec::SmallVec;
use wavefence_isa::Half;
use wavefence_isa::operation::{low_bits, sign_extend};
use wavefence_machine::registers::RegUnits;

use super::Wave;
use super::expression::{Operand, Term};
use super::tensor::{ADDRESS_WORD, Tile, Words};
use super::value::{Computed, Value, Vectors, Word, hash, mix, ones, other_data};
use crate::footprint::{Footprint, LaneAccess};
use crate::kernel::effect::{AccessKind, Queue};
use crate::launch::{Given, Input, SHARED_APERTURE};
use crate::lower::code::{Access, Address, Addressing, Load, Loaded, Place};
use crate::lower::hash_of;
use crate::trace::{self, AddressKind, Stored};

/// Values of an input that show how far it can move an address.
const SAMPLES: [u32; 14] = [1, 2, 3, 5, 7, 12, 33, 70, 100, 200, 450, 1_000, 4_321, 77_777];
/// An address that takes no more values than this only chooses among buffers.
const MOST_BUFFERS: usize = 4;

/// Where an access goes.
struct Located {
    footprint: Footprint,
    /// What the address is computed from.
    address: Value,
    is_unknown: bool,
}

impl Wave<'_> {
    /// The low and the high half.
    fn address(&mut self, address: &Address) -> [Value; 2] {
        let (base, vector, scalar) =
            (self.read(address.base), self.read(address.vector), self.read(address.scalar)[0]);
        let mut world = |word: fn(Value) -> Word| {
            let bits = |value| u64::from(word(value).as_uniform().unwrap_or(0));
            let start = ((bits(base[0]) | bits(base[1]) << 32) & address.base_mask)
                .wrapping_add(bits(scalar) * address.scalar_scale)
                .wrapping_add_signed(address.offset);
            [0, 32].map(|shift| {
                let sum = |[low, high]: [u32; 2]| {
                    let whole = u64::from(low) | u64::from(high) << 32;
                    let index = if address.is_signed { sign_extend(whole, 32) as u64 } else { whole };
                    (start.wrapping_add(index.wrapping_mul(address.scale)) >> shift) as u32
                };
                match vector.map(word).map(Word::as_uniform) {
                    [Some(low), Some(high)] => Word::uniform(sum([low, high])),
                    _ => self.vectors.map(
                        hash([3, start, address.scale, address.is_signed.into(), shift]),
                        vector.map(word),
                        |_, halves| sum(halves),
                    ),
                }
            })
        };
        let (real, other) = (world(|value| value.real), world(|value| value.other));
        [0, 1].map(|half| Value { real: real[half], other: other[half], term: vector[half].term })
    }

    pub(super) fn probe(&mut self, address: &Address) {
        let mut lanes = self.exec();
        if address.base_mask != u64::MAX {
            // Compilers turn a buffer's lane off with an offset that is out of range.
            let offsets = self.vectors.get(self.read(address.vector)[0].real);
            lanes = ones(lanes).filter(|&lane| offsets[lane] >> 31 == 0).fold(0, |on, lane| on | 1 << lane);
        }
        let sample = crate::probe::Sample { inst: self.inst, lanes, address: self.address(address) };
        self.out.probed.extend((lanes != 0).then_some(sample));
    }

    pub(super) fn load(&mut self, load: &Load) {
        let lanes = if load.result.destination.is_vector() { self.exec() } else { 1 };
        let offsets = self.read(load.address.vector);
        let is_scattered = offsets.iter().any(|half| self.vectors.common(half.real, lanes).is_none());
        let is_hashed = is_scattered && load.result.element.bytes >= 4;
        let mut address = match is_hashed && !self.job.code.has_values {
            true => offsets,
            false => self.address(&load.address),
        };
        if is_hashed {
            // Such a load gives noise, for which a hash of the addresses will do.
            let [start, high] = self.address(&Address { vector: Place::Constant(0), ..load.address });
            let digest =
                hash([start, high, offsets[0], offsets[1]].map(|it| self.vectors.digest(it.real, lanes)));
            (address[0].real, address[1].real) = (Word::noise(digest), Word::ZERO);
        }
        let environment = self.job.environment;
        self.deliver(&load.result, address, 0, |address| environment.memory(address));
    }

    /// Writes the result of a load. A word that all lanes read is an input of the launch, and anything else is a hash
    /// of its address and of `salt`.
    fn deliver(
        &mut self,
        result: &Loaded,
        address: [Value; 2],
        mut salt: u64,
        word_at: impl Fn(u64) -> Given,
    ) {
        let Loaded { destination, element, is_atomic } = *result;
        let lanes = if destination.is_vector() { self.exec() } else { 1 };
        let common = address.map(|half| self.vectors.common(half.real, lanes).map(u64::from));
        let common = common[0].zip(common[1]).map(|(low, high)| low | high << 32).filter(|_| !is_atomic);
        if is_atomic {
            salt = hash([salt, self.number.into(), self.out.trace.accesses.len() as u64, self.inst.0.into()]);
        }
        let width = 8 * u32::from(element.bytes.clamp(1, 4));
        let (shift, written) = match element.half {
            None => (0, u32::MAX),
            Some(Half::Low) => (0, 0xffff),
            Some(Half::High) => (16, 0xffff << 16),
        };
        let narrowed = move |bits: u32| {
            (if element.is_signed {
                sign_extend(bits.into(), width) as u32
            } else {
                bits & low_bits(width) as u32
            }) << shift
        };
        let (is_noise, has_values) = (width == 32, self.job.code.has_values);
        for (unit, offset) in (destination.first..destination.end()).zip((0u64..).step_by(4)) {
            let key = hash([4, salt, offset, width.into(), shift, element.is_signed.into()]);
            let seed = |lane: usize, low: u32, high: u32| {
                mix(
                    mix(salt, if is_atomic { lane as u64 } else { 0 }),
                    (u64::from(low) | u64::from(high) << 32).wrapping_add(offset),
                )
            };
            let other = |vectors: &mut Vectors| {
                if is_noise && !has_values {
                    return Word::other_noise(
                        address.iter().fold(key, |key, it| hash([key, it.real.id(), it.other.id()])),
                    );
                }
                vectors.map(!key, address.map(|half| half.other), |lane, [low, high]| {
                    narrowed(other_data(seed(lane, low, high)))
                })
            };
            let value = match common.map(|address| address.wrapping_add(offset)) {
                Some(at) => {
                    let given = word_at(at);
                    let known = self.out.expressions.all.len();
                    let word = self.given(given);
                    if let (Given::Chosen(input @ Input::Memory(_)), true) =
                        (given, self.out.expressions.all.len() > known)
                    {
                        self.out.readers.push((input, self.inst));
                    }
                    let real = Word::uniform(narrowed(word.bits() >> (8 * (at & 3))));
                    // For their values, two words of memory are different words.
                    let differs = self.job.code.has_values
                        && matches!(given, Given::Chosen(Input::Memory(_) | Input::Lds(_)));
                    let is_data =
                        differs || address.iter().any(|&half| self.vectors.is_unknown_in(half, lanes));
                    Value { real, other: if is_data { other(self.vectors) } else { real }, term: word.term }
                }
                None => {
                    let halves = address.map(|half| half.real);
                    let real = match is_noise {
                        true => Word::noise(mix(key, hash(halves.map(|it| self.vectors.digest(it, lanes))))),
                        false => self
                            .vectors
                            .map(key, halves, |lane, [low, high]| narrowed(seed(lane, low, high) as u32)),
                    };
                    let other = other(self.vectors);
                    self.as_data(Value { real, other, term: Term::NONE })
                }
            };
            match destination.is_vector() {
                true => self.write_lanes(unit, value, lanes, written),
                false => self.write(unit, value),
            }
        }
    }

    pub(super) fn access(&mut self, access: &Access) {
        self.note_mask();
        let (exec, queue) = (self.exec(), access.effect.queue);
        let m0 = self.registers[usize::from(RegUnits::M0.first)];
        let (mut tile, mut is_global) = (None, false);
        let located = match &access.addressing {
            &Addressing::Register(unit) => self.by_lanes(access, self.registers[usize::from(unit)], exec, 0),
            &Addressing::ByLane { pitch } => {
                let steps = self.vectors.map(hash([5, pitch.into()]), [], |lane, []| pitch * lane as u32);
                let located = self.by_lanes(access, Value::known(steps), exec, m0.bits() & 0x3ffff);
                Located { address: m0, is_unknown: !m0.is_known(), ..located }
            }
            Addressing::Counter => {
                let located =
                    self.by_lanes(access, Value::ZERO, exec & exec.wrapping_neg(), m0.bits() & 0xffff);
                Located { address: m0, is_unknown: !m0.is_known(), ..located }
            }
            Addressing::Flat(address) => {
                let [low, high] = self.address(address);
                let in_lds = |vectors: &mut Vectors| {
                    let mask = ones(vectors.all_lanes())
                        .filter(|&lane| vectors.lane(high.real, lane) == SHARED_APERTURE);
                    Computed { words: [Word::ZERO; 2], mask: mask.fold(0, |mask, lane| mask | 1 << lane) }
                };
                let lanes = self.vectors.cached(hash([6, high.real.id()]), in_lds).mask & exec;
                is_global = lanes == 0;
                if let Some(result) = access.result.as_ref().filter(|_| is_global) {
                    let address = Address { offset: access.offsets[0].into(), ..*address };
                    self.load(&Load { address, result: *result });
                }
                self.by_lanes(access, low, lanes, 0)
            }
            Addressing::Tensor(groups) => {
                let (located, decoded, source) = self.tensor(groups);
                tile = Some((decoded, source));
                located
            }
            Addressing::Unknown => {
                Located { is_unknown: true, ..self.by_lanes(access, Value::ZERO, exec, 0) }
            }
        };
        let Located { footprint, address, is_unknown } = located;
        let kind = if is_unknown { AddressKind::Data } else { self.classify(address) };
        if !footprint.is_empty() || (is_unknown && exec != 0) {
            let mask = self.read(Place::Registers(RegUnits::EXEC));
            let recorded = trace::Access {
                inst: self.inst,
                kind: access.effect.kind,
                queue,
                footprint,
                address: kind,
                issued: self.time,
                finished: self.time,
                is_conditional: mask.iter().any(|half| !half.is_known()),
                is_bounded: mask.iter().any(|half| half.term.is_some()),
                polls: access.polls,
                is_observed: access.result.is_some(),
            };
            let stored = self.job.code.has_values.then(|| self.stored(access, tile.map(|tile| tile.1)));
            let trace = &mut self.out.trace;
            self.in_flight[queue].push_back((trace.accesses.len(), trace.issued[queue].len()));
            trace.accesses.push(recorded);
            trace.stored.extend(stored);
            if let Some(barrier) = tile.and_then(|tile| tile.0.barrier) {
                self.arrive(barrier, recorded);
            }
        } else if exec != 0 {
            self.out.idle.push(self.inst);
        } else {
            self.fixed_choices += 1;
        }
        self.enter(queue);
        if access.signals_copies || tile.is_some_and(|tile| tile.0.barrier.is_some()) {
            self.complete(queue, 0);
        }
        if let Some(result) = access.result.as_ref().filter(|_| !is_global) {
            self.deliver_from_lds(access, result, address);
        }
    }

    fn by_lanes(&mut self, access: &Access, address: Value, lanes: u64, base: u32) -> Located {
        let second = access.offsets.get(1).map(|second| second - access.offsets[0]);
        let is_unknown = self.vectors.is_unknown_in(address, lanes);
        // The bytes at a made-up address mean nothing.
        let (word, lanes) = if is_unknown { (Word::ZERO, 0) } else { (address.real, lanes) };
        let pattern = LaneAccess { address: word, lanes, bytes: access.bytes, second };
        let footprint =
            self.footprints.of_lanes(self.vectors, pattern, access.offsets[0].wrapping_add(base as i32));
        Located { footprint, address, is_unknown }
    }

    /// Also gives the tile, and a hash of the whole descriptor.
    fn tensor(&mut self, groups: &[RegUnits]) -> (Located, Tile, u64) {
        let mut values = [Value::ZERO; 20];
        for (units, first) in groups.iter().zip([0, 4, 12, 16]) {
            let registers = &self.registers[units.first.into()..units.end().into()];
            values[first..].iter_mut().zip(registers).for_each(|(value, register)| *value = *register);
        }
        let world =
            |word: fn(Value) -> Word| -> Words { values.map(|value| word(value).as_uniform().unwrap_or(0)) };
        let (real, other) = (world(|value| value.real), world(|value| value.other));
        let (tile, address, limit) = (Tile::of(&real), values[ADDRESS_WORD], self.footprints.limit());
        let footprint =
            self.footprints.at(hash_of(&tile), address.bits() as i32, None, || tile.ranges(limit));
        let is_unknown = tile != Tile::of(&other) || !address.is_known();
        (Located { footprint, address, is_unknown }, tile, hash_of(&(real, other)))
    }

    /// A tensor copy ends with an atomic on a barrier in LDS.
    fn arrive(&mut self, barrier: u32, copy: trace::Access) {
        let pattern = LaneAccess { address: Word::uniform(barrier), lanes: 1, bytes: 8, second: None };
        let footprint = self.footprints.of_lanes(self.vectors, pattern, 0);
        let (kind, queue) = (AccessKind::Atomic, Queue::Lds);
        self.out.trace.accesses.push(trace::Access {
            kind,
            queue,
            footprint,
            address: AddressKind::Computed,
            ..copy
        });
        self.out.trace.stored.extend(self.job.code.has_values.then(Stored::default));
    }

    fn deliver_from_lds(&mut self, access: &Access, result: &Loaded, address: Value) {
        // What LDS holds changes from one barrier to the next.
        let salt = mix(7, self.out.trace.syncs.len() as u64);
        let len = result.destination.len / access.offsets.len() as u16;
        for (&offset, first) in
            access.offsets.iter().zip((result.destination.first..).step_by(len.max(1).into()))
        {
            let mut moved = |word: Word| match word.as_uniform() {
                Some(bits) => Word::uniform(bits.wrapping_add_signed(offset)),
                None => self
                    .vectors
                    .map(hash([8, offset as u64]), [word], |_, [bits]| bits.wrapping_add_signed(offset)),
            };
            let address = Value { real: moved(address.real), other: moved(address.other), term: Term::NONE };
            let part = Loaded { destination: RegUnits { first, len }, ..*result };
            self.deliver(&part, [address, Value::ZERO], salt, |at| Given::Chosen(Input::Lds(at as u32 & !3)));
        }
    }

    fn stored(&mut self, access: &Access, tile: Option<u64>) -> Stored {
        if let Some(source) = &access.source {
            let [low, high] = self.address(source);
            let mut world = |halves| {
                self.vectors.map(9, halves, |_, [low, high]| low.wrapping_add(mix(9, high.into()) as u32))
            };
            return Stored::Copied([world([low.real, high.real]), world([low.other, high.other])]);
        }
        let units = access.data.iter().flat_map(|units| units.first..units.end());
        let values = units.map(|first| self.read(Place::Registers(RegUnits { first, len: 1 }))[0]);
        let words: SmallVec<_> = values.map(|value| value.other).collect();
        match tile {
            Some(hash) => Stored::Tile(hash),
            None if words.is_empty() => Stored::Nothing,
            None => Stored::Words { words, skipped: access.data_shift / 8 },
        }
    }

    /// How far the inputs can move an address. Each instruction is tried where its address first depends on one.
    fn classify(&mut self, address: Value) -> AddressKind {
        if !address.term.is_some() || self.job.code.has_values {
            return AddressKind::Computed;
        }
        if let Some(&kind) = self.address_kinds.get(&self.inst) {
            return kind;
        }
        if self.last_address.0 != address.term {
            let lane = self.exec().trailing_zeros() as usize % 64;
            let kind =
                self.sample(Operand { term: address.term, bits: self.vectors.lane(address.real, lane) });
            self.last_address = (address.term, kind);
            self.out.addresses.push(address.term);
        }
        self.address_kinds.insert(self.inst, self.last_address.1);
        self.last_address.1
    }

    fn sample(&mut self, address: Operand) -> AddressKind {
        let expressions = &self.out.expressions;
        let (cone, mut worst) = (expressions.cone([address.term]), AddressKind::Computed);
        // The two worlds have told whether data reaches it.
        for (index, input) in expressions.inputs_in(&cone).filter(|row| !matches!(row.1, Input::Result(_))) {
            self.trial.choose(expressions, &cone, index);
            self.trial.start(&SAMPLES);
            let mut values: SmallVec<[(u32, u32); 8]> = SmallVec::new();
            for (value, sample) in
                self.trial.values(expressions, &self.job.code.alus, address).into_iter().zip(SAMPLES)
            {
                if value != address.bits && values.iter().all(|row| row.0 != value) {
                    values.push((value, sample));
                }
            }
            self.vectors.effort += self.trial.effort() + cone.len() as u64 / 8;
            worst = worst.max(match input {
                // The text may have been cut from code in which it differs between waves.
                Input::Register(_) if !values.is_empty() => AddressKind::Data,
                _ if values.len() < MOST_BUFFERS => {
                    self.out.alternatives.extend(values.iter().map(|row| (self.inst, input, row.1)));
                    continue;
                }
                Input::Argument(_) | Input::GroupId(_) | Input::Memory(_) => AddressKind::Argument,
                Input::Register(_) | Input::Lds(_) | Input::Result(_) => AddressKind::Data,
            });
        }
        worst
    }
}
