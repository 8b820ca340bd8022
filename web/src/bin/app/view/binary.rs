//! The file of machine code that is open: its targets, and the list of its kernels.

use std::rc::Rc;

use wavefence_core::counted;
use wavefence_web::binary::{KernelId, Matches};
use yew::prelude::*;

use super::controls::{Select, Sender, input_of};
use crate::app::{BinaryAction, Msg, OpenBinary, State};

pub fn panel(state: &State, send: &Sender) -> Html {
    let Some(binary) = &state.binary else { return Html::default() };
    let current = binary.kernel_of(state.tab.key());
    let kernels = binary.targets.get(binary.search.target).map_or(0, |target| target.kernels);
    // A lone kernel needs its row only to be opened again.
    let has_list = kernels > 1 || (kernels == 1 && current.is_none());
    let shows_list = binary.shows_list;
    html! {
        <section class="binary" aria-label="Machine code">
            <div class="bar">
                <code class="name" title={binary.name.clone()}>{ &binary.name }</code>
                { if binary.targets.is_empty() { reading(binary) } else { finder(binary, kernels, send) } }
                <span class="gap" />
                if has_list {
                    <button aria-expanded={shows_list.to_string()} onclick={send.on(move || Msg::Binary(BinaryAction::ShowList(!shows_list)))}>
                        { if shows_list { "Hide" } else { "List" } }
                    </button>
                }
                <button aria-label="Close the file" title="Close the file. The text stays" onclick={send.on(|| Msg::Binary(BinaryAction::Close))}>
                    { "\u{2715}" }
                </button>
            </div>
            if has_list && shows_list {
                <Kernels matches={&binary.matches} {current} send={send.clone()} />
            }
        </section>
    }
}

fn reading(OpenBinary { progress, .. }: &OpenBinary) -> Html {
    let (value, max) = progress.map(|it| (it.done.to_string(), it.total.to_string())).unzip();
    html! { <><span class="badge working tone-hint">{ "Reading" }</span><progress aria-label="Reading" {value} {max} /></> }
}

fn finder(OpenBinary { targets, search, matches, .. }: &OpenBinary, kernels: usize, send: &Sender) -> Html {
    let on_change =
        send.with(|index: String| Msg::Binary(BinaryAction::SetTarget(index.parse().unwrap_or(0))));
    let oninput = send.with(|event: InputEvent| Msg::Binary(BinaryAction::Filter(input_of(&event).value())));
    let count = match &search.words {
        words if *words != matches.words => "Searching\u{2026}".into(),
        words if words.is_empty() => counted(kernels, "kernel", "kernels"),
        _ => format!("{} of {kernels}", matches.total),
    };
    html! {
        <>
            <Select label="Target in the file" value={search.target.to_string()} {on_change}>
                for (index, target) in targets.iter().enumerate() {
                    <option value={index.to_string()}>{ &target.id }</option>
                }
            </Select>
            if kernels > 1 || !search.words.is_empty() {
                <input type="search" spellcheck="false" aria-label="Find a kernel" placeholder="Find a kernel" {oninput} />
            }
            <small role="status">{ count }</small>
        </>
    }
}

#[derive(PartialEq, Properties)]
struct KernelsProps {
    matches: Rc<Matches>,
    current: Option<KernelId>,
    send: Sender,
}

#[component]
fn Kernels(KernelsProps { matches, current, send }: &KernelsProps) -> Html {
    let more = matches.total - matches.first.len();
    html! {
        <ul aria-label="Kernels">
            for kernel in &matches.first {
                <li>
                    <button class="item" title={kernel.name.clone()} aria-current={(*current == Some(kernel.id)).then_some("true")}
                        onclick={let id = kernel.id; send.on(move || Msg::Binary(BinaryAction::Show(id)))}>
                        <code>{ kernel.name.strip_prefix("void ").unwrap_or(&kernel.name) }</code>
                        <small>{ counted(kernel.bytes, "byte", "bytes") }</small>
                    </button>
                </li>
            }
            if more > 0 {
                <li><button class="item more" onclick={send.on(|| Msg::Binary(BinaryAction::More))}>{ format!("Show more of the other {more}") }</button></li>
            }
        </ul>
    }
}
