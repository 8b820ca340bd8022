//! Chooses launches, until each branch of the slice has gone both ways and each loop has ended after each few trips.
//!
//! A launch records the branches that its inputs decided. For a way that no launch has gone yet, the search changes one
//! input at a time in the recorded expressions, and keeps the value that turns that branch and the fewest before it.
//! Round numbers are tried first, since kernels often rely on sizes that are multiples of a tile.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_machine::InstId;

use crate::eval::expression::{Expression, Result};
use crate::eval::{self, Decision, Evaluated, Job, Tables};
use crate::kernel::Kernel;
use crate::kernel::graph::NodeId;
use crate::launch::{Environment, Input, Launch};
use crate::lower::code::Code;
use crate::trace::Run;
use crate::{Obstacle, limits};

/// How many launches may try for one goal.
const MOST_ATTEMPTS: u8 = 3;
/// Past so many turned branches the recorded expressions say little.
const MOST_TURNS: usize = 4;
/// The constants of the code that are tried as one input's value.
const MOST_CONSTANTS: usize = 12;
const MOST_GROUP_ID: u32 = 0xffff;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Goal {
    node: NodeId,
    trip: u32,
    taken: bool,
}

struct Planned {
    launch: Launch,
    goal: Option<Goal>,
    trips: u32,
}

/// The best way to a goal so far.
#[derive(Clone, Copy)]
struct Proposal {
    turns: usize,
    input: Input,
    value: u32,
}

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub kernel: &'a Kernel,
    pub code: &'a Code,
    pub environment: &'a Environment,
}

#[derive(Default)]
pub struct Search {
    planned: VecDeque<Planned>,
    tried: FxHashSet<Launch>,
    /// The waves of the first planned launch that have run.
    waves: Vec<Evaluated>,
    covered: FxHashSet<Goal>,
    attempts: FxHashMap<Goal, u8>,
    varied: FxHashSet<InstId>,
    accesses: usize,
    effort: u64,
    was_patient: bool,
    /// It only repeats the launches that it was given.
    pub is_replay: bool,
    pub runs: Vec<Run>,
    /// The accesses that some lane has made.
    pub reached: FxHashSet<InstId>,
    /// The branches that data has decided.
    pub data_dependent: FxHashSet<NodeId>,
    /// Whether it stopped at a limit, with launches left to try.
    pub is_cut_short: bool,
}

impl Subject<'_> {
    pub fn evaluate(&self, launch: &Launch, trips: u32, tables: &mut Tables, wave: u32) -> Evaluated {
        let Subject { kernel, code, environment } = *self;
        eval::evaluate(Job { kernel, code, environment, launch, trips, accesses: usize::MAX }, tables, wave)
    }

    fn goal(&self, decision: &Decision, taken: bool) -> Goal {
        let Kernel { loops, graph, .. } = self.kernel;
        let most = match loops.exits_if_taken(graph, decision.node) {
            None => 2,
            Some(_) if loops.is_in_outer(decision.node) => limits::EXPLORED_TRIPS / 2,
            Some(_) => limits::EXPLORED_TRIPS,
        };
        Goal { node: decision.node, taken, trip: decision.trip.min(most) }
    }
}

/// The first launch gives every work-item something to do.
pub fn first_launch(environment: &Environment) -> Launch {
    Launch { default: environment.size.items().next_power_of_two().max(256), values: Vec::new() }
}

impl Search {
    pub fn new(environment: &Environment) -> Search {
        let mut search = Search::default();
        search.plan(first_launch(environment), None);
        search
    }

