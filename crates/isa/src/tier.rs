//! Names for the places that hold data. The reference says which a target has, and the memory model what is done to each.

use enumset::EnumSetType;

/// The nearest to the wave first.
#[derive(Debug, PartialOrd, Ord, EnumSetType)]
#[enumset(repr = "u8")]
pub enum Tier {
    Lds,
    Scalar,
    /// The vector cache of a CU.
    First,
    /// What stands between that and L2.
    Middle,
    L2,
    LastLevel,
    Memory,
}
