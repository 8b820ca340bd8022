//! The lessons as a student and a teacher meet them.

use std::collections::BTreeSet;

use wavefence_core::Language;
use wavefence_core::litmus::Verdict::{Allowed, Forbidden};
use wavefence_core::litmus::switches;

use super::library::CLASSICS;
use super::marking::explore;
use super::*;

fn lesson(name: &str) -> Lesson {
    lessons().unwrap().into_iter().find(|it| it.name == name).unwrap()
}

/// The mark of the starting text, after the first match of each pair is replaced.
fn mark(name: &str, replacements: &[(&str, &str)]) -> Result<(), String> {
    let lesson = lesson(name);
    let replace = |text: String, &(from, to): &(&str, &str)| {
        assert!(text.contains(from), "{name} has no {from:?}");
        text.replacen(from, to, 1)
    };
    lesson.mark(&replacements.iter().fold(lesson.exercise.start.clone(), replace))
}

#[test]
fn every_lesson_holds() {
    let lessons = lessons().unwrap();
    assert_eq!(lessons.iter().map(|it| it.name).collect::<BTreeSet<_>>().len(), lessons.len());
    for lesson @ Lesson { name, example, exercise, .. } in &lessons {
        for specimen in [example, exercise] {
            for (mcpu, verdict) in &specimen.claims {
                let found = litmus(&request(&specimen.start, mcpu), None);
                assert_eq!(found.report.diagnostics, [], "{name} on {mcpu}");
                let verdicts = found.exploration.map(|it| (it.verdict, it.language.map(|it| it.verdict)));
                assert_eq!(verdicts, Some((*verdict, specimen.language)), "{name} on {mcpu}");
            }
        }
        assert_eq!(lesson.mark(&exercise.solution), Ok(()), "{name}");
        assert!(lesson.mark(&exercise.start).is_err_and(|it| it.contains("can still happen")), "{name}");
    }
}

#[test]
fn a_lesson_in_ir_runs_on_every_family() {
    for Lesson { name, example, .. } in lessons().unwrap().iter().filter(|it| it.example.is_ir()) {
        for mcpu in ["gfx600", "gfx803", "gfx90a", "gfx950", "gfx1010", "gfx1100", "gfx1200", "gfx1250"] {
            let found = explore(&example.start, mcpu).unwrap_or_else(|why| panic!("{name}: {why}"));
            assert!(found.limit.is_none() && !found.is_compiler_bug, "{name} on {mcpu}");
        }
    }
}

const STILL: &str = "can still happen";
const OTHER_MEANS: &str = "by other means";
const INVALIDATE: &str = "  buffer_gl0_inv\n";
const WAIT_FOR_WRITE_BACK: (&str, &str) = ("wbl2 sc1\n", "wbl2 sc1\n  s_waitcnt vmcnt(0)\n");
const SECOND_WRITE: &str = "  ds_write_b32 v0, v2\n";
const FIRST_READ: &str = "  ds_read_b32 v1, v0\n";
const STORE_OF_COUNT: &str =
    "store atomic i32 %new, ptr addrspace(1) %count syncscope(\"agent\") monotonic, align 4";
/// It is right while only one other addition can come between.
const SWAP_OR_STORE: &str = "%swap = cmpxchg ptr addrspace(1) %count, i32 %old, i32 %new monotonic monotonic
    %done = extractvalue { i32, i1 } %swap, 1\nbr i1 %done, label %end, label %again\nagain:
    %found = extractvalue { i32, i1 } %swap, 0\n%more = add i32 %found, 1
    store atomic i32 %more, ptr addrspace(1) %count monotonic, align 4\nbr label %end\nend:";

