//! Operations across the lanes of a wave.

use enumset::EnumSet;
use smallvec::{SmallVec, smallvec};
use wavefence_ir::{BinaryOp, FloatPredicate, IntPredicate, TypeId, Value};
use wavefence_isa::{Feature, Modifier, Modifiers, Opcode, RegRange};

use super::Site;
use super::row::Part::{self, At, In, Old, Set};
use super::row::{Row, alu, code, same};
use crate::build::{Bool, Builder, Source, Word, Words, alu, op};
use crate::code::{Arg, Bank};
use crate::refusal::{Refusal, Result};
use crate::select::Selector;

const VARIABLE: &[Part] = &[Old, In, In, At(Modifier::OpSel, 0), At(Modifier::OpSel, 1)];

pub const ROWS: &[Row] = &[
    code("readfirstlane", |this, site| this.word_by_word(site, [0], |b, word| b.scalar_words(&word)[0]))
        .uniform(),
    code("readlane", |this, site| {
        let lane = this.lane(site.arguments[1]);
        this.word_by_word(site, [0], |b, [word]| b.read_lane(word, lane))
    })
    .uniform(),
    code("writelane", |this, site| {
        let lane = this.lane(site.arguments[1]);
        this.word_by_word(site, [0, 2], |b, [word, old]| b.write_lane(word, lane, old))
    })
    .divergent(),
    code("mbcnt.lo", |this, site| this.count_lanes_below(site, op!(v_mbcnt_lo_u32_b32))).divergent(),
    code("mbcnt.hi", |this, site| this.count_lanes_below(site, op!(v_mbcnt_hi_u32_b32))).divergent(),
    code("ballot", |this, site| {
        let vote = this.boolean(site.arguments[0]);
        Ok(this.ballot(site, vote))
    })
    .uniform(),
    code("icmp", |this, site| this.compare_lanes(site)).uniform(),
    code("fcmp", |this, site| this.compare_lanes(site)).uniform(),
    code("inverse.ballot", |this, site| {
        let bits = this.whole_words(site.arguments[0], false, this.b.mask_len().into());
        let mask = this.b.new_mask();
        this.b.copy_all(mask, &bits);
        Ok(smallvec![Bool::Mask(mask.first).into()])
    })
    .divergent(),
    code("wqm.vote", |this, site| {
        let vote = this.boolean(site.arguments[0]);
        let votes = this.b.active_lanes(vote).words();
        Ok(smallvec![alu!(this.b, this.b.for_wave(op!(s_wqm_b32), op!(s_wqm_b64)), votes)[0]])
    })
    .divergent(),
    code("update.dpp", |this, site| this.dpp(site, [0, 1])).divergent(),
    code("mov.dpp", |this, site| this.dpp(site, [0, 0])).divergent(),
    code("mov.dpp8", |this, site| {
        this.require(site, Feature::Dpp8)?;
        let mut modifiers = Modifiers::NONE;
        this.b.set_modifier(&mut modifiers, Modifier::Dpp8, this.literal(site.arguments[1]).into());
        this.word_by_word(site, [0], |b, [word]| b.move_across(word, word, modifiers))
    })
    .divergent(),
    code("permlane16", |this, site| this.permute_rows(site, op!(v_permlane16_b32))).divergent(),
    code("permlanex16", |this, site| this.permute_rows(site, op!(v_permlanex16_b32))).divergent(),
    alu("permlane16.var", op!(v_permlane16_var_b32), VARIABLE).divergent(),
    alu("permlanex16.var", op!(v_permlanex16_var_b32), VARIABLE).divergent(),
    code("permlane64", |this, site| {
        this.word_by_word(site, [0], |b, [word]| alu!(b, op!(v_permlane64_b32), word)[0])
    }),
    code("permlane16.swap", |this, site| this.swap_rows(site, op!(v_permlane16_swap_b32))).divergent(),
    code("permlane32.swap", |this, site| this.swap_rows(site, op!(v_permlane32_swap_b32))).divergent(),
    code("permlane.", |this, site| {
        let opcode = this.offered(site, &["v_", site.name, "_b32"])?;
        if site.name == "permlane.idx.gen" {
            return this.instruction_of(site, opcode, &[], Modifiers::NONE);
        }
        let [lane, width] = [1, 2].map(|index| this.word(site.arguments[index]));
        this.word_by_word(site, [0], |b, [word]| alu!(b, opcode, word, lane, width)[0])
    })
    .divergent(),
    code("ds.swizzle", |this, site| {
        let (word, pattern) = (this.word(site.arguments[0]), this.literal(site.arguments[1]));
        Ok(this.b.through_lds(op!(ds_swizzle_b32), &[word], pattern & 0xffff))
    })
    .divergent(),
    code("ds.permute", |this, site| this.permute(site, op!(ds_permute_b32))).divergent(),
    code("ds.bpermute", |this, site| this.permute(site, op!(ds_bpermute_b32))).divergent(),
    code("ds.bpermute.fi.b32", |this, site| this.permute(site, op!(ds_bpermute_fi_b32))).divergent(),
    code("wave.shuffle", |this, site| {
        if this.b.mask_len() == 2 && this.b.target.permutes_within_halves() {
            return Err(site.unsupported("across the halves of a wave of 64"));
        }
        let lane = this.word(site.arguments[1]);
        let address = this.b.shl(lane, 2);
        this.word_by_word(site, [0], |b, [word]| b.through_lds(op!(ds_bpermute_b32), &[address, word], 0)[0])
    }),
    code("wwm", |this, site| this.in_whole_wave(site.id, site.arguments[0])),
    code("strict.wwm", |this, site| this.in_whole_wave(site.id, site.arguments[0])),
    // Only `strict.wwm` sees the other lanes.
    same("set.inactive").divergent(),
    code("wave.reduce.", |this, site| this.reduce_wave(site)).uniform(),
];

