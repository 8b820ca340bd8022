//! Moves between lanes.

use super::Wave;
use super::value::{Computed, Value, Vectors, Word, hash, ones};
use crate::lower::code::Place;
use crate::lower::hash_of;
use crate::lower::lanes::{Dpp, LaneKind, LaneOp, Missing};

impl Wave<'_> {
    /// Each active lane reads the lane that `source_of` gives for it and for its selectors. The mask has the lanes
    /// that get a value. `key` is a hash that tells `source_of` from others.
    fn gather(
        &mut self,
        key: u64,
        value: Value,
        selectors: [Value; 2],
        missing: Missing,
        source_of: impl Fn(usize, [u32; 2]) -> Option<usize>,
    ) -> (Value, u64) {
        let exec = self.exec();
        let mut world = |word: fn(Value) -> Word| {
            let (value, selectors) = (word(value), selectors.map(word));
            self.vectors.cached(
                hash([key, exec, value.id(), selectors[0].id(), selectors[1].id()]),
                |vectors: &mut Vectors| {
                    let (values, mut gathered, mut mask) = (vectors.get(value), [0; 64], exec);
                    for lane in ones(exec) {
                        let source = source_of(lane, selectors.map(|word| vectors.lane(word, lane)));
                        match source.filter(|&source| {
                            source < 64 && (missing.fetches_inactive || exec >> source & 1 != 0)
                        }) {
                            Some(source) => gathered[lane] = values[source],
                            None if missing.reads_zero => {}
                            None => mask &= !(1 << lane),
                        }
                    }
                    Computed { words: [vectors.intern(&gathered), Word::ZERO], mask }
                },
            )
        };
        let (real, other) = (world(|value| value.real), world(|value| value.other));
        (Value { real: real.words[0], other: other.words[0], term: value.term }, real.mask)
    }

    /// The first source as DPP gives it, and the lanes that are written.
    pub(super) fn apply_dpp(&mut self, dpp: Dpp, source: [Value; 2]) -> ([Value; 2], u64) {
        let [low, high] = source.map(|half| {
            self.gather(hash_of(&dpp), half, [Value::ZERO; 2], dpp.missing, |lane, _| {
                dpp.pattern.source(lane)
            })
        });
        ([low.0, high.0], low.1 & dpp.enabled)
    }

    pub(super) fn move_lanes(&mut self, op: &LaneOp) {
        let (value, selectors) = (self.read(op.value)[0], op.selectors.map(|place| self.read(place)[0]));
        let (to, exec, key, count) =
            (op.destination.first, self.exec(), hash_of(&op.kind), self.vectors.lanes);
        let chosen = |word: Word| word.as_uniform().unwrap_or(0) as usize % count;
        let (moved, lanes) = match op.kind {
            LaneKind::ReadFirst | LaneKind::Read => {
                let first = ones(exec).next().unwrap_or(0);
                let [real, other] = [(value.real, selectors[0].real), (value.other, selectors[0].other)].map(
                    |(word, selector)| {
                        Word::uniform(
                            self.vectors
                                .lane(word, if op.kind == LaneKind::Read { chosen(selector) } else { first }),
                        )
                    },
                );
                return self.write(to, Value { real, other, term: value.term });
            }
            LaneKind::Write => (value, 1 << chosen(selectors[0].real)),
            LaneKind::Fixed(pattern, missing) => {
                self.gather(key, value, [Value::ZERO; 2], missing, |lane, _| pattern.source(lane))
            }
            LaneKind::Rows { across, has_vector, missing } => {
                self.gather(key, value, selectors, missing, |lane, [low, high]| {
                    let selector =
                        if has_vector { low } else { [low, high][lane / 8 % 2] >> (4 * (lane % 8)) };
                    Some((lane ^ across) & !15 | selector as usize & 15)
                })
            }
            LaneKind::Pull { offset, reach, missing } => {
                self.gather(key, value, selectors, missing, |lane, [address, _]| {
                    Some(named(lane, address, offset, reach))
                })
            }
            LaneKind::Push { offset, reach } => {
                let (mut sources, addresses) = ([None; 64], self.vectors.get(selectors[0].real));
                ones(exec).for_each(|lane| sources[named(lane, addresses[lane], offset, reach)] = Some(lane));
                let missing = Missing { fetches_inactive: false, reads_zero: true };
                self.gather(
                    hash([key, selectors[0].real.id()]),
                    value,
                    [Value::ZERO; 2],
                    missing,
                    |lane, _| sources[lane],
                )
            }
            LaneKind::SwapGroups(group) => {
                let Place::Registers(second) = op.value else { return };
                let odd = (0..64).filter(|lane| lane & group != 0).fold(0, |lanes, lane| lanes | 1 << lane);
                let missing = Missing { fetches_inactive: true, reads_zero: true };
                let [first, from_second] = [self.registers[usize::from(to)], value].map(|value| {
                    self.gather(key, value, [Value::ZERO; 2], missing, |lane, _| Some(lane ^ group)).0
                });
                self.write_lanes(second.first, first, exec & !odd, u32::MAX);
                (from_second, exec & odd)
            }
        };
        self.write_lanes(to, moved, lanes, u32::MAX);
    }
}

/// The lane that a permutation through the LDS crossbar names, by four times its number.
fn named(lane: usize, address: u32, offset: u32, reach: usize) -> usize {
    lane & !(reach - 1) | (address.wrapping_add(offset) as usize / 4 % reach)
}
