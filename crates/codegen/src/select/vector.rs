//! Taking vectors and aggregates apart, and putting them together.

use std::ops::Range;

use wavefence_ir::{IntPredicate, Type, TypeId, Value};

use super::Selector;
use super::value::Elements;
use crate::build::{Word, Words};

impl Selector<'_, '_> {
    pub(super) fn extract_element(&mut self, vector: Value, index: Value) -> Words {
        let (ty, index) = (self.module.types.scalar(vector.ty), self.whole_words(index, false, 1)[0]);
        let (words, packed_bits) = (self.words(vector), self.packed_bits(vector.ty));
        let (each, per_word) = (self.len(ty), packed_bits.map_or(1, |bits| 32 / bits));
        let position = self.b.lshr(index, per_word.ilog2());
        let mut candidates = words.chunks(each);
        let found = match position.known() {
            Some(position) => {
                candidates.nth(position as usize).map_or_else(|| self.undefined(ty), Words::from_slice)
            }
            None => {
                candidates.zip(0..).skip(1).fold(words[..each].into(), |found: Words, (candidate, number)| {
                    let is_chosen = self.is_at(position, number);
                    self.choose_words(ty, is_chosen, candidate, &found)
                })
            }
        };
        let Some(bits) = packed_bits else { return found };
        let field = match index.known() {
            Some(index) => self.b.field(found[0], bits, index % per_word),
            None => {
                let by = self.b.mul(index, bits);
                self.b.lshr(found[0], by)
            }
        };
        Words::from_slice(&[field])
    }

    pub(super) fn insert_element(&mut self, vector: Value, element: Value, index: Value) -> Words {
        let (index, new) = (self.whole_words(index, false, 1)[0], self.words(element));
        if let Some(index) = index.known().map(|index| index as usize) {
            let (mut words, each) = (self.words(vector), new.len());
            match self.packed_bits(vector.ty) {
                _ if index >= self.module.types.vector_len(vector.ty).unwrap_or(0) as usize => {}
                None => words[index * each..][..each].copy_from_slice(&new),
                Some(bits) => {
                    let per_word = 32 / bits as usize;
                    let word = &mut words[index / per_word];
                    let mut fields = self.b.unpack(&[*word], bits, per_word as u32);
                    fields[index % per_word] = new[0];
                    *word = self.b.pack(&fields, bits)[0];
                }
            }
            return words;
        }
        let mut elements = self.elements(vector);
        for (old, number) in elements.iter_mut().zip(0..) {
            let is_chosen = self.is_at(index, number);
            *old = self.choose_words(element.ty, is_chosen, &new, old);
        }
        self.join(vector.ty, elements)
    }

    fn is_at(&mut self, index: Word, number: u32) -> Word {
        self.b.compare(IntPredicate::Eq, &[index], &[Word::Const(number)]).into()
    }

    pub(super) fn shuffle(&mut self, ty: TypeId, left: Value, right: Value, mask: &[Option<u32>]) -> Words {
        let mut both = self.elements(left);
        both.extend(self.elements(right));
        let poison = self.undefined(self.module.types.scalar(ty));
        let chosen: Elements =
            mask.iter().map(|index| index.map_or(&poison, |index| &both[index as usize]).clone()).collect();
        self.join(ty, chosen)
    }

    pub(super) fn extract_value(&mut self, aggregate: Value, indices: &[u32]) -> Words {
        self.words(aggregate)[self.member_words(aggregate.ty, indices)].into()
    }

    pub(super) fn insert_value(&mut self, aggregate: Value, element: Value, indices: &[u32]) -> Words {
        let mut words = self.words(aggregate);
        words[self.member_words(aggregate.ty, indices)].copy_from_slice(&self.words(element));
        words
    }

    fn member_words(&self, mut ty: TypeId, indices: &[u32]) -> Range<usize> {
        let mut start = 0;
        for &index in indices {
            let member = self.module.types.member(ty, index.into()).unwrap_or(TypeId::VOID);
            start += match &self.module[ty] {
                Type::Struct { fields, .. } => {
                    fields[..index as usize].iter().map(|&field| self.len(field)).sum()
                }
                _ => index as usize * self.len(member),
            };
            ty = member;
        }
        start..start + self.len(ty)
    }
}
