//! The real browser, for the tab.

use gloo::utils::{history, window};
use wasm_bindgen::JsValue;
use wavefence_web::tab::{Area, Browser, Step};
use web_sys::Storage;

#[derive(Default)]
pub struct Window;

/// Absent where it is blocked.
fn storage(area: Area) -> Option<Storage> {
    match area {
        Area::Local => window().local_storage().ok()?,
        Area::Session => window().session_storage().ok()?,
    }
}

impl Browser for Window {
    fn read(&self, area: Area, key: &str) -> Option<String> {
        storage(area)?.get_item(key).ok()?
    }

    fn write(&self, area: Area, key: &str, value: &str) -> bool {
        storage(area).is_some_and(|storage| storage.set_item(key, value).is_ok())
    }

    fn remove(&self, area: Area, key: &str) {
        _ = storage(area).map(|storage| storage.remove_item(key));
    }

    fn keys(&self, area: Area) -> Vec<String> {
        let Some(storage) = storage(area) else { return Vec::new() };
        (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?).collect()
    }

    fn page_url(&self) -> String {
        window().location().href().unwrap_or_default().split('#').next().unwrap_or_default().to_owned()
    }

    fn fragment(&self) -> String {
        window().location().hash().unwrap_or_default().trim_start_matches('#').to_owned()
    }

    fn state(&self) -> Option<String> {
        history().state().ok()?.as_string()
    }

    fn set_entry(&self, step: Step, state: Option<&str>, url: &str) {
        let state = state.map_or(JsValue::NULL, JsValue::from);
        // After a refusal, the next change asks again.
        _ = match step {
            Step::Push => history().push_state_with_url(&state, "", Some(url)),
            Step::Replace => history().replace_state_with_url(&state, "", Some(url)),
        };
    }

    fn now(&self) -> u64 {
        js_sys::Date::now() as u64
    }

    fn new_id(&self) -> String {
        format!("{:x}", (js_sys::Math::random() * 2_f64.powi(52)) as u64)
    }
}
