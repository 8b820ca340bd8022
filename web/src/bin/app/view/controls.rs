//! The small parts that every bar is made of.

use wavefence_core::Options;
use web_sys::{HtmlInputElement, HtmlSelectElement};
use yew::html::Scope;
use yew::prelude::*;

use crate::app::{App, Msg};

/// Makes callbacks that send messages to the app.
#[derive(Clone)]
pub struct Sender(Scope<App>);

/// There is one app, so a new sender is no reason to draw a component again.
impl PartialEq for Sender {
    fn eq(&self, _: &Sender) -> bool {
        true
    }
}

impl Sender {
    pub fn new(link: &Scope<App>) -> Sender {
        Sender(link.clone())
    }

    pub fn on(&self, message: impl Fn() -> Msg + 'static) -> Callback<MouseEvent> {
        self.0.callback(move |_| message())
    }

    pub fn with<T>(&self, message: impl Fn(T) -> Msg + 'static) -> Callback<T> {
        self.0.callback(message)
    }

    /// A callback that changes the options.
    pub fn set<T: 'static>(&self, change: impl Fn(&mut Options, T) + Clone + 'static) -> Callback<T> {
        self.with(move |value| {
            let change = change.clone();
            Msg::Set(Box::new(move |options| change(options, value)))
        })
    }
}

#[derive(PartialEq, Properties)]
pub struct SelectProps {
    pub label: AttrValue,
    pub value: AttrValue,
    pub on_change: Callback<String>,
    pub children: Html,
}

#[component]
pub fn Select(props: &SelectProps) -> Html {
    let node = use_node_ref();
    // An option's `selected` attribute is ignored once the user has chosen.
    let (select, value) = (node.clone(), props.value.clone());
    use_effect(move || {
        if let Some(select) = select.cast::<HtmlSelectElement>() {
            select.set_value(&value);
        }
    });
    let onchange =
        props.on_change.reform(|event: Event| event.target_unchecked_into::<HtmlSelectElement>().value());
    html! { <select ref={node} aria-label={&props.label} {onchange}>{ props.children.clone() }</select> }
}

#[derive(PartialEq, Properties)]
pub struct ToggleProps {
    pub label: AttrValue,
    #[prop_or_default]
    pub meaning: Option<AttrValue>,
    pub is_on: bool,
    pub on_change: Callback<bool>,
}

#[component]
pub fn Toggle(props: &ToggleProps) -> Html {
    let onchange = props.on_change.reform(|event: Event| input_of(&event).checked());
    html! {
        <label class="toggle">
            <input type="checkbox" checked={props.is_on} {onchange} />
            <span>
                { &props.label }
                if let Some(meaning) = &props.meaning {
                    <small>{ meaning }</small>
                }
            </span>
        </label>
    }
}

pub fn input_of(event: &Event) -> HtmlInputElement {
    event.target_unchecked_into()
}

/// The engine's words, with what stands between backticks set as code.
pub fn prose(text: &str) -> Html {
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => html! { { piece } },
        _ => html! { <code>{ piece }</code> },
    };
    if text.matches('`').count() % 2 == 1 {
        text.into()
    } else {
        text.split('`').enumerate().map(piece).collect()
    }
}
