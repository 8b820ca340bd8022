//! What the scalar and the vector ALU compute. `a`, `b` and `c` are the sources in the order of the text.

use std::cmp::Ordering;

use super::ValueType;

/// `v_mad_u64_u32` is [`IntegerFormula::Mad`] with a `U64` result and the sources `U32`, `U32` and `U64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arithmetic {
    pub formula: Formula,
    pub result: ValueType,
    /// Those past the last source mean nothing.
    pub sources: [ValueType; 3],
    pub shape: Shape,
    /// The destination is also the source after the written ones.
    pub accumulates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    /// Every source and the result are integers.
    Integer(IntegerFormula),
    Float(FloatFormula),
}

/// How the operands reach the formula, and where the result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Plain,
    /// The formula applies to the low halves and to the high halves.
    Packed,
    /// Each of the two operands is moved into the other.
    Swap,
    /// A dot product whose `neg_lo` and `neg_hi` negate the elements.
    Dot,
    /// A dot product whose `neg_lo` says which factors are signed.
    DotOfEitherSign,
    /// `op_sel_hi` says which sources have the narrow type. The others are single precision.
    Mixed,
    /// As `Mixed`, into the high half of the destination.
    MixedHigh,
    /// M0 is added to the number of the source.
    RelativeSource,
    RelativeDestination,
    RelativeBoth,
    /// A vector instruction on scalar registers, such as `v_s_rcp_f32`.
    Uniform,
    /// EXEC is the last source and gets the result. The destination gets the old EXEC.
    SaveExec,
    /// EXEC is the last source. It gets the result, and so does the destination.
    WriteExec,
    /// A comparison whose mask also goes to EXEC.
    CompareExec,
}

/// The *flag* is SCC, or the lane's bit of a mask. A shift count or a bit position is taken modulo the
/// width of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntegerFormula {
    Add,
    Sub,
    /// `b - a`.
    SubReversed,
    /// `a + b + flag`.
    AddCarry,
    /// `a - b - flag`.
    SubBorrow,
    SubBorrowReversed,
    Add3,
    /// `(a ^ b) + c`.
    XorAdd,
    /// `(a << b) + c`.
    ShiftAdd,
    /// `(a << n) + b`.
    ShiftByAdd(u8),
    /// `(a + b) << c`.
    AddShift,
    Mul,
    /// `a * b >> 32`.
    MulHigh,
    Mad,
    Abs,
    AbsDifference,

    Min,
    Max,
    Min3,
    Max3,
    Median3,
    /// `max(min(a, b), c)`.
    MinMax,
    MaxMin,
    /// The least of `c` and the saturated sum of `a` and `b`.
    AddMin,
    AddMax,

    /// Copies `a`, on whose top bit `neg` and `abs` act.
    Move,
    /// `a`, extended as its type says.
    Extend,
    /// `b` where the flag is set and `a` where it is not, as `v_cndmask` has it.
    SelectSecond,
    /// `a` where the flag is set and `b` where it is not, as `s_cselect` has it.
    SelectFirst,

    Not,
    And,
    Or,
    Xor,
    Nand,
    Nor,
    Xnor,
    /// `!a & b`.
    NotAnd,
    /// `a & !b`.
    AndNot,
    NotOr,
    OrNot,
    Or3,
    Xor3,
    /// `a & b | c`.
    AndOr,
    /// `a & b | !a & c`.
    BitSelect,
    /// The modifier `bitop3` is the truth table. With two sources, `c` is 0.
    TruthTable,
    /// Sets all four bits of each quad that has any.
    WholeQuads,
    /// One bit for each quad that has any.
    QuadMask,

    ShiftLeft,
    /// Arithmetic if `a` is signed.
    ShiftRight,
    /// `b << a`.
    ShiftLeftReversed,
    ShiftRightReversed,
    /// `a << b | c`.
    ShiftOr,
    /// `a` above `b`, shifted right by `c` bits.
    AlignBit,
    AlignByte,
    /// `c` bits of `a`, from bit `b`.
    Extract,
    /// The scalar unit has the position in the low half of `b`, and the width in its high half.
    ExtractPacked,
    /// `a` ones, from bit `b`.
    FieldMask,
    ReverseBits,
    /// `b` with bit `a` cleared.
    ClearBit,
    SetBit,
    /// Each bit twice.
    ReplicateBits,
    /// A half of `b` above a half of `a`. Bit 0 chooses the high half of `a`, and bit 1 that of `b`.
    PackHalves(u8),
    /// `b` above `a`, each saturated to this type.
    PackSaturated(ValueType),
    /// The two signed halves of `a`, each saturated to a byte.
    PackHalvesToBytes,
    /// `b >> c` above `a >> c`, each saturated to this type.
    PackShifted(ValueType),
    /// Each byte of `c` chooses a byte of `a` above `b`, a sign or a constant.
    PermuteBytes,

    CountOnes,
    CountZeros,
    /// The ones in `a`, plus `b`.
    CountOnesAdd,
    /// The ones in `a` that stand for lower lanes among lanes 0 to 31, plus `b`.
    CountLanesLow,
    /// The same among lanes 32 to 63.
    CountLanesHigh,
    /// The position of the lowest such bit. Each search gives -1 if it finds nothing.
    FindZero,
    FindOne,
    /// The leading zeros or, of a signed source, the leading bits that equal the sign.
    CountLeading,

    /// The sum of the products of elements of this many bits, plus `c`.
    Dot(u8),
    /// The sum of the absolute differences of elements of this many bits, plus `c`.
    Sad(u8),
    /// The sum for bytes, moved up by 16 bits, plus `c`.
    SadHigh,
    /// The sum for the bytes where `b` is not 0, plus `c`.
    SadMasked,
    /// The mean of each pair of bytes, rounded as `c` says.
    MeanOfBytes,

    Compare(Orderings),
    /// Tests bit `b` of `a`.
    IsBitClear,
    IsBitSet,
}

