//! A worker's end of its messages. web/editor/in-worker.ts runs it.

use miniz_oxide::inflate::decompress_to_vec_zlib;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(js_namespace = host)]
extern "C" {
    #[wasm_bindgen(js_name = serve)]
    fn serve_values(ready: JsValue, answer: JsValue);
    #[wasm_bindgen(js_name = post)]
    fn post_value(message: JsValue);
    /// Compressed. It is empty where it could not be loaded.
    fn table(family: &str) -> Vec<u8>;
}

/// Answers each query from now on. `failed` makes the last message of a worker that panics.
pub fn serve<Query: DeserializeOwned, Reply: Serialize + 'static>(
    ready: Reply,
    failed: fn(String) -> Reply,
    mut answer: impl FnMut(Query) -> Reply + 'static,
) {
    // The page sees only "unreachable" of a panic, unless the hook sends the message first.
    std::panic::set_hook(Box::new(move |panic| {
        let cause = panic.payload().downcast_ref::<Unloaded>().map(|_| UNLOADED.to_owned());
        post(&failed(cause.unwrap_or_else(|| panic.to_string())));
    }));
    wavefence_isa::decode::set_table_source(|family| {
        let text =
            decompress_to_vec_zlib(&table(family)).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        // The decoder would keep an empty table for good, and another worker can try again.
        text.unwrap_or_else(|| std::panic::panic_any(Unloaded))
    });
    let answer = Closure::<dyn FnMut(JsValue) -> JsValue>::new(move |query| {
        to_js(&answer(serde_wasm_bindgen::from_value(query).expect("the page sends only queries")))
    });
    serve_values(to_js(&ready), answer.into_js_value());
}

struct Unloaded;

const UNLOADED: &str = "the decoder's table could not be loaded";

pub fn post(message: &impl Serialize) {
    post_value(to_js(message));
}

pub fn to_js(value: &impl Serialize) -> JsValue {
    serde_wasm_bindgen::to_value(value).expect("the protocol's types are plain data")
}
