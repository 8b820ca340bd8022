//! How long a WMMA runs, and how it is counted.

use wavefence_isa::{Feature, Form, Modifier, Target, Wmma, WmmaInput};
use wavefence_machine::Instruction;

fn on_matrix_core(form: Form) -> Option<Wmma> {
    form.opcode().wmma().filter(|wmma| wmma.is_on_matrix_core())
}

pub fn is_on_matrix_core(form: Form) -> bool {
    on_matrix_core(form).is_some()
}

pub(crate) fn coexecutes(target: &Target) -> bool {
    target.has(Feature::WmmaCoexecutionHazards)
}

pub(crate) fn is_slow(target: &Target) -> bool {
    target.has(Feature::Gfx125xLowestRateWmma)
}

/// Whether it finishes after all earlier arithmetic, and before later plain arithmetic.
pub fn finishes_in_order(form: Form, target: &Target) -> bool {
    coexecutes(target) && on_matrix_core(form).is_some_and(|wmma| wmma.accumulator_bits == 32)
}

/// A scaled WMMA is encoded as two instructions, and va_vdst counts both.
pub fn counts_twice(form: Form, target: &Target) -> bool {
    target.has(Feature::Vop3px2IncrementsVaVdstTwice)
        && on_matrix_core(form).is_some_and(|wmma| wmma.is_scaled)
}

/// How many vector instructions run alongside it.
pub(crate) fn coexecution_slots(inst: &Instruction, target: &Target) -> u8 {
    let Some(Wmma { depth, input, is_sparse, .. }) = on_matrix_core(inst.form).filter(|_| coexecutes(target))
    else {
        return 0;
    };
    // The formats 0 and 1 have 8 bits, 2 and 3 have 6, and 4 has 4.
    let format = |matrix| inst.modifiers.get(matrix).unwrap_or(0);
    let widest =
        (input == WmmaInput::Mixed).then(|| format(Modifier::MatrixAFmt).min(format(Modifier::MatrixBFmt)));
    let is_integer = input == WmmaInput::Integer;
    let is_short = widest == Some(4) || (depth == 64 && input == WmmaInput::Float8);
    if is_slow(target) {
        let is_long = is_integer || (depth == 128 && !is_sparse && !is_short);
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
