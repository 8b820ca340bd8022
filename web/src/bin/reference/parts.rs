//! What every view of the reference is made of.

use wavefence_ide::reference::{Route, View};
use yew::prelude::*;

/// A link to an instruction's entry on the route's target.
pub fn mnemonic(name: &str, route: &Route) -> Html {
    html! { <a href={route.with(View::Instruction(name.into())).to_string()}><code>{ name }</code></a> }
}

/// A row of a definition list, which is left out where it has no text.
pub fn row(label: &str, text: impl ToString) -> Html {
    let text = text.to_string();
    html! {
        if !text.is_empty() {
            <dt>{ label }</dt>
            <dd>{ text }</dd>
        }
    }
}

/// Terms set as code, each with its meaning.
pub fn glossary<'a>(terms: impl Iterator<Item = (&'a String, &'a String)>) -> Html {
    let term = |(name, meaning): (&String, &String)| html! { <><dt><code>{ name }</code></dt><dd>{ meaning }</dd></> };
    html! { <dl>{ for terms.map(term) }</dl> }
}
