//! The integer semantics: what each [`IntegerFormula`] gives for plain numbers.
//!
//! Each formula is written once, over exact integers, and serves every width, the scalar and the vector unit and
//! packed halves. The exact result is then wrapped or saturated. A carry is an exact result that does not fit.
//!
//! [`Evaluator::new`] matches on the formula, so a loop over lanes does not.

use crate::operation::ValueType::{self, I16, I32, U8};
use crate::operation::{Arithmetic, Formula, IntegerFormula, low_bits, sign_extend};
use crate::{Modifier, Modifiers};

/// An integer operation with its instruction's `clamp` and truth table.
#[derive(Clone, Copy, Debug)]
pub struct Evaluator {
    function: fn(&Sources) -> i128,
    formula: IntegerFormula,
    result: ValueType,
    sources: [ValueType; 3],
    truth_table: u8,
    clamps: bool,
    is_test: bool,
}

/// What one lane, or the scalar unit, gives to an operation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inputs {
    /// Bits above the width of a source's type are ignored.
    pub sources: [u64; 3],
    /// The carry or the condition.
    pub flag: bool,
    pub lane: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    /// Zero above the width of the result.
    pub bits: u64,
    /// The carry, the overflow of a signed result, or the outcome of a test.
    pub flag: bool,
}

impl Evaluator {
    /// `None` for a formula on floats. The caller applies the modifiers that select or change operands.
    pub fn new(arithmetic: &Arithmetic, modifiers: &Modifiers) -> Option<Evaluator> {
        let Formula::Integer(formula) = arithmetic.formula else { return None };
        let mut evaluator = Evaluator {
            function: function(formula),
            formula,
            result: arithmetic.result,
            sources: arithmetic.sources,
            truth_table: modifiers.get(Modifier::Bitop3).unwrap_or(0) as u8,
            clamps: false,
            is_test: arithmetic.formula.is_test(),
        };
        evaluator.clamps = modifiers.has(Modifier::Clamp) && evaluator.takes_clamp();
        Some(evaluator)
    }

    /// Whether `clamp` makes it saturate. Elsewhere the effect of `clamp` is not known, and is not applied.
    pub fn takes_clamp(&self) -> bool {
        use IntegerFormula::*;
        match self.formula {
            Add | Sub | SubReversed | AddCarry | SubBorrow | SubBorrowReversed | Mad => true,
            Dot(_) | Sad(_) | SadHigh | SadMasked => true,
            Mul => self.sources[0].bits() == 24,
            _ => false,
        }
    }

    pub fn evaluate(&self, inputs: Inputs) -> Output {
        let exact = (self.function)(&Sources { evaluator: self, inputs });
        if self.is_test {
            return Output { bits: 0, flag: exact != 0 };
        }
        let nearest = self.result.saturate(exact);
        let bits = if self.clamps { nearest } else { exact } as u64 & self.result.mask();
        Output { bits, flag: nearest != exact }
    }

    /// What SCC becomes, in a scalar instruction that writes it.
    #[inline]
    pub fn scc(&self, inputs: Inputs, output: Output) -> bool {
        use IntegerFormula::*;
        match self.formula {
            Add | Sub | AddCarry | SubBorrow | ShiftByAdd(_) | Compare(_) | IsBitClear | IsBitSet => {
                output.flag
            }
            // The first source was chosen, and the second differs from it.
            Min | Max => output.bits != inputs.sources[1] & self.result.mask(),
            _ => output.bits != 0,
        }
    }
}

struct Sources<'a> {
    evaluator: &'a Evaluator,
    inputs: Inputs,
}

impl Sources<'_> {
    fn ty(&self, index: usize) -> ValueType {
        self.evaluator.sources[index]
    }

    /// A source as the integer that its type makes it.
    fn i(&self, index: usize) -> i128 {
        self.ty(index).extend(self.inputs.sources[index])
    }

    /// The bits of a source.
    fn u(&self, index: usize) -> u64 {
        self.inputs.sources[index] & self.ty(index).mask()
    }

    /// A source as a shift count or a bit position, of which the hardware reads only the low bits.
    fn count(&self, index: usize) -> u32 {
        self.inputs.sources[index] as u32 & (self.evaluator.result.bits() - 1)
    }

    fn flag(&self) -> i128 {
        self.inputs.flag.into()
    }

    /// The elements of `width` bits that the first two sources hold, lowest first.
    fn pairs(&self, width: u8) -> impl Iterator<Item = (i128, i128)> {
        let element = move |index: usize, at: u8| match self.u(index) >> at {
            bits if self.ty(index).is_signed() => sign_extend(bits, width.into()).into(),
            bits => (bits & low_bits(width.into())).into(),
        };
        (0..32).step_by(width.into()).map(move |at| (element(0, at), element(1, at)))
    }
}

