//! Gives each difference between two functions its verdict, and the words for it.

use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_isa::{Counter, Event};
use wavefence_waitcnt::SharedSet;

use crate::bits::BitChange;
use crate::fences::SkippedWait;
use crate::order::{LostOrder, is_constant, synchronizes};
use crate::outline::{Fault, Function, Kind, Pending, Point};
use crate::pairing::{self, Pairing, Side};
use crate::subsequence::{Match, key};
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

/// A verdict, and why.
#[derive(Clone)]
pub struct Ruling {
    pub verdict: Verdict,
    pub message: String,
}

impl Verdict {
    pub(crate) fn because(self, message: impl Into<String>) -> Ruling {
        Ruling { verdict: self, message: message.into() }
    }
}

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
        Ruling { verdict, message }: Ruling,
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

/// Judges a function of both texts, or of one alone.
pub fn functions(old: Option<&Function>, new: Option<&Function>, comparison: &mut Comparison) {
    let Comparison { differences, counterparts, counts } = comparison;
    let mut rows = Rows { function: new.or(old).map_or("", |it| &it.name), list: Vec::new() };
    let head =
        |function: &Function, text: &str| Spot { line: function.points[0].spot.line, text: text.into() };
    let alone =
        |which| Verdict::Unproven.because(format!("only the {which} text has it, so it was not compared"));
    match (old, new) {
        (Some(old), Some(new)) => {
            let pairing = pairing::points(&old.points, &new.points);
            let paired = [&pairing.of_old, &pairing.of_new].map(|partners| {
                (0..).zip(partners).filter_map(|(point, partner)| partner.and(Some(point))).collect()
            });
            let pair = Pair { old, new, pairing, paired };
            counts.functions += 1;
            let lines = |at: &Match| (old.points[at.old].spot.line, new.points[at.new].spot.line);
            counterparts.extend(pair.pairing.anchors.iter().map(lines));
            let heads = [head(old, &old.modes), head(new, &new.modes)];
            if old.modes != new.modes {
                let why = "it runs in other modes, in which the same waits and cache operations may not do";
                rows.add(Subject::Function, Change::Changed, heads.clone(), Verdict::Unproven.because(why));
            }
            let overlaps = pair.overlaps();
            let is_followed = overlaps.is_some();
            let mut faults = pair.changed_faults();
            let certain = |it: &&Fault| it.is_certain;
            counts.old_races +=
                new.faults.iter().filter(certain).count() - faults[1].iter().copied().filter(certain).count();
            pair.judge_points(&mut faults, &mut rows, counts);
            pair.judge_waits(faults, overlaps.unwrap_or_default(), &mut rows);
            pair.judge_merges(&mut rows);
            let mut blind = new.gap.map(|line| format!("line {line}")).or(old.gap.map(in_first));
            blind = blind.map(|place| format!("the analysis cannot follow {place}"));
            if pair.judge_moves(&mut rows).is_none() || !is_followed {
                let why =
                    blind.insert("so much has moved that following it is past the limit of work".into());
                rows.add(Subject::Function, Change::Changed, heads, Verdict::Unproven.because(why.clone()));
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
    verdict.because(format!("line {}{colon} {}", fault.spot.line, fault.message))
}

fn mended(fault: &Fault) -> Ruling {
    Verdict::Mended.because(format!("in the first text, {}", race(fault).message))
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
    if ruling.as_ref().is_none_or(|it| other.verdict < it.verdict) {
        *ruling = Some(other);
    }
}

impl Pair<'_> {
    pub fn overlap(&self, loss: LostOrder) -> Ruling {
        let [earlier, later] = [loss.earlier, loss.later].map(|index| &self.new.points[index]);
        let of_call = if earlier.kind == Kind::Call { "a store from " } else { "" };
        let (earlier, later, caveat) = (named(earlier), named(later), caveat(loss.verdict));
        loss.verdict.because(format!("{of_call}{earlier} may now be in flight at {later}; {caveat}"))
    }

    /// An empty spot in the other text, beside a point of this side.
    fn beside(&self, point: usize, side: Side) -> Spot {
        let anchors = &self.pairing.anchors;
        let own = |at: &Match| if side == Side::New { at.new } else { at.old };
        let next = anchors[anchors.partition_point(|at| own(at) < point).min(anchors.len() - 1)];
        let other = if side == Side::New { &self.old.points[next.old] } else { &self.new.points[next.new] };
        Spot { line: other.spot.line, text: String::new() }
    }

    /// The faults of the first text alone, and those of the second alone.
    fn changed_faults(&self) -> [Vec<&Fault>; 2] {
        // A producer that both texts have goes by its index in the first.
        let identity = |fault: &Fault, side: Side| {
            let in_old = |own: usize| {
                self.pairing.partners(side)[own].map(|other| if side == Side::New { other } else { own })
            };
            let producer = fault.producer.and_then(in_old);
            producer.map_or(fault.key, |producer| key((producer, fault.counter, fault.is_certain)))
        };
        let sides = [(self.old, Side::Old, -1), (self.new, Side::New, 1)];
        let mut surplus = FxHashMap::<u64, i32>::default();
        for (function, side, step) in sides {
            for fault in &function.faults {
                *surplus.entry(identity(fault, side)).or_default() += step;
            }
        }
        sides.map(|(function, side, step)| {
            let is_extra = |fault: &&Fault| {
                let left = surplus.entry(identity(fault, side)).or_default();
                (*left * step > 0).then(|| *left -= step).is_some()
            };
            function.faults.iter().filter(is_extra).collect()
        })
    }

    fn judge_waits(
        &self,
        [gone, new]: [Vec<&Fault>; 2],
        overlaps: FxHashMap<Pending, LostOrder>,
        rows: &mut Rows,
    ) {
        let slots = self.slots();
        let mut rulings: Vec<Option<Ruling>> = vec![None; slots.len()];
        // In each text, the waits that differ and complete an access: one for each path.
        let mut retiring: [FxHashMap<Pending, Vec<usize>>; 2] = Default::default();
        for (index, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.differs()) {
            for (side, group) in [slot.old, slot.new].into_iter().enumerate() {
                for pending in group.iter().flat_map(|it| it.retires.iter()) {
                    retiring[side].entry(pending).or_default().push(index);
                }
            }
        }
        let differing = |side: usize, pending: Option<Pending>| -> Vec<usize> {
            pending.and_then(|it| retiring[side].get(&it)).cloned().unwrap_or_default()
        };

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
                    [self.beside(next, Side::New), fault.spot.clone()],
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
                    [fault.spot.clone(), self.beside(next, Side::Old)],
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

        for SkippedWait { slot: index, branch } in self.skipped_waits(&slots) {
            let why =
                format!("{} now leads past it with an access in flight", named(&self.new.points[branch]));
            worsen(&mut rulings[index], Verdict::Unproven.because(why));
        }

        let mut steps = 0;
        for (index, (slot, mut ruling)) in slots.iter().zip(rulings).enumerate() {
            if ruling.as_ref().is_none_or(|it| it.verdict.is_safe()) {
                ruling = self.doubt(slot, &mut steps).or(ruling);
            }
            let change = match (slot.old, slot.new) {
                (_, None) => Change::Removed,
                (None, _) => Change::Added,
                _ if slot.has_moved => Change::Moved,
                _ if slot.differs() => Change::Changed,
                _ => Change::Affected,
            };
            let Some(ruling) = ruling.or_else(|| slot.differs().then(|| safe_ruling(slot))) else { continue };
            let mut spots = slot.spots();
            if let Some(&line) = lines.get(&index).filter(|_| change == Change::Removed) {
                spots[1].line = line;
            }
            rows.add(Subject::Wait, change, spots, ruling);
        }
    }

    /// Takes the first race between waves that follows a line of their text, or else the first of all, which a loop may lead to.
    fn race_after<'f>(faults: &mut Vec<&'f Fault>, line: u32) -> Option<&'f Fault> {
        let between_waves = faults.iter().enumerate().filter(|row| row.1.lacks_barrier);
        let (index, _) = between_waves.min_by_key(|row| (row.1.spot.line < line, row.1.spot.line))?;
        Some(faults.remove(index))
    }

    /// A barrier that is in one text alone takes one of the other text's `faults`.
    fn judge_points(&self, [gone, faults]: &mut [Vec<&Fault>; 2], rows: &mut Rows, counts: &mut Counts) {
        for (index, old) in self.old.points.iter().enumerate() {
            if let Some(new) = self.pairing.of_old[index].map(|it| &self.new.points[it]) {
                let Some(change) = old.bits.change_to(new.bits) else { continue };
                let ruling = match change {
                    BitChange::Narrower => Verdict::MayRace.because(format!(
                        "it reaches past fewer caches, so stale data may be read; {ONE_WAVE}"
                    )),
                    BitChange::Policy => Verdict::Unproven
                        .because("the scope is no narrower, but some policies bear on what other waves see"),
                    BitChange::Wider => Verdict::Stricter.because("it reaches past more caches"),
                    BitChange::Hint => {
                        Verdict::Harmless.because("only the hint on how long caches keep the data differs")
                    }
                };
                rows.add(Subject::CacheBits, Change::Changed, [old.spot.clone(), new.spot.clone()], ruling);
                continue;
            }
            counts.unpaired += usize::from(old.kind == Kind::Access);
            let ruling = match old.kind {
                Kind::Cache if old.event == Some(Event::WriteBack) => Verdict::MayRace.because(format!(
                    "earlier stores may stay in a cache that other waves do not see; {ONE_WAVE}"
                )),
                Kind::Cache => Verdict::MayRace.because(format!(
                    "a cache may keep lines that are stale, or not written back; {ONE_WAVE}"
                )),
                Kind::Unknown => Verdict::Unproven.because(NOT_KNOWN),
                Kind::Barrier => Self::race_after(faults, self.beside(index, Side::Old).line).map_or_else(
                    || Verdict::MayRace.because("the waves of a workgroup no longer meet here"),
                    race,
                ),
                Kind::Access if synchronizes(old) => Verdict::Unproven
                    .because("it was an atomic or had cache bits, and nothing like it is left"),
                _ => continue,
            };
            rows.add(
                subject_of(old),
                Change::Removed,
                [old.spot.clone(), self.beside(index, Side::Old)],
                ruling,
            );
        }
        for (index, new) in
            self.new.points.iter().enumerate().filter(|&(index, _)| self.pairing.of_new[index].is_none())
        {
            counts.unpaired += usize::from(new.kind == Kind::Access);
            let ruling = match new.kind {
                Kind::Unknown => Verdict::Unproven.because(NOT_KNOWN),
                Kind::Cache => Verdict::Stricter.because("it takes no order away, and costs time"),
                Kind::Barrier => Self::race_after(gone, self.beside(index, Side::New).line).map_or_else(
                    || Verdict::Unproven.because("it takes no order away, but every wave must reach it"),
                    mended,
                ),
                Kind::Access if synchronizes(new) => Verdict::Unproven.because(
                    "it is an atomic or has cache bits, and the first text cannot say what it needs",
                ),
                _ => continue,
            };
            rows.add(
                subject_of(new),
                Change::Added,
                [self.beside(index, Side::New), new.spot.clone()],
                ruling,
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
                merge.verdict.because(why),
            );
        }
    }

    /// `None` past the limit of work.
    fn judge_moves(&self, rows: &mut Rows) -> Option<()> {
        let mut rulings = FxHashMap::<usize, Option<Ruling>>::default();
        let mut reordered = FxHashSet::default();
        for (moved, loss) in self.reversals()? {
            if loss.verdict == Verdict::MayRace {
                reordered.extend([loss.earlier, loss.later]);
            }
            let [earlier, later] = [loss.earlier, loss.later].map(|index| named(&self.new.points[index]));
            let message = format!("{later} now comes before {earlier}; {}", caveat(loss.verdict));
            worsen(rulings.entry(moved).or_default(), loss.verdict.because(message));
        }
        for bypass in self.bypasses()?.into_iter().filter(|it| !reordered.contains(&it.fence)) {
            let [from, to] = [bypass.from, bypass.to].map(|index| &self.new.points[index]);
            let from = if from.kind == Kind::Entry { "the entry".into() } else { named(from) };
            let to = if bypass.from == bypass.to { "itself".into() } else { named(to) };
            let message = format!("a way from {from} to {to} no longer passes it");
            worsen(rulings.entry(bypass.fence).or_default(), bypass.verdict.because(message));
        }
        // Where the fence is what has left the loop, that says it all.
        if rulings.keys().all(|&it| !self.new.points[it].is_fence()) {
            for new in self.moved_out_of_loops() {
                let why = "it has left a loop in which a fence or an atomic came between its trips";
                worsen(rulings.entry(new).or_default(), Verdict::Unproven.because(why));
            }
        }
        for &Match { new, .. } in &self.pairing.moved {
            if matches!(self.new.points[new].kind, Kind::Cache | Kind::Barrier | Kind::Unknown) {
                let why = "it stands elsewhere among the accesses and branches";
                worsen(rulings.entry(new).or_default(), Verdict::Unproven.because(why));
            }
        }
        for (index, new) in self.new.points.iter().enumerate() {
            let (Some(Some(ruling)), Some(old)) = (rulings.remove(&index), self.pairing.of_new[index]) else {
                continue;
            };
            let is_anchor = self.pairing.anchors.binary_search(&Match { old, new: index }).is_ok();
            let change = if is_anchor { Change::Affected } else { Change::Moved };
            rows.add(subject_of(new), change, [self.old.points[old].spot.clone(), new.spot.clone()], ruling);
        }
        Some(())
    }
}

/// The verdict on a wait that differs, where nothing speaks against it.
fn safe_ruling(slot: &Slot) -> Ruling {
    let was_busy = |counter| slot.old.is_some_and(|old| old.pending.on(counter).is_some());
    if slot.weaker_counters().next().is_none() {
        Verdict::Stricter.because("it takes no order away, and may cost time")
    } else if slot.has_moved || slot.weaker_counters().any(|it| it == Counter::X || was_busy(it)) {
        Verdict::Harmless
            .because("no register races, and no accesses now overlap whose order another wave could see")
    } else {
        Verdict::Harmless.because("it had nothing to wait for")
    }
}
