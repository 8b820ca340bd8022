//! Sorts instructions into the kinds that the rules speak of.
//!
//! The instruction table gives the classes of a mnemonic. What the operands and modifiers tell is added here.

use std::ops::{Index, IndexMut};

use enumset::{EnumSet, EnumSetType};
use wavefence_isa::operation::Control;
use wavefence_isa::{Access, Class, Counter, Encoding, Event, Flow, Form, HazardClass, Implicit, Modifier};
use wavefence_isa::{Opcode, Operand, RegFile, RegRange, Role, SpecialSource, Target, Wait};
use wavefence_machine::modes::{Banks, RegisterWrite};
use wavefence_machine::registers::{self, RegUnits, Use};
use wavefence_machine::{InstId, Instruction, Program};

use crate::mitigation::{ALU_WAITS, AluField, MOST_TENSORS, NOP, VECTOR_NOP};

#[derive(Debug, EnumSetType)]
#[enumset(repr = "u64")]
pub(super) enum Kind {
    /// Vector arithmetic. A copy to or from LDS issues in the same way.
    Valu,
    ValuButNop,
    ValuButMfma,
    Salu,
    Smem,
    /// Buffer, image, flat, global and scratch accesses.
    Vmem,
    NotSmem,
    NotVmem,
    Ds,
    LdsCopy,
    Tensor,
    Export,
    LdsParameter,
    Branch,

    Transcendental,
    Dot,
    Dpp,
    Mfma,
    DoubleMfma,
    /// An MFMA with 32-bit inputs where, as from gfx942 on, the matrix core does not run it.
    SingleMfma,
    Wmma,
    AccumulatorRead,
    AccumulatorWrite,
    DoubleFma,
    DivideFma,
    Permlane,
    /// `v_readlane_b32`, `v_readfirstlane_b32` and `v_writelane_b32`.
    LaneAccess,
    /// Its result is moved to some bytes of the register.
    ShiftsResult,
    /// `v_perm_pk16_*`
    PackedLookup,
    /// A dual instruction that has [`sources_of_one_parity`].
    OneParity,

    ValuWritesScalar,
    ValuWritesExec,
    ValuReadsScalar,
    /// An ALU instruction of either unit that writes a scalar register.
    WritesScalar,
    SaluWritesExec,
    SaluWritesM0,
    /// Any instruction but vector arithmetic that reads EXEC.
    ReadsExec,
    ReadsM0Early,
    ReadsScratchBase,

    SetRegister,
    GetRegister,
    ReturnFromException,
    DenormMode,
    SetsBanks,
    /// A write of MODE that includes VSKIP.
    SetsSkip,
    /// A store of more than 8 bytes.
    WideStore,
    FloatAtomic,
    /// An image instruction with non-sequential addresses, where that has hazards.
    NsaImage,
    Buffer,
    AsyncBarrier,

    /// `s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)`
    ReleasesVgprs,

    /// Any instruction of the program that is no wait.
    NotWait,
    /// A wait on a memory counter.
    Wait,
    DrainsStores,
    /// No scalar access has sources left to read after it.
    FreesScalarSources,
    /// No vector or LDS access has sources left to read after it.
    FreesVectorSources,
    DrainsValu,
    DrainsSaluWrites,
    /// No write of a scalar register is under way after it.
    DrainsScalarWrites,

    /// A call, or something that could not be read.
    Unknown,
    /// It takes no time: the second half of a dual instruction, or one that is taken to be removed.
    Absent,
    /// Something is added before it.
    Padded,
}

pub(super) type Kinds = EnumSet<Kind>;

/// What the rules need to know of one instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct InstInfo {
    pub kinds: Kinds,
    /// Covers the vector registers that it writes.
    pub results: RegUnits,
    wait_states: u8,
    banks: u8,
}

#[derive(Debug, Default)]
pub(super) struct InstInfos {
    infos: Vec<InstInfo>,
    /// A cache of [`of_opcode`], which never gives the empty set.
    by_opcode: Vec<Kinds>,
}

const IDLE: Opcode = Opcode::known("s_wait_idle");
const SEND: Opcode = Opcode::known("s_sendmsg");
const RETURN_FROM_EXCEPTION: Opcode = Opcode::known("s_rfe_b64");

/// The slot that [`InstInfos::gather`] gives an accumulator, wherever the text has it.
pub(super) const ACCUMULATOR: u8 = u8::MAX - 1;