impl Builder<'_> {
    fn read_lane(&mut self, word: Word, lane: Word) -> Word {
        if self.is_scalar(&[word]) { word } else { alu!(self, op!(v_readlane_b32), word, lane)[0] }
    }

    fn write_lane(&mut self, word: Word, lane: Word, old: Word) -> Word {
        let word = self.scalar(&[word]);
        // Before gfx10 only one operand may be an SGPR, and M0 does not count.
        let lane = if lane.known().is_some() || self.target.has_wide_constant_bus() {
            self.scalar_or_constant(lane)
        } else {
            self.set_m0(lane);
            Arg::physical(RegRange::M0)
        };
        let result = self.fresh_copy(&[old]);
        self.computed(op!(v_writelane_b32), &[Arg::update(result), word, lane], Modifiers::NONE);
        Word::Reg(result.first)
    }

    /// A lane that gets nothing keeps `old`.
    fn move_across(&mut self, old: Word, word: Word, modifiers: Modifiers) -> Word {
        let (source, result) = (self.vector(&[word]), self.fresh_copy(&[old]));
        self.computed(op!(v_mov_b32), &[Arg::update(result), source], modifiers);
        Word::Reg(result.first)
    }

    /// An exchange that uses the wires of LDS, and none of its memory.
    fn through_lds(&mut self, opcode: Opcode, sources: &[Word], offset: u32) -> Words {
        let (result, mut modifiers) = (self.new_reg(Bank::Vector, 1), Modifiers::NONE);
        self.add_modifier(&mut modifiers, Modifier::Offset, offset);
        let mut args: SmallVec<[Arg; 3]> = smallvec![Arg::write(result)];
        args.extend(sources.iter().map(|&word| self.vector(&[word])));
        self.computed(opcode, &args, modifiers);
        result.words()
    }
}

/// The modifier for a value of `dpp_ctrl`.
fn dpp_control(control: u32, has_row_share: bool) -> Option<(Modifier, u32)> {
    use Modifier::*;
    Some(match control {
        0..=0xff => (QuadPerm, control),
        0x101..=0x12f => ([RowShl, RowShr, RowRor][control as usize / 16 % 16], control % 16),
        0x130 | 0x134 | 0x138 | 0x13c => ([WaveShl, WaveRol, WaveShr, WaveRor][control as usize / 4 % 4], 1),
        0x140 => (RowMirror, 1),
        0x141 => (RowHalfMirror, 1),
        0x142 => (RowBcast, 15),
        0x143 => (RowBcast, 31),
        0x150..=0x15f => (if has_row_share { RowShare } else { RowNewbcast }, control % 16),
        0x160..=0x16f => (RowXmask, control % 16),
        _ => return None,
    })
}

