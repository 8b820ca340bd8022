//! The queues that an instruction enters, and what it holds while it is in them.

use enumset::EnumSet;
use wavefence_isa::{
    Class, Counter, Encoding, Event, ExportTarget, Feature, Form, HazardClass, Modifier, Operand, Role,
    Target,
};
use wavefence_machine::{InstId, Instruction, Space};

use crate::interpreter::{Buffers, Interpreter};
use crate::overlap::Change;
use crate::queue::Assume;
use crate::scoreboard::{Entry, Follower, Held, Key};
use crate::{Doubt, Queue, Rule};
use wavefence_hazards::wmma;
use wavefence_machine::modes::Mode;
use wavefence_machine::registers::{RegUnits, Use};

/// The asynchronous work that an instruction with an event starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    pub event: Event,
    /// The queue in which it finishes.
    pub queue: Option<Queue>,
    /// The other queue of a flat access that may reach LDS.
    pub lds_half: Option<Queue>,
    pub translation: Option<Queue>,
    /// The classes that write its result, for [`Key::tag`].
    pub writer: u8,
    /// The classes whose pending result it may overwrite, as its own is written later.
    pub may_overwrite: Option<u8>,
    /// Why it is taken to be worse than it most likely is.
    pub doubt: Option<Doubt>,
}

impl Work {
    // Vector results are written in order within each of these classes. A flat load is in none.
    const PLAIN: u8 = 1;
    const SAMPLER: u8 = 2;
    const BVH: u8 = 4;
    pub const LDS: u8 = 8;
    /// The tag of an atomic's translation.
    pub const ATOMIC: u8 = 1;
    /// The tag of a barrier that M0 names.
    pub const UNKNOWN_BARRIER: u8 = 0x80;
}

/// The barrier that a signal or a wait names, as a tag.
pub(crate) fn barrier_tag(inst: &Instruction) -> u8 {
    inst.operands.first().and_then(Operand::as_integer).map_or(Work::UNKNOWN_BARRIER, |id| id as u8)
}

/// As LLVM has it, the plain unit compares 64-bit floats, converts to them, and runs their `v_fmac`, their dual
/// forms and their WMMA.
fn is_on_double_unit(form: Form) -> bool {
    form.is(Class::DoublePrecision)
        && form.classes().is_disjoint(Class::Compare | Class::Dual | Class::Wmma)
        && !form.opcode().is(HazardClass::DoubleOnPlainUnit)
}

