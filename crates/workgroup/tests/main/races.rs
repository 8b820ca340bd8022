//! Plain accesses, atomics and flat accesses, and the overlaps that do no harm.

use crate::{expect, expect_both, kernel};

/// `v1` is a lane's own word, and `v2` the word of the same lane in the other wave.
pub const WORDS: &str = "\n  v_lshlrev_b32 v1, 2, v0\n  v_xor_b32 v2, 256, v1\n  ";

fn two_waves(body: &str) -> String {
    kernel(128, &format!("{WORDS}{body}"))
}

#[test]
fn each_kind_of_race_has_its_rule_and_its_witness() {
    for (body, rule, message) in [
        (
            "ds_write_b32 v1, v0\n ds_read_b32 v3, v2 ;= race",
            "lds-read-after-write",
            "wave 0 reads LDS bytes 256 to 511",
        ),
        (
            "ds_read_b32 v3, v2\n ds_write_b32 v1, v0 ;= race",
            "lds-write-after-read",
            "wave 0 writes LDS bytes 0 to 255",
        ),
        (
            "ds_write_b32 v1, v0\n ds_write_b32 v2, v0 ;= race",
            "lds-write-after-write",
            "and wave 1 writes them at line 5",
        ),
        ("ds_write_b32 v1, v0\n ds_add_u32 v2, v0 ;= race", "lds-write-after-write", "wave 0 updates"),
    ] {
        let finding = &expect("gfx942", &two_waves(body)).findings[0];
        assert_eq!((finding.rule.as_deref(), finding.producer_line), (Some(rule), Some(5)));
        assert!(finding.message.contains(message), "{}", finding.message);
    }
}

#[test]
fn what_touches_no_other_waves_bytes_is_clean() {
    for body in [
        "ds_read_b32 v3, v1\n ds_read_b32 v4, v2",
        "ds_add_u32 v1, v0\n ds_add_u32 v2, v0",
        "v_xor_b32 v2, 128, v1\n ds_write_b32 v1, v0\n ds_read_b32 v3, v2",
        "ds_write_b8 v1, v0\n ds_read_u8 v3, v2 offset:1",
        "ds_write_b32 v1, v0\n ds_bpermute_b32 v3, v2, v0\n ds_swizzle_b32 v4, v2 offset:31",
        // Out of range on purpose.
        "v_mov_b32 v2, 0xf00000\n ds_write_b32 v2, v0\n ds_read_b32 v3, v2",
    ] {
        assert!(expect("gfx942", &two_waves(body)).summary.starts_with("Clean"), "{body}");
    }
}

#[test]
fn both_addresses_of_a_pair_count() {
    let text = two_waves("ds_write_b32 v1, v0 offset:1024\n ds_read2st64_b32 v[4:5], v2 offset0:0 @ ;= race");
    expect_both("gfx942", &text, "offset1:2", "offset1:4");
}

#[test]
fn only_active_lanes_count() {
    let text = two_waves(
        "v_cmp_gt_u32 vcc, @, v0
        s_and_saveexec_b64 s[4:5], vcc
        ds_write_b32 v1, v0
        s_or_b64 exec, exec, s[4:5]
        v_mov_b32 v2, 0xa0
        ds_read_b32 v3, v2 ;= race",
    );
    expect_both("gfx942", &text, "40", "41");
}

#[test]
fn a_lane_that_is_off_keeps_its_address() {
    let text = two_waves(
        "v_mov_b32 v5, @
        v_cmp_ne_u32 vcc, 7, v0
        s_and_saveexec_b64 s[4:5], vcc
        v_mov_b32 v5, v1
        s_or_b64 exec, exec, s[4:5]
        ds_write_b32 v1, v0
        ds_read_b32 v3, v5 ;= race",
    );
    expect_both("gfx942", &text, "v1", "v2");
}

