use wavefence_asm::{Input, Need, read};
use wavefence_machine::{ExpansionKind, InstId};

use crate::*;

#[test]
fn the_macro_language_expands_as_in_llvm() {
    let programs = [
        ".i = 0\n.rept 3\nds_read_b64 v[4+2*.i:4+2*.i+1], v[0] offset:(.i+1)*0x100\n.i = .i + 1\n.endr\n",
        ".macro st src:req, off=8, mods:vararg\nglobal_store_dword v[0:1], \\src, off offset:\\off \\mods\n.endm\nst v2\nst v3, 4, glc slc\nst off=12, src=v4\nst v5 16\n",
        ".macro .pair a, b\ns_mov_b32 s\\a\\()\\b, \\@\n.endm\n.pair 1, 2\n.pair 3 4\n",
        ".irp r, 1, 5, 9\n.irpc c, 012\nv_mov_b32 v\\r, \\c\n.endr\n.endr\n",
        ".macro down n\n.if \\n == 0\n.exitm\n.endif\ns_nop \\n\ndown (\\n-1)\n.endm\ndown 3\n",
        ".set K, 6\n.if (K % 4 == 0) && !0\ns_nop 1\n.elseif K > 5\ns_nop 2\n.else\ns_nop 3\n.endif\n.ifnotdef K\ns_nop 4\n.endif\n",
        ".macro m a\n.ifb \\a\ns_nop 1\n.else\n.ifc \\a,x\ns_nop 2\n.endif\n.endif\n.endm\nm\nm x\nm y\n",
        ".altmacro\n.macro m n\nv_mov_b32 v\\n, n\n.endm\nk = 3\nm %k*2\nm <7>\n",
        ".macro s_nop n\ns_sleep \\n\n.endm\ns_nop 1\n.purgem s_nop\ns_nop 2\n",
        ".macro outer name\n.macro \\name\ns_nop 5\n.endm\n.endm\nouter inner\ninner\n",
        "s_nop .amdgcn.gfx_generation_number\ns_nop .amdgcn.gfx_generation_stepping\nv_mov_b32 v9, s20\ns_nop .amdgcn.next_free_vgpr\n",
        ".ifndef .option.machine_version_major\ns_nop 1\n.endif\n",
        ".macro m a, b\ns_add_u32 s0, \\a, \\b\n.endm\nm 1 + 2, 3\nm 1 -2 s4\n",
    ];
    for program in programs {
        agrees_with_llvm("gfx90a", program);
    }
}

