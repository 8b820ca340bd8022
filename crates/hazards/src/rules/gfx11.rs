//! The hazards of gfx11 and later, which wait states alone do not mitigate.

use enumset::{EnumSet, enum_set};
use wavefence_isa::{Class, Counter, Feature, RegFile, RegRange, Role, Target};
use wavefence_machine::modes::RegisterWrite;
use wavefence_machine::registers::{RegUnits, Use};

use super::{Row, Unit, is_vector, overlap, reads, reads_vector, result_to};
use super::{writes, writes_vector};
use crate::classify::{Kind::*, allowed_arithmetic, sources_of_one_parity};
use crate::mitigation::{NOP, SET_PRIORITY};
use crate::search::Pair;
use crate::{AluField, Mitigation, Rule};

pub(super) static ROWS: &[Row] = &[
    Row {
        applies_to: |target| target.has(Feature::RequiredExportPriority),
        producer: enum_set!(Export),
        consumer: enum_set!(NotWait),
        distance_for: Some(|pair| {
            let inst = pair.consumer.inst;
            let yields = inst.form.opcode() == SET_PRIORITY && inst.operands[0].as_integer() == Some(0);
            (!yields && !pair.consumer.kinds.contains(Export)).into()
        }),
        expired_by: enum_set!(NotWait),
        mitigation: Mitigation::Yield,
        ..Row::until_expired(Rule::ExportPriority)
    },
    Row {
        applies_to: Target::has_dealloc_vgprs_hazard,
        producer: enum_set!(NotWait),
        consumer: enum_set!(ReleasesVgprs),
        distance_for: Some(|pair| (pair.producer.inst.form.opcode() != NOP).into()),
        expired_by: enum_set!(NotWait),
        mitigation: Mitigation::Nops(0),
        ..Row::until_expired(Rule::DeallocVgprs)
    },
    Row {
        applies_to: Target::has_partial_forwarding_hazard,
        producer: enum_set!(Valu),
        consumer: enum_set!(Valu),
        dependence: result_to(reads),
        distance: 8,
        distance_for: Some(partial_forwarding),
        unit: Unit::Instructions(Valu),
        expired_by: enum_set!(Vmem | Ds | Export | DrainsValu),
        mitigation: Mitigation::AluWait(enum_set!(AluField::VaVdst)),
        ..Row::new(Rule::ValuPartialForwarding)
    },
    Row { is_pedantic: true, ..STALE_EXEC },
    // `v_nop` is enough, except where the hardware drops it.
    Row { applies_to: |target| (STALE_EXEC.applies_to)(target) && target.drops_vector_nops(), ..STALE_EXEC },
    Row { expired_by: enum_set!(Valu), ..STALE_EXEC },
    Row {
        producer: enum_set!(Valu),
        consumer: enum_set!(LdsParameter),
        dependence: overlap(is_vector, writes_vector),
        distance: 15,
        distance_for: Some(|pair| {
            let allowed = allowed_arithmetic(&pair.consumer.inst);
            // Transcendentals finish in their own order, so with one among them only 0 will do.
            let is_mixed =
                pair.producer.kinds.contains(Transcendental) || pair.count_between(Transcendental) > 0;
            if is_mixed && allowed > 0 { 15 } else { allowed }
        }),
        unit: Unit::Instructions(Valu),
        expired_by: enum_set!(Vmem | Ds | Export | DrainsValu),
        mitigation: Mitigation::AluWait(enum_set!(AluField::VaVdst)),
        ..Row::new(Rule::LdsDirectValu)
    },
    Row { is_pedantic: true, ..PARAMETER_OVERWRITE },
    // An access that has finished no longer uses its registers.
    parameter_overwrite_until(enum_set!(Counter::Vm | Counter::Load)),
    parameter_overwrite_until(enum_set!(Counter::Vs | Counter::Store)),
    parameter_overwrite_until(enum_set!(Counter::Lgkm | Counter::Ds)),
    parameter_overwrite_until(enum_set!(Counter::Sample)),
    parameter_overwrite_until(enum_set!(Counter::Bvh)),
    Row {
        applies_to: |target| target.has(Feature::ValuTransUseHazard),
        producer: enum_set!(Transcendental),
        consumer: enum_set!(Valu),
        dependence: result_to(reads),
        distance: 6,
        distance_for: Some(|pair| 6 * u8::from(pair.count_between(Transcendental) < 2)),
        unit: Unit::Instructions(Valu),
        expired_by: enum_set!(Vmem | Ds | Export | DrainsValu),
        mitigation: Mitigation::AluWait(enum_set!(AluField::VaVdst)),
        ..Row::new(Rule::TransUse)
    },
    Row {
        applies_to: Target::has_dual_parity_hazard,
        producer: enum_set!(Valu),
        consumer: enum_set!(OneParity),
        dependence: result_to(reads),
        // The results that may be in the buffer from which they are forwarded.
        distance: 4,
        distance_for: Some(|pair| {
            let mut sources = sources_of_one_parity(pair.program, pair.consumer.id);
            let shares = sources.any(|it| RegUnits::of(it) == pair.consumer.operand.units);
            4 * u8::from(shares && !pair.is_delayed())
        }),
        unit: Unit::Instructions(Valu),
        expired_by: enum_set!(Vmem | Ds | Export | DrainsValu),
        mitigation: Mitigation::AluWait(enum_set!(AluField::VaVdst)),
        ..Row::new(Rule::DualSourceParity)
    },
    Row { dependence: overlap(writes, reads), ..TRANSCENDENTAL_OVERLAP },
    Row {
        dependence: overlap(
            |it| reads(it) && it.role.is_some(),
            |it| writes(it) && it.role == Some(Role::Destination),
        ),
        ..TRANSCENDENTAL_OVERLAP
    },
    Row {
        applies_to: Target::has_perm_pk16_hazard,
        producer: enum_set!(PackedLookup),
        consumer: enum_set!(NotWait),
        distance_for: Some(|pair| {
            let (form, kinds) = (pair.consumer.inst.form, pair.consumer.kinds);
            let is_slow = form.is(Class::DoublePrecision) || kinds.is_superset(Transcendental | WritesScalar);
            (!form.is(Class::Valu) || is_slow || kinds.contains(PackedLookup)).into()
        }),
        expired_by: enum_set!(NotWait | Valu),
        mitigation: Mitigation::VectorNops(0),
        ..Row::until_expired(Rule::PermPk16)
    },
    Row {
        applies_to: Target::has_setreg_mode_hazard,
        producer: enum_set!(ValuButNop),
        consumer: enum_set!(SetRegister),
        distance: 2,
        distance_for: Some(|pair| {
            let write = RegisterWrite::of(&pair.consumer.inst);
            2 * u8::from(write.is_some_and(|write| (write.register, write.mask) == (RegisterWrite::MODE, 1)))
        }),
        unit: Unit::Instructions(Valu),
        mitigation: Mitigation::VectorNops(0),
        ..Row::new(Rule::SetregMode)
    },
    Row {
        applies_to: |target| target.has(Feature::NeedsTdmDrain),
        producer: enum_set!(Tensor),
        consumer: enum_set!(Tensor),
        expired_by: enum_set!(Tensor),
        expired_by_waits: enum_set!(Counter::Tensor),
        search_limit: 1 << 16,
        mitigation: Mitigation::TensorWait,
        ..Row::until_expired(Rule::TensorDrain)
    },
    Row {
        applies_to: Target::has_getreg_status_hazard,
        producer: enum_set!(Valu | WritesScalar),
        consumer: enum_set!(GetRegister),
        distance_for: Some(|pair| {
            let names = ["STATUS", "STATE_PRIV", "EXCP_FLAG_PRIV", "EXCP_FLAG_USER"];
            let number = |name| pair.target.constant(&format!("HW_REG_WAVE_{name}"));
            names.map(number).contains(&pair.consumer.hardware_register()).into()
        }),
        expired_by: enum_set!(DrainsValu),
        mitigation: Mitigation::AluWait(EnumSet::all()),
        ..Row::until_expired(Rule::GetregStatus)
    },
    Row { producer: enum_set!(Vmem | Ds), consumer: enum_set!(AsyncBarrier), ..ASYNC_BARRIER },
    Row { producer: enum_set!(AsyncBarrier), consumer: enum_set!(Vmem | Ds | Valu), ..ASYNC_BARRIER },
    // LLVM waits before whatever comes next, since it cannot see past a call or a return.
    Row {
        is_pedantic: true,
        producer: enum_set!(AsyncBarrier),
        consumer: enum_set!(NotWait),
        ..ASYNC_BARRIER
    },
    Row {
        applies_to: Target::has_scratch_base_forwarding_hazard,
        producer: enum_set!(WritesScalar),
        consumer: enum_set!(ReadsScratchBase),
        distance: 10,
        distance_for: Some(|pair| {
            let aliases = RegUnits::of(RegRange::new(RegFile::Sgpr, 102, 2));
            10 * u8::from(pair.producer.uses.iter().any(|it| writes(it) && it.units.overlaps(aliases)))
        }),
        unit: Unit::Instructions(WritesScalar),
        expired_by: enum_set!(DrainsScalarWrites),
        mitigation: Mitigation::AluWait(enum_set!(AluField::SaSdst | AluField::VaSdst)),
        ..Row::new(Rule::ScratchBaseForwarding)
    },
];

