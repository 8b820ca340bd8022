//! The commonest integer operations, in the host's own arithmetic. A pass over a wave's lanes is then a loop that the
//! compiler vectorizes. They define nothing: a test holds each equal to [`wavefence_isa::integer::Evaluator`].

use std::cmp::Ordering;

use wavefence_isa::operation::{Arithmetic, Formula, IntegerFormula, ValueType};

use crate::eval::value::{Lanes, gathered, spread};

/// The halves of three sources, and a flag for each lane.
pub type Inputs<'a> = ([&'a Lanes; 6], u64);

/// The result and the flag, which is right only for a carry or a comparison.
type Output = (u64, bool);

#[derive(Clone, Copy, Debug)]
pub struct Native {
    one: fn([u64; 3], bool, u8) -> Output,
    all: fn(Inputs, u8, &mut [Lanes; 2]) -> u64,
    /// Of a comparison, a bit each for less, equal and greater.
    orderings: u8,
}

macro_rules! native {
    ($ty:ty, |$a:pat_param, $b:pat_param, $c:pat_param, $flag:pat_param, $orderings:pat_param| $body:expr) => {{
        #[inline(always)]
        fn one(sources: [u64; 3], $flag: bool, $orderings: u8) -> Output {
            let ($a, $b, $c) = (sources[0] as $ty, sources[1] as $ty, sources[2] as $ty);
            let (bits, flag): ($ty, bool) = $body;
            (bits as u64 & u64::MAX >> (64 - <$ty>::BITS), flag)
        }
        Native { one, all: |inputs, orderings, out| each_lane(inputs, orderings, out, one), orderings: 0 }
    }};
    ($ty:ty, |$a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
        native!($ty, |$a, $b, $c, _, _| ($body, false))
    };
}

macro_rules! comparison {
    ($ty:ty) => {
        native!($ty, |a, b, _, _, orderings| {
            let holds = |bit: u8, is: bool| is & (orderings >> bit & 1 != 0);
            (0, holds(0, a < b) | holds(1, a == b) | holds(2, a > b))
        })
    };
}

#[inline(always)]
fn each_lane(
    (halves, flags): Inputs,
    orderings: u8,
    [low, high]: &mut [Lanes; 2],
    one: impl Fn([u64; 3], bool, u8) -> Output,
) -> u64 {
    let (flags, mut results) = (spread(flags), [0; 64]);
    for lane in 0..64 {
        let source = |index: usize| u64::from(halves[index][lane]) | u64::from(halves[index + 1][lane]) << 32;
        let (bits, flag) = one([source(0), source(2), source(4)], flags[lane] != 0, orderings);
        (low[lane], high[lane], results[lane]) = (bits as u32, (bits >> 32) as u32, flag.into());
    }
    gathered(&results)
}

impl Native {
    pub fn one(&self, sources: [u64; 3], flag: bool) -> Output {
        (self.one)(sources, flag, self.orderings)
    }

    /// Fills the halves of the result, and returns the flags.
    pub fn all(&self, inputs: Inputs, out: &mut [Lanes; 2]) -> u64 {
        (self.all)(inputs, self.orderings, out)
    }

