//! How long an instruction takes, by LLVM's scheduling model.

use crate::{Generation, Opcode, ProcessorSet, Target};

// For each opcode an index into `PROFILES`, whose rows hold each latency with the processors that have it.
include!("generated/latencies.rs");

impl Opcode {
    /// In clock cycles. It is a scheduler's weight, and no measurement.
    pub fn latency(self, target: &Target) -> Option<u32> {
        let profile = PROFILES[usize::from(PROFILE_OF[self.index()])];
        let &(issue_slots, _) =
            profile.iter().find(|&&(_, processors)| ProcessorSet(processors).contains(target.processor))?;
        // A wave64 takes four clocks to issue on a 16-lane SIMD, and the model counts in those issue slots.
        Some(u32::from(issue_slots) * if target.generation < Generation::Gfx10 { 4 } else { 1 })
    }
}
