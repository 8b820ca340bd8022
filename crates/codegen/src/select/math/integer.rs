//! The generic intrinsics on integers, and packed 16-bit arithmetic.

use smallvec::{SmallVec, smallvec};
use wavefence_ir::{BinaryOp, InstKind, IntPredicate, TypeId, Value};
use wavefence_isa::{Feature, Modifiers, NumberType, Opcode};

use crate::build::{Bool, Builder, Shift, Source, Word, Words, clamped, op};
use crate::select::Selector;
use crate::select::value::Elements;

impl Selector<'_, '_> {
    pub(super) fn integer_intrinsic(&mut self, ty: TypeId, name: &str, arguments: &[Value]) -> Option<Words> {
        let &x = arguments.first()?;
        let (bits, signed) = (self.scalar_bits(x.ty), name.starts_with('s'));
        let y = arguments.get(1).copied().unwrap_or(x);
        Some(match name {
            "smin" | "smax" | "umin" | "umax" | "sadd.sat" | "ssub.sat" | "uadd.sat" | "usub.sat"
            | "sshl.sat" | "ushl.sat" => {
                let (a, b) = (self.words(x), self.words(y));
                self.bounded_operation(name, ty, &a, &b)
            }
            "abs" => {
                let (a, zero) = (self.words(x), Word::constant(0, self.len(ty)));
                if bits == 32 && self.b.is_scalar(&a) {
                    return Some(
                        a.iter().map(|&word| self.b.alu(op!(s_abs_i32), &[word.into()])[0]).collect(),
                    );
                }
                match self.packed_instruction(op!(v_pk_sub_i16), ty, [&zero, &a], Modifiers::NONE) {
                    Some(negated) => self.bounded_operation("smax", ty, &a, &negated),
                    None => self.on_integers(ty, [x], true, |b, [a]| absolute(b, &a)),
                }
            }
            "scmp" | "ucmp" => {
                let len = self.scalar_bits(ty).div_ceil(32) as usize;
                self.on_integers(ty, [x, y], signed, |b, [x, y]| {
                    let (is_less, is_greater) = (b.is_less(&x, &y, signed), b.is_less(&y, &x, signed));
                    let bit = b.bool_to_bit(is_greater);
                    let order = b.select(is_less, &[Word::Const(!0)], &[bit]);
                    b.resize(&order, 32, true, len)
                })
            }
            "ctpop" => self.on_integers(ty, [x], false, |b, [a]| {
                let count = match a[..] {
                    [Word::Reg(_), Word::Reg(_)] if b.is_scalar(&a) => {
                        b.alu(op!(s_bcnt1_i32_b64), &[a[..].into()])[0]
                    }
                    _ => a.iter().fold(Word::ZERO, |sum, &word| b.count_ones(word, sum)),
                };
                b.resize(&[count], 32, false, a.len())
            }),
            "ctlz" | "cttz" => {
                let has_one = self.module.unsigned(y) != Some(0);
                self.on_integers(ty, [x], false, |b, [mut a]| {
                    let (top, unused) = (a.len() - 1, 32 * a.len() as u32 - bits);
                    let count = if name == "ctlz" {
                        let count = b.count_zeros(&a, true, has_one);
                        b.sub(count, unused)
                    } else {
                        if unused > 0 && !has_one {
                            a[top] = b.or(a[top], 1 << (bits % 32));
                        }
                        b.count_zeros(&a, false, has_one || unused > 0)
                    };
                    b.resize(&[count], 32, false, a.len())
                })
            }
            "bswap" | "bitreverse" => self.on_bits(ty, [x], |b, [a]| {
                let turn = if name == "bswap" { Builder::swap_bytes } else { Builder::reverse_bits };
                let turned: Words = a.iter().rev().map(|&word| turn(b, word)).collect();
                b.shift_wide(Shift::Logical, &turned, Word::Const(32 * a.len() as u32 - bits))
            }),
            "fshl" | "fshr" => self.on_bits(ty, [x, y, arguments[2]], |b, [high, low, by]| {
                funnel(b, name == "fshl", [&high, &low, &by], bits)
            }),
            "pdep" | "pext" if bits <= 64 => self.on_bits(ty, [x, y], |b, [value, mask]| {
                if name == "pdep" { deposit(b, value, &mask, bits) } else { extract(b, &value, &mask, bits) }
            }),
            // A lane that is off may give anything, and no division traps here.
            "masked.sdiv" | "masked.udiv" | "masked.srem" | "masked.urem" => {
                self.integer_binary(BinaryOp::from_keyword(&name["masked.".len()..])?, x, y)
            }
            "ptrmask" => self.each(ty, [x, y], |this, [mut pointer, mut mask]| {
                // The mask of a buffer pointer is for its low bits alone.
                let (top, used) = (mask.len() - 1, this.scalar_bits(y.ty) % 32);
                if used > 0 {
                    mask[top] = this.b.or(mask[top], u32::MAX << used);
                }
                let masked = this.b.each_word(&pointer, &mask, Builder::and);
                pointer[..masked.len()].copy_from_slice(&masked);
                pointer
            }),
            _ => {
                let operation = name.strip_suffix(".with.overflow")?.get(1..)?;
                let (op, mut flags) = (BinaryOp::from_keyword(operation)?, Words::new());
                let mut words = self.on_integers(x.ty, [x, y], signed, |b, [x, y]| {
                    let (result, overflows) = overflowing(b, op, &x, &y, bits, signed);
                    flags.push(overflows.into());
                    result
                });
                words.extend(flags);
                words
            }
        })
    }

