//! Each rule of the counters.

use wavefence_testkit::waits::expect;

#[test]
fn the_count_is_the_age_and_a_later_use_is_not_reported_again() {
    expect(
        &["gfx900", "gfx942", "gfx1030", "gfx1100"],
        "
        global_load_dword v1, v[8:9], off
        global_load_dwordx2 v[2:3], v[8:9], off
        global_load_dword v4, v[8:9], off
        v_mov_b32 v5, v3 ;= vmcnt(1)
        v_mov_b32 v6, v1
        v_mov_b32 v4, 0 ;= vmcnt(0)
    ",
    );
}

#[test]
fn stores_age_loads_only_where_they_share_the_counter() {
    let text = "
        global_load_dword v1, v[8:9], off
        global_store_dword v[8:9], v2, off
        v_mov_b32 v5, v1 ;= ";
    expect(&["gfx900"], &format!("{text}vmcnt(1)"));
    expect(&["gfx1030"], &format!("{text}vmcnt(0)"));
    expect(&["gfx1200"], &format!("{text}loadcnt(0)"));
}

#[test]
fn scalar_loads_are_unordered_but_do_not_disturb_a_count_of_lds() {
    expect(
        &["gfx900"],
        "
        s_load_dword s4, s[0:1], 0
        s_load_dword s5, s[0:1], 4
        ds_read_b32 v1, v0
        ds_read_b32 v2, v0
        s_waitcnt lgkmcnt(1)
        v_mov_b32 v3, v1
        s_mov_b32 s6, s4 ;= lgkmcnt(0)
    ",
    );
}

#[test]
fn flat_needs_both_counters_unless_it_may_be_global() {
    let text = "flat_load_dword v1, v[2:3]\nv_mov_b32 v4, v1 ;= ";
    expect(&["gfx900", "gfx1030"], &format!("{text}vmcnt(0), lgkmcnt(0)"));
    expect(&["gfx700", "gfx803"], &format!("{text}vmcnt(0), maybe lgkmcnt(0)"));
    expect(&["gfx90a +tgsplit"], &format!("{text}vmcnt(0)"));
}

#[test]
fn a_pending_flat_access_spoils_other_counts_before_gfx10() {
    let text = "
        global_load_dword v1, v[8:9], off
        flat_load_dword v2, v[8:9]
        s_waitcnt vmcnt(1)
        v_mov_b32 v3, v1";
    expect(&["gfx900"], &format!("{text} ;= vmcnt(0)"));
    expect(&["gfx1030"], text);
}

#[test]
fn a_load_may_overwrite_a_load_of_its_class_up_to_gfx11() {
    let text = "global_load_short_d16 v1, v[8:9], off\nglobal_load_dword v1, v[8:9], off";
    expect(&["gfx900", "gfx1100"], text);
    expect(&["gfx1200"], &format!("{text} ;= loadcnt(0)"));
    expect(
        &["gfx1030"],
        "
        image_sample v1, v[2:3], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
        global_load_dword v1, v[8:9], off ;= vmcnt(0)
    ",
    );
    expect(&["gfx900"], "ds_read_b32 v1, v0\nds_read_b32 v1, v0 ;= maybe lgkmcnt(0)");
}

#[test]
fn half_a_register_blocks_the_whole() {
    expect(&["gfx1100 +real-true16"], "global_load_d16_b16 v1, v[8:9], off\nv_mov_b16 v1.h, 0 ;= vmcnt(0)");
}

#[test]
fn a_full_counter_proves_the_oldest_done() {
    let reads =
        |count| format!("ds_read_b32 v1, v0\n.rept {count}\nds_write_b32 v0, v0\n.endr\nv_mov_b32 v2, v1");
    expect(&["gfx942"], &reads(15));
    expect(&["gfx942"], &format!("{} ;= lgkmcnt(14)", reads(14)));
}

