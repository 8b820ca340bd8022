use wavefence_machine::{Cfg, InstId, Origin, Renumbering, SourceMap, write_name};

use crate::read;

#[test]
fn a_program_prints_as_it_was_written() {
    let text = "\"odd name\":
\ts_add_u32 s0, s0, table@rel32@lo+4
\tv_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v3
\ts_cbranch_scc1 \"odd name\"
end:
";
    assert_eq!(read("gfx1100", text).to_string(), text);
}

#[test]
fn a_name_is_quoted_where_the_assembler_needs_that() {
    for (name, written) in [(".L$a_1", ".L$a_1"), ("1st", r#""1st""#), (r#"a"\"#, r#""a\"\\""#)] {
        let mut text = String::new();
        write_name(&mut text, name);
        assert_eq!(text, written);
    }
}

#[test]
fn inserted_instructions_follow_the_labels_of_their_place() {
    let mut program = read("gfx900", "s_nop 1\nagain: s_nop 2\ns_cbranch_scc1 again\ns_endpgm");
    let mut renumbering = Renumbering::default();
    renumbering.reset([1, 1, 3].map(InstId).into_iter());
    for _ in 0..3 {
        program.push_again(InstId(0), Origin::default());
    }
    program.move_into_place(&renumbering);
    let expected =
        read("gfx900", "s_nop 1\nagain: s_nop 1\ns_nop 1\ns_nop 2\ns_cbranch_scc1 again\ns_nop 1\ns_endpgm");
    assert_eq!(program.to_string(), expected.to_string());
    assert_eq!(Cfg::new(&program).blocks, Cfg::new(&expected).blocks);
    assert_eq!([0, 1, 2, 3].map(|old| renumbering.new_id(InstId(old)).0), [0, 3, 4, 6]);
    assert_eq!([0, 1, 2].map(|index| renumbering.inserted(index).0), [1, 2, 5]);
}

#[test]
fn an_offset_has_its_file_and_its_line() {
    let sources = SourceMap::new("a\nb", &[("macros.inc", "c\nd\ne")]);
    let line = |offset| (sources.file_at(offset).name, sources.file_at(offset).line_of(offset));
    assert_eq!(
        [0, 3, 4, 8].map(line),
        [(None, 1), (None, 2), (Some("macros.inc"), 1), (Some("macros.inc"), 3)]
    );
    assert!(sources.included("../lib/macros.inc").is_some() && sources.included("other.inc").is_none());
}
