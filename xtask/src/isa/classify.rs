//! What a form does: its unit, classes, flow and event. This is the one place that reads mnemonics.

use std::collections::BTreeSet;

use super::descriptor::{Descriptor, Flag};
use super::form::{Form, Traits, matches};
use super::probe::Findings;
use super::sample::{Half, Sample, split_suffix};

/// The first that applies. DPP and SDWA opcodes carry no flag for the encoding that they extend.
const ENCODINGS: &[(Flag, &str, &str)] = &[
    (Flag::Smem, "Smem", "Smem"),
    (Flag::Sop1, "Sop1", "Salu"),
    (Flag::Sop2, "Sop2", "Salu"),
    (Flag::Sopc, "Sopc", "Salu"),
    (Flag::Sopk, "Sopk", "Salu"),
    (Flag::Sopp, "Sopp", "Salu"),
    (Flag::Mubuf, "Mubuf", "Buffer"),
    (Flag::Mtbuf, "Mtbuf", "Buffer"),
    (Flag::Flat, "Flat", "Flat"),
    (Flag::Ds, "Ds", "Ds"),
    (Flag::Export, "Export", "Export"),
    (Flag::LdsDirect, "LdsDirect", "LdsParameter"),
    (Flag::Vinterp, "Vinterp", "Valu"),
    (Flag::Vop3p, "Vop3p", "Valu"),
    (Flag::Vop3, "Vop3", "Valu"),
    (Flag::Vintrp, "Vintrp", "Valu"),
    (Flag::Vop1, "Vop1", "Valu"),
    (Flag::Vop2, "Vop2", "Valu"),
    (Flag::Vopc, "Vopc", "Valu"),
];

const UNITS: &[(&str, &str)] =
    &[("Global", "global_* cluster_*"), ("Scratch", "scratch_*"), ("Tensor", "tensor_*")];

const CLASSES: &[(&str, &str)] = &[
    ("DoublePrecision", "v_*f64*"),
    ("Mfma", "v_mfma_f* v_mfma_i* v_mfma_scale_* v_smfmac_*"),
    ("Wmma", "v_wmma_*x*x* v_swmmac_*"),
    ("Compare", "v_cmp*"),
    ("Relative", "*_movrel* v_swaprel_*"),
    ("LaneAccess", "v_readlane_b32 v_writelane_b32"),
    ("WideShift", "v_lshl_b64 v_lshr_b64 v_ashr_i64 v_lshlrev_b64 v_lshrrev_b64 v_ashrrev_i64"),
    ("D16", "*_d16 *_d16_hi *_d16_hi_* *_d16_b16 *_d16_u8 *_d16_i8 *_d16_x *_d16_format_x"),
    ("MixedFormats", "*_f8f6f4"),
    ("UpdatesRay", "image_bvh8_* image_bvh_dual_*"),
    (
        "PointSample",
        "image_sample image_sample_d image_sample_l image_sample_b image_sample_lz image_sample_cl",
    ),
    ("PointSample", "image_sample_d_cl image_sample_b_cl image_sample_d_g16 image_sample_d_cl_g16"),
    ("AlwaysGds", "ds_gws_* ds_ordered_count ds_*_gs_reg_rtn"),
    ("CacheControl", "buffer_*inv* buffer_wbl2 global_inv global_wb* s_*cache_* s_gl1_inv"),
    ("Wait", "s_waitcnt* s_wait_*cnt s_wait_idle s_wait_alu"),
    ("BarrierSignal", "s_barrier s_barrier_signal*"),
    ("BarrierWait", "s_barrier s_barrier_wait"),
    ("GetRegister", "s_getreg*"),
    ("SetRegister", "s_setreg*"),
    ("TestsVccz", "s_cbranch_vcc*"),
];

/// The first that applies, for instructions of a memory unit.
const ACCESSES: &[(Option<&str>, &str)] = &[
    (None, "*prefetch* s_dcache_* ds_gws_* ds_nop ds_swizzle_* ds_*permute_* *_inv* *_wb*"),
    (Some("Atomic"), "*_atomic_* ds_wrxchg* ds_storexchg*"),
    (Some("Store"), "*_store* ds_write*"),
    (Some("Load"), "*_load* ds_read* image_*"),
    (Some("Atomic"), "ds_*"),
];

