//! Walks backwards from a consumer, along every path, for a producer that is too close.
//!
//! A path ends where the row's distance is reached or its hazard expires. A block is entered again only at a
//! smaller distance than before, so the search ends on loops. A lenient search depends on more than the distance, so
//! it walks each path by itself.

use enumset::EnumSet;
use rustc_hash::FxHashMap;
use wavefence_dataflow::{Order, TooComplex};
use wavefence_isa::{Counter, Feature, Opcode, RegRange, Target, ValuDelay};
use wavefence_machine::registers::{RegUnits, Use};
use wavefence_machine::{BlockId, Cfg, InstId, Instruction, Program};

use crate::classify::{self, InstInfos, Kind, Kinds};
use crate::lenience::MatrixClock;
use crate::rules::{Row, Unit};
use crate::{Assumptions, Erratum, Excuse, Grade, Rule, Violation};

/// The most instructions that are searched, unless a row asks for more.
pub(crate) const LONGEST_SEARCH: u32 = 1024;
/// About a second of work.
const MOST_EFFORT: u64 = 300_000_000;

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub program: &'a Program,
    pub cfg: &'a Cfg,
    pub order: &'a Order,
    pub target: &'a Target,
    pub assumptions: Assumptions<'a>,
}

/// The program as the rules see it, and the memory of the walk.
#[derive(Debug, Default)]
pub(crate) struct Search {
    pub infos: InstInfos,
    pub inserted: FxHashMap<InstId, Inserted>,
    stack: Vec<OpenPath>,
    /// The path so far, from the consumer backwards.
    between: Vec<InstId>,
    /// For each block.
    visits: Vec<Visit>,
    /// Numbers the searches, so that `visits` is never cleared.
    epoch: u32,
    effort: u64,
    producer_uses: Vec<Use>,
    consumer_uses: Vec<Use>,
    /// The instruction that `consumer_uses` are of.
    gathered: Option<InstId>,
    /// Why the last search passed over a producer that is too close.
    excuse: Option<Excuse>,
}

/// The instructions that are taken to stand before one of the program's.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Inserted {
    kinds: Kinds,
    wait_states: u8,
    vector_instructions: u8,
    pub drained: EnumSet<Counter>,
}

/// A path that has yet to be walked.
#[derive(Debug)]
struct OpenPath {
    block: BlockId,
    /// The walk starts just before this instruction.
    end: InstId,
    distance: u8,
    clock: MatrixClock,
    /// How much of `between` leads to it.
    shared: usize,
}

/// The last search that reached the end of a block, and its least distance there.
#[derive(Clone, Copy, Debug, Default)]
struct Visit {
    epoch: u32,
    distance: u8,
}

/// Two instructions that a row may apply to.
pub(crate) struct Pair<'a> {
    pub program: &'a Program,
    pub infos: &'a InstInfos,
    pub target: &'a Target,
    row: &'a Row,
    pub producer: Side<'a>,
    pub consumer: Side<'a>,
    /// From the consumer back to the producer.
    pub between: &'a [InstId],
    pub is_lenient: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub id: InstId,
    pub inst: Instruction<'a>,
    pub kinds: Kinds,
    pub uses: &'a [Use],
    /// The one among them that overlaps the other side's.
    pub operand: Use,
}

/// How far apart a row wants two instructions.
struct Requirement {
    needed: u8,
    /// The register that they share.
    register: Option<RegRange>,
    erratum: Option<Erratum>,
    /// Only a lenient search has one.
    excuse: Option<Excuse>,
}

impl Search {
    /// Takes up a program, and returns all the kinds that occur in it.
    pub fn start(&mut self, program: &Program) -> Kinds {
        self.inserted.clear();
        (self.effort, self.gathered) = (0, None);
        self.infos.classify(program)
    }

    /// Takes `count` instructions of these kinds to stand before one of the program's.
    pub fn insert(&mut self, before: InstId, kinds: Kinds, count: u8) -> &mut Inserted {
        self.infos[before].kinds |= Kind::Padded;
        let inserted = self.inserted.entry(before).or_default();
        inserted.kinds |= kinds;
        inserted.wait_states = inserted.wait_states.saturating_add(count);
        inserted.vector_instructions += if kinds.contains(Kind::Valu) { count } else { 0 };
        inserted
    }

    pub fn check_effort(&self) -> Result<(), TooComplex> {
        if self.effort > MOST_EFFORT { Err(TooComplex) } else { Ok(()) }
    }

