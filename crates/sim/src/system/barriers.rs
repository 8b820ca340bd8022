//! The barriers of one workgroup: its own, and the named ones of gfx1250.

use std::rc::Rc;

use wavefence_isa::Counter;

use super::bounded::BoundedAccess;
use super::races::Clock;
use crate::wave::{NAMED_BARRIERS, NULL_BARRIER};

/// Stands beside the named barriers, in the place of the null barrier, which has no state.
const WORKGROUP: usize = NULL_BARRIER as usize;

/// An access to global memory that was in flight when its wave signalled.
#[derive(Clone, Debug)]
pub struct Unfinished {
    pub wave: usize,
    pub bounded: BoundedAccess,
    pub counter: Counter,
}

/// What the signals of one round of a barrier tell the waves that wait for it.
#[derive(Clone, Debug, Default)]
pub struct Round {
    pub clock: Clock,
    pub unfinished: Vec<Unfinished>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierId {
    Workgroup,
    Named(u8),
}

#[derive(Clone, Debug, Default)]
struct Barrier {
    /// The round that is filling, and a bit for each wave that has signalled it.
    round: Round,
    signalled: u32,
    /// A named barrier counts signals, whoever sends them.
    arrived: u32,
    expected: u32,
    /// For each wave, the complete round that it has yet to wait for.
    released: Vec<Option<Rc<Round>>>,
}

#[derive(Clone, Debug)]
pub struct Barriers {
    all: Vec<Barrier>,
    /// The named barrier of each wave.
    joined: Vec<u8>,
    /// A bit for each wave that has not ended.
    live: u32,
    /// The clocks of the waves that ended after they had signalled the workgroup's round that is filling.
    for_next_round: Clock,
}

impl BarrierId {
    /// `None` for the null barrier.
    fn index(self) -> Option<usize> {
        match self {
            BarrierId::Workgroup => Some(WORKGROUP),
            BarrierId::Named(NULL_BARRIER) => None,
            BarrierId::Named(number) => Some(number.into()),
        }
    }
}

impl Barriers {
    pub fn new(waves: usize) -> Barriers {
        let barrier = Barrier { expected: waves as u32, released: vec![None; waves], ..Barrier::default() };
        Barriers {
            all: vec![barrier; usize::from(NAMED_BARRIERS) + 1],
            joined: vec![NULL_BARRIER; waves],
            live: u32::MAX >> (32 - waves),
            for_next_round: Clock::default(),
        }
    }

    pub fn joined(&self, wave: usize) -> BarrierId {
        BarrierId::Named(self.joined[wave])
    }

    pub fn join(&mut self, wave: usize, number: u8) {
        self.joined[wave] = number;
    }

    /// Sets the signals that complete a named barrier. A count of 0 leaves that as it is.
    pub fn expect(&mut self, number: u8, members: u8) {
        if let Some(index) = BarrierId::Named(number).index().filter(|_| members != 0) {
            self.all[index].expected = members.into();
        }
    }

    pub fn leave(&mut self, wave: usize) {
        if let Some(index) = self.joined(wave).index() {
            self.joined[wave] = NULL_BARRIER;
            self.all[index].expected = self.all[index].expected.saturating_sub(1);
            self.complete(index);
        }
    }

    /// Returns whether it is the first signal of its round.
    pub fn signal(&mut self, wave: usize, id: BarrierId, own: Round) -> bool {
        let Some(index) = id.index() else { return false };
        let barrier = &mut self.all[index];
        let is_first = barrier.arrived == 0;
        barrier.round.clock.join(&own.clock);
        barrier.round.unfinished.extend(own.unfinished);
        (barrier.signalled, barrier.arrived) = (barrier.signalled | 1 << wave, barrier.arrived + 1);
        self.complete(index);
        is_first
    }

    /// A wave that has ended no longer counts at the workgroup's barrier. It stays a member of a named one.
    pub fn end(&mut self, wave: usize, clock: &Clock) {
        let barrier = &mut self.all[WORKGROUP];
        let has_signalled = barrier.signalled >> wave & 1 != 0;
        if has_signalled { &mut self.for_next_round } else { &mut barrier.round.clock }.join(clock);
        self.live &= !(1 << wave);
        self.complete(WORKGROUP);
    }

    /// The round that lets a wave go on, if it is complete.
    pub fn pass(&mut self, wave: usize, id: BarrierId) -> Option<Rc<Round>> {
        let Some(index) = id.index() else { return Some(Rc::default()) };
        let barrier = &mut self.all[index];
        barrier.released[wave].take_if(|_| barrier.signalled >> wave & 1 == 0)
    }

    fn complete(&mut self, index: usize) {
        let barrier = &mut self.all[index];
        let is_complete = match index {
            WORKGROUP => self.live & !barrier.signalled == 0,
            _ => barrier.arrived >= barrier.expected.max(1),
        };
        if !is_complete {
            return;
        }
        let round = Rc::new(std::mem::take(&mut barrier.round));
        for (wave, released) in barrier.released.iter_mut().enumerate() {
            if index == WORKGROUP
                || barrier.signalled >> wave & 1 != 0
                || usize::from(self.joined[wave]) == index
            {
                *released = Some(round.clone());
            }
        }
        (barrier.signalled, barrier.arrived) = (0, 0);
        if index == WORKGROUP {
            barrier.round.clock = std::mem::take(&mut self.for_next_round);
        }
    }
}
