//! Turns a slice into operations with decoded operands, once for all waves and launches.

pub mod alu;
mod arithmetic;
pub mod code;
pub mod lanes;
mod memory;
pub mod native;
mod operands;
mod polling;

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};
use wavefence_isa::operation::{Control, MemoryKind};
use wavefence_isa::{Class, Flow, Operation, Role};
use wavefence_machine::Program;
use wavefence_machine::registers::RegUnits;

use crate::eval::value::mix;
use crate::kernel::Kernel;
use crate::kernel::effect::reads_hardware_register;
use crate::kernel::graph::NodeId;
use crate::kernel::slice::{Criterion, Slice};
use crate::kernel::steps::{Purpose, Step, StepKind, indexing, is_move};
use crate::kernel::units::{UNDEFINED, Unit, UnitSet};
use crate::launch::{CODE_BASE, PRIVATE_APERTURE, SHARED_APERTURE, WORKGROUP_BARRIER};
use code::{Access, BarrierOp, Code, Exit, Load, NodeCode, Op, OpKind, Place, Unmodelled};
use lanes::LaneOp;
use operands::Operands;

pub fn hash_of(value: &impl Hash) -> u64 {
    mix(FxBuildHasher.hash_one(value), 0)
}

/// `addresses` is the slice for [`Criterion::Addresses`].
pub fn lower(program: &Program, kernel: &Kernel, addresses: &Slice, criterion: Criterion) -> Code {
    let values = (criterion == Criterion::Values).then(|| Slice::new(kernel, criterion));
    let slice = values.as_ref().unwrap_or(addresses);
    let code = Code { has_values: values.is_some(), ..Code::default() };
    let mut lowering =
        Lowering { program, kernel, code, units: UnitSet::EMPTY, keeps_inactive: true, needs_scc: true };
    for id in kernel.graph.ids() {
        let first = lowering.code.ops.len();
        for index in kernel.steps.of(id) {
            (lowering.keeps_inactive, lowering.needs_scc) =
                (slice.keeps_inactive[index], slice.needs_scc[index]);
            lowering.step(&kernel.steps.all[index], slice.is_needed[index]);
        }
        let node = &kernel.graph[id];
        let exit = match program.form(node.last()).map(|form| form.operation()) {
            _ if !node.branches => Exit::Next,
            _ if !slice.decides[id as usize] => Exit::Join,
            Some(Operation::Control(Control::Branch(condition))) => Exit::Branch(condition),
            // The branches for a debugger are never taken.
            _ => Exit::Next,
        };
        lowering.code.nodes.push(NodeCode { ops: first..lowering.code.ops.len(), exit });
    }
    polling::mark(program, kernel, addresses, &mut lowering.code);
    for units in
        [RegUnits::EXEC, RegUnits::VCC, RegUnits::M0, RegUnits::SCC, RegUnits { first: UNDEFINED, len: 1 }]
    {
        lowering.units.insert(units);
    }
    let is_searched = criterion == Criterion::Addresses
        && kernel.graph.live().any(|id| kernel.loops.innermost(id).is_some());
    let carried = if is_searched { carried(kernel) } else { FxHashMap::default() };
    Code { units: lowering.units.iter().collect(), carried, ..lowering.code }
}

fn carried(kernel: &Kernel) -> FxHashMap<NodeId, Vec<Unit>> {
    let (slice, mut carried) = (Slice::new(kernel, Criterion::Operands), FxHashMap::<_, Vec<_>>::default());
    for id in kernel.graph.live().filter(|&id| kernel.loops.innermost(id).is_some()) {
        let needed = kernel.steps.of(id).filter(|&index| slice.is_needed[index]);
        let results = needed.flat_map(|index| kernel.steps.results(&kernel.steps.all[index]));
        for unit in results.flat_map(|units| units.first..units.end()) {
            for header in kernel.loops.around(id).filter(|&header| slice.is_live_at(header, unit)) {
                let units = carried.entry(header).or_default();
                units.extend((!units.contains(&unit)).then_some(unit));
            }
        }
    }
    carried
}

struct Lowering<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    code: Code,
    units: UnitSet,
    /// These two are of the current step.
    keeps_inactive: bool,
    needs_scc: bool,
}

