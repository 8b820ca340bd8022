//! One target: its counters, registers, caches, modifiers and capabilities.

use wavefence_ide::reference::{CacheLevel, CapabilityValue, TargetEntry};
use yew::prelude::*;

use crate::parts::{glossary, row};

pub fn view(target: &TargetEntry) -> Html {
    html! {
        <>
            <h2><code>{ &target.name }</code></h2>
            <dl>{ for target.facts.iter().map(|fact| row(&fact.label, &fact.text)) }</dl>
            <h3>{ "Counters" }</h3>
            <table aria-label="Counters">
                <tr><th>{ "Counter" }</th><th>{ "Maximum" }</th><th>{ "Counts" }</th><th>{ "Wait for all" }</th></tr>
                for counter in &target.counters {
                    <tr>
                        <td><code>{ &counter.name }</code></td>
                        <td>{ counter.maximum }</td>
                        <td>{ &counter.counts }</td>
                        <td><code>{ &counter.wait }</code></td>
                    </tr>
                }
            </table>
            <h3>{ "Caches, from the wave outward" }</h3>
            <figure class="caches" aria-label="Caches">
                <div><p class="wave"><strong>{ "A wave" }</strong></p></div>
                { for target.caches.iter().map(level) }
            </figure>
            <details class="section">
                <summary>{ "Modifiers" }</summary>
                { glossary(target.modifiers.iter().map(|modifier| (&modifier.name, &modifier.meaning))) }
            </details>
            <details class="section">
                <summary>{ "Capabilities, by rocRoller's names" }</summary>
                <table aria-label="Capabilities">
                    for capability in &target.capabilities {
                        <tr>
                            <td><code>{ &capability.name }</code></td>
                            <td>{ value(capability.value) }</td>
                            <td>{ &capability.meaning }</td>
                        </tr>
                    }
                </table>
            </details>
        </>
    }
}

fn level(level: &CacheLevel) -> Html {
    html! {
        <div>
            for cache in &level.caches {
                <p><strong>{ &cache.name }</strong>{ format!(" for {}", cache.owner) }<small>{ &cache.note }</small></p>
            }
        </div>
    }
}

fn value(value: CapabilityValue) -> Html {
    match value {
        CapabilityValue::Flag(true) => html! { <strong>{ "yes" }</strong> },
        CapabilityValue::Flag(false) | CapabilityValue::Number(0) => html! { <small>{ "no" }</small> },
        CapabilityValue::Number(number) => html! { <strong>{ number }</strong> },
    }
}
