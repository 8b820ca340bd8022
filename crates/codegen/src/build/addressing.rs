//! Where an access goes: the unit that serves it, and its address as that unit's operands.

use enumset::EnumSet;
use smallvec::{SmallVec, smallvec};
use wavefence_isa::{Feature, Modifier, Modifiers, Opcode, Operand, Os, RegFile, RegRange};

use super::address::{Address, ShortAddress};
use super::{Builder, Word, Words, alu, op};
use crate::code::{Arg, Bank, Op};
use crate::refusal::Refusal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryUnit {
    Flat,
    Global,
    Scratch,
    Buffer,
    /// LDS and GDS.
    Shared,
}

#[derive(Clone, Debug)]
pub enum MemoryAddress {
    Flat([Word; 2]),
    Global([Word; 2]),
    Lds(Word),
    Gds(Word),
    Private(Word),
    /// So many bytes above the address in a stack or frame pointer. `None` is the bottom of the stack.
    Stack(Option<RegRange>, u32),
    Buffer(BufferAddress),
}

/// All active lanes must agree on the resource and on the scalar offset.
#[derive(Clone, Debug)]
pub struct BufferAddress {
    pub resource: [Word; 4],
    pub index: Option<Word>,
    /// A constant that was added to it by [`Builder::advance`] goes into the instruction.
    pub offset: Word,
    pub scalar_offset: Word,
}

/// How a function reaches its private memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scratch {
    /// The descriptor for buffer instructions. Absent where scratch instructions are used.
    pub resource: Option<RegRange>,
    /// The private address of the frame, with the register that points there. An entry point has its frame at 0.
    pub frame: Option<(Word, RegRange)>,
    pub is_used: bool,
}

/// The operands that give an address, in their order.
pub struct Addressing {
    pub args: SmallVec<[Arg; 3]>,
    pub modifiers: Modifiers,
}

impl Addressing {
    fn new(args: &[Arg], offset: i64) -> Addressing {
        let mut modifiers = Modifiers::NONE;
        if offset != 0 {
            modifiers.set(Modifier::Offset, offset).expect("the offset was split to fit");
        }
        Addressing { args: args.into(), modifiers }
    }

    fn with(mut self, flag: Modifier) -> Addressing {
        self.modifiers.insert(flag);
        self
    }
}

