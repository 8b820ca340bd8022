//! The facade: what it detects, and what a report says.

mod detection;
mod findings;
