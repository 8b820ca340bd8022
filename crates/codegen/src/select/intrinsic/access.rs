//! Accesses through a pointer that `load`, `store` and `atomicrmw` cannot express, and the counters of LDS and GDS.

use enumset::EnumSet;
use smallvec::{SmallVec, smallvec};
use wavefence_ir::{CallingConvention, Constant, IntPredicate, Value};
use wavefence_isa::{Modifier, Modifiers, Opcode, Operand};

use super::Site;
use super::row::{Row, code};
use crate::build::{Bool, Builder, Location, MemoryAddress, Word, Words, alignment_at, op, united};
use crate::code::{Arg, Bank};
use crate::memory_model::{AccessKind, Semantics};
use crate::reason::{Reason, ReasonKind};
use crate::refusal::{Refusal, Result};
use crate::select::semantics::memories_of;
use crate::select::{Selector, space};

pub const ROWS: &[Row] = &[
    // `ds.read.tr8.b64` is `ds_read_b64_tr_b8`.
    code("ds.read.", |this, site| {
        let (element, width) = site.name["ds.read.tr".len()..].split_once('.').unwrap_or_default();
        this.special_load(site, &["ds_read_", width, "_tr_b", element])
    })
    .divergent(),
    code("ds.load.", |this, site| this.special_load(site, &[site.name])).divergent(),
    code("global.load.", |this, site| this.special_load(site, &[site.name])).divergent(),
    code("cluster.load.", |this, site| this.special_load(site, &[site.name])),
    code("global.atomic.ordered.add.b64", |this, site| this.special_atomic(site, &[site.name])),
    code("global.atomic.", |this, site| this.special_atomic(site, &[&site.name[..18]])),
    code("flat.atomic.", |this, site| this.special_atomic(site, &[&site.name[..16]])),
    code("ds.atomic.barrier.arrive.rtn.b64", |this, site| this.special_atomic(site, &[site.name])),
    code("ds.atomic.async.barrier.arrive.b64", |this, site| {
        this.address_only(site, &[site.name], AccessKind::Store)
    }),
    code("global.prefetch", |this, site| this.address_only(site, &[site.name, "_b8"], AccessKind::Load)),
    code("flat.prefetch", |this, site| this.address_only(site, &[site.name, "_b8"], AccessKind::Load)),
    code("s.prefetch.data", |this, site| this.scalar_prefetch(site)),
    code("s.prefetch.inst", |this, site| this.scalar_prefetch(site)),
    code("s.buffer.prefetch.data", |this, site| this.scalar_prefetch(site)),
    code("ds.append", |this, site| this.counter(site, op!(ds_append))).divergent(),
    code("ds.consume", |this, site| this.counter(site, op!(ds_consume))).divergent(),
    code("ds.ordered.", |this, site| this.ordered_count(site)).divergent(),
    code("ds.add.gs.reg.rtn", |this, site| this.streamout(site)).divergent(),
    code("ds.sub.gs.reg.rtn", |this, site| this.streamout(site)).divergent(),
    code("ds.bvh.stack.", |this, site| this.ray_stack(site)).divergent(),
    code("ds.gws.", |this, site| this.global_wave_sync(site)).writing(),
];

pub const fn masked(name: &'static str) -> Row {
    code(name, |this, site| this.masked(site)).divergent()
}

/// `hwreg(HW_REG_TRAPSTS, 8, 1)`
const MEMORY_VIOLATION: u32 = 3 | 8 << 6;

impl Selector<'_, '_> {
    /// The pointer may be followed by a cache policy, and that by the workgroups of a cluster that get the data.
    pub(super) fn special_load(&mut self, site: &Site, name: &[&str]) -> Result<Words> {
        let (opcode, (ty, _)) = (self.offered(site, name)?, self.without_status(site, site.ty)?);
        let (modifiers, semantics) = self.pointer_policy(site, site.arguments.get(1));
        let (len, receivers) = (self.len(ty).min(32), site.arguments.get(2).map(|&value| self.word(value)));
        self.at_pointer(site.arguments[0], len, |b, place| {
            receivers.into_iter().for_each(|word| b.set_m0(word));
            b.load_with(opcode, &place, 0, len, modifiers, &semantics)
        })
    }