#[test]
fn exports_and_gfx6_stores_hold_their_sources() {
    expect(
        &["gfx600"],
        "
        buffer_store_dword v2, v[0:1], s[4:7], 0 addr64
        v_mov_b32 v0, 0
        v_mov_b32 v2, 0 ;= expcnt(0)
    ",
    );
    expect(
        &["gfx900", "gfx1100"],
        "
        exp mrt0 v0, v1, off, off
        exp mrt1 v2, v3, off, off
        v_mov_b32 v4, v0
        v_mov_b32 v0, 0 ;= expcnt(1)
        s_mov_b32 exec_lo, -1 ;= expcnt(0)
    ",
    );
}

#[test]
fn an_interpolation_waits_by_itself() {
    expect(
        &["gfx1100"],
        "
        lds_param_load v1, attr0.x
        lds_param_load v2, attr0.y
        v_interp_p10_f32 v3, v1, v0, v1 wait_exp:1
        v_interp_p10_f32 v4, v2, v0, v2 wait_exp:7 ;= expcnt(0)
    ",
    );
}

#[test]
fn vccz_needs_a_wait_and_a_rewrite() {
    let text = "s_load_dword s8, s[4:5], 0\nv_cmp_eq_u32 vcc, 0, v0\n";
    expect(&["gfx700"], &format!("{text}s_cbranch_vccz end ;= lgkmcnt(0)\nend: s_endpgm"));
    expect(&["gfx700"], &format!("{text}s_waitcnt lgkmcnt(0)\ns_cbranch_vccz end ;= pad\nend: s_endpgm"));
    expect(&["gfx803"], &format!("{text}s_cbranch_vccz end\nend: s_endpgm"));
    expect(&["gfx900"], "s_mov_b32 vcc_lo, 0\nv_mov_b32 v0, 0\ns_cbranch_vccz end ;= pad\nend: s_endpgm");
}

#[test]
fn a_copy_into_lds_has_three_verdicts() {
    let text = |address| {
        format!("s_mov_b32 m0, 0x400\n{address}\nglobal_load_lds_dword v[2:3], off\nds_read_b32 v4, v1")
    };
    expect(&["gfx950"], &format!("{} ;= vmcnt(0)", text("v_mov_b32 v1, 0x410")));
    expect(&["gfx950"], &format!("{} ;= maybe vmcnt(0)", text("s_nop 0")));
    expect(&["gfx950"], &text("v_and_b32 v1, 0xfc, v0"));
}

#[test]
fn a_barrier_completes_no_access() {
    expect(&["gfx942"], "ds_write_b32 v0, v1\ns_barrier ;= maybe lgkmcnt(0)\nds_read_b32 v2, v3");
    expect(&["gfx942"], "ds_read_b32 v1, v0\ns_barrier\nds_read_b32 v2, v3");
    expect(
        &["gfx1200"],
        "
        v_mov_b32 v0, 64
        ds_store_b32 v0, v1
        s_barrier_signal -1 ;= dscnt(0)
        s_barrier_wait -1
        ds_load_b32 v2, v0
    ",
    );
}

#[test]
fn a_function_returns_with_nothing_in_flight() {
    expect(
        &["gfx1030"],
        "
        .type f,@function
        f: s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
        global_load_dword v1, v[2:3], off
        s_swappc_b64 s[30:31], s[4:5]
        v_mov_b32 v0, v1
        global_load_dword v0, v[2:3], off
        s_setpc_b64 s[30:31] ;= vmcnt(0)
    ",
    );
}

#[test]
fn sources_stay_intact_until_translated() {
    expect(
        &["gfx1250"],
        "
        global_store_b32 v[8:9], v1, off
        global_store_b32 v[10:11], v2, off
        v_mov_b32 v8, 0 ;= xcnt(1)
        s_load_b32 s4, s[0:1], 0
        v_mov_b32 v10, 0
        s_mov_b32 s0, 0 ;= xcnt(0)
    ",
    );
}

