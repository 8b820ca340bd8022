//! The bytes that an access touches.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::eval::value::{Vectors, Word, mix, ones};

/// Sorted, and no two touch.
pub type Ranges = Vec<Range<u32>>;

/// A pattern at an offset. Accesses that differ only in their offsets share the pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Footprint {
    pattern: u32,
    offset: i32,
    /// The first byte, and the one past the last. They are equal if it touches nothing.
    start: u32,
    end: u32,
}

/// What the active lanes touch: `bytes` at their `address`, and as many at `second` further on.
#[derive(Clone, Copy, Debug)]
pub struct LaneAccess {
    pub address: Word,
    pub lanes: u64,
    pub bytes: u32,
    pub second: Option<i32>,
}

struct Pattern {
    /// An address below 0 comes into range with its offset.
    ranges: Vec<Range<i64>>,
    bounds: Range<i64>,
    lanes: Option<LaneAccess>,
}

pub struct Footprints {
    patterns: Vec<Pattern>,
    numbers: FxHashMap<u64, u32>,
    /// A read from here on gives 0, and a write is dropped.
    limit: i64,
}

impl Footprint {
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    pub fn end(&self) -> u32 {
        self.end
    }

    pub fn may_overlap(&self, other: &Footprint) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn id(&self) -> u64 {
        u64::from(self.pattern) << 32 | u64::from(self.offset as u32)
    }
}

impl LaneAccess {
    /// For each active lane and each of its addresses: the lane, which address it is, and the first byte.
    fn starts(self, vectors: &Vectors) -> impl Iterator<Item = (usize, usize, i64)> + use<> {
        let addresses = vectors.get(self.address);
        ones(self.lanes).flat_map(move |lane| {
            let offsets = [Some(0), self.second].into_iter().flatten().enumerate();
            offsets.map(move |(part, offset)| {
                (lane, part, i64::from(addresses[lane] as i32) + i64::from(offset))
            })
        })
    }
}

impl Footprints {
    pub fn new(limit: u32) -> Footprints {
        Footprints { patterns: Vec::new(), numbers: FxHashMap::default(), limit: limit.into() }
    }

    pub fn limit(&self) -> u32 {
        self.limit as u32
    }

    pub fn of_lanes(&mut self, vectors: &mut Vectors, access: LaneAccess, offset: i32) -> Footprint {
        let second = access.second.map_or(u64::MAX, |second| u64::from(second as u32));
        let key = mix(mix(access.address.id(), access.lanes), second << 8 ^ u64::from(access.bytes));
        self.at(key, offset, Some(access), || {
            vectors.effort += 16;
            access.starts(vectors).map(|(.., start)| start..start + i64::from(access.bytes)).collect()
        })
    }

    /// `key` is a hash of all that `ranges` depends on.
    pub fn at(
        &mut self,
        key: u64,
        offset: i32,
        lanes: Option<LaneAccess>,
        ranges: impl FnOnce() -> Vec<Range<i64>>,
    ) -> Footprint {
        let pattern = *self.numbers.entry(key).or_insert_with(|| {
            let ranges = merged(ranges());
            let bounds =
                ranges.first().zip(ranges.last()).map_or(0..0, |(first, last)| first.start..last.end);
            self.patterns.push(Pattern { ranges, bounds, lanes });
            self.patterns.len() as u32 - 1
        });
        let footprint = Footprint { pattern, offset, start: 0, end: 0 };
        let bounds = &self.patterns[pattern as usize].bounds;
        if let Some(Range { start, end }) = self.clipped(bounds.clone(), offset)
            && i64::from(end - start) == bounds.end - bounds.start
        {
            return Footprint { start, end, ..footprint };
        }
        let (first, last) = (self.ranges(footprint).next(), self.ranges(footprint).next_back());
        Footprint { start: first.map_or(0, |it| it.start), end: last.map_or(0, |it| it.end), ..footprint }
    }

    fn clipped(&self, range: Range<i64>, offset: i32) -> Option<Range<u32>> {
        let [start, end] =
            [range.start, range.end].map(|at| (at + i64::from(offset)).clamp(0, self.limit) as u32);
        (start < end).then_some(start..end)
    }

    pub fn ranges(&self, footprint: Footprint) -> impl DoubleEndedIterator<Item = Range<u32>> {
        let ranges = self.patterns[footprint.pattern as usize].ranges.iter();
        ranges.filter_map(move |range| self.clipped(range.clone(), footprint.offset))
    }

    /// As [`LaneAccess::starts`], with all the bytes that are in range. A tensor copy has no lanes.
    pub fn by_lane(&self, vectors: &Vectors, footprint: Footprint) -> Vec<(usize, usize, Range<u32>)> {
        let Some(access) = self.patterns[footprint.pattern as usize].lanes else { return Vec::new() };
        let bytes = |start| self.clipped(start..start + i64::from(access.bytes), footprint.offset);
        access.starts(vectors).filter_map(|(lane, part, start)| Some((lane, part, bytes(start)?))).collect()
    }

    pub fn overlap(&self, a: Footprint, b: Footprint) -> impl Iterator<Item = Range<u32>> {
        let may_overlap = a.may_overlap(&b);
        intersection(self.ranges(a).take_while(move |_| may_overlap), self.ranges(b))
    }

    pub fn union(&self, footprints: impl IntoIterator<Item = Footprint>) -> Ranges {
        let mut words = Vec::<u64>::new();
        for footprint in footprints {
            words.resize(words.len().max(footprint.end as usize / 64 + 1), 0);
            for Range { start, end } in self.ranges(footprint) {
                for word in start / 64..=(end - 1) / 64 {
                    let (from, to) = (start.max(word * 64) - word * 64, end.min(word * 64 + 64) - word * 64);
                    words[word as usize] |= u64::MAX >> (64 - (to - from)) << from;
                }
            }
        }
        let mut ranges = Ranges::new();
        for (mut bits, first) in words.into_iter().zip((0..).step_by(64)) {
            while bits != 0 {
                let from = bits.trailing_zeros();
                let to = from + (bits >> from).trailing_ones();
                bits &= u64::MAX.checked_shl(to).unwrap_or(0);
                match ranges.last_mut().filter(|last| last.end == first + from) {
                    Some(last) => last.end = first + to,
                    None => ranges.push(first + from..first + to),
                }
            }
        }
        ranges
    }
}

fn merged(mut ranges: Vec<Range<i64>>) -> Vec<Range<i64>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = if touches { last.end.max(next.end) } else { last.end };
        touches
    });
    ranges
}

/// Of two sorted lists.
pub fn intersection(
    a: impl IntoIterator<Item = Range<u32>>,
    b: impl IntoIterator<Item = Range<u32>>,
) -> impl Iterator<Item = Range<u32>> {
    let (mut a, mut b) = (a.into_iter().peekable(), b.into_iter().peekable());
    std::iter::from_fn(move || {
        loop {
            let (left, right) = (a.peek()?, b.peek()?);
            let common = left.start.max(right.start)..left.end.min(right.end);
            if left.end <= right.end {
                a.next()
            } else {
                b.next()
            };
            if !common.is_empty() {
                return Some(common);
            }
        }
    })
}

pub fn intersects(a: &[Range<u32>], b: impl IntoIterator<Item = Range<u32>>) -> bool {
    let mut b = b.into_iter().peekable();
    let skipped = b.peek().map_or(a.len(), |first| a.partition_point(|range| range.end <= first.start));
    intersection(a[skipped..].iter().cloned(), b).next().is_some()
}
