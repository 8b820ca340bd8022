//! The summary under the panes, and the list of errors and findings.

use std::rc::Rc;

use wavefence_core::{Language, Request};
use wavefence_permalink::Permalink;
use wavefence_web::frame::{LITMUS, REFERENCE};
use wavefence_web::protocol::{Lds, Outcome, Pane, Problem, SourceLine};
use yew::prelude::*;

use super::controls::{Sender, Toggle, prose};
use super::workgroup;
use crate::app::Msg;

#[derive(PartialEq, Properties)]
pub struct ProblemsProps {
    pub outcome: Rc<Outcome>,
    /// The problem on the selected lines, where the outcome does not list it.
    pub unlisted: Option<Problem>,
    pub hints: bool,
    pub pedantic: bool,
    pub workgroup: workgroup::Status,
    /// The line of the source at the cursor, or 0.
    pub line: u32,
    pub send: Sender,
}

#[component]
pub fn Problems(
    ProblemsProps { outcome, unlisted, hints, pedantic, workgroup, line, send }: &ProblemsProps,
) -> Html {
    // A reduction counts the findings as they are once the workgroup has been followed.
    let can_reduce = outcome.language == Language::Assembly && outcome.lds != Lds::Pending;
    html! {
        <section class="problems" aria-label="Findings">
            <div class="bar">
                <p data-testid="summary">{ prose(&outcome.summary) }</p>
                { workgroup::controls(*workgroup, send) }
                if outcome.language == Language::Assembly || workgroup.uses_lds() {
                    <Toggle label={if outcome.language == Language::Ir { "Hints on needless barriers" } else { "Hints on needless waits" }} is_on={*hints}
                        on_change={send.set(|options, on| options.hints = on)} />
                }
                if outcome.language == Language::Assembly && (*pedantic || outcome.hides_pedantic) {
                    <Toggle label="Pedantic findings" is_on={*pedantic}
                        on_change={send.set(|options, on| options.pedantic = on)} />
                }
                if outcome.can_fix_all {
                    <button class="outlined" onclick={send.on(|| Msg::FixAll)}>{ "Fix all" }</button>
                }
            </div>
            if !outcome.problems.is_empty() {
                <ul>
                    for problem in outcome.problems.iter().chain(unlisted) {
                        <Row problem={problem.clone()} {can_reduce} is_current={problem.at == Some(SourceLine { file: None, line: *line })} send={send.clone()} />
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
    is_current: bool,
    can_reduce: bool,
    send: Sender,
}

#[component]
fn Row(RowProps { problem, is_current, can_reduce, send }: &RowProps) -> Html {
    let edits = problem.fix.clone();
    html! {
        <li class={problem.kind.tone().class()} aria-current={is_current.then_some("true")}>
            <span class="tag">{ problem.kind.label() }</span>
            <span class="at">{ problem.at.as_ref().map(|at| place(at, send)) }</span>
            <div class="words">
                <p>
                    { prose(&problem.message) }
                    if let Some(rule) = &problem.rule {
                        { " " }
                        <a class="rule" href={format!("{REFERENCE}#rules/{rule}")} target="reference"
                            title="The rule's reason, example, cure and evidence">{ rule }</a>
                    }
                </p>
                for (at, label) in &problem.related {
                    <small>{ place(at, send) }{ " " }{ prose(label) }</small>
                }
                if let Some(whereabouts) = &problem.whereabouts {
                    <small data-testid="whereabouts">{ whereabouts }</small>
                }
                if let Some(help) = &problem.help {
                    <small class="help">{ prose(help) }</small>
                }
            </div>
            <span class="actions">
                if let Some(href) = problem.litmus.clone().and_then(link_to_test) {
                    <a {href} title="Open this sequence as a litmus test, with a trace that fails">{ "Show how it fails" }</a>
                }
                if let Some(finding) = problem.finding.filter(|_| *can_reduce) {
                    <button title="Shrink the text to the few lines that have this finding"
                        onclick={send.on(move || Msg::Reduce(finding))}>{ "Reduce" }</button>
                }
                if !edits.is_empty() {
                    <button class="outlined" title={problem.fix_meaning.clone()}
                        onclick={send.on(move || Msg::Fix(edits.clone()))}>{ "Fix" }</button>
                }
            </span>
        </li>
    }
}

fn link_to_test(source: String) -> Option<String> {
    let fragment = Permalink::from(Request { source, ..Request::default() }).to_fragment().ok()?;
    Some(format!("{LITMUS}#{fragment}"))
}

pub fn place(at: &SourceLine, send: &Sender) -> Html {
    let line = at.line;
    let file = at.file.clone();
    let go = send.on(move || match &file {
        Some(name) => Msg::ShowInclude(Some((name.clone(), line))),
        None => Msg::GoToLine(Pane::Source, line),
    });
    html! { <button class="line-link" onclick={go}>{ at.to_string() }</button> }
}
