//! Bank conflicts in LDS.
//!
//! A bank is four bytes wide. The lanes of an access are served in *phases*, and within a phase a bank serves one word
//! at a time, to as many lanes as ask for it. `docs/cost.md` has the source of each row of the table.

use serde::{Deserialize, Serialize};
use wavefence_isa::operation::{Addresses, Memory, MemoryKind};
use wavefence_isa::{Feature, Generation, Modifier, Target};
use wavefence_machine::Instruction;
use wavefence_workgroup::{LaneAddresses, Offsets, WaveAddresses};

/// How well the phases of an instruction are known, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    Measured,
    /// By a manual, or by a compiler's model.
    Documented,
    /// They are not known. These are the phases of the nearest instruction whose are.
    Analogy,
}

/// What can be said of one access.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Banks {
    Known(Conflict),
    UnknownPhases,
    /// The sources give phases that differ, and for these addresses so do the least and the most degree.
    Disputed(u32, u32),
    DependsOnData,
    DependsOnArgument,
    /// No launch makes the access, or it lies in a function that is called.
    NotReached,
}

/// The worst phase of any wave and trip.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conflict {
    /// The most distinct words that one bank serves in one phase. 1 is no conflict.
    pub degree: u32,
    pub basis: Basis,
    pub banks: u32,
    /// The words that each lane touches.
    pub words: u32,
    pub wave: u32,
    /// The phase's active lanes, each with its address.
    pub lanes: Vec<(u8, u32)>,
}

/// Which of 32 lanes are served together.
#[derive(Clone, Copy)]
enum Grouping {
    Runs(u8),
    /// The phase of each four lanes.
    Quads([u8; 8]),
}

use Grouping::{Quads, Runs};

const EIGHTS: Grouping = Quads([0, 1, 2, 3, 1, 0, 3, 2]);
const SIXTEENS: Grouping = Quads([0, 1, 1, 0, 1, 0, 0, 1]);

impl Grouping {
    fn phase(self, lane: u8) -> u8 {
        match self {
            Runs(length) => lane / length,
            Quads(phases) => lane / 32 * 4 + phases[usize::from(lane % 32 / 4)],
        }
    }
}

/// Each reading of the sources, as the number of banks and the phases. There are none where they are silent.
fn readings(target: &Target, is_read: bool, words: u32) -> (&'static [(u32, Grouping)], Basis) {
    use Basis::{Documented, Measured};
    let (is_cdna_3, is_cdna_4) = (target.has(Feature::Gfx940Insts), target.has(Feature::Gfx950Insts));
    let on_rdna = |is_measured| if is_measured { Measured } else { Documented };
    match target.generation {
        Generation::Gfx9 if target.has(Feature::Gfx90aInsts) => match (is_read, words) {
            (true, 1) if is_cdna_4 => (&[(64, Runs(64)), (32, Runs(32))], Documented),
            (true, 2) if is_cdna_4 => (&[(64, Runs(32))], Measured),
            (true, 3) if is_cdna_4 => (&[(32, EIGHTS)], Measured),
            (true, 4) if is_cdna_4 => (&[(64, SIXTEENS)], Measured),
            (false, 2) if is_cdna_4 => (&[(32, Runs(16))], Measured),
            (true, 1) if is_cdna_3 => (&[(32, Runs(32))], Measured),
            (true, 2) if is_cdna_3 => (&[(32, Runs(16))], Measured),
            (true, 4) if is_cdna_3 => (&[(32, EIGHTS)], Measured),
            (_, 1) => (&[(32, Runs(32))], Documented),
            (_, 2) => (&[(32, Runs(16))], Documented),
            // Eight lanes at a time, and no source says which.
            (true, _) => (&[(32, EIGHTS), (32, Runs(8))], Documented),
            (false, _) => (&[(32, Runs(8))], Documented),
        },
        Generation::Gfx10 if is_read && words == 4 && target.has(Feature::Gfx103Insts) => {
            (&[(32, EIGHTS)], Documented)
        }
        Generation::Gfx11 | Generation::Gfx12 if is_read && !target.has(Feature::Gfx1250Insts) => {
            let is_rdna_4 = target.generation == Generation::Gfx12;
            match words {
                1 => (&[(32, Runs(32))], Measured),
                2 => (&[(32, Runs(16))], Measured),
                3 | 4 if is_rdna_4 => (&[(32, Runs(8))], on_rdna(words == 4)),
                4 => (&[(32, EIGHTS)], Measured),
                _ => (&[], Documented),
            }
        }
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 | Generation::Gfx9 => (&[], Documented),
        Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => (&[], Documented),
    }
}

