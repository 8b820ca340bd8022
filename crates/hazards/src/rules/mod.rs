//! The table of hazards: the form of a row here, and the rows in one file for each family.
//!
//! The facts are those of LLVM's hazard recognizer and of Mesa's ACO. Where LLVM pads more than the hazard that it
//! describes calls for, the row has the hazard.

mod gcn;
mod gfx10;
mod gfx11;
mod matrix;

use enumset::EnumSet;
use wavefence_isa::{Counter, Target};
use wavefence_machine::registers::Use;

use crate::classify::{Kind, Kinds};
use crate::search::{LONGEST_SEARCH, Pair};
use crate::{Erratum, Mitigation, Rule};

/// An instruction of a `consumer` kind must keep its distance from an earlier one of a `producer` kind.
#[derive(Debug)]
pub(crate) struct Row {
    pub rule: Rule,
    pub applies_to: fn(&Target) -> bool,
    /// It applies only where an access may be replayed.
    pub needs_replay: bool,
    /// It asks for LLVM's own mitigation, and other rows of its rule accept less.
    pub is_pedantic: bool,
    pub producer: Kinds,
    pub consumer: Kinds,
    /// Absent where the two need share no register.
    pub dependence: Option<Dependence>,
    /// The distance, or the most that `distance_for` gives.
    pub distance: u8,
    /// Gives 0 for a pair that has no hazard.
    pub distance_for: Option<fn(&Pair) -> u8>,
    pub unit: Unit,
    /// An instruction of these kinds ends the hazard at once.
    pub expired_by: Kinds,
    /// So does a wait that drains one of these counters.
    pub expired_by_waits: EnumSet<Counter>,
    /// The most instructions that are searched.
    pub search_limit: u32,
    pub mitigation: Mitigation,
    /// Where llc 22 gets it wrong.
    pub erratum: Option<fn(&Pair) -> Option<Erratum>>,
}

/// Which registers of the two must overlap.
#[derive(Debug)]
pub(crate) struct Dependence {
    pub producer: fn(&Use) -> bool,
    pub consumer: fn(&Use) -> bool,
    /// Whether the producer's are among its vector results, which allows a quick test.
    pub is_on_result: bool,
}

/// What a distance is measured in.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unit {
    /// Every instruction is one wait state, and `s_nop N` is N + 1.
    WaitStates,
    Instructions(Kind),
    /// No distance is enough.
    None,
}

/// Rows whose mitigation is an instruction come first, since that is a wait state too.
pub(crate) fn rows() -> impl Iterator<Item = &'static Row> {
    [gfx10::ROWS, gfx11::ROWS, matrix::ROWS, gcn::ROWS].into_iter().flatten()
}

impl Row {
    /// One wait state, on every target.
    const fn new(rule: Rule) -> Row {
        Row {
            rule,
            applies_to: |_| true,
            needs_replay: false,
            is_pedantic: false,
            producer: EnumSet::empty(),
            consumer: EnumSet::empty(),
            dependence: None,
            distance: 1,
            distance_for: None,
            unit: Unit::WaitStates,
            expired_by: EnumSet::empty(),
            expired_by_waits: EnumSet::empty(),
            search_limit: LONGEST_SEARCH,
            mitigation: Mitigation::Nops(0),
            erratum: None,
        }
    }

    /// A hazard that lasts until something ends it.
    const fn until_expired(rule: Rule) -> Row {
        Row { unit: Unit::None, ..Row::new(rule) }
    }
}

const fn overlap(producer: fn(&Use) -> bool, consumer: fn(&Use) -> bool) -> Option<Dependence> {
    Some(Dependence { producer, consumer, is_on_result: false })
}

const fn result_to(consumer: fn(&Use) -> bool) -> Option<Dependence> {
    Some(Dependence { producer: writes_vector, consumer, is_on_result: true })
}

fn reads(it: &Use) -> bool {
    it.access.reads()
}

fn writes(it: &Use) -> bool {
    it.access.writes()
}

fn reads_vector(it: &Use) -> bool {
    it.access.reads() && it.units.is_vector()
}

fn writes_vector(it: &Use) -> bool {
    it.access.writes() && it.units.is_vector()
}

fn is_vector(it: &Use) -> bool {
    it.units.is_vector()
}

fn reads_scalar(it: &Use) -> bool {
    it.access.reads() && !it.units.is_vector()
}

fn writes_scalar(it: &Use) -> bool {
    it.access.writes() && !it.units.is_vector()
}
