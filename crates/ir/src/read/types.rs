//! Types, with typed pointers made opaque and names replaced by their bodies.
//!
//! A name may be used before its body is known. It then reads as a stand-in and is noted as wanted; the wanted
//! bodies are read, and the type is read again. A `*` drops what was wanted before it, so a structure may point
//! to itself.

use std::collections::hash_map::Entry;
use std::mem;

use rustc_hash::FxHashMap;
use wavefence_text::Span;

use super::cursor::{shorten, too_deep};
use super::{Reader, Result, fail, redefinition};
use crate::lexer::{Kind, Lexer, Name, Token};
use crate::{FloatKind, Type, TypeId, limits};

const STAND_IN: TypeId = TypeId::I8;
const MOST_INTEGER_BITS: u32 = 1 << 23;
const MOST_ADDRESS_SPACES: u32 = 1 << 24;

#[derive(Default)]
pub(super) struct NamedTypes<'a> {
    definitions: FxHashMap<Name<'a>, Definition>,
    wanted: Vec<Span>,
    /// Whether the whole text has been searched for definitions.
    searched: bool,
    /// Where the pointee of the last typed pointer ends.
    pointee_end: u32,
}

#[derive(Clone, Copy)]
struct Definition {
    name: Span,
    /// Just after `type`.
    body: u32,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Unread,
    /// The types that it holds are being read.
    Open,
    Read(TypeId),
}

#[inline(always)] // Saves 3,000 calls on a kernel of 14,000 lines.
fn common_type(word: &str) -> Option<TypeId> {
    Some(match word {
        "i32" => TypeId::I32,
        "i64" => TypeId::I64,
        "float" => TypeId::FLOAT,
        "i1" => TypeId::I1,
        "i8" => TypeId::I8,
        "i16" => TypeId::I16,
        "half" => TypeId::HALF,
        "double" => TypeId::DOUBLE,
        _ => return None,
    })
}

impl<'a> Reader<'a> {
    /// A type that a value may have.
    pub(super) fn value_type(&mut self) -> Result<TypeId> {
        self.plain_type().map_or_else(|| self.any_value_type(), Ok)
    }

    fn any_value_type(&mut self) -> Result<TypeId> {
        let start = self.token.span;
        let ty = self.ty()?;
        match self.module[ty] {
            Type::Void | Type::Function { .. } | Type::Label => {
                fail(self.since(start), format!("no value has the type `{}`", self.module.types.display(ty)))
            }
            _ => Ok(ty),
        }
    }

    /// Takes a common scalar type, if nothing follows that makes a pointer or a function of it.
    fn plain_type(&mut self) -> Option<TypeId> {
        let mut lexer = self.lexer;
        let ty = match self.word() {
            "ptr" => self.module.types.pointer(lexer.plain_address_space().unwrap_or(0)),
            word => common_type(word)?,
        };
        self.token.span.end = lexer.end_of_type()?;
        self.lexer = lexer;
        self.advance();
        Some(ty)
    }

    pub(super) fn sized_type(&mut self) -> Result<TypeId> {
        if let Some(ty) = self.plain_type() {
            return Ok(ty);
        }
        let start = self.token.span;
        let ty = self.ty()?;
        if !self.module.types.is_sized(ty) {
            return fail(self.since(start), format!("`{}` has no size", self.module.types.display(ty)));
        }
        Ok(ty)
    }

    pub(super) fn ty(&mut self) -> Result<TypeId> {
        let start = self.token.span;
        self.named_types.wanted.clear();
        let ty = self.plain_type().map_or_else(|| self.type_or_stand_in(), Ok)?;
        if self.named_types.wanted.is_empty() {
            return Ok(ty);
        }
        self.read_wanted_types()?;
        self.elsewhere(self.since(start), Self::type_or_stand_in)
    }

    /// What the typed pointer written at `written` points to.
    pub(super) fn pointee(&mut self, written: Span) -> Option<Result<TypeId>> {
        let end = self.named_types.pointee_end;
        (end > written.start).then(|| self.elsewhere(Span { end, ..written }, Self::ty))
    }

    /// `%name = type ...`
    pub(super) fn type_definition(&mut self) -> Result<()> {
        let name = self.advance();
        self.expect(b'=')?;
        if self.word() != "type" {
            return self.outside_function(name);
        }
        let body = self.advance().end;
        let (key, written) = (self.name(name), self.text(name));
        let first = match self.named_types.definitions.entry(key) {
            Entry::Vacant(entry) => entry.insert(Definition { name, body, state: State::Unread }).name,
            Entry::Occupied(entry) => entry.get().name,
        };
        if first != name {
            return Err(redefinition(written, name, first));
        }
        self.type_body(name)
    }