    /// Applies an operation to each element, extended to fill its words.
    fn on_integers<const N: usize>(
        &mut self,
        ty: TypeId,
        operands: [Value; N],
        signed: bool,
        mut operation: impl FnMut(&mut Builder, [Words; N]) -> Words,
    ) -> Words {
        let bits = self.scalar_bits(operands[0].ty);
        self.on_bits(ty, operands, |b, operands| {
            let whole = operands.map(|words| b.resize(&words, bits, signed, words.len()));
            operation(b, whole)
        })
    }

    /// Applies an operation to each element. An `i1` is a number here, as any other integer.
    fn on_bits<const N: usize>(
        &mut self,
        ty: TypeId,
        operands: [Value; N],
        mut operation: impl FnMut(&mut Builder, [Words; N]) -> Words,
    ) -> Words {
        let (bits, result_bits) = (self.scalar_bits(operands[0].ty), self.scalar_bits(ty));
        self.each(ty, operands, |this, operands| {
            let operands =
                operands.map(|words| if bits == 1 { this.extended(&words, 1, false, 1) } else { words });
            let result = operation(this.b, operands);
            this.b.cut_to(result, result_bits)
        })
    }

    /// A choice of the lesser or the greater of two integers that fit in a word.
    pub(in crate::select) fn chosen_extreme(
        &mut self,
        condition: Value,
        chosen: [Value; 2],
    ) -> Option<Words> {
        use IntPredicate::*;
        let InstKind::ICmp { predicate, left, right } = self.sole_producer(condition)?.kind else {
            return None;
        };
        let is_swapped = [[left, right], [right, left]].iter().position(|&pair| pair == chosen)? == 1;
        let name = match (predicate, is_swapped) {
            (Eq | Ne, _) => return None,
            (Slt | Sle, false) | (Sgt | Sge, true) => "smin",
            (Slt | Sle, true) | (Sgt | Sge, false) => "smax",
            (Ult | Ule, false) | (Ugt | Uge, true) => "umin",
            (Ult | Ule, true) | (Ugt | Uge, false) => "umax",
        };
        let [a, b] = [left, right].map(|value| self.words(value));
        (2..=32).contains(&self.scalar_bits(left.ty)).then(|| self.bounded_operation(name, left.ty, &a, &b))
    }

    /// A minimum, a maximum or a saturating operation, by its intrinsic's name.
    pub(super) fn bounded_operation(&mut self, name: &str, ty: TypeId, a: &[Word], b: &[Word]) -> Words {
        let packed = match name {
            "smin" => Some(op!(v_pk_min_i16)),
            "smax" => Some(op!(v_pk_max_i16)),
            "umin" => Some(op!(v_pk_min_u16)),
            "umax" => Some(op!(v_pk_max_u16)),
            "sadd.sat" => Some(op!(v_pk_add_i16)),
            "ssub.sat" => Some(op!(v_pk_sub_i16)),
            "uadd.sat" => Some(op!(v_pk_add_u16)),
            "usub.sat" => Some(op!(v_pk_sub_u16)),
            _ => None,
        };
        let modifiers = if name.ends_with(".sat") { clamped() } else { Modifiers::NONE };
        if let Some(words) = packed.and_then(|opcode| self.packed_instruction(opcode, ty, [a, b], modifiers))
        {
            return words;
        }
        let (bits, signed) = (self.scalar_bits(ty), name.starts_with('s'));
        let [a, b] = [a, b].map(|words| self.split(ty, words));
        let element = |(a, b): (&Words, &Words)| {
            let [a, b] = [a, b].map(|words| self.extended(words, bits, signed, words.len()));
            let result = match &name[1..] {
                "min" | "max" => self.b.extreme(&a, &b, signed, &name[1..] == "max"),
                "shl.sat" => saturating_shift(self.b, &a, b[0], bits, signed),
                rest => saturating_sum(self.b, &a, &b, bits, signed, rest == "sub.sat"),
            };
            self.b.cut_to(result, bits)
        };
        let results: Elements = a.iter().zip(&b).map(element).collect();
        self.join(ty, results)
    }

