//! The registers that each instruction of the live nodes reads and writes.

use std::collections::BTreeSet;
use std::ops::Range;

use enumset::EnumSet;
use wavefence_isa::operation::{Crossbar, Formula, IntegerFormula, LaneMove, MemoryKind, Shape};
use wavefence_isa::{Access, Class, Event, Flow, Modifier, Operation, RegFile, RegRange, Role, Target};
use wavefence_machine::modes::Banks;
use wavefence_machine::registers::{self, RegUnits, Use};
use wavefence_machine::{Function, InstId, Instruction, Program};

use super::effect::{Effects, LdsEffect, Queue, is_barrier};
use super::graph::{Graph, NodeId};
use super::modes::{Modes, Setting};
use super::regions::Change;
use super::spills::Spills;
use super::units::{FIRST_SAVED_EXEC, Unit};

/// How many registers, from the one that the text names, an index in M0 is taken to reach.
pub const INDEX_REACH: u16 = 64;

/// Why an instruction names a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Its results are computed from it.
    Input,
    /// It decides which bytes of LDS, or which barrier, is touched.
    Address,
    /// It decides only a value that no address can be computed from: what is stored, or a matrix product.
    Data,
    /// Nothing of the old value is left.
    Replaced,
    /// The old value is left in the inactive lanes.
    Masked,
    /// Some bits of the old value may be left in any lane.
    Merged,
}

impl Purpose {
    pub fn is_result(self) -> bool {
        matches!(self, Purpose::Replaced | Purpose::Masked | Purpose::Merged)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// It matters only for its results.
    Plain,
    /// A spill or a reload, or a copy of EXEC at either end of a region. Its operands are pairs of a destination and a source.
    Copy,
    Access(LdsEffect),
    Barrier,
    /// A wait that may complete an LDS access.
    Wait,
    /// The text has data, or a line that was not understood.
    Opaque,
}

/// One instruction, with its second half if it is dual.
#[derive(Clone, Debug)]
pub struct Step {
    pub inst: InstId,
    pub kind: StepKind,
    operands: Range<u32>,
    pub banks: Banks,
    pub indexed: u8,
    /// The queues in which it makes an LDS access older.
    pub ages: EnumSet<Queue>,
    /// It leaves all lanes active, whatever its inputs are.
    pub restores_exec: bool,
    /// It may read or write inactive lanes.
    pub ignores_exec: bool,
    pub change: Change,
    /// Those that are open after it.
    regions: Range<u32>,
    /// The addresses of its lanes are recorded.
    pub is_probed: bool,
}

#[derive(Default)]
pub struct Steps {
    pub all: Vec<Step>,
    operands: Vec<(RegUnits, Purpose)>,
    regions: Vec<InstId>,
    of_node: Vec<Range<usize>>,
}

impl Steps {
    pub fn new(
        program: &Program,
        function: &Function,
        graph: &Graph,
        starts: &[Modes],
        setting: &Setting,
    ) -> Steps {
        let (mut steps, mut uses) = (Steps::default(), Vec::new());
        let (mut spills, target) = (Spills::new(program, function, graph), &function.target);
        let clobbered = clobbered_by_callees(program, graph, target);
        let count: usize = graph.live().map(|id| graph[id].ids().count()).sum();
        steps.all.reserve(count + count / 8);
        steps.operands.reserve(4 * count);
        for id in graph.ids() {
            let (node, first, mut modes) = (&graph[id], steps.all.len(), starts[id as usize]);
            let mut regions = steps.add_regions(&modes);
            for inst_id in node.ids().take_while(|_| node.is_live) {
                let mut step = Step::new(program, inst_id, &modes, &setting.effects, target);
                let was_full = modes.is_exec_full(target);
                step.change = modes.apply(program, inst_id, setting);
                if program.is_second_half(inst_id) {
                    continue;
                }
                if step.change == Change::Opens {
                    steps.copy_exec(&step, modes.regions.depth() - 1, target);
                }
                if step.change != Change::None {
                    regions = steps.add_regions(&modes);
                }
                (step.operands.start, step.regions) = (steps.operands.len() as u32, regions.clone());
                if let Some(inst) = program.instruction(inst_id) {
                    let unit_of = |index: usize| Some(unit_of(&inst, index, step.banks)?.first);
                    if let Some(copies) = spills.copies(&inst, node.context, unit_of) {
                        (step.kind, step.ignores_exec) = (StepKind::Copy, false);
                        steps.add_copies(&copies, !inst.form.is(Class::LaneAccess) && !was_full);
                    } else {
                        for half in program.halves(inst_id) {
                            add_operands(&half, &step, was_full, target, &mut uses, &mut steps.operands);
                        }
                    }
                }
                if node.calls_unknown && inst_id == node.last() {
                    steps.operands.extend(clobbered.iter().map(|&units| (units, Purpose::Replaced)));
                }
                step.operands.end = steps.operands.len() as u32;
                step.restores_exec = step.change != Change::None
                    && modes.is_exec_full(target)
                    && steps.results(&step).any(|units| units.overlaps(RegUnits::EXEC));
                steps.all.push(step.clone());
                if matches!(step.change, Change::Closes { .. }) && !step.restores_exec {
                    steps.copy_exec(&step, modes.regions.depth(), target);
                }
            }
            steps.of_node.push(first..steps.all.len());
        }
        steps
    }

