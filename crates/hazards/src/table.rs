//! The table of wait states. More of its rows are in [`matrix`], [`gfx10`] and [`errata`].
//!
//! The facts are those of LLVM's hazard recognizer and of Mesa's ACO. Where LLVM pads more than the hazard that it
//! describes calls for, the row has the hazard.

use enumset::{EnumSet, enum_set};
use wavefence_isa::{
    Access, Class, Counter, Encoding, Event, Feature, Generation, Modifier, Operand, Role, Target,
};

use crate::Erratum;
use crate::kinds::{FIRST_SOURCE, Kind, Kind::*, Kinds};
use crate::{LONGEST_SEARCH, Mitigation, Pair, Side, errata, gfx10, matrix};
use wavefence_machine::modes::RegisterWrite;
use wavefence_machine::registers::{RegUnits, Use};

/// One hazard: an instruction of a `second` kind must keep its distance from one of a `first` kind.
#[derive(Debug)]
pub(super) struct Row {
    pub on: fn(&Target) -> bool,
    /// It exists only where an access may be replayed.
    pub needs_replay: bool,
    pub support: Support,
    pub first: Kinds,
    pub second: Kinds,
    /// Absent where they need share no register.
    pub link: Option<Link>,
    /// The distance, or the most that `states` gives.
    pub most: u8,
    pub states: Option<fn(&Pair) -> u8>,
    pub clock: Clock,
    /// An instruction of these kinds ends the hazard at once.
    pub ends: Kinds,
    /// So does a wait that brings one of these counters down.
    pub settled_on: EnumSet<Counter>,
    /// The most instructions that are searched.
    pub reach: u32,
    pub mitigation: Mitigation,
    pub why: &'static str,
    /// Where llc 22 gets it wrong.
    pub erratum: Option<fn(&Pair) -> Option<Erratum>>,
}

/// Compiled code is held to every row, and text that LLVM wrote to all but the unsettled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Support {
    Agreed,
    /// AMD's hand-written kernels, or ACO, leave the padding out. In other text it is possibly missing.
    Disputed,
    /// AMD's manual, its examples or ACO show that less will do. Other text is not held to it.
    LlvmAlone,
    /// Some releases of LLVM leave the padding out, and are not shown to be wrong. In any text it is only
    /// possibly missing.
    Unsettled,
}

/// Which registers of the two must overlap.
#[derive(Debug)]
pub(super) struct Link {
    pub first: fn(&Use) -> bool,
    pub second: fn(&Use) -> bool,
    /// Whether the first's are among its vector results.
    pub is_result: bool,
}

/// What makes distance.
#[derive(Clone, Copy, Debug)]
pub(super) enum Clock {
    /// Every instruction is one wait state, and `s_nop N` is N + 1.
    States,
    Only(Kind),
    /// Nothing does.
    Stopped,
}

pub(super) const ROW: Row = Row {
    on: |_| true,
    needs_replay: false,
    support: Support::Agreed,
    first: EnumSet::empty(),
    second: EnumSet::empty(),
    link: None,
    most: 1,
    states: None,
    clock: Clock::States,
    ends: EnumSet::empty(),
    settled_on: EnumSet::empty(),
    reach: LONGEST_SEARCH,
    mitigation: Mitigation::Nops(0),
    why: "",
    erratum: None,
};

/// A hazard that lasts until something ends it.
pub(super) const ERRATUM: Row = Row { clock: Clock::Stopped, ..ROW };

pub(super) const fn link(first: fn(&Use) -> bool, second: fn(&Use) -> bool) -> Option<Link> {
    Some(Link { first, second, is_result: false })
}

pub(super) const fn result_to(second: fn(&Use) -> bool) -> Option<Link> {
    Some(Link { first: writes_vector, second, is_result: true })
}

pub(super) fn reads(it: &Use) -> bool {
    it.access.reads()
}

pub(super) fn writes(it: &Use) -> bool {
    it.access.writes()
}

pub(super) fn reads_vector(it: &Use) -> bool {
    it.access.reads() && it.units.is_vector()
}

pub(super) fn writes_vector(it: &Use) -> bool {
    it.access.writes() && it.units.is_vector()
}

pub(super) fn is_vector(it: &Use) -> bool {
    it.units.is_vector()
}

fn is_first_source(it: &Use) -> bool {
    it.slot == FIRST_SOURCE
}

fn reads_lane_mask(it: &Use) -> bool {
    reads(it) && (it.role == Some(Role::LaneMask) || (it.role.is_none() && it.units.overlaps(RegUnits::VCC)))
}

