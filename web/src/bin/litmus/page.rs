//! The page's state, and what changes it.

use gloo::timers::callback::{Interval, Timeout};
use gloo::utils::{document, window};
use wasm_bindgen::prelude::*;
use wavefence_core::litmus::{Exploration, Litmus, Step, Verdict};
use wavefence_core::{Edit, Request, TargetOptions, apply};
use wavefence_permalink::{LinkError, Permalink};
use wavefence_web::program::{self, Program};
use wavefence_web::workshop::{self, Answer, Lesson, Question, STEPS, Specimen};
use yew::prelude::*;

use crate::pane::TestPane;
use crate::search::{Reply, Searcher};

const TYPING_PAUSE_MS: u32 = 200;
/// After this the page says that it is searching.
const SLOW_MS: u32 = 300;
const STEP_MS: u32 = 1100;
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
    pub request: Request,
    pub result: Option<Litmus>,
    /// The IR that "Edit as assembly" replaced.
    pub ir: Option<String>,
    pub outcome: usize,
    pub step: usize,
    pub guess: Option<Verdict>,
    pub mark: Option<Result<(), String>>,
    pub notice: Option<String>,
    pub is_large: bool,
    pub playing: Option<Interval>,
    pub is_slow: bool,
    /// Until typing has paused, and then until the search is slow.
    pending: Option<Timeout>,
    searcher: Searcher,
    pub pane_host: NodeRef,
    pane: TestPane,
    send: Sender,
}

