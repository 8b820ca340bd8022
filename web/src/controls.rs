//! The form controls of every page.

use wavefence_ide::reference::architectures;
use web_sys::{HtmlInputElement, HtmlSelectElement};
use yew::prelude::*;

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

/// The options of a [`Select`] of processors.
pub fn processors() -> Html {
    let option = |(name, old_names): &(&'static str, Vec<&str>)| {
        let text = if old_names.is_empty() {
            name.to_string()
        } else {
            format!("{name} ({})", old_names.join(", "))
        };
        html! { <option value={*name}>{ text }</option> }
    };
    html! {
        for group in architectures() {
            <optgroup label={group.name}>{ for group.processors.iter().map(option) }</optgroup>
        }
    }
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
