//! Which instructions touch LDS or a barrier, and the queue in which each finishes.

use enum_map::Enum;
use enumset::{EnumSet, EnumSetType};
use wavefence_isa::operation::Control;
use wavefence_isa::{Class, Counter, Event, Feature, Form, Operand, Operation, SpecialSource, Target};
use wavefence_machine::modes::RegisterWrite;
use wavefence_machine::{DescriptorField, Function, FunctionKind, InstId, Instruction, Program, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum AccessKind {
    Read,
    Write,
    Atomic,
}

impl AccessKind {
    /// Whether the order of two accesses to the same bytes must be fixed.
    pub fn conflicts_with(self, other: AccessKind) -> bool {
        self != other || self == AccessKind::Write
    }
}

/// The work of one wave in one queue finishes in order.
#[derive(Debug, Hash, PartialOrd, Ord, Enum, EnumSetType)]
pub enum Queue {
    Lds,
    /// Before gfx10 only a count of 0 shows that a flat access has finished.
    UnorderedFlat,
    VectorLoad,
    /// Where stores have a counter of their own.
    VectorStore,
    AsyncLoad,
    AsyncStore,
    Tensor,
}

impl Queue {
    pub fn counter(self, target: &Target) -> Counter {
        match self {
            Queue::Lds | Queue::UnorderedFlat => target.lds_counter(),
            Queue::VectorLoad => target.load_counter(),
            Queue::VectorStore => target.store_counter(),
            Queue::AsyncLoad | Queue::AsyncStore => Counter::Async,
            Queue::Tensor => Counter::Tensor,
        }
    }

    /// Whether one wave's accesses in the two queues take effect in the order in which they issue.
    pub fn keeps_order_with(self, other: Queue) -> bool {
        self == other || (Queue::Lds | Queue::UnorderedFlat).is_superset(self | other)
    }

    /// The queues that an event takes a place in.
    pub fn joined_by(event: Event, target: &Target) -> EnumSet<Queue> {
        let vector = || match target.counters_for(event) {
            counters if counters.contains(target.load_counter()) => Queue::VectorLoad.into(),
            counters if counters.contains(target.store_counter()) => Queue::VectorStore.into(),
            _ => EnumSet::new(),
        };
        match event {
            Event::Lds => Queue::Lds.into(),
            Event::FlatLoad | Event::FlatStore if target.flat_finishes_in_order() => vector() | Queue::Lds,
            Event::FlatLoad | Event::FlatStore => Queue::UnorderedFlat.into(),
            Event::AsyncLoad | Event::AsyncBarrier => Queue::AsyncLoad.into(),
            Event::AsyncStore => Queue::AsyncStore.into(),
            Event::TensorLoad | Event::TensorStore => Queue::Tensor.into(),
            _ => vector(),
        }
    }
}

/// What an instruction does to the bytes of LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LdsEffect {
    pub kind: AccessKind,
    pub queue: Queue,
}

/// Tells the accesses of one function from its other instructions.
#[derive(Clone, Copy, Debug)]
pub struct Effects {
    target: Target,
    /// Whether the code can learn where LDS lies among flat addresses.
    has_aperture: bool,
    /// Whether a function that can be called touches LDS or a barrier.
    pub callees_synchronize: bool,
    /// Whether the address of each lane is wanted, in global memory too.
    pub probes: bool,
}

impl Effects {
    pub fn new(program: &Program, function: &Function, callees_synchronize: bool) -> Effects {
        let target = function.target;
        let has_flat = || program.accesses(function.start..function.end).any(|row| row.1.is(Class::Flat));
        let has_aperture = (callees_synchronize || has_flat())
            && (is_given_aperture(function)
                || function
                    .ids()
                    .filter_map(|id| program.instruction(id))
                    .any(|it| reads_aperture(&it, &target)));
        Effects { target, has_aperture, callees_synchronize, probes: false }
    }

    /// Whether some function that is no kernel may touch LDS, or has a barrier.
    pub fn callees_synchronize(program: &Program) -> bool {
        let callees = program.functions.iter().filter(|function| function.kind == FunctionKind::Callable);
        let mut forms = callees.flat_map(Function::ids).filter_map(|id| program.form(id));
        forms.any(|form| is_barrier(form) || form.is(Class::Flat) || plain_kind(form).is_some())
    }

