//! Chooses launches, until each branch of the slice has gone both ways and each loop has ended after each of
//! its first trips that does not just repeat an earlier one.
//!
//! A launch records the branches that its inputs decided. For a way that no launch has gone yet, the search changes one
//! input at a time in the recorded expressions, and keeps the value that turns that branch and the fewest before it.
//! Round numbers are tried first, since kernels often rely on sizes that are multiples of a tile.

pub mod trial;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_isa::operation::low_bits;
use wavefence_machine::InstId;

use crate::eval::value::ones;
use crate::eval::{self, Decision, Evaluated, Job, Tables};
use crate::kernel::Kernel;
use crate::kernel::graph::NodeId;
use crate::launch::{Environment, Input, Launch};
use crate::lower::code::{Code, Op, OpKind};
use crate::trace::{Access, AddressKind, Run};
use crate::{AccessKind, Obstacle, limits};

/// How many launches may try for one goal.
const MOST_ATTEMPTS: u8 = 3;
/// Past so many turned branches the recorded expressions say little.
const MOST_TURNS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Goal {
    node: NodeId,
    trip: u32,
    taken: bool,
    after: Option<(NodeId, u32)>,
    masks: Option<InstId>,
}

/// How finely goals are told apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    /// A trip that repeats an earlier one is no new goal.
    Usual,
    /// Each trip of a loop with a counter is one, and so is each later branch after each of those. These are tried
    /// last, and only while some access has not been reached.
    Fine,
}

struct Planned {
    launch: Launch,
    goal: Option<Goal>,
    trips: u32,
    /// The wave that is to reach the goal. It runs first, and the others only if it does something new.
    scout: u32,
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
    /// The launches that have yet to be asked for goals of [`Detail::Fine`], with their waves but for the traces.
    unrefined: VecDeque<(Launch, Vec<Evaluated>)>,
    /// For those goals.
    deferred: VecDeque<(Launch, (Goal, u32))>,
    tried: FxHashSet<Launch>,
    /// The waves of the first planned launch that have run.
    waves: Vec<Evaluated>,
    covered: FxHashSet<Goal>,
    attempts: FxHashMap<Goal, u8>,
    varied: FxHashSet<InstId>,
    fixed_ways: FxHashSet<(NodeId, bool)>,
    accesses: usize,
    effort: u64,
    was_patient: bool,
    has_data_address: bool,
    /// It only repeats the launches that it was given.
    pub is_replay: bool,
    pub runs: Vec<Run>,
    /// The accesses that some lane has made.
    pub reached: FxHashSet<InstId>,
    /// The writes that some inputs move past the kernel's LDS.
    pub overflowing: FxHashSet<InstId>,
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

    fn goal(&self, decision: &Decision, taken: bool, detail: Detail) -> Goal {
        let (Kernel { loops, graph, .. }, Decision { node, trip, after, masks, .. }) =
            (self.kernel, *decision);
        let most = limits::EXPLORED_TRIPS >> u32::from(loops.is_in_outer(node));
        let after = after.filter(|it| detail == Detail::Fine && trip.number == 0 && it.1 <= most);
        let trip = match loops.exits_if_taken(graph, node) {
            None => trip.number.min(2),
            Some(exits) if exits != taken && trip.may_change => trip.number.min(most),
            Some(_) if detail == Detail::Fine && trip.counts => trip.number.min(most),
            Some(_) => trip.repeats.min(most),
        };
        Goal { node, taken, trip, after, masks }
    }

