//! The engine: a [`Request`] in, a [`Report`] out. The command line and the page call nothing else.

pub mod permalink;
pub mod reference;
mod report;
mod request;

pub use report::*;
pub use request::*;
pub use wavefence_text::{MAX_SOURCE_BYTES, Severity};
