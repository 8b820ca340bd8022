//! What the page keeps for as long as its tab is open: the text of each lesson, and the size of the type.

use std::collections::HashMap;

use gloo::utils::window;

/// The tab's storage. What the browser refuses to store is still kept until the page is left.
#[derive(Default)]
pub struct Storage {
    written: HashMap<String, String>,
}

fn of_tab() -> Option<web_sys::Storage> {
    window().session_storage().ok()?
}

impl Storage {
    pub fn get(&self, key: &str) -> Option<String> {
        self.written.get(key).cloned().or_else(|| of_tab()?.get_item(key).ok()?)
    }

    /// Returns whether the value will outlast a reload.
    pub fn set(&mut self, key: &str, value: String) -> bool {
        let is_stored = of_tab().is_some_and(|it| it.set_item(key, &value).is_ok());
        self.written.insert(key.into(), value);
        is_stored
    }
}
