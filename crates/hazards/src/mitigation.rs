//! The instructions that mitigate a hazard.

use enumset::{EnumSet, EnumSetType};
use wavefence_isa::{Form, Modifiers, Opcode, Operand, Packer, RegRange, Suffix, Target, select};

use wavefence_machine::registers::Use;

use crate::classify::{Kind, Kinds};
use crate::{Grade, Violation};

pub const NOP: Opcode = Opcode::known("s_nop");
pub(super) const VECTOR_NOP: Opcode = Opcode::known("v_nop");
/// The old name and the new one.
pub(super) const ALU_WAITS: [Opcode; 2] = [Opcode::known("s_waitcnt_depctr"), Opcode::known("s_wait_alu")];
const SCALAR_MOVE: Opcode = Opcode::known("s_mov_b32");
const VECTOR_MOVE: Opcode = Opcode::known("v_mov_b32");
const STORE_WAIT: Opcode = Opcode::known("s_waitcnt_vscnt");
const EXPORT_WAIT: Opcode = Opcode::known("s_waitcnt_expcnt");
const TENSOR_WAIT: Opcode = Opcode::known("s_wait_tensorcnt");
pub(super) const SET_PRIORITY: Opcode = Opcode::known("s_setprio");

/// The priority of a wave whose processor has it yield after exports, at all other times.
pub const EXPORTING_PRIORITY: u8 = 2;
/// How many tensor operations may be in flight when another issues.
pub(super) const MOST_TENSORS: u8 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mitigation {
    /// So many wait states, from `s_nop`.
    Nops(u8),
    /// `s_nop 0`, which ends a run of accesses.
    Break,
    /// So many `v_nop`.
    VectorNops(u8),
    /// `s_wait_alu` with these fields at 0.
    AluWait(EnumSet<AluField>),
    /// A move of a register to itself, since a `v_nop` would be dropped before it took effect.
    VectorMove(RegRange),
    /// `s_mov_b32 null, 0`
    ScalarMove,
    /// `s_waitcnt_vscnt null, 0`
    StoreWait,
    /// A wait for tensorcnt that keeps it low.
    TensorWait,
    /// `s_setprio 0`, a wait for the exports, two `s_nop`, and back to [`EXPORTING_PRIORITY`].
    Yield,
}

#[derive(Debug, EnumSetType)]
#[enumset(repr = "u8")]
pub enum AluField {
    SaSdst,
    VaVcc,
    VmVsrc,
    HoldCnt,
    VaSsrc,
    VaSdst,
    VaVdst,
}

/// One instruction of a mitigation. Each has four bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Padding {
    pub form: Form,
    operands: [Operand; 2],
}

impl AluField {
    fn name(self) -> &'static str {
        match self {
            AluField::SaSdst => "depctr_sa_sdst",
            AluField::VaVcc => "depctr_va_vcc",
            AluField::VmVsrc => "depctr_vm_vsrc",
            AluField::HoldCnt => "depctr_hold_cnt",
            AluField::VaSsrc => "depctr_va_ssrc",
            AluField::VaSdst => "depctr_va_sdst",
            AluField::VaVdst => "depctr_va_vdst",
        }
    }

    /// The fields that an immediate has at 0.
    pub(super) fn drained_by(bits: i64) -> EnumSet<AluField> {
        let mask = |field| match field {
            AluField::SaSdst => 0x1,
            AluField::VaVcc => 0x2,
            AluField::VmVsrc => 0x1c,
            AluField::HoldCnt => 0x80,
            AluField::VaSsrc => 0x100,
            AluField::VaSdst => 0xe00,
            AluField::VaVdst => 0xf000,
        };
        EnumSet::all().iter().filter(|&field| bits & mask(field) == 0).collect()
    }
}

impl Mitigation {
    /// A row's mitigation, for what is missing before an instruction with these registers.
    pub(super) fn sized(self, missing: u8, uses: &[Use]) -> Mitigation {
        match self {
            Mitigation::Nops(_) => Mitigation::Nops(missing),
            Mitigation::VectorNops(_) => Mitigation::VectorNops(missing),
            Mitigation::VectorMove(other) => {
                let source = uses.iter().find(|it| it.access.reads() && it.units.is_vector());
                Mitigation::VectorMove(
                    source.map_or(other, |it| RegRange { len: 1, ..it.units.shared_with(it.units) }),
                )
            }
            Mitigation::Break
            | Mitigation::AluWait(_)
            | Mitigation::ScalarMove
            | Mitigation::StoreWait
            | Mitigation::TensorWait
            | Mitigation::Yield => self,
        }
    }

    /// One mitigation that does for either, where they are of one kind.
    pub fn join(self, other: Mitigation) -> Option<Mitigation> {
        self.combine(other, u8::max)
    }

    /// One that does what this one and then the other do, where they are of one kind.
    pub(super) fn followed_by(self, other: Mitigation) -> Option<Mitigation> {
        self.combine(other, |a, b| a + b)
    }

