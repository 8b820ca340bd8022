//! The right pane: the target, the choice of what to show, and what stands in for a missing output.

use wavefence_core::{Language, stages};
use wavefence_permalink::{Stage, View};
use wavefence_web::document::Side;
use wavefence_web::protocol::{Outcome, OutputState};
use yew::prelude::*;

use super::{assumed, columns, comparison, cost, differences, pipeline, progress, target};
use crate::app::{Msg, State};
use crate::root::Sender;

const STALE: (&str, &str) = ("Stale", "This is the output for an earlier text or target");

pub fn pane(state: &State, send: &Sender) -> Html {
    let outcome = state.outcome.as_deref();
    let output = match outcome.map_or(OutputState::Absent, |outcome| outcome.output) {
        OutputState::Whole | OutputState::Partial if state.failure.is_some() || state.is_slow => {
            OutputState::Stale
        }
        output => output,
    };
    let (name, badge) = match output {
        OutputState::Whole => ("whole", None),
        OutputState::Partial => {
            ("partial", Some(("Partial", "What has an error is left out, or not checked")))
        }
        OutputState::Stale => ("stale", Some(STALE)),
        OutputState::Absent => ("absent", None),
    };
    let is_ir = state.language() == Some(Language::Ir);
    let (chosen, used) = (state.options().target.clone(), state.used_target().cloned());
    let offers = outcome.map(|outcome| outcome.offers.clone()).unwrap_or_default();
    let (compares, is_diff) = (state.compares(), state.stage() == Stage::Diff);
    let is_absent = output == OutputState::Absent;
    let is_stale_table =
        state.compared.is_stale && (state.comparison.is_some() || state.compared.page.is_some());
    let badge = if compares { is_stale_table.then_some(STALE) } else { badge };
    let is_assumed = state.is_assumed();
    html! {
        <section class="pane" aria-label="Output">
            <div class="bar">
                <target::Picker {chosen} used={used.clone()} {is_ir} {is_assumed} send={send.clone()} />
                <span class="gap" />
                { stages(state, send) }
                { menu(state, send) }
            </div>
            <target::Offers {offers} used={used.clone()} send={send.clone()} />
            if let Some(target) = used.clone().filter(|_| is_assumed && !is_absent) {
                <assumed::Assumed {target} survey={state.survey.clone().filter(|_| !is_diff)} send={send.clone()} />
            }
            // Yew pairs children from the last, so one that came and went would have the tabs made anew, without the focus.
            { state.stage().in_pipeline().map(|stage| pipeline::bar(stage, state, send)).unwrap_or_default() }
            { if is_diff { differences::second_bar(state, send) } else { Html::default() } }
            <div class={classes!("stack", is_stale_table.then_some("stale"))}>
                <div class="editor" data-testid="output" data-state={name} inert={compares || is_absent}
                    ref={&state.output_host} />
                <div class="editor second" data-testid="second" inert={!is_diff} ref={&state.compared.second_host} />
                if state.stage() == Stage::SideBySide {
                    { columns::stage(state, send) }
                } else if state.stage() == Stage::Cost && !is_absent {
                    { cost::stage(state, send) }
                } else if state.stage() == Stage::AllTargets && let Some(comparison) = &state.comparison {
                    <comparison::Table {comparison} {used} send={send.clone()} />
                } else if let Some(outcome) = outcome.filter(|_| is_absent && !is_diff) {
                    <div class="empty"><p>{ next_step(outcome) }</p></div>
                }
                if state.is_slow {
                    <div class="status">{ progress::bar(state, send) }</div>
                } else if let Some((text, meaning)) = badge {
                    <span class="status badge tone-warning" title={meaning}>{ text }</span>
                }
            </div>
        </section>
    }
}

fn menu(state: &State, send: &Sender) -> Html {
    let disabled = !state.has_current_output();
    let document = state.document();
    let download = |side: Side, label: &str| {
        html! {
            <button class="item" onclick={send.on(move || Msg::Download(side))}>{ label }</button>
        }
    };
    html! {
        <details class="menu at-end">
            <summary>{ "Output" }</summary>
            <div class="popup narrow">
                <h2>{ "As you edited it" }</h2>
                { download(Side::Source, "Download the source") }
                if state.stage() == Stage::Diff && document.has_second_text() {
                    { download(Side::Second, "Download the second text") }
                }
                <h2>{ if state.shows_repair() { "With every repair" } else { "What this pane shows" } }</h2>
                <button class="item" {disabled} onclick={send.on(|| Msg::CopyOutput)}>{ "Copy" }</button>
                <button class="item" {disabled} title={state.output_name()} onclick={send.on(|| Msg::DownloadOutput)}>{ "Download" }</button>
            </div>
        </details>
    }
}

fn stages(state: &State, send: &Sender) -> Html {
    let (current, view) = (state.stage(), state.view());
    let all = [
        (Stage::Assembly, "Assembly"),
        (Stage::Pipeline(current.in_pipeline().unwrap_or(stages::Stage::Requests)), "Stages"),
        (Stage::SideBySide, "Side by side"),
        (Stage::AllTargets, if state.can_port() { "Port to another target" } else { "All targets" }),
        (Stage::Diff, "Diff"),
        (Stage::Cost, "Cost"),
    ];
    let is_ir = state.language() == Some(Language::Ir);
    let all = all.into_iter().filter(|(stage, ..)| match stage {
        Stage::Assembly | Stage::SideBySide | Stage::Diff | Stage::Cost => true,
        Stage::AllTargets => is_ir || state.can_port(),
        Stage::Pipeline(_) => is_ir,
    });
    html! {
        <div class="stages" role="group" aria-label="What to show">
            for (stage, name) in all {
                <button key={name} aria-pressed={(stage == current).to_string()}
                    onclick={send.on(move || Msg::Show(View { stage, ..view }))}>{ name }</button>
            }
        </div>
    }
}

fn next_step(outcome: &Outcome) -> &'static str {
    match (&outcome.problems[..], &outcome.target, &outcome.offers[..]) {
        ([], ..) => "Paste LLVM IR to compile it, or assembly to have its waits checked. Or open an example.",
        (_, None, [_, _, ..]) => "Which GPU is this for? Pick a target above.",
        ([first, ..], None, _) if first.at.is_none() => "Pick a target above, or see the message below.",
        _ => "There is no output until the errors below are mended.",
    }
}
