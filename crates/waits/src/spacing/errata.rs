//! The rows of the table for faults of gfx10 and later, which distance alone does not cure.

use enumset::{EnumSet, enum_set};
use wavefence_isa::{Feature, Generation, Modifier, RegFile, RegRange};

use super::cure::AluField;
use super::kinds::Kind::*;
use super::table::{Clock, ROW, Row, Support, from_gfx1250, is_vector, link, result_to};
use super::table::{reads, reads_scalar, reads_vector, writes, writes_scalar, writes_vector};
use super::{Cure, Pair, Side};
use crate::registers::{Units, Use};

/// A hazard that lasts until something ends it.
const ERRATUM: Row = Row { clock: Clock::Stopped, ..ROW };

pub(super) static ROWS: [Row; 17] = [
    Row {
        on: |target| target.has(Feature::RequiredExportPriority),
        first: enum_set!(Export),
        second: enum_set!(NotWait),
        states: Some(|pair| pair.second.kinds.is_disjoint(Export | Yields).into()),
        ends: enum_set!(NotWait),
        cure: Cure::Yield,
        why: "on this processor a wave must drop its priority until its exports have left",
        ..ERRATUM
    },
    Row {
        on: |target| !from_gfx1250(target),
        support: Support::Recent,
        first: enum_set!(NotWait),
        second: enum_set!(ReleasesVgprs),
        states: Some(|pair| (!pair.first.kinds.contains(Nop)).into()),
        ends: enum_set!(NotWait),
        cure: Cure::Nops(0),
        why: "LLVM 22 puts an s_nop before the message that releases the VGPRs, against a hazard",
        ..ERRATUM
    },
    Row {
        on: |target| target.generation == Generation::Gfx11 && target.wave_size() == 64,
        first: enum_set!(Valu),
        second: enum_set!(Valu),
        link: result_to(reads),
        most: 8,
        states: Some(partial_forwarding),
        clock: Clock::Only(Valu),
        ends: enum_set!(Vmem | Ds | Export | DrainsValu),
        cure: Cure::AluWait(enum_set!(AluField::VaVdst)),
        why: "two sources that were computed on either side of a change of EXEC are forwarded wrongly",
        ..ROW
    },
    Row {
        on: |target| target.has(Feature::VmemToScalarWriteHazard),
        first: enum_set!(Vmem | Ds),
        second: enum_set!(WritesScalar | Smem),
        link: link(reads_scalar, |it| writes_scalar(it) && it.role.is_some()),
        states: Some(|pair| (!pair.second.kinds.contains(Valu)).into()),
        ends: enum_set!(Valu | FreesVectorSources),
        cure: Cure::AluWait(enum_set!(AluField::VmVsrc)),
        why: "a scalar write can overtake a vector or LDS access that has yet to read the register",
        ..ERRATUM
    },
    Row {
        on: |target| target.has(Feature::VcmpxPermlaneHazard),
        first: enum_set!(ValuWritesExec),
        second: enum_set!(Permlane),
        ends: enum_set!(WorkingValu),
        cure: Cure::VectorMove(RegRange::new(RegFile::Vgpr, 0, 1)),
        why: "a permutation of lanes that is the next vector instruction after v_cmpx sees the old EXEC",
        ..ERRATUM
    },
    Row {
        on: |target| target.has(Feature::SmemToVectorWriteHazard),
        first: enum_set!(Smem),
        second: enum_set!(ValuWritesScalar),
        link: link(reads, writes_scalar),
        ends: enum_set!(FreesScalarSources),
        cure: Cure::ScalarMove,
        why: "vector arithmetic can overwrite an SGPR that a scalar access has yet to read",
        ..ERRATUM
    },
    Row {
        on: |target| target.has(Feature::VcmpxExecWarHazard),
        first: enum_set!(ReadsExec),
        second: enum_set!(ValuWritesExec),
        states: Some(|pair| (!pair.first.kinds.contains(Valu)).into()),
        ends: enum_set!(ValuWritesScalar | DrainsSaluWrites),
        cure: Cure::AluWait(enum_set!(AluField::SaSdst)),
        why: "v_cmpx can overwrite EXEC before an earlier instruction has read it",
        ..ERRATUM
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
        cure: Cure::StoreWait,
        why: "an LDS access and a vector access can pass one another across a branch",
        ..ERRATUM
    },
    Row {
        first: enum_set!(Valu),
        second: enum_set!(LdsParameter),
        link: link(is_vector, writes_vector),
        most: 15,
        states: Some(|pair| {
            let field = |modifier| pair.second.inst.modifiers.get(modifier);
            let allowed = field(Modifier::WaitVdst).or(field(Modifier::WaitVaVdst)).unwrap_or(0) as u8;
            // Transcendentals finish in their own order, so with one among them only 0 will do.
            let is_mixed =
                pair.first.kinds.contains(Transcendental) || pair.count_between(Transcendental) > 0;
            if is_mixed && allowed > 0 { 15 } else { allowed }
        }),
        clock: Clock::Only(Valu),
        ends: enum_set!(Vmem | Ds | Export | DrainsValu),
        cure: Cure::AluWait(enum_set!(AluField::VaVdst)),
        why: "a parameter load can overwrite a register that arithmetic is still using, and its own wait is too loose",
        ..ROW
    },
    Row {
        first: enum_set!(Vmem | Ds),
        second: enum_set!(LdsParameter),
        link: link(is_vector, writes_vector),
        states: Some(|pair| (!pair.second.kinds.contains(FreesVectorSources)).into()),
        ends: enum_set!(Valu | Export | FreesVectorSources),
        cure: Cure::AluWait(enum_set!(AluField::VmVsrc)),
        why: "a parameter load can overwrite a register that an access is still using",
        ..ERRATUM
    },
    Row {
        on: |target| target.has(Feature::ValuTransUseHazard),
        first: enum_set!(Transcendental),
        second: enum_set!(Valu),
        link: result_to(reads),
        most: 6,
        states: Some(|pair| 6 * u8::from(pair.count_between(Transcendental) < 2)),
        clock: Clock::Only(Valu),
        ends: enum_set!(Vmem | Ds | Export | DrainsValu),
        cure: Cure::AluWait(enum_set!(AluField::VaVdst)),
        why: "arithmetic does not wait for a recent transcendental result",
        ..ROW
    },
    Row { link: result_to(reads), ..TRANSCENDENTAL_OVERLAP },
    Row { link: link(reads_vector, writes_vector), ..TRANSCENDENTAL_OVERLAP },
    Row {
        on: from_gfx1250,
        first: enum_set!(Valu | WritesScalar),
        second: enum_set!(GetRegister),
        states: Some(|pair| {
            let names = ["STATUS", "STATE_PRIV", "EXCP_FLAG_PRIV", "EXCP_FLAG_USER"];
            let number = |name| pair.target.constant(&format!("HW_REG_WAVE_{name}"));
            names.map(number).contains(&pair.second.hardware_register()).into()
        }),
        ends: enum_set!(DrainsValu),
        cure: Cure::AluWait(EnumSet::all()),
        why: "s_getreg does not wait for the arithmetic that changes this register",
        ..ERRATUM
    },
    Row { first: enum_set!(Vmem | Ds), second: enum_set!(AsyncBarrier), ..ASYNC_BARRIER },
    Row { first: enum_set!(AsyncBarrier), second: enum_set!(Vmem | Ds | Valu), ..ASYNC_BARRIER },
    Row {
        on: from_gfx1250,
        first: enum_set!(WritesScalar),
        second: enum_set!(ReadsScratchBase),
        most: 10,
        states: Some(|pair| {
            let aliases = Units::of(RegRange::new(RegFile::Sgpr, 102, 2));
            10 * u8::from(pair.first.uses.iter().any(|it| writes(it) && it.units.overlaps(aliases)))
        }),
        clock: Clock::Only(WritesScalar),
        ends: enum_set!(DrainsScalarWrites),
        cure: Cure::AluWait(enum_set!(AluField::SaSdst | AluField::VaSdst)),
        why: "a recent write of s102 or s103 is wrongly forwarded to a read of the scratch base",
        ..ROW
    },
];

