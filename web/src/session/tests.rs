//! The worker as the page drives it: an assumed target, and the results that stand in while a text has a typo.

use wavefence_core::{Options, TargetOptions};

use super::*;
use crate::comparing::{Page, PageQuery};
use wavefence_ide::targeting::Survey;

const RACE: &str = "k:\n  global_load_dword v1, v[2:3], off\n  v_add_f32 v0, v1, v1\n  s_endpgm\n";
/// gfx942 needs a wait state here, and gfx90a does not.
const TRANSCENDENTAL: &str = "k:\n  v_exp_f32 v1, v0\n  v_add_f32 v2, v1, v1\n  s_endpgm\n";
const TWO: &str = "define void @f() {\n  fence acquire\n  ret void\n}\ndefine void @g() {\n  fence release\n  ret void\n}\n";

fn target(mcpu: &str) -> TargetOptions {
    TargetOptions { mcpu: Some(mcpu.into()), ..TargetOptions::default() }
}

fn whole(text: &str) -> LineChange {
    line_changes::replacement(text).remove(0)
}

impl Session {
    fn send(
        &mut self,
        text: &str,
        targets: Option<(TargetOptions, Option<TargetOptions>)>,
        is_new: bool,
    ) -> Outcome {
        let (chosen, assumed) = targets.unzip();
        let options = chosen.map(|target| Options { target, ..Options::default() });
        let query = Query::Analyze {
            change: Some(whole(text)),
            options,
            assumed: assumed.flatten(),
            stage: None,
            is_new,
        };
        let Reply::Analyzed { outcome, .. } = self.answer(query) else { panic!("no analysis") };
        *outcome
    }

    fn paste(&mut self, text: &str) -> Outcome {
        self.send(text, Some((TargetOptions::default(), Some(target("gfx942")))), true)
    }

    fn retype(&mut self, text: &str) -> Outcome {
        self.send(text, None, false)
    }

    fn survey(&mut self) -> Survey {
        loop {
            if let Reply::Surveyed(Some(survey)) = self.answer(Query::Survey) {
                return survey;
            }
        }
    }

    fn side_by_side(&mut self) -> Page {
        let query =
            PageQuery { targets: vec![target("gfx1200")], only_differences: false, line: None, page: None };
        let Reply::Paged(page) = self.answer(Query::SideBySide(query)) else { panic!("no page") };
        page
    }

    fn all_targets(&mut self, line: u32) -> (String, bool) {
        let Reply::Compared { comparison, is_stale } = self.answer(Query::Compare(Some(line))) else {
            panic!("no table")
        };
        (comparison.unwrap().operation, is_stale)
    }
}

fn used(outcome: Outcome) -> (Option<String>, bool) {
    (outcome.target.and_then(|target| target.mcpu), outcome.is_assumed)
}

#[test]
fn a_target_is_assumed_only_while_the_text_is_silent_and_fits() {
    let mut session = Session::default();
    let named = |mcpu| format!(".amdgcn_target \"amdgcn-amd-amdhsa--{mcpu}\"\n{RACE}");
    assert!(session.paste(RACE).summary.ends_with(ASSUMED));
    assert_eq!(used(session.retype(&format!("{RACE}; more"))), (Some("gfx942".into()), true));
    assert_eq!(used(session.retype(&named("gfx1030"))), (Some("gfx1030".into()), false));
    assert_eq!(used(session.retype(RACE)), (None, false));
    assert_eq!(used(session.paste(&named("gfx9999"))), (None, false));
    assert_eq!(used(session.paste("s_wait_loadcnt 0\n")), (None, false));
    assert_eq!(used(session.paste(TWO)), (Some("gfx942".into()), true));
}

#[test]
fn a_long_text_gets_the_target_that_a_short_one_does() {
    let padding = "; Past some length, the assumed target is tried first.\n".repeat(2000);
    let run_line = format!("; RUN: llvm-mc -mcpu=gfx1030 %s\n{RACE}");
    for text in [RACE, "s_wait_loadcnt 0\n", "nonsense\n", &run_line, TWO] {
        let [short, long] =
            ["", &padding].map(|more| used(Session::default().paste(&format!("{text}{more}"))));
        assert_eq!(short, long, "{text}");
    }
}

#[test]
fn the_second_text_of_a_diff_can_name_the_target() {
    let mut session = Session::default();
    session.paste(RACE);
    for (directive, mcpu) in [("", "gfx942"), (".amdgcn_target \"amdgcn-amd-amdhsa--gfx1030\"\n", "gfx1030")]
    {
        let Reply::Diffed(view) = session.answer(Query::Diff(whole(&format!("{directive}{RACE}")))) else {
            panic!()
        };
        assert_eq!(
            (view.diff.target.unwrap().mcpu.as_deref(), view.is_assumed),
            (Some(mcpu), directive.is_empty())
        );
    }
}

