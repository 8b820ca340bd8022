//! Each rule on written code, with the idioms that must stay quiet.

use wavefence_core::ordering::synchronizations;
use wavefence_testkit::waits::{expect, fixed, request};

use crate::{assert_shown, missing_orders};

/// The findings are those of the `;=` comments, `fix` cures the errors, and each comes with a failing test.
#[track_caller]
fn holds(targets: &[&str], text: &str) {
    expect(targets, text);
    targets.iter().for_each(|target| assert_shown(target, &missing_orders(target, text)));
}

/// A loop that polls with this load, and what follows it.
fn polling(load: &str, after: &str) -> String {
    format!(
        "spin:\n{load}\ns_waitcnt vmcnt(0)\nv_cmp_ne_u32 vcc, 7, v3\ns_cbranch_vccnz spin\n{after}\ns_endpgm\n"
    )
}

#[test]
fn a_write_back_must_finish_on_every_path() {
    let text = |wait: &str, note: &str| {
        format!(
            "global_store_dword v1, v2, s[8:9]\nbuffer_wbl2 sc1\nglobal_load_dword v5, v1, s[12:13]\n{wait}
            skip:\nglobal_atomic_add v1, v3, s[10:11] {note}\ns_endpgm"
        )
    };
    holds(&["gfx942"], &text("s_waitcnt vmcnt(1)", ""));
    for wait in ["s_waitcnt vmcnt(2)", "s_cbranch_scc1 skip\ns_waitcnt vmcnt(0)"] {
        holds(&["gfx942", "gfx950"], &text(wait, ";= write-back-in-flight"));
    }
}

#[test]
fn a_write_back_must_follow_its_data() {
    let text = |between: &str, note: &str| {
        format!(
            "buffer_wbl2 sc1\ns_waitcnt vmcnt(0)\n{between}\nglobal_store_dword v1, v2, s[8:9]\ns_waitcnt vmcnt(0)
            global_atomic_add v1, v3, s[10:11] {note}\ns_endpgm"
        )
    };
    holds(&["gfx942"], &text("", ";= early-write-back"));
    holds(&["gfx942"], &text("buffer_inv sc1", ""));
}

#[test]
fn a_flag_needs_a_release_and_a_relaxed_store_does_not() {
    let stores = "global_store_dword v1, v2, s[8:9]\nglobal_store_dword v1, v3, s[10:11] sc1";
    holds(&["gfx942"], &format!("{stores} ;= maybe missing-release\ns_endpgm"));
    holds(&["gfx942"], &format!("{stores}\nglobal_store_dword v1, v2, s[12:13]\ns_endpgm"));
    holds(&["gfx942"], &format!("{stores} sc0\ns_waitcnt vmcnt(0)\ns_endpgm"));
    holds(&["gfx942"], "global_store_dword v1, v2, s[8:9]\nglobal_atomic_add v1, v3, s[10:11]\ns_endpgm");
    holds(&["gfx942"], "global_store_dword v1, v2, s[8:9]\nglobal_store_dword v1, v3, s[8:9] sc1\ns_endpgm");
    let polled =
        "global_store_dword v1, v2, s[8:9]\nglobal_atomic_add v1, v4, s[10:11] ;= maybe missing-release\n";
    holds(&["gfx900"], &(polled.to_owned() + &polling("global_load_dword v3, v1, s[10:11] glc", "")));
}

/// The partial tiles of a split GEMM: written through, and announced by a scalar store.
#[test]
fn data_that_is_written_through_needs_only_a_wait() {
    let text = |bits: &str, wait: &str, flag: &str, tile: &str| {
        format!(
            "buffer_store_dwordx4 v[4:7], v1, s[16:19], 0 offen {bits}\n{wait}\ns_barrier
            s_store_dword s20, s[10:11], s21 glc {flag}
            spin:\ns_lshl_b32 s22, s23, 2\ns_load_dword s24, s[10:11], s22 glc\ns_waitcnt lgkmcnt(0)
            s_cmp_eq_u32 s24, 1\ns_cbranch_scc0 spin\ns_barrier\ns_store_dword s25, s[10:11], s22 glc
            buffer_load_dwordx4 v[8:11], v1, s[16:19], 0 offen {bits} {tile}\ns_waitcnt lgkmcnt(0)\ns_dcache_wb\ns_endpgm"
        )
    };
    let (wait, release) = ("s_waitcnt vmcnt(0)", ";= maybe missing-release");
    holds(&["gfx942:xnack-"], &text("sc0 sc1", wait, "", ""));
    holds(&["gfx942:xnack-"], &text("sc0 sc1", "", release, ""));
    holds(&["gfx942:xnack-"], &text("", wait, release, ";= maybe missing-acquire"));
}

