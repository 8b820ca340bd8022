//! Waits that can never block, and waits that are too strict.

use wavefence_core::FixOptions;
use wavefence_testkit::waits::{expect, fixed_with};

#[test]
fn a_wait_is_idle_only_if_it_cannot_block() {
    expect(
        &["gfx1100"],
        "
        s_waitcnt lgkmcnt(0)
        ds_store_b32 v1, v2
        s_waitcnt lgkmcnt(0)
        s_barrier
        s_waitcnt lgkmcnt(0) ;= idle
        ds_load_b32 v8, v4
        s_waitcnt lgkmcnt(1) ;= idle
        s_waitcnt_depctr 0xfffe
        s_waitcnt vmcnt(0) lgkmcnt(1)
    ",
    );
}

#[test]
fn the_entry_of_a_kernel_and_the_head_of_a_loop_keep_their_waits() {
    expect(
        &["gfx900"],
        "
        .type k,@function
        k: s_waitcnt vmcnt(0) ;= keep
        again: s_waitcnt lgkmcnt(0)
        ds_write_b32 v0, v1
        s_cbranch_scc1 again
        s_endpgm
    ",
    );
}

#[test]
fn a_wait_that_is_a_wait_state_stays() {
    expect(
        &["gfx900"],
        "
        s_waitcnt vmcnt(0)
        v_mov_b32 v0, 1
        s_nop 0
        s_waitcnt vmcnt(0) ;= keep
        v_mov_b32_dpp v1, v0 row_shr:1
        s_waitcnt vmcnt(0) ;= idle
    ",
    );
}

#[test]
fn a_strict_wait_gets_the_loosest_count() {
    expect(
        &["gfx900"],
        "
        global_load_dword v1, v[8:9], off
        global_load_dword v2, v[8:9], off
        global_load_dword v3, v[8:9], off
        s_waitcnt vmcnt(0) ;= loosen vmcnt(2)
        v_mov_b32 v4, v1
        s_waitcnt vmcnt(0) ;= idle
        v_add_f32 v4, v2, v3
    ",
    );
}

#[test]
fn a_wait_that_may_order_memory_is_not_loosened() {
    let loads = "global_load_dword v1, v[8:9], off\nglobal_load_dword v2, v[8:9], off";
    for (before, after) in [
        ("global_store_dword v[8:9], v5, off", ""),
        ("global_load_dword v6, v[8:9], off glc", ""),
        ("", "global_store_dword v[8:9], v5, off"),
        ("", "buffer_wbinvl1_vol"),
        ("", "s_barrier"),
        ("", "ds_write_b32 v0, v5"),
        ("", "s_cbranch_scc1 end\nv_mov_b32 v5, v2"),
    ] {
        let text = format!(
            "{before}\n{loads}\ns_waitcnt vmcnt(0) ;= keep\nv_mov_b32 v4, v1\n{after}\nend: s_endpgm"
        );
        expect(&["gfx900"], &text);
    }
}

#[test]
fn a_store_of_data_does_not_keep_a_wait_strict() {
    let text = |store: &str, note: &str| {
        format!(
            "global_load_dword v1, v0, s[0:1]\nglobal_load_dword v2, v0, s[2:3]\ns_waitcnt vmcnt(0) ;= {note}\n{store}
            s_cbranch_scc1 end\ns_waitcnt vmcnt(0) ;= idle\nv_mov_b32 v3, v2\nend: s_endpgm"
        )
    };
    expect(&["gfx900"], &text("ds_write_b32 v0, v1", "loosen vmcnt(1)"));
    expect(&["gfx900"], &text("ds_write_b32 v0, v5\nv_mov_b32 v4, v1", "keep"));
    // Only from gfx942 on does every store that can release have a scope.
    let store = |bits| format!("global_store_dword v0, v1, s[4:5] {bits}");
    let past_store = |bits, note| text(&store(bits), note).replace(";= idle", "");
    expect(&["gfx942"], &past_store("", "loosen vmcnt(1)"));
    expect(&["gfx942"], &past_store("sc1", "keep"));
    expect(&["gfx90a"], &past_store("", "keep"));
}

#[test]
fn a_wait_in_a_macro_is_idle_only_if_it_is_so_in_every_expansion() {
    let text = "
        .macro drain
        s_waitcnt lgkmcnt(0) ;= NOTE
        .endm
        s_waitcnt lgkmcnt(0)
        drain
        BETWEEN
        drain";
    expect(&["gfx900"], &text.replace("NOTE", "idle").replace("BETWEEN", ""));
    expect(&["gfx900"], &text.replace("NOTE", "keep").replace("BETWEEN", "ds_write_b32 v0, v1"));
}

#[test]
fn removal_keeps_comments_and_labels() {
    let text = "  s_waitcnt 0\n  s_waitcnt 0\n  s_waitcnt 0 ; why\nhere: s_waitcnt 0\n  s_waitcnt 0 ; wavefence: ignore\n";
    let options = FixOptions { remove_redundant: true, ..FixOptions::default() };
    assert_eq!(
        fixed_with("gfx900", text, options),
        "  s_waitcnt 0\n  ; why\nhere: \n  s_waitcnt 0 ; wavefence: ignore\n"
    );
}
