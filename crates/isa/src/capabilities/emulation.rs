//! How addresses are formed, how caches order accesses and how a wave starts: what running code depends on.

use crate::Generation::*;
use crate::{Feature, Target};

impl Target {
    /// A buffer instruction's immediate offset has 24 bits, and not 12.
    pub fn has_wide_buffer_offset(&self) -> bool {
        self.generation >= Gfx12
    }

    /// The sum of a buffer access's offsets wraps at 32 bits before its range is checked.
    pub fn buffer_offset_wraps(&self) -> bool {
        self.generation >= Gfx9
    }

    /// A buffer's descriptor has the field `OOB_SELECT`, which chooses how its range is checked.
    pub fn has_oob_select(&self) -> bool {
        self.generation >= Gfx10
    }

    /// `NUM_RECORDS` of an unswizzled buffer counts bytes even where the buffer has a stride.
    pub fn counts_records_in_bytes(&self) -> bool {
        self.generation == Gfx8
    }

    /// Whether a 16-bit result clears the high half of its register. Some instructions, such as those
    /// with `op_sel`, began to keep it one generation before the rest.
    pub fn zeroes_high_16_bits(&self, keeps_it_early: bool) -> bool {
        self.generation < if keeps_it_early { Gfx9 } else { Gfx10 }
    }

    /// Two D16 loads into the halves of one register do not disturb each other.
    pub fn loads_halves_apart(&self) -> bool {
        self.generation >= Gfx11
    }

    /// Vector stores have a counter of their own.
    pub fn counts_stores_apart(&self) -> bool {
        self.store_counter() != self.load_counter()
    }

    /// A wait counter counts cache invalidations.
    pub fn counts_invalidations(&self) -> bool {
        self.generation >= Gfx12 || self.has(Feature::Gfx940Insts)
    }

    /// The WGP has one vector cache, and so no choice between CU mode and WGP mode.
    pub fn has_unified_wgp(&self) -> bool {
        self.generation >= Gfx12 && !self.has(Feature::SupportsWgp)
    }

    /// A wave gets only the SGPRs that its kernel asks for.
    pub fn allocates_sgprs(&self) -> bool {
        self.generation < Gfx10
    }

    /// The SGPR of workgroup information holds the wave's number.
    pub fn has_wave_id_in_workgroup_info(&self) -> bool {
        self.generation >= Gfx10
    }
}
