//! The cards of words and lines, and the addresses of the reference.

use wavefence_core::TargetOptions;
use wavefence_ide::reference::{Route, View, describe};

/// The card's rows as text, or "" for none.
fn card(mcpu: &str, line: &str, word: Option<&str>) -> String {
    let target = TargetOptions { mcpu: Some(mcpu.into()), ..TargetOptions::default() };
    let rows = describe(line, word, Some(&target)).into_iter().flat_map(|card| card.rows);
    rows.map(|row| format!("{}: {}\n", row.label, row.text)).collect()
}

#[test]
fn a_raw_wait_is_decoded_for_its_target() {
    let counts = |mcpu, word| -> Vec<_> {
        let text = card(mcpu, "  s_waitcnt 0xc07f ; a comment", word);
        text.lines().filter_map(|row| Some(row.split_once("): ")?.0.to_owned() + ")")).collect()
    };
    assert_eq!(counts("gfx900", None), ["lgkmcnt(0)"]);
    assert_eq!(counts("gfx900", Some("0xc07f")), ["lgkmcnt(0)"]);
    assert_eq!(counts("gfx1100", None), ["vmcnt(48)", "lgkmcnt(7)"]);
    assert!(card("gfx1250", "s_wait_loadcnt_dscnt 0x201", None).contains("loadcnt(2): lets 2 stay"));
}

#[test]
fn a_card_is_about_the_form_that_the_line_has() {
    let returning = card("gfx1030", "global_atomic_add v0, v[2:3], v1, off glc", None);
    assert!(returning.contains("Counters: vmcnt") && !returning.contains("vscnt"), "{returning}");
    assert!(returning.contains("Called: global_atomic_add_u32 on gfx1100"), "{returning}");
    let in_macro = card("gfx1030", "global_atomic_add \\data, v1, off", Some("global_atomic_add"));
    assert!(in_macro.contains("Counters: vscnt") && in_macro.contains("with glc: vmcnt"), "{in_macro}");
    assert!(card("gfx900", "ds_load_b32 v0, v1", None).contains("calls it ds_read_b32"));
    assert!(describe("ds_load_b32 v0, v1", None, None).unwrap().summary.contains("dscnt"));
}

#[test]
fn a_modifier_has_a_card_only_where_it_is_one() {
    let line = "global_load_b32 v0, v1, s[0:1] th:TH_LOAD_NT scope:SCOPE_DEV";
    assert!(card("gfx1200", line, Some("SCOPE_DEV")).contains("agent scope"));
    assert!(card("gfx1200", line, Some("th")).contains("Nontemporal"));
    assert_eq!(card("gfx1200", line, Some("v0")), "");
    assert_eq!(card("gfx90a", "s_mov_b32 s0, scc", Some("scc")), "");
    assert_eq!(card("gfx900", "%offset = add i32 %a, 1", Some("offset")), "");
}

#[test]
fn every_view_has_an_address_that_leads_back_to_it() {
    for address in ["#gfx942", "#gfx1100+wave64/v_cmp_eq_u32", "#gfx942..gfx1250", "#gfx9-4-generic/s_nop"] {
        assert_eq!(Route::parse(address).unwrap().to_string(), address);
    }
    assert_eq!(Route::parse("#tonga/").unwrap().to_string(), "#gfx802");
    assert_eq!(Route::parse("#gfx900+wave64").unwrap().to_string(), "#gfx900");
    assert_eq!(Route::parse("#buffer_inv").unwrap().to_string(), "#gfx950/buffer_inv");
    assert_eq!(Route::parse("#gfx90a:xnack+").unwrap().to_string(), "#gfx90a");
    assert_eq!(Route::parse("#gfx90a:sramecc-:xnack+/s_nop").unwrap().to_string(), "#gfx90a/s_nop");
    assert_eq!(Route::parse("#gfx90a:xnack-..gfx942:xnack+").unwrap().to_string(), "#gfx90a..gfx942");
    assert_eq!(Route::parse("#gfx90a:nack+"), Err("gfx90a:nack+"));
    for address in ["#rules", "#rules/mfma-result"] {
        assert_eq!(Route::parse(address).unwrap().to_string(), address);
    }
    assert_eq!(Route::parse("#rules/mfma"), Err("mfma"));
    assert_eq!(Route::parse("").unwrap().view, View::Target);
    assert_eq!(Route::parse("#gfx942..gfx1"), Err("gfx1"));
}

#[test]
fn only_a_load_into_lds_reads_m0() {
    let reads_m0 = |mcpu, line| {
        card(mcpu, line, None).lines().any(|row| row.starts_with("Also reads") && row.contains("m0"))
    };
    for mcpu in ["gfx900", "gfx90a", "gfx942", "gfx1030"] {
        assert!(!reads_m0(mcpu, "global_load_dword v1, v[2:3], off"), "{mcpu}");
    }
    assert!(reads_m0("gfx900", "global_load_dword v[2:3], off lds"));
    assert!(reads_m0("gfx942", "global_load_lds_dword v[2:3], off"));
}