impl Builder<'_> {
    pub fn unit_of(&self, place: &MemoryAddress) -> MemoryUnit {
        match place {
            MemoryAddress::Flat(_) => MemoryUnit::Flat,
            MemoryAddress::Global(_) if self.has(Feature::FlatGlobalInsts) => MemoryUnit::Global,
            MemoryAddress::Global(_) if self.has(Feature::FlatForGlobal) => MemoryUnit::Flat,
            // In gfx8 only the descriptor can hold a 64-bit address.
            MemoryAddress::Global(pointer)
                if !self.target.has_addr64() && !self.is_scalar(&self.address(pointer).sum) =>
            {
                MemoryUnit::Flat
            }
            MemoryAddress::Private(_) | MemoryAddress::Stack(..) if self.scratch.resource.is_none() => {
                MemoryUnit::Scratch
            }
            MemoryAddress::Global(_)
            | MemoryAddress::Private(_)
            | MemoryAddress::Stack(..)
            | MemoryAddress::Buffer(_) => MemoryUnit::Buffer,
            MemoryAddress::Lds(_) | MemoryAddress::Gds(_) => MemoryUnit::Shared,
        }
    }

    /// The operands for `offset` bytes past a place, within the same object. It also sets M0 where that is read.
    pub fn addressing(&mut self, place: &MemoryAddress, offset: i64) -> Addressing {
        match *place {
            MemoryAddress::Flat(pointer) | MemoryAddress::Global(pointer) => {
                let mut address = self.address(&pointer);
                address.offset = address.offset.wrapping_add(offset);
                match self.unit_of(place) {
                    MemoryUnit::Global => self.global_addressing(address),
                    MemoryUnit::Flat => self.flat_addressing(address, offset),
                    _ => self.address_64_addressing(address),
                }
            }
            MemoryAddress::Lds(pointer) => {
                let addressing = self.shared_addressing(pointer, offset);
                self.unbound_lds();
                addressing
            }
            MemoryAddress::Gds(pointer) => {
                let addressing = self.shared_addressing(pointer, offset);
                // The base is in the high half, and the size in the low one.
                self.set_m0(Word::Const(0xffff));
                addressing.with(Modifier::Gds)
            }
            MemoryAddress::Private(pointer) => self.private_addressing(pointer, offset),
            MemoryAddress::Stack(register, at) => self.stack_addressing(register, i64::from(at) + offset),
            MemoryAddress::Buffer(ref buffer) => self.buffer_addressing(buffer, offset),
        }
    }

    /// The same for a plain load or store of so many bytes, which on gfx1250 scales an array's index itself.
    pub fn addressing_of(&mut self, bytes: u32, place: &MemoryAddress, offset: i64) -> Addressing {
        if let MemoryAddress::Global(pointer) = place
            && let address = self.address(pointer)
            && let Some(element) = address.element.filter(|it| u32::from(it.bytes) == bytes)
            && let Some(index) = self.narrow_signed(&element.index)
            && let total = address.offset.wrapping_add(offset)
            && self.foldable(op!(global_load_dword), total) == total
        {
            let args = [self.vector(&[index]), self.scalar(&element.array)];
            return Addressing::new(&args, total).with(Modifier::ScaleOffset);
        }
        self.addressing(place, offset)
    }

    /// The part of an offset that an instruction holds. The rest is a round number, which neighbours share.
    pub fn foldable(&mut self, opcode: Opcode, offset: i64) -> i64 {
        let range =
            self.shape(opcode).and_then(|shape| shape.general.offset_range(&self.target)).unwrap_or(0..=0);
        if range.contains(&offset) { offset } else { offset.rem_euclid(range.end() + 1) }
    }

    fn sum_with(&mut self, address: &Address, offset: i64) -> Words {
        self.add_wide(&address.sum, &Word::constant(offset.into(), 2))
    }

    fn flat_addressing(&mut self, address: Address, past: i64) -> Addressing {
        if !self.has(Feature::FlatAddressSpace) {
            self.refuse(Refusal::not_on_target("flat address space"));
        }
        // The register alone picks the memory, so it must point into the object.
        let wanted = if address.in_object { address.offset } else { past };
        let folded = if self.has(Feature::FlatSegmentOffsetBug) {
            0
        } else {
            self.foldable(op!(flat_load_dword), wanted)
        };
        let folded = if folded == wanted || wanted > 0 { folded } else { 0 };
        let pointer = match address.offset.wrapping_sub(folded) {
            rest if rest == address.offset.wrapping_sub(past) => address.pointer[..].into(),
            rest => self.sum_with(&address, rest),
        };
        Addressing::new(&[self.vector(&pointer)], folded)
    }

    fn global_addressing(&mut self, address: Address) -> Addressing {
        let folded = self.foldable(op!(global_load_dword), address.offset);
        let rest = address.offset.wrapping_sub(folded);
        // gfx1250 takes the index as signed.
        let most = if self.has(Feature::Gfx1250Insts) { i32::MAX as u32 } else { u32::MAX };
        let parts = match address.index {
            _ if self.is_scalar(&address.sum) => Some((address.sum, Word::ZERO)),
            Some(index) if self.max(index) <= most => Some((address.base, index)),
            _ => None,
        };
        let args = match parts {
            Some((base, Word::ZERO)) if (0..=i32::MAX.into()).contains(&rest) => {
                [self.vector(&[Word::Const(rest as u32)]), self.scalar(&base)]
            }
            Some((base, index)) => {
                let base = self.add_wide(&base, &Word::constant(rest.into(), 2));
                [self.vector(&[index]), self.scalar(&base)]
            }
            None => {
                let pointer = self.sum_with(&address, rest);
                [self.vector(&pointer), Arg::OFF]
            }
        };
        Addressing::new(&args, folded)
    }

    /// Before gfx8, a buffer instruction can add a 64-bit address to the base in its descriptor.
    fn address_64_addressing(&mut self, address: Address) -> Addressing {
        const FORMAT: u32 = 0xf000;
        const TRANSLATED: u32 = 1 << 24;
        const UNCACHED: u32 = 2 << 27;
        let under_hsa = if self.target.has_descriptor_mtype() { TRANSLATED | UNCACHED } else { TRANSLATED };
        let flags = Word::Const(FORMAT | if self.target.os == Os::Hsa { under_hsa } else { 0 });
        let folded = self.foldable(op!(buffer_load_dword), address.offset);
        let rest = address.offset.wrapping_sub(folded);
        let (mut base, index): (Words, _) = match address.index {
            _ if self.is_scalar(&address.sum) => (self.sum_with(&address, rest), None),
            Some(index) => (
                self.add_wide(&address.base, &Word::constant(rest.into(), 2)),
                Some(smallvec![index, Word::ZERO]),
            ),
            None => (Word::constant(0, 2), Some(self.sum_with(&address, rest))),
        };
        base.extend([Word::Const(if index.is_some() { 0 } else { !0 }), flags]);
        let vector = index.as_ref().map_or(Arg::OFF, |index| self.vector(index));
        let addressing = Addressing::new(&[vector, self.scalar(&base), Arg::integer(0)], folded);
        if index.is_some() { addressing.with(Modifier::Addr64) } else { addressing }
    }

    /// A register and a constant whose sum is `past` bytes after a 32-bit pointer. With `must_be_positive`,
    /// the hardware checks the register before it adds the constant.
    fn split_short(
        &mut self,
        opcode: Opcode,
        pointer: Word,
        past: i64,
        must_be_positive: bool,
    ) -> (Word, i64) {
        let ShortAddress { base, offset, in_object } = self.short_address(pointer);
        let total = i64::from(offset) + past;
        let is_safe = total >= 0 && (!must_be_positive || in_object || self.max(base) >> 31 == 0);
        let (base, total) = if is_safe { (base, total) } else { (pointer, past) };
        match self.foldable(opcode, total) {
            folded if folded != total && base != Word::ZERO && self.foldable(opcode, past) == past => {
                (pointer, past)
            }
            folded => (self.add(base, (total - folded) as u32), folded),
        }
    }

    /// A register and an offset of 16 bits, for LDS or GDS.
    pub(super) fn shared_parts(&mut self, pointer: Word, past: i64) -> (Word, i64) {
        let checks_base = !self.target.has_usable_ds_offset() && !self.has(Feature::UnsafeDsOffsetFolding);
        self.split_short(op!(ds_read_b32), pointer, past, checks_base)
    }

    fn shared_addressing(&mut self, pointer: Word, past: i64) -> Addressing {
        let (base, folded) = self.shared_parts(pointer, past);
        Addressing::new(&[self.vector(&[base])], folded)
    }

    fn private_addressing(&mut self, pointer: Word, past: i64) -> Addressing {
        let ShortAddress { base, offset, .. } = self.short_address(pointer);
        match self.scratch.frame {
            _ if offset < 0 => {}
            Some((frame, register)) if frame == base => {
                return self.stack_addressing(Some(register), i64::from(offset) + past);
            }
            _ if base == Word::ZERO => return self.stack_addressing(None, i64::from(offset) + past),
            _ => {}
        }
        self.scratch.is_used = true;
        let opcode =
            if self.scratch.resource.is_some() { op!(buffer_load_dword) } else { op!(scratch_load_dword) };
        let (base, folded) =
            self.split_short(opcode, pointer, past, !self.target.has_signed_scratch_offsets());
        match self.scratch.resource {
            Some(resource) => {
                Addressing::new(&[self.vector(&[base]), Arg::physical(resource), Arg::integer(0)], folded)
                    .with(Modifier::Offen)
            }
            None if self.is_scalar(&[base]) => Addressing::new(&[Arg::OFF, self.scalar(&[base])], folded),
            None => Addressing::new(&[self.vector(&[base]), Arg::OFF], folded),
        }
    }

    /// This leaves SCC alone, so that a spill can stand anywhere.
    fn stack_addressing(&mut self, register: Option<RegRange>, offset: i64) -> Addressing {
        self.scratch.is_used = true;
        let opcode =
            if self.scratch.resource.is_some() { op!(buffer_load_dword) } else { op!(scratch_load_dword) };
        let folded = self.foldable(opcode, offset);
        let rest = Word::Const((offset - folded) as u32);
        match (self.scratch.resource, register) {
            (Some(resource), _) => {
                let vector = if rest.is_zero() { Arg::OFF } else { self.vector(&[rest]) };
                let args = [vector, Arg::physical(resource), register.map_or(Arg::integer(0), Arg::physical)];
                let addressing = Addressing::new(&args, folded);
                if rest.is_zero() { addressing } else { addressing.with(Modifier::Offen) }
            }
            (None, Some(register)) if rest.is_zero() => {
                Addressing::new(&[Arg::OFF, Arg::physical(register)], folded)
            }
            (None, Some(register)) => {
                let base = self.read_physical(register)[0];
                let sum = alu!(self, self.without_carry()[0], base, rest)[0];
                Addressing::new(&[self.vector(&[sum]), Arg::OFF], folded)
            }
            (None, None)
                if rest.is_zero() && (self.has(Feature::Gfx103Insts) || self.has(Feature::Gfx940Insts)) =>
            {
                Addressing::new(&[Arg::OFF, Arg::OFF], folded)
            }
            (None, None) => Addressing::new(&[Arg::OFF, self.scalar(&[rest])], folded),
        }
    }

    fn buffer_addressing(&mut self, buffer: &BufferAddress, past: i64) -> Addressing {
        let (offset, folded) = self.split_short(op!(buffer_load_dword), buffer.offset, past, false);
        let registers: Words =
            buffer.index.into_iter().chain((!offset.is_zero()).then_some(offset)).collect();
        let vector = if registers.is_empty() { Arg::OFF } else { self.vector(&registers) };
        let scalar_offset = match buffer.scalar_offset.known() {
            Some(0) if self.has(Feature::RestrictedSoffset) => Arg::Plain(Operand::NULL),
            Some(small @ 0..=64) if !self.has(Feature::RestrictedSoffset) => Arg::integer(small),
            _ => self.scalar(&[buffer.scalar_offset]),
        };
        let mut addressing = Addressing::new(&[vector, self.scalar(&buffer.resource), scalar_offset], folded);
        for (flag, is_set) in
            [(Modifier::Idxen, buffer.index.is_some()), (Modifier::Offen, !offset.is_zero())]
        {
            addressing = if is_set { addressing.with(flag) } else { addressing };
        }
        addressing
    }

    /// What some SGPRs that are never allocated hold now.
    pub fn read_physical(&mut self, range: RegRange) -> Words {
        let read = |number| {
            let unit = self.new_reg(Bank::Scalar, 1);
            let args = [Arg::write(unit), Arg::physical(RegRange::new(range.file, number, 1))];
            self.push(Op::Machine(op!(s_mov_b32)), &args, EnumSet::empty());
            Word::Reg(unit.first)
        };
        (range.first..range.end()).map(read).collect()
    }
}

pub const fn sgprs(first: u16, len: u8) -> RegRange {
    RegRange::new(RegFile::Sgpr, first, len)
}

pub const fn vgpr(number: u16) -> RegRange {
    RegRange::new(RegFile::Vgpr, number, 1)
}
