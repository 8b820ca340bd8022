//! The hazard recognizer.

mod llc;
mod pedantic;
mod wait_states;
