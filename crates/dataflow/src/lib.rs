//! Data-flow analysis of a machine program.

mod limits;
mod order;
pub mod paths;

pub use limits::{MOST_BLOCKS, MOST_EFFORT, TooComplex};
pub use order::Order;
