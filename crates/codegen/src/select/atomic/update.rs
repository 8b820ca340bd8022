//! `atomicrmw`: one instruction, an instruction on the word around the value, or a compare-and-swap loop.

use enumset::EnumSet;
use smallvec::smallvec;
use wavefence_ir::{Access, AtomicOp, Inst, InstId, IntPredicate, SyncScope, Type, TypeId, Types, Value};
use wavefence_isa::Modifiers;

use super::native::{Native, Promise};
use super::{Field, Site};
use crate::build::{Builder, FloatOp, MemoryUnit, Word, Words};
use crate::reason::Reason;
use crate::refusal::Result;
use crate::select::{Selector, space};

#[derive(Clone)]
pub struct Update<'a> {
    pub inst: &'a Inst,
    pub op: AtomicOp,
    pub ty: TypeId,
    pub bytes: u32,
    pub data: Words,
    pub is_read: bool,
    pub scope: SyncScope,
    pub promises: EnumSet<Promise>,
}

impl Update<'_> {
    /// Whether it leaves every value as it is.
    fn is_idempotent(&self, types: &Types) -> bool {
        use AtomicOp::*;
        let ones = u128::MAX >> (128 - 8 * self.bytes);
        let neutral = match self.op {
            Add | Sub | Or | Xor | UMax => 0,
            And | UMin => ones,
            Min | Max if types.vector_len(self.ty).is_some() => return false,
            Min => ones >> 1,
            Max => ones ^ ones >> 1,
            _ => return false,
        };
        Word::all_known(&self.data).is_some_and(|value| value & ones == neutral)
    }
}

impl Selector<'_, '_> {
    pub(in crate::select) fn atomic_update(
        &mut self,
        id: InstId,
        op: AtomicOp,
        pointer: Value,
        value: Value,
        access: Access,
    ) -> Result<Words> {
        let (inst, ty) = (&self.function[id], value.ty);
        self.writable_space(pointer);
        let (bytes, site) = (self.atomic_bytes(ty, access)?, self.site(inst, pointer, access)?);
        let (words, is_read, promises) =
            (self.words(value), self.uses.is_read(id), self.promises(inst, access.scope));
        let (data, types) = (self.bits_of(ty, &words), &self.module.types);
        // What is no one atomic goes by elements, or by pairs of short floats, which have their instructions.
        let (size, element) = (types.store_size(ty), types.scalar(ty));
        let pair = types
            .find(&Type::Vector { len: 2, element })
            .filter(|&pair| op.is_float() && types.bits(pair) == 32);
        let piece = if size == bytes.into() { ty } else { pair.filter(|_| bytes >= 4).unwrap_or(element) };
        let (bytes, mut old) = (types.store_size(piece) as u32, Words::new());
        for (offset, site) in site.pieces(self.b, size, bytes) {
            let data = self.b.bits_at(&data, 8 * offset, 8 * bytes);
            let update = Update { inst, op, ty: piece, bytes, data, is_read, scope: access.scope, promises };
            let part = self.one_update(&site, &update, access.volatile)?;
            self.b.append_bits(&mut old, 8 * offset, &part, 8 * bytes);
        }
        Ok(self.of_bits(ty, &old))
    }

    fn one_update(&mut self, site: &Site, update: &Update, volatile: bool) -> Result<Words> {
        let Update { inst, op, ty, bytes, promises, .. } = *update;
        let is_plain = site.semantics.sync.is_some_and(|sync| !sync.releases()) && !volatile;
        if is_plain && update.is_idempotent(&self.module.types) {
            self.note("this update changes nothing and releases nothing, so an atomic load does its work");
            return Ok(site.load(self.b, bytes));
        }
        // As in llc, a flat add of floats goes to each memory's own instruction where the flat one will not do.
        let parts_lds = match (site.space, op, ty) {
            (space::FLAT, AtomicOp::FAdd, TypeId::FLOAT) => {
                self.native(update, MemoryUnit::Flat).is_none() && self.is_safe(update, promises)
            }
            (space::FLAT, AtomicOp::FAdd, TypeId::DOUBLE) => self.may_be_private(inst),
            _ => false,
        } && self.native(update, MemoryUnit::Global).is_some();
        self.in_each_memory(inst, site, bytes, parts_lds, |this, site| this.update_at(site, update))
    }

