//! Hazards that no counter covers. The `llc` tests hold the table to LLVM.

use wavefence_testkit::waits::{checked, expect, fixed};

#[test]
fn each_instruction_is_a_wait_state_and_a_nop_is_several() {
    let text = |between| format!("v_readfirstlane_b32 s4, v0\n{between}\nglobal_load_dword v1, v0, s[4:5]");
    expect(&["gfx900"], &format!("{} ;= pad 5", text("")));
    expect(&["gfx900"], &format!("{} ;= pad 1", text("s_nop 2\ns_mov_b32 s9, 0")));
    expect(&["gfx900"], &text("s_nop 4"));
    expect(&["gfx1030"], &text(""));
}

#[test]
fn the_shortest_path_counts_round_a_loop_too() {
    expect(
        &["gfx900"],
        "
        again: v_div_fmas_f32 v0, v1, v2, v3 ;= pad 3
        v_cmp_eq_u32 vcc, v0, v1
        s_cbranch_scc1 again
        s_cbranch_scc0 join
        s_nop 7
        join: v_div_fmas_f32 v0, v1, v2, v3 ;= pad 2
    ",
    );
}

#[test]
fn a_matrix_result_takes_its_passes() {
    let text = "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]\nv_accvgpr_read_b32 v4, a3 ;= pad ";
    for (target, count) in [("gfx908", 18), ("gfx90a", 19), ("gfx942", 11), ("gfx950", 12)] {
        expect(&[target], &format!("{text}{count}"));
    }
    expect(
        &["gfx942"],
        "
        v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]
        v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]
        v_mov_b32 v0, 0
        v_mfma_f32_16x16x16_f16 a[4:7], v[0:1], v[2:3], a[4:7] ;= pad 2
    ",
    );
    expect(
        &["gfx1250"],
        "
        v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[16:23]
        s_nop 7
        v_dual_mov_b32 v30, v40 :: v_dual_mov_b32 v1, v41 ;= pad 4
    ",
    );
}

#[test]
fn replay_matters_only_with_xnack() {
    let text = "s_load_dword s4, s[0:1], 0\ns_load_dword s0, s[2:3], 0";
    expect(&["gfx900 +xnack"], &format!("{text} ;= pad"));
    expect(&["gfx900 -xnack", "gfx900", "gfx1030"], text);
}

#[test]
fn errata_have_mitigations_of_their_own() {
    let cases = [
        (
            "gfx1010",
            "global_store_dword v0, v1, s[4:5]",
            "s_waitcnt_depctr depctr_vm_vsrc(0)",
            "s_mov_b32 s4, 0",
        ),
        ("gfx1010", "s_load_dword s8, s[4:5], 0", "s_mov_b32 null, 0", "v_readfirstlane_b32 s4, v0"),
        ("gfx1010", "v_cmpx_eq_u32 v0, v1", "v_mov_b32_e32 v3, v3", "v_permlane16_b32 v2, v3, s0, s1"),
        (
            "gfx1010",
            "ds_write_b32 v0, v1\ns_branch a\na:",
            "s_waitcnt_vscnt null, 0x0",
            "global_load_dword v2, v[4:5], off",
        ),
        ("gfx1100", "v_rcp_f32 v0, v1", "s_waitcnt_depctr depctr_va_vdst(0)", "v_mov_b32 v2, v0"),
        ("gfx1200", "v_mov_b32 v0, s1\ns_mov_b32 s0, 1", "s_wait_alu depctr_sa_sdst(0)", "v_mov_b32 v1, s0"),
        ("gfx1250", "v_rcp_f32 v0, v1", "v_nop", "v_mov_b32 v1, 0"),
    ];
    for (target, before, mitigation, after) in cases {
        assert_eq!(
            fixed(target, &format!("{before}\n{after}\n")),
            format!("{before}\n{mitigation}\n{after}\n")
        );
    }
}

