//! Live registers along the code, and the spills.
//!
//! A register is live where some path has written it and some path goes on to read it. A write to a VGPR is taken to
//! replace all its lanes.

use std::convert::Infallible;

use serde::{Deserialize, Serialize};
use wavefence_dataflow::{Direction, Lattice, Order, solve};
use wavefence_isa::operation::LaneMove;
use wavefence_isa::{Class, Feature, Operand, Operation, RegFile, RegRange, Role};
use wavefence_machine::registers::{RegUnits, Use};
use wavefence_machine::{Cfg, DescriptorField, Function, FunctionKind, InstId, Instruction, Program};

use crate::operands::Operands;

/// Where a function that is called, or the runtime, puts the descriptor of scratch memory.
const SCRATCH_DESCRIPTOR: RegRange = RegRange::new(RegFile::Sgpr, 0, 4);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Live {
    pub vgprs: u16,
    pub agprs: u16,
    pub sgprs: u16,
}

/// Text cannot tell a spill from a use of the stack, or of a lane, that the source asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Spill {
    ToScratch,
    FromScratch,
    /// An SGPR is put in a lane of a VGPR.
    ToLane,
    FromLane,
}

/// A bit for each register up to the last SGPR.
#[derive(Clone, Copy, Default)]
struct Set([u64; 23]);

impl Lattice for Set {
    fn join(&mut self, other: &Set) -> bool {
        let old = self.0;
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
        self.0 != old
    }
}

fn first_of(file: RegFile) -> u16 {
    RegUnits::of(RegRange::new(file, 0, 1)).first
}

impl Set {
    fn put(&mut self, units: RegUnits, is_member: bool) {
        for unit in units.first..units.end() {
            if let Some(word) = self.0.get_mut(usize::from(unit / 64)) {
                *word = *word & !(1 << (unit % 64)) | u64::from(is_member) << (unit % 64);
            }
        }
    }

    fn add_results(&mut self, uses: &[Use]) {
        uses.iter().filter(|it| it.access.writes()).for_each(|it| self.put(it.units, true));
    }

    /// From what is live after an instruction to what is live before it.
    fn step_back(&mut self, program: &Program, id: InstId, uses: &[Use]) {
        let keeps_lanes = program.form(id).is_some_and(|form| form.is(Class::LaneAccess));
        let is_whole = |it: &&Use| it.half.is_none() && !(keeps_lanes && it.units.is_vector());
        uses.iter().filter(|it| it.access.writes()).filter(is_whole).for_each(|it| self.put(it.units, false));
        uses.iter().filter(|it| it.access.reads()).for_each(|it| self.put(it.units, true));
    }

    /// Each file starts at a multiple of 64.
    fn count_within(&self, other: &Set) -> Live {
        let [agprs, sgprs] = [RegFile::Agpr, RegFile::Sgpr].map(|file| usize::from(first_of(file) / 64));
        let count = |words: std::ops::Range<usize>| {
            words.map(|word| (self.0[word] & other.0[word]).count_ones() as u16).sum()
        };
        Live { vgprs: count(0..agprs), agprs: count(agprs..sgprs), sgprs: count(sgprs..self.0.len()) }
    }

    /// What may hold a value when a function starts.
    fn given(function: &Function) -> Set {
        if function.kind != FunctionKind::Kernel {
            return Set([u64::MAX; _]);
        }
        let descriptor = function.descriptor.as_ref();
        // After the user SGPRs come up to five of the system's.
        let sgprs =
            descriptor.map_or(106, |it| it.value(DescriptorField::UserSgprCount, &function.target) + 5);
        let ids = if function.target.has(Feature::PackedTid) { 1 } else { 3 };
        let mut set = Set::default();
        set.put(RegUnits::of(RegRange::new(RegFile::Vgpr, 0, ids)), true);
        set.put(RegUnits::of(RegRange::new(RegFile::Sgpr, 0, sgprs.clamp(0, 106) as u8)), true);
        set
    }
}

