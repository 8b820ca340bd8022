//! The instructions that move values between lanes.

use wavefence_isa::operation::{Crossbar, LaneMove};
use wavefence_isa::{Class, Generation, LanePattern, Modifier};
use wavefence_machine::registers::RegUnits;

use super::code::Place;
use super::operands::Operands;

/// Which lane each lane reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpp {
    pub pattern: LanePattern,
    /// The lanes that `row_mask` and `bank_mask` let write.
    pub enabled: u64,
    pub missing: Missing,
}

/// What happens where the source lane is off or does not exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Missing {
    pub fetches_inactive: bool,
    /// Otherwise the lane is not written.
    pub reads_zero: bool,
}

pub struct LaneOp {
    pub kind: LaneKind,
    pub destination: RegUnits,
    pub value: Place,
    /// The operands that choose lanes.
    pub selectors: [Place; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaneKind {
    ReadFirst,
    Read,
    Write,
    Fixed(LanePattern, Missing),
    /// Within a row of 16 or, with `across` of 16, from the other row. A VGPR has a selector for each lane, and two
    /// scalars have four bits for each lane of a row.
    Rows {
        across: usize,
        has_vector: bool,
        missing: Missing,
    },
    /// `ds_bpermute`, within groups of `reach` lanes.
    Pull {
        offset: u32,
        reach: usize,
        missing: Missing,
    },
    Push {
        offset: u32,
        reach: usize,
    },
    SwapGroups(usize),
}

impl Dpp {
    pub fn of(operands: &Operands) -> Option<Dpp> {
        let modifiers = Some(operands.inst.modifiers).filter(|_| operands.inst.form.is(Class::Dpp))?;
        let missing = Missing {
            fetches_inactive: modifiers.get(Modifier::Fi) == Some(1),
            reads_zero: modifiers.has(Modifier::BoundCtrl) || modifiers.has(Modifier::Dpp8),
        };
        Some(Dpp {
            pattern: LanePattern::of_dpp(modifiers)?,
            enabled: LanePattern::enabled_by(modifiers),
            missing,
        })
    }
}

impl LaneOp {
    pub fn of_move(operands: &Operands, kind: LaneMove) -> Option<LaneOp> {
        let option = |index| operands.item(Modifier::OpSel, index) == Some(true);
        let missing = Missing { fetches_inactive: option(0), reads_zero: option(1) };
        let has_vector = operands.inst.operands.len() < 4;
        let kind = match kind {
            LaneMove::ReadFirst => LaneKind::ReadFirst,
            LaneMove::Read => LaneKind::Read,
            LaneMove::Write => LaneKind::Write,
            LaneMove::WithinRow => LaneKind::Rows { across: 0, has_vector, missing },
            LaneMove::AcrossRows => LaneKind::Rows { across: 16, has_vector, missing },
            LaneMove::SwapHalves if operands.target.wave_size() == 32 => return None,
            LaneMove::SwapHalves => {
                LaneKind::Fixed(LanePattern::Xor(32), Missing { fetches_inactive: true, reads_zero: true })
            }
            LaneMove::SwapGroups(lanes) => LaneKind::SwapGroups(lanes.into()),
        };
        let selectors = [2, 3].map(|index| operands.word(index));
        Some(LaneOp { kind, destination: operands.units(0)?, value: operands.word(1), selectors })
    }

    pub fn of_crossbar(operands: &Operands, crossbar: Crossbar) -> Option<LaneOp> {
        let offset = operands.inst.modifiers.get(Modifier::Offset).unwrap_or(0) as u32;
        // These generations run a wave of 64 as two halves, which cannot reach each other.
        let in_halves = matches!(operands.target.generation, Generation::Gfx10 | Generation::Gfx11);
        let reach = if in_halves { 32 } else { operands.target.wave_size() as usize };
        let missing = Missing { fetches_inactive: crossbar == Crossbar::PullInactive, reads_zero: true };
        let kind = match crossbar {
            Crossbar::Swizzle => LaneKind::Fixed(LanePattern::of_swizzle(offset)?, missing),
            Crossbar::Push => LaneKind::Push { offset, reach },
            Crossbar::Pull | Crossbar::PullInactive => LaneKind::Pull { offset, reach, missing },
        };
        let (value, selectors) =
            (operands.word(operands.inst.operands.len() - 1), [operands.word(1), Place::Constant(0)]);
        Some(LaneOp { kind, destination: operands.units(0)?, value, selectors })
    }
}
