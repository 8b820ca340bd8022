//! The rows of the table for MFMA, WMMA and dot products.
//!
//! A matrix instruction works for several *passes*, and nothing waits for it. Most distances are
//! its passes and a little more.

use enumset::enum_set;
use wavefence_isa::{Feature, Target};

use crate::kinds::{ACCUMULATOR, Kind::*};
use crate::table::{Clock, ROW, Row, Support, from_gfx942, link, result_to};
use crate::table::{reads, reads_vector, writes, writes_vector};
use crate::{Erratum, wmma};
use crate::{Mitigation, Pair, Side};
use wavefence_machine::registers::Use;

fn is_gfx908(target: &Target) -> bool {
    target.has(Feature::MaiInsts) && !from_gfx90a(target)
}

fn from_gfx90a(target: &Target) -> bool {
    target.has(Feature::Gfx90aInsts)
}

fn is_accumulator(it: &Use) -> bool {
    it.slot == ACCUMULATOR
}

/// A factor, or the index of a sparse instruction.
fn is_input(it: &Use) -> bool {
    reads_vector(it) && !is_accumulator(it)
}

/// The same for a WMMA, whose later operands are scales.
fn is_factor(it: &Use) -> bool {
    is_input(it) && it.slot <= 3
}

const LATE_RESULT: &str = "nothing waits for the result of a matrix instruction";
const LATE_ACCUMULATOR: &str = "a matrix instruction is still reading its accumulator";
const EARLY_READ: &str = "a matrix instruction gets no forwarded result";
const OVERLAPS: &str = "a matrix instruction runs alongside later arithmetic, so they may share no result";

