//! Moves between lanes: DPP, the lane accesses and the permutations.

use wavefence_isa::{Class, Modifier};

use super::Wave;
use super::decode::{Decoded, Decoder, unknown};
use super::operand::{Named, Place};
use crate::Fault;
use crate::number::{U32, ones};
use crate::registers::{ALL_LANES, Lanes};

/// Which lane each lane takes its first source from.
#[derive(Clone, Copy)]
pub struct Dpp {
    /// Takes a lane and `value`.
    pattern: fn(usize, usize) -> Option<usize>,
    value: usize,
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

impl Missing {
    /// The value that each lane gets, and the lanes that get one.
    fn gather(self, values: &Lanes, exec: u64, source_of: impl Fn(usize) -> Option<usize>) -> (Lanes, u64) {
        let (mut gathered, mut lanes) = ([0; 64], exec);
        for lane in ones(exec) {
            match source_of(lane).filter(|source| self.fetches_inactive || exec >> source & 1 != 0) {
                Some(source) => gathered[lane] = values[source],
                None if self.reads_zero => {}
                None => lanes &= !(1 << lane),
            }
        }
        (gathered, lanes)
    }
}

/// Lane `index` of the row of 16 that holds `lane`.
fn in_row(lane: usize, index: usize) -> Option<usize> {
    (index < 16).then_some(lane & !15 | index)
}

fn in_quad(lane: usize, selectors: usize) -> usize {
    lane & !3 | selectors >> (2 * (lane & 3)) & 3
}

impl Dpp {
    pub fn decode(d: &Decoder) -> Option<Dpp> {
        use Modifier::*;
        let pattern = |modifier| -> Option<fn(usize, usize) -> Option<usize>> {
            Some(match modifier {
                Dpp8 => |lane, selectors| Some(lane & !7 | selectors >> (3 * (lane & 7)) & 7),
                QuadPerm => |lane, selectors| Some(in_quad(lane, selectors)),
                RowShl => |lane, by| in_row(lane, lane % 16 + by),
                RowShr => |lane, by| in_row(lane, (lane % 16).checked_sub(by)?),
                RowRor => |lane, by| in_row(lane, (lane + 16 - by) % 16),
                WaveShl => |lane, _| (lane < 63).then_some(lane + 1),
                WaveRol => |lane, _| Some((lane + 1) % 64),
                WaveShr => |lane, _| lane.checked_sub(1),
                WaveRor => |lane, _| Some((lane + 63) % 64),
                RowMirror => |lane, _| Some(lane ^ 15),
                RowHalfMirror => |lane, _| Some(lane ^ 7),
                RowBcast => |lane, last| (lane & !last).checked_sub(1),
                RowNewbcast | RowShare => in_row,
                RowXmask => |lane, mask| Some(lane ^ mask),
                _ => return None,
            })
        };
        let present = Some(d.inst.modifiers.present()).filter(|_| d.inst.form.is(Class::Dpp))?;
        let (control, pattern) = present.iter().find_map(|modifier| Some((modifier, pattern(modifier)?)))?;
        let allows = |mask, index: usize| d.item(mask, index % 4).unwrap_or(true);
        let enabled = (0..64).filter(|lane| allows(RowMask, lane / 16) && allows(BankMask, lane / 4));
        Some(Dpp {
            pattern,
            value: d.value(control)? as usize,
            enabled: enabled.fold(0, |lanes, lane| lanes | 1 << lane),
            // The assembler takes `bound_ctrl:0` and `bound_ctrl:1` alike.
            missing: Missing {
                fetches_inactive: d.value(Fi) == Some(1),
                reads_zero: d.has(BoundCtrl) || control == Dpp8,
            },
        })
    }

    pub fn gather(self, values: &Lanes, exec: u64) -> (Lanes, u64) {
        let (gathered, lanes) = self.missing.gather(values, exec, |lane| (self.pattern)(lane, self.value));
        (gathered, lanes & self.enabled)
    }
}

pub struct LaneOp {
    kind: Kind,
    destination: Option<Named>,
    sources: Vec<Place>,
}

#[derive(Clone, Copy)]
enum Kind {
    ReadFirst,
    Read,
    Write,
    /// Within a row or, with `across` of 16, from the other row of the pair. The selectors are four
    /// bits for each lane in two scalars, or a VGPR.
    Rows {
        across: usize,
        missing: Missing,
    },
    /// Swaps the halves of a wave of 64.
    Halves,
    /// Swaps the destination's odd groups of this many lanes with the source's even groups.
    Swap(usize),
}

impl LaneOp {
    pub fn decode(d: &Decoder) -> Decoded<Option<LaneOp>> {
        let option = |index| d.item(Modifier::OpSel, index) == Some(true);
        let missing = || Missing { fetches_inactive: option(0), reads_zero: option(1) };
        let kind = match d.name {
            "v_readfirstlane_b32" => Kind::ReadFirst,
            "v_readlane_b32" => Kind::Read,
            "v_writelane_b32" => Kind::Write,
            "v_permlane16_b32" | "v_permlane16_var_b32" => Kind::Rows { across: 0, missing: missing() },
            "v_permlanex16_b32" | "v_permlanex16_var_b32" => Kind::Rows { across: 16, missing: missing() },
            "v_permlane64_b32" => Kind::Halves,
            "v_permlane16_swap_b32" => Kind::Swap(16),
            "v_permlane32_swap_b32" => Kind::Swap(32),
            _ => return Ok(None),
        };
        let sources = d.operands().skip(1).map(|it| d.place(it, U32)).collect::<Decoded<_>>()?;
        Ok(Some(LaneOp { kind, destination: d.operand(0)?.named(), sources }))
    }

