//! Truth values: comparing, combining and choosing.
//!
//! Every truth value has a lane mask. One that comes from a scalar comparison also remembers it, and a
//! branch or a scalar choice makes the comparison again. Then the mask is often left unused.

use wavefence_ir::IntPredicate::{self, *};
use wavefence_isa::Opcode;

use super::word::Origin;
use super::{Bool, Builder, Word, Words, alu, op};
use crate::code::{Arg, InstFlag, Op, Unit, Units};

/// A comparison of one or two words.
#[derive(Clone, Copy)]
pub(super) struct Test {
    predicate: IntPredicate,
    operands: [[Word; 2]; 2],
    len: usize,
    is_scalar: bool,
    /// How many blocks there were when it was made.
    blocks: usize,
}

fn inverse(predicate: IntPredicate) -> IntPredicate {
    partner(predicate, &[(Eq, Ne), (Ugt, Ule), (Uge, Ult), (Sgt, Sle), (Sge, Slt)])
}

fn swapped(predicate: IntPredicate) -> IntPredicate {
    partner(predicate, &[(Ugt, Ult), (Uge, Ule), (Sgt, Slt), (Sge, Sle)])
}

fn unsigned(predicate: IntPredicate) -> IntPredicate {
    let pairs = [(Sgt, Ugt), (Sge, Uge), (Slt, Ult), (Sle, Ule)];
    pairs.into_iter().find(|pair| pair.0 == predicate).map_or(predicate, |pair| pair.1)
}

fn partner(predicate: IntPredicate, pairs: &[(IntPredicate, IntPredicate)]) -> IntPredicate {
    let other = |&(a, b): &(_, _)| (a == predicate).then_some(b).or((b == predicate).then_some(a));
    pairs.iter().find_map(other).unwrap_or(predicate)
}

/// The scalar comparison of one word, and the vector ones of one and of two.
fn opcodes(predicate: IntPredicate) -> [Opcode; 3] {
    match predicate {
        Eq => [op!(s_cmp_eq_u32), op!(v_cmp_eq_u32), op!(v_cmp_eq_u64)],
        Ne => [op!(s_cmp_lg_u32), op!(v_cmp_ne_u32), op!(v_cmp_ne_u64)],
        Ugt => [op!(s_cmp_gt_u32), op!(v_cmp_gt_u32), op!(v_cmp_gt_u64)],
        Uge => [op!(s_cmp_ge_u32), op!(v_cmp_ge_u32), op!(v_cmp_ge_u64)],
        Ult => [op!(s_cmp_lt_u32), op!(v_cmp_lt_u32), op!(v_cmp_lt_u64)],
        Ule => [op!(s_cmp_le_u32), op!(v_cmp_le_u32), op!(v_cmp_le_u64)],
        Sgt => [op!(s_cmp_gt_i32), op!(v_cmp_gt_i32), op!(v_cmp_gt_i64)],
        Sge => [op!(s_cmp_ge_i32), op!(v_cmp_ge_i32), op!(v_cmp_ge_i64)],
        Slt => [op!(s_cmp_lt_i32), op!(v_cmp_lt_i32), op!(v_cmp_lt_i64)],
        Sle => [op!(s_cmp_le_i32), op!(v_cmp_le_i32), op!(v_cmp_le_i64)],
    }
}

fn holds(predicate: IntPredicate, a: u128, b: u128, len: usize) -> bool {
    let bias = u128::from(predicate.is_signed()) << (32 * len - 1);
    predicate.holds((a ^ bias).cmp(&(b ^ bias)))
}

