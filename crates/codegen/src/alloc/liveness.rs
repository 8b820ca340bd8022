//! The live range of each unit.
//!
//! Instruction `i` reads at position `2i` and writes at `2i + 1`. An SGPR lives along the edges that the wave
//! takes, and a VGPR along those that a lane takes: what other lanes write meanwhile does not touch it.
//!
//! One walk through the code finds each unit's pieces: what a block alone tells of its range. [`super::live_out`]
//! carries those on from block to block, and then they are joined.

use smallvec::SmallVec;

use super::live_out::{LiveOutSets, NONE, Piece, UpwardExposed};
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
    last_piece: u32,
    first_writer: u32,
    /// It is written twice, or is read before it is written.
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
    pieces: Vec<Piece>,
    exposed: Vec<UpwardExposed>,
    live_out: LiveOutSets,
}

impl Liveness {
    #[inline(never)] // A pass stays one function: see "How the page is built" in docs/development.md.
    pub fn compute(&mut self, code: &Code) -> Result<()> {
        self.find_pieces(code);
        let indices = code.block_indices();
        self.exposed.clear();
        for (state, unit) in self.states.iter().zip((0..).map(Unit)).filter(|(state, _)| state.is_exposed) {
            let reg = &code[unit];
            let path = if reg.bank == Bank::Scalar { Path::Linear } else { Path::Logical };
            let earliest = reg.live_since.map_or(state.first_writer, |label| indices[label.0 as usize]);
            self.exposed.push(UpwardExposed { unit, path, earliest, last_piece: state.last_piece });
        }
        self.live_out.compute(code, &indices, &mut self.exposed, &mut self.pieces)?;
        self.exposed.iter().for_each(|it| self.states[it.unit.index()].last_piece = it.last_piece);
        self.join_pieces(code);
        Ok(())
    }

    /// Frees all but the results.
    pub fn free_working_memory(&mut self) {
        (self.states, self.pieces, self.exposed, self.live_out) = Default::default();
    }

    fn find_pieces(&mut self, code: &Code) {
        let Liveness { states, pieces, copies, .. } = self;
        let fresh = |value| State {
            value,
            last_piece: NONE,
            first_writer: NONE,
            is_rewritten: false,
            is_exposed: false,
        };
        states.clear();
        states.extend((0..code.owners.len() as u32).map(fresh));
        for unit in code.regs.iter().filter(|reg| reg.live_since.is_some()).flat_map(|reg| reg.units.iter()) {
            states[unit.index()].is_rewritten = true;
        }
        pieces.clear();
        pieces.reserve(2 * code.insts.len());
        copies.clear();
        for (own, block) in code.blocks.iter().zip(0..) {
            let first_piece = pieces.len();
            for (inst, at) in code.insts_of(own).iter().zip(own.insts.clone()) {
                let args = code.args(inst);
                each_read(args, |unit| {
                    let (state, end) = (&mut states[unit.index()], 2 * at + 1);
                    let last = (state.last_piece as usize).wrapping_sub(first_piece);
                    if let Some(piece) = pieces[first_piece..].get_mut(last) {
                        piece.end = end;
                    } else {
                        state.is_exposed = true;
                        let previous = std::mem::replace(&mut state.last_piece, pieces.len() as u32);
                        pieces.push(Piece::entering(block, 2 * own.insts.start, end, previous));
                    }
                });
                let source = match (inst.op, args) {
                    (Op::Copy, &[Arg::Reg { units: to, .. }, Arg::Reg { units: from, .. }])
                        if code.bank(to.first) == code.bank(from.first) =>
                    {
                        copies.push([to.first, from.first]);
                        from.first.0
                    }
                    _ => NONE,
                };
                let start = 2 * at + u32::from(!inst.flags.contains(InstFlag::EarlyClobber));
                each_written(args, |unit| {
                    let state = &mut states[unit.index()];
                    state.is_rewritten |= state.first_writer != NONE;
                    state.first_writer = state.first_writer.min(block);
                    let previous = std::mem::replace(&mut state.last_piece, pieces.len() as u32);
                    pieces.push(Piece { start, end: 2 * at + 2, block, source, previous });
                });
            }
        }
        for &[to, from] in copies.iter() {
            if let Some(value) = single_value(states, to).and(single_value(states, from)) {
                states[to.index()].value = value;
            }
        }
    }

    fn join_pieces(&mut self, code: &Code) {
        let Liveness { ranges, states, pieces, .. } = self;
        ranges.clear();
        ranges.resize_with(states.len(), LiveRange::new);
        let mut reversed = Vec::<Segment>::new();
        for (range, state) in ranges.iter_mut().zip(states.iter()) {
            let segment_of = |piece: &Piece| {
                let copied = piece.copies().and_then(|from| single_value(states, from));
                Segment { start: piece.start, end: piece.end, value: copied.unwrap_or(state.value) }
            };
            match pieces.get(state.last_piece as usize) {
                None => {}
                Some(only) if only.previous == NONE => range.push(segment_of(only)),
                Some(_) => {
                    Piece::list(pieces, state.last_piece).for_each(|it| add(&mut reversed, segment_of(it)));
                    range.extend(reversed.drain(..).rev());
                }
            }
        }
        for unit in code.regs.iter().filter(|reg| reg.life == Life::Whole).flat_map(|reg| reg.units.iter()) {
            ranges[unit.index()] =
                smallvec::smallvec![Segment { start: 0, end: 2 * code.insts.len() as u32, value: unit.0 }];
        }
    }
}

/// The value of a unit that never holds another.
fn single_value(states: &[State], unit: Unit) -> Option<u32> {
    let state = &states[unit.index()];
    (state.first_writer != NONE && !state.is_rewritten).then_some(state.value)
}

/// Segments are added in reverse order.
fn add(own: &mut Vec<Segment>, segment: Segment) {
    match own.last_mut() {
        None => own.push(segment),
        Some(next) if next.start <= segment.end && next.value == segment.value => next.start = segment.start,
        Some(&mut next) if segment.start < next.start => {
            own.push(Segment { end: segment.end.min(next.start), ..segment })
        }
        Some(_) => {}
    }
}
