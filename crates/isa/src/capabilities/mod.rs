//! Facts about the hardware that follow from a generation, each under a name of its own.

mod emulation;
mod hazards;
mod lowering;
mod waits;
