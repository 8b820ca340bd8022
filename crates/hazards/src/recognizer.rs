//! Goes through a program in the order of its text, and holds each instruction to the rows that may apply.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use wavefence_dataflow::{Order, TooComplex};
use wavefence_isa::{Feature, RegRange, Target, Wait};
use wavefence_machine::{BlockId, Cfg, Function, FunctionKind, InstId, Program};

use crate::classify::{self, Kind, Kinds};
use crate::rules::{self, Row, Unit};
use crate::search::{Context, Search};
use crate::{Erratum, Excuse, Grade, Mitigation, Rule, mitigation, sgprs};

/// An instruction that follows another too closely.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub rule: Rule,
    pub consumer: InstId,
    /// Absent where it is not known which of several it is.
    pub producer: Option<InstId>,
    pub register: Option<RegRange>,
    /// The distance that the two must keep.
    pub needed: u8,
    pub mitigation: Mitigation,
    pub grade: Grade,
    /// Why the grade is lower than the rule's.
    pub excuse: Option<Excuse>,
    pub erratum: Option<Erratum>,
}

/// What is taken to be true of a program, beyond what it holds.
#[derive(Clone, Copy, Default)]
pub struct Assumptions<'a> {
    /// It is being compiled, so all that lies around a shader or a fragment is known.
    pub is_compiled: bool,
    pub waits: &'a [AssumedWait],
    pub removed: &'a [InstId],
    /// The consumers whose violations will not be mitigated. Sorted.
    pub accepted: &'a [InstId],
    /// The least grave violations that will be mitigated.
    pub mitigates: Grade,
}

impl Assumptions<'_> {
    /// Compiled code obeys every rule.
    pub const COMPILED: Assumptions<'static> = Assumptions {
        is_compiled: true,
        waits: &[],
        removed: &[],
        accepted: &[],
        mitigates: Grade::Pedantic,
    };
}

/// A wait that will be made.
#[derive(Clone, Copy, Debug)]
pub struct AssumedWait {
    pub before: InstId,
    pub wait: Wait,
    /// It is an instruction of its own, and so a wait state. Otherwise it tightens one that is there.
    pub is_new: bool,
}

/// Keeps its memory from one program to the next.
#[derive(Debug, Default)]
pub struct HazardRecognizer {
    rows: Vec<&'static Row>,
    selection: Option<Selection>,
    /// By a hash of a consumer's kinds: those kinds, and the indices of the rows that they meet.
    rows_by_kinds: Vec<(Kinds, Vec<u16>)>,
    /// The kinds of instruction in all programs so far.
    present: Kinds,
    search: Search,
    sgprs: sgprs::Solver,
    /// In the order of their consumers.
    pub violations: Vec<Violation>,
    /// The removed instructions that lie between the two ends of a violation.
    pub still_needed: Vec<InstId>,
}

/// All that decides which rows may apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Selection {
    target: Target,
    present: Kinds,
    replays: bool,
}

/// The kinds of the last instruction, of the last two, and so on as far as most rows reach.
type Recent = [Kinds; 6];

/// A kernel has far fewer combinations of kinds than this.
const KINDS_KEPT: usize = 128;

impl Selection {
    fn admits(&self, row: &Row) -> bool {
        !row.producer.is_disjoint(self.present)
            && !row.consumer.is_disjoint(self.present)
            && (row.applies_to)(&self.target)
            && (self.replays || !row.needs_replay)
    }
}

impl HazardRecognizer {
    /// Fills [`HazardRecognizer::violations`] and [`HazardRecognizer::still_needed`].
    pub fn run(
        &mut self,
        program: &Program,
        cfg: &Cfg,
        order: &Order,
        assumptions: Assumptions,
    ) -> Result<(), TooComplex> {
        self.violations.clear();
        self.still_needed.clear();
        self.present |= self.search.start(program);
        for &id in assumptions.removed {
            self.search.infos[id].kinds = Kind::Absent.into();
        }
        self.search.inserted.reserve(assumptions.waits.len());
        for AssumedWait { before, wait, is_new } in assumptions.waits {
            if *before < program.end() {
                let inserted = self.search.insert(*before, classify::of_wait(wait), (*is_new).into());
                inserted.drained |= classify::drained_by(wait);
            }
        }
        let context = Context { program, cfg, order, target: &program.target, assumptions };
        for function in program.functions.iter().filter(|function| function.start < function.end) {
            self.select_rows(function, assumptions.is_compiled);
            self.check_function(function, &Context { target: &function.target, ..context })?;
        }
        if self.sgprs.run(&context, &self.search.infos, &mut self.violations) {
            mitigation::merge(&mut self.violations, assumptions.mitigates);
        }
        Ok(())
    }

