//! Wait counters: each rule on small cases, the hints, and llc as the judge.

mod calls;
mod generated;
mod hints;
mod llc;
mod llc24;
mod rules;