const TRANSCENDENTAL_OVERLAP: Row = Row {
    on: from_gfx1250,
    first: enum_set!(Transcendental),
    second: enum_set!(PlainValu),
    states: Some(|pair| (!pair.second.kinds.contains(Transcendental)).into()),
    clock: Clock::Only(Valu),
    cure: Cure::VectorNops(0),
    why: "a transcendental runs alongside the next vector instruction, so the two may share no result",
    ..ROW
};

const ASYNC_BARRIER: Row = Row {
    ends: enum_set!(FreesVectorSources),
    cure: Cure::AluWait(enum_set!(AluField::VmVsrc)),
    why: "ds_atomic_async_barrier_arrive_b64 must have the memory pipeline to itself",
    ..ERRATUM
};

/// The first computes one source, EXEC changes, and another instruction computes another source,
/// with at most two vector instructions between the two and four after them.
fn partial_forwarding(pair: &Pair) -> u8 {
    if pair.count_between(SaluWritesExec) == 0 {
        return 0;
    }
    let (mut newer, mut has_changed, mut position, mut uses) = (None, false, 0, Vec::new());
    for &id in pair.between {
        let kinds = pair.steps[id].kinds;
        has_changed |= newer.is_some() && kinds.contains(SaluWritesExec);
        if kinds.contains(Valu) {
            pair.steps.gather(pair.program, pair.target, id, &mut uses);
            let computes = |source: &Use| uses.iter().any(|it| writes(it) && it.units.overlaps(source.units));
            if computes(&pair.second.link) {
                return 0;
            }
            if pair.second.uses.iter().any(|source| reads_vector(source) && computes(source)) {
                newer = newer.or(Some(position));
            }
            position += 1;
        }
    }
    8 * u8::from(has_changed && newer.is_some_and(|newer| newer <= 4 && position - newer <= 3))
}
