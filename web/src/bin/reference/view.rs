//! Draws the page around the list and the entry.

use wavefence_ide::reference::{Route, View};
use wavefence_web::controls::{Select, Toggle, processors};
use wavefence_web::frame::{self, Help};
use wavefence_web::protocol::Tone;
use yew::prelude::*;

use crate::page::{Msg, Page, Sender, Table, lookup_for};
use crate::{difference, encoding, entry, list, rules, target};

const HELP: Help = Help {
    purpose: "Look up what an instruction does, how it is waited for, and what it is called on each processor.",
    keys: &[("Enter", "In the search: open the first instruction, or decode the hexadecimal words")],
};

pub fn view(page: &Page, send: &Sender) -> Html {
    let unknown = page.unknown.as_ref().map(|name| {
        let words =
            format!("The link names \u{201c}{name}\u{201d}, which is no known target, instruction or rule.");
        frame::notice(Tone::Warning, words)
    });
    let has_rules = matches!(page.route.view, View::Rules(_));
    html! {
        <>
            { frame::header(frame::Page::Reference, None, &HELP, Html::default()) }
            { unknown.unwrap_or_default() }
            <main class="reference">
                { if has_rules { rules::list(page, send) } else { list::view(page, send) } }
                <div class="detail">
                    { if has_rules { rules_bar(&page.route) } else { target_bar(page, send) } }
                    <div class="sheet"><Detail route={page.route.clone()} table={page.table} content={page.detail.clone()} /></div>
                </div>
            </main>
        </>
    }
}

pub fn detail(Page { route, lookup, facts, table, .. }: &Page) -> Html {
    match &route.view {
        View::Target => target::view(facts),
        View::Rules(name) => rules::view(*name),
        View::Instruction(name) => entry::view(name, lookup, route, *table),
        View::Decoded(bytes) if *table == Table::Loaded => encoding::decoded(bytes, lookup, route),
        View::Decoded(_) => encoding::awaited(*table),
        View::Difference(other) => difference::view(&lookup.difference(&lookup_for(&route.on(other))), route),
    }
}

#[derive(Properties)]
struct DetailProps {
    route: Route,
    table: Table,
    content: Html,
}

/// The route and the table decide the content, which can have thousands of elements.
impl PartialEq for DetailProps {
    fn eq(&self, other: &DetailProps) -> bool {
        (&self.route, self.table) == (&other.route, other.table)
    }
}

/// A new element for each route starts at its top.
#[component]
fn Detail(DetailProps { route, content, .. }: &DetailProps) -> Html {
    html! { <article key={route.to_string()} data-testid="detail" tabindex="0">{ content.clone() }</article> }
}

fn rules_bar(route: &Route) -> Html {
    html! {
        <div class="bar">
            <a class="page-link" href={route.with(View::Rules(None)).to_string()}>{ "All rules" }</a>
            <span class="gap" />
            <a class="page-link" href={route.with(View::Target).to_string()}>{ "Targets and instructions" }</a>
        </div>
    }
}

fn target_bar(Page { route, facts, .. }: &Page, send: &Sender) -> Html {
    let [moved, widened, compared] = [(); 3].map(|()| route.clone());
    let pick = send.with(move |name: String| Msg::Go(moved.on(&name)));
    let widen = send.with(move |is_wave64| Msg::Go(Route { is_wave64, ..widened.clone() }));
    let compare = send.with(move |name: String| {
        let view =
            if name.is_empty() { View::Target } else { View::Difference(compared.on(&name).processor) };
        Msg::Go(compared.with(view))
    });
    let other = if let View::Difference(other) = route.view { other } else { "" };
    html! {
        <div class="bar">
            <label class="target">
                { "Target" }
                <Select label="Target" value={route.processor} on_change={pick}>{ processors() }</Select>
            </label>
            if facts.wave_sizes.len() > 1 {
                <Toggle label="wave64" is_on={route.is_wave64} on_change={widen} />
            }
            <a class="page-link" href={route.with(View::Target).to_string()}>{ "Counters and caches" }</a>
            <Select label="Compare with" value={other} on_change={compare}>
                <option value="">{ "Compare with\u{2026}" }</option>
                { processors() }
            </Select>
            <span class="gap" />
            <a class="page-link" href={route.with(View::Rules(None)).to_string()}>{ "Rules of the checker" }</a>
        </div>
    }
}