impl Selector<'_, '_> {
    /// Applies an operation to each word of the arguments with these numbers, which have the result's type.
    fn word_by_word<const N: usize>(
        &mut self,
        site: &Site,
        numbers: [usize; N],
        mut operation: impl FnMut(&mut Builder, [Word; N]) -> Word,
    ) -> Result<Words> {
        let has_masks = self.masks_in(site.ty).contains(&true);
        if has_masks && self.members(site.ty).is_some() {
            return Err(site.unsupported("on an aggregate that holds an `i1`"));
        }
        let operands = numbers.map(|number| {
            let words = self.words(site.arguments[number]);
            if has_masks { self.bits_of(site.ty, &words) } else { words }
        });
        let word = |index: usize| operation(self.b, operands.each_ref().map(|words| words[index]));
        let words: Words = (0..operands[0].len()).map(word).collect();
        Ok(if has_masks { self.of_bits(site.ty, &words) } else { words })
    }

    /// The hardware takes a lane's number modulo the size of the wave.
    fn lane(&mut self, number: Value) -> Word {
        let word = self.word(number);
        let word = word.known().map_or(word, |lane| Word::Const(lane % self.b.target.wave_size()));
        self.b.scalar_words(&[word])[0]
    }

    fn count_lanes_below(&mut self, site: &Site, opcode: Opcode) -> Result<Words> {
        let (mask, start) = (self.word(site.arguments[0]), self.word(site.arguments[1]));
        let count = alu!(self.b, opcode, mask, start)[0];
        Ok(smallvec![self.b.bounded(count, u64::from(self.b.max(start)) + 32)])
    }

    fn ballot(&mut self, site: &Site, vote: Bool) -> Words {
        let mut bits =
            if vote == Bool::Const(false) { Words::new() } else { self.b.active_lanes(vote).words() };
        bits.resize(self.len(site.ty), Word::ZERO);
        bits
    }