#[test]
fn random_expressions_have_llvms_values() {
    fn expression(random: &mut fastrand::Rng, depth: u32) -> String {
        const OPERATORS: [&str; 15] =
            ["+", "-", "*", "|", "&", "^", "!", "==", "!=", "<", "<=", ">", ">=", "&&", "||"];
        match if depth == 0 { random.u8(..3) } else { random.u8(..10) } {
            0 => random.u32(..100).to_string(),
            1 => format!("{:#x}", random.u16(..)),
            2 => "n".into(),
            3 => format!("{}({})", random.choice(["-", "~", "!"]).unwrap(), expression(random, depth - 1)),
            4 => format!(
                "({}) {} {}",
                expression(random, depth - 1),
                random.choice(["/", "%", "<<", ">>"]).unwrap(),
                random.u8(1..9)
            ),
            _ => format!(
                "{} {} {}",
                expression(random, depth - 1),
                random.choice(OPERATORS).unwrap(),
                expression(random, depth - 1)
            ),
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    let statement = |_| format!("n = ({}) & 0xffffff\ns_mov_b32 s0, n\n", expression(&mut random, 4));
    agrees_with_llvm("gfx900", &format!("n = 1\n{}", (0..500).map(statement).collect::<String>()));
}

#[test]
fn an_instruction_leads_back_through_its_expansions() {
    let includes = [("m.inc", ".macro load r\n  ds_read_b32 v\\r, v0\n.endm\n")];
    let text = ".include \"lib/m.inc\"\n.rept 2\nload 7 ; note\n.endr\n";
    let parsed = clean("gfx900", Input { text, includes: &includes, symbols: &[] });
    let origin = parsed.program.origin(InstId(1));
    assert_eq!(parsed.sources.text(origin.span), "ds_read_b32 v\\r, v0");
    assert_eq!(parsed.sources.file_at(origin.span.start).name, Some("m.inc"));
    let chain: Vec<_> = parsed.program.call_chain(origin).collect();
    assert_eq!(
        chain.iter().map(|step| parsed.sources.text(step.call.span)).collect::<Vec<_>>(),
        ["load 7", ".rept 2"]
    );
    assert_eq!(chain[1].kind, ExpansionKind::Repeat { trip: 1 });
}

#[test]
fn an_error_in_a_macro_is_reported_once_with_its_call() {
    let parsed = read(".macro m r\nv_mov_b32 v\\r, 0\n.endm\nm 1\nm 300\nm 400\n", &target("gfx900"));
    let [error] = &parsed.diagnostics[..] else { panic!("{:?}", parsed.diagnostics) };
    assert_eq!([error.span, error.related[0].span].map(|span| parsed.sources.text(span)), ["v\\r", "m 300"]);
}

#[test]
fn what_is_missing_is_asked_for_by_name() {
    let symbol = |name: &str| Need::Symbol(name.into());
    let cases = [
        (".include \"regs.inc\"\ns_nop 0", vec![Need::Include("regs.inc".into())]),
        (
            ".if batch > 1\n.endif\n.set x, width + 1\nv_mov_b32 v[x], 0\nv_mov_b32 v[x], 1",
            vec![symbol("batch"), symbol("width")],
        ),
        (".ifndef tile\n.error \"no tile\"\n.endif", vec![symbol("tile")]),
        ("s_waitcnt count", vec![symbol("count")]),
        ("i = i + 1", vec![symbol("i")]),
        ("s_mov_b32 s0, stride", vec![symbol("stride")]),
    ];
    for (text, needs) in cases {
        assert_eq!(read(text, &target("gfx900")).needs, needs, "{text}");
    }
    let given =
        Input { text: "s_nop count\ns_nop later\nlater = 4", includes: &[], symbols: &[("count", 3)] };
    assert_eq!(lines(&clean("gfx900", given).program), ["s_nop 3", "s_nop 4"]);
    assert_eq!(["0x10", " -1", "1x", ""].map(wavefence_asm::integer), [Some(16), Some(-1), None, None]);
}

#[test]
fn a_text_whose_code_is_in_doubt_is_not_whole() {
    for text in [
        ".if x\ns_nop 0\n.endif",
        ".if 1\ns_nop 0",
        ".macro m\ns_nop 0",
        ".error \"no\"",
        ".clear_acc 1",
        "a:\na:",
    ] {
        assert!(!read(text, &target("gfx900")).is_whole, "{text}");
    }
    assert!(complaint("gfx900", ".if 0\ns_nop 0\n.endif").0.contains("switch off all the code"));
}

#[test]
fn a_count_may_depend_on_the_size_of_the_code_so_far() {
    let pad = ".rept (64 - (. - entry) % 64) / 4\ns_nop 0\n.endr\ns_endpgm\n";
    for head in [
        "entry:\ns_mov_b32 s0, 0\n",
        "s_nop 1\n.p2align 8\nentry:\ns_mov_b32 s0, 0x12345\nv_add_f32_e64 v0, v1, v2\n",
        "entry:\ns_nop 1\n.rodata\na: .long 1, 2\nb:\n.text\n.rept b - a\ns_nop 2\n.endr\n",
        "entry:\ns_nop 1\n.if . - entry == 4\ns_nop 2\n.endif\n",
    ] {
        let text = format!("{head}{pad}");
        let program = crate::clean("gfx1200", &*text).program;
        let last = wavefence_machine::Layout::new(&program).address(program.ids().next_back().unwrap());
        assert_eq!(last % 256, 64, "{text}");
        wavefence_testkit::pipe("llvm-mc-24", &["-mcpu=gfx1200", "-filetype=obj"], &text).unwrap();
    }
    for text in ["a:\n.rept . % 64\n.endr", "a:\n.rept b - a\n.endr\nb:", "a:\n.rodata\n.rept . - a\n.endr"] {
        assert!(!wavefence_asm::read(text, &crate::target("gfx1200")).diagnostics.is_empty(), "{text}");
    }
}

#[test]
fn one_file_does_not_stand_for_two_includes_of_its_name() {
    let needs = |text| {
        read(Input { text, includes: &[("m.inc", "s_nop 0\n")], symbols: &[] }, &target("gfx900")).needs
    };
    for text in [".include \"m.inc\"\n.include \"b/m.inc\"", ".include \"b/m.inc\"\n.include \"m.inc\""] {
        assert_eq!(needs(text), [Need::Include("b/m.inc".into())], "{text}");
    }
    assert_eq!(needs(".include \"m.inc\"\n.include \"./m.inc\""), []);
}
