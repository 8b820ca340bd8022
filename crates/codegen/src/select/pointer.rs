//! Address arithmetic, casts between address spaces, and stack objects.

use smallvec::smallvec;
use wavefence_ir::{
    BinaryOp, BlockId, CastOp, Flags, InstKind, IntPredicate, Module, Type, TypeId, Value, pointer_bits,
};
use wavefence_isa::{Feature, Operand, SpecialSource};

use super::value::Elements;
use super::{Selector, space};
use crate::abi::{Input, ObjectVersion, STACK_POINTER};
use crate::build::{Step, Word, Words, alu, op};
use crate::code::{Arg, Bank, Op};
use crate::flow::NodeKind;
use crate::refusal::{Refusal, Result};

/// Where the hidden arguments give the apertures, on processors that have no register for them.
const PRIVATE_BASE_OFFSET: i64 = 192;
const SHARED_BASE_OFFSET: i64 = 196;
/// Before version 5 of the code object they are in the queue, that of LDS first.
const APERTURES_IN_QUEUE: i64 = 64;

/// The null pointer of LDS and of private memory, where 0 is an address like any other.
const SEGMENT_NULL: Word = Word::Const(!0);

/// What one index of `getelementptr` selects: the offset, if it is that of a field, and the type. `within` is the
/// type that the index before it selected.
fn index_step(
    module: &Module,
    source: TypeId,
    within: Option<TypeId>,
    index: Value,
) -> (Option<i64>, TypeId) {
    match within.map(|ty| (ty, &module[ty])) {
        Some((ty, Type::Struct { fields, .. })) => {
            let field = module.splat_unsigned(index).unwrap_or(0) as usize;
            (Some(module.types.field_offsets(ty)[field] as i64), fields[field])
        }
        Some((_, &(Type::Array { element, .. } | Type::Vector { element, .. }))) => (None, element),
        _ => (None, source),
    }
}

/// The elements of a vector have no padding between them.
fn stride(module: &Module, within: Option<TypeId>, element: TypeId) -> u64 {
    match within.and_then(|ty| module.types.vector_len(ty)) {
        Some(_) => module.types.store_size(element),
        None => module.types.alloc_size(element),
    }
}

/// The bytes that a `getelementptr` adds, where all its indices are constants.
pub fn constant_offset(module: &Module, source: TypeId, indices: &[Value]) -> Option<i64> {
    let mut within = None;
    indices.iter().try_fold(0i64, |offset, &index| {
        let (field_offset, element) = index_step(module, source, within, index);
        let scaled =
            module.signed(index)?.wrapping_mul(stride(module, within.replace(element), element) as i64);
        Some(offset.wrapping_add(field_offset.unwrap_or(scaled)))
    })
}

/// An index of `getelementptr` as the sum of a variable and a constant.
struct SplitIndex {
    variable: Value,
    /// Whether the variable is sign-extended.
    signed: bool,
    constant: i64,
}

impl Selector<'_, '_> {
    pub(super) fn element_pointer(
        &mut self,
        ty: TypeId,
        source: TypeId,
        base: Value,
        indices: &[Value],
        flags: Flags,
    ) -> Result<Words> {
        let (module, address_space) =
            (self.module, self.module.types.address_space(ty).unwrap_or(space::FLAT));
        // The words that the arithmetic changes.
        let moved = match address_space {
            space::BUFFER | space::STRIDED_BUFFER => 0..1,
            space::RESOURCE => {
                return Err(Refusal::invalid(
                    "a buffer resource is no address, and takes no `getelementptr`",
                ));
            }
            _ => 0..pointer_bits(address_space) as usize / 32,
        };
        let at_lane = |this: &mut Self, lane: usize| {
            let mut step = Step { in_object: flags.contains(Flags::INBOUNDS), ..Step::default() };
            let mut within = None;
            for &index in indices {
                let (field_offset, element) = index_step(module, source, within, index);
                match field_offset {
                    Some(offset) => step.offset = step.offset.wrapping_add(offset),
                    None => {
                        this.add_index(&mut step, index, lane, stride(module, within, element), moved.len())
                    }
                }
                within = Some(element);
            }
            let mut pointer = this.element_at(base, lane);
            let advanced = this.b.advance(&pointer[moved.clone()], &step);
            pointer[moved.clone()].copy_from_slice(&advanced);
            pointer
        };
        let Some(count) = module.types.vector_len(ty) else { return Ok(at_lane(self, 0)) };
        let pointers: Elements = (0..count as usize).map(|lane| at_lane(self, lane)).collect();
        Ok(self.join(ty, pointers))
    }

    /// An element of a vector, or a scalar, which stands for all.
    fn element_at(&mut self, value: Value, lane: usize) -> Words {
        match self.module.types.vector_len(value.ty) {
            Some(_) => self.elements(value).swap_remove(lane),
            None => self.words(value),
        }
    }

