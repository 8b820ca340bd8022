//! Data-flow analysis of a machine program: a worklist solver, constant propagation, computed jumps, and infeasible paths.

mod addresses;
pub mod constants;
pub mod intervals;
pub mod jumps;
mod limits;
mod order;
pub mod paths;
mod sgprs;
mod worklist;

pub use limits::{MOST_BLOCKS, MOST_EFFORT, TooComplex};
pub use order::Order;
pub use sgprs::Sgprs;
pub use worklist::{Direction, Lattice, Worklist, solve};
