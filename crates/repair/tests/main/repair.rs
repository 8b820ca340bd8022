//! Edits of the pasted text.

use wavefence_core::{FixOptions, Include, Symbol, apply, check, fix};
use wavefence_testkit::waits::{fixed, fixed_with, request};

/// A line that starts with `+` is only in the result, and one that starts with `-` only in the input.
#[track_caller]
fn becomes(target: &str, diff: &str) {
    let side = |own, other| {
        let lines = diff.split_inclusive('\n').map(|line| line.trim_start_matches(' '));
        let lines = lines.filter(|line| !line.starts_with(other));
        lines.map(|line| line.strip_prefix(own).unwrap_or(line)).collect::<String>()
    };
    assert_eq!(fixed(target, &side('-', '+')), side('+', '-'));
}

#[test]
fn the_line_is_indented_and_ended_as_its_neighbour_is() {
    for (indent, end) in [("\t", "\n"), ("    ", "\r\n"), ("", "\n")] {
        let text = |wait: &str| {
            format!("{indent}ds_read_b32 v1, v0{end}; why{end}{wait}{indent}v_mov_b32 v2, v1 // use")
        };
        assert_eq!(fixed("gfx900", &text("")), text(&format!("{indent}s_waitcnt lgkmcnt(0){end}")));
    }
    becomes("gfx900", "DS_READ_B32 v1, v0\n+S_WAITCNT lgkmcnt(0)\nV_MOV_B32 v2, v1\n");
}

#[test]
fn a_standing_wait_is_tightened_in_its_own_syntax() {
    let cases = [
        ("gfx900", "s_waitcnt vmcnt(3) ; three", "s_waitcnt vmcnt(0) ; three"),
        ("gfx900", "s_waitcnt expcnt(0) & lgkmcnt(0)", "s_waitcnt vmcnt(0) & expcnt(0) & lgkmcnt(0)"),
        ("gfx900", "s_waitcnt lgkmcnt(1), vmcnt_sat(0x9)", "s_waitcnt lgkmcnt(1), vmcnt_sat(0x0)"),
        ("gfx900", "s_waitcnt 0xC07F", "s_waitcnt 0x70"),
        ("gfx900", "s_waitcnt vmcnt(1+2)", "s_waitcnt vmcnt(1+2)\ns_waitcnt vmcnt(0)"),
        (
            "gfx1030",
            "s_waitcnt vmcnt(1)\ns_waitcnt_vscnt null, 0",
            "s_waitcnt vmcnt(0)\ns_waitcnt_vscnt null, 0",
        ),
        ("gfx1200", "s_wait_loadcnt 2", "s_wait_loadcnt 0"),
        ("gfx1200", "s_wait_loadcnt_dscnt 0x201", "s_wait_loadcnt_dscnt 0x1"),
        ("gfx1200", "s_wait_dscnt 0x1", "s_wait_dscnt 0x1\ns_wait_loadcnt 0x0"),
    ];
    for (target, old, new) in cases {
        let text = |wait| format!("global_load_dword v1, v[8:9], off\n{wait}\nv_mov_b32 v2, v1\n");
        assert_eq!(fixed(target, &text(old)), text(new));
    }
}

#[test]
fn a_wait_follows_the_label_that_a_branch_goes_to() {
    becomes(
        "gfx900",
        "
        s_waitcnt lgkmcnt(1)
        -again: v_mov_b32 v2, v1
        +again: s_waitcnt lgkmcnt(0)
        +       v_mov_b32 v2, v1
        ds_read_b32 v1, v0
        s_cbranch_scc1 again
        /* a long
        -comment */ v_mov_b32 v2, v1
        +comment */ s_waitcnt lgkmcnt(0)
        +           v_mov_b32 v2, v1
    ",
    );
}

#[test]
fn a_macro_gets_one_wait_that_is_right_for_every_expansion() {
    becomes(
        "gfx900",
        r"
        .macro use n
        +s_waitcnt lgkmcnt(1)
        v_mov_b32 v9, v\n
        .endm
        .irp n, 1, 2, 3, 4
        ds_read_b32 v\n, v0
        .endr
        use 1
        v_mov_b32 v9, v2
        use 3
        +s_waitcnt lgkmcnt(0)
        v_mov_b32 v9, v4
    ",
    );
}

