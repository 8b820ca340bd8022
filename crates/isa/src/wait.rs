//! Wait instructions: from their operands to a [`Wait`], and back.

use enumset::EnumSet;
use smallvec::SmallVec;

use crate::packed::{Field, VA_VDST, VM_VSRC, depctr_default, waitcnt_fields};
use crate::{Class, Counter, Form, Modifier, Modifiers, Opcode, Operand, Suffix, Target, Wait, select};

const WAITCNT: Opcode = Opcode::known("s_waitcnt");
const IDLE: Opcode = Opcode::known("s_wait_idle");
const DEPCTR: Opcode = Opcode::known("s_waitcnt_depctr");
const ALU: Opcode = Opcode::known("s_wait_alu");
const VSCNT: Opcode = Opcode::known("s_waitcnt_vscnt");

/// The gfx10 and gfx11 waits for one counter, whose count is a register plus an immediate.
const WITH_REGISTER: [(Opcode, Counter); 4] = [
    (VSCNT, Counter::Vs),
    (Opcode::known("s_waitcnt_vmcnt"), Counter::Vm),
    (Opcode::known("s_waitcnt_expcnt"), Counter::Exp),
    (Opcode::known("s_waitcnt_lgkmcnt"), Counter::Lgkm),
];

/// The gfx12 waits for one counter, in llc's order.
const SINGLE: [(Opcode, Counter); 10] = [
    (Opcode::known("s_wait_loadcnt"), Counter::Load),
    (Opcode::known("s_wait_dscnt"), Counter::Ds),
    (Opcode::known("s_wait_expcnt"), Counter::Exp),
    (Opcode::known("s_wait_storecnt"), Counter::Store),
    (Opcode::known("s_wait_samplecnt"), Counter::Sample),
    (Opcode::known("s_wait_bvhcnt"), Counter::Bvh),
    (Opcode::known("s_wait_kmcnt"), Counter::Km),
    (Opcode::known("s_wait_xcnt"), Counter::X),
    (Opcode::known("s_wait_asynccnt"), Counter::Async),
    (Opcode::known("s_wait_tensorcnt"), Counter::Tensor),
];

/// The gfx12 waits with this counter in the high byte and dscnt in the low one.
const WITH_DSCNT: [(Opcode, Counter); 2] = [
    (Opcode::known("s_wait_loadcnt_dscnt"), Counter::Load),
    (Opcode::known("s_wait_storecnt_dscnt"), Counter::Store),
];

const HIGH_BYTE: Field = Field::new(8, 6);
const LOW_BYTE: Field = Field::new(0, 6);
const ALU_FIELDS: [(Counter, Field); 2] = [(Counter::VaVdst, VA_VDST), (Counter::VmVsrc, VM_VSRC)];

/// One instruction of a wait.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WaitLine {
    pub form: Form,
    /// The part of the wait that this instruction does.
    pub covers: Wait,
    pub immediate: u16,
}

/// Only some forms have the first.
fn operands_of(immediate: u16) -> [Operand; 2] {
    [Operand::NULL, Operand::integer(immediate.into())]
}

impl WaitLine {
    /// Appends it as llc prints it, with no indentation.
    pub fn write(&self, out: &mut String, target: &Target) {
        self.with_operands(|operands| self.form.write(out, operands, &Modifiers::NONE, target, |_, _| {}));
    }

    pub fn with_operands<T>(&self, then: impl FnOnce(&[Operand]) -> T) -> T {
        then(&operands_of(self.immediate)[2 - self.form.slots().len()..])
    }

    pub fn text(&self, target: &Target) -> String {
        let mut text = String::new();
        self.write(&mut text, target);
        text
    }
}

