//! One way to write and encode a mnemonic, with all that the hardware does for it.

use std::fmt;
use std::ops::RangeInclusive;

use enumset::{EnumSet, EnumSetType};

use crate::table::{FORMS, SIGNATURES, TRAITS, Traits};
use crate::{Generation, Modifier, Opcode, Operand, RegFile, RegRange, Slot, Suffix, Target, number};

/// A mnemonic in one encoding, with one list of operands. [`select`](crate::select) finds it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Form(pub(crate) u16);

/// DPP and SDWA extend a vector encoding, and are a [`Class`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    /// One half of a pair that is written `v_dual_a ... :: v_dual_b ...`.
    Vopd,
    Vintrp,
    Vinterp,
    LdsDirect,
    Ds,
    Mubuf,
    Mtbuf,
    Image,
    /// Flat, global and scratch accesses.
    Flat,
    Export,
}

#[derive(Debug, Hash, EnumSetType)]
#[enumset(repr = "u64")]
pub enum Class {
    // The unit. Every form has exactly one of these.
    Salu,
    Valu,
    Smem,
    Buffer,
    Image,
    Flat,
    Global,
    Scratch,
    Tensor,
    Ds,
    Export,
    LdsParameter,

    // Kinds of vector arithmetic.
    Transcendental,
    DoublePrecision,
    /// Also the sparse `v_smfmac_*`.
    Mfma,
    /// Also the sparse `v_swmmac_*`.
    Wmma,
    /// A matrix multiplication whose modifiers choose 8, 6 or 4 bits for A and for B.
    MixedFormats,
    Dot,
    Compare,
    Dpp,
    Sdwa,
    /// A half of a dual instruction. Both halves read their sources before either writes.
    Dual,
    /// A half that may stand before the `::`.
    DualFirst,
    /// A half that may stand after the `::`.
    DualSecond,
    /// M0 is added to the number of a register, so the text does not say which one is used.
    Relative,
    /// Reads or writes one lane of a VGPR, whatever EXEC says.
    LaneAccess,
    /// A 64-bit shift, which reads one scalar value where others read two.
    WideShift,

    // Kinds of memory access.
    Load,
    Store,
    Atomic,
    /// An atomic that returns the old value.
    Returns,
    /// A load that fills half of each register, or a store from such a half.
    D16,
    /// A sample that gfx11.5 may serve as a plain load.
    PointSample,
    /// An image instruction that returns four texels, whatever `dmask` says.
    Gather,
    /// Writes the ray's origin and direction, the third and fourth entries of its address list.
    UpdatesRay,
    /// Works on GDS alone: the GWS instructions, `ds_ordered_count` and the streamout registers.
    AlwaysGds,
    /// Invalidates or writes back a cache.
    CacheControl,

    // Kinds of scalar control.
    /// [`Form::wait`] decodes it.
    Wait,
    /// `s_barrier`, which both signals and waits, has both of these.
    BarrierSignal,
    BarrierWait,
    GetRegister,
    SetRegister,
    /// A branch on `vccz`.
    TestsVccz,

    /// LLVM 22 assembles it for this processor, which LLVM 24 knows to lack it. It is read, and never compiled.
    Withdrawn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flow {
    Next,
    Branch,
    ConditionalBranch,
    /// To an address in registers, which is also how a function returns.
    IndirectJump,
    Call,
    End,
}

/// A register that an instruction uses and its text does not name.
#[derive(Debug, Hash, EnumSetType)]
#[enumset(repr = "u8")]
pub enum Implicit {
    Vcc,
    Exec,
    M0,
    Scc,
    FlatScratch,
}

impl Implicit {
    /// VCC and EXEC are as wide as the wave.
    pub fn register(self, target: &Target) -> RegRange {
        let mask_width = (target.wave_size() / 32) as u8;
        match self {
            Implicit::Vcc => RegRange::new(RegFile::Vcc, 0, mask_width),
            Implicit::Exec => RegRange::new(RegFile::Exec, 0, mask_width),
            Implicit::M0 => RegRange::M0,
            Implicit::Scc => RegRange::SCC,
            Implicit::FlatScratch => RegRange::new(RegFile::FlatScratch, 0, 2),
        }
    }
}

impl Form {
    /// The mnemonic in the spelling of the targets that have this form.
    pub fn opcode(self) -> Opcode {
        Opcode(FORMS[self.index()][0])
    }

    /// The suffix that llc prints.
    pub fn suffix(self) -> Suffix {
        self.traits().suffix
    }

    /// One for each operand, in the order of the text.
    pub fn slots(self) -> &'static [Slot] {
        SIGNATURES[usize::from(FORMS[self.index()][1])]
    }

    pub fn encoding(self) -> Encoding {
        self.traits().encoding
    }

    pub fn classes(self) -> EnumSet<Class> {
        self.traits().classes
    }

