//! The scoreboard: what is pending at one point in the code, and what a wait or a join does to it.

use std::cmp::Ordering;

use enum_map::EnumMap;
use enumset::{EnumSet, EnumSetType};
use wavefence_isa::{Counter, Half};
use wavefence_machine::InstId;

use crate::overlap::Change;
use crate::queue::{Assume, Rules};
use crate::{Disorder, Doubt, Queue, Rule};
use wavefence_machine::modes::{Banks, Mode, Modes};
use wavefence_machine::registers::{RegUnitSet, RegUnits, Use};

#[derive(Debug, PartialOrd, Ord, EnumSetType)]
pub(crate) enum Held {
    /// Registers that a result will be written to.
    Result,
    /// Registers that have yet to be read.
    Source,
    /// The instruction itself, as a member of its queue. Kept only where the job tracks members.
    Member,
    /// An asynchronous copy. Its units give the number of marks after it, and its tag its stage.
    Marks,
    LdsWrite,
    LdsRead,
}

/// Entries with one key are one entry, which keeps the lists short however many paths there are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    pub held: Held,
    pub queue: Queue,
    /// The registers. For LDS it only tells accesses with different ranges apart.
    pub units: RegUnits,
    /// For a vector result the classes that write it, for a translation whether it is an atomic's,
    /// and for `s_barrier_signal_isfirst` the barrier. For one half of a VGPR it also says which.
    pub tag: u8,
    /// For a source, the queue of the instruction itself. When it finishes it has read its sources.
    pub owner: Option<Queue>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub key: Key,
    pub producer: InstId,
    pub age: u8,
    pub owner_age: u8,
    /// Why the best assumption would not have this entry.
    pub doubt: Option<Doubt>,
    pub followers: EnumSet<Follower>,
}

/// What has issued since a producer, where that matters later.
#[derive(Debug, EnumSetType)]
#[enumset(repr = "u8")]
pub(crate) enum Follower {
    Store,
    /// A `global_load_lds_*`, which llc 22 wrongly counts as an LDS access.
    GlobalDma,
    /// A consumer whose hazard the author accepts.
    Accepted,
}

/// The part of a scoreboard that has a fixed size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Summary {
    /// The queues that were entered since their counter was last 0.
    pub busy: EnumSet<Queue>,
    /// The counters that count more than invalidates.
    pub accessed: EnumSet<Counter>,
    /// The counters that count something by which waves may synchronize.
    pub visible: EnumSet<Counter>,
    /// The counters that must be drained before the next instruction, by the rule `drain_rule`.
    pub must_drain: EnumSet<Counter>,
    pub drain_rule: Option<Rule>,
    pub modes: Modes,
    pub banks: Banks,
    /// The most that each counter may hold. It is kept only for hints.
    pub depth: EnumMap<Counter, u8>,
    /// The last instruction to raise each counter.
    pub newest: EnumMap<Counter, InstId>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Scoreboard {
    pub summary: Summary,
    /// Sorted by key.
    pub entries: Vec<Entry>,
    /// Supersets of the registers in `entries`.
    pub results: RegUnitSet,
    pub sources: RegUnitSet,
    /// A superset of what the entries hold.
    pub holds: EnumSet<Held>,
    /// What has happened to the members of the queues, where `overlap` records it.
    pub changes: Option<Vec<Change>>,
}

/// What a count above 0 proves about the ordered queues of its counter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Proof {
    /// Members of that age or more have finished.
    Ages,
    Nothing(Doubt),
}

impl Key {
    const LOW: u8 = 0x10;
    const HIGH: u8 = 0x20;

    /// This key, for the registers of a use.
    pub fn of(self, it: &Use) -> Key {
        let half = it.half.map_or(0, |half| if half == Half::Low { Key::LOW } else { Key::HIGH });
        Key { units: it.units, tag: self.tag | half, ..self }
    }

    /// For a key of registers.
    pub fn half(&self) -> Option<Half> {
        match self.tag & (Key::LOW | Key::HIGH) {
            Key::LOW if self.units.is_vector() => Some(Half::Low),
            Key::HIGH if self.units.is_vector() => Some(Half::High),
            _ => None,
        }
    }

    /// For a vector result.
    pub fn writers(&self) -> u8 {
        self.tag & !(Key::LOW | Key::HIGH)
    }

    /// The order of the entries.
    pub fn rank(&self) -> u64 {
        let owner = self.owner.map_or(0, |queue| queue as u64 + 1);
        let units = u64::from(self.units.first) << 16 | u64::from(self.units.len);
        (self.held as u64) << 56 | units << 24 | (self.queue as u64) << 16 | u64::from(self.tag) << 8 | owner
    }
}

impl Entry {
    pub fn new(key: Key, producer: InstId, doubt: Option<Doubt>) -> Entry {
        Entry { key, producer, age: 0, owner_age: 0, doubt, followers: EnumSet::new() }
    }

