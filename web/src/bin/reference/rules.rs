//! The rules of the checker: their list, an overview, and each one's entry.

use wavefence_core::{Level, counted};
use wavefence_ide::reference::{Example, Mark, Route, RuleEntry, View, rule_entries};
use wavefence_permalink::Permalink;
use wavefence_web::controls::{input_of, prose};
use wavefence_web::protocol::Tone;
use yew::prelude::*;

use crate::page::{Msg, Page, Sender};
use crate::parts::mnemonic;

fn address(name: &'static str) -> String {
    Route::default().with(View::Rules(Some(name))).to_string()
}

fn level(level: Level) -> Html {
    let tone = match level {
        Level::Error => Tone::Missing,
        Level::Possible | Level::Gap => Tone::Warning,
        Level::Pedantic | Level::Hint => Tone::Hint,
    };
    html! { <span class={classes!("tag", tone.class())}>{ level.name() }</span> }
}

pub fn list(Page { route, search, .. }: &Page, send: &Sender) -> Html {
    let mut entries = rule_entries();
    entries.retain(|entry| entry.matches(&search.rule_words));
    let oninput = send.with(|event: InputEvent| Msg::RuleWords(input_of(&event).value()));
    let open = send.with(|()| Msg::OpenFirstRule);
    let onkeydown = move |event: KeyboardEvent| {
        if event.key() == "Enter" {
            open.emit(());
        }
    };
    html! {
        <nav class="finder" aria-label="Rules">
            <div class="bar">
                <input type="search" aria-label="Search" placeholder="Search names, kinds, levels and titles"
                    spellcheck="false" value={search.rule_words.clone()} {oninput} {onkeydown} />
                <span class="gap" />
                <small role="status">{ counted(entries.len(), "rule", "rules") }</small>
            </div>
            <ul>
                for entry in &entries {
                    <li>
                        <a href={address(entry.name)} aria-current={(route.view == View::Rules(Some(entry.name))).then_some("page")}>
                            <code>{ entry.name }</code>{ level(entry.level) }<small>{ entry.title }</small>
                        </a>
                    </li>
                }
            </ul>
        </nav>
    }
}

pub fn view(name: Option<&str>) -> Html {
    let entries = rule_entries();
    entries.iter().find(|entry| Some(entry.name) == name).map_or_else(|| overview(&entries), entry)
}

fn overview(entries: &[RuleEntry]) -> Html {
    html! {
        <>
            <h2>{ "The rules of the checker" }</h2>
            <p class="lead">
                { prose("Each finding names one of these. `--allow`, `--deny` and `wavefence.toml` take the same names.") }
            </p>
            for of_kind in entries.chunk_by(|one, other| one.kind == other.kind) {
                <h3>{ of_kind[0].kind.name() }</h3>
                <table class="rules">
                    for entry in of_kind {
                        <tr>
                            <td><a href={address(entry.name)}><code>{ entry.name }</code></a></td>
                            <td>{ level(entry.level) }</td>
                            <td>{ entry.title }</td>
                        </tr>
                    }
                </table>
            }
        </>
    }
}

fn entry(entry: &RuleEntry) -> Html {
    let link = entry.request().and_then(|request| Permalink::from(request).to_fragment().ok());
    html! {
        <>
            <h2>
                <code>{ entry.name }</code>
                if entry.kind.name() != entry.name {
                    <small>{ entry.kind.name() }</small>
                }
                { level(entry.level) }
            </h2>
            <p class="lead">{ entry.title }{ ". " }{ prose(&entry.why) }</p>
            <h3>{ "Cure" }</h3>
            <p>{ prose(entry.cure) }</p>
            if let Some((example, link)) = entry.example.zip(link) {
                <h3>{ format!("Example on {}", example.mcpu) }</h3>
                { listing(example) }
                <p><a href={format!("./#{link}")}>{ "Open the example, without its cure, in the playground" }</a></p>
            }
            <h3>{ "Evidence" }</h3>
            <p>{ prose(entry.evidence) }</p>
            <h3>{ "Level" }</h3>
            <p>
                { entry.level_meaning() }
                if entry.example.is_some() {
                    { prose(&format!(" On the command line, `--allow {0}` accepts its findings, and `--deny {0}` fails on all of them.", entry.name)) }
                }
            </p>
        </>
    }
}

/// The cure is marked as in a diff, and each mnemonic leads to its entry.
fn listing(example: Example) -> Html {
    let route = Route::default().on(example.mcpu);
    let line = |(mark, code): (Mark, &'static str)| {
        let (first, rest) = code.split_at(code.find(' ').unwrap_or(code.len()));
        let is_mnemonic = !first.starts_with('.') && !first.ends_with(':');
        let code = html! { <>{ mark.sign() }{ if is_mnemonic { mnemonic(first, &route) } else { first.into() } }{ rest }</> };
        match mark {
            Mark::Kept => html! { <span>{ code }</span> },
            Mark::Removed => html! { <del>{ code }</del> },
            Mark::Added => html! { <ins>{ code }</ins> },
        }
    };
    html! { <pre class="example">{ for example.lines().map(line) }</pre> }
}
