//! Loads and stores of any type, in pieces that the hardware can move.

use enumset::EnumSet;
use wavefence_ir::{Access, CastOp, GlobalKind, Inst, InstId, InstKind, TypeId, Value, ValueKind};
use wavefence_isa::{Feature, Os, Wait};

use super::semantics::memories_of;
use super::{Selector, space};
use crate::build::{BufferAddress, Builder, Location, MemoryAddress, Word, Words, alignment_at};
use crate::code::InstFlag;
use crate::flow::{NodeId, NodeKind};
use crate::memory_model::{Memory, Sync};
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

/// The place that a pointer names in each lane.
#[derive(Clone)]
pub struct Pointer {
    pub place: MemoryAddress,
    /// It is a buffer's, and the lanes may not agree on the resource.
    is_scattered: bool,
}

impl From<MemoryAddress> for Pointer {
    fn from(place: MemoryAddress) -> Pointer {
        Pointer { place, is_scattered: false }
    }
}

impl Builder<'_> {
    /// Runs `access` on a pointer's place. It returns `len` words, of which none is a truth value.
    pub fn through(
        &mut self,
        pointer: &Pointer,
        len: usize,
        access: impl FnOnce(&mut Builder, MemoryAddress) -> Words,
    ) -> Words {
        match pointer.place {
            MemoryAddress::Buffer(ref buffer) if pointer.is_scattered => {
                self.for_each_distinct(&buffer.resource, len, |b, words| {
                    let resource = std::array::from_fn(|index| words[index]);
                    access(b, MemoryAddress::Buffer(BufferAddress { resource, ..*buffer }))
                })
            }
            ref place => access(self, place.clone()),
        }
    }
}

impl Selector<'_, '_> {
    pub(super) fn pointer(&mut self, pointer: Value) -> Result<Pointer> {
        let words = self.words(pointer);
        let place = match self.address_space(pointer) {
            space::FLAT => MemoryAddress::Flat([words[0], words[1]]),
            space::LDS => MemoryAddress::Lds(words[0]),
            space::GDS if !self.b.has(Feature::Gds) => return Err(Refusal::not_on_target("GDS")),
            space::GDS => MemoryAddress::Gds(words[0]),
            space::PRIVATE => MemoryAddress::Private(words[0]),
            space::SHORT_CONSTANT => MemoryAddress::Global([words[0], self.short_constant_base()]),
            space::BUFFER => {
                let resource = std::array::from_fn(|index| words[1 + index]);
                let buffer =
                    BufferAddress { resource, index: None, offset: words[0], scalar_offset: Word::ZERO };
                let is_uniform = self.b.is_scalar(&resource) || self.is_uniform(self.underlying(pointer));
                return Ok(Pointer { place: MemoryAddress::Buffer(buffer), is_scattered: !is_uniform });
            }
            other @ (space::RESOURCE | space::STRIDED_BUFFER) => {
                return Err(Refusal::unsupported(format!(
                    "an access through a pointer in address space {other}"
                )));
            }
            _ => MemoryAddress::Global([words[0], words[1]]),
        };
        Ok(place.into())
    }

    /// [`Builder::through`] on a pointer of the IR.
    pub(super) fn at_pointer(
        &mut self,
        pointer: Value,
        len: usize,
        access: impl FnOnce(&mut Builder, MemoryAddress) -> Words,
    ) -> Result<Words> {
        let pointer = self.pointer(pointer)?;
        Ok(self.b.through(&pointer, len, access))
    }

    /// The memories that a pointer of this function can be to.
    pub(super) fn reachable(&self, address_space: u32) -> EnumSet<Memory> {
        let lacks_scratch = address_space == space::FLAT
            && !self.b.target.flat_scratch_is_pointer()
            && self.frame.is_entry()
            && (self.b.target.os != Os::Hsa
                || self.module.attribute(self.function.attributes, "amdgpu-no-flat-scratch-init").is_some());
        memories_of(address_space) - if lacks_scratch { Memory::Scratch.into() } else { EnumSet::empty() }
    }

