//! AMDGPU processors and instructions, as data.
//!
//! Only this crate knows processor names. Passes ask a [`Target`] for a capability.

mod counter;
mod processor;
mod register;
mod target;

pub use counter::{Counter, Wait};
pub use processor::{Feature, Generation, Processor};
pub use register::{RegFile, RegRange};
pub use target::{Os, Target, TargetError};
