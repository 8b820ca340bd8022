//! Repairs among instructions that are written as data. llvm-mc judges where the branches land.

use fastrand::Rng;
use wavefence_core::FixOptions;
use wavefence_testkit::waits::{checked, fixed, fixed_with};
use wavefence_testkit::{llvm, run};

fn code_of(text: &str) -> Vec<u8> {
    let object = run("llvm-mc-22", &["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj"], text);
    assert!(object.status.success(), "{}\n{text}", String::from_utf8_lossy(&object.stderr));
    run("llvm-objcopy-22", &["-O", "binary", "-j", ".text", "-", "-"], object.stdout).stdout
}

#[test]
fn data_in_any_layout_is_repaired_as_its_instructions_are() {
    let source = "top: s_cbranch_scc1 over\nglobal_load_dword v1, v[2:3], off\ns_cbranch_vccz use\ns_mov_b32 s0, 0x1234\n\
        use: v_mov_b32 v4, v1\nover: ds_read_b32 v5, v0\ns_waitcnt vmcnt(3)\nv_mov_b32 v6, v5\ns_cbranch_scc0 top\ns_endpgm\n";
    // A wait that is data is not tightened, but followed by another.
    let wanted = code_of(&fixed("gfx942", &source.replace("s_waitcnt vmcnt(3)", ".long 0xbf8c0f73")));
    let (code, mut rng) = (code_of(source), Rng::with_seed(1));
    for _ in 0..12 {
        let (name, width) = [(".long", 4), (".short", 2), (".byte", 1)][rng.usize(..3)];
        let value = |bytes: &[u8]| {
            format!("{:#x}", bytes.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)))
        };
        let line = |bytes: &[u8]| {
            format!("  {name} {} ; note\r\n", bytes.chunks(width).map(value).collect::<Vec<_>>().join(", "))
        };
        let text: String = code.chunks(4 * rng.usize(1..6)).map(line).collect();
        let repaired = fixed("gfx942", &text);
        assert_eq!(code_of(&repaired), wanted, "{text}\nbecame\n{repaired}");
        assert_eq!(repaired.matches("; note").count(), text.matches("; note").count());
    }
}

#[test]
fn a_macro_that_wraps_a_word_is_repaired_at_its_call() {
    let text = ".macro w bits\n.long \\bits\n.endm\nw 0xDC508000\nw 0x017F0002\nw 0x7e080301\ns_endpgm\n";
    let repaired = fixed("gfx942", text);
    assert_eq!(repaired, text.replace("w 0x7e08", "s_waitcnt vmcnt(0)\nw 0x7e08"));
    assert!(llvm("llvm-mc", &["-triple=amdgcn", "-mcpu=gfx942"], &repaired).contains("s_waitcnt"));
}

#[test]
fn nothing_is_put_within_a_value_or_an_instruction() {
    let load = "global_load_dword v1, v[2:3], off\n";
    for text in [
        format!("{load}.quad 0x7e080301bf800000\ns_endpgm\n"),
        // The second statement of the macro starts the move in one call, and ends a load in the other.
        ".macro two a, b\n.long \\a\n.long \\b\n.endm\ntwo 0xDC508000, 0x017F0002\ntwo 0xbf800000, 0x7e080301\ns_endpgm\n".to_string(),
        format!(".macro w bits\n.long \\bits\n.endm\nw 0xbf850003\n{load}v_mov_b32 v4, v1\ns_endpgm\n"),
    ] {
        assert_eq!(checked("gfx942", &text).findings.len(), 1, "{text}");
        assert_eq!(fixed_with("gfx942", &text, FixOptions::default()), text);
    }
}
