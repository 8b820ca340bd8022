//! The test's text, and its assembly with a switch on each wait, barrier, cache operation and cache bit.

use wavefence_core::litmus::{Switch, switches};
use yew::prelude::*;

use crate::page::{Msg, Page, Screen, Sender};
use crate::view::target_picker;

/// No more of the assembly is shown.
const MOST_LINES: usize = 2000;

pub fn view(page: &Page, send: &Sender, is_secret: bool) -> Html {
    let is_ir = page.result.as_ref().is_some_and(|it| it.report.listing.is_some());
    let assembly = page.assembly().filter(|_| !is_secret);
    let hides_test = page.is_large && page.shows_machine_code && assembly.is_some();
    let tab = |label, is_machine_code: bool| {
        let onclick = send.with(move |_| Msg::ShowMachineCode(is_machine_code));
        html! { <button aria-pressed={(hides_test == is_machine_code).to_string()} {onclick}>{ label }</button> }
    };
    html! {
        <>
            <div class="bar">
                if page.is_large && assembly.is_some() {
                    <div class="stages">{ tab("Test", false) }{ tab("Machine code", true) }</div>
                } else {
                    <h2>{ "Test" }</h2>
                }
                { target_picker(page, send) }
                <span class="gap" />
                if page.desk.ir().is_some() {
                    <button class="outlined" onclick={send.with(|_| Msg::BackToIr)}>{ "Back to the IR" }</button>
                }
                if let (Screen::Lesson { .. }, Ok(href)) = (page.screen, page.permalink()) {
                    <a class="page-link" {href}>{ "Open in the explorer" }</a>
                }
            </div>
            <div class="editor" data-testid="source" hidden={hides_test} ref={&page.pane_host} />
            if let Some(assembly) = assembly.filter(|_| hides_test || !page.is_large) {
                <div class="bar switches">
                    <h2>{ "Machine code" }</h2>
                    <small class="gap">{ "Click what is underlined to switch it off." }</small>
                    if is_ir {
                        <button class="outlined" onclick={send.with(|_| Msg::EditAssembly(None))}>{ "Edit as assembly" }</button>
                    }
                </div>
                { listing(assembly, page.trace().get(page.step).and_then(|it| it.line), send) }
            }
        </>
    }
}

fn listing(text: &str, current: Option<u32>, send: &Sender) -> Html {
    let mut switches = switches(text).into_iter().peekable();
    let mut end = 0;
    let line = |(whole, number): (&str, u32)| {
        let (mut done, mut parts) = (end, Vec::new());
        end += whole.len();
        while let Some(Switch { label, is_on, edit, .. }) = switches.next_if(|it| it.line == number) {
            parts.push(html! { { &text[done..edit.start as usize] } });
            done = edit.end as usize;
            let onclick = send.with(move |_| Msg::EditAssembly(Some(edit.clone())));
            parts.push(
                html! { <button role="switch" aria-checked={is_on.to_string()} {onclick}>{ label }</button> },
            );
        }
        let code = whole.trim_start();
        if code.starts_with(';') || code.starts_with(".amdgcn_target") || code.is_empty() {
            return None;
        }
        let starts_thread = code.trim_end().ends_with(':') && !code.starts_with('.');
        let current = (current == Some(number)).then_some("step");
        Some((
            starts_thread,
            html! { <div aria-current={current}>{ for parts }{ text[done..end].trim_end() }</div> },
        ))
    };
    let lines: Vec<_> = text.split_inclusive('\n').zip(1..).take(MOST_LINES).filter_map(line).collect();
    html! {
        <div class="listing" data-testid="output">
            for thread in lines.chunk_by(|_, next| !next.0) {
                <div>{ for thread.iter().map(|(_, line)| line.clone()) }</div>
            }
        </div>
    }
}
