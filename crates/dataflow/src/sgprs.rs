//! Sets of SGPRs.

use wavefence_isa::{Access, RegFile, RegRange};
use wavefence_machine::Instruction;

use crate::constants::names_its_results;

/// A bit for each SGPR.
pub type Sgprs = u128;

pub(crate) fn sgprs_of(range: RegRange) -> Sgprs {
    if range.file == RegFile::Sgpr { ((1 << range.len) - 1) << range.first } else { 0 }
}

fn named(inst: &Instruction, is_wanted: fn(Access) -> bool) -> Sgprs {
    let operands = inst.form.slots().iter().zip(inst.operands).filter(|(slot, _)| is_wanted(slot.access));
    operands.filter_map(|(_, operand)| operand.as_register()).fold(0, |all, range| all | sgprs_of(range))
}

/// All of them, for a call and where M0 picks the result.
pub(crate) fn written_by(inst: &Instruction) -> Sgprs {
    if names_its_results(inst.form) { named(inst, Access::writes) } else { Sgprs::MAX }
}

pub(crate) fn read_by(inst: &Instruction) -> Sgprs {
    named(inst, Access::reads)
}
