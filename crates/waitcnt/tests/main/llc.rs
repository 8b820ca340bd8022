//! llc 22 as the judge: its output is clean, and what is taken out of it is put back.

use wavefence_testkit::llvm;
use wavefence_testkit::waits::{checked, fixed, fixed_pedantically};

pub const MEMORY: &str = r#"
define amdgpu_kernel void @memory(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(3) %lds, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) %lds, i32 %id
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi float [0.0, %entry], [%total, %loop]
  %at = add i32 %i, %id
  %p = getelementptr <4 x float>, ptr addrspace(1) %in, i32 %at
  %wide = load <4 x float>, ptr addrspace(1) %p
  %q = getelementptr float, ptr addrspace(1) %out, i32 %at
  %narrow = load float, ptr addrspace(1) %q
  %shared = load float, ptr addrspace(3) %own
  %x = extractelement <4 x float> %wide, i32 2
  %ratio = fdiv float %x, %narrow
  %root = call float @llvm.amdgcn.sqrt.f32(float %shared)
  %part = fadd float %ratio, %root
  %total = fadd float %sum, %part
  %bits = bitcast float %total to i32
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %bits)
  %lane = call i32 @llvm.amdgcn.readlane.i32(i32 %bits, i32 %first)
  store i32 %lane, ptr addrspace(3) %own
  %changed = insertelement <4 x float> %wide, float %total, i32 0
  store <4 x float> %changed, ptr addrspace(1) %p
  %next = add i32 %i, 64
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}
"#;

/// Two dependent matrix instructions, whose result goes to arithmetic and to a store.
fn matrix(intrinsic: &str, input: &str, result: &str, rest: &str) -> String {
    let call =
        |c| format!("call {result} @llvm.amdgcn.{intrinsic}({input} %a, {input} %b, {result} {c}{rest})");
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p, {input} %a, {input} %b, {result} %c) {{
          %first = {}
          %second = {}
          %third = {}
          store volatile {result} %second, ptr addrspace(1) %p
          %x = extractelement {result} %third, i32 1
          %y = insertelement {result} poison, {element} %x, i32 0
          %z = fdiv {result} %y, %first
          store volatile {result} %z, ptr addrspace(1) %p
          ret void
        }}",
        call("%c"),
        call("%first"),
        call("%first"),
        element = result.rsplit(' ').next().unwrap().trim_end_matches('>'),
    )
}

fn compile(target: &str, ir: &str) -> String {
    llvm("llc", &["-mtriple=amdgcn-amd-amdhsa", "-mcpu", target, "-o", "-"], ir)
}

pub fn without(text: &str, starts: &[&str]) -> String {
    text.split_inclusive('\n')
        .filter(|line| !starts.iter().any(|it| line.trim_start().starts_with(it)))
        .collect()
}

#[test]
fn waits_are_put_back_as_llc_has_them() {
    for target in
        ["gfx600", "gfx900", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1200", "gfx1250"]
    {
        let text = compile(target, MEMORY);
        let findings = checked(target, &text).findings;
        assert!(findings.iter().all(|it| !it.kind.is_certain_fault()), "{target}: {findings:#?}\n{text}");
        if target != "gfx600" {
            let waits =
                ["s_waitcnt vmcnt", "s_waitcnt lgkmcnt", "s_wait_loadcnt", "s_wait_dscnt", "s_wait_kmcnt"];
            let counts = |text: &str| {
                let loads =
                    text.lines().filter(|line| line.contains("vmcnt") || line.contains("s_wait_loadcnt"));
                loads.map(|line| line.trim().replace(" lgkmcnt(0)", "")).collect::<Vec<_>>()
            };
            assert_eq!(counts(&fixed(target, &without(&text, &waits))), counts(&text), "{target}");
        }
    }
}

#[test]
fn wait_states_are_put_back_as_llc_has_them() {
    let modifiers = ", i32 0, i32 0, i32 0";
    let cases = [
        ("gfx900 gfx90a gfx942 gfx950 gfx1100 gfx1200 gfx1250", MEMORY.to_owned()),
        ("gfx908 gfx90a gfx942 gfx950", matrix("mfma.f32.4x4x1f32", "float", "<4 x float>", modifiers)),
        (
            "gfx908 gfx90a gfx942 gfx950",
            matrix("mfma.f32.16x16x16f16", "<4 x half>", "<4 x float>", modifiers),
        ),
        (
            "gfx908 gfx90a gfx942 gfx950",
            matrix("mfma.f32.32x32x8f16", "<4 x half>", "<16 x float>", modifiers),
        ),
        ("gfx90a gfx942 gfx950", matrix("mfma.f64.16x16x4f64", "double", "<4 x double>", modifiers)),
    ];
    for (targets, ir) in &cases {
        for target in targets.split(' ') {
            let text = compile(target, ir);
            let stripped = without(&text, &["s_nop", "v_nop", "s_waitcnt_depctr", "s_wait_alu"]);
            assert_ne!(stripped, text, "{target} needs no wait state for\n{ir}");
            // A repair stands before the delay that announces its instruction, and llc's after it.
            let plain = |text: &str| without(text, &["s_delay_alu"]);
            assert_eq!(plain(&fixed_pedantically(target, &stripped)), plain(&text), "{target}");
        }
    }
}
