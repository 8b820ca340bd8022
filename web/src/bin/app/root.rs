//! Runs the app as a [`Program`], and tells it what happens to the tab.

use std::ops::Deref;

use gloo::events::{EventListener, EventListenerOptions};
use gloo::utils::{document, window};
use wavefence_core::Options;
use wavefence_web::program::{self, Program};
use web_sys::EventTarget;
use yew::prelude::*;

use crate::app::{App, Msg};

/// Sends messages to the app, and makes callbacks that do.
#[derive(Clone, PartialEq)]
pub struct Sender(program::Sender<App>);

impl Program for App {
    type Msg = Msg;

    fn new(send: program::Sender<App>) -> App {
        listen(&send);
        App::new(Sender(send))
    }

    fn update(&mut self, message: Msg) -> bool {
        App::update(self, message)
    }

    fn view(&self, _: &program::Sender<App>) -> Html {
        crate::view::page(&self.state, &self.send)
    }

    fn drawn(&mut self, is_first: bool) {
        if is_first {
            self.make_panes();
        }
    }
}

fn listen(send: &program::Sender<App>) {
    let save_on = |target: &EventTarget, name| {
        let send = send.clone();
        let save = move |event: &Event| {
            if send.ask(Msg::Save, |app| app.state.tab.unstored().0 > 0) == Some(true) {
                event.prevent_default();
            }
        };
        EventListener::new_with_options(target, name, EventListenerOptions::enable_prevent_default(), save)
            .forget();
    };
    save_on(&window(), "beforeunload");
    save_on(&document(), "visibilitychange");
    send.listen(&window(), "popstate", |_| Some(Msg::Navigated));
    send.listen(&window(), "storage", |_| Some(Msg::StorageChanged));
    // A page that the browser has kept for Back has heard nothing meanwhile.
    send.listen(&window(), "pageshow", |_| Some(Msg::StorageChanged));
}

impl Deref for Sender {
    type Target = program::Sender<App>;

    fn deref(&self) -> &program::Sender<App> {
        &self.0
    }
}

impl Sender {
    /// A callback that changes the options.
    pub fn set<T: 'static>(&self, change: impl Fn(&mut Options, T) + Clone + 'static) -> Callback<T> {
        self.with(move |value| {
            let change = change.clone();
            Msg::Set(Box::new(move |options| change(options, value)))
        })
    }
}
