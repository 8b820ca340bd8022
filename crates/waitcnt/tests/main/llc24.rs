//! llc 24 as the judge of the rules that have changed since 22.

use wavefence_testkit::pipe;

use crate::llc::{MEMORY, without};
use wavefence_testkit::waits::{checked, fixed};

fn compile(target: &str, ir: &str) -> String {
    pipe("llc-24", &["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={target}")], ir).unwrap()
}

#[track_caller]
fn assert_clean(target: &str, text: &str) {
    let findings = checked(target, text).findings;
    assert!(findings.iter().all(|it| !it.kind.is_certain_fault()), "{target}: {findings:#?}\n{text}");
}

/// llc's output is clean, and the lines that start in these ways are put back where it has them.
#[track_caller]
fn assert_put_back(target: &str, ir: &str, starts: &[&str]) {
    let text = compile(target, ir);
    assert_clean(target, &text);
    // The first v_nop of a kernel is there for its prefetch.
    let plain = |text: &str| {
        without(text, &["s_delay_alu"]).replace("\tv_nop\n\tglobal_prefetch", "\tglobal_prefetch")
    };
    let stripped = without(&text, starts);
    assert_ne!(plain(&stripped), plain(&text), "{target} needs none of {starts:?} for\n{ir}");
    let words = |text: &str| {
        let code: Vec<_> =
            plain(text).lines().map(|line| line.split(';').next().unwrap().trim().to_owned()).collect();
        code.into_iter().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(words(&fixed(target, &stripped)), words(&text), "{target}");
}

/// A function in which a WMMA, whose arguments end in `%` where they are variables, is followed by `rest`.
fn after_wmma(
    number: usize,
    (name, result, arguments): (&str, &str, String),
    before: &str,
    rest: &str,
) -> String {
    let arguments =
        arguments.split(", ").enumerate().map(|(index, it)| it.replace('%', &format!("%a{index}")));
    let arguments: Vec<_> = arguments.collect();
    let parameters: Vec<_> = arguments.iter().filter(|it| it.contains('%')).cloned().collect();
    format!(
        "define float @f{number}({}, float %x, ptr addrspace(3) %p) #0 {{
          {before}
          %r = call {result} @llvm.amdgcn.{name}({})
          {}
        }}\n",
        parameters.join(", "),
        arguments.join(", "),
        rest.replace("RESULT", result),
    )
}

fn wmmas() -> Vec<(&'static str, &'static str, String)> {
    let (floats, words, halves) = ("<8 x float>", "<8 x i32>", "<16 x half>");
    let dense = |name, input| (name, floats, format!("{input} %, {input} %, i16 0, {floats} %, i1 0, i1 0"));
    let mixed = |a: usize, b: usize| {
        let input = |format: usize| format!("i32 {format}, <{} x i32> %", 16 - 2 * format);
        format!("{}, {}, i16 0, {floats} %", input(a), input(b))
    };
    let scales = "i32 0, i32 0, i32 %, i32 0, i32 0, i32 %, i1 0, i1 0";
    vec![
        dense("wmma.f32.16x16x32.f16", halves),
        dense("wmma.f32.16x16x64.fp8.bf8", words),
        dense("wmma.f32.16x16x128.fp8.fp8", "<16 x i32>"),
        dense("wmma.f32.16x16x4.f32", "<2 x float>"),
        (
            "wmma.i32.16x16x64.iu8",
            words,
            format!("i1 0, {words} %, i1 0, {words} %, {words} %, i1 0, i1 0, i1 0"),
        ),
        ("wmma.f32.16x16x128.f8f6f4", floats, mixed(0, 4)),
        ("wmma.f32.16x16x128.f8f6f4", floats, mixed(2, 2)),
        ("wmma.f32.16x16x128.f8f6f4", floats, mixed(4, 4)),
        ("wmma.scale.f32.16x16x128.f8f6f4", floats, format!("{}, {scales}", mixed(4, 4))),
        (
            "swmmac.f32.16x16x64.f16",
            floats,
            format!("i1 0, {halves} %, i1 0, <32 x half> %, {floats} %, i32 %, i1 0, i1 0"),
        ),
        (
            "swmmac.f32.16x16x128.fp8.fp8",
            floats,
            format!("{words} %, <16 x i32> %, {floats} %, i64 %, i1 0, i1 0"),
        ),
        (
            "swmmac.i32.16x16x128.iu8",
            words,
            format!("i1 0, {words} %, i1 0, <16 x i32> %, {words} %, i64 %, i1 0, i1 0, i1 0"),
        ),
    ]
}

