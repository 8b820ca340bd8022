//! A function's own arguments and result, and how any value is passed in registers.

use smallvec::{SmallVec, smallvec};
use wavefence_ir::{ParameterAttributes, Type, TypeId, Value};
use wavefence_isa::RegRange;
use wavefence_machine::FunctionKind;

use super::value::Elements;
use super::{Selector, space};
use crate::abi::{Assigner, Home, Input, KernelArguments, PixelInputs, RETURN_ADDRESS};
use crate::build::{Location, MemoryAddress, Word, Words, alignment, op, sgprs, vgpr};
use crate::code::{Arg, Bank, InstFlag, Unit};
use crate::memory_model::{Memory, Semantics};
use crate::refusal::{Refusal, Result};

/// Where each `ret` leaves the result, for the one place that returns.
#[derive(Default)]
pub struct Returned {
    registers: SmallVec<[(RegRange, Unit); 2]>,
    /// A result that is too large for registers goes to the caller's stack.
    address: Option<Word>,
}

pub fn on_stack(place: MemoryAddress) -> Location {
    Location { place, align: 4, semantics: Semantics::plain(Memory::Scratch) }
}

impl Selector<'_, '_> {
    #[inline(never)] // A pass stays one function: see "How the page is built" in docs/development.md.
    pub(super) fn receive_arguments(&mut self) -> Result<()> {
        let function = self.function;
        self.b.span = function.name_span;
        if function.variadic {
            return Err(Refusal::unsupported("a function with variable arguments"));
        }
        self.check_type(function.return_type)?;
        if self.frame.is_kernel() {
            return self.load_kernel_arguments();
        }
        let mut assigner = Assigner::new(function.calling_convention, self.b.scratch.resource.is_some());
        if !self.frame.is_entry() && self.part_count(function.return_type) > assigner.result_registers() {
            self.result.address = Some(self.receive(assigner.next(false)?));
        }
        let pixel_inputs = self.pixel_inputs(&mut assigner)?;
        let mut inputs = 0..;
        for (index, parameter) in function.parameters.iter().enumerate() {
            if !parameter.attributes.inreg
                && pixel_inputs.zip(inputs.next()).is_some_and(|(all, it)| all.skips(it))
            {
                continue;
            }
            self.check_type(parameter.ty).map_err(|refusal| refusal.at(parameter.span))?;
            let (ty, attributes) = (parameter.ty, parameter.attributes);
            if let Some(copied) = attributes.byval {
                self.check_by_value(ty).map_err(|refusal| refusal.at(parameter.span))?;
                let offset = assigner.by_value(self.module, copied, attributes.align)?;
                let address = self.frame.address(self.b, offset);
                self.define_argument(index, &[address]);
                continue;
            }
            let is_read = self.uses.is_argument_read(index);
            if let Some(range) = self.pointer_home(ty, attributes, &mut assigner) {
                let words = if is_read { self.frame.given(self.b, range) } else { self.undefined(ty) };
                self.define_argument(index, &words);
                continue;
            }
            let mut parts = Words::new();
            for _ in 0..self.part_count(ty) {
                let home = assigner.next(attributes.inreg).map_err(|refusal| refusal.at(parameter.span))?;
                parts.push(if is_read { self.receive(home) } else { Word::Undef });
            }
            let words = if ty == TypeId::I32 { parts } else { self.of_parts(ty, &parts, attributes) };
            self.define_argument(index, &words);
        }
        self.frame.set_arguments(&assigner);
        Ok(())
    }

    /// A pointer in two VGPRs arrives as one register, which an access takes with no copy.
    fn pointer_home(
        &self,
        ty: TypeId,
        attributes: ParameterAttributes,
        assigner: &mut Assigner,
    ) -> Option<RegRange> {
        let is_wide = matches!(self.module[ty], Type::Pointer { address_space: space::FLAT | space::GLOBAL });
        let align = alignment(&self.b.target, Bank::Vector, 2) as u16;
        if is_wide && !attributes.inreg { assigner.next_pair(align) } else { None }
    }

    fn pixel_inputs(&mut self, assigner: &mut Assigner) -> Result<Option<PixelInputs>> {
        if self.frame.convention != wavefence_ir::CallingConvention::Pixel {
            return Ok(None);
        }
        let is_read = |index| self.uses.is_argument_read(index);
        let inputs = PixelInputs::new(self.module, self.function, self.b.target.os, is_read);
        for _ in 0..2 * u8::from(inputs.is_padded) {
            assigner.next(false)?;
        }
        self.b.comment(format!(
            "SPI_PS_INPUT_ADDR: {:#x}, SPI_PS_INPUT_ENA: {:#x}",
            inputs.addressed, inputs.enabled
        ));
        self.b.explain(crate::reason::Reason::note(
            "the driver must set these: an input that is not addressed has no VGPRs",
        ));
        Ok(Some(inputs))
    }