impl Builder<'_> {
    /// The opcode for masks of this wave size.
    pub fn for_wave(&self, wave32: Opcode, wave64: Opcode) -> Opcode {
        if self.mask_len() == 1 { wave32 } else { wave64 }
    }

    /// The operands fill their words.
    pub fn compare(&mut self, predicate: IntPredicate, a: &[Word], b: &[Word]) -> Bool {
        let len = a.len();
        if let (Some(a), Some(b)) = (Word::all_known(a), Word::all_known(b)) {
            return Bool::Const(holds(predicate, a, b, len));
        }
        if len > 1 && a[len - 1] == b[len - 1] {
            return self.compare(unsigned(predicate), &a[..len - 1], &b[..len - 1]);
        }
        if len > 2 {
            // From the low words up: each pair decides, unless it is a tie.
            let mut result = self.compare(unsigned(predicate), &a[..2], &b[..2]);
            for start in (2..len).step_by(2) {
                let end = len.min(start + 2);
                let (a, b) = (&a[start..end], &b[start..end]);
                let own = self.compare(if end == len { predicate } else { unsigned(predicate) }, a, b);
                let is_tie = self.compare(Eq, a, b);
                result = self.select_bool(is_tie, result, own);
            }
            return result;
        }
        let are_scalar = self.is_scalar(a) && self.is_scalar(b);
        let is_scalar = are_scalar
            && (len == 1 || (matches!(predicate, Eq | Ne) && self.target.has_scalar_compare_eq64()));
        let test = Test {
            predicate,
            operands: [a, b].map(|it| [it[0], it[len - 1]]),
            len,
            is_scalar,
            blocks: self.code.blocks.len(),
        };
        let mask = if is_scalar {
            self.test_in_scc(&test);
            self.mask_from_scc()
        } else if self.is_scalar(b) && !self.is_scalar(a) {
            alu!(self, opcodes(swapped(predicate))[len], b, a)[0].as_bool()
        } else {
            alu!(self, opcodes(predicate)[len], a, b)[0].as_bool()
        };
        self.with_origin(mask.into(), Origin::Test(self.tests.len() as u32));
        self.tests.push(test);
        self.uniform_if(mask, are_scalar)
    }

    fn test_in_scc(&mut self, test: &Test) {
        let opcode = match (test.len, test.predicate) {
            (1, predicate) => opcodes(predicate)[0],
            (_, Eq) => op!(s_cmp_eq_u64),
            _ => op!(s_cmp_lg_u64),
        };
        alu!(self, opcode, &test.operands[0][..test.len], &test.operands[1][..test.len]);
    }

    /// What the last scalar instruction left in SCC.
    pub fn mask_from_scc(&mut self) -> Bool {
        let mask = self.mask_operation(
            [op!(s_cselect_b32), op!(s_cselect_b64)],
            Bool::Const(true),
            Bool::Const(false),
        );
        self.uniform_if(mask, true)
    }

    /// Puts a value on which all active lanes agree in SCC. Returns what SCC is where the value is true.
    pub fn set_scc(&mut self, value: Bool) -> bool {
        match self.origin(value.into()) {
            Origin::Test(index) if self.tests[index as usize].is_scalar => {
                let test = self.tests[index as usize];
                self.test_in_scc(&test);
            }
            Origin::Not(inner) => return !self.set_scc(Bool::Mask(inner)),
            _ => drop(self.active_lanes(value)),
        }
        true
    }

    /// A mask with zeros for the lanes that are not active. It leaves in SCC whether any bit is set.
    pub fn active_lanes(&mut self, value: Bool) -> Units {
        let result = self.new_mask();
        let args = [Arg::write(result), self.exec(), self.mask(value)];
        self.push(Op::Machine(self.for_wave(op!(s_and_b32), op!(s_and_b64))), &args, InstFlag::WritesScc);
        result
    }

    /// As an operand of a scalar instruction.
    pub fn mask(&self, value: Bool) -> Arg {
        match value {
            Bool::Const(value) => Arg::integer(-i64::from(value)),
            Bool::Mask(unit) => Arg::read(unit.run(self.mask_len())),
        }
    }

    pub fn is_uniform(&self, value: Bool) -> bool {
        matches!(value, Bool::Const(_)) || self.facts_of(value.into()).is_uniform
    }

    /// Records that all active lanes agree on a value, if they do, and returns it.
    pub fn uniform_if(&mut self, value: Bool, is_uniform: bool) -> Bool {
        if let Bool::Mask(unit) = value {
            self.facts[unit.index()].is_uniform |= is_uniform;
        }
        value
    }

    /// The mask that this one is the inverse of, if it was made so.
    pub fn inverted(&self, value: Bool) -> Option<Bool> {
        if let Origin::Not(inner) = self.origin(value.into()) { Some(Bool::Mask(inner)) } else { None }
    }

    fn mask_operation(&mut self, [wave32, wave64]: [Opcode; 2], a: Bool, b: Bool) -> Bool {
        let result = alu!(self, self.for_wave(wave32, wave64), a, b)[0];
        if let Word::Reg(unit) = result {
            self.code.reg_mut(unit).is_mask = true;
        }
        self.uniform_if(result.as_bool(), self.is_uniform(a) && self.is_uniform(b))
    }

    pub fn not(&mut self, value: Bool) -> Bool {
        match (value, self.origin(value.into())) {
            (Bool::Const(value), _) => Bool::Const(!value),
            (_, Origin::Not(inner)) => Bool::Mask(inner),
            (_, Origin::Test(index)) if self.tests[index as usize].blocks == self.code.blocks.len() => {
                let Test { predicate, operands: [a, b], len, .. } = self.tests[index as usize];
                let opposite = self.compare(inverse(predicate), &a[..len], &b[..len]);
                self.uniform_if(opposite, self.is_uniform(value))
            }
            (Bool::Mask(unit), _) => {
                let opposite =
                    self.mask_operation([op!(s_xor_b32), op!(s_xor_b64)], value, Bool::Const(true));
                self.with_origin(opposite.into(), Origin::Not(unit)).as_bool()
            }
        }
    }

    pub fn and_bool(&mut self, a: Bool, b: Bool) -> Bool {
        match (a, b) {
            (Bool::Const(known), other) | (other, Bool::Const(known)) => {
                if known {
                    other
                } else {
                    Bool::Const(false)
                }
            }
            _ => self.combine([op!(s_and_b32), op!(s_and_b64)], [op!(s_andn2_b32), op!(s_andn2_b64)], a, b),
        }
    }

    pub fn or_bool(&mut self, a: Bool, b: Bool) -> Bool {
        match (a, b) {
            (Bool::Const(known), other) | (other, Bool::Const(known)) => {
                if known {
                    Bool::Const(true)
                } else {
                    other
                }
            }
            _ => self.combine([op!(s_or_b32), op!(s_or_b64)], [op!(s_orn2_b32), op!(s_orn2_b64)], a, b),
        }
    }

    pub fn xor_bool(&mut self, a: Bool, b: Bool) -> Bool {
        match (a, b) {
            (Bool::Const(known), other) | (other, Bool::Const(known)) => {
                if known {
                    self.not(other)
                } else {
                    other
                }
            }
            _ => self.combine([op!(s_xor_b32), op!(s_xor_b64)], [op!(s_xnor_b32), op!(s_xnor_b64)], a, b),
        }
    }

    /// `inverting` is the same operation with its second operand inverted.
    fn combine(&mut self, plain: [Opcode; 2], inverting: [Opcode; 2], a: Bool, b: Bool) -> Bool {
        match (self.inverted(a), self.inverted(b)) {
            (_, Some(inner)) => self.mask_operation(inverting, a, inner),
            (Some(inner), None) => self.mask_operation(inverting, b, inner),
            (None, None) => self.mask_operation(plain, a, b),
        }
    }

    pub fn select_bool(&mut self, condition: Bool, if_true: Bool, if_false: Bool) -> Bool {
        if if_true == Bool::Const(true) {
            return self.or_bool(condition, if_false);
        }
        let (chosen, otherwise) = (self.and_bool(condition, if_true), self.not(condition));
        let other = self.and_bool(otherwise, if_false);
        self.or_bool(chosen, other)
    }

    pub fn select(&mut self, condition: Bool, if_true: &[Word], if_false: &[Word]) -> Words {
        if let Bool::Const(known) = condition {
            return Words::from_slice(if known { if_true } else { if_false });
        }
        if let Some(inner) = self.inverted(condition) {
            return self.select(inner, if_false, if_true);
        }
        let is_scalar = self.is_uniform(condition) && self.is_scalar(if_true) && self.is_scalar(if_false);
        if is_scalar {
            self.set_scc(condition);
        }
        let word = |(&a, &b): (&Word, &Word)| {
            if a == b {
                return a;
            }
            let chosen = match is_scalar {
                true => alu!(self, op!(s_cselect_b32), a, b)[0],
                false => alu!(self, op!(v_cndmask_b32), b, a, condition)[0],
            };
            self.sign_extended(chosen, self.facts_of(a).signed_bits.max(self.facts_of(b).signed_bits).into());
            self.bounded(chosen, self.max(a).max(self.max(b)).into())
        };
        if_true.iter().zip(if_false).map(word).collect()
    }

    /// 1 where the value is true, and 0 elsewhere.
    pub fn bool_to_bit(&mut self, value: Bool) -> Word {
        self.select(value, &[Word::Const(1)], &[Word::ZERO])[0]
    }

    /// Whether the lowest bit is set.
    pub fn bit_to_bool(&mut self, word: Word) -> Bool {
        let bit = self.and(word, 1);
        self.compare(Ne, &[bit], &[Word::ZERO])
    }

    pub fn copy_mask(&mut self, to: Unit, value: Bool) {
        for index in 0..self.mask_len().into() {
            self.copy(
                Unit(to.0 + index),
                if let Bool::Mask(from) = value { Word::Reg(Unit(from.0 + index)) } else { value.into() },
            );
        }
    }

    /// Writes the bits of the active lanes, and keeps the others.
    pub fn merge_mask(&mut self, to: Unit, value: Bool) {
        let (to, exec) = (to.run(self.mask_len()), self.exec());
        let write = |b: &mut Self, opcode, other: Arg| {
            b.push(Op::Machine(opcode), &[Arg::write(to), Arg::read(to), other], InstFlag::WritesScc);
        };
        if value != Bool::Const(true) {
            write(self, self.for_wave(op!(s_andn2_b32), op!(s_andn2_b64)), exec);
        }
        if value != Bool::Const(false) {
            let ones = if value == Bool::Const(true) { exec } else { Arg::read(self.active_lanes(value)) };
            write(self, self.for_wave(op!(s_or_b32), op!(s_or_b64)), ones);
        }
    }
}
