//! The page's state, and what each event does to it. `view` draws it.

use std::cell::Cell;
use std::rc::Rc;

use gloo::events::{EventListener, EventListenerOptions};
use gloo::timers::callback::Timeout;
use gloo::utils::{document, window};
use wasm_bindgen::JsCast;
use wavefence_core::permalink::Permalink;
use wavefence_core::reference::{Card, canonical_name};
use wavefence_core::{Include, Options, Request, TargetOptions};
use wavefence_web::examples::Example;
use wavefence_web::includes;
use wavefence_web::protocol::{Outcome, Query, Reply, TextEdit};
use web_sys::StorageEvent;
use yew::html::Scope;
use yew::prelude::*;

use crate::address::{Entry, Keeper, page_url, set_address};
use crate::drafts;
use crate::editor::{self, EditorEvent, Opaque, Panes, ReadFiles, to_js};
use crate::engine::{Engine, EngineEvent, Unsent};

/// A draft is saved when typing has paused for this long, and for longer where saving takes longer.
const SAVE_AFTER_MS: u32 = 300;
const SAVED_CHARS_PER_MS: u32 = 1000;
const TOAST_MS: u32 = 2500;

pub enum Msg {
    Start,
    Editor(EditorEvent),
    Engine(EngineEvent),
    Retry,
    Navigated,
    Save,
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
    ShowDirectives(bool),
    GoToLine(u32),
    Fix(Vec<TextEdit>),
    FixAll,
    CopyLink,
    CopyOutput,
    DownloadOutput,
    Notice(Option<String>),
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
    pub shows_directives: bool,
    /// The card of the line under the cursor.
    pub card: Option<Card>,
    /// Stays until it is dismissed.
    pub notice: Option<String>,
    pub toast: Option<(&'static str, Timeout)>,
    pub source_host: NodeRef,
    pub output_host: NodeRef,
    pub splitter: NodeRef,
}

pub struct App {
    state: State,
    link: Scope<App>,
    /// Absent until the page has been drawn.
    panes: Option<Panes>,
    engine: Engine,
    keeper: Keeper,
    /// Whether the user picked the target. One that came with the last text yields to the next text's own.
    is_target_picked: bool,
    /// The last text's target, for a new text that turns out to name none.
    spare_target: Option<TargetOptions>,
    save_timer: Option<Timeout>,
    /// Whether closing the tab would lose text.
    is_unstored: Rc<Cell<bool>>,
    _listeners: Vec<EventListener>,
}

impl Component for App {
    type Message = Msg;
    type Properties = ();

    fn create(context: &Context<App>) -> App {
        let (link, is_unstored) = (context.link().clone(), Rc::default());
        editor::watch_drops(link.callback(Msg::Files));
        App {
            state: State::default(),
            panes: None,
            engine: Engine::new(link.callback(Msg::Engine)),
            keeper: Keeper::default(),
            is_target_picked: false,
            spare_target: None,
            save_timer: None,
            _listeners: listen(&link, Rc::clone(&is_unstored)),
            is_unstored,
            link,
        }
    }

    fn rendered(&mut self, _: &Context<App>, is_first: bool) {
        let State { source_host, output_host, splitter, .. } = &self.state;
        if is_first
            && let [Some(source), Some(output), Some(bar)] =
                [source_host, output_host, splitter].map(NodeRef::get)
        {
            self.panes =
                Some(Panes::new(&source, &output, editor::function(self.link.callback(Msg::Editor))));
            editor::make_splitter(&bar);
            self.link.send_message(Msg::Start);
        }
    }

    fn update(&mut self, _: &Context<App>, message: Msg) -> bool {
        // A keystroke changes nothing outside the panes until the worker answers.
        let redraws = !matches!(message, Msg::Editor(EditorEvent::Edited | EditorEvent::Describe(_)));
        if self.panes.is_some() {
            self.handle(message);
        }
        if let Some(panes) = &self.panes {
            self.engine.advance(panes, &self.state.options);
        }
        redraws
    }

