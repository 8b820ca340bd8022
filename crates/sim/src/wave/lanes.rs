//! Moves between lanes: DPP, the lane accesses and the permutations.

use wavefence_isa::operation::ValueType::U32;
use wavefence_isa::operation::{Crossbar, LaneMove};
use wavefence_isa::{Class, LanePattern, Modifier};

use super::Wave;
use super::decode::{Decoded, Decoder, unknown};
use super::operand::{Location, Named};
use crate::Fault;
use crate::number::ones;
use crate::registers::{ALL_LANES, Lanes};

/// Which lane each lane takes its first source from.
#[derive(Clone, Copy)]
pub struct Dpp {
    pattern: LanePattern,
    /// The lanes that `row_mask` and `bank_mask` let write.
    enabled: u64,
    missing: Missing,
}

/// What happens where the source lane is off or does not exist.
#[derive(Clone, Copy)]
struct Missing {
    /// `fi`: a lane that is off is read all the same.
    fetches_inactive: bool,
    /// `bound_ctrl`: the value is 0. Otherwise the lane writes nothing.
    reads_zero: bool,
}

pub struct Gathered {
    pub values: Lanes,
    /// Those that get a value.
    pub lanes: u64,
}

impl Missing {
    fn gather(self, values: &Lanes, exec: u64, source_of: impl Fn(usize) -> Option<usize>) -> Gathered {
        let (mut gathered, mut lanes) = ([0; 64], exec);
        for lane in ones(exec) {
            match source_of(lane).filter(|source| self.fetches_inactive || exec >> source & 1 != 0) {
                Some(source) => gathered[lane] = values[source],
                None if self.reads_zero => {}
                None => lanes &= !(1 << lane),
            }
        }
        Gathered { values: gathered, lanes }
    }
}

impl Dpp {
    pub fn decode(d: &Decoder) -> Option<Dpp> {
        use Modifier::*;
        let present = Some(d.inst.modifiers.present()).filter(|_| d.inst.form.is(Class::Dpp))?;
        let pattern = LanePattern::of_dpp(d.inst.modifiers)?;
        let control = present.iter().find(|&it| LanePattern::of_control(it, 0).is_some())?;
        d.allow(control | RowMask | BankMask);
        Some(Dpp {
            pattern,
            enabled: LanePattern::enabled_by(d.inst.modifiers),
            // The assembler takes `bound_ctrl:0` and `bound_ctrl:1` alike.
            missing: Missing {
                fetches_inactive: d.value(Fi) == Some(1),
                reads_zero: d.has(BoundCtrl) || control == Dpp8,
            },
        })
    }

    pub fn gather(self, values: &Lanes, exec: u64) -> Gathered {
        let gathered = self.missing.gather(values, exec, |lane| self.pattern.source(lane));
        Gathered { lanes: gathered.lanes & self.enabled, ..gathered }
    }
}

pub struct LaneOp {
    kind: LaneMove,
    destination: Option<Named>,
    sources: Vec<Location>,
    /// For a permutation of rows.
    missing: Missing,
}

impl LaneOp {
    pub fn decode(d: &Decoder, kind: LaneMove) -> Decoded<LaneOp> {
        let permutes_rows = matches!(kind, LaneMove::WithinRow | LaneMove::AcrossRows);
        let option = |index| permutes_rows && d.item(Modifier::OpSel, index) == Some(true);
        let missing = Missing { fetches_inactive: option(0), reads_zero: option(1) };
        let sources = d.operands().skip(1).map(|it| d.location(it, U32)).collect::<Decoded<_>>()?;
        Ok(LaneOp { kind, destination: d.operand(0)?.named(), sources, missing })
    }

