//! How much of each thing a wave or a workgroup can have.

use crate::{Feature, Generation, Target};

impl Target {
    /// The most LDS that one workgroup can address.
    pub fn lds_bytes(&self) -> u32 {
        let sizes = [
            (Feature::Addressablelocalmemorysize327680, 327_680),
            (Feature::Addressablelocalmemorysize163840, 163_840),
            (Feature::Addressablelocalmemorysize65536, 65_536),
        ];
        sizes.into_iter().find(|row| self.has(row.0)).map_or(32_768, |row| row.1)
    }

    /// The VGPRs that the waves of one SIMD share, with the AGPRs where both are one file.
    pub fn vgprs_per_simd(&self) -> u32 {
        match self.generation {
            _ if self.has(Feature::Gfx90aInsts) => 512,
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 | Generation::Gfx9 => 256,
            _ if self.has(Feature::Allocate15xvgprs) => 1536 * 32 / self.wave_size(),
            _ => 1024 * 32 / self.wave_size(),
        }
    }

    /// A wave is given VGPRs in blocks of this many.
    pub fn vgpr_allocation_block(&self) -> u32 {
        match self.generation {
            _ if self.has(Feature::Gfx90aInsts) => 8,
            _ if self.has(Feature::Allocate15xvgprs) => 24 * 32 / self.wave_size(),
            _ if self.has(Feature::Gfx103Insts) => 16 * 32 / self.wave_size(),
            _ => 8 * 32 / self.wave_size(),
        }
    }

    pub fn waves_per_simd(&self) -> u32 {
        match self.generation {
            _ if self.has(Feature::Gfx90aInsts) => 8,
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 | Generation::Gfx9 => 10,
            _ if self.has(Feature::Gfx103Insts) => 16,
            _ => 20,
        }
    }

    /// How many SGPRs the launch of a kernel can fill.
    pub fn user_sgpr_limit(&self) -> u32 {
        if self.has(Feature::Gfx1250Insts) { 32 } else { 16 }
    }
}