#[test]
fn a_count_that_a_macro_computes_is_left_alone() {
    becomes(
        "gfx900",
        r"
        .macro step n
        ds_read_b32 v1, v0
        ds_read_b32 v2, v0
        s_waitcnt lgkmcnt(\n)
        +s_waitcnt lgkmcnt(1)
        v_mov_b32 v9, v1
        s_waitcnt lgkmcnt(0)
        .endm
        step 0
        step 2
    ",
    );
}

#[test]
fn clauses_are_split_and_delays_are_kept_with_their_instruction() {
    becomes(
        "gfx1100",
        "
        ds_load_b32 v1, v0
        ds_load_b32 v2, v0
        ds_load_b32 v3, v0
        +s_waitcnt lgkmcnt(2)
        -s_clause 0x4
        +s_clause 0x1
        global_load_b32 v10, v1, s[0:1]
        global_load_b32 v11, v0, s[0:1]
        +s_waitcnt lgkmcnt(1)
        +s_clause 0x2
        global_load_b32 v12, v2, s[0:1]
        global_load_b32 v13, v0, s[0:1]
        global_load_b32 v14, v0, s[0:1]
        -s_clause 0x1
        global_load_b32 v15, v0, s[0:1]
        +s_waitcnt lgkmcnt(0)
        global_load_b32 v16, v3, s[0:1]
        +s_waitcnt vmcnt(6)
        s_delay_alu instid0(VALU_DEP_1)
        v_mov_b32 v4, v10
    ",
    );
}

#[test]
fn numeric_branches_still_reach_their_targets() {
    becomes(
        "gfx900",
        "
        s_nop 0
        +.Ltarget_1:
        +s_waitcnt lgkmcnt(0)
        v_mov_b32 v2, v1
        ds_read_b32 v1, v0
        -s_cbranch_scc1 65532
        +s_cbranch_scc1 .Ltarget_1
    ",
    );
    becomes(
        "gfx900",
        "
        .rept 2
        ds_read_b32 v1, v0
        -s_cbranch_scc1 1
        +s_cbranch_scc1 2
        +s_waitcnt lgkmcnt(0)
        v_mov_b32 v2, v1
        s_waitcnt lgkmcnt(0)
        .endr
    ",
    );
    becomes(
        "gfx900",
        "
        s_getpc_b64 s[0:1]
        -s_add_u32 s0, s0, 24
        +s_add_u32 s0, s0, 28
        s_addc_u32 s1, s1, 0
        s_setpc_b64 s[0:1]
        ds_read_b32 v1, v0
        +s_waitcnt lgkmcnt(0)
        v_mov_b32 v2, v1
        s_endpgm
    ",
    );
}

#[test]
fn an_address_from_the_program_counter_stays_right() {
    becomes(
        "gfx1200",
        "
        v_mov_b32 v0, s0
        s_getpc_b64 s[0:1]
        +s_wait_alu depctr_sa_sdst(0)
        -s_add_co_u32 s0, s0, table@rel32@lo+4
        -s_add_co_ci_u32 s1, s1, table@rel32@hi+12
        +s_add_co_u32 s0, s0, table@rel32@lo+4+4
        +s_add_co_ci_u32 s1, s1, table@rel32@hi+12+4
    ",
    );
}

#[test]
fn listings_are_repaired_in_their_own_layout() {
    let objdump = "0000000000001000 <k>:
\tv_mov_b32_e32 v2, v1 // 000000001000: 7E040301
\tds_read_b32 v1, v0 // 000000001004: D86C0000 01000000
\ts_cbranch_scc1 65532 // 00000000100C: BF85FFFC <k>
";
    let debugger = "   0x7f0000001000 <+0>:\tv_mov_b32_e32 v2, v1
=> 0x7f0000001004 <+4>:\tds_read_b32 v1, v0
   0x7f000000100c <+12>:\ts_cbranch_scc1 65532 # 0x7f0000001000 <k>
";
    let clrx = "/*000000000100*/ v_mov_b32 v2, v1\n/*000000000104*/ ds_read_b32 v1, v0\n/*00000000010c*/ s_cbranch_scc1 65532\n";
    for text in [objdump, debugger, clrx] {
        let result = fixed("gfx900", text);
        let added: Vec<_> = result.lines().filter(|line| !text.contains(line)).map(str::trim).collect();
        assert_eq!(added[..2], [".Ltarget_0:", "s_waitcnt lgkmcnt(0)"], "{result}");
        assert!(added[2].contains("s_cbranch_scc1 .Ltarget_0") && added.len() == 3, "{result}");
    }
}

