//! The place of the Cost view, which web/editor/cost.ts draws.

use yew::prelude::*;

use crate::app::{Msg, State};
use crate::editor;
use crate::root::Sender;

pub fn stage(state: &State, send: &Sender) -> Html {
    let line = state.document().source.selection.map_or(0, |lines| lines.first);
    match &state.cost.view {
        Some(Ok(view)) => {
            html! { <Figure {view} {line} is_stale={!state.cost.is_current} send={send.clone()} /> }
        }
        Some(Err(cause)) => html! { <div class="empty"><p>{ cause }</p></div> },
        None => Html::default(),
    }
}

#[derive(PartialEq, Properties)]
struct FigureProps {
    view: AttrValue,
    line: u32,
    is_stale: bool,
    send: Sender,
}

#[component]
fn Figure(FigureProps { view, line, is_stale, send }: &FigureProps) -> Html {
    let host = use_node_ref();
    let emit = use_memo((), |()| editor::function(send.with(Msg::Cost)));
    use_effect_with((view.clone(), host.clone()), move |(view, host)| {
        host.get().inspect(|host| editor::draw_cost(host, view, &emit));
    });
    use_effect_with((*line, host.clone()), |(line, host)| {
        host.get().inspect(|host| editor::show_cost_of(host, *line));
    });
    html! { <div class={classes!("costs", is_stale.then_some("stale"))} data-testid="cost" ref={host} /> }
}
