//! Instructions that a text gives as data, and the encodings in a listing's comments.

use wavefence_asm::{fitting_processors, read};
use wavefence_machine::InstId;

use crate::{clean, complaint, jumps, lines, target};

const LOAD: &str = "global_load_dword v1, v[2:3], off";

#[test]
fn data_of_any_width_is_decoded_across_directives_and_macros() {
    for text in [
        ".long 0xDC508000, 0x017F0002",
        ".long 0xDC508000\n.word 0x017F0002",
        ".quad 0x017F0002DC508000",
        ".byte 0, 0x80, 0x50\n.byte 0xdc\n.short 2, 0x17f",
        ".macro w bits\n.long \\bits\n.endm\nw 0xDC508000\nw 0x017F0002",
        ".macro load to, from\n.long 0xDC508000, 0x7F0000 | (\\to << 24) | \\from\n.endm\nload 1, 2",
    ] {
        assert_eq!(lines(&clean("gfx942", text).program), [LOAD], "{text}");
    }
}

#[test]
fn what_is_no_instruction_stays_data() {
    for (text, sizes) in [
        (".long 0xffffffff", &[4][..]),
        (".long 0xDC508000", &[4]),
        (".long 0xDC508000\nmiddle: .long 0xffffffff", &[4, 4]),
        (".long 0xDC508000, later\nlater = 0x017F0002", &[8]),
        (".zero 8\n.long 0", &[8, 4]),
        // Control does not reach these, and they do not end as code does.
        ("s_endpgm\ntable: .long 0x7e020280, 0xbf850005, 0xffffffff", &[4, 4, 4]),
        ("s_endpgm\n.long 0x7e020280, 0x7e020280", &[4, 4]),
    ] {
        let program = clean("gfx942", text).program;
        let data: Vec<_> = program
            .ids()
            .filter(|&id| program.form(id).is_none())
            .filter_map(|id| program.size(id))
            .collect();
        assert_eq!(data, sizes, "{text}");
    }
}

#[test]
fn a_branch_in_data_reaches_code_that_nothing_runs_into() {
    let program = clean("gfx942", ".long 0xbf850001, 0xbf810000, 0x7e020280, 0x7e020280").program;
    assert_eq!(jumps(&program), [(0, Some(2))]);
    assert_eq!(lines(&program)[3], "v_mov_b32_e32 v1, 0");
}

#[test]
fn data_is_decoded_in_the_wave_size_that_a_later_descriptor_gives() {
    let kernel = |name, is_32| {
        format!(
            ".text\n{name}: .long 0x7c040300\ns_endpgm\n.rodata\n.amdhsa_kernel {name}\n.amdhsa_wavefront_size32 {is_32}\n.end_amdhsa_kernel\n"
        )
    };
    let text = kernel("wide", 0) + &kernel("narrow", 1);
    let code = lines(&clean("gfx1030", &*text).program);
    assert!(code[0].contains(" vcc, ") && code[2].contains(" vcc_lo, "), "{code:?}");
}

fn listing(lines: &[(&str, &str)]) -> String {
    let mut address = 0x100;
    let line = |(text, words): &(&str, &str)| {
        let own = address;
        address += 4 * words.split(' ').count();
        format!("\t{text} // {own:012X}: {words}\n")
    };
    lines.iter().map(line).collect()
}

#[test]
fn an_encoding_outranks_its_spelling_and_says_so() {
    for spelling in [
        "global_load_b32_from_the_future v1, v[2:3]",
        "global_load_dword v7, v[2:3], off",
        "global_load_dword v1 , [v2 v3]",
    ] {
        let text = listing(&[
            ("global_load_dword v7, v[2:3], off", "DC508000 077F0002"),
            (spelling, "DC508000 017F0002"),
        ]);
        let parsed = read(&*text, &target("gfx942"));
        assert_eq!(lines(&parsed.program)[1], LOAD);
        assert_eq!(parsed.address(InstId(1)), Some(0x108));
        assert!(parsed.diagnostics.len() == 1 && !parsed.diagnostics[0].is_error());
        let (message, place) = complaint("gfx942", &text);
        assert!(message.contains(LOAD) && place == spelling, "{message}");
    }
    let text = listing(&[("s_nop 0", "BF800000"), ("<unknown>", "7E020280")]);
    assert_eq!(lines(&clean("gfx942", &*text).program)[1], "v_mov_b32_e32 v1, 0");
}

#[test]
fn an_edited_wait_outranks_its_encoding() {
    for spelling in ["s_waitcnt vmcnt(1)", "s_nop 0"] {
        assert_eq!(lines(&clean("gfx942", &*listing(&[(spelling, "BF8C0F70")])).program), [spelling]);
    }
    assert!(
        read(&*listing(&[("s_waitcnt vmcnt(1", "BF8C0F70")]), &target("gfx942")).diagnostics[0].is_error()
    );
}

#[test]
fn the_encodings_of_another_processor_are_not_taken_and_tell_which_it_is() {
    let text = listing(&[
        ("v_add_f32_e32 v0, v1, v2", "02000501"),
        ("s_mov_b32 s0, s1", "BE800001"),
        ("v_mul_f32_e32 v0, v1, v2", "0A000501"),
    ]);
    let parsed = read(&*text, &target("gfx1030"));
    assert_eq!(lines(&parsed.program)[0], "v_add_f32_e32 v0, v1, v2");
    assert!(parsed.diagnostics[0].message.contains("not those of gfx1030"));
    let fitting = fitting_processors(&*text).unwrap();
    assert!(
        !fitting.is_empty() && fitting.iter().all(|processor| matches!(processor.version()[0], 8 | 9)),
        "{fitting:?}"
    );
}
