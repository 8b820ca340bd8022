//! The TypeScript in web/editor, as Rust sees it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use wavefence_core::{Include, MAX_SOURCE_BYTES};
use wavefence_permalink::Lines;
use wavefence_web::document::{self, Encoding, File, LineEnds};
use wavefence_web::includes::Dropped;
use web_sys::Node;
use yew::Callback;

#[derive(Deserialize)]
pub struct ReadFiles {
    /// Each content is the `Content` of web/editor/files.ts.
    pub files: Vec<Dropped<Opaque>>,
    pub others: Vec<NotText>,
    /// A sentence for each file that could not be read.
    pub refusals: Vec<String>,
    /// Whether they were dropped on the second text of a diff.
    #[serde(default, rename = "isForSecond")]
    pub is_for_second: bool,
}

/// A file of which only the start has been read.
#[derive(Deserialize)]
pub struct NotText {
    pub name: String,
    pub start: Vec<u8>,
    pub size: f64,
    pub file: Opaque,
}

/// A value that passes between the editor and the worker, and is never copied into this program.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Opaque(#[serde(with = "serde_wasm_bindgen::preserve")] pub JsValue);

#[wasm_bindgen(js_namespace = editor)]
extern "C" {
    /// A pane's text at one moment. Holding it costs nothing, and copying a long one takes time.
    #[derive(Clone)]
    pub type Text;

    #[wasm_bindgen(method, getter = length)]
    fn units(this: &Text) -> usize;
    #[wasm_bindgen(method, js_name = toString)]
    fn joined(this: &Text) -> String;
    #[wasm_bindgen(method, js_name = sliceString)]
    fn slice(this: &Text, from: usize, to: usize) -> String;
    #[wasm_bindgen(method, js_name = eq)]
    fn equals(this: &Text, other: &Text) -> bool;
    #[wasm_bindgen(js_name = textFrom)]
    fn text_from(whole: &str) -> Text;
    /// Its lines that have `.include`.
    #[wasm_bindgen(js_name = inclusionsOf)]
    pub fn inclusions_of(text: &Text) -> String;
    #[wasm_bindgen(js_name = wholeOf)]
    fn whole_of(text: &Text) -> JsValue;

    type Content;

    #[wasm_bindgen(method, getter)]
    fn text(this: &Content) -> String;
    #[wasm_bindgen(method, getter)]
    fn doc(this: &Content) -> Text;
    #[wasm_bindgen(method, getter = withReturns)]
    fn with_returns(this: &Content) -> String;
    #[wasm_bindgen(method, getter)]
    fn encoding(this: &Content) -> String;

    pub type Panes;

    #[wasm_bindgen(constructor)]
    pub fn new(source: &Node, output: &Node, emit: JsValue) -> Panes;
    #[wasm_bindgen(method)]
    pub fn load(this: &Panes, key: &str, text: &Text, selection: JsValue);
    #[wasm_bindgen(method, js_name = sourceText)]
    pub fn source_text(this: &Panes) -> Text;
    #[wasm_bindgen(method, js_name = outputText)]
    pub fn output_text(this: &Panes) -> String;
    #[wasm_bindgen(method, js_name = showArrows)]
    pub fn show_arrows(this: &Panes, cursor: JsValue, waits: JsValue, uses: JsValue, races: JsValue);
    #[wasm_bindgen(method)]
    pub fn hide(this: &Panes, comments: bool, directives: bool);
    #[wasm_bindgen(method, js_name = revealFault)]
    pub fn reveal_fault(this: &Panes);
    #[wasm_bindgen(method, js_name = goToChange)]
    pub fn go_to_change(this: &Panes, backwards: bool);
    #[wasm_bindgen(method, js_name = watchInspector)]
    pub fn watch_inspector(this: &Panes, inspector: &Node);
    #[wasm_bindgen(method, js_name = foldComments)]
    pub fn fold_comments(this: &Panes, folds: bool);
    #[wasm_bindgen(method)]
    fn selection(this: &Panes) -> JsValue;
    #[wasm_bindgen(method, js_name = takeChange)]
    pub fn take_change(this: &Panes, whole: bool) -> Option<js_sys::Object>;
    #[wasm_bindgen(method)]
    pub fn show(this: &Panes, view: JsValue);
    #[wasm_bindgen(method, js_name = showCard)]
    pub fn show_card(this: &Panes, subject: JsValue, card: JsValue);
    #[wasm_bindgen(method, js_name = showDirectives)]
    pub fn show_directives(this: &Panes, shown: bool);
    #[wasm_bindgen(method)]
    pub fn fix(this: &Panes, edits: JsValue);
    #[wasm_bindgen(method, js_name = goToLine)]
    pub fn go_to_line(this: &Panes, pane: JsValue, line: u32);

    pub type SecondPane;

    #[wasm_bindgen(constructor)]
    pub fn new(source: &Node, own: &Node, emit: JsValue) -> SecondPane;
    #[wasm_bindgen(method, js_name = setShown)]
    pub fn set_shown(this: &SecondPane, is_shown: bool);
    #[wasm_bindgen(method)]
    pub fn load(this: &SecondPane, key: &str, text: &Text, selection: JsValue);
    #[wasm_bindgen(method)]
    fn selection(this: &SecondPane) -> JsValue;
    #[wasm_bindgen(method)]
    pub fn text(this: &SecondPane) -> Text;
    #[wasm_bindgen(method)]
    pub fn show(this: &SecondPane, before: JsValue, after: JsValue, counterparts: JsValue);
    #[wasm_bindgen(method)]
    pub fn clear(this: &SecondPane);
    #[wasm_bindgen(method, js_name = goTo)]
    pub fn go_to(this: &SecondPane, before: u32, after: u32);

    #[wasm_bindgen(js_name = revealCurrent)]
    pub fn reveal_current(scroller: &Node);
    #[wasm_bindgen(js_name = reportedOutput)]
    pub fn reported_output(output: &Node, selection: JsValue, most: usize) -> JsValue;
    #[wasm_bindgen(js_name = makeSplitter)]
    pub fn make_splitter(bar: &Node);
    /// Returns what takes the text away again.
    #[wasm_bindgen(js_name = showInclude)]
    pub fn show_include(parent: &Node, name: &str, text: &str, line: u32) -> js_sys::Function;
    #[wasm_bindgen(js_name = drawLds)]
    pub fn draw_lds(host: &Node, picture: &str, emit: &JsValue);
    #[wasm_bindgen(js_name = drawCost)]
    pub fn draw_cost(host: &Node, view: &str, emit: &JsValue);
    #[wasm_bindgen(js_name = showCostOf)]
    pub fn show_cost_of(host: &Node, line: u32);
    pub fn download(name: &str, bytes: &[u8]);
    pub fn copy(text: &str, on_done: JsValue);
    #[wasm_bindgen(js_name = pickFiles)]
    fn pick_files_up_to(multiple: bool, most_bytes: usize, on_read: JsValue);
    #[wasm_bindgen(js_name = watchDrops)]
    fn watch_drops_up_to(most_bytes: usize, on_read: JsValue);
}

