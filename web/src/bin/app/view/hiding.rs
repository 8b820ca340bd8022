//! The menu of what the panes leave out.

use wavefence_core::Language;
use wavefence_permalink::View;
use yew::prelude::*;

use super::controls::Toggle;
use crate::app::{Msg, State};
use crate::root::Sender;

pub fn menu(state: &State, send: &Sender) -> Html {
    let view = state.view();
    let toggle = |label: &'static str, meaning: &'static str, flag: fn(&mut View) -> &mut bool| {
        let on_change = send.with(move |is_on| {
            let mut view = view;
            *flag(&mut view) = is_on;
            Msg::Show(view)
        });
        html! { <Toggle {label} {meaning} is_on={*flag(&mut { view })} {on_change} /> }
    };
    let is_ir = state.language() == Some(Language::Ir);
    let hides = view.hides_comments || view.hides_directives && !is_ir;
    html! {
        <details class="menu at-end">
            <summary>{ "View" }<span class="chosen wide-only">{ if hides { "lines hidden" } else { "" } }</span></summary>
            <div class="popup form">
                { toggle("Hide comments", "Each line that holds nothing else", |view| &mut view.hides_comments) }
                if is_ir {
                    { toggle("Show directives", "In the output, where they are folded", |view| &mut view.shows_directives) }
                } else {
                    { toggle("Hide directives", "And metadata. Macros, repeats and conditions stay", |view| &mut view.hides_directives) }
                }
                { toggle("Show long comments", "Runs of eight lines or more are folded, such as a test's CHECK lines", |view| &mut view.shows_comments) }
            </div>
        </details>
    }
}