/// The slot that [`InstInfos::gather`] gives the source that DPP takes from another lane.
pub(super) const FIRST_SOURCE: u8 = u8::MAX - 2;

impl InstInfo {
    pub fn wait_states(self) -> u8 {
        if self.kinds.contains(Kind::Absent) { 0 } else { self.wait_states }
    }
}

impl InstInfos {
    /// Returns all the kinds that occur.
    pub fn classify(&mut self, program: &Program) -> Kinds {
        self.infos.clear();
        self.infos.reserve(program.len());
        self.by_opcode.resize(Opcode::all().len(), Kinds::new());
        let (target, mut banks, mut present) = (&program.target, 0, Kinds::new());
        for id in program.ids() {
            let known = program.original(id).map(|original| self.infos[original.index()]);
            if let Some(info) =
                known.filter(|info| info.banks == banks && !info.kinds.contains(Kind::SetsBanks))
            {
                self.infos.push(info);
                continue;
            }
            let mut info =
                InstInfo { kinds: Kind::Unknown.into(), results: RegUnits::NONE, wait_states: 1, banks };
            if let Some(inst) = program.instruction(id) {
                let opcode = inst.form.opcode();
                let named = &mut self.by_opcode[opcode.index()];
                if named.is_empty() {
                    *named = of_opcode(inst.form);
                }
                info.kinds = *named;
                info.add_operand_kinds(&inst, target);
                let number = || inst.operands[0].as_integer().unwrap_or(0) as u8;
                match opcode {
                    NOP => info.wait_states += number() % target.longest_nop(),
                    // Compilers go back to bank 0 before they branch, so the order of the text will do.
                    _ if opcode.is_control(Control::SetVgprBanks) => {
                        (banks, info.kinds) = (number(), info.kinds | Kind::SetsBanks)
                    }
                    SEND if target.constant("MSG_DEALLOC_VGPRS") == Some(number().into()) => {
                        info.kinds |= Kind::ReleasesVgprs;
                    }
                    _ => {}
                }
            }
            present |= info.kinds;
            if let Some(first) = self.infos.last_mut().filter(|_| program.is_second_half(id)) {
                (first.kinds, first.results) = (first.kinds | info.kinds, first.results.hull(info.results));
                if target.has_dual_parity_hazard()
                    && sources_of_one_parity(program, InstId(id.0 - 1)).next().is_some()
                {
                    first.kinds |= Kind::OneParity;
                    present |= Kind::OneParity;
                }
                info.kinds = Kind::Absent.into();
            }
            self.infos.push(info);
        }
        present
    }

    /// All that an instruction touches, in both its halves.
    pub fn gather(&self, program: &Program, target: &Target, id: InstId, uses: &mut Vec<Use>) {
        uses.clear();
        let InstInfo { kinds, banks, .. } = self[id];
        for inst in program.halves(id) {
            registers::gather(&inst, Banks { bits: banks, unknown: 0 }, target, uses);
        }
        if !kinds.is_disjoint(Kind::Mfma | Kind::Wmma | Kind::Dot) {
            match uses.first().copied().filter(|result| result.access == Access::ReadWrite) {
                Some(result) => {
                    uses[0].access = Access::Write;
                    uses.push(Use { access: Access::Read, slot: ACCUMULATOR, ..result });
                }
                None => uses.iter_mut().filter(|it| it.slot == 3).for_each(|it| it.slot = ACCUMULATOR),
            }
        }
        if kinds.contains(Kind::Dpp)
            && let Some(source) = uses.iter_mut().find(|it| it.role == Some(Role::Source))
        {
            source.slot = FIRST_SOURCE;
        }
    }
}

/// The VGPRs that the halves of a dual instruction read in the same place, where both are even or both odd.
pub(super) fn sources_of_one_parity(program: &Program, id: InstId) -> impl Iterator<Item = RegRange> {
    let sources = |id| {
        let operands =
            program.instruction(id).into_iter().flat_map(|it| it.form.slots().iter().zip(it.operands));
        let sources = operands.filter(|(slot, _)| slot.role == Role::Source).take(2);
        sources.map(|(_, operand)| operand.as_register().filter(|it| it.file == RegFile::Vgpr))
    };
    let pairs = sources(id).zip(sources(id.next())).filter_map(|(first, second)| first.zip(second));
    pairs.filter(|(first, second)| first.first % 2 == second.first % 2).flat_map(<[RegRange; 2]>::from)
}

