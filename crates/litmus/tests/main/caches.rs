//! What the machine does with copies that no wave asked for, and with counts.

use wavefence_core::litmus::Verdict::{Allowed, Forbidden};

use crate::explore;

/// A writer and a reader in two workgroups. Each has `%data` in `v[0:1]`, `%flag` in `v[2:3]`, and 1 to 3 in `v4` to `v6`.
fn test(condition: &str, writer: &str, reader: &str) -> String {
    let thread = |name, workgroup, code: &str| {
        let header = format!("; thread: {name} workgroup={workgroup} v[0:1]=%data v[2:3]=%flag");
        format!(
            "{header}\n{name}:\nv_mov_b32 v4, 1\nv_mov_b32 v5, 2\nv_mov_b32 v6, 3\n{}\ns_endpgm\n",
            code.replace("; ", "\n")
        )
    };
    format!("; exists: {condition}\n{}{}", thread("w", 0, writer), thread("r", 1, reader))
}

#[test]
fn a_cache_holds_what_no_wave_asked_for_and_is_filled_between_invalidates() {
    let writer =
        "global_store_dword v[0:1], v4, off; s_waitcnt_vscnt null, 0; global_store_dword v[2:3], v4, off";
    for (invalidates, verdict) in [
        ("s_nop 0", Allowed),
        ("buffer_gl0_inv", Allowed),
        ("buffer_gl1_inv", Allowed),
        ("buffer_gl0_inv; buffer_gl1_inv", Allowed),
        ("buffer_gl1_inv; buffer_gl0_inv", Forbidden),
    ] {
        let reader = format!(
            "global_load_dword v7, v[2:3], off glc dlc; s_waitcnt vmcnt(0); {invalidates}; \
            global_load_dword v8, v[0:1], off; s_waitcnt vmcnt(0)"
        );
        let found = explore("gfx1030", &test("r.v7 == 1 && r.v8 == 0", writer, &reader));
        assert_eq!(found.verdict, verdict, "{invalidates}");
        for outcome in &found.outcomes {
            let is_fetch = |text: &str| text.contains("of r fetches %data = 0");
            let has_fetch = outcome.trace.iter().any(|it| is_fetch(&it.text));
            assert!(has_fetch || !outcome.meets_condition, "{invalidates}: {:?}", outcome.trace);
            assert!(!has_fetch || outcome.values[1] == Some(0), "{invalidates}: {:?}", outcome.trace);
        }
    }
}

#[test]
fn a_copy_may_be_of_any_age_and_never_gets_older() {
    let writer = "global_store_dword v[0:1], v4, off sc1; global_store_dword v[0:1], v5, off sc1; \
        global_store_dword v[0:1], v6, off sc1; s_waitcnt vmcnt(0); global_store_dword v[2:3], v4, off sc1";
    let reader = "global_load_dword v7, v[2:3], off sc1; s_waitcnt vmcnt(0); \
        global_load_dword v8, v[0:1], off; global_load_dword v9, v[0:1], off; s_waitcnt vmcnt(0)";
    let found = explore("gfx942", &test("r.v7 == 1 && r.v8 != r.v9", writer, reader));
    let after_flag = found.outcomes.iter().filter(|it| it.values[0] == Some(1));
    let pairs: Vec<_> = after_flag.map(|it| (it.values[1].unwrap(), it.values[2].unwrap())).collect();
    // Once memory has the last value, L1 and L2 can each hold one that is older.
    assert_eq!(
        pairs,
        (0..4).flat_map(|first| (first..4).map(move |second| (first, second))).collect::<Vec<_>>()
    );
}

#[test]
fn the_scalar_cache_fetches_too() {
    let code = |between| {
        format!(
            "; thread: a s[0:1]=%x v[0:1]=%x\n; exists: a.s2 == 0\na:\nv_mov_b32 v2, 1\n\
            global_store_dword v[0:1], v2, off\ns_waitcnt vmcnt(0)\n{between}\n\
            s_load_dword s2, s[0:1], 0\ns_waitcnt lgkmcnt(0)\n"
        )
    };
    assert_eq!(["", "s_dcache_inv"].map(|it| explore("gfx900", &code(it)).verdict), [Allowed, Forbidden]);
}

#[test]
fn wide_cache_operations_of_gfx1250_need_their_waits() {
    let verdict = |mcpu, scope: &str, before: &str, after: &str| {
        let writer = format!(
            "global_store_b32 v[0:1], v4, off; {before}; global_wb scope:{scope}; s_wait_storecnt 0; \
            global_store_b32 v[2:3], v4, off scope:{scope}"
        );
        let reader = format!(
            "global_load_b32 v7, v[2:3], off scope:{scope}; s_wait_loadcnt 0; global_inv scope:{scope}; {after}; \
            global_load_b32 v8, v[0:1], off; s_wait_loadcnt 0"
        );
        explore(mcpu, &test("r.v7 == 1 && r.v8 == 0", &writer, &reader)).verdict
    };
    let (before, after, none) = ("s_wait_storecnt 0", "s_wait_loadcnt 0", "s_nop 0");
    for scope in ["SCOPE_DEV", "SCOPE_SYS"] {
        assert_eq!(verdict("gfx1250", scope, before, after), Forbidden);
        assert_eq!(verdict("gfx1250", scope, none, after), Allowed);
        assert_eq!(verdict("gfx1250", scope, before, none), Allowed);
        assert_eq!(verdict("gfx1200", scope, none, none), Forbidden);
    }
}

#[test]
fn a_count_bounds_all_that_its_counter_counts() {
    let missing = |first: &str, count: u8| {
        let text = format!(
            "; thread: a s[0:1]=%x s[2:3]=%y v0=%tile\n; init: %x=1 %y=1 %tile=1\n; exists: a.v3 == 0\na:\n{first}\n\
            s_load_dword s5, s[2:3], 0\ns_load_dword s6, s[2:3], 0\ns_waitcnt lgkmcnt({count})\n\
            v_add_u32 v3, s4, v1\nv_add_u32 v3, s5, v3\nv_add_u32 v3, s6, v3\ns_endpgm\n"
        );
        3 - explore("gfx942", &text).outcomes[0].values[0].unwrap()
    };
    for first in ["s_load_dword s4, s[0:1], 0", "ds_read_b32 v1, v0"] {
        assert_eq!([0, 1, 2, 3].map(|count| missing(first, count)), [0, 1, 2, 3], "{first}");
    }
}