/// gfx10 has it too.
const STALE_EXEC: Row = Row {
    applies_to: |target| target.has(Feature::VcmpxPermlaneHazard),
    producer: enum_set!(ValuWritesExec),
    consumer: enum_set!(Permlane),
    expired_by: enum_set!(ValuButNop),
    mitigation: Mitigation::VectorMove(RegRange::new(RegFile::Vgpr, 0, 1)),
    ..Row::until_expired(Rule::VcmpxPermlane)
};

const PARAMETER_OVERWRITE: Row = Row {
    producer: enum_set!(Vmem | Ds),
    consumer: enum_set!(LdsParameter),
    dependence: overlap(is_vector, writes_vector),
    distance_for: Some(|pair| (!pair.consumer.kinds.contains(FreesVectorSources)).into()),
    expired_by: enum_set!(Valu | Export | FreesVectorSources),
    mitigation: Mitigation::AluWait(enum_set!(AluField::VmVsrc)),
    ..Row::until_expired(Rule::LdsDirectVmem)
};

const fn parameter_overwrite_until(expired_by_waits: EnumSet<Counter>) -> Row {
    Row {
        expired_by_waits,
        distance_for: Some(|pair| {
            (!pair.consumer.kinds.contains(FreesVectorSources) && pair.is_producer_counted()).into()
        }),
        ..PARAMETER_OVERWRITE
    }
}

