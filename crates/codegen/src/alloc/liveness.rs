//! The live range of each unit.
//!
//! Instruction `i` reads at position `2i` and writes at `2i + 1`. An SGPR lives along the edges that the wave
//! takes, and a VGPR along those that a lane takes: what other lanes write meanwhile does not touch it.

use smallvec::SmallVec;

use super::live_out::{Event, LiveOutSets, NONE, UpwardExposed};
use crate::code::{Arg, Bank, Code, InstFlag, Life, Op, Path, Unit, each_read, each_written};
use crate::refusal::Result;

#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
    /// Segments with the same value hold the same bits, and so may share a register.
    pub value: u32,
}

/// The segments in which a unit holds a value: in order, and disjoint.
pub type LiveRange = SmallVec<[Segment; 2]>;

#[derive(Clone, Copy)]
struct State {
    /// Its value number: the unit that it is a copy of, or itself if it is written more than once.
    value: u32,
    /// In the forward walk, the last block that names it. In the backward walk, the end of its open segment.
    mark: u32,
    /// The last entry for it in the list of events.
    events: u32,
    first_writer: u32,
    is_rewritten: bool,
    is_exposed: bool,
}

#[derive(Default)]
pub struct Liveness {
    /// For each unit.
    pub ranges: Vec<LiveRange>,
    /// Both ends of each copy from a register to another of its bank, in order.
    pub copies: Vec<[Unit; 2]>,
    states: Vec<State>,
    events: Vec<Event>,
    exposed: Vec<UpwardExposed>,
    live_out: LiveOutSets,
}

impl Liveness {
    #[inline(never)] // A pass stays one function: see "How the page is built" in docs/development.md.
    pub fn compute(&mut self, code: &Code) -> Result<()> {
        self.find_events(code);
        let indices = code.block_indices();
        self.exposed.clear();
        for (state, unit) in self.states.iter_mut().zip((0..).map(Unit)) {
            state.mark = NONE;
            if state.is_exposed {
                let (reg, State { first_writer, events, .. }) = (&code[unit], *state);
                let path = if reg.bank == Bank::Scalar { Path::Linear } else { Path::Logical };
                let earliest = reg.live_since.map_or(first_writer, |label| indices[label.0 as usize]);
                self.exposed.push(UpwardExposed { unit, path, earliest, first_writer, events });
            }
        }
        self.live_out.compute(code, &indices, &mut self.exposed, &self.events)?;
        self.find_segments(code);
        Ok(())
    }

    /// Frees all but the results.
    pub fn free_working_memory(&mut self) {
        (self.states, self.events, self.exposed, self.live_out) = Default::default();
    }

    fn find_events(&mut self, code: &Code) {
        let Liveness { states, events, copies, .. } = self;
        let fresh = |value| State {
            value,
            mark: NONE,
            events: NONE,
            first_writer: NONE,
            is_rewritten: false,
            is_exposed: false,
        };
        states.clear();
        states.extend((0..code.owners.len() as u32).map(fresh));
        events.clear();
        copies.clear();
        let mut note = |state: &mut State, block, is_write| {
            let previous = std::mem::replace(&mut state.events, events.len() as u32);
            events.push(Event { block, is_write, previous });
        };
        for (block, index) in code.blocks.iter().zip(0..) {
            for inst in code.insts_of(block) {
                let args = code.args(inst);
                each_read(args, |unit| {
                    let state = &mut states[unit.index()];
                    if std::mem::replace(&mut state.mark, index) != index {
                        state.is_exposed = true;
                        note(state, index, false);
                    }
                });
                each_written(args, |unit| {
                    let state = &mut states[unit.index()];
                    let is_named = std::mem::replace(&mut state.mark, index) == index;
                    state.is_rewritten = state.first_writer != NONE;
                    if !state.is_rewritten {
                        state.first_writer = index;
                    } else if !is_named {
                        note(state, index, true);
                    }
                });
                if let (Op::Copy, &[Arg::Reg { units: to, .. }, Arg::Reg { units: from, .. }]) =
                    (inst.op, args)
                    && code[to.first].bank == code[from.first].bank
                {
                    copies.push([to.first, from.first]);
                }
            }
        }
        for &[to, from] in copies.iter() {
            if let Some(value) = single_value(states, code, to).and(single_value(states, code, from)) {
                states[to.index()].value = value;
            }
        }
    }

