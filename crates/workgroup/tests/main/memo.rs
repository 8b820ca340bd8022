//! Kernels with the same code are followed once, and no others share an outcome.

use wavefence_machine::Cfg;
use wavefence_testkit::waits::request;
use wavefence_workgroup::{Memo, Options, analyze};

use crate::kernel;
use crate::races::WORDS;

/// Gives how many kernels the memo has followed by now.
#[track_caller]
fn follow(memo: &Memo, mcpu: &str, text: &str, hints: bool) -> usize {
    let request = request(mcpu, text);
    let Some(wavefence_core::Reading::Assembly(read)) = wavefence_core::Reading::of(&request) else {
        panic!()
    };
    let (program, options) = (&read.program, Options { hints, ..Options::default() });
    let cfg = &Cfg::new(program);
    let [kept, fresh] =
        [memo.analyze(program, cfg, options.clone()), analyze(program, cfg, options)].map(|it| {
            let kernel = it.kernels.into_iter().next().unwrap();
            (kernel.shape, kernel.coverage, kernel.races, kernel.missing_waits, kernel.redundant_barriers)
        });
    assert_eq!(kept, fresh, "on {mcpu}:\n{text}");
    memo.count()
}

#[test]
fn only_what_the_analysis_cannot_tell_apart_shares_an_outcome() {
    let body = "ds_write_b32 v1, v0\n s_cbranch_scc1 .La\n s_waitcnt lgkmcnt(0)\n.La:\n s_barrier\n.Lb:\n ds_read_b32 v3, v2";
    let (memo, text) = (&Memo::default(), kernel(128, &format!("{WORDS}{body}")));
    for mcpu in ["gfx900", "gfx906", "gfx908"] {
        assert_eq!(follow(memo, mcpu, &text, false), 1);
    }
    assert_eq!(follow(memo, "gfx906", &text.replace(".La", ".Lother"), false), 1);
    assert_eq!(follow(memo, "gfx906", &text, true), 2);
    assert_eq!(follow(memo, "gfx1030", &text, false), 3);
    let changes = [
        ("256", "512"),
        ("v3, v2", "v3, v1"),
        ("v3, v2", "v3, v2 offset:256"),
        ("scc1 .La", "scc1 .Lb"),
        ("lgkmcnt(0)", "lgkmcnt(1)"),
        ("s_barrier", "s_nop 0"),
        ("[128", "[64"),
        ("4096", "128"),
    ];
    for ((old, new), count) in changes.into_iter().zip(4..) {
        assert_eq!(follow(memo, "gfx906", &text.replace(old, new), false), count, "{new}");
    }
}
