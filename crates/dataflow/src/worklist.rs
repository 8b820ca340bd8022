//! The worklist solver.
//!
//! A state is an element of a [`Lattice`], and each block has a transfer function. The solver joins a block's
//! result into the state of each neighbour, and visits again those whose state grew. States only grow, so it
//! ends where the lattice has a finite height, or where [`Lattice::widen`] gives it one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use wavefence_machine::{BlockId, Cfg};

use crate::Order;

pub trait Lattice {
    /// Becomes the least upper bound of both. Returns whether it changed.
    fn join(&mut self, other: &Self) -> bool;

    /// The join on an edge that closes a loop, which may lose precision in order to end sooner.
    fn widen(&mut self, other: &Self) -> bool {
        self.join(other)
    }
}

/// A set of up to 128 members.
impl Lattice for u128 {
    fn join(&mut self, other: &u128) -> bool {
        let old = *self;
        *self |= other;
        *self != old
    }
}

/// `None` is the bottom: no path leads here yet.
impl<L: Lattice + Clone> Lattice for Option<L> {
    fn join(&mut self, other: &Self) -> bool {
        lifted(self, other, L::join)
    }

    fn widen(&mut self, other: &Self) -> bool {
        lifted(self, other, L::widen)
    }
}

fn lifted<L: Clone>(ours: &mut Option<L>, theirs: &Option<L>, join: fn(&mut L, &L) -> bool) -> bool {
    match (ours.as_mut(), theirs) {
        (Some(ours), Some(theirs)) => join(ours, theirs),
        (None, Some(_)) => {
            ours.clone_from(theirs);
            true
        }
        (_, None) => false,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The states are those at the start of each block.
    Forward,
    /// The states are those at the end of each block.
    Backward,
}

/// Grows `states`, which has one for each block, to a fixpoint. Every block is visited at least once.
///
/// The first error of `transfer` stops it, and the states are then no solution.
pub fn solve<L: Lattice, E>(
    cfg: &Cfg,
    order: &Order,
    direction: Direction,
    states: &mut [L],
    mut transfer: impl FnMut(BlockId, &L) -> Result<L, E>,
) -> Result<(), E> {
    let mut worklist = Worklist::of_all(order, direction);
    while let Some(block) = worklist.pop() {
        let out = transfer(block, &states[block.index()])?;
        let mut flow = |to: BlockId, closes_loop: bool| {
            let state = &mut states[to.index()];
            if if closes_loop { state.widen(&out) } else { state.join(&out) } {
                worklist.push(to);
            }
        };
        match direction {
            Direction::Forward => cfg[block].successors().for_each(|to| flow(to, order.goes_back(block, to))),
            Direction::Backward => {
                order.predecessors(block).for_each(|to| flow(to, order.goes_back(to, block)))
            }
        }
    }
    Ok(())
}

/// The blocks that await a visit. It gives them out in passes over the reverse postorder or, backward, the
/// postorder. An analysis that stores its states in a way of its own uses this without [`solve`].
pub struct Worklist<'a> {
    order: &'a Order,
    direction: Direction,
    /// Positions in a pass.
    this_pass: BinaryHeap<Reverse<u32>>,
    next_pass: Vec<Reverse<u32>>,
    /// The first pass has yet to reach this position. It visits every block, and so needs no heap.
    unvisited: u32,
    current: u32,
    is_queued: Vec<bool>,
}

impl<'a> Worklist<'a> {
    pub fn of_all(order: &'a Order, direction: Direction) -> Worklist<'a> {
        let (this_pass, next_pass, is_queued) =
            (BinaryHeap::new(), Vec::new(), vec![true; order.blocks.len()]);
        Worklist { order, direction, this_pass, next_pass, unvisited: 0, current: 0, is_queued }
    }

    pub fn push(&mut self, block: BlockId) {
        if !std::mem::replace(&mut self.is_queued[block.index()], true) {
            match self.mirrored(self.order.rank[block.index()]) {
                later if later > self.current => self.this_pass.push(Reverse(later)),
                earlier => self.next_pass.push(Reverse(earlier)),
            }
        }
    }

    pub fn pop(&mut self) -> Option<BlockId> {
        if (self.unvisited as usize) < self.order.blocks.len() {
            self.current = self.unvisited;
            self.unvisited += 1;
        } else {
            if self.this_pass.is_empty() {
                self.this_pass.extend(self.next_pass.drain(..));
            }
            Reverse(self.current) = self.this_pass.pop()?;
        }
        let block = self.order.blocks[self.mirrored(self.current) as usize];
        self.is_queued[block.index()] = false;
        Some(block)
    }

    /// Turns a rank into a position in a pass, and back.
    fn mirrored(&self, rank: u32) -> u32 {
        match self.direction {
            Direction::Forward => rank,
            Direction::Backward => self.order.blocks.len() as u32 - 1 - rank,
        }
    }
}