    fn update_at(&mut self, site: &Site, update: &Update) -> Words {
        use AtomicOp::*;
        let Update { op, bytes, ref data, .. } = *update;
        if site.space == space::PRIVATE {
            let old = if update.is_read || op != Xchg { site.load(self.b, bytes) } else { data.clone() };
            let new = self.updated(update, &old);
            site.store(self.b, bytes, &new);
            return old;
        }
        if bytes < 4 {
            return self.update_field(site, update);
        }
        let unit = self.b.unit_of(&site.pointer.place);
        let is_safe = unit == MemoryUnit::Shared || self.is_safe(update, update.promises);
        let native = self.native(update, unit);
        if let Some(Native { opcode, returns }) = native.filter(|_| is_safe) {
            return site.access(self.b, data.len(), |b, at| {
                b.atomic(opcode, &at.place, &[data], returns, Modifiers::NONE, &at.semantics)
            });
        }
        if matches!(op, Sub | Or | Xor) && update.is_idempotent(&self.module.types) {
            self.note("adding 0 does the same as this update, and an add works on all memory");
            return self.update_at(site, &Update { op: Add, ..update.clone() });
        }
        let in_global = || (site.space, op, update.ty) == (space::FLAT, FAdd, TypeId::FLOAT);
        let reason = match native.or_else(|| self.native(update, MemoryUnit::Global).filter(|_| in_global()))
        {
            Some(native) => self.why_unsafe(update, native.opcode),
            None => {
                let unread = Update { is_read: false, ..update.clone() };
                let lack =
                    if self.native(&unread, unit).is_some() { " that returns the old value" } else { "" };
                Reason::note(format!(
                    "a compare-and-swap loop, because {} has no `{op}` of `{}` in {}{lack}",
                    self.b.target.processor,
                    self.module.types.display(update.ty),
                    site.pointer.place.memory_name(),
                ))
            }
        };
        self.swap_until_unchanged(site, data.len(), !0, reason, |this, old| {
            [old.into(), this.updated(update, old)]
        })
    }

    /// An update of one byte or two, on the word that holds them.
    fn update_field(&mut self, site: &Site, update: &Update) -> Words {
        let (site, field) = Field::of(self.b, site, update.bytes);
        let old = if matches!(update.op, AtomicOp::And | AtomicOp::Or | AtomicOp::Xor) {
            let neutral = Word::Const(if update.op == AtomicOp::And { !0 } else { 0 });
            let data = smallvec![field.put(self.b, update.data[0], neutral)];
            self.note("no atomic is narrower than a word, so this works on the whole word, and leaves its other bits");
            self.update_at(&site, &Update { ty: TypeId::I32, bytes: 4, data, ..update.clone() })
        } else {
            let text = "a compare-and-swap loop on the word that holds the value, because no atomic is narrower than a word";
            self.swap_until_unchanged(&site, 1, !0, Reason::note(text), |this, old| {
                let own = field.get(this.b, old[0]);
                let new = this.updated(update, &[own])[0];
                [old.into(), smallvec![field.put(this.b, new, old[0])]]
            })
        };
        smallvec![field.get(self.b, old[0])]
    }

    /// What an update makes of the old value.
    fn updated(&mut self, update: &Update, old: &[Word]) -> Words {
        let op = match update.op {
            AtomicOp::FAdd => FloatOp::Add,
            AtomicOp::FSub => FloatOp::Sub,
            AtomicOp::FMax | AtomicOp::FMaximumNum => FloatOp::MaxNum,
            AtomicOp::FMin | AtomicOp::FMinimumNum => FloatOp::MinNum,
            AtomicOp::FMaximum => FloatOp::Maximum,
            AtomicOp::FMinimum => FloatOp::Minimum,
            op => {
                let (bits, mut new) = (self.scalar_bits(update.ty), Words::new());
                for start in (0..8 * update.bytes).step_by(bits as usize) {
                    let [old, data] = [old, &update.data].map(|words| self.b.bits_at(words, start, bits));
                    let element = self.b.updated_integer(op, bits, &old, &data);
                    self.b.append_bits(&mut new, start, &element, bits);
                }
                return new;
            }
        };
        self.float_operation(op, update.ty, &[old, &update.data]).unwrap_or_else(|refusal| {
            self.b.refuse(refusal);
            old.into()
        })
    }
}

impl Builder<'_> {
    fn updated_integer(&mut self, op: AtomicOp, bits: u32, old: &[Word], data: &[Word]) -> Words {
        use {AtomicOp::*, IntPredicate::*};
        let len = old.len();
        let [zero, one, ones] = [0, 1, -1].map(|value| Word::constant(value, len));
        let holds = |b: &mut Self, predicate, other: &[Word]| {
            let [old, other] = [old, other].map(|words| b.resize(words, bits, matches!(op, Max | Min), len));
            b.compare(predicate, &old, &other)
        };
        let (condition, if_true, if_false): (_, Words, &[Word]) = match op {
            Add => return self.add_wide(old, data),
            Sub => return self.sub_wide(old, data),
            And => return self.each_word(old, data, Builder::and),
            Or => return self.each_word(old, data, Builder::or),
            Xor => return self.each_word(old, data, Builder::xor),
            Nand => {
                let both = self.each_word(old, data, Builder::and);
                return self.each_word(&both, &ones, Builder::xor);
            }
            Max => (holds(self, Sgt, data), old.into(), data),
            Min => (holds(self, Slt, data), old.into(), data),
            UMax => (holds(self, Ugt, data), old.into(), data),
            UMin => (holds(self, Ult, data), old.into(), data),
            UIncWrap => (holds(self, Ult, data), self.add_wide(old, &one), &zero),
            UDecWrap => {
                let (is_positive, is_within) = (holds(self, Ne, &zero), holds(self, Ule, data));
                (self.and_bool(is_positive, is_within), self.add_wide(old, &ones), data)
            }
            USubCond => (holds(self, Uge, data), self.sub_wide(old, data), old),
            USubSat => (holds(self, Uge, data), self.sub_wide(old, data), &zero),
            Xchg => return data.into(),
            FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum => {
                unreachable!("these take floats")
            }
        };
        self.select(condition, &if_true, if_false)
    }
}
