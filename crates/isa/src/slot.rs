//! What a form expects in each operand's place, and what it does with it.

/// One operand's place in a [`Form`](crate::Form).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub role: Role,
    pub access: Access,
    /// How many 32-bit registers stand here. 0 where that varies (an image's data and address) or
    /// where no register may stand.
    pub width: u8,
    /// The field of `s_set_vgpr_msb` that chooses the bank of a VGPR in this place.
    pub bank: Option<BankSlot>,
    pub number: NumberType,
    pub syntax: Syntax,
    /// Bits from [`takes`].
    pub(crate) takes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Destination,
    /// An input of arithmetic, or an immediate.
    Source,
    /// One bit for each lane, read or written: a carry, a condition or the result of a comparison.
    LaneMask,
    /// The vector address of an access.
    Address,
    /// The scalar base of a global, scratch or scalar access.
    Base,
    /// The scalar or immediate offset of a buffer or scalar access.
    Offset,
    /// What a store, an atomic or an export sends. A returning buffer atomic also writes it.
    Data,
    /// The descriptor of a buffer, an image or a tensor.
    Resource,
    Sampler,
    /// Where a branch goes.
    BranchTarget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
    /// Writes some bits or lanes and keeps the rest, without reading them: a `d16` load, or DPP.
    Merge,
}

impl Access {
    pub fn reads(self) -> bool {
        matches!(self, Access::Read | Access::ReadWrite)
    }

    pub fn writes(self) -> bool {
        self != Access::Read
    }
}

/// In the order of their two-bit fields in the immediate of `s_set_vgpr_msb`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BankSlot {
    Src0,
    Src1,
    Src2,
    Destination,
}

/// How a constant in this place is read, which decides whether it needs a literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumberType {
    I16,
    F16,
    Bf16,
    /// A 32-bit integer or float: both have the same inline constants.
    B32,
    I64,
    F64,
}

/// How llc prints an integer in this place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Syntax {
    /// An inline constant in decimal or as a float, and a literal in hexadecimal.
    Constant,
    Decimal,
    Hex,
    Waitcnt,
    Depctr,
    Delay,
    Hwreg,
    Sendmsg,
    GprIdx,
    /// Printed in hexadecimal, which every release reads.
    WaitEvent,
}

impl Slot {
    pub fn takes_vgpr(&self) -> bool {
        self.takes & takes::VGPR != 0
    }

    pub fn takes_sgpr(&self) -> bool {
        self.takes & takes::SGPR != 0
    }

    pub fn takes_resource_index(&self) -> bool {
        self.takes & takes::RESOURCE_INDEX != 0
    }

    pub fn takes_agpr(&self) -> bool {
        self.takes & takes::AGPR != 0
    }

    pub fn takes_inline(&self) -> bool {
        self.takes & takes::INLINE != 0
    }

    pub fn takes_literal(&self) -> bool {
        self.takes & takes::LITERAL != 0
    }

    /// Whether a number here is a field of the instruction itself.
    pub fn takes_immediate(&self) -> bool {
        self.takes & takes::IMMEDIATE != 0
    }

    /// Whether it holds two 16-bit values.
    pub fn is_packed(&self) -> bool {
        self.takes & takes::PACKED != 0
    }

    /// Whether a VGPR here is written as a half: `v1.l`.
    pub fn takes_half(&self) -> bool {
        self.takes & takes::HALF != 0
    }
}

/// The kinds of operand, as bits. A slot takes an operand when it has every bit of it.
pub(crate) mod takes {
    // The first three are the bits of `SourceModifier`.
    pub const NEG: u32 = 1 << 0;
    pub const ABS: u32 = 1 << 1;
    pub const SEXT: u32 = 1 << 2;
    pub const VGPR: u32 = 1 << 3;
    pub const HALF: u32 = 1 << 4;
    pub const AGPR: u32 = 1 << 5;
    /// SGPRs, trap temporaries, and the named pairs other than VCC and EXEC.
    pub const SGPR: u32 = 1 << 6;
    pub const VCC: u32 = 1 << 7;
    pub const EXEC: u32 = 1 << 8;
    pub const M0: u32 = 1 << 9;
    pub const NULL: u32 = 1 << 10;
    pub const SPECIAL: u32 = 1 << 11;
    pub const LDS_DIRECT: u32 = 1 << 12;
    pub const INLINE: u32 = 1 << 13;
    pub const LITERAL: u32 = 1 << 14;
    /// A number in a field of the instruction itself.
    pub const IMMEDIATE: u32 = 1 << 15;
    pub const OFF: u32 = 1 << 16;
    pub const LIST: u32 = 1 << 17;
    pub const EXPORT: u32 = 1 << 18;
    pub const ATTRIBUTE: u32 = 1 << 19;
    pub const PARAMETER: u32 = 1 << 20;
    /// A VGPR from 128 up, which the short encodings of 16-bit instructions cannot name.
    pub const HIGH_VGPR: u32 = 1 << 21;
    /// A tuple of vector registers that starts at an odd number.
    pub const ODD_TUPLE: u32 = 1 << 22;
    /// The slot holds two 16-bit values, so its literal has 32 bits.
    pub const PACKED: u32 = 1 << 23;
    /// A literal of 64 bits.
    pub const LONG_LITERAL: u32 = 1 << 24;
    /// An immediate below zero.
    pub const SIGNED: u32 = 1 << 25;
    /// A register that holds the index of a descriptor: `rsrcidx(v4)`.
    pub const RESOURCE_INDEX: u32 = 1 << 26;
}
