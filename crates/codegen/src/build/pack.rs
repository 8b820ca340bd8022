//! Bytes and halves within a word.

use super::word::Origin;
use super::{Builder, Word, Words, alu, op};

impl Builder<'_> {
    /// Field `index` of a word that is cut into fields of 8 or 16 bits.
    pub fn field(&mut self, word: Word, bits: u32, index: u32) -> Word {
        match self.origin(word) {
            _ if word == Word::Undef => word,
            Origin::Packed { first, bits: known } if u32::from(known) == bits => {
                self.packed[(first + index) as usize]
            }
            _ => self.lshr(word, bits * index),
        }
    }

    /// The first `count` fields of 8 or 16 bits.
    pub fn unpack(&mut self, words: &[Word], bits: u32, count: u32) -> Words {
        let per_word = 32 / bits;
        (0..count)
            .map(|index| self.field(words[(index / per_word) as usize], bits, index % per_word))
            .collect()
    }

    /// Lays fields of 8 or 16 bits end to end.
    pub fn pack(&mut self, fields: &[Word], bits: u32) -> Words {
        fields.chunks(32 / bits as usize).map(|fields| self.pack_word(fields, bits)).collect()
    }

    fn pack_word(&mut self, fields: &[Word], bits: u32) -> Word {
        let first = fields[0];
        let stands_there = |(&field, index): (&Word, u32)| match self.origin(field) {
            Origin::ShiftedRight { from, by } => Word::Reg(from) == first && u32::from(by) == bits * index,
            _ => field == Word::Undef,
        };
        if fields.iter().zip(0..).skip(1).all(stands_there) {
            return first;
        }
        let older = self.code.owners.len();
        let field = |index: usize| fields.get(index).copied().unwrap_or(Word::Undef);
        let word = if bits == 16 {
            self.join(first, field(1), 16)
        } else {
            let (low, high) = (self.join(first, field(1), 8), self.join(field(2), field(3), 8));
            self.join(low, high, 16)
        };
        if word.unit().is_some_and(|unit| unit.index() >= older) {
            self.with_origin(word, Origin::Packed { first: self.packed.len() as u32, bits: bits as u8 });
            self.packed.extend((0..32 / bits as usize).map(field));
        }
        word
    }

    /// The low `bits` of `low`, and `high` above them.
    fn join(&mut self, low: Word, high: Word, bits: u32) -> Word {
        if high == Word::Undef {
            return low;
        }
        if bits == 16
            && let Some(both) = self.narrow_both(low, high)
        {
            return both;
        }
        let are_registers = low.known().is_none() && high.known().is_none();
        let is_scalar = self.is_scalar(&[low, high]);
        if are_registers && is_scalar && bits == 16 && self.offers(op!(s_pack_ll_b32_b16)) {
            return alu!(self, op!(s_pack_ll_b32_b16), low, high)[0];
        }
        if are_registers && !is_scalar && self.offers(op!(v_perm_b32)) {
            // Each byte of the selector names a byte of `high:low`, or 12 for zero.
            let [(low, at_low), (high, at_high)] = [low, high].map(|word| match self.origin(word) {
                Origin::ShiftedRight { from, by } if by % 8 == 0 && u32::from(by) + bits <= 32 => {
                    (Word::Reg(from), by / 8)
                }
                _ => (word, 0),
            });
            let selector = if bits == 16 {
                [at_low, at_low + 1, at_high + 4, at_high + 5]
            } else {
                [at_low, at_high + 4, 12, 12]
            };
            return alu!(self, op!(v_perm_b32), high, low, u32::from_le_bytes(selector))[0];
        }
        let (low, high) = (self.extend(low, bits, false), self.shl(high, bits));
        self.or(low, high)
    }

    /// So many bits of a word, from `first` up.
    pub fn bit_field(&mut self, word: Word, first: u32, bits: u32) -> Word {
        let shifted = self.lshr(word, first);
        self.extend(shifted, bits, false)
    }

    /// The `bits` that start at bit `offset` of some words.
    pub fn bits_at(&mut self, words: &[Word], offset: u32, bits: u32) -> Words {
        let (skipped, by) = ((offset / 32) as usize, offset % 32);
        let word = |index: u32| {
            let at = skipped + index as usize;
            match words.get(at + 1).filter(|_| by + (bits - 32 * index).min(32) > 32) {
                Some(&next) => self.funnel_right(next, words[at], by),
                None if matches!(bits, 8 | 16) && by % bits == 0 => self.field(words[at], bits, by / bits),
                None if by == 0 => words[at],
                None => self.lshr(words[at], by),
            }
        };
        (0..bits.div_ceil(32)).map(word).collect()
    }

    /// Puts `bits` more after the `used` bits of some words.
    pub fn append_bits(&mut self, words: &mut Words, used: u32, more: &[Word], bits: u32) {
        let by = used % 32;
        if by == 0 {
            return words.extend_from_slice(more);
        }
        let last = words.len() - 1;
        words[last] = if by == 16 {
            self.join(words[last], more[0], 16)
        } else {
            let (low, high) = (self.extend(words[last], by, false), self.shl(more[0], by));
            self.or(low, high)
        };
        if by + bits > 32 {
            words.extend(self.bits_at(more, 32 - by, by + bits - 32));
        }
    }
}
