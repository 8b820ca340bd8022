//! What the rules for waits and wait states ask of a mnemonic, beyond the [`Class`](crate::Class)es of its forms.

use enumset::{EnumSet, EnumSetType, enum_set};

use self::{HazardClass::*, WmmaInput::*};
use crate::Opcode;

#[derive(Debug, EnumSetType)]
#[enumset(repr = "u32")]
pub enum HazardClass {
    /// An MFMA on 64-bit floats: LLVM's DGEMM.
    DoubleMfma,
    /// An MFMA on 32-bit floats in the spelling of gfx942, where the matrix core does not run it: LLVM's SGEMM.
    SingleMfma,
    AccumulatorRead,
    AccumulatorWrite,
    DoubleFma,
    /// It works on 64-bit floats, and LLVM counts it with the plain ALU's work all the same.
    DoubleOnPlainUnit,
    DivideFma,
    Permlane,
    /// `v_perm_pk16_*`
    PackedLookup,
    /// `v_readlane_b32`, `v_readfirstlane_b32` and `v_writelane_b32`.
    LaneAccess,
    /// Whatever its modifiers, the result is moved to some bytes of its register.
    ShiftsResult,
    /// `v_fma_mixhi_f16` and its kin.
    MixHigh,
    /// Two bits of `op_sel` choose the byte that the result goes to.
    SelectsResultByte,
    /// It reads M0 with no interlock.
    ReadsM0Early,
    /// A scalar instruction that does not pass through the scalar ALU.
    BypassesScalarAlu,
    FloatAtomic,
    AsyncBarrier,
    /// A D16 access to the high half of its register.
    HighHalf,
    /// A store of one or two bytes, which reads only the low half of its register.
    NarrowStore,
}

/// The shape and the types of a `v_wmma_*` or a `v_swmmac_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wmma {
    /// K: how many products are summed for each element.
    pub depth: u8,
    pub input: WmmaInput,
    pub accumulator_bits: u8,
    pub is_sparse: bool,
    pub is_scaled: bool,
}

/// The elements of A and B.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WmmaInput {
    Integer,
    Float4,
    /// Floats of 8, 6 or 4 bits, as its modifiers say.
    Mixed,
    Float8,
    Float16,
    Float32,
    Float64,
}

struct Profile {
    classes: EnumSet<HazardClass>,
    wmma: Option<Wmma>,
}

// For each opcode an index into `PROFILES`.
include!("generated/hazards.rs");

impl Opcode {
    pub fn hazard_classes(self) -> EnumSet<HazardClass> {
        self.hazard_profile().classes
    }

    pub fn is(self, class: HazardClass) -> bool {
        self.hazard_classes().contains(class)
    }

    /// `None` for `v_wmma_ld_scale_*` too, which computes nothing.
    pub fn wmma(self) -> Option<Wmma> {
        self.hazard_profile().wmma
    }

    fn hazard_profile(self) -> &'static Profile {
        &PROFILES[usize::from(PROFILE_OF[self.index()])]
    }
}

impl Wmma {
    /// One with inputs of 32 or 64 bits runs on the ordinary vector unit.
    pub fn is_on_matrix_core(self) -> bool {
        !matches!(self.input, Float32 | Float64)
    }
}