    /// An operation on a vector of 16-bit integers, two at a time, if the target can.
    pub(in crate::select) fn packed_operation(
        &mut self,
        op: BinaryOp,
        ty: TypeId,
        a: &[Word],
        b: &[Word],
    ) -> Option<Words> {
        let (opcode, operands) = match op {
            BinaryOp::Add => (op!(v_pk_add_u16), [a, b]),
            BinaryOp::Sub => (op!(v_pk_sub_i16), [a, b]),
            BinaryOp::Mul => (op!(v_pk_mul_lo_u16), [a, b]),
            BinaryOp::Shl => (op!(v_pk_lshlrev_b16), [b, a]),
            BinaryOp::LShr => (op!(v_pk_lshrrev_b16), [b, a]),
            BinaryOp::AShr => (op!(v_pk_ashrrev_i16), [b, a]),
            _ => return None,
        };
        self.packed_bits(ty)?;
        self.packed_instruction(opcode, ty, operands, Modifiers::NONE)
    }

    /// It also serves one 16-bit integer in a VGPR, which then needs no extension.
    fn packed_instruction(
        &mut self,
        opcode: Opcode,
        ty: TypeId,
        [a, b]: [&[Word]; 2],
        modifiers: Modifiers,
    ) -> Option<Words> {
        let is_worth = match self.packed_bits(ty) {
            Some(_) => a.iter().chain(b).any(|word| word.unit().is_some()),
            None => !(self.b.is_scalar(a) && self.b.is_scalar(b)),
        };
        if self.scalar_bits(ty) != 16 || !is_worth || !self.b.offers(opcode) {
            return None;
        }
        let word = |(&a, &b): (&Word, &Word)| {
            self.b.packed(opcode, NumberType::I16, &[a.into(), b.into()], modifiers)[0]
        };
        Some(a.iter().zip(b).map(word).collect())
    }
}

fn absolute(b: &mut Builder, value: &[Word]) -> Words {
    if let &[word] = value {
        let negated = b.sub(Word::ZERO, word);
        return smallvec![b.greater(word, negated, true)];
    }
    let sign = b.ashr(value[value.len() - 1], 31);
    b.apply_sign(value, sign)
}

/// `high` and `low` as one integer, shifted by `by` modulo `bits`. Gives the half that the shift fills.
fn funnel(b: &mut Builder, is_left: bool, [high, low, by]: [&[Word]; 3], bits: u32) -> Words {
    let len = high.len();
    if bits == 32 {
        return smallvec![if is_left {
            b.funnel_left(high[0], low[0], by[0])
        } else {
            b.funnel_right(high[0], low[0], by[0])
        }];
    }
    let whole = b.resize(by, bits, false, len);
    let by = b.divide(&whole, &Word::constant(bits.into(), len), false).remainder[0];
    let low = b.resize(low, bits, false, len);
    if let Some(by) = by.known() {
        let mut both = low;
        b.append_bits(&mut both, bits, high, bits);
        return b.bits_at(&both, if is_left { bits - by } else { by }, bits);
    }
    // The other half moves by `bits - by`, in two steps so that neither is by all its bits.
    let rest = b.sub(Word::Const(bits - 1), by);
    let [high, low] =
        [(Shift::Left, high, is_left), (Shift::Logical, &low[..], !is_left)].map(|(shift, value, leads)| {
            if leads {
                return b.shift_wide(shift, value, by);
            }
            let once = b.shift_wide(shift, value, Word::Const(1));
            b.shift_wide(shift, &once, rest)
        });
    b.each_word(&high, &low, Builder::or)
}

