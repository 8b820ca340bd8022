//! The page's state, and what changes it.

use gloo::timers::callback::{Interval, Timeout};
use gloo::utils::{document, window};
use wasm_bindgen::prelude::*;
use wavefence_core::litmus::{Exploration, Litmus, Step, Verdict};
use wavefence_core::{Edit, Language, Request, TargetOptions};
use wavefence_permalink::{LinkError, Permalink};
use wavefence_web::program::{self, Program};
use wavefence_web::workshop::library::CLASSICS;
use wavefence_web::workshop::{self, Answer, Desk, Lesson, Question, STEPS, Specimen};
use yew::prelude::*;

use crate::pane::{self, TestPane};
use crate::search::{Reply, Searcher};
use crate::storage::Storage;

const TYPING_PAUSE_MS: u32 = 200;
/// After this the page says that it is searching.
const SLOW_MS: u32 = 300;
const STEP_MS: u32 = 1100;
const TOAST_MS: u32 = 2000;
const LARGE_KEY: &str = "wavefence-large-type";

pub type Sender = program::Sender<Page>;

pub const PREDICT: usize = 0;
pub const EXERCISE: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Screen {
    Explorer,
    Lesson {
        lesson: usize,
        step: usize,
    },
    /// Markdown to read.
    Document(&'static str),
}

pub struct Page {
    pub lessons: Vec<Lesson>,
    pub screen: Screen,
    pub desk: Desk,
    pub result: Option<Litmus>,
    /// How many outcomes the result leaves out.
    pub unlisted: usize,
    pub outcome: usize,
    pub step: usize,
    pub guess: Option<Verdict>,
    pub mark: Option<Result<(), String>>,
    pub notice: Option<String>,
    pub is_large: bool,
    /// Large type has room for the test or for its machine code, and this picks the second.
    pub shows_machine_code: bool,
    /// Present while the page says that the link was copied.
    pub toast: Option<Timeout>,
    pub playing: Option<Interval>,
    pub is_slow: bool,
    /// Until typing has paused, and then until the search is slow.
    pending: Option<Timeout>,
    /// Keys have been typed since the last save.
    is_unsaved: bool,
    searcher: Searcher,
    storage: Storage,
    pub pane_host: NodeRef,
    pane: TestPane,
    send: Sender,
}

pub enum Msg {
    /// To this fragment of the address.
    Go(String),
    Navigated,
    Leaving,
    Typed(String),
    ShowSolution(bool),
    StartAgain,
    Restore,
    CopyLink,
    /// With whether the browser allowed it.
    Copied(bool),
    ToastOver,
    ShowMachineCode(bool),
    Run,
    Replied(Reply),
    Slow,
    Cancel,
    Target(TargetOptions),
    /// Makes the test one in assembly, with a switch turned if one is given.
    EditAssembly(Option<Edit>),
    BackToIr,
    Outcome(usize),
    Step(usize),
    Play,
    Tick,
    Guess(Verdict),
    Large(bool),
}

impl Page {
    pub fn request(&self) -> &Request {
        self.desk.request()
    }

    pub fn exploration(&self) -> Option<&Exploration> {
        self.result.as_ref()?.exploration.as_ref()
    }

    pub fn trace(&self) -> &[Step] {
        self.exploration().and_then(|it| it.outcomes.get(self.outcome)).map_or(&[], |it| &it.trace)
    }

    /// The text that a trace's lines and the switches are in.
    pub fn assembly(&self) -> Option<&str> {
        let report = &self.result.as_ref()?.report;
        match (&report.listing, report.language) {
            (Some(listing), _) => Some(&listing.text),
            (None, Language::Assembly) => Some(&self.request().source),
            (None, Language::Ir) => None,
        }
    }

    pub fn link_to(&self, lesson: usize, step: usize) -> String {
        format!("#{}/{}", self.lessons[lesson].name, STEPS[step].to_lowercase())
    }

    pub fn permalink(&self) -> Result<String, LinkError> {
        Permalink::from(self.request().clone()).to_fragment().map(|it| format!("#{it}"))
    }

    /// The test of the lesson's step.
    pub fn specimen(&self) -> Option<&Specimen> {
        let Screen::Lesson { lesson, step } = self.screen else { return None };
        let Lesson { example, exercise, .. } = &self.lessons[lesson];
        Some(if step == EXERCISE { exercise } else { example })
    }

    /// Where a lesson's desk is stored, and its text alone. Predict and Example share theirs.
    fn keys(&self) -> Option<[String; 2]> {
        let Screen::Lesson { lesson, step } = self.screen else { return None };
        let kind = if step == EXERCISE { "exercise" } else { "example" };
        let text = format!("wavefence-{kind}-{}", self.lessons[lesson].name);
        Some([format!("{text}/desk"), text])
    }

    fn desk_of_lesson(&self, specimen: &Specimen) -> Desk {
        let mut desk = match self.screen {
            Screen::Lesson { step: EXERCISE, .. } => Desk::for_exercise(specimen.request()),
            _ => Desk::new(specimen.request()),
        };
        if let Some([json, answer]) = self.keys() {
            desk.resume(self.storage.get(&json).as_deref(), self.storage.get(&answer));
        }
        desk
    }

    /// The test that an address holds or names, or else the first classic test.
    fn open_link(&mut self, fragment: &str) -> Request {
        if let Some(classic) = CLASSICS.iter().find(|it| fragment.is_empty() || it.link() == fragment) {
            return classic.request();
        }
        self.notice = Some(match Permalink::from_fragment(fragment) {
            Ok(link) => return link.request,
            Err(LinkError::NotALink) => "The link names no lesson and holds no test.".into(),
            Err(error) => format!("The link cannot be opened: {error}."),
        });
        CLASSICS[0].request()
    }

    fn navigate(&mut self) {
        let fragment = window().location().hash().unwrap_or_default();
        let mut steps =
            (0..self.lessons.len()).flat_map(|lesson| (0..STEPS.len()).map(move |step| (lesson, step)));
        let step = steps.find(|&(lesson, step)| self.link_to(lesson, step) == fragment);
        (self.guess, self.notice, self.shows_machine_code, self.is_unsaved) = (None, None, false, false);
        self.pane.forget();
        self.stop();
        self.screen = match (&*fragment, step) {
            ("#model", _) => Screen::Document(include_str!("../../../../docs/litmus-model.md")),
            ("#guide", _) => Screen::Document(include_str!("../../../../docs/workshop.md")),
            (_, Some((lesson, step))) => Screen::Lesson { lesson, step },
            (_, None) => Screen::Explorer,
        };
        self.desk = match (self.screen, self.specimen()) {
            (Screen::Document(_), _) => return,
            (_, Some(specimen)) => self.desk_of_lesson(specimen),
            (_, None) => Desk::new(self.open_link(&fragment)),
        };
        self.run();
    }

    fn run(&mut self) {
        let send = self.send.clone();
        (self.pending, self.playing) = (Some(Timeout::new(SLOW_MS, move || send.now(Msg::Slow))), None);
        let exercise = match self.screen {
            Screen::Lesson { lesson, step: EXERCISE } if self.desk.shows_answer() => Some(lesson),
            _ => None,
        };
        self.searcher.ask(Question { request: self.request().clone(), exercise });
    }

    /// The last result is of another text, and goes.
    fn stop(&mut self) {
        if self.searcher.is_busy {
            self.searcher.stop();
        }
        (self.result, self.mark, self.pending, self.is_slow) = (None, None, None, false);
    }

    fn show(&mut self, Answer { result, unlisted, mark }: Answer) {
        (self.result, self.unlisted, self.mark, self.step) = (Some(result), unlisted, mark, 0);
        (self.searcher.is_busy, self.pending, self.is_slow) = (false, None, false);
        self.outcome = self.exploration().map_or(0, workshop::first_outcome);
    }

    /// Keeps the text through a reload: a lesson's for this tab, and any other test in the address.
    fn save(&mut self) {
        self.is_unsaved = false;
        if let Some([json, answer]) = self.keys() {
            let stored = [
                self.storage.set(&answer, self.desk.answer().into()),
                self.storage.set(&json, self.desk.to_json()),
            ];
            if stored.contains(&false) {
                self.notice = Some(
                    "The browser does not store this text, so a reload loses it. \"Copy link\" keeps it."
                        .into(),
                );
            }
        } else if self.screen == Screen::Explorer {
            match (self.permalink(), window().history()) {
                (Ok(link), Ok(history)) => {
                    _ = history.replace_state_with_url(&JsValue::NULL, "", Some(&link))
                }
                (link, _) => {
                    self.notice = link.err().map(|it| format!("The address cannot hold this test: {it}."))
                }
            }
        }
    }

    /// Lets the browser's Back button return to the text that is about to be replaced.
    fn remember(&self) {
        if let (Screen::Explorer, Ok(history)) = (self.screen, window().history()) {
            _ = history.push_state(&JsValue::NULL, "");
        }
    }

    /// Saves and explores the text as it now is.
    fn changed(&mut self) {
        self.notice = None;
        self.save();
        self.run();
    }

    fn change_answer(&mut self, change: impl FnOnce(&mut Desk, &Specimen)) {
        if let Some(exercise) = self.specimen().cloned() {
            change(&mut self.desk, &exercise);
            (self.mark, self.shows_machine_code) = (None, false);
            self.changed();
        }
    }

    /// A lesson that is as it was opened has its own address. Any other link holds the test.
    fn copy_link(&mut self) {
        let address = window().location().href().unwrap_or_default();
        let link = match self.permalink() {
            _ if self.specimen().is_some() && self.desk.is_at_start() => address,
            Ok(fragment) => format!("{}{fragment}", address.split('#').next().unwrap_or_default()),
            Err(error) => return self.notice = Some(format!("No link was made, as {error}.")),
        };
        self.save();
        let on_done = self.send.with(Msg::Copied);
        pane::copy(&link, Closure::once_into_js(move |is_copied| on_done.emit(is_copied)));
    }
}

impl Program for Page {
    type Msg = Msg;

    fn new(send: Sender) -> Page {
        send.listen(&window(), "hashchange", |_| Some(Msg::Navigated));
        send.listen(&window(), "beforeunload", |_| Some(Msg::Leaving));
        // The state must have each key before the page is next drawn, or the pane would be given an older text.
        let typist = send.clone();
        let on_typed = Closure::<dyn Fn(String)>::new(move |text| _ = typist.ask(Msg::Typed(text), |_| ()));
        let storage = Storage::default();
        let mut page = Page {
            lessons: workshop::lessons().expect("a test reads every lesson"),
            screen: Screen::Explorer,
            desk: Desk::default(),
            result: None,
            unlisted: 0,
            shows_machine_code: false,
            toast: None,
            outcome: 0,
            step: 0,
            guess: None,
            mark: None,
            notice: None,
            is_large: storage.get(LARGE_KEY).is_some_and(|it| it == "true"),
            playing: None,
            is_slow: false,
            pending: None,
            is_unsaved: false,
            searcher: Searcher::new(send.with(Msg::Replied)),
            storage,
            pane_host: NodeRef::default(),
            pane: TestPane::new(on_typed.into_js_value()),
            send,
        };
        page.navigate();
        page
    }

    fn update(&mut self, message: Msg) -> bool {
        let send = self.send.clone();
        match message {
            Msg::Go(fragment) => {
                self.update(Msg::Leaving);
                _ = window().location().set_hash(&fragment);
            }
            Msg::Navigated => self.navigate(),
            Msg::Leaving if self.is_unsaved => self.save(),
            Msg::Leaving => {}
            Msg::Typed(source) => {
                if self.searcher.is_busy {
                    self.stop();
                }
                self.desk.set_text(source);
                (self.playing, self.is_unsaved) = (None, true);
                // The next message may be that another lesson has been opened.
                if self.screen != Screen::Explorer {
                    self.save();
                }
                self.pending = Some(Timeout::new(TYPING_PAUSE_MS, move || send.now(Msg::Run)));
            }
            Msg::Run => self.changed(),
            Msg::Replied(Reply::Loading) => return false,
            Msg::Replied(Reply::Ready) => self.searcher.send(),
            Msg::Replied(Reply::Explored(json)) => {
                self.show(serde_json::from_str(&json).expect("it is an answer"))
            }
            Msg::Replied(Reply::Failed(cause)) => {
                self.searcher.stop();
                self.stop();
                self.notice = Some(format!("The search stopped: {cause}. The next edit starts it again."));
            }
            Msg::Slow => (self.result, self.mark, self.is_slow) = (None, None, true),
            Msg::Cancel => {
                self.stop();
                self.notice = Some("The search was cancelled. The next edit starts it again.".into());
            }
            // The code that is shown is of an earlier text.
            Msg::EditAssembly(_) if self.pending.is_some() => return false,
            Msg::ShowSolution(true) => self.change_answer(|desk, it| desk.show_solution(&it.solution)),
            Msg::ShowSolution(false) => self.change_answer(|desk, _| desk.hide_solution()),
            Msg::StartAgain => self.change_answer(|desk, _| desk.start_again()),
            Msg::Restore => self.change_answer(|desk, _| desk.restore()),
            Msg::CopyLink => self.copy_link(),
            Msg::Copied(true) => self.toast = Some(Timeout::new(TOAST_MS, move || send.now(Msg::ToastOver))),
            Msg::Copied(false) => {
                let place =
                    if self.screen == Screen::Explorer { "" } else { " after \"Open in the explorer\"" };
                self.notice = Some(format!(
                    "The browser did not allow copying. The link is in the address bar{place}."
                ));
            }
            Msg::ToastOver => self.toast = None,
            Msg::ShowMachineCode(is_shown) => self.shows_machine_code = is_shown,
            Msg::Target(target) => {
                if self.desk.compiles_again_for(&target) {
                    self.remember();
                }
                self.desk.set_target(target);
                self.changed();
            }
            Msg::EditAssembly(edit) => {
                let Some(report) = self.result.as_ref().map(|it| &it.report) else { return false };
                if let Some(listing) = &report.listing {
                    self.remember();
                    self.desk.compile(listing.text.clone(), report.target.clone().unwrap_or_default());
                }
                match edit {
                    Some(edit) => self.desk.edit(edit),
                    None => self.shows_machine_code = false,
                }
                self.changed();
            }
            Msg::BackToIr => {
                self.remember();
                self.desk.back_to_ir();
                self.changed();
            }
            Msg::Outcome(outcome) => (self.outcome, self.step, self.playing) = (outcome, 0, None),
            Msg::Step(step) => (self.step, self.playing, self.shows_machine_code) = (step, None, true),
            Msg::Play if self.playing.is_some() => self.playing = None,
            Msg::Play => {
                self.shows_machine_code = true;
                self.step = (self.step + 1) % self.trace().len().max(1);
                self.playing = Some(Interval::new(STEP_MS, move || send.now(Msg::Tick)));
            }
            Msg::Tick if self.step + 1 < self.trace().len() => self.step += 1,
            Msg::Tick => self.playing = None,
            Msg::Guess(verdict) => self.guess = Some(verdict),
            Msg::Large(is_large) => {
                self.is_large = is_large;
                self.storage.set(LARGE_KEY, is_large.to_string());
            }
        }
        true
    }

    fn view(&self, send: &Sender) -> Html {
        crate::view::view(self, send)
    }

    fn drawn(&mut self, _: bool) {
        if let Some(host) = self.pane_host.get() {
            let language = self.result.as_ref().map(|it| it.report.language);
            self.pane.show(
                &host,
                &self.request().source,
                serde_wasm_bindgen::to_value(&language).expect("it is plain data"),
                self.desk.shows_solution(),
            );
        }
        pane::reveal_step();
        let title = if let Screen::Lesson { lesson, .. } = self.screen {
            &self.lessons[lesson].title
        } else {
            "Litmus tests"
        };
        document().set_title(&format!("{title} \u{b7} wavefence"));
    }
}
