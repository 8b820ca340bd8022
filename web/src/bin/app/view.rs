//! Draws the page around the two panes.

mod assumed;
mod binary;
mod caches;
mod columns;
mod comparison;
mod controls;
mod cost;
mod cursor;
mod differences;
mod drafts;
mod hiding;
mod inputs;
mod menus;
mod output;
mod pipeline;
mod problems;
mod progress;
mod target;
mod workgroup;

use wavefence_core::Language;
use wavefence_ide::reference::canonical_name;
use wavefence_permalink::Stage;
use wavefence_web::frame::{self, REFERENCE};
use yew::prelude::*;

pub use self::columns::sign;
use self::controls::{Select, Sender, Toggle};
pub use self::target::label;
use crate::app::{Msg, State};
use crate::editor;

pub fn page(state: &State, send: &Sender) -> Html {
    html! {
        <>
            { top_bar(state, send) }
            <div class="notices">{ notices(state, send) }</div>
            <main class={classes!("playground", state.compares().then(|| state.stage().name()).flatten(), state.is_slow.then_some("busy"))}>
                <div class="panes">
                    { source_pane(state, send) }
                    <div class="splitter" ref={&state.splitter} role="separator" tabindex="0"
                        aria-orientation="vertical" aria-valuenow="42" aria-label="Width of the source pane" />
                    { output::pane(state, send) }
                </div>
                if state.stage() == Stage::Diff {
                    { differences::list(state, send) }
                } else if let Some(outcome) = &state.outcome && state.failure.is_none() {
                    <problems::Problems {outcome} unlisted={state.unlisted_problem().cloned()} hints={state.options().hints}
                        pedantic={state.options().pedantic} workgroup={workgroup::Status::of(state)}
                        line={state.inspection.as_ref().map_or(0, |it| it.cursor.source)} send={send.clone()} />
                }
                { cursor::inspector(state, send) }
            </main>
        </>
    }
}

fn top_bar(state: &State, send: &Sender) -> Html {
    let processor = state.outcome.as_ref().and_then(|outcome| canonical_name(outcome.target.as_ref()?));
    let actions = html! {
        <>
            <span class="toast" role="status">{ state.toast.as_ref().map_or("", |(text, _)| text) }</span>
            <button class="primary" onclick={send.on(|| Msg::CopyLink)}>{ "Copy link" }</button>
            <button onclick={send.on(|| Msg::CopyBugReport)}>{ "Copy bug report" }</button>
            { hiding::menu(state, send) }
        </>
    };
    frame::header(frame::Page::Playground, processor, &menus::HELP, actions)
}

fn notices(state: &State, send: &Sender) -> Html {
    html! {
        <>
            if let Some(notice) = &state.notice {
                <div class="notice tone-warning" role="alert">
                    <p>{ notice }</p>
                    <button onclick={send.on(|| Msg::Notice(None))}>{ "Dismiss" }</button>
                </div>
            }
            { drafts::notice(state, send) }
            if let Some(notice) = &state.long_link {
                <div class="notice tone-warning" role="alert">
                    <p>{ notice }</p>
                    if state.can_reduce() {
                        <button class="outlined" onclick={send.on(|| Msg::ReduceChosen)}>{ "Reduce the text" }</button>
                    }
                    <button class="outlined" onclick={send.on(|| Msg::SaveFile)}>{ "Save as a file" }</button>
                    <button onclick={send.on(|| Msg::DismissLongLink)}>{ "Dismiss" }</button>
                </div>
            }
            if state.is_cancelled {
                <div class="notice tone-hint" role="alert">
                    <p>{ "The comparison was stopped. The next change starts it again." }</p>
                    <button onclick={send.on(|| Msg::Retry)}>{ "Try again" }</button>
                </div>
            }
            if let Some(cause) = &state.failure {
                <div class="notice tone-error" role="alert">
                    <p>{ format!("The engine stopped: {cause}. Your text is safe, and the next edit starts it again.") }</p>
                    <button onclick={send.on(|| Msg::Retry)}>{ "Try again" }</button>
                </div>
            }
        </>
    }
}

const LANGUAGES: [(Language, &str); 2] = [(Language::Ir, "LLVM IR"), (Language::Assembly, "Assembly")];

fn source_pane(state: &State, send: &Sender) -> Html {
    let name_of =
        |language| LANGUAGES.iter().find(|(known, _)| Some(*known) == language).map(|(_, name)| *name);
    let chosen = name_of(state.options().language);
    let choose = send.set(|options, name: String| {
        options.language = LANGUAGES.iter().find(|(_, known)| *known == name).map(|(language, _)| *language);
    });
    let on_files = send.with(Msg::Files);
    let is_ir = state.language() == Some(Language::Ir);
    let mut needs = state.outcome.as_ref().map(|outcome| outcome.needs.clone()).unwrap_or_default();
    for need in state.compared.diff.iter().flat_map(|view| &view.diff.after.needs) {
        needs.extend((!needs.contains(need)).then(|| need.clone()));
    }
    html! {
        <section class="pane" aria-label="Source">
            <div class="bar">
                <menus::Examples send={send.clone()} />
                <drafts::Drafts rows={&state.drafts} send={send.clone()} />
                <button onclick={move |_| editor::pick_files(true, on_files.clone())}>{ "Open\u{2026}" }</button>
                <menus::GoTo definitions={&state.definitions} send={send.clone()} />
                <span class="gap" />
                if is_ir {
                    <Toggle label="Canonicalize" is_on={state.options().canonicalize} on_change={send.with(Msg::Canonicalize)} />
                }
                <details class="menu at-end">
                    <summary data-testid="language">{ name_of(state.language()).unwrap_or("Language") }</summary>
                    <div class="popup form">
                        <label>
                            { "Language" }
                            <Select label="Language" value={chosen.unwrap_or_default()} on_change={choose}>
                                <option value="">{ "Detect" }</option>
                                for (_, name) in LANGUAGES {
                                    <option>{ name }</option>
                                }
                            </Select>
                        </label>
                        if !is_ir {
                            { inputs::additions(send) }
                        }
                    </div>
                </details>
            </div>
            { binary::panel(state, send) }
            if state.stage() == Stage::Diff {
                { differences::first_bar(state, send) }
            }
            <div class="editor" data-testid="source" ref={&state.source_host} />
            <inputs::Inputs options={state.options()} {needs} shown={state.shown_include.clone()} send={send.clone()} />
        </section>
    }
}
