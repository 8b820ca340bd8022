//! What the page and its worker share, and all of the worker that needs no browser.
//!
//! The page sends the lines that changed. The worker holds the text, runs the engine, and answers with the
//! lines of the output that changed, and with tables that the editor reads only where it is looking.

pub mod binary;
pub mod bug_report;
pub mod comparing;
#[cfg(feature = "browser")]
pub mod controls;
pub mod cost;
pub mod document;
pub mod examples;
mod folds;
#[cfg(feature = "browser")]
pub mod frame;
#[cfg(feature = "browser")]
pub mod host;
pub mod includes;
mod line_changes;
mod notes;
pub mod outline;
#[cfg(feature = "browser")]
pub mod program;
pub mod protocol;
mod session;
mod shown;
pub mod tab;
#[cfg(test)]
mod typescript;
mod utf16;
pub mod wording;
#[cfg(feature = "browser")]
pub mod worker;
pub mod workshop;

pub use notes::style_of_reason;
pub use session::Session;
