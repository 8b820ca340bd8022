//! The rules that name no register: calls, barriers, messages, vccz and the wave's modes.

use enumset::EnumSet;
use wavefence_dataflow::jumps::follows_convention;
use wavefence_isa::Operand;
use wavefence_isa::operation::{Control, Operation};
use wavefence_isa::{Class, Counter, Encoding, Event, Feature, Flow, Modifier, Opcode};
use wavefence_machine::{Block, Exit, FunctionKind, InstId, Instruction, RETURN_ADDRESS};

use crate::interpreter::{Interpreter, Observation};
use crate::issue::{Work, barrier_tag};
use crate::queue::{Assume, Rules};
use crate::scoreboard::Summary;
use crate::{Doubt, Gap, Queue, Rule, Workaround};
use wavefence_machine::modes::{Banks, Mode, RegisterWrite};

const WAITCNT: Opcode = Opcode::known("s_waitcnt");
const TRAP: Opcode = Opcode::known("s_trap");
const SCALAR_WRITE_BACK: Opcode = Opcode::known("s_dcache_wb");

/// The bit of MODE that chooses multi-group replay.
const MULTI_GROUP: u32 = 1 << 25;
const EXPERT: u32 = 2;

/// Whether an instruction with no event may have a rule in this file.
pub(crate) fn has_rule(inst: &Instruction) -> bool {
    let form = inst.form;
    if form.is(Class::Valu) {
        return form.is(Class::Relative) || form.encoding() == Encoding::Vinterp;
    }
    let classes =
        Class::Relative | Class::GetRegister | Class::SetRegister | Class::BarrierSignal | Class::BarrierWait;
    form.flow() != Flow::Next
        || !form.classes().is_disjoint(classes)
        || form.opcode() == TRAP
        || matches!(
            form.opcode().operation(),
            Operation::Control(Control::SetVgprBanks | Control::IndexingOn | Control::IndexingOff)
        )
}

pub(crate) fn is_legacy_wait(inst: &Instruction, rules: &Rules) -> bool {
    !rules.has(Counter::Vm) && inst.form.opcode() == WAITCNT
}

