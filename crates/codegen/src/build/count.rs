//! Bit counts, extremes and overflow, on integers of any number of words.

use smallvec::smallvec;
use wavefence_ir::IntPredicate::{Slt, Ult};

use super::{Bool, Builder, Word, Words, alu, op};

impl Builder<'_> {
    /// The least and the greatest integer of `bits`, filling their words.
    pub fn integer_range(bits: u32, signed: bool) -> [Words; 2] {
        let ones = bits - u32::from(signed);
        let word = |index: u32| !u32::MAX.checked_shl(ones.saturating_sub(32 * index)).unwrap_or(0);
        let most = (0..bits.div_ceil(32)).map(word);
        [
            most.clone().map(|word| Word::Const(if signed { !word } else { 0 })).collect(),
            most.map(Word::Const).collect(),
        ]
    }

    /// The zeros before the first one, from the top or from the bottom. Unless `has_one`, all may be zeros.
    pub fn count_zeros(&mut self, value: &[Word], from_top: bool, has_one: bool) -> Word {
        let bits = 32 * value.len() as u32;
        let count =
            if value.len() == 2 && self.is_scalar(value) && value.iter().all(|word| word.unit().is_some()) {
                alu!(self, if from_top { op!(s_flbit_i32_b64) } else { op!(s_ff1_i32_b64) }, value)[0]
            } else {
                let mut least = None;
                for (index, &word) in value.iter().enumerate().filter(|(_, word)| !word.is_zero()) {
                    let (count, before) = match from_top {
                        true => (self.leading_zeros(word), value.len() - 1 - index),
                        false => (self.trailing_zeros(word), index),
                    };
                    // The count of a word of zeros is all ones, and stays so.
                    let count = self.or(count, 32 * before as u32);
                    least = Some(least.map_or(count, |least| self.min(least, count, false)));
                }
                least.unwrap_or(Word::Const(!0))
            };
        if has_one { count } else { self.min(count, bits, false) }
    }

    /// A number as a value of `bits`: for one bit, a truth value.
    pub fn cut_to(&mut self, number: Words, bits: u32) -> Words {
        if bits == 1 { smallvec![self.bit_to_bool(number[0]).into()] } else { number }
    }

    pub fn is_less(&mut self, a: &[Word], b: &[Word], signed: bool) -> Bool {
        self.compare(if signed { Slt } else { Ult }, a, b)
    }

    pub fn is_negative(&mut self, value: &[Word]) -> Bool {
        self.is_less(&value[value.len() - 1..], &[Word::ZERO], true)
    }

    /// The operands fill their words.
    pub fn extreme(&mut self, a: &[Word], b: &[Word], signed: bool, greatest: bool) -> Words {
        match (a, b) {
            (&[a], &[b]) if greatest => smallvec![self.greater(a, b, signed)],
            (&[a], &[b]) => smallvec![self.min(a, b, signed)],
            _ => {
                let is_less = self.is_less(a, b, signed);
                if greatest { self.select(is_less, b, a) } else { self.select(is_less, a, b) }
            }
        }
    }

    /// A sum or a difference of operands that fill their words, and whether it does not fit in them.
    pub fn overflowing_sum(
        &mut self,
        a: &[Word],
        b: &[Word],
        signed: bool,
        subtracts: bool,
    ) -> (Words, Bool) {
        if let (&[x], &[y], false) = (a, b, signed || (self.is_scalar(a) && self.is_scalar(b))) {
            let results = alu!(self, self.with_carry_out()[usize::from(subtracts)], x, y);
            return (smallvec![results[0]], results[1].as_bool());
        }
        let result = if subtracts { self.sub_wide(a, b) } else { self.add_wide(a, b) };
        let is_backward =
            if subtracts { self.is_less(a, &result, signed) } else { self.is_less(&result, a, signed) };
        let should_be = if signed { self.is_negative(b) } else { Bool::Const(false) };
        (result, self.xor_bool(is_backward, should_be))
    }
}
