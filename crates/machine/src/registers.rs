//! All registers in one numbering, and those that an instruction touches.

use wavefence_isa::{
    Access, Class, Feature, Form, Half, HazardClass, Modifier, Operand, RegFile, RegRange, Role, Target,
};

use crate::Instruction;
use crate::modes::Banks;

/// Consecutive 32-bit registers, numbered across all files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RegUnits {
    pub first: u16,
    pub len: u16,
}

/// In the order of their numbers. A gap follows the VGPRs, for a tuple at the end of the last bank.
const FILES: [RegFile; 12] = {
    use RegFile::*;
    [Vgpr, Agpr, Sgpr, Ttmp, Vcc, Exec, FlatScratch, XnackMask, Tba, Tma, M0, Scc]
};
const UNIT_COUNT: usize = 1536;

const fn base(file: RegFile) -> u16 {
    match file {
        RegFile::Vgpr => 0,
        RegFile::Agpr => 1088,
        RegFile::Sgpr => 1344,
        RegFile::Ttmp => 1472,
        RegFile::Vcc => 1488,
        RegFile::Exec => 1490,
        RegFile::FlatScratch => 1492,
        RegFile::XnackMask => 1494,
        RegFile::Tba => 1496,
        RegFile::Tma => 1498,
        RegFile::M0 => 1500,
        RegFile::Scc => 1501,
    }
}

impl RegUnits {
    pub const NONE: RegUnits = RegUnits { first: 0, len: 0 };
    pub const VCC: RegUnits = RegUnits::of(RegRange::new(RegFile::Vcc, 0, 2));
    pub const EXEC: RegUnits = RegUnits::of(RegRange::new(RegFile::Exec, 0, 2));
    pub const M0: RegUnits = RegUnits::of(RegRange::M0);
    pub const SCC: RegUnits = RegUnits::of(RegRange::SCC);

    pub const fn of(range: RegRange) -> RegUnits {
        RegUnits { first: base(range.file) + range.first, len: range.len as u16 }
    }

    pub fn end(self) -> u16 {
        self.first + self.len
    }

    pub fn overlaps(self, other: RegUnits) -> bool {
        self.first < other.end() && other.first < self.end()
    }

    /// The least that covers both.
    pub fn hull(self, other: RegUnits) -> RegUnits {
        if self.len == 0 || other.len == 0 {
            return if self.len == 0 { other } else { self };
        }
        let first = self.first.min(other.first);
        RegUnits { first, len: self.end().max(other.end()) - first }
    }

    pub fn is_vgpr(self) -> bool {
        self.first < base(RegFile::Agpr)
    }

    pub fn is_vector(self) -> bool {
        self.first < base(RegFile::Sgpr)
    }

    /// From these to the end of their file: all that an index can reach.
    pub fn and_above(self) -> RegUnits {
        let end = FILES.into_iter().map(base).find(|&base| base > self.first).unwrap_or(self.end());
        RegUnits { first: self.first, len: end - self.first }
    }

    /// The registers that these share with others, which they must overlap.
    pub fn shared_with(self, other: RegUnits) -> RegRange {
        let (first, end) = (self.first.max(other.first), self.end().min(other.end()));
        let file = FILES.into_iter().rfind(|&file| base(file) <= first).unwrap_or(RegFile::Vgpr);
        RegRange::new(file, first - base(file), (end - first) as u8)
    }

    /// The bits of up to 56 of them, counted from the start of the byte of a [`RegUnitSet`] that they start in.
    fn mask(self) -> (usize, u64) {
        (usize::from(self.first / 8), ((1 << self.len) - 1) << (self.first % 8))
    }
}

/// A bit set of registers. A query for more than 56 registers always finds an overlap.
#[derive(Clone, Debug)]
pub struct RegUnitSet([u8; UNIT_COUNT / 8 + 8]);

impl Default for RegUnitSet {
    fn default() -> RegUnitSet {
        RegUnitSet([0; _])
    }
}

