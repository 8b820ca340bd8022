//! Positions in the user's text, and the messages that point at them.

mod diagnostic;
mod difference;
mod lines;
mod listing;
mod paste;
mod source_code;
mod span;

pub use diagnostic::{Diagnostic, Related, Severity};
pub use difference::Difference;
pub use lines::LineIndex;
pub use listing::{Edit, Listing, Reason, ReasonKind, Suggestion};
pub use paste::{markdown_fence, not_text, paste_damage};
pub use source_code::SourceLanguage;
pub use span::Span;

/// The most text that one request may hold, included files counted.
pub const MAX_SOURCE_BYTES: usize = 32 << 20;

/// Whether a character only separates words. Beyond ASCII's blanks these are what web pages and
/// chats leave in copied code: no-break and other Unicode spaces, and marks of no width. A NUL ends a
/// saved C string, and Ctrl-Z a file from DOS.
pub fn is_blank(c: char) -> bool {
    c.is_whitespace()
        || matches!(c, '\0' | '\x1a' | '\u{feff}')
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
}

/// "1 wait", or "2 waits".
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
