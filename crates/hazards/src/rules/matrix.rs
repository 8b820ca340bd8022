//! The hazards of MFMA, WMMA and dot products.
//!
//! A matrix instruction works for several *passes*, and nothing waits for it. Most distances are
//! its passes and a little more.

use enumset::enum_set;
use wavefence_isa::{Feature, Target};
use wavefence_machine::registers::Use;

use super::{Row, Unit, is_vector, overlap, reads, reads_vector, result_to};
use super::{writes, writes_vector};
use crate::classify::{ACCUMULATOR, Kind::*};
use crate::search::{Pair, Side};
use crate::{Erratum, Mitigation, Rule, wmma};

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

pub(super) static ROWS: &[Row] = &[
    Row {
        producer: enum_set!(Wmma),
        consumer: enum_set!(Wmma),
        dependence: result_to(is_factor),
        distance: 17,
        distance_for: Some(|pair| {
            let shares_core = wmma::is_on_matrix_core(pair.consumer.inst.form);
            1 + u8::from(shares_core) * wmma::coexecution_slots(&pair.producer.inst, pair.target)
        }),
        unit: Unit::Instructions(Valu),
        mitigation: Mitigation::VectorNops(0),
        erratum: Some(|pair| slow_wmma(pair).filter(|_| wmma::is_on_matrix_core(pair.consumer.inst.form))),
        ..Row::new(Rule::WmmaResult)
    },
    Row { dependence: result_to(is_vector), ..WMMA_OVERLAP },
    Row { dependence: overlap(is_factor, writes_vector), ..WMMA_OVERLAP },
    Row { dependence: result_to(is_vector), ..SLOW_WMMA_OVERLAP },
    Row { dependence: overlap(is_factor, writes_vector), ..SLOW_WMMA_OVERLAP },
    Row {
        applies_to: |target| target.has(Feature::MaiInsts),
        producer: enum_set!(ValuWritesExec),
        consumer: enum_set!(Mfma | AccumulatorWrite),
        distance: 4,
        distance_for: Some(|pair| {
            4 * u8::from(pair.consumer.kinds.contains(Mfma) || pair.target.has_separate_agprs())
        }),
        ..Row::new(Rule::ValuExecMfma)
    },
    // With AGPRs that only the matrix unit reaches.
    Row {
        applies_to: Target::has_separate_agprs,
        producer: enum_set!(Valu),
        consumer: enum_set!(Mfma | AccumulatorWrite),
        dependence: result_to(|it| reads(it) && it.units.is_vgpr()),
        distance: 2,
        ..Row::new(Rule::ValuVgprMfma)
    },
    Row {
        applies_to: Target::has_separate_agprs,
        producer: enum_set!(Mfma),
        consumer: enum_set!(Mfma | AccumulatorRead | AccumulatorWrite),
        dependence: result_to(is_vector),
        distance: 18,
        distance_for: Some(|Pair { producer, consumer, .. }| match consumer.operand {
            _ if consumer.kinds.contains(AccumulatorRead) => producer.passes() + 2,
            _ if consumer.kinds.contains(AccumulatorWrite) => producer.passes() - 1,
            operand if writes(&operand) || operand.units == producer.operand.units => 0,
            operand if is_accumulator(&operand) => 2,
            _ => 4,
        }),
        ..Row::new(Rule::MfmaResult)
    },
    Row {
        applies_to: Target::has_separate_agprs,
        producer: enum_set!(AccumulatorWrite),
        consumer: enum_set!(Mfma | AccumulatorRead),
        dependence: result_to(reads),
        distance: 3,
        distance_for: Some(|pair| if is_accumulator(&pair.consumer.operand) { 1 } else { 3 }),
        ..Row::new(Rule::AccvgprWriteResult)
    },
    Row {
        applies_to: Target::has_separate_agprs,
        producer: enum_set!(Mfma),
        consumer: enum_set!(AccumulatorWrite),
        dependence: overlap(is_accumulator, writes),
        distance: 13,
        distance_for: Some(|pair| pair.producer.passes().saturating_sub(3)),
        ..Row::new(Rule::MfmaAccumulatorWar)
    },
    Row {
        applies_to: Target::has_separate_agprs,
        producer: enum_set!(AccumulatorRead),
        consumer: enum_set!(Vmem | Ds),
        dependence: result_to(reads),
        distance: 2,
        ..Row::new(Rule::AccvgprReadMemory)
    },
    Row {
        applies_to: Target::has_separate_agprs,
        producer: enum_set!(ValuButMfma),
        consumer: enum_set!(Vmem | Ds),
        dependence: result_to(reads),
        distance: 2,
        distance_for: Some(|pair| {
            let moves = pair.count_between(AccumulatorRead) + pair.count_between(AccumulatorWrite);
            // The row before has the result of a move itself.
            2 * u8::from(moves > 0 && !pair.producer.kinds.contains(AccumulatorRead))
        }),
        ..Row::new(Rule::ValuAccvgprMemory)
    },
    // With one file of vector registers.
    Row {
        applies_to: Target::has_unified_vgprs,
        producer: enum_set!(ValuButMfma),
        consumer: enum_set!(Mfma),
        dependence: result_to(reads),
        distance: 2,
        ..Row::new(Rule::ValuVgprMfma)
    },
    Row {
        applies_to: Target::has_unified_vgprs,
        producer: enum_set!(Mfma),
        consumer: enum_set!(Mfma),
        dependence: result_to(is_accumulator),
        distance: 18,
        distance_for: Some(|pair| if pair.is_superseded() { 0 } else { until_accumulated(pair) }),
        ..Row::new(Rule::MfmaAccumulatorOverlap)
    },
    Row {
        applies_to: Target::has_unified_vgprs,
        producer: enum_set!(Mfma),
        consumer: enum_set!(Mfma),
        dependence: result_to(is_accumulator),
        distance: 18,
        distance_for: Some(|pair| {
            let Pair { producer, consumer, .. } = pair;
            let changes = producer.inst.form.opcode() != consumer.inst.form.opcode();
            let is_chain = producer.operand.units == consumer.operand.units && !pair.is_superseded();
            if changes && is_chain { until_overlapped(pair) } else { 0 }
        }),
        ..Row::new(Rule::MfmaAccumulatorChain)
    },
    Row { consumer: enum_set!(Mfma), dependence: result_to(is_input), ..MFMA_RESULT },
    Row {
        consumer: enum_set!(ValuButMfma | Vmem | Ds | Export),
        dependence: result_to(is_vector),
        ..MFMA_RESULT
    },
    Row {
        applies_to: Target::has_unified_vgprs,
        producer: enum_set!(Mfma),
        consumer: enum_set!(ValuButMfma | Vmem | Ds),
        dependence: overlap(is_accumulator, writes_vector),
        distance: 15,
        distance_for: Some(
            |pair| if pair.producer.is_on_matrix_core() { pair.producer.passes() - 1 } else { 0 },
        ),
        ..Row::new(Rule::MfmaAccumulatorWar)
    },
    Row {
        applies_to: Target::has_unified_vgprs,
        producer: enum_set!(DoubleMfma),
        consumer: enum_set!(DoubleFma),
        distance: 2,
        ..Row::new(Rule::DgemmFma64)
    },
    Row {
        applies_to: Target::has_dgemm_memory_hazard,
        producer: enum_set!(Valu),
        consumer: enum_set!(Vmem | Ds),
        dependence: result_to(reads),
        distance: 2,
        distance_for: Some(|pair| 2 * u8::from(pair.count_between(DoubleMfma) > 0)),
        ..Row::new(Rule::ValuDgemmMemory)
    },
    Row { consumer: enum_set!(ValuButMfma), dependence: result_to(is_input), ..DOT_RESULT },
    Row { consumer: enum_set!(Vmem | Ds | Export), dependence: result_to(is_vector), ..DOT_RESULT },
    Row {
        consumer: enum_set!(ValuButMfma),
        dependence: result_to(|it| writes_vector(it) || is_accumulator(it)),
        distance_for: Some(|pair| {
            3 * u8::from(pair.producer.inst.form.opcode() != pair.consumer.inst.form.opcode())
        }),
        ..DOT_RESULT
    },
];

