//! The table of one memory operation on every target.

use std::rc::Rc;

use wavefence_core::TargetOptions;
use wavefence_ide::all_targets::{Comparison, Group, Step, Variant};
use wavefence_web::style_of_reason;
use yew::prelude::*;

use super::controls::prose;
use crate::app::Msg;
use crate::root::Sender;

const SCOPE_OF_THE_TABLE: &str = "These are the waits that it asks for. The assembly drops a counter that has \
    nothing in flight, and adds waits for registers. Arithmetic is not shown.";

const SCOPE_OF_A_PORT: &str =
    "Each row has every wait that the ordering asks for, around an access of one word.";

#[derive(PartialEq, Properties)]
pub struct TableProps {
    pub comparison: Rc<Option<Comparison>>,
    pub used: Option<TargetOptions>,
    pub send: Sender,
}

#[component]
pub fn Table(TableProps { comparison, used, send }: &TableProps) -> Html {
    let Some(Comparison { line, operation, reading, groups }) = &**comparison else {
        return html! { <div class="empty"><p>{ "The text has no load, store, atomic or fence to compare." }</p></div> };
    };
    let is_used = |variant: &&Variant| {
        let has = |used: &TargetOptions, mode| used.mattr.split(',').any(|flag| flag == mode);
        let mode = variant.name.split_once(' ').map(|(_, mode)| mode);
        used.as_ref()
            .is_some_and(|used| used.mcpu == variant.target.mcpu && mode.is_none_or(|it| has(used, it)))
    };
    // A processor in a mode that makes a difference is listed twice, and then the longer name is meant.
    let variants = groups.iter().flat_map(|group| &group.targets);
    let chosen = variants.filter(is_used).max_by_key(|variant| variant.name.len());
    let chip = |variant: &Variant| {
        // Assembly is written for one target, so there is no other to choose.
        if reading.is_some() {
            return html! { <span class="chip">{ &variant.name }</span> };
        }
        let target = variant.target.clone();
        html! {
            <button class="chip" aria-pressed={(Some(variant) == chosen).to_string()}
                onclick={send.on(move || Msg::SetTarget(target.clone()))}>{ &variant.name }</button>
        }
    };
    let row = |group: &Group| {
        let mut families: Vec<&str> = Vec::new();
        for variant in &group.targets {
            if !families.contains(&variant.architecture.as_str()) {
                families.push(&variant.architecture);
            }
        }
        html! {
            <tr class={group.targets.iter().any(|it| Some(it) == chosen).then_some("chosen")}>
                <th scope="row"><p>{ families.join(", ") }</p>{ for group.targets.iter().map(chip) }</th>
                <td>{ steps(group) }</td>
            </tr>
        }
    };
    html! {
        <div class="comparison" data-testid="comparison" tabindex="0" role="region" aria-label="All targets">
            <table>
                <caption>
                    <code>{ operation }</code>
                    if let Some(reading) = reading {
                        <small>{ format!("Line {line} is {reading}. Click another to port that. {SCOPE_OF_A_PORT}") }</small>
                    } else {
                        <small>{ format!("Line {line}; click another to compare that. {SCOPE_OF_THE_TABLE}") }</small>
                    }
                </caption>
                <tbody>{ for groups.iter().map(row) }</tbody>
            </table>
        </div>
    }
}

fn steps(group: &Group) -> Html {
    let step = |step: &Step| {
        let style = step.kind.map(style_of_reason);
        let is_added = style.is_some_and(|style| style.tints_line);
        html! {
            <div class={classes!("step", style.map(|style| style.class), is_added.then_some("tinted"))}>
                <code data-mcpu={group.targets.last().and_then(|it| it.target.mcpu.clone())}>{ &step.text }</code>
                <small>{ prose(&step.reasons.join("; ")) }</small>
            </div>
        }
    };
    match &group.steps {
        Ok(steps) if steps.is_empty() => html! { <small class="step">{ "No code." }</small> },
        Ok(steps) => steps.iter().map(step).collect(),
        Err(why) => {
            html! { <p class="refusal tone-error"><span class="tag">{ "error " }</span>{ prose(why) }</p> }
        }
    }
}
