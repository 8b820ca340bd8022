//! Barriers that are staggered, split and named, and those that nothing needs.

use crate::races::WORDS;
use crate::{expect, expect_both, kernel};

#[test]
fn an_access_in_flight_at_a_barrier_lacks_a_wait() {
    let text = kernel(
        128,
        &format!(
            "{WORDS}ds_write_b32 v1, v0
            ds_write_b32 v1, v0 offset:1024
            s_waitcnt @
            s_barrier ;= lgkmcnt(1)
            ds_read_b32 v3, v2"
        ),
    );
    expect_both("gfx942", &text, "lgkmcnt(1)", "lgkmcnt(2)");
}

#[test]
fn barriers_pair_by_count() {
    // The second wave is one barrier behind, so its write meets the first wave's read.
    let text = kernel(
        128,
        &format!(
            "{WORDS}v_readfirstlane_b32 s4, v0
            s_cmp_eq_u32 s4, 0
            s_cbranch_scc1 together
            s_barrier
        together:
            ds_write_b32 v1, v0
            s_waitcnt lgkmcnt(0)
            s_barrier
            @
            ds_read_b32 v3, v2 ;= race"
        ),
    );
    expect_both("gfx942", &text, "s_barrier", "s_nop 0");
}

#[test]
fn a_wave_that_has_ended_no_longer_counts() {
    let text = kernel(
        128,
        &format!(
            "{WORDS}v_readfirstlane_b32 s4, v0
            s_cmp_eq_u32 s4, 0
            s_cbranch_scc1 reader
            ds_write_b32 v1, v0
            s_endpgm
        reader:
            @
            ds_read_b32 v3, v2 ;= race"
        ),
    );
    expect_both("gfx942", &text, "s_barrier", "s_nop 0");
}

#[test]
fn a_split_barrier_orders_what_is_before_its_signal_and_after_its_wait() {
    let [write, signal, wait] =
        ["ds_store_b32 v1, v0\n s_wait_dscnt 0", "s_barrier_signal -1", "s_barrier_wait -1"];
    let text = |lines: [&str; 4]| kernel(128, &format!("{WORDS}{}", lines.join("\n ")));
    expect("gfx1200", &text([write, signal, wait, "ds_load_b32 v3, v2"]));
    expect("gfx1200", &text([signal, write, wait, "ds_load_b32 v3, v2 ;= race"]));
    expect("gfx1200", &text([write, signal, "ds_load_b32 v3, v2 ;= race", wait]));
}

#[test]
fn a_named_barrier_orders_only_its_members() {
    // Waves 0 and 1 meet at barrier 1, and waves 2 and 3 at barrier 2.
    let text = kernel(
        128,
        "
        v_lshlrev_b32 v1, 2, v0
        v_xor_b32 v2, @, v1
        s_bfe_u32 s4, ttmp8, 0x1001a
        s_add_co_u32 m0, s4, 0x20001
        s_barrier_init m0
        s_barrier_signal -1
        s_barrier_wait -1
        s_barrier_join m0
        ds_store_b32 v1, v0
        s_wait_dscnt 0
        s_barrier_signal m0
        s_barrier_wait 1
        ds_load_b32 v3, v2 ;= race",
    );
    expect_both("gfx1250", &text, "128", "256");
}

#[test]
fn barriers_that_can_all_go_together_are_named() {
    expect(
        "gfx942",
        &kernel(
            128,
            &format!(
                "{WORDS}s_barrier ;= idle barrier
                ds_write_b32 v1, v0
                s_waitcnt lgkmcnt(0)
                s_barrier ; needed
                s_barrier ;= idle barrier
                ds_read_b32 v3, v2"
            ),
        ),
    );
}

#[test]
fn a_hint_says_where_the_barrier_may_order_global_memory() {
    let body = "global_store_dword v1, v0, s[0:1]\n s_waitcnt vmcnt(0)\n s_barrier ;= idle barrier\n global_load_dword v3, v2, s[0:1]";
    let report = expect("gfx942", &kernel(128, &format!("{WORDS}{body}")));
    assert!(
        report.findings[0].message.ends_with("may order global memory between line 5 and line 8"),
        "{report:#?}"
    );
}

#[test]
fn no_barrier_is_called_redundant_beside_an_unknown_address() {
    let body = "global_load_dword v4, v1, s[0:1]\n ds_write_b32 v1, v0\n s_waitcnt 0\n s_barrier ; needed\n ds_read_b32 v3, v4";
    expect("gfx942", &kernel(128, &format!("{WORDS}{body}")));
}
