//! The search box, its filters, and the instructions that pass them.

use wavefence_core::counted;
use wavefence_core::reference::{Filter, Hit, Route, Unit, View};
use wavefence_web::controls::{Select, input_of};
use yew::prelude::*;

use crate::parts::Shared;

/// More than a screen holds, and few enough to be drawn within a frame.
const FIRST_HITS: usize = 30;
const MORE_HITS: usize = 200;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub lookup: Shared,
    pub route: Route,
    pub counters: Vec<String>,
}

#[component]
pub fn List(Props { lookup, route, counters }: &Props) -> Html {
    let state = use_state(|| (Filter::default(), FIRST_HITS));
    let (mut filter, limit) = (*state).clone();
    // Another target has other counters.
    filter.counter.take_if(|counter| !counters.contains(counter));
    let hits = lookup.0.search(&filter, limit);

    let change = |apply: fn(&mut Filter, String)| {
        let (setter, filter) = (state.setter(), filter.clone());
        Callback::from(move |value| {
            let mut filter = filter.clone();
            apply(&mut filter, value);
            setter.set((filter, FIRST_HITS));
        })
    };
    let oninput =
        change(|filter, words| filter.words = words).reform(|event: InputEvent| input_of(&event).value());
    let set_unit = change(|filter, label| filter.unit = Unit::all().find(|unit| unit.label() == label));
    let set_counter = change(|filter, name| filter.counter = Some(name).filter(|name| !name.is_empty()));
    let (setter, same) = (state.setter(), filter.clone());
    let show_more = move |_| setter.set((same.clone(), limit + MORE_HITS));
    let best = hits.first.first().map(|hit| route.with(View::Instruction(hit.name.clone())));
    let elsewhere =
        lookup.0.instruction(filter.words.trim()).err().filter(|missing| !missing.targets.is_empty());
    let onkeydown =
        move |event: KeyboardEvent| best.iter().filter(|_| event.key() == "Enter").for_each(crate::go);
    html! {
        <nav class="finder" aria-label="Instructions">
            <div class="bar">
                <input type="search" aria-label="Search" placeholder="Search names, descriptions and counters"
                    autofocus=true spellcheck="false" {oninput} {onkeydown} />
                <Select label="Unit" value={filter.unit.map_or("", Unit::label)} on_change={set_unit}>
                    <option value="">{ "Any unit" }</option>
                    for unit in Unit::all() {
                        <option>{ unit.label() }</option>
                    }
                </Select>
                <Select label="Counter" value={filter.counter.unwrap_or_default()} on_change={set_counter}>
                    <option value="">{ "Any counter" }</option>
                    for counter in counters {
                        <option>{ counter }</option>
                    }
                </Select>
                <span class="gap" />
                <small role="status">{ counted(hits.total, "instruction", "instructions") }</small>
            </div>
            <ul>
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