/// The best basis that any figure for this access can have.
fn best_basis(memory: Memory, target: &Target) -> Basis {
    // RDNA was measured in wave32, on RDNA 3 and 4.
    let is_like_measured = target.generation < Generation::Gfx10
        || (target.wave_size() == 32
            && !(target.generation == Generation::Gfx11 && target.has(Feature::SaluFloat)));
    match (memory.kind, memory.addresses) {
        (MemoryKind::TransposedLoad, _) | (_, Addresses::Two { .. }) => Basis::Analogy,
        _ if !is_like_measured => Basis::Analogy,
        _ if memory.element.bytes < 4 => Basis::Documented,
        _ => Basis::Measured,
    }
}

/// How far past its lane's address, with `offset:` added, an access reaches.
pub fn reach(inst: &Instruction, memory: Memory) -> u32 {
    let steps = match memory.addresses {
        Addresses::Two { stride } => {
            let offset = |modifier| inst.modifiers.get(modifier).unwrap_or(0) as u32;
            offset(Modifier::Offset0).max(offset(Modifier::Offset1)) * u32::from(stride)
        }
        Addresses::One | Addresses::ByLane => 0,
    };
    (steps + 1) * u32::from(memory.element.bytes)
}

impl Banks {
    /// Absent for an instruction that touches no bank.
    pub(crate) fn of(
        inst: &Instruction,
        memory: Memory,
        lanes: Option<&LaneAddresses>,
        target: &Target,
    ) -> Option<Banks> {
        let is_read = match memory.kind {
            _ if inst.modifiers.has(Modifier::Gds) || memory.addresses == Addresses::ByLane => return None,
            MemoryKind::Load | MemoryKind::TransposedLoad => true,
            MemoryKind::Store => false,
            MemoryKind::Atomic(..) => return Some(Banks::UnknownPhases),
            _ => return None,
        };
        let words = u32::from(memory.element.bytes).div_ceil(4);
        let (readings, basis) = readings(target, is_read, words);
        let patterns = match lanes.map(|it| (&it.offsets, &it.patterns)) {
            _ if readings.is_empty() => return Some(Banks::UnknownPhases),
            None => return Some(Banks::NotReached),
            Some((Offsets::Data, _)) => return Some(Banks::DependsOnData),
            Some((Offsets::Argument(_), _)) => return Some(Banks::DependsOnArgument),
            Some((Offsets::Fixed, patterns)) => patterns,
        };
        let basis = basis.max(best_basis(memory, target));
        let worst = |&(banks, grouping): &(u32, Grouping)| {
            let phases = patterns.iter().flat_map(|pattern| phases(pattern, grouping));
            let conflicts =
                phases.map(|(wave, lanes)| Conflict { degree: 0, basis, banks, words, wave, lanes });
            let rated = conflicts.map(|it| Conflict {
                degree: it.by_bank().iter().map(Vec::len).max().unwrap_or(1) as u32,
                ..it
            });
            rated.reduce(|worst, next| if next.degree > worst.degree { next } else { worst })
        };
        let conflicts: Vec<_> = readings.iter().filter_map(worst).collect();
        let degrees = conflicts.iter().map(|it| it.degree);
        Some(match (degrees.clone().min()?, degrees.max()?) {
            (least, most) if least < most => Banks::Disputed(least, most),
            _ => Banks::Known(conflicts.into_iter().next()?),
        })
    }

    /// Absent unless both the addresses and the phases are known.
    pub fn degree(&self) -> Option<u32> {
        match self {
            Banks::Known(conflict) if conflict.basis != Basis::Analogy => Some(conflict.degree),
            _ => None,
        }
    }
}

fn phases(pattern: &WaveAddresses, grouping: Grouping) -> Vec<(u32, Vec<(u8, u32)>)> {
    let mut lanes: Vec<_> = pattern.lanes.iter().map(|&(lane, address)| (lane, address as u32)).collect();
    lanes.sort_by_key(|&(lane, _)| grouping.phase(lane));
    let alike = lanes.chunk_by(|a, b| grouping.phase(a.0) == grouping.phase(b.0));
    alike.map(|lanes| (pattern.wave, lanes.to_vec())).collect()
}

impl Conflict {
    /// For each bank the distinct words that it serves, each as its address and the first lane that asks for it.
    pub fn by_bank(&self) -> Vec<Vec<(u32, u8)>> {
        let mut banks = vec![Vec::<(u32, u8)>::new(); self.banks as usize];
        for &(lane, address) in &self.lanes {
            for word in (address / 4..).take(self.words as usize) {
                let served = &mut banks[(word % self.banks) as usize];
                if served.iter().all(|&(other, _)| other != word.wrapping_mul(4)) {
                    served.push((word.wrapping_mul(4), lane));
                }
            }
        }
        banks
    }
}