    pub fn run(&self, wave: &mut Wave) -> Result<(), Fault> {
        let (exec, value) = (wave.exec()?, self.sources[0]);
        let chosen = || Ok::<_, Fault>(wave.uniform(self.sources[1])? as usize % wave.lanes as usize);
        let (values, lanes) = match self.kind {
            Kind::ReadFirst | Kind::Read => {
                let lane = if self.sources.len() > 1 { chosen()? } else { ones(exec).next().unwrap_or(0) };
                return wave.set_uniform(self.destination, wave.each_lane(value, 1 << lane)?[lane]);
            }
            Kind::Write => (wave.each_lane(value, 0)?, 1 << chosen()?),
            Kind::Rows { across, missing } => {
                let first = wave.each_lane(self.sources[1], exec)?;
                let second = self.sources.get(2).map(|&place| wave.uniform(place)).transpose()?;
                let selector = |lane: usize| match second {
                    Some(high) => (first[lane] & 0xffff_ffff | high << 32) >> (4 * (lane % 16)),
                    None => first[lane],
                };
                let source_of = |lane| in_row(lane ^ across, selector(lane) as usize & 15);
                missing.gather(&wave.each_lane(value, ALL_LANES)?, exec, source_of)
            }
            Kind::Halves if wave.lanes == 32 => return Ok(()),
            Kind::Halves => {
                let values = wave.each_lane(value, ALL_LANES)?;
                (std::array::from_fn(|lane| values[lane ^ 32]), exec)
            }
            Kind::Swap(group) => return self.swap(wave, group, exec),
        };
        let Some(named) = self.destination else { return Ok(()) };
        wave.registers.set_vector(wave.locate(named)?, lanes, &values, 0)
    }

    fn swap(&self, wave: &mut Wave, group: usize, exec: u64) -> Result<(), Fault> {
        let (Some(first), Place::Register(second)) = (self.destination, self.sources[0]) else {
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

/// The permutations that go through the LDS crossbar, and touch no memory.
#[derive(Clone, Copy)]
pub enum Crossbar {
    Swizzle(usize),
    /// Each lane names the lane that it writes, or that it reads, by four times its number.
    Push {
        offset: u64,
    },
    Pull {
        offset: u64,
        fetches_inactive: bool,
    },
}

impl Crossbar {
    pub fn decode(d: &Decoder) -> Decoded<Option<Crossbar>> {
        let offset = d.value(Modifier::Offset).unwrap_or(0) as u64;
        Ok(Some(match d.name {
            // The rotating and FFT modes.
            "ds_swizzle_b32" if offset >= 0xc000 => return unknown(),
            "ds_swizzle_b32" => Crossbar::Swizzle(offset as usize),
            "ds_permute_b32" => Crossbar::Push { offset },
            "ds_bpermute_b32" => Crossbar::Pull { offset, fetches_inactive: false },
            "ds_bpermute_fi_b32" => Crossbar::Pull { offset, fetches_inactive: true },
            _ => return Ok(None),
        }))
    }

    /// Values move within groups of `reach` lanes. A swizzle's one operand is both `first` and `last`.
    pub fn route(self, first: &Lanes, last: &Lanes, exec: u64, reach: usize) -> Lanes {
        let named =
            |lane: usize, offset: u64| lane & !(reach - 1) | (((first[lane] + offset) / 4) as usize % reach);
        let missing = |fetches_inactive| Missing { fetches_inactive, reads_zero: true };
        match self {
            Crossbar::Swizzle(pattern) => {
                let by_masks =
                    |lane: usize| lane & 32 | (lane & pattern | pattern >> 5) & 31 ^ pattern >> 10 & 31;
                let source_of =
                    |lane| Some(if pattern >= 0x8000 { in_quad(lane, pattern) } else { by_masks(lane) });
                missing(false).gather(last, exec, source_of).0
            }
            Crossbar::Pull { offset, fetches_inactive } => {
                missing(fetches_inactive).gather(last, exec, |lane| Some(named(lane, offset))).0
            }
            Crossbar::Push { offset } => {
                let mut pushed = [0; 64];
                ones(exec).for_each(|lane| pushed[named(lane, offset)] = last[lane]);
                pushed
            }
        }
    }
}