    /// The gravest violation of one row at one consumer. The removed instructions within any violation are
    /// appended to `still_needed`.
    pub fn graded(
        &mut self,
        context: &Context,
        row: &Row,
        block: BlockId,
        consumer: InstId,
        still_needed: &mut Vec<InstId>,
    ) -> Option<Violation> {
        let strict = self.worst::<false>(context, row, block, consumer, still_needed)?;
        if strict.grade == Grade::Pedantic || context.assumptions.is_compiled {
            return Some(strict);
        }
        let excuse = if row.is_pedantic {
            Excuse::OtherMitigation
        } else if row.needs_replay && !context.target.has(Feature::Xnack) {
            Excuse::XnackNotOn
        } else if matches!(row.unit, Unit::WaitStates) || row.rule == Rule::DualSourceParity {
            let give_up = self.effort + u64::from(row.search_limit);
            self.excuse = None;
            match self.worst::<true>(context, row, block, consumer, still_needed) {
                _ if self.effort >= give_up => return Some(strict),
                Some(_) if context.assumptions.mitigates == Grade::Pedantic => return Some(strict),
                Some(lenient) => return Some(lenient),
                None if row.needs_replay => Excuse::KeptHalf,
                None => self.excuse.unwrap_or(Excuse::MatrixPasses),
            }
        } else {
            return Some(strict);
        };
        Some(Violation { grade: Grade::Pedantic, excuse: Some(excuse), ..strict })
    }

    /// The violation that lacks the most, over all paths.
    fn worst<const IS_LENIENT: bool>(
        &mut self,
        context: &Context,
        row: &Row,
        block: BlockId,
        consumer: InstId,
        still_needed: &mut Vec<InstId>,
    ) -> Option<Violation> {
        self.visits.resize(self.visits.len().max(context.cfg.blocks.len()), Visit::default());
        self.epoch += 1;
        self.stack.clear();
        self.stack.push(OpenPath {
            block,
            end: consumer,
            distance: self.past_inserted(row, consumer, 0)?,
            clock: MatrixClock::new(self.infos[consumer].kinds),
            shared: 0,
        });
        let (mut worst, mut most_missing) = (None, 0);
        let give_up = self.effort + u64::from(row.search_limit);
        'paths: while let Some(OpenPath { block, end, mut distance, mut clock, shared }) = self.stack.pop() {
            self.between.truncate(shared);
            for id in (context.cfg[block].start.0..end.0).rev().map(InstId) {
                self.effort += 1;
                let info = self.infos[id];
                let is_mfma = info.kinds.contains(Kind::Mfma);
                if IS_LENIENT && is_mfma {
                    let passes = context.program.instruction(id).map_or(0, |it| classify::passes(&it));
                    distance = clock.meet(info.kinds, passes, distance);
                }
                // The distances between two MFMAs allow for the time that the second one waits.
                let stall = if IS_LENIENT && !is_mfma { clock.stall } else { 0 };
                if !info.kinds.is_disjoint(row.producer)
                    && let Some(Requirement { needed, register, erratum, excuse }) =
                        self.requirement(context, row, id, consumer, IS_LENIENT)
                    && needed > distance.saturating_add(stall)
                {
                    let is_absent = |&&id: &&InstId| self.infos[id].kinds.contains(Kind::Absent);
                    still_needed.extend(self.between.iter().filter(is_absent));
                    self.excuse = excuse.or(self.excuse);
                    if excuse.is_none() && needed - distance > most_missing {
                        most_missing = needed - distance;
                        worst = Some(Violation {
                            rule: row.rule,
                            consumer,
                            producer: Some(id),
                            register,
                            needed,
                            mitigation: row.mitigation.sized(most_missing, &self.consumer_uses),
                            grade: row.rule.info().grade,
                            excuse: None,
                            erratum,
                        });
                    }
                }
                let step = match row.unit {
                    Unit::WaitStates => info.wait_states(),
                    Unit::Instructions(kind) => info.kinds.contains(kind).into(),
                    Unit::None => 0,
                };
                match self.past_inserted(row, id, distance.saturating_add(step)) {
                    Some(further) if !self.expires(context, row, id) && self.effort < give_up => {
                        distance = further
                    }
                    _ => continue 'paths,
                }
                self.between.push(id);
            }
            for from in context.order.predecessors(block).take(LONGEST_SEARCH as usize) {
                self.effort += 1;
                let visit = &mut self.visits[from.index()];
                if IS_LENIENT || visit.epoch != self.epoch || visit.distance > distance {
                    *visit = Visit { epoch: self.epoch, distance };
                    let (end, shared) = (context.cfg[from].end, self.between.len());
                    self.stack.push(OpenPath { block: from, end, distance, clock, shared });
                }
            }
        }
        worst
    }

    /// The distance beyond what is inserted before an instruction, unless the hazard is over by then.
    fn past_inserted(&self, row: &Row, id: InstId, distance: u8) -> Option<u8> {
        if !self.infos[id].kinds.contains(Kind::Padded) {
            return (distance < row.distance).then_some(distance);
        }
        let inserted = self.inserted[&id];
        let distance = distance.saturating_add(match row.unit {
            Unit::WaitStates => inserted.wait_states,
            Unit::Instructions(Kind::Valu) => inserted.vector_instructions,
            Unit::Instructions(_) | Unit::None => 0,
        });
        let lasts =
            inserted.kinds.is_disjoint(row.expired_by) && inserted.drained.is_disjoint(row.expired_by_waits);
        (distance < row.distance && lasts).then_some(distance)
    }

    /// Whether an instruction ends a row's hazard.
    fn expires(&self, context: &Context, row: &Row, id: InstId) -> bool {
        let kinds = self.infos[id].kinds;
        let wait = || {
            let inst = context.program.instruction(id)?;
            inst.form.wait(inst.operands, context.target)
        };
        !kinds.is_disjoint(row.expired_by | Kind::Unknown)
            || (!row.expired_by_waits.is_empty()
                && kinds.contains(Kind::Wait)
                && wait().is_some_and(|wait| !classify::drained_by(&wait).is_disjoint(row.expired_by_waits)))
    }

    /// `None` where the two lack the row's dependence.
    fn requirement(
        &mut self,
        context: &Context,
        row: &Row,
        producer: InstId,
        consumer: InstId,
        is_lenient: bool,
    ) -> Option<Requirement> {
        let (&Context { program, target, .. }, infos) = (context, &self.infos);
        if self.gathered.replace(consumer) != Some(consumer) {
            infos.gather(program, target, consumer, &mut self.consumer_uses);
        }
        if let Some(dependence) = &row.dependence {
            let may_depend = |it: &Use| {
                (dependence.consumer)(it)
                    && (!dependence.is_on_result || infos[producer].results.overlaps(it.units))
            };
            self.consumer_uses.iter().any(may_depend).then_some(())?;
        }
        self.effort += 8;
        infos.gather(program, target, producer, &mut self.producer_uses);
        let side = |id: InstId, uses| {
            Some(Side {
                id,
                inst: program.instruction(id)?,
                kinds: infos[id].kinds,
                uses,
                operand: Use::NONE,
            })
        };
        let (producer, consumer) =
            (side(producer, &self.producer_uses)?, side(consumer, &self.consumer_uses)?);
        let mut pair =
            Pair { program, infos, target, row, producer, consumer, between: &self.between, is_lenient };
        let distance = |pair: &Pair| row.distance_for.map_or(row.distance, |distance_for| distance_for(pair));
        let erratum = row.erratum.and_then(|erratum| erratum(&pair));
        let Some(dependence) = &row.dependence else {
            let is_on_exec = is_lenient && row.producer == Kind::ValuWritesExec;
            let excuse = (is_on_exec && pair.is_rewritten(RegUnits::EXEC)).then_some(Excuse::Rewritten);
            return Some(Requirement { needed: distance(&pair), register: None, erratum, excuse });
        };
        let mut gravest = None::<Requirement>;
        for &a in producer.uses.iter().filter(|it| (dependence.producer)(it)) {
            for &b in consumer.uses.iter().filter(|it| (dependence.consumer)(it) && it.overlaps(&a)) {
                (pair.producer.operand, pair.consumer.operand) = (a, b);
                let (needed, register) = (distance(&pair), Some(a.units.shared_with(b.units)));
                let excuse = is_lenient.then(|| pair.excuse(row.rule, needed)).flatten();
                let rank = |it: &Requirement| (it.excuse.is_none() && it.needed > 0, it.needed, it.register);
                gravest = gravest
                    .into_iter()
                    .chain([Requirement { needed, register, erratum, excuse }])
                    .max_by_key(rank);
            }
        }
        gravest
    }
}

