//! A longest common subsequence by one key, refined between its matches by the next key, and so on.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use imara_diff::{Algorithm, Diff, Token};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// What an item is matched by in each round. With `None` it sits that round out.
pub type Keys = [Option<u64>; 4];

pub fn key(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// The index of an item in the old sequence, and that of its counterpart in the new.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    pub old: usize,
    pub new: usize,
}

impl Match {
    /// The indices that follow these.
    pub fn next(self) -> Match {
        Match { old: self.old + 1, new: self.new + 1 }
    }
}

/// The matches rise on both sides. Each round matches what lies between those of the last.
pub fn align(old: &[Keys], new: &[Keys]) -> Vec<Match> {
    let mut pairs = Vec::new();
    within([old, new], [0..old.len(), 0..new.len()], 0, &mut pairs);
    pairs
}

fn within(sides: [&[Keys]; 2], ranges: [Range<usize>; 2], round: usize, pairs: &mut Vec<Match>) {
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
    let old = (0..).zip(&indices[0]).filter(|&(token, _)| !diff.is_removed(token));
    let new = (0..).zip(&indices[1]).filter(|&(token, _)| !diff.is_added(token));
    let mut from = Match { old: ranges[0].start, new: ranges[1].start };
    for ((_, &old), (_, &new)) in old.zip(new) {
        within(sides, [from.old..old, from.new..new], round + 1, pairs);
        pairs.push(Match { old, new });
        from = Match { old, new }.next();
    }
    within(sides, [from.old..ranges[0].end, from.new..ranges[1].end], round + 1, pairs);
}