/// Formulas with a float among their sources or as their result. In a *legacy* product, zero times
/// anything is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatFormula {
    Add,
    Sub,
    SubReversed,
    Mul,
    MulLegacy,
    Fma,
    FmaLegacy,
    /// Rounds the product, and flushes denormals.
    Mad,
    MadLegacy,
    /// These two work in single precision, whatever their sources and their result are.
    FmaMixed,
    MadMixed,
    /// Of two pairs of this type, plus `c`.
    Dot(ValueType),
    DivScale,
    DivFmas,
    DivFixup,

    /// These ignore a quiet NaN.
    Min,
    Max,
    Min3,
    Max3,
    MinMax,
    MaxMin,
    Median3,
    /// These give a NaN for a NaN.
    Minimum,
    Maximum,
    Minimum3,
    Maximum3,
    MinimumMaximum,
    MaximumMinimum,
    /// These compare once, and copy the bits of a source.
    MinLegacy,
    MaxLegacy,

    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Fract,
    FrexpMantissa,
    FrexpExponent,
    Ldexp,
    TrigPreop,
    Rcp,
    Rsq,
    Sqrt,
    Exp2,
    Log2,
    /// These two take their angle in revolutions.
    Sin,
    Cos,
    Tanh,

    /// From one float format to another.
    Convert,
    ConvertHighHalf,
    FromInteger,
    /// From the byte with this index.
    FromByte(u8),
    /// A sixteenth of an integer.
    FromSixteenths,
    /// Truncates and saturates.
    ToInteger,
    FloorToInteger,
    /// Rounds a half upward.
    NearestToInteger,
    ToNormalized,
    /// `c` with `a` as its byte `b`.
    InsertByte,
    /// These four give `b` above `a`, each converted to this type.
    Pack(ValueType),
    PackTowardZero(ValueType),
    PackIntegers(ValueType),
    PackNormalized(ValueType),

    Compare(Orderings),
    /// Tests the bit of `b` that stands for the class of `a`.
    IsClass,
}

/// The orderings of `a` and `b` that satisfy a comparison, with a bit each for less, equal, greater and unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Orderings(pub(super) u8);

impl Orderings {
    pub const EQUAL: Orderings = Orderings(0b0010);
    /// All that integers can have.
    pub const ORDERED: Orderings = Orderings(0b0111);

    /// `None` is unordered.
    pub fn contains(self, ordering: Option<Ordering>) -> bool {
        self.0 >> ordering.map_or(3, |ordering| ordering as i8 + 1) & 1 != 0
    }

    /// The opposite comparison of integers.
    pub fn negated(self) -> Orderings {
        Orderings(!self.0 & Orderings::ORDERED.0)
    }

    pub fn intersection(self, other: Orderings) -> Orderings {
        Orderings(self.0 & other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl Formula {
    /// Whether its only result is the flag.
    pub fn is_test(self) -> bool {
        use IntegerFormula::*;
        matches!(
            self,
            Formula::Integer(Compare(_) | IsBitClear | IsBitSet)
                | Formula::Float(FloatFormula::Compare(_) | FloatFormula::IsClass)
        )
    }

    /// Whether it takes a carry or a condition.
    pub fn reads_flag(self) -> bool {
        use IntegerFormula::*;
        matches!(
            self,
            Formula::Integer(AddCarry | SubBorrow | SubBorrowReversed | SelectFirst | SelectSecond)
                | Formula::Float(FloatFormula::DivFmas)
        )
    }
}

impl Arithmetic {
    /// Whether `neg` and `abs` have a meaning for a source.
    pub fn takes_sign(&self, index: usize) -> bool {
        self.sources[index].is_float()
            || matches!(self.formula, Formula::Integer(IntegerFormula::Move | IntegerFormula::SelectSecond))
    }
}
