//! The stages that compare. Each is asked for after an analysis, and only while it is shown.

use std::rc::Rc;

use serde::Serialize;
use wasm_bindgen::JsValue;
use wavefence_core::diff::{Spot, Verdict};
use wavefence_core::permalink::{self, Stage};
use wavefence_core::side_by_side::MOST_TARGETS;
use wavefence_core::{Severity, TargetOptions};
use wavefence_web::comparing::{DiffView, Page, PageQuery};
use wavefence_web::includes;
use wavefence_web::protocol::{Query, Tone};
use yew::NodeRef;

use super::saving::is_long;
use super::{App, Msg};
use crate::editor::{self, EditorEvent, File, Opaque, ReadFiles, SecondPane, to_js};
use crate::engine::Unsent;

pub enum Action {
    /// Sets the target with this index, or adds one past the last.
    SetTarget(usize, TargetOptions),
    RemoveTarget(usize),
    TurnTo(u32),
    Editor(EditorEvent),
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
    pub targets: Rc<Vec<TargetOptions>>,
    /// Absent until the worker has answered, as is `diff`.
    pub page: Option<Rc<Page>>,
    pub diff: Option<Rc<DiffView>>,
    pub has_second_text: bool,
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

    pub(super) fn load_compared(&mut self, compared: permalink::Compared) {
        self.state.compared.targets = Rc::new(compared.targets.into_iter().take(MOST_TARGETS - 1).collect());
        (self.state.compared.page, self.state.comparison) = (None, None);
        self.load_second(&compared.after.into());
    }

    pub(super) fn load_second(&mut self, text: &JsValue) {
        self.second().load(text);
        (self.state.compared.has_second_text, self.state.compared.diff) =
            (self.second().text().length() > 0, None);
    }

    /// Asks for what the stage shows. A move of the cursor changes no diff.
    pub(super) fn compare(&mut self, is_for_cursor: bool) {
        let stage = self.state.stage();
        self.state.comparison.take_if(|_| stage != Stage::AllTargets);
        self.state.compared.page.take_if(|_| stage != Stage::SideBySide);
        self.state.compared.diff.take_if(|_| stage != Stage::Diff || !self.state.compared.has_second_text);
        match stage {
            _ if self.state.is_cancelled => {}
            Stage::AllTargets => self.engine.ask(Query::Compare(self.cursor_line())),
            Stage::SideBySide => self.ask_for_page(None),
            Stage::Diff if !is_for_cursor && self.state.compared.has_second_text => {
                self.engine.ask(Query::Diff(self.second().text().whole()));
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
        self.panes().selected_lines().map(|lines| lines.first)
    }

    fn ask_for_page(&mut self, page: Option<u32>) {
        let (targets, only_differences) =
            (self.state.compared.targets.to_vec(), self.state.view.only_differences);
        self.engine.ask(Query::SideBySide(PageQuery {
            targets,
            only_differences,
            line: self.cursor_line(),
            page,
        }));
    }

    pub(super) fn show_diff(&mut self, view: DiffView) {
        if self.engine.is_behind() || !self.state.compared.has_second_text {
            return;
        }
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
        let targets = Rc::make_mut(&mut self.state.compared.targets);
        match action {
            Action::SetTarget(index, target) => {
                targets.splice(index.min(targets.len())..(index + 1).min(targets.len()), [target]);
                self.set_options(|_| {});
            }
            Action::RemoveTarget(index) => {
                targets.drain(index.min(targets.len())..(index + 1).min(targets.len()));
                self.set_options(|_| {});
            }
            Action::TurnTo(page) => self.ask_for_page(Some(page)),
            Action::Editor(EditorEvent::Replaced(old_text)) => {
                if is_long(&old_text) || !old_text.copied().trim().is_empty() {
                    self.save_last(|snapshot| snapshot.second = old_text);
                    self.keeper.leave_draft();
                }
                self.second_edited();
            }
            Action::Editor(_) => self.second_edited(),
            Action::Files(read) => self.take_second_files(read),
            Action::Swap => {
                let (first, second) = (self.panes().source_text(), self.second().text());
                self.panes().load(&second.copied().into(), to_js(&()));
                self.load_second(&first.copied().into());
                self.edited(Unsent::Text);
            }
            Action::CopyAcross => self.replace_second(&self.panes().source_text().copied().into()),
            Action::UseOutput => {
                let mut link = permalink::Permalink { selection: None, ..self.permalink() };
                (link.request.source, link.request.options.language) = (self.panes().output_text(), None);
                self.open_as_draft(link);
            }
            Action::GoTo(before, after) => self.second().go_to(before, after),
        }
    }

    fn second_edited(&mut self) {
        (self.state.compared.has_second_text, self.state.is_cancelled) =
            (self.second().text().length() > 0, false);
        if !self.state.compared.has_second_text {
            self.load_second(&"".into());
        }
        self.keeper.enter_draft();
        self.save_soon();
        // After a failure there is no worker to ask, and an analysis starts one.
        if self.state.failure.is_some() {
            self.send.now(Msg::Retry);
        }
        self.compare(false);
    }

    /// The text that was there keeps its draft.
    pub(super) fn replace_second(&mut self, text: &JsValue) {
        if self.state.compared.has_second_text {
            self.save_last(|_| {});
            self.keeper.leave_draft();
        }
        self.load_second(text);
        self.second_edited();
    }

    fn take_second_files(&mut self, read: ReadFiles) {
        if read.files.len() != 1 || read.files.iter().any(crate::share::is_saved) {
            return self.take_files(read);
        }
        self.refuse(read.refusals);
        let sorted = includes::sort(
            read.files,
            &editor::inclusions_of(&self.second().text()),
            &self.state.options.includes,
        );
        sorted.source.inspect(|text| self.replace_second(&text.0));
        self.include(sorted.includes);
    }

    /// Of two files that are dropped on a diff, and include neither the other, takes the second text.
    pub(super) fn take_pair(&mut self, files: &mut Vec<File>) -> Option<Opaque> {
        let index = includes::second_of_pair(files).filter(|_| self.state.stage() == Stage::Diff)?;
        Some(files.remove(index).content)
    }

    pub(super) fn make_second(&mut self) {
        if let [Some(source), Some(own)] =
            [&self.state.source_host, &self.state.compared.second_host].map(NodeRef::get)
        {
            let on_edit = editor::function(self.send.with(|event| Msg::Compare(Action::Editor(event))));
            self.second = Some(SecondPane::new(&source, &own, on_edit));
        }
    }
}
