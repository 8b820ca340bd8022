//! The hazards of GCN and CDNA, which lack interlocks. Wait states alone mitigate them.

use enumset::enum_set;
use wavefence_isa::{Access, Class, Encoding, Event, Modifier, Role, Target};
use wavefence_machine::modes::RegisterWrite;
use wavefence_machine::registers::{RegUnits, Use};

use super::{Row, is_vector, overlap, reads, result_to, writes, writes_scalar, writes_vector};
use crate::classify::{FIRST_SOURCE, Kind::*};
use crate::search::{Pair, Side};
use crate::{Erratum, Mitigation, Rule};

pub(super) static ROWS: &[Row] = &[
    Row {
        applies_to: Target::has_smem_sgpr_hazard,
        producer: enum_set!(ValuWritesScalar),
        consumer: enum_set!(Smem),
        dependence: overlap(writes_scalar, reads),
        distance: 4,
        ..Row::new(Rule::ValuSgprSmem)
    },
    Row {
        applies_to: Target::has_smem_sgpr_hazard,
        producer: enum_set!(WritesScalar),
        consumer: enum_set!(Smem),
        dependence: overlap(writes_scalar, reads),
        distance: 4,
        distance_for: Some(|pair| {
            4 * u8::from(pair.consumer.uses.iter().any(|it| it.role == Some(Role::Resource)))
        }),
        ..Row::new(Rule::SaluSgprSmem)
    },
    Row { applies_to: Target::has_vmem_sgpr_hazard, ..SCALAR_FOR_ACCESS },
    Row { applies_to: Target::may_have_vmem_sgpr_hazard, rule: Rule::ValuSgprVmemGfx6, ..SCALAR_FOR_ACCESS },
    Row {
        applies_to: Target::has_interp_readlane_hazard,
        producer: enum_set!(Valu),
        consumer: enum_set!(LaneAccess),
        dependence: result_to(|it| it.slot == 1),
        distance_for: Some(|pair| (pair.producer.inst.form.encoding() == Encoding::Vintrp).into()),
        ..Row::new(Rule::InterpReadlane)
    },
    Row { distance_for: Some(|pair| 2 * u8::from(writes_only_vskip(pair))), ..VECTOR_SKIP },
    Row {
        distance_for: Some(|pair| {
            let value = RegisterWrite::of(&pair.producer.inst).and_then(RegisterWrite::value);
            2 * u8::from(!writes_only_vskip(pair) && value.is_none_or(|it| it & RegisterWrite::VSKIP != 0))
        }),
        rule: Rule::ModeVskip,
        ..VECTOR_SKIP
    },
    Row {
        applies_to: Target::may_have_m0_message_hazard,
        producer: enum_set!(SaluWritesM0),
        consumer: enum_set!(ReadsM0Early),
        distance_for: Some(|pair| pair.consumer.is_message().into()),
        ..Row::new(Rule::M0MessageGfx6)
    },
    Row {
        applies_to: Target::lacks_interlocks,
        producer: enum_set!(Valu),
        consumer: enum_set!(Dpp),
        dependence: result_to(|it| reads(it) && is_first_source(it)),
        distance: 2,
        ..Row::new(Rule::ValuVgprDpp)
    },
    Row {
        applies_to: Target::lacks_interlocks,
        producer: enum_set!(Valu),
        consumer: enum_set!(Dpp),
        dependence: result_to(|it| it.access != Access::Write && !is_first_source(it)),
        distance: 2,
        ..Row::new(Rule::ValuVgprDppOther)
    },
    Row {
        applies_to: Target::lacks_interlocks,
        producer: enum_set!(ValuWritesExec),
        consumer: enum_set!(Dpp),
        distance: 5,
        ..Row::new(Rule::ValuExecDpp)
    },
    Row {
        applies_to: Target::lacks_interlocks,
        producer: enum_set!(ValuWritesScalar),
        consumer: enum_set!(DivideFma),
        dependence: overlap(writes, |it| it.role.is_none() && it.units.overlaps(RegUnits::VCC)),
        distance: 4,
        ..Row::new(Rule::ValuVccDivFmas)
    },
    Row {
        applies_to: Target::lacks_interlocks,
        producer: enum_set!(ValuWritesScalar),
        consumer: enum_set!(LaneAccess),
        dependence: overlap(writes_scalar, |it| it.slot == 2),
        distance: 4,
        ..Row::new(Rule::ValuSgprLaneSelect)
    },
    Row {
        applies_to: Target::lacks_interlocks,
        producer: enum_set!(SetRegister),
        consumer: enum_set!(GetRegister | SetRegister),
        distance: 2,
        distance_for: Some(|pair| {
            let is_write = pair.consumer.kinds.contains(SetRegister);
            let distance = if is_write { pair.target.setreg_wait_states() } else { 2 };
            distance * u8::from(pair.producer.hardware_register() == pair.consumer.hardware_register())
        }),
        ..Row::new(Rule::SetregHwreg)
    },
    Row {
        applies_to: Target::has_rfe_hazard,
        producer: enum_set!(SetRegister),
        consumer: enum_set!(ReturnFromException),
        distance_for: Some(|pair| {
            (pair.producer.hardware_register() == pair.target.constant("HW_REG_TRAPSTS")).into()
        }),
        ..Row::new(Rule::SetregRfe)
    },
    Row {
        applies_to: Target::has_m0_message_hazard,
        producer: enum_set!(SaluWritesM0),
        consumer: enum_set!(ReadsM0Early),
        distance_for: Some(|pair| {
            let applies = pair.target.has_m0_index_hazard() || pair.consumer.is_message();
            (applies && !pair.consumer.loads_into_lds()).into()
        }),
        ..Row::new(Rule::SaluM0Read)
    },
    Row {
        applies_to: Target::has_m0_index_hazard,
        producer: enum_set!(SaluWritesM0),
        consumer: enum_set!(LdsCopy),
        distance_for: Some(|pair| pair.consumer.loads_into_lds().into()),
        ..Row::new(Rule::SaluM0LdsDma)
    },
    Row {
        applies_to: Target::has_wide_store_hazard,
        producer: enum_set!(WideStore),
        consumer: enum_set!(Valu),
        dependence: overlap(|it| it.role == Some(Role::Data), writes_vector),
        distance: 2,
        // An offset in an SGPR holds the store back for one state.
        distance_for: Some(|pair| {
            pair.target.wide_store_wait_states() - u8::from(pair.producer.has_scalar_offset())
        }),
        erratum: Some(|pair| pair.producer.has_scalar_offset().then_some(Erratum::StoreWithOffset)),
        ..Row::new(Rule::WideStoreData)
    },
    Row {
        applies_to: Target::has_trans_forwarding_hazard,
        producer: enum_set!(Transcendental),
        consumer: enum_set!(Valu),
        dependence: result_to(reads),
        distance_for: Some(|pair| (!pair.consumer.kinds.contains(Transcendental)).into()),
        ..Row::new(Rule::TransForwarding)
    },
    Row {
        applies_to: Target::has_dst_sel_forwarding_hazard,
        producer: enum_set!(ShiftsResult),
        consumer: enum_set!(Valu),
        dependence: result_to(is_vector),
        ..Row::new(Rule::DstSelForwarding)
    },
    Row {
        applies_to: Target::has_decode_coexecution_hazard,
        producer: enum_set!(ValuWritesScalar),
        consumer: enum_set!(ValuReadsScalar),
        dependence: overlap(writes_scalar, |it| reads(it) && it.role == Some(Role::Source)),
        distance: 2,
        ..Row::new(Rule::ValuSgprRead)
    },
    Row {
        distance_for: Some(|pair| 2 * u8::from(!pair.consumer.kinds.contains(ValuWritesScalar))),
        rule: Rule::ValuMaskRead,
        ..LANE_MASK
    },
    Row {
        distance_for: Some(|pair| 2 * u8::from(pair.consumer.kinds.contains(ValuWritesScalar))),
        rule: Rule::ValuCarryRead,
        ..LANE_MASK
    },
    Row {
        applies_to: Target::has_decode_coexecution_hazard,
        producer: enum_set!(Valu),
        consumer: enum_set!(LaneAccess),
        dependence: result_to(|it| it.slot == 1),
        ..Row::new(Rule::ValuVgprReadlane)
    },
    Row {
        applies_to: Target::has_decode_coexecution_hazard,
        producer: enum_set!(ValuWritesExec),
        consumer: enum_set!(LaneAccess),
        distance: 4,
        ..Row::new(Rule::ValuExecLane)
    },
    Row {
        applies_to: Target::has_permlane_forwarding_hazard,
        producer: enum_set!(Valu),
        consumer: enum_set!(Permlane),
        dependence: result_to(reads),
        distance: 2,
        ..Row::new(Rule::ValuVgprPermlane)
    },
    Row {
        applies_to: Target::has_permlane_forwarding_hazard,
        producer: enum_set!(ValuWritesExec),
        consumer: enum_set!(Permlane),
        distance: 4,
        ..Row::new(Rule::ValuExecPermlane)
    },
    Row {
        producer: enum_set!(Smem),
        consumer: enum_set!(Smem),
        expired_by: enum_set!(NotSmem),
        ..SOFT_CLAUSE
    },
    Row {
        applies_to: Target::replays_vmem_clauses,
        producer: enum_set!(Vmem),
        consumer: enum_set!(Vmem),
        expired_by: enum_set!(NotVmem),
        ..SOFT_CLAUSE
    },
];

