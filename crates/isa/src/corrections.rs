//! What LLVM's assembler does not know about names. Corrections to operands and events are applied
//! when the table is generated, and live in `xtask/src/isa/corrections.rs`.

/// Names of one operation that no assembler links by an alias. They serve only to suggest the
/// target's spelling.
pub(crate) const RENAMED_WITHOUT_ALIAS: &[&[&str]] = &[
    // gfx11 also swapped the two data operands, so an alias would change the meaning.
    &["ds_cmpst_b32", "ds_cmpstore_b32"],
    &["ds_cmpst_b64", "ds_cmpstore_b64"],
    &["ds_cmpst_f32", "ds_cmpstore_f32"],
    &["ds_cmpst_f64", "ds_cmpstore_f64"],
    &["ds_cmpst_rtn_b32", "ds_cmpstore_rtn_b32"],
    &["ds_cmpst_rtn_b64", "ds_cmpstore_rtn_b64"],
    &["ds_cmpst_rtn_f32", "ds_cmpstore_rtn_f32"],
    &["ds_cmpst_rtn_f64", "ds_cmpstore_rtn_f64"],
    // The additions with a carry changed their names in gfx8, gfx9 and gfx10.
    &["v_add_co_u32", "v_add_i32", "v_add_u32"],
    &["v_sub_co_u32", "v_sub_i32", "v_sub_u32"],
    &["v_subrev_co_u32", "v_subrev_i32", "v_subrev_u32"],
    &["v_addc_u32", "v_addc_co_u32", "v_add_co_ci_u32"],
    &["v_subb_u32", "v_subb_co_u32", "v_sub_co_ci_u32"],
    &["v_subbrev_u32", "v_subbrev_co_u32", "v_subrev_co_ci_u32"],
    &["v_add_u16", "v_add_nc_u16"],
    &["v_sub_u16", "v_sub_nc_u16"],
    &["v_add_i16", "v_add_nc_i16"],
    &["v_sub_i16", "v_sub_nc_i16"],
];
