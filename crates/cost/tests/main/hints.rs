use std::collections::BTreeMap;

use wavefence_core::{Finding, FindingKind, apply, check};
use wavefence_testkit::waits::{expect, fixed_pedantically, request};

const WORK: &str =
    "v_mul_f32 v10, v10, v10\nv_mul_f32 v11, v11, v11\nv_mul_f32 v12, v12, v12\nv_mul_f32 v13, v13, v13";

fn findings(target: &str, text: &str, hints: bool) -> Vec<Finding> {
    let mut request = request(target, text);
    (request.options.hints, request.options.pedantic, request.options.group_size) =
        (hints, true, Some([64, 1, 1]));
    let report = check(&request);
    assert!(!report.has_errors(), "{:#?}\n{text}", report.diagnostics);
    report.findings
}

#[test]
fn a_wait_sinks_with_its_consumers_and_no_further_than_they_allow() {
    let text = |note, last: &str| {
        format!(
            "ds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0) ;= {note}\nv_add_f32 v2, v1, v1 ; use\n{}\ns_endpgm\n",
            WORK.replace("v13, v13, v13", last)
        )
    };
    expect(&["gfx942"], &text("sink", "v13, v13, v13"));
    expect(&["gfx942"], &text("keep", "v13, v2, v13"));
    let text = text("sink", "v13, v13, v13");
    let moved = apply(&text, &findings("gfx942", &text, true)[0].edits);
    assert_eq!(
        moved,
        format!(
            "ds_read_b32 v1, v0\n{WORK}\ns_waitcnt lgkmcnt(0) ;= sink\nv_add_f32 v2, v1, v1 ; use\ns_endpgm\n"
        )
    );
}

#[test]
fn a_load_rises_unless_that_reorders_memory_or_takes_a_wait_state() {
    let text = |before, load, note| {
        format!("{before}\n{WORK}\n{load} ;= {note}\ns_waitcnt vmcnt(0)\nv_mov_b32 v2, v1\ns_endpgm\n")
    };
    let load = "global_load_dword v1, v0, s[0:1]";
    expect(&["gfx942"], &text("v_mov_b32 v0, 0", load, "hoist"));
    expect(&["gfx942"], &text("v_mov_b32 v0, 0", "global_load_dword v1, v0, s[0:1] sc1", "keep"));
    expect(&["gfx942"], &text("v_readfirstlane_b32 s0, v0\nv_mov_b32 v9, 0", load, "keep"));
}

#[test]
fn a_load_passes_only_lds_accesses_that_were_followed() {
    let text = "v_lshlrev_b32 v3, 2, v0\nds_read_b32 v4, v3\nds_read_b32 v5, v3 offset:256\ns_waitcnt lgkmcnt(0)
        v_add_f32 v4, v4, v5\nglobal_load_dword v1, v3, s[0:1]\ns_waitcnt vmcnt(0)\nv_mov_b32 v2, v1\ns_endpgm\n";
    let hint = findings("gfx942", text, true).remove(0);
    assert_eq!((hint.kind, hint.help.as_deref()), (FindingKind::LateLoad, Some("move line 6 before line 2")));
    expect(&["gfx942"], &format!("{text};= keep"));
}

#[test]
fn a_repeated_wait_stays_where_it_may_order_the_store() {
    let text = |note, end| {
        format!(
            "global_load_dword v1, v0, s[0:1]\ns_cbranch_execz skip\ns_waitcnt vmcnt(0)\nglobal_store_dword v0, v1, s[2:3]
            skip: s_waitcnt vmcnt(0) ;= {note}\nglobal_store_dword v0, v1, s[4:5]\n{end}\ns_endpgm\n"
        )
    };
    expect(&["gfx942"], &text("repeat", ""));
    expect(&["gfx942"], &text("repeat", "s_waitcnt vmcnt(0)\ns_barrier"));
    expect(&["gfx942"], &text("keep", "s_barrier"));
    expect(&["gfx90a"], &text("keep", ""));
}

/// Loads, stores, arithmetic with hazards, and branches, with no waits.
fn random_code(rng: &mut fastrand::Rng, target: &str) -> String {
    let mut text = String::from("v_lshlrev_b32 v0, 2, v0\n");
    let mut open = None;
    for number in 0..120 {
        let [a, b, c] = [(); 3].map(|()| rng.u32(1..40));
        let line = match rng.u32(..24) {
            0 | 1 => format!("global_load_dword v{a}, v0, s[0:1]"),
            2 => format!("ds_read_b32 v{a}, v0"),
            3 => format!("ds_write_b32 v0, v{a}"),
            4 => format!("global_store_dword v0, v{a}, s[2:3]"),
            5 => format!("v_readfirstlane_b32 s{}, v{a}", rng.u32(..6)),
            6 => format!("v_exp_f32 v{a}, v{b}"),
            7 if target == "gfx942" => format!("v_mfma_f32_4x4x1_16b_f32 v[40:43], v{a}, v{b}, v[40:43]"),
            8 => format!("v_mov_b32 v{a}, v{}", rng.u32(40..44)),
            9 => match open.take() {
                Some(label) => format!("L{label}:"),
                None => format!("s_cbranch_execz L{}", open.insert(number)),
            },
            _ => format!("v_add_f32 v{a}, v{b}, v{c}"),
        };
        text += &(line + "\n");
    }
    text + &open.map(|label| format!("L{label}:\n")).unwrap_or_default() + "s_endpgm\n"
}

#[test]
fn following_a_hint_never_adds_a_finding() {
    let mut followed = BTreeMap::<&str, u32>::new();
    for (target, seed) in ["gfx942", "gfx1030", "gfx1100", "gfx1200"]
        .into_iter()
        .flat_map(|it| (0..10).map(move |seed| (it, seed)))
    {
        let mut text = fixed_pedantically(target, &random_code(&mut fastrand::Rng::with_seed(seed), target));
        if seed % 2 == 0 {
            text = text.replace("cnt(1)", "cnt(0)").replace("cnt(2)", "cnt(0)");
        }
        let text = if target == "gfx942" && seed < 5 {
            text.replace("s_endpgm", "global_load_dword v50, v0, s[8:9]\ns_cbranch_execz end\ns_waitcnt vmcnt(0)\nglobal_store_dword v0, v50, s[8:9]\nend: s_waitcnt vmcnt(0)\nv_mov_b32 v51, v50\ns_endpgm")
        } else {
            text
        };
        let before = findings(target, &text, false).len();
        for hint in
            findings(target, &text, true).iter().filter(|it| it.kind.is_hint() && !it.edits.is_empty())
        {
            let changed = apply(&text, &hint.edits);
            let after = findings(target, &changed, false);
            assert!(after.len() <= before, "{target}, seed {seed}: {hint:#?}\n{changed}\n{after:#?}");
            *followed.entry(hint.kind.name()).or_default() += 1;
        }
    }
    for kind in ["strict-wait", "early-wait", "late-load", "repeated-wait"] {
        assert!(followed.get(kind) >= Some(&2), "{followed:?}");
    }
}