/// The kinds whose condition holds.
fn those(conditions: impl IntoIterator<Item = (Kind, bool)>) -> Kinds {
    conditions.into_iter().filter_map(|(kind, holds)| holds.then_some(kind)).collect()
}

fn of_opcode(form: Form) -> Kinds {
    let opcode = form.opcode();
    let is_mfma = form.is(Class::Mfma) && form.matrix_passes().is_some();
    let vmem = Class::Buffer | Class::Image | Class::Flat | Class::Global | Class::Scratch;
    let is_vmem = !form.classes().is_disjoint(vmem);
    let uses_scalar_alu = form.is(Class::Salu)
        && form.encoding() != Encoding::Sopp
        && !form.is(Class::Wait)
        && !opcode.is(HazardClass::BypassesScalarAlu);
    those([
        (Kind::Valu, form.is(Class::Valu)),
        (Kind::ValuButNop, form.is(Class::Valu) && opcode != VECTOR_NOP),
        (Kind::ValuButMfma, form.is(Class::Valu) && !is_mfma),
        (Kind::Salu, form.is(Class::Salu)),
        (if form.is(Class::Smem) { Kind::Smem } else { Kind::NotSmem }, true),
        (if is_vmem { Kind::Vmem } else { Kind::NotVmem }, true),
        (Kind::NotWait, !form.is(Class::Wait)),
        (Kind::Tensor, form.is(Class::Tensor)),
        (Kind::Ds, form.is(Class::Ds)),
        (Kind::Buffer, form.is(Class::Buffer)),
        (Kind::Export, form.is(Class::Export)),
        (Kind::LdsParameter, form.is(Class::LdsParameter)),
        (Kind::Branch, matches!(form.flow(), Flow::Branch | Flow::ConditionalBranch)),
        (Kind::Unknown, form.flow() == Flow::Call),
        (Kind::Transcendental, form.is(Class::Transcendental)),
        (Kind::Dot, form.is(Class::Dot) && !form.is(Class::Dual)),
        (Kind::Mfma, is_mfma),
        (Kind::DoubleMfma, is_mfma && opcode.is(HazardClass::DoubleMfma)),
        (Kind::SingleMfma, is_mfma && opcode.is(HazardClass::SingleMfma)),
        (Kind::Wmma, opcode.wmma().is_some()),
        (Kind::AccumulatorRead, opcode.is(HazardClass::AccumulatorRead)),
        (Kind::AccumulatorWrite, opcode.is(HazardClass::AccumulatorWrite)),
        (Kind::DoubleFma, opcode.is(HazardClass::DoubleFma)),
        (Kind::DivideFma, opcode.is(HazardClass::DivideFma)),
        (Kind::Permlane, opcode.is(HazardClass::Permlane)),
        (Kind::PackedLookup, opcode.is(HazardClass::PackedLookup)),
        (Kind::LaneAccess, opcode.is(HazardClass::LaneAccess)),
        (Kind::ShiftsResult, opcode.is(HazardClass::ShiftsResult)),
        (Kind::ReadsM0Early, opcode.is(HazardClass::ReadsM0Early) || form.is(Class::AlwaysGds)),
        (Kind::FloatAtomic, is_vmem && form.is(Class::Atomic) && opcode.is(HazardClass::FloatAtomic)),
        (Kind::AsyncBarrier, opcode.is(HazardClass::AsyncBarrier)),
        (Kind::SetRegister, form.is(Class::SetRegister)),
        (Kind::GetRegister, form.is(Class::GetRegister)),
        (Kind::ReturnFromException, opcode == RETURN_FROM_EXCEPTION),
        (Kind::DenormMode, opcode.is_control(Control::SetDenormMode)),
        // If it does not depend on the scalar access it separates the two, and if it does it has waited.
        (Kind::FreesScalarSources, uses_scalar_alu),
    ])
}

pub(super) fn of_wait(wait: &Wait) -> Kinds {
    let drains = |counter| wait.get(counter) == Some(0);
    let drains_all = drains(Counter::Vm) && drains(Counter::Exp) && drains(Counter::Lgkm);
    let drained = those([
        (Kind::DrainsStores, drains(Counter::Vs)),
        (Kind::FreesScalarSources, drains(Counter::Lgkm)),
        (Kind::FreesVectorSources, drains_all || drains(Counter::VmVsrc)),
        (Kind::DrainsValu, drains(Counter::VaVdst)),
    ]);
    drained | Kind::Wait | Kind::NotSmem | Kind::NotVmem
}

