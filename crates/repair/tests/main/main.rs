//! `fix`: its edits, and its properties on random programs.

mod data;
mod distances;
mod generated;
mod repair;
