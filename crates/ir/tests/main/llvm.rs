//! The reader, the verifier, the printer and the canonical forms, beside the tools of LLVM 22 and 24.

use wavefence_ir::{Constant, GlobalKind, canonicalize, print, read};
use wavefence_text::{Diagnostic, Severity};

const LANGUAGE: &str = include_str!("modules/language.ll");
const NEW: &str = include_str!("modules/new.ll");
const OLD: &str = include_str!("modules/old.ll");

/// What a command prints, or its complaint.
fn run(command: &str, input: &str) -> Result<String, String> {
    let words: Vec<_> = command.split(' ').collect();
    wavefence_testkit::pipe(words[0], &words[1..], input)
}

fn normal(text: &str) -> String {
    run("opt-22 -S", text).unwrap_or_else(|complaint| panic!("{complaint}"))
}

fn reprinted(text: &str) -> String {
    let (module, diagnostics) = read(text);
    assert_eq!(diagnostics, []);
    print(&module)
}

#[track_caller]
fn assert_survives(text: &str) {
    let printed = reprinted(text);
    assert_eq!(normal(&printed), normal(text));
    assert_eq!(reprinted(&printed), printed);
}

#[test]
fn the_whole_language_survives_printing() {
    assert_survives(LANGUAGE);
    assert_survives(&normal(LANGUAGE));
}

#[test]
fn what_llvm_24_added_survives_printing() {
    let normal = |text: &str| run("opt-24", text).unwrap_or_else(|complaint| panic!("{complaint}"));
    for text in [NEW, &normal(NEW), &normal(LANGUAGE)] {
        assert_eq!(normal(&reprinted(text)), normal(text));
    }
}

/// LLVM turns each literal into its bits. Ours must be those, from the literal and from LLVM's own spelling of it.
#[test]
fn float_literals_have_the_bits_that_llvm_24_gives_them() {
    let bits = |text: &str| {
        let (module, diagnostics) = read(text);
        assert_eq!(diagnostics, []);
        let words = module.globals.iter().map(|global| {
            let GlobalKind::Variable(variable) = global.kind else { panic!("no variable") };
            match *module.constant(variable.initializer.unwrap()).unwrap() {
                Constant::Int(bits) | Constant::Float(bits) => vec![bits],
                Constant::Wide(words) => module[words].to_vec(),
                ref other => panic!("{other:?}"),
            }
        });
        words.collect::<Vec<_>>()
    };
    let (mut rng, mut floats, mut integers) = (fastrand::Rng::with_seed(1), String::new(), String::new());
    let types = [("half", 16, 4), ("bfloat", 16, 30), ("float", 32, 36), ("double", 64, 300)];
    for (ty, width, range) in types.into_iter().chain([("x86_fp80", 80, 400), ("fp128", 128, 400)]) {
        let mut literals =
            Vec::from(["+inf", "-inf", "+qnan", "-qnan", "+snan(0x0)", "-0.0", "1."].map(String::from));
        // Just above and below a tie of `half`, and of `float`, where a `double` is the tie itself.
        literals.extend(
            ["1.00048828125000000001", "1.00146484374999999999", "1.000000059604644775390625001"]
                .map(String::from),
        );
        for _ in 0..30 {
            let sign = rng.choice(["", "-", "+"]).unwrap();
            literals.extend([
                format!("{sign}{}.{}e{:+}", rng.u8(1..6), rng.u64(..), rng.i32(-range..=range)),
                format!("{sign}0x1.{:x}p{:+}", rng.u64(..) >> rng.u8(..60), rng.i32(-range * 3..=range * 3)),
                format!("-{}nan(0x{:x})", rng.choice(["", "s"]).unwrap(), rng.u32(..) >> rng.u8(..32)),
                format!(
                    "f0x{:01$X}",
                    rng.u128(..) >> (128 - width) | u128::from(width == 80) << 63,
                    width / 4
                ),
            ]);
        }
        for literal in literals {
            let name = floats.len();
            floats += &format!("@g{name} = global {ty} {literal}\n");
            integers += &format!("@g{name} = global i{width} bitcast ({ty} {literal} to i{width})\n");
        }
    }
    let theirs = bits(&run("opt-24", &integers).unwrap());
    for text in [&floats, &run("opt-24", &floats).unwrap()] {
        let (ours, lines) = (bits(text), text.lines().filter(|line| line.starts_with('@')));
        assert_eq!(ours.len(), theirs.len());
        for ((ours, theirs), line) in ours.iter().zip(&theirs).zip(lines) {
            assert_eq!(ours, theirs, "{line}");
        }
    }
}

