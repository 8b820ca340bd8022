//! Spill slots, in scratch and in the lanes of a VGPR. Each is treated as one more register.

use enumset::{EnumSet, enum_set};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use wavefence_isa::operation::{LaneMove, Memory, MemoryKind, Segment};
use wavefence_isa::{Class, Modifier, Operand, Operation, RegFile, RegRange, Role};
use wavefence_machine::registers::RegUnits;
use wavefence_machine::{DescriptorField, Function, InstId, Instruction, Program};

use super::graph::Graph;
use super::units::{FIRST_SLOT, UNDEFINED, UNIT_COUNT, Unit};

/// The stack pointer and the frame pointer of the calling convention.
const FRAME_REGISTERS: [u16; 2] = [32, 33];

const SPILLING: EnumSet<Class> = enum_set!(Class::LaneAccess | Class::Scratch | Class::Buffer);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    Lane { register: Unit, lane: i64 },
    Scratch { context: u32, frame: Option<RegRange>, offset: i64 },
}

/// A spill or a reload: the units that it writes, each with the one that it copies.
pub type Copies = SmallVec<[(Unit, Unit); 4]>;

pub struct Spills {
    slots: FxHashMap<Slot, Unit>,
    /// The VGPRs that something other than a spill writes, or other than a reload reads, by their numbers in the text.
    mixed: FxHashSet<u16>,
    /// Whether there is scratch, and no store to it has a computed address.
    follows_scratch: bool,
    /// The descriptor through which buffer instructions reach scratch.
    scratch_buffer: Option<RegRange>,
}

fn operand<'a>(inst: &Instruction<'a>, role: Role) -> Option<&'a Operand> {
    let mut operands = inst.form.slots().iter().zip(inst.operands);
    operands.find(|it| it.0.role == role && *it.1 != Operand::Off && *it.1 != Operand::NULL).map(|it| it.1)
}

/// The lane that `v_writelane_b32` or `v_readlane_b32` names by a constant, with its VGPR and its scalar operand.
fn lane_access(inst: &Instruction) -> Option<(LaneMove, RegRange, Operand, i64)> {
    let (Operation::Lanes(kind), &[first, second, lane, ..]) = (inst.form.operation(), inst.operands) else {
        return None;
    };
    let (vector, scalar) = match kind {
        LaneMove::Write => (first, second),
        LaneMove::Read => (second, first),
        _ => return None,
    };
    Some((kind, vector.as_register()?, scalar, lane.as_integer()?)).filter(|_| scalar.as_register().is_some())
}

impl Spills {
    pub fn new(program: &Program, function: &Function, graph: &Graph) -> Spills {
        let ids = || graph.live().flat_map(|id| graph[id].ids());
        let may_spill =
            |id: &InstId| program.form(*id).is_some_and(|form| !form.classes().is_disjoint(SPILLING));
        let spilling: Vec<_> = ids().filter(may_spill).filter_map(|id| program.instruction(id)).collect();
        let insts = || spilling.iter().copied();
        let field = |field| function.descriptor.as_ref().and_then(|descriptor| descriptor.get(field));
        let mut spills = Spills {
            slots: FxHashMap::default(),
            mixed: FxHashSet::default(),
            follows_scratch: field(DescriptorField::PrivateSegmentFixedSize) != Some(0),
            scratch_buffer: None,
        };
        if spills.follows_scratch && field(DescriptorField::UserSgprPrivateSegmentBuffer) == Some(1) {
            let is_spill = |inst: &Instruction| {
                let is_store =
                    |memory: Memory| memory.segment == Segment::Buffer && memory.kind == MemoryKind::Store;
                matches!(inst.form.operation(), Operation::Memory(memory) if is_store(memory))
                    && operand(inst, Role::Address).is_none()
            };
            let first = insts().find(is_spill);
            spills.scratch_buffer = first.and_then(|inst| operand(&inst, Role::Resource)?.as_register());
        }
        spills.follows_scratch = spills.follows_scratch
            && !insts().any(|inst| {
                spills.scratch_access(&inst).is_some_and(|it| it.kind == MemoryKind::Store)
                    && frame_offset(&inst).is_none()
            });
        let spilled: FxHashSet<_> = insts().filter_map(|inst| Some(lane_access(&inst)?.1.first)).collect();
        let others = ids().take_while(|_| !spilled.is_empty()).filter_map(|id| program.instruction(id));
        for inst in others.filter(|inst| lane_access(inst).is_none()) {
            let ranges =
                inst.operands.iter().filter_map(Operand::as_register).filter(|it| it.file == RegFile::Vgpr);
            spills.mixed.extend(ranges.flat_map(|it| it.first..it.end()).filter(|it| spilled.contains(it)));
        }
        spills
    }

