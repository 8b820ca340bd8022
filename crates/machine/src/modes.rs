//! The wave's modes, which flow along the control-flow graph as what is pending does.

use crate::Instruction;
use enumset::{EnumSet, EnumSetType};
use wavefence_isa::{BankSlot, Feature, Operand, Target};

/// Each holds at a join if it holds on some path.
#[derive(Debug, EnumSetType)]
#[enumset(repr = "u8")]
pub enum Mode {
    /// Expert scheduling mode: the interlocks between arithmetic and memory instructions are off.
    Expert,
    /// It was set from a register.
    MaybeExpert,
    /// A kernel has not chosen multi-group replay, which the rules of xcnt assume.
    SingleGroup,
    /// `s_set_gpr_idx_on`: M0 is added to the numbers of VGPRs.
    Indexing,
    /// A scalar load may have corrupted vccz.
    VcczCorrupt,
    /// Only half of VCC was written since vccz was last computed.
    VcczStale,
    /// The scalar cache holds a store that has not been written back.
    ScalarCacheDirty,
}

/// The bank of 256 VGPRs that each operand slot names, as the immediate of `s_set_vgpr_msb` has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Banks {
    pub bits: u8,
    /// The bits that differ between paths, or that came from a register. They are 0 in `bits`.
    pub unknown: u8,
}

impl Banks {
    pub const ZERO: Banks = Banks { bits: 0, unknown: 0 };
    /// Where MODE keeps them. There the destination's field comes first.
    const MODE_SHIFT: u32 = 12;

    pub fn get(self, slot: BankSlot) -> u16 {
        u16::from(self.bits >> (2 * slot as u8) & 3)
    }

    pub fn is_known(self, slot: BankSlot) -> bool {
        self.unknown >> (2 * slot as u8) & 3 == 0
    }

    pub fn join(self, other: Banks) -> Banks {
        Banks {
            bits: self.bits & other.bits,
            unknown: self.unknown | other.unknown | (self.bits ^ other.bits),
        }
    }

    /// After an `s_setreg` of MODE, on a processor that has banks.
    pub fn after_register_write(self, write: RegisterWrite, target: &Target) -> Banks {
        match write.immediate {
            // The banks are taken from the immediate, whichever field it was meant for.
            Some(_) if target.has(Feature::SetregVgprMsbFixup) => {
                self.after_mode_write(u32::MAX, write.immediate)
            }
            _ => self.after_mode_write(write.mask, write.value()),
        }
    }

    /// After the bits `mask` of MODE are written.
    pub fn after_mode_write(self, mask: u32, value: Option<u32>) -> Banks {
        let fields = |mode: u32| ((mode >> Banks::MODE_SHIFT) as u8).rotate_right(2);
        let mask = fields(mask);
        let (bits, unknown) = value.map_or((0, mask), |value| (fields(value) & mask, 0));
        Banks { bits: self.bits & !mask | bits, unknown: self.unknown & !mask | unknown }
    }
}

pub type Modes = EnumSet<Mode>;

/// What an `s_setreg` does.
#[derive(Clone, Copy, Debug)]
pub struct RegisterWrite {
    pub register: i64,
    /// The bits that it writes.
    pub mask: u32,
    /// The immediate as it stands in the text, or `None` for a value from a register.
    pub immediate: Option<u32>,
    offset: u32,
}

impl RegisterWrite {
    /// The number of MODE, on every processor.
    pub const MODE: i64 = 1;
    /// The bit of MODE that skips vector instructions, up to gfx9.
    pub const VSKIP: u32 = 1 << 28;

    /// The register that a `hwreg(...)` names.
    pub fn register_of(field: i64) -> i64 {
        field & 63
    }

    pub fn of(inst: &Instruction) -> Option<RegisterWrite> {
        let [Operand::Integer { value: field, .. }, value] = inst.operands else { return None };
        let (offset, size) = ((field >> 6 & 31) as u32, (field >> 11 & 31) + 1);
        let mask = (((1u64 << size) - 1) << offset) as u32;
        Some(RegisterWrite {
            register: RegisterWrite::register_of(*field),
            mask,
            immediate: value.as_integer().map(|n| n as u32),
            offset,
        })
    }

    /// The written bits, in their places.
    pub fn value(self) -> Option<u32> {
        self.immediate.map(|immediate| immediate << self.offset & self.mask)
    }
}
