//! `wavefence isa`, as a user runs it.

use crate::ask;

fn isa(arguments: &str) -> (i32, String) {
    ask(&format!("isa {arguments}"), "").outcome()
}

#[test]
fn each_kind_of_question_has_its_answer() {
    for (arguments, status, part) in [
        ("", 0, "Instinct MI300X"),
        ("--mcpu tonga", 0, "lgkmcnt   up to 15"),
        ("ds_read_b32 --mcpu gfx1250", 0, "s_wait_dscnt 0x0"),
        ("buffer_inv", 0, "buffer_inv on gfx950"),
        ("v_cmp_eq_u32 --mcpu gfx1100 --mattr +wavefrontsize64", 0, "v_cmp_eq_u32_e32 vcc, "),
        ("s_waitcnt 0xc07f --mcpu gfx900", 0, "lgkmcnt(0)"),
        ("ds_read_b32 --mcpu gfx900", 0, "[63:56]D [55:40]0000000000000000 [39:32]address"),
        ("D86C0010 01000002 --mcpu gfx900", 0, "ds_read_b32 v1, v2 offset:16    ; D86C0010 01000002, DS"),
        ("D86C0010", 2, "machine code needs --mcpu"),
        ("sc1 --mcpu gfx942", 0, "sc1 the agent"),
        ("glc -mcpu=gfx942", 0, "Only scalar accesses have it"),
        ("kmcnt --mcpu gfx1200", 0, "up to 31"),
        ("--mcpu gfx950 --search transposes", 0, "4 instructions"),
        ("--mcpu gfx942 --diff gfx1250", 0, "Counted on kmcnt, not lgkmcnt"),
        ("--mcpu gfx1250rev0 --format rocroller", 0, "  gfx1250rev0:\n"),
        ("ds_load_b32 v0, v1 --mcpu gfx900", 2, "calls it ds_read_b32"),
        ("sc1 --mcpu gfx900", 2, "gfx900 has no modifier `sc1`"),
        ("vmcnt --mcpu gfx1200", 2, "gfx1200 has no counter `vmcnt`"),
        ("v_nothing", 2, "no processor has an instruction `v_nothing`"),
        ("--mcpu gfx1", 2, "`gfx1` is not an amdgcn processor"),
        ("--format rocroller", 2, "give --mcpu"),
    ] {
        let answer = isa(arguments);
        assert!(answer.0 == status && answer.1.contains(part), "isa {arguments}: {answer:?}");
    }
}

#[test]
fn json_has_the_own_name_its_aliases_and_its_counters() {
    let listing: serde_json::Value =
        serde_json::from_str(&isa("ds_read_b32 --mcpu gfx1250 --format json").1).unwrap();
    let entry = &listing["instructions"][0];
    assert_eq!(listing["target"]["name"], "gfx1250");
    assert_eq!(
        [&entry["name"], &entry["aliases"][0], &entry["counters"][0]],
        ["ds_load_b32", "ds_read_b32", "dscnt"]
    );
}
