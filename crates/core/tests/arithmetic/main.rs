//! Arithmetic, compiled for every family and run in the emulator, against the host's.

#[path = "../harness/mod.rs"]
mod harness;

mod floats;
mod integers;
mod modes;
mod sheet;
mod values;
