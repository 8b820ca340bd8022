//! What changes from one target to another.

use wavefence_ide::reference::{Change, Difference, Route};
use yew::prelude::*;

use crate::parts::mnemonic;

pub fn view(difference: &Difference, from: &Route) -> Html {
    let to = &from.on(&difference.to);
    let renamed = html! {
        <ul class="names wide">
            for (old, new) in &difference.renamed {
                <li>{ mnemonic(old, from) }{ " \u{2192} " }{ mnemonic(new, to) }</li>
            }
        </ul>
    };
    let changed = table(difference, &difference.changed, |name| mnemonic(name, to));
    let recounted = |change: &Change| {
        section(
            &format!("Counted on {}, not {}", change.after, change.before),
            change.names.len(),
            names(&change.names, to),
        )
    };
    html! {
        <>
            <h2><code>{ &difference.from }</code>{ "\u{2192}" }<code>{ &difference.to }</code></h2>
            <h3>{ "Instructions" }</h3>
            { section("Added", difference.added.len(), names(&difference.added, to)) }
            { section("Removed", difference.removed.len(), names(&difference.removed, from)) }
            { section("Renamed", difference.renamed.len(), renamed) }
            { section("Changed in meaning", difference.changed.len(), changed) }
            { for difference.recounted.iter().map(recounted) }
            <h3>{ "Counters" }</h3>
            { table(difference, &difference.counters, |name| html! { <code>{ name }</code> }) }
            <h3>{ "Registers and memory" }</h3>
            { table(difference, &difference.facts, |name| name.into()) }
        </>
    }
}

fn section(title: &str, count: usize, body: Html) -> Html {
    html! { <details class="section"><summary>{ format!("{title}: {count}") }</summary>{ body }</details> }
}

fn names(names: &[String], route: &Route) -> Html {
    html! { <ul class="names">{ for names.iter().map(|name| html! { <li>{ mnemonic(name, route) }</li> }) }</ul> }
}

fn table(difference: &Difference, changes: &[Change], label: impl Fn(&str) -> Html) -> Html {
    if changes.is_empty() {
        return html! { <p>{ "No change." }</p> };
    }
    html! {
        <table>
            <tr><th /><th>{ &difference.from }</th><th>{ &difference.to }</th></tr>
            for change in changes {
                <tr>
                    <td>{ for change.names.iter().map(|name| label(name)) }</td>
                    <td>{ &change.before }</td>
                    <td>{ &change.after }</td>
                </tr>
            }
        </table>
    }
}
