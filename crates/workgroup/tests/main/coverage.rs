//! Shapes, and what the summary says was covered.

use wavefence_testkit::waits::request;

use crate::races::WORDS;
use crate::{checked, expect, kernel, kernel_with};

const EXCHANGE: &str = "ds_write_b32 v1, v0\n ds_read_b32 v3, v2";

#[track_caller]
fn assert_says(summary: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| summary.contains(part)), "{summary}");
}

#[test]
fn the_summary_says_where_the_shape_came_from() {
    let body = format!("{WORDS}ds_write_b32 v1, v1");
    for (metadata, shape) in [
        (".reqd_workgroup_size:\n      - 64\n      - 2\n      - 1", "64x2 (from reqd_workgroup_size)"),
        (".max_flat_workgroup_size: 128", "128 (from max_flat_workgroup_size)"),
        // No other size fills its LDS.
        (".max_flat_workgroup_size: 1024", "1024 (guessed"),
    ] {
        assert_says(&expect("gfx942", &kernel_with(metadata, &body)).summary, &[shape]);
    }
}

#[test]
fn a_guess_has_no_more_waves_than_the_registers_hold() {
    let text = kernel_with(".max_flat_workgroup_size: 1024", &format!("{WORDS}ds_write_b32 v1, v1"));
    for (vgprs, shape) in [(128, "1024 (guessed"), (256, "512 (guessed"), (512, "256 (guessed")] {
        let text = text.replace("next_free_vgpr 32", &format!("next_free_vgpr {vgprs}"));
        assert_says(&expect("gfx942", &text).summary, &[shape]);
    }
}

#[test]
fn code_with_no_descriptor_needs_a_size() {
    let mut request = request("gfx942", &format!("{WORDS}{EXCHANGE}"));
    let report = checked(&request);
    assert!(report.findings.is_empty() && !report.summary.contains("Clean"));
    assert_says(&report.summary, &["Not checked: races in LDS, which takes --group-size"]);
    request.options.group_size = Some([128, 1, 1]);
    assert_says(&checked(&request).summary, &["1 race in LDS", "128 (from --group-size)"]);
}

#[test]
fn a_race_that_a_single_wave_would_not_have_is_possible() {
    let body = "\n v_and_b32 v1, 63, v0\n v_lshlrev_b32 v1, 6, v1\n ds_write_b32 v1, v0 ;= maybe race";
    expect("gfx942", &kernel_with(".max_flat_workgroup_size: 1024", body));
}

#[test]
fn what_was_not_followed_is_never_clean() {
    let load = "global_load_dword v5, v1, s[0:1]\n s_waitcnt vmcnt(0)";
    for (body, unchecked) in [
        (format!("{load}\n ds_read_b32 v3, v5"), "1 LDS access at an address that depends on data (line 7)"),
        (
            "s_load_dword s4, s[0:1], 0\n s_waitcnt 0\n v_add_u32 v1, s4, v1\n ds_write_b32 v1, v0".into(),
            "that other inputs give",
        ),
        (
            "s_cmp_eq_u32 1, 1\n s_cbranch_scc1 end\n ds_read_b32 v3, v1\nend:".into(),
            "1 LDS access that no launch reached (line 7)",
        ),
        ("again:\n ds_write_b32 v1, v0\n s_branch again".into(), "past the limit of work"),
    ] {
        let summary = expect("gfx942", &kernel(128, &format!("{WORDS}{body}"))).summary;
        assert!(summary.starts_with("Nothing was found") && summary.contains(unchecked), "{summary}");
    }
}

#[test]
fn a_write_beside_an_unknown_address_is_a_possible_race() {
    let body = "global_load_dword v5, v1, s[0:1]\n s_waitcnt vmcnt(0)\n ds_write_b32 v1, v0\n ds_read_b32 v3, v5 ;= maybe race";
    expect("gfx942", &kernel(128, &format!("{WORDS}{body}")));
}

#[test]
fn a_branch_on_data_is_taken_both_ways() {
    let body = "global_load_dword v5, v1, s[0:1]
        ds_write_b32 v1, v0
        s_waitcnt vmcnt(0)
        v_cmp_eq_u32 vcc, 12345, v5
        s_cbranch_vccz end
        ds_read_b32 v3, v2 ;= race
    end:";
    let report = expect("gfx942", &kernel(128, &format!("{WORDS}{body}")));
    assert_says(&report.findings[0].message, &["when the result of line 5 is 12345"]);
}

#[test]
fn a_race_is_only_possible_with_inputs_that_send_a_read_past_the_lds() {
    let body = |stride, finding| {
        format!(
            "s_load_dword s4, s[0:1], 0
            v_and_b32 v1, 63, v0
            v_and_b32 v2, 64, v0
            v_lshlrev_b32 v2, 4, v2
            v_lshl_add_u32 v3, v1, 2, v2
            ds_write_b32 v3, v0
            s_waitcnt lgkmcnt(0)
            v_cmpx_lt_u32 vcc, s4, v1
            v_lshl_add_u32 v3, v1, {stride}, v2
            ds_read_b32 v4, v3 ;= {finding}"
        )
    };
    expect("gfx942", &kernel(128, &format!("\n{}", body(6, "maybe race"))));
    expect("gfx942", &kernel(128, &format!("\n{}", body(5, "race"))));
}

#[test]
fn a_long_loop_is_followed_to_its_end_where_nothing_else_leads_on() {
    let body = "s_load_dword s4, s[0:1], 0
        s_waitcnt lgkmcnt(0)
        s_add_u32 s5, s4, 100
    loop:
        ds_write_b32 v1, v0
        s_add_u32 s4, s4, 1
        s_cmp_lg_u32 s4, s5
        s_cbranch_scc1 loop
        ds_read_b32 v3, v2 ;= race";
    expect("gfx942", &kernel(128, &format!("{WORDS}{body}")));
}

#[test]
fn the_copy_that_clang_keeps_of_an_opencl_kernel_is_not_listed() {
    let with = |name: &str| {
        let function = format!(
            ".text\n.type {name},@function\n{name}:\n s_waitcnt 0\n ds_write_b32 v0, v0\n s_waitcnt 0\n s_setpc_b64 s[30:31]\n"
        );
        expect("gfx942", &(kernel(128, &format!("{WORDS}ds_write_b32 v1, v0")) + &function)).summary
    };
    assert_says(&with("__clang_ocl_kern_imp_k"), &["Clean"]);
    assert_says(&with("other"), &["1 LDS access outside the kernels"]);
}
