//! What the page shows of processors and instructions, so that it need know nothing of either.

mod targets;

pub use targets::{Architecture, Mode, System, architectures, canonical_name, modes, systems};
