//! The order in which a function's blocks are laid out, and how lanes move between them.
//!
//! A wave has one program counter for all its lanes. Where lanes disagree at a branch, some must wait
//! while the others run. [`Graph`] puts the blocks in an order in which every edge but a loop's one
//! back edge goes forward, [`Uniformity`] finds the branches at which lanes can disagree, and
//! [`Schedule`] says which lanes wait where.

mod graph;
mod loops;
mod schedule;
mod uniformity;

pub use graph::{Exits, Graph, NodeId, NodeKind};
pub use schedule::{Schedule, Waiting};
pub use uniformity::{Lanes, Uniformity};
