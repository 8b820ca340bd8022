//! The page's state, and what each event does to it. `view` draws it.

mod binary;
mod comparing;
mod cost;
mod following;
mod opening;
mod replies;
mod saving;
mod workgroup;

use std::rc::Rc;

use gloo::timers::callback::Timeout;
use wavefence_core::{Language, Options, TargetOptions};
use wavefence_ide::all_targets::Comparison;
use wavefence_ide::targeting::Survey;
use wavefence_permalink::{Stage, View};
use wavefence_web::document::{Document, Side, Text as _};
use wavefence_web::examples::Example;
use wavefence_web::outline;
use wavefence_web::protocol::{EditorEvent, Inspection, Lds, Outcome, Pane, Progress, Query, TextEdit};
use wavefence_web::tab::{Row, Tab};
use yew::prelude::*;

pub use self::binary::{BinaryAction, OpenBinary};
pub use self::comparing::{Action, tone_of};
pub use self::cost::CostAction;
use self::following::Before;
pub use self::saving::DraftAction;
pub use self::workgroup::{Following, WorkgroupAction};
use crate::editor::{self, Panes, ReadFiles, SecondPane, Text, to_js};
use crate::engine::{Engine, EngineEvent, Reply, Task, Unsent};
use crate::root::Sender;
use crate::window::Window;

const TOAST_MS: u32 = 2500;

