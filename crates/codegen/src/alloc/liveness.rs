//! Where each unit holds a value.
//!
//! Instruction `i` reads at position `2i` and writes at `2i + 1`. An SGPR lives along the edges that the wave
//! takes, and a VGPR along those that a lane takes: what other lanes write meanwhile does not touch it.

use smallvec::SmallVec;

use crate::code::{Arg, Bank, Code, Life, Op, Path, Trait, Unit, each_read, each_written};
use crate::limit;
use crate::refusal::Result;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
    /// Segments with the same value hold the same bits, and so may share a register.
    pub value: u32,
}

/// In order, and apart.
pub type Segments = SmallVec<[Segment; 2]>;

#[derive(Clone, Copy)]
struct State {
    writes: u32,
    /// The unit whose one value this one holds. One that is written more than once has its own.
    value: u32,
    /// The last block in which it was written, and in which it was read before that.
    written_in: u32,
    exposed_in: u32,
    /// The last entry for it in the list of events.
    events: u32,
    first_block: u32,
    /// Where the segment ends that the backward walk is in.
    end: u32,
    /// The earliest segment so far, which may still grow.
    first: Segment,
}

/// A block writes a unit, or reads what an earlier block left in it.
#[derive(Clone, Copy)]
struct Event {
    block: u32,
    is_write: bool,
    previous: u32,
}

/// A unit that is live at the end of a block.
#[derive(Clone, Copy)]
struct LiveOut {
    unit: Unit,
    /// From this block on it is live throughout, and nothing names it. [`NONE`] if the block itself does.
    since: u32,
    /// The block's previous one.
    previous: u32,
}

#[derive(Default)]
pub struct Liveness {
    /// For each unit.
    pub segments: Vec<Segments>,
    states: Vec<State>,
    events: Vec<Event>,
    live_out: Vec<LiveOut>,
    /// For each block, its last entry in `live_out`.
    last_live_out: Vec<u32>,
    /// The edges into blocks, as linked lists: where each comes from, and the previous one.
    ways_in: Vec<(u32, u32)>,
    /// For each block, its last entry there on each [`Path`].
    last_ways_in: Vec<[u32; 2]>,
    marks: Vec<u32>,
    work: Vec<u32>,
}

impl Liveness {
    pub fn compute(&mut self, code: &Code) -> Result<()> {
        self.segments.clear();
        self.segments.resize_with(code.owners.len(), Segments::new);
        self.find_events(code);
        self.find_live_out(code)?;
        self.find_segments(code);
        Ok(())
    }

    fn find_events(&mut self, code: &Code) {
        let Liveness { states, events, .. } = self;
        let fresh = |value| State {
            writes: 0,
            value,
            written_in: NONE,
            exposed_in: NONE,
            events: NONE,
            first_block: NONE,
            end: NONE,
            first: Segment { start: NONE, end: 0, value: NONE },
        };
        states.clear();
        states.extend((0..code.owners.len() as u32).map(fresh));
        events.clear();
        let mut note = |state: &mut State, block, is_write| {
            events.push(Event {
                block,
                is_write,
                previous: std::mem::replace(&mut state.events, events.len() as u32),
            });
        };
        for (block, index) in code.blocks.iter().zip(0..) {
            for inst in code.insts_of(block) {
                let args = code.args(inst);
                each_read(args, |unit| {
                    let state = &mut states[unit.index()];
                    if state.written_in != index && std::mem::replace(&mut state.exposed_in, index) != index {
                        note(state, index, false);
                    }
                });
                each_written(args, |unit| {
                    let state = &mut states[unit.index()];
                    (state.writes, state.first_block) = (state.writes + 1, state.first_block.min(index));
                    if std::mem::replace(&mut state.written_in, index) != index {
                        note(state, index, true);
                    }
                });
            }
        }
        for inst in code.insts.iter().filter(|inst| inst.op == Op::Copy) {
            if let &[Arg::Reg { units: to, .. }, Arg::Reg { units: from, .. }] = code.args(inst)
                && let Some(value) = self.copied_value(code, to.first, from.first)
                && self.has_one_value(code, to.first)
            {
                self.states[to.first.index()].value = value;
            }
        }
    }

    fn has_one_value(&self, code: &Code, unit: Unit) -> bool {
        self.states[unit.index()].writes == 1 && code[unit].live_since.is_none()
    }

    fn copied_value(&self, code: &Code, to: Unit, from: Unit) -> Option<u32> {
        (code[to].bank == code[from].bank && self.has_one_value(code, from))
            .then(|| self.states[from.index()].value)
    }

