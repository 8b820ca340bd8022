//! The emulator: on written kernels, and on generated ones that llc compiles.

mod emulator;
mod llc;
mod races;
