//! The launches as data to draw and to compare. All of it needs [`Options::records`](crate::Options::records).

use std::ops::Range;

use wavefence_machine::InstId;

use crate::analysis::Prepared;
use crate::eval::Tables;
use crate::launch::{Environment, WORKGROUP_BARRIER};
use crate::lower::code::BarrierOp;
use crate::search::Subject;
use crate::trace::{self, AddressKind, Run, Time, Trace};
use crate::{AccessKind, KernelReport, Launch, Outcome, Shape, Witness, limits};

pub(crate) struct Recording {
    pub prepared: Option<Prepared>,
    pub environment: Environment,
    pub runs: Vec<Run>,
}

/// The bytes that one instruction touches, in one of the times that the waves make it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccessMap {
    pub kind: AccessKind,
    pub shape: Shape,
    pub launch: Launch,
    /// One past the last byte that the kernel touches in that launch.
    pub lds_bytes: u32,
    /// Which time this is, from 0, and how many there are. In a loop they are its trips.
    pub trip: u32,
    pub trips: u32,
    /// The waves that make it that often.
    pub waves: Vec<WaveMap>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaveMap {
    pub wave: u32,
    /// All its bytes. Both lists are empty where the address depends on data.
    pub bytes: Vec<Range<u32>>,
    /// A lane with two addresses is listed twice. A tensor copy has no lanes.
    pub lanes: Vec<LaneBytes>,
    pub depends_on_data: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaneBytes {
    pub lane: u32,
    pub bytes: Range<u32>,
}

/// What two waves do around the accesses of a witness.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timeline {
    /// In the order of [`Witness::accesses`]. Both are one wave where it overtakes its own copy.
    pub waves: [WaveTimeline; 2],
    /// The bytes that both accesses touch.
    pub overlap: Vec<Range<u32>>,
    pub lds_bytes: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaveTimeline {
    pub wave: u32,
    /// In order: the phase of the access, and the one on either side.
    pub events: Vec<TimelineEvent>,
    /// The index of the witness's access.
    pub culprit: usize,
    /// What that access touches, as in a [`WaveMap`].
    pub bytes: Vec<Range<u32>>,
    pub lanes: Vec<LaneBytes>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimelineEvent {
    pub inst: InstId,
    /// The number of instructions that the wave has run before it.
    pub time: u32,
    /// The trip of the innermost loop, from 1. It is 0 outside loops.
    pub trip: u32,
    pub kind: TimelineKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TimelineKind {
    /// It is in flight until the time `finished`.
    Access {
        kind: AccessKind,
        bytes: Vec<Range<u32>>,
        finished: u32,
    },
    /// Barriers pair by `round`, which counts from 0. -1 is the workgroup's. `s_barrier` is a signal and a wait.
    Signal {
        barrier: i16,
        round: u32,
    },
    Wait {
        barrier: i16,
        round: u32,
    },
}

/// What the waves touch between two rounds of the workgroup's barrier.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Phase {
    /// The instruction at which the first wave ends it. The last phase has none.
    pub barrier: Option<InstId>,
    pub waves: Vec<PhaseBytes>,
}

/// An access belongs to each phase in which it may be in flight.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PhaseBytes {
    pub read: Vec<Range<u32>>,
    pub written: Vec<Range<u32>>,
    pub atomic: Vec<Range<u32>>,
    /// Sorted.
    pub accesses: Vec<InstId>,
    /// The address of some access depends on data, and its bytes are not listed.
    pub is_incomplete: bool,
}

/// A timeline has at most so many accesses on either side of its own.
const MOST_NEIGHBOURS: usize = 96;

fn lds_bytes(run: &Run) -> u32 {
    let accesses =
        run.waves.iter().flat_map(|wave| &wave.accesses).filter(|it| it.address != AddressKind::Data);
    accesses.map(|access| access.footprint.end()).max().unwrap_or(0)
}

fn bytes_of(tables: &Tables, access: &trace::Access) -> Vec<Range<u32>> {
    tables.footprints.ranges(access.footprint).filter(|_| access.address != AddressKind::Data).collect()
}

fn lanes_of(tables: &Tables, access: &trace::Access) -> Vec<LaneBytes> {
    let lanes = tables.footprints.by_lane(&tables.vectors, access.footprint).into_iter();
    let lanes = lanes.filter(|_| access.address != AddressKind::Data);
    lanes.map(|(lane, _, bytes)| LaneBytes { lane: lane as u32, bytes }).collect()
}

impl Outcome {
    /// Of the first kernel that makes the access.
    pub fn access_map(&self, inst: InstId, trip: u32) -> Option<AccessMap> {
        self.kernels.iter().find_map(|kernel| kernel.access_map(inst, trip))
    }
}

impl KernelReport {
    fn recorded(&self) -> Option<(&Tables, &[Run])> {
        let recording = self.recording.as_ref()?;
        Some((&recording.prepared.as_ref()?.tables, &recording.runs))
    }

    /// In the first of the launches that make the access most often, up to a few times. A `trip` past the last gives the last.
    pub fn access_map(&self, inst: InstId, trip: u32) -> Option<AccessMap> {
        let (tables, runs) =
            self.recorded().filter(|_| self.coverage.accesses.binary_search(&inst).is_ok())?;
        let times = |trace: &Trace| trace.accesses.iter().filter(|access| access.inst == inst).count() as u32;
        let trips = |run: &Run| run.waves.iter().map(times).max().unwrap_or(0);
        let run = runs.iter().rev().max_by_key(|run| trips(run).min(limits::EXPLORED_TRIPS))?;
        let (trips, mut kind) = (trips(run), AccessKind::Read);
        let trip = trip.min(trips.checked_sub(1)?);
        let waves = run.waves.iter().zip(0..).filter_map(|(trace, wave)| {
            let access = trace.accesses.iter().filter(|access| access.inst == inst).nth(trip as usize)?;
            let depends_on_data = access.address == AddressKind::Data;
            let lanes = lanes_of(tables, access);
            kind = access.kind;
            Some(WaveMap { wave, bytes: bytes_of(tables, access), lanes, depends_on_data })
        });
        let waves = waves.collect();
        Some(AccessMap {
            kind,
            shape: self.shape,
            launch: run.launch.clone(),
            lds_bytes: lds_bytes(run),
            trip,
            trips,
            waves,
        })
    }

    /// For the witness of one of this kernel's races or missing waits.
    pub fn timeline(&self, witness: &Witness) -> Option<Timeline> {
        let (tables, runs) = self.recorded()?;
        let run = runs.get(witness.run)?;
        let waves =
            witness.accesses.map(|it| wave_timeline(tables, &run.waves[it.wave as usize], it.wave, it.index));
        Some(Timeline { waves, overlap: witness.bytes.clone(), lds_bytes: lds_bytes(run) })
    }

    /// The launches that were followed.
    pub fn recorded_launches(&self) -> impl Iterator<Item = &Launch> {
        self.recording.iter().flat_map(|recording| &recording.runs).map(|run| &run.launch)
    }

    /// The phases of any launch, which may be one that was chosen for another version of the kernel. The flag says
    /// whether every wave was followed to its end.
    pub fn phases(&mut self, launch: &Launch) -> Option<(Vec<Phase>, bool)> {
        let Recording { prepared, environment, .. } = &mut **self.recording.as_mut()?;
        let Prepared { kernel, code, tables, .. } = prepared.as_mut()?;
        let (mut phases, mut is_whole) = (Vec::<Phase>::new(), true);
        for wave in 0..self.waves as usize {
            let trace = Subject { kernel, code, environment }
                .evaluate(launch, limits::TRIPS, tables, wave as u32)
                .trace;
            is_whole &= trace.stop.is_none();
            let syncs = |op| {
                trace
                    .syncs
                    .iter()
                    .filter(|it| it.op == op && it.barrier == WORKGROUP_BARRIER)
                    .collect::<Vec<_>>()
            };
            let (signals, waits) = (syncs(BarrierOp::Signal), syncs(BarrierOp::Wait));
            let mut members = vec![Vec::new(); signals.len().max(waits.len()) + 1];
            for access in &trace.accesses {
                let first = waits.partition_point(|sync| sync.time < access.issued);
                let last = signals.partition_point(|sync| sync.time < access.finished).max(first);
                members[first..=last].iter_mut().for_each(|members| members.push(access));
            }
            let empty = Phase { barrier: None, waves: vec![PhaseBytes::default(); self.waves as usize] };
            phases.resize(phases.len().max(members.len()), empty);
            for (round, (phase, members)) in phases.iter_mut().zip(members).enumerate() {
                phase.barrier = phase.barrier.or(signals.get(round).map(|sync| sync.inst));
                phase.waves[wave] = phase_bytes(tables, &members);
            }
        }
        Some((phases, is_whole))
    }
}

fn phase_bytes(tables: &Tables, members: &[&trace::Access]) -> PhaseBytes {
    let bytes = |kind| {
        let known = members.iter().filter(|it| it.kind == kind && it.address != AddressKind::Data);
        tables.footprints.union(known.map(|access| access.footprint))
    };
    let mut accesses: Vec<_> = members.iter().map(|access| access.inst).collect();
    accesses.sort_unstable();
    accesses.dedup();
    PhaseBytes {
        read: bytes(AccessKind::Read),
        written: bytes(AccessKind::Write),
        atomic: bytes(AccessKind::Atomic),
        accesses,
        is_incomplete: members.iter().any(|access| access.address == AddressKind::Data),
    }
}

fn wave_timeline(tables: &Tables, trace: &Trace, wave: u32, index: usize) -> WaveTimeline {
    let own = &trace.accesses[index];
    let waits: Vec<Time> =
        trace.syncs.iter().filter(|sync| sync.op == BarrierOp::Wait).map(|sync| sync.time).collect();
    let passed = waits.partition_point(|&time| time < own.issued);
    let neighbour = |index: Option<usize>| Some(trace.accesses.get(index?)?.issued);
    let start = passed
        .checked_sub(2)
        .map(|round| waits[round])
        .max(neighbour(index.checked_sub(MOST_NEIGHBOURS)))
        .unwrap_or(0);
    let end = [waits.get(passed + 1).copied(), neighbour(Some(index + MOST_NEIGHBOURS))]
        .into_iter()
        .flatten()
        .min();
    let is_shown = |time: Time| time >= start && end.is_none_or(|end| time <= end);
    let event = |inst, time: Time, kind| TimelineEvent {
        inst,
        time: time / 2 - 1,
        trip: trace.path[trace.visit_at(time)].trip,
        kind,
    };
    let mut events = Vec::new();
    for access in trace.accesses.iter().filter(|access| is_shown(access.issued)) {
        let kind = TimelineKind::Access {
            kind: access.kind,
            bytes: bytes_of(tables, access),
            finished: access.finished / 2 - 1,
        };
        events.push(event(access.inst, access.issued, kind));
    }
    for (position, sync) in trace.syncs.iter().enumerate().filter(|row| is_shown(row.1.time)) {
        let earlier =
            trace.syncs[..position].iter().filter(|it| (it.op, it.barrier) == (sync.op, sync.barrier));
        let (barrier, round) = (sync.barrier, earlier.count() as u32);
        match sync.op {
            BarrierOp::Signal => {
                events.push(event(sync.inst, sync.time, TimelineKind::Signal { barrier, round }))
            }
            BarrierOp::Wait => {
                events.push(event(sync.inst, sync.time, TimelineKind::Wait { barrier, round }))
            }
            BarrierOp::Init | BarrierOp::Join | BarrierOp::Leave => {}
        }
    }
    events.sort_by_key(|event| event.time);
    let culprit = events.partition_point(|event| event.time < own.issued / 2 - 1);
    WaveTimeline { wave, events, culprit, bytes: bytes_of(tables, own), lanes: lanes_of(tables, own) }
}
