//! Races in LDS between waves, and the overlaps that are none. A workgroup has 128 work-items.

use wavefence_core::FaultKind;

use crate::emulator::{assert_stops, run, run_for};

/// `v2` is the address of a word of the work-item that is 64 away.
const OTHER: &str = "v_xor_b32 v2, 256, v1";
const OUTPUT: &str = "s_waitcnt lgkmcnt(0); global_store_dword v1, v3, s[0:1]";
const BARRIER: &str = "s_waitcnt vmcnt(0) lgkmcnt(0); s_barrier";

#[track_caller]
fn assert_sound(mcpu: &str, body: &str) -> Vec<u32> {
    run(mcpu, body).unwrap_or_else(|stop| panic!("{mcpu}: {body}: {stop:?}"))
}

#[test]
fn accesses_that_conflict_need_a_barrier() {
    let flat =
        "s_mov_b64 s[4:5], src_shared_base; v_mov_b32 v5, s5; v_mov_b32 v4, v1; flat_store_dword v[4:5], v0";
    let copy = "v_readfirstlane_b32 s4, v1; s_mov_b32 m0, s4; global_load_lds_dword v1, s[0:1]";
    for (first, second, verb) in [
        ("ds_write_b32 v1, v0", "ds_read_b32 v3, v2", "writes LDS bytes 256 to 511, which wave 0 reads"),
        ("ds_write_b32 v1, v0", "ds_write_b32 v2, v1", "which wave 0 writes with no barrier between (wave 1"),
        ("ds_add_u32 v1, v0", "ds_read_b32 v3, v2", "updates LDS bytes 256 to 511"),
        ("ds_write_b8 v1, v0 offset:3", "ds_read_b32 v3, v2", "writes LDS byte 259 and 63 more"),
        (flat, "ds_read_b32 v3, v2", "writes LDS bytes 256 to 511"),
        (copy, "ds_read_b32 v3, v2", "writes LDS bytes 256 to 511"),
    ] {
        let body = |between| format!("{OTHER}; {first}; {between}; {second}; {OUTPUT}");
        assert_sound("gfx942", &body(BARRIER));
        assert_stops("gfx942", &body("s_waitcnt 0"), FaultKind::Race, first.split(';').count(), verb);
    }
    for (first, second) in [
        ("ds_add_u32 v1, v0", "ds_max_u32 v2, v0"),
        ("ds_read_b32 v4, v1", "ds_read_b32 v3, v2"),
        ("ds_write_b16 v1, v0", "ds_read_u16 v3, v2 offset:2"),
    ] {
        assert_sound("gfx942", &format!("{OTHER}; {first}; {second}; {OUTPUT}"));
    }
}

#[test]
fn waves_may_store_one_value_and_read_their_own_copy() {
    let body = |value| {
        format!("v_and_b32 v2, 255, v1; ds_write_b32 v2, {value}; s_barrier; ds_read_b32 v3, v2; {OUTPUT}")
    };
    assert_sound("gfx90a", &body("v2"));
    assert_stops("gfx90a", &body("v1"), FaultKind::Race, 1, "which wave 0 writes");
    // Only the last of a wave's two values is the other's.
    let twice = "v_and_b32 v2, 255, v1; v_cmp_gt_u32 vcc, 64, v0; s_cbranch_vccz second; ds_write_b32 v2, v0; second:; ds_write_b32 v2, v2";
    assert_stops("gfx90a", twice, FaultKind::Race, 5, "which wave 0 writes");
}

#[test]
fn a_read_races_only_if_its_result_is_used() {
    let body = |last| {
        format!(
            "{OTHER}; ds_write_b32 v1, v0; ds_read_b32 v4, v2; s_waitcnt lgkmcnt(0); v_add_u32 v3, 1, v4; {last}; {OUTPUT}"
        )
    };
    assert_sound("gfx90a", &body("v_mov_b32 v3, 0"));
    assert_stops("gfx90a", &body("v_mov_b32 v4, 0"), FaultKind::Race, 1, "which wave 0 reads");
    let sketch = format!("{OTHER}; ds_write_b32 v1, v0; ds_read_b32 v4, v2");
    assert_stops("gfx90a", &sketch, FaultKind::Race, 1, "which wave 0 reads");
}

#[test]
fn a_copy_must_not_overtake_a_read_of_its_own_wave() {
    let body = |wait| {
        format!(
            "ds_load_b32 v3, v1; {wait}; global_load_async_to_lds_b32 v1, v1, s[0:1]; s_wait_dscnt 0; global_store_b32 v1, v3, s[0:1]"
        )
    };
    assert_sound("gfx1250", &body("s_wait_dscnt 0"));
    assert_stops("gfx1250", &body("s_nop 0"), FaultKind::Race, 2, "a wait on dscnt is missing");
}

