//! Errors and recovery, pasted text, limits, and what front ends write that LLVM 22 refuses.

use wavefence_ir::{canonicalize, limits, print, read, read_for};
use wavefence_text::Severity;

const LANGUAGE: &str = include_str!("modules/language.ll");

fn function(body: &str) -> String {
    format!("define void @f(ptr %p, i32 %n) {{\n{body}\n  ret void\n}}\n")
}

/// The text under the first error, and its message with its help.
#[track_caller]
fn first_error(text: &str) -> (&str, String) {
    let error = read(text).1.into_iter().find(|it| it.severity == Severity::Error).expect("an error");
    (&text[error.span.range()], format!("{} {}", error.message, error.help.unwrap_or_default()))
}

fn whole_functions(text: &str) -> Vec<String> {
    read(text).0.functions.iter().filter(|it| !it.blocks.is_empty()).map(|it| it.name.to_string()).collect()
}

#[test]
fn a_quote_that_is_left_open_is_an_error_of_its_own_function() {
    let next = "define void @g() {\n  call void asm \"a\nb\", \"\"()\n  ret void\n}\n";
    let text = function("fence syncscope(\"agent) acquire") + next;
    assert_eq!(first_error(&text), ("\"", "this quote is never closed ".into()));
    assert_eq!(whole_functions(&text), ["g"]);
}

#[test]
fn an_error_points_at_its_cause() {
    for (body, place, words) in [
        ("%a = add i32 %n, %gone", "%gone", "not defined"),
        ("%a = add i64 %n, 1", "%n", "has the type `i32`, not `i64`"),
        ("%a = add i32 %b, 1\n%b = add i32 1, 1", "%a = add i32 %b, 1", "every path"),
        ("/* /* to do", "/*", "never closed"),
        ("%n = add i32 1, 1", "%n", "defined twice"),
        ("%a = fadd float 0x3FB999999999999A, 1.0", "0x3FB999999999999A", "not exactly"),
        ("%a = fadd half 1.0e10, 1.0", "1.0e10", "out of the range"),
        ("%a = add b32 1, 1", "add b32 1, 1", "takes integers"),
        (
            "load atomic elementwise i32, ptr %p acquire, align 4",
            "load atomic elementwise i32, ptr %p acquire, align 4",
            "takes a vector",
        ),
        (
            "call i32 @llvm.amdgcn.readlane.b32(i32 1, i32 1)",
            "call i32 @llvm.amdgcn.readlane.b32(i32 1, i32 1)",
            "not a known",
        ),
        (
            "%a = load atomic i32, ptr %p release, align 4",
            "load atomic i32, ptr %p release, align 4",
            "cannot be",
        ),
        ("store i32 1, ptr @gone", "@gone", "neither defined nor declared"),
        ("br label %gone\nnext:", "%gone", "block"),
        ("%a = load %T, ptr %p", "%T", "not defined"),
        ("fence acquire, !mmra !{!\"local\"}", "!mmra !{!\"local\"}", "pair of strings"),
        ("fence acquire, !mmra !7", "fence acquire, !mmra !7", "needs the metadata `!7`"),
        ("store i8 0, ptr %p, !noalias.addrspace !{i32 5}", "!noalias.addrspace !{i32 5}", "pairs"),
        (
            "call void @llvm.amdgcn.s.sleep(i32 %n)",
            "call void @llvm.amdgcn.s.sleep(i32 %n)",
            "must be a literal",
        ),
        ("call void @llvm.amdgcn.s.sleep()", "call void @llvm.amdgcn.s.sleep()", "takes 1"),
        (
            "call i32 @llvm.umin(i32 1, i8 1)",
            "call i32 @llvm.umin(i32 1, i8 1)",
            "argument 2 of `llvm.umin` is `i32`",
        ),
        ("call i32 @llvm.fabs(i32 1)", "call i32 @llvm.fabs(i32 1)", "is a float"),
    ] {
        let text = function(body);
        let (found, message) = first_error(&text);
        assert_eq!(found, place, "{message}");
        assert!(message.contains(words), "{body}: {message}");
    }
}

