//! The litmus explorer's page, and its workshop. It is a program of its own, as the reference is.

mod code;
mod headers;
mod lesson;
mod outcomes;
mod page;
mod pane;
mod player;
mod search;
mod storage;
mod view;

fn main() {
    wavefence_web::program::run::<page::Page>();
}
