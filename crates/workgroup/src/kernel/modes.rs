//! The state of a wave that is the same for every launch, by forward data flow.

use enumset::EnumSet;
use rustc_hash::FxHashSet;
use wavefence_isa::operation::{Control, Formula, IntegerFormula, Shape};
use wavefence_isa::{Class, Feature, Implicit, Operand, Operation, RegFile, RegRange, Role, Target};
use wavefence_machine::modes::{Banks, RegisterWrite};
use wavefence_machine::{InstId, Instruction, Program};

use super::effect::{Effects, Queue};
use super::graph::{Graph, NodeId};
use super::regions::{Change, Regions};

/// A bit for each SGPR, and for the halves of VCC and of EXEC.
pub type ScalarSet = u128;

/// What the modes of one kernel depend on, beside its instructions.
pub struct Setting {
    pub target: Target,
    pub effects: Effects,
    pub loop_openers: FxHashSet<InstId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modes {
    pub banks: Banks,
    /// The mode of `s_set_gpr_idx_on`: a bit for each source that M0 is added to, and one for the destination.
    pub indexed: u8,
    /// The queues in which an LDS access may be in flight.
    pub pending: EnumSet<Queue>,
    /// The scalar registers that hold a mask of all the wave's lanes.
    full: ScalarSet,
    pub regions: Regions,
}

pub fn bits_of(range: RegRange) -> ScalarSet {
    let first = match range.file {
        RegFile::Sgpr if range.end() <= 124 => range.first,
        RegFile::Vcc => 124 + range.first,
        RegFile::Exec => 126 + range.first,
        _ => return 0,
    };
    ((1 << range.len) - 1) << first
}

pub fn exec_bits(target: &Target) -> ScalarSet {
    bits_of(Implicit::Exec.register(target))
}

impl Modes {
    /// Whether every lane is active, so that a write leaves nothing of a VGPR's old value.
    pub fn is_exec_full(&self, target: &Target) -> bool {
        !self.full & exec_bits(target) == 0
    }

    fn join(self, other: Modes) -> Modes {
        Modes {
            banks: self.banks.join(other.banks),
            indexed: self.indexed | other.indexed,
            pending: self.pending | other.pending,
            full: self.full & other.full,
            regions: self.regions.join(&other.regions),
        }
    }

    /// Steps over an instruction.
    pub fn apply(&mut self, program: &Program, id: InstId, setting: &Setting) -> Change {
        let Some(inst) = program.instruction(id) else { return Change::None };
        let (target, is_scalar) = (&setting.target, inst.form.is(Class::Salu));
        self.pending.extend(setting.effects.access(program, id).map(|access| access.queue));
        let (written, mut change) = (written(&inst, target), Change::None);
        if written != 0 {
            let starts_loop = is_scalar && setting.loop_openers.contains(&id);
            change =
                self.regions.apply((id, &inst), written, target, (starts_loop, self.is_exec_full(target)));
            let filled = match change {
                Change::Closes { is_full: true, .. } => exec_bits(target),
                _ if is_scalar => self.filled_by(&inst, target),
                _ => 0,
            };
            self.full = self.full & !written | filled;
        }
        if is_scalar {
            self.control(program, id, &inst, target);
        }
        change
    }

    fn control(&mut self, program: &Program, id: InstId, inst: &Instruction, target: &Target) {
        let immediate =
            |index: usize| inst.operands.get(index).and_then(Operand::as_integer).unwrap_or(0) as u8;
        match inst.form.opcode().operation() {
            Operation::Control(Control::SetVgprBanks) => {
                self.banks = Banks { bits: immediate(0), unknown: 0 }
            }
            Operation::Control(Control::SetRegister | Control::SetRegisterImmediate) => {
                self.set_register(inst, target)
            }
            Operation::Control(Control::IndexingOn) => self.indexed = immediate(1),
            Operation::Control(Control::SetIndexMode) if self.indexed != 0 => self.indexed = immediate(0),
            Operation::Control(Control::IndexingOff) => self.indexed = 0,
            Operation::Control(Control::Wait) => {
                let wait = inst.form.wait(inst.operands, target).unwrap_or_default();
                self.pending =
                    self.pending.iter().filter(|it| wait.get(it.counter(target)) != Some(0)).collect();
            }
            // Only the calling convention's EXEC is sure to come back from a callee that is not known.
            Operation::Control(Control::SwapPc) if program.destination(id).is_none() => {
                self.full &= exec_bits(target) | !0 << 30;
                self.regions.forget(!(!0 << 30), target);
            }
            _ => {}
        }
    }