impl Interpreter<'_> {
    pub fn work(&self, id: InstId, inst: &Instruction, event: Event) -> Work {
        let rules = &*self.rules;
        let mut work = Work {
            event,
            queue: None,
            lds_half: None,
            translation: None,
            writer: 0,
            may_overwrite: None,
            doubt: None,
        };
        let mut writes_as =
            |writer, may_overwrite| (work.writer, work.may_overwrite) = (writer, Some(may_overwrite));
        let compiled_for_vmcnt = rules.is_compiler() && rules.has(Counter::Vm);
        let queue = match event {
            Event::VectorLoad => {
                writes_as(Work::PLAIN, Work::PLAIN);
                Queue::Vector
            }
            Event::Sample => {
                if inst.form.is(Class::PointSample) && rules.target.has(Feature::PointSampleAccel) {
                    // It may be served as a plain load, so it is in order with neither class.
                    writes_as(Work::PLAIN | Work::SAMPLER, 0);
                } else {
                    writes_as(Work::SAMPLER, Work::SAMPLER);
                }
                rules.vector_queue(event, Queue::Sample)
            }
            Event::Bvh => {
                writes_as(Work::BVH, Work::BVH);
                rules.vector_queue(event, Queue::Bvh)
            }
            Event::FlatLoad | Event::FlatStore => return self.flat_work(id, work),
            Event::UncountedInvalidate | Event::Prefetch => return work,
            // It makes older loads older, but llc does not wait for it alone.
            Event::Invalidate
                if compiled_for_vmcnt && !self.buffers.state.summary.busy.contains(Queue::Vector) =>
            {
                return work;
            }
            Event::WriteBack if compiled_for_vmcnt => Queue::WriteBack,
            Event::LdsDma | Event::Invalidate => Queue::Vector,
            Event::VectorStore | Event::LdsDmaStore | Event::WriteBack => {
                rules.vector_queue(event, Queue::Store)
            }
            Event::ScratchStore => rules.vector_queue(event, Queue::ScratchStore),
            Event::Lds => {
                work.writer = Work::LDS;
                Queue::Lds
            }
            Event::Gds => Queue::Gds,
            Event::ScalarLoad => Queue::ScalarLoad,
            Event::ScalarStore if inst.form.is(Class::Store) => Queue::ScalarStore,
            Event::ScalarStore => Queue::ScalarLoad,
            Event::Message | Event::MessageReturn => Queue::Message,
            Event::BarrierIsFirst => {
                work.writer = barrier_tag(inst);
                Queue::BarrierIsFirst
            }
            Event::Export => self.export_queue(inst),
            Event::LdsParameter => Queue::LdsParameter,
            Event::AsyncLoad => Queue::AsyncLoad,
            Event::AsyncStore => Queue::AsyncStore,
            Event::AsyncBarrier => Queue::AsyncBarrier,
            Event::TensorLoad | Event::TensorStore => Queue::Tensor,
        };
        work.queue = Some(queue);
        if rules.has(Counter::X) && !inst.form.is(Class::CacheControl) {
            let is_vector = (rules.queues[Counter::Load] | rules.queues[Counter::Store]).contains(queue);
            work.translation = (is_vector.then_some(Queue::VectorTranslation))
                .or(inst.form.is(Class::Smem).then_some(Queue::ScalarTranslation));
        }
        work
    }

    fn flat_work(&self, id: InstId, mut work: Work) -> Work {
        let rules = &*self.rules;
        let mut spaces = self.job.program.facts(id).spaces;
        if rules.target.has(Feature::Tgsplit) {
            // A workgroup that may be split across compute units has no LDS.
            spaces -= Space::Lds;
        } else if rules.flat_is_often_global && rules.assume == Assume::Best {
            spaces -= Space::Lds;
            (work.writer, work.may_overwrite) = (Work::PLAIN, Some(Work::PLAIN));
        } else if rules.flat_is_often_global {
            work.doubt = Some(Doubt::FlatAddress);
        }
        let is_store = work.event == Event::FlatStore;
        let memory = if is_store { rules.vector_queue(work.event, Queue::FlatStore) } else { Queue::Vector };
        (work.queue, work.lds_half) = match (spaces.contains(Space::Lds), spaces != Space::Lds) {
            (false, _) => (Some(memory), None),
            (true, false) => (Some(Queue::Lds), None),
            (true, true) if rules.target.flat_finishes_in_order() => (Some(memory), Some(Queue::Lds)),
            (true, true) => (Some(Queue::FlatMemory), Some(Queue::FlatLds)),
        };
        work.translation =
            (rules.has(Counter::X) && spaces != Space::Lds).then_some(Queue::VectorTranslation);
        work
    }

    fn export_queue(&self, inst: &Instruction) -> Queue {
        let fine =
            |queue| if self.rules.target.has_fine_export_groups() { queue } else { Queue::ColorExport };
        let Some(&Operand::Export(target)) = inst.operands.first() else { return Queue::ColorExport };
        match target {
            ExportTarget::Color(_) | ExportTarget::Null => Queue::ColorExport,
            ExportTarget::Position(_) => Queue::PositionExport,
            ExportTarget::Parameter(_) => Queue::ParameterExport,
            ExportTarget::Depth => fine(Queue::DepthExport),
            ExportTarget::Primitive => fine(Queue::PrimitiveExport),
            ExportTarget::DualSourceBlend(_) => fine(Queue::DualSourceExport),
        }
    }

    pub fn issue(&mut self, id: InstId, inst: &Instruction, work: &Work) {
        let form = inst.form;
        let writes_memory = form.is(Class::Store) || form.is(Class::Atomic);
        let follower = if writes_memory { Follower::Store.into() } else { EnumSet::new() };
        if let Some(translation) = work.translation {
            // Scalar and vector accesses are never in translation at the same time.
            self.buffers.state.finish(self.rules.queues[Counter::X] - translation, 0, self.rules);
        }
        for queue in work.queue.into_iter().chain(work.lds_half) {
            self.enter(id, inst, queue, follower);
            let is_result = |it: &Use| {
                it.access.writes()
                    && (it.role.is_some() || (queue == Queue::BarrierIsFirst && it.units == RegUnits::SCC))
            };
            let key = Key { held: Held::Result, queue, units: RegUnits::M0, tag: work.writer, owner: None };
            self.hold(Entry::new(key, id, work.doubt), is_result);
        }
        self.hold_lds(id, inst, work);
        self.hold_sources(id, inst, work);
        if self.job.for_hints {
            self.count_uncounted(inst, work);
        }
        if form.is(Class::AlwaysGds) && (self.rules.assume != Assume::Best || !self.has_result()) {
            self.require_drain(self.rules.counter[Queue::Gds].into(), Rule::AfterGlobalSync);
        }
        if self.rules.target.has(Feature::PreciseMemory) && (writes_memory || form.is(Class::Load)) {
            let mut counters = self.rules.drained_by_calls;
            if writes_memory && !form.is(Class::Returns) {
                counters |= self.rules.counter[Queue::Store];
            }
            let summary = &self.buffers.state.summary;
            let busy = counters.iter().filter(|&counter| summary.is_busy(counter, self.rules)).collect();
            if self.rules.assume != Assume::Best {
                self.require_drain(busy, Rule::PreciseMemory);
            }
        }
    }

    fn has_result(&self) -> bool {
        self.buffers.uses.iter().any(|it| it.role.is_some() && it.access.writes())
    }

    pub fn require_drain(&mut self, counters: EnumSet<Counter>, rule: Rule) {
        if !counters.is_empty() {
            let summary = self.summary();
            summary.must_drain |= counters;
            summary.drain_rule = Some(rule);
        }
    }

    fn enter(&mut self, id: InstId, inst: &Instruction, queue: Queue, follower: EnumSet<Follower>) {
        let counter = self.rules.counter[queue];
        self.buffers.state.age(queue, follower, self.rules);
        self.buffers.state.note(Change::Enter(queue, id));
        if self.job.tracks_members {
            self.buffers.state.hold(Entry::new(Key::of_member(id, queue), id, None));
        }
        let summary = &mut self.buffers.state.summary;
        if inst.form.event(inst.modifiers) != Some(Event::Invalidate) {
            summary.accessed |= counter;
            summary.newest[counter] = id;
        }
        if self.job.for_hints {
            // A scalar load of more than one dword counts twice.
            let step = if queue == Queue::ScalarLoad { 2 } else { 1 };
            summary.depth[counter] = summary.depth[counter].saturating_add(step);
            if may_order_memory(inst) && !only_writes_data(inst, &self.rules.target) {
                summary.visible |= counter;
            }
        }
    }

    /// Adds an entry like `model` for each of the instruction's uses that is chosen.
    fn hold(&mut self, model: Entry, chosen: impl Fn(&Use) -> bool) {
        let Buffers { state, uses, .. } = self.buffers;
        for it in uses.iter().filter(|it| chosen(it)) {
            state.hold(Entry { key: model.key.of(it), ..model });
        }
    }

    fn hold_sources(&mut self, id: InstId, inst: &Instruction, work: &Work) {
        let form = inst.form;
        // llc takes no credit for sources from the end of their instruction.
        let owner = work.queue.filter(|_| !self.rules.is_compiler());
        let source = |queue, doubt| {
            let owner = owner.filter(|&owner| owner != queue);
            Entry::new(Key { held: Held::Source, queue, units: RegUnits::M0, tag: 0, owner }, id, doubt)
        };
        let is_vgpr = |it: &Use| it.access.reads() && it.units.is_vector();
        // An export and a GDS access read EXEC only when their turn comes.
        let is_vgpr_or_exec = |it: &Use| is_vgpr(it) || it.units.overlaps(RegUnits::EXEC);
        let none = EnumSet::new();
        match (work.event, work.queue) {
            (Event::Export, Some(queue)) => self.hold(source(queue, None), is_vgpr_or_exec),
            (Event::Gds, _) => {
                self.enter(id, inst, Queue::GdsData, none);
                self.hold(source(Queue::GdsData, None), is_vgpr_or_exec);
            }
            (Event::VectorStore | Event::VectorLoad, _)
                if self.rules.target.stores_hold_data()
                    && (form.is(Class::Store) || form.is(Class::Atomic)) =>
            {
                self.enter(id, inst, Queue::StoreData, none);
                self.hold(source(Queue::StoreData, None), |it| it.role == Some(Role::Data));
            }
            _ => {}
        }

        let modes = self.buffers.state.summary.modes;
        let may_not_replay = modes.contains(Mode::SingleGroup) || !self.rules.target.may_replay();
        let doubt = may_not_replay.then_some(Doubt::ReplayMode);
        if let Some(queue) = work.translation.filter(|_| doubt.is_none() || self.rules.assume != Assume::Best)
        {
            self.enter(id, inst, queue, none);
            let mut model = source(queue, doubt);
            model.key.tag = if form.is(Class::Atomic) { Work::ATOMIC } else { 0 };
            self.hold(model, |it| it.access.reads());
        } else if self.rules.is_worst() && matches!(work.event, Event::AsyncLoad | Event::AsyncStore) {
            // It may not be on xcnt at all, so it makes no other translation older.
            self.summary().busy |= Queue::VectorTranslation;
            self.hold(source(Queue::VectorTranslation, Some(Doubt::AsyncReplay)), |it| it.access.reads());
        }

        let operands = match form.encoding() {
            Encoding::Ds => Queue::LdsOperands,
            Encoding::Flat => Queue::FlatOperands,
            Encoding::Mubuf | Encoding::Mtbuf | Encoding::Image => Queue::VectorOperands,
            _ => return,
        };
        if let Some(doubt) = self.expert_mode().filter(|_| !form.is(Class::Tensor)) {
            self.enter(id, inst, operands, none);
            self.hold(source(operands, doubt), is_vgpr);
        }
    }

    /// In expert mode nothing keeps a memory instruction from overtaking arithmetic.
    pub fn issue_arithmetic(&mut self, id: InstId, inst: &Instruction) {
        let form = inst.form;
        let Some(doubt) = self.expert_mode().filter(|_| form.is(Class::Valu)) else { return };
        let target = &self.rules.target;
        let is_fence = wmma::finishes_in_order(form, target);
        let counts_twice = wmma::counts_twice(form, target);
        let kinds = [
            (is_fence, Queue::PlainAlu),
            (
                wmma::is_on_matrix_core(form) || (form.is(Class::Dot) && !form.is(Class::Dual)),
                Queue::MatrixAlu,
            ),
            (form.is(Class::Transcendental), Queue::TranscendentalAlu),
            (is_on_double_unit(form), Queue::DoubleAlu),
        ];
        let queue =
            kinds.into_iter().find_map(|(holds, queue)| holds.then_some(queue)).unwrap_or(Queue::PlainAlu);
        for _ in 0..=u8::from(counts_twice) {
            self.enter(id, inst, queue, EnumSet::new());
        }
        if is_fence {
            self.buffers.state.fence(self.rules.queues[Counter::VaVdst] - queue, queue);
        }
        let model =
            |held| Entry::new(Key { held, queue, units: RegUnits::M0, tag: 0, owner: None }, id, doubt);
        self.hold(model(Held::Result), |it| it.units.is_vector() && it.access.writes());
        self.hold(model(Held::Source), |it| it.units.is_vector() && !it.access.writes());
    }

    /// `Some` while the rules of expert mode apply, with the doubt that they do.
    fn expert_mode(&self) -> Option<Option<Doubt>> {
        let modes = self.buffers.state.summary.modes;
        let may_be_on = modes.contains(Mode::MaybeExpert) && self.rules.assume != Assume::Best;
        (modes.contains(Mode::Expert).then_some(None)).or(may_be_on.then_some(Some(Doubt::SchedulingMode)))
    }

    /// LLVM, ACO and the manuals disagree on whether this work is counted, so no wait is called idle on its account.
    fn count_uncounted(&mut self, inst: &Instruction, work: &Work) {
        let vector = self.rules.counter[Queue::Vector] | self.rules.counter[Queue::Store];
        match work.event {
            Event::UncountedInvalidate | Event::Prefetch | Event::AsyncLoad | Event::AsyncStore => {
                self.summary().visible |= vector;
                self.lose_depth(vector | Counter::X);
            }
            Event::AsyncBarrier => self.lose_depth(self.rules.counter[Queue::Lds].into()),
            _ if inst.form.is(Class::CacheControl) || inst.form.is(Class::Tensor) => {
                self.lose_depth(Counter::X.into())
            }
            _ => {}
        }
    }
}

