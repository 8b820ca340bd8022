use wavefence_dataflow::paths::feasible;

use crate::{Graph, graph};

/// Whether some path passes a branch that skips a block if `first` holds, and then one that does if `second` does.
fn can_fail_both(first: &str, between: &str, second: &str) -> bool {
    let Graph { program, cfg, order } = graph(&format!(
        "{first}; s_cbranch_scc1 end; {between}; {second}; s_cbranch_scc1 end; s_nop 7; end: s_endpgm"
    ));
    let cfg = feasible(&program, &cfg, &order, u128::MAX).unwrap_or(cfg);
    let (mut reached, mut next) = (vec![cfg.ids().next().unwrap()], 0);
    while let Some(&block) = reached.get(next) {
        reached.extend(cfg[block].successors());
        next += 1;
    }
    reached.iter().flat_map(|&block| cfg[block].ids()).any(|id| program.instruction_text(id) == "s_nop 7")
}

#[test]
fn a_path_is_dropped_only_if_no_value_takes_it() {
    for (first, between, second, expected) in [
        ("s_cmp_eq_u32 s4, 1", "", "s_cmp_lg_u32 s4, 1", false),
        ("s_cmp_eq_u32 s4, 1", "", "s_cmp_lg_u32 s4, 2", true),
        ("s_cmp_eq_u32 s4, 1", "s_add_u32 s4, s4, 1", "s_cmp_lg_u32 s4, 1", true),
        ("s_cmp_eq_u32 s4, 1", "s_movreld_b32 s0, 1", "s_cmp_lg_u32 s4, 1", true),
        ("s_cmp_lt_u32 s4, s5", "", "s_cmp_ge_u32 s4, s5", false),
        ("s_cmp_lt_u32 s4, s5", "", "s_cmp_ge_i32 s4, s5", true),
        ("s_cmp_lt_i32 s4, 0", "", "s_cmp_ge_u32 s4, 0x80000000", true),
        ("s_cmp_ge_i32 s4, 0", "", "s_cmp_ge_u32 s4, 0x80000000", false),
        ("s_cmp_eq_u32 s0, 0", "s_mov_b32 s4, 3", "s_cmp_gt_u32 s4, 2", false),
        // A copy says as much as its source, and a sum does for equality.
        ("s_cmp_eq_u32 s4, 1", "s_mov_b32 s5, s4; s_sub_i32 s5, s5, 1", "s_cmp_lg_i32 s5, 0", false),
        ("s_cmp_eq_u32 s4, 1", "s_add_u32 s5, s4, 1", "s_cmp_lg_i32 s5, 0", true),
        ("s_cmp_eq_u32 s4, 1", "s_sub_i32 s5, s4, 1; s_mul_i32 s5, s5, s6", "s_cmp_lg_i32 s5, 0", true),
        ("s_cmp_lt_u32 s4, 5", "s_mov_b32 s5, s4", "s_cmp_ge_u32 s5, 5", false),
        ("s_cmp_lt_u32 s4, 5", "s_add_u32 s5, s4, 1", "s_cmp_ge_u32 s5, 6", true),
        // A short immediate is extended as the comparison's type says.
        ("s_cmp_lg_u32 s4, -1", "", "s_cmpk_eq_i32 s4, 0xffff", false),
        ("s_cmp_lg_u32 s4, -1", "", "s_cmpk_eq_u32 s4, 0xffff", true),
    ] {
        assert_eq!(can_fail_both(first, between, second), expected, "{first}; {between}; {second}");
    }
}
