//! Gives each difference between two functions its verdict, and the words for it.

use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_isa::{Counter, Event};
use wavefence_waitcnt::SharedSet;

use crate::bits::BitChange;
use crate::order::{Loss, is_constant, synchronizes};
use crate::outline::{Fault, Function, Kind, Pending, Point};
use crate::pairing::{self, Pairing};
use crate::subsequence::key;
use crate::waits::Slot;
use crate::{Change, Comparison, Counts, Difference, Spot, Subject, Verdict};

const NOT_SHOWN: &str = "no register races, but an atomic load or store, or a fence, can look just so";
const NOT_KNOWN: &str = "the text does not say what it does";
const ONE_WAVE: &str = "one wave alone cannot show the harm";

pub struct Pair<'a> {
    pub old: &'a Function,
    pub new: &'a Function,
    pub pairing: Pairing,
    /// The points of each text that have a counterpart.
    pub paired: [SharedSet; 2],
}

pub type Ruling = (Verdict, String);

struct Rows<'a> {
    function: &'a str,
    list: Vec<Difference>,
}

impl Rows<'_> {
    fn add(
        &mut self,
        subject: Subject,
        change: Change,
        [before, after]: [Spot; 2],
        (verdict, message): Ruling,
    ) {
        self.list.push(Difference {
            verdict,
            subject,
            change,
            function: self.function.into(),
            before,
            after,
            message,
        });
    }
}

pub fn functions(pair: (Option<&Function>, Option<&Function>), comparison: &mut Comparison) {
    let Comparison { differences, counterparts, counts } = comparison;
    let mut rows = Rows { function: pair.1.or(pair.0).map_or("", |it| &it.name), list: Vec::new() };
    let head =
        |function: &Function, text: &str| Spot { line: function.points[0].spot.line, text: text.into() };
    let alone = |which| (Verdict::Unproven, format!("only the {which} text has it, so it was not compared"));
    match pair {
        (Some(old), Some(new)) => {
            let pairing = pairing::points(&old.points, &new.points);
            let paired = [&pairing.of_old, &pairing.of_new]
                .map(|partners| (0..).zip(partners).filter(|it| it.1.is_some()).map(|it| it.0).collect());
            let pair = Pair { old, new, pairing, paired };
            counts.functions += 1;
            let lines = |&(first, second): &(usize, usize)| {
                (old.points[first].spot.line, new.points[second].spot.line)
            };
            counterparts.extend(pair.pairing.steady.iter().map(lines));
            let heads = [head(old, &old.modes), head(new, &new.modes)];
            if old.modes != new.modes {
                let why = "it runs in other modes, in which the same waits and cache operations may not do";
                rows.add(Subject::Function, Change::Changed, heads.clone(), (Verdict::Unproven, why.into()));
            }
            let overlaps = pair.overlaps();
            let is_followed = overlaps.is_some();
            pair.judge_waits(overlaps.unwrap_or_default(), &mut rows, counts);
            pair.judge_points(&mut rows, counts);
            pair.judge_merges(&mut rows);
            let mut blind = new.gap.map(|line| format!("line {line}")).or(old.gap.map(in_first));
            blind = blind.map(|place| format!("the analysis cannot follow {place}"));
            if pair.judge_moves(&mut rows).is_none() || !is_followed {
                let why =
                    blind.insert("so much has moved that following it is past the limit of work".into());
                rows.add(Subject::Function, Change::Changed, heads, (Verdict::Unproven, why.clone()));
            }
            if let Some(why) = blind {
                for row in rows.list.iter_mut().filter(|row| row.verdict == Verdict::Harmless) {
                    (row.verdict, row.message) = (Verdict::Unproven, why.clone());
                }
            }
        }
        (Some(old), None) => {
            rows.add(
                Subject::Function,
                Change::Removed,
                [head(old, &old.name), Spot::default()],
                alone("first"),
            );
        }
        (None, Some(new)) => {
            rows.add(
                Subject::Function,
                Change::Added,
                [Spot::default(), head(new, &new.name)],
                alone("second"),
            );
            for fault in &new.faults {
                rows.add(
                    Subject::Instruction,
                    Change::Added,
                    [Spot::default(), fault.spot.clone()],
                    race(fault),
                );
            }
        }
        (None, None) => {}
    }
    rows.list.sort_by_key(|row| (row.after.line, row.before.line));
    differences.append(&mut rows.list);
}

fn in_first(line: u32) -> String {
    format!("line {line} of the first text")
}

fn race(fault: &Fault) -> Ruling {
    let verdict = if fault.is_certain { Verdict::Race } else { Verdict::MayRace };
    let colon = if fault.counter.is_some() { "" } else { ":" };
    (verdict, format!("line {}{colon} {}", fault.spot.line, fault.message))
}

