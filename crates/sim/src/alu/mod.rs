//! What arithmetic does in one lane. The scalar unit, the vector unit and packed halves share it.
//!
//! Integers are left to [`wavefence_isa::integer`]. Each float formula is written once, over doubles, and then rounded.

mod convert;
mod division;
mod float;

pub use float::{max_number, min_number};
use wavefence_isa::Modifier;
use wavefence_isa::integer::{self, Evaluator, Output};
use wavefence_isa::operation::ValueType::{self, BF16, F32};
use wavefence_isa::operation::{Arithmetic, FloatFormula, Formula};

use crate::number::{FloatFormat, Mode, power_of_two};
use crate::wave::Decoder;

/// An operation with its instruction's output modifiers.
#[derive(Clone, Copy, Debug)]
pub enum Alu {
    Integer(Evaluator),
    Float(FloatEvaluator),
}

#[derive(Clone, Copy, Debug)]
pub struct FloatEvaluator {
    function: Function,
    formula: FloatFormula,
    result: ValueType,
    sources: [ValueType; 3],
    /// Denormals are flushed whatever the mode says.
    flushes: bool,
    clamps: bool,
    /// The output modifier, as a power of two.
    scale: i8,
}

#[derive(Clone, Copy, Debug)]
enum Function {
    /// Gives a value that is yet to be rounded.
    Value(fn(&Sources) -> f64),
    /// Gives such a value and a flag.
    Flagged(fn(&Sources) -> (f64, bool)),
    /// Gives the bits of the result.
    Bits(fn(&Sources) -> i128),
    Test(fn(&Sources) -> bool),
}

/// What one lane gives to a float formula.
struct Sources<'a> {
    evaluator: &'a FloatEvaluator,
    bits: [u64; 3],
    flag: bool,
    mode: Mode,
}

impl Alu {
    /// Takes the modifiers that the operation has a meaning for.
    pub fn decode(d: &Decoder, arithmetic: &Arithmetic) -> Alu {
        match arithmetic.formula {
            Formula::Integer(_) => {
                let evaluator =
                    Evaluator::new(arithmetic, d.inst.modifiers).expect("the formula is on integers");
                d.allow(Modifier::Bitop3);
                if evaluator.takes_clamp() {
                    d.allow(Modifier::Clamp);
                }
                Alu::Integer(evaluator)
            }
            Formula::Float(formula) => Alu::Float(FloatEvaluator::decode(d, formula, arithmetic)),
        }
    }

    pub fn evaluate(&self, inputs: integer::Inputs, mode: Mode) -> Output {
        match self {
            Alu::Integer(evaluator) => evaluator.evaluate(inputs),
            Alu::Float(evaluator) => evaluator.evaluate(inputs, mode),
        }
    }
}

impl FloatEvaluator {
    fn decode(d: &Decoder, formula: FloatFormula, arithmetic: &Arithmetic) -> FloatEvaluator {
        use FloatFormula::*;
        let (function, Arithmetic { result, sources, .. }) = (float::function(formula), *arithmetic);
        let is_rounded = matches!(function, Function::Value(_) | Function::Flagged(_));
        // A conversion to an integer saturates in any case. Its `clamp` only turns on an exception.
        let takes_clamp = is_rounded || matches!(formula, ToInteger | Pack(_) | PackTowardZero(_));
        let log = |modifier| d.value(modifier).unwrap_or(1).max(1).ilog2() as i8;
        FloatEvaluator {
            function,
            formula,
            result,
            sources,
            // These have no hardware for denormals.
            flushes: match formula {
                Mad | MadLegacy => true,
                Rcp | Rsq | Sqrt | Exp2 | Log2 => sources[0] == F32,
                _ => false,
            },
            clamps: takes_clamp && d.has(Modifier::Clamp),
            scale: if is_rounded && result != BF16 { log(Modifier::Mul) - log(Modifier::Div) } else { 0 },
        }
    }

    fn evaluate(&self, inputs: integer::Inputs, mode: Mode) -> Output {
        let mode = if self.flushes { Mode(mode.0 & !Mode::DENORMALS) } else { mode };
        let x = Sources { evaluator: self, bits: inputs.sources, flag: inputs.flag, mode };
        match self.function {
            Function::Value(function) => Output { bits: x.finish(function(&x)), flag: false },
            Function::Flagged(function) => {
                let (value, flag) = function(&x);
                Output { bits: x.finish(value), flag }
            }
            Function::Bits(function) => {
                Output { bits: function(&x) as u64 & self.result.mask(), flag: false }
            }
            Function::Test(function) => Output { bits: 0, flag: function(&x) },
        }
    }
}

impl Sources<'_> {
    fn ty(&self, index: usize) -> ValueType {
        self.evaluator.sources[index]
    }

    /// The type of each half of a packed result, or of the packed sources of a dot product.
    fn element(&self) -> ValueType {
        use FloatFormula::*;
        match self.evaluator.formula {
            Dot(ty) | Pack(ty) | PackTowardZero(ty) | PackIntegers(ty) | PackNormalized(ty) => ty,
            _ => self.evaluator.result,
        }
    }

    /// A source as the integer that its type makes it.
    fn i(&self, index: usize) -> i128 {
        self.ty(index).extend(self.bits[index])
    }

    /// The bits of a source.
    fn u(&self, index: usize) -> u64 {
        self.bits[index] & self.ty(index).mask()
    }

    /// A source as a float.
    fn f(&self, index: usize) -> f64 {
        self.mode.read(self.ty(index), self.u(index))
    }

    /// Applies the output modifiers and rounds.
    fn finish(&self, mut value: f64) -> u64 {
        let FloatEvaluator { result, scale, .. } = *self.evaluator;
        if value.is_nan() {
            // The host's choice among NaNs must not show.
            let sources = (0..3).filter(|&index| self.ty(index).is_float()).map(|index| self.f(index));
            value = sources.chain([f64::NAN.abs()]).find(|source| source.is_nan()).unwrap_or(value);
        }
        // The hardware ignores the output modifier in IEEE mode, and where results may be denormal.
        if scale != 0 && !self.mode.has(Mode::IEEE) && self.mode.flushes_results(result) {
            value = value * power_of_two(scale.into()) + 0.0;
        }
        self.mode.write(result, self.clamped(value))
    }

    fn clamped(&self, value: f64) -> f64 {
        match self.evaluator.clamps && (!value.is_nan() || self.mode.has(Mode::DX10_CLAMP)) {
            true if value > 0.0 => value.min(1.0),
            true => 0.0,
            false => value,
        }
    }

    /// The number of the first source's class: the two kinds of NaN, then those from negative infinity up.
    /// Nothing is flushed.
    fn class(&self) -> u32 {
        let (ty, value) = (self.ty(0), self.ty(0).widen(self.u(0)));
        if value.is_nan() {
            return (!ty.is_signalling(self.u(0))).into();
        }
        let thresholds = [value != 0.0, value.abs() >= ty.smallest_normal(), value.is_infinite()];
        let size: u32 = thresholds.into_iter().map(u32::from).sum();
        if value.is_sign_negative() { 5 - size } else { 6 + size }
    }
}
