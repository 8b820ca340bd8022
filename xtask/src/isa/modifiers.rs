//! A valid use of each modifier, and the encodings on which to try it.

use super::descriptor::{Descriptor, Flag};

/// In the order that the assembler wants. Each is tried wherever a word before it says.
const USES: &[(&str, &str)] = &[
    ("typed", "format:2"),
    ("", "idxen offen addr64"),
    ("memory ds", "offset:0"),
    ("ds", "offset0:1 offset1:1 gds"),
    ("image", "dmask:0x1 dim:SQ_RSRC_IMG_1D unorm"),
    ("memory image", "glc sc0 slc nt dlc scc sc1 scale_offset th:TH_DEFAULT scope:SCOPE_SE nv"),
    ("", "lds"),
    ("image", "r128 a16 tfe lwe da d16"),
    ("", "done"),
    ("export", "compr vm"),
    ("", "row_en"),
    ("interp", "high"),
    ("bitop", "bitop3:1"),
    ("matrix", "index_key:0 matrix_a_fmt:MATRIX_FMT_FP8 matrix_b_fmt:MATRIX_FMT_FP8"),
    ("matrix", "matrix_a_scale:MATRIX_SCALE_ROW1 matrix_b_scale:MATRIX_SCALE_ROW1"),
    ("matrix", "matrix_a_scale_fmt:MATRIX_SCALE_FMT_E8 matrix_b_scale_fmt:MATRIX_SCALE_FMT_E8"),
    ("matrix", "matrix_a_reuse matrix_b_reuse"),
    ("long", "op_sel:[0]"),
    ("packed", "op_sel_hi:[1,1,1] neg_lo:[0] neg_hi:[0]"),
    ("matrix", "cbsz:0 abid:0 blgp:0 neg:[0]"),
    ("convert", "scale_sel:0 byte_sel:0"),
    ("long sdwa", "clamp mul:2 div:2"),
    ("sdwa", "dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:DWORD src1_sel:DWORD"),
    ("", "dpp8:"),
    (
        "dpp16",
        "quad_perm:[0,1,2,3] row_shl:1 row_shr:1 row_ror:1 wave_shl:1 wave_rol:1 wave_shr:1 wave_ror:1",
    ),
    ("dpp16", "row_mirror row_half_mirror row_bcast:15 row_newbcast:1 row_share:1 row_xmask:1"),
    ("dpp16", "row_mask:1 bank_mask:1"),
    ("dpp16 swap", "bound_ctrl:1"),
    ("dpp swap", "fi:1"),
    ("interp", "wait_exp:1 wait_vdst:1 wait_va_vdst:1 wait_vm_vsrc:1"),
];

static ALL: std::sync::LazyLock<Vec<(&str, &str)>> = std::sync::LazyLock::new(|| {
    USES.iter().flat_map(|&(places, uses)| uses.split(' ').map(move |text| (places, text))).collect()
});

pub fn name(text: &str) -> &str {
    text.split(':').next().unwrap_or(text)
}

pub fn rank(text: &str) -> Option<usize> {
    let wanted = name(text);
    ALL.iter().position(|(_, known)| known.starts_with(wanted) && name(known) == wanted)
}

/// Whether it is one of the lane patterns, of which a DPP instruction has exactly one.
pub fn is_lane_pattern(text: &str) -> bool {
    text.starts_with("quad_")
        || text.starts_with("wave_")
        || (text.starts_with("row_") && !matches!(name(text), "row_mask" | "row_en"))
}

pub fn worth_trying(descriptor: &Descriptor) -> impl Iterator<Item = &'static str> {
    let any = |flags: &[Flag]| flags.iter().any(|&flag| descriptor.has(flag));
    let named = |part| descriptor.text.contains(part);
    let is_matrix = named("mfma") || named("wmma");
    let applies = |place: &&str| match *place {
        "typed" => any(&[Flag::Mtbuf]),
        "memory" => any(&[Flag::Mubuf, Flag::Mtbuf, Flag::Flat, Flag::Smem]) || named("tensor_"),
        "ds" => any(&[Flag::Ds]),
        "image" => descriptor.is_image() || named("tensor_"),
        "export" => any(&[Flag::Export]),
        "interp" => named("v_interp") || any(&[Flag::LdsDirect]),
        "bitop" => named("bitop"),
        "matrix" => is_matrix,
        "long" => any(&[Flag::Vop3, Flag::Vop3p, Flag::Vinterp]) || is_matrix,
        "packed" => any(&[Flag::Vop3p]) || is_matrix,
        "convert" => named("v_cvt") || named("v_perm"),
        "sdwa" => any(&[Flag::Sdwa]),
        "dpp16" => any(&[Flag::Dpp]) && !named("dpp8:"),
        "swap" => named("v_permlane") && named("_swap_"),
        "dpp" => any(&[Flag::Dpp]),
        _ => false,
    };
    let places: Vec<_> = USES.iter().flat_map(|row| row.0.split(' ')).filter(applies).collect();
    ALL.iter().filter(move |row| row.0.split(' ').any(|place| places.contains(&place))).map(|row| row.1)
}
