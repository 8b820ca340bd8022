//! Accesses through a buffer resource.
//!
//! A name is `raw` or `struct`, perhaps `ptr`, and then the operation. The arguments are the data, the resource,
//! an index if it is `struct`, the offsets for each lane and for the wave, perhaps a format, and the cache policy.

use smallvec::smallvec;
use wavefence_ir::{BinaryOp, Flags, InstKind, Type, TypeId, Value};
use wavefence_isa::{Feature, Modifier, Modifiers, Opcode, Operand};

use super::Site;
use super::row::{Row, code, spelt};
use crate::build::{
    BufferAddress, Builder, MemoryAddress, MemoryUnit, Word, Words, loads, op, stores, united,
};
use crate::code::{Arg, Bank, InstFlag, Op};
use crate::memory_model::{AccessKind, Memory, Semantics};
use crate::refusal::{Refusal, Result};
use crate::select::{Selector, space};

pub const ROWS: &[Row] = &[
    code("raw.", |this, site| this.buffer(site)),
    code("struct.", |this, site| this.buffer(site)),
    code("make.buffer.rsrc", |this, site| this.make_resource(site)),
    code("s.buffer.load", |this, site| this.scalar_buffer_load(site)),
    code("ptr.s.buffer.load", |this, site| this.scalar_buffer_load(site)),
];

const VOLATILE: u32 = 1 << 31;

/// The operands that say where an access goes, and how.
pub struct BufferAccess {
    /// The resource and the offset for the wave.
    pub scalars: [Value; 2],
    pub index: Option<Word>,
    pub offset: Word,
    pub modifiers: Modifiers,
    pub semantics: Semantics,
}

impl BufferAccess {
    /// Takes the words of `scalars`.
    pub fn place(&self, scalars: &[Word]) -> MemoryAddress {
        let resource = [scalars[0], scalars[1], scalars[2], scalars[3]];
        MemoryAddress::Buffer(BufferAddress {
            resource,
            index: self.index,
            offset: self.offset,
            scalar_offset: scalars[4],
        })
    }
}

impl Builder<'_> {
    /// The modifiers for the bits of a cache policy. Those that the processor lacks are ignored, as LLVM does.
    pub(super) fn cache_policy(&mut self, bits: u32) -> Modifiers {
        use Modifier::*;
        let mut modifiers = Modifiers::NONE;
        let fields: &[(Modifier, u32, u32)] = match () {
            _ if self.has(Feature::Gfx1250Insts) => &[(Th, 0, 7), (Scope, 3, 3), (Nv, 5, 1)],
            _ if self.target.has_temporal_hints() => &[(Th, 0, 7), (Scope, 3, 3)],
            _ if self.target.has_dlc() => &[(Glc, 0, 1), (Slc, 1, 1), (Dlc, 2, 1)],
            _ if self.has(Feature::Gfx940Insts) => &[(Sc0, 0, 1), (Nt, 1, 1), (Sc1, 4, 1)],
            _ if self.has(Feature::Gfx90aInsts) => &[(Glc, 0, 1), (Slc, 1, 1), (Scc, 4, 1)],
            _ => &[(Glc, 0, 1), (Slc, 1, 1)],
        };
        for &(modifier, first, mask) in fields {
            self.add_modifier(&mut modifiers, modifier, bits >> first & mask);
        }
        modifiers
    }

    /// The destination of a load of `len` words. With `tfe` a status word follows, and all start as zero: the
    /// hardware writes either the data or the status.
    pub(super) fn destination(&mut self, len: usize, has_status: bool) -> (Arg, Words) {
        let units = if has_status {
            self.fresh_copy(&Word::constant(0, len + 1))
        } else {
            self.new_reg(Bank::Vector, len)
        };
        (if has_status { Arg::update(units) } else { Arg::write(units) }, units.words())
    }

    fn buffer_load(
        &mut self,
        opcode: Opcode,
        place: &MemoryAddress,
        past: u32,
        len: usize,
        at: &BufferAccess,
    ) -> Words {
        let mut addressing = self.addressing(place, past.into());
        let (destination, words) = self.destination(len, at.modifiers.has(Modifier::Tfe));
        addressing.args.insert(0, destination);
        let modifiers = united(addressing.modifiers, at.modifiers);
        self.access(opcode, &addressing.args, modifiers, AccessKind::Load, &at.semantics);
        words
    }

    /// The offset and the size of each instruction that moves so many bytes.
    fn pieces(&self, bytes: u32) -> smallvec::SmallVec<[(u32, u32); 2]> {
        let piece = |start: u32| (start < bytes).then(|| (start, self.widest_up_to(bytes - start)));
        std::iter::successors(piece(0), |&(start, size)| piece(start + size)).collect()
    }

    fn buffer_load_bytes(&mut self, place: &MemoryAddress, bytes: u32, at: &BufferAccess) -> Words {
        let mut words = Words::new();
        for (start, size) in self.pieces(bytes) {
            let opcode = loads(size, false)[MemoryUnit::Buffer as usize];
            let piece = self.buffer_load(opcode, place, start, size.div_ceil(4) as usize, at);
            if size < 4 {
                self.bounded(piece[0], (1 << (8 * size)) - 1);
            }
            self.append_bits(&mut words, 8 * start, &piece, 8 * size);
        }
        words
    }
}

