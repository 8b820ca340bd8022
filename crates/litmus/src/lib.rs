//! Litmus tests: a few waves, a few locations, and a question about how they can end.
//!
//! - A [`Test`] is what the header comments of a text say.
//! - `machine` explores every execution of machine code. It knows queues and caches, and nothing of
//!   orderings or scopes.
//! - `language` lists what LLVM's memory model allows of the same test in IR.
//! - [`explore`] puts the two side by side.

mod condition;
mod header;
mod language;
mod limit;
mod machine;
mod result;
mod slips;
mod switch;
mod test;
mod unsupported;

pub use language::{Allowed, allowed};
pub use result::*;
pub use switch::{Switch, SwitchKind, switches};
pub use test::Test;

/// The low `bits` of a value.
fn truncate(value: u64, bits: u32) -> u64 {
    value & u64::MAX >> (64 - bits.clamp(1, 64))
}
