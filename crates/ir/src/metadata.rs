//! Metadata nodes, and their attachment to instructions and functions.

use crate::Value;
use crate::arena::{List, id};
use wavefence_text::Span;

id!(MetadataId);

/// Tuples may form cycles.
#[derive(Clone, Copy, Debug)]
pub enum Metadata<'a> {
    Tuple(List<MetadataId>),
    /// The text between the quotes, as written.
    String(&'a str),
    Value(Value),
    /// A node such as `!DILocation(...)`. Its fields are not kept.
    Specialized,
    /// `null`, or a node that the text uses and does not define.
    Null,
}

/// `!name !node`, after an instruction or a function's signature.
#[derive(Clone, Copy, Debug)]
pub struct Attachment<'a> {
    /// Without its `!`.
    pub name: &'a str,
    pub node: MetadataId,
    pub span: Span,
}
