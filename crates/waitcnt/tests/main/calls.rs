//! The calls and computed jumps of hand-written code, and the paths that its tests rule out.

use wavefence_testkit::waits::expect;

const LOAD: &str = "global_load_dword v1, v0, s[0:1]";

/// Puts a label's address in `s[pair:pair + 1]`.
fn address(pair: u8, label: &str) -> String {
    let high = pair + 1;
    format!(
        "s_getpc_b64 s[{pair}:{high}]\ns_add_i32 s9, {label}, 4\ns_add_u32 s{pair}, s{pair}, s9\ns_addc_u32 s{high}, s{high}, 0"
    )
}

#[test]
fn a_subroutine_returns_only_to_its_own_caller() {
    let text = |body: &str, note: &str| {
        format!(
            "s_call_b64 s[20:21], routine
            v_mov_b32 v2, v1
            {LOAD}
            s_call_b64 s[20:21], routine
            v_mov_b32 v2, v1 {note}
            s_endpgm
            routine: {body}
            s_setpc_b64 s[20:21]"
        )
    };
    expect(&["gfx900", "gfx1030"], &text("v_mov_b32 v3, 0", ";= vmcnt(0)"));
    expect(&["gfx900"], &text("s_waitcnt vmcnt(0)", ""));
    expect(&["gfx900"], &text("v_mov_b32 v3, v1 ;= vmcnt(0)", ""));
    expect(&["gfx900"], &text("global_load_dword v3, v0, s[0:1]", ";= vmcnt(1)"));
}

#[test]
fn subroutines_nest_and_recursion_ends() {
    let text = |inner: &str| {
        format!(
            "s_call_b64 s[20:21], outer
            v_mov_b32 v2, v1 ;= vmcnt(0)
            s_endpgm
            outer: s_call_b64 s[22:23], inner
            s_setpc_b64 s[20:21]
            inner: {inner}
            {LOAD}
            s_setpc_b64 s[22:23]"
        )
    };
    expect(&["gfx900"], &text(""));
    expect(&["gfx900"], &text("s_cbranch_scc1 last\ns_call_b64 s[24:25], inner\ns_endpgm\nlast:"));
}

#[test]
fn a_call_goes_to_each_address_that_its_registers_may_hold() {
    let text = |other: &str, call_note: &str, use_note: &str, return_note: &str| {
        format!(
            "{}
            s_cbranch_scc1 call
            {other}
            call: {LOAD}
            s_swappc_b64 s[20:21], s[10:11] {call_note}
            s_endpgm
            waits: s_waitcnt vmcnt(0)
            s_setpc_b64 s[20:21] {return_note}
            uses: v_mov_b32 v2, v1 {use_note}
            s_setpc_b64 s[20:21] {return_note}",
            address(10, "waits")
        )
    };
    expect(&["gfx942"], &text(&address(10, "uses"), "", ";= vmcnt(0)", ""));
    let select = format!("{}\ns_cselect_b64 s[10:11], s[10:11], s[12:13]", address(12, "uses"));
    expect(&["gfx942"], &text(&select, "", ";= vmcnt(0)", ""));
    // One path that brings an unknown half is enough for a gap.
    for unknown in ["s_add_u32 s10, s10, s4", "s_mov_b32 s11, s4"] {
        expect(&["gfx942"], &text(unknown, ";= gap", "", ";= gap"));
    }
}

#[test]
fn a_subroutine_that_loses_its_return_address_is_a_gap() {
    expect(
        &["gfx900"],
        "s_call_b64 s[20:21], f\ns_endpgm\nf: s_mov_b32 s20, s4\ns_setpc_b64 s[20:21] ;= gap",
    );
}

#[test]
fn a_return_to_a_distance_from_the_program_counter_goes_to_its_own_caller() {
    let call = "s_getpc_b64 s[20:21]\ns_branch routine";
    expect(
        &["gfx900"],
        &format!(
            "{call}
            v_mov_b32 v2, v1
            {LOAD}
            {call}
            v_mov_b32 v2, v1 ;= vmcnt(0)
            s_endpgm
            routine: s_add_u32 s22, s20, 4
            s_addc_u32 s23, s21, 0
            s_setpc_b64 s[22:23]"
        ),
    );
}

#[test]
fn tests_of_other_registers_do_not_hide_a_contradiction() {
    let others = |tag| -> String {
        (10..20)
            .map(|n| format!("s_cmp_eq_u32 s{n}, 0\ns_cbranch_scc1 {tag}{n}\ns_nop 0\n{tag}{n}:\n"))
            .collect()
    };
    let text = |test: &str, note: &str| {
        format!(
            "{}s_cmp_eq_u32 s4, 0
            s_cbranch_scc1 skip
            {LOAD}
            skip: {test}
            s_cbranch_scc1 use
            s_waitcnt vmcnt(0)
            use: v_mov_b32 v2, v1 {note}
            {}s_endpgm
            .Lfunc_end0:",
            others("before"),
            others("after")
        )
    };
    expect(&["gfx900"], &text("s_cmp_eq_u32 s4, 0", ""));
    expect(&["gfx900"], &text("s_cmp_eq_u32 s4, 1", ";= vmcnt(0)"));
}

#[test]
fn a_wait_on_xcnt_frees_the_sources_on_the_paths_that_have_it() {
    let text = |between: &str, note: &str| {
        format!(
            "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2
            global_store_b32 v0, v1, s[4:5]
            {between}
            v_mov_b32 v1, 0 ;= {note}"
        )
    };
    expect(&["gfx1250"], &text("s_wait_xcnt 0", "pedantic vm_vsrc(0)"));
    expect(&["gfx1250"], &text("s_cbranch_scc1 a\ns_wait_xcnt 0\na:", "vm_vsrc(0)"));
}