    fn select_rows(&mut self, function: &Function, is_compiled: bool) {
        let target = function.target;
        // A code object must run in every XNACK mode that it does not rule out. Graphics has no XNACK.
        let is_code_object = match function.kind {
            FunctionKind::Kernel | FunctionKind::Callable => true,
            FunctionKind::Shader | FunctionKind::Fragment => is_compiled,
        };
        let replays = target.may_replay() && (is_code_object || target.has(Feature::Xnack));
        let selection = Selection { target, present: self.present, replays };
        if self.selection.replace(selection) != Some(selection) {
            self.rows.clear();
            self.rows.extend(rules::rows().filter(|row| selection.admits(row)));
            self.rows_by_kinds.iter_mut().for_each(|(kinds, _)| *kinds = Kinds::new());
            self.rows_by_kinds.resize(KINDS_KEPT, Default::default());
        }
    }

    fn check_function(&mut self, function: &Function, context: &Context) -> Result<(), TooComplex> {
        let consumers = self.rows.iter().fold(Kinds::new(), |kinds, row| kinds | row.consumer);
        let mut block = context.cfg.block_of(function.start);
        let mut recent = self.recent_before(block, context);
        for id in function.ids() {
            if context.cfg[block].end == id {
                block.0 += 1;
                recent = self.recent_before(block, context);
            }
            let kinds = self.search.infos[id].kinds;
            if !kinds.is_disjoint(consumers) {
                self.check_consumer(context, block, id, &recent)?;
            }
            recent = std::array::from_fn(|back| {
                kinds | back.checked_sub(1).map_or(Kinds::new(), |back| recent[back])
            });
        }
        Ok(())
    }

    /// Over all predecessors. What lies before a predecessor may be anything.
    fn recent_before(&self, block: BlockId, context: &Context) -> Recent {
        let mut recent = Recent::default();
        for from in context.order.predecessors(block).take_while(|_| !self.rows.is_empty()) {
            let (mut ids, mut kinds) = (context.cfg[from].ids(), Kinds::new());
            for seen in &mut recent {
                kinds |= ids.next_back().map_or(Kinds::all(), |id| self.search.infos[id].kinds);
                *seen |= kinds;
            }
        }
        recent
    }

    fn check_consumer(
        &mut self,
        context: &Context,
        block: BlockId,
        id: InstId,
        recent: &Recent,
    ) -> Result<(), TooComplex> {
        let kinds = self.search.infos[id].kinds;
        let slot = FxBuildHasher.hash_one(kinds) as usize % KINDS_KEPT;
        let (known, indices) = &mut self.rows_by_kinds[slot];
        if std::mem::replace(known, kinds) != kinds {
            indices.clear();
            indices.extend(
                (0..).zip(&self.rows).filter(|(_, row)| !kinds.is_disjoint(row.consumer)).map(|it| it.0),
            );
        }
        let block_start = context.cfg[block].start;
        for at in 0..indices.len() {
            let row = self.rows[usize::from(self.rows_by_kinds[slot].1[at])];
            if self.is_out_of_reach(row, recent, block_start, id) {
                continue;
            }
            let found = self.search.graded(context, row, block, id, &mut self.still_needed);
            self.search.check_effort()?;
            if let Some(violation) = found {
                self.record(violation, &context.assumptions);
            }
        }
        Ok(())
    }

    /// The common case: no producer lies within the row's distance.
    fn is_out_of_reach(&self, row: &Row, recent: &Recent, block_start: InstId, id: InstId) -> bool {
        let Unit::WaitStates = row.unit else { return false };
        let stops = row.producer | Kind::Absent;
        if let Some(kinds) = recent.get(usize::from(row.distance).wrapping_sub(1)) {
            return kinds.is_disjoint(stops);
        }
        let start = id.0.checked_sub(row.distance.into()).filter(|&start| start >= block_start.0);
        let is_harmless = |id| self.search.infos[InstId(id)].kinds.is_disjoint(stops);
        start.is_some_and(|start| (start..id.0).all(is_harmless))
    }

    /// Takes the mitigation as made where it will be, and merges it with another of its consumer's.
    fn record(&mut self, violation: Violation, assumptions: &Assumptions) {
        let Violation { consumer, mitigation, grade, .. } = violation;
        let is_made = assumptions.removed.is_empty()
            && assumptions.accepted.binary_search(&consumer).is_err()
            && grade <= assumptions.mitigates;
        if is_made {
            self.search.insert(consumer, mitigation.kinds(), mitigation.wait_states());
        }
        let combine = if is_made { Mitigation::followed_by } else { Mitigation::join };
        let siblings = self.violations.iter_mut().rev().take_while(|other| other.consumer == consumer);
        let merged = siblings
            .filter(|other| other.grade == grade || other.grade.max(grade) <= assumptions.mitigates)
            .find_map(|other| Some((combine(other.mitigation, mitigation)?, other)));
        match merged {
            Some((mitigation, other)) if is_made || mitigation != other.mitigation => {
                let graver = if other.grade < grade { other.clone() } else { violation };
                *other = Violation { mitigation, ..graver };
            }
            Some(_) => {}
            None => self.violations.push(violation),
        }
    }
}
