//! Positions in the user's text, and the messages that point at them.

mod diagnostic;
mod lines;
mod listing;
mod paste;
mod span;

pub use diagnostic::{Diagnostic, Related, Severity};
pub use lines::LineIndex;
pub use listing::{Edit, Listing, Reason, ReasonKind, Suggestion};
pub use paste::paste_damage;
pub use span::Span;

/// The most text that one request may hold, included files counted.
pub const MAX_SOURCE_BYTES: usize = 32 << 20;

/// Whether a character only separates words. Beyond ASCII's blanks these are what web pages and
/// chats leave in copied code: no-break and other Unicode spaces, and marks of no width.
pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// Whether a line opens or closes a Markdown code block. Readers pass over such a line.
pub fn is_markdown_fence(line: &str) -> bool {
    let line = line.trim_start_matches(is_blank);
    line.starts_with("```") || line.starts_with("~~~")
}
