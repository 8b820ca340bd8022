//! Which function, and which point, of one text stands for which of the other.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::outline::{Function, Kind, Point};
use crate::subsequence::{Keys, align, key};

/// For each item of one side, the index of its counterpart.
type Partners = Vec<Option<usize>>;

pub struct Pairing {
    /// The points that keep their order, which cut both functions into the same gaps. The entries are first.
    pub steady: Vec<(usize, usize)>,
    pub moved: Vec<(usize, usize)>,
    pub of_old: Partners,
    pub of_new: Partners,
}

/// Pairs what is still single, in order, wherever its keys are equal. Returns the new pairs.
fn pair_equal(
    keys: [Vec<Option<u64>>; 2],
    of_old: &mut Partners,
    of_new: &mut Partners,
) -> Vec<(usize, usize)> {
    let mut single = FxHashMap::<u64, VecDeque<usize>>::default();
    for (old, key) in keys[0].iter().enumerate().filter(|it| of_old[it.0].is_none()) {
        key.inspect(|&key| single.entry(key).or_default().push_back(old));
    }
    let unpaired = keys[1].iter().enumerate().filter(|it| of_new[it.0].is_none());
    let pairs: Vec<_> =
        unpaired.filter_map(|(new, key)| Some((single.get_mut(&(*key)?)?.pop_front()?, new))).collect();
    for &(old, new) in &pairs {
        (of_old[old], of_new[new]) = (Some(new), Some(old));
    }
    pairs
}

/// By name; then those with the same accesses; then, if as many are left on each side, in order.
pub fn functions<'a>(
    old: &'a [Function],
    new: &'a [Function],
) -> Vec<(Option<&'a Function>, Option<&'a Function>)> {
    let (mut of_old, mut of_new) = (vec![None; old.len()], vec![None; new.len()]);
    let by_name = |function: &Function| key(&function.name);
    let by_accesses = |function: &Function| {
        let accesses = function.points.iter().filter(|point| point.kind == Kind::Access);
        accesses.fold(0_u64, |sum, point| sum.wrapping_add(point.keys[1]))
    };
    let rounds: &[fn(&Function) -> u64] = &[by_name, by_accesses, |_| 0];
    for round in &rounds[..if old.len() == new.len() { 3 } else { 2 }] {
        pair_equal(
            [old, new].map(|side| side.iter().map(|it| Some(round(it))).collect()),
            &mut of_old,
            &mut of_new,
        );
    }
    let kept = new.iter().zip(of_new).map(|(new, partner)| (partner.map(|index| &old[index]), Some(new)));
    let gone = old.iter().zip(of_old).filter(|it| it.1.is_none()).map(|it| (Some(it.0), None));
    kept.chain(gone).collect()
}

/// Accesses whose addresses are computed alike go first, wherever a scheduler has put them.
pub fn points(old: &[Point], new: &[Point]) -> Pairing {
    let mut surplus = FxHashMap::<u64, i32>::default();
    for (side, step) in [(old, 1), (new, -1)] {
        side.iter().for_each(|point| *surplus.entry(point.keys[0]).or_default() += step);
    }
    let is_known = |point: &Point| point.kind == Kind::Access && surplus[&point.keys[0]] == 0;
    let keys = |point: &Point| -> Keys {
        let [address, mnemonic, work] = point.keys.map(Some);
        match point.kind {
            Kind::Access if is_known(point) => [address, None, None, None],
            Kind::Access | Kind::Cache | Kind::Barrier => [None, mnemonic, work, None],
            _ => [None, None, mnemonic, work],
        }
    };
    let [left, right] = [old, new].map(|side| side[1..].iter().map(keys).collect::<Vec<_>>());
    let rest = align(&left, &right).into_iter().map(|(old, new)| (old + 1, new + 1));
    let steady: Vec<_> = [(0, 0)].into_iter().chain(rest).collect();
    let (mut of_old, mut of_new) = (vec![None; old.len()], vec![None; new.len()]);
    for &(old, new) in &steady {
        (of_old[old], of_new[new]) = (Some(new), Some(old));
    }
    let mut moved = Vec::new();
    for level in 0..2 {
        let key_of =
            |point: &Point| (!matches!(point.kind, Kind::Join | Kind::Branch)).then_some(point.keys[level]);
        moved.extend(pair_equal(
            [old, new].map(|side| side.iter().map(key_of).collect()),
            &mut of_old,
            &mut of_new,
        ));
    }
    Pairing { steady, moved, of_old, of_new }
}
