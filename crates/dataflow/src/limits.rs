//! The limits of an analysis.

use std::fmt;

/// About two seconds of work.
pub const MOST_EFFORT: u64 = 400_000_000;
pub const MOST_BLOCKS: usize = 250_000;

/// The program keeps too much in flight across too many branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooComplex;

impl fmt::Display for TooComplex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "this code is past the limit of the wait analysis: it has over {MOST_BLOCKS} blocks, or keeps \
            very much in flight for very long"
        )
    }
}

impl std::error::Error for TooComplex {}
