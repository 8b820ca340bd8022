//! The search box, its filters, and the instructions that pass them.

use wavefence_core::counted;
use wavefence_ide::reference::{Hit, Route, Unit, View, hex_bytes};
use wavefence_web::controls::{Select, input_of};
use yew::prelude::*;

use crate::page::{Msg, Page, Sender};

pub fn view(Page { lookup, route, facts, search, .. }: &Page, send: &Sender) -> Html {
    let filter = search.filter();
    let limit = search.limit();
    let hits = lookup.search(&filter, limit);
    let oninput = send.with(|event: InputEvent| Msg::Words(input_of(&event).value()));
    let (set_unit, set_counter, show_more) =
        (send.with(Msg::Unit), send.with(Msg::Counter), send.on(|| Msg::More));
    let elsewhere =
        lookup.instruction(filter.words.trim()).err().filter(|missing| !missing.targets.is_empty());
    let open = send.with(|()| Msg::OpenFirst);
    let onkeydown = move |event: KeyboardEvent| {
        if event.key() == "Enter" {
            open.emit(());
        }
    };
    html! {
        <nav class="finder" aria-label="Instructions">
            <div class="bar">
                <input type="search" aria-label="Search" placeholder="Search, or paste machine code in hex"
                    autofocus=true spellcheck="false" value={filter.words.clone()} {oninput} {onkeydown} />
                <Select label="Unit" value={filter.unit.map_or("", Unit::label)} on_change={set_unit}>
                    <option value="">{ "Any unit" }</option>
                    for unit in Unit::all() {
                        <option>{ unit.label() }</option>
                    }
                </Select>
                <Select label="Counter" value={filter.counter.clone().unwrap_or_default()} on_change={set_counter}>
                    <option value="">{ "Any counter" }</option>
                    for counter in &facts.counters {
                        <option>{ &counter.name }</option>
                    }
                </Select>
                <span class="gap" />
                <small role="status">{ counted(hits.total, "instruction", "instructions") }</small>
            </div>
            <ul>
                if let Some(bytes) = hex_bytes(&filter.words) {
                    <li><a href={route.with(View::Decoded(bytes)).to_string()}>{ format!("Decode this as machine code of {}", route.processor) }</a></li>
                }
                if let Some(missing) = elsewhere {
                    <li><a href={route.with(View::Instruction(missing.name.clone())).to_string()}>{ missing.to_string() }</a></li>
                }
                { for hits.first.iter().map(|hit| item(hit, route)) }
                if hits.total > limit {
                    <li><button class="item" onclick={show_more}>{ format!("Show more of the other {}", hits.total - limit) }</button></li>
                }
            </ul>
        </nav>
    }
}

fn item(hit: &Hit, route: &Route) -> Html {
    let is_open =
        matches!(&route.view, View::Instruction(name) if *name == hit.name || hit.aliases.contains(name));
    html! {
        <li>
            <a href={route.with(View::Instruction(hit.name.clone())).to_string()} aria-current={is_open.then_some("page")}>
                <code>{ &hit.name }</code>
                <span class="tag tone-wait">{ hit.counters.join(" ") }</span>
                <small>{ &hit.description }</small>
            </a>
        </li>
    }
}