    /// The younger of the two, which is the harder to wait for.
    fn join(self, other: Entry) -> Entry {
        let younger = if other.age < self.age { other } else { self };
        Entry {
            owner_age: self.owner_age.min(other.owner_age),
            doubt: match (self.doubt, other.doubt) {
                (Some(doubt), graver) | (graver, Some(doubt)) if doubt.is_pedantic() => graver,
                (ours, theirs) => ours.max(theirs),
            },
            followers: self.followers | other.followers,
            ..younger
        }
    }
}

impl Summary {
    pub const UNKNOWN_DEPTH: u8 = u8::MAX;

    pub fn is_busy(&self, counter: Counter, rules: &Rules) -> bool {
        !self.busy.is_disjoint(rules.queues[counter])
    }

    fn join(&mut self, other: &Summary) {
        for counter in other.accessed - self.accessed {
            self.newest[counter] = other.newest[counter];
        }
        self.busy |= other.busy;
        self.accessed |= other.accessed;
        self.visible |= other.visible;
        self.must_drain |= other.must_drain;
        self.drain_rule = self.drain_rule.max(other.drain_rule);
        self.modes |= other.modes;
        self.banks = self.banks.join(other.banks);
        for (depth, other) in self.depth.values_mut().zip(other.depth.values()) {
            *depth = (*depth).max(*other);
        }
    }

    /// VCC is written whole, which makes vccz right unless a scalar access can still corrupt it.
    pub fn rewrite_vcc(&mut self, rules: &Rules) {
        self.modes -= Mode::VcczStale | Mode::VcczCorrupt;
        if rules.target.scalar_loads_corrupt_vccz() && !self.busy.is_disjoint(Queue::SCALAR) {
            self.modes |= Mode::VcczCorrupt;
        }
    }

    fn has_flat(&self, counter: Counter, rules: &Rules) -> bool {
        let on_counter = rules.queues[counter] & Queue::FLAT;
        // llc gives up on both counters while either half is pending.
        let halves = if rules.is_compiler() && !on_counter.is_empty() { Queue::FLAT } else { on_counter };
        !self.busy.is_disjoint(halves)
    }

    /// Whether other work on its counter makes a count for this queue unusable. LDS is the exception
    /// that hand-written kernels rely on: were a read outstanding, those behind it would be too.
    fn is_mixed(&self, queue: Queue, rules: &Rules) -> bool {
        let others = (self.busy & rules.queues[rules.counter[queue]]) - queue;
        !others.is_empty() && (queue != Queue::Lds || rules.is_compiler())
    }

    /// Why only a count of 0 will do for a member of a queue.
    pub fn disorder(&self, queue: Queue, rules: &Rules) -> Option<Disorder> {
        if Queue::FLAT.contains(queue) || self.has_flat(rules.counter[queue], rules) {
            Some(Disorder::Flat)
        } else if !queue.is_ordered() {
            Some(Disorder::Scalar)
        } else {
            self.is_mixed(queue, rules).then_some(Disorder::Mixed)
        }
    }

    /// The loosest count that proves an entry finished.
    pub fn count_for(&self, entry: &Entry, rules: &Rules) -> u8 {
        let (queue, counter) = (entry.key.queue, rules.counter[entry.key.queue]);
        if self.disorder(queue, rules).is_some() {
            0
        } else {
            entry.age.min(rules.max[counter].saturating_sub(1))
        }
    }

    fn proof(&self, queue: Queue, rules: &Rules) -> Proof {
        match self.disorder(queue, rules) {
            None => Proof::Ages,
            Some(Disorder::Mixed) if rules.assume == Assume::Best => Proof::Ages,
            Some(Disorder::Flat) => Proof::Nothing(Doubt::FlatAddress),
            Some(Disorder::Mixed | Disorder::Scalar) => Proof::Nothing(Doubt::MixedKinds),
        }
    }
}

impl Scoreboard {
    pub fn set(&mut self, summary: &Summary, entries: &[Entry]) {
        self.summary = *summary;
        self.entries.clear();
        self.entries.extend_from_slice(entries);
    }

    /// The lattice's join with another scoreboard. [`Scoreboard::index`] must follow.
    pub fn join(&mut self, summary: &Summary, entries: &[Entry], scratch: &mut Vec<Entry>) {
        self.summary.join(summary);
        if entries.is_empty() {
            return;
        }
        std::mem::swap(&mut self.entries, scratch);
        self.entries.clear();
        let (mut ours, mut theirs) = (&scratch[..], entries);
        while let ([our, our_rest @ ..], [their, their_rest @ ..]) = (ours, theirs) {
            let (next, rests) = match our.key.rank().cmp(&their.key.rank()) {
                Ordering::Less => (*our, (our_rest, theirs)),
                Ordering::Greater => (*their, (ours, their_rest)),
                Ordering::Equal => (our.join(*their), (our_rest, their_rest)),
            };
            self.entries.push(next);
            (ours, theirs) = rests;
        }
        self.entries.extend(ours.iter().chain(theirs));
    }

    /// Rebuilds the sets of registers from the entries.
    pub fn index(&mut self) {
        (self.results, self.sources, self.holds) = Default::default();
        for index in 0..self.entries.len() {
            self.mark(self.entries[index].key);
        }
    }

