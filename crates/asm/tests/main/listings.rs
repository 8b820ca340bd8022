use wavefence_asm::{Dialect, mir_refusal, read};

use crate::*;

const OBJDUMP: &str = "
k.hsaco:\tfile format elf64-amdgpu

Disassembly of section .text:

0000000000001000 <void k<int>(int*)>:
\ts_mov_b32 s0, 1            // 000000001000: BE8000FF 00000001
\ts_cbranch_scc0 65533       // 000000001008: BF84FFFD <k>
\ts_endpgm                   // 00000000100C: BF810000
\t\t...
";

const DEBUGGER: &str = "wave_1: pc=0x7f0000001008 (stopped, reason: MEMORY_VIOLATION)
scalar registers:
    s0: 00000000    s1: 00000001
    0x0000: 22222222 11111111
Disassembly for function k(int*):
    code object: memory://1#offset=0x10&size=64
    loaded at: [0x7f0000000000-0x7f0000002000]
/src/k.cpp:
12\t  out[i] = 1; /* open
    0x7f0000001000 <+0>:    s_mov_b32 s0, 1
 => 0x7f0000001008 <+8>:    s_cbranch_scc0 65533 # 0x7f0000001000 <k(int*)>
    0x7f000000100c <+12>:    s_endpgm
End of disassembly.
";

const RGA: &str = "; -------- Disassembly --------
shader main
  asic(GFX9)
  type(CS)
  wave_size(64)
label_0000:
  s_mov_b32     s0, 1              // 000000000000: BE800081
  s_cbranch_scc0  label_0000       // 000000000004: BF84FFFE
  s_endpgm                         // 000000000008: BF810000
end
ScratchSize = 0 dwords/thread;
";

const ACO: &str = "Compute Shader:
BB0:
\ts_mov_b32 s0, 1                ; be800081
\ts_cbranch_scc0 BB0             ; bf84fffe
\ts_endpgm                       ; bf810000

*** SHADER STATS ***
SGPRs: 16
";

const CLRX: &str = ".amdcl2
.gpu GFX900
.kernel k
    .config
        .dims x
        .arg _.global_offset_0, \"size_t\", long
    .text
.L0_0:
/*000000000000*/ s_mov_b32       s0, 1
/*000000000004*/ s_cbranch_scc0  .L0_0
/*000000000008*/ s_endpgm
";

const ALL: [(Dialect, &str); 5] = [
    (Dialect::Objdump, OBJDUMP),
    (Dialect::Debugger, DEBUGGER),
    (Dialect::Rga, RGA),
    (Dialect::Aco, ACO),
    (Dialect::Clrx, CLRX),
];

#[test]
fn every_dialect_gives_the_same_loop() {
    for (dialect, text) in ALL {
        for text in [text.into(), text.replace('\n', "\r\n"), format!("```\n{text}```\n")] {
            let parsed = clean("gfx900", &*text);
            assert_eq!((parsed.dialect, parsed.program.len()), (dialect, 3), "{text}");
            assert_eq!(jumps(&parsed.program), [(1, Some(0))], "{text}");
        }
    }
}

#[test]
fn a_bare_line_in_a_listing_is_code() {
    for (_, text) in ALL {
        let at = text[..text.find("s_endpgm").unwrap()].rfind('\n').unwrap() + 1;
        let with = |line: &str| format!("{}{line}\n{}", &text[..at], &text[at..]);
        assert_eq!(
            lines(&clean("gfx900", &*with(".Lnew:\n  s_waitcnt vmcnt(0)")).program)[2],
            "s_waitcnt vmcnt(0)"
        );
        assert!(complaint("gfx900", &with("s_waitcnnt 0")).0.contains("not an instruction"));
        assert!(complaint("gfx900", &with("+ s_waitcnt 0")).0.contains("diff"));
    }
}

#[test]
fn an_edited_listing_keeps_its_branches() {
    let added = OBJDUMP.replace("\ts_cbranch", "\ts_nop 0\n\ts_cbranch");
    let parsed = read(&*added, &target("gfx900"));
    assert_eq!((jumps(&parsed.program), parsed.diagnostics.len()), (vec![(2, Some(0))], 1));
    assert_eq!(jumps(&clean("gfx900", &*added.replace("65533", "65532")).program), [(2, Some(0))]);
    assert_eq!(jumps(&clean("gfx900", &*OBJDUMP.replace("65533", "hidden")).program), [(1, Some(0))]);
}

#[test]
fn shaders_may_use_the_same_labels() {
    let shader = "BB0:\n\ts_branch BB1 ; bf820000\nBB1:\n\ts_nop 0 ; bf800000\n\t(then repeated 2 times)\n\ts_endpgm ; bf810000\n";
    assert_eq!(jumps(&clean("gfx900", &*shader.repeat(2)).program), [(0, Some(1)), (5, Some(6))]);
}

#[test]
fn clrx_prints_pairs_for_the_masks_of_wave32() {
    let text =
        ".rocm\n.kernel k\n.config\n.wavefront_size 32\n.text\nk:\n.skip 256\nv_cmp_lg_u32 s[1:2], s4, v0\n";
    assert_eq!(lines(&clean("gfx1010", text).program), ["v_cmp_ne_u32_e64 s1, s4, v0"]);
}

#[test]
fn machine_ir_is_answered_with_a_command_that_works() {
    let mir = "# RUN: llc -mcpu=gfx900 %s\n---\nname: f\nbody: |\n  bb.0:\n    $vgpr0 = V_MOV_B32_e32 7, implicit $exec\n    S_ENDPGM 0\n...\n";
    let help = mir_refusal(mir).unwrap().help.unwrap();
    let mut arguments: Vec<_> =
        help.split(' ').filter(|word| word.starts_with('-') && word.contains('=')).collect();
    arguments.push("-x=mir");
    let assembly = String::from_utf8(llvm("llc", &arguments, mir.as_bytes())).unwrap();
    assert!(lines(&clean("gfx900", &*assembly).program).contains(&"v_mov_b32_e32 v0, 7".into()));
    assert!(mir_refusal("%1:vgpr_32 = COPY $vgpr0").is_some());
    for other in [
        &*assembly,
        "bb.0:\n  s_nop 0 ; $vgpr0 = V_MOV_B32_e32",
        "define void @f() {\nbb.0:\n  br label %body\nbody:\n  ret void\n}",
    ] {
        assert_eq!(mir_refusal(other), None);
    }
}

#[test]
fn the_full_name_of_a_vgpr_does_not_hide_the_address_behind_it() {
    let listing = "0000000000000000 <k>:
        s_cbranch_scc0 2          // 000000000000: BFA10002 <k+0xc>
        s_set_vgpr_msb 0xc102     // 000000000004: BF86C102
        v_swap_b32 v1, v2 /*v514*/ // 000000000008: 7E02CB02
        s_endpgm                  // 00000000000C: BFB00000\n";
    assert_eq!(crate::jumps(&crate::clean("gfx1250", listing).program), [(0, Some(3))]);
}
