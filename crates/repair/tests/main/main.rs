//! `fix`: its edits, and its properties on random programs.

mod distances;
mod generated;
mod repair;
