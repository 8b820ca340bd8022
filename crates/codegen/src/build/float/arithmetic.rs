//! Sums, products, extremes and whole numbers.

use smallvec::SmallVec;
use wavefence_ir::Flags;
use wavefence_ir::FloatKind::{self, BFloat, Double, Half};
use wavefence_ir::FloatPredicate::{Oeq, Oge, Ogt, Olt, Ord};
use wavefence_isa::{Feature, Modifier, Modifiers, Opcode};

use super::{Float, Math, Row, SINGLE, row};
use crate::abi::Modes;
use crate::build::halves::set;
use crate::build::word::Origin;
use crate::build::{Source, Word, op};

/// An operation whose operands and result are of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Negate,
    Abs,
    CopySign,
    Add,
    Sub,
    Mul,
    Fma,
    /// With one rounding or two, whichever is faster.
    MulAdd,
    Div,
    Rem,
    /// These two pass over a NaN.
    MinNum,
    MaxNum,
    Minimum,
    Maximum,
    Canonicalize,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Round,
    Sqrt,
    Exp,
    Exp2,
    Exp10,
    Log,
    Log2,
    Log10,
    Sin,
    Cos,
    Pow,
}

use FloatOp::*;

const ADD: Row =
    row!(v_add_f16 v_add_f32 v_add_f64, s_add_f16 s_add_f32, v_pk_add_f16 v_pk_add_f32 v_pk_add_bf16);
const SUB: Row = row!(v_sub_f16 v_sub_f32, s_sub_f16 s_sub_f32);
const MUL: Row =
    row!(v_mul_f16 v_mul_f32 v_mul_f64, s_mul_f16 s_mul_f32, v_pk_mul_f16 v_pk_mul_f32 v_pk_mul_bf16);
const FMA: Row =
    row!(v_fma_f16 v_fma_f32 v_fma_f64, s_fmac_f16 s_fmac_f32, v_pk_fma_f16 v_pk_fma_f32 v_pk_fma_bf16);
const MAD: Row = row!(v_mad_f16 v_mad_f32);
const MIN: Row = row!(v_min_f16 v_min_f32 v_min_f64, s_min_f16 s_min_f32, v_pk_min_f16);
const MAX: Row = row!(v_max_f16 v_max_f32 v_max_f64, s_max_f16 s_max_f32, v_pk_max_f16);

impl FloatOp {
    /// The instructions that a type needs, to do without widening.
    fn row(self) -> Option<Row> {
        Some(match self {
            Add | Sub => ADD,
            Mul | Canonicalize => MUL,
            Fma | MulAdd => FMA,
            MinNum => MIN,
            MaxNum => MAX,
            Minimum => {
                row!(v_minimum_f16 v_minimum_f32 v_minimum_f64, s_minimum_f16 s_minimum_f32, v_pk_minimum_f16)
            }
            Maximum => {
                row!(v_maximum_f16 v_maximum_f32 v_maximum_f64, s_maximum_f16 s_maximum_f32, v_pk_maximum_f16)
            }
            Floor => row!(v_floor_f16 v_floor_f32 v_floor_f64, s_floor_f16 s_floor_f32),
            Ceil => row!(v_ceil_f16 v_ceil_f32 v_ceil_f64, s_ceil_f16 s_ceil_f32),
            Trunc | Round => row!(v_trunc_f16 v_trunc_f32 v_trunc_f64, s_trunc_f16 s_trunc_f32),
            RoundEven => row!(v_rndne_f16 v_rndne_f32 v_rndne_f64, s_rndne_f16 s_rndne_f32),
            Sqrt => row!(v_sqrt_f16 v_sqrt_f32, v_s_sqrt_f16 v_s_sqrt_f32),
            Exp2 => row!(v_exp_f16 v_exp_f32, v_s_exp_f16 v_s_exp_f32),
            Log2 => row!(v_log_f16 v_log_f32, v_s_log_f16 v_s_log_f32),
            _ => return None,
        })
    }

    /// Whether the hardware gives only an estimate of it, and none for doubles.
    pub fn is_transcendental(self) -> bool {
        matches!(self, Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Sin | Cos | Pow)
    }

    /// Whether its result is a value of any type that its operands are of.
    fn is_exact(self) -> bool {
        matches!(self, Rem | MinNum | MaxNum | Minimum | Maximum | Canonicalize)
            || matches!(self, Floor | Ceil | Trunc | RoundEven | Round)
    }