    fn set_register(&mut self, inst: &Instruction, target: &Target) {
        let write = RegisterWrite::of(inst).filter(|write| write.register == RegisterWrite::MODE);
        if let Some(write) = write.filter(|_| target.has(Feature::Has1024AddressableVgprs)) {
            self.banks = self.banks.after_register_write(write, target);
        }
    }

    /// The registers that a scalar instruction fills with a mask of all lanes.
    fn filled_by(&self, inst: &Instruction, target: &Target) -> ScalarSet {
        let Some(arithmetic) = inst.form.arithmetic() else { return 0 };
        let is_full = |operand: &Operand| match *operand {
            Operand::Register { range, .. } => bits_of(range) != 0 && !self.full & bits_of(range) == 0,
            Operand::Integer { value, .. } => value == -1 || value as u64 == arithmetic.result.mask(),
            _ => false,
        };
        let operands = || inst.form.slots().iter().zip(inst.operands);
        let destination =
            operands().find(|it| it.0.role == Role::Destination).and_then(|it| it.1.as_register());
        let destination = destination.map_or(0, bits_of);
        let sources = || operands().filter(|it| it.0.role != Role::Destination).map(|it| is_full(it.1));
        let was_full = self.is_exec_full(target);
        let if_full = |holds: bool, bits: ScalarSet| if holds { bits } else { 0 };
        let Formula::Integer(formula) = arithmetic.formula else { return 0 };
        match (arithmetic.shape, formula) {
            (Shape::Plain, IntegerFormula::Move | IntegerFormula::Or) => {
                if_full(sources().any(|full| full), destination)
            }
            (Shape::SaveExec, _) => {
                let fills = formula == IntegerFormula::Or && (was_full || sources().any(|full| full));
                if_full(was_full, destination) | if_full(fills, exec_bits(target))
            }
            _ => 0,
        }
    }
}

pub fn written(inst: &Instruction, target: &Target) -> ScalarSet {
    let named = inst.form.slots().iter().zip(inst.operands).filter(|it| it.0.access.writes());
    let implicit = inst.form.implicit_writes().iter().map(|implicit| implicit.register(target));
    named.filter_map(|it| it.1.as_register()).chain(implicit).fold(0, |bits, range| bits | bits_of(range))
}

/// The modes at the start of each node.
pub fn solve(program: &Program, graph: &Graph, setting: &Setting) -> Vec<Modes> {
    let (full, regions) = (exec_bits(&setting.target), Regions::NONE);
    let entry = Modes { banks: Banks::ZERO, indexed: 0, pending: EnumSet::new(), full, regions };
    let mut starts = vec![None; graph.nodes.len()];
    starts[0] = Some(entry);
    let mut due = std::collections::BTreeSet::<NodeId>::from([0]);
    while let Some(id) = due.pop_first() {
        let mut modes = starts[id as usize].unwrap_or(entry);
        for inst in graph[id].ids() {
            modes.apply(program, inst, setting);
        }
        for to in graph[id].successors() {
            let joined = Some(starts[to as usize].map_or(modes, |old: Modes| old.join(modes)));
            if std::mem::replace(&mut starts[to as usize], joined) != joined {
                due.insert(to);
            }
        }
    }
    starts.into_iter().map(|modes| modes.unwrap_or(entry)).collect()
}