    /// The alignment of the variable that a pointer is the start of, or else 1.
    pub(super) fn known_alignment(&self, pointer: Value) -> u32 {
        match (self.producer(pointer).map(|inst| inst.kind), pointer.kind()) {
            (Some(InstKind::Alloca { align, .. }), _) => align,
            (_, ValueKind::Global(id)) => match self.module[id].kind {
                GlobalKind::Variable(variable) => variable.align.unwrap_or(1),
                _ => 1,
            },
            _ => 1,
        }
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
        let user = self.uses.only_user(id).map(|user| &self.function[user].kind);
        let signed = matches!(inst.ty, TypeId::I8 | TypeId::I16)
            && matches!(user, Some(InstKind::Cast { op: CastOp::SExt, .. }));
        let mut words = Words::new();
        for (ty, offset) in self.leaves(inst.ty) {
            let (bytes, align) = (self.module.types.store_size(ty) as u32, access.align);
            let is_scalar = self.fits_scalar_unit(id, pointer, bytes, alignment_at(align, offset));
            let bits = if is_scalar && self.may_load_scalar(id, pointer, access) {
                self.load_scalar(pointer, offset, bytes, signed)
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
        let address_space = self.writable_space(pointer);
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
            let (mut bits, count) = (self.bits_of(ty, own), self.module.types.bits(ty) as u32);
            if !count.is_multiple_of(8) {
                bits = self.b.resize(&bits, count, false, bits.len());
            }
            (bits, offset, count.div_ceil(8))
        };
        leaves.into_iter().map(of_leaf).collect()
    }

    /// The address space of a pointer that is about to be written through.
    pub(super) fn writable_space(&mut self, pointer: Value) -> u32 {
        let address_space = self.address_space(pointer);
        if matches!(address_space, space::CONSTANT | space::SHORT_CONSTANT) {
            self.b.warn(
                "memory in the constant address space must not change, so a load may miss what this writes",
            );
        }
        if memories_of(address_space).contains(Memory::Global) {
            self.protect_scalar_reads();
        }
        address_space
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

    pub(super) fn load_scalar(&mut self, pointer: Value, start: u64, bytes: u32, signed: bool) -> Words {
        let mut pointer = self.words(pointer);
        pointer.resize(2, self.short_constant_base());
        if bytes <= 2 && self.b.target.has_scalar_subword_loads() {
            let word = self.b.short_scalar_load(&pointer, start as i64, bytes, signed);
            self.b.mark_last(InstFlag::SideEffects);
            return smallvec::smallvec![word];
        }
        let (len, mut words) = (bytes.div_ceil(4) as usize, Words::new());
        while words.len() < len {
            let count = match len - words.len() {
                3 if self.b.has(Feature::ScalarDwordx3Loads) => 3,
                rest => 1 << rest.min(16).ilog2(),
            };
            words.extend(self.b.scalar_load(&pointer, (start + 4 * words.len() as u64) as i64, count));
            self.b.mark_last(InstFlag::SideEffects);
        }
        words
    }

    /// Before gfx12 the scalar unit reads only whole words. It may read the rest of a word that never changes.
    fn fits_scalar_unit(&self, id: InstId, pointer: Value, bytes: u32, align: u32) -> bool {
        let is_constant = || {
            matches!(self.address_space(pointer), space::CONSTANT | space::SHORT_CONSTANT)
                || self.module.attachment(self.function[id].attachments, "invariant.load").is_some()
        };
        match bytes {
            1 | 2 if self.b.target.has_scalar_subword_loads() => align >= bytes,
            _ => align >= 4 && (bytes.is_multiple_of(4) || is_constant()),
        }
    }

    fn may_load_scalar(&mut self, id: InstId, pointer: Value, access: Access) -> bool {
        let address_space = self.address_space(pointer);
        if !self.is_uniform(pointer) {
            return false;
        }
        if matches!(address_space, space::CONSTANT | space::SHORT_CONSTANT) {
            return true;
        }
        if address_space != space::GLOBAL || access.volatile {
            return false;
        }
        let is_read_only = match self.underlying(pointer).kind() {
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
