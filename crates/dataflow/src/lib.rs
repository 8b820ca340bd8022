//! Data-flow analysis of a machine program: a worklist solver, constant propagation, and infeasible paths.

pub mod constants;
pub mod intervals;
mod limits;
mod order;
pub mod paths;
mod worklist;

pub use limits::{MOST_BLOCKS, MOST_EFFORT, TooComplex};
pub use order::Order;
pub use worklist::{Direction, Lattice, Worklist, solve};
