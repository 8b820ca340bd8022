//! The wait analysis: what is pending where, the waits that this calls for, and why.
//!
//! [`Inserter`] gives the waits that compiled code needs. [`Checker`] judges the waits of pasted
//! text by the same analysis.
//!
//! # The model
//!
//! An instruction that goes on after it has issued joins a *queue*, and each queue is counted by one
//! counter. Most queues finish in order, so the number of later members, a producer's *age*, is the
//! loosest count that proves it finished. The state at a place in the code is a sorted list of what
//! is still held: results that have not arrived, sources that have not been read, bytes of LDS.
//!
//! Where paths join, the lists are united and each entry keeps its smallest age. A hazard is cured on
//! the spot, as if its wait stood there, so later uses of the same result are not reported again.
//! Curing is not monotone, so the state that a loop carries back only ever grows. That bounds the
//! iteration, and keeps the result sound.
//!
//! Every path of the control-flow graph is taken to be possible, unless `paths` shows that it is not.

mod check;
mod control;
mod explain;
mod flight;
mod hazard;
mod hints;
mod ignore;
mod insert;
mod interpreter;
mod issue;
mod lds;
mod marks;
mod overlap;
mod queue;
mod ranges;
mod scoreboard;
mod shared_set;
mod solve;

pub use check::{Added, Checker, Findings, Verdict};
pub use flight::{InFlight, PendingOp, Transition};
pub use hazard::{BranchOutcome, Disorder, Doubt, Gap, Hazard, Path, Rule, Subject, Workaround};
pub use hints::{Advice, Hint};
pub use ignore::Ignores;
pub use insert::{Addition, Cause, Dropped, Inserter, Insertion, Plan, Request};
pub use interpreter::has_known_count;
pub use marks::Marking;
pub use overlap::{Number, Unfinished, Visit};
pub use queue::{Assume, Queue};
pub use shared_set::SharedSet;
