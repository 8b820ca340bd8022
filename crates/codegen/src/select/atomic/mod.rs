//! Atomic loads, stores and compare-and-swaps, and what they share with the [`update`]s.

mod native;
mod update;

use smallvec::{SmallVec, smallvec};
use wavefence_ir::{Access, Inst, InstId, IntPredicate, Ordering, TypeId, Value};
use wavefence_isa::{Modifiers, SpecialSource};
use wavefence_text::Suggestion;

use self::update::Update;
use super::memory::Pointer;
use super::semantics::memories_of;
use super::{Selector, space};
use crate::build::{Bool, Builder, Location, MemoryAddress, MemoryUnit, Word, Words, alignment_at};
use crate::memory_model::Semantics;
use crate::reason::Reason;
use crate::refusal::{Refusal, Result};

/// Where an atomic goes.
#[derive(Clone)]
struct Site {
    pointer: Pointer,
    space: u32,
    align: u32,
    semantics: Semantics,
}

impl Site {
    fn access(
        &self,
        b: &mut Builder,
        len: usize,
        access: impl FnOnce(&mut Builder, &Location) -> Words,
    ) -> Words {
        let Site { align, semantics, .. } = *self;
        b.through(&self.pointer, len, |b, place| access(b, &Location { place, align, semantics }))
    }

    fn load(&self, b: &mut Builder, bytes: u32) -> Words {
        self.access(b, bytes.div_ceil(4) as usize, |b, at| b.load_bytes(at, 0, bytes, false))
    }

    fn store(&self, b: &mut Builder, bytes: u32, words: &[Word]) {
        self.access(b, 0, |b, at| {
            b.store_bytes(at, 0, bytes, words);
            Words::new()
        });
    }

    /// Stores `new` where the memory holds `expected`, and returns what it held.
    fn swap_if_equal(&self, b: &mut Builder, expected: &[Word], new: &[Word], returns: bool) -> Words {
        let (unit, is_renamed) = (b.unit_of(&self.pointer.place), b.target.spells_cmpstore());
        let (ending, ty) = if new.len() == 1 { ("cmpswap", "b32") } else { ("cmpswap_x2", "b64") };
        let opcode =
            b.atomic_named(unit, &[ending], [if is_renamed { "cmpstore" } else { "cmpst" }, ty], returns);
        let Some(opcode) = opcode else {
            b.refuse(Refusal::not_on_target(format!(
                "compare-and-swap in {}",
                self.pointer.place.memory_name()
            )));
            return expected.into();
        };
        let data = if unit == MemoryUnit::Shared && !is_renamed { [expected, new] } else { [new, expected] };
        self.access(b, new.len(), |b, at| {
            b.atomic(opcode, &at.place, &data, returns, Modifiers::NONE, &at.semantics)
        })
    }

    /// The offset and the site of each atomic of `bytes`, in an access of `size` bytes.
    fn pieces(&self, b: &mut Builder, size: u64, bytes: u32) -> SmallVec<[(u32, Site); 1]> {
        let piece = |offset: u32| {
            let mut site = Site { align: alignment_at(self.align, offset.into()), ..self.clone() };
            let address = site.pointer.place.address_mut();
            if offset > 0 {
                let moved = b.offset_pointer(address, offset.into());
                address.copy_from_slice(&moved);
            }
            (offset, site)
        };
        (0..size as u32).step_by(bytes as usize).map(piece).collect()
    }

    /// The same access, with no ordering and not volatile.
    fn plain(&self) -> Site {
        Site { semantics: Semantics { sync: None, volatile: false, ..self.semantics }, ..self.clone() }
    }
}

/// One byte or two within a word.
#[derive(Clone, Copy)]
struct Field {
    shift: Word,
    mask: Word,
}

impl Field {
    /// Also gives the site of the word.
    fn of(b: &mut Builder, site: &Site, bytes: u32) -> (Site, Field) {
        let (mut whole, mut shift) = (Site { align: 4, ..site.clone() }, Word::ZERO);
        if site.align < 4 {
            let low = &mut whole.pointer.place.address_mut()[0];
            let within = b.and(*low, 3);
            (*low, shift) = (b.and(*low, !3), b.shl(within, 3));
        }
        (whole, Field { shift, mask: b.shl(Word::Const((1 << (8 * bytes)) - 1), shift) })
    }

    fn get(self, b: &mut Builder, word: Word) -> Word {
        b.lshr(word, self.shift)
    }

    fn put(self, b: &mut Builder, value: Word, around: Word) -> Word {
        let value = b.shl(value, self.shift);
        b.blend(self.mask, value, around)
    }
}

const PRIVATE_IS_ATOMIC: &str = "no other thread can reach private memory, so a plain access is atomic";

