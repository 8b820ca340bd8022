//! An emulator for AMDGPU machine programs. [`run`] launches a kernel.
//!
//! - [`Code`] is a program with each instruction decoded once, and its symbols resolved.
//! - A [`Wave`] runs one instruction at a time. It touches no memory: it hands out each [`Access`],
//!   wait and barrier as a [`Step`].
//! - `system` is the rest of the machine: the queues behind the counters, memory, workgroups with their barriers, and
//!   the detector of races in LDS.
//!
//! It takes instructions, their operands and what they compute from `wavefence_isa`, and nothing that the wait analysis or
//! the workgroup analysis reasons with, so that it can judge them.

mod access;
mod alu;
mod atomic;
mod code;
mod fault;
mod image;
mod launch;
mod number;
mod registers;
mod system;
mod wave;

pub use access::{Access, Destination, Piece, Space, Unit};
pub use atomic::Atomic;
pub use code::Code;
pub use fault::{Fault, FaultKind, WaveId};
pub use launch::{Argument, Launch, Statistics, run};
pub use registers::Registers;
pub use system::Stream;
pub use wave::{Barrier, NamedBarrier, Step, Wave};