    pub(super) fn check_by_value(&self, pointer: TypeId) -> Result<()> {
        match self.module.types.address_space(pointer) {
            Some(space::PRIVATE) => Ok(()),
            _ => Err(Refusal::unsupported("a `byval` argument outside `addrspace(5)`")),
        }
    }

    /// A buffer pointer has its offset first in memory, and last among arguments. This gives the one order
    /// from the other.
    fn reordered(&self, ty: TypeId, words: &[Word], rotate: fn(&mut [Word], usize)) -> Words {
        let mut words = Words::from_slice(words);
        if self.module.types.address_space(ty) == Some(space::BUFFER) {
            words.chunks_mut(5).for_each(|pointer| rotate(pointer, 1));
        }
        words
    }

    fn receive(&mut self, home: Home) -> Word {
        match home {
            Home::Register(range) => self.frame.given(self.b, range)[0],
            Home::Stack(offset) => self.b.load_bytes(&on_stack(self.frame.place(offset)), 0, 4, false)[0],
        }
    }

    /// Neighbours come in one load.
    fn load_kernel_arguments(&mut self) -> Result<()> {
        let (module, function) = (self.module, self.function);
        let layout = KernelArguments::new(module, function, self.b.target.os)?;
        let read = || {
            layout
                .slots
                .iter()
                .zip(&function.parameters)
                .enumerate()
                .filter(|&(index, _)| self.uses.is_argument_read(index))
        };
        let read: SmallVec<[_; 8]> = read().collect();
        self.frame.hidden_offset = layout.hidden_offset;
        if read.is_empty() {
            return Ok(());
        }
        let mut needed = vec![false; layout.end.div_ceil(4) as usize];
        for (_, (slot, parameter)) in
            read.iter().filter(|(_, (_, parameter))| parameter.attributes.byref.is_none())
        {
            self.check_type(parameter.ty).map_err(|refusal| refusal.at(parameter.span))?;
            needed[slot.offset as usize / 4..(slot.offset + slot.size).div_ceil(4) as usize].fill(true);
        }
        let segment = self.frame.input(self.b, Input::KernelArguments)?;
        let mut words = vec![Word::Undef; needed.len()];
        let mut at = 0;
        while let Some(skipped) = needed[at..].iter().position(|&is_needed| is_needed) {
            at += skipped;
            let is_worth = |len: usize| {
                needed
                    .get(at..at + len)
                    .is_some_and(|run| 4 * run.iter().filter(|it| **it).count() >= 3 * len)
            };
            let len =
                [16, 8, 4, 2].into_iter().find(|&len| at.is_multiple_of(2) && is_worth(len)).unwrap_or(1);
            words[at..at + len].copy_from_slice(&self.b.scalar_load(&segment, 4 * at as i64, len));
            at += len;
        }
        for (index, (slot, parameter)) in read {
            let mut value = Words::new();
            if parameter.attributes.byref.is_some() {
                let pointer = self.b.offset_pointer(&segment, slot.offset.into());
                let to = module.types.address_space(parameter.ty).unwrap_or(space::CONSTANT);
                value = self.cast_pointer(&pointer, space::CONSTANT, to, true)?;
            } else {
                for (ty, offset) in self.leaves(parameter.ty) {
                    let bits = self.b.bits_at(
                        &words,
                        8 * (slot.offset + offset as u32),
                        module.types.bits(ty) as u32,
                    );
                    value.extend(self.of_bits(ty, &bits));
                }
            }
            self.define_argument(index, &value);
        }
        Ok(())
    }