#[test]
fn a_run_of_ds_nop_culls_the_reads_of_sgprs() {
    for (target, nops, is_culled) in
        [("gfx1200", 3, false), ("gfx1200", 4, true), ("gfx1200 +wavefrontsize64", 7, false)]
    {
        let text =
            format!("v_mov_b32 v0, s1\n{}s_mov_b32 s0, 1\nv_mov_b32 v1, s0\n", "ds_nop\n".repeat(nops));
        assert_eq!(fixed(target, &text) == text, is_culled, "{target}: {text}");
    }
}

#[test]
fn a_nop_is_lengthened_and_an_added_wait_counts() {
    let text = |nop| format!("v_readfirstlane_b32 s4, v0\n{nop}\nglobal_load_dword v1, v0, s[4:5]\n");
    assert_eq!(fixed("gfx900", &text("s_nop 0x1 ; short")), text("s_nop 0x4 ; short"));
    let text = |nop| {
        format!("ds_read_b32 v0, v9\nv_readfirstlane_b32 s4, v8\n{nop}global_load_dword v1, v0, s[4:5]\n")
    };
    assert_eq!(fixed("gfx900", &text("")), text("s_waitcnt lgkmcnt(0)\ns_nop 3\n"));
}

#[test]
fn the_reason_names_the_line_the_register_and_the_distance() {
    let report = checked("gfx942", "global_store_dwordx4 v[8:9], v[0:3], off\nv_mov_b32 v2, 0");
    assert_eq!(
        report.findings[0].message,
        "2 wait states must come between line 1 and this use of v2: a store of more than 8 bytes reads its data late"
    );
}

#[test]
fn releasing_the_vgprs_follows_a_nop() {
    let text = |between| format!("v_mov_b32 v0, 0\n{between}\ns_sendmsg sendmsg(MSG_DEALLOC_VGPRS)");
    for between in ["", "s_mov_b32 s0, 0", "s_waitcnt_depctr 0", "s_nop 0\nv_mov_b32 v1, 0"] {
        expect(&["gfx1100", "gfx1151", "gfx1200"], &format!("{} ;= maybe pad 1", text(between)));
    }
    expect(&["gfx1100"], &format!("k:\n{} ;= maybe pad 1\ns_endpgm\n.Lfunc_end0:", text("")));
    expect(&["gfx1100", "gfx1200"], &text("s_nop 0"));
    expect(&["gfx1250"], &text(""));
    expect(&["gfx1100"], "v_mov_b32 v0, 0\ns_sendmsg sendmsg(MSG_INTERRUPT)");
    fixed("gfx1100", &text("scratch_store_b32 off, v0, s0"));
}

#[test]
fn a_wave_on_gfx115x_yields_after_its_last_export() {
    let exports = "exp pos0 v0, v0, v0, v0\nexp pos1 v0, v0, v0, v0 done\n";
    expect(&["gfx1150", "gfx11-generic"], &format!("{exports}s_endpgm ;= pad"));
    expect(&["gfx1150"], &format!("{exports}s_setprio 0\ns_nop 0\ns_nop 0\ns_endpgm"));
    expect(&["gfx1100", "gfx1200"], &format!("{exports}s_endpgm"));
    let mitigation = "s_setprio 0\ns_waitcnt_expcnt null, 0x0\ns_nop 0\ns_nop 0\ns_setprio 2\n";
    assert_eq!(fixed("gfx1150", &format!("{exports}s_endpgm")), format!("{exports}{mitigation}s_endpgm"));
    for next in ["v_mov_b32 v0, 0", "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)"] {
        fixed("gfx1150", &format!("{exports}{next}"));
    }
}

#[test]
fn an_offset_in_an_sgpr_hides_one_wait_state_of_a_wide_store() {
    let text = |offset| format!("buffer_store_dwordx4 v[4:7], v0, s[0:3], {offset} offen\nv_mov_b32 v4, 0");
    expect(&["gfx942", "gfx950"], &format!("{} ;= pad 1", text("s8")));
    expect(&["gfx942", "gfx950"], &format!("{} ;= pad 2", text("0")));
    expect(&["gfx900", "gfx90a"], &text("s8"));
    let image = |rest| format!("image_store v[4:7], v0, s[0:7] dmask:0xf unorm{rest}\nv_mov_b32 v4, 0");
    expect(&["gfx803"], &format!("{} ;= pad 1", image(" r128")));
    expect(&["gfx803"], &image(""));
}

