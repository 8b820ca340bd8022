//! How every page keeps its state: one value, which messages change and a function draws.
//!
//! Yew puts its own messages off when the page is busy. By then the address may be another text's, or the tab closed.
//! So messages wait in a queue of ours, which is emptied before the browser's next task.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::{Rc, Weak};

use gloo::events::EventListener;
use web_sys::EventTarget;
use yew::html::Scope;
use yew::platform::spawn_local;
use yew::prelude::*;

pub trait Program: Sized + 'static {
    type Msg: 'static;

    fn new(send: Sender<Self>) -> Self;
    /// Returns whether the page must be drawn again.
    fn update(&mut self, message: Self::Msg) -> bool;
    fn view(&self, send: &Sender<Self>) -> Html;
    /// Is called each time that the page has been drawn.
    fn drawn(&mut self, is_first: bool);
}

pub fn run<P: Program>() {
    let root = gloo::utils::document().get_element_by_id("app").expect("page.html has #app");
    yew::Renderer::<Root<P>>::with_root(root).render();
}

struct Root<P: Program> {
    program: Rc<RefCell<P>>,
    send: Sender<P>,
}

/// Sends messages to the program, and makes callbacks that do.
pub struct Sender<P: Program> {
    queue: Rc<RefCell<VecDeque<P::Msg>>>,
    program: Weak<RefCell<P>>,
    root: Scope<Root<P>>,
}

impl<P: Program> Component for Root<P> {
    /// Asks for the page to be drawn again.
    type Message = ();
    type Properties = ();

    fn create(context: &Context<Self>) -> Self {
        let queue = Rc::default();
        let sender = |program: &Weak<_>| Sender {
            queue: Rc::clone(&queue),
            program: program.clone(),
            root: context.link().clone(),
        };
        let program = Rc::new_cyclic(|program| RefCell::new(P::new(sender(program))));
        Root { send: sender(&Rc::downgrade(&program)), program }
    }

    fn rendered(&mut self, _: &Context<Self>, is_first: bool) {
        self.program.borrow_mut().drawn(is_first);
    }

    fn view(&self, _: &Context<Self>) -> Html {
        self.program.borrow().view(&self.send)
    }
}

impl<P: Program> Clone for Sender<P> {
    fn clone(&self) -> Self {
        Sender { queue: Rc::clone(&self.queue), program: self.program.clone(), root: self.root.clone() }
    }
}

/// There is one program, so a new sender is no reason to draw a component again.
impl<P: Program> PartialEq for Sender<P> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<P: Program> Sender<P> {
    pub fn now(&self, message: P::Msg) {
        self.queue.borrow_mut().push_back(message);
        let send = self.clone();
        spawn_local(async move { send.deliver() });
    }

    pub fn on(&self, message: impl Fn() -> P::Msg + 'static) -> Callback<MouseEvent> {
        self.with(move |_| message())
    }

    pub fn with<T>(&self, message: impl Fn(T) -> P::Msg + 'static) -> Callback<T> {
        let send = self.clone();
        Callback::from(move |value| send.now(message(value)))
    }

    /// Listens for as long as the page is open.
    pub fn listen(&self, target: &EventTarget, name: &'static str, message: fn(&Event) -> Option<P::Msg>) {
        let send = self.clone();
        EventListener::new(target, name, move |event| message(event).into_iter().for_each(|it| send.now(it)))
            .forget();
    }

    /// Has the message handled before it returns, and reads the state after that.
    pub fn ask<T>(&self, message: P::Msg, read: impl FnOnce(&P) -> T) -> Option<T> {
        self.now(message);
        self.deliver();
        Some(read(&self.program.upgrade()?.borrow()))
    }

    fn deliver(&self) {
        let Some(program) = self.program.upgrade() else { return };
        let messages = std::iter::from_fn(|| self.queue.borrow_mut().pop_front());
        if messages.fold(false, |redraws, message| program.borrow_mut().update(message) | redraws) {
            self.root.send_message(());
        }
    }
}