#[test]
fn an_included_file_is_not_edited() {
    let include = ".macro use\nds_read_b32 v5, v0\nv_mov_b32 v2, v1\n.endm\n.macro racy\nds_read_b32 v7, v0\nv_mov_b32 v2, v7\n.endm\n";
    let text =
        |wait| format!(".include \"m.inc\"\nds_read_b32 v1, v0\nds_read_b32 v3, v0\n{wait}use\nracy\n");
    let mut request = request("gfx900", &text(""));
    request.options.includes.push(Include { name: "m.inc".into(), text: include.into() });
    let (report, edits) = fix(&request, FixOptions::default());
    request.source = apply(&request.source, &edits);
    assert_eq!(request.source, text("s_waitcnt lgkmcnt(1)\n"));
    assert_eq!(report.diagnostics[0].message, "this is not repaired");
    let left = check(&request).findings;
    assert_eq!(
        left.iter().map(|it| (it.at.file.as_deref(), it.line)).collect::<Vec<_>>(),
        [(Some("m.inc"), 7)]
    );
}

#[test]
fn possible_waits_can_be_left_out() {
    let text = |wait| format!("flat_load_dword v1, v[2:3]\n{wait}v_mov_b32 v4, v1\n");
    let certain = FixOptions { certain_only: true, ..FixOptions::default() };
    assert_eq!(fixed_with("gfx803", &text(""), certain), text("s_waitcnt vmcnt(0)\n"));
    assert_eq!(fixed("gfx803", &text("")), text("s_waitcnt vmcnt(0) lgkmcnt(0)\n"));
}

#[test]
fn a_statement_that_an_argument_gives_is_never_removed() {
    let options = FixOptions { remove_redundant: true, ..FixOptions::default() };
    for text in [
        "s_waitcnt 0\n.macro m i\n\\i\n.endm\nm \"s_waitcnt 0\"\nm \"v_mov_b32 v0, v1\"\n",
        "s_waitcnt 0\n.irp op, s_waitcnt, s_sleep\n\\op 0\n.endr\n",
    ] {
        assert_eq!(fixed_with("gfx900", text, options), text);
    }
}

#[test]
fn a_wait_that_another_build_may_need_is_not_removed() {
    let options = FixOptions { remove_redundant: true, ..FixOptions::default() };
    let request = |middle| {
        let text = format!("s_waitcnt 0\n{middle}\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v2, v1\n");
        let mut request = request("gfx900", &text);
        request.options.symbols.push(Symbol { name: "TRIPS".into(), value: "0".into() });
        request
    };
    for middle in [
        ".if 0\nds_read_b32 v1, v0\n.endif",
        "ds_read_b32 v1, v0\n.ifndef FAST\ns_waitcnt lgkmcnt(0)\n.endif",
        ".ifndef N\nN = 0\n.endif\n.rept N\nds_read_b32 v1, v0\n.endr",
        "N = 0\n.ifdef DEEP\n.set N, 1\n.endif\nds_read_b32 v1, v0\ns_waitcnt lgkmcnt(N)",
        ".ifdef LOADS\n.include \"loads.inc\"\n.endif",
        ".macro m\n.ifndef LOADS\n.exitm\n.endif\nds_read_b32 v1, v0\n.endm\nm",
        ".rept TRIPS\nds_read_b32 v1, v0\n.endr",
    ] {
        let (report, edits) = fix(&request(middle), options);
        assert!(edits.is_empty() && report.diagnostics[0].message.contains("no wait is removed"), "{middle}");
    }
    assert_eq!(fix(&request(".ifdef OLD\n.error \"too old\"\n.endif"), options).1.len(), 1);
}

