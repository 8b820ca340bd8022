//! The stages of the IR path, as steps above the output.

use wavefence_core::stages;
use wavefence_permalink::{Stage, View};
use yew::prelude::*;

use super::controls::prose;
use crate::app::{Msg, State};
use crate::root::Sender;

pub fn bar(current: stages::Stage, state: &State, send: &Sender) -> Html {
    let view = state.view();
    let tally =
        state.outcome.as_ref().and_then(|outcome| outcome.tally).filter(|tally| tally.stage == current);
    let counts = tally.map(|tally| {
        let counts = [(tally.added, "added"), (tally.changed, "changed"), (tally.removed, "removed")];
        let counts: Vec<_> = counts
            .iter()
            .filter(|&&(count, _)| count > 0)
            .map(|(count, what)| format!("{count} {what}"))
            .collect();
        if counts.is_empty() { "No change".into() } else { counts.join(", ") }
    });
    let can_step = tally.is_some_and(|tally| tally.added + tally.changed + tally.removed > 0);
    html! {
        <div class="pipeline">
            <div class="steps" role="group" aria-label="Stage">
                for stage in stages::Stage::ALL {
                    <button aria-pressed={(stage == current).to_string()}
                        onclick={send.on(move || Msg::Show(View { stage: Stage::Pipeline(stage), ..view }))}>
                        { stage.title() }
                    </button>
                }
            </div>
            <p>{ prose(current.meaning()) }</p>
            <div class="tally">
                <span data-testid="tally">{ counts }</span>
                <button aria-label="Previous change" title="Previous change" disabled={!can_step}
                    onclick={send.on(|| Msg::GoToChange(true))}>{ "\u{2191}" }</button>
                <button aria-label="Next change" title="Next change" disabled={!can_step}
                    onclick={send.on(|| Msg::GoToChange(false))}>{ "\u{2193}" }</button>
            </div>
        </div>
    }
}
