use wavefence_core::cost::{Cover, Unit};

use crate::{kernel, marked};

#[test]
fn a_wait_names_what_it_completes_what_is_needed_and_the_cover() {
    let wait = marked(
        "gfx942",
        "global_load_dword v1, v0, s[0:1]
        global_load_dword v2, v0, s[2:3]
        global_load_dword v3, v0, s[4:5]
        s_nop 1
        s_waitcnt vmcnt(1) ; here
        v_mov_b32 v4, v1
        s_waitcnt vmcnt(0)
        v_add_f32 v4, v2, v3",
    );
    assert_eq!(wait.waits_for, Some(vec![1, 2]));
    assert_eq!(wait.cover, Some(Cover { instructions: 2, cycles: 12 }));
    let counter = &wait.counters[0];
    assert_eq!(counter.completes.iter().map(|it| it.needed_by).collect::<Vec<_>>(), [Some(6), None]);
    assert_eq!(counter.loosest, Some(2));
    assert!(counter.reason.starts_with("vmcnt(2) is enough: line 6 needs it"), "{}", counter.reason);
}

const PIPELINED: &str = "global_load_dword v1, v0, s[0:1]
    again: global_load_dword v2, v0, s[0:1]
    s_waitcnt vmcnt(1) ; here
    ds_read_b64 v[4:5], v0
    s_waitcnt lgkmcnt(0)
    v_mfma_f32_32x32x8_f16 a[0:15], v[4:5], v[4:5], a[0:15]
    v_mfma_f32_32x32x8_f16 a[0:15], v[4:5], v[4:5], a[0:15]
    s_cbranch_scc1 again
    s_endpgm";

#[test]
fn in_a_loop_the_cover_is_that_of_a_later_trip() {
    let wait = marked("gfx942", PIPELINED);
    assert_eq!(wait.waits_for, Some(vec![1, 2]), "the load of the trip before is among them");
    assert_eq!(wait.cover, Some(Cover { instructions: 7, cycles: 64 }));
}

#[test]
fn a_loop_has_its_mix_and_its_least_covered_wait_first() {
    let cost = kernel("gfx942", PIPELINED);
    let [only] = &cost.loops[..] else { panic!("{:?}", cost.loops) };
    assert_eq!((only.first_line, only.last_line, only.depth), (2, 8, 1));
    assert_eq!(
        only.mix,
        [(Unit::Matrix, 2), (Unit::Lds, 1), (Unit::Vmem, 1), (Unit::Wait, 2), (Unit::Branch, 1)]
    );
    assert_eq!(only.waits.iter().map(|&index| cost.lines[index].line).collect::<Vec<_>>(), [5, 3]);
    let nest =
        kernel("gfx942", "outer: s_nop 0\ninner: s_cbranch_scc1 inner\ns_cbranch_scc0 outer\ns_endpgm");
    assert_eq!(nest.loops.iter().map(|it| (it.first_line, it.depth)).collect::<Vec<_>>(), [(1, 1), (2, 2)]);
    let padded = kernel("gfx942", "s_branch body\ns_nop 0\nbody: v_mov_b32 v1, 0\ns_endpgm");
    assert!(padded.loops.is_empty(), "{:?}", padded.loops);
}

#[test]
fn only_a_count_of_zero_completes_a_scalar_load() {
    let text = |count| {
        format!(
            "s_load_dword s4, s[0:1], 0\nds_read_b32 v1, v0\nds_read_b32 v2, v0\ns_waitcnt lgkmcnt({count}) ; here"
        )
    };
    assert_eq!(marked("gfx942", &text(1)).waits_for, Some(vec![2]));
    assert_eq!(marked("gfx942", &text(0)).waits_for, Some(vec![1, 2, 3]));
}