#[test]
fn an_error_costs_only_its_own_function() {
    for bad in [
        "define void @bad() {\n  %a = nonsense\n  ret void\n}",
        "define void @bad() {\n  ret void\n",
        "define void @bad(i32 %a {\n  ret void\n}",
        "define void @bad() {\n  fence syncscope(\"agent) acquire\n  ret void\n}",
        "@g = global i32 1.5\ndefine void @bad() {\n  store i32 0, ptr @g\n  ret void\n}",
        "define void @bad() #1 {\n  ret void\n}\nattributes #1 = { \"target-features\"=+cumode }",
        "Here is what I tried:",
    ] {
        let text = format!(
            "define void @a() {{\n  ret void\n}}\n{bad}\n{}",
            function("fence syncscope(\"agent\") acquire")
        );
        assert_eq!(whole_functions(&text), ["a", "f"], "{bad}");
        first_error(&text);
    }
}

#[test]
fn a_node_with_an_error_is_reported_once() {
    let (_, diagnostics) = read("!llvm.module.flags = !{!0}\n!0 = !{i32 1, i32 CODE_OBJECT_VERSION}\n");
    assert_eq!(diagnostics.len(), 1);
    assert!(diagnostics[0].help.as_ref().unwrap().contains("placeholder"));
}

#[test]
fn pasted_text_reads_as_clean_text() {
    let clean = function("  %a = atomicrmw add ptr %p, i32 %n syncscope(\"agent\") release ; größe");
    for pasted in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(' ', "\u{a0}"),
        clean.replace(", ", ",\u{200b} "),
        clean.trim_end().to_owned(),
        format!("\u{feff}{clean}"),
        format!("```llvm\n{clean}```\n"),
        format!("*** IR Dump After InstCombinePass on f ***\n{clean}"),
    ] {
        let (module, diagnostics) = read(&pasted);
        assert_eq!(diagnostics, [], "{pasted:?}");
        assert_eq!(print(&module), print(&read(&clean).0));
    }
}

#[test]
fn damaged_text_gets_its_cause_named() {
    let clean = function("  store <2 x i8> zeroinitializer, ptr %p\n  fence syncscope(\"agent\") acquire");
    let prefixed = |prefix: &str| clean.lines().map(|line| format!("{prefix}{line}\n")).collect::<String>();
    for (pasted, cause) in [
        (clean.replace('"', "“"), "typographic quote"),
        (clean.replace('<', "&lt;"), "HTML entities"),
        (clean.replace("store", "\u{1b}[1mstore"), "colour codes"),
        (prefixed("12  "), "line numbers"),
        (prefixed("+"), "diff"),
        (prefixed("> "), "quoted"),
        (function("  ..."), "left out"),
        ("--- |\n  define void @f() { ret void }\n...".into(), "MIR"),
        ("  s_waitcnt vmcnt(0)\n".into(), "assembly"),
        ("%a = load i32, ptr %p\n".into(), "outside any function"),
    ] {
        let (_, message) = first_error(&pasted);
        assert!(message.contains(cause), "{pasted:?}: {message}");
    }
}

#[test]
fn text_past_a_limit_is_refused_by_name() {
    let deep = |open: &str, core: &str, close: &str| open.repeat(100_000) + core + &close.repeat(100_000);
    let chain: String = (0..10_000).map(|n| format!("%t{n} = type {{ %t{} }}\n", n + 1)).collect();
    for text in [
        format!("@g = external global {}", deep("[1 x ", "i8", "]")),
        format!("@g = global i32 {}", deep("add (i32 1, i32 ", "1", ")")),
        format!("!0 = {}", deep("!{", "", "}")),
        format!("{chain}%t10000 = type i8\n@g = external global %t0"),
        "@g = external global [4294967296 x [4294967296 x i8]]".into(),
        "@g = global i8000000 1".into(),
        function("store <99999999 x i32> zeroinitializer, ptr %p"),
        format!("attributes #0 = {{ {}}}", "cold ".repeat(limits::ATTRIBUTES + 1)),
        (0..1000).map(|n| format!("@g{n} = global ptr @gone\n")).collect(),
        "@g = oops\n".repeat(limits::ERRORS + 1),
    ] {
        assert!(read(&text).1.iter().any(|it| it.message.contains("limit")), "{}", &text[..19]);
    }
}