    /// The literal numbers the predicates as LLVM does. With any other the result is poison.
    fn compare_lanes(&mut self, site: &Site) -> Result<Words> {
        let (left, right, number) =
            (site.arguments[0], site.arguments[1], self.literal(site.arguments[2]) as usize);
        if self.module.types.vector_len(left.ty).is_some() {
            return Err(site.unsupported("on vectors"));
        }
        let vote = if site.name == "icmp" {
            use IntPredicate::*;
            let predicate = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle].get(number.wrapping_sub(32));
            predicate.map(|&predicate| self.integer_compare(predicate, left, right, TypeId::I1))
        } else {
            use FloatPredicate::*;
            let all = [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True];
            all.get(number)
                .map(|&predicate| self.float_compare(predicate, left, right, TypeId::I1))
                .transpose()?
        };
        Ok(self.ballot(site, vote.map_or(Bool::Const(false), |vote| vote[0].as_bool())))
    }

    /// `numbers` are those of the old value and of the source.
    fn dpp(&mut self, site: &Site, numbers: [usize; 2]) -> Result<Words> {
        self.require(site, Feature::Dpp)?;
        let literals: &[Value; 4] = site.arguments.last_chunk().expect("it has five arguments or more");
        let [control, rows, banks, bound] = literals.map(|value| self.literal(value));
        let (modifier, value) = dpp_control(control, self.b.target.has_row_share())
            .ok_or_else(|| Refusal::invalid(format!("{control:#x} is no DPP control")))?;
        let mut modifiers = Modifiers::NONE;
        for (modifier, value) in [(modifier, value), (Modifier::RowMask, rows), (Modifier::BankMask, banks)] {
            self.b.set_modifier(&mut modifiers, modifier, value.into());
        }
        self.b.add_modifier(&mut modifiers, Modifier::BoundCtrl, bound);
        self.word_by_word(site, numbers, |b, [old, word]| b.move_across(old, word, modifiers))
    }

    fn permute_rows(&mut self, site: &Site, opcode: Opcode) -> Result<Words> {
        let mut modifiers = Modifiers::NONE;
        let (selectors, _) = self.operands(&site.arguments[2..], &VARIABLE[1..], &mut modifiers);
        self.word_by_word(site, [0, 1], |b, [old, word]| {
            let sources: [Source; 3] = [word.into(), selectors[0].clone(), selectors[1].clone()];
            b.updating(opcode, &[old], &sources, modifiers)[0]
        })
    }

    fn swap_rows(&mut self, site: &Site, opcode: Opcode) -> Result<Words> {
        let mut modifiers = Modifiers::NONE;
        let parts = [In, In, Set(Modifier::Fi), Set(Modifier::BoundCtrl)];
        let (sources, _) = self.operands(site.arguments, &parts, &mut modifiers);
        let both = [0, 1].map(|index| self.b.fresh_copy(&sources[index].words));
        self.b.computed(opcode, &both.map(Arg::update), modifiers);
        Ok(both.iter().map(|units| Word::Reg(units.first)).collect())
    }

    fn permute(&mut self, site: &Site, opcode: Opcode) -> Result<Words> {
        let sources = self.all_words(site.arguments);
        Ok(self.b.through_lds(opcode, &sources, 0))
    }

    /// A scalar loop takes the active lanes one by one.
    fn reduce_wave(&mut self, site: &Site) -> Result<Words> {
        let (operation, bits) = (&site.name["wave.reduce.".len()..], self.scalar_bits(site.ty));
        let (value, is_float) = (self.words(site.arguments[0]), operation.starts_with('f'));
        if self.module.types.vector_len(site.ty).is_some() || !(bits == 32 || (bits == 64 && !is_float)) {
            return Err(site.unsupported("on this type"));
        }
        let is_idempotent = ["min", "max", "and", ".or"].into_iter().any(|end| site.name.ends_with(end));
        if is_idempotent && self.is_uniform(site.arguments[0]) {
            return Ok(self.b.scalar_words(&value));
        }
        let start = match operation {
            "and" | "umin" => -1,
            "min" => (1 << (bits - 1)) - 1,
            "max" | "fadd" => 1 << (bits - 1),
            "fmin" | "fmax" => f32::NAN.to_bits().into(),
            _ => 0,
        };
        let total = self.b.fresh_copy_in(&Word::constant(start, value.len()), Bank::Scalar);
        let left = self.b.new_reg(Bank::Scalar, self.b.mask_len().into());
        self.b.save_exec(left);
        let (again, depth) = (self.b.new_label(), self.b.block().depth);
        self.b.run_into(again, depth + 1);

        let lane = alu!(self.b, self.b.for_wave(op!(s_ff1_i32_b32), op!(s_ff1_i32_b64)), left.words())[0];
        let next: Words = value.iter().map(|&word| self.b.read_lane(word, lane)).collect();
        let so_far = self.b.copied(&total.words(), Bank::Scalar).words();
        let mut least = |predicate| {
            let is_kept = self.b.compare(predicate, &so_far, &next);
            self.b.select(is_kept, &so_far, &next)
        };
        let combined = match operation {
            "min" => least(IntPredicate::Slt),
            "max" => least(IntPredicate::Sgt),
            "umin" => least(IntPredicate::Ult),
            "umax" => least(IntPredicate::Ugt),
            _ if is_float => {
                alu!(self.b, self.offered(site, &["v_", &operation[1..], "_f32"])?, so_far, next)
            }
            _ => {
                use BinaryOp::*;
                let op = [Add, Sub, And, Or].into_iter().find(|op| op.keyword() == operation).unwrap_or(Xor);
                self.integer_operation(op, &so_far, &next, bits)
            }
        };
        self.b.copy_all(total, &combined);
        let lane = self.b.scalar(&[lane]);
        self.b.emit(self.b.for_wave(op!(s_bitset0_b32), op!(s_bitset0_b64)), &[Arg::update(left), lane]);
        self.b.active_lanes(Bool::Mask(left.first));
        self.b.branch(op!(s_cbranch_scc1), again, EnumSet::all());
        self.b.block().depth = depth;
        Ok(self.b.copied(&total.words(), Bank::Scalar).words())
    }
}