    /// Tries whether findings hold in another shape too.
    pub fn replay<'a>(witnesses: impl Iterator<Item = &'a Launch>) -> Search {
        let mut search = Search::default();
        witnesses.for_each(|launch| search.plan(launch.clone(), None));
        Search { is_replay: true, was_patient: true, ..search }
    }

    /// The first place past which no launch can be followed. A launch that runs too long is no obstacle if another ends.
    pub fn stop(&self) -> Option<(InstId, Obstacle)> {
        let stop_of = |run: &Run| run.waves.iter().find_map(|wave| wave.stop);
        let mut stops = self.runs.iter().filter_map(stop_of);
        let none_ends = self.runs.iter().all(|run| stop_of(run).is_some());
        stops
            .clone()
            .find(|stop| !matches!(stop.1, Obstacle::Trips | Obstacle::Work))
            .or(stops.next().filter(|_| none_ends))
    }

    fn plan(&mut self, launch: Launch, goal: Option<Goal>) {
        if !self.is_replay && self.tried.insert(launch.clone()) {
            self.planned.push_back(Planned { launch, goal, trips: limits::TRIPS });
        }
    }

    /// Runs one wave. Returns false if there was nothing left to do. `wanted` are the kernel's accesses.
    pub fn step(&mut self, subject: Subject, tables: &mut Tables, wanted: &[InstId]) -> bool {
        if self.waves.is_empty() && !self.choose(wanted) {
            return false;
        }
        let (before, Planned { launch, trips, .. }) = (tables.vectors.effort, &self.planned[0]);
        self.waves.push(subject.evaluate(launch, *trips, tables, self.waves.len() as u32));
        if self.waves.len() as u32 == subject.environment.waves() {
            self.finish_launch(subject, &mut tables.vectors.effort);
        }
        self.effort += tables.vectors.effort - before;
        true
    }

    /// Brings the next launch to the front of the plan, if there is one.
    fn choose(&mut self, wanted: &[InstId]) -> bool {
        while self
            .planned
            .pop_front_if(|it| it.goal.is_some_and(|goal| self.covered.contains(&goal)))
            .is_some()
        {}
        if self.planned.is_empty() && !self.was_patient && wanted.iter().any(|id| !self.reached.contains(id))
        {
            self.was_patient = true;
            let is_cut =
                |run: &&Run| run.waves.iter().any(|wave| matches!(wave.stop, Some((_, Obstacle::Trips))));
            let again =
                |run: &Run| Planned { launch: run.launch.clone(), goal: None, trips: limits::PATIENT_TRIPS };
            self.planned.extend(self.runs.iter().filter(is_cut).take(2).map(again));
        }
        let is_spent = self.effort > limits::SEARCH_EFFORT
            || self.runs.len() >= limits::LAUNCHES
            || self.accesses > limits::ACCESSES;
        self.is_cut_short = is_spent && !self.planned.is_empty();
        !is_spent && !self.planned.is_empty()
    }

    fn finish_launch(&mut self, subject: Subject, effort: &mut u64) {
        let (waves, Some(Planned { launch, trips, .. })) =
            (std::mem::take(&mut self.waves), self.planned.pop_front())
        else {
            return;
        };
        let (covered, mut inputs) = (self.covered.len(), Vec::new());
        for wave in &waves {
            self.covered.extend(wave.decisions.iter().map(|decision| subject.goal(decision, decision.taken)));
            self.data_dependent
                .extend(wave.decisions.iter().filter(|it| it.depends_on_data).map(|it| it.node));
            self.reached.extend(
                wave.trace.accesses.iter().map(|access| access.inst).chain(wave.idle.iter().copied()),
            );
            self.accesses += wave.trace.accesses.len();
            let tested = wave.decisions.iter().flat_map(|decision| decision.tested.map(|half| half.term));
            let cone = wave.expressions.cone(tested.chain(wave.addresses.iter().copied()));
            inputs.extend(wave.expressions.inputs_in(&cone).map(|row| row.1));
        }
        inputs.sort_unstable();
        inputs.dedup();
        let is_seed = launch.values.is_empty();
        if is_seed && inputs.iter().any(|input| !matches!(input, Input::Result(_) | Input::GroupId(_))) {
            self.plan(Launch { default: 1, values: Vec::new() }, None);
        }
        if !self.is_replay && (is_seed || self.covered.len() > covered) {
            let mut asked = FxHashSet::default();
            waves.iter().for_each(|wave| self.propose(subject, &launch, wave, &mut asked, effort));
        }
        let alternatives = waves[0].alternatives.iter().filter(|row| !self.varied.contains(&row.0));
        for (inst, input, value) in alternatives.copied().collect::<Vec<_>>() {
            self.varied.insert(inst);
            self.plan(launch.with(input, value), None);
        }
        let readers =
            waves.iter().flat_map(|wave| &wave.readers).filter(|row| inputs.binary_search(&row.0).is_ok());
        let (readers, waves) =
            (readers.copied().collect(), waves.into_iter().map(|wave| wave.trace).collect());
        self.runs.push(Run { launch, trips, waves, inputs, readers });
    }

    /// Plans launches for the ways that a wave did not go. `asked` has the goals that its launch has been asked for.
    fn propose(
        &mut self,
        subject: Subject,
        launch: &Launch,
        wave: &Evaluated,
        asked: &mut FxHashSet<Goal>,
        effort: &mut u64,
    ) {
        let mut open = |decision: &Decision| {
            let goal = subject.goal(decision, !decision.taken);
            let is_open = !self.covered.contains(&goal)
                && self.attempts.get(&goal).is_none_or(|&it| it < MOST_ATTEMPTS);
            (is_open && asked.insert(goal)).then_some(goal)
        };
        let goals: Vec<_> = wave.decisions.iter().map(&mut open).collect();
        let Some(last) = goals.iter().rposition(Option::is_some) else { return };
        let (decisions, expressions) = (&wave.decisions[..=last], &wave.expressions);
        let terms = |decision: &Decision| decision.tested.map(|half| half.term);
        let wanted = decisions.iter().zip(&goals).filter(|row| row.1.is_some());
        let (cone, wanted) = (
            expressions.cone(decisions.iter().flat_map(terms)),
            expressions.cone(wanted.flat_map(|row| terms(row.0))),
        );
        let mut best = FxHashMap::<Goal, Proposal>::default();
        let mut changed = vec![None; cone.last().map_or(0, |last| last + 1)];
        for (index, input) in expressions.inputs_in(&wanted) {
            let dependents = expressions.dependents(&cone, index);
            let depends = |decision: &Decision| {
                terms(decision)
                    .iter()
                    .filter_map(|term| term.index())
                    .any(|it| dependents.binary_search(&it).is_ok())
            };
            let mut affected: Vec<_> = decisions.iter().zip(&goals).filter(|row| depends(row.0)).collect();
            affected.truncate(affected.iter().rposition(|row| row.1.is_some()).map_or(0, |last| last + 1));
            let mut trial = Trial {
                subject,
                expressions: &expressions.all,
                dependents: &dependents,
                changed: &mut changed,
            };
            let candidates =
                candidates(&expressions.all, &dependents, subject.environment.value(launch, input));
            for value in candidates
                .into_iter()
                .filter(|&value| !matches!(input, Input::GroupId(_)) || value <= MOST_GROUP_ID)
            {
                let is_settled = |goal: &Goal| best.get(goal).is_some_and(|it: &Proposal| it.turns == 0);
                let Some(last) =
                    affected.iter().rposition(|row| row.1.is_some_and(|goal| !is_settled(&goal)))
                else {
                    break;
                };
                *effort += trial.run(value, &affected[..=last], |goal, turns| {
                    let proposal = Proposal { turns, input, value };
                    let old = best.entry(goal).or_insert(proposal);
                    *old = if turns < old.turns { proposal } else { *old };
                });
            }
            dependents.iter().for_each(|&index| changed[index] = None);
            *effort += cone.len() as u64 / 4;
        }
        for &goal in goals.iter().flatten() {
            *self.attempts.entry(goal).or_default() += 1;
            if let Some(proposal) = best.get(&goal) {
                self.plan(launch.with(proposal.input, proposal.value), Some(goal));
            }
        }
    }
}