    /// For an instruction with no modifier.
    #[allow(clippy::unnecessary_cast, reason = "the macro casts to each width")]
    pub fn of(arithmetic: &Arithmetic) -> Option<Native> {
        use IntegerFormula::*;
        use ValueType::{I16, I32, I64, U16, U24, U32, U64};
        let Formula::Integer(formula) = arithmetic.formula else { return None };
        Some(match (formula, arithmetic.result, arithmetic.sources) {
            (Compare(orderings), _, [ty, other, _]) if ty == other => {
                let bit = |it: Ordering| u8::from(orderings.contains(Some(it))) << (it as i8 + 1);
                let native = match ty {
                    U16 => comparison!(u16),
                    I16 => comparison!(i16),
                    U32 => comparison!(u32),
                    I32 => comparison!(i32),
                    U64 => comparison!(u64),
                    I64 => comparison!(i64),
                    _ => return None,
                };
                Native {
                    orderings: bit(Ordering::Less) | bit(Ordering::Equal) | bit(Ordering::Greater),
                    ..native
                }
            }
            (_, U32, [U32, U32, U32]) => match formula {
                Add => native!(u32, |a, b, _, _, _| a.overflowing_add(b)),
                Sub => native!(u32, |a, b, _, _, _| a.overflowing_sub(b)),
                SubReversed => native!(u32, |a, b, _, _, _| b.overflowing_sub(a)),
                AddCarry => native!(u32, |a, b, _, carry, _| a.carrying_add(b, carry)),
                SubBorrow => native!(u32, |a, b, _, borrow, _| a.borrowing_sub(b, borrow)),
                Add3 => native!(u32, |a, b, c| a.wrapping_add(b).wrapping_add(c)),
                ShiftAdd => native!(u32, |a, b, c| a.wrapping_shl(b).wrapping_add(c)),
                AddShift => native!(u32, |a, b, c| a.wrapping_add(b).wrapping_shl(c)),
                Mul => native!(u32, |a, b, _| a.wrapping_mul(b)),
                MulHigh => native!(u32, |a, b, _| ((u64::from(a) * u64::from(b)) >> 32) as u32),
                Min => native!(u32, |a, b, _| a.min(b)),
                Max => native!(u32, |a, b, _| a.max(b)),
                Move => native!(u32, |a, _, _| a),
                SelectSecond => native!(u32, |a, b, _, flag, _| (if flag { b } else { a }, false)),
                SelectFirst => native!(u32, |a, b, _, flag, _| (if flag { a } else { b }, false)),
                And => native!(u32, |a, b, _| a & b),
                AndNot => native!(u32, |a, b, _| a & !b),
                Or => native!(u32, |a, b, _| a | b),
                Xor => native!(u32, |a, b, _| a ^ b),
                Not => native!(u32, |a, _, _| !a),
                BitSelect => native!(u32, |a, b, c| a & b | !a & c),
                CountOnesAdd => native!(u32, |a, b, _| a.count_ones().wrapping_add(b)),
                Or3 => native!(u32, |a, b, c| a | b | c),
                AndOr => native!(u32, |a, b, c| a & b | c),
                ShiftLeft => native!(u32, |a, b, _| a.wrapping_shl(b)),
                ShiftRight => native!(u32, |a, b, _| a.wrapping_shr(b)),
                ShiftLeftReversed => native!(u32, |a, b, _| b.wrapping_shl(a)),
                ShiftRightReversed => native!(u32, |a, b, _| b.wrapping_shr(a)),
                ShiftOr => native!(u32, |a, b, c| a.wrapping_shl(b) | c),
                Extract => native!(u32, |a, b, c| a.wrapping_shr(b) & !u32::MAX.wrapping_shl(c)),
                _ => return None,
            },
            (_, U16, [U16, U16, _]) => match formula {
                Add => native!(u16, |a, b, _, _, _| a.overflowing_add(b)),
                Sub => native!(u16, |a, b, _, _, _| a.overflowing_sub(b)),
                Mul => native!(u16, |a, b, _| a.wrapping_mul(b)),
                ShiftLeftReversed => native!(u16, |a, b, _| b.wrapping_shl(a.into())),
                ShiftRightReversed => native!(u16, |a, b, _| b.wrapping_shr(a.into())),
                _ => return None,
            },
            (Add, I32, [I32, I32, _]) => native!(i32, |a, b, _, _, _| a.overflowing_add(b)),
            (Sub, I32, [I32, I32, _]) => native!(i32, |a, b, _, _, _| a.overflowing_sub(b)),
            (Mul, I32, [I32, I32, _]) => native!(i32, |a, b, _| a.wrapping_mul(b)),
            (Min, I32, [I32, I32, _]) => native!(i32, |a, b, _| a.min(b)),
            (Max, I32, [I32, I32, _]) => native!(i32, |a, b, _| a.max(b)),
            (ShiftRight, I32, [I32, ..]) => native!(i32, |a, b, _| a.wrapping_shr(b as u32)),
            (ShiftRightReversed, I32, [_, I32, _]) => native!(i32, |a, b, _| b.wrapping_shr(a as u32)),
            (Mul, U32, [U24, U24, _]) => native!(u32, |a, b, _| (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff)),
            (Mad, U32, [U24, U24, U32]) => {
                native!(u32, |a, b, c| (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff).wrapping_add(c))
            }
            (Mad, U64, [U32, U32, U64]) => native!(u64, |a, b, c, _, _| (low(a) * low(b)).overflowing_add(c)),
            (Mad, I64, [I32, I32, I64]) => {
                native!(i64, |a, b, c, _, _| (i64::from(a as i32) * i64::from(b as i32)).overflowing_add(c))
            }
            (ShiftRightReversed, I64, [_, I64, _]) => native!(i64, |a, b, _| b.wrapping_shr(a as u32)),
            (ShiftRightReversed, U64, [_, U64, _]) => native!(u64, |a, b, _| b.wrapping_shr(a as u32)),
            (SelectFirst, U64, [U64, U64, _]) => {
                native!(u64, |a, b, _, flag, _| (if flag { a } else { b }, false))
            }
            (OrNot, U64, [U64, U64, _]) => native!(u64, |a, b, _| a | !b),
            (ShiftLeft, U64, [U64, ..]) => native!(u64, |a, b, _| a.wrapping_shl(b as u32)),
            (ShiftLeftReversed, U64, [_, U64, _]) => native!(u64, |a, b, _| b.wrapping_shl(a as u32)),
            (ShiftAdd, U64, [U64, _, U64]) => {
                native!(u64, |a, b, c| a.wrapping_shl(b as u32).wrapping_add(c))
            }
            (Move, U64, [U64, ..]) => native!(u64, |a, _, _| a),
            (And, U64, [U64, U64, _]) => native!(u64, |a, b, _| a & b),
            (AndNot, U64, [U64, U64, _]) => native!(u64, |a, b, _| a & !b),
            (Or, U64, [U64, U64, _]) => native!(u64, |a, b, _| a | b),
            (Xor, U64, [U64, U64, _]) => native!(u64, |a, b, _| a ^ b),
            _ => return None,
        })
    }
}

