//! The hazards that a processor has, where no [`Feature`] names them.

use crate::Generation::*;
use crate::{Feature, Target};

facts! {
    target;
    /// Whether software must keep dependent instructions apart. From gfx10 on the hardware does.
    lacks_interlocks: !target.has(Feature::NoDataDepHazard);
    /// A scalar access does not wait for an SGPR that an ALU writes.
    has_smem_sgpr_hazard: target.generation == Gfx6;
    /// Reading a lane of a value that has just been interpolated may hang.
    has_interp_readlane_hazard: target.generation == Gfx6;
    /// A vector access does not wait for an SGPR that vector arithmetic writes.
    has_vmem_sgpr_hazard: matches!(target.generation, Gfx8 | Gfx9);
    /// A message or a GDS access does not wait for a write of M0.
    has_m0_message_hazard: matches!(target.generation, Gfx8 | Gfx9);
    /// An instruction that takes an index or an LDS address from M0 does not wait for a write of it.
    has_m0_index_hazard: target.generation == Gfx9;
    /// `s_rfe` does not wait for a write of TRAPSTS.
    has_rfe_hazard: matches!(target.generation, Gfx8 | Gfx9);
    /// A store of more than 8 bytes reads its data late.
    has_wide_store_hazard: matches!(target.generation, Gfx7 | Gfx8 | Gfx9);
    /// With XNACK, vector accesses in a row are replayed together, as scalar ones are.
    replays_vmem_clauses: matches!(target.generation, Gfx8 | Gfx9);
    /// A floating-point atomic reads the denormal mode late.
    has_denorm_mode_hazard: target.generation == Gfx10;
    /// An image instruction with non-sequential addresses has hazards of its own.
    has_nsa_hazards: target.generation == Gfx10;
    /// `v_nop` is dropped before it reaches the vector unit.
    drops_vector_nops: target.generation == Gfx10;
    /// A wait on vscnt may be there to keep an LDS access and a vector access apart across a branch.
    vscnt_wait_orders_lds: target.generation == Gfx10;
    /// Results from either side of a change of EXEC may be forwarded wrongly.
    has_partial_forwarding_hazard: target.generation == Gfx11 && target.wave_size() == 64;
    /// A write of an SGPR that has been a lane mask may not reach its next reader.
    has_mask_write_hazard: target.generation == Gfx11 && target.wave_size() == 64;
    /// A dual instruction may miss a result, where its halves read VGPRs of one parity.
    has_dual_parity_hazard: target.generation == Gfx11 && !target.has(Feature::Gfx117Insts);
    /// A write of an SGPR pair that vector arithmetic has read may not reach its next reader.
    has_sgpr_read_hazard: target.generation == Gfx12 && !target.has(Feature::Gfx1250Insts);
    /// `s_waitcnt_depctr` is called `s_wait_alu`.
    spells_wait_alu: matches!(target.generation, Gfx12 | Gfx13);
    /// ACO takes it to have the hazard of [`Target::has_vmem_sgpr_hazard`], and LLVM does not.
    may_have_vmem_sgpr_hazard: matches!(target.generation, Gfx6 | Gfx7);
    /// ACO takes it to have the hazard of [`Target::has_m0_message_hazard`], and LLVM does not.
    may_have_m0_message_hazard: matches!(target.generation, Gfx6 | Gfx7);
    /// A transcendental result is not forwarded to other arithmetic.
    has_trans_forwarding_hazard: target.has(Feature::Gfx940Insts);
    /// A result that SDWA or `op_sel` moves within its register is not forwarded.
    has_dst_sel_forwarding_hazard: target.has(Feature::Gfx940Insts);
    /// Vector arithmetic reads SGPRs, EXEC and single lanes while it is decoded, before earlier results have arrived.
    has_decode_coexecution_hazard: target.has(Feature::Gfx940Insts);
    /// A permutation of lanes waits neither for a VGPR nor for EXEC.
    has_permlane_forwarding_hazard: target.has(Feature::Gfx950Insts);
    /// The message that releases the VGPRs, if it has one, needs an `s_nop` before it.
    has_dealloc_vgprs_hazard: !target.has(Feature::Gfx1250Insts);
    /// `s_getreg` does not wait for the arithmetic that changes a status register.
    has_getreg_status_hazard: target.has(Feature::Gfx1250Insts);
    /// Quick vector arithmetic must follow `v_perm_pk16_*`.
    has_perm_pk16_hazard: target.is_gfx125x();
    /// A write of bit 0 of MODE may not follow vector arithmetic closely.
    has_setreg_mode_hazard: target.is_gfx125x();
    /// A recent write of s102 or s103 is forwarded to a read of the scratch base.
    has_scratch_base_forwarding_hazard: target.is_gfx125x();
    /// `ds_atomic_async_barrier_arrive_b64` must have the memory pipeline to itself.
    has_async_barrier_hazard: target.is_gfx125x();

    /// The AGPRs are a file of their own, which only the matrix unit reaches.
    has_separate_agprs: target.has(Feature::MaiInsts) && !target.has_unified_vgprs();
    /// VGPRs and AGPRs are one file, so an MFMA has hazards with every instruction.
    has_unified_vgprs: target.has(Feature::Gfx90aInsts);
    /// A 64-bit MFMA hides from a later access that its operand is not ready.
    has_dgemm_memory_hazard: target.has_unified_vgprs() && !target.has(Feature::Gfx940Insts);
    /// An MFMA's result reaches the next one's accumulator later than its last pass.
    forwards_accumulators_late: target.has(Feature::Gfx940Insts);
    /// The matrix core takes one more wait state to deliver most results.
    has_deep_matrix_pipeline: target.has(Feature::Gfx950Insts);
    /// The large 64-bit MFMA takes twice the passes.
    has_half_rate_dgemm: target.has(Feature::Gfx950Insts);
}

impl Target {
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

    /// The wait states after a store of more than 8 bytes, until its data may be overwritten.
    pub fn wide_store_wait_states(&self) -> u8 {
        if self.has(Feature::Gfx940Insts) { 2 } else { 1 }
    }

    fn is_gfx125x(&self) -> bool {
        self.generation == Gfx12 && self.has(Feature::Gfx1250Insts)
    }
}
