//! Arithmetic, compiled for every family and run in the emulator, against the host's.

mod floats;
mod integers;
mod modes;
mod sheet;
mod values;
