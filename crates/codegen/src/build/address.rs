//! Pointer arithmetic, which remembers the parts that an access can take in place of the sum.

use smallvec::{SmallVec, smallvec};
use wavefence_isa::Feature;

use super::word::Origin;
use super::{Builder, Word, Words, alu, op, words_of};
use crate::code::InstFlag;

/// What is added to a pointer.
#[derive(Default)]
pub struct Step {
    /// Indices as wide as the pointer, each with the bytes that it counts in.
    pub terms: SmallVec<[(Words, u64); 2]>,
    pub offset: i64,
    /// With the terms and without the offset, the pointer stays within its object.
    pub in_object: bool,
}

/// A 64-bit pointer as `sum + offset`, where `sum` is `base + index`.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub pointer: [Word; 2],
    pub sum: [Word; 2],
    /// Scalar, where there is an index.
    pub base: [Word; 2],
    /// Unsigned, in bytes.
    pub index: Option<Word>,
    /// Where `sum` is an element of an array.
    pub element: Option<Element>,
    pub offset: i64,
    /// `sum` points into the same object. A flat access picks its address space by the sum alone.
    pub in_object: bool,
}

/// The address `array + index * bytes`, which `scale_offset` lets an access of that size compute.
#[derive(Clone, Copy)]
pub(super) struct Element {
    /// Scalar.
    pub array: [Word; 2],
    pub index: [Word; 2],
    pub bytes: u8,
}

/// A 32-bit pointer as `base + offset`.
pub(super) struct ShortAddress {
    pub base: Word,
    pub offset: i32,
    pub in_object: bool,
}

fn pair(words: &[Word]) -> [Word; 2] {
    [words[0], words[1]]
}

impl Builder<'_> {
    pub(super) fn address(&self, pointer: &[Word]) -> Address {
        match self.origin(pointer[0]) {
            Origin::Address(index) if self.addresses[index as usize].pointer == pointer => {
                self.addresses[index as usize]
            }
            _ => {
                let pointer = pair(pointer);
                let (index, element) = (None, None);
                Address { pointer, sum: pointer, base: pointer, index, element, offset: 0, in_object: true }
            }
        }
    }

    pub(super) fn short_address(&self, pointer: Word) -> ShortAddress {
        match (pointer.known(), self.origin(pointer)) {
            (Some(offset), _) => ShortAddress { base: Word::ZERO, offset: offset as i32, in_object: false },
            (_, Origin::Offset { base, offset, in_object }) => {
                ShortAddress { base: Word::Reg(base), offset, in_object }
            }
            _ => ShortAddress { base: pointer, offset: 0, in_object: true },
        }
    }

    /// A pointer of one word or two, moved by so many bytes within its object.
    pub fn offset_pointer(&mut self, pointer: &[Word], offset: i64) -> Words {
        self.advance(pointer, &Step { terms: SmallVec::new(), offset, in_object: true })
    }

    /// Takes a pointer of one word or two.
    pub fn advance(&mut self, pointer: &[Word], step: &Step) -> Words {
        if step.terms.is_empty() && step.offset == 0 {
            return pointer.into();
        }
        if let [pointer] = *pointer {
            return smallvec![self.advance_short(pointer, step)];
        }
        let older = self.code.owners.len();
        let mut address = self.address(pointer);
        address.in_object =
            step.in_object && if step.terms.is_empty() { address.in_object } else { address.offset == 0 };
        for (index, scale) in &step.terms {
            self.add_term(&mut address, index, *scale);
        }
        address.offset = address.offset.wrapping_add(step.offset);
        address.pointer = match address.offset {
            0 if !address.sum.contains(&Word::Undef) => address.sum,
            offset => pair(&self.add_wide(&address.sum, &Word::constant(offset.into(), 2))),
        };
        if address.pointer[0].unit().is_some_and(|unit| unit.index() >= older) {
            self.with_origin(address.pointer[0], Origin::Address(self.addresses.len() as u32));
            self.addresses.push(address);
        }
        words_of(&address.pointer)
    }

    fn advance_short(&mut self, pointer: Word, step: &Step) -> Word {
        let ShortAddress { mut base, offset, in_object } = self.short_address(pointer);
        let in_object = step.in_object && in_object && (step.terms.is_empty() || offset == 0);
        for (index, scale) in &step.terms {
            let term = self.mul(index[0], *scale as u32);
            base = self.add(base, term);
        }
        let offset = offset.wrapping_add(step.offset as i32);
        let sum = self.add(base, offset as u32);
        match base {
            Word::Reg(base) if offset != 0 => {
                self.with_origin(sum, Origin::Offset { base, offset, in_object })
            }
            _ => sum,
        }
    }

    fn add_term(&mut self, address: &mut Address, index: &[Word], scale: u64) {
        let most = u64::from(self.max(index[0])).saturating_mul(scale);
        let short = (index[1].is_zero() && most <= u32::MAX.into()).then(|| self.mul(index[0], scale as u32));
        let old_sum = address.sum;
        let is_element = matches!(scale, 2 | 4 | 8 | 16) && self.has(Feature::Gfx1250Insts);
        address.element = (is_element && self.is_scalar(&old_sum)).then(|| Element {
            array: old_sum,
            index: pair(index),
            bytes: scale as u8,
        });
        address.sum = match short {
            Some(short) if self.is_scalar(index) || scale == 1 => {
                pair(&self.add_wide(&old_sum, &[short, Word::ZERO]))
            }
            _ => self.add_scaled(old_sum, index, scale),
        };
        match (address.index.filter(|&old| !self.is_scalar(&[old])), short) {
            (Some(_), _) if self.is_scalar(index) => {
                address.base = self.add_scaled(address.base, index, scale)
            }
            (Some(old), Some(short)) if self.max(old).checked_add(self.max(short)).is_some() => {
                address.index = Some(self.add(old, short));
            }
            (None, Some(_)) if self.is_scalar(&old_sum) => (address.base, address.index) = (old_sum, short),
            _ => (address.base, address.index) = (address.sum, None),
        }
    }

    fn add_scaled(&mut self, base: [Word; 2], index: &[Word], scale: u64) -> [Word; 2] {
        if !(self.is_scalar(&base) && self.is_scalar(index)) {
            let widening = match self.narrow_signed(index) {
                _ if index[1].is_zero() => Some(op!(v_mad_u64_u32)),
                narrow => narrow.map(|_| op!(v_mad_i64_i32)),
            };
            if let Some(opcode) =
                widening.filter(|&opcode| (2..1 << 31).contains(&scale) && self.offers(opcode))
            {
                let sum = alu!(self, opcode, index[0], scale as u32, &base[..]);
                if self.has(Feature::MadIntraFwdBug) {
                    self.mark_last(InstFlag::EarlyClobber);
                }
                return pair(&sum);
            }
            // The instruction shifts by at most 4.
            if self.has(Feature::LshlAddU64Inst) && scale.is_power_of_two() && scale <= 16 {
                return pair(&alu!(self, op!(v_lshl_add_u64), index, scale.ilog2(), &base[..]));
            }
        }
        let term = self.mul_wide(index, &Word::constant(scale.into(), 2));
        pair(&self.add_wide(&base, &term))
    }
}
