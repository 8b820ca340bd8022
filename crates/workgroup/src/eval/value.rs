//! The values of registers.
//!
//! Each register is evaluated in two worlds. The *real* one is the launch, and decides every branch. In the *other*,
//! all data is different. So a value depends on data exactly where the two disagree, whatever masks, shifts and
//! selections it has come through. Two stored values are the same if they are so in the other world.
//!
//! The lanes of a vector are stored once and named by a number. An operation on the same vectors, in a later trip or a
//! later launch, is then a look-up.

use rustc_hash::FxHashMap;
use wavefence_isa::operation::low_bits;

use super::expression::Term;

pub type Lanes = [u32; 64];

/// The work of one pass over the lanes, in the units of [`crate::limits`].
const PASS_EFFORT: u64 = 24;

/// 32 bits in each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word(u64);

const STORED: u64 = 1 << 63;
/// The other bits seed a random value for each lane.
const NOISE: u64 = 1 << 62;
/// Some lanes of noise are small, as [`other_data`] says.
const OTHER: u64 = 1 << 61;

/// Noise is a window of these, with some bits flipped.
static RANDOM: [u32; 256 + 64] = {
    let (mut words, mut index) = ([0; _], 0);
    while index < words.len() {
        words[index] = mix(index as u64, 0) as u32;
        index += 1;
    }
    words
};

fn noise_at(seed: u64, lane: usize) -> u32 {
    let bits = RANDOM[usize::from((seed >> 32) as u8) + lane] ^ seed as u32;
    if seed & OTHER != 0 && bits >> 29 == 0 { bits & 15 } else { bits }
}

impl Word {
    pub const ZERO: Word = Word(0);

    pub const fn uniform(bits: u32) -> Word {
        Word(bits as u64)
    }

    pub fn noise(seed: u64) -> Word {
        Word(NOISE | seed >> 3)
    }

    /// The same for the other world.
    pub fn other_noise(seed: u64) -> Word {
        Word(NOISE | OTHER | seed >> 3)
    }

    pub fn is_noise(self) -> bool {
        self.0 & (STORED | NOISE) == NOISE
    }

    pub fn as_uniform(self) -> Option<u32> {
        u32::try_from(self.0).ok()
    }

    /// Equal for equal vectors.
    pub fn id(self) -> u64 {
        self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub real: Word,
    pub other: Word,
    /// How its first active lane follows from the inputs of the launch.
    pub term: Term,
}

impl Value {
    pub const ZERO: Value = Value::constant(0);

    pub const fn constant(bits: u32) -> Value {
        Value::known(Word::uniform(bits))
    }

    pub const fn known(word: Word) -> Value {
        Value { real: word, other: word, term: Term::NONE }
    }

    /// Data that is the same in all lanes.
    pub fn unknown(real_seed: u64, other_seed: u64) -> Value {
        let [real, other] = [real_seed as u32, other_data(other_seed)].map(Word::uniform);
        Value { real, other, term: Term::NONE }
    }

    /// Of a scalar register.
    pub fn bits(self) -> u32 {
        self.real.0 as u32
    }

    pub fn is_known(self) -> bool {
        self.real == self.other
    }
}

pub const fn mix(seed: u64, more: u64) -> u64 {
    let folded =
        fold(seed ^ 0x9e37_79b9_7f4a_7c15, more ^ 0xd1b5_4a32_d192_ed03).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    folded ^ folded >> 31
}

const fn fold(a: u64, b: u64) -> u64 {
    let product = a as u128 * b as u128;
    product as u64 ^ (product >> 64) as u64
}

pub fn hash(items: impl IntoIterator<Item = u64>) -> u64 {
    items.into_iter().fold(0x243f_6a88_85a3_08d3, mix)
}

/// Data for the other world. Some of it is small, so that a clamp does not make the worlds agree.
pub fn other_data(seed: u64) -> u32 {
    let bits = mix(seed, 1);
    bits as u32 >> if bits >> 61 == 0 { 28 } else { 0 }
}

/// What a pass over the lanes gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Computed {
    pub words: [Word; 2],
    /// A bit for each lane.
    pub mask: u64,
}

/// The vectors that one kernel has computed.
pub struct Vectors {
    pub lanes: usize,
    stored: Vec<Lanes>,
    by_content: FxHashMap<u64, Word>,
    results: FxHashMap<u64, Computed>,
    pub effort: u64,
}

impl Vectors {
    pub fn new(lanes: u32) -> Vectors {
        let (by_content, results) = Default::default();
        Vectors { lanes: lanes as usize, stored: Vec::new(), by_content, results, effort: 0 }
    }

    pub fn all_lanes(&self) -> u64 {
        low_bits(self.lanes as u32)
    }

    pub fn lane(&self, word: Word, lane: usize) -> u32 {
        match word.0 {
            id if id & STORED != 0 => self.stored[id as u32 as usize][lane],
            seed if seed & NOISE != 0 => noise_at(seed, lane),
            bits => bits as u32,
        }
    }

    pub fn get(&self, word: Word) -> Lanes {
        match word.0 {
            id if id & STORED != 0 => self.stored[id as u32 as usize],
            seed if seed & NOISE != 0 => std::array::from_fn(|lane| noise_at(seed, lane)),
            bits => [bits as u32; 64],
        }
    }

    /// As [`Vectors::get`], with no copy of a stored vector.
    pub fn view<'a>(&'a self, word: Word, buffer: &'a mut Option<Lanes>) -> &'a Lanes {
        match word.0 {
            0 => &[0; 64],
            id if id & STORED != 0 => &self.stored[id as u32 as usize],
            _ => buffer.insert(self.get(word)),
        }
    }

