//! Judges the waits that a program has.
//!
//! The analysis runs under the best assumption, which gives the certain hazards. It then runs under
//! the worst with their waits added, and what is left is possible.

use std::collections::BTreeSet;
use std::ops::Range;

use wavefence_isa::{Class, Counter};
use wavefence_machine::{Block, Cfg, InstId, Program};

use crate::interpreter::{Buffers, Interpreter, Job, Observation};
use crate::lds::LdsFacts;
use crate::overlap::{Number, Visit};
use crate::queue::{Assume, Rules};
use crate::ranges::Ranges;
use crate::solve::Solver;
use crate::{Advice, Doubt, Gap, Hazard, Hint, InFlight, Slack, Workaround, flight, hints, lds, overlap};
use wavefence_dataflow::Order;
use wavefence_dataflow::{Sgprs, TooComplex, jumps, paths};
use wavefence_hazards::Violation;
use wavefence_hazards::{AssumedWait, Assumptions, Grade, HazardRecognizer};

/// How often paths are ruled out for the hazards that are left. The last time, every register is watched.
const MOST_REFINEMENTS: usize = 4;

/// A wait that is taken to stand before an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AddedWait {
    pub before: InstId,
    pub counter: Counter,
    pub count: u8,
}

/// What one run of the analysis finds, each list in the order of the program.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// At most one for each consumer and counter.
    pub hazards: Vec<Hazard>,
    /// Likewise. The analysis goes on as if these had no wait.
    pub pedantic: Vec<Hazard>,
    pub workarounds: Vec<(InstId, Workaround)>,
    pub gaps: Vec<(InstId, Gap)>,
    /// Each `s_waitcnt` on a target that has split its counters.
    pub legacy_waits: Vec<InstId>,
}

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// Its hazards have no doubt.
    pub certain: Findings,
    /// What is left once the certain hazards have their waits. Each has a doubt.
    pub possible: Vec<Hazard>,
    /// The fewest waits that cover both kinds.
    pub all: Findings,
    /// The wait states that the text lacks as it stands.
    pub violations: Vec<Violation>,
}

pub struct Checker<'p> {
    pub(crate) program: &'p Program,
    pub(crate) cfg: &'p Cfg,
    pub(crate) accepted: &'p [InstId],
    lds: &'p LdsFacts,
    /// Whether the pedantic hazards get their waits.
    is_pedantic: bool,
    /// Found only when some hazard may depend on them.
    ranges: Option<Ranges>,
    /// A graph with the calls followed, or without the paths that never run, and its order.
    refined: Option<(Cfg, Order)>,
    rules: Rules,
    buffers: Buffers,
    solver: Solver,
    recognizer: HazardRecognizer,
}