impl Selector<'_, '_> {
    pub(super) fn atomic_load(&mut self, inst: &Inst, pointer: Value, access: Access) -> Result<Words> {
        let (bytes, site) = (self.atomic_bytes(inst.ty, access)?, self.site(inst, pointer, access)?);
        let mut bits = Words::new();
        for (offset, site) in site.pieces(self.b, self.module.types.store_size(inst.ty), bytes) {
            let piece = site.load(self.b, bytes);
            self.b.append_bits(&mut bits, 8 * offset, &piece, 8 * bytes);
        }
        Ok(self.of_bits(inst.ty, &bits))
    }

    pub(super) fn atomic_store(
        &mut self,
        inst: &Inst,
        pointer: Value,
        value: Value,
        access: Access,
    ) -> Result<()> {
        let (bytes, site) = (self.atomic_bytes(value.ty, access)?, self.site(inst, pointer, access)?);
        let words = self.words(value);
        let bits = self.bits_of(value.ty, &words);
        for (offset, site) in site.pieces(self.b, self.module.types.store_size(value.ty), bytes) {
            let piece = self.b.bits_at(&bits, 8 * offset, 8 * bytes);
            site.store(self.b, bytes, &piece);
        }
        Ok(())
    }

    pub(super) fn compare_and_swap(
        &mut self,
        id: InstId,
        pointer: Value,
        values: [Value; 2],
        access: Access,
        failure: Ordering,
    ) -> Result<Words> {
        let inst = &self.function[id];
        self.writable_space(pointer);
        let (bytes, mut site) = (self.atomic_bytes(values[0].ty, access)?, self.site(inst, pointer, access)?);
        site.semantics.sync = site.semantics.sync.map(|sync| sync.with_failure(failure));
        let ([expected, new], returns) = (values.map(|value| self.words(value)), self.uses.is_read(id));
        let is_expected = |b: &mut Builder, old: &[Word]| {
            let [old, expected] =
                [old, &expected].map(|words| b.resize(words, 8 * bytes, false, words.len()));
            b.compare(IntPredicate::Eq, &old, &expected)
        };
        let mut result = self.in_each_memory(inst, &site, bytes, false, |this, site| {
            if site.space == space::PRIVATE {
                let old = site.load(this.b, bytes);
                let is_equal = is_expected(this.b, &old);
                let chosen = this.b.select(is_equal, &new, &old);
                site.store(this.b, bytes, &chosen);
                return old;
            }
            if bytes >= 4 {
                return site.swap_if_equal(this.b, &expected, &new, returns);
            }
            let (site, field) = Field::of(this.b, site, bytes);
            let others = this.b.xor(field.mask, !0);
            let text = "no atomic is narrower than a word, so this swaps the whole word, and tries again if only its \
                        other bits had changed";
            let old = this.swap_until_unchanged(&site, 1, others, Reason::note(text), |this, old| {
                [&expected, &new].map(|value| smallvec![field.put(this.b, value[0], old[0])])
            });
            smallvec![field.get(this.b, old[0])]
        })?;
        result.push(is_expected(self.b, &result).into());
        Ok(result)
    }

    /// Whether a flat pointer points into LDS, or into private memory.
    pub(super) fn points_into(&mut self, pointer: &[Word], address_space: u32) -> Result<Bool> {
        if self.has_global_scratch(address_space) {
            // The bits above the lane's number are those of the scratch base.
            let base = self.special(SpecialSource::FlatScratchBaseHi, 1)[0];
            let difference = self.b.xor(pointer[1], base);
            return Ok(self.b.compare(IntPredicate::Ult, &[difference], &[Word::Const(1 << 26)]));
        }
        let aperture = self.aperture(address_space)?;
        Ok(self.b.compare(IntPredicate::Eq, &pointer[1..], &[aperture]))
    }

    /// The bytes of an atomic, which must be aligned to them. An elementwise access may be several such atomics.
    fn atomic_bytes(&self, ty: TypeId, access: Access) -> Result<u32> {
        let (whole, element) = (self.module.types.store_size(ty) as u32, self.scalar_bits(ty) / 8);
        match if access.elementwise { whole.min(access.align).min(8).max(element) } else { whole } {
            bytes if bytes > 8 => Err(Refusal::not_on_target(format!("atomic access of {bytes} bytes"))),
            bytes if bytes > access.align => Err(Refusal::invalid(format!(
                "an atomic access of {bytes} bytes needs `align {bytes}`, and this has {}",
                access.align
            ))),
            bytes => Ok(bytes),
        }
    }