impl Panes {
    pub fn selected_lines(&self) -> Option<Lines> {
        from_js(self.selection())
    }
}

impl SecondPane {
    pub fn selected_lines(&self) -> Option<Lines> {
        from_js(self.selection())
    }
}

/// Two versions of one text share all but the lines that differ, and only those are compared.
impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        self.equals(other)
    }
}

impl document::Text for Text {
    fn new(text: &str) -> Text {
        text_from(text)
    }

    fn length(&self) -> usize {
        self.units()
    }

    fn copied(&self) -> String {
        self.joined()
    }
}

impl Text {
    pub fn is_trace(&self) -> bool {
        wavefence_trace::is_trace(&self.slice(0, self.units().min(wavefence_trace::HEAD)))
    }

    /// As a query takes it.
    pub fn whole(&self) -> Opaque {
        Opaque(whole_of(self))
    }
}

/// Copies a file's content.
pub fn text_of(content: &Opaque) -> String {
    content.0.unchecked_ref::<Content>().text()
}

pub fn opened(file: Dropped<Opaque>) -> File<Text> {
    let content: &Content = file.content.0.unchecked_ref();
    let plain = File::new(content.doc(), LineEnds::of(&content.with_returns()));
    File { name: file.last_name().into(), encoding: Encoding::named(&content.encoding()), ..plain }
}

pub fn included((name, content): (String, Opaque)) -> Include {
    Include { name, text: text_of(&content) }
}

pub fn pick_files(multiple: bool, on_read: Callback<ReadFiles>) {
    pick_files_up_to(multiple, MAX_SOURCE_BYTES, function(on_read));
}

pub fn watch_drops(on_read: Callback<ReadFiles>) {
    watch_drops_up_to(MAX_SOURCE_BYTES, function(on_read));
}

pub fn function<T: DeserializeOwned + 'static>(callback: Callback<T>) -> JsValue {
    Closure::<dyn Fn(JsValue)>::new(move |value| callback.emit(from_js(value))).into_js_value()
}

pub fn to_js(value: &impl Serialize) -> JsValue {
    serde_wasm_bindgen::to_value(value).expect("the protocol's types are plain data")
}

pub fn from_js<T: DeserializeOwned>(value: JsValue) -> T {
    serde_wasm_bindgen::from_value(value).expect("both sides are built from one protocol")
}