#[test]
fn addresses_are_followed_through_every_kind_of_operand() {
    // Each gives `v5` the value of `v4`.
    for (target, way) in [
        ("gfx942", "v_mov_b32_sdwa v5, v4 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_0"),
        ("gfx942", "v_mov_b32_dpp v6, v4 row_mirror\n s_nop 1\n v_mov_b32_dpp v5, v6 row_mirror"),
        ("gfx942", "v_accvgpr_write_b32 a3, v4\n v_accvgpr_read_b32 v5, a3"),
        (
            "gfx942",
            "v_mov_b32 v6, 0\n global_load_dword v7, v1, s[0:1]\n s_waitcnt vmcnt(0)\n v_mad_u64_u32 v[8:9], vcc, v4, 1, v[6:7]\n v_mov_b32 v5, v8",
        ),
        ("gfx942", "v_cvt_f32_u32 v5, v4\n v_mul_f32 v5, 1.0, v5\n v_cvt_u32_f32 v5, v5"),
        ("gfx942", "ds_bpermute_b32 v5, v1, v4\n s_waitcnt lgkmcnt(0)"),
        (
            "gfx942",
            "scratch_store_dword off, v4, off offset:8\n scratch_load_dword v5, off, off offset:8\n s_waitcnt vmcnt(0)",
        ),
        (
            "gfx942",
            "s_mov_b32 s4, 0\n v_writelane_b32 v9, s4, 3\n v_readlane_b32 s5, v9, 3\n v_add_u32 v5, s5, v4",
        ),
        (
            "gfx942",
            "s_mov_b32 s4, 2\n s_set_gpr_idx_on s4, gpr_idx(SRC0)\n v_mov_b32 v5, v2\n s_set_gpr_idx_off",
        ),
        ("gfx950", "v_bitop3_b32 v5, v4, v0, v0 bitop3:0x96"),
        (
            "gfx1100",
            "v_dual_mov_b32 v4, v0 :: v_dual_mov_b32 v5, v1\n v_mov_b32 v4, @\n v_mov_b32 v5, 0\n v_dual_mov_b32 v4, 0 :: v_dual_add_nc_u32 v5, v4, v5",
        ),
        ("gfx1100", "v_pk_add_u16 v5, v4, 0"),
        (
            "gfx1250",
            "s_set_vgpr_msb 0x40\n v_mov_b32 v4, v4\n s_set_vgpr_msb 0\n v_mov_b32 v4, 0\n s_set_vgpr_msb 1\n v_mov_b32 v5, v4\n s_set_vgpr_msb 0",
        ),
    ] {
        let text =
            two_waves(&format!("v_mov_b32 v4, @\n {way}\n ds_write_b32 v1, v0\n ds_read_b32 v3, v5 ;= race"));
        expect_both(target, &text, "v1", "v2");
    }
}

#[test]
fn a_flat_access_races_only_in_the_shared_aperture() {
    let text = two_waves(
        "s_mov_b64 s[4:5], src_shared_base
        s_mov_b64 s[6:7], src_private_base
        v_mov_b32 v3, @
        ds_write_b32 v1, v0
        flat_load_dword v4, v[2:3] ;= race",
    );
    expect_both("gfx942", &text, "s7", "s5");
}

#[test]
fn equal_values_are_harmless() {
    // Each wave loads, and stores to the same words.
    let text = two_waves(
        "s_load_dwordx2 s[4:5], s[0:1], 0
        v_and_b32 v2, 252, v1
        s_waitcnt lgkmcnt(0)
        global_load_dword v3, @, s[4:5]
        s_waitcnt vmcnt(0)
        v_exp_f32 v3, v3
        ds_write_b32 v2, v3 ;= race",
    );
    expect_both("gfx942", &text, "v2", "v1");
    expect("gfx942", &two_waves("v_and_b32 v2, 252, v1\n ds_write_b32 v2, v2\n ds_read_b32 v3, v2"));
}

#[test]
fn a_read_whose_result_is_never_used_is_harmless() {
    let text = two_waves(
        "v_mov_b32 v4, 0
        ds_read_b32 v3, v2
        ds_write_b32 v1, v0 ;= race
        s_waitcnt lgkmcnt(0)
        v_add_u32 v5, 1, v3
        global_store_dword v1, @, s[0:1]",
    );
    expect_both("gfx942", &text, "v4", "v5");
}