pub(super) fn reads_scalar(it: &Use) -> bool {
    it.access.reads() && !it.units.is_vector()
}

pub(super) fn writes_scalar(it: &Use) -> bool {
    it.access.writes() && !it.units.is_vector()
}

/// From gfx10 on the hardware minds dependences through registers by itself.
fn lacks_interlocks(target: &Target) -> bool {
    !target.has(Feature::NoDataDepHazard)
}

fn is_before_gfx8(target: &Target) -> bool {
    target.generation < Generation::Gfx8
}

fn is_gfx8_or_9(target: &Target) -> bool {
    lacks_interlocks(target) && !is_before_gfx8(target)
}

pub(super) fn from_gfx942(target: &Target) -> bool {
    target.has(Feature::Gfx940Insts)
}

pub(super) fn from_gfx1250(target: &Target) -> bool {
    target.has(Feature::Gfx1250Insts)
}

/// Cures that are instructions come first, since they are wait states too.
pub(super) fn rows() -> impl Iterator<Item = &'static Row> {
    gfx10::ROWS.iter().chain(errata::ROWS).chain(matrix::ROWS).chain(DISTANCES)
}

static DISTANCES: &[Row] = &[
    Row {
        on: |target| target.generation == Generation::Gfx6,
        first: enum_set!(ValuWritesScalar),
        second: enum_set!(Smem),
        link: link(writes_scalar, reads),
        most: 4,
        why: "a scalar access does not wait for an SGPR that vector arithmetic writes",
        ..ROW
    },
    Row {
        on: |target| target.generation == Generation::Gfx6,
        first: enum_set!(WritesScalar),
        second: enum_set!(Smem),
        link: link(writes_scalar, reads),
        most: 4,
        states: Some(|pair| 4 * u8::from(pair.second.uses.iter().any(|it| it.role == Some(Role::Resource)))),
        why: "a scalar buffer load does not wait for its descriptor and offset",
        ..ROW
    },
    Row { on: is_gfx8_or_9, ..SCALAR_FOR_ACCESS },
    Row {
        on: is_before_gfx8,
        support: Support::Unsettled,
        why: "ACO pads before a vector access to an SGPR that vector arithmetic writes, though LLVM does not here",
        ..SCALAR_FOR_ACCESS
    },
    Row {
        on: |target| target.generation == Generation::Gfx6,
        support: Support::Unsettled,
        first: enum_set!(Valu),
        second: enum_set!(LaneAccess),
        link: result_to(|it| it.slot == 1),
        states: Some(|pair| (pair.first.inst.form.encoding() == Encoding::Vintrp).into()),
        why: "ACO pads before a lane of an interpolated value is read, against a hang, though LLVM does not",
        ..ROW
    },
    Row { states: Some(|pair| 2 * u8::from(is_aimed_at_skip(pair))), ..VECTOR_SKIP },
    Row {
        support: Support::Unsettled,
        states: Some(|pair| {
            let value = RegisterWrite::of(&pair.first.inst).and_then(RegisterWrite::value);
            2 * u8::from(!is_aimed_at_skip(pair) && value.is_none_or(|it| it & RegisterWrite::VSKIP != 0))
        }),
        why: "this write of MODE may change VSKIP, which takes effect late",
        ..VECTOR_SKIP
    },
    Row {
        on: is_before_gfx8,
        support: Support::Unsettled,
        first: enum_set!(SaluWritesM0),
        second: enum_set!(ReadsM0Early),
        states: Some(|pair| pair.second.is_message().into()),
        why: "ACO pads between a write of M0 and a message or a GDS access, though LLVM does not here",
        ..ROW
    },
    Row {
        on: lacks_interlocks,
        first: enum_set!(Valu),
        second: enum_set!(Dpp),
        link: result_to(|it| reads(it) && is_first_source(it)),
        most: 2,
        why: "DPP reads the register file, and gets no forwarded result",
        ..ROW
    },
    Row {
        on: lacks_interlocks,
        support: Support::LlvmAlone,
        first: enum_set!(Valu),
        second: enum_set!(Dpp),
        link: result_to(|it| it.access != Access::Write && !is_first_source(it)),
        most: 2,
        why: "LLVM pads for every VGPR of a DPP instruction, though only the first source crosses lanes",
        ..ROW
    },
    Row {
        on: lacks_interlocks,
        first: enum_set!(ValuWritesExec),
        second: enum_set!(Dpp),
        most: 5,
        why: "DPP does not wait for EXEC from vector arithmetic",
        ..ROW
    },
    Row {
        on: lacks_interlocks,
        first: enum_set!(ValuWritesScalar),
        second: enum_set!(DivideFma),
        link: link(writes, |it| it.role.is_none() && it.units.overlaps(RegUnits::VCC)),
        most: 4,
        why: "v_div_fmas does not wait for VCC from vector arithmetic",
        ..ROW
    },
    Row {
        on: lacks_interlocks,
        first: enum_set!(ValuWritesScalar),
        second: enum_set!(LaneAccess),
        link: link(writes_scalar, |it| it.slot == 2),
        most: 4,
        why: "the choice of a lane does not wait for an SGPR that vector arithmetic writes",
        ..ROW
    },
    Row {
        on: lacks_interlocks,
        first: enum_set!(SetRegister),
        second: enum_set!(GetRegister | SetRegister),
        most: 2,
        states: Some(|pair| {
            let is_quick =
                pair.second.kinds.contains(SetRegister) && pair.target.generation <= Generation::Gfx7;
            u8::from(pair.first.hardware_register() == pair.second.hardware_register())
                * (2 - u8::from(is_quick))
        }),
        why: "a write of a hardware register takes effect late",
        ..ROW
    },
    Row {
        on: is_gfx8_or_9,
        first: enum_set!(SetRegister),
        second: enum_set!(ReturnFromException),
        states: Some(|pair| {
            (pair.first.hardware_register() == pair.target.constant("HW_REG_TRAPSTS")).into()
        }),
        why: "s_rfe does not wait for a write of TRAPSTS",
        ..ROW
    },
    Row {
        on: is_gfx8_or_9,
        first: enum_set!(SaluWritesM0),
        second: enum_set!(ReadsM0Early),
        states: Some(|pair| {
            let applies = pair.target.generation == Generation::Gfx9 || pair.second.is_message();
            (applies && !pair.second.is_buffer_load()).into()
        }),
        why: "this instruction reads M0 before a write just ahead of it has landed",
        ..ROW
    },
    Row {
        on: |target| target.generation == Generation::Gfx9,
        support: Support::Disputed,
        first: enum_set!(SaluWritesM0),
        second: enum_set!(LdsCopy),
        states: Some(|pair| pair.second.is_buffer_load().into()),
        why: "LLVM pads between a write of M0 and a buffer load into LDS, though AMD's own kernels do not",
        ..ROW
    },
    Row {
        on: |target| lacks_interlocks(target) && target.generation != Generation::Gfx6,
        first: enum_set!(WideStore),
        second: enum_set!(Valu),
        link: link(|it| it.role == Some(Role::Data), writes_vector),
        most: 2,
        // An offset in an SGPR holds the store back for one state.
        states: Some(|pair| u8::from(!pair.first.has_scalar_offset()) + u8::from(from_gfx942(pair.target))),
        erratum: Some(|pair| pair.first.has_scalar_offset().then_some(Erratum::StoreWithOffset)),
        why: "a store of more than 8 bytes reads its data late",
        ..ROW
    },
    Row {
        on: from_gfx942,
        first: enum_set!(Transcendental),
        second: enum_set!(Valu),
        link: result_to(reads),
        states: Some(|pair| (!pair.second.kinds.contains(Transcendental)).into()),
        why: "a transcendental result is not forwarded to other arithmetic",
        ..ROW
    },
    Row {
        on: from_gfx942,
        first: enum_set!(ShiftsResult),
        second: enum_set!(Valu),
        link: result_to(is_vector),
        why: "a result that SDWA or op_sel moves within its register is not forwarded",
        ..ROW
    },
    Row {
        on: from_gfx942,
        first: enum_set!(ValuWritesScalar),
        second: enum_set!(ValuReadsScalar),
        link: link(writes_scalar, |it| reads(it) && it.role == Some(Role::Source)),
        most: 2,
        why: "vector arithmetic does not wait for an SGPR that other vector arithmetic writes",
        ..ROW
    },
    Row {
        support: Support::Disputed,
        states: Some(|pair| 2 * u8::from(!pair.second.kinds.contains(ValuWritesScalar))),
        why: "LLVM pads between a comparison and a selection by its result, though AMD's own kernels do not",
        ..LANE_MASK
    },
    Row {
        support: Support::LlvmAlone,
        states: Some(|pair| 2 * u8::from(pair.second.kinds.contains(ValuWritesScalar))),
        why: "LLVM pads before a carry is used, though AMD's manual asks for no wait state there",
        ..LANE_MASK
    },
    Row {
        on: from_gfx942,
        first: enum_set!(Valu),
        second: enum_set!(LaneAccess),
        link: result_to(|it| it.slot == 1),
        why: "the read of a lane gets no forwarded result",
        ..ROW
    },
    Row {
        on: from_gfx942,
        first: enum_set!(ValuWritesExec),
        second: enum_set!(LaneAccess),
        most: 4,
        why: "an access to a lane does not wait for EXEC from vector arithmetic",
        ..ROW
    },
    Row {
        on: |target| target.has(Feature::Gfx950Insts),
        first: enum_set!(Valu),
        second: enum_set!(Permlane),
        link: result_to(reads),
        most: 2,
        why: "a permutation of lanes gets no forwarded result",
        ..ROW
    },
    Row {
        on: |target| target.has(Feature::Gfx950Insts),
        first: enum_set!(ValuWritesExec),
        second: enum_set!(Permlane),
        most: 4,
        why: "a permutation of lanes does not wait for EXEC from v_cmpx",
        ..ROW
    },
    Row { first: enum_set!(Smem), second: enum_set!(Smem), ends: enum_set!(NotSmem), ..SOFT_CLAUSE },
    Row {
        on: is_gfx8_or_9,
        first: enum_set!(Vmem),
        second: enum_set!(Vmem),
        ends: enum_set!(NotVmem),
        ..SOFT_CLAUSE
    },
];

