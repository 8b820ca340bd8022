//! Accesses to LDS, compared by the bytes of each phase; and code with nothing that orders memory.

use wavefence_core::diff::{Subject, Verdict};

use crate::{compared, expect, kernel_patch};

/// A kernel of two waves. `v1` is the address of a work-item's own pair of words, and `v2` that of one in the other wave.
fn exchange(body: &str) -> String {
    let start = "v_lshlrev_b32 v1, 3, v0\nv_xor_b32 v2, 512, v1";
    let end = "s_waitcnt lgkmcnt(0)\nglobal_store_dwordx2 v1, v[4:5], s[0:1]";
    kernel_patch(&format!("{start}\n{body}\n{end}"))
}

const WRITE: &str = "ds_write_b64 v1, v[0:1]";
const READ: &str = "ds_read_b64 v[4:5], v2";

#[test]
fn equal_bytes_are_no_difference_however_they_are_reached() {
    let respelled =
        "v_lshlrev_b32 v1, 4, v0\nv_add_u32 v2, 8, v1\n-ds_read_b32 v4, v1 offset:8\n+ds_read_b32 v4, v2
        s_waitcnt lgkmcnt(0)\ns_barrier\n-ds_read_b32 v5, v2\n+ds_read_b32 v5, v1 offset:8\ns_endpgm";
    expect("gfx942", respelled, &[]);
    let other_bytes = respelled.replace("8, v1", "4, v1");
    expect(
        "gfx942",
        &other_bytes,
        &["may race: wait moved", "may race: barrier moved", "may race: access moved"],
    );
    let split = format!(
        "-{WRITE}\n+ds_write_b32 v1, v1 offset:4\n+ds_write_b32 v1, v0\ns_waitcnt lgkmcnt(0)\ns_barrier
        -ds_read_b32 v4, v2\n-s_waitcnt lgkmcnt(0)\n-ds_read_b32 v5, v2 offset:4\n+{READ}"
    );
    expect("gfx942", &exchange(&split), &["harmless: wait removed"]);
}

#[test]
fn a_barrier_or_a_wait_that_the_waves_need_is_a_race_when_it_goes() {
    let sound = exchange(&format!("{WRITE}\ns_waitcnt lgkmcnt(0)\ns_barrier\n{READ}"));
    let found = expect("gfx942", &sound.replace("s_barrier", "-s_barrier"), &["race: barrier removed"]);
    assert!(found.differences[0].message.contains("with no barrier between"), "{found:#?}");
    expect("gfx942", &sound.replace("s_barrier", "+s_barrier"), &["mended: barrier added"]);
    expect("gfx942", &sound.replacen("s_waitcnt", "-s_waitcnt", 1), &["race: wait removed"]);
    // It may order global memory.
    expect("gfx942", &sound.replace("s_barrier", "s_barrier\n-s_barrier"), &["may race: barrier removed"]);
    let address = exchange(&format!("{WRITE}\n-ds_read_b64 v[4:5], v1\n+{READ}"));
    expect("gfx942", &address, &["race: instruction in changed code"]);
}

#[test]
fn a_read_that_crosses_the_write_of_its_bytes_is_reported_though_nothing_races() {
    let barrier = "s_waitcnt lgkmcnt(0)\ns_barrier";
    let [before, after] =
        [[barrier, WRITE, barrier, READ], [READ, barrier, WRITE, barrier]].map(|it| exchange(&it.join("\n")));
    let found = compared("gfx942", &before, &after).differences;
    assert_eq!(found.iter().map(|it| it.verdict).min(), Some(Verdict::MayRace), "{found:#?}");
}

#[test]
fn a_wait_for_a_result_is_not_taken_for_a_release() {
    let patch = "global_store_dword v0, v1, s[0:1]\nglobal_load_dword v2, v0, s[2:3]\n-s_waitcnt vmcnt(0)
        global_store_dword v0, v1, s[4:5]\n+s_waitcnt vmcnt(1)\nv_mov_b32 v3, v2";
    expect("gfx90a", &kernel_patch(patch), &["unproven: wait removed", "stricter: wait added"]);
    let call = |callee: &str| {
        let patch = patch.replace("global_store_dword v0, v1, s[4:5]", "s_call_b64 s[30:31], f");
        format!(
            "{}.text\n.type f,@function\nf:\ns_waitcnt 0\n{callee}\ns_setpc_b64 s[30:31]\n",
            kernel_patch(&patch)
        )
    };
    expect("gfx90a", &call("s_nop 0"), &["unproven: wait removed", "stricter: wait added"]);
    expect("gfx90a", &call("s_barrier"), &["may race: wait removed", "stricter: wait added"]);
}

#[test]
fn an_address_is_known_through_spills_and_blocks_that_are_out_of_line() {
    let stores =
        |first, second| format!("global_store_dword {first}, v0, s[0:1]\ns_waitcnt vmcnt(0)\n{second}");
    let before = stores("v1", "global_store_dword v2, v0, s[0:1]");
    let start = "v_lshlrev_b32 v1, 2, v0\nv_lshlrev_b32 v2, 3, v0";
    let after =
        "scratch_store_dword off, v1, off offset:8\ns_branch far\nback:\nglobal_store_dword v2, v0, s[0:1]
        v_mov_b32 v1, 0\ns_endpgm\nfar:\nscratch_load_dword v3, off, off offset:8\ns_waitcnt vmcnt(0)";
    let after = format!("{after}\n{}", stores("v3", "s_branch back"));
    let [before, after] = [before, after].map(|body| kernel_patch(&format!("{start}\n{body}")));
    let found = compared("gfx942", &before, &after);
    assert!(found.counterparts.iter().all(|&pair| pair != (4, 7)), "{found:#?}");
    assert!(found.differences.iter().all(|it| it.subject == Subject::Wait), "{found:#?}");
}