    pub fn access(&self, program: &Program, id: InstId) -> Option<LdsEffect> {
        let form = program.form(id)?;
        let usual = form.usual_event()?;
        let kind = match usual {
            Event::FlatLoad | Event::FlatStore if self.has_aperture => {
                program.facts(id).spaces.contains(Space::Lds).then(|| kind_by_class(form))??
            }
            _ => plain_kind(form)?,
        };
        let event = form.event(program.instruction(id)?.modifiers)?;
        let queue = Queue::joined_by(event, &self.target).iter().next().filter(|_| event != Event::Gds)?;
        Some(LdsEffect { kind, queue })
    }

    /// Those of a function.
    pub fn accesses(&self, program: &Program, function: &Function) -> impl Iterator<Item = InstId> {
        let all = program.accesses(function.start..function.end).map(|row| row.0);
        all.filter(|&id| self.access(program, id).is_some())
    }

    pub fn is_probed(&self, program: &Program, id: InstId) -> bool {
        self.probes
            && program.instruction(id).is_some_and(|it| crate::probe::has_lanes(&it, self.has_aperture))
    }

    /// Whether it is an access or a barrier.
    pub fn matters(&self, program: &Program, id: InstId) -> bool {
        program.form(id).is_some_and(is_barrier)
            || self.access(program, id).is_some()
            || self.is_probed(program, id)
    }
}

/// Whether a program has an access to LDS. It costs far less than the analysis.
pub fn touches_lds(program: &Program) -> bool {
    program.functions.iter().any(|function| {
        let effects = Effects::new(program, function, false);
        effects.accesses(program, function).next().is_some()
    })
}

/// The named barriers' own instructions are among these.
pub fn is_barrier(form: Form) -> bool {
    use Control::*;
    form.is(Class::Salu)
        && matches!(
            form.operation(),
            Operation::Control(
                Barrier
                    | BarrierSignal
                    | BarrierSignalIsFirst
                    | BarrierWait
                    | BarrierInit
                    | BarrierJoin
                    | BarrierLeave
            )
        )
}

pub fn accesses_global_memory(form: Form) -> bool {
    let units = Class::Buffer | Class::Global | Class::Flat | Class::Image | Class::Tensor;
    !form.classes().is_disjoint(units) && !form.is(Class::CacheControl)
}

pub fn writes_global_memory(form: Form) -> bool {
    accesses_global_memory(form)
        && (form.is(Class::Store) || form.is(Class::Atomic) || plain_kind(form) == Some(AccessKind::Read))
}

/// The kind of an access that can go nowhere but to LDS.
fn plain_kind(form: Form) -> Option<AccessKind> {
    match form.usual_event()? {
        Event::Lds => kind_by_class(form),
        Event::LdsDma | Event::AsyncLoad | Event::TensorLoad => Some(AccessKind::Write),
        Event::LdsDmaStore | Event::AsyncStore | Event::TensorStore => Some(AccessKind::Read),
        Event::AsyncBarrier => Some(AccessKind::Atomic),
        _ => None,
    }
}

fn kind_by_class(form: Form) -> Option<AccessKind> {
    let kinds = [
        (Class::Atomic, AccessKind::Atomic),
        (Class::Store, AccessKind::Write),
        (Class::Load, AccessKind::Read),
    ];
    kinds.into_iter().find(|row| form.is(row.0)).map(|row| row.1)
}

/// gfx7 and gfx8 load the aperture from the queue, or from a hidden argument.
fn is_given_aperture(function: &Function) -> bool {
    !function.target.has(Feature::FlatGlobalInsts)
        && function.descriptor.as_ref().is_some_and(|descriptor| {
            descriptor.get(DescriptorField::UserSgprQueuePtr) == Some(1)
                || descriptor.arguments.iter().any(|argument| argument.value_kind == "hidden_shared_base")
        })
}

fn reads_aperture(inst: &Instruction, target: &Target) -> bool {
    let is_base = |it: &Operand| matches!(it, Operand::Special { source: SpecialSource::SharedBase, .. });
    inst.operands.iter().any(is_base) || reads_hardware_register(inst, "HW_REG_SH_MEM_BASES", target)
}

pub fn reads_hardware_register(inst: &Instruction, name: &str, target: &Target) -> bool {
    let field = || inst.operands.get(1).and_then(Operand::as_integer);
    inst.form.is(Class::GetRegister)
        && field().is_some_and(|field| target.constant(name) == Some(RegisterWrite::register_of(field)))
}
