//! Runs the machine over the control-flow graph until nothing changes.
//!
//! Blocks are visited in reverse postorder, and a loop is settled before what follows it. A block
//! starts from the latest states of the blocks before it, and from all that was ever carried back to
//! it. Only what it observed on its last visit counts.
//!
//! Settling each loop of a nest in turn takes time with the square of its depth. So once blocks are visited
//! too often, a loop's next trip waits for the next sweep over the whole graph.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use wavefence_dataflow::{MOST_BLOCKS, MOST_EFFORT, Order, TooComplex};
use wavefence_isa::Flow;
use wavefence_machine::{Block, BlockId, Cfg};

use crate::interpreter::{Interpreter, Job, Need, Observation};
use crate::scoreboard::{Entry, Scoreboard, Summary};
use crate::{BranchOutcome, Path};

/// 128 MiB of entries.
const MOST_ENTRIES: usize = 8 << 20;
/// A path through more blocks than this is not traced.
const LONGEST_PATH: usize = 200;
/// How often each block may be visited, on average, before the sweeps begin.
const MOST_VISITS: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Solver {
    pub order: Order,
    blocks: Vec<Solved>,
    carried: Vec<Stored>,
    entries: Vec<Entry>,
    scratch: Vec<Entry>,
    other: Scoreboard,
    /// The sweep and the rank of each block that must be visited again.
    again: BinaryHeap<Reverse<(u32, u32)>>,
    /// How many paths have been traced.
    traces: Cell<u32>,
}

#[derive(Clone, Debug, Default)]
struct Solved {
    out: Stored,
    /// For the head of a loop, an index into `carried`.
    carried: Option<u32>,
    observations: Range<u32>,
    is_queued: bool,
    /// The last path that went through it.
    passed_by: Cell<u32>,
}

#[derive(Clone, Debug, Default)]
struct Stored {
    summary: Summary,
    entries: Range<usize>,
}

impl Solver {
    /// [`Order::compute`] must come first.
    pub fn solve(&mut self, interpreter: &mut Interpreter) -> Result<(), TooComplex> {
        let count = self.order.blocks.len();
        if interpreter.job.cfg.blocks.len() > MOST_BLOCKS {
            return Err(TooComplex);
        }
        self.blocks.clear();
        self.blocks.resize(count, Solved { is_queued: true, ..Solved::default() });
        self.carried.clear();
        self.entries.clear();
        self.again.clear();
        interpreter.buffers.observations.clear();
        let (mut fresh, mut visits) = (0, 0);
        loop {
            let (sweep, rank) = match self.again.peek() {
                Some(&Reverse(next)) if next.0 == 0 || fresh == count => {
                    self.again.pop();
                    next
                }
                None if fresh == count => return Ok(()),
                _ => {
                    fresh += 1;
                    (0, fresh as u32 - 1)
                }
            };
            visits += 1;
            let next_trip = sweep + u32::from(sweep > 0 || visits > MOST_VISITS * (fresh + 16));
            self.visit(self.order.blocks[rank as usize], interpreter, [sweep, next_trip]);
            self.check_effort(interpreter)?;
        }
    }

    pub fn check_effort(&self, interpreter: &Interpreter) -> Result<(), TooComplex> {
        let entries = self.entries.len() + 4 * interpreter.buffers.observations.len();
        if interpreter.effort > MOST_EFFORT || entries > MOST_ENTRIES { Err(TooComplex) } else { Ok(()) }
    }

    /// Puts the machine in the state in which a block starts.
    pub fn enter(&mut self, block: BlockId, interpreter: &mut Interpreter) {
        let start = interpreter.job.graph[block].start;
        interpreter.move_to(start);
        let mut is_set = self.order.is_root(block);
        if is_set {
            // A subroutine may look like a function, and takes its state from the call that is followed into it.
            let Job { program, graph, .. } = interpreter.job;
            let calls = |from: &Block| {
                from.taken == Some(block)
                    && program.form(from.last()).is_some_and(|it| it.flow() == Flow::Call)
            };
            let is_called = self
                .order
                .predecessors(block)
                .map(|from| &graph[from])
                .any(|it| it.start == it.end || calls(it));
            interpreter.start(start, is_called);
        }
        let before = self.order.predecessors(block).filter(|&from| !self.order.goes_back(from, block));
        let carried = self.blocks[block.index()].carried.map(|index| &self.carried[index as usize]);
        let state = &mut interpreter.buffers.state;
        for stored in before.map(|from| &self.blocks[from.index()].out).chain(carried) {
            let entries = &self.entries[stored.entries.clone()];
            if std::mem::replace(&mut is_set, true) {
                state.join(&stored.summary, entries, &mut self.scratch);
            } else {
                state.set(&stored.summary, entries);
            }
            interpreter.effort += 8 + state.entries.len() as u64;
        }
        state.index();
    }