/// The expressions that depend on one input.
struct Trial<'a> {
    subject: Subject<'a>,
    expressions: &'a [Expression],
    dependents: &'a [usize],
    changed: &'a mut [Option<Result>],
}

impl Trial<'_> {
    /// Calls `found` for each goal that a value turns to, with the number of branches that it turns before. Returns the
    /// effort.
    fn run(
        &mut self,
        value: u32,
        decisions: &[(&Decision, &Option<Goal>)],
        mut found: impl FnMut(Goal, usize),
    ) -> u64 {
        let (mut done, mut turns) = (0, 0);
        for (decision, goal) in decisions {
            let last = decision.tested.iter().filter_map(|half| half.term.index()).max();
            while let Some(&index) = self.dependents.get(done).filter(|&&index| Some(index) <= last) {
                self.changed[index] =
                    Some(self.expressions[index].evaluate(&self.subject.code.alus, value, self.changed));
                done += 1;
            }
            let is_zero = |values: [u32; 2]| values == [0, 0];
            if is_zero(decision.tested.map(|half| half.value(self.changed)))
                != is_zero(decision.tested.map(|half| half.bits))
            {
                goal.iter().for_each(|&goal| found(goal, turns));
                turns += 1;
                if turns == MOST_TURNS {
                    break;
                }
            }
        }
        1 + done as u64
    }
}

/// The values to try for an input, likeliest first.
fn candidates(expressions: &[Expression], dependents: &[usize], current: u32) -> Vec<u32> {
    let round = [1, 3, 5, 7, 9, 11, 13, 15]
        .into_iter()
        .flat_map(|odd| (0..if odd < 8 { 13 } else { 9 }).map(move |shift| odd << shift));
    let operands = dependents.iter().flat_map(|&index| expressions[index].operands());
    let mut constants = Vec::new();
    for bits in operands.filter(|it| !it.term.is_some() && it.bits > 16).map(|it| it.bits) {
        if constants.len() < MOST_CONSTANTS && !constants.contains(&bits) {
            constants.push(bits);
        }
    }
    let near = constants
        .into_iter()
        .chain([current])
        .flat_map(|it: u32| [it, it.wrapping_add(1), it.wrapping_sub(1)]);
    let flags = [16, 20, 24, 28, 30, 31].map(|bit| current | 1 << bit);
    round
        .chain([0])
        .chain(near)
        .chain([1.0f32.to_bits(), u32::MAX])
        .chain(flags)
        .filter(|&value| value != current)
        .collect()
}