#[test]
fn the_number_of_trips_is_searched_for() {
    // The last trip writes buffer `(n / 48 - 1) % 3`, and the code after the loop reads buffer 2.
    let text = two_waves(
        "s_load_dword s4, s[0:1], 16
        s_mov_b32 s5, 0
        s_waitcnt lgkmcnt(0)
    loop:
        s_waitcnt lgkmcnt(0)
        s_barrier
        v_add_u32 v3, s5, v1
        ds_write_b32 v3, v0
        s_addk_i32 s5, 512
        s_cmpk_eq_u32 s5, 1536
        s_cselect_b32 s5, 0, s5
        s_sub_i32 s4, s4, 48
        s_cmp_ge_i32 s4, 48
        s_cbranch_scc1 loop
        ds_read_b32 v4, v2 @ ;= race",
    );
    expect_both("gfx942", &text, "offset:1536", "offset:1024");
    let report = expect("gfx942", &text.replace(" @", " offset:1024"));
    let message = &report.findings[0].message;
    assert!(
        message.contains("in trip 3") && message.ends_with("the argument at offset 16 is 160"),
        "{message}"
    );
}

#[test]
fn a_branch_on_one_argument_goes_the_same_way_each_time() {
    let text = two_waves(
        "s_load_dword s4, s[0:1], 16
        s_waitcnt lgkmcnt(0)
        s_cmp_eq_u32 s4, 777
        s_cbranch_scc0 one
        ds_write_b32 v1, v0
    one:
        s_cmp_lt_u32 s4, @
        s_cbranch_scc0 two
        ds_read_b32 v3, v2 ;= race
    two:",
    );
    expect_both("gfx942", &text, "777", "778");
}

#[test]
fn a_flag_in_lds_orders_the_waves_that_use_it() {
    let text = two_waves(
        "v_readfirstlane_b32 s4, v0
        v_mov_b32 v4, 2048
        s_cmp_eq_u32 s4, 0
        s_cbranch_scc0 poll
        ds_write_b32 v1, v0
        @
        s_endpgm
    poll:
        ds_read_b32 v5, v4
        s_waitcnt lgkmcnt(0)
        v_cmp_eq_u32 vcc, 0, v5
        s_cbranch_vccnz poll
        ds_read_b32 v3, v2 ;= race",
    );
    expect_both("gfx942", &text, "ds_write_b32 v4, v4", "s_nop 0");
}

#[test]
fn a_callee_is_followed() {
    let text = two_waves(
        "ds_write_b32 v1, v0\n s_call_b64 s[30:31], f\n s_endpgm\n.type f,@function\nf:\n s_waitcnt 0\n @\n ds_read_b32 v3, v2 ;= race\n s_waitcnt 0\n s_setpc_b64 s[30:31]",
    );
    expect_both("gfx942", &text.replace("\n  s_endpgm\n.rodata", "\n.rodata"), "s_barrier", "s_nop 0");
}

#[test]
fn a_comment_on_either_access_accepts_the_race() {
    let report =
        expect("gfx942", &two_waves("ds_write_b32 v1, v0 ; wavefence: ignore a guess\n ds_read_b32 v3, v2"));
    assert_eq!((report.findings[0].ignored.as_deref(), report.findings[0].edits.len()), (Some("a guess"), 0));
}

#[test]
fn a_masked_access_with_no_branch_round_it_is_reached() {
    for load in
        ["global_load_dword v5, v1, s[0:1]", "s_load_dword s4, s[0:1], 16\n s_waitcnt 0\n v_mov_b32 v5, s4"]
    {
        let body = format!(
            "ds_read_b32 v3, v2\n {load}\n s_waitcnt 0\n @\n v_cmp_eq_u32 vcc, 12345, v5
            s_and_saveexec_b64 s[2:3], vcc\n ds_write_b32 v1, v0 ;= race"
        );
        crate::expect_both("gfx942", &two_waves(&body), "s_barrier", "s_nop 0");
    }
}

#[test]
fn a_barrier_that_only_a_late_trip_skips_leaves_a_race() {
    let body = "s_load_dword s4, s[0:1], 16\n s_mov_b32 s5, 0
        again:
        ds_write_b32 v1, v0 ;= race
        s_waitcnt 0\n s_barrier\n ds_read_b32 v3, v2\n s_waitcnt 0\n s_add_u32 s5, s5, 1
        s_cmp_eq_u32 s5, @\n s_cbranch_scc1 next\n s_barrier
        next:
        s_cmp_lt_u32 s5, s4\n s_cbranch_scc1 again";
    crate::expect_both("gfx942", &two_waves(body), "0", "32");
}

