//! Hazards through LDS: between a wave's accesses and its copies, and across a barrier.
//!
//! One wave's accesses in one queue take effect in order. A copy to or from LDS is in another queue
//! than `ds_*` instructions, and so is everything that another wave does.

use enumset::EnumSet;
use wavefence_isa::{Class, Counter, Event};
use wavefence_machine::{BlockId, InstId, Instruction};

use crate::interpreter::{Interpreter, Need};
use crate::issue::Work;
use crate::queue::Assume;
use crate::ranges::Overlap;
use crate::scoreboard::{Entry, Follower, Held, Key};
use crate::{Doubt, Hazard, Path, Queue, Subject};
use wavefence_machine::registers::RegUnits;

/// What is known from following the whole workgroup.
#[derive(Clone, Debug, Default)]
pub struct LdsFacts {
    /// The accesses among which `hazards` has every hazard. Sorted.
    pub settled: Vec<InstId>,
    /// Sorted by consumer.
    pub hazards: Vec<LdsHazard>,
}

/// A hazard that some launch shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LdsHazard {
    pub consumer: InstId,
    pub producer: InstId,
    /// The access that meets the producer. It is the consumer, unless that is a barrier.
    pub later: InstId,
    pub counter: Counter,
    pub count: u8,
    /// The last instruction of a loop that the wave goes round between the two.
    pub loops_at: Option<InstId>,
}

impl LdsFacts {
    pub(crate) const NONE: &LdsFacts = &LdsFacts { settled: Vec::new(), hazards: Vec::new() };

    pub(crate) fn is_settled(&self, id: InstId) -> bool {
        self.settled.binary_search(&id).is_ok()
    }
}

/// What an instruction does to LDS, by the plain reading of its text. A flat access does nothing.
pub(crate) fn access(inst: &Instruction) -> Option<Held> {
    let writes = inst.form.is(Class::Store) || inst.form.is(Class::Atomic);
    match inst.form.event(inst.modifiers)? {
        Event::Lds if writes => Some(Held::LdsWrite),
        Event::Lds => inst.form.is(Class::Load).then_some(Held::LdsRead),
        Event::LdsDma | Event::AsyncLoad | Event::TensorLoad => Some(Held::LdsWrite),
        Event::LdsDmaStore | Event::AsyncStore | Event::TensorStore => Some(Held::LdsRead),
        _ => None,
    }
}

/// The memory of the search for accesses beyond a barrier.
#[derive(Debug, Default)]
pub(crate) struct Search {
    /// For each block, before and after the barrier completes, the last search that reached it.
    seen: Vec<[u32; 2]>,
    number: u32,
    /// Where to go on, and whether the barrier has completed by then.
    stack: Vec<(BlockId, InstId, bool)>,
}