    fn combine(self, other: Mitigation, both: impl Fn(u8, u8) -> u8) -> Option<Mitigation> {
        match (self, other) {
            (Mitigation::Nops(a), Mitigation::Nops(b)) => Some(Mitigation::Nops(both(a, b))),
            (Mitigation::VectorNops(a), Mitigation::VectorNops(b)) => {
                Some(Mitigation::VectorNops(both(a, b)))
            }
            (Mitigation::AluWait(a), Mitigation::AluWait(b)) => Some(Mitigation::AluWait(a | b)),
            (Mitigation::VectorMove(_), Mitigation::VectorMove(_)) => Some(self),
            _ => (self == other).then_some(self),
        }
    }

    pub(super) fn wait_states(self) -> u8 {
        match self {
            Mitigation::Nops(count) | Mitigation::VectorNops(count) => count,
            Mitigation::Yield => 5,
            _ => 1,
        }
    }

    pub(super) fn kinds(self) -> Kinds {
        let own = match self {
            Mitigation::Nops(_) | Mitigation::Break | Mitigation::Yield => Kinds::new(),
            Mitigation::VectorNops(_) => Kind::Valu.into(),
            Mitigation::AluWait(fields) => crate::classify::of_alu_wait(fields),
            Mitigation::VectorMove(_) => Kind::Valu | Kind::ValuButNop,
            Mitigation::ScalarMove => Kind::FreesScalarSources.into(),
            Mitigation::StoreWait => Kind::Wait | Kind::DrainsStores,
            Mitigation::TensorWait => Kind::Wait.into(),
        };
        own | Kind::NotSmem | Kind::NotVmem
    }

    /// Its instructions, in order.
    pub fn instructions(self, target: &Target) -> impl Iterator<Item = Padding> {
        let zero = Operand::integer(0);
        let longest = if let Mitigation::Nops(_) = self { target.longest_nop() } else { 1 };
        (0..self.wait_states()).step_by(longest.into()).filter_map(move |done| {
            let (opcode, len, operands) = match self {
                Mitigation::Nops(count) => {
                    (NOP, 1, [Operand::integer(((count - done).min(longest) - 1).into()), zero])
                }
                Mitigation::Break => (NOP, 1, [zero; 2]),
                Mitigation::VectorNops(_) => (VECTOR_NOP, 0, [zero; 2]),
                Mitigation::AluWait(fields) => {
                    let pack =
                        |bits, field: AluField| Packer::named(field.name())?.pack(bits, &[0], target).ok();
                    let bits = fields.iter().fold(None, |bits, field| pack(bits, field).or(bits))?;
                    let opcode = ALU_WAITS[usize::from(target.spells_wait_alu())];
                    (opcode, 1, [Operand::integer(bits.into()), zero])
                }
                Mitigation::VectorMove(register) => (VECTOR_MOVE, 2, [Operand::register(register); 2]),
                Mitigation::ScalarMove => (SCALAR_MOVE, 2, [Operand::NULL, zero]),
                Mitigation::StoreWait => (STORE_WAIT, 2, [Operand::NULL, zero]),
                Mitigation::TensorWait => (TENSOR_WAIT, 1, [Operand::integer(MOST_TENSORS.into()), zero]),
                Mitigation::Yield => match done {
                    0 => (SET_PRIORITY, 1, [zero; 2]),
                    1 => (EXPORT_WAIT, 2, [Operand::NULL, zero]),
                    2 | 3 => (NOP, 1, [zero; 2]),
                    _ => (SET_PRIORITY, 1, [Operand::integer(EXPORTING_PRIORITY.into()), zero]),
                },
            };
            let form = select(opcode, Suffix::None, &operands[..len], &Modifiers::NONE, target).ok()?;
            Some(Padding { form, operands })
        })
    }
}

impl Padding {
    /// Appends it as llc prints it, with no indentation.
    pub fn write(&self, out: &mut String, target: &Target) {
        self.form.write(out, self.operands(), &Modifiers::NONE, target, |_, _| {});
    }

    pub fn operands(&self) -> &[Operand] {
        &self.operands[..self.form.slots().len()]
    }
}

/// Sorts violations by their consumers, and merges those that one instruction can mitigate.
pub(super) fn merge(violations: &mut Vec<Violation>, mitigates: Grade) {
    violations.sort_by_key(|violation| {
        (violation.consumer, matches!(violation.mitigation, Mitigation::AluWait(_)))
    });
    violations.dedup_by(|later, earlier| {
        let is_alike = earlier.consumer == later.consumer
            && (earlier.grade == later.grade || earlier.grade.max(later.grade) <= mitigates);
        let both = earlier.mitigation.join(later.mitigation).filter(|_| is_alike);
        both.map(|mitigation| earlier.mitigation = mitigation).is_some()
    });
}
