//! The waits of compiled code, placed, merged and ordered as llc does it.

use std::ops::Range;

use enumset::EnumSet;
use wavefence_isa::{Counter, Target, Wait, WaitLine};
use wavefence_machine::{Cfg, InstId, Program};

use crate::interpreter::{Buffers, Interpreter, Job, Observation};
use crate::queue::{Assume, Rules};
use crate::ranges::Ranges;
use crate::scoreboard::{Follower, Held};
use crate::solve::Solver;
use crate::{Hazard, Marking, Path, Queue, Rule, Subject, Workaround};
use wavefence_dataflow::TooComplex;
use wavefence_hazards::{AssumedWait, Assumptions, HazardRecognizer};
use wavefence_hazards::{Erratum, Padding, Violation};

/// A wait that the memory model asks for. Its counters that have nothing pending are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub before: InstId,
    pub wait: Wait,
    /// Also wait for loads straight into LDS, as a release at workgroup scope must.
    pub lds_dma: bool,
    pub marking: Option<Marking>,
    /// The caller's own number for the reason.
    pub tag: u32,
}

/// All that must be added to a program.
#[derive(Debug, Default)]
pub struct Plan {
    /// In the order in which they are printed.
    pub insertions: Vec<Insertion>,
    /// In the order of the requests.
    pub dropped: Vec<Dropped>,
    causes: Vec<Cause>,
    /// Its waits have no causes.
    is_terse: bool,
}

/// One added instruction. It follows the labels of the instruction that it stands before. For a
/// shader that runs on into its epilog, that is one past the last.
#[derive(Clone, Debug)]
pub struct Insertion {
    pub before: InstId,
    pub addition: Addition,
    causes: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Addition {
    Wait(WaitLine),
    /// The instruction [`Workaround::instruction`].
    Workaround(Workaround),
    /// An `s_nop` or its kin. Its first cause is a [`Cause::Violation`].
    Padding(Padding),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// [`Hazard::explain`] words it. One with a [`Rule`] is given once, whatever its counters.
    Hazard(Hazard),
    /// `counters` are those of the request that this instruction waits on.
    Request {
        tag: u32,
        counters: EnumSet<Counter>,
    },
    Erratum(Erratum),
    /// [`Violation::explain`] words it.
    Violation(Violation),
}

/// The counters of a request on which nothing can be pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dropped {
    pub tag: u32,
    pub counters: EnumSet<Counter>,
    /// Whether nothing is left of the request.
    pub is_whole: bool,
}

/// Keeps its memory from one program to the next.
#[derive(Debug)]
pub struct Inserter {
    rules: Rules,
    buffers: Buffers,
    solver: Solver,
    recognizer: HazardRecognizer,
    /// The waits of the plan, as the hazard recognizer takes them.
    waits: Vec<AssumedWait>,
    requests: Vec<Request>,
    /// For each request, what was kept of it on its first visit and on its last.
    outcomes: Vec<Outcome>,
    plan: Plan,
}

#[derive(Clone, Copy, Debug, Default)]
struct Outcome {
    first: Option<EnumSet<Counter>>,
    kept: EnumSet<Counter>,
}

/// One counter's wait before one instruction, and why.
struct Part {
    counter: Counter,
    count: u8,
    cause: Cause,
    erratum: Option<Erratum>,
}

/// The order in which llc's memory legalizer writes its waits.
const REQUEST_ORDER: [Counter; 9] = {
    use Counter::*;
    [Vm, Lgkm, Vs, Bvh, Sample, Load, Store, Ds, X]
};

impl Plan {
    pub fn causes(&self, insertion: &Insertion) -> &[Cause] {
        &self.causes[insertion.causes.clone()]
    }

    /// The bytes that are added after one instruction and before another. A literal that counts from
    /// an `s_getpc_b64` needs this much more in its addend.
    pub fn bytes_between(&self, from: InstId, to: InstId) -> u32 {
        let up_to = |id| self.insertions.partition_point(|insertion| insertion.before <= id);
        4 * (up_to(to) - up_to(from)) as u32
    }
}

impl Addition {
    /// Appends it as llc prints it, with no indentation.
    pub fn write(&self, out: &mut String, target: &Target) {
        match self {
            Addition::Wait(line) => line.write(out, target),
            Addition::Padding(pad) => pad.write(out, target),
            Addition::Workaround(workaround) => out.push_str(workaround.instruction()),
        }
    }

    pub fn text(&self, target: &Target) -> String {
        let mut text = String::new();
        self.write(&mut text, target);
        text
    }
}

impl Inserter {
    pub fn new(target: &Target) -> Inserter {
        Inserter {
            rules: Rules::new(target, Assume::Compiler),
            buffers: Buffers::default(),
            solver: Solver::default(),
            recognizer: HazardRecognizer::default(),
            waits: Vec::new(),
            requests: Vec::new(),
            outcomes: Vec::new(),
            plan: Plan::default(),
        }
    }

    /// For a caller that gives no reasons. Its plans lack the causes of their waits.
    pub fn terse(target: &Target) -> Inserter {
        Inserter { plan: Plan { is_terse: true, ..Plan::default() }, ..Inserter::new(target) }
    }

