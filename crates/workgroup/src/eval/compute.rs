//! Arithmetic, on one value where all lanes agree and lane by lane where they do not.

use wavefence_machine::registers::RegUnits;

use super::Wave;
use super::expression::{Expression, Operand, Part, Term};
use super::value::{Computed, Value, Vectors, Word, mix};
use crate::launch::Input;
use crate::lower::alu::Alu;
use crate::lower::code::Compute;

/// The halves of three sources, and the mask of flags, in one world.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Sources {
    words: [Word; 6],
    flags: u64,
}

/// What is to be written, in both worlds.
struct Results {
    real: Computed,
    other: Computed,
    term: Term,
    lanes: u64,
}

impl Sources {
    /// The sources and the flag, where every lane has the same.
    fn uniform(&self, alu: &Alu, all_lanes: u64) -> Option<([u64; 3], bool)> {
        let wide = |low: usize| {
            Some(
                u64::from(self.words[low].as_uniform()?) | u64::from(self.words[low + 1].as_uniform()?) << 32,
            )
        };
        let agree = alu.is_scalar || ((self.flags == 0 || self.flags == all_lanes) && !alu.depends_on_lane());
        agree.then_some(([wide(0)?, wide(2)?, wide(4)?], self.flags != 0))
    }

    fn key(&self, seed: u64) -> u64 {
        let pair = |low: usize| {
            self.words[low].id()
                ^ self.words[low + 1].id().rotate_left(29).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        mix(mix(seed ^ self.flags.wrapping_mul(0x9e37_79b9_7f4a_7c15), pair(0)), mix(pair(2), pair(4)))
    }

    fn lanes(&self, vectors: &Vectors) -> [[u64; 64]; 3] {
        [0, 2, 4].map(|low| {
            let (low, high) = (vectors.get(self.words[low]), vectors.get(self.words[low + 1]));
            std::array::from_fn(|lane| u64::from(low[lane]) | u64::from(high[lane]) << 32)
        })
    }
}

fn broadcast((bits, flag): (u64, bool)) -> Computed {
    Computed {
        words: [bits as u32, (bits >> 32) as u32].map(Word::uniform),
        mask: u64::from(flag).wrapping_neg(),
    }
}

fn each_lane(vectors: &mut Vectors, function: impl Fn(usize) -> (u64, bool)) -> Computed {
    let (mut low, mut high, mut mask) = ([0; 64], [0; 64], 0);
    for lane in 0..vectors.lanes {
        let (bits, flag) = function(lane);
        (low[lane], high[lane]) = (bits as u32, (bits >> 32) as u32);
        mask |= u64::from(flag) << lane;
    }
    Computed { words: [vectors.intern(&low), vectors.intern(&high)], mask }
}

fn apply(vectors: &mut Vectors, alu: &Alu, sources: &Sources) -> Computed {
    if let Some((sources, flag)) = sources.uniform(alu, vectors.all_lanes()) {
        return broadcast(alu.apply(sources, flag, 0));
    }
    vectors.cached(sources.key(alu.id), |vectors| {
        let [a, b, c] = sources.lanes(vectors);
        each_lane(vectors, |lane| {
            alu.apply([a[lane], b[lane], c[lane]], sources.flags >> lane & 1 != 0, lane as u32)
        })
    })
}

fn apply_other(vectors: &mut Vectors, alu: &Alu, real: &Sources, other: &Sources) -> Computed {
    let all_lanes = vectors.all_lanes();
    if let Some((real, other)) = real.uniform(alu, all_lanes).zip(other.uniform(alu, all_lanes)) {
        return broadcast(alu.apply_other([real.0, other.0], [real.1, other.1], 0));
    }
    vectors.cached(other.key(real.key(!alu.id)), |vectors| {
        let worlds = [real, other].map(|sources| sources.lanes(vectors));
        each_lane(vectors, |lane| {
            let flags = [real, other].map(|sources| sources.flags >> lane & 1 != 0);
            alu.apply_other(
                [0, 1].map(|world| [0, 1, 2].map(|index| worlds[world][index][lane])),
                flags,
                lane as u32,
            )
        })
    })
}

impl Wave<'_> {
    pub(super) fn compute(&mut self, computes: &[Compute]) {
        let Some((first, rest)) = computes.split_first() else { return };
        let results = self.results(first);
        self.compute(rest);
        self.commit(first, &results);
    }

