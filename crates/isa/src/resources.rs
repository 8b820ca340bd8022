//! How much of each thing a wave or a workgroup can have.

use crate::{Feature, Generation, Target};

impl Target {
    /// The most LDS that one workgroup can address.
    pub fn lds_bytes(&self) -> u32 {
        let sizes = [
            (Feature::Addressablelocalmemorysize327680, 327_680),
            (Feature::Addressablelocalmemorysize196608, 196_608),
            (Feature::Addressablelocalmemorysize163840, 163_840),
            (Feature::Addressablelocalmemorysize65536, 65_536),
        ];
        sizes.into_iter().find(|row| self.has(row.0)).map_or(32_768, |row| row.1)
    }

    /// The VGPRs that the waves of one SIMD share, with the AGPRs where both are one file.
    pub fn vgprs_per_simd(&self) -> u32 {
        if self.has(Feature::Gfx90aInsts) {
            512
        } else if !self.has(Feature::SupportsWave32) {
            256
        } else {
            (if self.has(Feature::Has1536PhysicalVgprs) { 1536 } else { 1024 }) * 32 / self.wave_size()
        }
    }

    /// A wave is given VGPRs in blocks of this many.
    pub fn vgpr_allocation_block(&self) -> u32 {
        let in_wave32 =
            [(Feature::Has1536PhysicalVgprs, 24), (Feature::Gfx103Insts, 16), (Feature::Gfx90aInsts, 16)];
        in_wave32.into_iter().find(|row| self.has(row.0)).map_or(8, |row| row.1) * 32 / self.wave_size()
    }

    pub fn waves_per_simd(&self) -> u32 {
        let limits =
            [(Feature::MaxWavesPerEu8, 8), (Feature::MaxWavesPerEu16, 16), (Feature::MaxWavesPerEu20, 20)];
        limits.into_iter().find(|row| self.has(row.0)).map_or(10, |row| row.1)
    }

    /// The waves that a SIMD's registers can hold, if each has so many VGPRs.
    pub fn waves_with_vgprs(&self, vgprs: u32) -> u32 {
        let allocated = vgprs.max(1).next_multiple_of(self.vgpr_allocation_block());
        (self.vgprs_per_simd() / allocated).clamp(1, self.waves_per_simd())
    }

    /// The SIMDs that share one LDS, and so hold the waves of one workgroup.
    pub fn simds_per_workgroup(&self) -> u32 {
        let is_half = self.generation >= Generation::Gfx10 && !self.in_wgp_mode();
        if is_half && !self.has(Feature::Gfx1250Insts) { 2 } else { 4 }
    }

    /// How many SGPRs the launch of a kernel can fill.
    pub fn user_sgpr_limit(&self) -> u32 {
        if self.has(Feature::Gfx1250Insts) { 32 } else { 16 }
    }
}