    /// `sweeps` are those in which its successors are visited: the later ones, and the heads of loops.
    fn visit(&mut self, block: BlockId, interpreter: &mut Interpreter, sweeps: [u32; 2]) {
        let cfg = interpreter.job.graph;
        self.enter(block, interpreter);
        let first = interpreter.buffers.observations.len() as u32;
        interpreter.run(&cfg[block]);
        let (state, solved) = (&interpreter.buffers.state, &mut self.blocks[block.index()]);
        solved.observations = first..interpreter.buffers.observations.len() as u32;
        solved.is_queued = false;
        let changed = solved.out.update(state, &mut self.entries);
        for next in cfg[block].successors() {
            let goes_back = self.order.goes_back(block, next);
            let changed = if goes_back { self.carry(next, state) } else { changed };
            if changed && !std::mem::replace(&mut self.blocks[next.index()].is_queued, true) {
                self.again.push(Reverse((sweeps[usize::from(goes_back)], self.order.rank[next.index()])));
            }
        }
    }

    /// Adds a state to what is carried back to the head of a loop. Returns whether that grew.
    fn carry(&mut self, head: BlockId, state: &Scoreboard) -> bool {
        let Some(index) = self.blocks[head.index()].carried else {
            self.blocks[head.index()].carried = Some(self.carried.len() as u32);
            self.carried.push_mut(Stored::default()).update(state, &mut self.entries);
            return true;
        };
        let stored = &mut self.carried[index as usize];
        self.other.set(&stored.summary, &self.entries[stored.entries.clone()]);
        self.other.join(&state.summary, &state.entries, &mut self.scratch);
        // A depth that grows from trip to trip has no bound worth finding.
        for (counter, depth) in &mut self.other.summary.depth {
            if *depth > stored.summary.depth[counter] {
                *depth = Summary::UNKNOWN_DEPTH;
            }
        }
        stored.update(&self.other, &mut self.entries)
    }

    /// What holds at the fixed point, in the order of the text.
    pub fn observations<'s>(
        &'s self,
        all: &'s [Observation],
    ) -> impl Iterator<Item = (BlockId, &'s Observation)> {
        (0..).map(BlockId).zip(&self.blocks).flat_map(|(block, it)| {
            all[it.observations.start as usize..it.observations.end as usize]
                .iter()
                .map(move |it| (block, it))
        })
    }

    /// Follows an entry back from its consumer to its producer, by the edges on which it is youngest.
    pub fn trace(&self, need: &Need, mut block: BlockId, cfg: &Cfg) -> Path {
        let (Some(key), Some(producer)) = (need.key, need.hazard.producer) else { return Path::default() };
        let mut path = Path::default();
        if cfg[block].start <= producer && producer < need.hazard.consumer {
            return path;
        }
        let (number, rank) = (self.traces.get() + 1, key.rank());
        self.traces.set(number);
        let passed_by = |block: BlockId| &self.blocks[block.index()].passed_by;
        // An entry mostly has the same index after one block as after the next.
        let mut index = 0;
        for _ in 0..LONGEST_PATH {
            let age_after = |from: BlockId| {
                let entries = &self.entries[self.blocks[from.index()].out.entries.clone()];
                let mut near = index.max(1) - 1..index + 2;
                index = (near.find(|&near| entries.get(near).is_some_and(|it| it.key == key)))
                    .or_else(|| entries.binary_search_by_key(&rank, |it| it.key.rank()).ok())?;
                let entry = entries[index];
                (entry.producer == producer).then_some((entry.age, self.order.goes_back(from, block), from))
            };
            let unpassed = self
                .order
                .predecessors(block)
                .take(LONGEST_PATH)
                .filter(|&from| passed_by(from).get() != number);
            let Some((_, goes_back, from)) = unpassed.filter_map(age_after).min() else { break };
            let source = &cfg[from];
            if goes_back {
                path.loops_at = Some(source.last().max(source.start));
            }
            // An empty block only chooses among the targets of a jump.
            if source.successors().count() > 1 && source.start < source.end {
                path.branches
                    .push(BranchOutcome { branch: source.last(), taken: source.taken == Some(block) });
            }
            if source.start <= producer && producer < source.end {
                path.branches.reverse();
                path.is_traced = true;
                return path;
            }
            passed_by(from).set(number);
            block = from;
        }
        Path::default()
    }
}

impl Stored {
    /// Returns whether the state differs from the one that was stored.
    fn update(&mut self, state: &Scoreboard, arena: &mut Vec<Entry>) -> bool {
        if self.summary == state.summary && arena[self.entries.clone()] == state.entries[..] {
            return false;
        }
        self.summary = state.summary;
        if state.entries.len() <= self.entries.len() {
            self.entries.end = self.entries.start + state.entries.len();
            arena[self.entries.clone()].copy_from_slice(&state.entries);
        } else {
            self.entries = arena.len()..arena.len() + state.entries.len();
            arena.extend_from_slice(&state.entries);
        }
        true
    }
}
