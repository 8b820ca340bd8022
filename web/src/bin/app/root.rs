//! Carries messages to the app, and has yew draw it.
//!
//! Yew puts its own messages off when the page is busy. By then the address may be another text's, or the tab closed.
//! So messages wait in a queue of ours, which is emptied before the browser's next task.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use gloo::events::{EventListener, EventListenerOptions};
use gloo::utils::{document, window};
use wavefence_core::Options;
use web_sys::EventTarget;
use yew::html::Scope;
use yew::platform::spawn_local;
use yew::prelude::*;

use crate::app::{App, Msg};

pub struct Root {
    app: Rc<RefCell<App>>,
    send: Sender,
    _listeners: Vec<EventListener>,
}

/// Sends messages to the app, and makes callbacks that do.
#[derive(Clone)]
pub struct Sender {
    queue: Rc<RefCell<VecDeque<Msg>>>,
    app: Weak<RefCell<App>>,
    root: Scope<Root>,
}

impl Component for Root {
    /// Asks for the page to be drawn again.
    type Message = ();
    type Properties = ();

    fn create(context: &Context<Root>) -> Root {
        let queue = Rc::default();
        let sender = |app: &Weak<_>| Sender {
            queue: Rc::clone(&queue),
            app: app.clone(),
            root: context.link().clone(),
        };
        let app = Rc::new_cyclic(|app| RefCell::new(App::new(sender(app))));
        let send = sender(&Rc::downgrade(&app));
        Root { _listeners: listen(&app, &send), app, send }
    }

    fn rendered(&mut self, _: &Context<Root>, is_first: bool) {
        if is_first {
            self.app.borrow_mut().make_panes();
        }
    }

    fn view(&self, _: &Context<Root>) -> Html {
        crate::view::page(&self.app.borrow().state, &self.send)
    }
}

fn listen(app: &Rc<RefCell<App>>, send: &Sender) -> Vec<EventListener> {
    let on = |target: &EventTarget, name, message: fn() -> Msg| {
        let send = send.clone();
        EventListener::new(target, name, move |_| send.now(message()))
    };
    let save_on = |target: &EventTarget, name| {
        let (app, send) = (Rc::clone(app), send.clone());
        EventListener::new_with_options(
            target,
            name,
            EventListenerOptions::enable_prevent_default(),
            move |event| {
                send.now(Msg::Save);
                send.deliver();
                if app.borrow().state.tab.unstored().0 > 0 {
                    event.prevent_default();
                }
            },
        )
    };
    vec![
        save_on(&window(), "beforeunload"),
        save_on(&document(), "visibilitychange"),
        on(&window(), "popstate", || Msg::Navigated),
        on(&window(), "storage", || Msg::StorageChanged),
        // A page that the browser has kept for Back has heard nothing meanwhile.
        on(&window(), "pageshow", || Msg::StorageChanged),
    ]
}

/// There is one app, so a new sender is no reason to draw a component again.
impl PartialEq for Sender {
    fn eq(&self, _: &Sender) -> bool {
        true
    }
}

impl Sender {
    pub fn now(&self, message: Msg) {
        self.queue.borrow_mut().push_back(message);
        let send = self.clone();
        spawn_local(async move { send.deliver() });
    }

    pub fn on(&self, message: impl Fn() -> Msg + 'static) -> Callback<MouseEvent> {
        self.with(move |_| message())
    }

    pub fn with<T>(&self, message: impl Fn(T) -> Msg + 'static) -> Callback<T> {
        let send = self.clone();
        Callback::from(move |value| send.now(message(value)))
    }

    /// A callback that changes the options.
    pub fn set<T: 'static>(&self, change: impl Fn(&mut Options, T) + Clone + 'static) -> Callback<T> {
        self.with(move |value| {
            let change = change.clone();
            Msg::Set(Box::new(move |options| change(options, value)))
        })
    }

    fn deliver(&self) {
        let Some(app) = self.app.upgrade() else { return };
        let messages = std::iter::from_fn(|| self.queue.borrow_mut().pop_front());
        if messages.fold(false, |redraws, message| app.borrow_mut().update(message) | redraws) {
            self.root.send_message(());
        }
    }
}
