//! The rows of the table for faults of gfx11 and later, which distance alone does not cure.

use enumset::{EnumSet, enum_set};
use wavefence_isa::{Class, Counter, Feature, Generation, RegFile, RegRange, Role, Target};

use crate::kinds::{Kind::*, allowed_arithmetic, sources_of_one_parity};
use crate::mitigation::{AluField, NOP, SET_PRIORITY};
use crate::table::{Clock, ERRATUM, ROW, Row, Support, from_gfx1250, is_vector, link, result_to};
use crate::table::{reads, reads_vector, writes, writes_vector};
use crate::{Mitigation, Pair};
use wavefence_machine::modes::RegisterWrite;
use wavefence_machine::registers::{RegUnits, Use};

pub(super) static ROWS: &[Row] = &[
    Row {
        on: |target| target.has(Feature::RequiredExportPriority),
        first: enum_set!(Export),
        second: enum_set!(NotWait),
        states: Some(|pair| {
            let inst = pair.second.inst;
            let yields = inst.form.opcode() == SET_PRIORITY && inst.operands[0].as_integer() == Some(0);
            (!yields && !pair.second.kinds.contains(Export)).into()
        }),
        ends: enum_set!(NotWait),
        mitigation: Mitigation::Yield,
        why: "on this processor a wave must drop its priority until its exports have left",
        ..ERRATUM
    },
    Row {
        on: |target| !from_gfx1250(target),
        support: Support::Unsettled,
        first: enum_set!(NotWait),
        second: enum_set!(ReleasesVgprs),
        states: Some(|pair| (pair.first.inst.form.opcode() != NOP).into()),
        ends: enum_set!(NotWait),
        mitigation: Mitigation::Nops(0),
        why: "LLVM and ACO put an s_nop before the message that releases the VGPRs, against a hazard",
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
        mitigation: Mitigation::AluWait(enum_set!(AluField::VaVdst)),
        why: "two sources that were computed on either side of a change of EXEC are forwarded wrongly",
        ..ROW
    },
    Row { support: Support::LlvmAlone, ..STALE_EXEC },
    // From gfx11 on, v_nop is not dropped.
    Row { on: |target| (STALE_EXEC.on)(target) && target.generation == Generation::Gfx10, ..STALE_EXEC },
    Row { ends: enum_set!(Valu), ..STALE_EXEC },
    Row {
        first: enum_set!(Valu),
        second: enum_set!(LdsParameter),
        link: link(is_vector, writes_vector),
        most: 15,
        states: Some(|pair| {
            let allowed = allowed_arithmetic(&pair.second.inst);
            // Transcendentals finish in their own order, so with one among them only 0 will do.
            let is_mixed =
                pair.first.kinds.contains(Transcendental) || pair.count_between(Transcendental) > 0;
            if is_mixed && allowed > 0 { 15 } else { allowed }
        }),
        clock: Clock::Only(Valu),
        ends: enum_set!(Vmem | Ds | Export | DrainsValu),
        mitigation: Mitigation::AluWait(enum_set!(AluField::VaVdst)),
        why: "a parameter load can overwrite a register that arithmetic is still using, and its own wait is too loose",
        ..ROW
    },
    Row { support: Support::LlvmAlone, ..PARAMETER_OVERWRITE },
    // An access that has finished no longer uses its registers.
    parameter_overwrite_until(enum_set!(Counter::Vm | Counter::Load)),
    parameter_overwrite_until(enum_set!(Counter::Vs | Counter::Store)),
    parameter_overwrite_until(enum_set!(Counter::Lgkm | Counter::Ds)),
    parameter_overwrite_until(enum_set!(Counter::Sample)),
    parameter_overwrite_until(enum_set!(Counter::Bvh)),
    Row {
        on: |target| target.has(Feature::ValuTransUseHazard),
        first: enum_set!(Transcendental),
        second: enum_set!(Valu),
        link: result_to(reads),
        most: 6,
        states: Some(|pair| 6 * u8::from(pair.count_between(Transcendental) < 2)),
        clock: Clock::Only(Valu),
        ends: enum_set!(Vmem | Ds | Export | DrainsValu),
        mitigation: Mitigation::AluWait(enum_set!(AluField::VaVdst)),
        why: "arithmetic does not wait for a recent transcendental result",
        ..ROW
    },
    Row {
        on: |target| !target.has(Feature::Gfx117Insts),
        support: Support::Unsettled,
        first: enum_set!(Valu),
        second: enum_set!(OneParity),
        link: result_to(reads),
        // The results that may be in the buffer from which they are forwarded.
        most: 4,
        states: Some(|pair| {
            let mut sources = sources_of_one_parity(pair.program, pair.second.id);
            4 * u8::from(sources.any(|it| RegUnits::of(it) == pair.second.link.units))
        }),
        clock: Clock::Only(Valu),
        ends: enum_set!(Vmem | Ds | Export | DrainsValu),
        mitigation: Mitigation::AluWait(enum_set!(AluField::VaVdst)),
        why: "where both halves read even VGPRs in one place, or both odd ones, a dual instruction may not wait \
            for one of them (llvm#220348)",
        ..ROW
    },
    Row { link: link(writes, reads), ..TRANSCENDENTAL_OVERLAP },
    Row {
        link: link(
            |it| reads(it) && it.role.is_some(),
            |it| writes(it) && it.role == Some(Role::Destination),
        ),
        ..TRANSCENDENTAL_OVERLAP
    },
    Row {
        on: is_gfx125x,
        support: Support::Unsettled,
        first: enum_set!(LooksUp),
        second: enum_set!(NotWait),
        states: Some(|pair| {
            let (form, kinds) = (pair.second.inst.form, pair.second.kinds);
            let is_slow = form.is(Class::DoublePrecision) || kinds.is_superset(Transcendental | WritesScalar);
            (!form.is(Class::Valu) || is_slow || kinds.contains(LooksUp)).into()
        }),
        ends: enum_set!(NotWait | Valu),
        mitigation: Mitigation::VectorNops(0),
        why: "LLVM's main branch has quick vector arithmetic follow v_perm_pk16, against a hazard (llvm#214406)",
        ..ERRATUM
    },
    Row {
        on: is_gfx125x,
        support: Support::Unsettled,
        first: enum_set!(WorkingValu),
        second: enum_set!(SetRegister),
        most: 2,
        states: Some(|pair| {
            let write = RegisterWrite::of(&pair.second.inst);
            2 * u8::from(write.is_some_and(|write| (write.register, write.mask) == (RegisterWrite::MODE, 1)))
        }),
        clock: Clock::Only(Valu),
        mitigation: Mitigation::VectorNops(0),
        why: "LLVM puts two v_nop before a write of bit 0 of MODE, against a hazard",
        ..ROW
    },
    Row {
        on: |target| target.has(Feature::NeedsTdmDrain),
        support: Support::Unsettled,
        first: enum_set!(Tensor),
        second: enum_set!(Tensor),
        ends: enum_set!(Tensor),
        settled_on: enum_set!(Counter::Tensor),
        reach: 1 << 16,
        mitigation: Mitigation::TensorWait,
        why: "tensorcnt must stay low, so LLVM waits between any two tensor operations (llvm#214885); harmless if \
            that many cannot be in flight",
        ..ERRATUM
    },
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
        mitigation: Mitigation::AluWait(EnumSet::all()),
        why: "s_getreg does not wait for the arithmetic that changes this register",
        ..ERRATUM
    },
    Row { first: enum_set!(Vmem | Ds), second: enum_set!(AsyncBarrier), ..ASYNC_BARRIER },
    Row { first: enum_set!(AsyncBarrier), second: enum_set!(Vmem | Ds | Valu), ..ASYNC_BARRIER },
    // What follows a return or a call is not in sight.
    Row {
        support: Support::LlvmAlone,
        first: enum_set!(AsyncBarrier),
        second: enum_set!(NotWait),
        ..ASYNC_BARRIER
    },
    Row {
        on: is_gfx125x,
        first: enum_set!(WritesScalar),
        second: enum_set!(ReadsScratchBase),
        most: 10,
        states: Some(|pair| {
            let aliases = RegUnits::of(RegRange::new(RegFile::Sgpr, 102, 2));
            10 * u8::from(pair.first.uses.iter().any(|it| writes(it) && it.units.overlaps(aliases)))
        }),
        clock: Clock::Only(WritesScalar),
        ends: enum_set!(DrainsScalarWrites),
        mitigation: Mitigation::AluWait(enum_set!(AluField::SaSdst | AluField::VaSdst)),
        why: "a recent write of s102 or s103 is wrongly forwarded to a read of the scratch base",
        ..ROW
    },
];