impl Interpreter<'_> {
    pub fn hold_lds(&mut self, id: InstId, inst: &Instruction, work: &Work) {
        let (Some(held), Some(queue)) = (access(inst), work.queue) else { return };
        if self.rules.is_compiler() {
            // Async and tensor copies are the programmer's to wait for.
            if work.event != Event::LdsDma || self.job.program.facts(id).stage.is_some() {
                return self.hold_copy(id, queue);
            }
            for entry in &mut self.buffers.state.entries {
                if entry.key.queue == Queue::Lds && inst.form.is(Class::Global) {
                    entry.followers |= Follower::GlobalDma;
                }
            }
        }
        let is_known = self.job.ranges.is_known(id) || self.job.program.facts(id).scopes != 0;
        let number = if is_known { id.0 + 2 } else { self.job.lds.is_settled(id).into() };
        let units = RegUnits { first: (number >> 16) as u16, len: number as u16 };
        self.buffers.state.hold(Entry::new(Key { held, queue, units, tag: 0, owner: None }, id, None));
    }

    pub fn need_lds(&mut self, id: InstId, inst: &Instruction, work: Option<&Work>) {
        self.need_shown(id);
        if inst.form.is(Class::BarrierSignal) && !self.rules.is_compiler() {
            return self.need_before_barrier(id);
        }
        let Some(work) = work else { return };
        let is_flat =
            inst.form.is(Class::Flat) && (work.lds_half.is_some() || work.queue == Some(Queue::Lds));
        let (held, queue) = match access(inst) {
            Some(held) => (held, work.queue),
            None if is_flat && inst.form.is(Class::Load) && !inst.form.is(Class::Atomic) => {
                (Held::LdsRead, Some(Queue::Lds))
            }
            None if is_flat => (Held::LdsWrite, Some(Queue::Lds)),
            None => return,
        };
        for index in self.first_lds_entry()..self.buffers.state.entries.len() {
            let entry = self.buffers.state.entries[index];
            let producer_writes = entry.key.held == Held::LdsWrite;
            if Some(entry.key.queue) != queue
                && (producer_writes || held == Held::LdsWrite)
                && let Some(entry) = self.if_it_overlaps(entry, id)
            {
                self.need(id, &entry, Subject::Lds { producer_writes });
            }
        }
    }

    /// The hazards that following the workgroup has shown at an instruction.
    fn need_shown(&mut self, id: InstId) {
        let (program, shown) = (self.job.program, &self.job.lds.hazards);
        for it in
            shown[shown.partition_point(|it| it.consumer < id)..].iter().take_while(|it| it.consumer == id)
        {
            let is_added = self
                .job
                .added
                .iter()
                .any(|wait| wait.before == id && wait.counter == it.counter && wait.count <= it.count);
            let Some(inst) = program.instruction(it.producer).filter(|_| !is_added) else { continue };
            let work = inst.form.event(inst.modifiers).map(|event| self.work(it.producer, &inst, event));
            let producer_writes =
                access(&inst).map_or(!inst.form.is(Class::Load), |held| held == Held::LdsWrite);
            let subject = match it.later == id {
                true => Subject::Lds { producer_writes },
                false => Subject::Barrier { producer_writes, later: it.later },
            };
            let hazard = Hazard {
                consumer: id,
                counter: it.counter,
                count: it.count,
                subject,
                producer: Some(it.producer),
                queue: work.and_then(|work| work.lds_half.or(work.queue)),
                age: it.count,
                aged_by_stores: false,
                disorder: None,
                doubt: None,
                path: Path { loops_at: it.loops_at, ..Path::default() },
            };
            self.keep_tightest(Need { hazard, key: None, followers: EnumSet::new() });
        }
    }

    fn first_lds_entry(&self) -> usize {
        self.buffers.state.entries.partition_point(|entry| entry.key.held < Held::LdsWrite)
    }

    /// The entry with its doubt, if its bytes must be taken to be those of another access.
    fn if_it_overlaps(&self, entry: Entry, other: InstId) -> Option<Entry> {
        let (a, b) = (self.job.program.facts(entry.producer), self.job.program.facts(other));
        let is_apart = |scopes: u64, no_alias: u64| scopes != 0 && scopes & !no_alias == 0;
        // An entry with no scope stands for several producers, of which only one is named.
        if a.scopes != 0 && (is_apart(a.scopes, b.no_alias) || is_apart(b.scopes, a.no_alias)) {
            return None;
        }
        match self.job.ranges.overlap(entry.producer, other) {
            Overlap::Certain => Some(entry),
            Overlap::Unknown if self.job.lds.is_settled(entry.producer) && self.job.lds.is_settled(other) => {
                None
            }
            Overlap::Unknown if self.rules.assume != Assume::Best => {
                Some(Entry { doubt: Some(Doubt::Overlap), ..entry })
            }
            Overlap::Unknown | Overlap::None => None,
        }
    }

    /// A barrier completes no access, so what is pending at one may meet what follows it.
    fn need_before_barrier(&mut self, barrier: InstId) {
        for index in self.first_lds_entry()..self.buffers.state.entries.len() {
            let entry = self.buffers.state.entries[index];
            if self.rules.assume == Assume::Best && !self.job.ranges.is_known(entry.producer) {
                continue;
            }
            if let Some((entry, later)) = self.conflict_beyond(barrier, entry) {
                let producer_writes = entry.key.held == Held::LdsWrite;
                self.need(barrier, &entry, Subject::Barrier { producer_writes, later });
            }
        }
    }

    /// The first access that conflicts with an entry, between this barrier's end and the next one's.
    fn conflict_beyond(&mut self, barrier: InstId, entry: Entry) -> Option<(Entry, InstId)> {
        let (program, cfg) = (self.job.program, self.job.cfg);
        let search = &mut self.buffers.search;
        search.seen.resize(cfg.blocks.len().max(search.seen.len()), [0; 2]);
        search.number += 1;
        search.stack.clear();
        search.stack.push((cfg.block_of(barrier), barrier, false));
        'blocks: while let Some((block, start, mut has_passed)) = self.buffers.search.stack.pop() {
            for id in (start.0..cfg[block].end.0).map(InstId) {
                self.effort += 8;
                let Some(inst) = program.instruction(id) else { continue };
                if inst.form.is(Class::BarrierWait) && std::mem::replace(&mut has_passed, true) {
                    continue 'blocks;
                }
                if has_passed
                    && access(&inst)
                        .is_some_and(|held| held == Held::LdsWrite || entry.key.held == Held::LdsWrite)
                    && let Some(entry) = self.if_it_overlaps(entry, id)
                {
                    return Some((entry, id));
                }
            }
            let Search { seen, number, stack } = &mut self.buffers.search;
            for next in cfg[block].successors().rev() {
                if std::mem::replace(&mut seen[next.index()][usize::from(has_passed)], *number) != *number {
                    stack.push((next, cfg[next].start, has_passed));
                }
            }
        }
        None
    }
}
