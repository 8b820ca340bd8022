//! What `fix` does about races, and about sound pipelines.

use wavefence_core::FixOptions;
use wavefence_testkit::waits::{fixed, fixed_with};

use crate::copies::pipeline;
use crate::races::WORDS;
use crate::{expect, kernel};

/// The statements of a text, on one line.
fn statements(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" | ")
}

#[test]
fn a_sound_pipeline_is_left_alone_and_a_loose_count_is_tightened() {
    let sound = pipeline("vmcnt(1)", "s_barrier", "", "s_barrier");
    assert_eq!(fixed("gfx950", &sound), sound);
    assert_eq!(fixed("gfx950", &pipeline("vmcnt(5)", "s_barrier", "", "s_barrier")), sound);
}

#[test]
fn a_barrier_comes_with_its_loosest_wait() {
    let text = kernel(
        128,
        &format!("{WORDS}ds_write_b32 v1, v0\n ds_write_b32 v1, v0 offset:512\n ds_read_b32 v3, v2"),
    );
    for (target, added) in [
        ("gfx942", "s_waitcnt lgkmcnt(1) | s_barrier"),
        ("gfx1200", "s_wait_dscnt 0x1 | s_barrier_signal -1 | s_barrier_wait -1"),
    ] {
        let result = statements(&fixed(target, &text));
        assert!(result.contains(&format!("offset:512 | {added} | ds_read_b32")), "{result}");
    }
}

#[test]
fn a_barrier_stays_out_of_code_that_some_wave_skips() {
    let guarded = "v_cmp_gt_u32 vcc, 8, v0\n s_and_saveexec_b64 s[4:5], vcc\n s_cbranch_execz end\n";
    let text = kernel(128, &format!("{WORDS}ds_write_b32 v1, v0\n {guarded} ds_read_b32 v3, v2\nend:"));
    let result = statements(&fixed("gfx942", &text));
    assert!(result.contains("s_barrier | s_cbranch_execz end"), "{result}");

    let guarded = guarded.replace("8, v0", "v6, v0");
    let text = kernel(
        256,
        &format!(
            "{WORDS}v_mov_b32 v6, 128\n {guarded} ds_write_b32 v1, v0\n ds_read_b32 v3, v2 ;= race\nend:"
        ),
    );
    assert!(
        expect("gfx942", &text).findings[0]
            .help
            .as_ref()
            .is_some_and(|help| help.contains("adds no barrier"))
    );
    assert_eq!(fixed_with("gfx942", &text, FixOptions::default()), text);
}

#[test]
fn a_loop_with_no_barriers_gets_the_two_that_it_needs() {
    let result = fixed("gfx950", &pipeline("vmcnt(1)", "", "", ""));
    assert_eq!(result.matches("s_barrier").count(), 2, "{result}");
}
