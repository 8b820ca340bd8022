//! Loads and stores of any type, in pieces that the hardware can move.

use wavefence_ir::{Access, CastOp, Inst, InstId, InstKind, TypeId, Value, ValueKind};
use wavefence_isa::{Feature, Generation, Wait};

use super::semantics::memories_of;
use super::{Selector, space};
use crate::build::{BufferPlace, Builder, Place, Word, Words};
use crate::flow::{NodeId, NodeKind};
use crate::memory_model::{Memory, Semantics, Sync};
use crate::reason::{Reason, ReasonKind};
use crate::refusal::{Refusal, Result};

/// What decides whether global memory can be read through the scalar cache, which sees no vector store.
#[derive(Default)]
pub struct ScalarReads {
    /// From here on, in layout order, global memory may have changed since the kernel began.
    first_change: Option<(NodeId, InstId)>,
    /// The node of the last scalar load from memory that a later store may write.
    unprotected: Option<NodeId>,
}

/// A pointer, with what is known of it.
pub struct Location {
    pub place: Place,
    /// In bytes.
    pub align: u32,
    pub semantics: Semantics,
}

/// The alignment at so many bytes past an aligned address.
pub fn alignment_at(align: u32, offset: u64) -> u32 {
    1 << (u64::from(align) | offset).trailing_zeros()
}

impl Builder<'_> {
    /// The bytes that one instruction can move, of so many with this alignment.
    pub fn widest(&self, place: &Place, bytes: u32, align: u32) -> u32 {
        let unaligned = |feature| self.has(feature) && self.has(Feature::UnalignedAccessMode);
        let (most, may_be_unaligned) = match place {
            Place::Lds(_) | Place::Gds(_) => {
                let most =
                    if self.since(Generation::Gfx7) && self.has(Feature::EnableDs128) { 16 } else { 8 };
                (align.clamp(4, most), unaligned(Feature::UnalignedDsAccess))
            }
            Place::Private(_) | Place::Stack(..) => {
                (self.private_element_size(), unaligned(Feature::UnalignedScratchAccess))
            }
            Place::Flat(_) => (16, unaligned(Feature::UnalignedScratchAccess)),
            Place::Global(_) | Place::Buffer(_) => (16, unaligned(Feature::UnalignedBufferAccess)),
        };
        let most = if align < 4 && !may_be_unaligned { align } else { most };
        let exists = |width| width != 12 || self.since(Generation::Gfx7);
        [16, 12, 8, 4, 2].into_iter().find(|&width| width <= bytes.min(most) && exists(width)).unwrap_or(1)
    }

    pub fn private_element_size(&self) -> u32 {
        match () {
            _ if self.scratch.resource.is_none() || self.has(Feature::MaxPrivateElementSize16) => 16,
            _ if self.has(Feature::MaxPrivateElementSize8) => 8,
            _ => 4,
        }
    }

    /// Loads so many bytes from `start` past a location. With `signed`, one byte or two are sign-extended.
    pub fn load_bytes(&mut self, from: &Location, start: u64, bytes: u32, signed: bool) -> Words {
        let (mut words, mut done) = (Words::new(), 0);
        while done < bytes {
            let offset = start + u64::from(done);
            let width = self.widest(&from.place, bytes - done, alignment_at(from.align, offset));
            let piece =
                self.load(&from.place, offset as i64, width, signed && width == bytes, &from.semantics);
            self.append_bits(&mut words, 8 * done, &piece, 8 * width);
            done += width;
        }
        words
    }

    pub fn store_bytes(&mut self, to: &Location, start: u64, bytes: u32, words: &[Word]) {
        let mut done = 0;
        while done < bytes {
            let offset = start + u64::from(done);
            let width = self.widest(&to.place, bytes - done, alignment_at(to.align, offset));
            let piece = self.bits_at(words, 8 * done, 8 * width);
            self.store(&to.place, offset as i64, width, &piece, &to.semantics);
            done += width;
        }
    }
}

