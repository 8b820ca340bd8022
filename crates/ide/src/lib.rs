//! What an editor asks of the engine, with no type of any one editor or browser.
//!
//! An [`Editor`] holds a text that is being typed in, and analyzes it after each change. What that analysis has read
//! is kept as a [`Document`], from which the queries at the cursor are answered.

pub mod all_targets;
pub mod caches;
mod document;
mod editor;
mod excerpt;
pub mod flight;
mod last_good;
pub mod lds;
pub mod pipeline;
pub mod porting;
mod reduce;
pub mod reference;
pub mod side_by_side;
pub mod targeting;

pub use document::{Document, Incremental};
pub use editor::{Analysis, Editor};
pub use excerpt::Revision;
pub use last_good::earlier_line;
pub use reduce::reduce;

/// Is told, now and then, how many steps of a long job are done, and of how many.
pub type OnProgress<'a> = &'a dyn Fn(usize, usize);
