use wavefence_asm::{Input, read};
use wavefence_machine::{Cfg, Layout};

use crate::*;

#[test]
fn too_much_is_refused_by_its_limit() {
    let doubling = ".macro m a\nm \\a\\a\\a\\a\n.endm\nm x";
    let deep = format!("s_nop {}0", "(".repeat(100_000));
    let many_errors = "s_bogus\n".repeat(1000);
    for text in [
        ".rept 1000000000\ns_nop 0\n.endr",
        ".rept 1000000\n.rept 1000000\n.endr\n.endr",
        ".macro m\nm\n.endm\nm",
        ".include \"self\"",
        ".data\n.fill 1000000000, 1, 1",
        doubling,
        &deep,
        &many_errors,
    ] {
        let parsed =
            read(Input { text, includes: &[("self", ".include \"self\"")], symbols: &[] }, &target("gfx900"));
        assert!(parsed.diagnostics.last().is_some_and(|last| last.message.contains("limit")), "{:.60}", text);
    }
}

/// Whatever is typed, the result is a program that can be walked, with spans that lie in the text.
#[test]
fn damaged_text_gives_errors_and_no_panic() {
    let seeds = [
        ".macro m a, b=2\n.rept \\b\n1: ds_read_b64 v[\\a:\\a+1], v0 offset:8*\\+\n.endr\n.endm\nk: m 4\n.if k2 > 1\n.else\ns_waitcnt vmcnt(0) & lgkmcnt(1)\n.endif\ns_getpc_b64 s[0:1]\ns_add_u32 s0, s0, k@rel32@lo+4\ns_setpc_b64 s[0:1]\ns_branch 1b\n.size k, .-k\n.rodata\n.long k, 1\n.ascii \"é\\1\"\n",
        "0000000000001000 <k>:\n v_dual_mov_b32 v0, v4 :: v_dual_mov_b32 v1, 1.0 // 000000001000: BE8000FF 00000001\n s_branch 65533 // 000000001008: BF84FFFD\n image_sample v[0:3], [v6,v4], s[0:7], s[8:11] dmask:0xf dim:2D\n v_fma_f32 v0, -|v1|, abs(s2), v3\n.amdgpu_metadata\namdhsa.kernels:\n - .args:\n   - .size: 4\n.end_amdgpu_metadata\n",
        " => 0x7f0000001008 <+8>: s_branch -1 # 0x7f0000001008 <k>\nBB0:\n(then repeated 3 times)\n.altmacro\n.irp x, <a!>>, %1\ns_nop x\n.endr\n.amdhsa_kernel k\n.amdhsa_tg_split 1\n.end_amdhsa_kernel\n",
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for round in 0..30_000 {
        let mut text: Vec<char> = seeds[round % seeds.len()].chars().collect();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..text.len());
            match random.u8(..4) {
                0 => drop(text.drain(at..(at + random.usize(..12)).min(text.len() - 1))),
                1 => text.truncate(at + 1),
                _ => text.insert(
                    at,
                    random
                        .choice("\n\r \u{a0}é,:;\"'\\()[]<>|-=.@/*#09x".chars().collect::<Vec<_>>())
                        .unwrap(),
                ),
            }
        }
        let text: String = text.into_iter().collect();
        let parsed = read(&*text, &target("gfx1100"));
        let program = &parsed.program;
        let spans = parsed
            .diagnostics
            .iter()
            .map(|found| found.span)
            .chain(program.ids().map(|id| program.origin(id).span));
        assert!(spans.into_iter().all(|span| text.get(span.range()).is_some()), "{text:?}");
        assert_eq!(
            program.functions.iter().map(|function| function.ids().len()).sum::<usize>(),
            program.len()
        );
        let _ = (Cfg::new(program), Layout::new(program), program.to_string());
        let _ = (wavefence_asm::declared_target(&text), wavefence_asm::mir_refusal(&text));
    }
}
