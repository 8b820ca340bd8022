//! The stages that compare. Each is asked for after an analysis, and only while it is shown.

use std::rc::Rc;

use serde::Serialize;
use wavefence_core::diff::{Spot, Verdict};
use wavefence_core::{Severity, TargetOptions};
use wavefence_permalink::Stage;
use wavefence_web::comparing::{DiffView, Page, PageQuery};
use wavefence_web::document::{File, Side};
use wavefence_web::protocol::{Query, Tone};
use yew::NodeRef;

use super::{App, Msg};
use crate::editor::{self, ReadFiles, SecondPane, to_js};

pub enum Action {
    /// Sets the target with this index, or adds one past the last.
    SetTarget(usize, TargetOptions),
    RemoveTarget(usize),
    TurnTo(u32),
    /// Files for the second text.
    Files(ReadFiles),
    Swap,
    CopyAcross,
    /// Makes the compiled IR the first text.
    UseOutput,
    /// Shows these lines of the two texts.
    GoTo(u32, u32),
}

#[derive(Default)]
pub struct Compared {
    /// Absent until the worker has answered, as is `diff`.
    pub page: Option<Rc<Page>>,
    pub diff: Option<Rc<DiffView>>,
    /// Whether the page, or the table of all targets, is of the text as it was before an error was typed.
    pub is_stale: bool,
    pub second_host: NodeRef,
}

/// `Mark` in web/editor/second.ts.
#[derive(Serialize)]
struct Mark<'a> {
    line: u32,
    lines: usize,
    /// What the other text has here, where this one has nothing.
    absent: &'a str,
    label: &'a str,
    class: &'a str,
}

pub fn tone_of(verdict: Verdict) -> Tone {
    match verdict {
        Verdict::Race => Tone::Missing,
        Verdict::MayRace => Tone::Wait,
        Verdict::Unproven => Tone::Warning,
        Verdict::Mended => Tone::Cache,
        Verdict::Stricter | Verdict::Harmless => Tone::Hint,
    }
}

impl App {
    pub fn second(&self) -> &SecondPane {
        self.second.as_ref().expect("it is made with the other panes")
    }

    /// Asks for what the stage shows. A move of the cursor changes no diff.
    pub(super) fn compare(&mut self, is_for_cursor: bool) {
        let stage = self.state.stage();
        self.state.comparison.take_if(|_| stage != Stage::AllTargets);
        self.state.compared.page.take_if(|_| stage != Stage::SideBySide);
        let has_diff = stage == Stage::Diff && self.state.has_second_text();
        if self.state.compared.diff.take_if(|_| !has_diff).is_some() {
            self.second().clear();
        }
        match stage {
            _ if self.state.is_cancelled || self.has_outcome_of_other_text => {}
            Stage::AllTargets => self.engine.ask(Query::Compare(self.cursor_line())),
            Stage::SideBySide => self.ask_for_page(),
            Stage::Diff if !is_for_cursor && has_diff => {
                self.engine.ask(Query::Diff(self.state.document().second.text.whole()));
            }
            _ => {}
        }
    }

    /// No answer is coming, and the last one may be of another text.
    pub(super) fn drop_comparisons(&mut self) {
        (self.state.comparison, self.state.compared.page, self.state.compared.diff) = (None, None, None);
        self.second().clear();
    }

    fn cursor_line(&self) -> Option<u32> {
        self.state.document().source.selection.map(|lines| lines.first)
    }

    fn ask_for_page(&mut self) {
        let document = self.state.document();
        self.engine.ask(Query::SideBySide(PageQuery {
            targets: document.columns.to_vec(),
            only_differences: document.view.only_differences,
            line: self.cursor_line(),
            page: document.page,
        }));
    }

    pub(super) fn show_diff(&mut self, view: DiffView) {
        let marks = [(&view.diff.before, 0), (&view.diff.after, 1)].map(|(side, index)| {
            let differences = view.diff.differences.iter().map(|it| {
                let spots: [&Spot; 2] = [&it.before, &it.after];
                let (own, other) = (spots[index], spots[1 - index]);
                let absent = if own.text.is_empty() { &*other.text } else { "" };
                let (label, class) = (it.verdict.label(), tone_of(it.verdict).class());
                Mark { line: own.line, lines: own.text.lines().count(), absent, label, class }
            });
            let errors = side.diagnostics.iter().filter(|it| it.severity == Severity::Error && index == 1);
            let errors = errors.filter_map(|it| it.at.as_ref().filter(|at| at.file.is_none()));
            let error =
                |line| Mark { line, lines: 1, absent: "", label: "error", class: Tone::Error.class() };
            differences.chain(errors.map(|at| error(at.line))).collect::<Vec<_>>()
        });
        self.second().show(to_js(&marks[0]), to_js(&marks[1]), to_js(&view.counterparts));
        self.state.compared.diff = Some(view.into());
    }

    pub(super) fn act(&mut self, action: Action) {
        let place = |index: usize, count: usize| index.min(count)..(index + 1).min(count);
        let mut document = self.state.document().without_place();
        match action {
            Action::SetTarget(index, target) => {
                self.state.tab.set_columns(|all| drop(all.splice(place(index, all.len()), [target])));
            }
            Action::RemoveTarget(index) => {
                self.state.tab.set_columns(|all| drop(all.drain(place(index, all.len()))))
            }
            Action::TurnTo(page) => self.state.tab.turn_to_page(page),
            Action::Files(read) => self.take_files(Side::Second, read),
            Action::Swap => {
                std::mem::swap(&mut document.source, &mut document.second);
                self.state.tab.open_as_draft(document);
            }
            Action::CopyAcross => self.state.tab.replace_second(document.source),
            Action::UseOutput => {
                document.source = File::of(&self.panes().output_text());
                Rc::make_mut(&mut document.options).language = None;
                self.state.tab.open_as_draft(document);
            }
            Action::GoTo(before, after) => self.second().go_to(before, after),
        }
    }

    pub(super) fn make_second(&mut self) {
        if let [Some(source), Some(own)] =
            [&self.state.source_host, &self.state.compared.second_host].map(NodeRef::get)
        {
            let on_edit = editor::function(self.send.with(|event| Msg::Editor(Side::Second, event)));
            self.second = Some(SecondPane::new(&source, &own, on_edit));
        }
    }
}
