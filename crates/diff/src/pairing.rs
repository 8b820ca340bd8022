//! Which function, and which point, of one text stands for which of the other.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::outline::{Function, Kind, Point, PointKeys};
use crate::subsequence::{Keys, Match, align, key};

/// For each item of one side, the index of its counterpart.
type Partners = Vec<Option<usize>>;

pub struct Pairing {
    /// The points that keep their order, which cut both functions into the same gaps. The entries are first.
    pub anchors: Vec<Match>,
    pub moved: Vec<Match>,
    pub of_old: Partners,
    pub of_new: Partners,
}

/// One of the two texts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

impl Pairing {
    pub fn partners(&self, side: Side) -> &Partners {
        match side {
            Side::Old => &self.of_old,
            Side::New => &self.of_new,
        }
    }
}

/// Pairs what is still single, in order, wherever its keys are equal. Returns the new pairs.
fn pair_equal(keys: [Vec<Option<u64>>; 2], of_old: &mut Partners, of_new: &mut Partners) -> Vec<Match> {
    let mut single = FxHashMap::<u64, VecDeque<usize>>::default();
    for (old, key) in keys[0].iter().enumerate().filter(|&(old, _)| of_old[old].is_none()) {
        key.inspect(|&key| single.entry(key).or_default().push_back(old));
    }
    let unpaired = keys[1].iter().enumerate().filter(|&(new, _)| of_new[new].is_none());
    let pairs: Vec<_> = unpaired
        .filter_map(|(new, key)| Some(Match { old: single.get_mut(&(*key)?)?.pop_front()?, new }))
        .collect();
    for &Match { old, new } in &pairs {
        (of_old[old], of_new[new]) = (Some(new), Some(old));
    }
    pairs
}

/// By name; then those with the same accesses; then, if as many are left on each side, in order.
pub fn functions(old: &[Function], new: &[Function]) -> Vec<(Option<usize>, Option<usize>)> {
    let (mut of_old, mut of_new) = (vec![None; old.len()], vec![None; new.len()]);
    let by_name = |function: &Function| key(&function.name);
    let by_accesses = |function: &Function| {
        let accesses = function.points.iter().filter(|point| point.kind == Kind::Access);
        accesses.fold(0_u64, |sum, point| sum.wrapping_add(point.keys.mnemonic))
    };
    let rounds: &[fn(&Function) -> u64] = &[by_name, by_accesses, |_| 0];
    for round in &rounds[..if old.len() == new.len() { 3 } else { 2 }] {
        pair_equal(
            [old, new].map(|side| side.iter().map(|it| Some(round(it))).collect()),
            &mut of_old,
            &mut of_new,
        );
    }
    let kept = of_new.into_iter().enumerate().map(|(new, partner)| (partner, Some(new)));
    let gone = (0..old.len()).filter(|&old| of_old[old].is_none()).map(|old| (Some(old), None));
    kept.chain(gone).collect()
}

/// Accesses whose addresses are computed alike go first, wherever a scheduler has put them.
pub fn points(old: &[Point], new: &[Point]) -> Pairing {
    let mut surplus = FxHashMap::<u64, i32>::default();
    for (side, step) in [(old, 1), (new, -1)] {
        side.iter().for_each(|point| *surplus.entry(point.keys.address).or_default() += step);
    }
    let is_known = |point: &Point| point.kind == Kind::Access && surplus[&point.keys.address] == 0;
    let keys = |point: &Point| -> Keys {
        let [address, mnemonic, class] =
            [point.keys.address, point.keys.mnemonic, point.keys.class].map(Some);
        match point.kind {
            Kind::Access if is_known(point) => [address, None, None, None],
            Kind::Access | Kind::Cache | Kind::Barrier => [None, mnemonic, class, None],
            _ => [None, None, mnemonic, class],
        }
    };
    let [left, right] = [old, new].map(|side| side[1..].iter().map(keys).collect::<Vec<_>>());
    let rest = align(&left, &right).into_iter().map(Match::next);
    let anchors: Vec<_> = [Match::default()].into_iter().chain(rest).collect();
    let (mut of_old, mut of_new) = (vec![None; old.len()], vec![None; new.len()]);
    for &Match { old, new } in &anchors {
        (of_old[old], of_new[new]) = (Some(new), Some(old));
    }
    let mut moved = Vec::new();
    let levels: [fn(PointKeys) -> u64; 2] = [|keys| keys.address, |keys| keys.mnemonic];
    for level in levels {
        let key_of =
            |point: &Point| (!matches!(point.kind, Kind::Join | Kind::Branch)).then_some(level(point.keys));
        moved.extend(pair_equal(
            [old, new].map(|side| side.iter().map(key_of).collect()),
            &mut of_old,
            &mut of_new,
        ));
    }
    Pairing { anchors, moved, of_old, of_new }
}