/// The counters that a wait leaves low enough to end a hazard.
pub(super) fn drained_by(wait: &Wait) -> EnumSet<Counter> {
    let enough = |counter| if counter == Counter::Tensor { MOST_TENSORS } else { 0 };
    wait.iter().filter_map(|(counter, count)| (count <= enough(counter)).then_some(counter)).collect()
}

pub(super) fn of_alu_wait(fields: EnumSet<AluField>) -> Kinds {
    those([
        (Kind::FreesVectorSources, fields.contains(AluField::VmVsrc)),
        (Kind::DrainsValu, fields.contains(AluField::VaVdst)),
        (Kind::DrainsSaluWrites, fields.contains(AluField::SaSdst)),
        (Kind::DrainsScalarWrites, fields.is_superset(AluField::SaSdst | AluField::VaSdst)),
    ])
}

/// The register that an `s_getreg` or an `s_setreg` names.
pub(super) fn hardware_register(inst: &Instruction) -> Option<i64> {
    inst.operands.iter().find_map(Operand::as_integer).map(RegisterWrite::register_of)
}

/// The fields that an `s_wait_alu` drains.
pub(super) fn alu_wait(inst: &Instruction) -> Option<EnumSet<AluField>> {
    let opcode = inst.form.opcode();
    let bits = inst.operands.first().and_then(Operand::as_integer);
    (opcode == IDLE || ALU_WAITS.contains(&opcode)).then(|| bits.map_or(EnumSet::all(), AluField::drained_by))
}

impl InstInfo {
    /// Adds what the operands and modifiers tell.
    fn add_operand_kinds(&mut self, inst: &Instruction, target: &Target) {
        let form = inst.form;
        if form.is(Class::Wait) {
            let wait = form.wait(inst.operands, target).unwrap_or_default();
            let counted = if ALU_WAITS.contains(&form.opcode()) { Kinds::new() } else { of_wait(&wait) };
            return self.kinds |= counted | alu_wait(inst).map(of_alu_wait).unwrap_or_default();
        }
        let (mut reads, mut writes) = (form.implicit_reads(), form.implicit_writes());
        let (mut reads_scalar, mut writes_scalar) = (reads.contains(Implicit::Vcc), false);
        for (slot, operand) in form.slots().iter().zip(inst.operands) {
            match *operand {
                Operand::Register { range, .. } if range.file.is_vector() => {
                    if slot.access.writes() {
                        let bank =
                            slot.bank.map_or(0, |field| Banks { bits: self.banks, unknown: 0 }.get(field));
                        let units = RegUnits::of(range);
                        self.results =
                            self.results.hull(RegUnits { first: units.first + 256 * bank, ..units });
                    } else if slot.role == Role::Data
                        && range.len > 2
                        && !form.is(Class::Ds)
                        && (!form.is(Class::Image) || inst.modifiers.has(Modifier::R128))
                    {
                        self.kinds |= Kind::WideStore;
                    }
                }
                Operand::Register { range, .. } => {
                    let (named, is_used) = if slot.access.writes() {
                        (&mut writes, &mut writes_scalar)
                    } else {
                        (&mut reads, &mut reads_scalar)
                    };
                    *is_used = true;
                    match range.file {
                        RegFile::Exec => *named |= Implicit::Exec,
                        RegFile::M0 => *named |= Implicit::M0,
                        _ => {}
                    }
                }
                Operand::Special { source: SpecialSource::LdsDirect, .. } => self.kinds |= Kind::ReadsM0Early,
                Operand::Special {
                    source: SpecialSource::FlatScratchBaseLo | SpecialSource::FlatScratchBaseHi,
                    ..
                } => {
                    self.kinds |= Kind::ReadsScratchBase;
                }
                Operand::Special { source: SpecialSource::Null, .. } => writes_scalar |= slot.access.writes(),
                Operand::List(_) if target.has_nsa_hazards() => self.kinds |= Kind::NsaImage,
                _ => {}
            }
        }
        writes_scalar |= !writes.is_disjoint(Implicit::Vcc | Implicit::Exec | Implicit::M0);
        let mut add = |kind: Kinds, holds: bool| self.kinds |= if holds { kind } else { Kinds::new() };
        if form.is(Class::Valu) {
            add(Kind::ValuWritesScalar | Kind::WritesScalar, writes_scalar);
            add(Kind::ValuWritesExec.into(), writes.contains(Implicit::Exec));
            add(Kind::ValuReadsScalar.into(), reads_scalar);
            add(Kind::Dpp.into(), form.is(Class::Dpp));
            add(Kind::ReadsM0Early.into(), form.encoding() == Encoding::Vintrp);
            return add(Kind::ShiftsResult.into(), shifts_result(inst));
        }
        add(Kind::ReadsExec.into(), reads.contains(Implicit::Exec));
        if form.is(Class::Salu) {
            add(Kind::WritesScalar.into(), writes_scalar);
            add(Kind::SaluWritesExec.into(), writes.contains(Implicit::Exec));
            if !form.classes().is_disjoint(Class::SetRegister | Class::GetRegister) {
                add(of_register_access(inst, target), true);
            }
            return add(Kind::SaluWritesM0.into(), writes.contains(Implicit::M0));
        }
        let event = form.event(inst.modifiers);
        let copies = Event::LdsDma | Event::LdsDmaStore | Event::AsyncLoad | Event::AsyncStore;
        let is_copy = event.is_some_and(|event| copies.contains(event));
        add(Kind::LdsCopy | Kind::ReadsM0Early, is_copy);
        add(Kind::Valu | Kind::ValuButNop, is_copy || form.is(Class::Tensor));
        add(Kind::ReadsM0Early.into(), event == Some(Event::Gds));
        if form.is(Class::LdsParameter) {
            add(of_wait(&form.embedded_wait(inst.modifiers, target)) & Kind::FreesVectorSources, true);
            add(Kind::DrainsValu.into(), allowed_arithmetic(inst) == 0);
        }
    }
}