#[test]
fn different_mfmas_may_not_forward_their_accumulator() {
    let first = "v_mfma_f32_16x16x32_f16 v[8:11], v[0:3], v[4:7], v[8:11]";
    let other = "v_mfma_f32_16x16x16_f16 v[8:11], v[0:1], v[4:5], v[8:11]";
    expect(&["gfx950"], &format!("{first}\n{other} ;= maybe pad 6\n.Lfunc_end0:"));
    expect(&["gfx950"], &format!("{first}\n{first}"));
    expect(&["gfx942"], &format!("{other}\n{}", other.replace("16_f16", "16f16")));
}

#[test]
fn a_transcendental_waits_for_a_wmma_and_its_scalar_result_is_late() {
    let wmma = "v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[16:23]";
    expect(&["gfx1250"], &format!("{wmma}\nv_exp_f32 v30, v16 ;= pad 4"));
    expect(&["gfx1250"], &format!("{wmma}\nv_wmma_f32_16x16x4_f32 v[32:39], v[16:17], v[0:1], 0 ;= pad 1"));
    expect(&["gfx1250"], "v_s_exp_f32 s0, s1\nv_mov_b32 v0, s0 ;= pad 1");
}

#[test]
fn the_halves_of_a_register_are_apart() {
    expect(&["gfx1100", "gfx1250"], "v_rcp_f16 v0.l, v1.l\nv_add_f16 v1.h, v0.h, v0.h");
    expect(&["gfx1100"], "v_rcp_f16 v0.l, v1.l\nv_add_f16 v2.l, v0.l, v0.h ;= pad");
    expect(&["gfx1100"], "v_rcp_f16 v0.l, v1.l\nv_mov_b32 v2, v0 ;= pad");
}

#[test]
fn tensorcnt_is_kept_low() {
    let load = "tensor_load_to_lds s[0:3], s[4:11]";
    let text = |between: &str| format!("{load}\n{between}\n{load}");
    expect(&["gfx1250"], &format!("{} ;= maybe pad", text("s_wait_tensorcnt 11")));
    expect(&["gfx1250"], &format!("{} ;= maybe pad", text(&"s_nop 0\n".repeat(2000))));
    expect(&["gfx1250"], &format!("again: {load} ;= maybe pad\ns_cbranch_scc1 again"));
    expect(&["gfx1250"], &text("s_wait_tensorcnt 10 ;= keep"));
    assert_eq!(fixed("gfx1250", &text("")), text("\ns_wait_tensorcnt 0xa"));
}

#[test]
fn dual_sources_of_one_parity_may_miss_a_recent_result() {
    let text = |between: &str, other| {
        format!(
            "v_mov_b32_dpp v0, v1 row_shr:1\n{between}\nv_dual_add_f32 v8, v0, v4 :: v_dual_mul_f32 v9, {other}, v5"
        )
    };
    expect(&["gfx1100", "gfx1151"], &format!("{} ;= maybe pad", text("", "v2")));
    expect(&["gfx1100"], &(text("", "v2").replace("_dpp v0, v1 row_shr:1", " v0, v1") + " ;= pedantic pad"));
    expect(&["gfx1170", "gfx1200", "gfx1250"], &text("", "v2"));
    expect(&["gfx1100"], &text("", "v1"));
    expect(&["gfx1100"], &text(&"v_nop\n".repeat(4), "v2"));
    for (delay, is_enough) in [
        ("s_delay_alu instid0(VALU_DEP_1)", true),
        ("v_nop\ns_delay_alu instid0(VALU_DEP_1)", true),
        ("v_nop\ns_delay_alu instid0(VALU_DEP_2)", true),
        ("v_nop\ns_delay_alu instid0(VALU_DEP_3)", false),
        ("s_delay_alu instid0(SALU_CYCLE_1)", false),
        ("s_delay_alu instskip(NEXT) | instid1(VALU_DEP_2)\nv_nop", true),
        ("s_delay_alu instskip(SKIP_1) | instid1(VALU_DEP_2)\nv_nop", false),
    ] {
        expect(&["gfx1100"], &(text(delay, "v2") + if is_enough { "" } else { " ;= maybe pad" }));
    }
}

