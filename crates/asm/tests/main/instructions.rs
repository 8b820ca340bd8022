use wavefence_asm::{read, read_inline};
use wavefence_machine::{InstId, Opaque, Program};
use wavefence_text::Span;

use crate::*;

#[test]
fn instructions_are_read_as_llvm_prints_them() {
    let cases = [
        (
            "gfx700",
            "tbuffer_load_format_x v5, off, s[8:11], s3 format:[BUF_NUM_FORMAT_UINT, BUF_DATA_FORMAT_32]",
            "tbuffer_load_format_x v5, off, s[8:11], s3 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_UINT]",
        ),
        (
            "gfx900",
            "buffer_load_dword v1, v2, s[4:7], 0, offen, offset:4*2",
            "buffer_load_dword v1, v2, s[4:7], 0 offen offset:8",
        ),
        (
            "gfx900",
            "s_waitcnt vmcnt(2) & lgkmcnt(1), expcnt(0) // was vmcnt(3)",
            "s_waitcnt vmcnt(2) expcnt(0) lgkmcnt(1)",
        ),
        ("gfx900", "v_add_f32 v0, -|v1|, neg(s2) clamp", "v_add_f32_e64 v0, -|v1|, -s2 clamp"),
        ("gfx900", "s_mov_b64 [s4, s5], 1 + 2", "s_mov_b64 s[4:5], 3"),
        ("gfx900", "s_mov_b32 s0, scc", "s_mov_b32 s0, src_scc"),
        ("gfx900", "s_mov_b32 s0, 010 ; octal, and with room behind it", "s_mov_b32 s0, 8"),
        ("gfx900", "exp mrt0, v0, v1, off, off done", "exp mrt0 v0, v1, off, off done"),
        ("gfx908", "v_accvgpr_write acc3, 0", "v_accvgpr_write_b32 a3, 0"),
        (
            "gfx90a",
            "global_load_dword a16, v[0:1], off ; the AGPR, not the modifier",
            "global_load_dword a16, v[0:1], off",
        ),
        (
            "gfx1010",
            "image_load v1, v1, s[16:23] dmask:0x1 dim:2D a16 ; the modifier, not the AGPR",
            "image_load v1, v1, s[16:23] dmask:0x1 dim:SQ_RSRC_IMG_2D a16",
        ),
        (
            "gfx1100",
            "v_dual_mov_b32 v0, v4::v_dual_mov_b32 v1, v5",
            "v_dual_mov_b32 v0, v4 :: v_dual_mov_b32 v1, v5",
        ),
        (
            "gfx1200",
            "global_load_b32 v1, v[2:3], off th:TH_LOAD_NT scope:SCOPE_DEV",
            "global_load_b32 v1, v[2:3], off th:TH_LOAD_NT scope:SCOPE_DEV",
        ),
    ];
    for (mcpu, text, printed) in cases {
        assert_eq!(lines(&clean(mcpu, text).program), [printed]);
        agrees_with_llvm(mcpu, &format!("{text}\n"));
    }
}

#[test]
fn errors_name_the_cause_and_point_at_it() {
    let cases = [
        ("gfx900", "ds_load_b32 v0, v1", "its name there is `ds_read_b32`", "ds_load_b32"),
        ("gfx900", "s_waitcnnt 0", "did you mean `s_waitcnt`", "s_waitcnnt"),
        ("gfx900", "global_load_dwordx2 v1, v[2:3], off", "must be 2 VGPRs", "v1"),
        ("gfx900", "v_mov_b32 v0", "takes 2 operands", "v_mov_b32 v0"),
        ("gfx900", "v_mov_b32 v[3:1], 0", "not a range", "v[3:1]"),
        ("gfx900", "s_waitcnt vmcnt(64)", "from 0 to 63", "vmcnt(64)"),
        ("gfx1200", "s_wait_loadcnt vmcnt(0)", "this kind of operand", "vmcnt(0)"),
        ("gfx900", "ds_read_b32 v0, v1 ofset:4", "not a modifier", "ofset"),
        ("gfx900", "ds_read_b32 v0, v1 offset:4 offset:8", "twice", "offset:8"),
        ("gfx900", ".set x, v1\nv_mov_b32 v0, x", "cannot stand for the register `v1`", "x"),
        ("gfx1100", "v_dual_mov_b32 v0, v4", "second half", ""),
        ("gfx900", "+ s_nop 0", "diff", "+"),
        ("gfx900", "12  s_nop 0", "line numbers", "12"),
        ("gfx900", "s_mov_b32 s0, –1", "word processor", "–"),
        ("gfx900", "#ifdef FAST\ns_nop 0", "C preprocessor", "#ifdef"),
        ("gfx900", "s_nop 0\n/* open\ns_nop 0", "never closed", "/*"),
    ];
    for (mcpu, text, words, place) in cases {
        let (message, at) = complaint(mcpu, text);
        assert!(message.contains(words) && at == place, "{text}: {message} at {at:?}");
    }
}

#[test]
fn what_is_not_understood_keeps_its_place() {
    let parsed = read("s_nop 0\ns_bogus 1\n.long 0xffffffff\ns_endpgm\n", &target("gfx900"));
    let opaque: Vec<_> = parsed.program.ids().map(|id| parsed.program.opaque(id)).collect();
    assert_eq!(opaque, [None, Some(Opaque::Unreadable), Some(Opaque::Data { bytes: 4 }), None]);
    assert!(parsed.is_whole);
}