    /// The waits and wait states that all functions of a program need. Those that it has already are
    /// taken into account. The requests may come in any order.
    #[inline(never)]
    pub fn run(&mut self, program: &Program, requests: &[Request]) -> Result<&Plan, TooComplex> {
        let cfg = &Cfg::new(program);
        self.requests.clear();
        self.requests.extend(requests);
        self.requests.sort_by_key(|request| request.before);
        let (ranges, requests) = (&Ranges::default(), &self.requests[..]);
        let has_marks = requests.iter().any(|request| request.marking.is_some());
        let job = Job { requests, has_marks, ..Job::new(program, cfg, Assume::Compiler, ranges) };
        // About every fourth instruction needs a wait.
        self.buffers.observations.clear();
        self.buffers.observations.reserve(program.len() / 3 + 2 * requests.len());
        self.solver.order.compute(program, cfg);
        self.solver.solve(&mut Interpreter::new(job, &mut self.rules, &mut self.buffers))?;
        self.note_first_visits();
        self.make_plan(program, cfg);
        self.add_wait_states(program, cfg)?;
        Ok(&self.plan)
    }

    fn add_wait_states(&mut self, program: &Program, cfg: &Cfg) -> Result<(), TooComplex> {
        let Inserter { solver, recognizer, waits, plan, .. } = self;
        waits.clear();
        waits.extend(plan.insertions.iter().filter_map(|insertion| match &insertion.addition {
            Addition::Wait(line) => {
                Some(AssumedWait { before: insertion.before, wait: line.covers, is_new: true })
            }
            Addition::Workaround(_) | Addition::Padding(_) => None,
        }));
        recognizer.run(program, cfg, &solver.order, Assumptions { waits, ..Assumptions::COMPILED })?;
        if recognizer.violations.is_empty() {
            return Ok(());
        }
        for violation in recognizer.violations.drain(..) {
            let (before, first) = (violation.consumer, plan.causes.len());
            let pads = violation.mitigation.instructions(program.target_at(before)).map(Addition::Padding);
            let erratum = violation.erratum.map(Cause::Erratum);
            plan.causes.extend([Cause::Violation(violation)].into_iter().chain(erratum));
            let causes = first..plan.causes.len();
            plan.insertions.extend(pads.map(|addition| Insertion {
                before,
                addition,
                causes: causes.clone(),
            }));
        }
        plan.insertions.sort_by_key(|insertion| insertion.before);
        Ok(())
    }

    fn note_first_visits(&mut self) {
        self.outcomes.clear();
        self.outcomes.resize(self.requests.len(), Outcome::default());
        for observation in &self.buffers.observations {
            if let Observation::Request { index, kept, for_translation: false, .. } = observation {
                self.outcomes[*index as usize].first.get_or_insert(kept.counters());
            }
        }
    }

    fn make_plan(&mut self, program: &Program, cfg: &Cfg) {
        let Inserter { buffers, solver, requests, outcomes, plan, .. } = self;
        plan.insertions.clear();
        plan.dropped.clear();
        plan.causes.clear();
        plan.insertions.reserve(buffers.observations.len());
        plan.causes.reserve(if plan.is_terse { 0 } else { buffers.observations.len() });
        let mut parts = Vec::new();
        let mut current = InstId(0);
        for (block, observation) in solver.observations(&buffers.observations) {
            let here = match observation {
                Observation::Hazard(need) => need.hazard.consumer,
                Observation::Request { index, .. } => requests[*index as usize].before,
                Observation::Workaround(id, _) => *id,
                Observation::Pedantic(_) | Observation::Gap(..) | Observation::LegacyWait(_) => continue,
            };
            if here != current || matches!(observation, Observation::Workaround(..)) {
                plan.add_waits(current, &mut parts, program.target_at(current));
                current = here;
            }
            match observation {
                Observation::Hazard(need) => {
                    let path = if plan.is_terse { Path::default() } else { solver.trace(need, block, cfg) };
                    let hazard = Hazard { path, doubt: None, ..need.hazard };
                    let is_miscounted =
                        need.followers.contains(Follower::GlobalDma) && hazard.disorder.is_none();
                    let erratum = is_miscounted.then_some(Erratum::DmaCountedAsLds);
                    parts.push(Part {
                        counter: hazard.counter,
                        count: hazard.count,
                        cause: Cause::Hazard(hazard),
                        erratum,
                    });
                }
                &Observation::Request { index, ref kept, for_write_back_alone, for_translation } => {
                    let (tag, outcome) = (requests[index as usize].tag, &mut outcomes[index as usize]);
                    outcome.kept |= kept.counters();
                    for (counter, count) in kept.iter() {
                        let erratum = if for_write_back_alone && counter == Counter::Vm {
                            Some(Erratum::WriteBackNotCounted)
                        } else {
                            let is_late = !for_translation
                                && requests[index as usize].marking.is_none()
                                && outcome.first.is_some_and(|first| !first.contains(counter));
                            is_late.then_some(Erratum::LoopCarriedFence)
                        };
                        parts.push(Part {
                            counter,
                            count,
                            cause: Cause::Request { tag, counters: counter.into() },
                            erratum,
                        });
                    }
                }
                &Observation::Workaround(before, workaround) => {
                    plan.insertions.push(Insertion {
                        before,
                        addition: Addition::Workaround(workaround),
                        causes: 0..0,
                    });
                }
                Observation::Pedantic(_) | Observation::Gap(..) | Observation::LegacyWait(_) => {}
            }
        }
        plan.add_waits(current, &mut parts, program.target_at(current));
        for (request, outcome) in requests.iter().zip(outcomes) {
            let counters = request.wait.counters() - outcome.kept;
            if !counters.is_empty() {
                plan.dropped.push(Dropped { tag: request.tag, counters, is_whole: outcome.kept.is_empty() });
            }
        }
    }
}