#[test]
fn the_result_of_a_compare_and_swap_loop_needs_a_barrier() {
    let body = "v_mov_b32 v2, 0\n s_mov_b64 s[4:5], exec\n ds_read_b32 v4, v2
        again:
        s_waitcnt 0\n v_add_u32 v5, 1, v4\n ds_cmpst_rtn_b32 v6, v2, v4, v5\n s_waitcnt 0
        v_cmp_ne_u32 vcc, v6, v4\n v_mov_b32 v4, v6\n s_and_b64 exec, exec, vcc\n s_cbranch_execnz again
        s_mov_b64 exec, s[4:5]\n @\n ds_read_b32 v3, v2 ;= race";
    crate::expect_both("gfx942", &two_waves(body), "s_barrier", "s_nop 0");
}

const ARGUMENT: &str = "s_load_dword s4, s[0:1], 0\n s_waitcnt lgkmcnt(0)\n";

#[test]
fn lanes_that_only_a_large_argument_lets_past_their_waves_bytes_are_a_possible_race() {
    let bounded = |lane: &str, accesses: &str| {
        two_waves(&format!(
            "{ARGUMENT} v_and_b32 v4, 63, v0\n v_lshrrev_b32 v5, 6, v0\n v_lshl_add_u32 v5, v5, 5, v4
             v_lshlrev_b32 v5, 2, v5\n v_cmp_gt_u32 vcc, s4, {lane}\n s_and_saveexec_b64 s[6:7], vcc\n {accesses}"
        ))
    };
    let report = expect("gfx942", &bounded("v4", "ds_write_b32 v5, v0 ;= maybe race"));
    assert!(report.findings[0].message.ends_with("harmless if it is small enough)"));
    // These waves meet whatever the bound is, or one of them does nothing under a small one.
    expect("gfx942", &bounded("v4", "ds_write_b32 v1, v0\n ds_read_b32 v3, v2 ;= race"));
    expect("gfx942", &bounded("v0", "ds_write_b32 v5, v0 ;= race"));
}

#[test]
fn data_that_chooses_the_lanes_leaves_a_doubt_where_an_argument_moves_the_address() {
    let body = format!(
        "{ARGUMENT} global_load_dword v5, v1, s[0:1]\n s_waitcnt vmcnt(0)\n v_mov_b32 v6, s4
         v_cmp_ne_u32 vcc, 0, v5\n s_and_saveexec_b64 s[6:7], vcc\n ds_write_b32 v6, v0 ;= maybe race"
    );
    expect("gfx942", &two_waves(&body));
}

#[test]
fn a_scaled_index_reads_the_word_that_it_names() {
    for again in [
        "s_mov_b32 s6, 2\n s_load_b32 s7, s[0:1], s6 scale_offset",
        "s_add_nc_u64 s[8:9], s[0:1], 16\n v_mov_b32 v4, -2\n global_load_b32 v4, v4, s[8:9] scale_offset
         s_wait_loadcnt 0\n v_readfirstlane_b32 s7, v4",
    ] {
        // The barrier is skipped only if the two words differ.
        let body = format!(
            "s_load_b32 s5, s[0:1], @\n {again}\n ds_store_b32 v1, v0\n s_wait_idle
             s_cmp_lg_u32 s5, s7\n s_cbranch_scc1 .Lafter\n s_barrier_signal -1\n s_barrier_wait -1
             .Lafter: ds_load_b32 v3, v2 ;= race"
        );
        expect_both("gfx1250", &two_waves(&body), "8", "12");
    }
}

#[test]
fn a_wave_may_jump_into_a_loop_that_another_entered_at_its_head() {
    let writes = "ds_write_b32 v1, v0\n".repeat(5);
    let body = format!(
        "s_load_dword s12, s[0:1], 0\n s_waitcnt lgkmcnt(0)\n v_readfirstlane_b32 s13, v0
         s_mov_b32 s14, 0\n s_mov_b32 s15, 0\n s_cmp_lg_u32 s13, 0\n s_cbranch_scc0 .Lfirst\n s_branch .Linner
         .Lfirst: {writes}
         .Louter: s_mov_b32 s14, 0
         .Linner: s_add_u32 s14, s14, 1\n s_cmp_lt_u32 s14, 2\n s_cbranch_scc1 .Linner
         ds_read_b32 v3, v1 offset:256\n s_waitcnt lgkmcnt(0)
         s_add_u32 s15, s15, 1\n s_cmp_lt_u32 s15, s12\n s_cbranch_scc1 .Louter
         ds_write_b32 v1, v0 ;= race"
    );
    expect("gfx942", &two_waves(&body));
}
