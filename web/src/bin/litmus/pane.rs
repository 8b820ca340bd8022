//! The editor and the helpers of web/editor/litmus.ts, as Rust sees it.

use wasm_bindgen::prelude::*;
use web_sys::Node;

#[wasm_bindgen(js_namespace = editor)]
extern "C" {
    pub type TestPane;

    #[wasm_bindgen(constructor)]
    pub fn new(on_typed: JsValue) -> TestPane;
    #[wasm_bindgen(method)]
    pub fn forget(this: &TestPane);
    #[wasm_bindgen(method)]
    pub fn show(this: &TestPane, parent: &Node, text: &str, language: JsValue, is_solution: bool);

    pub fn copy(text: &str, on_done: JsValue);
    #[wasm_bindgen(js_name = revealStep)]
    pub fn reveal_step();
}