    /// Reads the body of a named type, and records it unless it holds types that are still wanted.
    fn type_body(&mut self, name: Span) -> Result<()> {
        self.named_types.wanted.clear();
        let ty = match self.eat_word("opaque") {
            true => self.module.types.intern(Type::Opaque(self.text(name)[1..].into())),
            false => self.type_or_stand_in()?,
        };
        if self.named_types.wanted.is_empty() {
            self.set_state(name, State::Read(ty));
        }
        Ok(())
    }

    fn set_state(&mut self, name: Span, state: State) {
        self.named_types.definitions.entry(self.name(name)).and_modify(|definition| definition.state = state);
    }

    fn read_wanted_types(&mut self) -> Result<()> {
        let mut stack = mem::take(&mut self.named_types.wanted);
        let result = self.read_stacked_types(&mut stack);
        for used in stack {
            if let Some(Definition { state: State::Open, .. }) = self.definition(used) {
                self.set_state(used, State::Unread);
            }
        }
        result
    }

    fn read_stacked_types(&mut self, stack: &mut Vec<Span>) -> Result<()> {
        while let Some(&used) = stack.last() {
            let Some(definition) = self.definition(used) else {
                return fail(used, format!("the type `{}` is not defined", shorten(self.text(used))));
            };
            if let State::Read(_) = definition.state {
                stack.pop();
                continue;
            }
            self.set_state(used, State::Open);
            let body = Span { start: definition.body, end: self.module.span.end };
            self.elsewhere(body, |reader| reader.type_body(definition.name))?;
            for inner in mem::take(&mut self.named_types.wanted) {
                if let Some(Definition { state: State::Open, .. }) = self.definition(inner) {
                    return fail(inner, format!("the type `{}` contains itself", shorten(self.text(inner))));
                }
                stack.push(inner);
            }
        }
        Ok(())
    }

    fn definition(&mut self, used: Span) -> Option<Definition> {
        let key = self.name(used);
        if !self.named_types.definitions.contains_key(&key)
            && !mem::replace(&mut self.named_types.searched, true)
        {
            let mut before = [Token { kind: Kind::End, span: used, number: None }; 2];
            for token in Lexer::new(self.module.source, self.module.span).tokens() {
                if before.map(|token| token.kind) == [Kind::Local, Kind::Mark(b'=')]
                    && self.text(token.span) == "type"
                {
                    let found =
                        Definition { name: before[0].span, body: token.span.end, state: State::Unread };
                    self.named_types.definitions.entry(self.name(found.name)).or_insert(found);
                }
                before = [before[1], token];
            }
        }
        self.named_types.definitions.get(&key).copied()
    }

    fn type_or_stand_in(&mut self) -> Result<TypeId> {
        let (start, wanted) = (self.token.span, self.named_types.wanted.len());
        let mut ty = match self.token.kind {
            Kind::Word => self.word_type()?,
            Kind::Mark(b'<' | b'[' | b'{') => self.nested(Self::bracketed_type)?,
            Kind::Local => {
                let name = self.advance();
                match self.named_types.definitions.get(&self.name(name)) {
                    Some(&Definition { state: State::Read(ty), .. }) => ty,
                    _ => {
                        self.named_types.wanted.push(name);
                        STAND_IN
                    }
                }
            }
            _ => return self.expected("a type"),
        };
        loop {
            if self.at(b'(') {
                ty = self.nested(|reader| reader.function_type(ty))?;
            } else if self.at(b'*') || self.word() == "addrspace" {
                if matches!(ty, TypeId::VOID | TypeId::LABEL) || self.text(self.since(start)) == "ptr" {
                    return fail(start.to(self.token.span), "this pointer type is written `ptr`");
                }
                self.named_types.pointee_end = self.previous_end;
                self.named_types.wanted.truncate(wanted);
                let address_space = self.address_space()?.unwrap_or(0);
                self.expect(b'*')?;
                ty = self.module.types.pointer(address_space);
            } else {
                return Ok(ty);
            }
        }
    }