const FLOWS: &[(&str, &str)] = &[
    ("Branch", "s_branch"),
    ("IndirectJump", "s_setpc_b64 s_set_pc_i64 s_add_pc_i64 s_rfe_* s_cbranch_g_fork s_cbranch_join"),
    ("ConditionalBranch", "s_cbranch_* s_subvector_loop_*"),
    ("Call", "s_call_* s_swappc_b64 s_swap_pc_i64"),
    ("End", "s_endpgm* s_code_end"),
];

/// The events that the name alone decides.
const EVENTS: &[(&str, &str)] = &[
    ("MessageReturn", "s_sendmsg_rtn_*"),
    ("Message", "s_sendmsg s_sendmsghalt"),
    ("BarrierIsFirst", "s_barrier_signal_isfirst s_barrier_leave"),
    ("ScalarLoad", "s_get_barrier_state s_mem*time s_get_waveid_in_workgroup"),
    ("AsyncLoad", "*_load_async_to_lds_*"),
    ("AsyncStore", "*_store_async_from_lds_*"),
    ("AsyncBarrier", "ds_atomic_async_barrier_arrive_b64"),
    ("TensorLoad", "tensor_load_*"),
    ("TensorStore", "tensor_store_*"),
    ("Invalidate", "buffer_inv global_inv"),
    ("WriteBack", "buffer_wbl2 global_wb global_wbinv"),
    ("UncountedInvalidate", "buffer_*inv*"),
    ("Prefetch", "flat_prefetch_* global_prefetch_*"),
    ("LdsDmaStore", "buffer_store_lds_*"),
    ("LdsDma", "*_load_lds_*"),
    ("Bvh", "image_bvh*"),
    ("Sample", "image_sample* image_gather* image_get_lod image_msaa_load"),
];

const ADDRESS_PARTS: &[(&str, &str)] = &[
    ("Offset", "*_o *_o_*"),
    ("Bias", "*_b *_b_*"),
    ("DepthReference", "*_c *_c_*"),
    ("Gradients", "*_d *_d_* *_cd *_cd_*"),
    ("ShortGradients", "*_g16"),
    ("Coordinates", "*_sample* *_gather* *_load* *_store* *_atomic_* *_get_lod"),
    ("Ray", "*_intersect_ray"),
    ("LongNode", "*_bvh64_*"),
    ("OneInstance", "*_bvh8_*"),
    ("TwoInstances", "*_bvh_dual_*"),
    ("Level", "*_l *_l_* *_cl *_cl_* *_mip* *_resinfo"),
];

