//! The menu of drafts, and the notice of texts that have none.

use std::rc::Rc;

use wavefence_web::tab::{Handle, MOST_DRAFTS, Row, Standing};
use yew::prelude::*;

use super::controls::Sender;
use crate::app::{DraftAction, Msg, State};

#[derive(PartialEq, Properties)]
pub struct DraftsProps {
    pub rows: Rc<Vec<Row>>,
    pub send: Sender,
}

#[component]
pub fn Drafts(DraftsProps { rows, send }: &DraftsProps) -> Html {
    html! {
        <details class="menu">
            <summary onclick={send.on(|| Msg::Drafts(DraftAction::List))}>{ "Drafts" }</summary>
            <div class="popup">
                <button class="item" onclick={send.on(|| Msg::SaveFile)}>
                    { "Save as a file" }<small>{ "It holds all that a link does. Drop it on the page to open it" }</small>
                </button>
                <>{ for rows.iter().map(|it| row(it, send)) }</>
                <p>{ format!("Each text that you type or paste is kept in this browser, up to the newest {MOST_DRAFTS}.") }</p>
            </div>
        </details>
    }
}

/// A deleted draft keeps its place, so that no other moves under the pointer.
fn row(Row { handle, title, saved, standing }: &Row, send: &Sender) -> Html {
    let (Handle::Draft(id) | Handle::Document(id)) = handle;
    let on_click = |action: fn(String) -> DraftAction| {
        let (id, send) = (id.clone(), send.with(Msg::Drafts));
        // The second click of a double click is not a second wish.
        Callback::from(move |event: MouseEvent| {
            if event.detail() < 2 {
                send.emit(action(id.clone()));
            }
        })
    };
    let (class, under, button) = match standing {
        Standing::Stored => {
            let date = js_sys::Date::new(&(*saved as f64).into());
            let date = date.to_locale_string("default", &js_sys::Object::new()).into();
            ("draft", date, Some((format!("Delete {title}"), "\u{d7}", on_click(DraftAction::Delete))))
        }
        Standing::Unstored => {
            ("draft tone-warning", String::from("Not stored: it lasts only as long as this tab"), None)
        }
        Standing::Deleted => (
            "deleted",
            "Deleted".into(),
            Some((format!("Undo deleting {title}"), "Undo", on_click(DraftAction::Undelete))),
        ),
    };
    let opened = handle.clone();
    html! {
        <div {class}>
            <button class="item" disabled={*standing == Standing::Deleted}
                onclick={send.on(move || Msg::Drafts(DraftAction::Open(opened.clone())))}>
                <code>{ title }</code><small>{ under }</small>
            </button>
            if let Some((label, text, onclick)) = button {
                <button aria-label={label} {onclick}>{ text }</button>
            }
        </div>
    }
}

pub fn notice(state: &State, send: &Sender) -> Html {
    let unstored @ (count, is_open) = state.tab.unstored();
    if count == 0 || unstored == state.dismissed_unstored {
        return Html::default();
    }
    let which = match (is_open, count) {
        (true, 1) => "This text is not being kept as a draft".into(),
        (true, _) => {
            format!("This text is not being kept as a draft, nor are {} more under Drafts", count - 1)
        }
        (false, 1) => "An earlier text, listed under Drafts, is not being kept as a draft".into(),
        (false, _) => format!("{count} earlier texts, listed under Drafts, are not being kept as drafts"),
    };
    html! {
        <div class="notice tone-warning" role="alert">
            <p>{ which }{ ": the browser's storage is blocked or at its limit. Delete some drafts, or keep a copy yourself." }</p>
            if is_open {
                <button class="outlined" onclick={send.on(|| Msg::SaveFile)}>{ "Save as a file" }</button>
            }
            <button onclick={send.on(|| Msg::DismissUnstored)}>{ "Dismiss" }</button>
        </div>
    }
}
