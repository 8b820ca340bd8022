//! Stale SGPRs on gfx11 and gfx12, which no distance mitigates.
//!
//! Once vector arithmetic has read an SGPR, a later write of it may not reach the next reader unless
//! `s_wait_alu` comes between. On gfx11 that holds for a lane mask of 64 bits, until the next write. On
//! gfx12 it holds for any read, for both registers of the pair, until a run of `ds_nop` culls the reads.
//!
//! Whether a reader does miss it depends on what else has been read since, so only compiled code is held
//! to these waits for certain. The sets of registers only grow where paths join, so the iteration ends.

use std::convert::Infallible;

use enumset::EnumSet;
use wavefence_isa::{Class, Flow, Implicit, Opcode, Operand, RegFile, RegRange, Role, Target};
use wavefence_machine::{BlockId, Cfg, Exit, FunctionKind, InstId, Instruction, Program};

use crate::classify::{InstInfos, Kind, alu_wait};
use crate::mitigation::AluField;
use crate::search::Context;
use crate::{Assumptions, Mitigation, Rule, Violation};
use wavefence_dataflow::{Direction, Lattice, Order, solve};

/// A bit for each SGPR, for VCC and for the trap temporaries, numbered as instructions encode them.
type Registers = u128;

const VCC_NUMBER: u16 = 106;
const VCC: Registers = 3 << VCC_NUMBER;
const EVEN: Registers = Registers::MAX / 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct State {
    /// Those that vector arithmetic has read.
    exposed: Registers,
    /// Those among them with a write under way, from each unit.
    from_scalar: Registers,
    from_vector: Registers,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Variant {
    Masks,
    Pairs,
}

#[derive(Debug, Default)]
pub(super) struct Solver {
    starts: Vec<State>,
    /// For each block, what its last visit showed.
    may_fall_short: Vec<bool>,
}

/// What one instruction does with scalar registers.
#[derive(Clone, Copy, Default)]
struct Effect {
    reads: Registers,
    masks: Registers,
    writes: Registers,
}

fn variant(target: &Target) -> Option<Variant> {
    let masks = target.has_mask_write_hazard().then_some(Variant::Masks);
    masks.or(target.has_sgpr_read_hazard().then_some(Variant::Pairs))
}

impl Solver {
    /// Appends the shortfalls, and returns whether there are any.
    pub fn run(&mut self, context: &Context, infos: &InstInfos, violations: &mut Vec<Violation>) -> bool {
        let &Context { program, cfg, order, assumptions, .. } = context;
        if program.functions.iter().all(|function| variant(&function.target).is_none()) {
            return false;
        }
        self.starts.clear();
        self.starts.resize(cfg.blocks.len(), State::default());
        for function in program.functions.iter().filter(|function| function.start < function.end) {
            if function.kind == FunctionKind::Callable && variant(&function.target) == Some(Variant::Pairs) {
                self.starts[cfg.block_of(function.start).index()].exposed = Registers::MAX;
            }
        }
        let pass = Pass { program, cfg, infos, assumptions, finds_exposed: false };
        // What is exposed decides what a read settles, so it is found first.
        self.settle(order, &Pass { finds_exposed: true, ..pass });
        self.settle(order, &pass);
        let known = violations.len();
        for block in cfg.ids().filter(|block| self.may_fall_short[block.index()]) {
            pass.run(block, self.starts[block.index()], Some(violations));
        }
        violations.len() > known
    }

    fn settle(&mut self, order: &Order, pass: &Pass) {
        self.may_fall_short.clear();
        self.may_fall_short.resize(self.starts.len(), true);
        let transfer = |block: BlockId, &start: &State| {
            if pass.cfg[block].successors().next().is_none() {
                return Ok::<_, Infallible>(start);
            }
            let (out, falls_short) = pass.run(block, start, None);
            self.may_fall_short[block.index()] = falls_short || pass.cfg[block].exit.is_some();
            Ok(if pass.finds_exposed { State { exposed: out.exposed, ..State::default() } } else { out })
        };
        let Ok(()) = solve(pass.cfg, order, Direction::Forward, &mut self.starts, transfer);
    }
}

impl Lattice for State {
    fn join(&mut self, other: &State) -> bool {
        self.exposed.join(&other.exposed)
            | self.from_scalar.join(&other.from_scalar)
            | self.from_vector.join(&other.from_vector)
    }
}

#[derive(Clone, Copy)]
struct Pass<'a> {
    program: &'a Program,
    cfg: &'a Cfg,
    infos: &'a InstInfos,
    assumptions: Assumptions<'a>,
    /// Only the registers that are exposed are wanted of it.
    finds_exposed: bool,
}