/// The result, and whether it does not fit in `bits`. The operands fill their words.
fn overflowing(
    b: &mut Builder,
    op: BinaryOp,
    x: &[Word],
    y: &[Word],
    bits: u32,
    signed: bool,
) -> (Words, Bool) {
    let len = x.len();
    let exact = match op {
        BinaryOp::Mul => {
            let [x, y] = [x, y].map(|words| b.resize(words, bits, signed, (2 * bits).div_ceil(32) as usize));
            b.mul_wide(&x, &y)
        }
        _ if bits.is_multiple_of(32) => return b.overflowing_sum(x, y, signed, op == BinaryOp::Sub),
        BinaryOp::Sub => b.sub_wide(x, y),
        _ => b.add_wide(x, y),
    };
    let wrapped = b.resize(&exact[..len], bits, signed, exact.len());
    let first = (bits / 32) as usize;
    (exact[..len].into(), b.compare(IntPredicate::Ne, &exact[first..], &wrapped[first..]))
}

/// The end of the range on the side that a signed value is on.
fn end_toward(b: &mut Builder, value: &[Word], bits: u32) -> Words {
    let [_, most] = Builder::integer_range(bits, true);
    let sign = b.ashr(value[value.len() - 1], 31);
    most.iter().map(|&word| b.xor(sign, word)).collect()
}

fn saturating_sum(
    b: &mut Builder,
    x: &[Word],
    y: &[Word],
    bits: u32,
    signed: bool,
    subtracts: bool,
) -> Words {
    let [least, most] = Builder::integer_range(bits, signed);
    let is_scalar = b.is_scalar(x) && b.is_scalar(y);
    if bits == 32 && !is_scalar && b.has(Feature::AddNoCarryInsts) {
        let opcodes = match (signed, b.target.spells_no_carry()) {
            (true, false) => [op!(v_add_i32), op!(v_sub_i32)],
            (true, true) => [op!(v_add_nc_i32), op!(v_sub_nc_i32)],
            (false, false) => [op!(v_add_u32), op!(v_sub_u32)],
            (false, true) => [op!(v_add_nc_u32), op!(v_sub_nc_u32)],
        };
        let sources: SmallVec<[Source; 2]> = smallvec![x.into(), y.into()];
        return b.alu_with(opcodes[usize::from(subtracts)], &sources, clamped());
    }
    if !signed && subtracts && x.len() == 1 {
        let raised = b.greater(x[0], y[0], false);
        return smallvec![b.sub(raised, y[0])];
    }
    if bits < 32 {
        let exact = if subtracts { b.sub(x[0], y[0]) } else { b.add(x[0], y[0]) };
        let lowered = b.min(exact, most[0], signed);
        return smallvec![if signed { b.greater(lowered, least[0], true) } else { lowered }];
    }
    let (result, overflows) =
        overflowing(b, if subtracts { BinaryOp::Sub } else { BinaryOp::Add }, x, y, bits, signed);
    let end = match (signed, subtracts) {
        (true, _) => end_toward(b, x, bits),
        (false, true) => least,
        (false, false) => most,
    };
    b.select(overflows, &end, &result)
}

fn saturating_shift(b: &mut Builder, x: &[Word], by: Word, bits: u32, signed: bool) -> Words {
    let shifted = b.shift_wide(Shift::Left, x, by);
    let kept = b.resize(&shifted, bits, signed, x.len());
    let back = b.shift_wide(if signed { Shift::Arithmetic } else { Shift::Logical }, &kept, by);
    let overflows = b.compare(IntPredicate::Ne, &back, x);
    let end = if signed { end_toward(b, x, bits) } else { Word::constant(-1, x.len()) };
    b.select(overflows, &end, &shifted)
}

/// Spreads the low bits of a value over the places that are set in a mask.
fn deposit(b: &mut Builder, mut value: Words, mask: &[Word], bits: u32) -> Words {
    let mut result = Word::constant(0, mask.len());
    for place in 0..bits {
        let (word, within) = (place as usize / 32, place % 32);
        let is_set = b.bit_field(mask[word], within, 1);
        let bit = b.and(value[0], is_set);
        let bit = b.shl(bit, within);
        result[word] = b.or(result[word], bit);
        value = b.shift_wide(Shift::Logical, &value, is_set);
    }
    result
}

/// Gathers the bits of a value whose places are set in a mask.
fn extract(b: &mut Builder, value: &[Word], mask: &[Word], bits: u32) -> Words {
    (0..bits).rev().fold(Word::constant(0, mask.len()), |above, place| {
        let (word, within) = (place as usize / 32, place % 32);
        let (is_set, bit) = (b.bit_field(mask[word], within, 1), b.lshr(value[word], within));
        let (mut result, bit) = (b.shift_wide(Shift::Left, &above, is_set), b.and(bit, is_set));
        result[0] = b.or(result[0], bit);
        result
    })
}
