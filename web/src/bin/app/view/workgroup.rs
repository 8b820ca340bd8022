//! The controls of the workgroup analysis, and the place of its picture.

use wavefence_ide::lds::GroupSize;
use wavefence_web::protocol::Lds;
use yew::prelude::*;

use super::controls::{Sender, input_of};
use crate::app::{Following, Msg, State, WorkgroupAction};
use crate::editor;

#[derive(Clone, Copy, PartialEq)]
pub struct Status {
    lds: Lds,
    progress: Following,
    size: Option<[u32; 3]>,
}

impl Status {
    pub fn of(state: &State) -> Status {
        Status { lds: state.lds(), progress: state.workgroup.progress, size: state.options().group_size }
    }

    pub fn uses_lds(self) -> bool {
        self.lds != Lds::Unused
    }
}

pub fn controls(status @ Status { lds, progress, size }: Status, send: &Sender) -> Html {
    let act = |action: fn() -> WorkgroupAction| send.on(move || Msg::Workgroup(action()));
    html! {
        <span class="following" data-testid="following">
            if lds == Lds::Pending && progress == Following::Stopped {
                <span class="badge tone-warning">{ "Races in LDS were not checked" }</span>
                <button onclick={act(|| WorkgroupAction::Resume)}>{ "Check" }</button>
            } else if lds == Lds::Pending {
                <span class="badge working tone-hint">{ "Following the workgroup" }</span>
                <button aria-label="Stop following" onclick={act(|| WorkgroupAction::Stop)}>{ "Stop" }</button>
            }
            if status.uses_lds() || size.is_some() {
                <Size {size} send={send.clone()} />
            }
        </span>
    }
}

#[derive(PartialEq, Properties)]
struct SizeProps {
    size: Option<[u32; 3]>,
    send: Sender,
}

#[component]
fn Size(SizeProps { size, send }: &SizeProps) -> Html {
    let onchange = send.with(|event: Event| {
        let text = input_of(&event).value().replace(['x', '\u{d7}'], ",");
        match Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse::<GroupSize>).transpose() {
            Ok(size) => Msg::Set(Box::new(move |options| options.group_size = size.map(GroupSize::axes))),
            Err(cause) => Msg::Notice(Some(format!("The workgroup's size was not changed: {cause}."))),
        }
    });
    let value = size.and_then(GroupSize::new).map(|size| size.to_string()).unwrap_or_default();
    html! {
        <label class="group-size" title="The work-items along x, y and z, as in 256 or 16x16, for kernels that do not state them">
            { "Workgroup" }
            <input type="text" spellcheck="false" placeholder="auto" {value} {onchange} />
        </label>
    }
}

pub fn picture(state: &State, send: &Sender) -> Html {
    let figure = |picture: &AttrValue| {
        html! { <Figure {picture} is_stale={state.lds() == Lds::Pending} send={send.clone()} /> }
    };
    state.workgroup.picture.as_ref().filter(|_| state.failure.is_none()).map(figure).unwrap_or_default()
}

#[derive(PartialEq, Properties)]
struct FigureProps {
    picture: AttrValue,
    is_stale: bool,
    send: Sender,
}

#[component]
fn Figure(FigureProps { picture, is_stale, send }: &FigureProps) -> Html {
    let host = use_node_ref();
    let emit = use_memo((), |()| editor::function(send.with(Msg::Workgroup)));
    use_effect_with((picture.clone(), host.clone()), move |(picture, host)| {
        host.get().inspect(|host| editor::draw_lds(host, picture, &emit));
    });
    html! { <div class={classes!("lds", is_stale.then_some("stale"))} data-testid="lds" ref={host} /> }
}