const SCALAR_FOR_ACCESS: Row = Row {
    first: enum_set!(ValuWritesScalar),
    second: enum_set!(Vmem),
    link: link(writes_scalar, |it| reads(it) && !it.units.overlaps(RegUnits::EXEC)),
    most: 5,
    why: "a vector access does not wait for an SGPR that vector arithmetic writes",
    ..ROW
};

const VECTOR_SKIP: Row = Row {
    on: lacks_interlocks,
    first: enum_set!(SetsSkip),
    second: enum_set!(Valu | Vmem | Ds | Export),
    most: 2,
    why: "a write of VSKIP takes effect late",
    ..ROW
};

fn is_aimed_at_skip(pair: &Pair) -> bool {
    RegisterWrite::of(&pair.first.inst).is_some_and(|write| write.mask.is_multiple_of(RegisterWrite::VSKIP))
}

const LANE_MASK: Row = Row {
    on: from_gfx942,
    first: enum_set!(ValuWritesScalar),
    second: enum_set!(ValuReadsScalar),
    link: link(writes_scalar, reads_lane_mask),
    most: 2,
    ..ROW
};

const SOFT_CLAUSE: Row = Row {
    needs_replay: true,
    // LLVM looks no further back.
    most: 5,
    states: Some(|pair| 5 * u8::from(spoils_replay(pair))),
    mitigation: Mitigation::Break,
    why: "with XNACK, accesses in a row are replayed together, so none may change what another one reads",
    ..ROW
};

