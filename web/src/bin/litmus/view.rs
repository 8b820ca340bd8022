//! The page's frame.

use wavefence_core::litmus::CAVEAT;
use wavefence_core::reference::{architectures, canonical_name, modes};
use wavefence_core::{Severity, TargetOptions};
use wavefence_web::controls::{Select, Toggle};
use wavefence_web::workshop::to_html;
use yew::html::Scope;
use yew::prelude::*;

use crate::page::{Msg, PREDICT, Page, Place};
use crate::{code, lesson, outcomes, player};

pub fn markdown(text: &str) -> Html {
    html! { <div class="prose">{ Html::from_html_unchecked(to_html(text).into()) }</div> }
}

pub fn view(page: &Page, link: &Scope<Page>) -> Html {
    let is_secret = matches!(page.place, Place::Lesson { step: PREDICT, .. }) && page.guess.is_none();
    html! {
        <div class={classes!("litmus", page.is_large.then_some("large"))}>
            { top_bar(page, link) }
            if let Some(notice) = &page.notice {
                <div class="notice tone-warning" role="alert"><p>{ notice }</p></div>
            }
            if let Place::Document(text) = page.place {
                <main class="document" tabindex="0">{ markdown(text) }</main>
            } else {
                <main class="columns">
                    <div class="column" tabindex="0">
                        if let Place::Lesson { lesson, step } = page.place {
                            { lesson::view(page, link, lesson, step) }
                        }
                        { code::view(page, link, is_secret) }
                    </div>
                    <div class="column" tabindex="0">
                        <p class="caveat">{ CAVEAT }{ " " }<a href="#model" target="model">{ "Its assumptions" }</a></p>
                        { messages(page) }
                        if page.is_slow {
                            <div class="notice tone-hint" role="status">
                                <p>{ "Searching\u{2026}" }</p>
                                <progress aria-label="Searching" />
                                <button onclick={link.callback(|_| Msg::Cancel)}>{ "Cancel" }</button>
                            </div>
                        }
                        if is_secret {
                            <p class="empty">{ "Make your prediction, and the outcomes appear here." }</p>
                        } else if let Some(found) = page.exploration() {
                            { outcomes::view(found, page.outcome, link) }
                            { player::view(page, &found.diagram, link) }
                        }
                    </div>
                </main>
            }
        </div>
    }
}

fn messages(page: &Page) -> Html {
    html! {
        for message in page.result.iter().flat_map(|it| &it.report.diagnostics).take(10) {
            <div class={classes!("notice", if message.severity == Severity::Error { "tone-error" } else { "tone-warning" })} role="alert">
                <p>
                    { message.at.as_ref().map(|at| format!("Line {}: ", at.line)) }
                    { &message.message }
                    <small>{ message.help.clone() }</small>
                </p>
            </div>
        }
    }
}

fn top_bar(page: &Page, link: &Scope<Page>) -> Html {
    let target =
        page.result.as_ref().and_then(|it| it.report.target.as_ref()).unwrap_or(&page.request.options.target);
    let old = target.clone();
    let pick = link.callback(move |name: String| Msg::Target(old.on_processor(&name)));
    // These two move the waves of a workgroup.
    let placements = modes(target).into_iter().filter(|mode| ["cumode", "tgsplit"].contains(&mode.name));
    let switch = |name: &'static str| {
        let target = target.clone();
        link.callback(move |is_on| {
            let others = target.mattr.split(',').filter(|it| !it.is_empty() && !it.ends_with(name));
            let mattr = others
                .chain([&*format!("{}{name}", if is_on { '+' } else { '-' })])
                .collect::<Vec<_>>()
                .join(",");
            Msg::Target(TargetOptions { mattr, ..target.clone() })
        })
    };
    let chosen = if let Place::Lesson { lesson, .. } = page.place {
        page.link_to(lesson, PREDICT)
    } else {
        String::new()
    };
    let go = |fragment: String| _ = gloo::utils::window().location().set_hash(&fragment);
    html! {
        <header class="top">
            <h1><a href="./">{ "wavefence" }</a></h1>
            <p class="tagline">{ "Every way that a few waves can end" }</p>
            if !matches!(page.place, Place::Document(_)) {
                <label class="target">
                    { "Target" }
                    <Select label="Target" value={canonical_name(target).unwrap_or_default()} on_change={pick}>
                        for group in architectures() {
                            <optgroup label={group.name}>
                                for (name, _) in group.processors {
                                    <option>{ name }</option>
                                }
                            </optgroup>
                        }
                    </Select>
                </label>
                for mode in placements {
                    <Toggle label={mode.name} is_on={mode.is_on} on_change={switch(mode.name)} />
                }
            }
            <Select label="Lesson" value={chosen} on_change={go}>
                <option value="">{ "Workshop\u{2026}" }</option>
                for (index, lesson) in page.lessons.iter().enumerate() {
                    <option value={page.link_to(index, PREDICT)}>{ format!("{}. {}", index + 1, lesson.title) }</option>
                }
            </Select>
            <a class="page-link" href="#guide" target="guide">{ "Teacher's guide" }</a>
            <Toggle label="Large type" is_on={page.is_large} on_change={link.callback(Msg::Large)} />
        </header>
    }
}