    pub fn run(&self, wave: &mut Wave) -> Result<(), Fault> {
        let (exec, value) = (wave.exec()?, self.sources[0]);
        let chosen = || Ok::<_, Fault>(wave.uniform(self.sources[1])? as usize % wave.lanes as usize);
        let (values, lanes) = match self.kind {
            LaneMove::ReadFirst | LaneMove::Read => {
                let lane = if self.sources.len() > 1 { chosen()? } else { ones(exec).next().unwrap_or(0) };
                return wave.set_uniform(self.destination, wave.each_lane(value, 1 << lane)?[lane]);
            }
            LaneMove::Write => (wave.each_lane(value, 0)?, 1 << chosen()?),
            LaneMove::WithinRow | LaneMove::AcrossRows => {
                // The selectors are four bits for each lane in two scalars, or a VGPR.
                let across = if self.kind == LaneMove::AcrossRows { 16 } else { 0 };
                let first = wave.each_lane(self.sources[1], exec)?;
                let second = self.sources.get(2).map(|&location| wave.uniform(location)).transpose()?;
                let selector = |lane: usize| match second {
                    Some(high) => (first[lane] & 0xffff_ffff | high << 32) >> (4 * (lane % 16)),
                    None => first[lane],
                };
                let source_of = |lane| Some((lane ^ across) & !15 | selector(lane) as usize & 15);
                let gathered = self.missing.gather(&wave.each_lane(value, ALL_LANES)?, exec, source_of);
                (gathered.values, gathered.lanes)
            }
            LaneMove::SwapHalves if wave.lanes == 32 => return Ok(()),
            LaneMove::SwapHalves => {
                let values = wave.each_lane(value, ALL_LANES)?;
                (std::array::from_fn(|lane| values[lane ^ 32]), exec)
            }
            LaneMove::SwapGroups(group) => return self.swap(wave, group.into(), exec),
        };
        let Some(named) = self.destination else { return Ok(()) };
        wave.registers.set_vector(wave.locate(named)?, lanes, &values, 0)
    }

    fn swap(&self, wave: &mut Wave, group: usize, exec: u64) -> Result<(), Fault> {
        let (Some(first), Location::Register(second)) = (self.destination, self.sources[0]) else {
            return Ok(());
        };
        let ranges = [wave.locate(first)?, wave.locate(second)?];
        let old =
            [wave.registers.vector(ranges[0], ALL_LANES)?, wave.registers.vector(ranges[1], ALL_LANES)?];
        let odd = (0..64).filter(|lane| lane & group != 0).fold(0, |lanes, lane| lanes | 1 << lane);
        for (range, other, lanes) in [(ranges[0], old[1], odd), (ranges[1], old[0], !odd)] {
            wave.registers.set_vector(
                range,
                lanes & exec,
                &std::array::from_fn(|lane| other[lane ^ group]),
                0,
            )?;
        }
        Ok(())
    }
}

/// A permutation through the LDS crossbar.
#[derive(Clone, Copy)]
pub struct Permutation {
    kind: Crossbar,
    offset: u64,
}

impl Permutation {
    pub fn decode(d: &Decoder, kind: Crossbar) -> Decoded<Permutation> {
        match d.value(Modifier::Offset).unwrap_or(0) as u64 {
            // The rotating and FFT modes.
            0xc000.. if kind == Crossbar::Swizzle => unknown(),
            offset => Ok(Permutation { kind, offset }),
        }
    }

    /// Values move within groups of `reach` lanes. A swizzle's one operand is both `first` and `last`.
    pub fn route(self, first: &Lanes, last: &Lanes, exec: u64, reach: usize) -> Lanes {
        let named = |lane: usize| lane & !(reach - 1) | (((first[lane] + self.offset) / 4) as usize % reach);
        let missing = |fetches_inactive| Missing { fetches_inactive, reads_zero: true };
        match self.kind {
            Crossbar::Swizzle => {
                let pattern = LanePattern::of_swizzle(self.offset as u32);
                missing(false).gather(last, exec, |lane| pattern?.source(lane)).values
            }
            Crossbar::Pull | Crossbar::PullInactive => {
                missing(self.kind == Crossbar::PullInactive)
                    .gather(last, exec, |lane| Some(named(lane)))
                    .values
            }
            Crossbar::Push => {
                let mut pushed = [0; 64];
                ones(exec).for_each(|lane| pushed[named(lane)] = last[lane]);
                pushed
            }
        }
    }
}