impl Selector<'_, '_> {
    /// The modifiers and the semantics that a call's cache policy and metadata ask for.
    pub(super) fn policy(&mut self, site: &Site, bits: u32) -> (Modifiers, Semantics) {
        let cascades = site.name.contains("atomic.") && !site.name.contains("load") && bits & 4 != 0;
        let is_reserved =
            (bits & 7 == 7 && !site.name.contains("store")) || (cascades && self.uses.is_read(site.id));
        if is_reserved && self.b.target.has_temporal_hints() {
            self.b.refuse(Refusal::not_on_target(format!("temporal hint {} for this access", bits & 7)));
        }
        let hints = self.hints(&self.function[site.id], Memory::Global.into());
        (self.b.cache_policy(bits), Semantics { volatile: bits & VOLATILE != 0, ..hints })
    }

    /// An offset, with what the IR adds to it left for the instruction's own field.
    fn buffer_offset(&mut self, offset: Value) -> Word {
        // gfx1250 adds in more than 32 bits.
        let may_wrap = !self.b.has(Feature::Gfx1250Insts);
        let sum = self.producer(offset).and_then(|inst| {
            let InstKind::Binary { op, left, right } = inst.kind else { return None };
            let is_sum = inst.flags.contains(Flags::DISJOINT)
                || (op == BinaryOp::Add && (may_wrap || inst.flags.contains(Flags::NUW)));
            Some((left, self.module.signed(right).filter(|_| is_sum)?))
        });
        let (base, added) = sum.unwrap_or((offset, 0));
        let base = self.words(base);
        self.b.offset_pointer(&base, added)[0]
    }

    fn buffer(&mut self, site: &Site) -> Result<Words> {
        let (prefix, operation) = site.name.split_once("buffer.").unwrap_or_default();
        let (has_index, is_typed) = (prefix.starts_with("struct"), prefix.ends_with(".t"));
        if matches!(operation, "load.lds" | "load.async.lds") {
            return self.buffer_to_lds(site, has_index);
        }
        let count = 4 + usize::from(has_index) + usize::from(is_typed);
        let (data, address) = site.arguments.split_at(site.arguments.len() - count);
        let offsets = &address[1 + usize::from(has_index)..];
        let is_atomic = operation.starts_with("atomic.");
        // For an atomic, the lowest bit is the one that asks for the old value.
        let (mut modifiers, semantics) =
            self.policy(site, self.literal(address[count - 1]) & !u32::from(is_atomic));
        if is_typed {
            self.b.set_modifier(&mut modifiers, Modifier::Format, self.literal(offsets[2]).into());
        }
        let index = has_index.then(|| self.word(address[1]));
        let offset = self.buffer_offset(offsets[0]);
        let mut at = BufferAccess { scalars: [address[0], offsets[1]], index, offset, modifiers, semantics };
        if is_atomic {
            return self.buffer_atomic(site, &operation["atomic.".len()..], data, &at);
        }
        let (ty, has_status) = self.without_status(site, data.first().map_or(site.ty, |data| data.ty))?;
        if has_status {
            at.modifiers.insert(Modifier::Tfe);
        }
        let formatted = match is_typed || operation.ends_with("format") {
            true => Some(self.format_opcode(site, ty, is_typed, data.is_empty())?),
            false => None,
        };
        let bytes = self.module.types.store_size(ty) as u32;
        if let Some(&data) = data.first() {
            let words = self.words(data);
            let words =
                if formatted.is_some() { self.spread_channels(ty, &words) } else { self.bits_of(ty, &words) };
            return Ok(self.with_uniform(&at.scalars, 0, |b, scalars| {
                let place = at.place(scalars);
                match formatted {
                    Some(opcode) => b.store_with(opcode, &place, 0, &words, at.modifiers, &at.semantics),
                    None => b.pieces(bytes).into_iter().for_each(|(start, size)| {
                        let (opcode, piece) = (
                            stores(size)[MemoryUnit::Buffer as usize],
                            b.bits_at(&words, 8 * start, 8 * size),
                        );
                        b.store_with(opcode, &place, start.into(), &piece, at.modifiers, &at.semantics);
                    }),
                }
                Words::new()
            }));
        }
        if has_status && formatted.is_none() && self.b.widest_up_to(bytes) != bytes {
            return Err(site.unsupported("of this type with a status"));
        }
        let len = if formatted.is_some() { self.channel_words(ty) } else { bytes.div_ceil(4) as usize };
        let words =
            self.with_uniform(&at.scalars, len + usize::from(has_status), |b, scalars| match formatted {
                Some(opcode) => b.buffer_load(opcode, &at.place(scalars), 0, len, &at),
                None => b.buffer_load_bytes(&at.place(scalars), bytes, &at),
            });
        let (data, status) = words.split_at(len);
        let mut result =
            if formatted.is_some() { self.packed_channels(ty, data) } else { self.of_bits(ty, data) };
        result.extend_from_slice(status);
        Ok(result)
    }

