//! A page's end of the worker. web/editor/worker.ts starts it.

use wasm_bindgen::prelude::*;
use web_sys::{ErrorEvent, Event, MessageEvent};

#[wasm_bindgen(js_namespace = editor)]
extern "C" {
    #[wasm_bindgen(js_name = startWorker)]
    fn start_worker(listener: &Closure<dyn Fn(Event)>) -> web_sys::Worker;
    #[wasm_bindgen(js_name = startReader)]
    fn start_reader(listener: &Closure<dyn Fn(Event)>) -> web_sys::Worker;
    #[wasm_bindgen(js_name = postQuery)]
    fn post_query(worker: &web_sys::Worker, query: &JsValue);
}

type Listener = Closure<dyn Fn(Event)>;

/// Dropping it ends the worker.
pub struct Worker {
    worker: web_sys::Worker,
    _listener: Listener,
}

pub enum Heard {
    Message(JsValue),
    Failure(String),
}

impl Worker {
    /// Starts the engine. Post nothing before a worker's first message.
    pub fn start(hear: impl Fn(Heard) + 'static) -> Worker {
        Worker::new(start_worker, Box::new(hear))
    }

    /// Starts the reader of machine code.
    pub fn start_reader(hear: impl Fn(Heard) + 'static) -> Worker {
        Worker::new(start_reader, Box::new(hear))
    }

    fn new(start: fn(&Listener) -> web_sys::Worker, hear: Box<dyn Fn(Heard)>) -> Worker {
        let listener = Closure::new(move |event: Event| {
            hear(match event.dyn_ref::<MessageEvent>() {
                Some(message) => Heard::Message(message.data()),
                None => Heard::Failure(
                    event.dyn_ref().map_or("it could not be loaded".into(), ErrorEvent::message),
                ),
            });
        });
        Worker { worker: start(&listener), _listener: listener }
    }

    /// One that cannot be posted is heard of as a failure.
    pub fn post(&self, query: &JsValue) {
        post_query(&self.worker, query);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.worker.set_onmessage(None);
        self.worker.set_onerror(None);
        self.worker.terminate();
    }
}
