//! Two operations in one instruction. The inner one has been built already, and goes if nothing else reads it.

use wavefence_isa::{Feature, NumberType, Opcode, Operand};

use super::{Builder, Word, alu, op};
use crate::code::{Access, Arg, Bank, Op, Unit, View};

/// The inner operation is looked for this far back. From further, its operands would live too long.
const REACH: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outer {
    Add,
    Or,
    Xor,
    /// The inner operation gives the value, and not the amount.
    ShiftLeft,
}

/// The outer operation, the inner one, and the instruction that does both.
const PAIRS: [(Outer, Opcode, Opcode); 11] = [
    (Outer::Add, op!(v_add_u32), op!(v_add3_u32)),
    (Outer::Add, op!(v_add_nc_u32), op!(v_add3_u32)),
    (Outer::Add, op!(v_lshlrev_b32), op!(v_lshl_add_u32)),
    (Outer::Add, op!(v_xor_b32), op!(v_xad_u32)),
    (Outer::Add, op!(v_mul_u32_u24), op!(v_mad_u32_u24)),
    (Outer::Or, op!(v_lshlrev_b32), op!(v_lshl_or_b32)),
    (Outer::Or, op!(v_and_b32), op!(v_and_or_b32)),
    (Outer::Or, op!(v_or_b32), op!(v_or3_b32)),
    (Outer::Xor, op!(v_xor_b32), op!(v_xor3_b32)),
    (Outer::ShiftLeft, op!(v_add_u32), op!(v_add_lshl_u32)),
    (Outer::ShiftLeft, op!(v_add_nc_u32), op!(v_add_lshl_u32)),
];

impl Builder<'_> {
    pub(super) fn fused(&mut self, outer: Outer, a: Word, b: Word) -> Option<Word> {
        let orders = [(a, b), (b, a)].into_iter().take(if outer == Outer::ShiftLeft { 1 } else { 2 });
        for (inner, other) in orders {
            let inner = inner.unit().filter(|&unit| self.code.bank(unit) == Bank::Vector);
            let Some((made_by, [x, y])) = inner.and_then(|unit| self.recent(unit)) else { continue };
            let Some(&(.., opcode)) = PAIRS.iter().find(|row| row.0 == outer && row.1 == made_by) else {
                continue;
            };
            let (x, y) = if made_by == op!(v_lshlrev_b32) { (y, x) } else { (x, y) };
            if self.fits_one_instruction([x, y, other]) && self.offers(opcode) {
                return Some(alu!(self, opcode, x, y, other)[0]);
            }
        }
        None
    }

    /// The instruction with two plain sources that has just written a unit.
    fn recent(&self, unit: Unit) -> Option<(Opcode, [Word; 2])> {
        let start = self.code.blocks.last()?.insts.start as usize;
        let mut insts = self.code.insts.get(start..)?.iter().rev().take(REACH);
        let writes = |arg: &Arg| {
            matches!(*arg, Arg::Reg { units, access: Access::Write, view: View::Whole, modifiers }
                if units == unit.run(1) && modifiers.is_empty())
        };
        let inst = insts.find(|inst| self.code.args(inst).first().is_some_and(writes))?;
        let word = |arg: &Arg| match *arg {
            Arg::Reg { units, .. } if *arg == Arg::read(units) => Some(Word::Reg(units.first)),
            Arg::Plain(Operand::Integer { value, modifiers }) if modifiers.is_empty() => {
                Some(Word::Const(value as u32))
            }
            _ => None,
        };
        match (inst.op, self.code.args(inst)) {
            (Op::Machine(opcode), [_, x, y]) if inst.extra == 0 => Some((opcode, [word(x)?, word(y)?])),
            _ => None,
        }
    }

    /// Whether a long vector instruction can read them all with no copy.
    fn fits_one_instruction(&self, words: [Word; 3]) -> bool {
        let is_literal = |word: &&Word| {
            word.known().is_some_and(|it| !NumberType::B32.is_inline((it as i32).into(), &self.target))
        };
        let literals = words.iter().filter(is_literal).count();
        let sgprs = words.iter().filter(|&&word| word.known().is_none() && self.is_scalar(&[word])).count();
        literals <= usize::from(self.has(Feature::Vop3Literal))
            && literals + sgprs <= 1 + usize::from(self.target.has_wide_constant_bus())
    }
}
