//! The registers that each instruction touches, in the banks of VGPRs that are selected there.

use wavefence_isa::operation::Control;
use wavefence_isa::{Feature, Operand};
use wavefence_machine::modes::Banks;
use wavefence_machine::registers::{self, Use};
use wavefence_machine::{InstId, Program};

pub struct Operands<'p> {
    pub program: &'p Program,
    /// Where the banks change. They are followed in the order of the text, since compilers reset them before a branch.
    banks: Vec<(InstId, Banks)>,
}

impl<'p> Operands<'p> {
    pub fn new(program: &'p Program) -> Operands<'p> {
        let mut banks = Vec::new();
        for function in program.functions.iter().filter(|it| it.target.has(Feature::Has1024AddressableVgprs))
        {
            banks.push((function.start, Banks::ZERO));
            banks.extend(function.ids().filter_map(|id| {
                let inst = program
                    .instruction(id)
                    .filter(|it| it.form.opcode().is_control(Control::SetVgprBanks))?;
                let bits = inst.operands.first().and_then(Operand::as_integer)? as u8;
                Some((id, Banks { bits, unknown: 0 }))
            }));
        }
        Operands { program, banks }
    }

    /// Fills `uses`, and gives it back. The first half of a dual instruction stands for both.
    pub fn of<'u>(&self, id: InstId, uses: &'u mut Vec<Use>) -> &'u [Use] {
        uses.clear();
        let last = self.banks.partition_point(|&(from, _)| from <= id).checked_sub(1);
        let banks = last.map_or(Banks::ZERO, |index| self.banks[index].1);
        for inst in self.program.halves(id).filter(|_| !self.program.is_second_half(id)) {
            registers::gather(&inst, banks, self.program.target_at(id), uses);
        }
        uses
    }
}
