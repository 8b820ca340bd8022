//! Lays the two waves of a witness out in columns, so that the barriers which they meet at stand one above the other.

use std::cmp::Ordering;

use serde::Serialize;
use wavefence_machine::InstId;
use wavefence_workgroup::{AccessKind, Timeline, TimelineKind, WaveTimeline};

/// With more, all the accesses between two barriers become one step.
const MOST_COLUMNS: usize = 9;

const WORKGROUP_BARRIER: i16 = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "LdsAction"))]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Read,
    Write,
    Atomic,
    /// The wait at the workgroup's barrier.
    Barrier,
    Signal,
    /// The wait at a named barrier.
    Wait,
    /// Steps of several kinds.
    Mixed,
}

/// One instruction that a wave runs, or several in a row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "TimelineStep"))]
pub struct Step {
    pub action: Action,
    pub count: u32,
    /// These three are the first one's. The trip counts from 1, and is 0 outside loops.
    pub mnemonic: String,
    pub line: u32,
    pub trip: u32,
    #[serde(skip)]
    time: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "TimelineColumn"))]
pub struct Column {
    /// One for each track.
    pub steps: [Option<Step>; 2],
    #[serde(skip)]
    has_culprit: [bool; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "TimelineTrack"))]
#[serde(rename_all = "camelCase")]
pub struct Track {
    pub wave: u32,
    /// The column of the witness's access, and the last at which that may still be in flight.
    pub culprit: u32,
    pub in_flight_until: u32,
}

struct Event {
    step: Step,
    inst: InstId,
    /// Odd for a barrier of the workgroup, and even for what lies between two.
    phase: u32,
    is_culprit: bool,
}

impl From<AccessKind> for Action {
    fn from(kind: AccessKind) -> Action {
        match kind {
            AccessKind::Read => Action::Read,
            AccessKind::Write => Action::Write,
            AccessKind::Atomic => Action::Atomic,
        }
    }
}

/// `describe` gives an instruction's mnemonic and line.
pub(super) fn lay_out(
    timeline: &Timeline,
    describe: &dyn Fn(InstId) -> (String, u32),
) -> ([Track; 2], Vec<Column>) {
    let [first, second] = &timeline.waves;
    let events = [(first, second), (second, first)].map(|(own, other)| {
        // A wave with no barrier in sight is in the phase of the other's access.
        let of_other = || barrier_rounds(other, other.culprit).last().map(|round| round + 1);
        let round = barrier_rounds(own, usize::MAX).next().or_else(of_other);
        events(own, round.or_else(|| barrier_rounds(other, usize::MAX).next()).unwrap_or(0), describe)
    });
    let mut columns = aligned(events);
    join(&mut columns, |a, b| a.actions() == b.actions());
    if columns.len() > MOST_COLUMNS {
        join(&mut columns, |_, _| true);
    }
    let track = |side: usize| {
        let wave = &timeline.waves[side];
        let culprit = columns.iter().position(|column| column.has_culprit[side]).unwrap_or(0);
        let TimelineKind::Access { finished, .. } = wave.events[wave.culprit].kind else {
            unreachable!("a witness is two accesses")
        };
        let is_before = |column: &Column| column.steps[side].as_ref().is_some_and(|it| it.time < finished);
        let last = columns.iter().rposition(is_before).unwrap_or(0).max(culprit);
        Track { wave: wave.wave, culprit: culprit as u32, in_flight_until: last as u32 }
    };
    ([track(0), track(1)], columns)
}

/// Of the workgroup's barriers among a wave's first `count` events.
fn barrier_rounds(wave: &WaveTimeline, count: usize) -> impl Iterator<Item = u32> {
    wave.events.iter().take(count).filter_map(|event| match event.kind {
        TimelineKind::Wait { barrier: WORKGROUP_BARRIER, round } => Some(round),
        _ => None,
    })
}

/// `next_round` is that of the first barrier that the wave will come to.
fn events(
    wave: &WaveTimeline,
    mut next_round: u32,
    describe: &dyn Fn(InstId) -> (String, u32),
) -> Vec<Event> {
    let mut events = Vec::new();
    for (index, event) in wave.events.iter().enumerate() {
        let is_waited_at_once = || wave.events.get(index + 1).is_some_and(|next| next.inst == event.inst);
        let (action, phase) = match event.kind {
            TimelineKind::Access { kind, .. } => (kind.into(), 2 * next_round),
            TimelineKind::Signal { .. } if is_waited_at_once() => continue,
            TimelineKind::Signal { .. } => (Action::Signal, 2 * next_round),
            TimelineKind::Wait { barrier: WORKGROUP_BARRIER, round } => {
                next_round = round + 1;
                (Action::Barrier, 2 * round + 1)
            }
            TimelineKind::Wait { .. } => (Action::Wait, 2 * next_round),
        };
        let (mnemonic, line) = describe(event.inst);
        let step = Step { action, count: 1, mnemonic, line, trip: event.trip, time: event.time };
        events.push(Event { step, inst: event.inst, phase, is_culprit: index == wave.culprit });
    }
    events
}

/// Two events share a column where they are one round of the barrier, or one instruction in one trip and phase.
fn aligned(events: [Vec<Event>; 2]) -> Vec<Column> {
    let key = |event: &Event| (event.phase, event.inst, event.step.trip);
    let [mut first, mut second] = events.map(Vec::into_iter);
    let mut columns = Vec::new();
    loop {
        let order = match (first.as_slice(), second.as_slice()) {
            ([], []) => return columns,
            (_, []) => Ordering::Less,
            ([], _) => Ordering::Greater,
            ([a, ..], [b, ..]) if a.phase != b.phase || a.phase % 2 == 1 => a.phase.cmp(&b.phase),
            ([a, ..], rest) => match rest.iter().position(|b| key(b) == key(a)) {
                Some(0) => Ordering::Equal,
                Some(_) => Ordering::Greater,
                None => Ordering::Less,
            },
        };
        let taken = [order.is_le().then(|| first.next()), order.is_ge().then(|| second.next())];
        let taken = taken.map(Option::flatten);
        let has_culprit = taken.each_ref().map(|event| event.as_ref().is_some_and(|it| it.is_culprit));
        columns.push(Column { steps: taken.map(|event| event.map(|it| it.step)), has_culprit });
    }
}

/// Makes one column of neighbours that are alike, but for the barriers and the witness's accesses.
fn join(columns: &mut Vec<Column>, are_alike: fn(&Column, &Column) -> bool) {
    columns.dedup_by(|next, kept| {
        let joins = !kept.stands_alone() && !next.stands_alone() && are_alike(kept, next);
        for (kept, next) in kept.steps.iter_mut().zip(&mut next.steps).filter(|_| joins) {
            match (kept, next.take()) {
                (Some(kept), Some(next)) => {
                    kept.count += next.count;
                    kept.action = if kept.action == next.action { kept.action } else { Action::Mixed };
                }
                (kept @ None, next) => *kept = next,
                (Some(_), None) => {}
            }
        }
        joins
    });
}

impl Column {
    fn actions(&self) -> [Option<Action>; 2] {
        self.steps.each_ref().map(|step| step.as_ref().map(|it| it.action))
    }

    fn stands_alone(&self) -> bool {
        self.has_culprit.contains(&true) || self.actions().contains(&Some(Action::Barrier))
    }
}