    fn pointer_policy(&mut self, site: &Site, policy: Option<&Value>) -> (Modifiers, Semantics) {
        let (modifiers, semantics) = self.policy(site, policy.map_or(0, |&bits| self.literal(bits)));
        (modifiers, Semantics { memories: memories_of(self.address_space(site.arguments[0])), ..semantics })
    }

    fn special_atomic(&mut self, site: &Site, name: &[&str]) -> Result<Words> {
        let (opcode, (modifiers, semantics)) = (self.offered(site, name)?, self.pointer_policy(site, None));
        let (pointer, data) = (site.arguments[0], self.words(site.arguments[1]));
        let address_space = self.address_space(pointer);
        let returns =
            self.uses.is_read(site.id) || address_space == space::LDS || site.name.contains("ordered");
        if site.name.ends_with(".num") && (data.len() != 1 || address_space > space::GLOBAL) {
            return Err(site.unsupported("on these types"));
        }
        let words = self.words(pointer);
        let place = match *words {
            [offset] => MemoryAddress::Lds(offset),
            _ if site.name.starts_with("flat") => MemoryAddress::Flat([words[0], words[1]]),
            _ => MemoryAddress::Global([words[0], words[1]]),
        };
        Ok(self.b.atomic(opcode, &place, &[&data], returns, modifiers, &semantics))
    }

    fn address_only(&mut self, site: &Site, name: &[&str], kind: AccessKind) -> Result<Words> {
        let (opcode, (modifiers, semantics)) =
            (self.offered(site, name)?, self.pointer_policy(site, site.arguments.get(1)));
        self.at_pointer(site.arguments[0], 0, |b, place| {
            let addressing = b.addressing(&place, 0);
            b.access(opcode, &addressing.args, united(addressing.modifiers, modifiers), kind, &semantics);
            Words::new()
        })
    }

    /// The last argument is the number of further lines. A prefetch of anything but global memory does nothing.
    fn scalar_prefetch(&mut self, site: &Site) -> Result<Words> {
        let (opcode, base) = (self.offered(site, &[site.name])?, self.words(site.arguments[0]));
        let count = self.word(site.arguments[site.arguments.len() - 1]);
        if base.len() == if site.arguments.len() == 2 { 2 } else { 4 } {
            let offset = if site.arguments.len() == 2 { 0 } else { self.literal(site.arguments[1]) };
            let (register, field) = match count.known() {
                Some(count) => (Arg::Plain(Operand::NULL), count & 31),
                None => (self.b.scalar(&[count]), 0),
            };
            let args = [self.b.scalar(&base), Arg::integer(offset), register, Arg::integer(field)];
            self.b.emit(opcode, &args);
        }
        Ok(Words::new())
    }

    /// The string in an argument such as `metadata !{!"exec"}`.
    pub(super) fn metadata_name(&self, value: Value) -> Option<&str> {
        let &Constant::Metadata(node) = self.module.constant(value)? else { return None };
        self.module.metadata_string(*self.module.metadata_tuple(node).first()?)
    }

    /// M0 holds the address.
    fn counter(&mut self, site: &Site, opcode: Opcode) -> Result<Words> {
        let is_gds = match self.address_space(site.arguments[0]) {
            space::LDS => false,
            space::GDS => true,
            other => return Err(site.unsupported(&format!("in address space {other}"))),
        };
        let address = self.word(site.arguments[0]);
        self.b.set_m0(address);
        Ok(self.b.shared(opcode, 1, &[], 0, is_gds))
    }

