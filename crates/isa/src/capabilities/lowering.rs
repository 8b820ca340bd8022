//! What instruction selection and the calling convention need to know of a generation.

use crate::Generation::*;
use crate::{Feature, Target};

/// Each row is a method, with the generations that it holds for.
macro_rules! capabilities {
    ($($(#[$doc:meta])* $name:ident: $generations:expr,)*) => {
        impl Target {
            $($(#[$doc])* pub fn $name(&self) -> bool { ($generations).contains(&self.generation) })*
        }
    };
}

capabilities! {
    // Arithmetic
    /// `v_div_scale_f64` gives a flag that can be used.
    has_reliable_div_scale_flag: Gfx7..,
    /// `v_frexp_*` is right for infinities.
    frexp_handles_infinity: Gfx7..,
    /// `v_rsq_clamp_*` exists.
    has_rsq_clamp: ..Gfx8,
    /// `s_cmp_eq_u64` and `s_cmp_lg_u64` exist.
    has_scalar_compare_eq64: Gfx8..,
    /// A 64-bit vector shift takes its amount first.
    has_reversed_wide_shifts: Gfx8..,
    /// `v_add3_u32` exists.
    has_add3: Gfx9..,
    /// `v_fma_f32` is worth using on every processor of the generation.
    has_full_rate_fma: Gfx9..,
    /// `v_max_*` obeys the denormal mode.
    max_flushes_denormals: Gfx9..,
    /// A vector instruction may read two scalar values.
    has_wide_constant_bus: Gfx10..,
    /// An addition without a carry has `_nc` in its name.
    spells_no_carry: Gfx10..,
    /// DPP has `row_share` and `row_xmask`, in place of the shifts of the whole wave.
    has_row_share: Gfx10..,
    /// In a wave of 64, `ds_bpermute_b32` stays within each half.
    permutes_within_halves: Gfx10..Gfx12,
    /// A WMMA with 16-bit results can choose the half that it writes.
    matrix_has_op_sel: ..Gfx12,

    // Memory
    /// `flat_*` exists.
    has_flat_instructions: Gfx7..,
    /// An access may move three words.
    has_dwordx3: Gfx7..,
    /// One LDS access may move more than 8 bytes.
    has_wide_lds_accesses: Gfx7..,
    /// LDS checks an address after it has added the offset, so that the base may be negative.
    has_usable_ds_offset: Gfx7..,
    /// `buffer_wbinvl1_vol` exists.
    has_volatile_invalidate: Gfx7..,
    /// A buffer access may take a 64-bit address from VGPRs.
    has_addr64: ..Gfx8,
    /// A buffer descriptor can say that its memory is uncached.
    has_descriptor_mtype: Gfx8..,
    /// Format and image accesses may move 16-bit channels.
    has_d16_formats: Gfx8..,
    /// A scalar load can go past its cache.
    scalar_loads_have_glc: Gfx8..,
    /// An access has `dlc`.
    has_dlc: Gfx10..Gfx12,
    /// M0 is the bound on the addresses of LDS accesses.
    lds_needs_m0: ..Gfx9,
    /// A flat access to scratch may span several elements.
    flat_crosses_scratch_elements: Gfx9..,
    /// FLAT_SCRATCH holds an address, and not an offset and a size.
    flat_scratch_is_pointer: Gfx9..,
    /// The hardware retries a GWS instruction by itself.
    replays_gws: Gfx9..,
    /// The vector accesses of one CU may overtake each other.
    reorders_accesses_of_a_cu: Gfx10..,
    /// LDS's compare-and-swap is `ds_cmpstore`, with its operands the other way round.
    spells_cmpstore: Gfx11..,
    /// An access has `th` and `scope`, in place of `glc`, `slc` and `dlc`.
    has_temporal_hints: Gfx12..,
    /// A scalar load may read one or two bytes.
    has_scalar_subword_loads: Gfx12..,
    /// The base of a scratch access may be negative.
    has_signed_scratch_offsets: Gfx12..,

    // Graphics
    /// Hull and geometry shaders run as one with the stage before them.
    has_merged_shaders: Gfx9..,
    /// An image instruction names its dimensions, in place of `da`.
    has_image_dim: Gfx10..,
    /// It exports primitives, and a fifth position.
    has_primitive_export: Gfx10..,
    /// A pixel shader that exports nothing hangs.
    pixel_shaders_must_export: ..Gfx10,
    /// `ds_ordered_count` says how many words it moves.
    ordered_count_has_length: Gfx10..,
    /// `ds_ordered_count` says which shader stage it is in.
    ordered_count_has_stage: ..Gfx11,
    /// Interpolation reads its attribute from LDS by itself.
    has_vintrp: ..Gfx11,
    /// Exports may be null, of a parameter or compressed, and have a `vm` bit.
    has_legacy_exports: ..Gfx11,
    /// It has export targets for dual-source blending.
    has_dual_source_export: Gfx11..,
    /// `image_msaa_load` is `llvm.amdgcn.image.msaa.load`, and not `.msaa.load.x`.
    msaa_load_reads_four_samples: Gfx11..,
    /// A ray intersection takes a tuple for each part of its address.
    bvh_takes_address_list: Gfx11..,
    /// An image instruction always lists its addresses.
    images_take_address_list: Gfx12..,

    // The wave
    /// A trap handler can ask which queue its wave is from.
    has_doorbell_id: Gfx9..,
    /// MODE has FP16_OVFL.
    has_fp16_overflow_mode: Gfx9..,
    /// TRAPSTS holds the floating-point exceptions.
    has_trap_status: ..Gfx12,
    /// A wave may have 32 lanes.
    has_wave32: Gfx10..,
    /// A kernel's descriptor has `forward_progress`.
    has_forward_progress_mode: Gfx10..,
    /// A barrier is a signal and a wait.
    has_split_barriers: Gfx12..,
    /// llc 22 compiles for it.
    is_known_to_llvm_22: ..Gfx13,
}

impl Target {
    /// The bytes that the offset of a scalar load counts in.
    pub fn scalar_offset_unit(&self) -> u32 {
        if self.generation < Gfx8 { 4 } else { 1 }
    }

    /// `s_getpc_b64` does not extend the sign of the program counter.
    pub fn getpc_zero_extends(&self) -> bool {
        self.generation >= Gfx12 && !self.has(Feature::Gfx1250Insts)
    }

    /// A kernel's descriptor chooses between WGP mode and CU mode.
    pub fn has_wgp_mode_field(&self) -> bool {
        self.generation >= Gfx10 && !self.has(Feature::Gfx1250Insts)
    }

    /// The most bytes of scratch for one wave.
    pub fn scratch_per_wave(&self) -> u32 {
        if self.generation < Gfx12 { 1024 * ((1 << 13) - 1) } else { 256 * ((1 << 18) - 1) }
    }
}