    fn add_regions(&mut self, modes: &Modes) -> Range<u32> {
        let first = self.regions.len() as u32;
        self.regions.extend(modes.regions.openers());
        first..self.regions.len() as u32
    }

    /// Adds the step that saves EXEC for a region that `step` opens, or that restores it where that closes one.
    fn copy_exec(&mut self, step: &Step, depth: usize, target: &Target) {
        let first = self.operands.len() as u32;
        for half in 0..(target.wave_size() / 32) as Unit {
            let (saved, exec) = (FIRST_SAVED_EXEC + 2 * depth as Unit + half, RegUnits::EXEC.first + half);
            self.add_copies(
                &[if step.change == Change::Opens { (saved, exec) } else { (exec, saved) }],
                false,
            );
        }
        let operands = first..self.operands.len() as u32;
        self.all.push(Step { kind: StepKind::Copy, operands, change: Change::None, ..step.clone() });
    }

    fn add_copies(&mut self, copies: &[(Unit, Unit)], is_masked: bool) {
        let one = |first| RegUnits { first, len: 1 };
        let written = if is_masked { Purpose::Masked } else { Purpose::Replaced };
        self.operands
            .extend(copies.iter().flat_map(|&(to, from)| [(one(to), written), (one(from), Purpose::Input)]));
        self.operands.extend(is_masked.then_some((RegUnits::EXEC, Purpose::Input)));
    }

    /// The regions that are open after a step, by the instructions that open them.
    pub fn regions(&self, step: &Step) -> &[InstId] {
        &self.regions[step.regions.start as usize..step.regions.end as usize]
    }

    /// The indices of a node's steps. Empty unless it is live.
    pub fn of(&self, node: NodeId) -> Range<usize> {
        self.of_node[node as usize].clone()
    }

    pub fn operands(&self, step: &Step) -> &[(RegUnits, Purpose)] {
        &self.operands[step.operands.start as usize..step.operands.end as usize]
    }