#[test]
fn a_flag_orders_what_its_writer_did_before() {
    for (writer, poll) in
        [(0, "ds_read_b32 v6, v5"), (64, "ds_read_b32 v6, v5"), (0, "ds_or_rtn_b32 v6, v5, v7")]
    {
        let body = |first, second| {
            format!(
                "v_mov_b32 v5, 1000; v_mov_b32 v7, 0; ds_write_b32 v5, v7; {BARRIER}; v_readfirstlane_b32 s4, v0
                ; s_cmp_eq_u32 s4, {writer}; s_cbranch_scc0 spin; {first}; {second}; s_endpgm; spin:; {poll}
                ; s_waitcnt lgkmcnt(0); v_cmp_eq_u32 vcc, 0, v6; s_cbranch_vccnz spin; {OTHER}; ds_read_b32 v3, v2; {OUTPUT}"
            )
        };
        let (data, flag) = ("ds_write_b32 v1, v0", "ds_write_b32 v5, v5");
        let read = run_for("gfx90a", &body(data, flag), 100_000).unwrap();
        assert_eq!(read[writer ^ 64], writer as u32);
        let stop = run_for("gfx90a", &body(flag, data), 100_000).unwrap_err();
        assert!(stop.1.contains("with no barrier between"), "{stop:?}");
    }
}

#[test]
fn the_first_guess_of_a_compare_and_swap_may_be_stale() {
    let body = format!(
        "v_mov_b32 v2, 0; ds_write_b32 v2, v2; {BARRIER}; s_mov_b64 s[4:5], exec; ds_read_b32 v4, v2; again:
        ; s_waitcnt lgkmcnt(0); v_add_u32 v5, 1, v4; ds_cmpst_rtn_b32 v6, v2, v4, v5; s_waitcnt lgkmcnt(0)
        ; v_cmp_ne_u32 vcc, v6, v4; v_mov_b32 v4, v6; s_and_b64 exec, exec, vcc; s_cbranch_execnz again
        ; s_mov_b64 exec, s[4:5]; {BARRIER}; ds_read_b32 v3, v2; {OUTPUT}"
    );
    assert_eq!(assert_sound("gfx90a", &body), [128; 128]);
}

#[test]
fn a_split_barrier_orders_what_is_before_its_signal_and_after_its_wait() {
    let [write, signal, wait, read] = [
        "ds_store_b32 v1, v0; s_wait_dscnt 0",
        "s_barrier_signal -1",
        "s_barrier_wait -1",
        "ds_load_b32 v3, v2",
    ];
    let body = |lines: [&str; 4]| {
        format!("{OTHER}; {}; s_wait_dscnt 0; global_store_b32 v1, v3, s[0:1]", lines.join("; "))
    };
    assert_eq!(assert_sound("gfx1200", &body([write, signal, wait, read]))[0], 64);
    assert_stops(
        "gfx1200",
        &body([signal, write, wait, read]),
        FaultKind::Race,
        5,
        "with no barrier between",
    );
    assert_stops(
        "gfx1200",
        &body([write, signal, read, wait]),
        FaultKind::Race,
        4,
        "with no barrier between",
    );
}

#[test]
fn a_named_barrier_orders_only_its_members() {
    // Waves 0 and 1 meet at barrier 1, and waves 2 and 3 at barrier 2.
    let body = |distance, members| {
        format!(
            "v_xor_b32 v2, {distance}, v1; s_bfe_u32 s4, ttmp8, 0x1001a; s_add_co_u32 m0, s4, {members} << 16 | 1
            ; s_barrier_join m0; global_load_async_to_lds_b32 v1, v1, s[0:1]; s_wait_asynccnt 0; s_barrier_signal m0
            ; s_barrier_wait 1; ds_load_b32 v3, v2; s_wait_dscnt 0; s_barrier_signal -1; s_barrier_wait -1
            ; global_store_b32 v1, v3, s[0:1]"
        )
        .replace("\n", "")
    };
    assert_eq!(assert_sound("gfx1250", &body(128, 2))[0], 132);
    assert_stops(
        "gfx1250",
        &body(256, 2),
        FaultKind::Race,
        8,
        "reads LDS bytes 0 to 127, which wave 0 writes",
    );
    assert_stops("gfx1250", &body(128, 3), FaultKind::Runaway, 7, "can never be complete");
}
