//! The menus of examples, definitions and help. web/editor/menus.ts closes them.

use std::rc::Rc;

use wavefence_web::examples::{Example, GROUPS};
use wavefence_web::frame::Help;
use wavefence_web::outline::is_local;
use wavefence_web::protocol::Pane;
use yew::prelude::*;

use super::controls::{Sender, input_of};
use crate::app::Msg;

#[derive(PartialEq, Properties)]
pub struct MenuProps {
    pub send: Sender,
}

#[component]
pub fn Examples(MenuProps { send }: &MenuProps) -> Html {
    let item = |example: &'static Example| {
        html! {
            <button class="item" onclick={send.on(move || Msg::OpenExample(example))}>
                { example.title }<small>{ example.point }</small>
            </button>
        }
    };
    html! {
        <details class="menu">
            <summary>{ "Examples" }</summary>
            <div class="popup">
                for (heading, examples) in GROUPS {
                    <h2>{ *heading }</h2>
                    { for examples.iter().map(item) }
                }
            </div>
        </details>
    }
}

/// More are found by typing.
const MOST_DEFINITIONS_SHOWN: usize = 200;

#[derive(PartialEq, Properties)]
pub struct GoToProps {
    pub definitions: Rc<Vec<(u32, String)>>,
    pub send: Sender,
}

#[component]
pub fn GoTo(GoToProps { definitions, send }: &GoToProps) -> Html {
    let filter = use_state(String::new);
    let words = filter.to_lowercase();
    let fits = |name: &str| words.split_whitespace().all(|word| name.contains(word));
    // A compiler's own labels are listed only once something is typed, and a number is also a line.
    let is_listed = |name: &str| fits(&name.to_lowercase()) && !(words.is_empty() && is_local(name));
    let numbered = words.trim().parse().ok().map(|line: u32| (line, format!("Line {line}")));
    let found: Vec<_> =
        numbered.iter().chain(definitions.iter().filter(|(_, name)| is_listed(name))).collect();
    let item = |&&(line, ref name): &&(u32, String)| {
        html! {
            <button class="item definition" onclick={send.on(move || Msg::GoToLine(Pane::Source, line))}>
                <code>{ name }</code><small>{ line }</small>
            </button>
        }
    };
    let (setter, send_list) = (filter.setter(), send.on(|| Msg::ListDefinitions));
    let field = use_node_ref();
    let emptied = field.clone();
    let begin = move |event| {
        emptied.cast::<web_sys::HtmlInputElement>().inspect(|it| it.set_value(""));
        setter.set(String::new());
        send_list.emit(event);
    };
    let oninput = move |event: InputEvent| filter.set(input_of(&event).value());
    html! {
        <details class="menu">
            <summary onclick={begin}>{ "Go to" }</summary>
            <div class="popup">
                <input ref={field} type="search" spellcheck="false" aria-label="Find a function or label" placeholder="Function, label or line number" {oninput} />
                <>{ for found.iter().take(MOST_DEFINITIONS_SHOWN).map(item) }</>
                <p>{ format!("{} of {}", found.len().min(MOST_DEFINITIONS_SHOWN), definitions.len() + usize::from(numbered.is_some())) }</p>
            </div>
        </details>
    }
}

const KEYS: &[(&str, &str)] = &[
    ("F8", "Go to the next finding or difference, or with Shift the one before"),
    ("F6", "Go to the other pane"),
    ("Enter", "In the output: follow the line's reason to the source"),
    ("Ctrl+I", "Show the card of the word at the cursor. Escape closes it"),
    ("Ctrl+F", "Search in the pane"),
    ("Ctrl+Alt+G", "Go to a line"),
    ("Ctrl+/", "Comment lines out, or back in"),
    ("Ctrl+Z", "Undo, a fix or an opened example too"),
];

pub const HELP: Help =
    Help { purpose: "Paste LLVM IR to compile it, or assembly to have its waits checked.", keys: KEYS };
