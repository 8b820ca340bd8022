//! Keeps groups out of registers: an SGPR in a lane of a VGPR, and a VGPR or an AGPR on the stack. Each use
//! gets a brief register of its own. Once half of the VGPRs hold SGPRs, further SGPRs go to the lanes of a word of
//! the stack.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::coalesce::Coalescer;
use crate::abi::{Frame, NEAR_OFFSET};
use crate::build::{Builder, Location, Word, Words, op};
use crate::code::{Arg, Bank, InstFlag, Life, Op, Unit, Units};
use crate::memory_model::{Memory, Semantics};
use crate::reason::Reason;
use crate::refusal::{Refusal, Result};

/// The VGPRs whose lanes hold SGPRs.
#[derive(Default)]
pub struct SpillLanes {
    holders: Vec<Units>,
    taken: u32,
    /// The holder that words of the stack pass through.
    transit_vgpr: Option<Units>,
    /// The offsets of those words, and how many of their lanes are taken.
    words: Vec<u32>,
    taken_on_stack: u32,
}

/// Where a spilled SGPR is.
struct SlotHome {
    holder: Units,
    lane: u32,
    /// The word of the stack that the holder must be loaded from.
    word: Option<u32>,
}

/// The first slot that is on the stack.
const ON_STACK: u32 = 1 << 30;

impl SpillLanes {
    pub fn add_holder(&mut self, b: &mut Builder) {
        let units = b.new_reg(Bank::Vector, 1);
        b.code.reg_mut(units.first).life = Life::Whole;
        self.holders.push(units);
    }

    pub fn holders(&self) -> impl Iterator<Item = Unit> {
        self.holders.iter().map(|units| units.first)
    }

    pub fn taken(&self) -> u32 {
        self.taken
    }

    /// The first of so many slots.
    fn take(&mut self, b: &mut Builder, frame: &mut Frame, count: u32) -> Result<u32> {
        let size = b.target.wave_size();
        if self.transit_vgpr.is_none() && self.taken + count <= u32::from(frame.limits.vgprs(true)) / 2 * size
        {
            self.take_lanes(b, count);
            return Ok(self.taken - count);
        }
        if self.transit_vgpr.is_none() {
            self.take_lanes(b, self.taken.next_multiple_of(size) - self.taken + size);
            self.transit_vgpr = Some(self.holders[(self.taken / size - 1) as usize]);
        }
        self.taken_on_stack += count;
        while self.words.len() < self.taken_on_stack.div_ceil(size) as usize {
            // A farther word needs its address in a VGPR, whose inactive lanes are not ours to write.
            let offset = frame.reserve(4, 4)?;
            if offset >= NEAR_OFFSET {
                return Err(Refusal::invalid(format!(
                    "the scalar values and lane masks that are live at once are past the limit of {} words",
                    self.taken - size + self.words.len() as u32 * size
                )));
            }
            self.words.push(offset);
        }
        Ok(ON_STACK + self.taken_on_stack - count)
    }

    fn take_lanes(&mut self, b: &mut Builder, count: u32) {
        self.taken += count;
        while self.holders.len() < self.taken.div_ceil(b.target.wave_size()) as usize {
            self.add_holder(b);
        }
    }

    fn home(&self, b: &Builder, slot: u32) -> SlotHome {
        let (index, lane) = ((slot % ON_STACK / b.target.wave_size()) as usize, slot % b.target.wave_size());
        match self.transit_vgpr.filter(|_| slot >= ON_STACK) {
            Some(transit_vgpr) => SlotHome { holder: transit_vgpr, lane, word: Some(self.words[index]) },
            None => SlotHome { holder: self.holders[index], lane, word: None },
        }
    }
}