#[test]
fn an_alignment_is_not_made_up() {
    assert_survives(
        "define void @f(ptr %p) {\n  store i64 0, ptr %p\n  %a = alloca i8, align 4294967296\n  ret void\n}",
    );
}

#[test]
fn an_instruction_is_spelled_as_llvm_spells_it() {
    let text = "define void @f(ptr %p) {\n  atomicrmw  fadd ptr %p, float 1.0 acquire, !own !1, !mmra !0\n  ret void\n}\n\
        !0 = !{!\"amdgcn-av\", !\"none\"}\n!1 = !{}\n";
    let atomic = |text: String| text.lines().find(|line| line.contains("atomicrmw")).unwrap().to_owned();
    assert_eq!(atomic(reprinted(text)), atomic(normal(text)));
}

#[test]
fn old_spellings_become_what_llvm_makes_of_them() {
    let body =
        |text: &str| normal(text).lines().filter(|line| line.starts_with(' ')).collect::<Vec<_>>().join("\n");
    assert_eq!(body(&reprinted(OLD)), body(OLD));
}

#[test]
fn random_modules_survive_printing() {
    for seed in 0..10 {
        let text = run(&format!("llvm-stress-22 -seed={seed} -size=300"), "").unwrap();
        assert_survives(&text);
    }
}