fn function(formula: IntegerFormula) -> fn(&Sources) -> i128 {
    use IntegerFormula::*;
    match formula {
        Add => |x| x.i(0) + x.i(1),
        Sub => |x| x.i(0) - x.i(1),
        SubReversed => |x| x.i(1) - x.i(0),
        AddCarry => |x| x.i(0) + x.i(1) + x.flag(),
        SubBorrow => |x| x.i(0) - x.i(1) - x.flag(),
        SubBorrowReversed => |x| x.i(1) - x.i(0) - x.flag(),
        Add3 => |x| x.i(0) + x.i(1) + x.i(2),
        XorAdd => |x| (x.i(0) ^ x.i(1)) + x.i(2),
        ShiftAdd => |x| (x.i(0) << x.count(1)) + x.i(2),
        AddShift => |x| (x.i(0) + x.i(1)) << x.count(2),
        Mul => |x| x.i(0).wrapping_mul(x.i(1)),
        MulHigh => |x| (x.i(0) * x.i(1)) >> 32,
        Mad => |x| x.i(0) * x.i(1) + x.i(2),
        Abs => |x| x.i(0).abs(),
        AbsDifference => |x| I32.extend((x.i(0) - x.i(1)) as u64).abs(),

        Min => |x| x.i(0).min(x.i(1)),
        Max => |x| x.i(0).max(x.i(1)),
        Min3 => |x| x.i(0).min(x.i(1)).min(x.i(2)),
        Max3 => |x| x.i(0).max(x.i(1)).max(x.i(2)),
        Median3 => |x| x.i(2).clamp(x.i(0).min(x.i(1)), x.i(0).max(x.i(1))),
        MinMax => |x| x.i(0).min(x.i(1)).max(x.i(2)),
        MaxMin => |x| x.i(0).max(x.i(1)).min(x.i(2)),
        AddMin => |x| x.ty(0).saturate(x.i(0) + x.i(1)).min(x.i(2)),
        AddMax => |x| x.ty(0).saturate(x.i(0) + x.i(1)).max(x.i(2)),

        Move | Extend => |x| x.i(0),
        SelectSecond => |x| x.i(usize::from(x.inputs.flag)),
        SelectFirst => |x| x.i(usize::from(!x.inputs.flag)),

        Not => |x| !x.i(0),
        And => |x| x.i(0) & x.i(1),
        Or => |x| x.i(0) | x.i(1),
        Xor => |x| x.i(0) ^ x.i(1),
        Nand => |x| !(x.i(0) & x.i(1)),
        Nor => |x| !(x.i(0) | x.i(1)),
        Xnor => |x| !(x.i(0) ^ x.i(1)),
        NotAnd => |x| !x.i(0) & x.i(1),
        AndNot => |x| x.i(0) & !x.i(1),
        NotOr => |x| !x.i(0) | x.i(1),
        OrNot => |x| x.i(0) | !x.i(1),
        Or3 => |x| x.i(0) | x.i(1) | x.i(2),
        Xor3 => |x| x.i(0) ^ x.i(1) ^ x.i(2),
        AndOr => |x| x.i(0) & x.i(1) | x.i(2),
        BitSelect => |x| x.i(0) & x.i(1) | !x.i(0) & x.i(2),
        TruthTable => truth_table,
        WholeQuads => |x| (0..16).map(|quad| (quad_is_live(x, quad) * 15) << (4 * quad)).sum(),
        QuadMask => |x| (0..16).map(|quad| quad_is_live(x, quad) << quad).sum(),

        ShiftLeft => |x| x.i(0) << x.count(1),
        ShiftRight => |x| x.i(0) >> x.count(1),
        ShiftLeftReversed => |x| x.i(1) << x.count(0),
        ShiftRightReversed => |x| x.i(1) >> x.count(0),
        ShiftOr => |x| x.i(0) << x.count(1) | x.i(2),
        AlignBit => |x| (x.i(0) << 32 | x.i(1)) >> x.count(2),
        AlignByte => |x| (x.i(0) << 32 | x.i(1)) >> (8 * (x.u(2) & 3)),
        Extract => |x| extract(x, x.count(2)),
        ExtractPacked => |x| extract(x, (x.u(1) >> 16 & 127) as u32),
        FieldMask => |x| i128::from(low_bits(x.count(0))) << x.count(1),
        ReverseBits => |x| (x.u(0).reverse_bits() >> (64 - x.ty(0).bits())).into(),
        ClearBit => |x| x.i(1) & !(1 << x.count(0)),
        SetBit => |x| x.i(1) | 1 << x.count(0),
        ReplicateBits => |x| (0..32).map(|bit| ((x.i(0) >> bit & 1) * 3) << (2 * bit)).sum(),
        PackHalvesToBytes => |x| pack(8, |half| U8.saturate(I16.extend(x.u(0) >> (16 * half)))),
        PermuteBytes => |x| (0..4).map(|at| permuted_byte(x, x.u(2) >> (8 * at) & 255) << (8 * at)).sum(),

        CountOnes => |x| x.u(0).count_ones().into(),
        CountZeros => |x| (x.ty(0).bits() - x.u(0).count_ones()).into(),
        CountOnesAdd => |x| i128::from(x.u(0).count_ones()) + x.i(1),
        CountLanesLow => |x| i128::from((x.u(0) & low_bits(x.inputs.lane)).count_ones()) + x.i(1),
        CountLanesHigh => |x| i128::from((x.u(0) & low_bits(x.inputs.lane) >> 32).count_ones()) + x.i(1),
        FindZero => |x| lowest_one(!x.u(0) & x.ty(0).mask()),
        FindOne => |x| lowest_one(x.u(0)),
        CountLeading => |x| {
            let bits = if x.i(0) < 0 { !x.u(0) } else { x.u(0) };
            lowest_one((bits << (64 - x.ty(0).bits())).reverse_bits())
        },

        SadHigh => |x| (distance(x.pairs(8)) << 16) + x.i(2),
        SadMasked => |x| distance(x.pairs(8).filter(|&(_, reference)| reference != 0)) + x.i(2),
        MeanOfBytes => |x| {
            let means = x.pairs(8).zip((0..).step_by(8));
            means.map(|((a, b), at)| ((a + b + (x.i(2) >> at & 1)) >> 1) << at).sum()
        },

        IsBitClear => |x| !x.i(0) >> x.count(1) & 1,
        IsBitSet => |x| x.i(0) >> x.count(1) & 1,
        ShiftByAdd(_) | PackHalves(_) | PackSaturated(_) | PackShifted(_) | Dot(_) | Sad(_) | Compare(_) => {
            with_parameter
        }
    }
}