impl Interpreter<'_> {
    fn kind(&self) -> FunctionKind {
        self.function.map_or(FunctionKind::Fragment, |function| function.kind)
    }

    /// The state in which a function starts, or code that no known path leads to.
    pub fn start(&mut self, id: InstId, is_called: bool) {
        self.buffers.state.set(&Summary::default(), &[]);
        let function = self.function.filter(|function| function.start == id && !is_called);
        match function.map(|function| function.kind) {
            Some(FunctionKind::Kernel) => {
                if self.rules.has(Counter::X) && !self.rules.is_compiler() {
                    self.summary().modes |= Mode::SingleGroup;
                }
            }
            Some(FunctionKind::Callable) => {
                if self.rules.assume != Assume::Best {
                    self.require_drain(self.rules.drained_by_calls, Rule::FunctionEntry);
                }
                self.leave_stores_pending(id);
                self.lose_depth(EnumSet::all());
            }
            Some(FunctionKind::Shader | FunctionKind::Fragment) | None => self.lose_depth(EnumSet::all()),
        }
        if function.is_none_or(|function| function.kind != FunctionKind::Kernel) {
            self.leave_unseen(id, true);
        }
    }

    /// Stores that have their own counter are not drained at a call or a return.
    fn leave_stores_pending(&mut self, id: InstId) {
        let counter = self.rules.counter[Queue::Store];
        if !self.rules.drained_by_calls.contains(counter) {
            let summary = self.summary();
            summary.busy |= Queue::Store;
            summary.newest[counter] = id;
        }
    }

    /// The waits that the hardware does by itself before an instruction reads its operands.
    pub fn implicit_waits(&mut self, inst: &Instruction, work: Option<&Work>) {
        let form = inst.form;
        if matches!(form.encoding(), Encoding::Vinterp | Encoding::LdsDirect) {
            let embedded = form.embedded_wait(inst.modifiers, &self.rules.target);
            embedded.iter().for_each(|(counter, count)| self.wait(counter, count));
        }
        if self.rules.has(Counter::X) {
            let classes = Class::GetRegister | Class::SetRegister | Class::BarrierSignal | Class::BarrierWait;
            let drains = !matches!(form.flow(), Flow::Next | Flow::End)
                || !form.classes().is_disjoint(classes)
                || form.opcode() == TRAP
                || form.opcode().is_control(Control::SetVgprBanks)
                || work.is_some_and(|work| work.queue == Some(Queue::Message));
            let translations = self.rules.queues[Counter::X];
            let ended = match work.and_then(|work| work.translation) {
                Some(own) => translations - own,
                None if drains => translations,
                None => EnumSet::new(),
            };
            self.buffers.state.finish(ended, 0, self.rules);
        }
        if self.rules.is_compiler() {
            return;
        }
        // A full counter holds the instruction back until there is room for it.
        if let Some(queue) =
            work.and_then(|work| work.queue).filter(|_| self.rules.target.full_counter_stalls_early())
        {
            let counter = self.rules.counter[queue];
            let room = self.rules.max[counter].saturating_sub(1);
            if self.buffers.state.entries.iter().any(|entry| entry.age >= room) {
                self.buffers.state.finish(self.rules.queues[counter], room, self.rules);
            }
        }
    }

    fn drain(&mut self, id: InstId, counters: EnumSet<Counter>, rule: Rule, doubt: Option<Doubt>) {
        if doubt.is_none() || self.rules.assume != Assume::Best {
            for counter in counters {
                if self.buffers.state.summary.is_busy(counter, self.rules) {
                    self.need_drained(id, counter, rule, doubt);
                }
            }
        }
    }

    pub fn need_rules(&mut self, id: InstId, inst: &Instruction, event: Option<Event>, block: &Block) {
        let (form, target) = (inst.form, &self.rules.target);
        let Summary { busy, accessed, .. } = self.buffers.state.summary;
        let (loads, scalars) = (target.load_counter().into(), target.scalar_counter().into());
        let is_compiler = self.rules.is_compiler();
        let convention = Some(Doubt::Convention);
        if form.is(Class::TestsVccz)
            && self.rules.target.scalar_loads_corrupt_vccz()
            && !busy.is_disjoint(Queue::SCALAR)
        {
            self.drain(id, scalars, Rule::Vccz, None);
        }
        if id == block.last() && self.returns(block) {
            self.drain(id, self.rules.drained_by_calls & accessed, Rule::Return, None);
        }
        if form.is(Class::BarrierWait) && form.is(Class::BarrierSignal) && is_compiler {
            let target = &self.rules.target;
            if !target.has(Feature::BackOffBarrier) && !target.has(Feature::AutoWaitcntBeforeBarrier) {
                let all = self.rules.drained_by_calls | target.store_counter();
                self.drain(id, all, Rule::BarrierException, None);
            }
        }
        match event {
            Some(Event::UncountedInvalidate) if is_compiler => {
                self.drain(id, loads, Rule::BeforeInvalidate, None)
            }
            Some(Event::Message) => self.need_before_message(id, inst),
            Some(Event::Gds) if form.is(Class::AlwaysGds) && busy.contains(Queue::Gds) => {
                self.drain(id, self.rules.counter[Queue::Gds].into(), Rule::BeforeGlobalSync, convention);
            }
            Some(Event::ScalarLoad | Event::ScalarStore) if busy.contains(Queue::ScalarStore) => {
                let may_overtake = form.is(Class::Load) && self.rules.target.scalar_loads_pass_stores();
                if may_overtake || form.opcode() == SCALAR_WRITE_BACK {
                    self.drain(id, scalars, Rule::ScalarStore, convention);
                }
            }
            Some(_) if form.is(Class::Atomic) && !form.is(Class::Ds) && self.rules.is_worst() => {
                let mut entries = self.buffers.state.entries.iter();
                if entries
                    .any(|entry| entry.key.queue == Queue::VectorTranslation && entry.key.tag != Work::ATOMIC)
                {
                    self.drain(id, Counter::X.into(), Rule::AtomicReplay, convention);
                }
            }
            _ => {}
        }
    }

    /// The drain that an earlier instruction, or the start of the function, requires before the next one.
    pub fn need_required_drain(&mut self, id: InstId) {
        let Summary { must_drain, drain_rule: Some(rule), .. } = self.buffers.state.summary else { return };
        // A function may set its modes before it waits.
        if rule == Rule::FunctionEntry
            && self.buffers.uses.iter().all(|it| it.role.is_none())
            && self.rules.is_worst()
        {
            return;
        }
        let doubt = self.rules.is_worst().then_some(Doubt::Convention);
        must_drain.iter().for_each(|counter| self.need_drained(id, counter, rule, doubt));
        (self.summary().must_drain, self.summary().drain_rule) = (EnumSet::new(), None);
        if rule == Rule::FunctionEntry {
            self.apply_needs();
            self.report_needs();
        }
    }

    fn need_before_message(&mut self, id: InstId, inst: &Instruction) {
        let target = self.rules.target;
        let Some(message) = inst.operands.first().and_then(Operand::as_integer) else { return };
        let busy = self.buffers.state.summary.busy;
        let stores = target.store_counter().into();
        if target.constant("MSG_GS_DONE") == Some(message & 15) {
            self.drain(id, target.load_counter().into(), Rule::GeometryDone, None);
        } else if target.constant("MSG_DEALLOC_VGPRS") == Some(message & 255) {
            if busy.contains(Queue::ScratchStore) {
                self.drain(id, stores, Rule::ReleaseVgprs, None);
            } else if busy.contains(Queue::FlatStore) {
                self.drain(id, stores, Rule::ReleaseVgprs, Some(Doubt::FlatScratch));
            }
        }
    }

    /// Whether a block ends by returning to a caller. A tail call leaves the waiting to its callee.
    fn returns(&self, block: &Block) -> bool {
        let program = self.job.program;
        block.exit == Some(Exit::Return)
            && self.kind() != FunctionKind::Kernel
            && program.destination(block.last()).is_none()
            && program.instruction(block.last()).is_some_and(|jump| jump.operands == [RETURN_ADDRESS])
    }

    /// What happens past the last instruction of a block.
    pub fn leave(&mut self, block: &Block) {
        let last = block.last();
        match block.exit {
            Some(Exit::Unknown) => self.observe(Observation::Gap(last, Gap::Jump)),
            Some(Exit::Return) if self.kind() == FunctionKind::Kernel => {
                self.observe(Observation::Gap(last, Gap::Jump));
            }
            Some(Exit::RunsOff) if self.kind() == FunctionKind::Shader && self.rules.is_compiler() => {
                let pending = self.rules.drained_by_calls & self.buffers.state.summary.accessed;
                self.drain(block.end, pending, Rule::ShaderEpilog, None);
                self.report_needs();
            }
            Some(Exit::End | Exit::Return | Exit::RunsOff) | None => {}
        }
    }

    /// What an instruction does to the wave's modes, and the faults that need a workaround and no wait.
    pub fn control(&mut self, id: InstId, inst: &Instruction, event: Option<Event>, block: &Block) {
        let (form, modes) = (inst.form, self.buffers.state.summary.modes);
        if form.is(Class::TestsVccz) && !modes.is_disjoint(Mode::VcczCorrupt | Mode::VcczStale) {
            let workaround = if modes.contains(Mode::VcczCorrupt) {
                Workaround::VcczCorrupt
            } else {
                Workaround::VcczStale
            };
            self.observe(Observation::Workaround(id, workaround));
            self.summary().modes -= Mode::VcczCorrupt | Mode::VcczStale;
        }
        self.track_vccz();
        if matches!(event, Some(Event::ScalarLoad | Event::ScalarStore)) {
            if self.rules.target.scalar_loads_corrupt_vccz() {
                self.summary().modes |= Mode::VcczCorrupt;
            }
            // A store with `glc` is written through.
            if form.is(Class::Store) && !form.is(Class::Atomic) && !inst.modifiers.has(Modifier::Glc) {
                self.summary().modes |= Mode::ScalarCacheDirty;
            }
        }
        match form.flow() {
            // The graph leads into the callee.
            Flow::Call if id == block.last() && block.taken.is_some() => {}
            Flow::Call => self.call(id),
            Flow::End if modes.contains(Mode::ScalarCacheDirty) => {
                self.observe(Observation::Workaround(id, Workaround::ScalarCacheDirty));
            }
            Flow::End
                if self.rules.is_compiler()
                    && self.previous(id).is_some_and(|it| it.form.is(Class::AlwaysGds)) =>
            {
                self.observe(Observation::Workaround(id, Workaround::EndAfterGlobalSync));
            }
            _ => {}
        }
        match form.operation() {
            _ if form.opcode() == SCALAR_WRITE_BACK => self.summary().modes -= Mode::ScalarCacheDirty,
            Operation::Control(Control::IndexingOn) => self.summary().modes |= Mode::Indexing,
            Operation::Control(Control::IndexingOff) => self.summary().modes -= Mode::Indexing,
            Operation::Control(Control::SetVgprBanks) => self.set_banks(id, inst),
            _ if form.is(Class::SetRegister) => self.set_register(inst),
            _ if form.is(Class::BarrierWait) => self.pass_barrier(inst),
            _ => {}
        }
    }

    fn previous(&self, id: InstId) -> Option<Instruction<'_>> {
        let previous = id.0.checked_sub(1).map(InstId)?;
        self.function.filter(|function| function.start <= previous)?;
        self.job.program.instruction(previous)
    }

    fn call(&mut self, id: InstId) {
        if !self.rules.is_compiler() && !follows_convention(self.job.program, id) {
            return self.gap(id, Gap::Call);
        }
        self.rules.drained_by_calls.iter().for_each(|counter| self.wait(counter, 0));
        self.hold_copies_of_callee(id);
        self.leave_stores_pending(id);
        self.leave_unseen(id, false);
        self.lose_depth(EnumSet::all());
    }

    fn set_banks(&mut self, id: InstId, inst: &Instruction) {
        let banks = match inst.operands.first().and_then(Operand::as_integer) {
            Some(bits) => Banks { bits: bits as u8, unknown: 0 },
            None => Banks { bits: 0, unknown: u8::MAX },
        };
        let write = self
            .previous(id)
            .filter(|it| it.form.is(Class::SetRegister))
            .and_then(|it| RegisterWrite::of(&it));
        let is_dropped =
            write.is_some_and(|write| write.register == RegisterWrite::MODE && write.immediate.is_some());
        if is_dropped && banks != self.summary().banks {
            self.observe(Observation::Workaround(id, Workaround::BankDropped));
        }
        self.summary().banks = banks;
    }

    fn set_register(&mut self, inst: &Instruction) {
        let Some(write) = RegisterWrite::of(inst) else { return };
        let target = &self.rules.target;
        let summary = &mut self.buffers.state.summary;
        if write.register == RegisterWrite::MODE && target.has(Feature::Has1024AddressableVgprs) {
            summary.banks = summary.banks.after_register_write(write, target);
            if write.mask & MULTI_GROUP != 0 && !self.rules.is_compiler() {
                summary.modes -= Mode::SingleGroup;
                if write.value().is_some_and(|value| value & MULTI_GROUP == 0) {
                    summary.modes |= Mode::SingleGroup;
                }
            }
        } else if target.constant("HW_REG_WAVE_SCHED_MODE") == Some(write.register)
            && write.mask & EXPERT != 0
        {
            summary.modes -= Mode::Expert | Mode::MaybeExpert;
            match write.value() {
                None => summary.modes |= Mode::MaybeExpert,
                Some(value) if value & EXPERT != 0 => summary.modes |= Mode::Expert,
                Some(_) => {
                    let interlocked = self.rules.queues[Counter::VaVdst] | self.rules.queues[Counter::VmVsrc];
                    self.buffers.state.finish(interlocked, 0, self.rules);
                }
            }
        }
    }

    /// SCC from `s_barrier_signal_isfirst` has arrived once the wave has passed that barrier.
    fn pass_barrier(&mut self, inst: &Instruction) {
        let (tag, state) = (barrier_tag(inst), &mut self.buffers.state);
        if state.summary.busy.contains(Queue::BarrierIsFirst) && tag != Work::UNKNOWN_BARRIER {
            state.retain(|entry| entry.key.queue != Queue::BarrierIsFirst || entry.key.tag != tag);
            if state.entries.iter().all(|entry| entry.key.queue != Queue::BarrierIsFirst) {
                state.summary.busy -= Queue::BarrierIsFirst;
            }
        }
    }
}
