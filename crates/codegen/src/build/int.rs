//! Arithmetic on one word.

use wavefence_isa::{Feature, Generation, Opcode};

use super::fuse::Outer;
use super::word::Origin;
use super::{Builder, Word, alu, op};

const MAX_24_BITS: u32 = 0xff_ffff;

/// All ones from the highest bit of `value` down.
fn smeared(value: u32) -> u64 {
    (u64::from(value) + 1).next_power_of_two() - 1
}

/// Puts a constant second, for an operation whose operands may change places.
fn ordered(a: Word, b: impl Into<Word>) -> (Word, Word) {
    let b = b.into();
    if a.known().is_some() { (b, a) } else { (a, b) }
}

impl Builder<'_> {
    fn either_unit(&mut self, scalar: Opcode, vector: Opcode, a: Word, b: Word) -> Word {
        if self.is_scalar(&[a, b]) && self.offers(scalar) {
            self.binary(scalar, a, b)
        } else {
            self.commutative(vector, a, b)
        }
    }

    /// The same, or one instruction that also does the operation before it.
    fn fusing(&mut self, outer: Outer, scalar: Opcode, vector: Opcode, a: Word, b: Word) -> Word {
        self.fused(outer, a, b).unwrap_or_else(|| self.either_unit(scalar, vector, a, b))
    }

    fn either_unit_of_one(&mut self, scalar: Opcode, vector: Opcode, a: Word) -> Word {
        alu!(self, if self.is_scalar(&[a]) { scalar } else { vector }, a)[0]
    }

    /// The vector add, subtract and reversed subtract that also give a carry.
    pub(super) fn with_carry_out(&self) -> [Opcode; 3] {
        use Generation::*;
        match self.target.generation {
            Gfx6 | Gfx7 => [op!(v_add_i32), op!(v_sub_i32), op!(v_subrev_i32)],
            Gfx8 => [op!(v_add_u32), op!(v_sub_u32), op!(v_subrev_u32)],
            Gfx9 | Gfx10 | Gfx11 | Gfx12 | Gfx13 => {
                [op!(v_add_co_u32), op!(v_sub_co_u32), op!(v_subrev_co_u32)]
            }
        }
    }

    pub(super) fn without_carry(&self) -> [Opcode; 3] {
        match self.target.spells_no_carry() {
            _ if !self.has(Feature::AddNoCarryInsts) => self.with_carry_out(),
            false => [op!(v_add_u32), op!(v_sub_u32), op!(v_subrev_u32)],
            true => [op!(v_add_nc_u32), op!(v_sub_nc_u32), op!(v_subrev_nc_u32)],
        }
    }

    pub fn add(&mut self, a: Word, b: impl Into<Word>) -> Word {
        let (a, b) = ordered(a, b);
        match (a.known(), b.known()) {
            (Some(a), Some(b)) => Word::Const(a.wrapping_add(b)),
            (_, Some(0)) => a,
            _ => {
                let sum = self.fusing(Outer::Add, op!(s_add_i32), self.without_carry()[0], a, b);
                self.bounded(sum, u64::from(self.max(a)) + u64::from(self.max(b)))
            }
        }
    }

    pub fn sub(&mut self, a: Word, b: impl Into<Word>) -> Word {
        let b = b.into();
        let [_, forward, reversed] = self.without_carry();
        match b.known() {
            Some(b) => self.add(a, b.wrapping_neg()),
            None if self.is_scalar(&[a, b]) => self.binary(op!(s_sub_i32), a, b),
            None if self.is_scalar(&[b]) => self.binary(reversed, b, a),
            None => self.binary(forward, a, b),
        }
    }

    pub fn mul(&mut self, a: Word, b: impl Into<Word>) -> Word {
        let (a, b) = ordered(a, b);
        match (a.known(), b.known()) {
            (Some(a), Some(b)) => Word::Const(a.wrapping_mul(b)),
            (_, Some(0)) => Word::ZERO,
            (_, Some(factor)) if factor.is_power_of_two() => self.shl(a, factor.ilog2()),
            _ => {
                let is_short = self.max(a).max(self.max(b)) <= MAX_24_BITS;
                let vector = if is_short { op!(v_mul_u32_u24) } else { op!(v_mul_lo_u32) };
                let product = self.either_unit(op!(s_mul_i32), vector, a, b);
                self.bounded(product, u64::from(self.max(a)) * u64::from(self.max(b)))
            }
        }
    }

    /// The high word of the unsigned product.
    pub fn mul_high(&mut self, a: Word, b: impl Into<Word>) -> Word {
        let (a, b) = ordered(a, b);
        let most = (u64::from(self.max(a)) * u64::from(self.max(b))) >> 32;
        match b.known() {
            _ if most == 0 || a.known().is_some() => Word::Const(most as u32),
            Some(factor) if factor.is_power_of_two() => self.lshr(a, 32 - factor.ilog2()),
            _ => {
                let high = self.either_unit(op!(s_mul_hi_u32), op!(v_mul_hi_u32), a, b);
                self.bounded(high, most)
            }
        }
    }

    pub fn mul_high_signed(&mut self, a: Word, b: impl Into<Word>) -> Word {
        self.either_unit(op!(s_mul_hi_i32), op!(v_mul_hi_i32), a, b.into())
    }

    pub fn and(&mut self, a: Word, b: impl Into<Word>) -> Word {
        let (a, b) = ordered(a, b);
        let possible = smeared(self.max(a)) as u32;
        match (a.known(), b.known()) {
            (Some(a), Some(b)) => Word::Const(a & b),
            (_, Some(mask)) if mask & possible == 0 => Word::ZERO,
            (_, Some(mask)) if mask & possible == possible => a,
            (_, Some(mask))
                if let Origin::ShiftedRight { from, by } = self.origin(a)
                    && (mask + 1).is_power_of_two() =>
            {
                let (from, by, width) = (Word::Reg(from), u32::from(by), mask.count_ones());
                let field = match self.is_scalar(&[from]) {
                    true => alu!(self, op!(s_bfe_u32), from, width << 16 | by),
                    false => alu!(self, op!(v_bfe_u32), from, by, width),
                };
                self.bounded(field[0], mask.into())
            }
            _ => {
                let result = self.either_unit(op!(s_and_b32), op!(v_and_b32), a, b);
                self.bounded(result, self.max(a).min(self.max(b)).into())
            }
        }
    }

    pub fn or(&mut self, a: Word, b: impl Into<Word>) -> Word {
        let (a, b) = ordered(a, b);
        match (a.known(), b.known()) {
            (Some(a), Some(b)) => Word::Const(a | b),
            (_, Some(0)) => a,
            (_, Some(u32::MAX)) => b,
            _ => {
                let result = self.fusing(Outer::Or, op!(s_or_b32), op!(v_or_b32), a, b);
                self.bounded(result, smeared(self.max(a) | self.max(b)))
            }
        }
    }

    pub fn xor(&mut self, a: Word, b: impl Into<Word>) -> Word {
        let (a, b) = ordered(a, b);
        match (a.known(), b.known()) {
            (Some(a), Some(b)) => Word::Const(a ^ b),
            (_, Some(0)) => a,
            (_, Some(u32::MAX)) => self.either_unit_of_one(op!(s_not_b32), op!(v_not_b32), a),
            _ => {
                let result = self.fusing(Outer::Xor, op!(s_xor_b32), op!(v_xor_b32), a, b);
                self.bounded(result, smeared(self.max(a) | self.max(b)))
            }
        }
    }

    /// The bits of `ones` where `mask` is set, and those of `zeros` elsewhere.
    pub fn blend(&mut self, mask: Word, ones: Word, zeros: Word) -> Word {
        if !self.is_scalar(&[mask, ones, zeros]) && ones.known().is_none() && zeros.known().is_none() {
            return alu!(self, op!(v_bfi_b32), mask, ones, zeros)[0];
        }
        let inverse = self.xor(mask, !0);
        let (ones, zeros) = (self.and(ones, mask), self.and(zeros, inverse));
        self.or(ones, zeros)
    }

    /// Like the hardware, all shifts take their amount modulo 32.
    fn shift(&mut self, scalar: Opcode, reversed: Opcode, value: Word, by: Word) -> Word {
        let by = by.known().map_or(by, |by| Word::Const(by % 32));
        match by {
            Word::ZERO => value,
            _ if self.is_scalar(&[value, by]) => self.binary(scalar, value, by),
            _ => self.binary(reversed, by, value),
        }
    }

    pub fn shl(&mut self, value: Word, by: impl Into<Word>) -> Word {
        let by = by.into();
        match (value.known(), by.known()) {
            (Some(0), _) => Word::ZERO,
            (Some(value), Some(by)) => Word::Const(value.wrapping_shl(by)),
            _ => {
                let fused = (!by.is_zero()).then(|| self.fused(Outer::ShiftLeft, value, by)).flatten();
                let result =
                    fused.unwrap_or_else(|| self.shift(op!(s_lshl_b32), op!(v_lshlrev_b32), value, by));
                self.bounded(result, u64::from(self.max(value)) << self.max(by).min(31))
            }
        }
    }

    pub fn lshr(&mut self, value: Word, by: impl Into<Word>) -> Word {
        let by = by.into();
        let most = self.max(value).wrapping_shr(by.known().unwrap_or(0));
        if most == 0 || (value.known().is_some() && by.known().is_some()) {
            return Word::Const(most);
        }
        let result = self.shift(op!(s_lshr_b32), op!(v_lshrrev_b32), value, by);
        if let (Word::Reg(from), Some(by @ 1..32)) = (value, by.known()) {
            self.with_origin(result, Origin::ShiftedRight { from, by: by as u8 });
        }
        self.bounded(result, most.into())
    }

    pub fn ashr(&mut self, value: Word, by: impl Into<Word>) -> Word {
        let by = by.into();
        let signed_bits = u32::from(self.facts_of(value).signed_bits);
        match (value.known(), by.known()) {
            (Some(value), Some(by)) => Word::Const((value as i32).wrapping_shr(by) as u32),
            _ if self.max(value) >> 31 == 0 => self.lshr(value, by),
            _ if signed_bits == 1 => value,
            (_, known) => {
                let result = self.shift(op!(s_ashr_i32), op!(v_ashrrev_i32), value, by);
                if let (Word::Reg(from), Some(31)) = (value, known) {
                    self.with_origin(result, Origin::SignOf(from));
                }
                self.sign_extended(result, signed_bits.saturating_sub(known.unwrap_or(0) % 32).max(1))
            }
        }
    }

    /// The low word of `high:low` shifted right by `by` modulo 32.
    pub fn funnel_right(&mut self, high: Word, low: Word, by: impl Into<Word>) -> Word {
        let by = by.into();
        match by.known().map(|by| by % 32) {
            Some(0) => low,
            Some(by) if high.known().is_some() || low.known().is_some() => {
                let (high, low) = (self.shl(high, 32 - by), self.lshr(low, by));
                self.or(high, low)
            }
            _ if self.is_scalar(&[high, low, by]) => {
                let by = self.and(by, 31);
                alu!(self, op!(s_lshr_b64), &[low, high][..], by)[0]
            }
            _ => alu!(self, op!(v_alignbit_b32), high, low, by)[0],
        }
    }

    /// The high word of `high:low` shifted left by `by` modulo 32.
    pub fn funnel_left(&mut self, high: Word, low: Word, by: impl Into<Word>) -> Word {
        let by = by.into();
        match by.known().map(|by| by % 32) {
            Some(0) => high,
            Some(by) => self.funnel_right(high, low, 32 - by),
            None => {
                let (high, low) = (self.lshr(high, 1), self.funnel_right(high, low, 1));
                let rest = self.xor(by, !0);
                self.funnel_right(high, low, rest)
            }
        }
    }

    /// Makes the bits above the low `bits` zeros, or copies of the sign.
    pub fn extend(&mut self, word: Word, bits: u32, signed: bool) -> Word {
        let unused = 32 - bits;
        match word.known() {
            Some(value) if signed => Word::Const(((value << unused) as i32 >> unused) as u32),
            _ if !signed => self.and(word, u32::MAX >> unused),
            _ if u32::from(self.facts_of(word).signed_bits) <= bits => word,
            _ => {
                let extended = match bits {
                    _ if !self.is_scalar(&[word]) => alu!(self, op!(v_bfe_i32), word, 0, bits),
                    8 => alu!(self, op!(s_sext_i32_i8), word),
                    16 => alu!(self, op!(s_sext_i32_i16), word),
                    _ => alu!(self, op!(s_bfe_i32), word, bits << 16),
                };
                self.sign_extended(extended[0], bits)
            }
        }
    }

    pub fn min(&mut self, a: Word, b: impl Into<Word>, signed: bool) -> Word {
        let b = b.into();
        if signed {
            return self.either_unit(op!(s_min_i32), op!(v_min_i32), a, b);
        }
        let least = self.either_unit(op!(s_min_u32), op!(v_min_u32), a, b);
        self.bounded(least, self.max(a).min(self.max(b)).into())
    }

    pub fn greater(&mut self, a: Word, b: impl Into<Word>, signed: bool) -> Word {
        let b = b.into();
        let greatest = match signed {
            true => self.either_unit(op!(s_max_i32), op!(v_max_i32), a, b),
            false => self.either_unit(op!(s_max_u32), op!(v_max_u32), a, b),
        };
        self.bounded(greatest, self.max(a).max(self.max(b)).into())
    }

    /// All ones for zero.
    pub fn leading_zeros(&mut self, word: Word) -> Word {
        match word.known() {
            Some(value) => Word::Const(if value == 0 { !0 } else { value.leading_zeros() }),
            None => self.either_unit_of_one(op!(s_flbit_i32_b32), op!(v_ffbh_u32), word),
        }
    }

    /// All ones for zero.
    pub fn trailing_zeros(&mut self, word: Word) -> Word {
        match word.known() {
            Some(value) => Word::Const(if value == 0 { !0 } else { value.trailing_zeros() }),
            None => self.either_unit_of_one(op!(s_ff1_i32_b32), op!(v_ffbl_b32), word),
        }
    }

    /// The number of ones, added to `sum`.
    pub fn count_ones(&mut self, word: Word, sum: Word) -> Word {
        let total = match word.known() {
            Some(value) => self.add(sum, value.count_ones()),
            None if self.is_scalar(&[word]) => {
                let count = alu!(self, op!(s_bcnt1_i32_b32), word)[0];
                self.add(count, sum)
            }
            None => alu!(self, op!(v_bcnt_u32_b32), word, sum)[0],
        };
        self.bounded(total, u64::from(self.max(sum)) + 32)
    }

    pub fn reverse_bits(&mut self, word: Word) -> Word {
        match word.known() {
            Some(value) => Word::Const(value.reverse_bits()),
            None => self.either_unit_of_one(op!(s_brev_b32), op!(v_bfrev_b32), word),
        }
    }

    pub fn swap_bytes(&mut self, word: Word) -> Word {
        if !self.is_scalar(&[word]) && self.offers(op!(v_perm_b32)) {
            return alu!(self, op!(v_perm_b32), 0, word, 0x0001_0203)[0];
        }
        let (left, right) = (self.funnel_right(word, word, 24), self.funnel_right(word, word, 8));
        self.blend(Word::Const(0x00ff_00ff), left, right)
    }
}
