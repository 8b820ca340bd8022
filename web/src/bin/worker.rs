//! Runs the engine away from the page's thread, so that the page outlives a hang or a panic in it.

use wasm_bindgen::prelude::*;
use wavefence_web::Session;
use wavefence_web::protocol::Reply;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

fn main() {
    // The page sees only "unreachable" of a panic, unless the hook sends the message first.
    std::panic::set_hook(Box::new(|panic| post(&Reply::Failed(panic.to_string()))));
    let mut session = Session::default();
    session.on_progress = Some(|progress| post(&Reply::Progress(progress)));
    let on_message = Closure::<dyn FnMut(MessageEvent)>::new(move |event: MessageEvent| {
        let query = serde_wasm_bindgen::from_value(event.data()).expect("the page sends only queries");
        post(&session.answer(query));
    });
    scope().set_onmessage(Some(on_message.into_js_value().unchecked_ref()));
    post(&Reply::Ready);
}

fn post(reply: &Reply) {
    serde_wasm_bindgen::to_value(reply)
        .map_err(JsValue::from)
        .and_then(|message| scope().post_message(&message))
        .unwrap_throw();
}

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}