impl Plan {
    /// Merges the parts before one instruction into instructions.
    fn add_waits(&mut self, before: InstId, parts: &mut Vec<Part>, target: &Target) {
        let is_entry = |part: &Part| rule_of(&part.cause) == Some(Rule::FunctionEntry);
        // The drain at a function's entry stands by itself, before all else.
        let entry_len = parts.iter().take_while(|part| is_entry(part)).count();
        for parts in [&parts[..entry_len], &parts[entry_len..]].into_iter().filter(|parts| !parts.is_empty())
        {
            let (mut wait, mut requested) = (Wait::default(), EnumSet::new());
            for part in parts {
                wait.tighten(part.counter, part.count);
                if matches!(part.cause, Cause::Request { .. }) {
                    requested |= part.counter;
                }
            }
            let mut lines = wait.lines(target);
            // llc keeps the legalizer's instructions where they are, and appends those that it makes.
            lines.sort_by_key(|line| {
                let covered = line.covers.counters();
                let is_made = covered.len() > 1 && covered.contains(Counter::Ds);
                let is_requested = |&counter: &Counter| !is_made && (covered & requested).contains(counter);
                REQUEST_ORDER.iter().position(is_requested).unwrap_or(REQUEST_ORDER.len())
            });
            for line in lines {
                let causes = if self.is_terse { 0..0 } else { self.add_causes(&line.covers, parts) };
                self.insertions.push(Insertion { before, addition: Addition::Wait(line), causes });
            }
        }
        parts.clear();
    }

    fn add_causes(&mut self, covers: &Wait, parts: &[Part]) -> Range<usize> {
        let first = self.causes.len();
        let deciding = parts.iter().filter(|part| covers.get(part.counter) == Some(part.count));
        for part in deciding.clone() {
            let is_merged = self.causes[first..].iter_mut().any(|cause| match (cause, &part.cause) {
                (Cause::Request { tag, counters }, Cause::Request { tag: same, .. }) if tag == same => {
                    *counters |= part.counter;
                    true
                }
                (cause, other) => rule_of(cause).is_some() && rule_of(cause) == rule_of(other),
            });
            if !is_merged {
                self.causes.push(part.cause.clone());
            }
        }
        // llc is wrong about a counter only if it is wrong about every reason for it.
        for part in deciding.clone() {
            let is_unanimous =
                deciding.clone().all(|other| other.counter != part.counter || other.erratum.is_some());
            if let Some(cause) = part.erratum.filter(|_| is_unanimous).map(Cause::Erratum)
                && !self.causes[first..].contains(&cause)
            {
                self.causes.push(cause);
            }
        }
        first..self.causes.len()
    }
}

fn rule_of(cause: &Cause) -> Option<Rule> {
    if let Cause::Hazard(Hazard { subject: Subject::Rule(rule), .. }) = cause { Some(*rule) } else { None }
}

impl Interpreter<'_> {
    /// Does the part of some requests that is on `counters`, where something is pending there.
    pub fn apply_requests(&mut self, requests: Range<usize>, counters: EnumSet<Counter>) {
        if requests.is_empty() {
            return;
        }
        let mut all = Wait::default();
        for index in requests {
            let request = &self.job.requests[index];
            let marking = request.marking.filter(|_| counters != Counter::X);
            let mut kept = marking.map_or(Wait::default(), |marking| self.follow_marking(marking));
            let state = &self.buffers.state;
            for (counter, count) in request.wait.iter() {
                if counters.contains(counter) && state.summary.is_busy(counter, self.rules) {
                    kept.tighten(counter, count);
                }
            }
            let loads = self.rules.counter[Queue::Vector];
            if request.lds_dma && counters.contains(loads) {
                for copy in state.entries.iter().filter(|entry| entry.key.held == Held::LdsWrite) {
                    kept.tighten(loads, state.summary.count_for(copy, self.rules));
                }
            }
            all.merge(&kept);
            self.observe(Observation::Request {
                index: index as u32,
                kept,
                for_write_back_alone: state.summary.busy & self.rules.queues[loads] == Queue::WriteBack,
                for_translation: counters == Counter::X,
            });
        }
        all.iter().for_each(|(counter, count)| self.wait(counter, count));
    }
}