    fn scratch_access(&self, inst: &Instruction) -> Option<Memory> {
        let Operation::Memory(memory) = inst.form.operation() else { return None };
        let resource = || operand(inst, Role::Resource).and_then(Operand::as_register);
        let is_scratch = memory.segment == Segment::Scratch
            || (memory.segment == Segment::Buffer
                && self.scratch_buffer.is_some()
                && resource() == self.scratch_buffer);
        (is_scratch && !inst.modifiers.has(Modifier::Lds)).then_some(memory)
    }

    /// What an instruction copies, if it is a spill or a reload. `unit_of` places a vector operand in its bank.
    pub fn copies(
        &mut self,
        inst: &Instruction,
        context: u32,
        unit_of: impl Fn(usize) -> Option<Unit>,
    ) -> Option<Copies> {
        if inst.form.classes().is_disjoint(SPILLING) {
            return None;
        }
        if let Some((kind, vector, scalar, lane)) = lane_access(inst) {
            let register = unit_of(usize::from(kind == LaneMove::Read))
                .filter(|_| !self.mixed.contains(&vector.first))?;
            let (slot, scalar) =
                (self.unit(Slot::Lane { register, lane })?, RegUnits::of(scalar.as_register()?).first);
            return Some(
                [if kind == LaneMove::Write { (slot, scalar) } else { (scalar, slot) }].into_iter().collect(),
            );
        }
        let memory = self.scratch_access(inst).filter(|_| self.follows_scratch)?;
        let (frame, offset) = frame_offset(inst)?;
        let role = match memory.kind {
            MemoryKind::Load if memory.element.bytes >= 4 => Role::Destination,
            // A narrow store leaves its slot with no known value.
            MemoryKind::Store => Role::Data,
            _ => return None,
        };
        let first = unit_of(inst.form.slots().iter().position(|slot| slot.role == role)?)?;
        let copy = |index: u16| {
            let slot =
                self.unit(Slot::Scratch { context, frame, offset: (offset & !3) + 4 * i64::from(index) })?;
            Some(match role {
                Role::Data if memory.element.bytes < 4 => (slot, UNDEFINED),
                Role::Data => (slot, first + index),
                _ => (first + index, slot),
            })
        };
        (0..u16::from(memory.element.bytes.div_ceil(4))).map(copy).collect()
    }

    fn unit(&mut self, slot: Slot) -> Option<Unit> {
        let next = FIRST_SLOT + self.slots.len() as Unit;
        if usize::from(next) < UNIT_COUNT {
            Some(*self.slots.entry(slot).or_insert(next))
        } else {
            self.slots.get(&slot).copied()
        }
    }
}

/// The register that the address of a scratch access counts from, and the offset, unless the address is computed.
fn frame_offset(inst: &Instruction) -> Option<(Option<RegRange>, i64)> {
    let offset = inst.modifiers.get(Modifier::Offset).unwrap_or(0);
    match (operand(inst, Role::Address), operand(inst, Role::Base).or(operand(inst, Role::Offset))) {
        (None, None | Some(Operand::Integer { value: 0, .. })) => Some((None, offset)),
        (None, Some(&Operand::Register { range, .. })) if FRAME_REGISTERS.contains(&range.first) => {
            Some((Some(range), offset))
        }
        _ => None,
    }
}