pub(super) static ROWS: &[Row] = &[
    Row {
        first: enum_set!(Wmma),
        second: enum_set!(Wmma),
        link: result_to(is_factor),
        most: 17,
        states: Some(|pair| {
            let shares_core = wmma::is_on_matrix_core(pair.second.inst.form);
            1 + u8::from(shares_core) * wmma::overlap(&pair.first.inst, pair.target)
        }),
        clock: Clock::Only(Valu),
        mitigation: Mitigation::VectorNops(0),
        why: "a WMMA forwards its result only to the accumulator of the next one",
        erratum: Some(|pair| slow_wmma(pair).filter(|_| wmma::is_on_matrix_core(pair.second.inst.form))),
        ..ROW
    },
    Row { link: result_to(|it| it.units.is_vector()), ..WMMA_OVERLAP },
    Row { link: link(is_factor, writes_vector), ..WMMA_OVERLAP },
    Row { link: result_to(|it| it.units.is_vector()), ..SLOW_WMMA_OVERLAP },
    Row { link: link(is_factor, writes_vector), ..SLOW_WMMA_OVERLAP },
    Row {
        on: |target| target.has(Feature::MaiInsts),
        first: enum_set!(ValuWritesExec),
        second: enum_set!(Mfma | AccumulatorWrite),
        most: 4,
        states: Some(|pair| 4 * u8::from(pair.second.kinds.contains(Mfma) || is_gfx908(pair.target))),
        why: "a matrix instruction does not wait for EXEC from vector arithmetic",
        ..ROW
    },
    // gfx908, where only the matrix unit reaches the AGPRs.
    Row {
        on: is_gfx908,
        first: enum_set!(Valu),
        second: enum_set!(Mfma | AccumulatorWrite),
        link: result_to(|it| reads(it) && it.units.is_vgpr()),
        most: 2,
        why: EARLY_READ,
        ..ROW
    },
    Row {
        on: is_gfx908,
        first: enum_set!(Mfma),
        second: enum_set!(Mfma | AccumulatorRead | AccumulatorWrite),
        link: result_to(|it| it.units.is_vector()),
        most: 18,
        states: Some(|Pair { first, second, .. }| match second.link {
            _ if second.kinds.contains(AccumulatorRead) => first.passes() + 2,
            _ if second.kinds.contains(AccumulatorWrite) => first.passes() - 1,
            link if writes(&link) || link.units == first.link.units => 0,
            link if is_accumulator(&link) => 2,
            _ => 4,
        }),
        why: LATE_RESULT,
        ..ROW
    },
    Row {
        on: is_gfx908,
        first: enum_set!(AccumulatorWrite),
        second: enum_set!(Mfma | AccumulatorRead),
        link: result_to(reads),
        most: 3,
        states: Some(|pair| if is_accumulator(&pair.second.link) { 1 } else { 3 }),
        why: "nothing waits for the result of v_accvgpr_write",
        ..ROW
    },
    Row {
        on: is_gfx908,
        first: enum_set!(Mfma),
        second: enum_set!(AccumulatorWrite),
        link: link(is_accumulator, writes),
        most: 13,
        states: Some(|pair| pair.first.passes().saturating_sub(3)),
        why: LATE_ACCUMULATOR,
        ..ROW
    },
    Row {
        on: is_gfx908,
        first: enum_set!(AccumulatorRead),
        second: enum_set!(Vmem | Ds),
        link: result_to(reads),
        most: 2,
        why: "an access does not wait for the result of v_accvgpr_read",
        ..ROW
    },
    Row {
        on: is_gfx908,
        first: enum_set!(PlainValu),
        second: enum_set!(Vmem | Ds),
        link: result_to(reads),
        most: 2,
        states: Some(|pair| {
            2 * u8::from(pair.count_between(AccumulatorRead) + pair.count_between(AccumulatorWrite) > 0)
        }),
        why: "a move to or from an AGPR in between hides from an access that its operand is not ready",
        ..ROW
    },
    // From gfx90a on.
    Row {
        on: from_gfx90a,
        first: enum_set!(PlainValu),
        second: enum_set!(Mfma),
        link: result_to(reads),
        most: 2,
        why: EARLY_READ,
        ..ROW
    },
    Row {
        on: from_gfx90a,
        first: enum_set!(Mfma),
        second: enum_set!(Mfma),
        link: result_to(is_accumulator),
        most: 18,
        states: Some(|pair| if pair.is_superseded() { 0 } else { until_accumulated(pair) }),
        why: "a matrix result is forwarded only to an accumulator of the same registers and kind",
        ..ROW
    },
    Row {
        on: from_gfx90a,
        support: Support::Unsettled,
        first: enum_set!(Mfma),
        second: enum_set!(Mfma),
        link: result_to(is_accumulator),
        most: 18,
        states: Some(|pair| {
            let Pair { first, second, .. } = pair;
            let changes = first.inst.form.opcode() != second.inst.form.opcode();
            let is_chain = first.link.units == second.link.units && !pair.is_superseded();
            if changes && is_chain { until_overlapped(pair) } else { 0 }
        }),
        why: "a result may not be forwarded to the accumulator of a different MFMA (llvm#218363, not merged)",
        ..ROW
    },
    Row { second: enum_set!(Mfma), link: result_to(is_input), ..MFMA_RESULT },
    Row {
        second: enum_set!(PlainValu | Vmem | Ds | Export),
        link: result_to(|it| it.units.is_vector()),
        ..MFMA_RESULT
    },
    Row {
        on: from_gfx90a,
        first: enum_set!(Mfma),
        second: enum_set!(PlainValu | Vmem | Ds),
        link: link(is_accumulator, writes_vector),
        most: 15,
        states: Some(|pair| if pair.first.is_on_matrix_core() { pair.first.passes() - 1 } else { 0 }),
        why: LATE_ACCUMULATOR,
        ..ROW
    },
    Row {
        on: from_gfx90a,
        first: enum_set!(DoubleMfma),
        second: enum_set!(DoubleFma),
        most: 2,
        why: "a 64-bit FMA needs the unit that a 64-bit MFMA has just entered",
        ..ROW
    },
    Row {
        on: |target| from_gfx90a(target) && !from_gfx942(target),
        first: enum_set!(Valu),
        second: enum_set!(Vmem | Ds),
        link: result_to(reads),
        most: 2,
        states: Some(|pair| 2 * u8::from(pair.count_between(DoubleMfma) > 0)),
        why: "a 64-bit MFMA in between hides from an access that its operand is not ready",
        ..ROW
    },
    Row { second: enum_set!(PlainValu), link: result_to(is_input), ..DOT_RESULT },
    Row { second: enum_set!(Vmem | Ds | Export), link: result_to(|it| it.units.is_vector()), ..DOT_RESULT },
    Row {
        second: enum_set!(PlainValu),
        link: result_to(|it| writes_vector(it) || is_accumulator(it)),
        states: Some(|pair| 3 * u8::from(pair.first.inst.form.opcode() != pair.second.inst.form.opcode())),
        ..DOT_RESULT
    },
];

