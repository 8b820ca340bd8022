//! The limits that keep any function quick to compile or to refuse. All lie far above real code.

use crate::refusal::{Refusal, Result};

pub struct Limit {
    most: usize,
    what: &'static str,
}

pub const LOOP_DEPTH: Limit = Limit { most: 250, what: "nested loops" };
pub const LOOP_BLOCKS: Limit =
    Limit { most: 8_000_000, what: "blocks, summed over the loops that hold them" };
pub const WAITING_BLOCKS: Limit = Limit { most: 256, what: "blocks that lanes wait for at once" };
pub const NAMED_BARRIERS: Limit = Limit { most: 16, what: "named barriers" };
pub const PRODUCT_BITS: Limit = Limit { most: 1024, what: "bits in a product or a quotient" };
/// Counted before those that nothing uses are dropped.
pub const FUNCTION_SIZE: Limit = Limit { most: 1_000_000, what: "machine instructions in a function" };
pub const MODULE_SIZE: Limit = Limit { most: 4_000_000, what: "machine instructions in a module" };
/// With its reasons, where those are wanted.
pub const LISTING: Limit = Limit { most: 128 << 20, what: "bytes in the listing" };
pub const INLINE_EXPANSION: Limit = Limit { most: 16 << 20, what: "bytes that inline assembly expands to" };
pub const TRACED_SIZE: Limit = Limit { most: 400_000, what: "machine instructions for a module's stages" };
pub const LIVE_VALUES: Limit = Limit { most: 16_000_000, what: "live registers, summed over the blocks" };

impl Limit {
    pub fn allows(&self, count: usize) -> bool {
        count <= self.most
    }

    pub fn check(&self, count: usize) -> Result<()> {
        if self.allows(count) {
            return Ok(());
        }
        Err(Refusal::invalid(format!("this is past the limit of {} {}", self.most, self.what)))
    }
}
