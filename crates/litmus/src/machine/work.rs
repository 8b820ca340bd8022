//! What a search costs, counted so that its limit is the same on every machine. A step is about 16 ns.

pub const INSTRUCTION: usize = 32;
pub const MOVE: usize = 8;
/// Putting one move of a trace into words, and the memory that those take.
pub const TOLD_MOVE: usize = 1000;

pub fn copying(bytes: usize) -> usize {
    bytes / 256
}

/// Copying a state, and finding it among those that are known.
pub fn looking_up(bytes: usize) -> usize {
    bytes / 32
}
