//! Draws the page around the two panes.

mod controls;
mod inputs;
mod menus;
mod problems;
mod target;

use wavefence_core::Language;
use wavefence_core::reference::canonical_name;
use wavefence_web::protocol::OutputState;
use yew::html::Scope;
use yew::prelude::*;

use self::controls::{Select, Sender, Toggle};
use crate::app::{App, Msg, State};
use crate::{editor, engine};

pub fn page(state: &State, link: &Scope<App>) -> Html {
    let send = &Sender::new(link);
    html! {
        <>
            { top_bar(state, send) }
            <div class="notices">{ notices(state, send) }</div>
            <main class="playground">
                <div class="panes">
                    { source_pane(state, send) }
                    <div class="splitter" ref={&state.splitter} role="separator" tabindex="0"
                        aria-orientation="vertical" aria-label="Width of the source pane" />
                    { output_pane(state, send) }
                </div>
                if let Some(outcome) = &state.outcome && state.failure.is_none() {
                    <problems::Problems {outcome} hints={state.options.hints} send={send.clone()} />
                }
                <div class="cursor-card" data-testid="cursor-card">{ cursor_card(state) }</div>
            </main>
        </>
    }
}

const REFERENCE: &str = "reference.html";

fn top_bar(state: &State, send: &Sender) -> Html {
    let processor = state
        .outcome
        .as_ref()
        .and_then(|outcome| canonical_name(outcome.target.as_ref()?))
        .unwrap_or_default();
    html! {
        <header class="top">
            <h1>{ "wavefence" }</h1>
            <p class="tagline">{ "The waits and cache operations that AMD GPU code needs, and why" }</p>
            <span class="toast" role="status">{ state.toast.as_ref().map_or("", |(text, _)| text) }</span>
            <a class="page-link" href={format!("{REFERENCE}#{processor}")} target="reference">{ "Reference" }</a>
            <menus::Help />
            <button onclick={|_| editor::switch_theme()} title="Switch between light and dark">{ "Theme" }</button>
            <button class="primary" onclick={send.on(|| Msg::CopyLink)}>{ "Copy link" }</button>
        </header>
    }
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
    let chosen = name_of(state.options.language);
    let detected =
        name_of(state.outcome.as_ref().map(|outcome| outcome.language)).filter(|_| chosen.is_none());
    let choose = send.set(|options, name: String| {
        options.language = LANGUAGES.iter().find(|(_, known)| *known == name).map(|(language, _)| *language);
    });
    let on_files = send.with(Msg::Files);
    let is_assembly = state.outcome.as_ref().is_some_and(|outcome| outcome.language == Language::Assembly);
    let needs = state.outcome.as_ref().map(|outcome| outcome.needs.clone()).unwrap_or_default();
    html! {
        <section class="pane" aria-label="Source">
            <div class="bar">
                <menus::Examples send={send.clone()} />
                <menus::Drafts send={send.clone()} />
                <button onclick={move |_| editor::pick_files(true, on_files.clone())}>{ "Open\u{2026}" }</button>
                <span class="gap" />
                <Select label="Language" value={chosen.unwrap_or_default()} on_change={choose}>
                    <option value="">{ detected.map_or("Detect".into(), |name| format!("{name} (detected)")) }</option>
                    for (_, name) in LANGUAGES {
                        <option>{ name }</option>
                    }
                </Select>
            </div>
            <div class="editor" data-testid="source" ref={&state.source_host} />
            <inputs::Inputs options={&state.options} {needs} {is_assembly} send={send.clone()} />
        </section>
    }
}

fn output_pane(state: &State, send: &Sender) -> Html {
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
        OutputState::Stale => ("stale", Some(("Stale", "This is the output for an earlier text or target"))),
        OutputState::Absent => ("absent", None),
    };
    let is_ir = outcome.is_some_and(|outcome| outcome.language == Language::Ir);
    let (chosen, used) = (state.options.target.clone(), outcome.and_then(|outcome| outcome.target.clone()));
    let offers = outcome.map(|outcome| outcome.offers.clone()).unwrap_or_default();
    let stop = send.on(|| Msg::Engine(engine::failure("you asked it to".into())));
    let is_absent = output == OutputState::Absent;
    html! {
        <section class="pane" aria-label="Output">
            <div class="bar">
                <target::Picker {chosen} used={used.clone()} {is_ir} send={send.clone()} />
                if state.is_slow {
                    <span class="badge working tone-hint">{ if outcome.is_some() { "Working" } else { "Loading" } }</span>
                    <button onclick={stop}>{ "Stop" }</button>
                } else if let Some((text, meaning)) = badge {
                    <span class="badge tone-warning" title={meaning}>{ text }</span>
                }
                <span class="gap" />
                if is_ir {
                    <Toggle label="Directives" is_on={state.shows_directives} on_change={send.with(Msg::ShowDirectives)} />
                }
                <button disabled={is_absent} onclick={send.on(|| Msg::CopyOutput)}>{ "Copy" }</button>
                <button disabled={is_absent} onclick={send.on(|| Msg::DownloadOutput)}>{ "Download" }</button>
            </div>
            <target::Offers {offers} {used} send={send.clone()} />
            <div class="editor" data-testid="output" data-state={name} ref={&state.output_host} />
        </section>
    }
}

fn cursor_card(state: &State) -> Html {
    match &state.card {
        Some(card) => html! {
            <>
                <a href={card.route.as_ref().map(|route| format!("{REFERENCE}{route}"))} target="reference">
                    <code>{ &card.title }</code>
                </a>
                <span>{ &card.summary }</span>
            </>
        },
        None => {
            html! { <span>{ "Click a reason to go to its line. Point at an instruction to see its counters." }</span> }
        }
    }
}
