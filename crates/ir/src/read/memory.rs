//! The instructions that touch memory. Each starts at its opcode.

use wavefence_text::Span;

use super::operations::Form;
use super::{Reader, Result, fail};
use crate::{Access, AtomicOp, InstKind, Ordering, SyncScope, Type, TypeId};

impl<'a> Reader<'a> {
    pub(super) fn load(&mut self) -> Result<(InstKind, TypeId)> {
        self.advance();
        let marks = self.marks();
        let ty = self.sized_type()?;
        let pointer = self.next_operand(Form::Instruction)?;
        Ok((InstKind::Load { pointer, access: self.load_or_store_access(ty, marks)? }, ty))
    }

    pub(super) fn store(&mut self) -> Result<InstKind> {
        self.advance();
        let marks = self.marks();
        let ty = self.sized_type()?;
        let (value, pointer) = (self.value(ty)?, self.next_operand(Form::Instruction)?);
        Ok(InstKind::Store { pointer, value, access: self.load_or_store_access(ty, marks)? })
    }

    fn marks(&mut self) -> [bool; 3] {
        [self.eat_word("atomic"), self.eat_word("volatile"), self.eat_word("elementwise")]
    }

    fn load_or_store_access(
        &mut self,
        ty: TypeId,
        [atomic, volatile, elementwise]: [bool; 3],
    ) -> Result<Access> {
        if !atomic {
            if self.word() == "syncscope" || Ordering::from_keyword(self.word()).is_some() {
                return fail(
                    self.token.span,
                    "only `load atomic` and `store atomic` have a scope and an ordering",
                );
            }
            let align = self.trailing_alignment()?.unwrap_or(self.module.types.align(ty).min(1 << 31) as u32);
            return Ok(Access { align, volatile, elementwise, ordering: None, scope: SyncScope::default() });
        }
        let start = self.token.span;
        let (scope, ordering) = self.scope_and_ordering()?;
        match self.trailing_alignment()? {
            Some(align) => Ok(Access { align, volatile, elementwise, ordering: Some(ordering), scope }),
            None => fail(self.since(start), "an atomic load or store needs an alignment, as in `, align 4`"),
        }
    }

    pub(super) fn atomic_rmw(&mut self) -> Result<InstKind> {
        self.advance();
        let (volatile, elementwise) = (self.eat_word("volatile"), self.eat_word("elementwise"));
        let op = self.keyword("an atomic operation such as `add`", AtomicOp::from_keyword)?;
        let (pointer, value) = (self.typed_value()?, self.next_operand(Form::Instruction)?);
        let (scope, ordering) = self.scope_and_ordering()?;
        let align = self.trailing_alignment()?.unwrap_or(self.atomic_alignment(value.ty));
        let element = self.module.types.scalar(value.ty);
        if elementwise && self.module.types.bits(element) == 16 {
            // A code generator may take the elements in pairs, and cannot add a type.
            self.module.types.intern(Type::Vector { len: 2, element });
        }
        Ok(InstKind::AtomicRmw {
            op,
            pointer,
            value,
            access: Access { align, volatile, elementwise, ordering: Some(ordering), scope },
        })
    }

    pub(super) fn compare_exchange(&mut self) -> Result<InstKind> {
        self.advance();
        let (weak, volatile) = (self.eat_word("weak"), self.eat_word("volatile"));
        let pointer = self.typed_value()?;
        let (expected, new) = (self.next_operand(Form::Instruction)?, self.next_operand(Form::Instruction)?);
        let (scope, ordering) = self.scope_and_ordering()?;
        let failure = self.keyword("the ordering on failure", Ordering::from_keyword)?;
        let align = self.trailing_alignment()?.unwrap_or(self.atomic_alignment(new.ty));
        let access = Access { align, volatile, elementwise: false, ordering: Some(ordering), scope };
        Ok(InstKind::CmpXchg { pointer, expected, new, access, failure, weak })
    }

    pub(super) fn fence(&mut self) -> Result<InstKind> {
        self.advance();
        self.scope_and_ordering().map(|(scope, ordering)| InstKind::Fence { ordering, scope })
    }

    pub(super) fn alloca(&mut self) -> Result<(InstKind, TypeId)> {
        self.advance();
        self.eat_word("inalloca");
        self.eat_word("swifterror");
        let allocated = self.sized_type()?;
        let (mut count, mut align, mut address_space) = (None, None, None);
        while address_space.is_none() && self.eat_operand_comma() {
            if align.is_none() && self.eat_word("align") {
                align = Some(self.alignment()?);
            } else if self.word() == "addrspace" {
                address_space = self.address_space()?;
            } else if count.is_none() && align.is_none() {
                count = Some(self.typed_value()?);
            } else {
                return self.expected("`align` or `addrspace`");
            }
        }
        let align = align.unwrap_or_else(|| self.preferred_alignment(allocated));
        Ok((
            InstKind::Alloca { allocated, count, align },
            self.module.types.pointer(address_space.unwrap_or(0)),
        ))
    }

    /// The data layout prefers 8 bytes for a structure, whatever its fields.
    fn preferred_alignment(&self, mut ty: TypeId) -> u32 {
        while let Type::Array { element, .. } = self.module[ty] {
            ty = element;
        }
        let least = if matches!(self.module[ty], Type::Struct { .. }) { 8 } else { 1 };
        self.module.types.align(ty).clamp(least, 1 << 31) as u32
    }

    pub(super) fn atomic_alignment(&self, ty: TypeId) -> u32 {
        self.module.types.store_size(ty).min(1 << 31) as u32
    }

    fn trailing_alignment(&mut self) -> Result<Option<u32>> {
        if !self.eat_operand_comma() {
            return Ok(None);
        }
        self.expect_word("align")?;
        self.alignment().map(Some)
    }

    fn scope_and_ordering(&mut self) -> Result<(SyncScope, Ordering)> {
        let span = Span { end: self.token.span.start, ..self.token.span };
        let mut scope = SyncScope { span, is_written: self.eat_word("syncscope"), implied_agent: false };
        if scope.is_written {
            self.expect(b'(')?;
            scope.span = self.string_span()?;
            self.expect(b')')?;
        }
        Ok((scope, self.keyword("an ordering such as `acquire`", Ordering::from_keyword)?))
    }
}