    /// The same for operands that are no NaNs.
    fn on_numbers(self) -> FloatOp {
        match self {
            Minimum => MinNum,
            Maximum => MaxNum,
            other => other,
        }
    }
}

impl<'b> Math<'_, 'b> {
    /// Whether [`Math::compute`] does better on these operands as pairs than on each half.
    pub fn prefers_pairs(&mut self, op: FloatOp, kind: FloatKind, operands: &[&[Word]]) -> bool {
        if matches!(op, Negate | Abs | CopySign) {
            return kind.bits() == 16;
        }
        let has_row = |math: &mut Self, op: FloatOp| {
            op.row().is_some_and(|row| {
                let is_scalar = math.pick(row.scalar, kind).is_some()
                    && operands.iter().all(|words| math.b.is_scalar(words));
                math.pick_packed(row, kind).is_some() && !(is_scalar && kind == SINGLE)
            })
        };
        has_row(self, op) || (self.allows(Flags::NNAN) && has_row(self, op.on_numbers()))
    }

    pub fn compute(&mut self, op: FloatOp, operands: &[Float]) -> Float {
        let [x, y, z] = [0, 1, 2].map(|index| operands[index.min(operands.len() - 1)]);
        let has_instruction = op.row().is_some_and(|row| self.has(row, x));
        let is_native = has_instruction
            || !x.is_narrow()
            || matches!(op, Negate | Abs | CopySign)
            || (matches!(op, Minimum | Maximum | Div) && self.has(MIN, x));
        match op {
            Fma if !is_native && !self.allows(Flags::AFN) => self.narrow_fma(x, y, z),
            _ if !is_native => {
                let wide: SmallVec<[Float; 3]> = operands.iter().map(|&x| self.convert(x, SINGLE)).collect();
                let result = if op.is_transcendental() || op == Sqrt {
                    self.roughly(x.kind).compute(op, &wide)
                } else {
                    self.compute(op, &wide)
                };
                if op.is_exact() { self.narrow_exactly(result, x.kind) } else { self.convert(result, x.kind) }
            }
            Negate => -x,
            Abs => x.abs(),
            CopySign => self.copy_sign(x, y),
            Add => self.add(x, y),
            Sub => self.add(x, -y),
            Mul => self.mul(x, y),
            Fma => self.fma(x, y, z),
            MulAdd if self.has_exact_mad(x) && self.pick_scalar(FMA, operands).is_none() => {
                self.mixed(op!(v_mad_mix_f32), [x, y, z]).unwrap_or_else(|| self.apply(MAD, operands))
            }
            MulAdd if self.has_fast_fma(x.kind) => self.fma(x, y, z),
            MulAdd => {
                let product = self.mul(x, y);
                self.add(product, z)
            }
            Div => self.divide(x, y),
            Rem => self.remainder(x, y),
            MinNum | MaxNum => {
                let [x, y] = [x, y].map(|operand| self.quiet(operand));
                self.extreme(op, x, y)
            }
            Minimum | Maximum if has_instruction => self.commutative(op.row().expect("it has one"), x, y),
            Minimum | Maximum => {
                let extreme = self.extreme(op.on_numbers(), x, y);
                if self.allows(Flags::NNAN) {
                    return extreme;
                }
                let are_numbers = self.compare(Ord, x, y);
                self.select(are_numbers, extreme, x.like(f64::NAN))
            }
            Canonicalize => self.canonicalize(x),
            Floor | Ceil | Trunc | RoundEven => self.whole(op, x),
            Round => {
                let whole = self.whole(Trunc, x);
                let fraction = self.add(x, -whole);
                let is_far = self.compare(Oge, fraction.abs(), x.like(0.5));
                let step = self.select(is_far, x.like(1.0), x.like(0.0));
                let step = self.copy_sign(step, x);
                self.add(whole, step)
            }
            Sqrt => self.square_root(x),
            Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Sin | Cos | Pow => self.elementary(op, x, y),
        }
    }

    /// The hardware's instruction for an operation, as it is.
    pub(super) fn native(&mut self, op: FloatOp, x: Float) -> Float {
        self.apply(op.row().expect("it has an instruction"), &[x])
    }

    /// For an estimate that is rounded to a narrow type afterwards. No half is a denormal float.
    fn roughly(&mut self, kind: FloatKind) -> Math<'_, 'b> {
        let modes = if kind == Half { Modes { denormals_32: 0, ..self.modes } } else { self.modes };
        Math { b: self.b, modes, flags: self.flags, tolerance: f32::INFINITY }
    }

    pub(super) fn add(&mut self, x: Float, y: Float) -> Float {
        let (x, y) = if x.is_negated() { (y, x) } else { (x, y) };
        if y.is_negated() && y.value().is_none() && self.has(SUB, x) {
            return self.apply(SUB, &[x, -y]);
        }
        self.commutative(ADD, x, y)
    }

    pub(super) fn mul(&mut self, x: Float, y: Float) -> Float {
        self.commutative(MUL, x, y)
    }

    pub(super) fn fma(&mut self, x: Float, y: Float, z: Float) -> Float {
        self.mixed(op!(v_fma_mix_f32), [x, y, z]).unwrap_or_else(|| self.apply(FMA, &[x, y, z]))
    }

    /// `v_fma_mix_f32` and `v_mad_mix_f32` read halves as they are, which saves the instructions that widen them.
    fn mixed(&mut self, opcode: Opcode, operands: [Float; 3]) -> Option<Float> {
        let half_of = |x: Float| match self.b.origin(x.words[0]) {
            Origin::Widened { from } if x.kind == SINGLE && !x.is_pair => Some(Word::Reg(from)),
            _ => None,
        };
        let halves = operands.map(half_of);
        if halves == [None; 3] || !self.b.offers(opcode) || self.pick_scalar(FMA, &operands).is_some() {
            return None;
        }
        let (mut sources, mut are_high, mut are_halves) = (SmallVec::<[Source; 3]>::new(), 0, 0);
        for (index, (x, half)) in operands.into_iter().zip(halves).enumerate() {
            let whole = half.and_then(|half| self.b.high_half_of(half));
            are_halves |= i64::from(half.is_some()) << index;
            are_high |= i64::from(whole.is_some()) << index;
            // A constant here would be read as a half.
            let mut word = whole.or(half).unwrap_or(x.words[0]);
            if word.unit().is_none() {
                word = Word::Reg(self.b.tuple(&[word], crate::code::Bank::Scalar).first);
            }
            sources.push(Source { modifiers: x.sign, ..word.into() });
        }
        let mut modifiers = Modifiers::NONE;
        set(&mut modifiers, Modifier::OpSelHi, are_halves);
        if are_high != 0 {
            set(&mut modifiers, Modifier::OpSel, are_high);
        }
        let words = self.b.alu_with(opcode, &sources, modifiers);
        Some(self.rounded(Float::new(SINGLE, false, &words)))
    }

    /// Rounding the result of a float's fma again would miss where it falls on a tie.
    fn narrow_fma(&mut self, x: Float, y: Float, z: Float) -> Float {
        let singles = [x, y, z].map(|operand| self.convert(operand, SINGLE));
        let [a, b, c] = singles.map(|operand| self.convert(operand, Double));
        if x.kind == Half {
            let sum = self.fma(a, b, c);
            return self.convert(sum, Half);
        }
        let sum = self.fma(singles[0], singles[1], singles[2]);
        let wide = self.convert(sum, Double);
        let rest = self.fma(a, b, -wide);
        // The sum is too great by `-rest - c`, which has the right sign wherever a tie is near.
        let odd = self.round_to_odd(sum, c, -rest);
        self.convert(odd, BFloat)
    }

    pub fn has_fast_fma(&mut self, kind: FloatKind) -> bool {
        match kind {
            Double => true,
            Half => self.pick(FMA.vector, Half).is_some(),
            _ => self.b.has(Feature::FastFmaf) || self.b.target.has_full_rate_fma(),
        }
    }

    /// Whether `v_mad` gives just what a product and a sum give. It has no denormals.
    fn has_exact_mad(&mut self, x: Float) -> bool {
        !x.is_pair && self.fuses_exactly(x.kind)
    }

    pub fn fuses_exactly(&mut self, kind: FloatKind) -> bool {
        self.flushes(kind) && self.pick(MAD.vector, kind).is_some()
    }

    /// In IEEE mode, `v_min` and `v_max` pass over a NaN only if it is quiet.
    fn quiet(&mut self, x: Float) -> Float {
        let signals = self.modes.ieee && !self.b.has(Feature::IeeeMinimumMaximumInsts);
        if signals && !self.allows(Flags::NNAN) { self.canonicalize(x) } else { x }
    }

    fn extreme(&mut self, op: FloatOp, x: Float, y: Float) -> Float {
        let is_canonical = self.max_canonicalizes() || (self.is_canonical(x) && self.is_canonical(y));
        let (row, is_greater) = (if op == MinNum { MIN } else { MAX }, op == MaxNum);
        let is_simple = !x.is_pair && x.len() == 1 && self.pick_scalar(row, &[x, y]).is_none();
        let mut orders = [(x, y), (y, x)].into_iter().filter(|_| is_simple);
        let of_three = orders.find_map(|(inner, z)| self.extreme_of_three(is_greater, inner, z));
        let result = of_three.unwrap_or_else(|| self.commutative(row, x, y));
        if !is_canonical {
            result.plain().iter().for_each(|&word| _ = self.b.with_origin(word, Origin::Unknown));
        } else if is_simple && of_three.is_none() {
            let (first, operands) = (self.b.packed.len() as u32, [x, y].map(|it| self.words(it)[0]));
            self.b.packed.extend(operands);
            self.b.with_origin(result.words[0], Origin::Extreme { first, kind: x.kind, is_greater });
        }
        result
    }

    /// Where `inner` is itself an extreme of two: one of three, or the middle one between two constants.
    fn extreme_of_three(&mut self, is_greater: bool, inner: Float, z: Float) -> Option<Float> {
        let Origin::Extreme { first, kind, is_greater: was_greater } = self.b.origin(inner.words[0]) else {
            return None;
        };
        let [x, y] = [0, 1].map(|index| self.read(kind, &[self.b.packed[first as usize + index]]));
        let row = match (was_greater, is_greater) {
            (true, true) => row!(v_max3_f16 v_max3_f32),
            (false, false) => row!(v_min3_f16 v_min3_f32),
            (true, false) if y.value()? < z.value()? => row!(v_med3_f16 v_med3_f32),
            _ => return None,
        };
        (kind == inner.kind && inner.sign.is_empty() && self.has(row, x)).then(|| self.apply(row, &[x, y, z]))
    }

    /// Before gfx9 `v_max` flushes no denormal, and outside IEEE mode it makes no NaN quiet.
    fn max_canonicalizes(&self) -> bool {
        self.b.target.max_flushes_denormals()
            && (self.modes.ieee || self.b.has(Feature::IeeeMinimumMaximumInsts))
    }

    fn canonicalize(&mut self, x: Float) -> Float {
        match () {
            _ if self.is_canonical(x) => x,
            _ if self.max_canonicalizes() && self.has(MAX, x) => self.apply(MAX, &[x, x]),
            _ => self.mul(x.like(1.0), x),
        }
    }

    /// `sign` may be of another type.
    pub fn copy_sign(&mut self, x: Float, sign: Float) -> Float {
        if let Some(value) = sign.value() {
            return if value.is_sign_negative() { -x.abs() } else { x.abs() };
        }
        let (bits, top) = x.sign_bits();
        let (sign, mut result) = (self.words(sign)[top], Float::new(x.kind, x.is_pair, x.plain()));
        let rest = if bits == 0x8000 { 0x7fff } else { !bits };
        result.words[top] = self.b.blend(Word::Const(rest), x.words[top], sign);
        result
    }

    /// What `trunc` drops, with the sign of `x`. An infinity has none.
    pub fn fraction(&mut self, x: Float) -> Float {
        let whole = self.compute(Trunc, &[x]);
        let (rest, is_whole) = (self.compute(Sub, &[x, whole]), self.compare(Oeq, x, whole));
        let rest = self.select(is_whole, x.like(0.0), rest);
        self.copy_sign(rest, x)
    }

    /// Rounds to a whole number. gfx6 has no instruction that does it to a double.
    pub(super) fn whole(&mut self, op: FloatOp, x: Float) -> Float {
        if op.row().is_some_and(|row| self.has(row, x)) {
            return self.native(op, x);
        }
        // A sum from 2^52 up has no bits left for a fraction.
        let great = x.like(2f64.powi(52));
        let sum = self.add(x.abs(), great);
        let nearest = self.add(sum, -great);
        let is_small = self.compare(Olt, x.abs(), great);
        let mut whole = self.select(is_small, nearest, x);
        if op != RoundEven {
            let (signed, x) =
                if op == Trunc { (whole.abs(), x.abs()) } else { (self.copy_sign(whole, x), x) };
            let is_past = self.compare(if op == Ceil { Olt } else { Ogt }, signed, x);
            let step = self.select(is_past, x.like(if op == Ceil { 1.0 } else { -1.0 }), x.like(0.0));
            whole = self.add(signed, step);
        }
        self.copy_sign(whole, x)
    }
}
