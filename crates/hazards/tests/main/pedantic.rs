//! Where LLVM pads and shipping kernels do not. Each excuse is tested beside the nearest case that has none.

use wavefence_core::check;
use wavefence_testkit::waits::{checked, expect, fixed, fixed_pedantically, request};

const SELECT: &str = "v_cmp_eq_u32 vcc, v0, v1\nv_cndmask_b32 v2, v0, v1, vcc";

#[test]
fn no_label_changes_a_level() {
    let carry = "v_add_co_u32 v0, vcc, v0, v2\nv_addc_co_u32 v1, vcc, v1, v3, vcc";
    for end in ["", ".Lfunc_end0:"] {
        expect(&["gfx942"], &format!("{SELECT} ;= pedantic pad 2\n{carry} ;= pedantic pad 2\n{end}"));
    }
}

#[test]
fn pedantic_findings_are_counted_and_repaired_only_on_request() {
    let report = checked("gfx942", SELECT);
    assert_eq!((report.findings.len(), report.pedantic), (0, 1));
    assert!(report.summary.starts_with("Clean") && report.summary.contains("; 1 pedantic finding."));
    assert_eq!(fixed("gfx942", SELECT), SELECT);

    let mut request = request("gfx942", SELECT);
    request.options.pedantic = true;
    assert_eq!(check(&request).summary, report.summary);
    assert_eq!(fixed_pedantically("gfx942", SELECT), SELECT.replace('\n', "\ns_nop 1\n"));
}

#[test]
fn a_scalar_write_of_all_the_registers_on_every_path_ends_a_hazard() {
    let text = |between: &str, note| {
        format!("v_cmp_lt_u32 s[4:5], v0, v1\n{between}\nglobal_load_dword v2, v0, s[4:5] ;= {note}")
    };
    expect(&["gfx900"], &text("s_and_b64 s[4:5], s[4:5], s[6:7]", "pedantic pad 4"));
    expect(&["gfx900"], &text("s_mov_b32 s4, 0\ns_mov_b32 s5, 0", "pedantic pad 3"));
    expect(&["gfx900"], &text("s_mov_b32 s4, 0", "pad 4"));
    expect(&["gfx900"], &text("s_mov_b64 s[8:9], s[4:5]", "pad 4"));
    // The path with no write is the longer one.
    let paths = "s_cbranch_scc0 a\ns_mov_b64 s[4:5], 0\ns_branch b\na: s_nop 2\nb:";
    expect(&["gfx900"], &text(paths, "pad 1"));

    let lane =
        |between, note| format!("v_cmpx_lt_u32 vcc, v0, v1\n{between}\nv_readfirstlane_b32 s0, v2 ;= {note}");
    expect(&["gfx942"], &lane("s_or_b64 exec, exec, s[2:3]", "pedantic pad 3"));
    expect(&["gfx942"], &lane("s_mov_b32 exec_lo, -1", "pad 3"));
}

#[test]
fn an_mfma_waits_out_the_passes_of_the_one_before() {
    // Each has 8 passes, and its result takes 11 wait states.
    let mfma = |first: u8| format!("v_mfma_f32_32x32x8_f16 v[{first}:{}], v[0:1], v[2:3], 0\n", first + 15);
    let text =
        |between: &[&str], note| format!("{}{}v_mov_b32 v4, v31 ;= {note}", mfma(16), between.concat());
    expect(&["gfx942"], &text(&[&mfma(32)], "pad 3"));
    expect(&["gfx942"], &text(&["s_nop 3\n", &mfma(32)], "pad 3"));
    expect(&["gfx942"], &text(&[&mfma(32), "s_nop 2\n"], "pedantic pad 7"));
    expect(&["gfx942"], &text(&[&mfma(32), &mfma(48)], "pedantic pad 9"));
    expect(&["gfx942"], &text(&["v_mfma_f64_4x4x4_4b_f64 v[8:9], v[0:1], v[2:3], 0\n"], "pad 10"));

    let reads_v6 = "v_mfma_f32_32x32x8_f16 v[32:47], v[6:7], v[2:3], 0";
    expect(&["gfx942"], &format!("v_mov_b32 v6, 0\n{}{reads_v6} ;= pedantic pad 1", mfma(16)));
    expect(&["gfx942"], &format!("{}v_mov_b32 v6, 0\n{reads_v6} ;= pad 2", mfma(16)));
}

