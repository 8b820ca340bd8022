//! The summary under the panes, and the list of errors and findings.

use std::rc::Rc;

use wavefence_core::Language;
use wavefence_web::protocol::{Outcome, Place, Problem};
use yew::prelude::*;

use super::controls::{Sender, Toggle, prose};
use crate::app::Msg;

#[derive(PartialEq, Properties)]
pub struct ProblemsProps {
    pub outcome: Rc<Outcome>,
    pub hints: bool,
    pub send: Sender,
}

#[component]
pub fn Problems(ProblemsProps { outcome, hints, send }: &ProblemsProps) -> Html {
    html! {
        <section class="problems" aria-label="Findings">
            <div class="bar">
                <p data-testid="summary">{ prose(&outcome.summary) }</p>
                if outcome.language == Language::Assembly {
                    <Toggle label="Hints on needless waits" is_on={*hints}
                        on_change={send.set(|options, on| options.hints = on)} />
                }
                if outcome.can_fix_all {
                    <button class="outlined" onclick={send.on(|| Msg::FixAll)}>{ "Fix all" }</button>
                }
            </div>
            if !outcome.problems.is_empty() {
                <ul>
                    for problem in &outcome.problems {
                        <Row problem={problem.clone()} send={send.clone()} />
                    }
                    if outcome.unlisted_problems > 0 {
                        <li class="more">{ format!("{} more are marked in the source.", outcome.unlisted_problems) }</li>
                    }
                </ul>
            }
        </section>
    }
}

#[derive(PartialEq, Properties)]
struct RowProps {
    problem: Problem,
    send: Sender,
}

#[component]
fn Row(RowProps { problem, send }: &RowProps) -> Html {
    let edits = problem.fix.clone();
    html! {
        <li class={problem.kind.tone().class()}>
            <span class="tag">{ problem.kind.label() }</span>
            <span class="at">{ problem.at.as_ref().map(|at| place(at, send)) }</span>
            <div class="words">
                <p>{ prose(&problem.message) }</p>
                for (at, label) in &problem.related {
                    <small>{ place(at, send) }{ " " }{ prose(label) }</small>
                }
                if let Some(help) = &problem.help {
                    <small class="help">{ prose(help) }</small>
                }
            </div>
            if !edits.is_empty() {
                <button class="outlined" onclick={send.on(move || Msg::Fix(edits.clone()))}>{ "Fix" }</button>
            }
        </li>
    }
}

fn place(&Place { ref file, line }: &Place, send: &Sender) -> Html {
    match file {
        Some(file) => html! { <code>{ format!("{file}:{line}") }</code> },
        None => html! {
            <button class="line-link" onclick={send.on(move || Msg::GoToLine(line))}>{ format!("line {line}") }</button>
        },
    }
}
