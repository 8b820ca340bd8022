//! The values that the builder works on, and what is known of them.

use enumset::EnumSet;
use smallvec::SmallVec;
use wavefence_ir::FloatKind;
use wavefence_isa::SourceModifier;

use super::Builder;
use crate::code::{Unit, Units};

/// 32 bits of a value. Where the value has fewer, the bits above it are arbitrary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    /// A unit that is not written again.
    Reg(Unit),
    Const(u32),
    /// Arithmetic takes it as zero, and a copy of it is no code.
    Undef,
}

/// A value, low word first.
pub type Words = SmallVec<[Word; 4]>;

/// A copy of some words. Most values have one or two, for which this is quicker than a copy of any length.
pub fn words_of(words: &[Word]) -> Words {
    match *words {
        [only] => Words::from_buf_and_len([only; 4], 1),
        [low, high] => Words::from_buf_and_len([low, high, low, high], 2),
        _ => Words::from_slice(words),
    }
}

/// A truth value for each lane. The bits of a mask for lanes that are not active are arbitrary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bool {
    Const(bool),
    /// The first unit of a lane mask.
    Mask(Unit),
}

impl Word {
    pub const ZERO: Word = Word::Const(0);

    pub fn known(self) -> Option<u32> {
        match self {
            Word::Reg(_) => None,
            Word::Const(value) => Some(value),
            Word::Undef => Some(0),
        }
    }

    pub fn unit(self) -> Option<Unit> {
        if let Word::Reg(unit) = self { Some(unit) } else { None }
    }

    pub fn is_zero(self) -> bool {
        self.known() == Some(0)
    }

    /// The value of up to four constant words.
    pub fn all_known(words: &[Word]) -> Option<u128> {
        let value =
            words.iter().rev().try_fold(0, |high: u128, word| Some(high << 32 | u128::from(word.known()?)));
        value.filter(|_| words.len() <= 4)
    }

    /// A constant of `len` words, sign-extended.
    pub fn constant(value: i128, len: usize) -> Words {
        let word = |index: usize| Word::Const((value >> (32 * index).min(127)) as u32);
        if len <= 4 {
            Words::from_buf_and_len(std::array::from_fn(word), len)
        } else {
            (0..len).map(word).collect()
        }
    }

    /// The truth value that was stored as this word.
    pub fn as_bool(self) -> Bool {
        self.unit().map_or(Bool::Const(!self.is_zero()), Bool::Mask)
    }
}

impl From<u32> for Word {
    fn from(value: u32) -> Word {
        Word::Const(value)
    }
}

/// Among the words of a value, a truth value takes one.
impl From<Bool> for Word {
    fn from(value: Bool) -> Word {
        match value {
            Bool::Const(value) => Word::Const(if value { !0 } else { 0 }),
            Bool::Mask(unit) => Word::Reg(unit),
        }
    }
}

impl Units {
    pub fn words(self) -> Words {
        match self.len {
            len @ ..=4 => {
                Words::from_buf_and_len(std::array::from_fn(|index| Word::Reg(self.at(index))), len.into())
            }
            _ => self.iter().map(Word::Reg).collect(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// No lane holds more, as an unsigned number.
    pub max: u32,
    /// It is the sign extension of this many low bits.
    pub signed_bits: u8,
    /// For a mask: all active lanes agree.
    pub is_uniform: bool,
    pub origin: Origin,
}

impl Facts {
    pub const NONE: Facts = Facts { max: !0, signed_bits: 32, is_uniform: false, origin: Origin::Unknown };
}

/// How a unit was computed, where a later user can do better with the parts.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Unknown,
    /// A 32-bit pointer. With `in_object`, the base points into the same object.
    Offset {
        base: Unit,
        offset: i32,
        in_object: bool,
    },
    /// The low word of a 64-bit pointer: an index into the builder's addresses.
    Address(u32),
    /// The sign bit of a unit, in every bit.
    SignOf(Unit),
    ShiftedRight {
        from: Unit,
        by: u8,
    },
    /// Fields of `bits` each, which stand among the builder's packed words from `first` on.
    Packed {
        first: u32,
        bits: u8,
    },
    /// An index into the builder's tests.
    Test(u32),
    /// The inverse of a mask.
    Not(Unit),
    /// A float, or two, with these sign bits changed.
    Signed {
        of: Unit,
        bits: u32,
        sign: EnumSet<SourceModifier>,
    },
    /// The result of floating-point arithmetic.
    Rounded {
        kind: FloatKind,
        is_pair: bool,
    },
    /// The greater or the lesser of two floats, which stand among the builder's packed words from `first` on.
    Extreme {
        first: u32,
        kind: FloatKind,
        is_greater: bool,
    },
    /// A half as a float.
    Widened {
        from: Unit,
    },
    /// A float as a half or a bfloat.
    Narrowed {
        from: Unit,
        to: FloatKind,
    },
}

impl Builder<'_> {
    pub(super) fn facts_of(&self, word: Word) -> Facts {
        let Word::Reg(unit) = word else {
            let value = word.known().unwrap_or(0);
            let signed_bits = 33 - (value ^ (value as i32 >> 31) as u32).leading_zeros() as u8;
            return Facts { max: value, signed_bits, ..Facts::NONE };
        };
        self.facts[unit.index()]
    }

    /// No lane holds more in this word, as an unsigned number.
    pub fn max(&self, word: Word) -> u32 {
        self.facts_of(word).max
    }

    /// Records a bound on a word, and returns the word.
    pub fn bounded(&mut self, word: Word, max: u64) -> Word {
        if let (Word::Reg(unit), Ok(max)) = (word, u32::try_from(max)) {
            let facts = &mut self.facts[unit.index()];
            facts.max = facts.max.min(max);
            facts.signed_bits = facts.signed_bits.min(33 - max.leading_zeros() as u8);
        }
        word
    }

    /// Records that a word is the sign extension of its low bits, and returns the word.
    pub fn sign_extended(&mut self, word: Word, bits: u32) -> Word {
        if let Word::Reg(unit) = word {
            let facts = &mut self.facts[unit.index()];
            facts.signed_bits = facts.signed_bits.min(bits as u8);
        }
        word
    }

    pub(super) fn origin(&self, word: Word) -> Origin {
        self.facts_of(word).origin
    }

    pub(super) fn with_origin(&mut self, word: Word, origin: Origin) -> Word {
        if let Word::Reg(unit) = word {
            self.facts[unit.index()].origin = origin;
        }
        word
    }
}