#[test]
fn a_run_of_accesses_is_an_error_only_with_xnack_on() {
    let kernel = |body: &str, note| format!(".type k,@function\nk: {body} ;= {note}\ns_endpgm");
    let overwrites = "s_load_dword s4, s[0:1], 0\ns_load_dword s0, s[2:3], 0";
    expect(&["gfx942 +xnack"], &kernel(overwrites, "pad"));
    expect(&["gfx942"], &kernel(overwrites, "pedantic pad"));
    let half =
        |address| format!("global_load_short_d16 v1, {address}, s[0:1]\nglobal_load_dword v2, v0, s[0:1]");
    expect(&["gfx942 +xnack"], &kernel(&half("v0"), "pedantic pad"));
    expect(&["gfx942 +xnack"], &kernel(&half("v1"), "pad"));
}

#[test]
fn what_ships_in_numbers_is_pedantic() {
    expect(&["gfx908"], "v_accvgpr_read_b32 v1, a0\nds_write_b32 v0, v1 ;= pedantic pad 2");
    expect(&["gfx950"], "s_mov_b32 m0, s0\nglobal_load_lds_dword v[0:1], off ;= pedantic pad 1");
    expect(&["gfx950"], "s_mov_b32 m0, s0\nds_read_addtid_b32 v0 ;= pad 1");
}

#[test]
fn a_run_of_moves_from_agprs_is_as_one() {
    let rest = "v_accvgpr_read_b32 v3, a1\nds_write_b64 v0, v[2:3] ;=";
    expect(&["gfx908"], &format!("v_accvgpr_read_b32 v2, a0\n{rest} pedantic pad 2"));
    expect(&["gfx908"], &format!("v_mov_b32 v2, 0\n{rest} pad 1"));
}

#[test]
fn only_the_first_registers_of_a_result_are_early_and_only_after_other_work() {
    let text = |between: &str, last: &str| {
        format!("v_mfma_f32_16x16x16_f16 v[8:11], v[0:1], v[2:3], 0\n{between}{last}")
    };
    let work = |count| "s_add_u32 s0, s0, 1\n".repeat(count);
    expect(&["gfx942"], &text(&work(4), "v_mov_b32 v4, v8 ;= pedantic pad 3"));
    expect(&["gfx942"], &text(&work(3), "v_mov_b32 v4, v8 ;= pad 4"));
    expect(&["gfx942"], &text(&work(4), "v_mov_b32 v4, v9 ;= pad 3"));
    expect(&["gfx942"], &text(&work(6), "v_mov_b32 v4, v11 ;= pad 1"));
    expect(&["gfx942"], &text(&work(6), "ds_write_b32 v4, v8 ;= pad 1"));
    expect(&["gfx942"], &text("s_nop 5\n", "v_mov_b32 v4, v8 ;= pad 1"));
    expect(&["gfx942"], &text("v_pk_add_f32 v[4:5], v[4:5], v[6:7]\n", "v_mov_b32 v4, v8 ;= pedantic pad 6"));
    expect(&["gfx942"], &text("v_pk_add_f16 v4, v4, v6\n", "v_mov_b32 v4, v8 ;= pad 6"));
    expect(&["gfx90a"], &text(&work(10), "v_mov_b32 v4, v8 ;= pad 1").replace("16_f16", "16f16"));
}

#[test]
fn a_register_may_be_filled_from_its_low_half_up() {
    let convert = |part| format!("v_cvt_f16_f32_sdwa v0, v1 dst_sel:{part} dst_unused:UNUSED_PRESERVE");
    let (low, high) = (convert("WORD_0"), convert("WORD_1"));
    expect(&["gfx942"], &format!("{low}\n{high} ;= pedantic pad 1"));
    expect(&["gfx942"], &format!("{high}\n{low} ;= pad 1"));
    expect(&["gfx942"], &format!("{low}\nv_mov_b32 v2, v0 ;= pad 1"));
}
