//! The live-out set of each block, by backward data flow.
//!
//! Only upward-exposed units can be live out. They go backwards along the edges 64 at a time, as
//! the bits of a word. A batch holds units that begin near each other, so most batches meet few blocks.

use std::iter::successors;

use crate::code::{Code, Path, Unit};
use crate::limit;
use crate::refusal::Result;

pub const NONE: u32 = u32::MAX;

/// A unit that some block reads before it writes it.
#[derive(Clone, Copy)]
pub struct UpwardExposed {
    pub unit: Unit,
    pub path: Path,
    /// It is live in no block before this one.
    pub earliest: u32,
    pub first_writer: u32,
    /// Its last entry among the events.
    pub events: u32,
}

/// A block reads what an earlier one left in a unit, or writes a unit that an earlier one wrote.
#[derive(Clone, Copy)]
pub struct Event {
    pub block: u32,
    pub is_write: bool,
    pub previous: u32,
}

/// A unit that is live at the end of a block.
#[derive(Clone, Copy)]
pub struct LiveOut {
    pub unit: Unit,
    /// From this block on it is live throughout, and nothing names it. [`NONE`] if the block itself does.
    pub since: u32,
    /// The block's previous one.
    previous: u32,
}

#[derive(Clone, Copy)]
struct Block {
    /// Its last entry in `predecessors` on each [`Path`], and in `live_out`.
    predecessors: [u32; 2],
    live_out: u32,
    /// The units of the batch that it names, that are live at its end, and that have yet to go on from its start.
    names: u64,
    holds: u64,
    pending: u64,
}

#[derive(Default)]
pub struct LiveOutSets {
    blocks: Vec<Block>,
    /// The edges into blocks, as linked lists: where each comes from, and the previous one.
    predecessors: Vec<(u32, u32)>,
    live_out: Vec<LiveOut>,
    /// The blocks with something pending, and those that hold something.
    work: BlockSet,
    holders: BlockSet,
}

/// A worklist of blocks, which pops the last first.
#[derive(Default)]
struct BlockSet {
    bits: Vec<u64>,
    /// No word outside these has a bit.
    first: usize,
    end: usize,
}

impl BlockSet {
    fn reset(&mut self, blocks: usize) {
        self.bits.clear();
        self.bits.resize(blocks.div_ceil(64), 0);
        (self.first, self.end) = (usize::MAX, 0);
    }

    fn insert(&mut self, block: u32) {
        let word = block as usize / 64;
        self.bits[word] |= 1 << (block % 64);
        (self.first, self.end) = (self.first.min(word), self.end.max(word + 1));
    }

    fn pop(&mut self) -> Option<u32> {
        while self.end > self.first {
            let bits = &mut self.bits[self.end - 1];
            if let Some(highest) = bits.checked_ilog2() {
                *bits ^= 1 << highest;
                return Some(64 * (self.end as u32 - 1) + highest);
            }
            self.end -= 1;
        }
        (self.first, self.end) = (usize::MAX, 0);
        None
    }
}

fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

impl LiveOutSets {
    /// `indices` has the index of each label's block.
    pub fn compute(
        &mut self,
        code: &Code,
        indices: &[u32],
        exposed: &mut [UpwardExposed],
        events: &[Event],
    ) -> Result<()> {
        self.live_out.clear();
        self.predecessors.clear();
        self.blocks.clear();
        let fresh = Block { predecessors: [NONE; 2], live_out: NONE, names: 0, holds: 0, pending: 0 };
        self.blocks.resize(code.blocks.len(), fresh);
        self.work.reset(code.blocks.len());
        self.holders.reset(code.blocks.len());
        self.predecessors.reserve(2 * code.edges.len());
        for edge in &code.edges {
            let [from, to] = [edge.from, edge.to].map(|label| indices[label.0 as usize]);
            for path in edge.paths {
                let last = &mut self.blocks[to as usize].predecessors[path as usize];
                self.predecessors.push((from, std::mem::replace(last, self.predecessors.len() as u32)));
            }
        }

        exposed.sort_unstable_by_key(|it| (it.path as u64) << 32 | u64::from(it.earliest));
        let events_of = |it: &UpwardExposed| {
            let first = Event { block: it.first_writer, is_write: true, previous: it.events };
            successors(Some(first), |event| events.get(event.previous as usize).copied())
                .filter(|event| event.block != NONE)
        };
        let mut total = 0;
        for batch in exposed.chunk_by(|a, b| a.path == b.path).flat_map(|all| all.chunks(64)) {
            for (index, it) in batch.iter().enumerate() {
                for event in events_of(it) {
                    self.blocks[event.block as usize].names |= 1 << index;
                    self.enter(event.block, u64::from(!event.is_write) << index);
                }
            }
            self.propagate(batch);
            total += self.record(batch);
            batch.iter().flat_map(events_of).for_each(|event| self.blocks[event.block as usize].names = 0);
            limit::LIVE_VALUES.check(total)?;
        }
        Ok(())
    }

    pub fn live_out(&self, block: usize) -> impl Iterator<Item = &LiveOut> {
        let at = |index: u32| self.live_out.get(index as usize);
        successors(at(self.blocks[block].live_out), move |it| at(it.previous))
    }

    /// Adds units to a block's live-in set.
    fn enter(&mut self, block: u32, units: u64) {
        if units != 0 {
            self.blocks[block as usize].pending |= units;
            self.work.insert(block);
        }
    }

    fn propagate(&mut self, batch: &[UpwardExposed]) {
        let begun_before = |block: u32| match batch[batch.len() - 1].earliest < block {
            true => !0,
            false => (1 << batch.partition_point(|it| it.earliest < block)) - 1,
        };
        while let Some(index) = self.work.pop() {
            let block = &mut self.blocks[index as usize];
            let (live, mut way) =
                (std::mem::take(&mut block.pending), block.predecessors[batch[0].path as usize]);
            while let Some(&(from, previous)) = self.predecessors.get(way as usize) {
                way = previous;
                let source = &mut self.blocks[from as usize];
                let new = live & !source.holds & begun_before(index.min(from + 1));
                if new != 0 {
                    self.holders.insert(from);
                    source.holds |= new;
                    let passing = new & !source.names;
                    self.enter(from, passing);
                }
            }
        }
    }

    /// The blocks that a unit only passes through make one entry for each run of them. Returns how many units are
    /// live at the ends of the blocks, in sum.
    fn record(&mut self, batch: &[UpwardExposed]) -> usize {
        let LiveOutSets { blocks, holders, live_out, .. } = self;
        let (mut entries, mut running, mut total) = ([0; 64], 0, 0);
        while let Some(index) = holders.pop() {
            let before = blocks.get((index as usize).wrapping_sub(1)).map_or(0, |it| it.holds & !it.names);
            let block = &mut blocks[index as usize];
            let holds = std::mem::take(&mut block.holds);
            total += holds.count_ones() as usize;
            for bit in ones(holds & !running) {
                entries[bit] = live_out.len();
                let previous = std::mem::replace(&mut block.live_out, live_out.len() as u32);
                live_out.push(LiveOut { unit: batch[bit].unit, since: NONE, previous });
            }
            let passing = holds & !block.names;
            running = passing & before;
            ones(passing & !running).for_each(|bit| live_out[entries[bit]].since = index);
        }
        total
    }
}
