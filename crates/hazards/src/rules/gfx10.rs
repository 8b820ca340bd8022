//! The hazards of gfx10. Those whose mitigation is no `s_nop` come first.

use enumset::{EnumSet, enum_set};
use wavefence_isa::{Counter, Feature, Modifier, Target};

use super::{Row, overlap, reads, reads_scalar, writes_scalar};
use crate::classify::Kind::*;
use crate::search::{Pair, Side};
use crate::{AluField, Mitigation, Rule};

pub(super) static ROWS: &[Row] = &[
    Row { is_pedantic: true, ..SCALAR_OVERWRITE },
    // An access that has finished has read its sources.
    scalar_overwrite_until(enum_set!(Counter::Vm)),
    scalar_overwrite_until(enum_set!(Counter::Vs)),
    scalar_overwrite_until(enum_set!(Counter::Lgkm)),
    Row {
        applies_to: |target| target.has(Feature::SmemToVectorWriteHazard),
        producer: enum_set!(Smem),
        consumer: enum_set!(ValuWritesScalar),
        dependence: overlap(reads, writes_scalar),
        expired_by: enum_set!(FreesScalarSources),
        mitigation: Mitigation::ScalarMove,
        ..Row::until_expired(Rule::SmemToVectorWrite)
    },
    Row { distance_for: Some(|pair| is_scalar_read(pair.producer).into()), ..EXEC_OVERWRITE },
    Row {
        distance_for: Some(|pair| {
            (!is_scalar_read(pair.producer) && !pair.producer.kinds.contains(Valu)).into()
        }),
        rule: Rule::VcmpxExecWarAccess,
        ..EXEC_OVERWRITE
    },
    Row {
        applies_to: |target| target.has(Feature::LdsBranchVmemWarHazard),
        producer: enum_set!(Vmem | Ds),
        consumer: enum_set!(Vmem | Ds),
        distance_for: Some(|pair| {
            let is_lds = |side: Side| !side.kinds.is_disjoint(Ds | LdsCopy);
            (is_lds(pair.producer) != is_lds(pair.consumer) && pair.count_between(Branch) > 0).into()
        }),
        expired_by: enum_set!(Vmem | Ds | DrainsStores),
        mitigation: Mitigation::StoreWait,
        ..Row::until_expired(Rule::LdsBranchVmemWar)
    },
    Row {
        applies_to: |target| target.has(Feature::NsaToVmemBug),
        producer: enum_set!(NsaImage),
        consumer: enum_set!(Buffer),
        distance_for: Some(|pair| {
            let is_odd = pair.consumer.inst.modifiers.get(Modifier::Offset).is_some_and(|it| it & 6 != 0);
            (is_odd && is_long(pair.producer, pair)).into()
        }),
        ..Row::new(Rule::NsaToVmem)
    },
    Row {
        applies_to: Target::has_denorm_mode_hazard,
        producer: enum_set!(FloatAtomic),
        consumer: enum_set!(DenormMode),
        distance: 3,
        expired_by: enum_set!(Valu | Wait),
        ..Row::new(Rule::FpAtomicDenormMode)
    },
    Row {
        producer: enum_set!(SaluWritesExec),
        consumer: enum_set!(NsaImage),
        distance_for: Some(|pair| is_long(pair.consumer, pair).into()),
        ..Row::new(Rule::ExecNsa)
    },
    Row {
        applies_to: |target| target.has(Feature::NsaToVmemBug),
        producer: enum_set!(LaneAccess),
        consumer: enum_set!(NsaImage),
        distance_for: Some(|pair| (!pair.producer.kinds.contains(ValuWritesScalar)).into()),
        ..Row::new(Rule::WritelaneNsa)
    },
];

const SCALAR_OVERWRITE: Row = Row {
    applies_to: |target| target.has(Feature::VmemToScalarWriteHazard),
    producer: enum_set!(Vmem | Ds),
    consumer: enum_set!(WritesScalar | Smem),
    dependence: overlap(reads_scalar, |it| writes_scalar(it) && it.role.is_some()),
    distance_for: Some(|pair| (!pair.consumer.kinds.contains(Valu)).into()),
    expired_by: enum_set!(Valu | FreesVectorSources),
    mitigation: Mitigation::AluWait(enum_set!(AluField::VmVsrc)),
    ..Row::until_expired(Rule::VmemToScalarWrite)
};

const fn scalar_overwrite_until(expired_by_waits: EnumSet<Counter>) -> Row {
    Row {
        expired_by_waits,
        distance_for: Some(|pair| (!pair.consumer.kinds.contains(Valu) && pair.is_producer_counted()).into()),
        ..SCALAR_OVERWRITE
    }
}

const EXEC_OVERWRITE: Row = Row {
    applies_to: |target| target.has(Feature::VcmpxExecWarHazard),
    producer: enum_set!(ReadsExec),
    consumer: enum_set!(ValuWritesExec),
    expired_by: enum_set!(ValuWritesScalar | DrainsSaluWrites),
    mitigation: Mitigation::AluWait(enum_set!(AluField::SaSdst)),
    ..Row::until_expired(Rule::VcmpxExecWar)
};

fn is_scalar_read(side: Side) -> bool {
    side.kinds.contains(Salu) && !side.kinds.contains(Branch)
}

fn is_long(image: Side, pair: &Pair) -> bool {
    image.inst.form.size(image.inst.operands, pair.target) >= 16
}