    pub fn results(&self, step: &Step) -> impl Iterator<Item = RegUnits> {
        let operands = self.operands(step).iter();
        operands.filter(|it| it.1.is_result()).map(|it| it.0)
    }
}

impl Step {
    fn new(program: &Program, id: InstId, modes: &Modes, effects: &Effects, target: &Target) -> Step {
        let (mut kind, mut ages, mut ignores_exec) = (StepKind::Opaque, EnumSet::new(), false);
        if let Some(inst) = program.instruction(id) {
            let completes = |wait: wavefence_isa::Wait| {
                modes.pending.iter().any(|it| wait.get(it.counter(target)).is_some())
            };
            kind = match effects.access(program, id) {
                Some(access) => StepKind::Access(access),
                None if is_barrier(inst.form) => StepKind::Barrier,
                None if modes.pending.is_empty() || !inst.form.is(Class::Salu) => StepKind::Plain,
                None if inst.form.wait(inst.operands, target).is_some_and(completes) => StepKind::Wait,
                None => StepKind::Plain,
            };
            let joined = inst.form.event(inst.modifiers).map(|event| Queue::joined_by(event, target));
            ages = joined.unwrap_or_default() & modes.pending;
            ignores_exec = match inst.form.opcode().operation() {
                Operation::Lanes(kind) => kind != LaneMove::ReadFirst,
                Operation::Memory(memory) => memory.kind == MemoryKind::Crossbar(Crossbar::PullInactive),
                _ => inst.form.is(Class::Dpp) && inst.modifiers.get(Modifier::Fi) == Some(1),
            };
        }
        Step {
            inst: id,
            kind,
            operands: 0..0,
            banks: modes.banks,
            indexed: modes.indexed,
            ages,
            restores_exec: false,
            ignores_exec,
            change: Change::None,
            regions: 0..0,
            is_probed: effects.is_probed(program, id),
        }
    }
}

/// The registers of an operand, in the bank that its slot has.
pub fn unit_of(inst: &Instruction, index: usize, banks: Banks) -> Option<RegUnits> {
    let range = inst.operands.get(index)?.as_register()?;
    let bank = inst.form.slots()[index].bank.filter(|_| range.file == RegFile::Vgpr);
    let units = RegUnits::of(range);
    Some(RegUnits { first: units.first + 256 * bank.map_or(0, |slot| banks.get(slot)), ..units })
}

/// Whether M0 is added to the number of a source, and to that of the destination.
pub fn indexing(inst: &Instruction, indexed: u8) -> (bool, bool) {
    match inst.form.arithmetic().map(|arithmetic| arithmetic.shape) {
        Some(Shape::RelativeSource) => (true, false),
        Some(Shape::RelativeDestination) => (false, true),
        Some(Shape::RelativeBoth) => (true, true),
        _ if inst.form.is(Class::Valu) => (indexed & 7 != 0, indexed & 8 != 0),
        _ => (false, false),
    }
}

/// Whether it leaves a part of a vector destination as it was, in a lane that is active.
pub fn writes_part(inst: &Instruction, operand: &Use) -> bool {
    let is_narrow =
        |it: wavefence_isa::operation::Arithmetic| it.result.bits() < 32 && it.shape != Shape::Packed;
    operand.access != Access::Write
        || operand.half.is_some()
        || !inst.form.classes().is_disjoint(Class::LaneAccess | Class::Dpp)
        || matches!(inst.form.opcode().operation(), Operation::Lanes(_))
        || (inst.form.is(Class::Sdwa) && inst.modifiers.get(Modifier::DstSel).is_some_and(|part| part != 6))
        || inst.form.arithmetic().is_some_and(is_narrow)
}

pub fn is_move(inst: &Instruction) -> bool {
    inst.form.arithmetic().is_some_and(|it| it.formula == Formula::Integer(IntegerFormula::Move))
}

/// Which operand holds the LDS address of an async copy.
pub fn lds_address_index(inst: &Instruction) -> Option<usize> {
    let mut addresses =
        (0..inst.operands.len()).filter(|&index| inst.form.slots()[index].role == Role::Address);
    match inst.form.usual_event()? {
        Event::AsyncStore => addresses.next_back(),
        Event::LdsDma | Event::LdsDmaStore => None,
        _ => addresses.next(),
    }
}

fn add_operands(
    inst: &Instruction,
    step: &Step,
    is_exec_full: bool,
    target: &Target,
    uses: &mut Vec<Use>,
    out: &mut Vec<(RegUnits, Purpose)>,
) {
    uses.clear();
    registers::gather(inst, step.banks, target, uses);
    let form = inst.form;
    let (source_is_indexed, result_is_indexed) = indexing(inst, step.indexed);
    if source_is_indexed || result_is_indexed {
        out.push((RegUnits::M0, Purpose::Input));
    }
    let is_matrix = form.is(Class::Mfma) || form.is(Class::Wmma);
    let lds_address = lds_address_index(inst);
    for it in uses.iter() {
        let reach = |is_indexed: bool| match is_indexed
            && it.role.is_some()
            && it.units.is_vector() == form.is(Class::Valu)
        {
            true => RegUnits { len: it.units.and_above().len.min(INDEX_REACH), ..it.units },
            false => it.units,
        };
        if it.access.reads() {
            let is_address = it.role.is_none()
                || Some(usize::from(it.slot)) == lds_address
                || form.is(Class::Tensor)
                || (form.is(Class::Flat) && it.role == Some(Role::Base));
            let purpose = match step.kind {
                StepKind::Barrier => Purpose::Address,
                _ if step.is_probed && !matches!(it.role, Some(Role::Data | Role::Destination)) => {
                    Purpose::Address
                }
                StepKind::Access(_) if is_address => Purpose::Address,
                StepKind::Access(_) => Purpose::Data,
                _ if is_matrix && it.role.is_some() => Purpose::Data,
                _ => Purpose::Input,
            };
            out.push((reach(source_is_indexed), purpose));
        }
        if it.access.writes() {
            let purpose = match it.units.is_vector() {
                _ if result_is_indexed => Purpose::Merged,
                true if writes_part(inst, it) => Purpose::Merged,
                true if !is_exec_full => Purpose::Masked,
                _ => Purpose::Replaced,
            };
            out.push((reach(result_is_indexed), purpose));
        }
    }
}

/// What a callee that is not known may change. It is taken to restore EXEC.
fn clobbered_by_callees(program: &Program, graph: &Graph, target: &Target) -> Vec<RegUnits> {
    if graph.nodes.iter().all(|node| !node.calls_unknown) {
        return Vec::new();
    }
    if graph.subroutines.is_empty() {
        return caller_saved().collect();
    }
    // The caller keeps nothing in a register that its callee uses, so only one that they all write can hold a result.
    let returns = |&id: &InstId| program.form(id).is_some_and(|form| form.flow() == Flow::IndirectJump);
    let written_by = |subroutine: &[InstId]| {
        let mut uses = Vec::new();
        for inst in subroutine.iter().filter_map(|&id| program.instruction(id)) {
            registers::gather(&inst, Banks::ZERO, target, &mut uses);
        }
        let written = uses.iter().filter(|it| it.access.writes() && !it.units.overlaps(RegUnits::EXEC));
        written.flat_map(|it| it.units.first..it.units.end()).collect::<BTreeSet<_>>()
    };
    let all =
        graph.subroutines.split_inclusive(returns).map(written_by).filter(|written| !written.is_empty());
    all.reduce(|a, b| &a & &b).into_iter().flatten().map(|first| RegUnits { first, len: 1 }).collect()
}

/// What a callee may change, by the calling convention.
fn caller_saved() -> impl Iterator<Item = RegUnits> {
    let stripes = (48..256).step_by(16).map(|first| RegRange::new(RegFile::Vgpr, first, 8));
    let low =
        [(RegFile::Vgpr, 40), (RegFile::Agpr, 32), (RegFile::Sgpr, 30), (RegFile::Vcc, 2), (RegFile::Scc, 1)];
    low.into_iter().map(|(file, len)| RegRange::new(file, 0, len)).chain(stripes).map(RegUnits::of)
}
