//! The page's state, and what changes it.

use gloo::utils::{document, window};
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use wavefence_ide::reference::{Filter, Lookup, Route, TargetEntry, Unit, View, hex_bytes, rule_entries};
use wavefence_web::program::{self, Program};
use yew::Html;

/// More than a screen holds, and few enough to be drawn within a frame.
const FIRST_HITS: usize = 30;
const MORE_HITS: usize = 200;

pub type Sender = program::Sender<Page>;

pub struct Page {
    pub route: Route,
    /// The part of the address that names nothing.
    pub unknown: Option<String>,
    pub lookup: Lookup,
    pub facts: TargetEntry,
    /// The right side, which a search leaves as it is.
    pub detail: Html,
    pub search: Search,
    pub table: Table,
    send: Sender,
}

/// The decoder's table for the route's processor, which is fetched when a view first needs it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Table {
    Awaited,
    Loaded,
    Failed,
}

/// An empty filter is none.
#[derive(Default, Serialize, Deserialize)]
pub struct Search {
    pub words: String,
    pub unit: String,
    pub counter: String,
    /// The rules have a list and a search of their own.
    pub rule_words: String,
    /// How often more hits have been asked for.
    extensions: usize,
}

pub enum Msg {
    Navigated,
    Leaving,
    Go(Route),
    Words(String),
    Unit(String),
    Counter(String),
    More,
    /// Opens the first hit of the search as it is now, which may not have been drawn yet.
    OpenFirst,
    RuleWords(String),
    OpenFirstRule,
    /// The table for this processor has come, or has failed to.
    Fetched(&'static str),
}

// web/editor/reference.ts
#[wasm_bindgen(js_namespace = editor)]
extern "C" {
    #[wasm_bindgen(js_name = leavePlace)]
    fn leave_place(search: JsValue);
    #[wasm_bindgen(js_name = enterPlace)]
    fn enter_place() -> JsValue;
    #[wasm_bindgen(js_name = restorePlace)]
    fn restore_place();
    #[wasm_bindgen(js_name = hasTable)]
    fn has_table(processor: &str) -> bool;
    #[wasm_bindgen(js_name = loadTable)]
    fn load_table(processor: &str, on_done: JsValue);
    #[wasm_bindgen(js_name = loadedTable)]
    fn loaded_table(family: &str) -> String;
}

impl Search {
    pub fn filter(&self) -> Filter {
        Filter {
            words: self.words.clone(),
            unit: Unit::all().find(|unit| unit.label() == self.unit),
            counter: Some(self.counter.clone()).filter(|name| !name.is_empty()),
        }
    }

    pub fn limit(&self) -> usize {
        FIRST_HITS + self.extensions * MORE_HITS
    }
}

pub fn lookup_for(route: &Route) -> Lookup {
    Lookup::new(&route.target()).expect("a route names a processor and a mode that it has")
}

impl Page {
    fn leave(&self) {
        leave_place(serde_wasm_bindgen::to_value(&self.search).expect("it is plain data"));
    }

    fn enter(&mut self) {
        let fragment = window().location().hash().unwrap_or_default();
        let parsed = Route::parse(&fragment);
        self.unknown = parsed.as_ref().err().map(ToString::to_string);
        self.route = parsed.unwrap_or_default();
        if *self.lookup.options() != self.route.target() {
            self.lookup = lookup_for(&self.route);
            self.facts = self.lookup.target();
        }
        if let Ok(search) = serde_wasm_bindgen::from_value(enter_place()) {
            self.search = search;
        }
        // Another target has other counters.
        if self.facts.counters.iter().all(|counter| counter.name != self.search.counter) {
            self.search.counter.clear();
        }
        let processor = self.route.processor;
        self.table = if has_table(processor) { Table::Loaded } else { Table::Awaited };
        if self.table == Table::Awaited && matches!(self.route.view, View::Instruction(_) | View::Decoded(_))
        {
            let send = self.send.clone();
            load_table(processor, Closure::once_into_js(move || send.now(Msg::Fetched(processor))));
        }
        self.detail = crate::view::detail(self);
        let Route { processor, view, .. } = &self.route;
        let title = match view {
            View::Target => (*processor).to_owned(),
            View::Rules(name) => name.unwrap_or("Rules").to_owned(),
            View::Instruction(name) => format!("{name} on {processor}"),
            View::Difference(other) => format!("{processor} to {other}"),
            View::Decoded(_) => format!("Machine code on {processor}"),
        };
        document().set_title(&format!("{title} \u{b7} wavefence reference"));
    }
}

impl Program for Page {
    type Msg = Msg;

    fn new(send: Sender) -> Page {
        send.listen(&window(), "hashchange", |_| Some(Msg::Navigated));
        send.listen(&window(), "pagehide", |_| Some(Msg::Leaving));
        wavefence_isa::decode::set_table_source(loaded_table);
        let route = Route::default();
        let lookup = lookup_for(&route);
        let facts = lookup.target();
        let mut page = Page {
            route,
            unknown: None,
            lookup,
            facts,
            detail: Html::default(),
            search: Search::default(),
            table: Table::Awaited,
            send,
        };
        page.enter();
        page
    }

    fn update(&mut self, message: Msg) -> bool {
        let search = &mut self.search;
        match message {
            Msg::Navigated => {
                self.leave();
                self.enter();
            }
            Msg::Leaving => self.leave(),
            Msg::Go(route) => _ = window().location().set_hash(&route.to_string()),
            Msg::Words(words) => {
                // A paste is decoded at once, and each key after it would add an entry to the history.
                let is_pasted = words.len().abs_diff(search.words.len()) != 1;
                let bytes = hex_bytes(&words).filter(|_| is_pasted);
                (search.words, search.extensions) = (words, 0);
                bytes
                    .into_iter()
                    .for_each(|bytes| _ = self.update(Msg::Go(self.route.with(View::Decoded(bytes)))));
            }
            Msg::Fetched(processor) if processor != self.route.processor => return false,
            Msg::Fetched(processor) => {
                self.table = if has_table(processor) { Table::Loaded } else { Table::Failed };
                self.detail = crate::view::detail(self);
            }
            Msg::Unit(unit) => (search.unit, search.extensions) = (unit, 0),
            Msg::Counter(counter) => (search.counter, search.extensions) = (counter, 0),
            Msg::RuleWords(words) => search.rule_words = words,
            Msg::OpenFirstRule => {
                let first = rule_entries().into_iter().find(|entry| entry.matches(&search.rule_words));
                return first
                    .is_some_and(|it| self.update(Msg::Go(self.route.with(View::Rules(Some(it.name))))));
            }
            Msg::More => search.extensions += 1,
            Msg::OpenFirst => {
                let first = self.lookup.search(&search.filter(), 1).first.pop();
                let view = hex_bytes(&search.words)
                    .map(View::Decoded)
                    .or(first.map(|hit| View::Instruction(hit.name)));
                return view.is_some_and(|view| self.update(Msg::Go(self.route.with(view))));
            }
        }
        true
    }

    fn view(&self, send: &Sender) -> Html {
        crate::view::view(self, send)
    }

    fn drawn(&mut self, _: bool) {
        restore_place();
    }
}
