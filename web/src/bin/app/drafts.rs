//! What the user has typed, kept in the browser's local storage. docs/permalinks.md gives the format.

use serde::{Deserialize, Serialize};
use wavefence_web::protocol::Encoded;
use web_sys::Storage;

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
    /// A permalink's fragment.
    pub link: String,
}

pub struct NotStored;

impl Draft {
    pub fn new(id: String, Encoded { title, link }: Encoded) -> Draft {
        Draft { id, saved: js_sys::Date::now() as u64, title, link }
    }

    pub fn load(id: &str) -> Option<Draft> {
        let json = storage()?.get_item(&key_of(id)).ok()??;
        Some(Draft { id: id.into(), ..serde_json::from_str(&json).ok()? })
    }

    pub fn store(&self) -> Result<(), NotStored> {
        let json = serde_json::to_string(self).map_err(|_| NotStored)?;
        storage().ok_or(NotStored)?.set_item(&key_of(&self.id), &json).map_err(|_| NotStored)
    }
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