impl Selector<'_, '_> {
    /// Runs `access` on the place that a pointer names. It returns `len` words, of which none is a truth value.
    pub(super) fn at_pointer(
        &mut self,
        pointer: Value,
        len: usize,
        access: impl FnOnce(&mut Builder, Place) -> Words,
    ) -> Result<Words> {
        let words = self.words(pointer);
        let place = match self.address_space(pointer) {
            space::FLAT => Place::Flat([words[0], words[1]]),
            space::LDS => Place::Lds(words[0]),
            space::GDS if !self.b.has(Feature::Gds) => return Err(Refusal::not_on_target("GDS")),
            space::GDS => Place::Gds(words[0]),
            space::PRIVATE => Place::Private(words[0]),
            space::SHORT_CONSTANT => Place::Global([words[0], self.short_constant_base()]),
            space::BUFFER => {
                let at = |b: &mut Builder, resource: &[Word]| {
                    let resource = [resource[0], resource[1], resource[2], resource[3]];
                    access(
                        b,
                        Place::Buffer(BufferPlace {
                            resource,
                            index: None,
                            offset: words[0],
                            scalar_offset: Word::ZERO,
                        }),
                    )
                };
                let is_uniform = self.b.is_scalar(&words[1..]) || self.is_uniform(self.underlying(pointer));
                return Ok(if is_uniform {
                    at(self.b, &words[1..])
                } else {
                    self.b.for_each_distinct(&words[1..], len, at)
                });
            }
            other @ (space::RESOURCE | space::STRIDED_BUFFER) => {
                return Err(Refusal::unsupported(format!(
                    "an access through a pointer in address space {other}"
                )));
            }
            _ => Place::Global([words[0], words[1]]),
        };
        Ok(access(self.b, place))
    }

    pub(super) fn address_space(&self, pointer: Value) -> u32 {
        self.module.types.address_space(pointer.ty).unwrap_or(space::FLAT)
    }

    pub(super) fn load(&mut self, id: InstId, pointer: Value, access: Access) -> Result<Words> {
        let inst = &self.function[id];
        if access.ordering.is_some() {
            return self.atomic_load(inst, pointer, access);
        }
        let semantics = self.semantics(inst, self.address_space(pointer), access)?;
        let is_scalar = self.may_load_scalar(id, pointer, access);
        let user = self.uses.only_user(id).map(|user| self.function[user].kind);
        let signed = matches!(user, Some(InstKind::Cast { op: CastOp::SExt, .. }))
            && matches!(inst.ty, TypeId::I8 | TypeId::I16);
        let mut words = Words::new();
        for (ty, offset) in self.leaves(inst.ty) {
            let (bytes, align) = (self.module.types.store_size(ty) as u32, access.align);
            let bits = if is_scalar && bytes.is_multiple_of(4) && offset.is_multiple_of(4) {
                self.load_scalar(pointer, offset, bytes as usize / 4)
            } else {
                let load = |b: &mut Builder, place| {
                    b.load_bytes(&Location { place, align, semantics }, offset, bytes, signed)
                };
                self.at_pointer(pointer, bytes.div_ceil(4) as usize, load)?
            };
            words.extend(self.of_bits(ty, &bits));
        }
        Ok(words)
    }

    pub(super) fn store(&mut self, inst: &Inst, pointer: Value, value: Value, access: Access) -> Result<()> {
        let address_space = self.writable_space(pointer)?;
        if access.ordering.is_some() {
            return self.atomic_store(inst, pointer, value, access);
        }
        let semantics = self.semantics(inst, address_space, access)?;
        let words = self.words(value);
        for (bits, offset, bytes) in self.image(value.ty, &words) {
            self.at_pointer(pointer, 0, |b, place| {
                b.store_bytes(&Location { place, align: access.align, semantics }, offset, bytes, &bits);
                Words::new()
            })?;
        }
        Ok(())
    }

    /// The bytes of each scalar or vector in a value, with their offset and their number.
    pub(super) fn image(
        &mut self,
        ty: TypeId,
        mut words: &[Word],
    ) -> smallvec::SmallVec<[(Words, u64, u32); 1]> {
        let leaves = self.leaves(ty);
        let of_leaf = |(ty, offset)| {
            let own = words.split_off(..self.len(ty)).unwrap_or_default();
            let (mut bits, count) = (self.to_bits(ty, own), self.module.types.bits(ty) as u32);
            if !count.is_multiple_of(8) {
                bits = self.b.resize(&bits, count, false, bits.len());
            }
            (bits, offset, count.div_ceil(8))
        };
        leaves.into_iter().map(of_leaf).collect()
    }

