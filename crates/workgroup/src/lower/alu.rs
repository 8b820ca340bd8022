//! What one lane of an arithmetic instruction computes, with the selections around its formula.

use wavefence_isa::integer::{Evaluator, Inputs, Output};
use wavefence_isa::operation::{
    Arithmetic, FloatFormula, Formula, IntegerFormula, ValueType, low_bits, sign_extend,
};
use wavefence_isa::{Modifier, Modifiers};

use super::native::{self, Native};
use crate::eval::value::{Lanes, hash, other_data};

/// Some bits of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub shift: u8,
    pub width: u8,
    pub extends_sign: bool,
}

/// A source's field and modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Selection {
    pub field: Field,
    /// `abs` clears a bit, and then `neg` flips it.
    pub cleared: u64,
    pub flipped: u64,
}

#[derive(Clone, Copy, Debug)]
enum Function {
    Integer(Evaluator),
    Float(FloatFormula),
    /// Its result is a hash of its inputs.
    Unmodelled,
}

#[derive(Clone, Copy, Debug)]
pub struct Alu {
    function: Function,
    /// The same, in the host's own arithmetic.
    native: Option<Native>,
    /// It takes its sources and its result whole.
    pub is_whole: bool,
    pub arithmetic: Arithmetic,
    pub selections: [Selection; 3],
    /// Where the result goes.
    pub field: Field,
    pub is_scalar: bool,
    /// Its flag is SCC.
    pub sets_scc: bool,
    /// A hash of what it computes, which other instructions may share.
    pub id: u64,
    /// A hash of its formula alone.
    seed: u64,
}

impl Field {
    pub const fn of(shift: u8, width: u8) -> Field {
        Field { shift, width, extends_sign: false }
    }

    fn extend(self, bits: u64) -> u64 {
        match self.extends_sign {
            true => sign_extend(bits, self.width.into()) as u64,
            false => bits & low_bits(self.width.into()),
        }
    }
}

impl Selection {
    pub const WHOLE: Selection = Selection { field: Field::of(0, 64), cleared: 0, flipped: 0 };

    fn pick(&self, bits: u64) -> u64 {
        self.field.extend(bits >> self.field.shift) & !self.cleared ^ self.flipped
    }

    /// The same in each lane, from halves to halves.
    fn pick_all(&self, [low, high]: [&Lanes; 2], mask: u64) -> [Lanes; 2] {
        map_lanes([low, high], |bits| self.pick(bits) & mask)
    }
}

fn map_lanes([low, high]: [&Lanes; 2], function: impl Fn(u64) -> u64) -> [Lanes; 2] {
    let mut out = [[0; 64]; 2];
    for lane in 0..64 {
        let bits = function(u64::from(low[lane]) | u64::from(high[lane]) << 32);
        (out[0][lane], out[1][lane]) = (bits as u32, (bits >> 32) as u32);
    }
    out
}

impl Alu {
    pub fn new(arithmetic: Arithmetic, modifiers: &Modifiers, is_scalar: bool) -> Alu {
        let is_scaled = [Modifier::Clamp, Modifier::Mul, Modifier::Div].iter().any(|&it| modifiers.has(it));
        let function = match arithmetic.formula {
            Formula::Integer(_) => {
                Evaluator::new(&arithmetic, modifiers).map_or(Function::Unmodelled, Function::Integer)
            }
            Formula::Float(formula) if !is_scaled && float(formula, &arithmetic, [0; 3]).is_some() => {
                Function::Float(formula)
            }
            Formula::Float(_) => Function::Unmodelled,
        };
        let field = Field::of(0, arithmetic.result.bits() as u8);
        let native = Native::of(&arithmetic).filter(|_| !is_scaled);
        Alu {
            function,
            native,
            is_whole: true,
            arithmetic,
            selections: [Selection::WHOLE; 3],
            field,
            is_scalar,
            sets_scc: false,
            id: 0,
            seed: super::hash_of(&(arithmetic.formula, arithmetic.result)),
        }
    }

    pub fn is_float(&self) -> bool {
        !matches!(self.function, Function::Integer(_))
    }

    pub fn is_modelled(&self) -> bool {
        !matches!(self.function, Function::Unmodelled)
    }

    pub fn depends_on_lane(&self) -> bool {
        use IntegerFormula::{CountLanesHigh, CountLanesLow};
        matches!(self.arithmetic.formula, Formula::Integer(CountLanesLow | CountLanesHigh))
    }

    fn pick(&self, sources: [u64; 3]) -> [u64; 3] {
        let pick = |index: usize| {
            self.selections[index].pick(sources[index]) & self.arithmetic.sources[index].mask()
        };
        [pick(0), pick(1), pick(2)]
    }

    /// The bits of one source that it reads, in each lane.
    pub fn pick_all(&self, source: usize, halves: &[&Lanes; 6]) -> [Lanes; 2] {
        let halves = [halves[2 * source], halves[2 * source + 1]];
        self.selections[source].pick_all(halves, self.arithmetic.sources[source].mask())
    }

    /// Whether its result has a high half.
    pub fn is_wide(&self) -> bool {
        self.field.shift + self.field.width > 32 || self.field.extends_sign
    }

    fn place(&self, bits: u64) -> u64 {
        self.field.extend(bits) << self.field.shift
    }

