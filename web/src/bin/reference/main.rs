//! The reference's page. It is a program of its own, so the playground loads none of it.

mod difference;
mod encoding;
mod entry;
mod list;
mod page;
mod parts;
mod rules;
mod target;
mod view;

fn main() {
    wavefence_web::program::run::<page::Page>();
}