#[test]
fn a_poll_must_go_past_the_caches_or_empty_them() {
    let (load, data) = ("global_load_dword v3, v1, s[10:11]", "global_load_dword v4, v1, s[8:9]");
    let acquire = format!("buffer_inv sc1\n{data}");
    holds(&["gfx942"], &polling(&format!("{load} sc0 ;= stale-poll"), &acquire));
    holds(&["gfx942"], &polling(&format!("buffer_inv sc1\n{load}"), &acquire));
    holds(&["gfx900", "gfx942"], &polling(&format!("{load} ;= maybe stale-poll"), ""));
    holds(&["gfx900"], &polling(&format!("{load} ;= stale-poll"), &format!("buffer_wbinvl1_vol\n{data}")));
    holds(&["gfx942"], &polling(&format!("{load} sc1"), &format!("{data} ;= maybe missing-acquire")));
    holds(
        &["gfx942"],
        &polling(&format!("buffer_inv sc1\n{load} sc1"), &format!("{data} ;= early-invalidate")),
    );
    let turn_to_write = format!("global_store_dwordx4 v1, v[8:11], s[12:13]\n{data}");
    holds(&["gfx942"], &polling(&format!("{load} sc1"), &turn_to_write));
    let scalar = "spin:\ns_load_dword s4, s[10:11], 0 ;= stale-poll\ns_waitcnt lgkmcnt(0)\ns_cmp_eq_u32 s4, 0
        s_cbranch_scc1 spin\n";
    holds(&["gfx942"], &format!("{scalar}{acquire}\ns_endpgm"));
}

#[test]
fn a_loop_that_gets_somewhere_is_no_poll() {
    let load = "global_load_dword v3, v1, s[10:11]";
    for body in [
        format!("v_add_u32 v1, 4, v1\n{load}"),
        format!("v_mov_b32 v1, v3\n{load}"),
        format!("{load}\nglobal_store_dword v1, v2, s[8:9]"),
        format!("{load}\ns_waitcnt vmcnt(0)\nv_add_u32 v5, 1, v5\nv_sub_u32 v3, v3, v5"),
    ] {
        holds(&["gfx900:xnack-"], &polling(&body, ""));
    }
    let advances_elsewhere = format!(
        "s_branch head\nflow:\ns_and_b64 vcc, exec, s[2:3]\ns_cbranch_vccnz done\nhead:\n{load}\ns_mov_b64 s[2:3], -1
        s_waitcnt vmcnt(0)\nv_cmp_eq_u32 vcc, 0, v3\ns_cbranch_vccnz flow\nv_add_u32 v1, 4, v1\ns_mov_b64 s[2:3], 0
        s_branch flow\ndone:\ns_endpgm"
    );
    holds(&["gfx900"], &advances_elsewhere);
    // The rest of the body comes back to a block before the short cycle.
    for (flow, test) in [
        (
            "s_or_b64 exec, exec, s[4:5]\ns_andn2_b64 exec, exec, s[2:3]\ns_cbranch_execz",
            "s_and_saveexec_b64 s[4:5], vcc\ns_cbranch_execz",
        ),
        ("s_and_b64 vcc, exec, s[2:3]\ns_cbranch_vccnz", "s_cbranch_vccz"),
    ] {
        let text = format!(
            "s_branch head\nlatch:\nv_add_u32 v1, 4, v1\ns_mov_b64 s[2:3], 0\nflow:\n{flow} done\nhead:\ns_add_u32 s2, s8, s9\n{load}
            s_mov_b64 s[2:3], -1\ns_waitcnt vmcnt(0)\nv_cmp_eq_u32 vcc, 0, v3\n{test} flow\nbuffer_wbinvl1_vol
            s_branch latch\ndone:\ns_endpgm"
        );
        holds(&["gfx900"], &text);
    }
}