fn low(bits: u64) -> u64 {
    bits & u64::from(u32::MAX)
}

#[cfg(test)]
mod tests {
    use wavefence_isa::integer::{Evaluator, Inputs};
    use wavefence_isa::{Modifiers, Opcode, Operation};

    use super::*;
    use crate::eval::value::mix;

    #[test]
    fn each_equals_the_instruction_table() {
        use IntegerFormula::*;
        let edges = [0, 1, 31, 32, 63, 0xff_ffff, 0x7fff_ffff, 0x8000_0000, u32::MAX];
        let half = |seed: u64| edges.get(seed as usize % 12).copied().unwrap_or((seed >> 32) as u32);
        let mut compared = 0;
        for (opcode, seed) in Opcode::all().zip(0..) {
            let Operation::Arithmetic(arithmetic) = opcode.operation() else { continue };
            let Some(native) = Native::of(&arithmetic) else { continue };
            let evaluator = Evaluator::new(&arithmetic, &Modifiers::default()).unwrap();
            let has_flag = match arithmetic.formula {
                Formula::Integer(Mad) => arithmetic.result.bits() == 64,
                Formula::Integer(it) => {
                    matches!(it, Add | Sub | SubReversed | AddCarry | SubBorrow | Compare(_))
                }
                Formula::Float(_) => false,
            };
            for seed in (0..8).map(|round| mix(seed, round)) {
                let halves: [Lanes; 6] = std::array::from_fn(|index| {
                    std::array::from_fn(|lane| half(mix(seed, (64 * index + lane) as u64)))
                });
                let mut out = [[0; 64]; 2];
                let mask = native.all((halves.each_ref(), seed), &mut out);
                for lane in 0..64 {
                    let wide =
                        |halves: &[Lanes]| u64::from(halves[0][lane]) | u64::from(halves[1][lane]) << 32;
                    let (sources, flag) = ([0, 2, 4].map(|low| wide(&halves[low..])), seed >> lane & 1 != 0);
                    let expected = evaluator.evaluate(Inputs { sources, flag, lane: 0 });
                    let expected = (expected.bits, expected.flag && has_flag);
                    assert_eq!(native.one(sources, flag), expected, "{opcode:?} of {sources:x?}");
                    assert_eq!((wide(&out), mask >> lane & 1 != 0), expected, "{opcode:?} of {sources:x?}");
                }
            }
            compared += 1;
        }
        assert!(compared > 100, "{compared}");
    }
}