impl Pass<'_> {
    /// Returns the state at the block's end, and whether anything in it falls short.
    fn run(
        &self,
        block: BlockId,
        mut state: State,
        mut violations: Option<&mut Vec<Violation>>,
    ) -> (State, bool) {
        let (program, block) = (self.program, &self.cfg[block]);
        let target = program.target_at(block.start);
        let Some(variant) = variant(target) else { return (State::default(), false) };
        let exposing = Kind::ValuReadsScalar | Kind::LdsCopy | Kind::Unknown;
        let mut falls_short = false;
        for id in block.ids() {
            let kinds = self.infos[id].kinds;
            if kinds.contains(Kind::Ds)
                && variant == Variant::Pairs
                && self.ends_cull(block.start, id, target)
            {
                state.exposed = 0;
            }
            // While no write is under way, there is nothing to miss and nothing to drain.
            let of_note = match variant {
                Variant::Pairs if self.finds_exposed => exposing,
                _ if state.from_scalar | state.from_vector == 0 => exposing | Kind::WritesScalar,
                _ => exposing | Kind::WritesScalar | Kind::Salu | Kind::Smem | Kind::Vmem | Kind::Absent,
            };
            if kinds.is_disjoint(of_note) {
                continue;
            }
            let Some(inst) = program.instruction(id) else {
                state.drain(EnumSet::all());
                continue;
            };
            if let Some(fields) = alu_wait(&inst) {
                state.drain(fields);
            }
            let classes = inst.form.classes();
            if variant == Variant::Pairs && !classes.is_disjoint(Class::Smem | Class::Buffer | Class::Image) {
                state.drain(EnumSet::all());
            }
            if kinds.is_disjoint(Kind::Valu | Kind::Salu) || inst.form.is(Class::Wait) {
                continue;
            }
            let effect = self.effect(id, target);
            let (fields, stale) = state.read(effect, &inst, variant);
            if !fields.is_empty() {
                falls_short = true;
                if let Some(violations) = &mut violations {
                    violations.push(self.violation(id, block.start, stale, fields, target));
                }
                if self.assumptions.accepted.binary_search(&id).is_err() {
                    state.drain(fields);
                }
            }
            state.write(effect, &inst, variant);
        }
        // The epilog that follows a shader part does not know what is under way.
        if let Some(violations) =
            violations.filter(|_| self.assumptions.is_compiled && block.exit == Some(Exit::RunsOff))
        {
            let (fields, stale) = state.needs(Registers::MAX);
            violations
                .extend((stale != 0).then(|| self.violation(block.end, block.start, stale, fields, target)));
        }
        (state, falls_short)
    }

    /// Whether this ends a run of `ds_nop` that is long enough: four in wave32, and eight in wave64.
    fn ends_cull(&self, block_start: InstId, id: InstId, target: &Target) -> bool {
        const DS_NOP: Opcode = Opcode::known("ds_nop");
        let is_nop = |id| self.program.form(InstId(id)).is_some_and(|form| form.opcode() == DS_NOP);
        let first = (id.0 + 1).checked_sub(target.wave_size() / 8).filter(|&first| first >= block_start.0);
        first.is_some_and(|first| (first..=id.0).rev().all(is_nop))
    }

    fn effect(&self, id: InstId, target: &Target) -> Effect {
        let mut effect = Effect::default();
        for inst in self.program.halves(id) {
            for (slot, operand) in inst.form.slots().iter().zip(inst.operands) {
                let Operand::Register { range, .. } = *operand else { continue };
                let bits = bits_of(range);
                effect.reads |= if slot.access.reads() { bits } else { 0 };
                effect.masks |= if slot.access.reads() && slot.role == Role::LaneMask { bits } else { 0 };
                effect.writes |= if slot.access.writes() { bits } else { 0 };
            }
            let vcc = |set: EnumSet<Implicit>| {
                if set.contains(Implicit::Vcc) { bits_of(Implicit::Vcc.register(target)) } else { 0 }
            };
            effect.reads |= vcc(inst.form.implicit_reads());
            effect.masks |= vcc(inst.form.implicit_reads());
            effect.writes |= vcc(inst.form.implicit_writes());
        }
        effect
    }

    fn violation(
        &self,
        consumer: InstId,
        block_start: InstId,
        stale: Registers,
        fields: EnumSet<AluField>,
        target: &Target,
    ) -> Violation {
        let number = stale.trailing_zeros() as u16;
        let register = match number.checked_sub(VCC_NUMBER) {
            None => RegRange::new(RegFile::Sgpr, number, 1),
            Some(0 | 1) => Implicit::Vcc.register(target),
            Some(above) => RegRange::new(RegFile::Ttmp, above - 2, 1),
        };
        let mut before = (block_start.0..consumer.0).rev().take(256).map(InstId);
        let producer = before.find(|&id| self.effect(id, target).writes >> number & 1 != 0);
        let rule = if target.has_mask_write_hazard() { Rule::ValuMaskWrite } else { Rule::ValuReadSgprWrite };
        Violation {
            consumer,
            producer,
            register: Some(register),
            needed: 1,
            mitigation: Mitigation::AluWait(fields),
            rule,
            grade: rule.info().grade,
            excuse: None,
            erratum: None,
        }
    }
}

