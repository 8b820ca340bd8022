//! Finds the races of one launch, and says how certain each is.

use wavefence_isa::{Class, Wait};
use wavefence_machine::InstId;

use super::conflicts::{Event, Phases};
use super::{Case, Judge, barriers};
use crate::footprint::intersects;
use crate::kernel::effect::AccessKind;
use crate::kernel::graph::NodeId;
use crate::launch::Input;
use crate::limits;
use crate::report::{Barrier, Doubt, Race};
use crate::trace::{AddressKind, Run};

/// How many arguments are tried as the bound on a wave's lanes.
const MOST_BOUNDS: usize = 8;

/// A race at an address that an argument can move anywhere, or in a launch that strays.
pub struct Tentative {
    race: Race,
    /// The numbers of the launches that show it.
    runs: Vec<usize>,
}

fn nodes(run: &Run, events: [Event; 2]) -> [NodeId; 2] {
    let [a, b] = events
        .map(|event| run.waves[event.wave].path[run.waves[event.wave].visit_at(run[event].issued)].node);
    [a.min(b), a.max(b)]
}

impl Judge {
    /// Calls `found` for each conflict that `is_wanted` takes and that does harm, the earliest first, until it returns true.
    fn each_race(
        &mut self,
        case: &mut Case,
        number: usize,
        phases: &Phases,
        is_wanted: impl Fn(&Judge, [Event; 2]) -> bool,
        mut found: impl FnMut(&mut Judge, &mut Case, [Event; 2]) -> bool,
    ) -> bool {
        for pair in phases.segment_pairs(|a, b| self.groups.conflict(a, b)) {
            let events = phases.suspects_in(pair, &mut self.groups, &case.evaluation.tables.footprints);
            for (index, &second) in events.iter().enumerate() {
                self.groups.effort += index as u64;
                // The nearest of the earlier accesses leaves the least room for the barrier.
                for &first in events[..index].iter().rev().filter(|first| first.wave != second.wave) {
                    if phases.conflict(first, second, &case.evaluation.tables.footprints)
                        && is_wanted(self, [first, second])
                        && !self.harmless.is(case, number, [first, second], &mut self.groups.effort)
                        && found(self, case, [first, second])
                    {
                        return true;
                    }
                }
                if self.is_spent() {
                    return true;
                }
            }
        }
        false
    }

    pub(super) fn has_race(&mut self, case: &mut Case, number: usize, phases: &Phases) -> bool {
        self.each_race(case, number, phases, |_, _| true, |_, _, _| true)
    }

    /// Stops at the first for which it adds a barrier.
    pub(super) fn find_races(&mut self, case: &mut Case, number: usize, phases: &Phases) {
        let run = phases.run;
        let is_new = |judge: &Judge, events: [Event; 2]| {
            let tentative = judge.tentative.get(&sorted_insts(run, events));
            !judge.reported.contains(&nodes(run, events))
                && tentative.is_none_or(|it| it.runs.last() != Some(&number))
        };
        if self
            .each_race(case, number, phases, is_new, |judge, case, events| judge.report(case, number, events))
        {
            return;
        }
        let has_unknown = |a, b| self.groups.has_unknown(a) || self.groups.has_unknown(b);
        let pairs =
            if self.address_kinds.is_empty() { Vec::new() } else { phases.segment_pairs(has_unknown) };
        for mut events in pairs.into_iter().flat_map(|pair| phases.unknown_pairs(pair)) {
            events.sort_by_key(|&event| run[event].issued);
            self.groups.effort += 16;
            let is_known = |race: &Race| {
                events.iter().any(|&event| race.witness.accesses.iter().any(|it| it.inst == run[event].inst))
            };
            let key = nodes(run, events).map(|node| !node);
            if !self.races.iter().any(is_known)
                && !self.reported.contains(&key)
                && events
                    .iter()
                    .all(|&event| self.harmless.matters(case, number, event, &mut self.groups.effort))
                && !self.harmless.flags.may_order(
                    run,
                    events[0],
                    events[1],
                    &case.evaluation.tables.footprints,
                )
            {
                self.reported.insert(key);
                self.races.push(Race {
                    witness: case.witness(number, events),
                    doubt: Some(Doubt::Address),
                    barrier: None,
                });
            }
            if self.is_spent() || self.races.len() >= limits::RACES {
                return;
            }
        }
    }

    /// Whether a launch uses what it reads past the kernel's LDS, where another stays within it. Its inputs are then not
    /// what the kernel is meant for.
    fn strays(&mut self, case: &Case, number: usize) -> bool {
        let declared = case.evaluation.subject.environment.declared_lds();
        let beyond = |run: usize| {
            let waves = case.search.runs[run].waves.iter().enumerate();
            waves.flat_map(move |(wave, trace)| {
                let accesses = trace.accesses.iter().enumerate();
                accesses
                    .filter(move |(_, it)| {
                        it.address == AddressKind::Computed && it.footprint.end() > declared
                    })
                    .map(move |(index, _)| Event { wave, index })
            })
        };
        let fits = |run: usize| {
            beyond(run).next().is_none()
                && case.search.runs[run].waves.iter().any(|it| !it.accesses.is_empty())
        };
        *self.straying.entry(number).or_insert_with(|| {
            declared > 0
                && beyond(number)
                    .any(|event| self.harmless.matters(case, number, event, &mut self.groups.effort))
                && (0..case.search.runs.len()).any(fits)
        })
    }