/// A form with no slots yet.
pub fn classify(sample: &Sample, findings: &Findings) -> Form {
    let descriptor = sample.descriptor;
    let (name, suffix) = split_suffix(sample.mnemonic);
    let suffix = if descriptor.has(Flag::Sdwa) { "Sdwa" } else { suffix };
    let suffix = if sample.needs_long_suffix { "E64" } else { suffix };
    let named =
        |table: &[(&'static str, &str)]| table.iter().find(|row| matches(name, row.1)).map(|row| row.0);
    let (encoding, unit) = encoding(sample);
    let unit = named(UNITS).unwrap_or(unit);
    let mut classes = BTreeSet::from([unit]);
    classes.extend(CLASSES.iter().filter(|row| matches(name, row.1)).map(|row| row.0));
    let flagged = [
        (Flag::Transcendental, "Transcendental"),
        (Flag::Dot, "Dot"),
        (Flag::Dpp, "Dpp"),
        (Flag::Sdwa, "Sdwa"),
        (Flag::Gather, "Gather"),
    ];
    classes.extend(flagged.iter().filter(|row| descriptor.has(row.0)).map(|row| row.1));
    if let Some(half) = sample.half {
        classes.extend(["Dual", if half == Half::First { "DualFirst" } else { "DualSecond" }]);
        classes.remove("Dot");
        classes.extend(name.contains("dot").then_some("Dot"));
    }
    if !matches!(unit, "Salu" | "Valu" | "Export") {
        classes.extend(ACCESSES.iter().find(|row| matches(name, row.1)).and_then(|row| row.0));
    }
    if classes.contains("Atomic") && (descriptor.results > 0 || descriptor.has(Flag::AtomicWithResult)) {
        classes.insert("Returns");
    }
    let traits = Traits {
        size: descriptor.size,
        encoding,
        suffix,
        flow: named(FLOWS).unwrap_or("Next"),
        event: named(EVENTS).or_else(|| event(unit, &classes, findings)),
        reads: implicit(&descriptor.reads),
        writes: implicit(&descriptor.writes),
        bytes: if ["Load", "Store", "Atomic"].iter().any(|kind| classes.contains(kind)) {
            bytes(name)
        } else {
            0
        },
        passes: if classes.contains("Mfma") { descriptor.occupancy } else { 0 },
        address: ADDRESS_PARTS
            .iter()
            .filter(|row| unit == "Image" && matches(name, row.1))
            .map(|row| row.0)
            .collect(),
        allowed: findings.allowed.clone(),
        required: findings.required.clone(),
        classes,
    };
    let is_extended = descriptor.has(Flag::Dpp) || descriptor.has(Flag::Sdwa);
    Form { name: name.into(), is_extended, traits, slots: Vec::new() }
}

fn encoding(sample: &Sample) -> (&'static str, &'static str) {
    let descriptor: &Descriptor = sample.descriptor;
    let sources = sample.places.iter().filter(|place| place.operand.is_some()).count();
    match ENCODINGS.iter().find(|row| descriptor.has(row.0)) {
        _ if sample.half.is_some() => ("Vopd", "Valu"),
        _ if matches(sample.name(), "image_* tensor_*") => ("Image", "Image"),
        _ if matches(sample.name(), "v_*mfma* v_accvgpr_read* v_accvgpr_write*") => ("Vop3p", "Valu"),
        Some(&(_, encoding, unit)) => (encoding, unit),
        None if descriptor.has(Flag::Salu) => ("Sopp", "Salu"),
        None if sample.mnemonic.starts_with("v_cmp") => ("Vopc", "Valu"),
        None => (if sources > 2 { "Vop2" } else { "Vop1" }, "Valu"),
    }
}

fn event(unit: &str, classes: &BTreeSet<&str>, findings: &Findings) -> Option<&'static str> {
    let has_result = classes.contains("Load") || classes.contains("Returns");
    Some(match (unit, has_result) {
        ("Salu" | "Valu", _) => return None,
        ("Export", _) => "Export",
        ("LdsParameter", _) => "LdsParameter",
        ("Ds", _) if classes.contains("AlwaysGds") => "Gds",
        ("Ds", _) => "Lds",
        ("Smem", true) => "ScalarLoad",
        ("Smem", false) => "ScalarStore",
        _ if findings.required.contains("lds") => "LdsDma",
        ("Flat", true) => "FlatLoad",
        ("Flat", false) => "FlatStore",
        ("Scratch", false) => "ScratchStore",
        (_, true) => "VectorLoad",
        (_, false) => "VectorStore",
    })
}

fn implicit(registers: &str) -> BTreeSet<&'static str> {
    let known = [("VCC", "Vcc"), ("EXEC", "Exec"), ("M0", "M0"), ("SCC", "Scc"), ("FLAT_SCR", "FlatScratch")];
    known.iter().filter(|row| registers.contains(row.0)).map(|row| row.1).collect()
}

/// The bytes that each lane moves at each address.
fn bytes(name: &str) -> u8 {
    let size = |part: &str| {
        Some(match part {
            "byte" | "ubyte" | "sbyte" => 1,
            "short" | "ushort" | "sshort" => 2,
            "dword" | "pk" => 4,
            "x2" => 8,
            _ => match part.strip_prefix("dwordx") {
                Some(count) => count.parse::<u8>().ok()? * 4,
                None => (part.strip_prefix(['b', 'u', 'i', 'f'])?.parse::<u16>().ok()? / 8) as u8,
            },
        })
    };
    let plain_atomic = if matches(name, "*_atomic_*") { 4 } else { 0 };
    if matches(name, "image_* *_format_* ds_bvh_*") {
        0
    } else {
        name.split('_').find_map(size).unwrap_or(plain_atomic)
    }
}
