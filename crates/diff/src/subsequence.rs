//! Lines two sequences up, by one key after another.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use imara_diff::{Algorithm, Diff, Token};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// What an item is matched by in each round. With `None` it sits that round out.
pub type Keys = [Option<u64>; 4];

pub fn key(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Pairs of indices, which rise on both sides. Each round matches what lies between the pairs of the last.
pub fn align(left: &[Keys], right: &[Keys]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    within([left, right], [0..left.len(), 0..right.len()], 0, &mut pairs);
    pairs
}

fn within(sides: [&[Keys]; 2], ranges: [Range<usize>; 2], round: usize, pairs: &mut Vec<(usize, usize)>) {
    if round == Keys::default().len() || ranges.iter().any(Range::is_empty) {
        return;
    }
    let mut numbers = FxHashMap::default();
    let (mut indices, mut tokens) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
    for side in 0..2 {
        for index in ranges[side].clone() {
            let Some(key) = sides[side][index][round] else { continue };
            let next = numbers.len() as u32;
            tokens[side].push(Token(*numbers.entry(key).or_insert(next)));
            indices[side].push(index);
        }
    }
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, &tokens[0], &tokens[1], numbers.len() as u32);
    let left = (0..).zip(&indices[0]).filter(|it| !diff.is_removed(it.0));
    let right = (0..).zip(&indices[1]).filter(|it| !diff.is_added(it.0));
    let mut from = (ranges[0].start, ranges[1].start);
    for ((_, &left), (_, &right)) in left.zip(right) {
        within(sides, [from.0..left, from.1..right], round + 1, pairs);
        pairs.push((left, right));
        from = (left + 1, right + 1);
    }
    within(sides, [from.0..ranges[0].end, from.1..ranges[1].end], round + 1, pairs);
}
