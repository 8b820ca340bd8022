//! What arithmetic does in one lane. The scalar unit, the vector unit and packed halves share it.
//!
//! A mnemonic is a stem and one or two types: `mad_u64_u32` is `mad`, with a `u64` result and `u32`
//! sources. Each stem is written once, over exact integers or doubles. [`Operation::apply`] then
//! wraps, saturates or rounds, and a carry is an exact result that does not fit.

mod compare;
mod convert;
mod division;
mod float;
mod integer;

pub use float::{max_number, min_number};

use crate::number::{BF16, Mode, Type};

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    formula: Formula,
    pub result: Type,
    pub sources: [Type; 3],
    /// The destination is also the source after the written ones.
    pub accumulates: bool,
    /// It takes a carry or a condition: SCC, or one bit of a lane mask.
    pub reads_flag: bool,
    /// Denormals are flushed whatever the mode says.
    flushes: bool,
    /// `clamp` has a meaning for it, though its formula gives an integer.
    has_clamp: bool,
    /// It copies one of its sources, so `neg` and `abs` act on their top bits whatever their type.
    copies: bool,
    /// The truth table of `bitop3`, the orderings that satisfy a comparison, or a like parameter.
    pub table: u8,
    pub clamp: bool,
    /// The output modifier, as a power of two.
    pub scale: i8,
}

#[derive(Clone, Copy, Debug)]
enum Formula {
    Integer(fn(&Inputs) -> i128),
    Float(fn(&Inputs) -> f64),
    /// A float and a flag.
    Flagged(fn(&Inputs) -> (f64, bool)),
    Test(fn(&Inputs) -> bool),
}

/// What one lane gives to an operation.
pub struct Inputs<'a> {
    pub operation: &'a Operation,
    pub bits: [u64; 3],
    pub flag: bool,
    pub lane: u32,
    pub mode: Mode,
}

/// The parts of a mnemonic, less its unit's prefix.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub stem: &'a str,
    pub result: Type,
    pub source: Type,
}

impl Name<'_> {
    pub fn split(name: &str) -> Option<Name<'_>> {
        let (rest, last) = name.rsplit_once('_')?;
        let source = Type::named(last)?;
        let first = rest.rsplit_once('_').and_then(|(stem, word)| Some((stem, Type::named(word)?)));
        let (stem, result) = first.unwrap_or((rest, source));
        Some(Name { stem, result, source })
    }

    fn with(self, formula: Formula) -> Operation {
        Operation {
            formula,
            result: self.result,
            sources: [self.source; 3],
            accumulates: false,
            reads_flag: false,
            flushes: false,
            has_clamp: false,
            copies: false,
            table: 0,
            clamp: false,
            scale: 0,
        }
    }

    fn integer(self, formula: fn(&Inputs) -> i128) -> Operation {
        self.with(Formula::Integer(formula))
    }

    fn float(self, formula: fn(&Inputs) -> f64) -> Operation {
        self.with(Formula::Float(formula))
    }
}

impl Operation {
    /// Takes a mnemonic without its `v_`, `s_`, `v_pk_` or `v_dual_`.
    pub fn named(name: &str) -> Option<Operation> {
        let Some(name) = Name::split(name) else { return convert::from_byte(name) };
        let by_type = if name.source.is_float() { float::named } else { integer::named };
        compare::named(name).or_else(|| convert::named(name)).or_else(|| by_type(name))
    }

    pub fn is_test(&self) -> bool {
        matches!(self.formula, Formula::Test(_))
    }

    pub fn takes_clamp(&self) -> bool {
        self.has_clamp || matches!(self.formula, Formula::Float(_) | Formula::Flagged(_))
    }

    pub fn takes_scale(&self) -> bool {
        matches!(self.formula, Formula::Float(_) | Formula::Flagged(_)) && self.result != BF16
    }

    /// Whether `neg` and `abs` have a meaning for a source.
    pub fn takes_sign(&self, index: usize) -> bool {
        self.copies || self.sources[index].is_float()
    }

    /// The bits of the result, and its flag: a carry, an overflow or the outcome of a test.
    pub fn apply(&self, bits: [u64; 3], flag: bool, lane: u32, mode: Mode) -> (u64, bool) {
        let mode = if self.flushes { Mode(mode.0 & !Mode::DENORMALS) } else { mode };
        let inputs = Inputs { operation: self, bits, flag, lane, mode };
        match self.formula {
            Formula::Integer(formula) => {
                let exact = formula(&inputs);
                let nearest = self.result.saturate(exact);
                (if self.clamp { nearest } else { exact } as u64 & self.result.mask(), nearest != exact)
            }
            Formula::Float(formula) => (inputs.finish(formula(&inputs)), false),
            Formula::Flagged(formula) => {
                let (value, flag) = formula(&inputs);
                (inputs.finish(value), flag)
            }
            Formula::Test(formula) => (0, formula(&inputs)),
        }
    }

    fn source(mut self, index: usize, ty: Type) -> Operation {
        self.sources[index] = ty;
        self
    }

    fn giving(self, result: Type) -> Operation {
        Operation { result, ..self }
    }

    fn accumulating(self) -> Operation {
        Operation { accumulates: true, ..self }
    }

    fn clamping(self, has_clamp: bool) -> Operation {
        Operation { has_clamp, ..self }
    }

    fn copying(self) -> Operation {
        Operation { copies: true, ..self }
    }

    fn with_flag(self) -> Operation {
        Operation { reads_flag: true, ..self }
    }

    /// The single-precision forms of some operations have no hardware for denormals.
    fn flushing(self, flushes: bool) -> Operation {
        Operation { flushes, ..self }
    }

    fn with_table(self, table: u8) -> Operation {
        Operation { table, ..self }
    }
}

impl Inputs<'_> {
    fn ty(&self, index: usize) -> Type {
        self.operation.sources[index]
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

    /// A source as a shift count or a bit position, of which the hardware reads only the low bits.
    fn count(&self, index: usize) -> u32 {
        self.bits[index] as u32 & (self.operation.result.bits() - 1)
    }

    /// Applies the output modifiers and rounds.
    fn finish(&self, mut value: f64) -> u64 {
        let Operation { result, scale, .. } = *self.operation;
        if value.is_nan() {
            // The host's choice among NaNs must not show.
            let sources = (0..3).filter(|&index| self.ty(index).is_float()).map(|index| self.f(index));
            value = sources.chain([f64::NAN.abs()]).find(|source| source.is_nan()).unwrap_or(value);
        }
        // The hardware ignores the output modifier in IEEE mode, and where results may be denormal.
        if scale != 0 && !self.mode.has(Mode::IEEE) && self.mode.flushes_results(result) {
            value = value * crate::number::power_of_two(scale.into()) + 0.0;
        }
        self.mode.write(result, self.clamped(value))
    }

    fn clamped(&self, value: f64) -> f64 {
        match self.operation.clamp && (!value.is_nan() || self.mode.has(Mode::DX10_CLAMP)) {
            true if value > 0.0 => value.min(1.0),
            true => 0.0,
            false => value,
        }
    }
}
