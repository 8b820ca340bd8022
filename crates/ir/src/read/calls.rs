//! Calls, with inline assembly and operand bundles.

use smallvec::SmallVec;
use wavefence_text::Span;

use super::{Reader, Result, fail};
use crate::lexer::{Kind, unescape, unquote};
use crate::{
    Call, Callee, Constant, Flags, InlineAsm, InlineAsmId, InstKind, List, ParameterAttributes, TailKind,
    Type, TypeId, Value, ValueKind,
};

impl<'a> Reader<'a> {
    /// From just after `call`.
    pub(super) fn call_instruction(&mut self, tail: Option<TailKind>, start: Span) -> Result<Option<Value>> {
        let flags = self.flags_before_attributes();
        let (mut call, written) = self.call_site()?;
        call.tail = tail;
        if self.intrinsic_name(&call).is_some_and(|name| name.starts_with("llvm.dbg."))
            && written == TypeId::VOID
        {
            return Ok(None);
        }
        let ty = self.checked_type(&InstKind::Call(call), written, flags, start)?;
        match self.upgrade(&mut call, ty, start)? {
            Some(result) => Ok(Some(result)),
            None => Ok(Some(self.body.push(InstKind::Call(call), ty, flags))),
        }
    }

    /// `nonnull` is an attribute of the result here.
    fn flags_before_attributes(&mut self) -> Flags {
        self.flags_among(|word| Flags::from_keyword(word).filter(|&flag| flag != Flags::NONNULL))
    }

    pub(super) fn intrinsic_name(&self, call: &Call) -> Option<&str> {
        let (global, _) = call.callee.global()?;
        Some(&*self.module[global].name).filter(|name| name.starts_with("llvm."))
    }

    /// From the calling convention to the operand bundles. Gives the type of the result too.
    pub(super) fn call_site(&mut self) -> Result<(Call, TypeId)> {
        let calling_convention = self.calling_convention()?;
        self.parameter_attributes(self.token.span)?;
        let address_space = self.address_space()?.unwrap_or(0);
        let start = self.token.span;
        let written = self.ty()?;
        let callee = self.callee(address_space)?;
        let (mut arguments, mut attributes) = (SmallVec::<[Value; 8]>::new(), SmallVec::<[_; 8]>::new());
        self.expect(b'(')?;
        self.list(b')', |reader| {
            if !reader.eat_ellipsis()? {
                let (argument, its_attributes) = reader.argument()?;
                arguments.push(argument);
                attributes.push(its_attributes);
            }
            Ok(())
        })?;
        let (signature, result) = match self.module[written] {
            Type::Function { result, .. } => (written, result),
            _ => (self.signature(written, &arguments), written),
        };
        self.check_result_type(result, start)?;
        let call = Call {
            callee,
            signature,
            arguments: List::append(&mut self.module.pools.values, arguments),
            argument_attributes: List::append(&mut self.module.pools.parameter_attributes, attributes),
            attributes: self.function_attributes()?,
            calling_convention,
            tail: None,
        };
        if self.eat(b'[') {
            self.list(b']', Self::operand_bundle)?;
        }
        Ok((call, result))
    }

    pub(super) fn signature(&mut self, result: TypeId, arguments: &[Value]) -> TypeId {
        let parameters = arguments.iter().map(|argument| argument.ty).collect();
        self.module.types.intern(Type::Function { result, parameters, variadic: false })
    }

    fn callee(&mut self, address_space: u32) -> Result<Callee> {
        let (ty, span) = (self.module.types.pointer(address_space), self.token.span);
        if self.eat_word("asm") {
            return self.inline_asm().map(Callee::Asm);
        }
        // An intrinsic needs no declaration, so its call is not a use that must be met.
        if self.token.kind == Kind::Global && unquote(&self.text(span)[1..]).starts_with("llvm.") {
            self.advance();
            return Ok(Callee::Value(Value::new(ty, ValueKind::Global(self.global_named(span)))));
        }
        self.value(ty).map(Callee::Value)
    }

    fn inline_asm(&mut self) -> Result<InlineAsmId> {
        let side_effects = self.eat_word("sideeffect");
        for word in ["alignstack", "inteldialect", "unwind"] {
            self.eat_word(word);
        }
        let span = self.string_span()?;
        self.expect(b',')?;
        let (template, constraints) = (unescape(self.text(span)).into(), unescape(self.string()?).into());
        self.module.inline_asm.push(InlineAsm { template, span, constraints, side_effects });
        Ok(InlineAsmId::new(self.module.inline_asm.len() - 1))
    }

    fn argument(&mut self) -> Result<(Value, ParameterAttributes)> {
        let start = self.token.span;
        let ty = self.value_type()?;
        if ty == TypeId::METADATA {
            let node = self.metadata()?;
            return Ok((self.module.intern(ty, Constant::Metadata(node)), ParameterAttributes::default()));
        }
        let attributes = self.parameter_attributes(self.since(start))?;
        if let Err(message) = crate::verify::check_attributes(&self.module.types, ty, &attributes) {
            return fail(self.since(start), message);
        }
        Ok((self.value(ty)?, attributes))
    }

    fn operand_bundle(&mut self) -> Result<()> {
        self.string()?;
        self.expect(b'(')?;
        self.list(b')', |reader| reader.argument().map(drop))
    }
}
