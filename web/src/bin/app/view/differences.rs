//! The diff of two assemblies: the bars over the two texts, and the list of what differs.

use std::rc::Rc;

use wavefence_core::diff::{Difference, Spot};
use wavefence_core::{Language, Message};
use wavefence_web::comparing::DiffView;
use wavefence_web::protocol::{Outcome, OutputState, ProblemKind, SourceLine};
use yew::prelude::*;

use super::controls::{Sender, prose};
use crate::app::{Action, Msg, State, tone_of};
use crate::editor;

pub fn first_bar(state: &State, send: &Sender) -> Html {
    let is_compiled =
        |outcome: &Rc<Outcome>| outcome.language == Language::Ir && outcome.output == OutputState::Whole;
    html! {
        <div class="bar side">
            <b>{ "Before" }</b>
            <span class="advice">{ "taken to be right" }</span>
            <span class="gap" />
            if state.outcome.as_ref().is_some_and(is_compiled) {
                <button class="outlined" title="To compare it with another compiler's"
                    onclick={send.on(|| Msg::Compare(Action::UseOutput))}>{ "Use this IR's assembly" }</button>
            }
        </div>
    }
}

pub fn second_bar(state: &State, send: &Sender) -> Html {
    let on_files = send.with(|read| Msg::Compare(Action::Files(read)));
    html! {
        <div class="bar side">
            <b>{ "After" }</b>
            <span class="gap" />
            <button onclick={move |_| editor::pick_files(false, on_files.clone())}>{ "Open the second text\u{2026}" }</button>
            if state.has_second_text() {
                <button onclick={send.on(|| Msg::Compare(Action::Swap))}>{ "Swap" }</button>
            } else if state.language() == Some(Language::Assembly) {
                <button onclick={send.on(|| Msg::Compare(Action::CopyAcross))}>{ "Start from the first" }</button>
            }
        </div>
    }
}

pub fn list(state: &State, send: &Sender) -> Html {
    let advice = match state.language() {
        _ if state.is_cancelled || state.has_second_text() => "",
        Some(Language::Ir) => {
            "Paste an assembly on each side, or drop both files, to see which waits and cache operations differ."
        }
        _ => "Paste the second assembly under After, to see which waits and cache operations differ.",
    };
    html! {
        <section class="problems differences" aria-label="Differences">
            if let Some(view) = &state.compared.diff {
                <List {view} send={send.clone()} />
            } else {
                <div class="bar"><p data-testid="summary">{ advice }</p></div>
            }
        </section>
    }
}

#[derive(PartialEq, Properties)]
struct ListProps {
    view: Rc<DiffView>,
    send: Sender,
}

#[component]
fn List(ListProps { view, send }: &ListProps) -> Html {
    let diff = &view.diff;
    let link = |text: String, before: u32, after: u32| {
        html! { <button class="line-link" onclick={send.on(move || Msg::Compare(Action::GoTo(before, after)))}>{ text }</button> }
    };
    let message = |(is_second, message): (bool, &Message)| {
        let (kind, side) =
            (ProblemKind::Diagnostic(message.severity), if is_second { "After" } else { "Before" });
        let at = match &message.at {
            Some(at) if at.file.is_none() && is_second => {
                link(format!("{side}, line {}", at.line), 0, at.line)
            }
            Some(at) if at.file.is_none() => link(format!("{side}, line {}", at.line), at.line, 0),
            Some(at) => super::problems::place(&SourceLine { file: at.file.clone(), line: at.line }, send),
            None => side.into(),
        };
        html! {
            <li class={kind.tone().class()}>
                <span class="tag">{ kind.label() }</span>
                <span class="at">{ at }</span>
                <div class="words">
                    <p>{ prose(&message.message) }</p>
                    if let Some(help) = &message.help {
                        <small class="help">{ prose(help) }</small>
                    }
                </div>
            </li>
        }
    };
    let code = |sign: &'static str, spot: &Spot| {
        (!spot.text.is_empty())
            .then(|| html! { <code>{ format!("{sign} {}", spot.text.replace('\n', "; ")) }</code> })
    };
    let row = |it: &Difference| {
        let lines = [it.before.line, it.after.line]
            .map(|line| if line == 0 { "none".into() } else { line.to_string() });
        html! {
            <li class={tone_of(it.verdict).class()}>
                <span class="tag">{ it.verdict.label() }</span>
                <span class="at">{ link(format!("line {} \u{2192} {}", lines[0], lines[1]), it.before.line, it.after.line) }</span>
                <div class="words">
                    <p class="change">
                        <b>{ it.title() }</b>
                        if it.before.text == it.after.text {
                            { code("", &it.after) }
                        } else {
                            { code("\u{2212}", &it.before) }{ code("+", &it.after) }
                        }
                        if !it.function.is_empty() {
                            <small>{ "in " }<code>{ &it.function }</code></small>
                        }
                    </p>
                    <p>{ prose(&it.message) }</p>
                </div>
            </li>
        }
    };
    let messages = (diff.before.diagnostics.iter().map(|it| (false, it)))
        .chain(diff.after.diagnostics.iter().map(|it| (true, it)));
    html! {
        <>
            <div class="bar"><p data-testid="summary">{ &diff.summary }</p></div>
            if messages.clone().count() + diff.differences.len() > 0 {
                <ul tabindex="0" aria-label="The gravest first">
                    <>{ for messages.map(message) }</>
                    <>{ for diff.differences.iter().map(row) }</>
                    if view.unlisted > 0 {
                        <li class="more">{ prose(&format!("{} more, none of them graver, are not listed. Mend these, and the next are shown.", view.unlisted)) }</li>
                    }
                </ul>
            }
        </>
    }
}