const WMMA_OVERLAP: Row = Row {
    applies_to: |target| wmma::coexecutes(target) && !wmma::is_slow(target),
    producer: enum_set!(Wmma),
    consumer: enum_set!(ValuButMfma),
    distance: 8,
    distance_for: Some(|pair| {
        u8::from(!pair.consumer.kinds.contains(Wmma))
            * wmma::coexecution_slots(&pair.producer.inst, pair.target)
    }),
    unit: Unit::Instructions(Valu),
    mitigation: Mitigation::VectorNops(0),
    erratum: Some(|pair| {
        pair.consumer
            .kinds
            .contains(Transcendental)
            .then_some(Erratum::TranscendentalAfterWmma)
            .or(slow_wmma(pair))
    }),
    ..Row::new(Rule::WmmaCoexecution)
};

const SLOW_WMMA_OVERLAP: Row = Row { applies_to: wmma::is_slow, distance: 16, ..WMMA_OVERLAP };

const MFMA_RESULT: Row = Row {
    applies_to: Target::has_unified_vgprs,
    producer: enum_set!(Mfma),
    distance: 20,
    distance_for: Some(|pair| if pair.is_superseded() { 0 } else { until_written(pair) }),
    ..Row::new(Rule::MfmaResult)
};

const DOT_RESULT: Row = Row {
    applies_to: Target::has_unified_vgprs,
    producer: enum_set!(Dot),
    distance: 3,
    ..Row::new(Rule::DotResult)
};

