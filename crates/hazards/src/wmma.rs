//! How long a WMMA runs, and how it is counted.

use wavefence_isa::{Class, Feature, Form, Modifier, Target};
use wavefence_machine::Instruction;

/// Those with inputs of 32 or 64 bits run on the ordinary unit, and `v_wmma_ld_scale` computes nothing.
pub fn is_on_matrix_core(form: Form) -> bool {
    let name = || form.opcode().name();
    form.is(Class::Wmma) && !["_f32", "_f64", "_b32", "_b64"].iter().any(|end| name().ends_with(end))
}

pub fn runs_alongside(target: &Target) -> bool {
    target.has(Feature::WmmaCoexecutionHazards)
}

pub fn is_slow(target: &Target) -> bool {
    target.has(Feature::Gfx125xLowestRateWmma)
}

/// Whether it finishes after all earlier arithmetic, and before later plain arithmetic. One with an
/// accumulator of 32 bits does.
pub fn finishes_in_order(form: Form, target: &Target) -> bool {
    let accumulator = || form.opcode().name().split('_').skip(2).find(|part| !part.starts_with("scale"));
    runs_alongside(target) && is_on_matrix_core(form) && accumulator().is_some_and(|it| it.ends_with("32"))
}

/// A scaled WMMA is encoded as two instructions, and va_vdst counts both.
pub fn counts_twice(form: Form, target: &Target) -> bool {
    target.has(Feature::Vop3px2IncrementsVaVdstTwice)
        && is_on_matrix_core(form)
        && form.opcode().name().contains("_scale")
}

/// How many vector instructions run alongside it.
pub fn overlap(inst: &Instruction, target: &Target) -> u8 {
    if !runs_alongside(target) || !is_on_matrix_core(inst.form) {
        return 0;
    }
    let name = inst.form.opcode().name();
    let is_sparse = name.starts_with("v_swmmac");
    // The formats 0 and 1 have 8 bits, 2 and 3 have 6, and 4 has 4.
    let format = |matrix| inst.modifiers.get(matrix).unwrap_or(0);
    let widest = (inst.form.is(Class::MixedFormats))
        .then(|| format(Modifier::MatrixAFmt).min(format(Modifier::MatrixBFmt)));
    let is_integer = name.contains("_iu");
    let is_short = widest == Some(4) || (name.contains("x64_") && name.ends_with('8') && !is_integer);
    if is_slow(target) {
        let is_long = is_integer || (name.contains("x128_") && !is_sparse && !is_short);
        return if is_long { 16 } else { 8 };
    }
    let is_strict = target.has(Feature::Gfx1250Strict);
    match (is_sparse, is_integer) {
        (true, false) => 2,
        (true, true) => 4,
        (false, true) => 8,
        (false, false) if is_strict && widest.is_some_and(|format| format <= 1) => 8,
        (false, false) if is_short && !is_strict => 1,
        (false, false) => 4,
    }
}