    /// The address space of a pointer that is about to be written through.
    pub(super) fn writable_space(&mut self, pointer: Value) -> Result<u32> {
        let address_space = self.address_space(pointer);
        if matches!(address_space, space::CONSTANT | space::SHORT_CONSTANT) {
            return Err(Refusal::invalid("memory in the constant address space cannot be written"));
        }
        if memories_of(address_space).contains(Memory::Global) {
            self.protect_scalar_reads();
        }
        Ok(address_space)
    }

    /// Call this before anything that writes global memory.
    pub(super) fn protect_scalar_reads(&mut self) {
        if let Some(node) = self.reads.unprotected {
            let text = "a scalar load may still be reading the memory that this store writes";
            self.b.request(
                Wait::on(self.b.target.scalar_counter(), 0),
                false,
                Reason::new(ReasonKind::Wait, text),
            );
            self.reads.unprotected = Some(node).filter(|&node| node != self.node);
        }
    }

    fn load_scalar(&mut self, pointer: Value, start: u64, len: usize) -> Words {
        let mut pointer = self.words(pointer);
        pointer.resize(2, self.short_constant_base());
        let mut words = Words::new();
        while words.len() < len {
            let count = 1 << (len - words.len()).min(16).ilog2();
            words.extend(self.b.scalar_load(&pointer, (start + 4 * words.len() as u64) as i64, count));
            self.b.mark_last(crate::code::Trait::Kept);
        }
        words
    }

    fn may_load_scalar(&mut self, id: InstId, pointer: Value, access: Access) -> bool {
        let address_space = self.address_space(pointer);
        if access.align < 4 || !self.is_uniform(pointer) {
            return false;
        }
        if matches!(address_space, space::CONSTANT | space::SHORT_CONSTANT) {
            return true;
        }
        if address_space != space::GLOBAL || access.volatile {
            return false;
        }
        let is_read_only = match self.underlying(pointer).kind {
            ValueKind::Argument(index) => {
                let attributes = self.function.parameters[index as usize].attributes;
                attributes.noalias && attributes.readonly && self.frame.is_entry()
            }
            _ => false,
        };
        if is_read_only || self.module.attachment(self.function[id].attachments, "invariant.load").is_some() {
            return true;
        }
        let is_unchanged = self.frame.is_entry() && (self.node, id) < self.first_change();
        if is_unchanged {
            self.reads.unprotected = Some(self.node);
        }
        is_unchanged
    }

    fn first_change(&mut self) -> (NodeId, InstId) {
        let (graph, function) = (self.graph, self.function);
        let change_in = |node: NodeId| {
            let NodeKind::Block(block) = graph[node].kind else { return None };
            let id = function[block].insts().find(|&id| self.may_change_global(&function[id]))?;
            Some(graph.loops_left(node, NodeId(0)).last().map_or((node, id), |header| (header, InstId(0))))
        };
        let first = self.reads.first_change.or_else(|| graph.ids().find_map(change_in));
        *self.reads.first_change.insert(first.unwrap_or((NodeId(u32::MAX), InstId(0))))
    }

    /// An acquire counts, as it may make another thread's store visible.
    fn may_change_global(&self, inst: &Inst) -> bool {
        let acquires = |ordering| Sync::new(ordering, "").is_some_and(Sync::acquires);
        let is_global = |pointer: Value| {
            self.module
                .types
                .address_space(pointer.ty)
                .is_some_and(|it| memories_of(it).contains(Memory::Global))
        };
        match inst.kind {
            InstKind::Load { access, .. } => access.ordering.is_some_and(acquires),
            InstKind::Fence { ordering, .. } => acquires(ordering),
            InstKind::Store { pointer, .. } => is_global(pointer),
            InstKind::AtomicRmw { pointer, access, .. } => {
                is_global(pointer) || access.ordering.is_some_and(acquires)
            }
            InstKind::CmpXchg { .. } => true,
            InstKind::Call(ref call) => self.call_may_write_global(call),
            _ => false,
        }
    }
}
