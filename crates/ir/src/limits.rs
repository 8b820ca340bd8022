//! Bounds that keep the stack shallow and memory in proportion to the text.

/// How deep types, constants and metadata may be written inside each other.
pub const NESTING: u32 = 128;
/// The functions, variables and aliases of a module.
pub const GLOBALS: usize = 100_000;
/// The instructions and parameters of a module.
pub const VALUES: usize = 1_000_000;
/// The blocks and switch cases of one function.
pub const BLOCKS: usize = 100_000;
pub const VECTOR_ELEMENTS: u32 = 1 << 16;
/// The widest integer type that may have a literal.
pub const LITERAL_BITS: u32 = 4096;
/// The entries of a module's shuffle masks, wide literals or attribute lists, where a word can stand for many.
pub const EXPANDED_ENTRIES: usize = 1 << 22;
/// The attributes of one function or call, with those of its groups.
pub const ATTRIBUTES: usize = 1024;
/// Reading stops after this many errors, and no more messages are given.
pub const ERRORS: usize = 200;
