//! Register allocation.
//!
//! [`liveness`] finds each unit's live range, from the live-out sets of [`live_out`]. [`coalesce`] makes groups of the
//! registers that copies connect, so that the copies need no code. [`assign`] puts each group in the lowest registers that
//! are free. If that fails, it starts again in the order of spill weight, [`spill`] moves the rest to memory, and all
//! is done once more. [`check`] proves the result.

mod assign;
mod check;
mod coalesce;
mod live_out;
mod liveness;
mod spill;

use std::collections::BTreeSet;

use wavefence_isa::{RegFile, RegRange};

use self::assign::{Assigner, Order};
use self::check::{Checker, PhysicalUnit};
use self::coalesce::Coalescer;
use self::liveness::Liveness;
use self::spill::SpillLanes;
use crate::abi::{Frame, Preserved, RETURN_ADDRESS, STACK_POINTER, Saves};
use crate::build::Builder;
use crate::code::{Arg, Bank, Code, Inst, Op, Unit, Units, each_written};
use crate::refusal::Result;

/// VCC is allocated as the SGPRs of this number and the next.
const VCC: u16 = 106;

/// In a function of more instructions, each pass frees its working memory for those that follow.
const LONG_FUNCTION: usize = 4096;

/// Keeps its memory from one function to the next.
#[derive(Default)]
pub struct Allocator {
    liveness: Liveness,
    coalescer: Coalescer,
    assigner: Assigner,
    /// For each unit, its physical register.
    homes: Vec<RegRange>,
}

impl Allocator {
    /// Returns what a callable function must save.
    #[inline(never)] // A pass stays one function: see "How the page is built" in docs/development.md.
    pub fn allocate(&mut self, b: &mut Builder, frame: &mut Frame) -> Result<Saves> {
        let mut lanes = SpillLanes::default();
        if frame.moves_stack && !frame.is_entry() {
            lanes.add_holder(b);
        }
        let is_long = b.code.insts.len() > LONG_FUNCTION;
        if is_long {
            b.shrink_to_fit();
        }
        loop {
            self.liveness.compute(&b.code)?;
            if is_long {
                self.liveness.free_working_memory();
            }
            self.coalescer.coalesce(&b.code, &b.target, &mut self.liveness);
            let mut assign = |order| self.assigner.assign(b, frame, &self.coalescer, &self.liveness, order);
            let left =
                if assign(Order::Compact).is_empty() { Vec::new() } else { assign(Order::BySpillWeight) };
            if !left.is_empty() {
                debug_assert_eq!(self.check_groups(&b.code), Ok(()));
                spill::spill(b, frame, &self.coalescer, &left, &mut lanes)?;
                continue;
            }
            self.homes.clear();
            self.homes.extend(self.coalescer.all_leading().map(|unit| self.assigner.home(&b.code, unit)));
            debug_assert_eq!(self.check(b, frame), Ok(()));
            match self.saves(b, frame, &lanes) {
                Some(saves) => {
                    if is_long {
                        (self.liveness, self.coalescer, self.assigner) = Default::default();
                    }
                    return Ok(saves);
                }
                None => lanes.add_holder(b),
            }
        }
    }

    /// The members of a group share its spill slots.
    fn check_groups(&self, code: &Code) -> std::result::Result<(), String> {
        Checker { code, number_of: &|unit| self.coalescer.leading(unit).0, survives_calls: &|_| true }
            .values()
    }

    fn check(&self, b: &Builder, frame: &Frame) -> std::result::Result<(), String> {
        let checker = Checker {
            code: &b.code,
            number_of: &|unit| self.number(unit).into(),
            survives_calls: &|(bank, number)| {
                frame.across_calls.is_some_and(|kept| kept.has(bank, number as u16))
            },
        };
        let (limits, reserved) = (&frame.limits, frame.reserved_sgprs(b));
        let is_allowed = |(bank, number): PhysicalUnit| match bank {
            Bank::Scalar => number < limits.sgprs.into() && reserved >> number & 1 == 0,
            Bank::Vector => number < limits.vgprs(false).into(),
            Bank::Accumulator => number < limits.agprs.into(),
        };
        checker.operands(&b.target, |units| self.range(units), is_allowed)?;
        checker.values()
    }

    /// The physical registers of an operand.
    pub fn range(&self, units: Units) -> RegRange {
        RegRange { len: units.len, ..self.homes[units.first.index()] }
    }

    /// Within its bank.
    fn number(&self, unit: Unit) -> u16 {
        let home = self.homes[unit.index()];
        home.first + if home.file == RegFile::Vcc { VCC } else { 0 }
    }

    /// Whether an instruction needs no code.
    pub fn emits_nothing(&self, code: &Code, inst: &Inst) -> bool {
        match (inst.op, code.args(inst)) {
            (Op::ImplicitDef, _) => true,
            (Op::Copy, &[Arg::Reg { units: to, .. }, Arg::Reg { units: from, .. }]) => {
                self.range(to) == self.range(from)
            }
            _ => false,
        }
    }

    /// `None` where too few lanes are left for the SGPRs.
    fn saves(&self, b: &Builder, frame: &Frame, lanes: &SpillLanes) -> Option<Saves> {
        if frame.is_entry() {
            return Some(Saves::default());
        }
        let code = &b.code;
        let preserved = Preserved::by(frame.convention);
        let mut lost = frame.across_calls.map_or(0, |kept| !kept.sgprs | 3 << RETURN_ADDRESS.first);
        lost |= u128::from(frame.moves_stack) << (STACK_POINTER.first + 1);
        let holders: Vec<u16> = lanes.holders().map(|unit| self.number(unit)).collect();
        let mut vectors = BTreeSet::new();
        let mut write = |unit: Unit| match (code.bank(unit), self.number(unit)) {
            (Bank::Scalar, number) => lost |= 1 << number,
            (Bank::Vector, number) if holders.contains(&number) => {}
            (bank, number) => vectors.extend(preserved.has(bank, number).then_some((bank, number))),
        };
        let is_preserved = |home: &RegRange| preserved.has(Bank::of(home.file), home.first);
        // Most functions get no register that a callee must save.
        if self.homes.iter().any(is_preserved) {
            for inst in code.insts.iter().filter(|inst| !self.emits_nothing(code, inst)) {
                each_written(code.args(inst), &mut write);
            }
            code.transit_vgpr.into_iter().for_each(|it| write(it.first));
        }
        lost &= preserved.sgprs;
        let sgprs = (0..frame.limits.sgprs.min((u128::BITS - lost.leading_zeros()) as u16))
            .filter(|&number| lost >> number & 1 == 1);
        let homes = sgprs.zip(lanes.taken()..).map(|(number, lane)| {
            let size = b.target.wave_size();
            Some((number, *holders.get((lane / size) as usize)?, lane % size))
        });
        let file = |bank| if bank == Bank::Vector { RegFile::Vgpr } else { RegFile::Agpr };
        let vectors =
            vectors.into_iter().map(|(bank, number)| RegRange::new(file(bank), number, 1)).collect();
        Some(Saves { sgprs: homes.collect::<Option<_>>()?, vectors, holders })
    }
}
