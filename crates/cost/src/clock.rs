//! The least time that a wave takes to issue instructions, and the units that they go to.

use std::ops::{Add, Range};

use enum_map::Enum;
use serde::{Deserialize, Serialize};
use wavefence_isa::operation::Control;
use wavefence_isa::{Class, Flow, Form, Generation, Opcode, Operand, Target};
use wavefence_machine::{InstId, Instruction, Program};

const NOP: Opcode = Opcode::known("s_nop");

/// The work between two instructions. It compares by cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cover {
    /// The wave's issue slots, or the passes of its matrix instructions where those take longer.
    pub cycles: u32,
    pub instructions: u32,
}

/// Sums from which a [`Cover`] follows. It compares by issue slots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Work {
    issue: u32,
    matrix: u32,
    instructions: u32,
}

impl Add for Work {
    type Output = Work;

    fn add(self, other: Work) -> Work {
        Work {
            issue: self.issue.saturating_add(other.issue),
            matrix: self.matrix.saturating_add(other.matrix),
            instructions: self.instructions.saturating_add(other.instructions),
        }
    }
}

impl Work {
    fn of(inst: &Instruction, target: &Target) -> Work {
        // Before gfx10 a SIMD has a turn to issue every fourth clock. From then on a wave64 issues vector work twice.
        let slot = match target.generation < Generation::Gfx10 {
            true => 4,
            false if inst.form.is(Class::Valu) => target.wave_size() / 32,
            false => 1,
        };
        let idle = inst.operands.first().filter(|_| inst.form.opcode() == NOP).and_then(Operand::as_integer);
        Work {
            issue: slot * (1 + idle.map_or(0, |count| count as u32 & 15)),
            matrix: 4 * inst.form.matrix_passes().unwrap_or(0),
            instructions: 1,
        }
    }

    pub fn cover(self) -> Cover {
        Cover { cycles: self.issue.max(self.matrix), instructions: self.instructions }
    }
}

/// The work before each instruction, in the order of the text.
pub struct Clock(Vec<Work>);

impl Clock {
    pub fn new(program: &Program) -> Clock {
        let mut sums = vec![Work::default()];
        for id in program.ids() {
            let inst = program.instruction(id).filter(|_| !program.is_second_half(id));
            sums.push(
                sums[id.index()] + inst.map(|it| Work::of(&it, program.target_at(id))).unwrap_or_default(),
            );
        }
        Clock(sums)
    }

    pub fn work(&self, ids: Range<InstId>) -> Work {
        let (start, end) = (self.0[ids.start.index()], self.0[ids.end.index()]);
        Work {
            issue: end.issue - start.issue,
            matrix: end.matrix - start.matrix,
            instructions: end.instructions - start.instructions,
        }
    }
}

/// The kinds of an instruction mix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Enum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    Matrix,
    Valu,
    Salu,
    Lds,
    Vmem,
    Smem,
    Wait,
    Barrier,
    Branch,
    /// No-ops, scheduling hints and exports.
    Other,
}

impl Unit {
    pub fn of(form: Form) -> Unit {
        let by_class = [
            (Class::Mfma | Class::Wmma, Unit::Matrix),
            (Class::Valu.into(), Unit::Valu),
            (Class::Ds | Class::LdsParameter, Unit::Lds),
            (
                Class::Buffer | Class::Image | Class::Flat | Class::Global | Class::Scratch | Class::Tensor,
                Unit::Vmem,
            ),
            (Class::Smem.into(), Unit::Smem),
            (Class::Wait.into(), Unit::Wait),
            (Class::BarrierSignal | Class::BarrierWait, Unit::Barrier),
            (Class::Export.into(), Unit::Other),
        ];
        match by_class.into_iter().find(|row| !form.classes().is_disjoint(row.0)) {
            Some((_, unit)) => unit,
            None if form.flow() != Flow::Next => Unit::Branch,
            None if form.opcode() == NOP || form.opcode().is_control(Control::Hint) => Unit::Other,
            None => Unit::Salu,
        }
    }
}

/// Whether an instruction only pads or announces the next one.
pub fn is_padding(form: Form) -> bool {
    [NOP, const { Opcode::known("s_delay_alu") }].contains(&form.opcode())
}