const SCALAR_FOR_ACCESS: Row = Row {
    producer: enum_set!(ValuWritesScalar),
    consumer: enum_set!(Vmem),
    dependence: overlap(writes_scalar, |it| reads(it) && !it.units.overlaps(RegUnits::EXEC)),
    distance: 5,
    ..Row::new(Rule::ValuSgprVmem)
};

const VECTOR_SKIP: Row = Row {
    applies_to: Target::lacks_interlocks,
    producer: enum_set!(SetsSkip),
    consumer: enum_set!(Valu | Vmem | Ds | Export),
    distance: 2,
    ..Row::new(Rule::SetregVskip)
};

fn writes_only_vskip(pair: &Pair) -> bool {
    RegisterWrite::of(&pair.producer.inst)
        .is_some_and(|write| write.mask.is_multiple_of(RegisterWrite::VSKIP))
}

const LANE_MASK: Row = Row {
    applies_to: Target::has_decode_coexecution_hazard,
    producer: enum_set!(ValuWritesScalar),
    consumer: enum_set!(ValuReadsScalar),
    dependence: overlap(writes_scalar, reads_lane_mask),
    distance: 2,
    ..Row::new(Rule::ValuMaskRead)
};

const SOFT_CLAUSE: Row = Row {
    needs_replay: true,
    // LLVM looks no further back.
    distance: 5,
    distance_for: Some(|pair| 5 * u8::from(breaks_replay(pair))),
    mitigation: Mitigation::Break,
    ..Row::new(Rule::SoftClause)
};

