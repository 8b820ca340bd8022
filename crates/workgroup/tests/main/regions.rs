//! Divergent regions, and loops whose trips repeat. The analysis saves work on both, and must lose no race by it.

use crate::races::WORDS;
use crate::{expect, expect_both, kernel};

/// Some lanes of each wave get `@` in `v5` by one way, and the others get their own word.
fn read_after(way: &str) -> String {
    let read = "ds_write_b32 v1, v0\n ds_read_b32 v3, v5 ;= race";
    // The outer region keeps EXEC from ever being full.
    let outer = "v_cmp_ne_u32 vcc, 3, v0\n s_and_saveexec_b64 s[20:21], vcc";
    kernel(128, &format!("{WORDS}{outer}\n v_and_b32 v6, 7, v0\n v_cmp_ne_u32 vcc, 5, v6\n {way}\n {read}"))
}

#[test]
fn a_lane_keeps_its_address_through_each_kind_of_region() {
    let [enter, leave] = ["s_and_saveexec_b64 s[4:5], vcc", "s_or_b64 exec, exec, s[4:5]"];
    let (own, other) = ("v_mov_b32 v5, v1", "v_mov_b32 v5, @");
    let rest = "s_xor_b64 s[4:5], exec, s[4:5]";
    let inner = "v_cmp_ne_u32 vcc, 6, v6\n s_and_saveexec_b64 s[6:7], vcc";
    for way in [
        &[other, enter, own, leave][..],
        &[enter, rest, other, "s_andn2_saveexec_b64 s[4:5], s[4:5]", own, leave],
        &[enter, rest, own, "s_or_saveexec_b64 s[4:5], s[4:5]", "s_xor_b64 exec, exec, s[4:5]", other, leave],
        // The inner region ends with the outer one.
        &[own, enter, other, inner, own, leave],
        &[other, "s_mov_b64 s[4:5], exec", "v_cmpx_ne_u32 vcc, 5, v6", own, "s_mov_b64 exec, s[4:5]"],
        // No compiler writes these.
        &[
            other,
            enter,
            own,
            "s_mov_b64 s[6:7], s[4:5]",
            "s_mov_b64 s[4:5], 0",
            "s_or_b64 exec, exec, s[6:7]",
        ],
        &[other, enter, own, "s_not_b64 exec, exec", "s_and_b64 exec, exec, s[4:5]"],
        &[other, enter, own, "v_readlane_b32 s8, v5, 5", leave, "v_mov_b32 v5, s8"],
    ] {
        expect_both("gfx942", &read_after(&way.join("\n ")), "v1", "v2");
    }
}

#[test]
fn a_lane_that_leaves_a_loop_early_keeps_its_address() {
    let way = "s_mov_b64 s[4:5], 0
        v_mov_b32 v7, @
    loop:
        v_mov_b32 v5, v7
        v_mov_b32 v7, v1
        v_subrev_u32 v6, 1, v6
        v_cmp_gt_i32 vcc, 0, v6
        s_or_b64 s[4:5], vcc, s[4:5]
        s_andn2_b64 exec, exec, s[4:5]
        s_cbranch_execnz loop
        s_or_b64 exec, exec, s[4:5]";
    expect_both("gfx942", &read_after(way), "v1", "v2");
}

/// A loop with as many trips as an argument says, which `s5` counts.
fn counted(body: &str, after: &str) -> String {
    let start = "s_load_dword s4, s[0:1], 16\n s_mov_b32 s5, 0\n s_waitcnt lgkmcnt(0)\nloop:";
    let end = "s_add_u32 s5, s5, 1\n s_cmp_lt_u32 s5, s4\n s_cbranch_scc1 loop";
    kernel(128, &format!("{WORDS}{start}\n {body}\n {end}\n {after}"))
}

#[test]
fn trips_that_repeat_need_no_launches_of_their_own() {
    let summary = expect("gfx942", &counted("ds_write_b32 v1, v0", "ds_read_b32 v3, v1")).summary;
    assert!(summary.starts_with("Clean") && summary.contains("through 3 launches"), "{summary}");
}

#[test]
fn what_a_counter_decides_after_many_trips_is_found() {
    let write = "ds_write_b32 v1, v0 offset:2560";
    for text in [
        counted(write, "s_lshl_b32 s5, s5, 9\n v_add_u32 v4, s5, @\n ds_read_b32 v3, v4 ;= race"),
        counted(
            write,
            "s_cmp_eq_u32 s5, 5\n s_cbranch_scc0 end\n ds_read_b32 v3, @ offset:2560 ;= race\nend:",
        ),
        counted(
            &format!(
                "{write} ;= race\n s_cmp_eq_u32 s5, 20\n s_cbranch_scc0 on\n ds_read_b32 v3, @ offset:2560 ;= race\n s_waitcnt 0\non:"
            ),
            "",
        ),
    ] {
        expect_both("gfx942", &text, "v1", "v2");
    }
}

#[test]
fn a_launch_that_writes_past_the_kernels_lds_shows_no_race() {
    // Each wave has room for 8 trips.
    let text = kernel(
        128,
        "
        s_load_dword s4, s[0:1], 16
        v_lshrrev_b32 v1, 6, v0
        v_lshlrev_b32 v1, 11, v1
        s_waitcnt lgkmcnt(0)
    loop:
        ds_write_b32 v1, v0
        v_add_u32 v1, 256, v1
        s_sub_u32 s4, s4, 1
        s_cmp_lg_u32 s4, 0
        s_cbranch_scc1 loop",
    );
    let summary = expect("gfx942", &text).summary;
    assert!(
        summary.starts_with("Nothing was found") && summary.contains("that other inputs give"),
        "{summary}"
    );
}

#[test]
fn one_wave_needs_no_launch() {
    let summary =
        expect("gfx942", &kernel(64, &format!("{WORDS}ds_write_b32 v1, v0\n ds_read_b32 v3, v2"))).summary;
    assert!(summary.starts_with("Clean") && summary.contains("is one wave"), "{summary}");
}

#[test]
fn a_call_through_registers_to_a_subroutine_with_no_access_is_passed() {
    let body =
        "s_branch start\n .long 0xffffffff\nstart:\n ds_write_b32 v1, v0\n s_swappc_b64 s[8:9], s[10:11]
        ds_read_b32 v3, v2 ;= race\n s_endpgm\n v_mov_b32 v9, 0\n s_setpc_b64 s[8:9]";
    expect("gfx942", &kernel(128, &format!("{WORDS}{body}")));
}