/// The wait that `within` needs must be left, with a reason, and the one after it must be added.
#[track_caller]
fn stays(target: &str, before: &str, after: &str, reason: &str) {
    let race = |wait: &str| format!("ds_read_b32 v1, v0\n{wait}v_mov_b32 v2, v1\n");
    let text = format!("{before}\n{}{after}\ns_endpgm\nother:\n{}", race(""), race(""));
    let (report, edits) = fix(&request(target, &text), FixOptions::default());
    let other = text.find("other:").unwrap() as u32;
    assert!(edits.iter().all(|edit| edit.start > other), "on {target}:\n{}", apply(&text, &edits));
    assert_eq!(edits.is_empty(), reason.contains("everywhere"), "on {target}:\n{text}");
    let reason = reason.trim_end_matches(" everywhere");
    let says_why = |help: &Option<String>| help.as_ref().is_some_and(|help| help.contains(reason));
    assert!(report.diagnostics.iter().any(|it| says_why(&it.help)), "{text}\n{:#?}", report.diagnostics);
    assert!(report.findings.iter().any(|it| says_why(&it.help) && it.edits.is_empty()), "{text}");
}

#[test]
fn a_branch_that_is_written_as_data_is_mended() {
    let as_data = |target: &str, inst: &str| {
        let arguments = ["-triple=amdgcn", &format!("-mcpu={target}"), "-show-encoding"];
        let listed = wavefence_testkit::pipe("llvm-mc-24", &arguments, inst).unwrap();
        format!(".byte {}", listed.split(['[', ']']).rev().nth(1).unwrap())
    };
    for target in ["gfx700", "gfx900", "gfx1030", "gfx1100", "gfx1200", "gfx1310"] {
        let race = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n";
        for branch in ["s_cbranch_scc1", "s_cbranch_execnz"] {
            let text = format!(
                "{}\n{race}{}\ns_endpgm\n",
                as_data(target, &format!("{branch} 3")),
                as_data(target, &format!("{branch} -4"))
            );
            let lines: Vec<_> = fixed(target, &text).lines().map(|line| line.replace(", ", ",")).collect();
            assert_eq!(
                [&lines[0], &lines[4]],
                [4, -5].map(|words| as_data(target, &format!("{branch} {words}"))).each_ref()
            );
        }
    }
    // A branch lands on the wait before its target, and a table holds no branches.
    let race = "ds_read_b32 v1, v0\n+s_waitcnt lgkmcnt(0)\nv_mov_b32 v2, v1\n";
    becomes("gfx900", &format!(".long 0xbf850002\n{race}"));
    becomes("gfx900", &format!("{race}s_endpgm\n.long 0xbf85fffb\n"));
    becomes("gfx900", &format!("-.short 3\n+.short 4\n.short 0xbf85\n{race}s_endpgm\n"));
}

#[test]
fn code_is_not_moved_under_a_distance_that_cannot_be_mended() {
    let pc = "s_getpc_b64 s[4:5]";
    let counter = "offset from the program counter";
    let far = "s_nop 0\n".repeat(100);
    let cases = [
        ("s_cbranch_scc0 4", "v_mov_b32 v3, 0x1234", "no known instruction"),
        (".if 0\ns_cbranch_scc0 3\n.endif", "", "another build"),
        (&format!("{pc}\ns_load_dword s6, s[4:5], 24"), "s_endpgm\n.long 7", counter),
        (&format!("{pc}\ns_add_u32 s4, s4, 16"), "", counter),
        ("s_call_b64 s[4:5], 0\ns_add_u32 s4, s4, 16", "", counter),
        ("s_call_b64 s[4:5], here\nhere:\ns_add_u32 s4, s4, 16", "", counter),
        (&format!("{pc}\ns_add_u32 s4, s4, 0x1000"), "", &format!("{counter} everywhere")),
        ("", &format!("{pc}\n{far}s_sub_u32 s4, s4, 16"), counter),
        (&format!("{pc}\ns_add_u32 s4, s4, s9"), "s_setpc_b64 s[4:5]", "from a register everywhere"),
        (pc, &format!("{far}s_add_u32 s4, s4, table@rel32@lo+416"), counter),
        (pc, "s_add_u32 s4, s4, other-.+12", counter),
        (
            "start:",
            "s_cbranch_scc0 4\n.rept (32 - (. - start)) / 4\ns_nop 0\n.endr",
            "padding that is computed",
        ),
        ("s_cbranch_scc0 4", "v_mistyped v3", "a line with an error"),
        ("start:", ".data\n.quad start+12\n.text", "offset from a label"),
        (&format!("{pc}\ns_add_u32 s4, s4, start@rel32@lo+16\nstart:"), "", "offset from a label"),
        (
            ".macro skip\ns_cbranch_scc0 3\n.endm\nskip\ns_nop 0\ns_nop 0\ns_nop 0\nskip",
            "",
            "cannot be rewritten",
        ),
    ];
    for (before, after, reason) in cases {
        stays("gfx900", before, after, reason);
    }
    stays("gfx1250", "s_cbranch_scc0 go\ns_add_pc_i64 s[4:5]\ngo:", "", "from a register everywhere");
}

