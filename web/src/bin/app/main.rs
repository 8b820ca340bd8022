//! The page. It holds no knowledge of the hardware: it shows what the worker sends.

mod address;
mod app;
mod drafts;
mod editor;
mod engine;
mod root;
mod share;
mod view;

fn main() {
    let root = gloo::utils::document().get_element_by_id("app").expect("index.html has #app");
    yew::Renderer::<root::Root>::with_root(root).render();
}