impl Side<'_> {
    /// The register that an `s_getreg` or an `s_setreg` names.
    pub fn hardware_register(&self) -> Option<i64> {
        self.inst.operands.iter().find_map(Operand::as_integer).map(RegisterWrite::register_of)
    }

    fn has_scalar_offset(&self) -> bool {
        self.uses.iter().any(|it| it.role == Some(Role::Offset))
    }

    fn is_buffer_load(&self) -> bool {
        self.inst.form.event(self.inst.modifiers) == Some(Event::LdsDma) && self.kinds.contains(Buffer)
    }

    /// A message or a GDS access.
    fn is_message(&self) -> bool {
        let form = self.inst.form;
        self.inst.modifiers.has(Modifier::Gds) || (form.is(Class::Salu) && !form.is(Class::Relative))
    }
}

/// Whether the run of accesses from the first to the second writes a register that it reads, or
/// stores after it has loaded.
fn spoils_replay(pair: &Pair) -> bool {
    let (mut uses, mut own) = (pair.first.uses.to_vec(), Vec::new());
    for &id in pair.between.iter().filter(|&&id| !pair.steps[id].kinds.contains(Absent)) {
        pair.steps.gather(pair.program, pair.target, id, &mut own);
        uses.extend(&own);
    }
    if !uses.iter().any(writes) {
        return false;
    }
    uses.extend(pair.second.uses);
    let is_read =
        |result: &Use| uses.iter().any(|it| it.access != Access::Write && it.units.overlaps(result.units));
    let stores = !pair.second.inst.form.classes().is_disjoint(Class::Store | Class::Atomic);
    stores || uses.iter().any(|it| writes(it) && is_read(it))
}