impl Form {
    /// What a wait instruction waits for, or `None` for any other instruction. A count that cannot
    /// block, or that the text does not give (a register, or an unresolved symbol), is left out.
    /// gfx12 runs the old `s_waitcnt` as `s_wait_idle`.
    pub fn wait(self, operands: &[Operand], target: &Target) -> Option<Wait> {
        if !self.is(Class::Wait) {
            return None;
        }
        let mut wait = Wait::default();
        let mut add = |counter, count| tighten_if_it_blocks(&mut wait, counter, count, target);
        let opcode = self.opcode();
        let counter_in =
            |waits: &[(Opcode, Counter)]| waits.iter().find(|row| row.0 == opcode).map(|row| row.1);
        if opcode == IDLE || (opcode == WAITCNT && target.counter_max(Counter::Vm).is_none()) {
            EnumSet::<Counter>::all().iter().for_each(|counter| add(counter, 0));
        } else if let Some(bits) = operands.last().and_then(Operand::as_integer).map(|bits| bits as u16) {
            if opcode == WAITCNT {
                waitcnt_fields(target).iter().for_each(|(counter, field)| add(*counter, field.get(bits)));
            } else if opcode == DEPCTR || opcode == ALU {
                ALU_FIELDS.iter().for_each(|(counter, field)| add(*counter, field.get(bits)));
            } else if let Some(counter) = counter_in(&SINGLE) {
                add(counter, bits);
            } else if let Some(counter) = counter_in(&WITH_DSCNT) {
                add(counter, HIGH_BYTE.get(bits));
                add(Counter::Ds, LOW_BYTE.get(bits));
            } else if let Some(counter) = counter_in(&WITH_REGISTER).filter(|_| operands[0] == Operand::NULL)
            {
                add(counter, bits);
            }
        }
        Some(wait)
    }

    /// The wait that an interpolation or an LDS parameter load does before it issues. A field that
    /// the text leaves out is 0.
    pub fn embedded_wait(self, modifiers: &Modifiers, target: &Target) -> Wait {
        let mut wait = Wait::default();
        let count =
            |modifier| self.modifiers().contains(modifier).then(|| modifiers.get(modifier).unwrap_or(0));
        for (modifier, counter) in
            [(Modifier::WaitExp, Counter::Exp), (Modifier::WaitVaVdst, Counter::VaVdst)]
        {
            if let Some(count) = count(modifier) {
                tighten_if_it_blocks(&mut wait, counter, count as u16, target);
            }
        }
        if count(Modifier::WaitVmVsrc) == Some(0) {
            wait.tighten(Counter::VmVsrc, 0);
        }
        wait
    }
}

fn tighten_if_it_blocks(wait: &mut Wait, counter: Counter, count: u16, target: &Target) {
    if target.counter_max(counter).is_some_and(|max| count < max.into()) {
        wait.tighten(counter, count as u8);
    }
}

impl Wait {
    /// The instructions that llc would print for this wait, in its order. Counters that the target
    /// lacks, and counts that cannot block, are left out.
    pub fn lines(&self, target: &Target) -> SmallVec<[WaitLine; 2]> {
        let mut left = Wait::default();
        self.iter()
            .for_each(|(counter, count)| tighten_if_it_blocks(&mut left, counter, count.into(), target));
        let mut lines = SmallVec::new();
        let mut emit = |left: &mut Wait, opcode: Opcode, mut bits: u16, fields: &[(Counter, Field)]| {
            let mut covers = Wait::default();
            for &(counter, field) in fields {
                if let Some(count) = left.take(counter) {
                    covers.tighten(counter, count);
                    bits = field.set(bits, count.into());
                }
            }
            if !covers.is_empty() {
                let operands = operands_of(bits);
                let written = &operands[usize::from(opcode != VSCNT)..];
                let form = select(opcode, Suffix::None, written, &Modifiers::NONE, target);
                lines.extend(form.ok().map(|form| WaitLine { form, covers, immediate: bits }));
            }
        };
        if target.counter_max(Counter::Vm).is_some() {
            let fields = waitcnt_fields(target);
            emit(&mut left, WAITCNT, Field::all_ones(fields.map(|row| row.1)), &fields);
            emit(&mut left, VSCNT, 0, &[(Counter::Vs, LOW_BYTE)]);
        } else {
            for (opcode, counter) in WITH_DSCNT {
                if left.get(counter).is_some() && left.get(Counter::Ds).is_some() {
                    emit(&mut left, opcode, 0, &[(counter, HIGH_BYTE), (Counter::Ds, LOW_BYTE)]);
                }
            }
            for &(opcode, counter) in &SINGLE {
                if left.get(counter).is_some() {
                    emit(&mut left, opcode, 0, &[(counter, LOW_BYTE)]);
                }
            }
            if !left.is_empty() {
                emit(&mut left, ALU, depctr_default(target), &ALU_FIELDS);
            }
        }
        lines
    }
}
