//! The page's state, and what each event does to it. `view` draws it.

mod comparing;
mod opening;
mod saving;

use std::rc::Rc;

use gloo::timers::callback::Timeout;
use wavefence_core::compare::Comparison;
use wavefence_core::permalink::{Stage, View};
use wavefence_core::reference::canonical_name;
use wavefence_core::{Language, Options, TargetOptions};
use wavefence_web::examples::Example;
use wavefence_web::outline;
use wavefence_web::protocol::{Inspection, Outcome, Pane, Progress, Query, TextEdit};
use yew::prelude::*;

pub use self::comparing::{Action, tone_of};
use crate::address::{Entry, Keeper, page_url, set_address};
use crate::drafts;
use crate::editor::{self, EditorEvent, File, Panes, ReadFiles, SecondPane, to_js};
use crate::engine::{Engine, EngineEvent, Reply, Task, Unsent};
use crate::root::Sender;

const TOAST_MS: u32 = 2500;

pub enum Msg {
    Start,
    Editor(EditorEvent),
    Engine(EngineEvent),
    Retry,
    /// Stops what the engine is taking long over.
    Cancel,
    Navigated,
    Save,
    /// Typing has paused.
    Paused,
    /// Another tab wrote this key of the storage.
    Stored(String),
    OpenExample(&'static Example),
    OpenDraft(String),
    /// Dropped or opened files.
    Files(ReadFiles),
    /// Files to include; the first under this name, if one is given.
    Includes(Option<String>, ReadFiles),
    /// Changes the options.
    Set(Box<dyn FnOnce(&mut Options)>),
    SetTarget(TargetOptions),
    Canonicalize(bool),
    Show(View),
    Compare(Action),
    /// The Go to menu was opened.
    ListDefinitions,
    GoToLine(Pane, u32),
    /// Moves to the next change of a stage, or with `true` to the one before.
    GoToChange(bool),
    Fix(Vec<TextEdit>),
    FixAll,
    /// Shrinks the text to the finding with this index.
    Reduce(u32),
    CopyLink,
    CopyBugReport,
    SaveFile,
    CopyOutput,
    DownloadOutput,
    Notice(Option<String>),
    DismissLongLink,
    /// Reduces the finding that a bug report would be about.
    ReduceChosen,
    Toast(Option<&'static str>),
}

/// What the page draws.
#[derive(Default)]
pub struct State {
    pub options: Rc<Options>,
    pub outcome: Option<Rc<Outcome>>,
    /// Why the worker stopped, until another has answered.
    pub failure: Option<String>,
    pub is_slow: bool,
    /// What is slow, and how far it is, where the worker tells.
    pub task: Task,
    pub progress: Option<Progress>,
    /// Whether the user stopped a comparison. It is not begun again until something changes.
    pub is_cancelled: bool,
    pub view: View,
    pub inspection: Option<Inspection>,
    /// Absent until the worker has answered.
    pub comparison: Option<Rc<Option<Comparison>>>,
    pub compared: comparing::Compared,
    /// The source's functions and labels, with their lines, when the Go to menu was last opened.
    pub definitions: Rc<Vec<(u32, String)>>,
    /// Stays until it is dismissed.
    pub notice: Option<String>,
    /// The same, for a link that is too long. It comes with the ways to shorten one.
    pub long_link: Option<String>,
    pub toast: Option<(&'static str, Timeout)>,
    pub source_host: NodeRef,
    pub output_host: NodeRef,
    pub splitter: NodeRef,
    pub inspector: NodeRef,
}

impl State {
    pub fn language(&self) -> Option<Language> {
        self.outcome.as_ref().map(|outcome| outcome.language)
    }

    /// The chosen stage, where this text has it.
    pub fn stage(&self) -> Stage {
        match self.view.stage {
            stage @ (Stage::SideBySide | Stage::Diff) => stage,
            _ if self.language() == Some(Language::Assembly) => Stage::Assembly,
            stage => stage,
        }
    }

    /// Whether a comparison stands in the place of the output.
    pub fn compares(&self) -> bool {
        matches!(self.stage(), Stage::AllTargets | Stage::SideBySide | Stage::Diff)
    }
}

pub struct App {
    pub state: State,
    pub send: Sender,
    /// Absent until the page has been drawn.
    panes: Option<Panes>,
    second: Option<SecondPane>,
    pub engine: Engine,
    pub keeper: Keeper,
    /// Whether the user picked the target. One that came with the last text yields to the next text's own.
    is_target_picked: bool,
    /// The last text's target, for a new text that turns out to name none.
    spare_target: Option<TargetOptions>,
    /// Present while the draft lacks an edit.
    save_timer: Option<Timeout>,
    edits: u32,
    /// Long texts that have been replaced, while the worker makes their drafts.
    last: Vec<saving::Last>,
    /// Whether closing the tab would lose text.
    pub is_unstored: bool,
}

impl App {
    pub fn new(send: Sender) -> App {
        editor::watch_drops(send.with(Msg::Files));
        App {
            state: State::default(),
            panes: None,
            second: None,
            engine: Engine::new(send.with(Msg::Engine)),
            keeper: Keeper::default(),
            is_target_picked: false,
            spare_target: None,
            save_timer: None,
            edits: 0,
            last: Vec::new(),
            is_unstored: false,
            send,
        }
    }

    /// The page must have been drawn.
    pub fn make_panes(&mut self) {
        let State { source_host, output_host, splitter, .. } = &self.state;
        if let [Some(source), Some(output), Some(bar)] =
            [source_host, output_host, splitter].map(NodeRef::get)
        {
            self.panes = Some(Panes::new(&source, &output, editor::function(self.send.with(Msg::Editor))));
            editor::make_splitter(&bar);
            self.state.inspector.get().inspect(|inspector| self.panes().watch_inspector(inspector));
            self.make_second();
            self.send.now(Msg::Start);
        }
    }

    /// Returns whether the page must be drawn again.
    pub fn update(&mut self, message: Msg) -> bool {
        // A keystroke changes nothing outside the panes until the worker answers.
        let redraws = !matches!(
            message,
            Msg::Editor(EditorEvent::Edited | EditorEvent::Describe(_) | EditorEvent::Cursor(_))
        );
        if self.panes.is_some() {
            self.handle(message);
        }
        if let Some(panes) = &self.panes {
            self.engine.advance(panes, &self.state.options, self.state.view.stage.in_pipeline());
        }
        redraws
    }

    fn handle(&mut self, message: Msg) {
        match message {
            Msg::Start => {
                if !self.open_entry() {
                    let latest = self.keeper.open_latest();
                    self.load(latest);
                }
            }
            Msg::Editor(EditorEvent::Edited) => self.edited(Unsent::Typing),
            Msg::Editor(EditorEvent::Replaced(old_text)) => {
                self.save_last(|snapshot| snapshot.source = old_text);
                self.replaced();
            }
            Msg::Editor(EditorEvent::Describe(subject)) => self.engine.ask(Query::Describe(subject)),
            Msg::Editor(EditorEvent::Cursor(cursor)) => {
                self.compare(true);
                self.engine.ask(Query::Inspect(cursor));
            }
            Msg::Engine(EngineEvent::Replied(reply)) => self.take_reply(reply),
            Msg::Engine(EngineEvent::Slow) => {
                (self.state.is_slow, self.state.task) = (true, self.engine.task)
            }
            Msg::Retry => {
                self.state.is_cancelled = false;
                self.engine.analyze(Unsent::Options);
            }
            Msg::Cancel => {
                self.cancel();
                self.save_draft();
            }
            Msg::Navigated => {
                self.save_draft();
                self.open_entry();
            }
            Msg::Save => self.save_draft(),
            Msg::Paused => self.save_in_pause(),
            Msg::Stored(key) => {
                if self.keeper.draft_id().map(drafts::key_of) == Some(key) {
                    self.save_soon();
                }
            }
            Msg::OpenExample(example) => {
                self.save_last(|_| {});
                self.keeper.leave_draft();
                self.open(example.permalink());
            }
            Msg::OpenDraft(id) => {
                self.save_draft();
                self.keeper.open_draft(&id).into_iter().for_each(|link| self.open(link));
            }
            Msg::Files(read) if read.is_for_second => self.act(Action::Files(read)),
            Msg::Files(read) => self.take_files(read),
            Msg::Includes(mut name, read) => {
                self.refuse(read.refusals);
                let named = |file: File| (name.take().unwrap_or(file.name), file.content);
                self.include(read.files.into_iter().map(named).collect());
            }
            Msg::Set(change) => self.set_options(change),
            Msg::SetTarget(target) => {
                (self.is_target_picked, self.spare_target) = (target.mcpu.is_some(), None);
                // The controls show the choice at once, so that a second one builds on it.
                if let Some(outcome) = self.state.outcome.as_mut().filter(|_| self.is_target_picked) {
                    Rc::make_mut(outcome).target = Some(target.clone());
                }
                self.set_options(|options| options.target = target);
            }
            Msg::Canonicalize(is_on) => {
                if is_on && self.state.view.stage == Stage::Assembly {
                    self.state.view.stage = Stage::CANONICAL;
                }
                self.set_options(|options| options.canonicalize = is_on);
            }
            Msg::Show(view) => {
                self.keeper.change_stage(self.state.view.stage, view.stage);
                self.set_view(view);
                self.set_options(|_| {});
            }
            Msg::Compare(action) => self.act(action),
            Msg::ListDefinitions => {
                let source = self.panes().source_text().copied();
                let definitions = outline::labels(&source).map(|(line, name)| (line, name.to_owned()));
                self.state.definitions = Rc::new(definitions.collect());
            }
            Msg::GoToLine(pane, line) => self.panes().go_to_line(to_js(&pane), line),
            Msg::GoToChange(backwards) => self.panes().go_to_change(backwards),
            Msg::Fix(edits) => self.panes().fix(to_js(&edits)),
            Msg::FixAll => self.engine.ask(Query::FixAll),
            Msg::Reduce(finding) if !self.engine.is_behind() => self.engine.ask(Query::Reduce(finding)),
            Msg::Reduce(_) => {}
            Msg::CopyLink => self.copy_link(),
            Msg::CopyBugReport => self.copy_bug_report(),
            Msg::SaveFile => self.save_file(),
            Msg::CopyOutput => {
                self.copy(&self.shown_text(), "Output copied", "Use Download instead.");
            }
            Msg::DownloadOutput => {
                let name = self.state.stage().in_pipeline().map_or("wavefence.s", |stage| stage.file_name());
                editor::download(
                    if self.state.compares() { "comparison.txt" } else { name },
                    &self.shown_text(),
                );
            }
            Msg::Notice(notice) => self.state.notice = notice,
            Msg::DismissLongLink => self.state.long_link = None,
            Msg::ReduceChosen => {
                self.chosen_finding().into_iter().for_each(|it| self.handle(Msg::Reduce(it)))
            }
            Msg::Toast(text) => {
                self.state.toast = text.map(|text| (text, self.after(TOAST_MS, Msg::Toast(None))));
            }
        }
    }

    pub fn panes(&self) -> &Panes {
        self.panes.as_ref().expect("no message is handled before the panes are made")
    }

    fn after(&self, milliseconds: u32, message: Msg) -> Timeout {
        let send = self.send.clone();
        Timeout::new(milliseconds, move || send.now(message))
    }

    fn set_view(&mut self, view: View) {
        let old = std::mem::replace(&mut self.state.view, view);
        self.second().set_shown(view.stage == Stage::Diff);
        self.panes().show_directives(view.shows_directives);
        if (old.hides_comments, old.hides_directives) != (view.hides_comments, view.hides_directives) {
            self.panes().hide(view.hides_comments, view.hides_directives);
        }
        if old.shows_comments != view.shows_comments {
            self.panes().fold_comments(!view.shows_comments);
        }
    }

    /// An analysis would only be as slow again. After other work a new worker takes over at once.
    fn cancel(&mut self) {
        (self.state.is_slow, self.state.progress) = (false, None);
        self.drop_comparisons();
        match self.engine.stop() {
            Task::Analyzing => self.state.failure = Some("you asked it to".into()),
            task => {
                self.state.is_cancelled = task == Task::Comparing;
                self.engine.analyze(Unsent::Options);
            }
        }
    }

    fn take_reply(&mut self, reply: Reply) {
        self.engine.note_reply(&reply);
        if !matches!(reply, Reply::Progress(_) | Reply::Loading) {
            (self.state.is_slow, self.state.progress) = (false, None);
        }
        match reply {
            Reply::Ready | Reply::Loading | Reply::Explored(_) => {}
            Reply::Encoded { edit, draft } => self.save_encoded(edit, draft),
            Reply::Progress(progress) => self.state.progress = Some(progress),
            Reply::Analyzed { mut outcome, view } => {
                if self.is_target_picked && self.engine.has_unsent_options() {
                    outcome.target = Some(self.state.options.target.clone());
                }
                self.panes().show(view.0);
                self.state.failure = None;
                if !self.use_spare_target(&outcome) {
                    self.state.outcome = Some(outcome.into());
                    self.compare(false);
                }
            }
            Reply::Fixes(edits) => self.panes().fix(to_js(&edits)),
            // These speak of lines that may have moved since.
            Reply::Inspected(_) | Reply::Reduced(_) if self.engine.is_behind() => {}
            Reply::Inspected(inspection) => {
                let flight = inspection.flight.clone().unwrap_or_default();
                self.panes().show_arrows(
                    to_js(&inspection.cursor),
                    to_js(&flight.waits),
                    to_js(&flight.uses),
                    to_js(&inspection.races),
                );
                self.state.inspection = Some(*inspection);
            }
            Reply::Compared(comparison) => self.state.comparison = Some(comparison.into()),
            Reply::Paged(page) => self.state.compared.page = Some(page.into()),
            Reply::Diffed(view) => self.show_diff(*view),
            Reply::Reduced(request) => request.into_iter().for_each(|request| self.open_reduced(request)),
            Reply::Described(subject, card) => self.panes().show_card(to_js(&subject), to_js(&card)),
            Reply::Failed(cause) => {
                self.state.failure = Some(cause);
                // It may have been asked for the draft.
                self.save_draft();
                self.drop_comparisons();
            }
        }
    }

    /// Whether the new text named no target, and is being run again on the last text's.
    fn use_spare_target(&mut self, outcome: &Outcome) -> bool {
        // This may still be the answer for the text before.
        if self.engine.has_unsent_options() {
            return false;
        }
        let Some(spare) = self.spare_target.take().filter(|_| outcome.target.is_none()) else { return false };
        let mut offered = outcome.offers.iter().map(|offer| canonical_name(&offer.target));
        let fits = outcome.offers.is_empty() || offered.any(|name| name == canonical_name(&spare));
        if fits {
            self.set_options(|options| options.target.mcpu = spare.mcpu);
        }
        fits
    }

    fn set_options(&mut self, change: impl FnOnce(&mut Options)) {
        change(Rc::make_mut(&mut self.state.options));
        self.state.is_cancelled = false;
        if self.keeper.draft_id().is_some() {
            self.edited(Unsent::Options);
        } else {
            self.engine.analyze(Unsent::Options);
            let url = self.permalink().to_url(&page_url());
            set_address(Entry::Same, None, &url.unwrap_or_else(|_| page_url()));
        }
    }

    fn edited(&mut self, changed: Unsent) {
        self.state.is_cancelled = false;
        self.engine.analyze(changed);
        self.keeper.enter_draft();
        self.save_soon();
    }
}