#[cold]
fn of_register_access(inst: &Instruction, target: &Target) -> Kinds {
    if inst.form.is(Class::SetRegister) {
        let write = RegisterWrite::of(inst).filter(|write| write.register == RegisterWrite::MODE);
        let skips = write.is_some_and(|write| write.mask & RegisterWrite::VSKIP != 0);
        return if skips { Kind::SetsSkip.into() } else { Kinds::new() };
    }
    let register = hardware_register(inst);
    let bases =
        ["HW_REG_WAVE_SCRATCH_BASE_LO", "HW_REG_WAVE_SCRATCH_BASE_HI"].map(|name| target.constant(name));
    if register.is_some() && bases.contains(&register) { Kind::ReadsScratchBase.into() } else { Kinds::new() }
}

/// How long an MFMA works.
pub(super) fn passes(inst: &Instruction) -> u8 {
    inst.form.matrix_passes().unwrap_or(16) as u8
}

/// How many vector instructions a parameter load lets stay in flight.
pub(super) fn allowed_arithmetic(inst: &Instruction) -> u8 {
    inst.modifiers.get(Modifier::WaitVdst).or(inst.modifiers.get(Modifier::WaitVaVdst)).unwrap_or(0) as u8
}

/// Whether SDWA or `op_sel` moves the result of vector arithmetic within its register.
fn shifts_result(inst: &Instruction) -> bool {
    const WHOLE_REGISTER: i64 = 6;
    let (form, modifiers) = (inst.form, inst.modifiers);
    if form.is(Class::Sdwa) {
        return modifiers.get(Modifier::DstSel).is_some_and(|part| part != WHOLE_REGISTER);
    }
    if form.encoding() == Encoding::Vop3p {
        return form.opcode().is(HazardClass::MixHigh)
            && modifiers.get(Modifier::OpSelHi).is_some_and(|bits| bits & 1 != 0);
    }
    let Some(bits) = modifiers.get(Modifier::OpSel) else { return false };
    let picks_byte = form.opcode().is(HazardClass::SelectsResultByte);
    let sources = form.slots().iter().filter(|slot| slot.role == Role::Source).count();
    bits >> if picks_byte { 2 } else { sources } != 0
}

impl Index<InstId> for InstInfos {
    type Output = InstInfo;

    fn index(&self, id: InstId) -> &InstInfo {
        &self.infos[id.index()]
    }
}

impl IndexMut<InstId> for InstInfos {
    fn index_mut(&mut self, id: InstId) -> &mut InstInfo {
        &mut self.infos[id.index()]
    }
}