    /// In private memory that no other thread can reach, an atomic loses its ordering.
    fn site(&mut self, inst: &Inst, pointer: Value, access: Access) -> Result<Site> {
        let space = self.address_space(pointer);
        let semantics = self.semantics(inst, space, access)?;
        let mut site = Site { pointer: self.pointer(pointer)?, space, align: access.align, semantics };
        if self.has_global_scratch(space) {
            let words = self.words(pointer);
            let flat = self.cast_pointer(&words, space, space::FLAT, true)?;
            return Ok(self.site_in(&site, space::FLAT, MemoryAddress::Flat([flat[0], flat[1]])));
        }
        if space == space::PRIVATE {
            self.note(PRIVATE_IS_ATOMIC);
            let is_update = !matches!(
                inst.kind,
                wavefence_ir::InstKind::Load { .. } | wavefence_ir::InstKind::Store { .. }
            );
            site.semantics = Semantics { sync: None, volatile: access.volatile && !is_update, ..semantics };
        }
        Ok(site)
    }

    fn site_in(&self, site: &Site, space: u32, place: MemoryAddress) -> Site {
        let semantics = Semantics { memories: memories_of(space), ..site.semantics };
        Site { pointer: place.into(), space, align: site.align, semantics }
    }

    /// Runs `act` on a site. The lanes whose flat pointer is to a memory that a flat atomic cannot serve run it
    /// apart, on a site in that memory. With `parts_lds` all three memories are parted.
    fn in_each_memory(
        &mut self,
        inst: &Inst,
        site: &Site,
        bytes: u32,
        parts_lds: bool,
        mut act: impl FnMut(&mut Self, &Site) -> Words,
    ) -> Result<Words> {
        let parts_private = (bytes == 8 || parts_lds) && self.may_be_private(inst);
        let (MemoryAddress::Flat(pointer), true) = (&site.pointer.place, parts_private || parts_lds) else {
            return Ok(act(self, site));
        };
        let (mut parts, mut rest) = (Vec::new(), Bool::Const(true));
        for (space, _) in
            [(space::LDS, parts_lds), (space::PRIVATE, parts_private)].into_iter().filter(|row| row.1)
        {
            let (lanes, address) =
                (self.points_into(pointer, space)?, self.cast_pointer(pointer, space::FLAT, space, true)?[0]);
            let others = self.b.not(lanes);
            rest = self.b.and_bool(rest, others);
            parts.push(match space {
                space::LDS => {
                    let text = "these lanes point to LDS, which has its own add of floats";
                    (lanes, self.site_in(site, space, MemoryAddress::Lds(address)), Some(Reason::note(text)))
                }
                _ => (
                    lanes,
                    self.site_in(site, space, MemoryAddress::Private(address)).plain(),
                    Some(self.why_tested(inst)),
                ),
            });
        }
        let global = parts_lds.then(|| self.site_in(site, space::GLOBAL, MemoryAddress::Global(*pointer)));
        parts.push((rest, global.unwrap_or_else(|| site.clone()), None));
        let mut result: Words = smallvec![Word::Undef; bytes.div_ceil(4) as usize];
        for (lanes, site, reason) in parts {
            let region = self.b.begin_if(lanes, &result);
            self.b.next_access_reasons.extend(reason);
            let values = act(self, &site);
            result = self.b.end_if(region, &values);
        }
        Ok(result)
    }

    fn why_tested(&self, inst: &Inst) -> Reason {
        let attachment = "noalias.addrspace !{i32 5, i32 6}";
        let text = format!(
            "these lanes point to scratch, where this atomic would be lost, so they load and store; `!{attachment}` \
             would say that none does, and remove the test"
        );
        // Metadata that is there already needs its ranges joined by hand.
        let is_new = self.module.attachment(inst.attachments, "noalias.addrspace").is_none();
        let suggestion = is_new.then(|| Suggestion {
            label: "Add !noalias.addrspace".into(),
            edits: vec![native::attaching(inst, attachment)],
        });
        Reason { suggestions: suggestion.into_iter().collect(), ..Reason::note(text) }
    }

    /// A loop that guesses the memory's `len` words, and swaps in what `attempt` makes of the guess. It ends when
    /// the `watched` bits were guessed right. `attempt` gives the expected words and the new ones.
    fn swap_until_unchanged(
        &mut self,
        site: &Site,
        len: usize,
        watched: impl Into<Word>,
        reason: Reason,
        attempt: impl FnOnce(&mut Self, &[Word]) -> [Words; 2],
    ) -> Words {
        let first = site.plain().load(self.b, 4 * len as u32);
        let (region, guess) = self.b.begin_loop(&first);
        let [expected, new] = attempt(self, &guess);
        self.b.next_access_reasons.push(reason);
        let seen = site.swap_if_equal(self.b, &expected, &new, true);
        let watched: Words = smallvec![watched.into(); len];
        let [now, before] = [&seen, &guess].map(|words| self.b.each_word(words, &watched, Builder::and));
        let again = self.b.compare(IntPredicate::Ne, &now, &before);
        self.b.end_loop(region, &seen, again)
    }

    /// For the next access.
    fn note(&mut self, text: &'static str) {
        self.b.next_access_reasons.push(Reason::note(text));
    }
}
