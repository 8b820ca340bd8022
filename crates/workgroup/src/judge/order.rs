//! What the barriers of one launch order, as vector clocks.
//!
//! Barriers pair by count, and not by line. A wave's clock has, for each other wave, the time of the last signal of
//! that wave which it has waited for. What finished before that time happens before all that the wave does next.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavefence_machine::InstId;

use crate::launch::WORKGROUP_BARRIER;
use crate::lower::code::BarrierOp;
use crate::trace::{Sync, Time};

/// The clock's entry for a wave that has ended.
pub const ENDED: Time = Time::MAX;

type Clock = SmallVec<[Time; 8]>;

pub struct Order {
    /// For each wave, the time of each wait.
    waits: Vec<Vec<Time>>,
    /// For each wave, its first clock and that after each wait, in a row.
    clocks: Vec<Vec<Time>>,
    /// For each wave, the wait that never ends.
    pub stuck: Vec<Option<(Time, InstId)>>,
}

#[derive(Default)]
struct Barrier {
    /// Of a named barrier. 0 stands for all waves.
    members: usize,
    arrived: usize,
    /// What the signals of each round knew. The last may be incomplete.
    rounds: Vec<Clock>,
    completed: usize,
    /// For each wave, the rounds that it has signalled and that it has waited for.
    signalled: Vec<usize>,
    awaited: Vec<usize>,
}

struct Schedule<'a> {
    /// For each wave, what it has yet to do.
    left: Vec<&'a [Sync]>,
    clocks: Vec<Clock>,
    joined: Vec<Option<i16>>,
    barriers: FxHashMap<i16, Barrier>,
}

fn join(clock: &mut Clock, other: &Clock) {
    clock.iter_mut().zip(other).for_each(|(own, &other)| *own = other.max(*own));
}

impl Order {
    pub fn new(syncs: &[Vec<Sync>]) -> Order {
        let count = syncs.len();
        let mut schedule = Schedule {
            left: syncs.iter().map(Vec::as_slice).collect(),
            clocks: vec![Clock::from_elem(0, count); count],
            joined: vec![None; count],
            barriers: FxHashMap::default(),
        };
        let (mut waits, mut clocks) = (vec![Vec::new(); count], vec![vec![0; count]; count]);
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for (wave, history) in clocks.iter_mut().enumerate() {
                if let Some((sync, rest)) = schedule.left[wave].split_first()
                    && schedule.perform(wave, sync)
                {
                    (schedule.left[wave], has_moved) = (rest, true);
                    if sync.op == BarrierOp::Wait {
                        waits[wave].push(sync.time);
                        history.extend_from_slice(&schedule.clocks[wave]);
                    }
                }
            }
        }
        let stuck = schedule.left.iter().map(|left| left.first().map(|sync| (sync.time, sync.inst)));
        Order { waits, clocks, stuck: stuck.collect() }
    }

    /// The number of waits that a wave has passed at a time.
    pub fn epoch(&self, wave: usize, time: Time) -> usize {
        self.waits[wave].partition_point(|&wait| wait < time)
    }

    /// What a wave knows of each other one in an epoch.
    pub fn clock(&self, wave: usize, epoch: usize) -> &[Time] {
        &self.clocks[wave][epoch * self.clocks.len()..][..self.clocks.len()]
    }
}

impl Schedule<'_> {
    /// Returns false if the wave has to wait.
    fn perform(&mut self, wave: usize, sync: &Sync) -> bool {
        let count = self.left.len();
        let is_named = sync.barrier >= 0;
        let id = match sync.op {
            BarrierOp::Wait | BarrierOp::Leave if is_named => self.joined[wave].unwrap_or(sync.barrier),
            _ => sync.barrier,
        };
        let new = || Barrier { signalled: vec![0; count], awaited: vec![0; count], ..Barrier::default() };
        let (barrier, clock) = (self.barriers.entry(id).or_insert_with(new), &mut self.clocks[wave]);
        barrier.members = if sync.members == 0 { barrier.members } else { sync.members.into() };
        match sync.op {
            BarrierOp::Join => self.joined[wave] = Some(id),
            // The null barrier.
            _ if id == 0 => {}
            BarrierOp::Init => {}
            BarrierOp::Leave => {
                (barrier.members, self.joined[wave]) = (barrier.members.saturating_sub(1), Some(0))
            }
            BarrierOp::Signal => {
                let round = if is_named { barrier.completed } else { barrier.signalled[wave] };
                barrier
                    .rounds
                    .resize_with(barrier.rounds.len().max(round + 1), || Clock::from_elem(0, count));
                clock[wave] = sync.time;
                join(&mut barrier.rounds[round], clock);
                (barrier.signalled[wave], barrier.arrived) = (round + 1, barrier.arrived + 1);
            }
            BarrierOp::Wait => {
                let round = barrier.awaited[wave].max(if is_named {
                    barrier.signalled[wave].saturating_sub(1)
                } else {
                    0
                });
                if round >= barrier.completed
                    && (is_named || !barrier.complete(id, round, &self.left, &self.clocks))
                {
                    return false;
                }
                barrier.awaited[wave] = round + 1;
                barrier.rounds.get(round).into_iter().for_each(|known| join(&mut self.clocks[wave], known));
            }
        }
        if is_named && barrier.arrived >= if barrier.members == 0 { count } else { barrier.members } {
            (barrier.arrived, barrier.completed) = (0, barrier.completed + 1);
        }
        true
    }
}

impl Barrier {
    /// Completes a round of the workgroup's or the cluster's barrier, if no wave has yet to signal it. A wave that has
    /// ended no longer counts, and the cluster's barrier counts only the waves that signal it at all.
    fn complete(&mut self, id: i16, round: usize, left: &[&[Sync]], clocks: &[Clock]) -> bool {
        let absent = || (0..left.len()).filter(|&wave| self.signalled[wave] <= round);
        let counts = |wave: usize| match id {
            WORKGROUP_BARRIER => !left[wave].is_empty(),
            _ => left[wave].iter().any(|sync| sync.op == BarrierOp::Signal && sync.barrier == id),
        };
        if absent().any(counts) {
            return false;
        }
        for wave in absent().filter(|_| id == WORKGROUP_BARRIER) {
            if let Some(known) = self.rounds.get_mut(round) {
                join(known, &clocks[wave]);
                known[wave] = ENDED;
            }
        }
        self.completed = round + 1;
        true
    }
}