#[test]
fn a_survey_groups_the_processors_by_their_verdict() {
    let mut session = Session::default();
    let padding = "; A long text takes several steps.\n".repeat(1000);
    session.paste(&format!("{padding}{TRANSCENDENTAL}"));
    let groups = session.survey().groups;
    let verdict = |mcpu: &str| {
        &*groups.iter().find(|it| it.targets.iter().any(|it| it.mcpu.as_deref() == Some(mcpu))).unwrap().words
    };
    assert_eq!([verdict("gfx90a"), verdict("gfx942")], ["No finding", "1 fault"]);
    session.retype(RACE);
    assert_eq!(session.survey().groups.iter().map(|group| &*group.words).collect::<Vec<_>>(), ["1 fault"]);
    assert_eq!(used(session.retype(RACE)), (Some("gfx942".into()), true));
}

#[test]
fn a_typo_keeps_the_last_result_in_every_view() {
    // An error that was there all along changes nothing.
    for rest in ["", "define void @h() {\n  nonsense\n}\n"] {
        let (mut session, good) = (Session::default(), format!("{TWO}{rest}"));
        let state = session.paste(&good).output;
        let (shown, page) = (session.shown.clone(), session.side_by_side());
        let typo = good.replace("  fence acquire", "\n\n\n\n  fence acquir");
        assert_eq!((session.retype(&typo).output, &session.shown), (OutputState::Stale, &shown));
        assert_eq!(session.side_by_side(), Page { is_stale: true, ..page });
        assert_eq!(session.all_targets(6), ("fence acquire".into(), true));

        let outcome = session.send(&typo, Some((target("gfx1200"), None)), false);
        assert_eq!(outcome.output, OutputState::Stale);
        assert!(session.shown.as_mut().unwrap().text().contains("global_inv"), "{:?}", session.shown);

        assert_eq!(session.retype(&good).output, state);
        assert_eq!((session.side_by_side().is_stale, session.all_targets(2).1), (false, false));
        assert_eq!(session.paste(&typo).output, OutputState::Partial);
    }
}

/// The text of the example with a missing barrier, in a session whose every look at the clock ends a slice.
fn transpose() -> (Session, Outcome, String) {
    thread_local!(static NOW: std::cell::Cell<f64> = const { std::cell::Cell::new(0.0) });
    let mut session = Session { clock: Some(|| NOW.replace(NOW.get() + 10.0)), ..Session::default() };
    let text = include_str!("../../examples/transpose.s");
    let options = Options { target: target("gfx942"), group_size: Some([256, 1, 1]), ..Options::default() };
    let change = Some(whole(text));
    let query = Query::Analyze { change, options: Some(options), assumed: None, stage: None, is_new: true };
    let Reply::Analyzed { outcome, .. } = session.answer(query) else { panic!("no analysis") };
    (session, *outcome, text.into())
}

impl Session {
    fn follow_to_the_end(&mut self) -> Outcome {
        loop {
            match self.answer(Query::Follow) {
                Reply::Analyzed { outcome, .. } => return *outcome,
                reply => assert!(matches!(reply, Reply::Following(Lds::Pending))),
            }
        }
    }
}

#[test]
fn the_workgroup_is_followed_after_the_first_answer_and_an_edit_cancels_that() {
    let (mut session, first, text) = transpose();
    assert_eq!((first.lds, first.problems.len(), first.summary.contains("Clean")), (Lds::Pending, 0, false));
    assert!(matches!(session.answer(Query::Follow), Reply::Following(Lds::Pending)));
    let cured = text.replace("  ds_write", "  s_barrier\n  ds_write");
    assert_eq!(session.retype(&cured).lds, Lds::Pending);
    assert!(session.follow_to_the_end().summary.starts_with("Clean"));
    assert_eq!(session.retype(RACE).lds, Lds::Unused);
    assert!(matches!(session.answer(Query::Follow), Reply::Following(Lds::Unused)));
}

#[test]
fn a_quick_analysis_of_the_workgroup_goes_into_the_answer_to_the_next_key() {
    let (mut session, _, text) = transpose();
    session.clock = None;
    assert!(session.follow_to_the_end().can_fix_all);
    let outcome = session.retype(&format!("\n{text}"));
    assert_eq!((outcome.lds, outcome.problems[0].at.as_ref().map(|at| at.line)), (Lds::Followed, Some(16)));
}

#[test]
fn an_instruction_that_only_the_first_column_lacks_is_no_typo() {
    let mut session = Session::default();
    session.paste(RACE);
    session.retype(&format!("s_wait_loadcnt 0\n{RACE}"));
    assert!(!session.side_by_side().is_stale);
}
