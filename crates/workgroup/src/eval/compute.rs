//! Arithmetic, on one value where all lanes agree and lane by lane where they do not.

use wavefence_machine::registers::RegUnits;

use super::Wave;
use super::expression::{Expression, Operand, Part, Term};
use super::value::{Computed, Lanes, Value, Vectors, Word, mix, unequal};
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

    /// Whether a result that is data may be taken for noise. Stored values are compared between lanes, so for those no
    /// source may have been moved between lanes.
    fn stay_noise(&self, has_values: bool) -> bool {
        self.words.iter().any(|word| word.is_noise())
            && (!has_values || self.words.iter().all(|word| word.is_noise() || word.as_uniform().is_some()))
    }

    fn key(&self, seed: u64) -> u64 {
        let pair = |low: usize| {
            self.words[low].id()
                ^ self.words[low + 1].id().rotate_left(29).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        mix(mix(seed ^ self.flags.wrapping_mul(0x9e37_79b9_7f4a_7c15), pair(0)), mix(pair(2), pair(4)))
    }

    fn halves<'a>(&self, vectors: &'a Vectors, buffers: &'a mut [Option<Lanes>; 6]) -> [&'a Lanes; 6] {
        let ([a, b, c, d, e, f], view) =
            (buffers, |index: usize, buffer| vectors.view(self.words[index], buffer));
        [view(0, a), view(1, b), view(2, c), view(3, d), view(4, e), view(5, f)]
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
        let (buffers, mut out) = (&mut [None; 6], [[0; 64]; 2]);
        let inputs = (sources.halves(vectors, buffers), sources.flags);
        let mask =
            alu.apply_to_all(inputs, vectors.lanes, |lane| lane as u32, &mut out) & vectors.all_lanes();
        let has_result = !alu.arithmetic.formula.is_test();
        let low = if has_result { vectors.intern(&out[0]) } else { Word::ZERO };
        let high = if has_result && alu.is_wide() { vectors.intern(&out[1]) } else { Word::ZERO };
        Computed { words: [low, high], mask }
    })
}

/// The lanes in which a test reads other bits in the other world.
fn differing(vectors: &mut Vectors, alu: &Alu, real: &Sources, other: &Sources) -> u64 {
    if alu.is_whole && alu.arithmetic.sources[0].bits() >= 32 {
        let pairs = real.words.iter().zip(other.words);
        return pairs.fold(0, |lanes, (&real, other)| lanes | vectors.differing(real, other));
    }
    let compute = |vectors: &mut Vectors| {
        let [ours, theirs] = &mut [[None; 6]; 2];
        let worlds = [real.halves(vectors, ours), other.halves(vectors, theirs)];
        let mask = (0..2).fold(0, |lanes, source| {
            let [real, other] = worlds.each_ref().map(|halves| alu.pick_all(source, halves));
            lanes | unequal(&real[0], &other[0]) | unequal(&real[1], &other[1])
        });
        Computed { words: [Word::ZERO; 2], mask: mask & vectors.all_lanes() }
    };
    vectors.cached(other.key(real.key(!alu.id)), compute).mask
}