#[test]
fn the_output_of_clang_survives_printing() {
    const KERNEL: &str = "
        typedef struct { float4 colour; char tag[3]; } Item;
        constant int table[3] = {1, 2, 3};
        kernel void k(global Item *items, global int *count, Item first, int n) {
            local int tile[64];
            int id = __builtin_amdgcn_workitem_id_x();
            tile[id] = table[id % 3];
            __builtin_amdgcn_fence(__ATOMIC_RELEASE, \"workgroup\", \"local\");
            for (int i = 0; i < n; i++)
                switch (tile[i]) { case 1: items[i] = first; break; case 2: items[i].colour *= 0.1f; }
            __atomic_fetch_add(count, n, __ATOMIC_ACQ_REL);
        }";
    for level in ["-O0", "-O2"] {
        let clang =
            "clang-22 -x cl - --target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -g -S -emit-llvm -o -";
        assert_survives(&run(&format!("{clang} {level}"), KERNEL).unwrap());
    }
}

/// One word of an instruction is dropped, or replaced by a word of its kind from elsewhere.
#[test]
fn a_changed_instruction_is_refused_exactly_when_llvm_refuses_it() {
    let is_separator = |c: char| " ,()[]<>{}".contains(c);
    let lines = LANGUAGE.lines().filter(|line| line.starts_with("  ") && !line.contains('"'));
    let words: Vec<&str> =
        lines.flat_map(|line| line.split(is_separator)).filter(|word| !word.is_empty()).collect();
    let kind = |word: &str| match word.as_bytes() {
        [sigil @ (b'%' | b'@' | b'!'), rest @ ..] => *sigil + u8::from(rest[0].is_ascii_digit()),
        [b'-' | b'0'..=b'9', ..] => b'0',
        [b'i', b'0'..=b'9', ..] | b"half" | b"float" | b"double" | b"ptr" => b't',
        _ => b'w',
    };
    let mut state = 1u64;
    let mut pick = |count: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % count
    };
    let (mut differences, mut taken) = (Vec::new(), 0);
    for _ in 0..400 {
        let old = words[pick(words.len())];
        let alike: Vec<_> = words.iter().filter(|word| kind(word) == kind(old)).collect();
        let new = if pick(8) == 0 { "" } else { alike[pick(alike.len())] };
        let at = old.as_ptr().addr() - LANGUAGE.as_ptr().addr();
        let text = [&LANGUAGE[..at], new, &LANGUAGE[at + old.len()..]].concat();
        let is_error = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Error;
        let (ours, theirs) =
            (read(&text).1.into_iter().find(is_error), run("llvm-as-22 --disable-output", &text).err());
        taken += usize::from(theirs.is_none());
        // See "What is not verified" in docs/ir-input.md. llvm-as itself crashes on an empty `!llvm.loop`.
        let is_unverified = |complaint: &String| {
            ["alloca on amdgpu", "Attribute '", "Stack dump"].iter().any(|rule| complaint.contains(rule))
        };
        if ours.is_some() != theirs.is_some() && !theirs.as_ref().is_some_and(is_unverified) {
            let line = text.lines().nth(text[..at].matches('\n').count()).unwrap();
            differences.push(format!("{line}\n  ours: {ours:?}\n  LLVM: {theirs:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!((20..380).contains(&taken), "LLVM took {taken} of the changes");
}

#[test]
fn canonical_forms_are_those_of_instcombine() {
    let integer_ops = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat";
    let float_ops = "xchg fadd fsub fmax fmin fmaximum fminimum";
    let floats =
        "0.0,-0.0,1.0,0x7FF0000000000000,0xFFF0000000000000,0x7FF8000000000000,0xFFF8000000000000,poison";
    let wide = format!("0,1,-1,{},{}", i128::MAX, i128::MIN);
    let mut text =
        String::from("target triple = \"amdgcn-amd-amdhsa\"\n!0 = !{}\n!1 = !{!\"amdgcn-av\", !\"none\"}\n");
    for (ty, ops, values) in [
        ("i8", integer_ops, "0,1,-1,127,-128,undef"),
        ("i64", integer_ops, "0,1,-1,9223372036854775807,-9223372036854775808"),
        ("i128", integer_ops, &wide),
        ("half", float_ops, floats),
        ("bfloat", float_ops, floats),
        ("float", float_ops, floats),
        (
            "fp128",
            float_ops,
            "zeroinitializer,0xL00000000000000007FFF000000000000,0xL00000000000000017FFF000000000000",
        ),
        ("<2 x half>", "fadd fsub fmax", "zeroinitializer,splat (half -0.0),splat (half 0xH7C00)"),
    ] {
        for (op, value) in ops.split(' ').flat_map(|op| values.split(',').map(move |value| (op, value))) {
            for volatile in ["", "volatile "] {
                let name = text.len();
                text += &format!(
                    "define {ty} @f{name}(ptr %p) {{\n  %r = atomicrmw {volatile}{op} ptr %p, {ty} {value} \
                     syncscope(\"agent\") release, align 32, !mmra !1, !amdgpu.no.remote.memory !0\n  ret {ty} %r\n}}\n"
                );
            }
        }
    }
    let atomics = |text: String| {
        text.lines().filter(|line| line.contains("atomicrmw")).map(String::from).collect::<Vec<_>>()
    };
    let (mut module, diagnostics) = read(&text);
    assert_eq!(diagnostics, []);
    let rewrites = canonicalize(&mut module);
    let (before, ours) = (atomics(normal(&text)), atomics(normal(&print(&module))));
    let theirs = atomics(run("opt-22 -S -passes=instcombine", &text).unwrap());
    assert_eq!(ours.len(), theirs.len());
    for ((before, ours), theirs) in before.iter().zip(&ours).zip(&theirs) {
        assert_eq!(ours, theirs, "from {before}");
    }
    assert_eq!(rewrites.len(), before.iter().zip(&ours).filter(|(before, after)| before != after).count());
    assert_eq!(canonicalize(&mut module), []);
}
