//! Turns the launches of a kernel into its races, its missing waits and its redundant barriers.
//!
//! A race is cured on the spot, as if its barrier stood there, so the later races that this barrier would also cure are
//! not reported. The waits are judged afterwards, with those barriers in place, which also gives each its own wait.

mod barriers;
pub mod conflicts;
mod flags;
pub mod groups;
mod harmless;
mod order;
mod races;
mod unused;
mod values;
mod waits;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_machine::InstId;

use crate::kernel::graph::NodeId;
use crate::report::{Access, MissingWait, Race, Witness};
use crate::search::Search;
use crate::trace::{AddressKind, Run};
use crate::{Obstacle, limits};
use barriers::Changes;
use conflicts::{Event, Phases};
use flags::Flags;
use groups::Groups;
use harmless::Harmless;
pub use values::Evaluation;

#[derive(Clone, Copy)]
enum Stage {
    Races {
        run: usize,
    },
    Waits {
        run: usize,
    },
    /// Whether the last candidate can go, by one launch after another.
    Barriers {
        run: usize,
    },
    Done,
}

pub struct Judge {
    stage: Stage,
    wants_hints: bool,
    groups: Groups,
    harmless: Harmless,
    changes: Changes,
    /// The pairs of nodes that have a race for which no barrier could be placed.
    reported: FxHashSet<[NodeId; 2]>,
    /// The races that are certain only if every launch shows them, by their instructions.
    tentative: FxHashMap<[InstId; 2], races::Tentative>,
    /// By the number of a launch.
    straying: FxHashMap<usize, bool>,
    candidates: Vec<InstId>,
    pub races: Vec<Race>,
    pub waits: Vec<MissingWait>,
    pub redundant: Vec<InstId>,
    /// The accesses that have an address of each worse kind. Sorted.
    pub address_kinds: Vec<(InstId, AddressKind)>,
    pub stop: Option<(InstId, Obstacle)>,
    pub is_cut_short: bool,
}

/// What a step of the judge works on.
pub struct Case<'a> {
    pub evaluation: Evaluation<'a>,
    pub search: &'a Search,
    /// The instructions whose findings the author accepts. Sorted.
    pub accepted: &'a [InstId],
}

impl Judge {
    pub fn new(case: &Case, wants_hints: bool) -> Judge {
        let runs = &case.search.runs;
        let mut harmless = Harmless::new(Flags::new(runs, &case.evaluation.tables.footprints));
        let mut groups = Groups::default();
        let address_kinds = address_kinds(case, &mut harmless, &mut groups.effort);
        Judge {
            stage: Stage::Races { run: 0 },
            wants_hints,
            groups,
            harmless,
            changes: Changes::default(),
            reported: FxHashSet::default(),
            tentative: FxHashMap::default(),
            straying: FxHashMap::default(),
            candidates: Vec::new(),
            races: Vec::new(),
            waits: Vec::new(),
            redundant: Vec::new(),
            address_kinds,
            stop: None,
            is_cut_short: false,
        }
    }

    pub fn effort(&self) -> u64 {
        self.groups.effort
    }

    pub fn has_flags(&self) -> bool {
        self.harmless.flags.exist()
    }

    fn is_spent(&self) -> bool {
        self.groups.effort > limits::JUDGE_EFFORT
    }

    /// Looks at one launch. Returns false if there was nothing left to do. Hints are looked for only if the search `is_complete`.
    pub fn step(&mut self, case: &mut Case, is_complete: bool) -> bool {
        let runs = &case.search.runs;
        self.is_cut_short |=
            self.is_spent() && matches!(self.stage, Stage::Races { .. } | Stage::Waits { .. });
        self.stage = match self.stage {
            Stage::Done => return false,
            Stage::Races { run } if run < runs.len() && !self.is_spent() => {
                let phases = self.phases(case, &runs[run]);
                let barriers = self.changes.added.len();
                if self.races.len() < limits::RACES {
                    self.find_races(case, run, &phases);
                }
                if self.changes.added.is_empty() {
                    self.find_waits(case, run, &phases);
                }
                Stage::Races { run: run + usize::from(self.changes.added.len() == barriers) }
            }
            Stage::Races { .. } => {
                self.settle_tentative(case);
                let entry = case.evaluation.subject.kernel.graph[0].start;
                self.stop =
                    self.stop.or((self.races.len() >= limits::RACES).then_some((entry, Obstacle::Races)));
                if !self.changes.added.is_empty() {
                    self.waits.clear();
                }
                Stage::Waits { run: if self.changes.added.is_empty() { runs.len() } else { 0 } }
            }
            Stage::Waits { run } if run < runs.len() && !self.is_spent() => {
                let phases = self.phases(case, &runs[run]);
                self.find_waits(case, run, &phases);
                Stage::Waits { run: run + 1 }
            }
            Stage::Waits { .. } => {
                let is_sound =
                    self.races.is_empty() && self.waits.is_empty() && self.address_kinds.is_empty();
                if self.wants_hints && is_complete && is_sound && !self.has_flags() && self.stop.is_none() {
                    self.candidates = barriers::aligned(runs);
                }
                Stage::Barriers { run: 0 }
            }
            Stage::Barriers { run } => self.try_without_barrier(case, run),
        };
        true
    }

