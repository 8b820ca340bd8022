//! The text and the constraints of inline assembly.

use super::{assert_in_order, code, refusal};

fn kernel(body: &str) -> String {
    format!("define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {{\n{body}\nret void\n}}")
}

#[test]
fn comments_labels_and_data_are_kept_and_a_wait_goes_between_its_lines() {
    let body = r#"%r = call i32 asm sideeffect "; fetch\0Aagain${:uid}: global_load_dword $0, $1, off\0A  v_add_u32 $0, 1, $0 // $$1\0A.long 0xbf800000\0As_cbranch_vccnz again${:uid}", "=&v,v"(ptr addrspace(1) %p)"#;
    let lines =
        [";;#ASMSTART", "; fetch", "again0:", "global_load_dword v", "s_waitcnt vmcnt(0)", "v_add_u32 v"];
    let code = code("gfx900", &kernel(body));
    assert_in_order(&code, &[&lines[..], &["s_cbranch_vccnz again0", ";;#ASMEND"]].concat());
    assert!(code.iter().any(|line| line.ends_with("// $1")), "{code:#?}");
}

#[test]
fn fixed_registers_immediates_and_clobbers_are_respected() {
    let body = r#"%v = call i32 asm sideeffect "; def $0", "=v"()
        %s = call i64 asm sideeffect "; in $1 $2 $3 ${4:n} out $0", "={s[20:21]},{v7},{m0},i,n,~{v[0:3]},~{vcc}"(i32 %n, i32 2, i32 100, i32 5)
        call void asm sideeffect "; use $0 $1 $2", "v,s,A"(i32 %v, i64 %s, float 1.0)"#;
    let lines = ["; def v4", "s_mov_b32 m0, 2", "; in v7 m0 0x64 -5 out s[20:21]", "; use v4 s["];
    let code = code("gfx900", &kernel(body));
    assert_in_order(&code, &lines);
    assert!(code.iter().any(|line| line.ends_with("] 0x3f800000")), "{code:#?}");
}

#[test]
fn what_is_wrong_is_named() {
    for (mcpu, call, message) in [
        ("gfx900", r#""v_bogus $0", "v"(i32 %n)"#, "in this inline assembly: `v_bogus`"),
        ("gfx900", r#""; $1", "v"(i32 %n)"#, "`$1` names no operand"),
        ("gfx900", r#""", "a"(i32 %n)"#, "gfx900 has no AGPRs"),
        ("gfx900", r#""", "i"(i32 %n)"#, "the constraint `i` on this operand"),
        ("gfx900", r#""", "{v1},{v1}"(i32 %n, i32 0)"#, "in the same register"),
        ("gfx900", r#""", "{v[0:3]}"(i32 %n)"#, "the 32 bits of its operand"),
        ("gfx900", r#"".rept 2\0Ads_read_b32 v0, v0\0A.endr", "~{v0}"()"#, "lacks a wait within"),
    ] {
        let refusal = refusal(mcpu, &kernel(&format!("call void asm sideeffect {call}")));
        assert!(refusal.starts_with("line 2") && refusal.contains(message), "{refusal}");
    }
}