    fn find_live_out(&mut self, code: &Code) -> Result<()> {
        let mut total = 0;
        let count = code.blocks.len();
        self.live_out.clear();
        self.last_live_out.clear();
        self.last_live_out.resize(count, NONE);
        let indices = code.block_indices();
        let Liveness { ways_in, last_ways_in, marks, work, .. } = self;
        ways_in.clear();
        last_ways_in.clear();
        last_ways_in.resize(count, [NONE; 2]);
        for edge in &code.edges {
            let [from, to] = [edge.from, edge.to].map(|label| indices[label.0 as usize]);
            for path in edge.paths {
                let previous =
                    std::mem::replace(&mut last_ways_in[to as usize][path as usize], ways_in.len() as u32);
                ways_in.push((from, previous));
            }
        }

        // For each block, the last unit that it was found to write or read first, and to hold at its end.
        marks.clear();
        marks.resize(2 * count, NONE);
        let (stops, holds) = marks.split_at_mut(count);
        work.clear();
        let mut note = |unit, block: u32, since| {
            let previous =
                std::mem::replace(&mut self.last_live_out[block as usize], self.live_out.len() as u32);
            self.live_out.push(LiveOut { unit: Unit(unit), since, previous });
        };
        for (state, unit) in self.states.iter().zip(0..).filter(|(state, _)| state.exposed_in != NONE) {
            let reg = &code[Unit(unit)];
            let path = if reg.bank == Bank::Scalar { Path::Linear } else { Path::Logical };
            let earliest = reg.live_since.map_or(state.first_block, |label| indices[label.0 as usize]);
            for event in std::iter::successors(self.events.get(state.events as usize), |event| {
                self.events.get(event.previous as usize)
            }) {
                stops[event.block as usize] = unit;
                work.extend((!event.is_write).then_some(event.block));
            }
            let (readers, mut next) = (work.len(), 0);
            while let Some(&block) = work.get(next) {
                next += 1;
                let mut way =
                    if block > earliest { last_ways_in[block as usize][path as usize] } else { NONE };
                while let Some(&(from, previous)) = ways_in.get(way as usize) {
                    way = previous;
                    if from >= earliest && std::mem::replace(&mut holds[from as usize], unit) != unit {
                        total += 1;
                        if stops[from as usize] == unit { note(unit, from, NONE) } else { work.push(from) }
                    }
                }
            }
            // The blocks that it only passes through make one entry for each run of them.
            let passes =
                |block: u32| holds.get(block as usize) == Some(&unit) && stops[block as usize] != unit;
            for &last in work[readers..].iter().filter(|&&block| !passes(block + 1)) {
                note(unit, last, (0..last).rfind(|&block| !passes(block)).map_or(0, |before| before + 1));
            }
            work.clear();
            limit::LIVE_VALUES.check(total)?;
        }
        Ok(())
    }

    fn find_segments(&mut self, code: &Code) {
        let mut open = Vec::with_capacity(32);
        for (index, block) in code.blocks.iter().enumerate().rev() {
            let mut next = self.last_live_out[index];
            while let Some(&LiveOut { unit, since, previous }) = self.live_out.get(next as usize) {
                match code.blocks.get(since as usize).map(|first| first.insts.start) {
                    Some(start) if start == block.insts.end => {}
                    Some(start) => self.add(unit, 2 * start, 2 * block.insts.end, None),
                    None => {
                        self.states[unit.index()].end = 2 * block.insts.end;
                        open.push(unit);
                    }
                }
                next = previous;
            }
            for at in block.insts.clone().rev() {
                let inst = &code.insts[at as usize];
                let args = code.args(inst);
                let start = 2 * at + u32::from(!inst.traits.contains(Trait::EarlyClobber));
                each_written(args, |unit| {
                    let source = args.get(1).and_then(Arg::units).filter(|_| inst.op == Op::Copy);
                    let value = source.and_then(|source| self.copied_value(code, unit, source.first));
                    let end = std::mem::replace(&mut self.states[unit.index()].end, NONE);
                    self.add(unit, start, if end == NONE { 2 * at + 2 } else { end }, value);
                });
                each_read(args, |unit| {
                    let end = &mut self.states[unit.index()].end;
                    if *end == NONE {
                        *end = 2 * at + 1;
                        open.push(unit);
                    }
                });
            }
            for unit in open.drain(..) {
                let end = std::mem::replace(&mut self.states[unit.index()].end, NONE);
                if end != NONE && end > 2 * block.insts.start {
                    self.add(unit, 2 * block.insts.start, end, None);
                }
            }
        }
        for (segments, state) in
            self.segments.iter_mut().zip(&self.states).filter(|(_, state)| state.first.end > 0)
        {
            segments.push(state.first);
            segments.reverse();
        }
        for unit in code.regs.iter().filter(|reg| reg.life == Life::Whole).flat_map(|reg| reg.units.iter()) {
            self.segments[unit.index()] =
                smallvec::smallvec![Segment { start: 0, end: 2 * code.insts.len() as u32, value: unit.0 }];
        }
    }

    /// Segments come last first.
    #[inline]
    fn add(&mut self, unit: Unit, start: u32, end: u32, copied: Option<u32>) {
        let state = &mut self.states[unit.index()];
        let (value, next) = (copied.unwrap_or(state.value), &mut state.first);
        if next.start <= end && next.value == value {
            next.start = start;
        } else if start < next.start {
            let next = std::mem::replace(next, Segment { start, end: end.min(next.start), value });
            if next.end > 0 {
                self.segments[unit.index()].push(next);
            }
        }
    }
}
