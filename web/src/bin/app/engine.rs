//! The page's end of the worker. One query is in flight at a time, so typing never builds a backlog.
//!
//! A worker that fails is dropped. The next query starts another, which is sent the whole text.

use std::collections::VecDeque;
use std::mem::discriminant;

use gloo::events::EventListener;
use gloo::timers::callback::Timeout;
use wasm_bindgen::JsCast;
use wavefence_core::Options;
use wavefence_web::protocol::{Query, Reply};
use web_sys::{ErrorEvent, MessageEvent, Worker};
use yew::Callback;

use crate::editor::{Opaque, Panes, from_js, to_js};

/// After this the page says that it is working.
const SLOW_MS: u32 = 300;
const ANSWER_LIMIT_S: u32 = 15;
/// Starting takes a download.
const START_LIMIT_S: u32 = 120;

pub enum EngineEvent {
    Replied(Reply<Opaque>),
    Slow,
}

pub struct Engine {
    on_event: Callback<EngineEvent>,
    running: Option<Running>,
    unsent: Option<Unsent>,
    queries: VecDeque<Query<Opaque>>,
}

/// What has changed since the last analysis.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unsent {
    Typing,
    Options,
    /// The text is another one altogether.
    Text,
}

struct Running {
    worker: Worker,
    has_text: bool,
    /// Present while a reply is awaited.
    alarms: Option<[Timeout; 2]>,
    _listeners: [EventListener; 2],
}

impl Engine {
    pub fn new(on_event: Callback<EngineEvent>) -> Engine {
        Engine { on_event, running: None, unsent: None, queries: VecDeque::new() }
    }

    pub fn analyze(&mut self, changed: Unsent) {
        self.unsent = self.unsent.max(Some(changed));
    }

    /// A query about the last analysis is dropped where that failed: it would only fail again.
    pub fn ask(&mut self, query: Query<Opaque>) {
        if self.running.is_some() || self.unsent.is_some() {
            // Only the latest place of the cursor or the pointer is of interest.
            self.queries.retain(|other| discriminant(other) != discriminant(&query));
            self.queries.push_back(query);
        }
    }

    /// Whether the text has changed since the worker last heard of it.
    pub fn is_behind(&self) -> bool {
        self.unsent.is_some()
    }

    pub fn has_unsent_options(&self) -> bool {
        self.unsent >= Some(Unsent::Options)
    }

    pub fn note_reply(&mut self, reply: &Reply<Opaque>) {
        if let Reply::Failed(_) = reply {
            self.running = None;
            self.queries.clear();
        } else if let Some(running) = &mut self.running {
            running.alarms = None;
        }
    }

    /// Sends the next query, if there is one and the worker is free.
    pub fn advance(&mut self, panes: &Panes, options: &Options, wants_canonical: bool) {
        if self.running.is_none() && self.unsent.is_some() {
            self.running = Running::start(&self.on_event);
        }
        let Some(running) = self.running.as_mut().filter(|running| running.alarms.is_none()) else { return };
        let query = if let Some(changed) = self.unsent.take() {
            let is_first = !std::mem::replace(&mut running.has_text, true);
            Query::Analyze {
                change: panes.take_change(is_first).map(|change| Opaque(change.into())),
                options: (is_first || changed >= Unsent::Options).then(|| options.clone()),
                wants_canonical,
                is_new: changed == Unsent::Text,
            }
        } else if let Some(query) = self.queries.pop_front() {
            query
        } else {
            return;
        };
        running.alarms = Some(alarms(&self.on_event, ANSWER_LIMIT_S, "answer"));
        if running.worker.post_message(&to_js(&query)).is_err() {
            self.on_event.emit(failure("the text could not be passed to it".into()));
        }
    }
}

impl Running {
    fn start(on_event: &Callback<EngineEvent>) -> Option<Running> {
        // The build gives the worker's files names that change with their content, and writes the name here.
        let tag = gloo::utils::document().query_selector("meta[name=worker]").ok()??;
        let worker = Worker::new(&tag.get_attribute("content")?).ok()?;
        let (on_message, on_error) = (on_event.clone(), on_event.clone());
        let listeners = [
            EventListener::new(&worker, "message", move |event| {
                on_message.emit(EngineEvent::Replied(from_js(event.unchecked_ref::<MessageEvent>().data())));
            }),
            EventListener::new(&worker, "error", move |event| {
                let message = event.dyn_ref().map(ErrorEvent::message);
                on_error.emit(failure(message.unwrap_or_else(|| "it could not be loaded".into())));
            }),
        ];
        let alarms = Some(alarms(on_event, START_LIMIT_S, "start"));
        Some(Running { worker, has_text: false, alarms, _listeners: listeners })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}

fn alarms(on_event: &Callback<EngineEvent>, seconds: u32, verb: &'static str) -> [Timeout; 2] {
    let (on_slow, on_limit) = (on_event.clone(), on_event.clone());
    let too_late =
        move || on_limit.emit(failure(format!("it did not {verb} within the limit of {seconds} s")));
    [Timeout::new(SLOW_MS, move || on_slow.emit(EngineEvent::Slow)), Timeout::new(seconds * 1000, too_late)]
}

pub fn failure(cause: String) -> EngineEvent {
    EngineEvent::Replied(Reply::Failed(cause))
}
