//! What a finding says, and what the page is given.

use wavefence_core::{FindingKind, ReasonKind, analyze, apply, check};
use wavefence_testkit::waits::{checked, expect, request};

#[test]
fn a_finding_names_the_producer_the_register_the_age_and_the_path() {
    let text = "again:
        v_mov_b32 v3, v2
        global_load_dwordx2 v[1:2], v[8:9], off
        s_cbranch_vccz skip
        global_load_dword v4, v[8:9], off
        skip: global_load_dword v5, v[8:9], off
        s_cbranch_scc1 again";
    let finding = &checked("gfx900", text).findings[0];
    assert_eq!(
        finding.message,
        "needs vmcnt(1): v2 is still being loaded by line 3 from the previous trip; one newer load may stay in flight"
    );
    assert_eq!(
        (finding.producer_line, finding.register.as_deref(), finding.age),
        (Some(3), Some("v2"), Some(1))
    );
    let related: Vec<_> = finding.related.iter().map(|label| (label.at.line, &*label.message)).collect();
    let producer = (3, "v2 comes from here, and one newer load follows");
    assert_eq!(
        related,
        [producer, (4, "when this branch is taken"), (7, "when the loop goes round from here")]
    );
}

#[test]
fn a_finding_in_a_macro_points_at_its_line_and_at_the_call_once() {
    let text = ".macro m\nds_read_b32 v1, v0\nv_mov_b32 v2, v1\n.endm\nm\nm\n";
    let findings = checked("gfx900", text).findings;
    assert_eq!(findings.len(), 1);
    assert_eq!(findings[0].line, 3);
    assert!(
        findings[0].related.iter().any(|label| label.at.line == 5 && label.message == "in this call of `m`")
    );
    assert!(checked("gfx900", &apply(text, &findings[0].edits)).findings.is_empty());
}

#[test]
fn an_ignore_comment_accepts_its_own_line_and_hides_nothing_else() {
    let text = "
        ds_read_b32 v1, v0
        ds_read_b32 v2, v0
        v_mov_b32 v3, v2 // wavefence: ignore any value will do
        v_mov_b32 v3, v1 ;= lgkmcnt(1)
        .macro use
        v_mov_b32 v3, v4
        .endm
        ds_read_b32 v4, v0
        use /* wavefence: ignore */";
    expect(&["gfx900"], text);
    let report = checked("gfx900", text);
    let ignored: Vec<_> = report.findings.iter().filter_map(|finding| finding.ignored.as_deref()).collect();
    assert_eq!(ignored, ["any value will do", ""]);
    assert!(report.summary.contains("2 ignored findings"), "{}", report.summary);
    let stray = checked("gfx900", "ds_read_b32 v1, v0\n; wavefence: ignore\nv_mov_b32 v3, v1");
    assert!(stray.findings[0].ignored.is_none() && stray.diagnostics[0].message.contains("accepts nothing"));
}

#[test]
fn the_summary_is_clean_only_where_all_was_followed() {
    let summary = |text| check(&request("gfx900", text)).summary;
    assert_eq!(
        summary("s_endpgm"),
        "Clean: no wait or wait state is missing in 1 instruction for gfx900. Not checked: data races in global memory; flags that look like plain accesses."
    );
    for text in
        [".long 0xe0500000", "v_nonsense v0", "; nothing", ".include \"absent.inc\"", "s_branch nowhere"]
    {
        assert!(!summary(text).contains("Clean"), "{text}");
    }
}

#[test]
fn the_old_wait_on_gfx12_drains_all_and_is_warned_of() {
    let report =
        checked("gfx1200", "global_load_b32 v1, v[2:3], off\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v2, v1");
    assert!(report.findings.is_empty() && report.diagnostics[0].message.contains("s_wait_idle"));
}

#[test]
fn fix_refuses_ir_by_name() {
    let ir = request("gfx900", "define void @f() {\n  ret void\n}\n");
    let (report, _) = wavefence_core::fix(&ir, Default::default());
    assert_eq!(report.diagnostics[0].message, "this is LLVM IR, and not assembly");
}

#[test]
fn the_listing_marks_what_was_added_and_maps_its_lines() {
    let text = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\nflat_load_dword v3, v[8:9]\ns_waitcnt vmcnt(0)\nv_mov_b32 v2, v3";
    let report = analyze(&request("gfx803", text));
    assert_eq!(
        report.findings.iter().map(|it| it.kind).collect::<Vec<_>>(),
        [FindingKind::MissingWait, FindingKind::PossibleMissingWait]
    );
    let listing = report.listing.unwrap();
    assert_eq!(listing.source_lines, [1, 2, 2, 3, 4, 5]);
    assert_eq!(listing.text.lines().nth(4), Some("s_waitcnt vmcnt(0) lgkmcnt(0)"));
    let reasons: Vec<_> =
        listing.reasons.iter().map(|it| (it.line, it.kind, it.source_line, it.producer_line)).collect();
    assert_eq!(
        reasons,
        [(2, ReasonKind::Wait, Some(1), Some(1)), (5, ReasonKind::PossibleWait, Some(3), Some(4))]
    );
}

#[test]
fn code_that_runs_into_a_typed_label_is_followed() {
    let text = "ds_read_b32 v1, v0\n.type tail,@function\ntail:\nv_mov_b32 v2, v1 ;= lgkmcnt(0)\ns_endpgm\n";
    wavefence_testkit::waits::expect(&["gfx900"], text);
}

#[test]
fn a_text_for_the_c_preprocessor_is_not_called_clean() {
    let text = "ds_read_b32 v1, v0\n#ifdef SAFE\ns_waitcnt 0\n#endif\nv_mov_b32 v2, v1\n";
    assert!(
        wavefence_testkit::waits::checked("gfx900", text)
            .summary
            .starts_with("The C preprocessor was not run")
    );
}

#[test]
fn a_file_that_is_no_text_is_named_for_what_it_is() {
    for (text, cause) in
        [("\x7fELF\x02\x01", "machine code"), ("s\0_\0n\0o\0p\0", "UTF-16"), ("\x1fab\0\0c", "binary")]
    {
        let report = wavefence_core::check(&wavefence_testkit::waits::request("gfx900", text));
        assert!(report.has_errors() && report.summary.contains(cause), "{}", report.summary);
    }
}

#[test]
fn code_that_is_interleaved_with_another_section_is_refused() {
    for (away, back) in [(".pushsection .text.cold,\"ax\"", ".popsection"), (".subsection 1", ".text")] {
        let text = |last| {
            format!("ds_read_b32 v1, v0\n{last}\n{away}\ns_waitcnt 0\ns_endpgm\n{back}\nv_mov_b32 v2, v1\n")
        };
        let report = wavefence_core::check(&wavefence_testkit::waits::request("gfx900", &text("")));
        assert!(report.has_errors() && report.diagnostics[0].message.contains("another section"));
        assert!(wavefence_testkit::waits::checked("gfx900", &text("s_endpgm")).findings.is_empty());
    }
}