    fn mark(&mut self, key: Key) {
        self.holds |= key.held;
        match key.held {
            Held::Result => self.results.insert(key.units),
            Held::Source => self.sources.insert(key.units),
            Held::Member | Held::Marks | Held::LdsWrite | Held::LdsRead => {}
        }
    }

    /// Adds an entry. It takes the place of an older one with its key, which cannot outlast it.
    pub fn hold(&mut self, entry: Entry) {
        match self.entries.binary_search_by_key(&entry.key.rank(), |entry| entry.key.rank()) {
            Ok(index) => self.entries[index] = entry,
            Err(index) => self.entries.insert(index, entry),
        }
        self.mark(entry.key);
    }

    pub fn retain(&mut self, keep: impl FnMut(&mut Entry) -> bool) {
        let before = self.entries.len();
        self.entries.retain_mut(keep);
        if self.entries.len() != before {
            self.index();
        }
    }

    pub fn note(&mut self, change: Change) {
        if let Some(changes) = &mut self.changes {
            changes.push(change);
        }
    }

    /// An instruction enters a queue, so those in it grow older.
    pub fn age(&mut self, queue: Queue, follower: EnumSet<Follower>, rules: &Rules) {
        if self.summary.busy.insert(queue) || !queue.is_ordered() {
            return;
        }
        self.note(Change::Age(queue));
        let capacity = rules.capacity(queue);
        self.retain(|entry| {
            let age = if entry.key.queue == queue {
                entry.followers |= follower;
                &mut entry.age
            } else if entry.key.owner == Some(queue) {
                &mut entry.owner_age
            } else {
                return true;
            };
            *age = age.saturating_add(1);
            capacity.is_none_or(|capacity| *age < capacity)
        });
    }

    /// The members of these queues finish before the newest member of another, and so move to it.
    pub fn fence(&mut self, queues: EnumSet<Queue>, by: Queue) {
        if self.summary.busy.is_disjoint(queues) {
            return;
        }
        self.summary.busy -= queues;
        let fenced: Vec<_> = self.entries.extract_if(.., |entry| queues.contains(entry.key.queue)).collect();
        for entry in fenced {
            self.hold(Entry { key: Key { queue: by, ..entry.key }, age: 0, ..entry });
        }
    }

    /// Stalls until a counter is `count` or less.
    pub fn wait(&mut self, counter: Counter, count: u8, rules: &Rules) {
        self.wait_on(counter, count, rules);
        match counter {
            // Loads are translated in order, so with no store among them both counters fall together.
            Counter::Load if rules.has(Counter::X) && !self.has_store_in_translation(rules) => {
                self.finish(Queue::VectorTranslation.into(), count, rules);
            }
            Counter::Km if count == 0 => self.finish(Queue::ScalarTranslation.into(), 0, rules),
            Counter::X if self.summary.is_busy(Counter::VmVsrc, rules) => self.release_operands(count, rules),
            _ => {}
        }
    }

    fn wait_on(&mut self, counter: Counter, count: u8, rules: &Rules) {
        let summary = &mut self.summary;
        summary.depth[counter] = summary.depth[counter].min(count);
        if count == 0 {
            summary.accessed -= counter;
            summary.visible -= counter;
            summary.must_drain -= counter;
            summary.drain_rule = summary.drain_rule.filter(|_| !summary.must_drain.is_empty());
        }
        self.finish(rules.queues[counter], count, rules);
    }

    /// Drops what has finished once at most `count` members of these queues are left.
    pub fn finish(&mut self, queues: EnumSet<Queue>, count: u8, rules: &Rules) {
        let queues = queues & self.summary.busy;
        if queues.is_empty() {
            return;
        }
        let (mut proven, mut doubt) = (queues, None);
        if count == 0 {
            self.summary.busy -= queues;
        } else {
            for queue in queues {
                if let Proof::Nothing(why) = self.summary.proof(queue, rules) {
                    proven -= queue;
                    doubt = doubt.max(Some(why));
                }
            }
        }
        self.note(Change::Finish(proven, count));
        self.retain(|entry| {
            if queues.contains(entry.key.queue) && entry.age >= count {
                entry.doubt = entry.doubt.or(doubt);
                return !proven.contains(entry.key.queue);
            }
            !entry.key.owner.is_some_and(|owner| proven.contains(owner) && entry.owner_age >= count)
        });
    }

    fn has_store_in_translation(&self, rules: &Rules) -> bool {
        if rules.is_compiler() {
            return self.summary.is_busy(Counter::Store, rules);
        }
        let is_store = |owner| rules.counter[owner] == Counter::Store;
        let stores = |entry: &Entry| {
            entry.key.queue == Queue::VectorTranslation && entry.key.owner.is_some_and(is_store)
        };
        self.entries.iter().any(stores)
    }

    /// An access that has been translated has presumably read its VGPRs. The references disagree.
    fn release_operands(&mut self, count: u8, rules: &Rules) {
        self.retain(|entry| {
            let translated = matches!(entry.key.queue, Queue::FlatOperands | Queue::VectorOperands);
            if !translated || entry.age < count {
                return true;
            }
            entry.doubt = entry.doubt.or(Some(Doubt::XcntRelease));
            rules.assume != Assume::Best
        });
    }
}
