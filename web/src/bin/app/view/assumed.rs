//! Says that the target is assumed, offers those that fit the text, and tells whether the choice matters.

use std::rc::Rc;

use wavefence_core::TargetOptions;
use wavefence_ide::reference::canonical_name;
use wavefence_ide::targeting::{Survey, Verdict};
use yew::prelude::*;

use super::controls::Sender;
use super::target::label;
use crate::app::Msg;

#[derive(PartialEq, Properties)]
pub struct AssumedProps {
    pub target: TargetOptions,
    /// Absent for IR, which fits every target, and until the worker has answered.
    pub survey: Option<Rc<Survey>>,
    pub send: Sender,
}

#[component]
pub fn Assumed(AssumedProps { target, survey, send }: &AssumedProps) -> Html {
    let is_used = |other: &TargetOptions| canonical_name(other) == canonical_name(target);
    let chips = |verdict: &Verdict| {
        let chip = |other: &TargetOptions| {
            let chosen = other.clone();
            html! {
                <button class="chip" aria-pressed={is_used(other).to_string()}
                    onclick={send.on(move || Msg::SetTarget(chosen.clone()))}>{ label(other) }</button>
            }
        };
        verdict.targets.iter().map(chip).collect::<Html>()
    };
    let groups = survey.as_ref().map_or(&[][..], |survey| &survey.groups);
    let fits = groups.is_empty() || groups.iter().flat_map(|group| &group.targets).any(is_used);
    let matters = !fits || groups.len() > 1;
    html! {
        <div class={classes!("assumed", matters.then_some("tone-warning"))} role="group" aria-label="Assumed target">
            <div class="sentence">
                <p>
                    { "The text names no target, so " }<b>{ label(target) }</b>{ " is assumed. " }
                    if !fits {
                        <b>{ "Others fit the text better. Pick yours:" }</b>
                    } else if matters {
                        <b>{ "The verdict differs among those that fit. Pick yours:" }</b>
                    }
                </p>
                if let ([only], false) = (groups, matters) {
                    <details class="menu at-end">
                        <summary>{ format!("Same verdict on all {} that fit", only.targets.len()) }</summary>
                        <div class="popup chips">{ chips(only) }</div>
                    </details>
                }
            </div>
            if matters {
                <dl>
                    for group in groups {
                        <dt>{ &group.words }</dt>
                        <dd class="chips">{ chips(group) }</dd>
                    }
                </dl>
            }
        </div>
    }
}