impl Side<'_> {
    /// The register that an `s_getreg` or an `s_setreg` names.
    pub fn hardware_register(&self) -> Option<i64> {
        crate::classify::hardware_register(&self.inst)
    }

    fn has_scalar_offset(&self) -> bool {
        self.uses.iter().any(|it| it.role == Some(Role::Offset))
    }

    fn loads_into_lds(&self) -> bool {
        self.inst.form.event(self.inst.modifiers) == Some(Event::LdsDma)
    }

    /// A message or a GDS access.
    fn is_message(&self) -> bool {
        let form = self.inst.form;
        self.inst.modifiers.has(Modifier::Gds) || (form.is(Class::Salu) && !form.is(Class::Relative))
    }
}

impl Pair<'_> {
    /// Whether the run of accesses before the consumer holds an atomic.
    fn has_atomic(&self) -> bool {
        let is_atomic = |&id| self.program.form(id).is_some_and(|form| form.is(Class::Atomic));
        self.between.iter().chain([&self.producer.id]).any(is_atomic)
    }
}

/// Whether the run of accesses from the producer to the consumer writes a register that it reads, or
/// stores after it has loaded.
fn breaks_replay(pair: &Pair) -> bool {
    let (mut uses, mut own) = (pair.producer.uses.to_vec(), Vec::new());
    for &id in pair.between.iter().filter(|&&id| !pair.infos[id].kinds.contains(Absent)) {
        pair.infos.gather(pair.program, pair.target, id, &mut own);
        uses.extend(&own);
    }
    if !uses.iter().any(writes) {
        return false;
    }
    uses.extend(pair.consumer.uses);
    let is_kept_half = |it: &Use| pair.is_lenient && !pair.has_atomic() && it.role == Some(Role::Destination);
    let is_read = |result: &Use| {
        uses.iter()
            .any(|it| it.access != Access::Write && !is_kept_half(it) && it.units.overlaps(result.units))
    };
    let stores = !pair.consumer.inst.form.classes().is_disjoint(Class::Store | Class::Atomic);
    stores || uses.iter().any(|it| writes(it) && is_read(it))
}

fn is_first_source(it: &Use) -> bool {
    it.slot == FIRST_SOURCE
}

fn reads_lane_mask(it: &Use) -> bool {
    reads(it) && (it.role == Some(Role::LaneMask) || (it.role.is_none() && it.units.overlaps(RegUnits::VCC)))
}
