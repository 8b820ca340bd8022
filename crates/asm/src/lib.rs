//! Reads AMDGPU assembly and listings into a [`Program`](wavefence_machine::Program).

mod measurement;
mod read;

pub use measurement::Measurement;
pub use read::{DeclaredTarget, Dialect, Input, Need, Parsed, declared_target, fitting_processors};
pub use read::{Encoded, Inline, Split, from_disassembly, integer, mir_refusal, read, read_inline};
