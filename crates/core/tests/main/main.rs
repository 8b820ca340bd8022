//! The facade: what it detects, and what a report says.

mod all_targets;
mod caches;
mod detection;
mod diff;
mod editing;
mod findings;
mod reference;
mod robust;
mod side_by_side;
mod stages;
mod views;
