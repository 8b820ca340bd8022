//! How long an instruction takes, by LLVM's scheduling model.

use crate::table::bit_of;
use crate::{Generation, Opcode, Target};

// For each opcode an index into `PROFILES`, whose rows hold each latency with the processors that have it.
include!("generated/latencies.rs");

impl Opcode {
    /// In clock cycles. It is a scheduler's weight, and no measurement.
    pub fn latency(self, target: &Target) -> Option<u32> {
        let profile = PROFILES[usize::from(PROFILE_OF[self.index()])];
        let &(turns, _) =
            profile.iter().find(|(_, processors)| processors & bit_of(target.processor) != 0)?;
        // A wave64 takes four clocks to issue on a 16-lane SIMD, and the model counts in those turns.
        Some(u32::from(turns) * if target.generation < Generation::Gfx10 { 4 } else { 1 })
    }
}