fn mended(fault: &Fault) -> Ruling {
    (Verdict::Mended, format!("in the first text, {}", race(fault).1))
}

/// Such as "`buffer_wbl2` on line 3".
fn named(point: &Point) -> String {
    match point.spot.text.split_whitespace().next() {
        Some(mnemonic) => format!("`{mnemonic}` on line {}", point.spot.line),
        None if point.kind == Kind::Entry => "an access from before this code".into(),
        None => "the code that follows".into(),
    }
}

fn subject_of(point: &Point) -> Subject {
    match point.kind {
        Kind::Cache => Subject::CacheOperation,
        Kind::Barrier => Subject::Barrier,
        Kind::Access => Subject::Access,
        _ => Subject::Instruction,
    }
}

fn caveat(verdict: Verdict) -> &'static str {
    if verdict == Verdict::MayRace { "another wave may rely on that order" } else { NOT_SHOWN }
}

fn worsen(ruling: &mut Option<Ruling>, other: Ruling) {
    if ruling.as_ref().is_none_or(|it| other.0 < it.0) {
        *ruling = Some(other);
    }
}

impl Pair<'_> {
    pub fn overlap(&self, loss: Loss) -> Ruling {
        let [earlier, later] = [loss.earlier, loss.later].map(|index| &self.new.points[index]);
        let of_call = if earlier.kind == Kind::Call { "a store from " } else { "" };
        let (earlier, later, caveat) = (named(earlier), named(later), caveat(loss.verdict));
        (loss.verdict, format!("{of_call}{earlier} may now be in flight at {later}; {caveat}"))
    }

    /// An empty spot in the first text, beside a point of the second; or the other way about.
    fn beside(&self, point: usize, is_new: bool) -> Spot {
        let steady = &self.pairing.steady;
        let next =
            steady.partition_point(|it| if is_new { it.1 } else { it.0 } < point).min(steady.len() - 1);
        let other = if is_new { &self.old.points[steady[next].0] } else { &self.new.points[steady[next].1] };
        Spot { line: other.spot.line, text: String::new() }
    }

    /// The faults of the first text alone, and those of the second alone.
    fn changed_faults(&self) -> [Vec<&Fault>; 2] {
        let identity = |fault: &Fault, partners: &[Option<usize>], is_new: bool| {
            let producer =
                fault.producer.and_then(|own| partners[own].map(|other| if is_new { other } else { own }));
            producer.map_or(fault.key, |producer| key((producer, fault.counter, fault.is_certain)))
        };
        let sides = [(self.old, &self.pairing.of_old, false), (self.new, &self.pairing.of_new, true)];
        let mut surplus = FxHashMap::<u64, i32>::default();
        for (function, partners, is_new) in sides {
            for fault in &function.faults {
                *surplus.entry(identity(fault, partners, is_new)).or_default() += if is_new { 1 } else { -1 };
            }
        }
        sides.map(|(function, partners, is_new)| {
            let is_extra = |fault: &&Fault| {
                let (step, left) = (
                    if is_new { 1 } else { -1 },
                    surplus.entry(identity(fault, partners, is_new)).or_default(),
                );
                (*left * step > 0).then(|| *left -= step).is_some()
            };
            function.faults.iter().filter(is_extra).collect()
        })
    }

    fn judge_waits(&self, overlaps: FxHashMap<Pending, Loss>, rows: &mut Rows, counts: &mut Counts) {
        let slots = self.slots();
        let mut rulings: Vec<Option<Ruling>> = vec![None; slots.len()];
        // In each text, the waits that differ and complete an access: one for each path.
        let mut retiring: [FxHashMap<Pending, Vec<usize>>; 2] = Default::default();
        for (index, slot) in slots.iter().enumerate().filter(|it| it.1.differs()) {
            for (side, pause) in [slot.old, slot.new].into_iter().enumerate() {
                for pending in pause.iter().flat_map(|it| it.retires.iter()) {
                    retiring[side].entry(pending).or_default().push(index);
                }
            }
        }
        let differing = |side: usize, pending: Option<Pending>| -> Vec<usize> {
            pending.and_then(|it| retiring[side].get(&it)).cloned().unwrap_or_default()
        };

        let [gone, new] = self.changed_faults();
        let certain = |faults: &mut dyn Iterator<Item = &Fault>| faults.filter(|it| it.is_certain).count();
        counts.old_races += certain(&mut self.new.faults.iter()) - certain(&mut new.iter().copied());
        let mut lines = FxHashMap::default();
        for fault in new {
            let producer = fault.producer.and_then(|it| self.pairing.of_new[it]);
            let next = self.new.points.partition_point(|it| it.id < fault.consumer).max(1);
            let is_weaker = |index: &usize| fault.counter.is_some_and(|it| slots[*index].is_weaker_on(it));
            let mut causes = differing(0, producer.zip(fault.counter));
            causes.retain(is_weaker);
            if causes.is_empty() {
                let from = slots.partition_point(|slot| slot.gap.end < next);
                causes.extend(
                    (from..slots.len()).take_while(|&it| slots[it].gap.start < next).filter(is_weaker),
                );
            }
            for &index in &causes {
                lines.entry(index).or_insert(fault.spot.line);
                worsen(&mut rulings[index], race(fault));
            }
            if causes.is_empty() {
                rows.add(
                    Subject::Instruction,
                    Change::Affected,
                    [self.beside(next, true), fault.spot.clone()],
                    race(fault),
                );
            }
        }
        for fault in gone.into_iter().filter(|fault| fault.is_certain) {
            let producer = fault.producer.and_then(|it| self.pairing.of_old[it]);
            if let Some(&index) = differing(1, producer.zip(fault.counter)).first() {
                worsen(&mut rulings[index], mended(fault));
            } else if self.new.faults.is_empty() && self.new.gap.is_none() {
                let next = self.old.points.partition_point(|it| it.id < fault.consumer);
                rows.add(
                    Subject::Instruction,
                    Change::Affected,
                    [fault.spot.clone(), self.beside(next, false)],
                    mended(fault),
                );
            }
        }

        let mut losses: Vec<_> = overlaps.into_iter().map(|(pending, loss)| (loss, pending)).collect();
        losses.sort_unstable();
        for (loss, pending) in losses {
            // Where no wait for it differs, the code around one does.
            let mut causes = differing(0, Some(pending));
            if causes.is_empty() {
                causes.extend(
                    slots.iter().position(|slot| slot.old.is_some_and(|it| it.retires.contains(pending))),
                );
            }
            causes.into_iter().for_each(|index| worsen(&mut rulings[index], self.overlap(loss)));
        }

        for (index, branch) in self.skipped_waits(&slots) {
            let why =
                format!("{} now leads past it with an access in flight", named(&self.new.points[branch]));
            worsen(&mut rulings[index], (Verdict::Unproven, why));
        }

        let mut steps = 0;
        for (index, (slot, mut ruling)) in slots.iter().zip(rulings).enumerate() {
            if ruling.as_ref().is_none_or(|it| it.0.is_safe()) {
                ruling = self.doubt(slot, &mut steps).or(ruling);
            }
            let change = match (slot.old, slot.new) {
                (_, None) => Change::Removed,
                (None, _) => Change::Added,
                _ if slot.has_moved => Change::Moved,
                _ if slot.differs() => Change::Changed,
                _ => Change::Affected,
            };
            let Some(ruling) = ruling.or_else(|| slot.differs().then(|| acquittal(slot))) else { continue };
            let mut spots = slot.spots();
            if let Some(&line) = lines.get(&index).filter(|_| change == Change::Removed) {
                spots[1].line = line;
            }
            rows.add(Subject::Wait, change, spots, ruling);
        }
    }

    fn judge_points(&self, rows: &mut Rows, counts: &mut Counts) {
        for (index, old) in self.old.points.iter().enumerate() {
            if let Some(new) = self.pairing.of_old[index].map(|it| &self.new.points[it]) {
                let Some(change) = old.bits.change_to(new.bits) else { continue };
                let ruling = match change {
                    BitChange::Narrower => (
                        Verdict::MayRace,
                        format!("it reaches past fewer caches, so stale data may be read; {ONE_WAVE}"),
                    ),
                    BitChange::Policy => (
                        Verdict::Unproven,
                        "the scope is no narrower, but some policies bear on what other waves see".into(),
                    ),
                    BitChange::Wider => (Verdict::Stricter, "it reaches past more caches".into()),
                    BitChange::Hint => {
                        (Verdict::Harmless, "only the hint on how long caches keep the data differs".into())
                    }
                };
                rows.add(Subject::CacheBits, Change::Changed, [old.spot.clone(), new.spot.clone()], ruling);
                continue;
            }
            counts.unpaired += usize::from(old.kind == Kind::Access);
            let ruling = match old.kind {
                Kind::Cache if old.event == Some(Event::WriteBack) => (
                    Verdict::MayRace,
                    format!("earlier stores may stay in a cache that other waves do not see; {ONE_WAVE}"),
                ),
                Kind::Cache => (
                    Verdict::MayRace,
                    format!("a cache may keep lines that are stale, or not written back; {ONE_WAVE}"),
                ),
                Kind::Unknown => (Verdict::Unproven, NOT_KNOWN.into()),
                Kind::Barrier => (Verdict::MayRace, "the waves of a workgroup no longer meet here".into()),
                Kind::Access if synchronizes(old) => (
                    Verdict::Unproven,
                    "it was an atomic or had cache bits, and nothing like it is left".into(),
                ),
                _ => continue,
            };
            rows.add(subject_of(old), Change::Removed, [old.spot.clone(), self.beside(index, false)], ruling);
        }
        for (index, new) in
            self.new.points.iter().enumerate().filter(|it| self.pairing.of_new[it.0].is_none())
        {
            counts.unpaired += usize::from(new.kind == Kind::Access);
            let ruling = match new.kind {
                Kind::Unknown => (Verdict::Unproven, NOT_KNOWN),
                Kind::Cache => (Verdict::Stricter, "it takes no order away, and costs time"),
                Kind::Barrier => (Verdict::Unproven, "it takes no order away, but every wave must reach it"),
                Kind::Access if synchronizes(new) => (
                    Verdict::Unproven,
                    "it is an atomic or has cache bits, and the first text cannot say what it needs",
                ),
                _ => continue,
            };
            rows.add(
                subject_of(new),
                Change::Added,
                [self.beside(index, true), new.spot.clone()],
                (ruling.0, ruling.1.into()),
            );
        }
    }

    fn judge_merges(&self, rows: &mut Rows) {
        for merge in self.merges() {
            let (old, new) = (&self.old.points[merge.old], &self.new.points[merge.new]);
            let why = if is_constant(new) {
                "a scalar load may have taken its place, and an acquire does not invalidate the scalar cache"
            } else {
                "it is gone from its place, and a like access on the other side of what may be a fence may do its work"
            };
            rows.add(
                Subject::Access,
                Change::Changed,
                [old.spot.clone(), new.spot.clone()],
                (merge.verdict, why.into()),
            );
        }
    }

    /// `None` past the limit of work.
    fn judge_moves(&self, rows: &mut Rows) -> Option<()> {
        let mut rulings = FxHashMap::<usize, Option<Ruling>>::default();
        let mut crossed = FxHashSet::default();
        for (moved, loss) in self.reversals()? {
            if loss.verdict == Verdict::MayRace {
                crossed.extend([loss.earlier, loss.later]);
            }
            let [earlier, later] = [loss.earlier, loss.later].map(|index| named(&self.new.points[index]));
            let message = format!("{later} now comes before {earlier}; {}", caveat(loss.verdict));
            worsen(rulings.entry(moved).or_default(), (loss.verdict, message));
        }
        for bypass in self.bypasses()?.into_iter().filter(|it| !crossed.contains(&it.fence)) {
            let [from, to] = [bypass.from, bypass.to].map(|index| &self.new.points[index]);
            let from = if from.kind == Kind::Entry { "the entry".into() } else { named(from) };
            let to = if bypass.from == bypass.to { "itself".into() } else { named(to) };
            let message = format!("a way from {from} to {to} no longer passes it");
            worsen(rulings.entry(bypass.fence).or_default(), (bypass.verdict, message));
        }
        // Where the fence is what has left the loop, that says it all.
        if rulings.keys().all(|&it| !self.new.points[it].is_fence()) {
            for new in self.leavers() {
                let why = "it has left a loop in which a fence or an atomic came between its trips";
                worsen(rulings.entry(new).or_default(), (Verdict::Unproven, why.into()));
            }
        }
        for &(_, new) in &self.pairing.moved {
            if matches!(self.new.points[new].kind, Kind::Cache | Kind::Barrier | Kind::Unknown) {
                let why = "it stands elsewhere among the accesses and branches";
                worsen(rulings.entry(new).or_default(), (Verdict::Unproven, why.into()));
            }
        }
        for (index, new) in self.new.points.iter().enumerate() {
            let (Some(Some(ruling)), Some(old)) = (rulings.remove(&index), self.pairing.of_new[index]) else {
                continue;
            };
            let is_steady = self.pairing.steady.binary_search(&(old, index)).is_ok();
            let change = if is_steady { Change::Affected } else { Change::Moved };
            rows.add(subject_of(new), change, [self.old.points[old].spot.clone(), new.spot.clone()], ruling);
        }
        Some(())
    }
}

/// The verdict on a wait that differs, where nothing speaks against it.
fn acquittal(slot: &Slot) -> Ruling {
    let was_busy = |counter| slot.old.is_some_and(|old| old.pending.on(counter).is_some());
    let (verdict, why) = if slot.weaker_counters().next().is_none() {
        (Verdict::Stricter, "it takes no order away, and may cost time")
    } else if slot.has_moved || slot.weaker_counters().any(|it| it == Counter::X || was_busy(it)) {
        (
            Verdict::Harmless,
            "no register races, and no accesses now overlap whose order another wave could see",
        )
    } else {
        (Verdict::Harmless, "it had nothing to wait for")
    };
    (verdict, why.into())
}
