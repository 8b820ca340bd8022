//! Copies into LDS, and the doubts of the wait analysis about them.

use crate::races::WORDS;
use crate::{expect, expect_both, kernel};

/// Fills one of two buffers while it reads the other.
pub fn pipeline(wait: &str, first_barrier: &str, copy_note: &str, second_barrier: &str) -> String {
    kernel(
        128,
        &format!(
            "{WORDS}s_load_dwordx4 s[4:7], s[0:1], 0
            s_load_dword s8, s[0:1], 16
            v_readfirstlane_b32 s9, v1
            s_mov_b32 s10, 0
            s_waitcnt lgkmcnt(0)
            s_mov_b32 m0, s9
            s_nop 4
            buffer_load_dword v1, s[4:7], 0 offen lds
        loop:
            s_xor_b32 s11, s10, 512
            s_add_u32 m0, s11, s9
            v_add_u32 v3, s10, v2
            buffer_load_dword v1, s[4:7], 0 offen lds {copy_note}
            s_waitcnt {wait}
            {first_barrier}
            ds_read_b32 v4, v3
            s_waitcnt lgkmcnt(0)
            {second_barrier}
            s_mov_b32 s10, s11
            s_sub_u32 s8, s8, 1
            s_cmp_lg_u32 s8, 0
            s_cbranch_scc1 loop"
        ),
    )
}

#[test]
fn a_pipeline_is_judged_by_its_addresses() {
    assert!(
        expect("gfx950", &pipeline("vmcnt(1)", "s_barrier", "", "s_barrier")).summary.starts_with("Clean")
    );
    expect("gfx950", &pipeline("vmcnt(1)", "s_barrier", ";= race", ""));
    let report = expect("gfx950", &pipeline("vmcnt(2)", "s_barrier ;= vmcnt(1)", "", "s_barrier"));
    assert!(report.findings[0].message.contains("Witness: wave 0 writes LDS bytes 0 to 255"), "{report:#?}");
}

#[test]
fn a_wave_waits_for_its_own_copy() {
    let text = kernel(
        64,
        &format!(
            "{WORDS}s_mov_b32 m0, 0
            global_load_lds_dword v1, s[0:1] offset:1024
            global_load_dword v5, v1, s[0:1]
            global_load_lds_dword v1, s[0:1]
            ds_read_b32 v3, v1 @ ;= vmcnt(2)"
        ),
    );
    expect_both("gfx942", &text, "offset:1280", "offset:1024");
}

#[test]
fn an_address_that_depends_on_data_stays_possible() {
    let body = "global_load_dword v5, v1, s[0:1]
        s_mov_b32 m0, 0
        s_waitcnt vmcnt(0)
        global_load_lds_dword v1, s[0:1]
        ds_read_b32 v3, v5 ;= maybe vmcnt(0)";
    expect("gfx942", &kernel(64, &format!("{WORDS}{body}")));
}

#[test]
fn an_async_copy_goes_to_each_lanes_address() {
    let text = kernel(
        128,
        &format!(
            "{WORDS}global_load_async_to_lds_b32 v1, v1, s[0:1]
            global_load_async_to_lds_b32 v1, v1, s[0:1] offset:512
            s_wait_asynccnt @
            s_barrier_signal -1 ;= asynccnt(1)
            s_barrier_wait -1
            ds_load_b32 v3, v2"
        ),
    );
    expect_both("gfx1250", &text, "1", "2");
}

#[test]
fn a_tensor_copy_fills_its_tile_and_not_the_padding() {
    // The first wave copies 4 rows of 16 dwords, and leaves 4 dwords after each.
    let text = kernel(
        64,
        "
        v_readfirstlane_b32 s20, v0
        s_cmp_eq_u32 s20, 0
        s_cselect_b32 s4, 1, 0
        s_mov_b32 s5, 1024
        s_mov_b64 s[6:7], 0
        s_mov_b64 s[8:9], 0x6d20000
        s_mov_b32 s10, 0
        s_mov_b32 s11, 0x100000
        s_mov_b64 s[12:13], 4
        s_mov_b64 s[14:15], 0
        tensor_load_to_lds s[4:7], s[8:15]
        s_wait_tensorcnt 0
        v_mov_b32 v1, @
        ds_load_b32 v3, v1 offset:1024 ;= race",
    );
    for (outside, inside) in [("64", "60"), ("76", "80"), ("304", "300")] {
        expect_both("gfx1250", &text, outside, inside);
    }
}