#[test]
fn each_wmma_keeps_its_distance() {
    let rest = "%f = bitcast RESULT %r to <8 x float>
        %e = extractelement <8 x float> %f, i32 1
        %s = call float @llvm.amdgcn.exp2.f32(float %e)
        ret float %s";
    let functions = wmmas().into_iter().enumerate().map(|(number, wmma)| after_wmma(number, wmma, "", rest));
    let ir = functions.collect::<String>() + "attributes #0 = { nounwind }";
    for target in ["gfx1250", "gfx1251"] {
        assert_put_back(target, &ir, &["v_nop"]);
    }
}

#[test]
fn its_counts_in_expert_mode_are_enough() {
    let apart = "call void @llvm.amdgcn.sched.barrier(i32 0)";
    let before = format!("%y = call float @llvm.amdgcn.exp2.f32(float %x)\n{apart}");
    let rest = format!(
        "{apart}
        %z = fmul float %x, 3.0
        {apart}
        store volatile float %y, ptr addrspace(3) %p
        store volatile RESULT %r, ptr addrspace(3) %p
        ret float %z"
    );
    let functions =
        wmmas().into_iter().enumerate().map(|(number, wmma)| after_wmma(number, wmma, &before, &rest));
    let ir = functions.collect::<String>() + r#"attributes #0 = { "amdgpu-expert-scheduling-mode"="true" }"#;
    let text = compile("gfx1250", &ir);
    assert!(text.contains("va_vdst(1)"), "{text}");
    assert_clean("gfx1250", &text);
}

#[test]
fn tensor_operations_have_a_wait_between_them() {
    let load = "call void @llvm.amdgcn.tensor.load.to.lds(<4 x i32> %a, <8 x i32> %b, <4 x i32> zeroinitializer, \
        <4 x i32> zeroinitializer, <8 x i32> zeroinitializer, i32 0)";
    let ir =
        format!("define amdgpu_kernel void @k(<4 x i32> %a, <8 x i32> %b) {{\n{load}\n{load}\nret void\n}}");
    assert_put_back("gfx1250", &ir, &["s_wait_tensorcnt"]);
}

#[test]
fn a_wide_store_with_an_offset_in_an_sgpr_is_padded() {
    let ir = r#"define amdgpu_kernel void @k(ptr addrspace(8) %buffer, i32 %offset, <4 x i32> %data) {
        call void @llvm.amdgcn.raw.ptr.buffer.store.v4i32(<4 x i32> %data, ptr addrspace(8) %buffer, i32 0, i32 %offset, i32 0)
        call void asm sideeffect "v_mov_b32 v0, 0", "~{v0},~{memory}"()
        ret void
    }"#;
    assert_put_back("gfx950", ir, &["s_nop"]);
}

#[test]
fn its_output_is_clean() {
    let halves = "define void @halves(ptr addrspace(1) %p, ptr addrspace(3) %q) {
        %far = getelementptr i16, ptr addrspace(1) %p, i32 64
        %a = load i16, ptr addrspace(1) %p
        %b = load i16, ptr addrspace(1) %far
        %v = insertelement <2 x i16> poison, i16 %a, i32 0
        %w = insertelement <2 x i16> %v, i16 %b, i32 1
        store <2 x i16> %w, ptr addrspace(3) %q
        ret void
    }";
    for target in [
        "gfx900",
        "gfx942",
        "gfx1010",
        "gfx1100",
        "gfx1154",
        "gfx1170",
        "gfx1201",
        "gfx1250",
        "gfx1250-strict",
    ] {
        assert_clean(target, &compile(target, &format!("{MEMORY}{halves}")));
    }
}
