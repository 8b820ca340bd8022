//! What stands around every page: the header, with the navigation, the help and the theme; and notices.

use wasm_bindgen::prelude::*;
use yew::prelude::*;

use crate::protocol::Tone;

pub const REFERENCE: &str = "reference.html";
pub const LITMUS: &str = "litmus.html";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Page {
    Playground,
    Litmus,
    Reference,
}

/// Each with its title, its name in web/scripts/finish-site.ts, and its address.
const PAGES: [(Page, &str, &str, &str); 3] = [
    (Page::Playground, "Playground", "index", "./"),
    (Page::Litmus, "Litmus tests", "litmus", LITMUS),
    (Page::Reference, "Reference", "reference", REFERENCE),
];

#[wasm_bindgen(js_namespace = editor)]
extern "C" {
    #[wasm_bindgen(js_name = switchTheme)]
    fn switch_theme();
}

/// What a page's **Help** says.
#[derive(PartialEq)]
pub struct Help {
    pub purpose: &'static str,
    /// Each key, and what it does.
    pub keys: &'static [(&'static str, &'static str)],
}

/// `processor` is that on which the reference opens, and `actions` are the page's own.
pub fn header(page: Page, processor: Option<&str>, help: &'static Help, actions: Html) -> Html {
    let link = |(other, title, name, address): (Page, &'static str, &'static str, &str)| {
        let href = match processor.filter(|_| other == Page::Reference) {
            Some(processor) => format!("{address}#{processor}"),
            None => address.to_owned(),
        };
        html! { <a class="page-link" {href} data-page={name} aria-current={(other == page).then_some("page")}>{ title }</a> }
    };
    html! {
        <header class="top">
            <h1><a href="./" data-page="index">{ "wavefence" }</a></h1>
            <nav aria-label="Pages">{ for PAGES.map(link) }</nav>
            <div class="tools">
                { actions }
                <HelpMenu {help} />
                <button onclick={|_| switch_theme()} title="Switch between light and dark">{ "Theme" }</button>
            </div>
        </header>
    }
}

pub fn notice(tone: Tone, words: impl Into<Html>) -> Html {
    html! { <div class={classes!("notice", tone.class())} role="alert"><p>{ words.into() }</p></div> }
}

#[derive(PartialEq, Properties)]
struct HelpProps {
    help: &'static Help,
}

#[component]
fn HelpMenu(HelpProps { help }: &HelpProps) -> Html {
    html! {
        <details class="menu at-end">
            <summary>{ "Help" }</summary>
            <div class="popup">
                <p>{ help.purpose }{ " All of it runs in this tab, and nothing is uploaded." }</p>
                <dl>
                    for &(key, action) in help.keys {
                        <dt><kbd>{ key }</kbd></dt>
                        <dd>{ action }</dd>
                    }
                </dl>
                <p><a href="wavefence.html" download="wavefence.html">{ "Download for offline use" }</a></p>
                <p>{ concat!("wavefence ", env!("CARGO_PKG_VERSION"), ". On a Mac, Ctrl is Cmd.") }</p>
            </div>
        </details>
    }
}