    fn find_segments(&mut self, code: &Code) {
        self.ranges.clear();
        self.ranges.resize_with(code.owners.len(), LiveRange::new);
        let (states, segments) = (&mut self.states[..], &mut self.ranges[..]);
        let mut open = Vec::with_capacity(32);
        for (index, block) in code.blocks.iter().enumerate().rev() {
            let (block_start, block_end) = (2 * block.insts.start, 2 * block.insts.end);
            for live in self.live_out.live_out(index) {
                let (state, own) = (&mut states[live.unit.index()], &mut segments[live.unit.index()]);
                match code.blocks.get(live.since as usize).map(|first| 2 * first.insts.start) {
                    Some(start) if start == block_end => {}
                    Some(start) => add(own, Segment { start, end: block_end, value: state.value }),
                    None => {
                        state.mark = block_end;
                        open.push(live.unit);
                    }
                }
            }
            for (inst, at) in code.insts_of(block).iter().zip(block.insts.clone()).rev() {
                let args = code.args(inst);
                let start = 2 * at + u32::from(!inst.flags.contains(InstFlag::EarlyClobber));
                let copied = match (inst.op, args) {
                    (Op::Copy, &[Arg::Reg { units: to, .. }, Arg::Reg { units: from, .. }])
                        if code[to.first].bank == code[from.first].bank =>
                    {
                        single_value(states, code, from.first)
                    }
                    _ => None,
                };
                each_written(args, |unit| {
                    let state = &mut states[unit.index()];
                    let end = Some(std::mem::replace(&mut state.mark, NONE)).filter(|&end| end != NONE);
                    let (end, value) = (end.unwrap_or(2 * at + 2), copied.unwrap_or(state.value));
                    add(&mut segments[unit.index()], Segment { start, end, value });
                });
                each_read(args, |unit| {
                    let state = &mut states[unit.index()];
                    if state.mark == NONE {
                        state.mark = 2 * at + 1;
                        if state.is_exposed {
                            open.push(unit);
                        }
                    }
                });
            }
            for unit in open.drain(..) {
                let state = &mut states[unit.index()];
                let end = std::mem::replace(&mut state.mark, NONE);
                if end != NONE && end > block_start {
                    add(&mut segments[unit.index()], Segment { start: block_start, end, value: state.value });
                }
            }
        }
        segments.iter_mut().filter(|own| own.len() > 1).for_each(|own| own.reverse());
        for unit in code.regs.iter().filter(|reg| reg.life == Life::Whole).flat_map(|reg| reg.units.iter()) {
            segments[unit.index()] =
                smallvec::smallvec![Segment { start: 0, end: 2 * code.insts.len() as u32, value: unit.0 }];
        }
    }
}

/// The value of a unit that never holds another.
fn single_value(states: &[State], code: &Code, unit: Unit) -> Option<u32> {
    let state = &states[unit.index()];
    (state.first_writer != NONE && !state.is_rewritten && code[unit].live_since.is_none())
        .then_some(state.value)
}

/// Segments are added in reverse order.
fn add(own: &mut LiveRange, segment: Segment) {
    match own.last_mut() {
        None => *own = LiveRange::from_buf_and_len([segment; 2], 1),
        Some(next) if next.start <= segment.end && next.value == segment.value => next.start = segment.start,
        Some(&mut next) if segment.start < next.start => {
            own.push(Segment { end: segment.end.min(next.start), ..segment })
        }
        Some(_) => {}
    }
}