pub enum Msg {
    Start,
    Editor(Side, EditorEvent),
    Engine(EngineEvent),
    Retry,
    /// Stops what the engine is taking long over.
    Cancel,
    Navigated,
    Save,
    /// Typing has paused.
    Paused,
    /// Another tab has written or deleted something.
    StorageChanged,
    OpenExample(&'static Example),
    Drafts(DraftAction),
    /// Dropped or opened files.
    Files(ReadFiles),
    Binary(BinaryAction),
    Workgroup(WorkgroupAction),
    Cost(CostAction),
    /// Files to include; the first under this name, if one is given.
    Includes(Option<String>, ReadFiles),
    /// Shows an included file at a line, or at 0 from its top.
    ShowInclude(Option<(String, u32)>),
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
    /// Saves a text as it has been edited.
    Download(Side),
    Notice(Option<String>),
    DismissLongLink,
    DismissUnstored,
    /// Reduces the finding that a bug report would be about.
    ReduceChosen,
    Toast(Option<&'static str>),
}

/// What the page draws.
#[derive(Default)]
pub struct State {
    pub tab: Tab<Window, Text>,
    pub outcome: Option<Rc<Outcome>>,
    /// Why the worker stopped, until another has answered.
    pub failure: Option<String>,
    pub is_slow: bool,
    /// What is slow, and how far it is, where the worker tells.
    pub task: Task,
    pub progress: Option<Progress>,
    /// Whether the user stopped a comparison. It is not begun again until something changes.
    pub is_cancelled: bool,
    /// For a text whose target is assumed.
    pub survey: Option<Rc<Survey>>,
    pub shown_include: Option<(String, u32)>,
    /// As they were when their menu was last used.
    pub drafts: Rc<Vec<Row>>,
    pub inspection: Option<Inspection>,
    pub workgroup: workgroup::Workgroup,
    pub cost: cost::Cost,
    pub binary: Option<OpenBinary>,
    /// Absent until the worker has answered.
    pub comparison: Option<Rc<Option<Comparison>>>,
    pub compared: comparing::Compared,
    /// The source's functions and labels, with their lines, when the Go to menu was last opened.
    pub definitions: Rc<Vec<(u32, String)>>,
    /// Stays until it is dismissed, or the document changes.
    pub notice: Option<String>,
    /// The same, for a link that is too long. It comes with the ways to shorten one.
    pub long_link: Option<String>,
    /// What [`Tab::unstored`] gave when its notice was dismissed.
    pub dismissed_unstored: (usize, bool),
    pub toast: Option<(&'static str, Timeout)>,
    pub source_host: NodeRef,
    pub output_host: NodeRef,
    pub splitter: NodeRef,
    pub inspector: NodeRef,
}

impl State {
    pub fn document(&self) -> &Document<Text> {
        self.tab.document()
    }

    pub fn options(&self) -> &Rc<Options> {
        &self.document().options
    }

    pub fn view(&self) -> View {
        self.document().view
    }

    pub fn has_second_text(&self) -> bool {
        self.document().has_second_text()
    }

    /// The target of what is shown. In a diff, the second text may name it.
    pub fn used_target(&self) -> Option<&TargetOptions> {
        let of_diff = self.compared.diff.as_ref().filter(|_| self.options().target.mcpu.is_none());
        of_diff.and_then(|view| view.diff.target.as_ref()).or_else(|| self.outcome.as_ref()?.target.as_ref())
    }

    pub fn is_assumed(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.is_assumed)
            && self.compared.diff.as_ref().is_none_or(|view| view.is_assumed)
            && self.options().target.mcpu.is_none()
    }

    pub fn language(&self) -> Option<Language> {
        self.outcome.as_ref().map(|outcome| outcome.language)
    }

    pub fn lds(&self) -> Lds {
        self.outcome.as_ref().map(|outcome| outcome.lds).unwrap_or_default()
    }

    /// The chosen stage, where this text has it.
    pub fn stage(&self) -> Stage {
        match self.view().stage {
            stage @ (Stage::SideBySide | Stage::Diff | Stage::Cost) => stage,
            Stage::AllTargets if self.can_port() => Stage::AllTargets,
            _ if self.language() == Some(Language::Assembly) => Stage::Assembly,
            stage => stage,
        }
    }

    /// Whether a comparison, or the cost, stands in the place of the output.
    pub fn compares(&self) -> bool {
        matches!(self.stage(), Stage::AllTargets | Stage::SideBySide | Stage::Diff | Stage::Cost)
    }
}

pub struct App {
    pub state: State,
    pub send: Sender,
    /// Absent until the page has been drawn.
    panes: Option<Panes>,
    second: Option<SecondPane>,
    pub engine: Engine,
    saving: saving::Saving,
    /// The notices of the message that is being handled.
    said: Vec<String>,
    /// A request for the output, which came before the engine had answered the last edit.
    awaited: Option<Msg>,
    has_outcome_of_other_text: bool,
    opening_trace: Option<cost::OpeningTrace>,
}

impl App {
    pub fn new(send: Sender) -> App {
        editor::watch_drops(send.with(Msg::Files));
        App {
            state: State::default(),
            panes: None,
            second: None,
            engine: Engine::new(send.with(Msg::Engine)),
            saving: saving::Saving::default(),
            said: Vec::new(),
            awaited: None,
            has_outcome_of_other_text: false,
            opening_trace: None,
            send,
        }
    }

    /// The page must have been drawn.
    pub fn make_panes(&mut self) {
        let State { source_host, output_host, splitter, .. } = &self.state;
        if let [Some(source), Some(output), Some(bar)] =
            [source_host, output_host, splitter].map(NodeRef::get)
        {
            self.panes = Some(Panes::new(
                &source,
                &output,
                editor::function(self.send.with(|event| Msg::Editor(Side::Source, event))),
            ));
            editor::make_splitter(&bar);
            self.state.inspector.get().inspect(|inspector| self.panes().watch_inspector(inspector));
            self.make_second();
            self.send.now(Msg::Start);
        }
    }

    /// Returns whether the page must be drawn again.
    pub fn update(&mut self, message: Msg) -> bool {
        if self.panes.is_none() {
            return false;
        }
        // A keystroke changes nothing outside the panes until the worker answers.
        let is_quiet = matches!(
            message,
            Msg::Editor(
                Side::Source,
                EditorEvent::Edited | EditorEvent::Describe(_) | EditorEvent::Cursor(_)
            ) | Msg::Engine(EngineEvent::Replied(Reply::Following(_)))
        );
        // After these the pane's cursor is in a text that the tab has yet to hear of.
        if !matches!(message, Msg::Editor(_, EditorEvent::Replaced(_) | EditorEvent::Restored(_))) {
            self.note_selections();
        }
        let key = if matches!(message, Msg::Start) { "" } else { self.state.tab.key() };
        let before = Before { key: key.into(), document: self.state.document().clone() };
        self.handle(message);
        let has_changed = self.follow(before);
        self.state.dismissed_unstored = self.state.dismissed_unstored.min(self.state.tab.unstored());
        if let Some(panes) = &self.panes {
            self.engine.advance(panes, self.state.document());
        }
        has_changed || !is_quiet
    }

    fn handle(&mut self, message: Msg) {
        match message {
            Msg::Start => self.state.tab.start().unwrap_or_else(|error| self.say(error.to_string())),
            Msg::Navigated => self.state.tab.navigate().unwrap_or_else(|error| self.say(error.to_string())),
            Msg::Editor(_, EditorEvent::Describe(subject)) => self.engine.ask(Query::Describe(subject)),
            Msg::Editor(_, EditorEvent::Cursor(cursor)) => {
                self.compare(true);
                self.engine.ask(Query::Inspect(cursor));
                self.draw_at(cursor);
            }
            Msg::Editor(side, event) => self.take_edit(side, event),
            Msg::Engine(EngineEvent::Replied(reply)) => self.take_reply(reply),
            Msg::Engine(EngineEvent::Slow) => {
                (self.state.is_slow, self.state.task) = (true, self.engine.task);
                self.disown_outcome();
            }
            Msg::Retry => {
                self.state.is_cancelled = false;
                self.engine.analyze(Unsent::Options);
            }
            Msg::Cancel => {
                self.cancel();
                self.state.tab.save();
            }
            Msg::Save => {
                self.state.tab.save();
                self.state.tab.retry();
            }
            Msg::Paused => {
                self.saving.pause();
                self.save_due(true);
                self.state.tab.remember_place();
                self.follow_workgroup();
                self.ask_for_cost();
                self.survey();
            }
            Msg::StorageChanged => self.storage_changed(),
            Msg::OpenExample(example) => self.state.tab.open_link(example.permalink()),
            Msg::Drafts(action) => self.act_on_drafts(action),
            Msg::Files(read) => {
                self.take_files(if read.is_for_second { Side::Second } else { Side::Source }, read)
            }
            Msg::Binary(action) => self.act_on_binary(action),
            Msg::Workgroup(action) => self.act_on_workgroup(action),
            Msg::Cost(action) => self.act_on_cost(action),
            Msg::Includes(name, read) => self.take_includes(name, read),
            Msg::ShowInclude(place) => self.state.shown_include = place,
            Msg::Set(change) => self.state.tab.set_options(change),
            Msg::SetTarget(target) => {
                // The controls show the choice at once, so that a second one builds on it.
                if let Some(outcome) = self.state.outcome.as_mut().filter(|_| target.mcpu.is_some()) {
                    Rc::make_mut(outcome).target = Some(target.clone());
                }
                self.state.tab.set_options(|options| options.target = target);
            }
            Msg::Canonicalize(is_on) => {
                let view = self.state.view();
                if is_on && view.stage == Stage::Assembly {
                    self.state.tab.show(View { stage: Stage::CANONICAL, ..view });
                }
                self.state.tab.set_options(|options| options.canonicalize = is_on);
            }
            Msg::Show(view) => self.state.tab.show(view),
            Msg::Compare(action) => self.act(action),
            Msg::ListDefinitions => {
                let source = self.state.document().source.text.copied();
                let definitions = outline::labels(&source).map(|(line, name)| (line, name.to_owned()));
                self.state.definitions = Rc::new(definitions.collect());
            }
            Msg::GoToLine(pane, line) => self.panes().go_to_line(to_js(&pane), line),
            Msg::GoToChange(backwards) => self.panes().go_to_change(backwards),
            Msg::Fix(edits) => self.panes().fix(to_js(&edits)),
            Msg::FixAll | Msg::CopyOutput | Msg::DownloadOutput if self.repair_awaits_workgroup() => {
                self.awaited = Some(message);
                self.follow_workgroup();
            }
            Msg::FixAll => self.engine.ask(Query::FixAll),
            Msg::Reduce(finding) if !self.engine.is_behind() && self.state.lds() != Lds::Pending => {
                self.engine.ask(Query::Reduce(finding))
            }
            Msg::Reduce(_) => {}
            Msg::CopyLink => self.copy_link(),
            Msg::CopyBugReport => self.copy_bug_report(),
            Msg::SaveFile => self.save_file(),
            Msg::CopyOutput | Msg::DownloadOutput
                if self.engine.is_analyzing() || (self.state.compares() && self.engine.is_comparing()) =>
            {
                self.awaited = Some(message);
            }
            Msg::CopyOutput => self.copy_output(),
            Msg::DownloadOutput => self.download_output(),
            Msg::Download(side) => self.download_text(side),
            Msg::DismissUnstored => self.state.dismissed_unstored = self.state.tab.unstored(),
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

    /// The notice is shown once the message has been handled.
    pub fn say(&mut self, sentence: impl Into<String>) {
        self.said.push(sentence.into());
    }

    /// The verdict on the last text may stand beside a new one for a moment, and no longer.
    fn disown_outcome(&mut self) {
        if let Some(outcome) = self.state.outcome.as_mut().filter(|_| self.has_outcome_of_other_text) {
            let outcome = Rc::make_mut(outcome);
            (outcome.target, outcome.is_assumed, outcome.offers, outcome.needs) = Default::default();
            (outcome.summary, outcome.problems, outcome.unlisted_problems, outcome.can_fix_all) =
                Default::default();
            outcome.lds = Lds::Unused;
        }
    }

    /// Asks whether an assumed target matters.
    fn survey(&mut self) {
        if !self.state.is_assumed() || self.state.language() != Some(Language::Assembly) {
            self.state.survey = None;
        } else if !self.engine.is_analyzing() {
            self.engine.ask(Query::Survey);
        }
    }

    /// An analysis would only be as slow again. After other work a new worker takes over at once.
    fn cancel(&mut self) {
        (self.state.is_slow, self.state.progress, self.awaited) = (false, None, None);
        self.drop_comparisons();
        match self.engine.stop() {
            Task::Analyzing => self.state.failure = Some("you asked it to".into()),
            task => {
                self.state.is_cancelled = task == Task::Comparing;
                self.engine.analyze(Unsent::Options);
            }
        }
    }
}