/// For each instruction, the more of what is live before it, and of what is live after it or written by it.
pub fn live(operands: &Operands, cfg: &Cfg, order: &Order) -> Vec<Live> {
    let (program, uses) = (operands.program, &mut Vec::new());
    let (mut written, mut read) =
        (vec![Set::default(); cfg.blocks.len()], vec![Set::default(); cfg.blocks.len()]);
    for function in program.functions.iter().filter(|it| it.start < it.end) {
        written[cfg.block_of(function.start).index()] = Set::given(function);
    }
    let Ok(()) = solve::<_, Infallible>(cfg, order, Direction::Forward, &mut written, |block, &(mut set)| {
        cfg[block].ids().for_each(|id| set.add_results(operands.of(id, uses)));
        Ok(set)
    });
    let Ok(()) = solve::<_, Infallible>(cfg, order, Direction::Backward, &mut read, |block, &(mut set)| {
        cfg[block].ids().rev().for_each(|id| set.step_back(program, id, operands.of(id, uses)));
        Ok(set)
    });
    let (mut counts, mut befores) = (vec![Live::default(); program.len()], Vec::new());
    for ((block, mut written), mut read) in cfg.blocks.iter().zip(written).zip(read) {
        for id in block.ids() {
            befores.push(written);
            written.add_results(operands.of(id, uses));
        }
        for (id, before) in block.ids().rev().zip(befores.drain(..).rev()) {
            let (uses, mut after) = (operands.of(id, uses), read);
            after.add_results(uses);
            read.step_back(program, id, uses);
            let (early, late) = (read.count_within(&before), after.count_within(&written));
            counts[id.index()] = Live {
                vgprs: early.vgprs.max(late.vgprs),
                agprs: early.agprs.max(late.agprs),
                sgprs: early.sgprs.max(late.sgprs),
            };
            written = before;
        }
    }
    counts
}

pub fn is_scratch(inst: &Instruction, function: &Function) -> bool {
    let has_stack = function.kind == FunctionKind::Callable
        || function.descriptor.as_ref().and_then(|it| it.get(DescriptorField::PrivateSegmentFixedSize))
            > Some(0);
    let mut operands = inst.form.slots().iter().zip(inst.operands);
    inst.form.is(Class::Scratch)
        || (has_stack
            && inst.form.is(Class::Buffer)
            && !function.target.has(Feature::ArchitectedFlatScratch)
            && operands.any(|(slot, it)| {
                slot.role == Role::Resource && it.as_register() == Some(SCRATCH_DESCRIPTOR)
            }))
}

/// The accesses to fixed places in scratch, and to fixed lanes that are both written and read.
pub fn spills(program: &Program, function: &Function) -> Vec<(InstId, Spill)> {
    let (mut spills, mut lanes) = (Vec::new(), Vec::new());
    for (id, inst) in function.ids().filter_map(|id| Some((id, program.instruction(id)?))) {
        let mut operands = inst.form.slots().iter().zip(inst.operands);
        if is_scratch(&inst, function) {
            if !operands.any(|(slot, it)| slot.role == Role::Address && it.as_register().is_some()) {
                spills.push((
                    id,
                    if inst.form.is(Class::Load) { Spill::FromScratch } else { Spill::ToScratch },
                ));
            }
            continue;
        }
        let (spill, vgpr) = match inst.form.operation() {
            Operation::Lanes(LaneMove::Write) => (Spill::ToLane, inst.operands.first()),
            Operation::Lanes(LaneMove::Read) => (Spill::FromLane, inst.operands.get(1)),
            _ => continue,
        };
        let lane = inst.operands.get(2).and_then(Operand::as_integer);
        lanes.extend(
            vgpr.and_then(Operand::as_register).zip(lane).map(|(vgpr, lane)| ((vgpr.first, lane), id, spill)),
        );
    }
    lanes.sort_by_key(|&(slot, ..)| slot);
    let slots = lanes.chunk_by(|a, b| a.0 == b.0).filter(|uses| uses.iter().any(|it| it.2 != uses[0].2));
    spills.extend(slots.flatten().map(|&(_, id, spill)| (id, spill)));
    spills.sort_by_key(|&(id, _)| id);
    spills
}