pub enum Msg {
    Navigated,
    Leaving,
    Typed(String),
    /// Replaces the text, and explores it at once.
    Replace(String),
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

fn storage() -> Option<web_sys::Storage> {
    window().session_storage().ok()?
}

impl Page {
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
            (None, wavefence_core::Language::Assembly) => Some(&self.request.source),
            (None, wavefence_core::Language::Ir) => None,
        }
    }

    pub fn link_to(&self, lesson: usize, step: usize) -> String {
        format!("#{}/{}", self.lessons[lesson].name, STEPS[step].to_lowercase())
    }

    pub fn permalink(&self) -> Result<String, LinkError> {
        Permalink::from(self.request.clone()).to_fragment().map(|it| format!("#{it}"))
    }

    fn exercise(&self) -> Option<(String, &Specimen)> {
        let Screen::Lesson { lesson, step: EXERCISE } = self.screen else { return None };
        Some((format!("wavefence-exercise-{}", self.lessons[lesson].name), &self.lessons[lesson].exercise))
    }

    fn open(&mut self, specimen: &Specimen) {
        self.request = workshop::request(&specimen.start, &specimen.claims[0].0);
    }

    fn navigate(&mut self) {
        let fragment = window().location().hash().unwrap_or_default();
        let mut steps =
            (0..self.lessons.len()).flat_map(|lesson| (0..STEPS.len()).map(move |step| (lesson, step)));
        let step = steps.find(|&(lesson, step)| self.link_to(lesson, step) == fragment);
        (self.ir, self.guess, self.notice) = (None, None, None);
        self.pane.forget();
        self.stop();
        self.screen = match (&*fragment, step) {
            ("#model", _) => Screen::Document(include_str!("../../../../docs/litmus-model.md")),
            ("#guide", _) => Screen::Document(include_str!("../../../../docs/workshop.md")),
            (_, Some((lesson, step))) => Screen::Lesson { lesson, step },
            (_, None) => Screen::Explorer,
        };
        match (self.screen, Permalink::from_fragment(&fragment)) {
            (Screen::Document(_), _) => return,
            (Screen::Lesson { lesson, step }, _) => {
                let Lesson { example, exercise, .. } = self.lessons[lesson].clone();
                self.open(if step == EXERCISE { &exercise } else { &example });
                if let Some(answer) = self.exercise().and_then(|(key, _)| storage()?.get_item(&key).ok()?) {
                    self.request.source = answer;
                }
            }
            (Screen::Explorer, Ok(link)) => self.request = link.request,
            (Screen::Explorer, Err(error)) => {
                self.notice = match error {
                    _ if fragment.is_empty() => None,
                    LinkError::NotALink => Some("The link names no lesson and holds no test.".into()),
                    error => Some(format!("The link cannot be opened: {error}.")),
                };
                self.request = workshop::request(include_str!("message-passing.ll"), "gfx942");
            }
        }
        self.run();
    }

    fn run(&mut self) {
        let send = self.send.clone();
        (self.pending, self.playing) = (Some(Timeout::new(SLOW_MS, move || send.now(Msg::Slow))), None);
        let exercise = match self.screen {
            // The assembly of an answer in IR is for looking at, and is no answer itself.
            Screen::Lesson { lesson, step: EXERCISE } if self.ir.is_none() => Some(lesson),
            _ => None,
        };
        self.searcher.ask(Question { request: self.request.clone(), exercise });
    }

    /// The last result is of another text, and goes.
    fn stop(&mut self) {
        if self.searcher.is_busy {
            self.searcher.stop();
        }
        (self.result, self.mark, self.pending, self.is_slow) = (None, None, None, false);
    }

    fn show(&mut self, Answer { result, mark }: Answer) {
        (self.result, self.mark, self.step) = (Some(result), mark, 0);
        (self.searcher.is_busy, self.pending, self.is_slow) = (false, None, false);
        let outcomes = self.exploration().map_or(&[][..], |it| &it.outcomes).iter().enumerate();
        let reached = outcomes.filter(|(_, it)| !it.trace.is_empty());
        let first =
            reached.min_by_key(|(_, it)| (it.language != Some(Verdict::Forbidden), !it.meets_condition));
        self.outcome = first.map_or(0, |(index, _)| index);
    }

    /// Keeps the text through a reload: an answer for this tab, and any other test in the address.
    fn save(&mut self) {
        if let (Some((key, _)), Some(storage)) = (self.exercise(), storage()) {
            _ = storage.set_item(&key, self.ir.as_ref().unwrap_or(&self.request.source));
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

    fn replace(&mut self, source: String) {
        (self.request.source, self.notice) = (source, None);
        self.save();
        self.run();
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
        let mut page = Page {
            lessons: workshop::lessons().expect("a test reads every lesson"),
            screen: Screen::Explorer,
            request: Request::default(),
            result: None,
            ir: None,
            outcome: 0,
            step: 0,
            guess: None,
            mark: None,
            notice: None,
            is_large: storage().and_then(|it| it.get_item(LARGE_KEY).ok()?).is_some_and(|it| it == "true"),
            playing: None,
            is_slow: false,
            pending: None,
            searcher: Searcher::new(send.with(Msg::Replied)),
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
            Msg::Navigated => self.navigate(),
            Msg::Leaving if self.pending.is_some() => self.save(),
            Msg::Leaving => {}
            Msg::Typed(source) => {
                if self.searcher.is_busy {
                    self.stop();
                }
                (self.request.source, self.playing) = (source, None);
                self.pending = Some(Timeout::new(TYPING_PAUSE_MS, move || send.now(Msg::Run)));
            }
            Msg::Run => self.replace(self.request.source.clone()),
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
            Msg::Replace(source) => {
                self.ir = None;
                self.replace(source);
            }
            Msg::Target(target) => {
                self.request.options.target = target;
                self.replace(self.request.source.clone());
            }
            Msg::EditAssembly(edit) => {
                let Some(assembly) = self.assembly().map(|it| apply(it, edit.as_slice())) else {
                    return false;
                };
                if let Some(report) =
                    self.result.as_ref().map(|it| &it.report).filter(|it| it.listing.is_some())
                {
                    self.remember();
                    self.ir = Some(self.request.source.clone());
                    self.request.options.target = report.target.clone().unwrap_or_default();
                    self.request.options.language = None;
                }
                self.replace(assembly);
            }
            Msg::BackToIr => {
                self.remember();
                self.ir.take().into_iter().for_each(|ir| self.replace(ir));
            }
            Msg::Outcome(outcome) => (self.outcome, self.step, self.playing) = (outcome, 0, None),
            Msg::Step(step) => (self.step, self.playing) = (step, None),
            Msg::Play if self.playing.is_some() => self.playing = None,
            Msg::Play => {
                self.step = (self.step + 1) % self.trace().len().max(1);
                self.playing = Some(Interval::new(STEP_MS, move || send.now(Msg::Tick)));
            }
            Msg::Tick if self.step + 1 < self.trace().len() => self.step += 1,
            Msg::Tick => self.playing = None,
            Msg::Guess(verdict) => self.guess = Some(verdict),
            Msg::Large(is_large) => {
                self.is_large = is_large;
                _ = storage().map(|it| it.set_item(LARGE_KEY, &is_large.to_string()));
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
                &self.request.source,
                serde_wasm_bindgen::to_value(&language).expect("it is plain data"),
            );
        }
        let title = if let Screen::Lesson { lesson, .. } = self.screen {
            &self.lessons[lesson].title
        } else {
            "Litmus tests"
        };
        document().set_title(&format!("{title} \u{b7} wavefence"));
    }
}
