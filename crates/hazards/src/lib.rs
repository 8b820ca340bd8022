//! The hazard recognizer: the hazards that no counter covers, and that only wait states or a special
//! instruction mitigate.
//!
//! # The model
//!
//! `classify` gives each instruction a set of *kinds*. Each row of the table in `rules` names the kinds of a
//! producer and of a consumer, and what must lie between the two. At each consumer, `search` walks every path
//! backwards for a producer that is too close. The `recognizer` takes consumers in the order of the text, and each
//! mitigation counts for those that follow, so mitigating all that is found leaves nothing to find.
//!
//! The search counts as LLVM does, and compiled code is held to that. What it finds in other code is searched for
//! again with `lenience`, and is pedantic if it is not found then.
//!
//! Two hazards involve three instructions at any distance. `sgprs` finds those by data flow.
//!
//! A call, and anything that could not be read, is taken to last long enough for everything.

mod catalogue;
mod classify;
mod explain;
mod lenience;
mod mitigation;
mod recognizer;
mod rules;
mod search;
mod sgprs;
pub mod wmma;

pub use catalogue::{Grade, Rule, RuleInfo};
pub use explain::Erratum;
pub use lenience::Excuse;
pub use mitigation::{AluField, EXPORTING_PRIORITY, Mitigation, NOP, Padding};
pub use recognizer::{AssumedWait, Assumptions, HazardRecognizer, Violation};