    fn phases<'a>(&mut self, case: &Case, run: &'a Run) -> Phases<'a> {
        let syncs = self.changes.apply(case.evaluation.subject, run);
        let phases = Phases::new(run, syncs, &mut self.groups, &case.evaluation.tables.footprints);
        if run.waves.iter().all(|wave| wave.stop.is_none()) && self.changes.removed.is_empty() {
            let stuck = phases.order.stuck.iter().flatten().next();
            self.stop = self.stop.or(stuck.map(|row| (row.1, Obstacle::Deadlock)));
        }
        phases
    }

    /// Barriers are tried from the last, and those that can go stay out. So all of them can go together.
    fn try_without_barrier(&mut self, case: &mut Case, run: usize) -> Stage {
        let Some(&barrier) = self.candidates.last().filter(|_| !self.is_spent()) else { return Stage::Done };
        self.changes.removed = [&self.redundant[..], &[barrier]].concat();
        let is_needed = case.search.runs.get(run).map(|launch| {
            let phases = self.phases(case, launch);
            self.has_race(case, run, &phases) || !self.overtakings(case, run, &phases).is_empty()
        });
        if is_needed == Some(false) {
            return Stage::Barriers { run: run + 1 };
        }
        self.redundant.extend(
            self.candidates
                .pop()
                .filter(|_| is_needed.is_none() && self.groups.effort <= limits::JUDGE_EFFORT),
        );
        Stage::Barriers { run: 0 }
    }
}

/// The worst kind of address that each access has. It does not matter where a read goes whose result is not used.
fn address_kinds(case: &Case, harmless: &mut Harmless, effort: &mut u64) -> Vec<(InstId, AddressKind)> {
    let mut kinds = BTreeMap::new();
    for (number, run) in case.search.runs.iter().enumerate() {
        for (wave, trace) in run.waves.iter().enumerate() {
            for (index, access) in
                trace.accesses.iter().enumerate().filter(|row| row.1.address != AddressKind::Computed)
            {
                if kinds.get(&access.inst) < Some(&access.address)
                    && (*effort > limits::JUDGE_EFFORT / 8
                        || harmless.matters(case, number, Event { wave, index }, effort))
                {
                    kinds.insert(access.inst, access.address);
                }
            }
        }
    }
    kinds.into_iter().collect()
}

impl Case<'_> {
    fn witness(&self, number: usize, events: [Event; 2]) -> Witness {
        let (run, environment) = (&self.search.runs[number], self.evaluation.subject.environment);
        let accesses = events.map(|event| {
            let (trace, access) = (&run.waves[event.wave], &run[event]);
            let trip = trace.path[trace.visit_at(access.issued)].trip;
            Access { inst: access.inst, kind: access.kind, wave: event.wave as u32, trip, index: event.index }
        });
        let is_set = |input: &&crate::Input| {
            !matches!(input, crate::Input::Result(_)) || run.launch.get(**input).is_some()
        };
        Witness {
            launch: run.launch.clone(),
            run: number,
            inputs: run
                .inputs
                .iter()
                .filter(is_set)
                .map(|&input| (input, environment.value(&run.launch, input)))
                .collect(),
            readers: run.readers.clone(),
            accesses,
            bytes: self
                .evaluation
                .tables
                .footprints
                .overlap(run[events[0]].footprint, run[events[1]].footprint)
                .collect(),
        }
    }
}