    /// The result in its field, and the flag.
    #[inline]
    pub fn apply(&self, sources: [u64; 3], flag: bool, lane: u32) -> (u64, bool) {
        if let (Some(native), Function::Integer(evaluator), true) =
            (&self.native, &self.function, self.is_whole)
        {
            let (inputs, (bits, flag)) = (Inputs { sources, flag, lane }, native.one(sources, flag));
            return (bits, if self.sets_scc { evaluator.scc(inputs, Output { bits, flag }) } else { flag });
        }
        let sources = self.pick(sources);
        let (bits, flag) = match &self.function {
            Function::Integer(evaluator) => {
                let inputs = Inputs { sources, flag, lane };
                let output = evaluator.evaluate(inputs);
                (output.bits, if self.sets_scc { evaluator.scc(inputs, output) } else { output.flag })
            }
            &Function::Float(formula) => {
                float(formula, &self.arithmetic, sources).map_or((0, false), |bits| (bits, bits != 0))
            }
            Function::Unmodelled => {
                let bits = self.hashed(sources);
                (bits, bits & 1 != 0)
            }
        };
        (self.place(bits), flag)
    }

    /// The same for the first `count` of many inputs. Returns their flags.
    pub fn apply_to_all(
        &self,
        inputs: native::Inputs,
        count: usize,
        lane: impl Fn(usize) -> u32,
        out: &mut [Lanes; 2],
    ) -> u64 {
        let (halves, flags) = inputs;
        let wide = |halves: [&Lanes; 2], index: usize| {
            u64::from(halves[0][index]) | u64::from(halves[1][index]) << 32
        };
        let sources = |index| {
            let source = |low: usize| wide([halves[low], halves[low + 1]], index);
            Inputs {
                sources: [source(0), source(2), source(4)],
                flag: flags >> index & 1 != 0,
                lane: lane(index),
            }
        };
        if let Some(native) = self.native.filter(|_| !self.is_whole && !self.sets_scc) {
            let picked = [0, 1, 2].map(|source| {
                (self.selections[source] != Selection::WHOLE).then(|| self.pick_all(source, &halves))
            });
            let half = |index: usize| picked[index / 2].as_ref().map_or(halves[index], |it| &it[index % 2]);
            let flags = native.all((std::array::from_fn(half), flags), out);
            if !self.arithmetic.formula.is_test() {
                *out = map_lanes(out.each_ref(), |bits| self.place(bits));
            }
            return flags;
        }
        if let (Some(native), Function::Integer(evaluator), true) =
            (&self.native, &self.function, self.is_whole)
        {
            let flags = native.all(inputs, out);
            if !self.sets_scc || self.arithmetic.formula.is_test() {
                return flags;
            }
            let output = |index| Output { bits: wide(out.each_ref(), index), flag: flags >> index & 1 != 0 };
            return (0..count).fold(0, |mask, index| {
                mask | u64::from(evaluator.scc(sources(index), output(index))) << index
            });
        }
        (0..count).fold(0, |mask, index| {
            let Inputs { sources, flag, lane } = sources(index);
            let (bits, flag) = self.apply(sources, flag, lane);
            (out[0][index], out[1][index]) = (bits as u32, (bits >> 32) as u32);
            mask | u64::from(flag) << index
        })
    }

    /// The same in the other world, given each input in both.
    pub fn apply_other(&self, [real, other]: [[u64; 3]; 2], flags: [bool; 2], lane: u32) -> (u64, bool) {
        if self.is_modelled() && flags[0] == flags[1] && self.pick(real) == self.pick(other) {
            return self.apply(real, flags[0], lane);
        }
        if self.arithmetic.formula.is_test() {
            // Most data would give the same outcome, and hide that it is data.
            return (0, !self.apply(real, flags[0], lane).1);
        }
        if !self.is_float() {
            return self.apply(other, flags[1], lane);
        }
        // Random bits would soon be infinite or NaN, which makes different values equal.
        let seed = self.hashed(self.pick(other));
        (self.place(u64::from(other_data(seed)) | seed << 32), seed & 2 != 0)
    }

    fn hashed(&self, [a, b, c]: [u64; 3]) -> u64 {
        use FloatFormula::*;
        let commutes = matches!(
            self.arithmetic.formula,
            Formula::Float(Add | Mul | Fma | Min | Max | Minimum | Maximum)
        );
        let [a, b] = if commutes { [a.min(b), a.max(b)] } else { [a, b] };
        hash([self.seed, a, b, c])
    }
}

/// The floating-point operations that integer division is made of, and comparisons. Others give `None`.
fn float(formula: FloatFormula, arithmetic: &Arithmetic, sources: [u64; 3]) -> Option<u64> {
    use FloatFormula::*;
    let number = |index: usize| match arithmetic.sources[index] {
        ValueType::F32 => Some(f64::from(f32::from_bits(sources[index] as u32))),
        ValueType::F64 => Some(f64::from_bits(sources[index])),
        ValueType::F16 | ValueType::BF16 => None,
        integer => Some(integer.extend(sources[index]) as f64),
    };
    let a = number(0)?;
    let result = match formula {
        Add => a + number(1)?,
        Sub => a - number(1)?,
        SubReversed => number(1)? - a,
        Mul => a * number(1)?,
        Fma => a.mul_add(number(1)?, number(2)?),
        Mad => f64::from((a * number(1)?) as f32) + number(2)?,
        Ldexp => a * number(1)?.exp2(),
        Min => a.min(number(1)?),
        Max => a.max(number(1)?),
        Rcp => a.recip(),
        Floor => a.floor(),
        Ceil => a.ceil(),
        Trunc => a.trunc(),
        Convert | FromInteger => a,
        FromByte(index) => (sources[0] >> (8 * index) & 255) as f64,
        ToInteger => return Some(arithmetic.result.saturate(a as i128) as u64),
        Compare(orderings) => return Some(orderings.contains(a.partial_cmp(&number(1)?)).into()),
        _ => return None,
    };
    match arithmetic.result {
        ValueType::F32 => Some((result as f32).to_bits().into()),
        ValueType::F64 => Some(result.to_bits()),
        _ => None,
    }
}
