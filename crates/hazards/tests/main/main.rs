//! The hazard recognizer.

mod wait_states;