    fn results(&mut self, compute: &Compute) -> Results {
        let alu = &self.job.code.alus[compute.alu as usize];
        let [mut a, b, c] = compute.sources.map(|place| self.read(place));
        let mut lanes = if alu.is_scalar { 1 } else { self.exec() };
        if let Some(dpp) = compute.dpp {
            (a, lanes) = self.apply_dpp(dpp, a);
        }
        let values = [a[0], a[1], b[0], b[1], c[0], c[1]];
        let flag = compute.flag_in.map_or([Value::ZERO; 2], |place| self.read(place));
        let all_lanes = self.vectors.all_lanes();
        let world = |word: fn(Value) -> Word| {
            let [low, high] = flag.map(|half| u64::from(word(half).as_uniform().unwrap_or(0)));
            Sources { words: values.map(word), flags: (low | high << 32) & all_lanes }
        };
        let (sources, others) = (world(|value| value.real), world(|value| value.other));
        let mut real = apply(self.vectors, alu, &sources);
        let is_known = sources == others && alu.is_modelled();
        let other = if is_known { real } else { apply_other(self.vectors, alu, &sources, &others) };

        let mut term = Term::NONE;
        let is_data = alu.is_float() && !alu.arithmetic.formula.is_test();
        if is_data && (!is_known || self.job.launch.get(Input::Result(self.inst)).is_some()) {
            let value = self.as_data(Value { real: real.words[0], other: other.words[0], term });
            (real.words[0], term) = (value.real, value.term);
        } else if flag[0].term.is_some() || values.iter().any(|value| value.term.is_some()) {
            let lane = lanes.trailing_zeros() as usize % 64;
            let operands = std::array::from_fn(|index| match values.get(index) {
                Some(value) => Operand { term: value.term, bits: self.vectors.lane(value.real, lane) },
                None => Operand { term: flag[0].term, bits: (sources.flags >> lane & 1) as u32 },
            });
            term =
                self.out.expressions.push(Expression::Alu { alu: compute.alu, lane: lane as u8, operands });
        }
        Results { real, other, term, lanes }
    }

    fn commit(&mut self, compute: &Compute, &Results { real, other, term, lanes }: &Results) {
        let is_scalar = self.job.code.alus[compute.alu as usize].is_scalar;
        let result = [(0, Part::Low), (1, Part::High)].map(|(half, part)| Value {
            real: real.words[half],
            other: other.words[half],
            term: term.part(part),
        });
        if let Some(to) = compute.destination {
            let values = if compute.saves_exec { self.read(compute.sources[1]) } else { result };
            for ((unit, value), shift) in (to.first..to.end()).zip(values).zip([0, 32]) {
                match is_scalar {
                    true => self.write(unit, value),
                    false => self.write_lanes(unit, value, lanes, (compute.written >> shift) as u32),
                }
            }
        }
        if compute.flag_out.is_none() && compute.sets_exec.is_none() {
            return;
        }
        let flags = [0, 32].map(|shift| {
            let [real, other] =
                [real.mask, other.mask].map(|mask| Word::uniform(((mask & lanes) >> shift) as u32));
            Value { real, other, term: term.part(if is_scalar { Part::Bit } else { Part::Mask }) }
        });
        for (to, values) in
            [(compute.flag_out, flags), (compute.sets_exec, if is_scalar { result } else { flags })]
        {
            let to = to.unwrap_or(RegUnits::NONE);
            (to.first..to.end()).zip(values).for_each(|(unit, value)| self.write(unit, value));
        }
    }
}