    /// The type of the data in a result, and whether a status word follows it.
    pub(super) fn without_status(&self, site: &Site, ty: TypeId) -> Result<(TypeId, bool)> {
        let (data, has_status) = match &self.module[ty] {
            Type::Struct { fields, .. } if fields.len() == 2 && fields[1] == TypeId::I32 && ty == site.ty => {
                (fields[0], true)
            }
            _ => (ty, false),
        };
        match self.members(data).is_none() && self.len(data) > 0 {
            true => Ok((data, has_status)),
            false => Err(site.unsupported("on these types")),
        }
    }

    /// The number of channels in a texel, and whether each has 16 bits.
    pub(super) fn channels(&self, site: &Site, ty: TypeId) -> Result<(usize, bool)> {
        match (self.module.types.vector_len(ty).unwrap_or(1), self.scalar_bits(ty)) {
            (_, 16) if !self.b.target.has_d16_formats() => Err(site.not_on_target()),
            (count @ 1..=4, bits @ (16 | 32)) => Ok((count as usize, bits == 16)),
            _ => Err(site.unsupported("on these types")),
        }
    }

    /// On the first gfx8 processors each 16-bit channel has a register of its own.
    fn has_unpacked_channels(&self, ty: TypeId) -> bool {
        self.b.has(Feature::UnpackedD16Vmem) && self.packed_bits(ty).is_some()
    }

    fn channel_words(&self, ty: TypeId) -> usize {
        if self.has_unpacked_channels(ty) {
            self.module.types.store_size(ty) as usize / 2
        } else {
            self.len(ty)
        }
    }

    pub(super) fn spread_channels(&mut self, ty: TypeId, words: &[Word]) -> Words {
        if self.has_unpacked_channels(ty) {
            self.split(ty, words).into_iter().flatten().collect()
        } else {
            words.into()
        }
    }

    pub(super) fn packed_channels(&mut self, ty: TypeId, words: &[Word]) -> Words {
        if self.has_unpacked_channels(ty) { self.b.pack(words, 16) } else { words.into() }
    }

    fn format_opcode(&self, site: &Site, ty: TypeId, is_typed: bool, loads: bool) -> Result<Opcode> {
        let (count, is_short) = self.channels(site, ty)?;
        let unit = if is_typed { "tbuffer_" } else { "buffer_" };
        let width = if is_short { "_format_d16_" } else { "_format_" };
        spelt(&[unit, if loads { "load" } else { "store" }, width, &"xyzw"[..count]])
            .ok_or_else(|| site.not_on_target())
    }

    fn buffer_atomic(
        &mut self,
        site: &Site,
        operation: &str,
        data: &[Value],
        at: &BufferAccess,
    ) -> Result<Words> {
        let (ty, is_wide) = (site.ty, self.len(site.ty) == 2);
        let is_bfloat =
            self.module[self.module.types.scalar(ty)] == Type::Float(wavefence_ir::FloatKind::BFloat);
        let stems: &[&str] = match (operation, self.scalar_bits(ty), self.module.types.bits(ty)) {
            _ if self.members(ty).is_some() => return Err(site.unsupported("on these types")),
            ("fadd", 16, 32) if is_bfloat => &["pk_add_bf16"],
            ("fadd", 16, 32) => &["pk_add_f16"],
            ("fadd", 32, 32) => &["add_f32"],
            ("fadd", 64, 64) => &["add_f64"],
            ("fmin", 32, 32) => &["fmin", "min_f32"],
            ("fmax", 32, 32) => &["fmax", "max_f32"],
            ("fmin", 64, 64) => &["fmin_x2", "min_f64"],
            ("fmax", 64, 64) => &["fmax_x2", "max_f64"],
            ("sub.clamp.u32", 32, 32) => &["csub", "sub_clamp_u32"],
            (_, 32, 32) | (_, 64, 64) => &[],
            _ => return Err(site.unsupported("on these types")),
        };
        let plain = spelt(&["buffer_atomic_", operation, if is_wide { "_x2" } else { "" }]);
        let mut opcodes = stems.iter().filter_map(|stem| spelt(&["buffer_atomic_", stem])).chain(plain);
        let opcode = opcodes.find(|&opcode| self.b.offers(opcode)).ok_or_else(|| site.not_on_target())?;
        let returns = self.uses.is_read(site.id)
            || (operation.ends_with(".u32") && !self.b.has(Feature::AtomicCsubNoRtnInsts));
        let (words, len) = (self.all_words(data), self.len(ty));
        let data: smallvec::SmallVec<[_; 2]> = words.chunks(len).collect();
        Ok(self.with_uniform(&at.scalars, len, |b, scalars| {
            b.atomic(opcode, &at.place(scalars), &data, returns, at.modifiers, &at.semantics)
        }))
    }

