//! The code around a function's body, which is built once its registers are known.
//!
//! A callable function saves the SGPRs that it must preserve in lanes of VGPRs, and its VGPRs on the stack.
//! Writing a lane ignores EXEC, so a VGPR that holds SGPRs is saved in all lanes. VCC keeps EXEC meanwhile.

use std::ops::Range;

use wavefence_isa::{Implicit, RegFile, RegRange};

use super::convention::FRAME_POINTER;
use super::{Frame, STACK_POINTER};
use crate::build::{Builder, MemoryAddress, op, sgprs, vgpr};
use crate::code::Arg;
use crate::refusal::Result;

/// Every generation's instructions hold an offset below this.
pub const NEAR_OFFSET: u32 = 2048;

#[derive(Default)]
pub struct Saves {
    /// Each SGPR to save, with the VGPR and the lane that it goes to.
    pub sgprs: Vec<(u16, u16, u32)>,
    /// The VGPRs that hold SGPRs.
    pub holders: Vec<u16>,
    pub vectors: Vec<RegRange>,
}

/// Instructions that stand in no block.
#[derive(Default)]
pub struct Wrapping {
    pub before_prologue: Range<usize>,
    pub after_prologue: Range<usize>,
    pub before_return: Range<usize>,
}

fn built(b: &mut Builder, build: impl FnOnce(&mut Builder)) -> Range<usize> {
    let start = b.code.insts.len();
    build(b);
    start..b.code.insts.len()
}

impl Frame {
    pub fn wrap(&mut self, b: &mut Builder, saves: &Saves) -> Result<Wrapping> {
        let mut wrapping = Wrapping::default();
        if self.is_entry() {
            wrapping.before_prologue = built(b, |b| self.set_up_entry(b));
            wrapping.after_prologue = built(b, |b| self.set_stack_pointer(b));
        } else {
            // One more word keeps a VGPR, while AGPRs pass through it.
            let words = saves.holders.len() + saves.vectors.len() + usize::from(saves.has_agprs());
            let area = self.reserve(4 * words as u64, 4)?;
            let shift = if area + 4 * words as u32 > NEAR_OFFSET && words > 0 { area } else { 0 };
            let area = Area { start: area - shift, shift };
            wrapping.before_prologue = built(b, |b| self.save(b, saves, area));
            wrapping.before_return = built(b, |b| self.restore(b, saves, area));
        }
        self.needs.stack += self.aligned_size();
        self.check_stack(self.needs.stack.into())?;
        b.check().map(|()| wrapping)
    }

    fn save(&self, b: &mut Builder, saves: &Saves, area: Area) {
        move_stack_pointer(b, area.shift.into());
        area.move_holders(b, saves, true);
        area.move_vectors(b, saves, true);
        move_stack_pointer(b, -i64::from(area.shift));
        for &(number, holder, lane) in &saves.sgprs {
            b.emit(
                op!(v_writelane_b32),
                &[Arg::physical(vgpr(holder)), Arg::physical(sgprs(number, 1)), Arg::integer(lane)],
            );
        }
        if self.moves_stack {
            b.emit(op!(s_mov_b32), &[FRAME_POINTER, STACK_POINTER].map(Arg::physical));
            move_stack_pointer(b, self.aligned_size().into());
        }
    }

    fn restore(&self, b: &mut Builder, saves: &Saves, area: Area) {
        if self.moves_stack {
            b.emit(op!(s_mov_b32), &[STACK_POINTER, FRAME_POINTER].map(Arg::physical));
        }
        for &(number, holder, lane) in &saves.sgprs {
            b.emit(
                op!(v_readlane_b32),
                &[Arg::physical(sgprs(number, 1)), Arg::physical(vgpr(holder)), Arg::integer(lane)],
            );
        }
        move_stack_pointer(b, area.shift.into());
        area.move_vectors(b, saves, false);
        area.move_holders(b, saves, false);
        move_stack_pointer(b, -i64::from(area.shift));
    }
}

impl Saves {
    fn has_agprs(&self) -> bool {
        self.vectors.iter().any(|range| range.file == RegFile::Agpr)
    }
}

/// Where the registers are saved: at `start`, once the stack pointer has been moved by `shift`.
#[derive(Clone, Copy)]
struct Area {
    start: u32,
    shift: u32,
}

impl Area {
    fn move_holders(self, b: &mut Builder, saves: &Saves, stores: bool) {
        if !saves.holders.is_empty() {
            let vcc = Arg::physical(Implicit::Vcc.register(&b.target));
            b.emit(b.for_wave(op!(s_or_saveexec_b32), op!(s_or_saveexec_b64)), &[vcc, Arg::integer(-1)]);
            saves
                .holders
                .iter()
                .enumerate()
                .for_each(|(slot, &number)| self.move_word(b, vgpr(number), slot, stores));
            b.set_exec(vcc);
        }
    }

    fn move_vectors(self, b: &mut Builder, saves: &Saves, stores: bool) {
        let (transit_vgpr, spare_slot) = (vgpr(0), saves.holders.len() + saves.vectors.len());
        if saves.has_agprs() {
            self.move_word(b, transit_vgpr, spare_slot, true);
        }
        for (&range, slot) in
            saves.vectors.iter().zip(saves.holders.len()..).filter(|row| row.0.file == RegFile::Agpr)
        {
            if stores {
                b.emit(op!(v_accvgpr_read_b32), &[transit_vgpr, range].map(Arg::physical));
            }
            self.move_word(b, transit_vgpr, slot, stores);
            if !stores {
                b.emit(op!(v_accvgpr_write_b32), &[range, transit_vgpr].map(Arg::physical));
            }
        }
        if saves.has_agprs() {
            self.move_word(b, transit_vgpr, spare_slot, false);
        }
        for (&range, slot) in
            saves.vectors.iter().zip(saves.holders.len()..).filter(|row| row.0.file == RegFile::Vgpr)
        {
            self.move_word(b, range, slot, stores);
        }
    }

    fn move_word(self, b: &mut Builder, register: RegRange, slot: usize, stores: bool) {
        let place = MemoryAddress::Stack(Some(STACK_POINTER), self.start + 4 * slot as u32);
        b.move_stack_word(Arg::physical(register), &place, stores);
    }
}

fn move_stack_pointer(b: &mut Builder, bytes: i64) {
    if bytes != 0 {
        let pointer = Arg::physical(STACK_POINTER);
        b.emit(op!(s_add_i32), &[pointer, pointer, Arg::integer(bytes << b.stack_shift())]);
    }
}
