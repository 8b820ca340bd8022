//! The page. It holds no knowledge of the hardware: it shows what the worker sends.

mod app;
mod editor;
mod engine;
mod root;
mod share;
mod view;
mod window;

fn main() {
    wavefence_web::program::run::<app::App>();
}
