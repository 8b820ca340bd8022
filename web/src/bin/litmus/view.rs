//! Draws the page around the test and its outcomes.

use wavefence_core::litmus::{CAVEAT, Exploration};
use wavefence_core::{Message, Severity, TargetOptions};
use wavefence_ide::reference::{canonical_name, modes};
use wavefence_web::controls::{Select, Toggle, processors};
use wavefence_web::frame::{self, Help};
use wavefence_web::protocol::Tone;
use wavefence_web::wording::for_page;
use wavefence_web::workshop::library::CLASSICS;
use wavefence_web::workshop::to_html;
use yew::prelude::*;

use crate::page::{Msg, PREDICT, Page, Screen, Sender};
use crate::{code, headers, lesson, outcomes, player};

const HELP: Help = Help {
    purpose: "See every way that a few waves can end, on a model of the caches. The workshop teaches that model.",
    keys: &[
        ("Ctrl+F", "Search in the test"),
        ("Ctrl+/", "Comment lines out, or back in"),
        ("Ctrl+Z", "Undo, a switch too"),
    ],
};

pub fn markdown(text: &str) -> Html {
    html! { <div class="prose">{ Html::from_html_unchecked(to_html(text).into()) }</div> }
}

pub fn view(page: &Page, send: &Sender) -> Html {
    let is_secret = matches!(page.screen, Screen::Lesson { step: PREDICT, .. }) && page.guess.is_none();
    let lesson = || match page.screen {
        Screen::Lesson { lesson, step } => lesson::view(page, send, lesson, step),
        Screen::Explorer | Screen::Document(_) => Html::default(),
    };
    html! {
        <div class={classes!("litmus", page.is_large.then_some("large"))}>
            { top_bar(page, send) }
            if let Some(words) = &page.notice {
                { frame::notice(Tone::Warning, words.clone()) }
            }
            if let Screen::Document(text) = page.screen {
                <main class="document" tabindex="0">{ markdown(text) }</main>
            } else {
                <main class="columns">
                    if page.is_large {
                        { lesson() }
                    }
                    <div class="column code" tabindex="0">
                        if !page.is_large {
                            { lesson() }
                        }
                        { code::view(page, send, is_secret) }
                    </div>
                    <div class="column" tabindex="0">
                        if !page.is_large {
                            { caveat() }
                        }
                        { messages(page) }
                        if page.is_slow {
                            <div class="notice tone-hint" role="status">
                                <p>{ "Searching\u{2026}" }</p>
                                <progress aria-label="Searching" />
                                <button onclick={send.with(|_| Msg::Cancel)}>{ "Cancel" }</button>
                            </div>
                        }
                        if is_secret {
                            <p class="empty">{ "Make your prediction, and the outcomes appear here." }</p>
                        } else if let Some(found) = page.exploration() {
                            { results(page, found, send) }
                        }
                        if page.is_large {
                            { caveat() }
                        }
                    </div>
                </main>
            }
        </div>
    }
}

fn caveat() -> Html {
    html! { <p class="caveat">{ CAVEAT }{ " " }<a href="#model" target="model">{ "Its assumptions" }</a></p> }
}

/// Large type has the diagram right under the verdict, so that both are on the screen.
fn results(page: &Page, found: &Exploration, send: &Sender) -> Html {
    let mut parts =
        [outcomes::table(found, page.outcome, page.unlisted, send), player::view(page, &found.diagram, send)];
    if page.is_large {
        parts.reverse();
    }
    html! { <>{ outcomes::verdicts(found) }{ for parts }{ player::steps(page, &found.diagram, send) }</> }
}

fn messages(page: &Page) -> Html {
    let notice = |message: &Message| {
        let line = message.at.as_ref().map(|at| format!("Line {}: ", at.line));
        let words = html! { <>{ line }{ &message.message }<small>{ message.help.as_deref().map(for_page) }</small></> };
        frame::notice(if message.severity == Severity::Error { Tone::Error } else { Tone::Warning }, words)
    };
    page.result.iter().flat_map(|it| &it.report.diagnostics).take(10).map(notice).collect()
}

pub fn target_picker(page: &Page, send: &Sender) -> Html {
    let target = page
        .result
        .as_ref()
        .and_then(|it| it.report.target.as_ref())
        .unwrap_or(&page.request().options.target);
    // A lesson in assembly is spelled for a few processors, and would give only errors on the others.
    let choices = match page.specimen().filter(|it| !it.is_ir()) {
        Some(it) => it
            .claims
            .iter()
            .map(|(name, _)| html! { <option value={name.clone()}>{ name }</option> })
            .collect(),
        None => processors(),
    };
    let old = target.clone();
    let pick = send.with(move |name: String| Msg::Target(old.on_processor(&name)));
    // These two move the waves of a workgroup.
    let placements = modes(target).into_iter().filter(|mode| ["cumode", "tgsplit"].contains(&mode.name));
    let switch = |name: &'static str| {
        let target = target.clone();
        send.with(move |is_on| {
            let others = target.mattr.split(',').filter(|it| !it.is_empty() && !it.ends_with(name));
            let mattr = others
                .chain([&*format!("{}{name}", if is_on { '+' } else { '-' })])
                .collect::<Vec<_>>()
                .join(",");
            Msg::Target(TargetOptions { mattr, ..target.clone() })
        })
    };
    html! {
        <>
            <label class="target">
                { "Target" }
                <Select label="Target" value={canonical_name(target).unwrap_or_default()} on_change={pick}>{ choices }</Select>
            </label>
            for mode in placements {
                <Toggle label={mode.name} is_on={mode.is_on} on_change={switch(mode.name)} />
            }
        </>
    }
}

fn top_bar(page: &Page, send: &Sender) -> Html {
    let chosen = if let Screen::Lesson { lesson, .. } = page.screen {
        page.link_to(lesson, PREDICT)
    } else {
        String::new()
    };
    let is_open = |text| page.screen == Screen::Explorer && page.desk.answer() == text;
    let classic = CLASSICS.iter().find(|it| is_open(it.text)).map(|it| it.link()).unwrap_or_default();
    let go = send.with(Msg::Go);
    let actions = html! {
        <>
            <Select label="Lesson" value={chosen} on_change={go.clone()}>
                <option value="">{ "Workshop\u{2026}" }</option>
                for (index, lesson) in page.lessons.iter().enumerate() {
                    <option value={page.link_to(index, PREDICT)}>{ format!("{}. {}", index + 1, lesson.title) }</option>
                }
            </Select>
            <Select label="Classic test" value={classic} on_change={go}>
                <option value="">{ "Classic tests\u{2026}" }</option>
                for classic in &CLASSICS {
                    <option value={classic.link()}>{ classic.title }</option>
                }
            </Select>
            { headers::menu() }
            <a class="page-link" href="#guide" target="guide">{ "Teacher's guide" }</a>
            <Toggle label="Large type" is_on={page.is_large} on_change={send.with(Msg::Large)} />
            if !matches!(page.screen, Screen::Document(_)) {
                <button class="primary" onclick={send.on(|| Msg::CopyLink)}>{ "Copy link" }</button>
            }
            <span class="toast" role="status">{ page.toast.as_ref().map_or("", |_| "Link copied") }</span>
        </>
    };
    frame::header(frame::Page::Litmus, canonical_name(&page.request().options.target), &HELP, actions)
}