fn apply_other(vectors: &mut Vectors, alu: &Alu, real: &Sources, other: &Sources) -> Computed {
    let all_lanes = vectors.all_lanes();
    if let Some((real, other)) = real.uniform(alu, all_lanes).zip(other.uniform(alu, all_lanes)) {
        return broadcast(alu.apply_other([real.0, other.0], [real.1, other.1], 0));
    }
    if alu.arithmetic.formula.is_test() {
        // Most data would give the same outcome, and hide that it is data.
        let turned = if alu.is_modelled() { differing(vectors, alu, real, other) } else { all_lanes };
        return Computed { words: [Word::ZERO; 2], mask: apply(vectors, alu, real).mask ^ turned };
    }
    if !alu.is_float() {
        return apply(vectors, alu, other);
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
        if rest.is_empty() && self.compute_scalar(first) {
            return;
        }
        let results = self.results(first);
        self.compute(rest);
        self.commit(first, &results);
    }

    /// The commonest case: one scalar result, from known sources. Returns false for any other.
    fn compute_scalar(&mut self, compute: &Compute) -> bool {
        let alu = &self.job.code.alus[compute.alu as usize];
        if !alu.is_scalar || alu.is_float() || compute.sets_exec.is_some() {
            return false;
        }
        let (mut operands, mut has_term) = ([Operand { term: Term::NONE, bits: 0 }; 7], false);
        let places = compute.sources.iter().chain(&compute.flag_in);
        for (halves, &place) in operands.chunks_mut(2).zip(places) {
            for (operand, value) in halves.iter_mut().zip(self.read(place)) {
                if !value.is_known() {
                    return false;
                }
                *operand = Operand { term: value.term, bits: value.bits() };
                has_term |= value.term.is_some();
            }
        }
        let wide = |low: usize| u64::from(operands[low].bits) | u64::from(operands[low + 1].bits) << 32;
        let result = broadcast(alu.apply([wide(0), wide(2), wide(4)], operands[6].bits != 0, 0));
        let term = match has_term {
            true => self.out.expressions.push(Expression::Alu { alu: compute.alu, lane: 0, operands }),
            false => Term::NONE,
        };
        let to = compute.destination.unwrap_or(RegUnits::NONE);
        for ((unit, word), part) in (to.first..to.end()).zip(result.words).zip([Part::Low, Part::High]) {
            self.registers[usize::from(unit)] = Value { term: term.part(part), ..Value::known(word) };
        }
        if alu.sets_scc {
            self.registers[usize::from(RegUnits::SCC.first)] =
                Value { term: term.part(Part::Bit), ..Value::constant(result.mask as u32 & 1) };
        }
        true
    }

    fn results(&mut self, compute: &Compute) -> Results {
        let alu = &self.job.code.alus[compute.alu as usize];
        let (mut a, b, c) =
            (self.read(compute.sources[0]), self.read(compute.sources[1]), self.read(compute.sources[2]));
        let mut lanes = if alu.is_scalar { 1 } else { self.exec() };
        if let Some(dpp) = compute.dpp {
            (a, lanes) = self.apply_dpp(dpp, a);
        }
        let values = [a[0], a[1], b[0], b[1], c[0], c[1]];
        let flag = compute.flag_in.map_or([Value::ZERO; 2], |place| self.read(place));
        let all_lanes = self.vectors.all_lanes();
        let mut sources = Sources { words: [Word::ZERO; 6], flags: 0 };
        let mut others = sources;
        for (index, value) in values.iter().enumerate() {
            (sources.words[index], others.words[index]) = (value.real, value.other);
        }
        let mask = |low: Word, high: Word| (low.id() & u64::from(u32::MAX) | high.id() << 32) & all_lanes;
        (sources.flags, others.flags) =
            (mask(flag[0].real, flag[1].real), mask(flag[0].other, flag[1].other));
        let is_known = sources == others && alu.is_modelled();
        let is_data = alu.is_float() && !alu.arithmetic.formula.is_test();
        let mut real = apply(self.vectors, alu, &sources);
        let other = if is_known {
            real
        } else if is_data && others.stay_noise(self.job.code.has_values) {
            let half = |half| Word::other_noise(mix(others.key(alu.id), half));
            Computed { words: [half(0), if alu.is_wide() { half(1) } else { Word::ZERO }], mask: 0 }
        } else {
            apply_other(self.vectors, alu, &sources, &others)
        };

        let mut term = Term::NONE;
        if is_data && (!is_known || self.job.launch.get(Input::Result(self.inst)).is_some()) {
            let value = self.as_data(Value { real: real.words[0], other: other.words[0], term });
            (real.words[0], term) = (value.real, value.term);
        } else if flag[0].term.is_some() || values.iter().any(|value| value.term.is_some()) {
            let lane = lanes.trailing_zeros() as usize % 64;
            let mut operands = [Operand { term: flag[0].term, bits: (sources.flags >> lane & 1) as u32 }; 7];
            for (operand, value) in operands.iter_mut().zip(&values) {
                *operand = Operand { term: value.term, bits: self.vectors.lane(value.real, lane) };
            }
            term =
                self.out.expressions.push(Expression::Alu { alu: compute.alu, lane: lane as u8, operands });
        }
        Results { real, other, term, lanes }
    }

    fn commit(&mut self, compute: &Compute, &Results { real, other, term, lanes }: &Results) {
        let is_scalar = self.job.code.alus[compute.alu as usize].is_scalar;
        let half = |half: usize, part| Value {
            real: real.words[half],
            other: other.words[half],
            term: term.part(part),
        };
        let result = [half(0, Part::Low), half(1, Part::High)];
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
        let half = |shift: u32| {
            let word = |mask: u64| Word::uniform(((mask & lanes) >> shift) as u32);
            let term = term.part(if is_scalar { Part::Bit } else { Part::Mask });
            Value { real: word(real.mask), other: word(other.mask), term }
        };
        let flags = [half(0), half(32)];
        for (to, values) in
            [(compute.flag_out, flags), (compute.sets_exec, if is_scalar { result } else { flags })]
        {
            let to = to.unwrap_or(RegUnits::NONE);
            (to.first..to.end()).zip(values).for_each(|(unit, value)| self.write(unit, value));
        }
    }
}
