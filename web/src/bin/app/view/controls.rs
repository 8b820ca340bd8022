//! The small parts that every bar is made of.

use wavefence_core::Options;
pub use wavefence_web::controls::{Select, Toggle, input_of};
use yew::html::Scope;
use yew::prelude::*;

use crate::app::{App, Msg};

/// Makes callbacks that send messages to the app.
#[derive(Clone)]
pub struct Sender(Scope<App>);

/// There is one app, so a new sender is no reason to draw a component again.
impl PartialEq for Sender {
    fn eq(&self, _: &Sender) -> bool {
        true
    }
}

impl Sender {
    pub fn new(link: &Scope<App>) -> Sender {
        Sender(link.clone())
    }

    pub fn on(&self, message: impl Fn() -> Msg + 'static) -> Callback<MouseEvent> {
        self.0.callback(move |_| message())
    }

    pub fn with<T>(&self, message: impl Fn(T) -> Msg + 'static) -> Callback<T> {
        self.0.callback(message)
    }

    /// A callback that changes the options.
    pub fn set<T: 'static>(&self, change: impl Fn(&mut Options, T) + Clone + 'static) -> Callback<T> {
        self.with(move |value| {
            let change = change.clone();
            Msg::Set(Box::new(move |options| change(options, value)))
        })
    }
}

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
