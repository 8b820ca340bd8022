//! What the tests of several crates share.
//!
//! On its own the kit runs LLVM's tools, and depends on nothing. The feature `engine` adds what needs wavefence
//! itself: compiling and emulating, `check` and `fix` as text in and text out, and generated kernels.

mod assembler;
mod host;
pub mod mir;
mod tools;

pub use assembler::*;
pub use host::*;
pub use tools::*;

#[cfg(feature = "engine")]
pub mod differential;
#[cfg(feature = "engine")]
mod formula;
#[cfg(feature = "engine")]
pub mod generator;
#[cfg(feature = "engine")]
mod gpu;
#[cfg(feature = "engine")]
pub mod waits;

#[cfg(feature = "engine")]
pub use {formula::*, gpu::*};
