//! The wait analysis: what is pending where, the waits that this calls for, and why.
//!
//! [`Inserter`] gives the waits that compiled code needs. [`Checker`] judges the waits of pasted
//! text by the same analysis.
//!
//! # The model
//!
//! An instruction that goes on after it has issued enters a *queue*, and each queue is counted by one
//! counter. Most queues finish in order, so the number of later members, a producer's *age*, is the
//! loosest count that proves it finished. The *scoreboard* at a point in the code is a sorted list of
//! what is still held: results that have not arrived, sources that have not been read, bytes of LDS.
//!
//! Scoreboards form a lattice: the join is the union of the entries, each with its smallest age. At a
//! hazard the `interpreter` goes on as if the missing wait stood there, so later uses of the same result
//! are not reported again. That transfer function is not monotone, so each back edge's scoreboard is
//! joined with all its earlier ones. That bounds the iteration, and keeps the result sound.
//!
//! Every path of the control-flow graph is taken to be possible, unless `paths` shows that it is not.

mod catalogue;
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
mod slack;
mod solve;

pub use catalogue::{GapRule, WaitRule};
pub use check::{AddedWait, Checker, Findings, Verdict};
pub use flight::{InFlight, PendingOp, Transition};
pub use hazard::{BranchOutcome, Disorder, Doubt, Gap, Hazard, Path, Rule, Subject, Workaround};
pub use hints::{Advice, Hint};
pub use ignore::Ignores;
pub use insert::{Addition, Cause, Dropped, Inserter, Insertion, Plan, Request};
pub use interpreter::has_known_count;
pub use issue::{is_plain_store, may_order_memory};
pub use lds::{LdsFacts, LdsHazard};
pub use marks::Marking;
pub use overlap::Unfinished;
pub use queue::{Assume, Queue};
pub use shared_set::SharedSet;
pub use slack::{Bound, Slack};
pub use wavefence_hazards::Grade;