impl Pair<'_> {
    /// Whether a wait that ends the row's hazard counts the producer. What no counter counts is taken for a load.
    pub fn is_producer_counted(&self) -> bool {
        let inst = self.producer.inst;
        let counters = inst.form.event(inst.modifiers).map(|event| self.target.counters_for(event));
        let counters = counters.filter(|it| !it.is_empty()).unwrap_or(self.target.load_counter().into());
        !counters.is_disjoint(self.row.expired_by_waits)
    }

    pub fn count_between(&self, kind: Kind) -> usize {
        self.between.iter().filter(|&&id| self.infos[id].kinds.contains(kind)).count()
    }

    /// Whether an `s_delay_alu` between the two holds the wave until the producer's result is written.
    pub fn is_delayed(&self) -> bool {
        const DELAY: Opcode = Opcode::known("s_delay_alu");
        let is_counted = |kinds: Kinds| kinds.contains(Kind::Valu) && !kinds.contains(Kind::Transcendental);
        let issued = || self.between.iter().filter(|&&id| !self.infos[id].kinds.contains(Kind::Absent));
        let delays = |(index, &id): (usize, &InstId)| {
            let inst = self.program.instruction(id).filter(|inst| inst.form.opcode() == DELAY);
            let bits = inst.and_then(|inst| inst.operands.first()?.as_integer());
            ValuDelay::all_in(bits.unwrap_or(0) as u16).filter(|delay| delay.skipped <= index).any(|delay| {
                let earlier = issued().skip(index - delay.skipped);
                earlier.filter(|&&id| is_counted(self.infos[id].kinds)).count() + 1 >= delay.nth
            })
        };
        is_counted(self.producer.kinds) && issued().enumerate().any(delays)
    }
}