    fn goals_of<'a>(&'a self, wave: &'a Evaluated) -> impl Iterator<Item = Goal> {
        let details = |it| [Detail::Usual, Detail::Fine].map(|detail| self.goal(it, it.taken, detail));
        wave.decisions.iter().flat_map(details)
    }

    /// The headers of the loops that hold an access which is not among these.
    fn loops_beyond(&self, reached: &FxHashSet<InstId>) -> FxHashSet<NodeId> {
        let Subject { kernel: Kernel { graph, loops, .. }, code, .. } = self;
        let is_unreached = |op: &Op| matches!(op.kind, OpKind::Access(_)) && !reached.contains(&op.inst);
        let nodes = graph.live().filter(|&id| {
            loops.innermost(id).is_some()
                && code.ops[code.nodes[id as usize].ops.clone()].iter().any(is_unreached)
        });
        nodes.flat_map(|id| loops.around(id)).collect()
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

    fn plan(&mut self, launch: Launch, aim: Option<(Goal, u32)>) {
        if !self.is_replay && self.tried.insert(launch.clone()) {
            let (goal, scout) = aim.unzip();
            self.planned.push_back(Planned { launch, goal, trips: limits::TRIPS, scout: scout.unwrap_or(0) });
        }
    }

    /// Runs one wave. Returns false if there was nothing left to do. `wanted` are the kernel's accesses.
    pub fn step(&mut self, subject: Subject, tables: &mut Tables, wanted: &[InstId]) -> bool {
        if self.waves.is_empty() && !self.choose(subject, tables, wanted) {
            return false;
        }
        let (before, &Planned { ref launch, goal, trips, scout }) = (tables.vectors.effort, &self.planned[0]);
        let (count, done) = (subject.environment.waves(), self.waves.len() as u32);
        let wave = subject.evaluate(launch, trips, tables, (scout + done) % count);
        if done == 0 && goal.is_some() && subject.goals_of(&wave).all(|goal| self.covered.contains(&goal)) {
            self.planned.pop_front();
        } else {
            self.waves.push(wave);
        }
        if self.waves.len() as u32 == count {
            self.waves.rotate_right(scout as usize);
            self.finish_launch(subject, tables, wanted);
        }
        self.effort += tables.vectors.effort - before;
        true
    }

    /// Brings the next launch to the front of the plan, if there is one.
    fn choose(&mut self, subject: Subject, tables: &mut Tables, wanted: &[InstId]) -> bool {
        while self
            .planned
            .pop_front_if(|it| it.goal.is_some_and(|goal| self.covered.contains(&goal)))
            .is_some()
        {}
        let has_reached_all = self.reached.len() == wanted.len();
        while self.planned.is_empty() && !has_reached_all {
            match self.deferred.pop_front() {
                Some((_, (goal, _))) if self.covered.contains(&goal) => {}
                Some((launch, aim)) => self.plan(launch, Some(aim)),
                None => {
                    let Some((launch, waves)) = self.unrefined.pop_front() else { break };
                    let before = tables.vectors.effort;
                    self.propose(subject, (&launch, &waves), Detail::Fine, tables);
                    self.effort += tables.vectors.effort - before;
                }
            }
        }
        if self.planned.is_empty() && !std::mem::replace(&mut self.was_patient, true) {
            self.plan_longer_launches(subject, has_reached_all);
        }
        let most_effort = match (self.has_data_address, has_reached_all) {
            (false, _) => limits::SEARCH_EFFORT,
            (true, false) => 4 * limits::SEARCH_EFFORT_WITH_DATA,
            (true, true) => limits::SEARCH_EFFORT_WITH_DATA,
        };
        let is_spent = self.effort > most_effort
            || self.runs.len() >= limits::LAUNCHES
            || self.accesses > limits::ACCESSES;
        self.is_cut_short = is_spent && !self.planned.is_empty();
        !is_spent && !self.planned.is_empty()
    }

    /// Repeats launches that were cut short in a loop, where more trips may reach more.
    fn plan_longer_launches(&mut self, subject: Subject, has_reached_all: bool) {
        // A counter may turn a branch only after many trips, as in `i % 32 == 31`.
        let one_way =
            self.fixed_ways.iter().filter(|&&(node, taken)| !self.fixed_ways.contains(&(node, !taken)));
        if has_reached_all && one_way.clone().next().is_none() {
            return;
        }
        let (Kernel { graph, loops, .. }, mut unfinished) =
            (subject.kernel, subject.loops_beyond(&self.reached));
        unfinished.extend(one_way.filter_map(|way| loops.innermost(way.0)));
        let exits = self.covered.iter().filter(|goal| {
            goal.masks.is_none() && loops.exits_if_taken(graph, goal.node) == Some(goal.taken)
        });
        let left: FxHashSet<_> = exits.filter_map(|goal| loops.innermost(goal.node)).collect();
        let again = |run: &Run| {
            let cut = run.waves.iter().find(|wave| matches!(wave.stop, Some((_, Obstacle::Trips))))?;
            let trips = match loops.innermost(cut.path.last()?.node)? {
                header if !left.contains(&header) && !has_reached_all => limits::PATIENT_TRIPS,
                header if unfinished.contains(&header) => limits::MORE_TRIPS,
                _ => return None,
            };
            Some(Planned { launch: run.launch.clone(), goal: None, trips, scout: 0 })
        };
        self.planned.extend(self.runs.iter().filter_map(again).take(2));
    }

    /// Drops the launches that write past the kernel's LDS with an instruction that stays within it in another launch.
    /// Their inputs are not what the kernel is meant for.
    pub fn drop_overflows(&mut self, declared: u32) {
        fn writes(run: &Run) -> impl Iterator<Item = &Access> {
            let accesses = run.waves.iter().flat_map(|wave| &wave.accesses);
            accesses.filter(|it| it.kind != AccessKind::Read && it.address == AddressKind::Computed)
        }
        let beyond = |run| writes(run).filter(|it| it.footprint.end() > declared).map(|it| it.inst).collect();
        let beyond: Vec<FxHashSet<_>> = self.runs.iter().filter(|_| declared > 0).map(beyond).collect();
        if beyond.iter().all(FxHashSet::is_empty) {
            return;
        }
        let mut fitting = FxHashSet::default();
        for (run, beyond) in self.runs.iter().zip(&beyond) {
            fitting.extend(writes(run).map(|it| it.inst).filter(|inst| !beyond.contains(inst)));
        }
        if beyond.iter().any(|it| it.is_disjoint(&fitting)) {
            self.overflowing =
                beyond.iter().flatten().copied().filter(|inst| fitting.contains(inst)).collect();
            let made = |runs: &[Run]| -> FxHashSet<_> {
                runs.iter()
                    .flat_map(|run| &run.waves)
                    .flat_map(|wave| &wave.accesses)
                    .map(|it| it.inst)
                    .collect()
            };
            let (before, mut beyond) = (made(&self.runs), beyond.iter());
            self.runs.retain(|_| beyond.next().is_some_and(|it| it.is_disjoint(&fitting)));
            self.reached = &self.reached - &(&before - &made(&self.runs));
        }
    }

    fn finish_launch(&mut self, subject: Subject, tables: &mut Tables, wanted: &[InstId]) {
        let (mut waves, Some(Planned { launch, trips, .. })) =
            (std::mem::take(&mut self.waves), self.planned.pop_front())
        else {
            return;
        };
        let (covered, mut inputs) = (self.covered.len(), Vec::new());
        for wave in &waves {
            self.covered.extend(subject.goals_of(wave));
            self.data_dependent
                .extend(wave.decisions.iter().filter(|it| it.depends_on_data).map(|it| it.node));
            self.reached.extend(
                wave.trace.accesses.iter().map(|access| access.inst).chain(wave.idle.iter().copied()),
            );
            self.fixed_ways.extend(&wave.fixed_ways);
            self.accesses += wave.trace.accesses.len();
            self.has_data_address |= wave
                .trace
                .accesses
                .iter()
                .any(|it| it.address == AddressKind::Data && it.kind != AccessKind::Read);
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
        let is_new = !self.is_replay && (is_seed || self.covered.len() > covered);
        if is_new {
            self.propose(subject, (&launch, &waves), Detail::Usual, tables);
        }
        let alternatives = waves[0].alternatives.iter().filter(|row| !self.varied.contains(&row.0));
        for (inst, input, value) in alternatives.copied().collect::<Vec<_>>() {
            self.varied.insert(inst);
            self.plan(launch.with(input, value), None);
        }
        let readers =
            waves.iter().flat_map(|wave| &wave.readers).filter(|row| inputs.binary_search(&row.0).is_ok());
        let readers = readers.copied().collect();
        let traces = waves.iter_mut().map(|wave| std::mem::take(&mut wave.trace)).collect();
        if is_new && self.reached.len() < wanted.len() {
            self.unrefined.push_back((launch.clone(), waves));
        }
        let kept = self.unrefined.iter().flat_map(|row| &row.1).map(|wave| wave.expressions.all.len());
        if kept.sum::<usize>() > limits::KEPT_EXPRESSIONS
            && let Some((launch, waves)) = self.unrefined.pop_front()
        {
            self.propose(subject, (&launch, &waves), Detail::Fine, tables);
        }
        self.runs.push(Run { launch, trips, waves: traces, inputs, readers });
    }

    /// Plans the launches that may go where the waves of this one have not.
    fn propose(
        &mut self,
        subject: Subject,
        (launch, waves): (&Launch, &[Evaluated]),
        detail: Detail,
        tables: &mut Tables,
    ) {
        let mut asked = FxHashSet::default();
        for (wave, number) in waves.iter().zip(0..) {
            let goals = self.open_goals(subject, wave, detail, &mut asked);
            let (mut best, mut seen) =
                (proposals(subject, launch, wave, &goals, tables), FxHashSet::default());
            for goal in goals.into_iter().flatten().filter(|&goal| seen.insert(goal)) {
                *self.attempts.entry(goal).or_default() += 1;
                match (best.remove(&goal).map(|it| launch.with(it.input, it.value)), detail) {
                    (Some(launch), Detail::Usual) => self.plan(launch, Some((goal, number))),
                    (Some(launch), Detail::Fine) => self.deferred.push_back((launch, (goal, number))),
                    (None, _) => {}
                }
            }
        }
    }

    /// For each of a wave's decisions, the goal that its other way would reach, if that is still wanted. `asked` has
    /// the goals that the launch has been asked for.
    fn open_goals(
        &self,
        subject: Subject,
        wave: &Evaluated,
        detail: Detail,
        asked: &mut FxHashSet<Goal>,
    ) -> Vec<Option<Goal>> {
        let mut own = FxHashSet::default();
        let open = |decision: &Decision| {
            let goal = subject.goal(decision, !decision.taken, detail);
            let is_reached = decision.masks.is_some_and(|inst| self.reached.contains(&inst));
            if is_reached || self.covered.contains(&goal) || self.attempts.get(&goal) >= Some(&MOST_ATTEMPTS)
            {
                return None;
            }
            if asked.insert(goal) {
                own.insert(goal);
                return Some(goal);
            }
            // A loop that cannot end in one trip may end in a later one like it.
            (decision.trip.repeats < decision.trip.number && own.contains(&goal)).then_some(goal)
        };
        wave.decisions.iter().map(open).collect()
    }
}

/// The best change of one input for each of the `goals`, which are those of a wave's decisions.
fn proposals(
    subject: Subject,
    launch: &Launch,
    wave: &Evaluated,
    goals: &[Option<Goal>],
    Tables { trial, vectors, .. }: &mut Tables,
) -> FxHashMap<Goal, Proposal> {
    let mut best = FxHashMap::<Goal, Proposal>::default();
    let Some(last) = goals.iter().rposition(Option::is_some) else { return best };
    let (decisions, expressions) = (wave.decisions[..=last].iter().zip(goals), &wave.expressions);
    let terms = |(decision, _): (&Decision, _)| decision.tested.map(|half| half.term);
    let cone = expressions.cone(decisions.clone().flat_map(terms));
    let wanted = expressions.cone(decisions.clone().filter(|row| row.1.is_some()).flat_map(terms));
    let inputs = expressions.inputs_in(&wanted).count().max(1) as u64;
    let share = (limits::TRIALS_EFFORT / inputs).max(limits::LEAST_TRIAL_EFFORT);
    for (index, input) in expressions.inputs_in(&wanted) {
        let is_open = |best: &FxHashMap<Goal, Proposal>, goal: &Option<Goal>| {
            goal.is_some_and(|goal| best.get(&goal).is_none_or(|it| it.turns > 0))
        };
        if !goals.iter().any(|goal| is_open(&best, goal)) {
            break;
        }
        trial.choose(expressions, &cone, index);
        vectors.effort += cone.len() as u64 / 16;
        let affected: Vec<_> =
            decisions.clone().filter(|row| row.0.tested.iter().any(|&it| trial.depends(it))).collect();
        if !affected.iter().any(|row| is_open(&best, row.1)) {
            continue;
        }
        for values in
            trial.candidates(expressions, input, subject.environment.value(launch, input)).chunks(64)
        {
            let Some(last) = affected.iter().rposition(|row| is_open(&best, row.1)) else { break };
            trial.start(values);
            // A bit for each value, by the number of branches that it has turned so far.
            let mut by_turns = [0; MOST_TURNS];
            by_turns[0] = low_bits(values.len() as u32);
            for (decision, goal) in &affected[..=last] {
                let turning = trial.turns(expressions, &subject.code.alus, decision);
                let fewest =
                    (0..MOST_TURNS).find_map(|turns| Some((turns, ones(by_turns[turns] & turning).next()?)));
                if let Some((goal, (turns, index))) = goal.zip(fewest)
                    && best.get(&goal).is_none_or(|old| turns < old.turns)
                {
                    best.insert(goal, Proposal { turns, input, value: values[index] });
                }
                // A mask changes no path.
                let (turning, mut moved) = (if decision.masks.is_some() { 0 } else { turning }, 0);
                for set in &mut by_turns {
                    (*set, moved) = (*set & !turning | moved, *set & turning);
                }
                if by_turns == [0; MOST_TURNS] || trial.effort() > share {
                    break;
                }
            }
            vectors.effort += trial.effort();
        }
    }
    best
}
