use std::convert::Infallible;

use fastrand::Rng;
use wavefence_dataflow::{Direction, solve};
use wavefence_machine::BlockId;

use crate::{Graph, graph};

/// Random graphs, irreducible ones among them, with random sets to generate and to kill.
#[test]
fn the_solution_is_that_of_plain_iteration() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(1..12);
        let block = |at| {
            format!(
                "b{at}: {} b{};",
                rng.choice(["s_branch", "s_cbranch_vccz", "s_cbranch_scc0"]).unwrap(),
                rng.usize(..count)
            )
        };
        let Graph { cfg, order, .. } = graph(&((0..count).map(block).collect::<String>() + "s_endpgm"));
        let effects: Vec<_> = cfg.ids().map(|_| (1 << rng.u32(..16), rng.u128(..) & rng.u128(..))).collect();
        let transfer = |block: BlockId, state: u128| {
            let (generated, killed) = effects[block.index()];
            state & !killed | generated
        };
        for direction in [Direction::Forward, Direction::Backward] {
            let mut expected = vec![0; cfg.blocks.len()];
            for _ in 0..=cfg.blocks.len() {
                for (from, to) in cfg.ids().flat_map(|from| cfg[from].successors().map(move |to| (from, to)))
                {
                    let (from, to) = if direction == Direction::Forward { (from, to) } else { (to, from) };
                    expected[to.index()] |= transfer(from, expected[from.index()]);
                }
            }
            let mut states = vec![0; cfg.blocks.len()];
            let Ok(()) = solve(&cfg, &order, direction, &mut states, |block, &state| {
                Ok::<_, Infallible>(transfer(block, state))
            });
            assert_eq!(states, expected, "seed {seed}, {direction:?}");
        }
    }
}

#[test]
fn an_error_stops_a_solution_that_would_go_on() {
    let (Graph { cfg, order, .. }, mut visits) = (graph("again: s_branch again"), 0);
    let result = solve(&cfg, &order, Direction::Forward, &mut [0], |_, &state: &u128| {
        visits += 1;
        if visits < 5 { Ok(state << 1 | 1) } else { Err(state) }
    });
    assert_eq!(result, Err(0b1111));
}
