//! Arithmetic, comparisons and choices on integers of any width.

use smallvec::smallvec;
use wavefence_ir::{BinaryOp, IntPredicate, TypeId, Value};

use super::{Selector, is_bitwise};
use crate::build::{Builder, Shift, Word, Words, words_of};
use crate::limit;

impl Selector<'_, '_> {
    pub(super) fn integer_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Words {
        let bits = self.scalar_bits(left.ty);
        if (is_bitwise(op) && bits > 1) || self.module.types.vector_len(left.ty).is_none() {
            let (a, b) = (self.words(left), self.words(right));
            return self.integer_operation(op, &a, &b, bits);
        }
        if self.packed_bits(left.ty) == Some(16) {
            let (a, b) = (self.words(left), self.words(right));
            if let Some(words) = self.packed_operation(op, left.ty, &a, &b) {
                return words;
            }
        }
        self.each(left.ty, [left, right], |this, [a, b]| this.integer_operation(op, &a, &b, bits))
    }

    pub(super) fn integer_operation(&mut self, op: BinaryOp, a: &[Word], b: &[Word], bits: u32) -> Words {
        use BinaryOp::*;
        let builder = &mut *self.b;
        if let (Mul | UDiv | SDiv | URem | SRem, Err(refusal)) =
            (op, limit::PRODUCT_BITS.check(bits as usize))
        {
            builder.refuse(refusal);
            return a.into();
        }
        if bits == 1 {
            let (a, b) = (a[0].as_bool(), b[0].as_bool());
            let result = match op {
                Add | Sub | Xor => builder.xor_bool(a, b),
                Mul | And => builder.and_bool(a, b),
                Or => builder.or_bool(a, b),
                URem | SRem => Word::ZERO.as_bool(),
                _ => a,
            };
            return smallvec![result.into()];
        }
        match op {
            Add => builder.add_wide(a, b),
            Sub => builder.sub_wide(a, b),
            Mul => builder.mul_wide(a, b),
            And => builder.each_word(a, b, Builder::and),
            Or => builder.each_word(a, b, Builder::or),
            Xor => builder.each_word(a, b, Builder::xor),
            Shl | LShr | AShr => {
                let by = if bits < 8 || b[0].known().is_some() {
                    builder.extend(b[0], bits.min(32), false)
                } else {
                    b[0]
                };
                let value =
                    if op == Shl { words_of(a) } else { builder.resize(a, bits, op == AShr, a.len()) };
                let shift = [Shift::Left, Shift::Logical, Shift::Arithmetic]
                    [usize::from(op != Shl) + usize::from(op == AShr)];
                if by.known().is_some_and(|by| by >= bits) {
                    Word::constant(0, a.len())
                } else {
                    builder.shift_wide(shift, &value, by)
                }
            }
            _ => {
                let signed = matches!(op, SDiv | SRem);
                let [a, b] = [a, b].map(|words| builder.resize(words, bits, signed, words.len()));
                let division = builder.divide(&a, &b, signed);
                if matches!(op, UDiv | SDiv) { division.quotient } else { division.remainder }
            }
        }
    }

    pub(super) fn integer_compare(
        &mut self,
        predicate: IntPredicate,
        left: Value,
        right: Value,
        ty: TypeId,
    ) -> Words {
        let bits = self.scalar_bits(left.ty);
        self.each(ty, [left, right], |this, operands| {
            let [a, b] =
                operands.map(|words| this.extended(&words, bits, predicate.is_signed(), words.len()));
            smallvec![this.b.compare(predicate, &a, &b).into()]
        })
    }

    /// An integer of `bits`, an `i1` too, extended or cut to `len` whole words.
    pub(super) fn extended(&mut self, words: &[Word], bits: u32, signed: bool, len: usize) -> Words {
        if bits > 1 {
            return self.b.resize(words, bits, signed, len);
        }
        let word =
            self.b.select(words[0].as_bool(), &[Word::Const(if signed { !0 } else { 1 })], &[Word::ZERO]);
        self.b.resize(&word, 32, signed, len)
    }

    /// A scalar integer as `len` whole words.
    pub(super) fn whole_words(&mut self, value: Value, signed: bool, len: usize) -> Words {
        let words = self.words(value);
        self.extended(&words, self.scalar_bits(value.ty), signed, len)
    }

    pub(super) fn resize(&mut self, value: Value, to: TypeId, signed: bool) -> Words {
        let (from_bits, to_bits) = (self.scalar_bits(value.ty), self.scalar_bits(to));
        let len = to_bits.div_ceil(32) as usize;
        self.each(to, [value], |this, [words]| match to_bits {
            1 => smallvec![this.b.bit_to_bool(words[0]).into()],
            _ if to_bits <= from_bits => words_of(&words[..len]),
            _ => this.extended(&words, from_bits, signed, len),
        })
    }

    pub(super) fn choose(&mut self, condition: Value, if_true: Value, if_false: Value) -> Words {
        if let Some(words) = self.chosen_extreme(condition, [if_true, if_false]) {
            return words;
        }
        let ty = if_true.ty;
        if condition.ty == TypeId::I1 {
            let [condition, a, b] = [condition, if_true, if_false].map(|value| self.words(value));
            return self.choose_words(ty, condition[0], &a, &b);
        }
        let element = self.module.types.scalar(ty);
        self.each(ty, [condition, if_true, if_false], |this, [condition, a, b]| {
            this.choose_words(element, condition[0], &a, &b)
        })
    }

    pub(super) fn choose_words(
        &mut self,
        ty: TypeId,
        condition: Word,
        if_true: &[Word],
        if_false: &[Word],
    ) -> Words {
        let (condition, masks) = (condition.as_bool(), self.masks_in(ty));
        if !masks.contains(&true) {
            return self.b.select(condition, if_true, if_false);
        }
        let word = |((&a, &b), is_mask): ((&Word, &Word), bool)| match is_mask {
            true => self.b.select_bool(condition, a.as_bool(), b.as_bool()).into(),
            false => self.b.select(condition, &[a], &[b])[0],
        };
        if_true.iter().zip(if_false).zip(masks).map(word).collect()
    }
}
