//! The hazard classes of each mnemonic, and the shape of each WMMA.

use std::fmt::Write;

use anyhow::{Context, Result, bail};

/// The variants of `HazardClass` that a mnemonic has.
fn classes(name: &str) -> Vec<&'static str> {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_mfma = has(&["v_mfma", "v_smfmac"]);
    let is_float = has(&["_f16", "_bf16", "_f32", "_f64", "_fmin", "_fmax", "_fcmpswap", "_flt"]);
    let classes = [
        ("DoubleMfma", has(&["mfma_f64"])),
        ("SingleMfma", is_mfma && name.ends_with("_f32")),
        ("AccumulatorRead", has(&["v_accvgpr_read"])),
        ("AccumulatorWrite", has(&["v_accvgpr_write"])),
        ("DoubleFma", has(&["v_fma_f64", "v_fmac_f64"])),
        ("DoubleOnPlainUnit", has(&["v_cvt_f64", "v_fmac_f64"])),
        ("DivideFma", has(&["v_div_fmas"])),
        ("Permlane", has(&["v_permlane"])),
        ("PackedLookup", has(&["v_perm_pk16"])),
        ("LaneAccess", has(&["v_readlane", "v_readfirstlane", "v_writelane"])),
        ("ShiftsResult", has(&["v_cvt_scalef32_sr_pk_fp4"])),
        ("MixHigh", has(&["mixhi"])),
        ("SelectsResultByte", has(&["_sr_fp8_", "_sr_bf8_", "_pk_fp4_"])),
        ("ReadsM0Early", has(&["s_movrel", "_addtid_b32", "s_sendmsg", "s_ttracedata"])),
        ("BypassesScalarAlu", has(&["s_setvskip", "s_version"])),
        ("FloatAtomic", has(&["atomic"]) && is_float),
        ("AsyncBarrier", has(&["async_barrier_arrive"])),
        ("HighHalf", has(&["d16"]) && has(&["_hi"])),
        ("NarrowStore", name.ends_with("store_b8") || name.ends_with("store_b16")),
    ];
    classes.into_iter().filter_map(|(class, holds)| holds.then_some(class)).collect()
}

/// The `Wmma` of a mnemonic such as `v_wmma_scale_f32_16x16x128_f8f6f4`, as Rust.
fn wmma(name: &str) -> Result<Option<String>> {
    let (is_sparse, rest) = match name.split('_').collect::<Vec<_>>()[..] {
        ["v", "wmma", "ld", ..] => return Ok(None),
        ["v", unit @ ("wmma" | "swmmac"), ref rest @ ..] => (unit == "swmmac", rest.to_vec()),
        _ => return Ok(None),
    };
    let is_scaled = rest.first().is_some_and(|part| part.starts_with("scale"));
    let [accumulator, shape, input, ..] = rest[usize::from(is_scaled)..] else {
        bail!("{name} has no shape")
    };
    let depth = shape.rsplit('x').next().and_then(|depth| depth.parse::<u8>().ok());
    let depth = depth.with_context(|| format!("{name} has no depth"))?;
    let bits = accumulator.trim_start_matches("bf16f").trim_start_matches(char::is_alphabetic);
    let input = match input {
        "iu4" | "iu8" => "Integer",
        "f4" => "Float4",
        "f8f6f4" => "Mixed",
        "fp8" | "bf8" => "Float8",
        "f16" | "bf16" => "Float16",
        "f32" => "Float32",
        "f64" => "Float64",
        _ => bail!("{name} has an unknown type of input"),
    };
    Ok(Some(format!(
        "Wmma {{ depth: {depth}, input: {input}, accumulator_bits: {bits}, is_sparse: {is_sparse}, \
         is_scaled: {is_scaled} }}"
    )))
}

pub fn generate(mnemonics: &[&str]) -> Result<String> {
    let (mut profiles, mut indices) = (Vec::<String>::new(), Vec::new());
    for name in mnemonics {
        let wmma = wmma(name)?.map_or("None".into(), |wmma| format!("Some({wmma})"));
        let profile =
            format!("Profile {{ classes: enum_set!({}), wmma: {wmma} }}", classes(name).join(" | "));
        let index = profiles.iter().position(|known| *known == profile).unwrap_or_else(|| {
            profiles.push(profile);
            profiles.len() - 1
        });
        indices.push(format!("{},", u8::try_from(index)?));
    }
    let mut text = format!("static PROFILE_OF: [u8; {}] = [\n", indices.len());
    indices.chunks(32).try_for_each(|line| writeln!(text, "    {}", line.join(" ")))?;
    writeln!(text, "];\n\nstatic PROFILES: [Profile; {}] = [", profiles.len())?;
    profiles.iter().try_for_each(|profile| writeln!(text, "    {profile},"))?;
    Ok(text + "];\n")
}