    fn view(&self, _: &Context<App>) -> Html {
        crate::view::page(&self.state, &self.link)
    }
}

fn listen(link: &Scope<App>, is_unstored: Rc<Cell<bool>>) -> Vec<EventListener> {
    let on = |target: &web_sys::EventTarget, name, message: fn(&Event) -> Option<Msg>| {
        let callback = link.batch_callback(move |event: Event| message(&event));
        EventListener::new(target, name, move |event| callback.emit(event.clone()))
    };
    let may_cancel = EventListenerOptions::enable_prevent_default();
    vec![
        on(&window(), "popstate", |_| Some(Msg::Navigated)),
        on(&window(), "beforeunload", |_| Some(Msg::Save)),
        on(&document(), "visibilitychange", |_| Some(Msg::Save)),
        on(&window(), "storage", |event| {
            let event: &StorageEvent = event.unchecked_ref();
            event.new_value().and(event.key()).map(Msg::Stored)
        }),
        EventListener::new_with_options(&window(), "beforeunload", may_cancel, move |event| {
            if is_unstored.get() {
                event.prevent_default();
            }
        }),
    ]
}

impl App {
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
                self.save_if_due(|_| old_text);
                self.replaced();
            }
            Msg::Editor(EditorEvent::Describe(subject)) => self.engine.ask(Query::Describe(subject)),
            Msg::Engine(EngineEvent::Replied(reply)) => self.take_reply(reply),
            Msg::Engine(EngineEvent::Slow) => self.state.is_slow = true,
            Msg::Retry => self.engine.analyze(Unsent::Options),
            Msg::Navigated => {
                self.save_draft();
                self.open_entry();
            }
            Msg::Save => self.save_draft(),
            Msg::Stored(key) => {
                if self.keeper.draft_id().map(drafts::key_of) == Some(key) {
                    self.save_soon();
                }
            }
            Msg::OpenExample(example) => self.open(|keeper| {
                keeper.leave_draft();
                Some(example.request().into())
            }),
            Msg::OpenDraft(id) => self.open(|keeper| keeper.open_draft(&id)),
            Msg::Files(read) => self.take_files(read),
            Msg::Includes(mut name, read) => {
                self.refuse(read.refusals);
                let named = |file: Include| Include { name: name.take().unwrap_or(file.name), ..file };
                self.include(read.files.into_iter().map(named).collect());
            }
            Msg::Set(change) => self.set_options(change),
            Msg::SetTarget(target) => {
                (self.is_target_picked, self.spare_target) = (target.mcpu.is_some(), None);
                self.set_options(|options| options.target = target);
            }
            Msg::ShowDirectives(shown) => {
                self.state.shows_directives = shown;
                self.panes().show_directives(shown);
            }
            Msg::GoToLine(line) => self.panes().go_to_line(line),
            Msg::Fix(edits) => self.panes().fix(to_js(&edits)),
            Msg::FixAll => self.engine.ask(Query::FixAll),
            Msg::CopyLink => self.copy_link(),
            Msg::CopyOutput => {
                self.copy(&self.panes().output_text(), "Output copied", "Use Download instead.");
            }
            Msg::DownloadOutput => editor::download("wavefence.s", &self.panes().output_text()),
            Msg::Notice(notice) => self.state.notice = notice,
            Msg::Toast(text) => {
                self.state.toast = text.map(|text| (text, self.after(TOAST_MS, Msg::Toast(None))));
            }
        }
    }

    fn panes(&self) -> &Panes {
        self.panes.as_ref().expect("no message is handled before the panes are made")
    }

    fn after(&self, milliseconds: u32, message: Msg) -> Timeout {
        let link = self.link.clone();
        Timeout::new(milliseconds, move || link.send_message(message))
    }

    fn take_reply(&mut self, reply: Reply<Opaque>) {
        self.engine.note_reply(&reply);
        self.state.is_slow = false;
        match reply {
            Reply::Ready => {}
            Reply::Analyzed { outcome, view } => {
                self.panes().show(view.0);
                self.state.failure = None;
                if !self.use_spare_target(&outcome) {
                    self.state.outcome = Some(outcome.into());
                }
            }
            Reply::Fixes(edits) => self.panes().fix(to_js(&edits)),
            Reply::Described(subject, card) if subject.word.is_none() => self.state.card = card,
            Reply::Described(subject, card) => self.panes().show_card(to_js(&subject), to_js(&card)),
            Reply::Failed(cause) => self.state.failure = Some(cause),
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
        if self.keeper.draft_id().is_some() {
            self.edited(Unsent::Options);
        } else {
            self.engine.analyze(Unsent::Options);
            let url = self.permalink().to_url(&page_url());
            set_address(Entry::Same, None, &url.unwrap_or_else(|_| page_url()));
        }
    }

    fn edited(&mut self, changed: Unsent) {
        self.engine.analyze(changed);
        self.keeper.enter_draft();
        self.save_soon();
    }

    /// The source is another text now, which gets a draft of its own.
    fn replaced(&mut self) {
        let source = self.panes().source_text();
        let used = self.state.outcome.as_ref().and_then(|outcome| outcome.target.clone());
        let options = Rc::make_mut(&mut self.state.options);
        options.language = None;
        // A cleared pane is about to be pasted into, and that paste decides what is kept.
        if !source.trim().is_empty() {
            includes::keep_mentioned(options, &source);
        }
        if !self.is_target_picked {
            let own = std::mem::take(&mut options.target);
            self.spare_target = used.or(Some(own)).filter(|target| target.mcpu.is_some());
        }
        self.keeper.leave_draft();
        self.edited(Unsent::Options);
    }

    /// Opens what the history entry stands for, or says why it cannot.
    fn open_entry(&mut self) -> bool {
        let opened = self.keeper.open_entry();
        self.state.notice = opened.as_ref().err().map(|error| format!("Nothing was opened, as {error}."));
        opened.map(|link| self.load(link)).is_ok()
    }

    fn open(&mut self, find: impl FnOnce(&mut Keeper) -> Option<Permalink>) {
        self.save_draft();
        if let Some(link) = find(&mut self.keeper) {
            self.keeper.add_entry(&link);
            self.state.notice = None;
            self.load(link);
        }
    }

    fn load(&mut self, link: Permalink) {
        self.panes().load(&link.request.source, to_js(&link.selection));
        self.state.options = Rc::new(link.request.options);
        (self.is_target_picked, self.spare_target, self.state.card) = (false, None, None);
        if self.is_unstored.replace(false) {
            self.state.notice = Some("The text that was here has no draft. Undo brings it back.".into());
        }
        self.engine.analyze(Unsent::Options);
    }

    fn take_files(&mut self, read: ReadFiles) {
        self.refuse(read.refusals);
        let sorted = includes::sort(read.files, &self.panes().source_text(), &self.state.options.includes);
        if let Some(source) = sorted.source {
            self.save_draft();
            self.panes().load(&source, to_js(&()));
            self.replaced();
        }
        self.include(sorted.includes);
    }

    fn include(&mut self, files: Vec<Include>) {
        if !files.is_empty() {
            // A user's own file goes in a draft, and into the address only when a link is asked for.
            self.keeper.enter_draft();
            self.set_options(|options| files.into_iter().for_each(|file| includes::add(options, file)));
        }
    }

    fn refuse(&mut self, refusals: Vec<String>) {
        self.state.notice = (!refusals.is_empty()).then(|| refusals.join(" "));
    }

    fn permalink_of(&self, source: String) -> Permalink {
        Request { source, options: Options::clone(&self.state.options) }.into()
    }

    fn permalink(&self) -> Permalink {
        Permalink {
            selection: self.panes().selected_lines(),
            ..self.permalink_of(self.panes().source_text())
        }
    }

    fn save_soon(&mut self) {
        let pause = SAVE_AFTER_MS + self.panes().source_length() / SAVED_CHARS_PER_MS;
        self.save_timer = Some(self.after(pause, Msg::Save));
    }

    fn save_draft(&mut self) {
        self.save_if_due(Panes::source_text);
    }

    fn save_if_due(&mut self, source: impl FnOnce(&Panes) -> String) {
        if self.save_timer.take().is_none() {
            return;
        }
        let failed = self.keeper.save(&self.permalink_of(source(self.panes()))).is_err();
        if !self.is_unstored.replace(failed) && failed {
            let notice = "This text is not being kept as a draft: the browser's storage is blocked or at its \
                          limit. Delete some drafts, or keep a copy yourself.";
            self.state.notice = Some(notice.into());
        }
    }

    fn copy_link(&mut self) {
        self.save_draft();
        match self.permalink().to_url(&page_url()) {
            Ok(url) => {
                set_address(Entry::Same, self.keeper.draft_id(), &url);
                self.copy(&url, "Link copied", "The link is in the address bar.");
            }
            Err(error) => {
                self.state.notice = Some(format!("No link was made, as {error}. Share the file instead."));
            }
        }
    }

    fn copy(&self, text: &str, done: &'static str, otherwise: &'static str) {
        let on_done = self.link.callback(move |is_copied| match is_copied {
            true => Msg::Toast(Some(done)),
            false => Msg::Notice(Some(format!("The browser did not allow copying. {otherwise}"))),
        });
        editor::copy(text, editor::function(on_done));
    }
}
