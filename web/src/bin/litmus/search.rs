//! Has the engine's worker search, so that a long search can be cancelled and freezes nothing.

use serde::{Deserialize, Serialize};
use wavefence_web::worker::{Heard, Worker};
use wavefence_web::workshop::Question;
use yew::Callback;

/// This page's part of [`wavefence_web::protocol`].
#[derive(Serialize)]
enum Query {
    Explore(String),
}

#[derive(Deserialize)]
pub enum Reply {
    Ready,
    Loading,
    Explored(String),
    Failed(String),
}

pub struct Searcher {
    on_reply: Callback<Reply>,
    running: Option<Worker>,
    /// Present until the worker is ready.
    unsent: Option<Question>,
    pub is_busy: bool,
}

impl Searcher {
    pub fn new(on_reply: Callback<Reply>) -> Searcher {
        Searcher { on_reply, running: None, unsent: None, is_busy: false }
    }

    /// A search that is under way is given up.
    pub fn ask(&mut self, question: Question) {
        self.unsent = Some(question);
        if std::mem::replace(&mut self.is_busy, true) || self.running.is_none() {
            let on_reply = self.on_reply.clone();
            self.running = Some(Worker::start(move |heard| match heard {
                Heard::Message(message) => {
                    on_reply.emit(serde_wasm_bindgen::from_value(message).expect("it is a reply"))
                }
                Heard::Failure(cause) => on_reply.emit(Reply::Failed(cause)),
            }));
        } else {
            self.send();
        }
    }

    pub fn send(&mut self) {
        if let (Some(running), Some(question)) = (&self.running, self.unsent.take()) {
            let query = Query::Explore(serde_json::to_string(&question).expect("it is plain data"));
            running.post(&serde_wasm_bindgen::to_value(&query).expect("it is plain data"));
        }
    }

    pub fn stop(&mut self) {
        (self.running, self.is_busy) = (None, false);
    }
}