/// As while it is typed: every prefix, and the text less any one character.
#[test]
fn half_written_text_gives_errors_inside_the_text() {
    let mut refused = 0;
    for at in 0..LANGUAGE.len() {
        for text in [LANGUAGE[..at].to_owned(), [&LANGUAGE[..at], &LANGUAGE[at + 1..]].concat()] {
            let (mut module, diagnostics) = read(&text);
            assert!(diagnostics.iter().all(|it| text.get(it.span.range()).is_some()));
            assert!(module.functions.iter().all(|it| !it.broken) || !diagnostics.is_empty());
            refused += usize::from(!diagnostics.is_empty());
            if at % 8 == 0 {
                canonicalize(&mut module);
                print(&module);
            }
        }
    }
    assert!(refused > LANGUAGE.len());
}

#[test]
fn what_front_ends_write_is_read_where_llvm_refuses_it() {
    for text in [
        function("%a = select i1 icmp eq (ptr @f, ptr null), i32 zext (i8 1 to i32), i32 0"),
        function("call void @f(ptr %p, i32 0) [ \"jl_roots\"(ptr addrspace(10) null) ]"),
        "%0 = type { i32 }\n%1 = type { i32 }\n@g = constant [1 x %0] [%1 { i32 1 }]".into(),
        function("call void @llvm.dbg.def(metadata !0, metadata i32 %n)") + "!0 = distinct !DIFragment()",
        "%s = type { i64 }\ndeclare void @g(%s addrspace(5)* byval, %s addrspace(5)* sret)".into(),
        "@\"\" = global i8 1\n@\"\" = global ptr @0\n@p = global ptr @1".into(),
    ] {
        assert_eq!(read(&text).1, [], "{text}");
    }
}

#[test]
fn what_is_not_known_is_named_once() {
    let text = r#"
define void @f(ptr %p) #0 {
  fence acquire, !mmra !{!1, !2}
  fence acquire, !mmra !{!"amdgcn-av", !"later"}
  store i8 0, ptr %p, !amdgpu.later !{}, !amdgpu.last.use !{}, !other.target !{}
  store i8 0, ptr %p, !amdgpu.later !{}
  ret void
}
attributes #0 = { later(1) noipa "amdgpu-later"="1" "amdgpu-tg-split" "frame-pointer"="all" }
!llvm.module.flags = !{!3, !4, !5}
!1 = !{!"amdgcn-av", !"later"}
!2 = !{!"amdgcn-av", !"none"}
!3 = !{i32 1, !"amdgpu.future", i32 1}
!4 = !{i32 1, !"amdgpu.xnack", i32 1}
!5 = !{i32 1, !"wchar_size", i32 4}
!6 = !{!"AMD clang version 25.0.0git"}"#;
    let diagnostics = read(text).1;
    let places: Vec<_> = diagnostics.iter().map(|it| &text[it.span.range()]).collect();
    assert_eq!(places, ["amdgpu.later", "later", "amdgpu-later", "amdgcn-av", "amdgpu.future", "25"]);
    assert_eq!(whole_functions(text), ["f"]);
    assert_eq!(read(&text.replace("version 25", "version 24")).1.len(), places.len() - 1);
}

#[test]
fn a_new_word_in_what_llvm_printed_may_be_newer_syntax() {
    let help =
        |start: &str| read(&format!("{start}\n{}", function("%a = bitextract i8, b32 0"))).1.remove(0).help;
    assert!(help("; ModuleID = 'k'").unwrap().contains("newer than 24"));
    assert_eq!(help(""), None);
}

#[test]
fn a_bundle_gives_the_module_for_the_processor() {
    let part = |id: &str, name: &str| {
        let mark = "; __CLANG_OFFLOAD_BUNDLE____";
        format!("{mark}START__ {id}\ndefine void @{name}() {{\n  ret void\n}}\n{mark}END__ {id}\n")
    };
    let text = part("host-x86_64-unknown-linux-gnu-", "host")
        + &part("hip-amdgcn-amd-amdhsa--gfx90a:xnack-", "first")
        + &part("hip-amdgcn-amd-amdhsa--gfx1100", "second");
    for (processor, name) in [("", "first"), ("gfx1100", "second"), ("gfx90a", "first"), ("gfx942", "first")]
    {
        let (module, diagnostics) = read_for(&text, processor);
        assert_eq!(diagnostics, []);
        assert_eq!(module.functions.iter().map(|it| &*it.name).collect::<Vec<_>>(), [name]);
    }
}
