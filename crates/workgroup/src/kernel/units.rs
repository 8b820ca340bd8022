//! Registers and the slots that stand in for them, in one numbering.

use wavefence_isa::{RegFile, RegRange};
use wavefence_machine::registers::RegUnits;

use super::regions::MOST_DEPTH;

/// A 32-bit register as [`RegUnits`] numbers it, or a slot.
pub type Unit = u16;

/// Never written.
pub const UNDEFINED: Unit = RegUnits::SCC.first + 1;
/// Two units for each depth of region, which hold EXEC as it was when that region was opened.
pub const FIRST_SAVED_EXEC: Unit = UNDEFINED + 1;
pub const FIRST_SLOT: Unit = FIRST_SAVED_EXEC + 2 * MOST_DEPTH as Unit;
pub const UNIT_COUNT: usize = 2560;

#[derive(Clone, PartialEq, Eq)]
pub struct UnitSet([u64; UNIT_COUNT / 64]);

impl UnitSet {
    pub const EMPTY: UnitSet = UnitSet([0; _]);

    /// The units that may differ from lane to lane.
    const VECTORS: UnitSet = {
        let (mut words, mut unit) = ([u64::MAX; _], RegUnits::of(RegRange::new(RegFile::Sgpr, 0, 1)).first);
        while unit < FIRST_SLOT {
            words[unit as usize / 64] &= !(1 << (unit % 64));
            unit += 1;
        }
        UnitSet(words)
    };

    fn contains(&self, unit: Unit) -> bool {
        self.0[usize::from(unit / 64)] >> (unit % 64) & 1 != 0
    }

    pub fn overlaps(&self, units: RegUnits) -> bool {
        (units.first..units.end()).any(|unit| self.contains(unit))
    }

    pub fn insert(&mut self, units: RegUnits) {
        (units.first..units.end()).for_each(|unit| self.0[usize::from(unit / 64)] |= 1 << (unit % 64));
    }

    pub fn remove(&mut self, units: RegUnits) {
        (units.first..units.end()).for_each(|unit| self.0[usize::from(unit / 64)] &= !(1 << (unit % 64)));
    }

    pub fn iter(&self) -> impl Iterator<Item = Unit> {
        let words = self.0.iter().enumerate();
        words.flat_map(|(index, &word)| {
            crate::eval::value::ones(word).map(move |bit| (64 * index + bit) as Unit)
        })
    }

    /// Returns whether it has grown.
    pub fn unite(&mut self, other: &UnitSet) -> bool {
        let pairs = self.0.iter_mut().zip(&other.0);
        pairs.fold(0, |new, (own, other)| new | other & !std::mem::replace(own, *own | other)) != 0
    }

    /// The same, but without scalar registers.
    pub fn unite_vectors(&mut self, other: &UnitSet) -> bool {
        self.unite(&UnitSet(std::array::from_fn(|index| other.0[index] & UnitSet::VECTORS.0[index])))
    }
}