impl Lowering<'_> {
    fn push(&mut self, step: &Step, kind: OpKind) {
        self.code.ops.push(Op { inst: step.inst, keeps_inactive: self.keeps_inactive, kind });
    }

    fn step(&mut self, step: &Step, is_needed: bool) {
        if let Some(inst) = self.program.instruction(step.inst).filter(|_| step.is_probed) {
            let operands = Operands { inst, banks: step.banks, target: &self.kernel.target };
            self.push(step, OpKind::Probe(Box::new(code::Address::of_lanes(&operands))));
        }
        let is_plain = matches!(step.kind, StepKind::Plain | StepKind::Copy);
        if is_plain && !is_needed && step.ages.is_empty() && !step.restores_exec {
            return;
        }
        let (kernel, target) = (self.kernel, &self.kernel.target);
        kernel.steps.operands(step).iter().for_each(|it| self.units.insert(it.0));
        let Some(inst) = self.program.instruction(step.inst) else { return self.push(step, OpKind::Opaque) };
        let operands = Operands { inst, banks: step.banks, target };
        let mut ages = step.ages;
        match step.kind {
            StepKind::Access(effect) => {
                ages -= effect.queue;
                let access = Access::of(&operands, effect, is_needed, self.code.has_values);
                self.push(step, OpKind::Access(Box::new(access)));
            }
            StepKind::Barrier => self.barrier(step, &operands),
            StepKind::Wait => {
                self.push(step, OpKind::Wait(inst.form.wait(inst.operands, target).unwrap_or_default()))
            }
            StepKind::Copy if is_needed => {
                for &[(to, purpose), (from, _)] in kernel.steps.operands(step).as_chunks().0 {
                    let is_masked = purpose == Purpose::Masked && self.keeps_inactive;
                    self.push(step, OpKind::Copy { to: to.first, from: from.first, is_masked });
                }
            }
            StepKind::Plain if is_needed && inst.form.flow() != Flow::ConditionalBranch => {
                let kind = self.modelled(step, &operands).unwrap_or_else(|| self.unmodelled(step, &operands));
                self.push(step, kind);
            }
            StepKind::Plain | StepKind::Copy | StepKind::Opaque => {}
        }
        if !ages.is_empty() {
            self.push(step, OpKind::Age(ages));
        }
        if step.restores_exec {
            self.push(step, OpKind::RestoreExec);
        }
    }

    fn barrier(&mut self, step: &Step, operands: &Operands) {
        let Operation::Control(control) = operands.inst.form.operation() else { return };
        let actions: &[BarrierOp] = match control {
            Control::Barrier => &[BarrierOp::Signal, BarrierOp::Wait],
            Control::BarrierWait => &[BarrierOp::Wait],
            Control::BarrierInit => &[BarrierOp::Init],
            Control::BarrierJoin => &[BarrierOp::Join],
            Control::BarrierLeave => &[BarrierOp::Leave],
            _ => &[BarrierOp::Signal],
        };
        let named = if control == Control::Barrier {
            Place::Constant(WORKGROUP_BARRIER as u64)
        } else {
            operands.word(0)
        };
        actions.iter().for_each(|&action| self.push(step, OpKind::Barrier(action, named)));
        if control == Control::BarrierSignalIsFirst {
            self.push(step, OpKind::IsFirst);
        }
    }

    fn modelled(&mut self, step: &Step, operands: &Operands) -> Option<OpKind> {
        let inst = &operands.inst;
        let is_indexed = indexing(inst, step.indexed);
        if is_indexed != (false, false) {
            let to = operands.units(0).filter(|units| units.len == 1 && is_move(inst))?.first;
            let from = operands.word(operands.in_role(Role::Source).next()?);
            let index_mask = if inst.form.is(Class::Relative) { u32::MAX } else { 255 };
            return Some(OpKind::IndexedMove { to, from, is_indexed, index_mask });
        }
        let lanes = |op| OpKind::Lanes(Box::new(op));
        match inst.form.operation() {
            Operation::Arithmetic(_) => {
                let mut computes = Vec::with_capacity(1);
                for inst in self.program.halves(step.inst) {
                    let half = Operands { inst, ..*operands };
                    let decoded = arithmetic::decode(&half)?.into_iter();
                    computes.extend(
                        decoded.map(|decoded| decoded.finish(&half, self.needs_scc, &mut self.code.alus)),
                    );
                }
                Some(OpKind::Compute(computes.into()))
            }
            Operation::Lanes(kind) => LaneOp::of_move(operands, kind).map(lanes),
            Operation::Memory(memory) => match memory.kind {
                MemoryKind::Crossbar(crossbar) => LaneOp::of_crossbar(operands, crossbar).map(lanes),
                _ => Load::of(operands, memory).map(|load| OpKind::Load(Box::new(load))),
            },
            Operation::Control(Control::IndexingOn | Control::SetIndex) => {
                Some(OpKind::SetIndex(operands.word(0)))
            }
            Operation::Control(Control::GetPc) => Some(OpKind::SetConstant {
                to: operands.units(0)?,
                bits: CODE_BASE + 8 * u64::from(step.inst.0),
            }),
            Operation::Control(Control::GetRegister) => {
                let reads = |name| reads_hardware_register(inst, name, operands.target);
                let bases = reads("HW_REG_SH_MEM_BASES").then_some(SHARED_APERTURE | PRIVATE_APERTURE >> 16);
                // A cluster id of 0 says that the launch has no clusters.
                let register = bases.or(reads("HW_REG_IB_STS2").then_some(0))?;
                let field = inst.operands[1].as_integer()?;
                let bits = u64::from(register) >> (field >> 6 & 31) & ((2 << (field >> 11 & 31)) - 1);
                Some(OpKind::SetConstant { to: operands.units(0)?, bits })
            }
            Operation::Control(_) | Operation::Other => None,
        }
    }

    fn unmodelled(&self, step: &Step, operands: &Operands) -> OpKind {
        let steps = &self.kernel.steps;
        let with = |purpose| {
            let listed =
                steps.operands(step).iter().filter(|it| it.1 == purpose && !it.0.overlaps(RegUnits::EXEC));
            listed.map(|it| it.0).collect::<Vec<_>>()
        };
        let mut sources = with(Purpose::Input);
        if operands.inst.form.is(Class::Scratch) {
            // Each lane has memory of its own.
            sources.push(RegUnits { first: UNDEFINED, len: 1 });
        }
        OpKind::Unmodelled(Box::new(Unmodelled {
            seed: hash_of(&step.inst),
            sources,
            data: if self.code.has_values { with(Purpose::Data) } else { Vec::new() },
            results: steps.results(step).collect(),
        }))
    }
}
