//! The page's end of the worker. One query is in flight at a time, so typing never builds a backlog.
//!
//! A worker that fails is dropped. The next query starts another, which is sent the whole text.

use std::collections::VecDeque;
use std::mem::discriminant;

use gloo::timers::callback::Timeout;
use wavefence_core::Options;
use wavefence_web::document::Document;
use wavefence_web::protocol::{self, Query};
use wavefence_web::worker::{Heard, Worker};
use yew::Callback;

use crate::editor::{Opaque, Panes, Text, from_js, to_js};

/// After this the page says that it is working.
const SLOW_MS: u32 = 300;
const ANSWER_LIMIT_S: u32 = 15;
/// Starting takes a download.
const START_LIMIT_S: u32 = 120;

pub type Reply = protocol::Reply<Opaque>;

pub enum EngineEvent {
    Replied(Reply),
    Slow,
}

/// What the worker is busy with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Task {
    #[default]
    Analyzing,
    Comparing,
    Reducing,
}

impl Task {
    fn of(query: &Query<Opaque>) -> Task {
        match query {
            Query::Compare(_) | Query::SideBySide(_) | Query::Diff(_) | Query::Cost(_) => Task::Comparing,
            Query::Reduce(_) => Task::Reducing,
            _ => Task::Analyzing,
        }
    }
}

pub struct Engine {
    on_event: Callback<EngineEvent>,
    running: Option<Running>,
    unsent: Option<Unsent>,
    queries: VecDeque<Query<Opaque>>,
    pub task: Task,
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
    /// Whether the last query was an analysis.
    is_analyzing: bool,
    /// Whether it was a slice of the workgroup analysis.
    is_following: bool,
    /// Present while a reply is awaited.
    alarms: Option<Alarms>,
}

struct Alarms {
    slow: Option<Timeout>,
    _limit: Timeout,
}

impl Engine {
    pub fn new(on_event: Callback<EngineEvent>) -> Engine {
        Engine { on_event, running: None, unsent: None, queries: VecDeque::new(), task: Task::default() }
    }

    pub fn analyze(&mut self, changed: Unsent) {
        self.unsent = self.unsent.max(Some(changed));
        // The analysis goes first, so these would be answered for a text that they were not asked of.
        self.queries.retain(|query| match query {
            Query::Encode { .. } | Query::ReadTrace(_) => true,
            Query::Reduce(_) => false,
            _ => changed != Unsent::Text,
        });
    }

    /// A query about the last analysis is dropped where that failed: it would only fail again.
    pub fn ask(&mut self, query: Query<Opaque>) {
        if self.running.is_some() || self.unsent.is_some() {
            // Only the latest place of the cursor or the pointer is of interest.
            let is_draft = matches!(query, Query::Encode { .. });
            self.queries.retain(|other| is_draft || discriminant(other) != discriminant(&query));
            self.queries.push_back(query);
        }
    }

    /// Whether the text has changed since the worker last heard of it.
    pub fn is_behind(&self) -> bool {
        self.unsent.is_some()
    }

    /// Whether an analysis is still to be answered.
    pub fn is_analyzing(&self) -> bool {
        self.is_behind() || self.running.as_ref().is_some_and(|it| it.is_analyzing && it.alarms.is_some())
    }

    /// Whether a comparison is still to be answered.
    pub fn is_comparing(&self) -> bool {
        let is_busy = self.running.as_ref().is_some_and(|running| running.alarms.is_some());
        let mut tasks = self.queries.iter().map(Task::of).chain(is_busy.then_some(self.task));
        tasks.any(|task| task == Task::Comparing)
    }

    /// Whether the last reply was to a slice of the workgroup analysis.
    pub fn was_following(&self) -> bool {
        self.running.as_ref().is_some_and(|running| running.is_following)
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    pub fn has_unsent_options(&self) -> bool {
        self.unsent >= Some(Unsent::Options)
    }

    pub fn note_reply(&mut self, reply: &Reply) {
        if let Reply::Failed(_) = reply {
            // A worker that could not start would be started again at once for the text that it never got, for ever.
            self.unsent.take_if(|_| self.running.as_ref().is_some_and(|running| !running.has_text));
            self.stop();
        } else if let Some(running) = &mut self.running {
            // The limit is on silence. Work that reports its progress goes on until it is cancelled.
            let goes_on =
                running.alarms.take().filter(|_| matches!(reply, Reply::Progress(_) | Reply::Loading));
            running.alarms = goes_on
                .map(|old| Alarms { slow: old.slow, ..alarms(&self.on_event, ANSWER_LIMIT_S, "answer") });
        }
    }

    /// Ends the worker, and with it whatever it is doing. Returns what that was.
    pub fn stop(&mut self) -> Task {
        self.running = None;
        self.queries.clear();
        std::mem::take(&mut self.task)
    }

    /// Sends the next query, if there is one and the worker is free.
    pub fn advance(&mut self, panes: &Panes, document: &Document<Text>) {
        if self.running.is_none() && self.unsent.is_some() {
            self.running = Some(Running::start(&self.on_event));
        }
        let Some(running) = self.running.as_mut().filter(|running| running.alarms.is_none()) else { return };
        let query = if let Some(changed) = self.unsent.take() {
            let is_first = !std::mem::replace(&mut running.has_text, true);
            Query::Analyze {
                change: panes.take_change(is_first).map(|change| Opaque(change.into())),
                options: (is_first || changed >= Unsent::Options).then(|| Options::clone(&document.options)),
                assumed: document.assumed.clone(),
                stage: document.view.stage.in_pipeline(),
                is_new: changed == Unsent::Text,
            }
        } else if let Some(query) = self.queries.pop_front() {
            query
        } else {
            return;
        };
        self.task = Task::of(&query);
        let mut alarms = alarms(&self.on_event, ANSWER_LIMIT_S, "answer");
        // Moving the cursor in a long text is no reason to grey the output.
        alarms.slow.take_if(|_| {
            matches!(
                query,
                Query::Inspect(_) | Query::Follow | Query::Draw(_) | Query::Survey | Query::Encode { .. }
            )
        });
        running.is_analyzing = matches!(query, Query::Analyze { .. });
        running.is_following = matches!(query, Query::Follow);
        running.alarms = Some(alarms);
        running.worker.post(&to_js(&query));
    }
}

impl Running {
    fn start(on_event: &Callback<EngineEvent>) -> Running {
        let emit = on_event.clone();
        let worker = Worker::start(move |heard| {
            emit.emit(match heard {
                Heard::Message(message) => EngineEvent::Replied(from_js(message)),
                Heard::Failure(cause) => failure(cause),
            });
        });
        Running {
            worker,
            has_text: false,
            is_analyzing: false,
            is_following: false,
            alarms: Some(alarms(on_event, START_LIMIT_S, "start")),
        }
    }
}

fn alarms(on_event: &Callback<EngineEvent>, seconds: u32, verb: &'static str) -> Alarms {
    let (on_slow, on_limit) = (on_event.clone(), on_event.clone());
    let too_late =
        move || on_limit.emit(failure(format!("it did not {verb} within the limit of {seconds} s")));
    let slow = Some(Timeout::new(SLOW_MS, move || on_slow.emit(EngineEvent::Slow)));
    Alarms { slow, _limit: Timeout::new(seconds * 1000, too_late) }
}

fn failure(cause: String) -> EngineEvent {
    EngineEvent::Replied(Reply::Failed(cause))
}