impl RegUnitSet {
    fn bits_from(&self, byte: usize) -> u64 {
        self.0[byte..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
    }

    pub fn insert(&mut self, units: RegUnits) {
        let (byte, mask) = units.mask();
        let bits = self.bits_from(byte) | mask;
        self.0[byte..byte + 8].copy_from_slice(&bits.to_le_bytes());
    }

    /// Whether it may hold a register that an instruction can use without naming it.
    pub fn has_special(&self) -> bool {
        self.bits_from(usize::from(base(RegFile::Ttmp) / 8)) != 0
    }

    pub fn may_overlap(&self, units: RegUnits) -> bool {
        self.either_overlaps(self, units)
    }

    pub fn either_overlaps(&self, other: &RegUnitSet, units: RegUnits) -> bool {
        units.len > 56 || {
            let (byte, mask) = units.mask();
            (self.bits_from(byte) | other.bits_from(byte)) & mask != 0
        }
    }
}

/// Registers that an instruction reads or writes.
#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub units: RegUnits,
    pub access: Access,
    /// `None` for a register that the text does not name.
    pub role: Option<Role>,
    /// Which operand names it, from 0.
    pub slot: u8,
    /// Present where it is only one half of a VGPR.
    pub half: Option<Half>,
}

impl Use {
    pub const NONE: Use =
        Use { units: RegUnits::NONE, access: Access::Read, role: None, slot: u8::MAX, half: None };

    pub fn overlaps(&self, other: &Use) -> bool {
        self.units.overlaps(other.units) && !self.is_beside(other.half)
    }

    /// Whether it is one half of a VGPR, and `half` is the other.
    pub fn is_beside(&self, half: Option<Half>) -> bool {
        self.half.zip(half).is_some_and(|(own, other)| own != other)
    }
}

/// Appends all that an instruction touches. Returns false if the bank of some VGPR is not known.
pub fn gather(inst: &Instruction, banks: Banks, target: &Target, uses: &mut Vec<Use>) -> bool {
    let mut banks_known = true;
    let is_data = |role| role == Role::Data || (role == Role::Destination && inst.form.is(Class::D16));
    for ((slot, operand), index) in inst.form.slots().iter().zip(inst.operands).zip(0..) {
        let mut add = |range: RegRange, half| {
            let mut units = RegUnits::of(range);
            if let Some(field) = slot.bank.filter(|_| banks != Banks::ZERO && range.file == RegFile::Vgpr) {
                banks_known &= banks.is_known(field);
                units.first += 256 * banks.get(field);
            }
            uses.push(Use { units, access: slot.access, role: Some(slot.role), slot: index, half });
        };
        match operand {
            Operand::Register { range, .. } if range.len == 1 && is_data(slot.role) => {
                add(*range, accessed_half(inst.form, target));
            }
            Operand::Register { range, half, .. } => add(*range, *half),
            Operand::List(_) | Operand::Special { .. } => {
                operand.registers().for_each(|range| add(range, None))
            }
            _ => {}
        }
    }
    let (reads, writes) = (inst.form.implicit_reads(), inst.form.implicit_writes());
    for implicit in reads | writes {
        let access = match (reads.contains(implicit), writes.contains(implicit)) {
            (true, true) => Access::ReadWrite,
            (true, false) => Access::Read,
            (false, _) => Access::Write,
        };
        uses.push(Use { units: RegUnits::of(implicit.register(target)), access, ..Use::NONE });
    }
    if inst.modifiers.has(Modifier::Gds) {
        uses.push(Use { units: RegUnits::M0, ..Use::NONE });
    }
    banks_known
}

/// The half that a load fills or a store sends. Its text names the whole register.
fn accessed_half(form: Form, target: &Target) -> Option<Half> {
    // With ECC on its registers, a processor may write both halves.
    if !target.has(Feature::True16) || (form.is(Class::Load) && target.has(Feature::SrameccSupport)) {
        return None;
    }
    if form.is(Class::D16) {
        return Some(if form.opcode().is(HazardClass::HighHalf) { Half::High } else { Half::Low });
    }
    form.opcode().is(HazardClass::NarrowStore).then_some(Half::Low)
}