    fn ordered_count(&mut self, site: &Site) -> Result<Words> {
        let [index, releases, is_done] = [5, 6, 7].map(|number| self.literal(site.arguments[number]));
        let words =
            if self.b.target.ordered_count_has_length() { index >> 24 } else { 1 + (index >> 24) * 16 };
        let stage = match self.frame.convention {
            CallingConvention::Pixel => 1,
            CallingConvention::Vertex => 2,
            CallingConvention::Geometry => 3,
            CallingConvention::Hull | CallingConvention::Local | CallingConvention::Export => {
                return Err(site.unsupported("in this kind of shader"));
            }
            _ => 0,
        };
        if !(1..=4).contains(&words) || index & 0xff_ffc0 != 0 || is_done > releases {
            return Err(Refusal::invalid(
                "an ordered count takes an index below 64, from gfx10 on with 1 to 4 words in bits 24 up, and is done only if it releases",
            ));
        }
        let stage = if !self.b.target.ordered_count_has_stage() { 0 } else { stage };
        let control = releases
            | is_done << 1
            | stage << 2
            | u32::from(site.name.ends_with("swap")) << 4
            | (words - 1) << 6;
        let (address, value) = (self.word(site.arguments[0]), self.word(site.arguments[1]));
        let value = self.b.vector(&[value]);
        self.b.set_m0(address);
        Ok(self.b.shared(op!(ds_ordered_count), 1, &[value], (index & 63) << 2 | control << 8, true))
    }

    fn streamout(&mut self, site: &Site) -> Result<Words> {
        let (opcode, value) = (self.offered(site, &[site.name])?, self.words(site.arguments[0]));
        let (value, offset) = (self.b.vector(&value), self.literal(site.arguments[1]));
        let mut old = self.b.shared(opcode, 2, &[value], offset, true);
        old.truncate(self.len(site.ty));
        Ok(old)
    }

    /// The instruction moves its own address, which is the second result.
    fn ray_stack(&mut self, site: &Site) -> Result<Words> {
        let len = self.len(site.ty) - 1;
        let opcode = self.offered(site, &[site.name, if len == 2 { "_b64" } else { "_b32" }])?;
        let [address, last, children] = [0, 1, 2].map(|index| self.words(site.arguments[index]));
        let address = self.b.fresh_copy(&address);
        let args = [Arg::update(address), self.b.vector(&last), self.b.vector(&children)];
        let mut popped = self.b.shared(opcode, len, &args, self.literal(site.arguments[3]), false);
        popped.push(Word::Reg(address.first));
        Ok(popped)
    }

    /// The resource is the offset plus bits 16 to 21 of M0. Before gfx9 an interrupted operation must be repeated.
    fn global_wave_sync(&mut self, site: &Site) -> Result<Words> {
        let (opcode, mut words) = (self.offered(site, &[site.name])?, self.all_words(site.arguments));
        let b = &mut *self.b;
        let resource = b.scalar_words(words.pop().as_slice())[0];
        let offset = resource.known().filter(|&number| number <= 0xffff).unwrap_or(0);
        let base = b.sub(resource, offset);
        let base = b.shl(base, 16);
        // Where tuples are aligned, so is this one register.
        let data =
            words.first().map(|&word| Arg::read(b.copied(&[word, Word::Undef], Bank::Vector).first.run(1)));
        let again = (!b.target.replays_gws()).then(|| (b.new_label(), b.block().depth));
        if let Some((again, depth)) = again {
            b.run_into(again, depth);
            b.set_register(MEMORY_VIOLATION, Word::ZERO);
        }
        b.set_m0(base);
        b.shared(opcode, 0, data.as_slice(), offset, true);
        b.emit(op!(s_waitcnt), &[Arg::integer(0)]);
        b.explain(Reason::new(
            ReasonKind::Wait,
            "the hardware needs a full wait right after a global wave sync",
        ));
        if let Some((again, _)) = again {
            let failed = b.kept(op!(s_getreg_b32), &[MEMORY_VIOLATION.into()]);
            let failed = b.compare(IntPredicate::Ne, &failed, &[Word::ZERO]);
            b.set_scc(failed);
            b.branch(op!(s_cbranch_scc1), again, EnumSet::all());
        }
        Ok(Words::new())
    }