#[test]
fn wrong_answers_are_refused() {
    let cases: &[(_, &[_], _)] = &[
        ("counters", &[("v3, v2", "v3, 7")], "only for these initial values"),
        ("counters", &[("lgkmcnt(0)", "vmcnt(1)")], STILL),
        ("counters", &[("lgkmcnt", "nocnt")], "does not run"),
        ("counters", &[("%x=7", "%x=0")], "leave them"),
        ("order", &[("s6, s4", "s6, 1")], "only for these initial values"),
        ("order", &[("s_load_dword s5, s[2:3], 0", ""), ("lgkmcnt(1)", "lgkmcnt(0)")], OTHER_MEANS),
        ("order", &[("vmcnt(1) lgkmcnt(1)", "lgkmcnt(0)")], STILL),
        ("loops", &[("s_endpgm", "v_mov_b32 v5, 11")], "only for these initial values"),
        ("barriers", &[("s_barrier", "s_barrier\ns_waitcnt lgkmcnt(0)")], STILL),
        (
            "barriers",
            &[("s_waitcnt lgkmcnt(0)", ""), ("s_barrier", "s_waitcnt 0\ns_barrier")],
            "reads reader.v1",
        ),
        ("barriers", &[("ds_read_b32 v1, v0", "v_mov_b32 v1, 1")], OTHER_MEANS),
        ("message-passing", &[("store atomic i32 1", "store atomic i32 0")], "its job"),
        ("message-passing", &[("monotonic", "release")], STILL),
        ("message-passing", &[("i32 %value, 1", "i32 1, 1")], "its job"),
        ("scopes", &[("workgroup=1", "workgroup=0")], "leave them"),
        ("scopes", &[("\"workgroup\"", "\"agent\"")], STILL),
        ("caches", &[(INVALIDATE, "buffer_gl0_inv\nbuffer_gl1_inv\n")], STILL),
        ("caches", &[(INVALIDATE, "")], STILL),
        ("caches", &[(INVALIDATE, "buffer_gl1_inv\n")], STILL),
        ("caches", &[("reader:\n", "reader:\nbuffer_gl1_inv\n")], STILL),
        ("caches", &[(INVALIDATE, ""), ("v6, v[0:1], off", "v6, v[0:1], off glc dlc")], OTHER_MEANS),
        (
            "sequential-consistency",
            &[("acquire", "seq_cst"), ("acquire", "seq_cst")],
            "the language does not",
        ),
        ("atomic-loops", &[("i32 1 sync", "i32 2 sync"), (STORE_OF_COUNT, "")], OTHER_MEANS),
        (
            "atomic-loops",
            &[(STORE_OF_COUNT, "atomicrmw add ptr addrspace(1) %count, i32 2 monotonic")],
            "its job",
        ),
        ("atomic-loops", &[(STORE_OF_COUNT, SWAP_OR_STORE)], "one more takes part"),
        (
            "atomic-loops",
            &[(
                STORE_OF_COUNT,
                "atomicrmw add ptr addrspace(1) %count, i32 1 syncscope(\"workgroup\") monotonic",
            )],
            "the language does not",
        ),
        (
            "atomic-loops",
            &[(STORE_OF_COUNT, "atomicrmw xchg ptr addrspace(1) %count, i32 %new seq_cst")],
            STILL,
        ),
        ("double-buffering", &[("ds_load_b32 v7, v5", "v_mov_b32 v7, 2")], "only for these initial values"),
        ("double-buffering", &[("s_wait_loadcnt 0", "s_wait_asynccnt 1")], STILL),
        ("a-compiler-bug", &[WAIT_FOR_WRITE_BACK, ("buffer_inv sc1", "")], STILL),
        ("a-compiler-bug", &[("v[0:1], v4, off", "v[0:1], v4, off sc1")], OTHER_MEANS),
        ("a-missing-barrier", &[("  ds_read", "s_barrier\nds_read")], STILL),
        (
            "a-missing-barrier",
            &[("v2\n  s_wait", "v2\ns_barrier\ns_wait"), ("v2\n  s_wait", "v2\ns_barrier\ns_wait")],
            STILL,
        ),
        ("reusing-a-buffer", &[(SECOND_WRITE, "s_barrier\nds_write_b32 v0, v2\n")], STILL),
        (
            "reusing-a-buffer",
            &[
                (SECOND_WRITE, "s_barrier\nds_write_b32 v0, v2\n"),
                (FIRST_READ, "ds_read_b32 v1, v0\ns_barrier\n"),
            ],
            STILL,
        ),
        (
            "reusing-a-buffer",
            &[
                ("s_barrier\n  s_endpgm", "s_endpgm"),
                (SECOND_WRITE, "s_barrier\nds_write_b32 v0, v2\n"),
                ("  ds_read_b32 v2", "s_barrier\nds_read_b32 v2"),
            ],
            "as many barriers",
        ),
        ("polling-a-flag", &[("off sc0", "off sc0 nt")], STILL),
        ("polling-a-flag", &[("off sc0", "off")], STILL),
        ("polling-a-flag", &[("off sc0", "off nt")], STILL),
        ("polling-a-flag", &[("v_or_b32 v6, v4, v5", "v_mov_b32 v6, v5")], OTHER_MEANS),
    ];
    let marked = cases.iter().map(|case| (case, mark(case.0, case.1)));
    let missed: Vec<_> =
        marked.filter(|((.., words), mark)| !mark.as_ref().is_err_and(|it| it.contains(words))).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn right_answers_need_not_be_the_solution() {
    let swap_loop =
        "br label %try\ntry:\n%seen = phi i32 [ %old, %0 ], [ %found, %try ]\n%more = add i32 %seen, 1
        %swap = cmpxchg ptr addrspace(1) %count, i32 %seen, i32 %more monotonic monotonic
        %found = extractvalue { i32, i1 } %swap, 0\n%done = extractvalue { i32, i1 } %swap, 1
        br i1 %done, label %end, label %try\nend:";
    let cases: &[(_, &[_])] = &[
        (
            "counters",
            &[("s_waitcnt lgkmcnt(0)", "s_waitcnt 0 /* all */ ; of them"), ("v3, v2", "v3,v2 // a copy")],
        ),
        ("order", &[("vmcnt(1) lgkmcnt(1)", "vmcnt(0)\r\n\ts_waitcnt lgkmcnt(0)")]),
        ("loops", &[(".Ltrip:", ".Ltrip: s_waitcnt vmcnt(0)")]),
        (
            "message-passing",
            &[("  store atomic", "fence release\nstore atomic"), ("  %value", "fence seq_cst\n%value")],
        ),
        ("scopes", &[(" syncscope(\"workgroup\")", ""), (" syncscope(\"workgroup\")", "")]),
        ("atomic-loops", &[(STORE_OF_COUNT, swap_loop)]),
        (
            "atomic-loops",
            &[
                (STORE_OF_COUNT, "atomicrmw sub ptr addrspace(1) %count, i32 -1 seq_cst ret void }\n;"),
                (";\n  ret void\n}", ""),
            ],
        ),
        ("polling-a-flag", &[("off sc0", "off sc0 sc1")]),
    ];
    for (name, replacements) in cases {
        assert_eq!(mark(name, replacements), Ok(()), "{name}");
    }
}

#[test]
fn a_solution_needs_each_of_its_lines() {
    let mut spare = Vec::new();
    for lesson in lessons().unwrap() {
        let lines: Vec<_> = lesson.exercise.solution.lines().collect();
        for at in (0..lines.len()).filter(|&at| lines[at].starts_with("  ")) {
            if lesson.mark(&[&lines[..at], &lines[at + 1..]].concat().join("\n")).is_ok() {
                spare.push((lesson.name, lines[at + 1].trim().to_owned()));
            }
        }
    }
    // The wait before it: on gfx942 a write-back stays behind the wave's earlier stores.
    assert_eq!(spare, [("a-compiler-bug", "buffer_wbl2 sc1".into())]);
}

#[test]
fn an_answer_that_was_saved_with_a_warming_load_keeps_its_mark() {
    let answer = r#"; thread: writer workgroup=0
; thread: reader workgroup=1
; exists: reader.1 == 1 && reader.2 == 0

define void @writer(ptr addrspace(1) %data, ptr addrspace(1) %flag) {
  store i32 1, ptr addrspace(1) %data
  store atomic i32 1, ptr addrspace(1) %flag syncscope("agent") release, align 4
  ret void
}

define [3 x i32] @reader(ptr addrspace(1) %data, ptr addrspace(1) %flag) {
  %warm = load i32, ptr addrspace(1) %data
  %seen = load atomic i32, ptr addrspace(1) %flag syncscope("agent") acquire, align 4
  %value = load i32, ptr addrspace(1) %data
  %out0 = insertvalue [3 x i32] poison, i32 %warm, 0
  %out1 = insertvalue [3 x i32] %out0, i32 %seen, 1
  %out2 = insertvalue [3 x i32] %out1, i32 %value, 2
  ret [3 x i32] %out2
}
"#;
    for name in ["message-passing", "scopes"] {
        assert_eq!(lesson(name).mark(answer), Ok(()));
        assert!(lesson(name).mark(&answer.replace("acquire", "monotonic")).unwrap_err().contains(STILL));
    }
    let warm = ("reader:\n", "reader:\n  global_load_dword v4, v[0:1], off\n");
    assert_eq!(mark("caches", &[warm, (INVALIDATE, "buffer_gl1_inv\nbuffer_gl0_inv\n")]), Ok(()));
    for wrong in ["", "buffer_gl0_inv\nbuffer_gl1_inv\n"] {
        assert!(mark("caches", &[warm, (INVALIDATE, wrong)]).unwrap_err().contains(STILL));
    }
}

#[test]
fn the_first_trace_shows_what_its_lesson_says() {
    let cases: &[(_, &[_])] = &[
        (
            "counters",
            &["passes its wait, with a load of %x still in flight", "uses v2 before", "reads %x = 7"],
        ),
        (
            "order",
            &[
                "gets the result of a scalar load of %b",
                "a scalar load of %a still in flight",
                "uses s4",
                "reads %a = 1",
            ],
        ),
        ("loops", &["issues a load of %b", "uses v4 before a load of %b", "reads %b"]),
        ("barriers", &["reaches the barrier, with a store of 1 to %tile still in flight", "reads %tile = 0"]),
        ("caches", &["reads %flag = 1", "invalidates L1", "invalidates L0", "reads %data = 1"]),
        ("sequential-consistency", &["issues a store of 1 to %x", "reads %x = 0", "writes %x = 1"]),
        (
            "atomic-loops",
            &[
                "reads %sum = 0.0",
                "reads %sum = 0.0",
                "from 0.0 to 1.0",
                "fails to swap %sum: it expects 0.0, and finds 1.0",
                "from 1.0 to 2.0",
            ],
        ),
        ("double-buffering", &["with a copy of %tile1 to %pong still in flight", "reads %pong = 0"]),
        (
            "a-compiler-bug",
            &[
                "writes %flag = 1",
                "reads %data = 0 from Memory, while the newer value is still dirty in L2 of writer",
            ],
        ),
        ("reusing-a-buffer", &["writes %buffer = 2", "reads %buffer = 2", "reads %buffer = 2"]),
        ("polling-a-flag", &["writes %flag = 1 to Memory", "reads %late = 1", "a stale copy"]),
    ];
    let check = |name: &str, specimen: &Specimen, expected: &[&str]| {
        let found = explore(&specimen.start, &specimen.claims[0].0).unwrap();
        let told: Vec<_> = found.outcomes[first_outcome(&found)].trace.iter().map(|it| &it.text).collect();
        let mut rest = told.iter();
        assert!(expected.iter().all(|words| rest.any(|it| it.contains(words))), "{name}: {told:#?}");
    };
    cases.iter().for_each(|(name, expected)| check(name, &lesson(name).example, expected));
    check(
        "caches",
        &lesson("caches").exercise,
        &["invalidates L0", "fetches %data = 0 from L1", "a stale copy"],
    );
}

#[test]
fn each_classic_test_has_its_textbook_verdict_and_no_race() {
    let languages =
        [Forbidden, Allowed, Allowed, Forbidden, Allowed, Forbidden, Forbidden, Allowed, Forbidden];
    assert_eq!(languages.len(), CLASSICS.len());
    for (classic, verdict) in CLASSICS.iter().zip(languages) {
        let Litmus { report, exploration } = litmus(&classic.request(), None);
        assert_eq!(report.diagnostics, [], "{}", classic.name);
        let Exploration { language, limit, is_compiler_bug, .. } = exploration.unwrap();
        let language = language.unwrap();
        assert_eq!(
            (language.verdict, language.races, limit, is_compiler_bug),
            (verdict, vec![], None, false),
            "{}",
            classic.name
        );
    }
}

#[test]
fn of_many_outcomes_those_asked_about_are_kept() {
    let mut found = explore(&lesson("counters").example.start, "gfx900").unwrap();
    let outcome = |value| Outcome {
        values: vec![Some(value)],
        meets_condition: value == 1400,
        trace: Vec::new(),
        ..found.outcomes[0].clone()
    };
    let more: Vec<_> = (10..1510).map(outcome).collect();
    found.outcomes.extend(more);
    assert_eq!(shorten(&mut found), 1500 - MOST_LISTED);
    assert_eq!(found.outcomes[1].values, [Some(1400)]);
    assert_eq!(found.outcomes.iter().filter(|it| !it.trace.is_empty()).count(), 2);
}

/// As a click on the first switch does.
fn click_switch(desk: &mut Desk) {
    let report = litmus(desk.request(), None).report;
    desk.compile(report.listing.unwrap().text, report.target.unwrap());
    desk.edit(switches(&desk.request().source).remove(0).edit);
}

#[test]
fn no_button_loses_an_answer() {
    let Specimen { start, solution, .. } = lesson("scopes").exercise;
    let (mine, later) = (format!("{start}; mine"), format!("{start}; later"));
    let mut desk = Desk::for_exercise(request(&start, "gfx942"));
    desk.resume(Some("of another release"), Some(mine.clone()));
    desk.show_solution(&solution);
    click_switch(&mut desk);
    desk.back_to_ir();
    assert_eq!((&desk.request().source, desk.answer(), desk.shows_answer()), (&solution, &*mine, false));
    desk.hide_solution();
    assert_eq!((&desk.request().source, desk.shows_answer()), (&mine, true));

    desk.start_again();
    desk.start_again();
    assert!(desk.is_at_start());
    desk.set_text(later.clone());
    desk.start_again();
    for expected in [&later, &mine, &later, &mine] {
        desk.restore();
        assert_eq!(desk.answer(), expected);
    }

    click_switch(&mut desk);
    desk.set_text(desk.request().source.replace("workgroup=1", "workgroup=0"));
    assert_eq!((desk.answer(), desk.shows_answer()), (&*mine, false));
    desk.set_text(solution.clone());
    assert_eq!((desk.answer(), desk.shows_answer(), desk.ir()), (&*solution, true, None));
    desk.restore();
    assert_eq!(desk.answer(), mine);
}

#[test]
fn every_text_that_a_button_replaced_can_be_restored() {
    let exercise = lesson("scopes").exercise;
    let assembly = litmus(&exercise.request(), None).report.listing.unwrap().text;
    for open in [Desk::new, Desk::for_exercise] {
        for seed in 0..40 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut desk, mut typed) = (open(exercise.request()), BTreeSet::new());
            for turn in 0..25 {
                let text = desk.request().source.clone();
                match random.u8(0..9) {
                    0 | 1 if !desk.shows_solution() => {
                        desk.set_text(format!("{text}; note {turn}.\n"));
                        typed.insert(format!("; note {turn}."));
                    }
                    2 if desk.request().language() == Language::Ir => {
                        desk.compile(assembly.clone(), desk.request().options.target.clone())
                    }
                    3 => desk.back_to_ir(),
                    4 => desk.start_again(),
                    5 => desk.restore(),
                    6 => desk.show_solution(&exercise.solution),
                    7 => desk.set_target(request("", ["gfx900", "gfx942"][turn % 2]).options.target),
                    _ => {
                        let (json, answer) = (desk.to_json(), desk.answer().to_owned());
                        desk = open(exercise.request());
                        desk.resume(Some(&json), Some(answer));
                    }
                }
            }
            desk.hide_solution();
            for _ in 0..25 {
                typed.retain(|it| !desk.request().source.contains(it) && !desk.answer().contains(it));
                desk.restore();
            }
            assert!(typed.is_empty(), "seed {seed} lost {typed:?}");
        }
    }
}

#[test]
fn only_its_own_assembly_leads_back_to_the_ir() {
    let mut desk = Desk::new(CLASSICS[0].request());
    click_switch(&mut desk);
    let assembly = desk.request().source.clone();
    for other in [CLASSICS[1].text, &lesson("counters").example.start] {
        desk.set_text(other.into());
        assert_eq!(desk.ir(), None);
    }
    desk.set_text(assembly);
    assert_eq!(desk.ir(), Some(CLASSICS[0].text));
    desk.set_target(request("", "gfx1100").options.target);
    assert_eq!(desk.request(), &request(CLASSICS[0].text, "gfx1100"));
}

#[test]
fn a_faulty_lesson_is_named_and_html_stays_text() {
    assert!(Lesson::parse("a", "# A\n## Predict\n## Exercise\n").unwrap_err().contains("headings"));
    assert!(Lesson::parse("a", "# A\n```test gfx900\n```\n").unwrap_err().contains("no claim"));
    assert!(Lesson::parse("a", "# A\n```test change=all\n```\n").unwrap_err().contains("no change"));
    assert_eq!(to_html("a <b>"), "<p>a &lt;b&gt;</p>\n");
}
