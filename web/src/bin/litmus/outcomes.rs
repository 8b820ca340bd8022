//! The verdicts, and the table of outcomes.

use wavefence_core::litmus::{Exploration, LanguageVerdict, Outcome, Verdict};
use yew::prelude::*;

use crate::page::{Msg, Sender};

fn badge(side: &'static str, verdict: Verdict) -> Html {
    let tone = match verdict {
        Verdict::Allowed => "tone-wait",
        Verdict::Forbidden => "tone-cache",
        Verdict::Incomplete => "tone-hint",
    };
    html! { <span class={classes!("badge", tone)} data-testid={side}>{ format!("{side}: {}", verdict.name()) }</span> }
}

/// No more of the races are listed.
const MOST_RACES: usize = 5;

pub fn verdicts(found: &Exploration) -> Html {
    html! {
        <section class="outcomes" aria-label="Verdict">
            <div class="verdicts">
                <h2><code>{ &found.condition }</code></h2>
                { badge("machine", found.verdict) }
                { found.language.as_ref().map(|it| badge("language", it.verdict)) }
            </div>
            <p role="status" data-testid="summary" class={found.is_compiler_bug.then_some("notice tone-error")}>{ found.summary() }</p>
        </section>
    }
}

fn races(language: &LanguageVerdict) -> Html {
    let unlisted = language.races.len().saturating_sub(MOST_RACES);
    html! {
        <>
            for race in language.races.iter().take(MOST_RACES) {
                <small>{ format!("A race: {}.", race.message) }</small>
            }
            if unlisted > 0 {
                <small>{ format!("And {unlisted} more.") }</small>
            }
            if language.is_undefined {
                <small>{ "An execution has undefined behaviour, so the language allows anything." }</small>
            } else if !language.races.is_empty() {
                <small>{ "Two accesses race if some execution leaves them unordered. A load may then give any value. \
                    That is harmless if the value is ignored, as when the flag was still down." }</small>
            }
        </>
    }
}

pub fn table(found: &Exploration, chosen: usize, unlisted: usize, send: &Sender) -> Html {
    let row = |(index, outcome): (usize, &Outcome)| {
        let is_bug = outcome.language == Some(Verdict::Forbidden);
        let is_chosen = index == chosen && !outcome.trace.is_empty();
        html! {
            <tr class={classes!(is_chosen.then_some("chosen"), outcome.trace.is_empty().then_some("unreached"))}>
                for value in found.shown(outcome) {
                    <td><code>{ value }</code></td>
                }
                for verdict in [outcome.machine].into_iter().chain(outcome.language) {
                    <td>{ verdict.name() }</td>
                }
                <td>
                    if !outcome.trace.is_empty() {
                        <button class="line-link" aria-pressed={is_chosen.to_string()} onclick={send.with(move |_| Msg::Outcome(index))}>
                            { format!("{} steps", outcome.trace.len() - 1) }
                        </button>
                    }
                    if outcome.meets_condition {
                        <span class="tag tone-wait">{ "asked about" }</span>
                    }
                    if is_bug {
                        <span class="tag tone-error">{ "compiler bug" }</span>
                    }
                </td>
            </tr>
        }
    };
    html! {
        <section class="outcomes" aria-label="Outcomes">
            <table>
                <thead>
                    <tr>
                        for name in &found.columns {
                            <th><code>{ name }</code></th>
                        }
                        <th>{ "Machine" }</th>
                        if found.language.is_some() {
                            <th>{ "Language" }</th>
                        }
                        <th>{ "Trace" }</th>
                    </tr>
                </thead>
                <tbody>{ for found.outcomes.iter().enumerate().map(row) }</tbody>
            </table>
            if unlisted > 0 {
                <p data-testid="unlisted">
                    { format!("{unlisted} more are not listed. Those that ") }<code>{ "; exists:" }</code>{ " asks about come first." }
                </p>
            }
            { found.language.as_ref().map(races) }
        </section>
    }
}
