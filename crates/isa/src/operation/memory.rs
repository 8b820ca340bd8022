//! What memory instructions do.

use super::ValueType;
use crate::Half;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub segment: Segment,
    pub kind: MemoryKind,
    /// What a lane moves at each of its addresses.
    pub element: Element,
    pub addresses: Addresses,
}

/// The family of the instruction, which decides how its address is formed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Scalar,
    ScalarBuffer,
    Buffer,
    Global,
    Scratch,
    Flat,
    Lds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// With the modifier `lds` it acts as `LoadToLds`.
    Load,
    /// Each lane reads its element, and the lanes then exchange parts of them.
    TransposedLoad,
    Store,
    /// On a value of this type.
    Atomic(AtomicFormula, ValueType),
    /// Each lane's bytes go to the next place in LDS after M0.
    LoadToLds,
    /// A VGPR holds each lane's address in LDS.
    AsyncLoadToLds,
    AsyncStoreFromLds,
    Crossbar(Crossbar),
    ReadClock,
    Cache(CacheControl),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// 0 where no data moves.
    pub bytes: u8,
    /// Whether a load extends the sign.
    pub is_signed: bool,
    /// The half of the register that a `d16` access uses.
    pub half: Option<Half>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addresses {
    One,
    /// `offset0` and `offset1` each count steps of `stride` elements.
    Two {
        stride: u8,
    },
    /// No VGPR holds the address: each lane takes the dword after that of the lane before.
    ByLane,
}

/// The new value in memory. `data` and `second` are the data operands in the order of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicFormula {
    Swap,
    /// `data` if the old value equals `second`.
    CompareSwap,
    /// `second` if the old value equals `data`.
    CompareSwapReversed,
    Add,
    /// Adds each of two 16-bit floats.
    PackedAdd,
    Sub,
    /// `data - old`.
    SubReversed,
    /// Stops at 0.
    SubSaturated,
    /// Subtracts only if the result is not negative.
    SubConditional,
    /// Subtracts if the result is not negative, and else adds `second`.
    Wrap,
    Min,
    Max,
    And,
    Or,
    Xor,
    /// `old & !data | second`.
    MaskOr,
    /// Counts up to `data`, and then from 0.
    Increment,
    /// Counts down to 0, and then from `data`.
    Decrement,
}

/// The permutations that go through the LDS crossbar, and touch no memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crossbar {
    /// The offset is the pattern.
    Swizzle,
    /// Each lane names the lane that it writes, by four times its number.
    Push,
    /// Each lane names the lane that it reads.
    Pull,
    /// As `Pull`, and a lane that is off is read all the same.
    PullInactive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheControl {
    /// The compute unit's vector cache: L1 before gfx10, and L0 from then on.
    InvalidateVector,
    /// The cache that a shader array shares.
    InvalidateGl1,
    InvalidateL2,
    InvalidateScalar,
    /// The caches that its scope names.
    InvalidateScope,
    WriteBackScalar,
    WriteBackL2,
    WriteBackScope,
    WriteBackAndInvalidateScope,
}

impl CacheControl {
    pub fn writes_back(self) -> bool {
        use CacheControl::*;
        match self {
            WriteBackScalar | WriteBackL2 | WriteBackScope | WriteBackAndInvalidateScope => true,
            InvalidateVector | InvalidateGl1 | InvalidateL2 | InvalidateScalar | InvalidateScope => false,
        }
    }
}
