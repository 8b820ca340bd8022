//! The rows of the table for faults of gfx10. Those whose cure is no `s_nop` come first.

use enumset::{EnumSet, enum_set};
use wavefence_isa::{Counter, Feature, Generation, Modifier};

use crate::kinds::Kind::*;
use crate::mitigation::AluField;
use crate::table::{ERRATUM, ROW, Row, Support, link, reads, reads_scalar, writes_scalar};
use crate::{Mitigation, Pair, Side};

pub(super) static ROWS: &[Row] = &[
    Row { support: Support::LlvmAlone, ..SCALAR_OVERWRITE },
    // An access that has finished has read its sources.
    scalar_overwrite_until(enum_set!(Counter::Vm)),
    scalar_overwrite_until(enum_set!(Counter::Vs)),
    scalar_overwrite_until(enum_set!(Counter::Lgkm)),
    Row {
        on: |target| target.has(Feature::SmemToVectorWriteHazard),
        first: enum_set!(Smem),
        second: enum_set!(ValuWritesScalar),
        link: link(reads, writes_scalar),
        ends: enum_set!(FreesScalarSources),
        mitigation: Mitigation::ScalarMove,
        why: "vector arithmetic can overwrite an SGPR that a scalar access has yet to read",
        ..ERRATUM
    },
    Row { states: Some(|pair| is_scalar_read(pair.first).into()), ..EXEC_OVERWRITE },
    Row {
        support: Support::Disputed,
        states: Some(|pair| (!is_scalar_read(pair.first) && !pair.first.kinds.contains(Valu)).into()),
        why: "LLVM waits between an access or a branch that reads EXEC and v_cmpx, though ACO does not",
        ..EXEC_OVERWRITE
    },
    Row {
        on: |target| target.has(Feature::LdsBranchVmemWarHazard),
        first: enum_set!(Vmem | Ds),
        second: enum_set!(Vmem | Ds),
        states: Some(|pair| {
            let is_lds = |side: Side| !side.kinds.is_disjoint(Ds | LdsCopy);
            (is_lds(pair.first) != is_lds(pair.second) && pair.count_between(Branch) > 0).into()
        }),
        ends: enum_set!(Vmem | Ds | DrainsStores),
        mitigation: Mitigation::StoreWait,
        why: "an LDS access and a vector access can pass one another across a branch",
        ..ERRATUM
    },
    Row {
        on: |target| target.has(Feature::NsaToVmemBug),
        first: enum_set!(ScatteredImage),
        second: enum_set!(Buffer),
        states: Some(|pair| {
            let is_odd = pair.second.inst.modifiers.get(Modifier::Offset).is_some_and(|it| it & 6 != 0);
            (is_odd && is_long(pair.first, pair)).into()
        }),
        why: "a buffer access with such an offset fails straight after a long image instruction",
        ..ROW
    },
    Row {
        on: |target| target.generation == Generation::Gfx10,
        first: enum_set!(FloatAtomic),
        second: enum_set!(DenormMode),
        most: 3,
        ends: enum_set!(Valu | Wait),
        why: "a floating-point atomic reads the denormal mode late",
        ..ROW
    },
    Row {
        support: Support::Unsettled,
        first: enum_set!(SaluWritesExec),
        second: enum_set!(ScatteredImage),
        states: Some(|pair| is_long(pair.second, pair).into()),
        why: "ACO pads between a write of EXEC and a long image instruction, against a hang, though LLVM does not",
        ..ROW
    },
    Row {
        on: |target| target.has(Feature::NsaToVmemBug),
        support: Support::Unsettled,
        first: enum_set!(LaneAccess),
        second: enum_set!(ScatteredImage),
        states: Some(|pair| (!pair.first.kinds.contains(ValuWritesScalar)).into()),
        why: "ACO pads between v_writelane and an image instruction with scattered addresses, though LLVM does not",
        ..ROW
    },
];

const SCALAR_OVERWRITE: Row = Row {
    on: |target| target.has(Feature::VmemToScalarWriteHazard),
    first: enum_set!(Vmem | Ds),
    second: enum_set!(WritesScalar | Smem),
    link: link(reads_scalar, |it| writes_scalar(it) && it.role.is_some()),
    states: Some(|pair| (!pair.second.kinds.contains(Valu)).into()),
    ends: enum_set!(Valu | FreesVectorSources),
    mitigation: Mitigation::AluWait(enum_set!(AluField::VmVsrc)),
    why: "a scalar write can overtake a vector or LDS access that has yet to read the register",
    ..ERRATUM
};

const fn scalar_overwrite_until(settled_on: EnumSet<Counter>) -> Row {
    Row {
        settled_on,
        states: Some(|pair| (!pair.second.kinds.contains(Valu) && pair.is_first_counted()).into()),
        ..SCALAR_OVERWRITE
    }
}

const EXEC_OVERWRITE: Row = Row {
    on: |target| target.has(Feature::VcmpxExecWarHazard),
    first: enum_set!(ReadsExec),
    second: enum_set!(ValuWritesExec),
    ends: enum_set!(ValuWritesScalar | DrainsSaluWrites),
    mitigation: Mitigation::AluWait(enum_set!(AluField::SaSdst)),
    why: "v_cmpx can overwrite EXEC before an earlier instruction has read it",
    ..ERRATUM
};

fn is_scalar_read(side: Side) -> bool {
    side.kinds.contains(Salu) && !side.kinds.contains(Branch)
}

fn is_long(image: Side, pair: &Pair) -> bool {
    image.inst.form.size(image.inst.operands, pair.target) >= 16
}
