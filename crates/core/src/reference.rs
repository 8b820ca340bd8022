//! What the page shows of processors and instructions, so that it need know nothing of either.

mod card;
mod choices;

pub use card::{Card, CardRow, cache_bits, describe};
pub use choices::{
    Architecture, ElementSize, Mode, System, architectures, canonical_name, element_sizes, modes, systems,
};