#[test]
fn a_label_goes_only_before_a_whole_statement() {
    let race = "ds_read_b32 v1, v0\n+s_waitcnt lgkmcnt(0)\nv_mov_b32 v2, v1\n";
    becomes("gfx900", &format!("-s_cbranch_scc0 4\n+s_cbranch_scc0 5\n{race}.fill 2, 4, 0xbf800000\n"));
    becomes(
        "gfx1250",
        &format!(
            "s_cbranch_scc0 go\n-s_add_pc_i64 12\n+s_add_pc_i64 16\ngo:\n{}s_endpgm\n",
            race.replace("s_waitcnt lgkmcnt(0)", "s_wait_dscnt 0x0")
        ),
    );
}

#[test]
fn a_wait_follows_a_label_that_an_argument_gives() {
    let text = ".macro m l\n\\l v_mov_b32 v2, v1\n.endm\nds_read_b32 v1, v0\ns_branch x\nm x:\n";
    assert!(fixed("gfx900", text).contains("\\l s_waitcnt lgkmcnt(0)\n"));
}

#[test]
fn a_wait_on_one_counter_is_tightened() {
    let text =
        "ds_read_b32 v1, v0\n-s_waitcnt_lgkmcnt null, 1\n+s_waitcnt_lgkmcnt null, 0\nv_mov_b32 v2, v1\n";
    becomes("gfx1030", text);
}

#[test]
fn every_distance_keeps_its_target() {
    let (load, wait) = ("ds_read_b32 v1, v0\n", "+s_waitcnt lgkmcnt(0)\nv_mov_b32 v2, v1\n");
    let cases = [
        // Out of the text, forwards and backwards.
        format!("{load}-s_cbranch_scc0 100\n+s_cbranch_scc0 101\n{wait}s_endpgm\n"),
        format!("{load}{wait}-s_cbranch_scc0 -100\n+s_cbranch_scc0 -101\ns_endpgm\n"),
        // To an address.
        format!("{load}-s_cbranch_scc0 .+8\n+s_cbranch_scc0 .Ltarget_3\n{wait}+.Ltarget_3:\ns_endpgm\n"),
        // Across padding, which takes up the added bytes.
        format!(".macro e\ns_endpgm\n.endm\n{load}s_cbranch_scc0 5\n{wait}.p2align 5\ne\n"),
        format!(".macro e\ns_endpgm\n.endm\n{load}{wait}-s_branch 4\n+s_branch 3\n.p2align 5\ne\n"),
        format!("{load}{wait}-s_branch 4\n+s_branch .Ltarget_3\n.p2align 5\n+.Ltarget_3:\ns_endpgm\n"),
        // To a table after the code.
        format!(
            "{load}s_getpc_b64 s[4:5]\n-s_add_u32 s4, s4, 24\n+s_add_u32 s4, s4, 28\ns_addc_u32 s5, s5, 0\n\
            s_load_dword s6, s[4:5], 0\n{wait}s_endpgm\n.long 5\n"
        ),
    ];
    cases.iter().for_each(|case| becomes("gfx900", case));
}