    /// Whether each wave has bytes of its own, and only a large argument lets lanes run past them: with a smaller one
    /// both waves still make both accesses, and share no byte.
    fn overruns(&mut self, case: &mut Case, run: &Run, events: [Event; 2]) -> bool {
        let (subject, tables) = (case.evaluation.subject, &mut *case.evaluation.tables);
        let (small, before) = (subject.kernel.target.wave_size() / 4, tables.vectors.effort);
        let is_large = |&input: &Input| {
            matches!(input, Input::Argument(_)) && subject.environment.value(&run.launch, input) > small
        };
        let overruns = events.iter().any(|&event| run[event].is_bounded)
            && run.inputs.iter().copied().filter(is_large).take(MOST_BOUNDS).any(|input| {
                let launch = run.launch.with(input, small);
                let [first, second] = events.map(|Event { wave, .. }| {
                    let made = subject.evaluate(&launch, run.trips, tables, wave as u32).trace.accesses;
                    events.map(|event| {
                        let own = made.iter().filter(|it| it.inst == run[event].inst);
                        tables.footprints.union(own.map(|it| it.footprint))
                    })
                });
                first.iter().chain(&second).all(|bytes| !bytes.is_empty())
                    && !intersects(&first[0], second[1].iter().cloned())
            });
        self.groups.effort += tables.vectors.effort - before;
        overruns
    }

    /// Returns whether the search of this launch has to start again, or can end.
    fn report(&mut self, case: &mut Case, number: usize, events: [Event; 2]) -> bool {
        let (run, program) = (&case.search.runs[number], case.evaluation.program);
        // The kernel may rely on its data to choose one lane, which neither random data nor one value in all lanes does.
        let both_write = events.iter().all(|&event| run[event].kind != AccessKind::Read);
        let is_ticket = |inst| program.form(inst).is_some_and(|form| form.is(Class::Atomic));
        let needs_data = events.iter().all(|&event| run[event].is_conditional)
            || run.launch.set_results().any(|inst| both_write || is_ticket(inst));
        let doubt = needs_data.then_some(Doubt::Data);
        let mut race = Race { witness: case.witness(number, events), doubt, barrier: None };
        let strays = self.strays(case, number);
        if strays || events.iter().any(|&event| run[event].address == AddressKind::Argument) {
            race.doubt = strays.then_some(Doubt::Argument).or(doubt);
            let entry = self.tentative.entry(sorted_insts(run, events));
            entry.or_insert(Tentative { race, runs: Vec::new() }).runs.push(number);
            return false;
        }
        race.doubt = doubt.or_else(|| self.overruns(case, run, events).then_some(Doubt::Bound));
        let is_accepted = events.iter().any(|&event| case.accepted.binary_search(&run[event].inst).is_ok());
        let place = |events| barriers::place(program, case.evaluation.subject, case.search, run, events);
        let mut point = None;
        if race.doubt.is_none() && !is_accepted {
            self.groups.effort +=
                case.search.runs.iter().map(|run| run.waves.len() * run.waves[0].path.len()).sum::<usize>()
                    as u64;
            point = place(events)
                .or_else(|| place([events[1], events[0]]).inspect(|_| race.witness.accesses.reverse()));
        }
        point = point.filter(|point| !self.changes.added.contains(point));
        self.changes.added.extend(point);
        self.reported.extend(point.is_none().then(|| nodes(run, events)));
        race.barrier = point.map(|point| Barrier { before: point.before, wait: Wait::default() });
        if point.is_some()
            || self
                .races
                .iter()
                .all(|other| other.second().inst != race.second().inst || other.doubt > race.doubt)
        {
            self.races.push(race);
        }
        point.is_some() || self.races.len() >= limits::RACES
    }

    /// A race that needs odd arguments is none, and one that every launch shows is certain.
    pub(super) fn settle_tentative(&mut self, case: &Case) {
        let mut tentative: Vec<_> = self.tentative.drain().collect();
        tentative.sort_by_key(|row| (row.0[1], std::cmp::Reverse(row.0[0])));
        for (insts, Tentative { mut race, runs }) in tentative {
            let all = case.search.runs.iter().enumerate();
            let mut reaching = all.filter(|(_, run)| {
                let makes = |access: &crate::report::Access| {
                    run.waves[access.wave as usize].accesses.iter().any(|it| it.inst == access.inst)
                };
                race.witness.accesses.iter().all(makes)
            });
            let is_in_first = reaching.next().is_some_and(|row| runs.contains(&row.0));
            let doubt = reaching.any(|row| !runs.contains(&row.0)).then_some(Doubt::Argument);
            let events = race.witness.accesses.map(|it| Event { wave: it.wave as usize, index: it.index });
            let is_new = self.races.iter().all(|other| !insts.contains(&other.second().inst));
            if is_in_first
                && is_new
                && self.reported.insert(nodes(&case.search.runs[race.witness.run], events))
            {
                race.doubt = race.doubt.or(doubt);
                self.races.push(race);
            }
        }
    }
}

fn sorted_insts(run: &Run, events: [Event; 2]) -> [InstId; 2] {
    let [a, b] = events.map(|event| run[event].inst);
    [a.min(b), a.max(b)]
}