/// The formulas that carry a parameter, which a plain function cannot capture.
fn with_parameter(x: &Sources) -> i128 {
    use IntegerFormula::*;
    match x.evaluator.formula {
        Compare(orderings) => orderings.contains(Some(x.i(0).cmp(&x.i(1)))).into(),
        ShiftByAdd(count) => (x.i(0) << count) + x.i(1),
        PackHalves(highs) => pack(16, |index| x.i(index) >> (16 * (highs >> index & 1))),
        PackSaturated(ty) => pack(16, |index| ty.saturate(x.i(index))),
        PackShifted(ty) => pack(8, |index| ty.saturate(x.i(index) >> (x.u(2) & 31))),
        Dot(width) => x.pairs(width).map(|(a, b)| a * b).sum::<i128>() + x.i(2),
        Sad(width) => distance(x.pairs(width)) + x.i(2),
        other => unreachable!("{other:?} has no parameter"),
    }
}

/// The low `width` bits of element 1 above those of element 0.
fn pack(width: u32, element: impl Fn(usize) -> i128) -> i128 {
    let mask = i128::from(low_bits(width));
    element(0) & mask | (element(1) & mask) << width
}

/// The first source gives the top bit of a row's number.
fn truth_table(x: &Sources) -> i128 {
    let input = |row: u8, index: usize| if row >> (2 - index) & 1 != 0 { x.u(index) } else { !x.u(index) };
    let rows = (0..8).filter(|row| x.evaluator.truth_table >> row & 1 != 0);
    rows.fold(0, |result, row| result | input(row, 0) & input(row, 1) & input(row, 2)).into()
}

fn quad_is_live(x: &Sources, quad: u32) -> i128 {
    (x.u(0) >> (4 * quad) & 15 != 0).into()
}

fn extract(x: &Sources, width: u32) -> i128 {
    let (field, width) = ((x.i(0) >> x.count(1)) as u64, width.min(64));
    if width != 0 && x.ty(0).is_signed() {
        sign_extend(field, width).into()
    } else {
        (field & low_bits(width)).into()
    }
}

fn lowest_one(bits: u64) -> i128 {
    if bits == 0 { -1 } else { bits.trailing_zeros().into() }
}

fn distance(pairs: impl Iterator<Item = (i128, i128)>) -> i128 {
    pairs.map(|(a, b)| (a - b).abs()).sum()
}

fn permuted_byte(x: &Sources, selector: u64) -> i128 {
    let both = i128::from(x.u(0) << 32 | x.u(1));
    match selector {
        0..8 => both >> (8 * selector) & 255,
        8..12 => (both >> (16 * (selector - 8) + 15) & 1) * 255,
        12 => 0,
        _ => 255,
    }
}