#[test]
fn pasted_forms_give_the_clean_result() {
    let text = "k:\n  global_load_dword v1, v[2:3], off offset:4 glc ; größe\n  s_waitcnt vmcnt(0)\n  v_add_f32 v4, -v1, 1.0\n  s_cbranch_vccz k\n";
    let forms = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace(' ', "\u{a0}"),
        text.replace(", ", " /* a\nb */ ,\t"),
        text.to_uppercase().replace("K", "k"),
        text.trim_end().into(),
        format!("\u{feff}{text}"),
        format!("```asm\n{text}```\n"),
    ];
    for form in forms {
        assert_eq!(lines(&clean("gfx900", &*form).program), lines(&clean("gfx900", text).program));
    }
}

#[test]
fn a_span_runs_from_the_mnemonic_to_the_last_modifier() {
    let parsed = clean("gfx900", "a: /* x */ ds_read_b32 v0, v1 offset:4  ; note\n  s_endpgm  \n");
    let spans: Vec<_> =
        parsed.program.ids().map(|id| parsed.sources.text(parsed.program.origin(id).span)).collect();
    assert_eq!(spans, ["ds_read_b32 v0, v1 offset:4", "s_endpgm"]);
}

#[test]
fn inline_assembly_joins_a_program_under_one_span() {
    let (mut program, span) = (Program::new(target("gfx900")), Span::new(5, 9));
    for _ in 0..2 {
        assert_eq!(
            read_inline(&mut program, "again:\n.rept 2\ns_nop 0\n.endr\ns_branch again", span).diagnostics,
            []
        );
    }
    assert_eq!(jumps(&program), [(2, Some(0)), (5, Some(3))]);
    assert_eq!(program.origin(InstId(4)), span.into());
    assert_eq!(read_inline(&mut program, "s_bogus", span).diagnostics[0].span, span);
}

#[test]
fn a_repeated_line_means_what_it_means_in_its_place() {
    let line = "v_mov_b32 v[n], n + 1 ; again\n";
    let pair = "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, n // again\n";
    let divided = "s_mov_b32 s0, 8 / 2\ns_mov_b32 s0, 8 / 4\ns_mov_b32 s0, 8 /* ; */ + 1\ns_mov_b32 s0, 8 /* ; */ + 2\n";
    let shadowed = "s_nop 1\ns_nop 1\n.macro s_nop n\ns_sleep \\n\n.endm\ns_nop 1\n.purgem s_nop\ns_nop 1\n";
    let counted = "v_mov_b32 v9, 0\n.set .amdgcn.next_free_vgpr, 0\nv_mov_b32 v9, 0\ns_mov_b32 s0, .amdgcn.next_free_vgpr\n";
    let twice = [line, pair].concat().repeat(2);
    crate::agrees_with_llvm("gfx1100", &format!("n = 1\n{twice}n = 2\n{twice}{divided}{shadowed}{counted}"));

    let text = "s_nop 1\n  s_nop 1\n";
    let program = crate::clean("gfx900", text).program;
    let [first, second] = [0, 1].map(wavefence_machine::InstId);
    assert_eq!((program.original(second), program.origin(second).span.range()), (Some(first), 10..17));
}

#[test]
fn what_llvm_24_prints_is_read_as_it_assembles() {
    for (mcpu, line) in [
        ("gfx1100", "s_wait_event { dont_wait_export_ready: 1 }"),
        ("gfx942", "s_getreg_b32 s0, {id: 1, offset: 2, size: 3}"),
        ("gfx1310", "buffer_load_b32 v0, v4, rsrcidx(v8), s12 offen"),
        ("gfx1201", "v_dual_sub_f32 v2, v2, v13 :: v_dual_sub_f32 v3, v3, v13"),
        ("gfx1250", "v_wmma_f32_16x16x32_bf16 v[250:257], v[0:7], v[8:15], v[250:257]"),
    ] {
        let flags = [&*format!("-mcpu={mcpu}"), "-show-encoding"];
        let assembled = |line: &str| wavefence_testkit::pipe("llvm-mc-24", &flags, line).unwrap();
        assert_eq!(assembled(&crate::lines(&crate::clean(mcpu, line).program)[0]), assembled(line));
    }
    // llc prints 2 so, though its assembler reads that back as 1.
    assert_eq!(
        crate::lines(&crate::clean("gfx1200", "s_wait_event { export_ready: 1 }").program),
        ["s_wait_event 0x2"]
    );
}

#[test]
fn an_instruction_that_only_llvm_22_gave_the_processor_is_read_with_a_warning() {
    let line = "v_cubeid_f32 v0, v1, v2, v3";
    let parsed = wavefence_asm::read(line, &crate::target("gfx942"));
    assert_eq!(crate::lines(&parsed.program), [line]);
    assert!(
        !parsed.diagnostics[0].is_error() && parsed.diagnostics[0].message == "gfx942 has no `v_cubeid_f32`"
    );
    crate::clean("gfx90a", line);
}
