//! The registers that each instruction of the live nodes reads and writes.

use std::collections::BTreeSet;
use std::ops::Range;

use enumset::EnumSet;
use wavefence_isa::operation::{Formula, IntegerFormula, Shape};
use wavefence_isa::{Access, Class, Event, Flow, Modifier, RegFile, RegRange, Role, Target};
use wavefence_machine::modes::Banks;
use wavefence_machine::registers::{self, RegUnits, Use};
use wavefence_machine::{Function, InstId, Instruction, Program};

use super::effect::{Effects, LdsEffect, Queue, is_barrier};
use super::graph::{Graph, NodeId};
use super::modes::Modes;
use super::spills::Spills;

/// A 32-bit register as [`RegUnits`] numbers it, or a spill slot.
pub type Unit = u16;

/// Never written.
pub const UNDEFINED: Unit = RegUnits::SCC.first + 1;
pub const FIRST_SLOT: Unit = UNDEFINED + 1;
pub const UNIT_COUNT: usize = 2560;

/// How many registers, from the one that the text names, an index in M0 is taken to reach.
pub const INDEX_REACH: u16 = 64;

#[derive(Clone, PartialEq, Eq)]
pub struct UnitSet([u64; UNIT_COUNT / 64]);

impl UnitSet {
    pub const EMPTY: UnitSet = UnitSet([0; _]);

    pub fn contains(&self, unit: Unit) -> bool {
        self.0[usize::from(unit / 64)] >> (unit % 64) & 1 != 0
    }

    pub fn overlaps(&self, units: RegUnits) -> bool {
        (units.first..units.end()).any(|unit| self.contains(unit))
    }

    pub fn insert(&mut self, units: RegUnits) {
        (units.first..units.end()).for_each(|unit| self.0[usize::from(unit / 64)] |= 1 << (unit % 64));
    }

    pub fn remove(&mut self, units: RegUnits) {
        (units.first..units.end()).for_each(|unit| self.0[usize::from(unit / 64)] &= !(1 << (unit % 64)));
    }

    /// Returns whether it has grown.
    pub fn unite(&mut self, other: &UnitSet) -> bool {
        let pairs = self.0.iter_mut().zip(other.0);
        pairs
            .fold(false, |has_grown, (own, other)| has_grown | (std::mem::replace(own, *own | other) != *own))
    }
}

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
    /// Some lanes or bits of the old value may be left.
    Merged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// It matters only for its results.
    Plain,
    /// A spill or a reload. Its operands are pairs of a destination and a source.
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
}

#[derive(Default)]
pub struct Steps {
    pub all: Vec<Step>,
    operands: Vec<(RegUnits, Purpose)>,
    of_node: Vec<Range<usize>>,
}

impl Steps {
    pub fn new(
        program: &Program,
        function: &Function,
        graph: &Graph,
        starts: &[Modes],
        effects: &Effects,
    ) -> Steps {
        let (mut steps, mut uses) = (Steps::default(), Vec::new());
        let (mut spills, target) = (Spills::new(program, function, graph), &function.target);
        let clobbered = clobbered_by_callees(program, graph, target);
        for id in graph.ids() {
            let (node, first, mut modes) = (&graph[id], steps.all.len(), starts[id as usize]);
            for inst_id in node.ids().take_while(|_| node.is_live) {
                let before = modes;
                modes.apply(program, inst_id, effects, target);
                if program.is_second_half(inst_id) {
                    continue;
                }
                let mut step = Step::new(program, inst_id, &before, effects, target);
                step.operands.start = steps.operands.len() as u32;
                if let Some(inst) = program.instruction(inst_id) {
                    let unit_of = |index: usize| Some(unit_of(&inst, index, before.banks)?.first);
                    if let Some(copies) = spills.copies(&inst, node.context, unit_of) {
                        step.kind = StepKind::Copy;
                        steps.add_copies(
                            &copies,
                            !inst.form.is(Class::LaneAccess) && !before.is_exec_full(target),
                        );
                    } else {
                        for half in program.halves(inst_id) {
                            add_operands(&half, &step, &before, target, &mut uses, &mut steps.operands);
                        }
                    }
                }
                if node.calls_unknown && inst_id == node.last() {
                    steps.operands.extend(clobbered.iter().map(|&units| (units, Purpose::Replaced)));
                }
                step.operands.end = steps.operands.len() as u32;
                let writes_exec = steps.results(&step).any(|units| units.overlaps(RegUnits::EXEC));
                step.restores_exec = writes_exec && modes.is_exec_full(target);
                steps.all.push(step);
            }
            steps.of_node.push(first..steps.all.len());
        }
        steps
    }

    fn add_copies(&mut self, copies: &[(Unit, Unit)], is_masked: bool) {
        let one = |first| RegUnits { first, len: 1 };
        let written = if is_masked { Purpose::Merged } else { Purpose::Replaced };
        self.operands
            .extend(copies.iter().flat_map(|&(to, from)| [(one(to), written), (one(from), Purpose::Input)]));
        self.operands.extend(is_masked.then_some((RegUnits::EXEC, Purpose::Input)));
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
        operands.filter(|it| matches!(it.1, Purpose::Replaced | Purpose::Merged)).map(|it| it.0)
    }
}

impl Step {
    fn new(program: &Program, id: InstId, modes: &Modes, effects: &Effects, target: &Target) -> Step {
        let (mut kind, mut ages) = (StepKind::Opaque, EnumSet::new());
        if let Some(inst) = program.instruction(id) {
            let completes = |wait: wavefence_isa::Wait| {
                modes.pending.iter().any(|it| wait.get(it.counter(target)).is_some())
            };
            kind = match effects.access(program, id) {
                Some(access) => StepKind::Access(access),
                None if is_barrier(inst.form) => StepKind::Barrier,
                None if inst.form.wait(inst.operands, target).is_some_and(completes) => StepKind::Wait,
                None => StepKind::Plain,
            };
            let joined = inst.form.event(inst.modifiers).map(|event| Queue::joined_by(event, target));
            ages = joined.unwrap_or_default() & modes.pending;
        }
        Step {
            inst: id,
            kind,
            operands: 0..0,
            banks: modes.banks,
            indexed: modes.indexed,
            ages,
            restores_exec: false,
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
        || inst.form.is(Class::LaneAccess)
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
    modes: &Modes,
    target: &Target,
    uses: &mut Vec<Use>,
    out: &mut Vec<(RegUnits, Purpose)>,
) {
    uses.clear();
    registers::gather(inst, modes.banks, target, uses);
    let form = inst.form;
    let (source_is_indexed, result_is_indexed) = indexing(inst, modes.indexed);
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
                StepKind::Access(_) if is_address => Purpose::Address,
                StepKind::Access(_) => Purpose::Data,
                _ if is_matrix && it.role.is_some() => Purpose::Data,
                _ => Purpose::Input,
            };
            out.push((reach(source_is_indexed), purpose));
        }
        if it.access.writes() {
            let merges = result_is_indexed
                || (it.units.is_vector() && (!modes.is_exec_full(target) || writes_part(inst, it)));
            out.push((reach(result_is_indexed), if merges { Purpose::Merged } else { Purpose::Replaced }));
        }
    }
}

/// What a callee that is not known may change. It is taken to restore EXEC.
fn clobbered_by_callees(program: &Program, graph: &Graph, target: &Target) -> Vec<RegUnits> {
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