pub fn spill(
    b: &mut Builder,
    frame: &mut Frame,
    coalescer: &Coalescer,
    leaders: &[u32],
    lanes: &mut SpillLanes,
) -> Result<()> {
    // The first lane, or the first word of the frame, of each group.
    let mut firsts = FxHashMap::default();
    for &index in leaders {
        let reg = b.code.regs[index as usize];
        let first = match (reg.life, reg.bank) {
            (Life::Usual, Bank::Scalar) => lanes.take(b, frame, reg.units.len.into())?,
            (Life::Usual, _) => frame.reserve(4 * u64::from(reg.units.len), 4)? / 4,
            _ => {
                return Err(Refusal::invalid(
                    "an instruction needs more registers at once than the limit for this workgroup size",
                ));
            }
        };
        firsts.insert(index, first);
    }
    let slot_of = |leading: Unit| {
        Some(firsts.get(&b.code.owners[leading.index()])? + (leading.0 - b.code[leading].units.first.0))
    };
    let slots: Vec<_> = coalescer.all_leading().map(slot_of).collect();
    let slot = |arg: &Arg| arg.units().and_then(|units| Some((units, (*slots.get(units.first.index())?)?)));
    let (older, spiller) = (b.code.regs.len(), Spiller { frame, lanes });
    b.rewrite(|b, inst| {
        let emits_nothing = match (inst.op, b.code.args(&inst)) {
            (Op::ImplicitDef, [to]) => slot(to).is_some(),
            (Op::Copy, [to, from]) => {
                slot(to).zip(slot(from)).is_some_and(|((to, to_slot), (from, from_slot))| {
                    to_slot == from_slot && b.code.bank(to.first) == b.code.bank(from.first)
                })
            }
            _ => false,
        };
        let (mut stores, mut reloaded) = (SmallVec::<[_; 2]>::new(), SmallVec::<[(Units, Units); 3]>::new());
        for index in inst.args().filter(|_| !emits_nothing) {
            let arg = b.code.args[index];
            let Some((units, first)) = slot(&arg) else { continue };
            // A value that is read twice stays one register, as it takes one place on the constant bus.
            let known = reloaded
                .iter()
                .find(|&&(spilled, _)| spilled == units && arg.writes().is_none())
                .map(|&(_, brief)| brief);
            let brief = known.unwrap_or_else(|| b.new_reg(b.code.bank(units.first), units.len.into()));
            b.code.reg_mut(brief.first).is_mask = b.code[units.first].is_mask && b.mask_len() == units.len;
            if arg.reads().is_some() && known.is_none() {
                spiller.reload(b, brief, first);
                reloaded.extend(arg.writes().is_none().then_some((units, brief)));
            }
            stores.extend(arg.writes().map(|_| (brief, first)));
            if let Arg::Reg { units, .. } = &mut b.code.args[index] {
                *units = brief;
            }
        }
        b.code.insts.extend((!emits_nothing).then_some(inst));
        stores.into_iter().for_each(|(brief, first)| spiller.store(b, brief, first));
    });
    b.code.regs[older..].iter_mut().for_each(|reg| reg.life = Life::Brief);
    b.check()
}

struct Spiller<'a> {
    frame: &'a Frame,
    lanes: &'a SpillLanes,
}

impl Spiller<'_> {
    fn location(&self, b: &mut Builder, slot: u32) -> Location {
        b.forget_copies();
        Location { place: self.frame.place(4 * slot), align: 4, semantics: Semantics::plain(Memory::Scratch) }
    }

    /// Loads a VGPR that is written, or stores one that is read.
    fn move_all_lanes(&self, b: &mut Builder, register: Arg, offset: u32) {
        b.forget_copies();
        let active = b.new_reg(Bank::Scalar, b.mask_len().into());
        b.save_exec(active);
        b.set_exec(Arg::integer(-1));
        b.move_stack_word(register, &self.frame.place(offset), register.reads().is_some());
        b.explain(Reason::note("the lanes of this word hold SGPRs, as the VGPRs that may hold them ran out"));
        b.set_exec(Arg::read(active));
    }

    fn reload(&self, b: &mut Builder, to: Units, first: u32) {
        if b.code.bank(to.first) == Bank::Scalar {
            for (unit, slot) in to.iter().zip(first..) {
                let SlotHome { holder, lane, word } = self.lanes.home(b, slot);
                word.into_iter().for_each(|word| self.move_all_lanes(b, Arg::write(holder), word));
                b.push(
                    Op::Machine(op!(v_readlane_b32)),
                    &[Arg::write(unit.run(1)), Arg::read(holder), Arg::integer(lane)],
                    InstFlag::SideEffects,
                );
            }
        } else {
            let from = self.location(b, first);
            let words = b.load_bytes(&from, 0, 4 * u32::from(to.len), false);
            b.explain(Reason::note("reloads a value that was spilled, as the registers ran out"));
            b.copy_all(to, &words);
        }
    }

    fn store(&self, b: &mut Builder, from: Units, first: u32) {
        if b.code.bank(from.first) == Bank::Scalar {
            for (unit, slot) in from.iter().zip(first..) {
                let SlotHome { holder, lane, word } = self.lanes.home(b, slot);
                word.into_iter().for_each(|word| self.move_all_lanes(b, Arg::write(holder), word));
                b.push(
                    Op::Machine(op!(v_writelane_b32)),
                    &[Arg::update(holder), Arg::read(unit.run(1)), Arg::integer(lane)],
                    InstFlag::SideEffects,
                );
                if slot + 1 == first + u32::from(from.len) {
                    b.explain(Reason::note("spills an SGPR to a lane of a VGPR, as the SGPRs ran out"));
                }
                word.into_iter().for_each(|word| self.move_all_lanes(b, Arg::read(holder), word));
            }
        } else {
            let (to, words): (_, Words) = (self.location(b, first), from.iter().map(Word::Reg).collect());
            b.store_bytes(&to, 0, 4 * u32::from(from.len), &words);
            b.explain(Reason::note("spills a value to the stack, as the registers ran out"));
        }
    }
}