const TRANSCENDENTAL_OVERLAP: Row = Row {
    applies_to: |target| target.has(Feature::TransCoexecutionHazard),
    producer: enum_set!(Transcendental),
    consumer: enum_set!(ValuButMfma),
    distance_for: Some(|pair| (!pair.consumer.kinds.contains(Transcendental)).into()),
    unit: Unit::Instructions(Valu),
    mitigation: Mitigation::VectorNops(0),
    ..Row::new(Rule::TransCoexecution)
};

const ASYNC_BARRIER: Row = Row {
    applies_to: Target::has_async_barrier_hazard,
    expired_by: enum_set!(FreesVectorSources),
    mitigation: Mitigation::AluWait(enum_set!(AluField::VmVsrc)),
    ..Row::until_expired(Rule::AsyncBarrierArrive)
};

/// The producer computes one source, EXEC changes, and another instruction computes another source,
/// with at most two vector instructions between the two and four after them.
fn partial_forwarding(pair: &Pair) -> u8 {
    if pair.count_between(SaluWritesExec) == 0 {
        return 0;
    }
    let (mut newer, mut has_changed, mut position, mut uses) = (None, false, 0, Vec::new());
    for &id in pair.between {
        let kinds = pair.infos[id].kinds;
        has_changed |= newer.is_some() && kinds.contains(SaluWritesExec);
        if kinds.contains(Valu) {
            pair.infos.gather(pair.program, pair.target, id, &mut uses);
            let computes = |source: &Use| uses.iter().any(|it| writes(it) && it.overlaps(source));
            if computes(&pair.consumer.operand) {
                return 0;
            }
            if pair.consumer.uses.iter().any(|source| reads_vector(source) && computes(source)) {
                newer = newer.or(Some(position));
            }
            position += 1;
        }
    }
    8 * u8::from(has_changed && newer.is_some_and(|newer| newer <= 4 && position - newer <= 3))
}