impl Side<'_> {
    fn passes(&self) -> u8 {
        crate::classify::passes(&self.inst)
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
    /// Whether a later MFMA writes the register too, and has waited for the producer.
    fn is_superseded(&self) -> bool {
        let infos = self.between.iter().map(|&id| self.infos[id]);
        infos
            .filter(|info| info.kinds.contains(Mfma))
            .any(|info| info.results.overlaps(self.consumer.operand.units))
    }
}

fn slow_wmma(pair: &Pair) -> Option<Erratum> {
    (wmma::is_slow(pair.target) && wmma::is_on_matrix_core(pair.producer.inst.form))
        .then_some(Erratum::SlowWmma)
}

/// Until the producer's result is in its registers.
fn until_written(pair: &Pair) -> u8 {
    let (producer, consumer) = (pair.producer, pair.consumer);
    if producer.kinds.contains(DoubleMfma) {
        let is_read = reads(&consumer.operand);
        return match (producer.is_small(), is_read && !consumer.kinds.is_disjoint(Vmem | Ds | Export)) {
            (true, true) => 9,
            (true, false) => 6,
            (false, true) => 18,
            (false, false) if is_read && pair.target.has_half_rate_dgemm() => 19,
            (false, false) => 11,
        };
    }
    if producer.kinds.contains(SingleMfma) {
        return producer.passes() + 2;
    }
    producer.passes() + 3 + u8::from(pair.target.has_deep_matrix_pipeline() && producer.passes() != 2)
}

/// Until the producer's result can be the consumer's accumulator.
fn until_accumulated(pair: &Pair) -> u8 {
    let (producer, consumer) = (pair.producer, pair.consumer);
    if producer.operand.units != consumer.operand.units {
        return until_overlapped(pair);
    }
    let are_small_doubles =
        is_double(producer) && is_double(consumer) && producer.is_small() && consumer.is_small();
    if are_small_doubles {
        4
    } else {
        2 * u8::from(pair.target.forwards_accumulators_late() && producer.passes() == 2)
    }
}

fn is_double(side: Side) -> bool {
    side.kinds.contains(DoubleMfma)
}

/// The same, where the result is not forwarded.
fn until_overlapped(pair: &Pair) -> u8 {
    let (producer, consumer, is_late) =
        (pair.producer, pair.consumer, pair.target.forwards_accumulators_late());
    match (producer.is_on_matrix_core(), consumer.is_on_matrix_core()) {
        (false, true) => 0,
        (false, false) if !is_double(producer) => producer.passes(),
        (false, false) if producer.is_small() => 4,
        (false, false) => 9 + 8 * u8::from(pair.target.has_half_rate_dgemm()),
        (true, _) if !is_late => producer.passes() + u8::from(is_double(consumer)),
        (true, is_alike) => {
            producer.passes()
                + 1
                + u8::from(pair.target.has_deep_matrix_pipeline() && (is_alike || producer.passes() != 2))
        }
    }
}
