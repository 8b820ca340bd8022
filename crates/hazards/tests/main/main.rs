//! The hazard recognizer.

mod llc;
mod wait_states;
