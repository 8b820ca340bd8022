//! Included files and defined symbols: those that are given, and those that the text asks for.

use std::rc::Rc;

use wavefence_core::{Include, Need, Options, Symbol};
use yew::prelude::*;

use super::controls::{Sender, input_of};
use crate::app::Msg;
use crate::editor;

/// A fragment that was cut from its file can lack hundreds of symbols. The list of errors has them all.
const MOST_NEEDS_SHOWN: usize = 12;

#[derive(PartialEq, Properties)]
pub struct InputsProps {
    pub options: Rc<Options>,
    pub needs: Vec<Need>,
    /// The file whose text is shown, and the line that is marked in it.
    pub shown: Option<(String, u32)>,
    pub send: Sender,
}

#[component]
pub fn Inputs(InputsProps { options, needs, shown, send }: &InputsProps) -> Html {
    if needs.is_empty() && options.includes.is_empty() && options.symbols.is_empty() {
        return Html::default();
    }
    let is_unmet = |need: &&Need| match need {
        Need::Include(name) => options.includes.iter().all(|file| file.name != *name),
        Need::Symbol(name) => options.symbols.iter().all(|symbol| symbol.name != *name),
    };
    let asked = needs.iter().filter(is_unmet).take(MOST_NEEDS_SHOWN).map(|need| match need {
        Need::Include(name) => html! {
            <button key={format!("file {name}")} class="chip needed" onclick={pick(Some(name.clone()), send)}>
                { format!("Choose {name}\u{2026}") }
            </button>
        },
        Need::Symbol(name) => symbol(name, None, send),
    });
    let shown = shown
        .as_ref()
        .and_then(|(name, line)| Some((options.includes.iter().position(|it| it.name == *name)?, *line)));
    let files = (options.includes.iter().enumerate())
        .map(|(index, file)| included(file, shown.is_some_and(|(own, ..)| own == index), send));
    let symbols = options.symbols.iter().map(|Symbol { name, value }| symbol(name, Some(value), send));
    html! {
        <>
            <div class="bar inputs" role="group" aria-label="Includes and symbols">
                { for files.chain(symbols).chain(asked) }
            </div>
            if let Some((index, line)) = shown {
                <Included file={options.includes[index].clone()} {line} />
            }
        </>
    }
}

#[derive(PartialEq, Properties)]
struct IncludedProps {
    file: Include,
    line: u32,
}

#[component]
fn Included(IncludedProps { file, line }: &IncludedProps) -> Html {
    let host = use_node_ref();
    use_effect_with((host.clone(), file.clone(), *line), |(host, file, line)| {
        let close = host.get().map(|host| editor::show_include(&host, &file.name, &file.text, *line));
        move || drop(close.map(|close| close.call0(&close)))
    });
    html! { <div class="editor included" data-testid="included" ref={host} /> }
}

/// For a file or a symbol that the text has not asked for, as one that `.ifdef` tests.
pub fn additions(send: &Sender) -> Html {
    let add = send.set(|options, text: String| {
        let (name, value) = text.split_once('=').unwrap_or((&text, "1"));
        define(options, name.trim(), value);
    });
    let take_text = |event: Event| {
        let input = input_of(&event);
        let text = input.value();
        input.set_value("");
        text
    };
    html! {
        <>
            <label>
                { "Define a symbol" }
                <input type="text" spellcheck="false" placeholder="NAME=value" onchange={add.reform(take_text)} />
            </label>
            <button class="item" onclick={pick(None, send)}>{ "Add files to include\u{2026}" }</button>
        </>
    }
}

fn pick(name: Option<String>, send: &Sender) -> Callback<MouseEvent> {
    let takes_many = name.is_none();
    let on_read = send.with(move |read| Msg::Includes(name.clone(), read));
    Callback::from(move |_| editor::pick_files(takes_many, on_read.clone()))
}

fn included(file: &Include, is_shown: bool, send: &Sender) -> Html {
    let place = (!is_shown).then(|| (file.name.clone(), 0));
    let name = file.name.clone();
    let remove = send.set(move |options, _| options.includes.retain(|file| file.name != name));
    html! {
        <span key={format!("file {}", file.name)} class="chip">
            <button class="name" aria-expanded={is_shown.to_string()} title={if is_shown { "Hide its text" } else { "Show its text" }}
                onclick={send.on(move || Msg::ShowInclude(place.clone()))}>{ &file.name }</button>
            <button aria-label={format!("Remove {}", file.name)} onclick={remove}>{ "\u{d7}" }</button>
        </span>
    }
}

fn symbol(name: &str, value: Option<&str>, send: &Sender) -> Html {
    let own_name = name.to_owned();
    let set = send.set(move |options, value: String| define(options, &own_name, &value));
    html! {
        <span key={format!("symbol {name}")} class={classes!("chip", value.is_none().then_some("needed"))}>
            { format!("{name} =") }
            <input type="text" spellcheck="false" aria-label={format!("Value of {name}")} placeholder="?"
                value={value.map(String::from)} onchange={set.reform(|event| input_of(&event).value())} />
            if value.is_some() {
                <button aria-label={format!("Remove {name}")} onclick={set.reform(|_| String::new())}>{ "\u{d7}" }</button>
            }
        </span>
    }
}

/// An empty value takes the definition away.
fn define(options: &mut Options, name: &str, value: &str) {
    let symbol = Symbol { name: name.into(), value: value.trim().into() };
    if name.is_empty() || symbol.value.is_empty() {
        options.symbols.retain(|old| old.name != name);
    } else if let Some(old) = options.symbols.iter_mut().find(|old| old.name == name) {
        *old = symbol;
    } else {
        options.symbols.push(symbol);
    }
}
