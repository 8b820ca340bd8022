//! IR values as words.
//!
//! An integer, float or pointer takes as many words as its bits need, low word first, and the bits above it
//! are arbitrary. An `i1` takes one word, which names a lane mask. A vector of 8-bit or 16-bit elements is
//! packed. Any other vector, and any aggregate, is its members end to end.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use wavefence_ir::{Function, Inst, InstId, InstKind, Type, TypeId, Value, ValueKind};

use super::Selector;
use crate::build::{Bool, Word, Words, words_of};
use crate::code::{Bank, Label};
use crate::refusal::{Refusal, Result};

/// The most words that one value may have.
const MOST_WORDS: usize = 4096;

/// A longer value that differs from an earlier one in a few words is kept as those.
const LONGEST_COPIED: usize = 16;

pub type Elements = SmallVec<[Words; 4]>;

pub struct Values {
    words: Vec<Word>,
    /// The instructions, and then the arguments.
    places: Vec<Range<u32>>,
    /// For a link in a chain of `insertelement`: which of `changes` apply to the words at its place, in order.
    changed: FxHashMap<usize, Range<usize>>,
    changes: Vec<(usize, Word)>,
    /// What each lane last computed, for uses after a loop that lanes leave on different trips.
    escaped: FxHashMap<InstId, Words>,
}

impl Values {
    pub fn new(function: &Function) -> Values {
        let count = function.insts.len() + function.parameters.len();
        Values {
            words: Vec::with_capacity(2 * count),
            places: vec![0..0; count],
            changed: FxHashMap::default(),
            changes: Vec::new(),
            escaped: FxHashMap::default(),
        }
    }

    /// The words of all values so far.
    pub fn len(&self) -> usize {
        self.words.len() + self.changes.len()
    }

    fn set(&mut self, index: usize, words: &[Word]) {
        let start = self.words.len() as u32;
        // There are mostly too few for a copy of any length to pay.
        words.iter().for_each(|&word| self.words.push(word));
        self.places[index] = start..self.words.len() as u32;
        if words.len() > LONGEST_COPIED {
            self.changed.remove(&index);
        }
    }

    /// As `set`, for words that are much like those of an earlier value.
    fn set_like(&mut self, index: usize, words: &[Word], earlier: usize) {
        let (old, end) = (self.get(earlier), self.changes.len());
        let inherited = self.changed.get(&earlier).map_or(end..end, Range::clone);
        if old.len() != words.len() || inherited.end != end || inherited.len() > words.len() {
            return self.set(index, words);
        }
        self.changes.extend(words.iter().copied().enumerate().filter(|&(at, word)| word != old[at]));
        self.places[index] = self.places[earlier].clone();
        self.changed.insert(index, inherited.start..self.changes.len());
    }

    fn get(&self, index: usize) -> Words {
        let place = &self.places[index];
        let own = &self.words[place.start as usize..place.end as usize];
        if own.len() <= LONGEST_COPIED {
            return words_of(own);
        }
        let mut words = Words::from_slice(own);
        if let Some(changed) = self.changed.get(&index) {
            self.changes[changed.clone()].iter().for_each(|&(at, word)| words[at] = word);
        }
        words
    }
}