fn is_gfx125x(target: &Target) -> bool {
    from_gfx1250(target) && target.generation == Generation::Gfx12
}

/// gfx10 has it too.
const STALE_EXEC: Row = Row {
    on: |target| target.has(Feature::VcmpxPermlaneHazard),
    first: enum_set!(ValuWritesExec),
    second: enum_set!(Permlane),
    ends: enum_set!(WorkingValu),
    mitigation: Mitigation::VectorMove(RegRange::new(RegFile::Vgpr, 0, 1)),
    why: "a permutation of lanes that is the next vector instruction after v_cmpx sees the old EXEC",
    ..ERRATUM
};

const PARAMETER_OVERWRITE: Row = Row {
    first: enum_set!(Vmem | Ds),
    second: enum_set!(LdsParameter),
    link: link(is_vector, writes_vector),
    states: Some(|pair| (!pair.second.kinds.contains(FreesVectorSources)).into()),
    ends: enum_set!(Valu | Export | FreesVectorSources),
    mitigation: Mitigation::AluWait(enum_set!(AluField::VmVsrc)),
    why: "a parameter load can overwrite a register that an access is still using",
    ..ERRATUM
};

const fn parameter_overwrite_until(settled_on: EnumSet<Counter>) -> Row {
    Row {
        settled_on,
        states: Some(|pair| {
            (!pair.second.kinds.contains(FreesVectorSources) && pair.is_first_counted()).into()
        }),
        ..PARAMETER_OVERWRITE
    }
}

const TRANSCENDENTAL_OVERLAP: Row = Row {
    on: |target| target.has(Feature::TransCoexecutionHazard),
    first: enum_set!(Transcendental),
    second: enum_set!(PlainValu),
    states: Some(|pair| (!pair.second.kinds.contains(Transcendental)).into()),
    clock: Clock::Only(Valu),
    mitigation: Mitigation::VectorNops(0),
    why: "a transcendental runs alongside the next vector instruction, so the two may share no result",
    ..ROW
};

const ASYNC_BARRIER: Row = Row {
    on: is_gfx125x,
    ends: enum_set!(FreesVectorSources),
    mitigation: Mitigation::AluWait(enum_set!(AluField::VmVsrc)),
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
            let computes = |source: &Use| uses.iter().any(|it| writes(it) && it.overlaps(source));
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
