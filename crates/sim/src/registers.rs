//! A wave's registers, and the claims that operations in flight have on them.
//!
//! Every read and write of an instruction passes through here, so a use that comes before its wait
//! is a fault whatever the register happens to hold.

use wavefence_isa::{Counter, RegFile, RegRange};
use wavefence_machine::InstId;

use crate::number::ones;
use crate::{Fault, FaultKind};

/// One value for each lane.
pub type Lanes = [u64; 64];

pub const ALL_LANES: u64 = u64::MAX;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Registers {
    scalars: [u32; SCALARS],
    /// The VGPRs and the AGPRs, as far as they have been written.
    vectors: [Vec<[u32; 64]>; 2],
    /// How many SGPRs, VGPRs and AGPRs the wave was given.
    pub(crate) allocated: [u32; 3],
    pub(crate) claims: Vec<Claim>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Claim {
    /// Tells the claims of one entry of a queue from all others.
    pub ticket: u64,
    pub by: InstId,
    pub registers: RegRange,
    pub lanes: u64,
    /// The bits of each register. A store may read the others, and a load of the same stream may fill them.
    pub bits: u32,
    pub counter: Counter,
    /// The operation has yet to write the registers. Otherwise it has yet to read them.
    pub is_result: bool,
}

const SGPRS: usize = 128;
const SCALARS: usize = SGPRS + 16 + 2 * 8;

/// What a register or a word of memory holds before it is written. As an address it is wild.
pub(crate) fn junk(seed: u32) -> u32 {
    let mixed = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9);
    (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 2 | 0x8000_0000
}

fn junk_row(index: usize) -> [u32; 64] {
    std::array::from_fn(|lane| junk((SCALARS + 64 * index + lane) as u32))
}

fn scalar_index(range: RegRange) -> usize {
    let pair = |number: usize| SGPRS + 16 + 2 * number;
    usize::from(range.first)
        + match range.file {
            RegFile::Sgpr | RegFile::Vgpr | RegFile::Agpr => 0,
            RegFile::Ttmp => SGPRS,
            RegFile::Vcc => pair(0),
            RegFile::Exec => pair(1),
            RegFile::FlatScratch => pair(2),
            RegFile::XnackMask => pair(3),
            RegFile::Tba => pair(4),
            RegFile::Tma => pair(5),
            RegFile::M0 => pair(6),
            RegFile::Scc => pair(7),
        }
}

/// One register of a range.
pub(crate) fn nth(range: RegRange, index: usize) -> RegRange {
    RegRange::new(range.file, range.first + index as u16, 1)
}

impl Default for Registers {
    fn default() -> Registers {
        let mut scalars = std::array::from_fn(|index| junk(index as u32));
        // Before gfx9 the low bits of M0 bound LDS addresses, and junk there would let all pass.
        scalars[scalar_index(RegRange::M0)] &= !0x1ffff;
        scalars[scalar_index(RegRange::SCC)] = 1;
        Registers { scalars, vectors: Default::default(), allocated: [106, 1024, 256], claims: Vec::new() }
    }
}

/// Looking and setting from outside the wave, which no claim hinders.
impl Registers {
    /// The first register of the range. A scalar one is the same in all lanes.
    pub fn get(&self, range: RegRange, lane: usize) -> u32 {
        let index = usize::from(range.first);
        if !range.file.is_vector() {
            return self.scalars[scalar_index(range)];
        }
        let row = self.vectors[usize::from(range.file == RegFile::Agpr)].get(index);
        row.map_or_else(|| junk_row(index)[lane], |row| row[lane])
    }

    /// Sets one or two registers.
    pub fn set(&mut self, range: RegRange, lane: usize, value: u64) {
        for index in 0..usize::from(range.len.min(2)) {
            let (register, word) = (nth(range, index), (value >> (32 * index)) as u32);
            if range.file.is_vector() {
                self.row_mut(register)[lane] = word;
            } else {
                self.scalars[scalar_index(register)] = word;
            }
        }
    }

    /// The memory that a copy takes.
    pub fn bytes(&self) -> usize {
        size_of_val(self) + self.vectors.iter().map(|rows| size_of_val(&rows[..])).sum::<usize>()
    }

    /// Makes it a race to touch these registers, each of which its instruction has yet to write.
    pub fn await_only(&mut self, results: impl Iterator<Item = (InstId, RegRange, Counter)>) {
        let claim = |(by, registers, counter)| Claim {
            ticket: 0,
            by,
            registers,
            lanes: ALL_LANES,
            bits: u32::MAX,
            counter,
            is_result: true,
        };
        self.claims = results.map(claim).collect();
    }

    fn row_mut(&mut self, register: RegRange) -> &mut [u32; 64] {
        let rows = &mut self.vectors[usize::from(register.file == RegFile::Agpr)];
        let index = usize::from(register.first);
        rows.extend((rows.len()..=index).map(junk_row));
        &mut rows[index]
    }

    fn row(&self, register: RegRange) -> [u32; 64] {
        let (rows, index) =
            (&self.vectors[usize::from(register.file == RegFile::Agpr)], register.first.into());
        rows.get(index).copied().unwrap_or_else(|| junk_row(index))
    }
}

/// What instructions use. A value is the first one or two registers of its range.
impl Registers {
    pub(crate) fn scalar(&self, range: RegRange) -> Result<u64, Fault> {
        self.check(range, ALL_LANES, "reads", |claim| claim.is_result)?;
        let word = |index| u64::from(self.scalars[scalar_index(range) + index]);
        Ok(if range.len > 1 { word(0) | word(1) << 32 } else { word(0) })
    }

    pub(crate) fn set_scalar(&mut self, range: RegRange, value: u64) -> Result<(), Fault> {
        self.check_write(range, ALL_LANES, |_| true)?;
        self.set(range, 0, value);
        Ok(())
    }

    /// Gives all lanes, of which the instruction needs `lanes`.
    pub(crate) fn vector(&self, range: RegRange, lanes: u64) -> Result<Lanes, Fault> {
        self.check(range, lanes, "reads", |claim| claim.is_result)?;
        let mut values = self.row(range).map(u64::from);
        if range.len > 1 {
            let high = self.row(nth(range, 1));
            values.iter_mut().zip(high).for_each(|(value, high)| *value |= u64::from(high) << 32);
        }
        Ok(values)
    }

    /// One vector register, of which a store needs only `bits`.
    pub(crate) fn store_data(&self, register: RegRange, lanes: u64, bits: u32) -> Result<Lanes, Fault> {
        self.check(register, lanes, "reads", |claim| claim.is_result && claim.bits & bits != 0)?;
        Ok(self.row(register).map(u64::from))
    }

    /// Writes some lanes, and keeps the bits of `kept` in each.
    pub(crate) fn set_vector(
        &mut self,
        range: RegRange,
        lanes: u64,
        values: &Lanes,
        kept: u64,
    ) -> Result<(), Fault> {
        self.check_write(range, lanes, |_| true)?;
        for index in 0..usize::from(range.len.min(2)) {
            let (row, kept) = (self.row_mut(nth(range, index)), (kept >> (32 * index)) as u32);
            for lane in ones(lanes) {
                row[lane] = row[lane] & kept | (values[lane] >> (32 * index)) as u32 & !kept;
            }
        }
        Ok(())
    }

    /// Whether the registers may be written, given the claims that `hinders` picks.
    pub(crate) fn check_write(
        &self,
        range: RegRange,
        lanes: u64,
        hinders: impl Fn(&Claim) -> bool,
    ) -> Result<(), Fault> {
        let file = [RegFile::Sgpr, RegFile::Vgpr, RegFile::Agpr].iter().position(|&file| file == range.file);
        if let Some(count) =
            file.map(|file| self.allocated[file]).filter(|&count| u32::from(range.end()) > count)
        {
            let message =
                format!("writes {range}, but the kernel's descriptor asks for only {count} such registers");
            return Err(FaultKind::Wild.because(message));
        }
        self.check(range, lanes, "overwrites", hinders)
    }

    fn check(
        &self,
        range: RegRange,
        lanes: u64,
        verb: &str,
        hinders: impl Fn(&Claim) -> bool,
    ) -> Result<(), Fault> {
        let meets =
            |claim: &&Claim| claim.registers.overlaps(range) && claim.lanes & lanes != 0 && hinders(claim);
        let Some(claim) = self.claims.iter().rev().find(meets) else { return Ok(()) };
        let shared = claim.registers.intersection(range).unwrap_or(range);
        let (state, other) = if claim.is_result {
            ("its result has arrived", "this has yet to write it")
        } else {
            ("an earlier access has read it", "this has yet to read it")
        };
        let message =
            format!("race: {verb} {shared} before {state}; a wait on {} is missing", claim.counter.name());
        Err(FaultKind::Race.because(message).against(claim.by, other))
    }
}