/// A load that overwrites a source waits for that access, and so for older ones. At a join, that
/// access may lie on the other path; but the branch has then drained all that came before it.
#[test]
fn a_load_at_a_join_proves_only_what_each_path_has_translated() {
    expect(
        &["gfx1250"],
        "
            global_store_b32 v[8:9], v1, off
            s_cbranch_scc1 join
            global_store_b32 v[10:11], v2, off
            global_store_b32 v[12:13], v3, off
            join: global_load_b32 v2, v[4:5], off
            v_mov_b32 v8, 0
            v_mov_b32 v10, 0
            v_mov_b32 v12, 0 ;= xcnt(1)",
    );
}

#[test]
fn banks_choose_the_register() {
    expect(
        &["gfx1250"],
        "
        s_set_vgpr_msb 0x40
        ds_load_b32 v6, v0
        s_set_vgpr_msb 0
        v_mov_b32 v1, v6
        s_set_vgpr_msb 1
        v_mov_b32 v1, v6 ;= dscnt(0)
    ",
    );
}

#[test]
fn expert_mode_drops_the_interlocks() {
    expect(
        &["gfx1200"],
        "
        s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2
        v_mov_b32 v5, 1
        v_mov_b32 v6, 1
        ds_store_b32 v1, v5 ;= va_vdst(1)
        v_mov_b32 v5, 0 ;= vm_vsrc(0)
    ",
    );
}

#[test]
fn the_shortest_path_and_the_previous_trip_count() {
    expect(
        &["gfx942"],
        "
        ds_read_b32 v1, v0
        s_cbranch_scc1 join
        ds_read_b32 v2, v0
        join: s_waitcnt lgkmcnt(1)
        v_mov_b32 v3, v1 ;= lgkmcnt(0)
        again: v_mov_b32 v5, v4 ;= vmcnt(0)
        global_load_dword v4, v[8:9], off
        s_cbranch_scc1 again
    ",
    );
}

#[test]
fn code_that_its_guards_rule_out_has_no_hazard() {
    let text = |limit, note| {
        format!(
            "s_cmp_lt_u32 s4, {limit}
        s_cbranch_scc1 join
        s_cmp_gt_u32 s4, 1
        s_cbranch_scc1 join
        global_load_dword v1, v[8:9], off
        join: v_mov_b32 v1, 0 {note}
        s_endpgm"
        )
    };
    expect(&["gfx900"], &text(2, ""));
    expect(&["gfx900"], &text(1, ";= vmcnt(0)"));
}

#[test]
fn a_path_that_contradicts_itself_is_no_path() {
    let text = |between, test| {
        format!(
            "
        s_cmp_eq_u32 s4, 1
        s_cbranch_scc1 skipped
        global_load_dword v1, v[8:9], off
        skipped: {between}
        {test}
        s_cbranch_scc0 end
        v_mov_b32 v1, 0 ;=
        end: s_endpgm"
        )
    };
    for test in ["s_cmp_eq_u32 s4, 1", "s_cmpk_eq_i32 s4, 1"] {
        expect(&["gfx942"], &text("", test).replace(";=", ""));
    }
    let cases = [
        ("", "s_cmp_le_u32 s4, 1"),
        ("", "s_cmp_eq_u32 s5, 1"),
        ("s_lshr_b32 s4, s4, 1", "s_cmp_eq_u32 s4, 1"),
    ];
    for (between, test) in cases {
        expect(&["gfx942"], &text(between, test).replace(";=", ";= vmcnt(0)"));
    }
}

#[test]
fn padding_that_is_written_as_data_is_no_gap() {
    expect(
        &["gfx942"],
        "v_readfirstlane_b32 s4, v0\n.fill 3, 4, 0xbf800000\nglobal_load_dword v1, v0, s[4:5] ;= pad 2",
    );
    expect(&["gfx1030"], "s_endpgm\n.long 0xbf9f0000, 0xbf800000");
    expect(&["gfx900"], "s_endpgm\n.zero 64\nnext: s_endpgm\ntable: .long 0xffffffff, 7");
    expect(
        &["gfx900"],
        "s_branch zeros\nzeros: .long 0 ;= gap\ns_endpgm\nother: .long 0xffffffff ;= gap\ns_endpgm",
    );
}