#[test]
fn invalidates_go_from_the_outer_cache_to_the_inner() {
    let text = |between: &str| {
        format!(
            "global_load_dword v3, v1, s[10:11] glc dlc\ns_waitcnt vmcnt(0)\n{between}\nglobal_load_dword v4, v1, s[8:9]\n"
        )
    };
    holds(&["gfx1030"], &text("buffer_gl0_inv\nbuffer_gl1_inv ;= invalidate-order"));
    holds(&["gfx1030"], &text("buffer_gl1_inv ;= invalidate-order"));
    holds(&["gfx1030"], &text("buffer_gl0_inv\nbuffer_gl1_inv\nbuffer_gl0_inv"));
    holds(&["gfx1030"], &text("buffer_gl0_inv ;= maybe narrow-invalidate"));
    holds(&["gfx1030 +cumode"], &text("buffer_gl0_inv ;= narrow-invalidate"));
    assert_eq!(
        fixed("gfx1030", &text("buffer_gl0_inv\nbuffer_gl1_inv")),
        text("buffer_gl0_inv\nbuffer_gl1_inv\nbuffer_gl0_inv")
    );
}

#[test]
fn a_cure_keeps_the_text_around_it() {
    let text = |bits: &str| {
        let poll = polling(&format!("global_load_dword \\flag, v1, s[10:11] offset:8{bits}  ; ready?"), "");
        format!(
            ".macro await flag\n{}.endm\nawait v3\nbuffer_inv sc1\ns_endpgm\n",
            poll.replace("s_endpgm", "")
        )
    };
    assert_eq!(fixed("gfx942", &text(" sc0")), text(" sc1"));
    let accepted = "buffer_wbl2 sc1\nglobal_store_dword v1, v3, s[10:11] sc1 ; wavefence: ignore no data\n";
    assert_eq!(fixed("gfx942", accepted), accepted);
}

#[test]
fn sequences_are_named_by_what_they_reach() {
    let named = |target: &str, text: &str| {
        let found = synchronizations(&request(target, text)).1;
        found.iter().map(|it| format!("{}: {}", it.at.line, it.message)).collect::<Vec<_>>()
    };
    let release = |between: &str| {
        format!("global_store_dword v1, v2, s[8:9]\n{between}\nglobal_store_dword v1, v3, s[10:11] sc1")
    };
    assert_eq!(
        named("gfx942", &release("buffer_wbl2 sc1\ns_waitcnt vmcnt(0)")),
        ["4: a release store at agent scope"]
    );
    assert_eq!(
        named("gfx942", &release("s_waitcnt vmcnt(0)")),
        ["3: a release store that reaches only the workgroup, though a part of it is for agent scope"]
    );
    assert_eq!(
        named("gfx942", &release("buffer_wbl2 sc1")),
        ["3: meant as a release store, and cannot do its job"]
    );
    assert_eq!(
        named("gfx900", &polling("global_load_dword v3, v1, s[10:11] glc", "buffer_wbinvl1_vol")),
        ["2: a poll of a flag at agent or system scope", "6: an acquire fence at agent or system scope"]
    );
    let copy = "global_store_dword v1, v2, s[8:9]\nglobal_load_dword v3, v1, s[12:13]\ns_waitcnt vmcnt(0)
        global_store_dword v1, v3, s[10:11]";
    assert_eq!(named("gfx900", copy), [""; 0]);
}

#[test]
fn one_wait_serves_an_invalidate_and_a_later_use() {
    let text = "global_load_dword v1, v[2:3], off sc1\nbuffer_inv sc1\nv_add_f32 v0, v1, v1\ns_endpgm\n";
    let fixed = wavefence_testkit::waits::fixed("gfx942", text);
    assert_eq!(fixed, text.replace("buffer_inv", "s_waitcnt vmcnt(0)\nbuffer_inv"));
}
