//! Instructions that read one half of a register, or work on both halves at once.

use smallvec::SmallVec;
use wavefence_isa::{Class, Feature, Modifier, Modifiers, NumberType, Opcode, SourceModifier};

use super::word::Origin;
use super::{Builder, Shape, Source, Word, Words};
use crate::code::Bank;

/// The values of `src0_sel` and its kin.
const WORD_1: i64 = 5;
const DWORD: i64 = 6;

/// Sets a modifier to a value that is known to be in its range.
pub fn set(modifiers: &mut Modifiers, modifier: Modifier, value: i64) {
    modifiers.set(modifier, value).expect("the value is in range");
}

pub fn clamped() -> Modifiers {
    let mut modifiers = Modifiers::NONE;
    modifiers.insert(Modifier::Clamp);
    modifiers
}

impl Builder<'_> {
    /// The word whose high half is the low half of this one.
    pub(super) fn high_half_of(&self, word: Word) -> Option<Word> {
        let Origin::ShiftedRight { from, by: 16 } = self.origin(word) else { return None };
        Some(Word::Reg(from))
    }

    /// [`Builder::alu`] on 16-bit sources. With SDWA, one in the high half of a VGPR needs no shift.
    pub fn alu_on_halves(&mut self, opcode: Opcode, sources: &[Source]) -> Words {
        let whole = |b: &Self, source: &Source| {
            b.high_half_of(source.words[0]).filter(|&word| b.bank(word) == Some(Bank::Vector))
        };
        let may_select = sources.iter().any(|source| whole(self, source).is_some())
            && sources.iter().all(|source| !self.is_scalar(&source.words));
        let form = opcode.on(&self.target).filter(|_| may_select).and_then(|opcode| {
            opcode.forms(&self.target).find(|form| form.is(Class::Sdwa) && !form.is(Class::Compare))
        });
        let Some(general) = form else { return self.alu(opcode, sources) };
        let (mut sources, mut modifiers) = (sources.to_vec(), Modifiers::NONE);
        set(&mut modifiers, Modifier::DstSel, DWORD);
        set(&mut modifiers, Modifier::DstUnused, 0);
        for (source, select) in sources.iter_mut().zip([Modifier::Src0Sel, Modifier::Src1Sel]) {
            let whole = whole(self, source);
            source.words[0] = whole.unwrap_or(source.words[0]);
            set(&mut modifiers, select, if whole.is_some() { WORD_1 } else { DWORD });
        }
        self.alu_as(Shape::new(general, false, &self.target), &sources, modifiers)
    }

    /// A packed instruction. Each source is two numbers: 16-bit ones in one word, or floats in two. `op_sel`
    /// does the work of a swap or a splat.
    pub fn packed(
        &mut self,
        opcode: Opcode,
        number: NumberType,
        sources: &[Source],
        mut modifiers: Modifiers,
    ) -> Words {
        let (mut selects, mut negations, mut plain) = ([0; 2], [0; 2], SmallVec::<[Source; 3]>::new());
        for (index, source) in sources.iter().enumerate() {
            let (words, is_high) = match number {
                NumberType::B32 => self.pair_of_words(&source.words),
                _ => self.pair_of_halves(source.words[0], number),
            };
            for half in 0..2 {
                selects[half] |= i64::from(is_high[half]) << index;
                negations[half] |= i64::from(source.modifiers.contains(SourceModifier::Neg)) << index;
            }
            plain.push(words.into());
        }
        let lists = [
            (Modifier::OpSel, selects[0], 0),
            (Modifier::OpSelHi, selects[1], (1 << sources.len()) - 1),
            (Modifier::NegLo, negations[0], 0),
            (Modifier::NegHi, negations[1], 0),
        ];
        for (modifier, value, _) in lists.into_iter().filter(|(_, value, default)| value != default) {
            set(&mut modifiers, modifier, value);
        }
        self.alu_with(opcode, &plain, modifiers)
    }

    /// The operand, and for each of the two numbers whether it is in the operand's high half.
    fn pair_of_halves(&mut self, word: Word, number: NumberType) -> (Words, [bool; 2]) {
        let found = match (word.known(), self.origin(word)) {
            // An inline bfloat is not in the low half.
            (Some(both), _) if both >> 16 == both & 0xffff && both != 0 && number != NumberType::Bf16 => {
                (Word::Const(if both >> 16 >= 0xfff0 { both | !0xffff } else { both >> 16 }), [false; 2])
            }
            (_, Origin::Packed { first, bits: 16 }) => {
                let [low, high] = [0, 1].map(|index| self.packed[first as usize + index]);
                match [low, high].map(|half| self.high_half_of(half).map_or((half, false), |it| (it, true))) {
                    [low, high] if low.0 == high.0 => (low.0, [low.1, high.1]),
                    _ => (word, [false, true]),
                }
            }
            _ => (word, [false, true]),
        };
        (Words::from_slice(&[found.0]), found.1)
    }

    fn pair_of_words(&mut self, words: &[Word]) -> (Words, [bool; 2]) {
        if words[0] == words[1] {
            let around = words[0].unit().and_then(|unit| {
                let reg = self.code[unit].units;
                let index = (unit.0 - reg.first.0) as usize;
                // gfx1250 reads only the first word of a scalar source.
                let is_readable = index & 1 == 0 || !self.is_scalar(words);
                (index | 1 < reg.len.into() && is_readable)
                    .then(|| (reg.at(index & !1).run(2).words(), [index & 1 == 1; 2]))
            });
            return around.unwrap_or_else(|| (Words::from_slice(&[words[0], Word::Undef]), [false; 2]));
        }
        let words = match self.has(Feature::Gfx1250Insts) {
            true => self.tuple(words, Bank::Vector).words(),
            false => words.into(),
        };
        (words, [false, true])
    }
}
