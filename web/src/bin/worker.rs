//! Runs the engine away from the page's thread, so that the page outlives a hang or a panic in it.

use serde::Serialize;
use wasm_bindgen::prelude::*;
use wavefence_web::protocol::Reply;
use wavefence_web::{Session, examples};

// web/editor/in-worker.ts
#[wasm_bindgen(js_namespace = host)]
extern "C" {
    fn serve(ready: JsValue, answer: JsValue);
    fn post(message: JsValue);
}

fn main() {
    // The page sees only "unreachable" of a panic, unless the hook sends the message first.
    std::panic::set_hook(Box::new(|panic| post(message(Reply::Failed(panic.to_string())))));
    let mut session = Session::default();
    session.on_progress = Some(|progress| post(message(Reply::Progress(progress))));
    let answer = Closure::<dyn FnMut(JsValue) -> JsValue>::new(move |query| {
        message(session.answer(serde_wasm_bindgen::from_value(query).expect("the page sends only queries")))
    });
    serve(message(Reply::Ready), answer.into_js_value());
}

/// The build runs this request, to learn what code a first visit needs.
#[wasm_bindgen(js_name = firstRequest)]
pub fn first_request() -> JsValue {
    to_js(&examples::FIRST.permalink().request)
}

fn message(reply: Reply) -> JsValue {
    to_js(&reply)
}

fn to_js(value: &impl Serialize) -> JsValue {
    serde_wasm_bindgen::to_value(value).expect("the protocol's types are plain data")
}
