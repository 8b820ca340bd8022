use wavefence_core::cost::Basis;

use crate::marked;

fn degree(target: &str, address: &str, access: &str) -> Option<u32> {
    marked(target, &format!("{address}\n{access} ; here\ns_endpgm")).bank_conflict
}

fn strided(bytes: u32) -> String {
    format!("v_mul_u32_u24 v1, {bytes}, v0")
}

/// The MI300X counts 0, 128, 384, 896, 1920 and 3968 conflicts for 64 such reads, each of two phases.
#[test]
fn strides_give_the_published_counters() {
    let conflicts = |stride| 128 * (degree("gfx942", &strided(stride), "ds_read_b32 v2, v1").unwrap() - 1);
    assert_eq!([4, 8, 16, 32, 64, 128].map(conflicts), [0, 128, 384, 896, 1920, 3968]);
    assert_eq!(conflicts(0), 0, "a broadcast");
    assert_eq!(conflicts(132), 0, "a padded row");
}

#[test]
fn each_target_has_its_own_phases() {
    // Lanes 0 to 3 meet lanes 4 to 7, which only RDNA 4 serves with them.
    let address =
        "v_and_b32 v1, 3, v0\nv_lshlrev_b32 v1, 4, v1\nv_bfe_u32 v2, v0, 2, 1\nv_lshl_add_u32 v1, v2, 7, v1
        v_bfe_u32 v2, v0, 4, 1\nv_lshl_add_u32 v1, v2, 6, v1";
    assert_eq!(degree("gfx942", address, "ds_read_b128 v[4:7], v1"), Some(1));
    assert_eq!(degree("gfx1100", address, "ds_load_b128 v[4:7], v1"), Some(1));
    assert_eq!(degree("gfx1200", address, "ds_load_b128 v[4:7], v1"), Some(2));
    assert_eq!(degree("gfx90a", address, "ds_read_b128 v[4:7], v1"), None, "the sources leave both open");
    assert_eq!(degree("gfx950", &strided(128), "ds_read_b64 v[4:5], v1"), Some(16));
}

#[test]
fn there_is_no_figure_without_the_phases_or_the_offsets() {
    assert_eq!(degree("gfx900", &strided(8), "ds_read_b32 v2, v1"), None);
    assert_eq!(degree("gfx1100", &strided(8), "ds_store_b32 v1, v2"), None);
    assert_eq!(degree("gfx942", &strided(8), "ds_read2_b32 v[2:3], v1 offset1:1"), None);
    let read = "ds_read_b32 v2, v1";
    assert_eq!(degree("gfx942", "v_mul_u32_u24 v1, s4, v0", read), None);
    assert_eq!(degree("gfx942", "global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)", read), None);
    assert_eq!(
        degree("gfx942", "v_lshl_add_u32 v1, v0, 3, s4", read),
        Some(2),
        "a base moves all lanes alike"
    );
    let written = marked("gfx942", &format!("{}\nds_write_b32 v1, v0 ; here", strided(8)));
    assert_eq!(written.banks.unwrap().basis, Basis::Documented);
}

#[test]
fn cache_lines_are_counted_where_the_offsets_are_known() {
    let lines = |target, address: &str| {
        let line = marked(target, &format!("{address}\nglobal_load_dword v2, v1, s[0:1] ; here\ns_endpgm"));
        line.cache_lines.map(|it| (it.lines, it.least, it.depends_on_argument))
    };
    assert_eq!(lines("gfx942", &strided(4)), Some((2, 2, false)));
    assert_eq!(lines("gfx90a", &strided(4)), Some((4, 4, false)));
    assert_eq!(lines("gfx942", &strided(256)), Some((64, 2, false)));
    let by_argument = "s_load_dword s4, s[2:3], 0\ns_waitcnt lgkmcnt(0)\nv_mul_lo_u32 v1, s4, v0";
    assert_eq!(lines("gfx942", by_argument), Some((64, 2, true)));
    assert_eq!(lines("gfx942", "global_load_dword v1, v0, s[2:3]\ns_waitcnt vmcnt(0)"), None);
}
