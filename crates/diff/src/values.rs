//! Value numbering in the order of the text: for each register, a hash of how its value was computed.

use rustc_hash::FxHashMap;
use wavefence_isa::{Class, Modifier, Opcode, Operand, RegFile, Role};
use wavefence_machine::Instruction;

use crate::subsequence::key;

const COPIES: [Opcode; 7] = [
    Opcode::known("v_mov_b32"),
    Opcode::known("v_mov_b64"),
    Opcode::known("s_mov_b32"),
    Opcode::known("s_mov_b64"),
    Opcode::known("v_accvgpr_read_b32"),
    Opcode::known("v_accvgpr_write_b32"),
    Opcode::known("v_accvgpr_mov_b32"),
];

/// Where a value is spilled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    Scratch { offset: i64 },
    Lane { register: u16, lane: i64 },
}

#[derive(Clone, Default)]
pub struct ValueNumbers {
    registers: FxHashMap<(RegFile, u16), u64>,
    spills: FxHashMap<Slot, u64>,
}

impl ValueNumbers {
    /// Returns a hash of the instruction and of what it reads, less the data of a store.
    pub fn step(&mut self, inst: &Instruction) -> u64 {
        let offsets =
            [Modifier::Offset, Modifier::Offset0, Modifier::Offset1].map(|it| inst.modifiers.get(it));
        let (mut hash, mut read) = (key((inst.form.opcode(), offsets)), Vec::new());
        let operands = || inst.form.slots().iter().zip(inst.operands);
        for (_, operand) in operands().filter(|(slot, _)| slot.access.reads() && slot.role != Role::Data) {
            read.extend(units(operand).map(|unit| self.registers.get(&unit).copied().unwrap_or(0)));
            hash = key((hash, operand.as_integer()));
        }
        hash = key((hash, &read));
        self.spill(inst);
        let is_copy = COPIES.contains(&inst.form.opcode());
        let written =
            operands().filter(|(slot, _)| slot.access.writes()).flat_map(|(_, operand)| units(operand));
        for (index, unit) in written.enumerate() {
            let reloaded = || self.spills.get(&Slot::of(inst, index)?).copied();
            let copied = if is_copy { read.get(index).copied() } else { reloaded() };
            self.registers.insert(unit, copied.unwrap_or(key((hash, index))));
        }
        hash
    }

    fn spill(&mut self, inst: &Instruction) {
        let is_to_lane = inst.form.is(Class::LaneAccess);
        let operands = inst.form.slots().iter().zip(inst.operands).filter(|(slot, _)| !slot.access.writes());
        let data =
            operands.filter(|(slot, _)| is_to_lane || slot.role == Role::Data).flat_map(|row| units(row.1));
        for (index, unit) in data.enumerate().filter(|(_, unit)| unit.0.is_vector() != is_to_lane) {
            let value = self.registers.get(&unit).copied().unwrap_or(0);
            self.spills.extend(Slot::of(inst, index).map(|slot| (slot, value)));
        }
    }
}

impl Slot {
    /// Of one of the registers that an instruction spills or reloads.
    fn of(inst: &Instruction, index: usize) -> Option<Slot> {
        if inst.form.is(Class::LaneAccess) {
            let register =
                inst.operands.iter().filter_map(Operand::as_register).find(|it| it.file.is_vector())?;
            return Some(Slot::Lane { register: register.first, lane: inst.operands.get(2)?.as_integer()? });
        }
        let mut operands = inst.form.slots().iter().zip(inst.operands);
        let has_address = operands.any(|(slot, it)| slot.role == Role::Address && it.as_register().is_some());
        let offset = inst.modifiers.get(Modifier::Offset).unwrap_or(0) + 4 * index as i64;
        (inst.form.is(Class::Scratch) && !has_address).then_some(Slot::Scratch { offset })
    }
}

fn units(operand: &Operand) -> impl Iterator<Item = (RegFile, u16)> + use<> {
    let ranges: Vec<_> = operand.registers().collect();
    ranges.into_iter().flat_map(|it| (0..it.len.into()).map(move |offset: u16| (it.file, it.first + offset)))
}