    fn word_type(&mut self) -> Result<TypeId> {
        let ty = match self.word() {
            "ptr" => {
                self.advance();
                let address_space = self.address_space()?.unwrap_or(0);
                return Ok(self.module.types.pointer(address_space));
            }
            word if let Some(ty) = common_type(word) => ty,
            "void" => TypeId::VOID,
            "label" => TypeId::LABEL,
            "metadata" => TypeId::METADATA,
            "token" => TypeId::TOKEN,
            "target" => {
                self.advance();
                let content: String = self.skip_parentheses()?.split_whitespace().collect();
                return Ok(self.module.types.intern(Type::Target(format!("target({content})").into())));
            }
            word @ ("x86_mmx" | "x86_amx") => self.module.types.intern(Type::Target(word.into())),
            word => {
                let bits = word.strip_prefix(['i', 'b']).and_then(|digits| digits.parse().ok());
                let of_bits =
                    |bits| if word.starts_with('i') { Type::Int { bits } } else { Type::Byte { bits } };
                let integer = bits.filter(|bits| (1..=MOST_INTEGER_BITS).contains(bits)).map(of_bits);
                match integer.or(FloatKind::from_keyword(word).map(Type::Float)) {
                    Some(ty) => self.module.types.intern(ty),
                    None => return self.expected("a type"),
                }
            }
        };
        self.advance();
        Ok(ty)
    }

    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.expect(b'(')?;
        let span = self.token.span;
        // The letters name the spaces of allocas, globals and code in amdgcn's data layout.
        let number = match self.eat_kind(Kind::String).map(|span| self.text(span)) {
            Some("\"A\"") => 5,
            Some("\"G\"") => 1,
            Some("\"P\"") => 0,
            Some(_) => MOST_ADDRESS_SPACES,
            None => self.number("an address space")?,
        };
        if number >= MOST_ADDRESS_SPACES {
            return fail(span, "an address space is a number of at most 24 bits, or \"A\", \"G\" or \"P\"");
        }
        self.expect(b')')?;
        Ok(Some(number))
    }

    fn bracketed_type(&mut self) -> Result<TypeId> {
        let start = self.advance();
        let ty = match self.text(start) {
            "{" => self.structure(false)?,
            "<" if self.eat(b'{') => {
                let ty = self.structure(true)?;
                self.expect(b'>')?;
                ty
            }
            "<" => self.vector()?,
            _ => {
                let len = self.number("a length")?;
                self.expect_word("x")?;
                let element = self.member_type()?;
                self.expect(b']')?;
                Type::Array { len, element }
            }
        };
        let ty = self.module.types.intern(ty);
        if self.module.types.depth(ty) > limits::NESTING {
            return too_deep(start);
        }
        if self.module.types.bits(ty) == u64::MAX {
            return fail(self.since(start), "this type is past the limit of 2^61 bytes");
        }
        Ok(ty)
    }

    fn structure(&mut self, packed: bool) -> Result<Type> {
        let mut fields = Vec::new();
        self.list(b'}', |reader| reader.member_type().map(|field| fields.push(field)))?;
        Ok(Type::Struct { fields: fields.into(), packed })
    }

    fn member_type(&mut self) -> Result<TypeId> {
        let start = self.token.span;
        let ty = self.type_or_stand_in()?;
        if matches!(
            self.module[ty],
            Type::Void | Type::Label | Type::Metadata | Type::Token | Type::Function { .. }
        ) {
            return fail(
                self.since(start),
                format!("an aggregate cannot hold `{}`", self.module.types.display(ty)),
            );
        }
        Ok(ty)
    }

    fn vector(&mut self) -> Result<Type> {
        let scalable = self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let span = self.token.span;
        let len = match self.number::<u64>("a length")? {
            0 => return fail(span, "a vector has at least one element"),
            len if len > limits::VECTOR_ELEMENTS.into() => {
                return fail(
                    span,
                    format!("this vector is past the limit of {} elements", limits::VECTOR_ELEMENTS),
                );
            }
            len => len as u32,
        };
        self.expect_word("x")?;
        let start = self.token.span;
        let element = self.type_or_stand_in()?;
        if !self.module[element].is_scalar() {
            return fail(
                self.since(start),
                "the elements of a vector are integers, bytes, floats or pointers",
            );
        }
        self.expect(b'>')?;
        Ok(if scalable { Type::ScalableVector { len, element } } else { Type::Vector { len, element } })
    }

    fn function_type(&mut self, result: TypeId) -> Result<TypeId> {
        let open = self.advance();
        self.check_result_type(result, open)?;
        let (mut parameters, mut variadic) = (Vec::new(), false);
        self.list(b')', |reader| {
            variadic = reader.eat_ellipsis()?;
            if !variadic {
                let start = reader.token.span;
                let ty = reader.type_or_stand_in()?;
                if matches!(reader.module[ty], Type::Void | Type::Function { .. }) {
                    return fail(reader.since(start), "a parameter cannot have this type");
                }
                parameters.push(ty);
            }
            Ok(())
        })?;
        Ok(self.module.types.intern(Type::Function { result, parameters: parameters.into(), variadic }))
    }

    pub(super) fn check_result_type(&self, ty: TypeId, span: Span) -> Result<()> {
        if matches!(self.module[ty], Type::Label | Type::Metadata | Type::Function { .. }) {
            return fail(span, format!("a function cannot return `{}`", self.module.types.display(ty)));
        }
        Ok(())
    }

    /// The `...` that ends a list of parameters.
    pub(super) fn eat_ellipsis(&mut self) -> Result<bool> {
        match self.eat_kind(Kind::Ellipsis) {
            Some(_) if !self.at(b')') => self.expected("`)`"),
            found => Ok(found.is_some()),
        }
    }
}
