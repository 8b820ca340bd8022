//! What the user has typed, kept in the browser's local storage. docs/permalinks.md gives the format.

use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use wavefence_web::protocol::Encoded;
use web_sys::Storage;

use crate::editor::{Opaque, to_js};

const KEY_PREFIX: &str = "wavefence.draft.";
pub const MOST_DRAFTS: usize = 50;

/// Add only fields that have a default. The text's own format version is at the start of `link`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    #[serde(skip)]
    pub id: String,
    /// Milliseconds since 1970.
    pub saved: u64,
    pub title: String,
    /// A permalink's fragment. It may have megabytes, and is copied in only to be opened.
    pub link: Opaque,
}

pub struct NotStored;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = localStorage, js_name = getItem)]
    fn get_item(key: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(catch, js_namespace = localStorage, js_name = setItem)]
    fn set_item(key: &str, json: &JsValue) -> Result<(), JsValue>;
    #[wasm_bindgen(catch, js_namespace = JSON)]
    fn parse(json: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(js_namespace = JSON)]
    fn stringify(value: &JsValue) -> JsValue;
}

impl Draft {
    pub fn new(id: String, saved: u64, Encoded { title, link }: Encoded<Opaque>) -> Draft {
        Draft { id, saved, title, link }
    }

    pub fn load(id: &str) -> Option<Draft> {
        let value = get_item(&key_of(id)).and_then(|json| parse(&json)).ok()?;
        let draft = Draft { id: id.into(), ..serde_wasm_bindgen::from_value(value).ok()? };
        draft.link.0.is_string().then_some(draft)
    }

    pub fn store(&self) -> Result<(), NotStored> {
        set_item(&key_of(&self.id), &stringify(&to_js(self))).map_err(|_| NotStored)
    }
}

pub fn now() -> u64 {
    js_sys::Date::now() as u64
}

pub fn new_id() -> String {
    format!("{:x}", (js_sys::Math::random() * 2_f64.powi(52)) as u64)
}

pub fn key_of(id: &str) -> String {
    format!("{KEY_PREFIX}{id}")
}

/// The newest first.
pub fn all() -> Vec<Draft> {
    let Some(storage) = storage() else { return Vec::new() };
    let keys = (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?);
    let mut drafts: Vec<_> = keys.filter_map(|key| Draft::load(key.strip_prefix(KEY_PREFIX)?)).collect();
    drafts.sort_by_key(|draft| std::cmp::Reverse(draft.saved));
    drafts
}

pub fn delete(id: &str) {
    if let Some(storage) = storage() {
        _ = storage.remove_item(&key_of(id));
    }
}

fn storage() -> Option<Storage> {
    gloo::utils::window().local_storage().ok()?
}
