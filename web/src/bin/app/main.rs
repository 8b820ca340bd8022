//! The page. It holds no knowledge of the hardware: it shows what the worker sends.

mod app;
mod editor;
mod engine;
mod root;
mod share;
mod view;
mod window;

fn main() {
    let root = gloo::utils::document().get_element_by_id("app").expect("index.html has #app");
    yew::Renderer::<root::Root>::with_root(root).render();
}
