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
    pub last_piece: u32,
}

/// A part of a unit's live range, from a write or the start of a block to a read or the end of a block.
#[derive(Clone, Copy)]
pub struct Piece {
    pub start: u32,
    pub end: u32,
    /// The one that it starts in.
    pub block: u32,
    /// The unit that its write copies, [`NONE`] for another write, or `ENTERING`.
    pub source: u32,
    /// The unit's piece before it.
    pub previous: u32,
}

const ENTERING: u32 = NONE - 1;

impl Piece {
    /// One that holds what an earlier block left.
    pub fn entering(block: u32, start: u32, end: u32, previous: u32) -> Piece {
        Piece { start, end, block, source: ENTERING, previous }
    }

    pub fn copies(&self) -> Option<Unit> {
        (self.source < ENTERING).then_some(Unit(self.source))
    }

    /// A unit's pieces, from its last to its first.
    pub fn list(pieces: &[Piece], last: u32) -> impl Iterator<Item = &Piece> {
        successors(pieces.get(last as usize), |piece| pieces.get(piece.previous as usize))
    }
}

#[derive(Clone, Copy)]
struct Block {
    /// Its last entry in `predecessors` on each [`Path`].
    predecessors: [u32; 2],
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
    /// The blocks with something pending, and those that name or hold something.
    work: BlockSet,
    touched: BlockSet,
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
    /// Takes each unit's pieces on to the end of the blocks that it is live out of. `indices` has the index of each
    /// label's block.
    pub fn compute(
        &mut self,
        code: &Code,
        indices: &[u32],
        exposed: &mut [UpwardExposed],
        pieces: &mut Vec<Piece>,
    ) -> Result<()> {
        self.predecessors.clear();
        self.blocks.clear();
        let fresh = Block { predecessors: [NONE; 2], names: 0, holds: 0, pending: 0 };
        self.blocks.resize(code.blocks.len(), fresh);
        self.work.reset(code.blocks.len());
        self.touched.reset(code.blocks.len());
        self.predecessors.reserve(2 * code.edges.len());
        for edge in &code.edges {
            let [from, to] = [edge.from, edge.to].map(|label| indices[label.0 as usize]);
            for path in edge.paths {
                let last = &mut self.blocks[to as usize].predecessors[path as usize];
                self.predecessors.push((from, std::mem::replace(last, self.predecessors.len() as u32)));
            }
        }

        exposed.sort_unstable_by_key(|it| (it.path as u64) << 32 | u64::from(it.earliest));
        let mut total = 0;
        for batch in exposed.chunk_by_mut(|a, b| a.path == b.path).flat_map(|all| all.chunks_mut(64)) {
            for (index, it) in batch.iter().enumerate() {
                for piece in Piece::list(pieces, it.last_piece) {
                    let block = &mut self.blocks[piece.block as usize];
                    if block.names == 0 {
                        self.touched.insert(piece.block);
                        self.work.insert(piece.block);
                    }
                    block.names |= 1 << index;
                    block.pending |= u64::from(piece.source == ENTERING) << index;
                }
            }
            self.propagate(batch);
            total += self.extend_pieces(code, batch, pieces);
            limit::LIVE_VALUES.check(total)?;
        }
        Ok(())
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
                    self.touched.insert(from);
                    source.holds |= new;
                    let passing = new & !source.names;
                    self.enter(from, passing);
                }
            }
        }
    }

    /// The blocks that a unit only passes through make one new piece for each run of them. Returns how many units are
    /// live at the ends of the blocks, in sum.
    fn extend_pieces(&mut self, code: &Code, batch: &mut [UpwardExposed], pieces: &mut Vec<Piece>) -> usize {
        let LiveOutSets { blocks, touched, .. } = self;
        // For each unit, its earliest piece that is known to lie after the present block, and where its run ends.
        let (mut later, mut run_ends) = ([NONE; 64], [0; 64]);
        let (mut running, mut total) = (0, 0);
        while let Some(index) = touched.pop() {
            let before = blocks.get((index as usize).wrapping_sub(1)).map_or(0, |it| it.holds & !it.names);
            let (block, insts) = (&mut blocks[index as usize], &code.blocks[index as usize].insts);
            let (holds, names) = (std::mem::take(&mut block.holds), std::mem::take(&mut block.names));
            total += holds.count_ones() as usize;
            let passing = holds & !names;
            ones(passing & !running).for_each(|bit| run_ends[bit] = 2 * insts.end);
            running = passing & before;
            for bit in ones(holds & !running) {
                let (later, last) = (&mut later[bit], &mut batch[bit].last_piece);
                let mut own = pieces.get(*later as usize).map_or(*last, |it| it.previous);
                while let Some(piece) = pieces.get(own as usize).filter(|it| it.block > index) {
                    (*later, own) = (own, piece.previous);
                }
                if names >> bit & 1 == 1 {
                    pieces[own as usize].end = 2 * insts.end;
                } else if 2 * insts.start < run_ends[bit] {
                    let new = pieces.len() as u32;
                    *pieces.get_mut(*later as usize).map_or(last, |it| &mut it.previous) = new;
                    pieces.push(Piece::entering(index, 2 * insts.start, run_ends[bit], own));
                }
            }
        }
        total
    }
}
