//! The bytes of LDS that each access may touch, as far as constants in the text show.

use std::ops::RangeInclusive;

use wavefence_dataflow::Order;
use wavefence_dataflow::intervals::{Intervals, Propagation};
use wavefence_isa::operation::Addresses;
use wavefence_isa::{Event, Modifier, Role, Target};
use wavefence_machine::registers::RegUnits;
use wavefence_machine::{Cfg, InstId, Instruction, Program};

use crate::lds;

#[derive(Debug, Default)]
pub(crate) struct Ranges {
    /// Sorted by instruction.
    known: Vec<(InstId, LdsBytes)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Overlap {
    Certain,
    None,
    Unknown,
}

/// Each has two parts, since some instructions have two addresses.
#[derive(Clone, Debug)]
struct LdsBytes {
    /// The bytes that it may touch.
    may: [RangeInclusive<u64>; 2],
    /// Those that it does touch, where its address is one number.
    must: Option<[RangeInclusive<u64>; 2]>,
}

impl Ranges {
    /// Past the limit of constant propagation, no address is known.
    pub fn new(program: &Program, cfg: &Cfg, order: &Order) -> Ranges {
        let (mut ranges, mut propagation) = (Ranges::default(), Propagation::new(program));
        let Ok(starts) = propagation.solve(cfg, order) else { return ranges };
        let is_access =
            |&id: &InstId| program.instruction(id).is_some_and(|inst| lds::access(&inst).is_some());
        for (block, mut values) in cfg.blocks.iter().zip(starts) {
            let Some(last) = block.ids().rfind(is_access) else { continue };
            for id in block.ids().take_while(|&id| id <= last) {
                let bytes = program
                    .instruction(id)
                    .and_then(|inst| LdsBytes::of(&inst, program.target_at(id), &values));
                ranges.known.extend(bytes.map(|bytes| (id, bytes)));
                propagation.step(id, &mut values);
            }
        }
        ranges
    }

    fn get(&self, id: InstId) -> Option<&LdsBytes> {
        self.known.binary_search_by_key(&id, |&(id, _)| id).ok().map(|index| &self.known[index].1)
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub fn is_known(&self, id: InstId) -> bool {
        self.get(id).is_some()
    }

    pub fn overlap(&self, a: InstId, b: InstId) -> Overlap {
        let (Some(a), Some(b)) = (self.get(a), self.get(b)) else { return Overlap::Unknown };
        let meet = |a: &[RangeInclusive<u64>; 2], b: &[RangeInclusive<u64>; 2]| {
            a.iter().any(|a| b.iter().any(|b| a.start() <= b.end() && b.start() <= a.end()))
        };
        match (&a.must, &b.must) {
            (Some(a), Some(b)) if meet(a, b) => Overlap::Certain,
            _ if meet(&a.may, &b.may) => Overlap::Unknown,
            _ => Overlap::None,
        }
    }
}

impl LdsBytes {
    fn of(inst: &Instruction, target: &Target, values: &Intervals) -> Option<LdsBytes> {
        lds::access(inst)?;
        let form = inst.form;
        let lane_address = || {
            Some(values.of(&inst.operands[form.slots().iter().position(|slot| slot.role == Role::Address)?]))
        };
        let modifier = |modifier| inst.modifiers.get(modifier).unwrap_or(0);
        let offset = modifier(Modifier::Offset);
        let size = form.bytes_moved().map(u64::from);
        let (address, offsets, sure, most) = match form.event(inst.modifiers)? {
            Event::Lds if form.modifiers().contains(Modifier::Offset0) => {
                let Addresses::Two { stride } = form.opcode().memory()?.addresses else { return None };
                let stride = size? as i64 * i64::from(stride);
                let offsets = [Modifier::Offset0, Modifier::Offset1].map(|it| modifier(it) * stride);
                (lane_address()?, offsets, size?, size?)
            }
            Event::Lds => (lane_address()?, [offset; 2], size?, size?),
            Event::LdsDma | Event::LdsDmaStore => {
                // Each lane has a dword at least, and a load of three dwords leaves room for four.
                let bytes = size?.max(4).next_power_of_two() * u64::from(target.wave_size());
                (values.of_register(RegUnits::M0), [offset; 2], bytes, bytes)
            }
            Event::AsyncLoad => (values.of(inst.operands.first()?), [offset; 2], size?, size?),
            Event::AsyncStore => (values.of(inst.operands.get(1)?), [offset; 2], size?, size?),
            // The second word of the descriptor is the address. The tile's size is not followed.
            Event::TensorLoad | Event::TensorStore => (
                values.of_register(RegUnits {
                    first: RegUnits::of(inst.operands.first()?.as_register()?).first + 1,
                    len: 1,
                }),
                [0; 2],
                1,
                u32::MAX.into(),
            ),
            _ => return None,
        };
        // Higher bits of an address may be ignored, and so make it wrap.
        let reach = if matches!(form.event(inst.modifiers), Some(Event::LdsDma | Event::LdsDmaStore)) {
            16
        } else {
            20
        };
        if address.high >> reach != 0 || offsets.iter().any(|offset| i64::from(address.low) + offset < 0) {
            return None;
        }
        let bytes = |len: u64| {
            let at = |address: u32, offset: i64| (i64::from(address) + offset) as u64;
            offsets.map(|offset| at(address.low, offset)..=at(address.high, offset) + len - 1)
        };
        Some(LdsBytes { may: bytes(most), must: address.constant().map(|_| bytes(sure)) })
    }
}
