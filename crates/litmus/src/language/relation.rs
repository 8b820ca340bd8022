//! Relations between at most 64 events.

use std::ops::{BitAnd, BitOr};

/// For each event, a bit for each that it leads to.
#[derive(Clone)]
pub struct Relation(Vec<u64>);

impl Relation {
    pub const MOST_EVENTS: usize = 64;

    pub fn new(len: usize, holds: impl Fn(usize, usize) -> bool) -> Relation {
        Relation((0..len).map(|from| (0..len).map(|to| u64::from(holds(from, to)) << to).sum()).collect())
    }

    pub fn has(&self, from: usize, to: usize) -> bool {
        self.0[from] >> to & 1 != 0
    }

    pub fn then(&self, next: &Relation) -> Relation {
        let beyond = |&row: &u64| {
            let rests = std::iter::successors(Some(row), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .fold(0, |all, rest| all | next.0[rest.trailing_zeros() as usize])
        };
        Relation(self.0.iter().map(beyond).collect())
    }

    pub fn transitive(mut self) -> Relation {
        for via in 0..self.0.len() {
            let beyond = self.0[via];
            self.0.iter_mut().filter(|row| **row >> via & 1 != 0).for_each(|row| *row |= beyond);
        }
        self
    }

    pub fn is_irreflexive(&self) -> bool {
        (0..self.0.len()).all(|event| !self.has(event, event))
    }
}

impl BitOr<&Relation> for Relation {
    type Output = Relation;

    fn bitor(mut self, other: &Relation) -> Relation {
        self.0.iter_mut().zip(&other.0).for_each(|(row, other)| *row |= other);
        self
    }
}

impl BitAnd<&Relation> for Relation {
    type Output = Relation;

    fn bitand(mut self, other: &Relation) -> Relation {
        self.0.iter_mut().zip(&other.0).for_each(|(row, other)| *row &= other);
        self
    }
}
