//! A function that cannot be compiled is named, with the place and the cause, and the others stay.

use super::{functions, report};

/// The line and the message of the one error, where the body stands on line 3 between two good functions.
#[track_caller]
fn refusal(mcpu: &str, body: &str) -> (u32, String) {
    let ir = format!(
        "define void @before() {{ ret void }}\ndefine amdgpu_kernel void @k(ptr %p) {{\n{body}\nret void }}\ndefine void @after() {{ ret void }}"
    );
    let report = report(mcpu, &ir);
    assert_eq!(functions(&report.listing.unwrap().text).len(), 2);
    let [error] = &report.diagnostics[..] else { panic!("{:?}", report.diagnostics) };
    assert_eq!(error.help.as_deref(), Some("`@k` is left out of the listing"));
    (error.at.as_ref().unwrap().line, error.message.clone())
}

#[test]
fn each_refusal_names_its_cause() {
    for (mcpu, body, cause) in [
        (
            "gfx942",
            "fence syncscope(\"device\") acquire",
            "unsupported atomic synchronization scope `device`",
        ),
        ("gfx942", "store atomic i32 0, ptr %p syncscope(\"-one-as\") release, align 4", "scope `-one-as`"),
        ("gfx942", "call void %p(ptr byval(i32) %p)", "a `byval` argument outside"),
        ("gfx600", "store i32 0, ptr %p", "gfx600 has no flat address space"),
        ("gfx942", "%v = va_arg ptr %p, i32", "`va_arg` is not supported"),
        ("gfx900", "call void asm sideeffect \"\", \"~{s103}\"()", "past the limit of 102 registers"),
        ("gfx1100", "call void asm sideeffect \"\", \"~{s[104:107]}\"()", "past the limit of 106 registers"),
        ("gfx942", "call float @llvm.fabs.later.f32(float 1.0)", "is not an intrinsic of LLVM 22 or 24"),
        ("gfx942", "call void @llvm.memcpy.later.p0(ptr %p, ptr %p, i64 4, i1 0)", "is not an intrinsic"),
        ("gfx942", "call i32 @llvm.amdgcn.atomic.inc.later(ptr %p, i32 1)", "is not an intrinsic"),
        ("gfx942", "store b1 0, ptr %p", "`b1` is not supported"),
        ("gfx942", "store atomic i64 0, ptr %p release, align 4", "needs `align 8`"),
        ("gfx942", "%a = alloca [100000 x i64], addrspace(5) store ptr addrspace(5) %a, ptr %p", "limit"),
        ("gfx942", "store [100000000 x i32] zeroinitializer, ptr %p", "limit"),
    ] {
        let (line, message) = refusal(mcpu, body);
        assert!(line == 3 && message.contains(cause), "{body}: line {line}: {message}");
    }
}

#[test]
fn too_much_lds_is_refused() {
    let ir = "@t = addrspace(3) global [10000 x i32] poison\ndefine amdgpu_kernel void @k() { store i32 0, ptr addrspace(3) @t ret void }";
    assert_eq!(
        report("gfx600", ir).diagnostics[0].message,
        "40000 bytes of LDS are past the limit of 32768 on gfx600"
    );
    assert_eq!(report("gfx700", ir).diagnostics, []);
}

#[test]
fn shapes_that_would_take_long_meet_a_limit() {
    let each = |count: usize, text: &dyn Fn(usize) -> String| (0..count).map(text).collect::<String>();
    let start = "%id = call i32 @llvm.amdgcn.workitem.id.x() %c = icmp eq i32 %id, 0 br label %a0 ";
    let headers = each(251, &|n| format!("a{n}: br label %a{} ", n + 1));
    let latches = each(251, &|n| format!("b{n}: br i1 %c, label %a{}, label %b{} ", 250 - n, n + 1));
    let exits =
        each(300, &|n| format!("a{n}: br i1 %c, label %b{n}, label %a{} b{n}: br label %b{} ", n + 1, n + 1));
    for (body, what) in [
        (format!("{start}{headers} a251: br label %b0 {latches} b251:"), "250 nested loops"),
        (format!("{start}{exits} a300: br label %b0 b300:"), "256 blocks that lanes wait for at once"),
        (
            "%a = load i2048, ptr %p %b = mul i2048 %a, %a store i2048 %b, ptr %p".into(),
            "1024 bits in a product or a quotient",
        ),
    ] {
        assert_eq!(refusal("gfx942", &body).1, format!("this is past the limit of {what}"));
    }
}

#[test]
fn an_error_leaves_the_labels_of_the_other_functions_as_they_were() {
    let labels = |body: &str, first: &str| -> Vec<String> {
        let ir = format!(
            "define void @first() {{\n{first}\nret void }}\ndefine void @k() {{\n{body}\nret void }}\ndefine void @last() {{ ret void }}"
        );
        let text = report("gfx942", &ir).listing.unwrap().text;
        text.lines().filter(|line| line.starts_with(".Lfunc_end")).map(str::to_owned).collect()
    };
    for body in ["fence syncsco", "%wrong = alloca i32\nstore volatile i32 0, ptr %wrong"] {
        assert_eq!(labels(body, ""), [".Lfunc_end0:", ".Lfunc_end2:"], "{body}");
    }
    assert_eq!(labels("fence syncsco", "call void @last()"), [".Lfunc_end1:", ".Lfunc_end2:"]);
}
