//! The inputs of docs/errata.md: llc 22 gets each wrong, llc 24 does as the page says, we get it right, and our
//! line says so.

use wavefence_core::ReasonKind;
use wavefence_testkit::Gpu;

use super::{functions, listing};

const PAGE: &str = include_str!("../../../../../docs/errata.md");

/// Whether the page's table says so of the section that holds an example.
fn is_mended(example: &str) -> bool {
    let section = PAGE.split("\n## ").find(|section| section.contains(example)).unwrap();
    let link = format!("| [{}]", section.lines().next().unwrap());
    PAGE.lines().find(|line| line.starts_with(&link)).unwrap().contains("| mended")
}

/// Each `llvm` block of the page, with the processor that its first line names.
fn examples() -> Vec<(&'static str, &'static str)> {
    let blocks = PAGE.split("```llvm\n").skip(1);
    blocks
        .map(|block| block.split("```").next().unwrap())
        .map(|ir| (ir.lines().next().unwrap().trim_start_matches("; on "), ir))
        .collect()
}

/// Checks that our code has a property and llc 22's lacks it, and returns our lines that carry an erratum.
#[track_caller]
fn flagged(example: usize, is_right: impl Fn(&[&str]) -> bool) -> Vec<String> {
    let (mcpu, ir) = examples()[example];
    let (ours, theirs) = (listing(mcpu, ir), Gpu::new(mcpu, "").llc(ir, "-O2").unwrap());
    assert!(is_right(&functions(&ours.text)[0]), "{}", ours.text);
    assert!(!is_right(&functions(&theirs)[0]), "llc has been mended:\n{theirs}");
    let flags = ["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={mcpu}")];
    let newer = wavefence_testkit::pipe("llc-24", &flags, ir).unwrap();
    assert_eq!(is_right(&functions(&newer)[0]), is_mended(ir), "{newer}");
    let errata = ours.reasons.iter().filter(|reason| reason.kind == ReasonKind::Erratum);
    errata.map(|reason| ours.text.lines().nth(reason.line as usize - 1).unwrap().trim().to_owned()).collect()
}

/// Whether a wait stands between the last instruction of one kind and the next of another, round the loop.
fn waits_between(code: &[&str], first: &str, wait: &str, second: &str) -> bool {
    let start = code.iter().rposition(|line| line.starts_with(first)).unwrap();
    let loop_start = code.iter().position(|line| line.starts_with(second)).unwrap().saturating_sub(2);
    code[start..]
        .iter()
        .chain(&code[loop_start..])
        .take_while(|line| !line.starts_with(second))
        .any(|line| line.contains(wait))
}

#[test]
fn a_load_into_lds_does_not_age_an_lds_read() {
    let lines = flagged(0, |code| waits_between(code, "ds_read", "lgkmcnt(0)", "global_store"));
    assert_eq!(lines, ["s_waitcnt lgkmcnt(0)"]);
}

#[test]
fn a_release_waits_for_its_write_back() {
    let lines = flagged(1, |code| waits_between(code, "buffer_wbl2", "vmcnt(0)", "global_store"));
    assert_eq!(lines, ["s_waitcnt vmcnt(0)"]);
}

#[test]
fn a_fence_waits_for_the_previous_trip() {
    let is_right = |code: &[&str]| {
        let barrier = code.iter().position(|line| *line == "s_barrier").unwrap();
        code[barrier - 1].contains("lgkmcnt(0)")
    };
    assert_eq!(flagged(2, is_right), ["s_waitcnt lgkmcnt(0)"]);
}

#[test]
fn a_load_after_an_acquire_reads_again() {
    let lines = flagged(3, |code| {
        code.iter()
            .skip_while(|line| !line.starts_with("buffer_inv"))
            .any(|line| line.starts_with("global_load"))
    });
    assert!(matches!(&lines[..], [line] if line.starts_with("global_load_dword")), "{lines:?}");
}

#[test]
fn a_call_puts_an_inreg_argument_where_the_callee_reads_it() {
    assert!(flagged(4, |code| code.contains(&"s_mov_b32 s16, 7"))[0].starts_with("s_swappc_b64"));
    let callee = Gpu::new("gfx900", "").llc("define i32 @f(i32 inreg %a) { ret i32 %a }", "-O2").unwrap();
    assert!(functions(&callee)[0].contains(&"v_mov_b32_e32 v0, s16"));
}

#[test]
fn an_atomic_on_a_buffer_pointer_keeps_its_scope() {
    let lines = flagged(5, |code| code.iter().any(|line| line.ends_with("scope:SCOPE_DEV")));
    assert!(matches!(&lines[..], [line] if line.starts_with("buffer_load_b32")), "{lines:?}");
}

#[test]
fn a_wide_store_with_an_offset_in_an_sgpr_keeps_its_data() {
    let is_right = |code: &[&str]| {
        let store = code.iter().position(|line| line.starts_with("buffer_store")).unwrap();
        !code[store + 1].starts_with("v_mov_b32")
    };
    assert_eq!(flagged(6, is_right), ["s_nop 0"]);
}

#[test]
fn arithmetic_keeps_its_distance_from_a_wmma() {
    for (example, count) in [(7, 1), (8, 8)] {
        let is_right = |code: &[&str]| code.iter().filter(|line| **line == "v_nop").count() == count;
        assert_eq!(flagged(example, is_right), vec!["v_nop"; count]);
    }
}

#[test]
fn an_operation_on_the_l2_of_gfx1250_is_waited_for_on_both_sides() {
    let is_right = |code: &[&str]| {
        let at = |start: &str| code.iter().position(|line| line.starts_with(start)).unwrap();
        code[at("global_store")..at("global_wb")].contains(&"s_wait_storecnt 0x0")
            && code[at("global_inv")..at("global_load")].contains(&"s_wait_loadcnt 0x0")
    };
    assert_eq!(flagged(11, is_right), ["s_wait_storecnt 0x0", "s_wait_loadcnt 0x0"]);
}

#[test]
fn check_finds_the_faults_of_llc_24_and_none_of_ours() {
    let faults = |mcpu: &str, text: &str| {
        let report = wavefence_core::check(&Gpu::new(mcpu, "").request(text));
        assert!(!report.has_errors(), "{text}");
        report.findings.iter().filter(|finding| finding.kind.is_certain_fault()).count()
    };
    for (example, in_22) in [(9, 1), (10, 0)] {
        let (mcpu, ir) = examples()[example];
        let flags = ["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={mcpu}")];
        assert_eq!(faults(mcpu, &wavefence_testkit::pipe("llc-24", &flags, ir).unwrap()), 1, "{ir}");
        assert_eq!(faults(mcpu, &wavefence_testkit::pipe("llc-22", &flags, ir).unwrap()), in_22, "{ir}");
        assert_eq!(faults(mcpu, &listing(mcpu, ir).text), 0, "{ir}");
    }
}
