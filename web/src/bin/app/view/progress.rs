//! What the engine is taking long over, how far it is, and the button that stops it.

use yew::prelude::*;

use crate::app::{Msg, State};
use crate::engine::Task;
use crate::root::Sender;

pub fn bar(state: &State, send: &Sender) -> Html {
    let verb = match state.task {
        Task::Analyzing if state.outcome.is_none() => "Loading",
        Task::Analyzing => "Working",
        Task::Comparing => "Comparing",
        Task::Reducing => "Reducing",
    };
    html! {
        <>
            <span class="badge working tone-hint">{ verb }</span>
            if let Some(progress) = state.progress {
                <progress aria-label={verb} value={progress.done.to_string()} max={progress.total.to_string()} />
            } else {
                <progress aria-label={verb} />
            }
            <button onclick={send.on(|| Msg::Cancel)}>{ "Stop" }</button>
        </>
    }
}
