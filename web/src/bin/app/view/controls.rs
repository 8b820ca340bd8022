//! The small parts that every bar is made of.

pub use wavefence_web::controls::{Select, Toggle, input_of};
use yew::prelude::*;

pub use crate::root::Sender;

/// The engine's words, with what stands between backticks set as code.
pub fn prose(text: &str) -> Html {
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 => html! { { piece } },
        _ => html! { <code>{ piece }</code> },
    };
    if text.matches('`').count() % 2 == 1 {
        text.into()
    } else {
        text.split('`').enumerate().map(piece).collect()
    }
}
