//! The litmus explorer's page, and its workshop. It is a program of its own, as the reference is.

mod code;
mod lesson;
mod outcomes;
mod page;
mod player;
mod search;
mod view;

fn main() {
    let root = gloo::utils::document().get_element_by_id("app").expect("litmus.html has #app");
    yew::Renderer::<page::Page>::with_root(root).render();
}