    fn add_index(&mut self, step: &mut Step, index: Value, lane: usize, scale: u64, len: usize) {
        let SplitIndex { variable, signed, constant } = self.split_index(index, 32 * len as u32);
        let element = self.element_at(variable, lane);
        let words = self.extended(&element, self.scalar_bits(variable.ty), signed, len);
        let known =
            Word::all_known(&words).map(|value| if len == 1 { (value as i32).into() } else { value as i64 });
        let count = constant.wrapping_add(known.unwrap_or(0));
        step.offset = step.offset.wrapping_add(count.wrapping_mul(scale as i64));
        if known.is_none() && scale != 0 {
            // Without its constant part, the index may point outside the object.
            step.in_object &= step.offset == 0 || (constant >= 0 && self.b.max(words[len - 1]) >> 31 == 0);
            step.terms.push((words, scale));
        }
    }

    fn split_index(&self, index: Value, pointer_bits: u32) -> SplitIndex {
        let (inner, signed) = match self.producer(index).map(|inst| inst.kind) {
            Some(InstKind::Cast { op: op @ (CastOp::ZExt | CastOp::SExt), value }) => {
                (value, op == CastOp::SExt)
            }
            _ => (index, true),
        };
        let sum = self.producer(inner).and_then(|inst| {
            let InstKind::Binary { op, left, right } = inst.kind else { return None };
            let constant =
                if signed { self.module.signed(right)? } else { self.module.unsigned(right)? as i64 };
            let is_exact = match op {
                BinaryOp::Add => {
                    self.scalar_bits(inner.ty) >= pointer_bits
                        || inst.flags.contains(if signed { Flags::NSW } else { Flags::NUW })
                }
                BinaryOp::Or => inst.flags.contains(Flags::DISJOINT),
                _ => false,
            };
            is_exact.then_some(SplitIndex { variable: left, signed, constant })
        });
        sum.unwrap_or(SplitIndex { variable: index, signed: true, constant: 0 })
    }

    pub(super) fn cast_address_space(
        &mut self,
        value: Value,
        ty: TypeId,
        is_not_null: bool,
    ) -> Result<Words> {
        let [from, to] = [value.ty, ty].map(|ty| self.module.types.address_space(ty).unwrap_or(space::FLAT));
        let is_object = is_not_null || self.is_object(value);
        let words = self.each(ty, [value], |this, [pointer]| {
            this.cast_pointer(&pointer, from, to, is_object).unwrap_or_else(|refusal| {
                this.b.refuse(refusal);
                this.undefined(this.module.types.scalar(ty))
            })
        });
        Ok(words)
    }

    /// Whether a pointer is the address of a variable, and so is not null.
    fn is_object(&self, pointer: Value) -> bool {
        let pointer = self.underlying(pointer);
        matches!(pointer.kind(), wavefence_ir::ValueKind::Global(_))
            || self.producer(pointer).is_some_and(|inst| matches!(inst.kind, InstKind::Alloca { .. }))
    }

    /// What a pointer was derived from by `getelementptr`.
    pub(super) fn underlying(&self, mut pointer: Value) -> Value {
        const FURTHEST: usize = 16;
        for _ in 0..FURTHEST {
            let wavefence_ir::ValueKind::Inst(id) = pointer.kind() else { break };
            let InstKind::GetElementPtr { base, .. } = self.function[id].kind else { break };
            pointer = base;
        }
        pointer
    }

    pub(super) fn cast_pointer(
        &mut self,
        pointer: &[Word],
        from: u32,
        to: u32,
        is_not_null: bool,
    ) -> Result<Words> {
        let is_global = |space| {
            matches!(space, space::FLAT | space::GLOBAL | space::CONSTANT)
                || (space > space::STRIDED_BUFFER && space != space::BARRIER)
        };
        let (cast, null, new_null): (Words, Words, Words) = match (from, to) {
            (space::FLAT, space::LDS | space::PRIVATE) => {
                let start = if self.has_global_scratch(to) {
                    self.special(SpecialSource::FlatScratchBaseLo, 1)[0]
                } else {
                    Word::ZERO
                };
                (smallvec![self.b.sub(pointer[0], start)], Word::constant(0, 2), smallvec![SEGMENT_NULL])
            }
            (space::LDS | space::PRIVATE, space::FLAT) => {
                (self.flat_pointer(pointer[0], from)?, smallvec![SEGMENT_NULL], Word::constant(0, 2))
            }
            // A flat address of a barrier has the aperture of LDS, with its lowest bit set.
            (space::BARRIER, space::FLAT) => {
                let aperture = self.aperture(space::LDS)?;
                (smallvec![pointer[0], self.b.or(aperture, 1)], smallvec![Word::ZERO], Word::constant(0, 2))
            }
            (space::FLAT, space::BARRIER) => return Ok(pointer[..1].into()),
            (space::SHORT_CONSTANT, _) if is_global(to) => {
                return Ok(smallvec![pointer[0], self.short_constant_base()]);
            }
            (_, space::SHORT_CONSTANT) if is_global(from) => return Ok(pointer[..1].into()),
            (space::RESOURCE, space::BUFFER) => {
                return Ok([Word::ZERO].iter().chain(pointer).copied().collect());
            }
            _ if is_global(from) && is_global(to) => return Ok(pointer.into()),
            _ => {
                return Err(Refusal::invalid(format!(
                    "there is no cast from address space {from} to address space {to}"
                )));
            }
        };
        if is_not_null {
            return Ok(cast);
        }
        let is_set = self.b.compare(IntPredicate::Ne, pointer, &null);
        Ok(self.b.select(is_set, &cast, &new_null))
    }

