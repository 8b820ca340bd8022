//! The machine program: reading it from text, printing it, and its control flow.