    pub(super) fn set_result(&mut self, value: Option<Value>) -> Result<()> {
        let Some(value) = value else { return Ok(()) };
        let words = self.words(value);
        if let Some(address) = self.result.address {
            for (bits, offset, bytes) in self.image(value.ty, &words) {
                self.b.store_bytes(&on_stack(MemoryAddress::Private(address)), offset, bytes, &bits);
            }
            return Ok(());
        }
        let parts = self.parts_of(value.ty, &words, self.function.return_attributes);
        if self.result.registers.is_empty() {
            let mut next = [0, 0];
            for (ty, _) in self.leaves(value.ty) {
                // A shader hands on in SGPRs all that is not passed as `float` or `half`.
                let is_float = matches!(self.module.types.scalar(ty), TypeId::FLOAT | TypeId::HALF)
                    || ty == TypeId::BFLOAT;
                let is_scalar = self.frame.is_entry() && !is_float;
                for _ in 0..self.part_count(ty) {
                    let number = &mut next[usize::from(is_scalar)];
                    let home = if is_scalar { sgprs(*number, 1) } else { vgpr(*number) };
                    self.result.registers.push((home, self.b.new_reg(Bank::of(home.file), 1).first));
                    *number += 1;
                }
            }
            if next[0] > 136 || next[1] > 44 {
                return Err(Refusal::invalid("the result is past the limit of 44 SGPRs and 136 VGPRs"));
            }
        }
        let is_direct = self.graph.len() == 2;
        for ((home, unit), part) in self.result.registers.iter().zip(parts) {
            let register = self.b.code.reg_mut(*unit);
            register.live_since = (!home.file.is_vector() && !is_direct).then_some(crate::code::Label(0));
            self.b.copy(*unit, part);
        }
        Ok(())
    }

    pub(super) fn ends_program(&self) -> bool {
        self.frame.is_entry() && self.function.return_type == TypeId::VOID
    }

    /// The code of the one node that returns.
    pub(super) fn finish(&mut self) {
        if self.ends_program() {
            self.b.emit(op!(s_endpgm), &[]);
            return;
        }
        self.leave_quads();
        let mut args: SmallVec<[Arg; 4]> = smallvec![Arg::physical(RETURN_ADDRESS)];
        for &(home, unit) in &self.result.registers {
            let fixed = self.b.fixed_reg(home);
            self.b.copy(fixed.first, Word::Reg(unit));
            args.push(Arg::read(fixed));
        }
        if self.frame.kind == FunctionKind::Callable {
            self.b.emit(op!(s_setpc_b64), &args).shown = 1;
        } else {
            let comment = self.b.text("return to shader part epilog");
            self.b.push(crate::code::Op::Comment(comment), &args[1..], InstFlag::SideEffects);
        }
    }

    /// Whether each element of a scalar or vector has a register of its own, which its words do not give it.
    fn is_spread(&self, ty: TypeId) -> bool {
        self.packed_bits(ty) == Some(8)
    }

    /// How many registers a value is passed in.
    pub(super) fn part_count(&self, ty: TypeId) -> usize {
        if matches!(self.module[ty], Type::Int { .. } | Type::Pointer { .. }) {
            return self.len(ty);
        }
        let of_leaf = |(ty, _)| {
            if self.is_spread(ty) {
                self.module.types.vector_len(ty).unwrap_or(1) as usize
            } else {
                self.len(ty)
            }
        };
        self.leaves(ty).into_iter().map(of_leaf).sum()
    }

    pub(super) fn parts_of(
        &mut self,
        ty: TypeId,
        mut words: &[Word],
        attributes: ParameterAttributes,
    ) -> Words {
        let mut parts = Words::new();
        for (ty, _) in self.leaves(ty) {
            let (own, bits) = (words.split_off(..self.len(ty)).unwrap_or_default(), self.scalar_bits(ty));
            if bits >= 32 || own.is_empty() || (self.packed_bits(ty).is_some() && !self.is_spread(ty)) {
                parts.extend(self.reordered(ty, own, <[Word]>::rotate_left));
                continue;
            }
            for element in self.split(ty, own) {
                parts.push(match bits == 1 || attributes.zeroext || attributes.signext {
                    true => self.extended(&element, bits, attributes.signext, 1)[0],
                    false => element[0],
                });
            }
        }
        parts
    }

    pub(super) fn of_parts(
        &mut self,
        ty: TypeId,
        mut parts: &[Word],
        attributes: ParameterAttributes,
    ) -> Words {
        let mut words = Words::new();
        for (ty, _) in self.leaves(ty) {
            let (own, bits) =
                (parts.split_off(..self.part_count(ty)).unwrap_or_default(), self.scalar_bits(ty));
            if bits >= 32 || own.is_empty() || (self.packed_bits(ty).is_some() && !self.is_spread(ty)) {
                words.extend(self.reordered(ty, own, <[Word]>::rotate_right));
                continue;
            }
            let element = |&part: &Word| {
                let part = if attributes.zeroext { self.b.bounded(part, (1 << bits) - 1) } else { part };
                smallvec![match bits {
                    1 => self.b.bit_to_bool(part).into(),
                    _ if attributes.signext => self.b.sign_extended(part, bits),
                    _ => part,
                }]
            };
            let elements: Elements = own.iter().map(element).collect();
            words.extend(self.join(ty, elements));
        }
        words
    }
}
