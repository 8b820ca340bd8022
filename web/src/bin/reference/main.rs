//! The reference's page. It is a program of its own, so the playground loads none of it.

mod difference;
mod entry;
mod list;
mod parts;
mod target;

use std::rc::Rc;

use gloo::events::EventListener;
use gloo::utils::{document, window};
use wavefence_core::reference::{Lookup, Route, View, architectures};
use wavefence_web::controls::{Select, Toggle};
use yew::prelude::*;

use crate::parts::Shared;

fn main() {
    let root = document().get_element_by_id("app").expect("reference.html has #app");
    yew::Renderer::<Page>::with_root(root).render();
}

fn fragment() -> String {
    window().location().hash().unwrap_or_default()
}

fn go(route: &Route) {
    _ = window().location().set_hash(&route.to_string());
}

fn lookup_for(route: &Route) -> Lookup {
    Lookup::new(&route.target()).expect("a route names a processor and a mode that it has")
}

#[component]
fn Page() -> Html {
    let address = use_state(fragment);
    let setter = address.setter();
    use_effect_with((), move |()| {
        let listener = EventListener::new(&window(), "hashchange", move |_| setter.set(fragment()));
        move || drop(listener)
    });
    let parsed = Route::parse(&address);
    let route = parsed.clone().unwrap_or_default();
    let lookup: Rc<Lookup> = use_memo(route.with(View::Target), lookup_for);
    let facts = use_memo(route.with(View::Target), |_| lookup.target());

    let (title, detail) = match &route.view {
        View::Target => (route.processor.into(), target::view(&facts)),
        View::Instruction(name) => {
            (format!("{name} on {}", route.processor), entry::view(name, &lookup, &route))
        }
        View::Difference(other) => {
            let difference = lookup.difference(&lookup_for(&route.on(other)));
            (format!("{} to {other}", route.processor), difference::view(&difference, &route))
        }
    };
    use_effect_with(title, |title| document().set_title(&format!("{title} \u{b7} wavefence reference")));
    let counters: Vec<_> = facts.counters.iter().map(|counter| counter.name.clone()).collect();
    html! {
        <>
            { top_bar(&route, facts.wave_sizes.len() > 1) }
            if let Err(name) = parsed {
                <div class="notice tone-warning" role="alert">
                    <p>{ format!("The link names \u{201c}{name}\u{201d}, which is no processor or instruction of LLVM 22.") }</p>
                </div>
            }
            <main class="reference">
                <list::List lookup={Shared(lookup)} route={route.clone()} {counters} />
                // A new element for each view starts at its top.
                <div class="detail">
                    <article key={route.to_string()} data-testid="detail" tabindex="0">{ detail }</article>
                </div>
            </main>
        </>
    }
}

fn top_bar(route: &Route, has_both_waves: bool) -> Html {
    let processors = html! {
        for group in architectures() {
            <optgroup label={group.name}>
                for (name, _) in group.processors {
                    <option>{ name }</option>
                }
            </optgroup>
        }
    };
    let [moved, widened, compared] = [(); 3].map(|()| route.clone());
    let pick = move |name: String| go(&moved.on(&name));
    let widen = move |is_wave64| go(&Route { is_wave64, ..widened.clone() });
    let compare = move |name: String| {
        go(&compared.with(if name.is_empty() {
            View::Target
        } else {
            View::Difference(compared.on(&name).processor)
        }));
    };
    let other = if let View::Difference(other) = route.view { other } else { "" };
    html! {
        <header class="top">
            <h1><a href="./">{ "wavefence" }</a></h1>
            <p class="tagline">{ "What each instruction does, and how it is waited for" }</p>
            <label class="target">
                { "Target" }
                <Select label="Target" value={route.processor} on_change={pick}>{ processors.clone() }</Select>
            </label>
            if has_both_waves {
                <Toggle label="wave64" is_on={route.is_wave64} on_change={widen} />
            }
            <a class="page-link" href={route.with(View::Target).to_string()}>{ "Counters and caches" }</a>
            <Select label="Compare with" value={other} on_change={compare}>
                <option value="">{ "Compare with\u{2026}" }</option>
                { processors }
            </Select>
        </header>
    }
}