#[test]
fn what_aco_alone_pads_is_possible() {
    let image =
        "image_sample v[0:3], [v4, v6, v8, v10, v12, v14], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D";
    let image = image.replace("image_sample", "image_sample_d");
    let cases: [(&[&str], &str); 6] = [
        (
            &["gfx600", "gfx700"],
            "v_readfirstlane_b32 s4, v0\nbuffer_load_dword v1, off, s[4:7], 0 ;= maybe pad 5",
        ),
        (&["gfx600", "gfx700"], "s_mov_b32 m0, 0\ns_sendmsg sendmsg(MSG_INTERRUPT) ;= maybe pad 1"),
        (&["gfx600"], "v_interp_mov_f32 v0, p0, attr0.x\nv_readfirstlane_b32 s0, v0 ;= maybe pad 1"),
        (&["gfx1010", "gfx1030"], &format!("s_mov_b32 exec_lo, s20\n{image} ;= maybe pad 1")),
        (&["gfx1010"], &format!("v_writelane_b32 v20, s20, 0\n{image} ;= maybe pad 1")),
        (&["gfx900"], "s_setreg_b32 hwreg(HW_REG_MODE), s0\nv_mov_b32 v0, 0 ;= maybe pad 2"),
    ];
    cases.into_iter().for_each(|(targets, text)| expect(targets, text));
    let skip = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 1";
    expect(&["gfx600", "gfx942"], &format!("{skip}\ns_mov_b32 s0, 0\nv_mov_b32 v0, 0 ;= pad 1"));
    expect(&["gfx900"], "s_setreg_imm32_b32 hwreg(HW_REG_MODE), 0xf0\nv_mov_b32 v0, 0");
}

#[test]
fn the_mitigations_of_aco_will_do() {
    let permute = "v_cmpx_eq_u32 v0, v1\nv_nop\nv_permlane16_b32 v2, v3, s0, s1";
    expect(&["gfx1100", "gfx1200"], permute);
    expect(&["gfx1010"], &format!("{permute} ;= pad"));
    let (load, store) = ("global_load_dword v1, v0, s[4:5]", "global_store_dword v0, v1, s[4:5]");
    let (loads, stores) = ("s_waitcnt vmcnt(0)", "s_waitcnt_vscnt null, 0");
    for (access, own, other) in [(load, loads, stores), (store, stores, loads)] {
        expect(&["gfx1010"], &format!("{access}\n{own}\ns_mov_b32 s4, 0"));
        expect(&["gfx1010"], &format!("{access}\n{other}\ns_mov_b32 s4, 0 ;= pad"));
        expect(&["gfx1010"], &format!("{access}\ns_cbranch_scc0 a\n{own}\na: s_mov_b32 s4, 0 ;= pad"));
        expect(&["gfx1100"], &format!("{access}\n{own}\nlds_param_load v0, attr0.x"));
        expect(&["gfx1100"], &format!("{access}\n{other}\nlds_param_load v0, attr0.x ;= pad"));
    }
    expect(&["gfx1010"], "ds_write_b32 v0, v1\ns_waitcnt lgkmcnt(0)\ns_mov_b32 exec_lo, 0");
    expect(&["gfx1100"], "v_rcp_f32 v0, v1\nlds_param_load v5, attr0.x wait_vdst:0\nv_mov_b32 v2, v0");
    expect(&["gfx1010"], &format!("{store}\nv_cmpx_eq_u32 v0, v1 ;= pedantic pad"));
    expect(&["gfx1010"], "s_mov_b32 s0, exec_lo\nv_cmpx_eq_u32 v0, v1 ;= pad");
}