    pub fn is(self, class: Class) -> bool {
        self.classes().contains(class)
    }

    pub fn flow(self) -> Flow {
        self.traits().flow
    }

    /// Whether control can go on to the next instruction.
    pub fn falls_through(self) -> bool {
        !matches!(self.flow(), Flow::End | Flow::Branch | Flow::IndirectJump)
    }

    /// Whether its last operand is a label, or the distance to one in words.
    pub fn has_branch_target(self) -> bool {
        self.slots().last().is_some_and(|slot| slot.role == crate::Role::BranchTarget)
    }

    /// A `gds` access also reads M0, which its form does not show.
    pub fn implicit_reads(self) -> EnumSet<Implicit> {
        self.traits().reads
    }

    pub fn implicit_writes(self) -> EnumSet<Implicit> {
        self.traits().writes
    }

    /// The modifiers that it may have.
    pub fn modifiers(self) -> EnumSet<Modifier> {
        EnumSet::from_repr_truncated(self.traits().allowed)
    }

    /// The modifiers that it must have.
    pub fn required_modifiers(self) -> EnumSet<Modifier> {
        EnumSet::from_repr_truncated(self.traits().required)
    }

    /// The bytes that each lane moves at each address, where the mnemonic says.
    pub fn bytes_moved(self) -> Option<u32> {
        Some(self.traits().bytes.into()).filter(|&bytes| bytes != 0)
    }

    /// The passes of an MFMA, from LLVM's scheduling model.
    pub fn matrix_passes(self) -> Option<u32> {
        Some(self.traits().passes.into()).filter(|&passes| passes != 0)
    }

    /// The size in bytes with these operands. A dual instruction's is the greater of its halves', with the
    /// forms that [`select_pair`](crate::select_pair) gives them.
    pub fn size(self, operands: &[Operand], target: &Target) -> u32 {
        let extra = |(slot, operand): (&Slot, &Operand)| match operand {
            // Before gfx12 each address after the first takes one more byte.
            Operand::List(_) if target.generation < Generation::Gfx12 => {
                (operand.registers().count() as u32 - 1).next_multiple_of(4)
            }
            // A scalar offset of more than 8 bits follows the instruction, on gfx7 alone.
            Operand::Integer { value: 256.., .. }
                if target.generation == Generation::Gfx7 && self.is(Class::Smem) =>
            {
                4
            }
            _ => number::literal_size(slot, operand, target),
        };
        u32::from(self.traits().size) + self.slots().iter().zip(operands).map(extra).max().unwrap_or(0)
    }

    /// The values of `offset:`, or of a scalar access's immediate offset, that the encoding holds.
    /// Scalar offsets count dwords on gfx6 and gfx7, and bytes from gfx8 on.
    pub fn offset_range(self, target: &Target) -> Option<RangeInclusive<i64>> {
        use Generation::*;
        let signed = |bits: u32| -(1 << (bits - 1))..=(1 << (bits - 1)) - 1;
        let unsigned = |bits: u32| 0..=(1 << bits) - 1;
        let through_descriptor = self.slots().iter().any(|slot| slot.role == crate::Role::Resource);
        Some(match (self.encoding(), target.generation) {
            (Encoding::Smem, Gfx6) => unsigned(8),
            (Encoding::Smem, Gfx7) => unsigned(32),
            (Encoding::Smem, Gfx8) => unsigned(20),
            (Encoding::Smem, Gfx9 | Gfx10 | Gfx11) if through_descriptor => unsigned(20),
            (Encoding::Smem, Gfx9 | Gfx10 | Gfx11) => signed(21),
            (Encoding::Smem, Gfx12 | Gfx13) if through_descriptor => unsigned(23),
            (Encoding::Smem, Gfx12 | Gfx13) => signed(24),
            _ if !self.modifiers().contains(Modifier::Offset) => return None,
            (Encoding::Ds, _) => unsigned(16),
            (Encoding::Mubuf | Encoding::Mtbuf, Gfx12 | Gfx13) => unsigned(23),
            (Encoding::Mubuf | Encoding::Mtbuf, Gfx6 | Gfx7 | Gfx8 | Gfx9 | Gfx10 | Gfx11) => unsigned(12),
            (_, Gfx6 | Gfx7 | Gfx8) => unsigned(0),
            (_, Gfx9 | Gfx11) if self.is(Class::Flat) => unsigned(12),
            (_, Gfx9 | Gfx11) => signed(13),
            (_, Gfx10) if self.is(Class::Flat) => unsigned(11),
            (_, Gfx10) => signed(12),
            (_, Gfx12 | Gfx13) => signed(24),
        })
    }

    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    pub(crate) fn traits(self) -> &'static Traits {
        &TRAITS[usize::from(FORMS[self.index()][2])]
    }
}

/// The mnemonic as llc prints it.
impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.opcode(), self.suffix().text())
    }
}

impl fmt::Debug for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