    pub(super) fn has_global_scratch(&self, address_space: u32) -> bool {
        address_space == space::PRIVATE && self.b.has(Feature::GloballyAddressableScratch)
    }

    fn flat_pointer(&mut self, pointer: Word, from: u32) -> Result<Words> {
        self.frame.needs_flat_scratch |= from == space::PRIVATE;
        if !self.has_global_scratch(from) {
            return Ok(smallvec![pointer, self.aperture(from)?]);
        }
        // The lane's number stands in the high bits, up to bit 56.
        let lane = alu!(self.b, op!(v_mbcnt_lo_u32_b32), !0, 0)[0];
        let high = self.b.shl(lane, 25 - self.b.target.wave_size().ilog2());
        let base = self.special(SpecialSource::FlatScratchBaseLo, 2);
        Ok(self.b.add_wide(&[pointer, high], &base))
    }

    /// The high word of the flat addresses of LDS or of private memory.
    pub(super) fn aperture(&mut self, address_space: u32) -> Result<Word> {
        let is_lds = address_space == space::LDS;
        if self.b.has(Feature::ApertureRegs) {
            return Ok(self
                .special(if is_lds { SpecialSource::SharedBase } else { SpecialSource::PrivateBase }, 2)[1]);
        }
        if !self.b.has(Feature::FlatAddressSpace) {
            return Err(Refusal::not_on_target("flat address space"));
        }
        if self.frame.version == ObjectVersion::V4 {
            let queue = self.frame.input(self.b, Input::Queue)?;
            return Ok(self.b.scalar_load(&queue, APERTURES_IN_QUEUE + 4 * i64::from(!is_lds), 1)[0]);
        }
        let hidden = self.frame.input(self.b, Input::HiddenArguments)?;
        Ok(self.b.scalar_load(&hidden, if is_lds { SHARED_BASE_OFFSET } else { PRIVATE_BASE_OFFSET }, 1)[0])
    }

    /// One or two words of a source that is no register of the program's own.
    pub(super) fn special(&mut self, source: SpecialSource, len: usize) -> Words {
        let result = self.b.new_reg(Bank::Scalar, len);
        let opcode = if len == 1 { op!(s_mov_b32) } else { op!(s_mov_b64) };
        self.b.push(
            Op::Machine(opcode),
            &[Arg::write(result), Arg::Plain(Operand::special(source))],
            enumset::EnumSet::empty(),
        );
        result.words()
    }

    pub(super) fn short_constant_base(&self) -> Word {
        let text = self.module.attribute(self.function.attributes, "amdgpu-32bit-address-high-bits");
        Word::Const(text.and_then(wavefence_asm::integer).unwrap_or(0) as u32)
    }

    pub(super) fn alloca(
        &mut self,
        ty: TypeId,
        allocated: TypeId,
        count: Option<Value>,
        align: u32,
    ) -> Result<Words> {
        if self.module.types.address_space(ty) != Some(space::PRIVATE) {
            return Err(Refusal::invalid("on amdgcn an `alloca` must be in `addrspace(5)`"));
        }
        let each = self.module.types.alloc_size(allocated);
        let is_at_entry = self.graph[self.node].kind == NodeKind::Block(BlockId::ENTRY);
        match count.map_or(Some(1), |count| self.module.unsigned(count)).filter(|_| is_at_entry) {
            Some(count) => Ok(smallvec![self.frame.allocate(self.b, each.saturating_mul(count), align)?]),
            None => self.grow_stack(each as u32, count, align),
        }
    }

    /// The lanes share one stack pointer, so each gets as much as the one that asks for most.
    fn grow_stack(&mut self, each: u32, count: Option<Value>, align: u32) -> Result<Words> {
        let most = match count {
            None => Word::Const(1),
            Some(count) => {
                let words = self.whole_words(count, false, 1);
                if self.is_uniform(count) {
                    self.b.scalar_words(&words)[0]
                } else {
                    self.b.greatest_in_wave(words[0])
                }
            }
        };
        let top = self.stack_top();
        let start = self.b.round_up(top, align);
        let size = self.b.mul(most, each);
        let size = self.b.round_up(size, 16);
        let end = self.b.add(start, size);
        self.set_stack_top(end);
        Ok(smallvec![start])
    }

    pub(super) fn stack_top(&mut self) -> Word {
        self.frame.needs.has_dynamic_stack = true;
        let pointer = self.b.read_physical(STACK_POINTER)[0];
        self.b.lshr(pointer, self.b.stack_shift())
    }

    pub(super) fn set_stack_top(&mut self, address: Word) {
        let address = self.b.scalar_words(&[address])[0];
        let scaled = self.b.shl(address, self.b.stack_shift());
        let source = self.b.scalar_or_constant(scaled);
        self.b.emit(op!(s_mov_b32), &[Arg::physical(STACK_POINTER), source]);
    }
}