    pub fn intern(&mut self, lanes: &Lanes) -> Word {
        let used = &lanes[..self.lanes];
        if used.iter().fold(0, |differing, &bits| differing | bits ^ used[0]) == 0 {
            return Word::uniform(used[0]);
        }
        let quads = used.as_chunks::<4>().0.iter().zip(RANDOM.as_chunks::<4>().0);
        let key = quads.fold(0u64, |sum, (bits, salt)| {
            let pair = |low: usize| {
                u64::from(bits[low] ^ salt[low]) | u64::from(bits[low + 1] ^ salt[low + 1]) << 32
            };
            sum.rotate_left(7).wrapping_add(fold(pair(0), pair(2)))
        });
        *self.by_content.entry(key).or_insert_with(|| {
            self.stored.push(*lanes);
            Word(STORED | (self.stored.len() - 1) as u64)
        })
    }

    /// `key` is a hash of all that `compute` depends on.
    pub fn cached(&mut self, key: u64, compute: impl FnOnce(&mut Vectors) -> Computed) -> Computed {
        if let Some(&computed) = self.results.get(&key) {
            return computed;
        }
        self.effort += PASS_EFFORT;
        let computed = compute(self);
        self.results.insert(key, computed);
        computed
    }

    /// The vector with `function(lane, sources)` in each lane. `key` is a hash that tells the function from others.
    pub fn map<const N: usize>(
        &mut self,
        key: u64,
        sources: [Word; N],
        function: impl Fn(usize, [u32; N]) -> u32,
    ) -> Word {
        let compute = |vectors: &mut Vectors| {
            let (sources, mut result) = (sources.map(|word| vectors.get(word)), [0; 64]);
            for (lane, bits) in result[..vectors.lanes].iter_mut().enumerate() {
                *bits = function(lane, std::array::from_fn(|index| sources[index][lane]));
            }
            Computed { words: [vectors.intern(&result), Word::ZERO], mask: 0 }
        };
        self.cached(sources.iter().fold(key, |key, word| mix(key, word.0)), compute).words[0]
    }

    /// `old` with these bits of these lanes taken from `new`.
    pub fn merge(&mut self, old: Word, new: Word, lanes: u64, bits: u32) -> Word {
        if old == new || lanes == 0 {
            return old;
        }
        let merged = |old: u32, new: u32| old & !bits | new & bits;
        match (old.as_uniform(), new.as_uniform(), lanes == self.all_lanes()) {
            (.., true) if bits == u32::MAX => new,
            (Some(old), Some(new), true) => Word::uniform(merged(old, new)),
            _ => {
                let compute = |vectors: &mut Vectors| {
                    let ([a, b], chosen) = (&mut [None; 2], spread(lanes));
                    let (old, new) = (vectors.view(old, a), vectors.view(new, b));
                    let lane = |at: usize| if chosen[at] != 0 { merged(old[at], new[at]) } else { old[at] };
                    Computed { words: [vectors.intern(&std::array::from_fn(lane)), Word::ZERO], mask: 0 }
                };
                self.cached(mix(mix(mix(lanes, bits.into()), old.0), new.0), compute).words[0]
            }
        }
    }

    /// A hash of what these lanes hold.
    pub fn digest(&self, word: Word, lanes: u64) -> u64 {
        let (mut buffer, chosen) = (None, spread(lanes));
        let values = self.view(word, &mut buffer);
        (0..64).fold(0u64, |sum, lane| {
            let bits = if chosen[lane] != 0 { values[lane] } else { 0 };
            sum.wrapping_add(u64::from(bits) * u64::from(RANDOM[lane]))
        })
    }

    /// The lanes in which two vectors differ.
    pub fn differing(&mut self, a: Word, b: Word) -> u64 {
        if a == b {
            return 0;
        }
        if a.is_noise() || b.is_noise() || (a.as_uniform().is_some() && b.as_uniform().is_some()) {
            return self.all_lanes();
        }
        let differing = |vectors: &mut Vectors| {
            let mask = unequal(vectors.view(a, &mut None), vectors.view(b, &mut None)) & vectors.all_lanes();
            Computed { words: [Word::ZERO; 2], mask }
        };
        self.cached(mix(a.0, !b.0), differing).mask
    }

    /// Whether one of these lanes depends on data.
    pub fn is_unknown_in(&mut self, value: Value, lanes: u64) -> bool {
        self.differing(value.real, value.other) & lanes != 0
    }

    /// The bits that all of these lanes hold, if they agree.
    pub fn common(&self, word: Word, lanes: u64) -> Option<u32> {
        word.as_uniform().or_else(|| {
            let mut values = ones(lanes).map(|lane| self.lane(word, lane));
            let first = values.next()?;
            values.all(|bits| bits == first).then_some(first)
        })
    }
}

/// A byte for each lane, which is 0 where the mask lacks it. A loop over such bytes is one that the compiler vectorizes.
#[inline]
pub fn spread(mask: u64) -> [u8; 64] {
    let mut bytes = [0; 64];
    for (eight, bits) in bytes.as_chunks_mut().0.iter_mut().zip(mask.to_le_bytes()) {
        *eight = ((u64::from(bits) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201).to_le_bytes();
    }
    bytes
}

/// The mask of the lanes whose byte is 1. The others' is 0.
#[inline]
pub fn gathered(bytes: &[u8; 64]) -> u64 {
    let bits = |eight: [u8; 8]| (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    u64::from_le_bytes(std::array::from_fn(|index| bits(bytes.as_chunks().0[index])))
}

/// The lanes in which two vectors differ.
pub fn unequal(a: &Lanes, b: &Lanes) -> u64 {
    gathered(&std::array::from_fn(|lane| (a[lane] != b[lane]).into()))
}

/// The numbers of the bits that are set.
pub fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}