impl<'p> Checker<'p> {
    /// The hazards of the `accepted` instructions, which are sorted, are found and get no wait.
    pub fn new(program: &'p Program, cfg: &'p Cfg, accepted: &'p [InstId]) -> Checker<'p> {
        let mut solver = Solver::default();
        solver.order.compute(program, cfg);
        let rules = Rules::new(&program.target, Assume::Worst);
        Checker {
            program,
            cfg,
            accepted,
            lds: LdsFacts::NONE,
            is_pedantic: false,
            ranges: None,
            refined: None,
            rules,
            buffers: Buffers::default(),
            solver,
            recognizer: HazardRecognizer::default(),
        }
    }

    /// Settles the doubts about LDS addresses.
    pub fn with_lds(self, lds: &'p LdsFacts) -> Checker<'p> {
        Checker { lds, ..self }
    }

    #[inline(never)]
    pub fn verdict(&mut self) -> Result<Verdict, TooComplex> {
        let violations = self.violations(&[], Grade::Error)?;
        self.refined = jumps::follow(self.program, self.cfg).map(|graph| self.ordered(graph));
        let mut all = match self.findings(Assume::Worst, &[]) {
            // The calls are gaps then.
            Err(TooComplex) if self.refined.take().is_some() => self.findings(Assume::Worst, &[])?,
            all => all?,
        };
        if all.hazards.is_empty() && all.workarounds.is_empty() {
            return Ok(Verdict { certain: all.clone(), possible: Vec::new(), all, violations });
        }
        if !self.is_lds_settled() && self.follow_addresses() {
            all = self.findings(Assume::Worst, &[])?;
        }
        self.rule_out_paths(&mut all);
        let mut certain = self.findings(Assume::Best, &[])?;
        certain.hazards.iter_mut().for_each(|hazard| hazard.doubt = None);
        let unaccepted = certain.hazards.iter().filter(|hazard| !self.is_accepted(hazard.consumer));
        let added: Vec<_> = unaccepted
            .map(|it| AddedWait { before: it.consumer, counter: it.counter, count: it.count })
            .collect();
        let mut possible = if added.is_empty() {
            all.hazards.clone()
        } else {
            self.findings(Assume::Worst, &added)?.hazards
        };
        possible.retain(|hazard| certain.count_for(hazard).is_none_or(|count| hazard.count < count));
        for hazard in &mut possible {
            hazard.doubt.get_or_insert(Doubt::Earlier);
        }
        Ok(Verdict { certain, possible, all, violations })
    }

    /// The waits that can never block, and those that are stricter than their consumers need.
    /// `plain_lds` has the LDS accesses that no wave takes for a flag, sorted.
    #[inline(never)]
    pub fn hints(&mut self, plain_lds: &[InstId]) -> Result<Vec<Hint>, TooComplex> {
        self.follow_addresses();
        let unknown = Ranges::default();
        let ranges = self.ranges.as_ref().unwrap_or(&unknown);
        let job = Job { for_hints: true, ..Job::new(self.program, self.cfg, Assume::Worst, ranges) };
        let interpreter = &mut Interpreter::new(job, &mut self.rules, &mut self.buffers);
        let mut hints = hints::find(&mut self.solver, interpreter, plain_lds)?;
        // A wait that never blocks is still a wait state, and some mitigate a hazard.
        let is_idle = |hint: &Hint| matches!(hint.advice, Advice::Idle { .. });
        let removed: Vec<_> = hints.iter().filter(|hint| is_idle(hint)).map(|hint| hint.wait).collect();
        if !removed.is_empty() {
            self.recognizer.run(
                self.program,
                self.cfg,
                &self.solver.order,
                Assumptions { removed: &removed, ..Assumptions::default() },
            )?;
            self.recognizer.still_needed.sort_unstable();
            hints.retain(|hint| {
                !is_idle(hint) || self.recognizer.still_needed.binary_search(&hint.wait).is_err()
            });
        }
        Ok(hints)
    }

    /// What each wait is there for, and how much looser it could be. `plain_lds` is as for [`Checker::hints`].
    pub fn slacks(&mut self, plain_lds: &[InstId]) -> Result<Vec<Slack>, TooComplex> {
        self.follow_addresses();
        let unknown = Ranges::default();
        let ranges = self.ranges.as_ref().unwrap_or(&unknown);
        let job = Job { for_hints: true, ..Job::new(self.program, self.cfg, Assume::Worst, ranges) };
        hints::slacks(
            &mut self.solver,
            &mut Interpreter::new(job, &mut self.rules, &mut self.buffers),
            plain_lds,
        )
    }

    /// What may be in flight when these instructions are reached, and what they do to it.
    pub fn flight(&mut self, ids: Range<InstId>) -> Result<InFlight, TooComplex> {
        let unknown = Ranges::default();
        let job = Job::new(self.program, self.cfg, Assume::Worst, &unknown);
        let job = Job { for_hints: true, tracks_members: true, ..job };
        flight::at(ids, &mut self.solver, &mut Interpreter::new(job, &mut self.rules, &mut self.buffers))
    }

    /// What may be in flight at each of the `wanted` instructions, which are sorted.
    pub fn overlaps(&mut self, wanted: &[InstId], number: Number, visit: Visit) -> Result<(), TooComplex> {
        let unknown = Ranges::default();
        let job = Job::new(self.program, self.cfg, Assume::Worst, &unknown);
        let job = Job { for_hints: true, keeps_unseen: true, ..job };
        overlap::walk(
            wanted,
            number,
            visit,
            &mut self.solver,
            &mut Interpreter::new(job, &mut self.rules, &mut self.buffers),
        )
    }

    /// The wait states that are missing once these waits are made.
    pub fn violations(
        &mut self,
        waits: &[AssumedWait],
        mitigates: Grade,
    ) -> Result<Vec<Violation>, TooComplex> {
        let changes = Assumptions { waits, mitigates, accepted: self.accepted, ..Assumptions::default() };
        self.recognizer.run(self.program, self.cfg, &self.solver.order, changes)?;
        // The rest of the analysis can use its memory.
        Ok(std::mem::take(&mut self.recognizer).violations)
    }

    /// From now on, [`Checker::findings`] has the pedantic hazards among the others.
    pub fn become_pedantic(&mut self) {
        self.is_pedantic = true;
    }

    pub fn cfg(&self) -> &'p Cfg {
        self.cfg
    }

    pub fn is_accepted(&self, id: InstId) -> bool {
        self.accepted.binary_search(&id).is_ok()
    }

    /// `added` is sorted.
    pub fn findings(&mut self, assume: Assume, added: &[AddedWait]) -> Result<Findings, TooComplex> {
        let Some((graph, mut order)) = self.refined.take() else {
            return self.solve(self.cfg, assume, added);
        };
        std::mem::swap(&mut self.solver.order, &mut order);
        let findings = self.solve(&graph, assume, added);
        std::mem::swap(&mut self.solver.order, &mut order);
        self.refined = Some((graph, order));
        findings
    }

    fn solve(&mut self, graph: &Cfg, assume: Assume, added: &[AddedWait]) -> Result<Findings, TooComplex> {
        let (unknown, solver) = (Ranges::default(), &mut self.solver);
        let ranges = self.ranges.as_ref().unwrap_or(&unknown);
        let job = Job {
            graph,
            added,
            accepted: self.accepted,
            lds: self.lds,
            sets_pedantic_apart: !self.is_pedantic,
            ..Job::new(self.program, self.cfg, assume, ranges)
        };
        solver.solve(&mut Interpreter::new(job, &mut self.rules, &mut self.buffers))?;
        let mut findings = Findings::default();
        for (block, observation) in solver.observations(&self.buffers.observations) {
            match *observation {
                Observation::Hazard(ref need) => {
                    let hazard = Hazard {
                        path: need
                            .key
                            .map_or_else(|| need.hazard.path.clone(), |_| solver.trace(need, block, graph)),
                        ..need.hazard.clone()
                    };
                    findings.hazards.push(hazard);
                }
                Observation::Pedantic(ref need) => findings.pedantic.push(need.hazard.clone()),
                Observation::Workaround(id, workaround) => findings.workarounds.push((id, workaround)),
                Observation::Gap(id, gap) => findings.gaps.push((id, gap)),
                Observation::LegacyWait(id) => findings.legacy_waits.push(id),
                Observation::Request { .. } => {}
            }
        }
        for hazards in [&mut findings.hazards, &mut findings.pedantic] {
            hazards.sort_by_key(|hazard| (hazard.consumer, hazard.counter, hazard.count));
            hazards.dedup_by_key(|hazard| (hazard.consumer, hazard.counter));
        }
        findings.workarounds.sort_by_key(|&(id, _)| id);
        findings.workarounds.dedup_by_key(|&mut (id, _)| id);
        findings.gaps.sort_by_key(|&(id, _)| id);
        findings.gaps.dedup();
        Ok(findings)
    }

    fn ordered(&self, graph: Cfg) -> (Cfg, Order) {
        let mut order = Order::default();
        order.compute(self.program, &graph);
        (graph, order)
    }

    /// Refines the graph by the registers that are tested on the paths of the hazards, until no path has a new one.
    /// Then by those that guard the producers, which may never run.
    fn rule_out_paths(&mut self, all: &mut Findings) {
        let (mut watched, mut whole) = (0, None);
        for round in 1..=MOST_REFINEMENTS {
            let on_paths = self.tested_on_paths(&all.hazards);
            let is_last = on_paths & !watched == 0;
            let tested = if is_last { self.tested_by_guards(&all.hazards) } else { on_paths };
            if tested & !watched == 0 {
                return;
            }
            watched |= if round < MOST_REFINEMENTS { tested } else { Sgprs::MAX };
            let (graph, order) = match whole.as_ref().unwrap_or(&self.refined) {
                Some((graph, order)) => (graph, order),
                None => (self.cfg, &self.solver.order),
            };
            let Some(graph) = paths::feasible(self.program, graph, order, watched) else { continue };
            let before = self.refined.replace(self.ordered(graph));
            // More registers take more copies of a block, and past their limit less is known.
            let fewer = self.findings(Assume::Worst, &[]).ok();
            let Some(fewer) = fewer.filter(|it| !is_last || it.hazards.len() < all.hazards.len()) else {
                return self.refined = before;
            };
            *all = fewer;
            whole.get_or_insert(before);
        }
    }

    /// The registers that are tested by the branches that skip a producer.
    fn tested_by_guards(&self, hazards: &[Hazard]) -> Sgprs {
        let producers: BTreeSet<_> = hazards.iter().filter_map(|hazard| hazard.producer).collect();
        let skips_one = |block: &&Block| {
            let end = block.taken.map(|to| self.cfg[to].start).filter(|&end| end > block.end);
            end.is_some_and(|end| producers.range(block.end..end).next().is_some())
        };
        self.cfg
            .blocks
            .iter()
            .filter(skips_one)
            .fold(0, |all, block| all | paths::tested_by(self.program, block))
    }

    /// All registers, where a path is not known.
    fn tested_on_paths(&self, hazards: &[Hazard]) -> Sgprs {
        let cfg = self.cfg;
        let is_local = |hazard: &Hazard| {
            let start = cfg[cfg.block_of(hazard.consumer)].start;
            hazard.producer.is_some_and(|producer| (start..hazard.consumer).contains(&producer))
        };
        if hazards.iter().any(|hazard| !hazard.path.is_traced && !is_local(hazard)) {
            return Sgprs::MAX;
        }
        let branches = hazards.iter().flat_map(|hazard| &hazard.path.branches);
        let blocks: BTreeSet<_> = branches.map(|turn| cfg.block_of(turn.branch)).collect();
        blocks.into_iter().fold(0, |all, block| all | paths::tested_by(self.program, &cfg[block]))
    }

    /// Whether following the workgroup has left no doubt about any access to LDS.
    fn is_lds_settled(&self) -> bool {
        let is_access =
            |&id: &InstId| self.program.instruction(id).is_some_and(|it| lds::access(&it).is_some());
        let accesses = self.program.accesses(InstId(0)..self.program.end()).map(|row| row.0);
        accesses.filter(is_access).all(|id| self.lds.is_settled(id))
    }

    /// Finds the ranges of LDS if they can matter. Returns whether that tells anything new.
    fn follow_addresses(&mut self) -> bool {
        let program = self.program;
        let crosses_queues = |id| {
            program.instruction(id).is_some_and(|inst| {
                inst.form.is(Class::BarrierSignal)
                    || (!inst.form.is(Class::Ds) && lds::access(&inst).is_some())
            })
        };
        if self.ranges.is_some() || !program.ids().any(crosses_queues) {
            return false;
        }
        !self.ranges.insert(Ranges::new(program, self.cfg, &self.solver.order)).is_empty()
    }
}

impl Findings {
    /// The count that these findings ask for at the consumer and on the counter of a hazard.
    pub fn count_for(&self, hazard: &Hazard) -> Option<u8> {
        let key = |hazard: &Hazard| (hazard.consumer, hazard.counter);
        self.hazards.binary_search_by_key(&key(hazard), key).ok().map(|index| self.hazards[index].count)
    }
}