impl<'a> Selector<'a, '_> {
    pub(super) fn words(&mut self, value: Value) -> Words {
        match value.kind() {
            ValueKind::Inst(id) if !self.uniformity.escapes(id) => self.values.get(id.index()),
            _ => self.rarer_words(value),
        }
    }

    #[inline(never)] // Keeps its hot callers small.
    fn rarer_words(&mut self, value: Value) -> Words {
        match value.kind() {
            ValueKind::Argument(index) => self.values.get(self.function.insts.len() + index as usize),
            ValueKind::Inst(id) if self.has_escaped(id) => self.values.escaped[&id].clone(),
            ValueKind::Inst(id) => self.values.get(id.index()),
            ValueKind::Constant(_) | ValueKind::Global(_) => self.constant(value).unwrap_or_else(|refusal| {
                self.b.refuse(refusal);
                self.undefined(value.ty)
            }),
        }
    }

    /// The first word.
    pub(super) fn word(&mut self, value: Value) -> Word {
        self.words(value)[0]
    }

    pub(super) fn boolean(&mut self, value: Value) -> Bool {
        self.word(value).as_bool()
    }

    /// Whether all active lanes agree on it. It may still be in VGPRs.
    pub(super) fn is_uniform(&self, value: Value) -> bool {
        self.uniformity.is_uniform(value, self.node)
    }

    /// The instruction that computed a value, where its operands may be read in place of the result.
    pub(super) fn producer(&self, value: Value) -> Option<&'a Inst> {
        let ValueKind::Inst(id) = value.kind() else { return None };
        (!self.uniformity.has_escaped(id, self.node)).then(|| &self.function[id])
    }

    fn has_escaped(&self, id: InstId) -> bool {
        self.uniformity.escapes(id) && self.uniformity.has_escaped(id, self.node)
    }

    pub(super) fn define_argument(&mut self, index: usize, words: &[Word]) {
        self.values.set(self.function.insts.len() + index, words);
    }

    /// Gives a result other words, for the instructions that are selected next.
    pub(super) fn redefine(&mut self, id: InstId, words: &[Word]) {
        self.values.set(id.index(), words);
    }

    pub(super) fn define(&mut self, id: InstId, words: &[Word]) {
        let result = self.function.result(id);
        debug_assert_eq!(words.len(), self.len(result.ty), "words of `{}`", self.function[id].kind.opcode());
        match self.function[id].kind {
            InstKind::InsertElement { vector, .. }
                if words.len() > LONGEST_COPIED
                    && let ValueKind::Inst(earlier) = vector.kind() =>
            {
                self.values.set_like(id.index(), words, earlier.index())
            }
            _ => self.values.set(id.index(), words),
        }
        if result.ty == TypeId::I1 {
            self.b.uniform_if(words[0].as_bool(), self.is_uniform(result));
        }
        if self.uniformity.escapes(id) {
            let kept = words
                .iter()
                .zip(self.masks_in(result.ty))
                .map(|(&word, is_mask)| self.keep_for_each_lane(word, is_mask))
                .collect();
            self.values.escaped.insert(id, kept);
        }
    }

    fn keep_for_each_lane(&mut self, word: Word, is_mask: bool) -> Word {
        match self.b.bank(word) {
            None => word,
            Some(_) if is_mask => {
                let headers = self.graph.loops_left(self.node, crate::flow::NodeId(0));
                let since = headers.last().map_or(self.node, |header| self.graph[header].parent);
                let mask = self.b.new_mask().first;
                self.b.code.reg_mut(mask).live_since = Some(Label(since.0));
                self.b.merge_mask(mask, word.as_bool());
                Word::Reg(mask)
            }
            Some(bank) => Word::Reg(self.b.copied(&[word], bank.max(Bank::Vector)).first),
        }
    }

    pub(super) fn check_type(&self, ty: TypeId) -> Result<()> {
        if ty.0 <= TypeId::PTR.0 + super::space::STRIDED_BUFFER { Ok(()) } else { self.check_made_type(ty) }
    }

    /// For one that not every module has.
    fn check_made_type(&self, ty: TypeId) -> Result<()> {
        match self.module[ty] {
            Type::ScalableVector { .. } => Err(Refusal::invalid("no AMD GPU has scalable vectors")),
            _ if self.len(ty) > MOST_WORDS => {
                let ty = self.module.types.display(ty);
                Err(Refusal::invalid(format!(
                    "`{ty}` is past the limit of {MOST_WORDS} registers for one value"
                )))
            }
            _ if self.has_bit_byte(ty) => Err(Refusal::unsupported("the type `b1`")),
            _ => Ok(()),
        }
    }

    /// A value of one bit is a lane mask here, which raw memory is not.
    fn has_bit_byte(&self, ty: TypeId) -> bool {
        match &self.module[ty] {
            &Type::Vector { element, .. } | &Type::Array { element, .. } => self.has_bit_byte(element),
            Type::Struct { fields, .. } => fields.iter().any(|&field| self.has_bit_byte(field)),
            other => *other == Type::Byte { bits: 1 },
        }
    }

    /// How many words a value of this type has.
    pub(super) fn len(&self, ty: TypeId) -> usize {
        let times =
            |count: u64, each: usize| usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(each);
        match self.module[ty] {
            Type::Vector { len, element } if self.packed_bits(ty).is_none() => {
                times(len.into(), self.len(element))
            }
            Type::Array { len, .. } if len > MOST_WORDS as u64 => usize::MAX,
            Type::Array { len, element } => times(len, self.len(element)),
            Type::Struct { ref fields, .. } => {
                fields.iter().fold(0, |sum, &field| self.len(field).saturating_add(sum))
            }
            _ => times(self.module.types.bits(ty).div_ceil(32), 1),
        }
    }

    pub(super) fn undefined(&self, ty: TypeId) -> Words {
        smallvec![Word::Undef; self.len(ty)]
    }

    /// The bits of a scalar, or of each element of a vector.
    pub(super) fn scalar_bits(&self, ty: TypeId) -> u32 {
        self.module.types.bits(self.module.types.scalar(ty)) as u32
    }

    /// For a packed vector, the bits of each element.
    pub(super) fn packed_bits(&self, ty: TypeId) -> Option<u32> {
        self.module.types.vector_len(ty)?;
        Some(self.scalar_bits(ty)).filter(|bits| matches!(bits, 8 | 16))
    }

    /// The members of an aggregate, each with its offset in memory. Any other type has none.
    pub(super) fn members(&self, ty: TypeId) -> Option<Vec<(TypeId, u64)>> {
        let types = &self.module.types;
        match types[ty] {
            Type::Struct { ref fields, .. } => {
                Some(fields.iter().copied().zip(types.field_offsets(ty).iter().copied()).collect())
            }
            Type::Array { len, element } => {
                Some((0..len).map(|index| (element, index * types.alloc_size(element))).collect())
            }
            _ => None,
        }
    }

    /// The scalars and vectors in a type, each with its offset in memory.
    pub(super) fn leaves(&self, ty: TypeId) -> SmallVec<[(TypeId, u64); 2]> {
        let Some(members) = self.members(ty) else { return smallvec![(ty, 0)] };
        let within = |(member, start): (TypeId, u64)| {
            self.leaves(member).into_iter().map(move |(leaf, at)| (leaf, start + at))
        };
        members.into_iter().flat_map(within).collect()
    }

    /// For each word, whether it names a lane mask.
    pub(super) fn masks_in(&self, ty: TypeId) -> SmallVec<[bool; 16]> {
        if ty.0 < TypeId::LABEL.0 {
            return SmallVec::from_buf_and_len([ty == TypeId::I1; 16], self.len(ty));
        }
        let of_leaf =
            |(leaf, _)| std::iter::repeat_n(self.module.types.scalar(leaf) == TypeId::I1, self.len(leaf));
        self.leaves(ty).into_iter().flat_map(of_leaf).collect()
    }

    /// The words of each element of a vector. A scalar is one element.
    pub(super) fn split(&mut self, ty: TypeId, words: &[Word]) -> Elements {
        let Some(count) = self.module.types.vector_len(ty) else { return smallvec![words_of(words)] };
        match self.packed_bits(ty) {
            Some(bits) => self.b.unpack(words, bits, count).into_iter().map(|word| smallvec![word]).collect(),
            None => words.chunks(words.len() / count as usize).map(Words::from_slice).collect(),
        }
    }

    pub(super) fn elements(&mut self, value: Value) -> Elements {
        let words = self.words(value);
        self.split(value.ty, &words)
    }

    /// The inverse of [`Self::split`].
    pub(super) fn join(&mut self, ty: TypeId, elements: impl IntoIterator<Item = Words>) -> Words {
        let words: Words = elements.into_iter().flatten().collect();
        self.packed_bits(ty).map(|bits| self.b.pack(&words, bits)).unwrap_or(words)
    }

    /// Applies an operation to each element of its operands, for a result of type `ty`. A scalar operand of a
    /// vector operation goes to every element.
    pub(super) fn each<const N: usize>(
        &mut self,
        ty: TypeId,
        operands: [Value; N],
        mut operation: impl FnMut(&mut Self, [Words; N]) -> Words,
    ) -> Words {
        let Some(count) = self.module.types.vector_len(ty) else {
            let operands = operands.map(|value| self.words(value));
            return operation(self, operands);
        };
        let operands = operands.map(|value| self.elements(value));
        let element = |index: usize| {
            operation(self, operands.each_ref().map(|all| all[index.min(all.len() - 1)].clone()))
        };
        let results: Elements = (0..count as usize).map(element).collect();
        self.join(ty, results)
    }

    /// A scalar or vector as its bits in memory.
    pub(super) fn bits_of(&mut self, ty: TypeId, words: &[Word]) -> Words {
        if self.is_as_in_memory(ty) {
            return words_of(words);
        }
        let (bits, mut all) = (self.scalar_bits(ty), Words::new());
        for (mut element, index) in self.split(ty, words).into_iter().zip(0..) {
            if bits == 1 {
                element[0] = self.b.bool_to_bit(element[0].as_bool());
            }
            self.b.append_bits(&mut all, index * bits, &element, bits);
        }
        all
    }

    /// The inverse of [`Self::bits_of`].
    pub(super) fn of_bits(&mut self, ty: TypeId, words: &[Word]) -> Words {
        if self.is_as_in_memory(ty) {
            return words_of(words);
        }
        let (bits, mut all) = (self.scalar_bits(ty), Words::new());
        for index in 0..self.module.types.vector_len(ty).unwrap_or(1) {
            let element = self.b.bits_at(words, index * bits, bits);
            all.extend(if bits == 1 { smallvec![self.b.bit_to_bool(element[0]).into()] } else { element });
        }
        all
    }

    fn is_as_in_memory(&self, ty: TypeId) -> bool {
        let bits = self.scalar_bits(ty);
        bits.is_multiple_of(32)
            || matches!(bits, 8 | 16)
            || (bits > 1 && self.module.types.vector_len(ty).is_none())
    }

    pub(super) fn freeze(&mut self, value: Value) -> Words {
        self.words(value)
            .into_iter()
            .map(|word| if word == Word::Undef { Word::ZERO } else { word })
            .collect()
    }
}
