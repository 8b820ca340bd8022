//! Arithmetic on integers of any number of words. Operands have the same number, and so has the result.

use smallvec::smallvec;
use wavefence_ir::IntPredicate;
use wavefence_isa::{Feature, Generation};

use super::{Builder, Word, Words, alu, op, words_of};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shift {
    Left,
    Logical,
    Arithmetic,
}

impl Builder<'_> {
    /// An integer of `bits`, extended or cut to `len` whole words.
    pub fn resize(&mut self, value: &[Word], bits: u32, signed: bool, len: usize) -> Words {
        if let (&[word], 1 | 2) = (value, len) {
            let low = self.extend(word, bits, signed);
            let high = if signed && len == 2 { self.ashr(low, 31) } else { Word::ZERO };
            return Words::from_buf_and_len([low, high, low, high], len);
        }
        let mut words = words_of(&value[..value.len().min(len)]);
        if value.len() <= len {
            let top = value.len() - 1;
            words[top] = self.extend(words[top], bits - 32 * top as u32, signed);
            if value.len() < len {
                let fill = if signed { self.ashr(words[top], 31) } else { Word::ZERO };
                (value.len()..len).for_each(|_| words.push(fill));
            }
        }
        words
    }

    pub fn add_wide(&mut self, a: &[Word], b: &[Word]) -> Words {
        if let ([x], [y]) = (a, b) {
            return words_of(&[self.add(*x, *y)]);
        }
        if let (Some(x), Some(y)) = (Word::all_known(a), Word::all_known(b)) {
            return Word::constant(x.wrapping_add(y) as i128, a.len());
        }
        // Low words that cannot carry are added alone.
        let mut sum = Words::new();
        for (&x, &y) in a.iter().zip(b) {
            if sum.len() + 1 < a.len() && self.max(x).checked_add(self.max(y)).is_none() {
                break;
            }
            sum.push(self.add(x, y));
        }
        let (a, b) = (&a[sum.len()..], &b[sum.len()..]);
        if a.len() == 2 && self.has(Feature::LshlAddU64Inst) && !(self.is_scalar(a) && self.is_scalar(b)) {
            sum.extend_from_slice(&alu!(self, op!(v_lshl_add_u64), a, 0, b));
        } else if !a.is_empty() {
            sum.extend_from_slice(&self.carry_chain(a, b, false));
        }
        sum
    }

    pub fn sub_wide(&mut self, a: &[Word], b: &[Word]) -> Words {
        match Word::all_known(b) {
            Some(value) => self.add_wide(a, &Word::constant(value.wrapping_neg() as i128, a.len())),
            None if a.len() == 1 => smallvec![self.sub(a[0], b[0])],
            None => self.carry_chain(a, b, true),
        }
    }

    fn carry_chain(&mut self, a: &[Word], b: &[Word], subtracts: bool) -> Words {
        let which = usize::from(subtracts);
        if self.is_scalar(a) && self.is_scalar(b) {
            let mut opcode = [op!(s_add_u32), op!(s_sub_u32)][which];
            let later = [op!(s_addc_u32), op!(s_subb_u32)][which];
            return self
                .each_word(a, b, |this, x, y| this.binary(std::mem::replace(&mut opcode, later), x, y));
        }
        let later = match self.target.generation {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => [op!(v_addc_u32), op!(v_subb_u32)],
            Generation::Gfx9 => [op!(v_addc_co_u32), op!(v_subb_co_u32)],
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx13 => {
                [op!(v_add_co_ci_u32), op!(v_sub_co_ci_u32)]
            }
        };
        let mut carry = None;
        let word = |this: &mut Self, x, y| {
            let (x, y) = if !subtracts && this.is_scalar(&[y]) { (y, x) } else { (x, y) };
            let results = match carry {
                None => alu!(this, this.with_carry_out()[which], x, y),
                Some(carry) => alu!(this, later[which], x, y, Word::as_bool(carry)),
            };
            carry = Some(results[1]);
            results[0]
        };
        self.each_word(a, b, word)
    }

    pub fn mul_wide(&mut self, a: &[Word], b: &[Word]) -> Words {
        let (a, b) = if Word::all_known(a).is_some() { (b, a) } else { (a, b) };
        if let Some(factor) = Word::all_known(b).filter(|factor| factor.is_power_of_two()) {
            return self.shift_wide(Shift::Left, a, Word::Const(factor.ilog2()));
        }
        let len = a.len();
        if let (2, Some(x), Some(y)) = (len, self.narrow_signed(a), self.narrow_signed(b))
            && !(a[1].is_zero() && b[1].is_zero())
        {
            return smallvec![self.mul(x, y), self.mul_high_signed(x, y)];
        }
        let mut product = Word::constant(0, len);
        for (i, &x) in a.iter().enumerate().filter(|(_, x)| !x.is_zero()) {
            for (j, &y) in b[..len - i].iter().enumerate().filter(|(_, y)| !y.is_zero()) {
                let mut term = Word::constant(0, len - i - j);
                term[0] = self.mul(x, y);
                if term.len() > 1 {
                    term[1] = self.mul_high(x, y);
                }
                let sum = self.add_wide(&product[i + j..], &term);
                product[i + j..].copy_from_slice(&sum);
            }
        }
        product
    }

    /// The low word of a 64-bit value that is the sign extension of it.
    pub(super) fn narrow_signed(&self, value: &[Word]) -> Option<Word> {
        let &[low, high] = value else { return None };
        let is_extension = match (self.origin(high), high.known()) {
            (super::word::Origin::SignOf(unit), _) => low == Word::Reg(unit),
            (_, Some(0)) => self.max(low) >> 31 == 0,
            (_, Some(u32::MAX)) => low.known().is_some_and(|low| low >> 31 == 1),
            _ => false,
        };
        is_extension.then_some(low)
    }

    /// The amount is less than the number of bits in the words.
    pub fn shift_wide(&mut self, shift: Shift, value: &[Word], by: Word) -> Words {
        let len = value.len();
        let is_native = match by.known() {
            None => true,
            Some(by) => {
                (1..32).contains(&by)
                    && self.is_scalar(value)
                    && value.iter().all(|word| word.known().is_none())
            }
        };
        if len == 2 && is_native {
            return self.shift_64(shift, value, by);
        }
        let fill =
            if shift == Shift::Arithmetic && len > 1 { self.ashr(value[len - 1], 31) } else { Word::ZERO };
        let moved = |words: &[Word], count: usize| -> Words {
            let source =
                |index: usize| if shift == Shift::Left { index.wrapping_sub(count) } else { index + count };
            (0..len).map(|index| words.get(source(index)).copied().unwrap_or(fill)).collect()
        };
        let mut words = moved(value, by.known().map_or(0, |by| by as usize / 32).min(len));
        if by.known().is_none() {
            for count in (0..usize::BITS).map(|bit| 1 << bit).take_while(|&count| count < len) {
                let bit = self.and(by, 32 * count as u32);
                let is_set = self.compare(IntPredicate::Ne, &[bit], &[Word::ZERO]);
                words = self.select(is_set, &moved(&words, count), &words);
            }
        }
        let word = |index: usize| match (shift, words.get(index + 1)) {
            (Shift::Left, _) if index == 0 => self.shl(words[0], by),
            (Shift::Left, _) => self.funnel_left(words[index], words[index - 1], by),
            (Shift::Logical, None) => self.lshr(words[index], by),
            (Shift::Arithmetic, next) if next.is_none() || self.narrow_signed(&words[index..]).is_some() => {
                self.ashr(words[index], by)
            }
            (_, next) => self.funnel_right(next.copied().unwrap_or(fill), words[index], by),
        };
        (0..len).map(word).collect()
    }

    fn shift_64(&mut self, shift: Shift, value: &[Word], by: Word) -> Words {
        let [scalar, forward, reversed] = match shift {
            Shift::Left => [op!(s_lshl_b64), op!(v_lshl_b64), op!(v_lshlrev_b64)],
            Shift::Logical => [op!(s_lshr_b64), op!(v_lshr_b64), op!(v_lshrrev_b64)],
            Shift::Arithmetic => [op!(s_ashr_i64), op!(v_ashr_i64), op!(v_ashrrev_i64)],
        };
        if self.is_scalar(value) && self.is_scalar(&[by]) {
            alu!(self, scalar, value, by)
        } else if self.target.has_reversed_wide_shifts() {
            alu!(self, reversed, by, value)
        } else {
            alu!(self, forward, value, by)
        }
    }

    /// Applies an operation on one word to each pair of words.
    pub fn each_word(
        &mut self,
        a: &[Word],
        b: &[Word],
        mut operation: impl FnMut(&mut Self, Word, Word) -> Word,
    ) -> Words {
        let mut words = words_of(a);
        words.iter_mut().zip(b).for_each(|(x, &y)| *x = operation(self, *x, y));
        words
    }

    /// Negates a value where `sign` is all ones, and leaves it where `sign` is zero.
    pub fn apply_sign(&mut self, value: &[Word], sign: Word) -> Words {
        let signs: Words = smallvec![sign; value.len()];
        let flipped = self.each_word(value, &signs, Builder::xor);
        self.sub_wide(&flipped, &signs)
    }
}
