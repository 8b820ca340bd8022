//! The hazards that a processor has, where no [`Feature`] names them.

use crate::Generation::*;
use crate::{Feature, Target};

impl Target {
    /// Whether software must keep dependent instructions apart. From gfx10 on the hardware does.
    pub fn lacks_interlocks(&self) -> bool {
        !self.has(Feature::NoDataDepHazard)
    }

    /// The most wait states that one `s_nop` gives.
    pub fn longest_nop(&self) -> u8 {
        match self.generation {
            Gfx6 | Gfx7 => 8,
            Gfx8 | Gfx9 | Gfx10 | Gfx11 => 16,
            Gfx12 | Gfx13 => 128,
        }
    }

    /// The wait states between two writes of one hardware register, on a processor that lacks interlocks.
    pub fn setreg_wait_states(&self) -> u8 {
        if matches!(self.generation, Gfx6 | Gfx7) { 1 } else { 2 }
    }

    /// A scalar access does not wait for an SGPR that an ALU writes.
    pub fn has_smem_sgpr_hazard(&self) -> bool {
        self.generation == Gfx6
    }

    /// Reading a lane of a value that has just been interpolated may hang.
    pub fn has_interp_readlane_hazard(&self) -> bool {
        self.generation == Gfx6
    }

    /// A vector access does not wait for an SGPR that vector arithmetic writes.
    pub fn has_vmem_sgpr_hazard(&self) -> bool {
        matches!(self.generation, Gfx8 | Gfx9)
    }

    /// A message or a GDS access does not wait for a write of M0.
    pub fn has_m0_message_hazard(&self) -> bool {
        matches!(self.generation, Gfx8 | Gfx9)
    }

    /// ACO takes it to have the last two hazards as well, and LLVM does not.
    pub fn may_have_gfx8_hazards(&self) -> bool {
        matches!(self.generation, Gfx6 | Gfx7)
    }

    /// Nor does an instruction that takes an index or an LDS address from M0.
    pub fn has_m0_index_hazard(&self) -> bool {
        self.generation == Gfx9
    }

    /// `s_rfe` does not wait for a write of TRAPSTS.
    pub fn has_rfe_hazard(&self) -> bool {
        matches!(self.generation, Gfx8 | Gfx9)
    }

    /// A store of more than 8 bytes reads its data late.
    pub fn has_wide_store_hazard(&self) -> bool {
        matches!(self.generation, Gfx7 | Gfx8 | Gfx9)
    }

    /// With XNACK, vector accesses in a row are replayed together, as scalar ones are.
    pub fn replays_vmem_clauses(&self) -> bool {
        matches!(self.generation, Gfx8 | Gfx9)
    }

    /// A floating-point atomic reads the denormal mode late.
    pub fn has_denorm_mode_hazard(&self) -> bool {
        self.generation == Gfx10
    }

    /// An image instruction with non-sequential addresses has hazards of its own.
    pub fn has_nsa_hazards(&self) -> bool {
        self.generation == Gfx10
    }

    /// `v_nop` is dropped before it reaches the vector unit.
    pub fn drops_vector_nops(&self) -> bool {
        self.generation == Gfx10
    }

    /// A wait on vscnt may be there to keep an LDS access and a vector access apart across a branch.
    pub fn vscnt_wait_orders_lds(&self) -> bool {
        self.generation == Gfx10
    }

    /// Results from either side of a change of EXEC may be forwarded wrongly.
    pub fn has_partial_forwarding_hazard(&self) -> bool {
        self.generation == Gfx11 && self.wave_size() == 64
    }

    /// A write of an SGPR that has been a lane mask may not reach its next reader.
    pub fn has_mask_write_hazard(&self) -> bool {
        self.generation == Gfx11 && self.wave_size() == 64
    }

    /// A dual instruction may miss a result, where its halves read VGPRs of one parity.
    pub fn has_dual_parity_hazard(&self) -> bool {
        self.generation == Gfx11 && !self.has(Feature::Gfx117Insts)
    }

    /// A write of an SGPR pair that vector arithmetic has read may not reach its next reader.
    pub fn has_sgpr_read_hazard(&self) -> bool {
        self.generation == Gfx12 && !self.has(Feature::Gfx1250Insts)
    }

    /// It has the errata of gfx1250 and gfx1251, which their successors lack.
    pub fn has_gfx125x_errata(&self) -> bool {
        self.generation == Gfx12 && self.has(Feature::Gfx1250Insts)
    }

    /// `s_waitcnt_depctr` is called `s_wait_alu`.
    pub fn spells_wait_alu(&self) -> bool {
        matches!(self.generation, Gfx12 | Gfx13)
    }
}
