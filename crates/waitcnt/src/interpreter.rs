//! Steps through code: finds what each instruction must wait for, then enters its work in the scoreboard.
//!
//! This file has the order of the steps and the hazards on registers. `issue` has what goes into
//! the queues, `lds` the hazards through LDS, and `control` the rules that name no register.

use enumset::EnumSet;
use wavefence_isa::{Access, Class, Counter, Event, Feature, Operand, RegFile, Wait};
use wavefence_machine::{Block, Cfg, Function, InstId, Instruction, Opaque, Program};

use crate::insert::Request;
use crate::issue::Work;
use crate::lds::{LdsFacts, Search};
use crate::queue::{Assume, Rules};
use crate::ranges::Ranges;
use crate::scoreboard::{Entry, Follower, Held, Key, Scoreboard, Summary};
use crate::{AddedWait, Doubt, Gap, Hazard, Path, Queue, Rule, Subject, Workaround};
use wavefence_machine::modes::{Banks, Mode};
use wavefence_machine::registers::{self, RegUnits, Use};

/// A scoreboard with more entries adds to the effort at each instruction.
const CROWDED: usize = 1024;

/// One question about a program.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub program: &'a Program,
    pub cfg: &'a Cfg,
    /// The graph that is solved: `cfg`, or one with copies of its blocks, its calls followed, and fewer paths.
    pub graph: &'a Cfg,
    pub assume: Assume,
    pub ranges: &'a Ranges,
    /// Sorted.
    pub added: &'a [AddedWait],
    /// Instructions whose hazards the author accepts, so that no wait will be added. Sorted.
    pub accepted: &'a [InstId],
    pub lds: &'a LdsFacts,
    /// Sorted by instruction.
    pub requests: &'a [Request],
    /// Some request sets a mark.
    pub has_marks: bool,
    /// Assume no missing wait, and keep the depth of each counter.
    pub for_hints: bool,
    /// Keep an entry for every member of a queue, whatever it holds.
    pub tracks_members: bool,
    /// Keep one too for what callers and callees may have left in flight.
    pub keeps_unseen: bool,
    /// Observe the pedantic hazards by themselves, and assume no wait for them.
    pub sets_pedantic_apart: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Observation {
    Hazard(Need),
    Pedantic(Need),
    Workaround(InstId, Workaround),
    Gap(InstId, Gap),
    /// An `s_waitcnt` on a target that has split its counters.
    LegacyWait(InstId),
    /// What became of the request with this index.
    Request {
        index: u32,
        kept: Wait,
        for_write_back_alone: bool,
        for_translation: bool,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub hazard: Hazard,
    /// The entry behind it, by which its path is traced.
    pub key: Option<Key>,
    pub followers: EnumSet<Follower>,
}

/// The memory of an interpreter, which outlives any one job.
#[derive(Debug, Default)]
pub(crate) struct Buffers {
    pub state: Scoreboard,
    pub observations: Vec<Observation>,
    /// The registers of the current instruction.
    pub uses: Vec<Use>,
    /// Its tightest hazard on each counter.
    pub needs: Vec<Need>,
    pub search: Search,
}

pub(crate) struct Interpreter<'a> {
    pub job: Job<'a>,
    pub rules: &'a mut Rules,
    pub function: Option<&'a Function>,
    pub buffers: &'a mut Buffers,
    /// A measure of the time spent.
    pub effort: u64,
    /// Whether the current instruction is among the accepted ones.
    is_accepted: bool,
}

