//! A target's capabilities, under rocRoller's names for them.

use serde::{Deserialize, Serialize};
use wavefence_isa::{Counter, Feature, Modifier, Opcode, Target};

use crate::target::wave_sizes;
use crate::words::listed;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capability {
    pub name: String,
    pub meaning: String,
    pub value: CapabilityValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum CapabilityValue {
    Flag(bool),
    /// 0 where the target has no such thing.
    Number(u32),
}

/// Capabilities that hold where the assembler takes one of these mnemonics.
const BY_MNEMONIC: &[(&str, &str)] = &[
    ("HasAddLshl", "v_add_lshl_u32"),
    ("HasAtomicAdd", "buffer_atomic_add_f32"),
    ("HasBlockScaling16", "v_wmma_scale16_f32_16x16x128_f8f6f4"),
    ("HasBlockScaling32", "v_wmma_scale_f32_16x16x128_f8f6f4 v_mfma_scale_f32_16x16x128_f8f6f4"),
    ("HasDSReadTransposeB16", "ds_load_tr16_b128 ds_read_b64_tr_b16"),
    ("HasDSReadTransposeB4", "ds_load_tr4_b64 ds_read_b64_tr_b4"),
    ("HasDSReadTransposeB6", "ds_load_tr6_b96 ds_read_b96_tr_b6"),
    ("HasDSReadTransposeB8", "ds_load_tr8_b64 ds_read_b64_tr_b8"),
    ("HasE4M3Scale", "v_wmma_scale_f32_16x16x128_f8f6f4"),
    ("HasE5M3Scale", "v_wmma_scale_f32_16x16x128_f8f6f4"),
    ("HasE8M0Scale", "v_wmma_scale_f32_16x16x128_f8f6f4 v_mfma_scale_f32_16x16x128_f8f6f4"),
    ("HasExplicitNC", "v_add_nc_u32"),
    ("HasExplicitScalarCO", "s_add_co_u32"),
    ("HasExplicitScalarCOCI", "s_add_co_ci_u32"),
    ("HasExplicitVectorCO", "v_add_co_u32"),
    ("HasExplicitVectorCOCI", "v_add_co_ci_u32"),
    ("HasExplicitVectorRevCO", "v_subrev_co_u32"),
    ("HasExplicitVectorRevCOCI", "v_subrev_co_ci_u32"),
    ("HasExplicitVectorRevNC", "v_subrev_nc_u32"),
    ("HasLshlOr", "v_lshl_or_b32"),
    ("HasMFMA", "v_mfma_f32_32x32x1f32"),
    ("HasMFMA_16x16x32_bf16", "v_mfma_f32_16x16x32_bf16"),
    ("HasMFMA_16x16x32_f16", "v_mfma_f32_16x16x32_f16"),
    ("HasMFMA_32x32x16_bf16", "v_mfma_f32_32x32x16_bf16"),
    ("HasMFMA_32x32x16_f16", "v_mfma_f32_32x32x16_f16"),
    ("HasMFMA_bf16_16x16x16_1k", "v_mfma_f32_16x16x16bf16_1k"),
    ("HasMFMA_bf16_32x32x4_1k", "v_mfma_f32_32x32x4bf16_1k"),
    ("HasMFMA_bf16_32x32x8_1k", "v_mfma_f32_32x32x8bf16_1k"),
    ("HasMFMA_f64", "v_mfma_f64_16x16x4f64"),
    ("HasMFMA_f8f6f4", "v_mfma_f32_16x16x128_f8f6f4"),
    ("HasMFMA_fp8", "v_mfma_f32_16x16x32_fp8_fp8"),
    ("HasMFMA_scale_f8f6f4", "v_mfma_scale_f32_16x16x128_f8f6f4"),
    ("HasPermLanes16", "v_permlane16_swap_b32"),
    ("HasPermLanes32", "v_permlane32_swap_b32"),
    ("HasSMulHi", "s_mul_hi_u32"),
    ("HasSplitWaitCounters", "s_wait_kmcnt"),
    ("HasTDM", "tensor_load_to_lds"),
    ("HasTensorcnt", "s_wait_tensorcnt"),
    ("HasVGPRIndexing", "s_set_vgpr_msb"),
    ("HasWMMA", "v_wmma_f32_16x16x16_f16 v_wmma_f32_16x16x32_f16"),
    ("HasWMMA_32x16x128_f4", "v_wmma_f32_32x16x128_f4"),
    ("HasWMMA_F16_ACC", "v_wmma_f16_16x16x16_f16 v_wmma_f16_16x16x32_f16"),
    ("HasWMMA_bf16_16x16x32_bf16", "v_wmma_bf16_16x16x32_bf16"),
    ("HasWMMA_f16_16x16x128_f8", "v_wmma_f16_16x16x128_fp8_fp8"),
    ("HasWMMA_f16_16x16x32_f16", "v_wmma_f16_16x16x32_f16"),
    ("HasWMMA_f16_16x16x64_f8", "v_wmma_f16_16x16x64_fp8_fp8"),
    ("HasWMMA_f32_16x16x128_f8", "v_wmma_f32_16x16x128_fp8_fp8"),
    ("HasWMMA_f32_16x16x32_f16", "v_wmma_f32_16x16x32_f16"),
    ("HasWMMA_f32_16x16x4_f32", "v_wmma_f32_16x16x4_f32"),
    ("HasWMMA_f32_16x16x64_f8", "v_wmma_f32_16x16x64_fp8_fp8"),
    ("HasWMMA_f8f6f4", "v_wmma_f32_16x16x128_f8f6f4"),
    ("HasWMMA_scale16_32x16x128_f4", "v_wmma_scale16_f32_32x16x128_f4"),
    ("HasWMMA_scale16_f8f6f4", "v_wmma_scale16_f32_16x16x128_f8f6f4"),
    ("HasWMMA_scale_32x16x128_f4", "v_wmma_scale_f32_32x16x128_f4"),
    ("HasWMMA_scale_f8f6f4", "v_wmma_scale_f32_16x16x128_f8f6f4"),
    ("SeparateVscnt", "s_waitcnt_vscnt"),
];

/// Capabilities that are named after their mnemonic.
const MNEMONICS: &str = "ds_load_tr16_b128 ds_load_tr4_b64 ds_load_tr6_b96 ds_load_tr8_b64 ds_read_b64_tr_b16 \
    ds_read_b64_tr_b4 ds_read_b64_tr_b8 ds_read_b96_tr_b6 s_barrier s_barrier_signal v_add3_u32 v_fma_f16 \
    v_fma_f32 v_fma_mix_f32 v_fmac_f32 v_mac_f32 v_mov_b64 v_pk_fma_f16";

/// In the order of their names.
pub(crate) fn capabilities(target: &Target) -> Vec<Capability> {
    let by_mnemonic = |(name, mnemonics): (&str, &str)| {
        let has = mnemonics.split(' ').any(|mnemonic| Opcode::known(mnemonic).runs_on(target));
        let meaning = format!("It has {}.", listed(mnemonics.split(' '), "or"));
        Capability { name: name.into(), meaning, value: CapabilityValue::Flag(has) }
    };
    let named = BY_MNEMONIC.iter().copied().chain(MNEMONICS.split(' ').map(|name| (name, name)));
    let others = by_rule(target).map(|(name, value, meaning)| Capability {
        name: name.into(),
        meaning: meaning.into(),
        value,
    });
    let mut all: Vec<_> = named.map(by_mnemonic).chain(others).collect();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
}

fn by_rule(target: &Target) -> impl Iterator<Item = (&'static str, CapabilityValue, &'static str)> {
    use CapabilityValue::{Flag, Number};
    let has = |feature| target.has(feature);
    let most = |counter| Number(target.counter_max(counter).unwrap_or(0).into());
    let number_if = |holds: bool, number| Number(if holds { number } else { 0 });
    let (waves, is_gfx1250) = (wave_sizes(target), has(Feature::Gfx1250Insts) && !has(Feature::SupportsWgp));
    let has_chiplets = has(Feature::Gfx940Insts) || is_gfx1250;
    let to_lds =
        |name| Opcode::known(name).forms(target).any(|form| form.modifiers().contains(Modifier::Lds));
    let is_older_object = !target.processor.is_generic();
    [
        ("ArchAccUnifiedRegs", Flag(has(Feature::Gfx90aInsts)), "VGPRs and AGPRs come from one file."),
        ("CMPXWritesSGPR", Flag(!has(Feature::NoSdstCmpx)), "v_cmpx_* writes a mask as well as EXEC."),
        (
            "DefaultRemapXCCValue",
            number_if(has_chiplets, 8),
            "How many chiplets rocRoller assumes when it spreads workgroups.",
        ),
        (
            "DefaultScaleBlockSize",
            number_if(has(Feature::Gfx950Insts) || is_gfx1250, 32),
            "How many elements share a scale, by default.",
        ),
        ("DefaultWavefrontSize", Number(waves[0]), "The lanes of a wave, by default."),
        ("HasAccCD", Flag(has(Feature::MaiInsts)), "An MFMA can keep C and D in AGPRs."),
        (
            "HasAccumOffset",
            Flag(has(Feature::Gfx90aInsts)),
            "The kernel descriptor says where the AGPRs start.",
        ),
        (
            "HasBufferFormatSpecInSOffsetField",
            Flag(is_gfx1250),
            "rocRoller uses its gfx1250 layout of a buffer's descriptor.",
        ),
        (
            "HasBufferOutOfBoundsCheckOption",
            Flag(target.has_oob_select()),
            "A buffer's descriptor chooses how its range is checked.",
        ),
        ("HasCodeObjectV4", Flag(is_older_object), "Code objects of version 4 can name it."),
        ("HasCodeObjectV5", Flag(is_older_object), "Code objects of version 5 can name it."),
        ("HasDirectToLds", Flag(to_lds("buffer_load_dword")), "A buffer load can write LDS."),
        ("HasExpcnt", Flag(target.counter_max(Counter::Exp).is_some()), "It has expcnt."),
        (
            "HasGlobalOffset",
            Flag(has(Feature::FlatGlobalInsts)),
            "global_* instructions take a signed offset.",
        ),
        ("HasWave32", Flag(waves.contains(&32)), "A wave can have 32 lanes."),
        ("HasWave64", Flag(waves.contains(&64)), "A wave can have 64 lanes."),
        ("HasWiderDirectToLds", Flag(to_lds("buffer_load_dwordx4")), "A 128-bit buffer load can write LDS."),
        ("HasWorkgroupClusters", Flag(has(Feature::Clusters)), "Workgroups can be launched in clusters."),
        ("HasXCC", Flag(has_chiplets), "Its CUs are on several chiplets, each with its own L2."),
        ("MaxExpcnt", most(Counter::Exp), "The maximum of expcnt."),
        ("MaxLdsSize", Number(target.lds_bytes()), "The bytes of LDS that a workgroup can address."),
        ("MaxLgkmcnt", most(target.scalar_counter()), "The maximum of lgkmcnt, or of kmcnt."),
        (
            "MaxPreloadedKernargs",
            number_if(has(Feature::KernargPreload), target.user_sgpr_limit()),
            "The user SGPRs, into which arguments can be preloaded.",
        ),
        ("MaxTensorcnt", most(Counter::Tensor), "The maximum of tensorcnt."),
        ("MaxVmcnt", most(target.load_counter()), "The maximum of vmcnt, or of loadcnt."),
        ("PackedWorkitemIDs", Flag(has(Feature::PackedTid)), "The three work-item IDs arrive packed in v0."),
        (
            "PartiallyActiveWaveSize",
            number_if(is_gfx1250, 16),
            "rocRoller's own setting for gfx1250, which LLVM has no counterpart of.",
        ),
        ("SupportedISA", Flag(true), "LLVM assembles for it."),
        ("SupportedSource", Flag(true), "LLVM compiles for it."),
        ("UnalignedVGPRs", Flag(!has(Feature::VgprAlign2)), "A tuple of VGPRs can start at an odd number."),
        (
            "WorkgroupIdxViaTTMP",
            Flag(has(Feature::ArchitectedSgprs)),
            "The workgroup's IDs arrive in trap temporaries.",
        ),
    ]
    .into_iter()
}