    fn make_resource(&mut self, site: &Site) -> Result<Words> {
        let &[base, stride, count, flags] = site.arguments else {
            return Err(site.unsupported("on these types"));
        };
        let &[low, high, stride, flags] = &self.all_words(&[base, stride, flags])[..] else {
            return Err(site.unsupported("on these types"));
        };
        // The number of records may have any width.
        let count = self.whole_words(count, false, 2);
        let (count, count_high) = (count[0], count[1]);
        let is_long = self.b.has(Feature::Has45BitNumRecordsBufferResource);
        let b = &mut *self.b;
        let mut joined = |kept: Word, bits: u32, above: Word| {
            let (kept, above) = (b.extend(kept, bits, false), b.shl(above, bits));
            b.or(kept, above)
        };
        let mut words: Words = if is_long {
            // The base has 57 bits, and the number of records the next 45.
            let stride = joined(stride, 16, flags);
            let (second, top) = (joined(high, 25, count), self.b.bit_field(count_high, 7, 6));
            let fourth = self.b.shl(stride, 12);
            smallvec![low, second, self.b.funnel_right(count_high, count, 7), self.b.or(top, fourth)]
        } else {
            smallvec![low, joined(high, 16, stride), count, flags]
        };
        if self.module.types.address_space(site.ty) == Some(space::BUFFER) {
            words.insert(0, Word::ZERO);
        }
        Ok(words)
    }

    fn scalar_buffer_load(&mut self, site: &Site) -> Result<Words> {
        let (&[resource, offset, policy], (ty, false)) =
            (site.arguments, self.without_status(site, site.ty)?)
        else {
            return Err(site.unsupported("on these types"));
        };
        let (bytes, policy) = (self.module.types.store_size(ty) as u32, self.literal(policy));
        if !(self.is_uniform(resource) && self.is_uniform(offset) && bytes.is_multiple_of(4)) {
            let ((modifiers, semantics), offset) = (self.policy(site, policy), self.buffer_offset(offset));
            let at = BufferAccess { scalars: [resource; 2], index: None, offset, modifiers, semantics };
            let words = self.with_uniform(&[resource], bytes.div_ceil(4) as usize, |b, resource| {
                b.buffer_load_bytes(&at.place(&[resource, &[Word::ZERO]].concat()), bytes, &at)
            });
            return Ok(self.of_bits(ty, &words));
        }
        let (resource, offset, b) = (self.words(resource), self.word(offset), &mut *self.b);
        let mut modifiers = Modifiers::NONE;
        match () {
            _ if b.target.has_temporal_hints() => modifiers = b.cache_policy(policy),
            _ if b.target.has_dlc() => modifiers = b.cache_policy(policy & 5),
            _ => b.add_modifier(
                &mut modifiers,
                Modifier::Glc,
                policy & u32::from(b.target.scalar_loads_have_glc()),
            ),
        }
        let (mut words, len) = (Words::new(), bytes as usize / 4);
        while words.len() < len {
            let log = (len - words.len()).min(16).ilog2() as usize;
            let opcode = [
                op!(s_buffer_load_dword),
                op!(s_buffer_load_dwordx2),
                op!(s_buffer_load_dwordx4),
                op!(s_buffer_load_dwordx8),
                op!(s_buffer_load_dwordx16),
            ][log];
            let at = b.add(offset, 4 * words.len() as u32);
            let scale = b.target.scalar_offset_unit();
            let field = at.known().filter(|at| at % scale == 0).map(|at| i64::from(at / scale));
            let at = match field.filter(|&field| b.foldable(opcode, field) == field) {
                Some(field) => Arg::Plain(Operand::integer(field)),
                None => b.scalar(&[at]),
            };
            let result = b.new_reg(Bank::Scalar, 1 << log);
            let args = [Arg::write(result), b.scalar(&resource), at];
            b.push(Op::Machine(opcode), &args, InstFlag::SideEffects);
            b.last_extra().modifiers = modifiers;
            if b.target.may_replay() {
                b.mark_last(InstFlag::EarlyClobber);
            }
            words.extend(result.words());
        }
        Ok(self.of_bits(ty, &words))
    }
}