    /// One access for each element, in the lanes whose bit of the mask is set. The alignment is an attribute of
    /// the pointer, and before LLVM 22 was an argument after it.
    fn masked(&mut self, site: &Site) -> Result<Words> {
        let stores = site.name.ends_with("store") || site.name.ends_with("scatter");
        let (at, is_packed) =
            (usize::from(stores), site.name.contains("expand") || site.name.contains("compress"));
        let mut arguments: SmallVec<[Value; 4]> = site.arguments.into();
        let mut align = site.attributes.get(at).and_then(|attributes| attributes.align).unwrap_or(1);
        if arguments.len() == 4 {
            align = self.literal(arguments.remove(at + 1)).max(1);
        }
        let (&[data, pointer, mask], true) = (&arguments[..], stores) else {
            let &[pointer, mask, data] = &arguments[..] else {
                return Err(site.unsupported("with these arguments"));
            };
            return self.masked_elements(site, [data, pointer, mask], align, is_packed, false);
        };
        self.masked_elements(site, [data, pointer, mask], align, is_packed, true)
    }

    fn masked_elements(
        &mut self,
        site: &Site,
        [data, pointer, mask]: [Value; 3],
        align: u32,
        is_packed: bool,
        stores: bool,
    ) -> Result<Words> {
        let types = &self.module.types;
        let (bits, count, address_space) =
            (self.scalar_bits(data.ty), types.vector_len(data.ty), types.address_space(pointer.ty));
        let is_scattered = types.vector_len(pointer.ty).is_some();
        let is_sound = count.is_some()
            && bits.is_multiple_of(8)
            && align.is_power_of_two()
            && (types.vector_len(mask.ty), self.scalar_bits(mask.ty)) == (count, 1)
            && (!is_scattered || types.vector_len(pointer.ty) == count);
        let place: fn(&[Word]) -> MemoryAddress = match address_space.filter(|_| is_sound) {
            Some(space::FLAT) => |words| MemoryAddress::Flat([words[0], words[1]]),
            Some(space::GLOBAL | space::CONSTANT) => |words| MemoryAddress::Global([words[0], words[1]]),
            Some(space::LDS) => |words| MemoryAddress::Lds(words[0]),
            Some(space::PRIVATE) => |words| MemoryAddress::Private(words[0]),
            _ => return Err(site.unsupported("on these types")),
        };
        let semantics =
            self.hints(&self.function[site.id], memories_of(address_space.unwrap_or(space::FLAT)));
        let (mut elements, mut pointers, bytes) = (self.elements(data), self.elements(pointer), bits / 8);
        for (index, (element, is_set)) in elements.iter_mut().zip(self.elements(mask)).enumerate() {
            let (b, is_set) = (&mut *self.b, is_set[0].as_bool());
            let align = if is_scattered || index == 0 { align } else { alignment_at(align, bytes.into()) };
            let at =
                Location { place: place(&pointers[if is_scattered { index } else { 0 }]), align, semantics };
            let access = |b: &mut Builder| match stores {
                true => (b.store_bytes(&at, 0, bytes, element), Words::new()).1,
                false => b.load_bytes(&at, 0, bytes, false),
            };
            match is_set {
                Bool::Const(false) => {}
                Bool::Const(true) => *element = access(b),
                _ => {
                    let region = b.begin_if(is_set, if stores { &[] } else { element });
                    let loaded = access(b);
                    *element = b.end_if(region, &loaded);
                }
            }
            if !is_scattered {
                let next = b.offset_pointer(&pointers[0], bytes.into());
                pointers[0] = if is_packed { b.select(is_set, &next, &pointers[0]) } else { next };
            }
        }
        Ok(if stores { Words::new() } else { self.join(data.ty, elements) })
    }
}

impl Builder<'_> {
    /// An instruction of LDS or GDS that has no address of the usual kind, and gives `len` words.
    fn shared(&mut self, opcode: Opcode, len: usize, operands: &[Arg], offset: u32, is_gds: bool) -> Words {
        let (result, mut modifiers) = ((len > 0).then(|| self.new_reg(Bank::Vector, len)), Modifiers::NONE);
        self.add_modifier(&mut modifiers, Modifier::Offset, offset);
        self.add_modifier(&mut modifiers, Modifier::Gds, is_gds.into());
        let args: SmallVec<[Arg; 4]> =
            result.map(Arg::write).into_iter().chain(operands.iter().copied()).collect();
        self.emit_with(opcode, &args, modifiers);
        result.map_or(smallvec![], |units| units.words())
    }
}