#[test]
fn what_cannot_be_followed_is_a_gap_and_leaves_doubt() {
    expect(
        &["gfx900"],
        "
        global_load_dword v1, v[8:9], off
        .long 0xffffffff ;= gap
        .long 0xfffffffe
        v_mov_b32 v2, v1 ;= maybe vmcnt(0)
        s_setpc_b64 s[8:9] ;= gap
    ",
    );
}

#[test]
fn a_deep_nest_carries_each_load_to_its_innermost_loop() {
    const DEPTH: usize = 1000;
    let heads: String = (0..DEPTH).map(|n| format!(".L{n}: s_nop 0\n")).collect();
    let latch =
        |n: usize| format!("global_load_dword v{}, v[0:1], off\ns_cbranch_scc0 .L{n}\n", 4 + n.min(40));
    let latches: String = (0..DEPTH).rev().map(latch).collect();
    expect(&["gfx900"], &format!("{heads}v_mov_b32 v2, v4 ;= vmcnt(0)\n{latches}s_endpgm\n"));
}

#[test]
fn loads_of_one_queue_may_fill_the_two_halves() {
    let (low, high) = ("global_load_d16_b16 v2, v0, s[0:1]", "global_load_d16_hi_b16 v2, v1, s[0:1]");
    expect(&["gfx1201"], &format!("{low}\n{high}\nv_mov_b32 v3, v2 ;= loadcnt(0)"));
    expect(&["gfx1201"], &format!("{low}\n{high}\nglobal_store_b16 v0, v2, s[0:1] ;= loadcnt(1)"));
    expect(&["gfx1201"], &format!("{low}\n{low} ;= loadcnt(0)"));
    expect(&["gfx1201"], &format!("{low}\nds_load_u16_d16_hi v2, v1 ;= loadcnt(0)"));
    expect(&["gfx1201"], &format!("{low}\nv_mov_b16 v2.h, 0 ;= loadcnt(0)"));
    expect(&["gfx1250"], &format!("{low}\n{high} ;= loadcnt(0)"));
    expect(&["gfx1100", "gfx1201"], "ds_load_u16_d16_hi v2, v0\nds_store_b16 v1, v2\nds_load_u16_d16 v2, v0");
    expect(&["gfx1100"], "ds_load_u16_d16_hi v2, v0\nds_store_b16_d16_hi v1, v2 ;= lgkmcnt(0)");
}

#[test]
fn a_wmma_with_a_wide_accumulator_is_in_order_on_va_vdst() {
    let text = |first, wmma, rest| {
        let mode = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2";
        format!("{mode}\n{first} v40, v41\n{wmma}\nv_mov_b32 v42, 0\nds_store_b32 v50, v40 ;= {rest}")
    };
    let wide = "v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[16:23]";
    let narrow = "v_wmma_f16_16x16x32_f16 v[16:19], v[0:7], v[8:15], v[16:19]";
    let scaled = "v_wmma_scale_f32_16x16x128_f8f6f4 v[16:23], v[0:15], v[0:15], v[16:23], v60, v61";
    expect(&["gfx1250"], &text("v_mov_b32", wide, "va_vdst(2)"));
    expect(&["gfx1250"], &text("v_exp_f32", wide, "va_vdst(1)"));
    expect(&["gfx1250"], &text("v_mov_b32", scaled, "va_vdst(3)"));
    expect(&["gfx1250"], &text("v_mov_b32", narrow, "va_vdst(0)"));
}

#[test]
fn only_the_double_unit_is_out_of_order_on_va_vdst() {
    let text = |first, count| {
        let mode = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2";
        format!("{mode}\n{first}\nv_mov_b32 v9, 0\nds_store_b64 v8, v[0:1] ;= va_vdst({count})")
    };
    expect(&["gfx1200", "gfx1250"], &text("v_cvt_f64_f32 v[0:1], v2", 1));
    expect(&["gfx1200", "gfx1250"], &text("v_add_f64 v[0:1], v[2:3], v[4:5]", 0));
}