const WMMA_OVERLAP: Row = Row {
    on: |target| wmma::runs_alongside(target) && !wmma::is_slow(target),
    first: enum_set!(Wmma),
    second: enum_set!(PlainValu),
    most: 8,
    states: Some(|pair| {
        u8::from(!pair.second.kinds.contains(Wmma)) * wmma::overlap(&pair.first.inst, pair.target)
    }),
    clock: Clock::Only(Valu),
    mitigation: Mitigation::VectorNops(0),
    why: OVERLAPS,
    erratum: Some(|pair| {
        pair.second
            .kinds
            .contains(Transcendental)
            .then_some(Erratum::TranscendentalAfterWmma)
            .or(slow_wmma(pair))
    }),
    ..ROW
};

const SLOW_WMMA_OVERLAP: Row = Row { on: wmma::is_slow, most: 16, ..WMMA_OVERLAP };

const MFMA_RESULT: Row = Row {
    on: from_gfx90a,
    first: enum_set!(Mfma),
    most: 20,
    states: Some(|pair| if pair.is_superseded() { 0 } else { until_written(pair) }),
    why: LATE_RESULT,
    ..ROW
};

const DOT_RESULT: Row = Row {
    on: from_gfx90a,
    first: enum_set!(Dot),
    most: 3,
    why: "a dot product forwards its result only to the accumulator of the same instruction",
    ..ROW
};

impl Side<'_> {
    fn passes(&self) -> u8 {
        self.inst.form.matrix_passes().unwrap_or(16) as u8
    }

    fn is_on_matrix_core(&self) -> bool {
        self.kinds.is_disjoint(DoubleMfma | SingleMfma)
    }

    /// Whether a 64-bit MFMA is the 4x4 one.
    fn is_small(&self) -> bool {
        self.passes() == 4
    }
}

impl Pair<'_> {
    /// Whether a later MFMA writes the register too, and has waited for the first.
    fn is_superseded(&self) -> bool {
        let steps = self.between.iter().map(|&id| self.steps[id]);
        steps
            .filter(|step| step.kinds.contains(Mfma))
            .any(|step| step.results.overlaps(self.second.link.units))
    }

    fn is_gfx950(&self) -> bool {
        self.target.has(Feature::Gfx950Insts)
    }
}

fn slow_wmma(pair: &Pair) -> Option<Erratum> {
    (wmma::is_slow(pair.target) && wmma::is_on_matrix_core(pair.first.inst.form)).then_some(Erratum::SlowWmma)
}

/// Until the first's result is in its registers.
fn until_written(pair: &Pair) -> u8 {
    let (first, second) = (pair.first, pair.second);
    if first.kinds.contains(DoubleMfma) {
        let is_read = reads(&second.link);
        return match (first.is_small(), is_read && !second.kinds.is_disjoint(Vmem | Ds | Export)) {
            (true, true) => 9,
            (true, false) => 6,
            (false, true) => 18,
            (false, false) if is_read && pair.is_gfx950() => 19,
            (false, false) => 11,
        };
    }
    if first.kinds.contains(SingleMfma) {
        return first.passes() + 2;
    }
    first.passes() + 3 + u8::from(pair.is_gfx950() && first.passes() != 2)
}

/// Until the first's result can be the second's accumulator.
fn until_accumulated(pair: &Pair) -> u8 {
    let (first, second) = (pair.first, pair.second);
    if first.link.units != second.link.units {
        return until_overlapped(pair);
    }
    let are_small_doubles = is_double(first) && is_double(second) && first.is_small() && second.is_small();
    if are_small_doubles { 4 } else { 2 * u8::from(from_gfx942(pair.target) && first.passes() == 2) }
}

fn is_double(side: Side) -> bool {
    side.kinds.contains(DoubleMfma)
}

/// The same, where the result is not forwarded.
fn until_overlapped(pair: &Pair) -> u8 {
    let (first, second, is_later) = (pair.first, pair.second, from_gfx942(pair.target));
    match (first.is_on_matrix_core(), second.is_on_matrix_core()) {
        (false, true) => 0,
        (false, false) if !is_double(first) => first.passes(),
        (false, false) if first.is_small() => 4,
        (false, false) => 9 + 8 * u8::from(pair.is_gfx950()),
        (true, _) if !is_later => first.passes() + u8::from(is_double(second)),
        (true, is_alike) => {
            first.passes() + 1 + u8::from(pair.is_gfx950() && (is_alike || first.passes() != 2))
        }
    }
}