/// Whether another wave can tell when this instruction runs, or it reads what another wave sent.
pub fn may_order_memory(inst: &Instruction) -> bool {
    let is_coherent = !inst.modifiers.present().is_disjoint(Modifier::COHERENCE_BITS);
    let is_plain_load = |event| {
        let loads =
            Event::VectorLoad | Event::Sample | Event::Bvh | Event::FlatLoad | Event::Lds | Event::ScalarLoad;
        loads.contains(event) && inst.form.classes().is_disjoint(Class::Store | Class::Atomic) && !is_coherent
    };
    match inst.form.event(inst.modifiers) {
        Some(event) => !is_plain_load(event),
        None => !inst.form.classes().is_disjoint(Class::BarrierSignal | Class::BarrierWait),
    }
}

/// Whether a store is known to release nothing: it is private, or has no scope on a target whose atomic stores all have one.
pub fn is_plain_store(inst: &Instruction, target: &Target) -> bool {
    let marks_atomics =
        target.has(Feature::Gfx940Insts) || (target.has(Feature::Gfx12Insts) && target.in_wgp_mode());
    let event = inst.form.event(inst.modifiers);
    (event == Some(Event::ScratchStore) || (marks_atomics && event == Some(Event::VectorStore)))
        && !inst.form.is(Class::Atomic)
        && inst.modifiers.present().is_disjoint(Modifier::COHERENCE_BITS)
}

pub(crate) fn is_lds_store(inst: &Instruction) -> bool {
    let form = inst.form;
    form.event(inst.modifiers) == Some(Event::Lds) && form.is(Class::Store) && !form.is(Class::Atomic)
}

/// Whether its completion matters to another wave only through a later barrier or flag.
fn only_writes_data(inst: &Instruction, target: &Target) -> bool {
    let is_copy = inst.form.event(inst.modifiers) == Some(Event::LdsDma)
        && inst.modifiers.present().is_disjoint(Modifier::COHERENCE_BITS);
    is_copy || is_lds_store(inst) || is_plain_store(inst, target)
}
