//! Each limit of docs/limits.md from both sides, in 1 GiB of address space and on the page's stack of 1 MiB.

use std::process::Command;

use crate::{Answer, PROGRAM};

const CHECK: &str = "check --hints --format=json";
const COMPILE: &str = "compile --explain";

fn capped(arguments: &str, text: &str) -> Answer {
    capped_with_output(&format!("{arguments} >/dev/null"), text)
}

fn capped_with_output(arguments: &str, text: &str) -> Answer {
    let script = format!(r#"ulimit -v 1048576; ulimit -s 1024; exec "$0" {arguments} - --mcpu=gfx942"#);
    Answer::of(Command::new("sh").args(["-c", &script, PROGRAM]), text.as_bytes())
}

/// A text of size `inside` is understood, and one of size `past` is refused with the words.
#[track_caller]
fn holds(arguments: &str, words: &str, [inside, past]: [usize; 2], text: impl Fn(usize) -> String) {
    let Answer { status, errors, .. } = capped(arguments, &text(inside));
    // A text of symbols, data or macros alone is read to its end, and then has nothing to check.
    assert!(status < 2 || errors.trim() == "error: the text gives no instructions", "{errors:.1000}");
    is_refused(arguments, words, &text(past));
}

#[track_caller]
fn is_refused(arguments: &str, words: &str, text: &str) {
    let Answer { status, errors, .. } = capped(arguments, text);
    assert!(status == 2 && errors.contains(&format!("limit of {words}")), "{errors:.1000}");
}

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

fn nested(depth: usize, open: &str, core: &str, close: &str) -> String {
    open.repeat(depth) + core + &close.repeat(depth)
}

fn function(body: &str) -> String {
    format!("define void @f(ptr %p, i1 %c) {{\n{body}\nret void\n}}\n")
}

#[test]
fn text() {
    let sizes = [32 << 20, (32 << 20) + 1];
    let padded = |text: &str, size: usize| {
        let mut text = text.to_owned() + &format!("\n;{:254}", "").repeat(size / 256 + 1);
        text.truncate(size);
        text
    };
    holds(CHECK, "32 MiB", sizes, |size| padded("ds_read_b32 v1, v0\nv_mov_b32 v2, v1", size));
    holds(COMPILE, "32 MiB", sizes, |size| padded(&function("fence seq_cst"), size));
}

#[test]
fn assembly_that_is_long() {
    let race = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n";
    holds(CHECK, "1000000 instructions", [499_999, 500_001], |count| format!(".rept {count}\n{race}.endr"));
    holds(CHECK, "100000", [100_000, 499_000], |count| race.repeat(count));
    holds(CHECK, "1000000 symbols", [999_000, 1_000_001], |count| each(count, |n| format!("a{n}=0\n")));
    holds(CHECK, "the wait analysis", [250_000, 990_000], |count| {
        "s_cbranch_scc1 0\n".repeat(count - 1) + "s_endpgm"
    });
    holds(CHECK, "64 MiB", [64 << 20, (64 << 20) + 1], |size| format!(".data\n.fill {size}, 1, 1"));
    // Nothing may wrap round in 32 bits.
    is_refused(CHECK, "4096 MiB", ".data\n.fill 0x100000001, 1, 1");
}

#[test]
fn assembly_that_expands() {
    let comment = format!("; {}\n", "x".repeat((1 << 20) - 100));
    holds(CHECK, "64 MiB", [64, 65], |count| format!(".rept {count}\n{comment}.endr"));
    is_refused(CHECK, "64 MiB", ".rept 0x100000001\n.endr");
    let for_no_target = crate::ask("check -", ".rept 100000\n.rept 100000\ns_nop 0\n.endr\n.endr");
    assert!(for_no_target.errors.contains("limit of 64 MiB"), "{for_no_target:?}");
    holds(CHECK, "256 parameters", [256, 257], |count| {
        format!(".macro m {}\n.endm", each(count, |n| format!("a{n} ")))
    });
    // The deepest expression stands in the deepest macro.
    let deep = |macros: usize, brackets: usize| {
        let callers = each(macros - 1, |n| format!(".macro m{}\nm{n}\n.endm\n", n + 1));
        format!(".macro m0\ns_nop {}\n.endm\n{callers}m{}", nested(brackets, "(", "0", ")"), macros - 1)
    };
    holds(CHECK, "64", [64, 65], |macros| deep(macros, 127));
    holds(CHECK, "128", [127, 129], |brackets| deep(64, brackets));
}

#[test]
fn ir_that_is_long() {
    let kernel = |n| format!("define amdgpu_kernel void @k{n}() {{ ret void }}\n");
    holds(COMPILE, "100000 functions", [100_000, 100_001], |count| {
        each(count, |n| if n % 8 == 0 { kernel(n) } else { format!("@k{n} = global i8 1\n") })
    });
    holds(COMPILE, "1000000 instructions", [999_997, 999_998], |count| {
        function(&"or i1 0, 0\n".repeat(count))
    });
    holds(COMPILE, "100000 blocks", [99_999, 100_002], |count| {
        function(&each(count, |n| format!("br label %a{n}\na{n}:\n")))
    });
    is_refused(
        COMPILE,
        "1000000 instructions and parameters",
        &format!("declare void @f({}i1)", "i1,".repeat(10_000_000)),
    );
}

#[test]
fn ir_that_is_much_work() {
    let cases = each(1_000_000, |n| format!("i32 {n}, label %a "));
    is_refused(COMPILE, "100000 blocks", &function(&format!("switch i32 0, label %a [{cases}] a:")));
    let fences = |count| function(&"fence seq_cst\n".repeat(count));
    is_refused("compile --stage=final", "400000 machine instructions", &fences(200_000));
    is_refused(COMPILE, "1000000 machine instructions", &fences(900_000));
}

#[test]
fn ir_that_is_deep_or_wide() {
    let depths = [126, 129];
    holds(COMPILE, "128 levels", depths, |depth| {
        let ty = nested(depth, "[1 x ", "i8", "]");
        function(&format!("%v = load {ty}, ptr %p\nstore {ty} %v, ptr %p"))
            + &format!("@g = global {ty} zeroinitializer")
    });
    holds(COMPILE, "128 levels", depths, |depth| {
        let address = nested(depth, "getelementptr (i8, ptr ", "@g", ", i64 1)");
        function(&format!("store ptr {address}, ptr %p")) + &format!("@g = global ptr {address}")
    });
    holds("compile --emit=ir", "128 levels", depths, |depth| {
        format!("!n = !{{!0}}\n!0 = {}", nested(depth, "!{", "", "}"))
    });
    holds(COMPILE, "65536 elements", [65_536, 65_537], |len| {
        format!("@g = global <{len} x i64> splat (i64 1)")
    });
    holds(COMPILE, "4096 bits", [4096, 4097], |bits| format!("@g = global i{bits} 1"));
    holds(COMPILE, "4096", [4096, 4097], |len| {
        function(&format!("store [{len} x i32] zeroinitializer, ptr %p"))
    });
    is_refused(COMPILE, "4096", &function("store [4294967297 x i32] zeroinitializer, ptr %p"));
    holds(COMPILE, "250 nested loops", [250, 251], |depth| {
        let headers = each(depth, |n| format!("a{n}: br label %a{}\n", n + 1));
        let latches =
            each(depth, |n| format!("b{n}: br i1 %c, label %a{}, label %b{}\n", depth - 1 - n, n + 1));
        function(&format!("br label %a0\n{headers}a{depth}: br label %b0\n{latches}b{depth}:"))
    });
}

#[test]
fn ir_that_expands() {
    // The listing spells a name many times, and so does each use of an alias.
    let name = "g".repeat(1 << 20);
    let alias =
        format!("@{name} = external addrspace(1) global i8\n@a = alias i8, ptr addrspace(1) @{name}\n");
    holds(COMPILE, "134217728 bytes in the listing", [14, 30], |count| {
        each(count, |n| format!("define amdgpu_kernel void @{name}{n}() {{ ret void }}\n"))
    });
    let stores = "store volatile i8 0, ptr addrspace(1) @a\n".repeat(2000);
    is_refused(COMPILE, "134217728 bytes in the listing", &(alias + &function(&stores)));
    holds(COMPILE, "16777216 bytes that inline assembly", [2, 100_000], |count| {
        function(&"call void asm sideeffect \".rept 100000\\0A.endr\", \"\"()\n".repeat(count))
    });
}

#[test]
fn ir_with_much_code_or_much_alive() {
    // What was built for a function that is then refused counts too, and is the quickest to make.
    let loads = "load volatile <4000 x i32>, ptr addrspace(4) null\n".repeat(25);
    let module = |count| {
        each(count, |n| format!("define void @f{n}() {{\n{loads}va_arg ptr null, i32\nret void\n}}\n"))
    };
    assert!(!capped(COMPILE, &module(30)).errors.contains("limit"));
    is_refused(COMPILE, "4000000 machine instructions", &module(42));
    // Each value is alive in every block.
    holds(COMPILE, "16000000 live registers", [3500, 4100], |count| {
        let loads = each(count, |n| format!("%v{n} = load volatile i32, ptr %p\n"));
        let blocks = each(count, |n| format!("br label %a{n}\na{n}:\n"));
        function(&(loads + &blocks + &each(count, |n| format!("store volatile i32 %v{n}, ptr %p\n"))))
    });
}

/// Its threads are in workgroups of their own, and their code is the same.
fn litmus_test(threads: usize, code: &str) -> String {
    each(threads, |n| format!("; thread: t{n} workgroup={n} v[0:1]=%x v[2:3]=%y\nt{n}:\n{code}\ns_endpgm\n"))
        + "; exists: %x == 77\n"
}

#[track_caller]
fn is_incomplete(words: &str, test: &str) {
    let answer = capped_with_output("litmus", test);
    let (text, errors) = (answer.text(), &answer.errors);
    assert!(answer.status == 2 && text.contains(&format!("limit of {words}")), "{text:.1000}{errors:.1000}");
}

#[test]
fn litmus_tests() {
    holds("litmus", "8 threads", [8, 9], |threads| litmus_test(threads, "s_nop 0"));
    let accesses = "global_store_dword v[0:1], v4, off\nglobal_load_dword v5, v[2:3], off\n".repeat(3);
    is_incomplete("400000 states", &litmus_test(8, &accesses));
    let exchanges = each(8, |n| {
        format!(
            "store atomic i32 {n}, ptr %x monotonic, align 4\nload atomic i32, ptr %y monotonic, align 4\n"
        )
    });
    let thread = |name, body: &str| {
        format!("; thread: {name}\ndefine void @{name}(ptr %x, ptr %y) {{\n{body}ret void\n}}\n")
    };
    let mirrored = exchanges.replace("%x", "%z").replace("%y", "%x").replace("%z", "%y");
    let answer = capped_with_output(
        "litmus",
        &format!("; exists: %x == 7\n{}{}", thread("a", &exchanges), thread("b", &mirrored)),
    );
    assert!(
        answer.text().contains("machine: allowed\nlanguage: incomplete"),
        "{:.1000}{:.1000}",
        answer.text(),
        answer.errors
    );
    let counting = |code: &str| {
        let poll = "global_load_dword v4, v[0:1], off\ns_waitcnt vmcnt(0)\nv_add_u32 v5, 1, v5";
        litmus_test(1, &format!("again:\n{poll}\n{code}\ns_branch again"))
    };
    is_incomplete("20000 states of single waves", &counting(""));
    is_incomplete("256 MiB of states", &counting("v_accvgpr_write_b32 a255, v255"));
    is_incomplete("128000000 steps of work", &counting(&"s_add_u32 s0, s0, 1\n".repeat(4000)));
}
