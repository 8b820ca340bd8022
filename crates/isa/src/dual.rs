//! The rules that join the two halves of a dual instruction.

use crate::scalars::Scalars;
use crate::select::{Fault, Line};
use crate::{
    Access, Class, Culprit, Feature, Form, Generation, Mismatch, Modifiers, Opcode, Operand, RegRange,
    Suffix, Target,
};

const MOVE: Opcode = Opcode::known("v_dual_mov_b32");

/// One side of `v_dual_a ... :: v_dual_b ...`.
#[derive(Clone, Copy, Debug)]
pub struct DualHalf<'a> {
    /// The form that [`select`](crate::select) gave for this half alone.
    pub form: Form,
    pub operands: &'a [Operand],
    pub modifiers: &'a Modifiers,
}

/// The forms of the two halves in the shortest encoding that holds both.
pub fn select_pair(halves: [DualHalf; 2], target: &Target) -> Result<[Form; 2], Mismatch> {
    let mut message = None;
    for size in [8, 12] {
        let sides = [(halves[0], Class::DualFirst), (halves[1], Class::DualSecond)];
        if let [Some(first), Some(second)] = sides.map(|(half, side)| half.form_for(side, size, target)) {
            let pair = [DualHalf { form: first, ..halves[0] }, DualHalf { form: second, ..halves[1] }];
            match conflict(pair, target) {
                None => return Ok([first, second]),
                found => message = found,
            }
        }
    }
    let [first, second] = halves.map(|half| half.form.opcode());
    let stands = |opcode: Opcode, side| opcode.forms(target).any(|form| form.is(side));
    let message = message.unwrap_or_else(|| {
        match (stands(first, Class::DualFirst), stands(second, Class::DualSecond)) {
            (false, _) => format!("`{first}` cannot stand before `::` on {}", target.processor),
            (_, false) => format!("`{second}` cannot stand after `::` on {}", target.processor),
            _ => format!("no encoding holds `{first}` and `{second}` together with these operands"),
        }
    });
    Err(Mismatch { culprit: Culprit::Line, message })
}

impl DualHalf<'_> {
    fn form_for(self, side: Class, size: u8, target: &Target) -> Option<Form> {
        let DualHalf { operands, modifiers, .. } = self;
        let line = Line { opcode: self.form.opcode(), suffix: Suffix::None, operands, modifiers, target };
        let fits = |&form: &Form| form.is(side) && form.traits().size == size && line.fault(form).is_none();
        line.opcode.forms(target).find(fits)
    }

    /// The VGPRs in one place: the destination, then three sources. An accumulator is the third.
    fn vgprs(self, place: usize) -> Option<RegRange> {
        let accumulates = place == 3 && self.form.slots()[0].access == Access::ReadWrite;
        let operand = self.operands.get(if accumulates { 0 } else { place })?;
        operand.as_register().filter(|range| range.file.is_vector())
    }
}

fn conflict(halves: [DualHalf; 2], target: &Target) -> Option<String> {
    let mut scalars = Scalars::default();
    match halves.iter().find_map(|half| scalars.add(half.form, half.operands, target)) {
        Some(Fault::Literals) => return Some("the two halves must share one literal constant".into()),
        Some(_) => return Some("the two halves together may read only two SGPRs and literals".into()),
        None => {}
    }
    let is_long = halves[0].form.traits().size == 12;
    // From gfx11.7 on, the second of two moves reads its source through another port.
    let has_port = target.generation >= Generation::Gfx12 || target.has(Feature::Gfx117Insts);
    let are_moves = has_port && halves.iter().all(|half| half.form.opcode() == MOVE);
    (0..if are_moves { 1 } else { 4 }).find_map(|place| {
        let (first, second) = (halves[0].vgprs(place)?, halves[1].vgprs(place)?);
        let share_bank = |banks: u16| {
            (first.first..first.end()).any(|a| (second.first..second.end()).any(|b| a % banks == b % banks))
        };
        match place {
            0 if is_long => first.overlaps(second).then(|| "the two destinations must not overlap".into()),
            0 => share_bank(2)
                .then(|| format!("one of `{first}` and `{second}` must be even and the other odd")),
            _ if first == second && target.generation >= Generation::Gfx12 => None,
            _ => share_bank(if place == 3 && !is_long { 2 } else { 4 }).then(|| {
                format!(
                    "`{first}` and `{second}` are in the same VGPR bank, so the halves cannot both read them"
                )
            }),
        }
    })
}