fn bits_of(range: RegRange) -> Registers {
    let first = match range.file {
        RegFile::Sgpr => range.first,
        RegFile::Vcc => VCC_NUMBER + range.first,
        RegFile::Ttmp => VCC_NUMBER + 2 + range.first,
        _ => return 0,
    };
    ((1 << range.len) - 1) << first
}

impl State {
    fn drain(&mut self, fields: EnumSet<AluField>) {
        self.from_scalar &= if fields.contains(AluField::SaSdst) { 0 } else { Registers::MAX };
        self.from_vector &= if fields.contains(AluField::VaSdst) { VCC } else { Registers::MAX };
        self.from_vector &= if fields.contains(AluField::VaVcc) { !VCC } else { Registers::MAX };
    }

    /// The wait that an instruction needs, and the registers that it needs it for.
    fn read(
        &mut self,
        effect: Effect,
        inst: &Instruction,
        variant: Variant,
    ) -> (EnumSet<AluField>, Registers) {
        // The code at the other end does not know what is under way.
        let leaves = matches!(inst.form.flow(), Flow::Call | Flow::IndirectJump);
        let mut reads = if leaves { Registers::MAX } else { effect.reads };
        if variant == Variant::Pairs && reads & VCC != 0 {
            reads |= VCC;
        }
        if inst.form.is(Class::Salu) && !leaves {
            // The scalar unit does wait for vector arithmetic.
            let settled = reads & (self.exposed | self.from_vector);
            if variant == Variant::Pairs && reads & self.from_vector & VCC != 0 {
                self.from_scalar &= !VCC;
            }
            self.from_vector &= !if settled & VCC != 0 { VCC } else { 0 };
            self.from_vector &= if settled & !VCC != 0 { VCC } else { Registers::MAX };
        }
        self.needs(reads)
    }

    fn needs(&self, reads: Registers) -> (EnumSet<AluField>, Registers) {
        let needs = [
            (AluField::SaSdst, self.from_scalar),
            (AluField::VaSdst, self.from_vector & !VCC),
            (AluField::VaVcc, self.from_vector & VCC),
        ];
        let fields = needs
            .into_iter()
            .filter_map(|(field, pending)| (pending & reads != 0).then_some(field))
            .collect();
        (fields, reads & (self.from_scalar | self.from_vector))
    }

    fn write(&mut self, effect: Effect, inst: &Instruction, variant: Variant) {
        let is_scalar = inst.form.is(Class::Salu);
        if variant == Variant::Pairs && inst.form.flow() == Flow::Call {
            self.exposed = Registers::MAX;
        } else if variant == Variant::Pairs && !is_scalar {
            self.exposed |= ((effect.reads | effect.reads >> 1) & EVEN) * 3;
        }
        let written = effect.writes & self.exposed;
        if variant == Variant::Pairs && written & VCC != 0 {
            self.from_scalar &= !VCC;
            self.from_vector &= !VCC;
        }
        *if is_scalar { &mut self.from_scalar } else { &mut self.from_vector } |= written;
        if variant == Variant::Masks {
            self.exposed = self.exposed & !effect.writes | if is_scalar { 0 } else { effect.masks };
        }
    }
}
