//! Bit fields, and machine code in hexadecimal.

use wavefence_isa::Target;
use wavefence_reference::{FieldKind, Word, decode, hex_bytes, hex_text, instructions};

fn target(name: &str) -> Target {
    Target::parse(name, "", "").unwrap()
}

fn named_fields(words: &[Word]) -> Vec<String> {
    let fields = words.iter().flat_map(|word| &word.fields).filter(|field| field.kind != FieldKind::Fixed);
    fields.map(|it| format!("{} {}={}", it.range(), it.name, it.digits.as_deref().unwrap_or("?"))).collect()
}

#[test]
fn hexadecimal_is_read_as_the_tools_print_it() {
    let bytes = [0x10, 0, 0x6c, 0xd8, 2, 0, 0, 1];
    for text in [
        "D86C0010 01000002",
        ".long 0xd86c0010, 0x1000002",
        "0x01000002d86c0010",
        "10 00 6c d8 02 00 00 01",
        "ds_read_b32 v1, v2 offset:16 ; encoding: [0x10,0x00,0x6c,0xd8,0x02,0x00,0x00,0x01]",
        "\tds_read_b32 v1, v2 offset:16 // 000000001A00: D86C0010 01000002 <k+0x8>",
        &hex_text(&bytes, ","),
    ] {
        assert_eq!(hex_bytes(text).as_deref(), Some(&bytes[..]), "{text}");
    }
    for text in ["", "add", "face", "b32", "0xc07f s_waitcnt", "10 00", "0x", "+1234567", "D86C001"] {
        assert_eq!(hex_bytes(text), None, "{text}");
    }
}

#[test]
fn words_are_decoded_into_their_fields_and_decoding_goes_on_after_one_that_is_none() {
    let all = decode(&hex_bytes("FFFFFFFF 020002FF 3F800001 D86C0010").unwrap(), &target("gfx900"));
    let texts: Vec<_> = all.iter().map(|it| (it.offset, &*it.text)).collect();
    let add = "v_add_f32_e32 v0, 0x3f800001, v1";
    assert_eq!(
        texts,
        [(0, "no instruction of gfx900"), (4, add), (12, "the bytes end within an instruction")]
    );
    let literal = format!("63:32 literal={:032b}", 0x3f80_0001);
    assert_eq!(
        named_fields(&all[1].words),
        ["24:17 D=00000000", "16:9 S1=00000001", "8:0 S0=011111111", &literal]
    );
}

#[test]
fn the_fields_of_a_layout_cover_each_bit_once() {
    for target in ["gfx600", "gfx950", "gfx1250"].map(target) {
        let mut layouts = 0;
        for mut entry in instructions(&target).into_iter().step_by(7) {
            entry.add_layouts(&target);
            for words in entry.forms.iter().flat_map(|form| &form.layouts) {
                let fields = words.iter().flat_map(|word| word.fields.iter().rev());
                let bits = fields.flat_map(|field| field.low..=field.high);
                assert!(bits.eq(0..32 * words.len() as u32), "{}: {words:?}", entry.name);
                layouts += 1;
            }
        }
        assert!(layouts > 100, "{layouts}");
    }
}
