//! The properties that the fuzzers check, on the examples and on each input that once broke one.

mod properties;

use wavefence_core::{Report, Request, analyze};
use wavefence_isa::Processor;
use wavefence_permalink::Permalink;

/// The input from which a fuzz target makes this text for this processor.
fn input(mcpu: &str, text: &str, flags: u8) -> Vec<u8> {
    [text.as_bytes(), &[Processor::named(mcpu).unwrap().index() as u8, flags]].concat()
}

fn report(mcpu: &str, text: &str) -> Report {
    let mut request = Request { source: text.into(), ..Request::default() };
    request.options.target.mcpu = Some(mcpu.into());
    analyze(&request)
}

/// The first error must have these words. With none, there must be no error.
#[track_caller]
fn assert_error(mcpu: &str, text: &str, words: &str) {
    let report = report(mcpu, text);
    let is_named = report.diagnostics.iter().any(|it| it.message.contains(words));
    let holds = if words.is_empty() { !report.has_errors() } else { report.has_errors() && is_named };
    assert!(holds, "{text}\n{:#?}", report.diagnostics);
}

#[test]
fn the_examples_have_the_properties_whole_and_cut_short() {
    for file in std::fs::read_dir("../../web/examples").unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        for (number, end) in (0..=text.len()).rev().step_by(37).enumerate() {
            let text = &text[..text.floor_char_boundary(end)];
            let input = input(["gfx942", "gfx1250", "gfx700"][number % 3], text, number as u8);
            properties::ir(&input);
            properties::assembly(&input);
            let link = Permalink::from(Request { source: text.into(), ..Request::default() });
            properties::link(link.to_fragment().unwrap().as_bytes());
        }
    }
}

#[test]
fn ir_that_the_fuzzer_found() {
    let call = |result: &str, callee: &str| {
        format!("define {result} @f() {{\n%r = call {result} {callee}\nret {result} %r\n}}")
    };
    let twice = "define ptr @f(ptr %p) {
        %a = call ptr @llvm.returnaddress(i32 0)
        store ptr %a, ptr %p
        call void %p()
        %b = call ptr @llvm.returnaddress(i32 0)
        ret ptr %b
    }";
    for (mcpu, text, words) in [
        (
            "gfx900",
            call("double", "@llvm.vector.reduce.fadd(float 1.0, <2 x double> poison)"),
            "works in `double`",
        ),
        ("gfx900", call("double", "@llvm.vector.reduce.fmax(<3 x half> poison)"), "works in `half`"),
        ("gfx900", call("ptr", "@llvm.vector.reduce.smax(<2 x ptr> poison)"), "vector of integers"),
        ("gfx900", call("i8", "@llvm.vector.reduce.fmin(<2 x i8> poison)"), "vector of floats"),
        ("gfx900", call("<4 x i32>", "@llvm.scmp(i32 1, i32 2)"), "as many elements"),
        ("gfx900", call("i1", "@llvm.ucmp(i32 1, i32 2)"), "two bits"),
        ("gfx900", call("i64", r#"asm "", "={s[23:24]}"()"#), "a multiple of 2"),
        ("gfx942", call("i64", r#"asm "", "={v1}"()"#), "a multiple of 2"),
        ("gfx900", call("i64", r#"asm "", "={v1}"()"#), ""),
        ("gfx900", twice.into(), ""),
        ("gfx802", call("i32", "@f(metadata !{})"), "only an intrinsic"),
        ("gfx802", call("i32", "@f(token none)"), "only an intrinsic"),
    ] {
        properties::ir(&input(mcpu, &text, 0));
        assert_error(mcpu, &text, words);
    }
}