impl<'a> Job<'a> {
    pub fn new(program: &'a Program, cfg: &'a Cfg, assume: Assume, ranges: &'a Ranges) -> Job<'a> {
        Job {
            program,
            cfg,
            graph: cfg,
            assume,
            ranges,
            added: &[],
            accepted: &[],
            lds: LdsFacts::NONE,
            requests: &[],
            has_marks: false,
            for_hints: false,
            tracks_members: false,
            keeps_unseen: false,
            sets_pedantic_apart: false,
        }
    }
}

/// Whether the text gives all that a wait instruction waits for.
pub fn has_known_count(inst: &Instruction) -> bool {
    inst.operands.iter().all(|operand| *operand == Operand::NULL || operand.as_integer().is_some())
}

impl<'a> Interpreter<'a> {
    pub fn new(job: Job<'a>, rules: &'a mut Rules, buffers: &'a mut Buffers) -> Interpreter<'a> {
        Interpreter { job, rules, function: None, buffers, effort: 0, is_accepted: false }
    }

    /// Takes up the modes of the function that holds an instruction.
    pub fn move_to(&mut self, id: InstId) {
        if !self.function.is_some_and(|function| function.start <= id && id < function.end) {
            self.function = self.job.program.function_at(id);
            let target = self.job.program.target_at(id);
            if self.rules.target != *target || self.rules.assume != self.job.assume {
                *self.rules = Rules::new(target, self.job.assume);
            }
        }
    }

    pub fn summary(&mut self) -> &mut Summary {
        &mut self.buffers.state.summary
    }

    pub fn observe(&mut self, observation: Observation) {
        self.buffers.observations.push(observation);
    }

    pub fn run(&mut self, block: &Block) {
        let Job { program, added, requests, .. } = self.job;
        let mut added = &added[added.partition_point(|wait| wait.before < block.start)..];
        let mut request = requests.partition_point(|request| request.before < block.start);
        for id in block.ids() {
            while let Some(&AddedWait { counter, count, .. }) = added.first().filter(|wait| wait.before == id)
            {
                self.wait(counter, count);
                added = &added[1..];
            }
            let first = request;
            request += requests[first..].iter().take_while(|request| request.before == id).count();
            let inst = program.instruction(id);
            if first == request && inst.is_some_and(|inst| self.is_transparent(&inst)) {
                continue;
            }
            self.step_after(id, inst, block, first..request);
            // Every access then has an entry, so one block alone can exceed the limit.
            if self.job.tracks_members && self.buffers.state.entries.len() > CROWDED {
                self.effort += 16 * self.buffers.state.entries.len() as u64;
                if self.effort > wavefence_dataflow::MOST_EFFORT {
                    return;
                }
            }
        }
        self.leave(block);
        self.effort += (block.ids().len() * (8 + self.buffers.state.entries.len() / 8)) as u64;
    }

    pub fn step(&mut self, id: InstId, block: &Block) {
        let inst = self.job.program.instruction(id);
        if !inst.is_some_and(|inst| self.is_transparent(&inst)) {
            self.step_after(id, inst, block, 0..0);
        }
    }

    /// `requests` are the indices of those that stand before the instruction.
    fn step_after(
        &mut self,
        id: InstId,
        inst: Option<Instruction>,
        block: &Block,
        requests: std::ops::Range<usize>,
    ) {
        let program = self.job.program;
        let Some(inst) = inst else {
            self.apply_requests(requests, EnumSet::all());
            return match program.opaque(id) {
                Some(Opaque::Table { .. }) => {}
                Some(Opaque::Data { .. }) => self.gap(id, Gap::Data),
                Some(Opaque::Unreadable) | None => self.gap(id, Gap::Unreadable),
            };
        };
        if inst.form.is(Class::Wait) {
            self.apply_requests(requests, EnumSet::all());
            return self.written_wait(id, &inst);
        }
        if program.is_second_half(id) {
            return;
        }
        let event = inst.form.event(inst.modifiers);
        let is_plain = event.is_none() && requests.is_empty() && self.has_no_rule(&inst);
        self.examine(id, &inst, event, is_plain, block, requests);
    }

    fn examine(
        &mut self,
        id: InstId,
        inst: &Instruction,
        event: Option<Event>,
        is_plain: bool,
        block: &Block,
        requests: std::ops::Range<usize>,
    ) {
        self.gather(id, inst);
        if is_plain && !self.touches_held() {
            return self.track_vccz();
        }
        let work = event.map(|event| self.work(id, inst, event));
        self.is_accepted = self.job.accepted.binary_search(&id).is_ok();
        self.implicit_waits(inst, work.as_ref());
        self.need_required_drain(id);

        self.need_results(id, inst, work.as_ref());
        self.need_lds(id, inst, work.as_ref());
        self.need_rules(id, inst, event, block);
        // A wait for a result may release sources as well, so those are looked at afterwards.
        self.apply_requests(requests.clone(), !EnumSet::only(Counter::X));
        self.apply_needs();
        self.need_sources(id, block, inst, work.as_ref());
        self.apply_requests(requests, Counter::X.into());
        self.apply_needs();
        self.report_needs();

        self.control(id, inst, event, block);
        match work {
            Some(work) => self.issue(id, inst, &work),
            None => self.issue_arithmetic(id, inst),
        }
    }

    fn gather(&mut self, id: InstId, inst: &Instruction) {
        let (program, target) = (self.job.program, &self.rules.target);
        let (banks, uses) = (self.buffers.state.summary.banks, &mut self.buffers.uses);
        uses.clear();
        let mut banks_known = registers::gather(inst, banks, target, uses);
        if inst.form.is(Class::Dual)
            && program.is_second_half(id.next())
            && let Some(second) = program.instruction(id.next())
        {
            banks_known &= registers::gather(&second, banks, target, uses);
        }
        if !banks_known {
            self.observe(Observation::Gap(id, Gap::Bank));
            self.summary().banks.unknown = 0;
        }
    }

    /// Whether an instruction with no event can need a wait only for its registers.
    fn has_no_rule(&self, inst: &Instruction) -> bool {
        let summary = &self.buffers.state.summary;
        !crate::control::has_rule(inst)
            && summary.must_drain.is_empty()
            && summary.modes.is_disjoint(Mode::Expert | Mode::MaybeExpert | Mode::Indexing)
    }

    /// Tells from the operands alone, for most instructions, that they change and need nothing.
    #[inline(always)] // Saves 250,000 calls on a listing of 200,000 lines.
    fn is_transparent(&self, inst: &Instruction) -> bool {
        if inst.form.usual_event().is_some() || inst.form.is(Class::Wait) || !self.has_no_rule(inst) {
            return false;
        }
        let Scoreboard { summary, results, sources, holds, .. } = &self.buffers.state;
        let minds_vccz =
            self.rules.target.scalar_loads_corrupt_vccz() || summary.modes.contains(Mode::VcczStale);
        if minds_vccz
            || summary.banks != Banks::ZERO
            || inst.form.is(Class::Dual)
            || results.has_special()
            || sources.has_special()
        {
            return false;
        }
        let holds_registers = !holds.is_disjoint(Held::Result | Held::Source);
        if !holds_registers && !self.rules.target.half_writes_leave_vccz() {
            return true;
        }
        for range in inst.operands.iter().filter_map(Operand::as_register) {
            if (range.file == RegFile::Vcc && range.len == 1 && self.rules.target.half_writes_leave_vccz())
                || (holds_registers && results.either_overlaps(sources, RegUnits::of(range)))
            {
                return false;
            }
        }
        true
    }

    fn touches_held(&self) -> bool {
        let Buffers { state, uses, .. } = &*self.buffers;
        uses.iter().any(|it| {
            state.results.may_overlap(it.units) || (it.access.writes() && state.sources.may_overlap(it.units))
        })
    }

    pub fn wait(&mut self, counter: Counter, count: u8) {
        self.buffers.state.wait(counter, count, self.rules);
    }

    fn written_wait(&mut self, id: InstId, inst: &Instruction) {
        if !has_known_count(inst) {
            return self.gap(id, Gap::Count);
        }
        if crate::control::is_legacy_wait(inst, self.rules) {
            self.observe(Observation::LegacyWait(id));
        }
        let wait = inst.form.wait(inst.operands, &self.rules.target).unwrap_or_default();
        wait.iter().for_each(|(counter, count)| self.wait(counter, count));
    }

    /// Something unknown runs here. It may wait for anything, and may raise any counter.
    pub fn gap(&mut self, id: InstId, gap: Gap) {
        self.observe(Observation::Gap(id, gap));
        if self.rules.assume == Assume::Best {
            EnumSet::<Counter>::all().iter().for_each(|counter| self.wait(counter, 0));
        }
        for entry in &mut self.buffers.state.entries {
            entry.doubt = Some(Doubt::Gap);
        }
        self.lose_depth(EnumSet::all());
    }

    pub fn lose_depth(&mut self, counters: EnumSet<Counter>) {
        if self.job.for_hints {
            counters.iter().for_each(|counter| self.summary().depth[counter] = Summary::UNKNOWN_DEPTH);
        }
    }

    /// Whether M0 chooses some register of the instruction.
    fn is_indexed(&self, inst: &Instruction) -> bool {
        let indexing = self.buffers.state.summary.modes.contains(Mode::Indexing);
        inst.form.is(Class::Relative) || (indexing && inst.form.is(Class::Valu))
    }

    /// Calls `found` for each entry of a kind and each use that shares a register with it.
    fn conflicts(
        &mut self,
        held: Held,
        inst: &Instruction,
        mut found: impl FnMut(&mut Interpreter, Entry, Use),
    ) {
        if !self.buffers.state.holds.contains(held) {
            return;
        }
        let reaches_further = self.rules.assume != Assume::Best && self.is_indexed(inst);
        for index in 0..self.buffers.uses.len() {
            let named = self.buffers.uses[index];
            let is_indexed = reaches_further
                && named.role.is_some()
                && named.units.is_vector() == inst.form.is(Class::Valu);
            let it = if is_indexed { Use { units: named.units.and_above(), ..named } } else { named };
            let state = &self.buffers.state;
            let set = if held == Held::Result { &state.results } else { &state.sources };
            if !set.may_overlap(it.units) || (held == Held::Source && !it.access.writes()) {
                continue;
            }
            let mut next = 0;
            while let Some(&(mut entry)) = self.buffers.state.entries.get(next) {
                next += 1;
                if entry.key.held == held && entry.key.units.overlaps(it.units) {
                    if !entry.key.units.overlaps(named.units) {
                        entry.doubt = Some(Doubt::Indexed);
                    }
                    found(self, entry, it);
                }
            }
        }
    }

    fn need_results(&mut self, id: InstId, inst: &Instruction, work: Option<&Work>) {
        self.conflicts(Held::Result, inst, |interpreter, mut entry, it| {
            let (rules, queue) = (&interpreter.rules, entry.key.queue);
            if rules.counter[queue] == Counter::VaVdst && work.is_none() {
                return;
            }
            if it.is_beside(entry.key.half()) {
                // A load of one half writes the other back as it found it, so only a later load of its own
                // queue may change that one.
                let keeps_order = |work: &Work| work.queue == Some(queue) && work.lds_half.is_none();
                let is_arithmetic = rules.counter[queue] == Counter::VaVdst;
                if work.is_some_and(|work| is_arithmetic || !it.access.writes() || keeps_order(work)) {
                    return;
                }
            }
            let register = entry.key.units.shared_with(it.units);
            if it.access.reads() {
                return interpreter.need(id, &entry, Subject::Read(register));
            }
            if let Some(work) = work {
                let in_order = rules.target.has(Feature::VmemWriteVgprInOrder)
                    && matches!(queue, Queue::Vector | Queue::FlatMemory)
                    && work.may_overwrite.is_some_and(|classes| entry.key.writers() & !classes == 0);
                let both_lds =
                    queue == Queue::Lds && work.event == Event::Lds && entry.key.writers() == Work::LDS;
                if in_order || (both_lds && rules.assume == Assume::Best) {
                    return;
                }
                entry.doubt = entry.doubt.or(both_lds.then_some(Doubt::LdsOverLds)).or(work.doubt);
            }
            interpreter.need(id, &entry, Subject::Overwrite(register));
        });
    }

    fn need_sources(&mut self, id: InstId, block: &Block, inst: &Instruction, work: Option<&Work>) {
        let mut translated = None;
        self.conflicts(Held::Source, inst, |interpreter, entry, it| {
            let queue = entry.key.queue;
            if it.is_beside(entry.key.half())
                || (interpreter.rules.counter[queue] == Counter::VaVdst && work.is_none())
            {
                return;
            }
            let is_replayed_in_order = work
                .is_some_and(|work| work.translation == Some(queue) && !interpreter.may_replay_alone(work));
            if queue == Queue::VectorTranslation && is_replayed_in_order {
                // Its result arrives after its own translation, and so after the earlier one.
                // An access from another block may not lie on the path that is taken, which llc overlooks.
                // In pasted text it does: a branch drains xcnt, so all that is pending came by one path.
                if !interpreter.rules.is_compiler() || (block.start..id).contains(&entry.producer) {
                    translated = Some(translated.map_or(entry.age, |age: u8| age.min(entry.age)));
                }
            } else {
                interpreter.need(id, &entry, Subject::Source(entry.key.units.shared_with(it.units)));
            }
        });
        if let Some(age) = translated {
            self.buffers.state.finish(Queue::VectorTranslation.into(), age, self.rules);
        }
    }

    /// In single-group mode a flat load may overwrite a source before its group is replayed.
    fn may_replay_alone(&self, work: &Work) -> bool {
        work.event == Event::FlatLoad && self.buffers.state.summary.modes.contains(Mode::SingleGroup)
    }

    /// The current instruction must wait for an entry.
    pub fn need(&mut self, consumer: InstId, entry: &Entry, subject: Subject) {
        let (queue, rules) = (entry.key.queue, &*self.rules);
        let counter = rules.counter[queue];
        let disorder = self.buffers.state.summary.disorder(queue, rules);
        let hazard = Hazard {
            consumer,
            counter,
            count: if disorder.is_some() { 0 } else { entry.age.min(rules.max[counter].saturating_sub(1)) },
            subject,
            producer: Some(entry.producer),
            queue: Some(queue),
            age: entry.age,
            aged_by_stores: entry.followers.contains(Follower::Store),
            disorder,
            doubt: entry.doubt,
            path: Path::default(),
        };
        let need = Need { hazard, key: Some(entry.key), followers: entry.followers };
        if self.job.sets_pedantic_apart && entry.doubt.is_some_and(Doubt::is_pedantic) {
            return self.observe(Observation::Pedantic(need));
        }
        self.keep_tightest(need);
        if self.is_accepted {
            // No wait will be added, so `apply_needs` drops only this entry, and keeps the older ones.
            let mut entries = self.buffers.state.entries.iter_mut();
            if let Some(accepted) = entries.find(|other| other.key == entry.key) {
                accepted.followers |= Follower::Accepted;
            }
        }
    }

    /// The current instruction must find a counter at 0.
    pub fn need_drained(&mut self, consumer: InstId, counter: Counter, rule: Rule, doubt: Option<Doubt>) {
        let summary = &self.buffers.state.summary;
        let is_known = rule != Rule::FunctionEntry && summary.accessed.contains(counter);
        let producer = is_known.then(|| summary.newest[counter]);
        let hazard = Hazard { producer, doubt, ..Hazard::drain(consumer, counter, rule) };
        self.keep_tightest(Need { hazard, key: None, followers: EnumSet::new() });
    }

    pub fn keep_tightest(&mut self, need: Need) {
        // Of two reasons for one count, the one that is sure and plain is given.
        let rank = |it: &Hazard| (it.count, it.doubt.is_some(), matches!(it.subject, Subject::Overwrite(_)));
        let needs = &mut self.buffers.needs;
        match needs.iter_mut().find(|other| other.hazard.counter == need.hazard.counter) {
            Some(other) if rank(&other.hazard) > rank(&need.hazard) => *other = need,
            Some(_) => {}
            None => needs.push(need),
        }
    }

    /// Goes on as if the waits that the current instruction needs stood before it.
    pub fn apply_needs(&mut self) {
        if self.is_accepted {
            self.buffers.state.retain(|entry| !entry.followers.contains(Follower::Accepted));
        } else if !self.job.for_hints {
            let Buffers { state, needs, .. } = self.buffers;
            needs.iter().for_each(|need| state.wait(need.hazard.counter, need.hazard.count, self.rules));
        }
    }

    pub fn report_needs(&mut self) {
        let Buffers { needs, observations, .. } = self.buffers;
        if !needs.is_empty() {
            needs.sort_by_key(|need| need.hazard.counter);
            observations.extend(needs.drain(..).map(Observation::Hazard));
        }
    }

    /// Follows what the current instruction does to VCC. Any write of the whole computes vccz anew.
    pub fn track_vccz(&mut self) {
        if !self.rules.target.half_writes_leave_vccz() {
            return;
        }
        let Buffers { state, uses, .. } = self.buffers;
        let writes_vcc = |it: &&Use| it.access != Access::Read && it.units.overlaps(RegUnits::VCC);
        if let Some(write) = uses.iter().find(writes_vcc) {
            if write.units == RegUnits::VCC {
                state.summary.rewrite_vcc(self.rules);
            } else {
                state.summary.modes |= Mode::VcczStale;
            }
        }
    }
}
