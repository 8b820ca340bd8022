//! Operands: local names, globals, literals, aggregates and constant expressions.

use wavefence_text::{Diagnostic, Span};

use super::cursor::{check_expansion, shorten};
use super::{Reader, Result, fail};
use crate::lexer::{Kind, unescaped_bytes};
use crate::number::{FloatError, Integer, float_bits};
use crate::{Constant, List, Type, TypeId, Value, ValueKind, limits};

impl<'a> Reader<'a> {
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.value(ty)
    }

    pub(super) fn typed_constant(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    pub(super) fn value(&mut self, ty: TypeId) -> Result<Value> {
        match (self.token.kind, self.token.number) {
            (Kind::Local, _) if ty != TypeId::METADATA => self.local(ty),
            (Kind::Number, Some(number)) if matches!(ty, TypeId::I32 | TypeId::I64) => {
                self.advance();
                Ok(self.module.intern(ty, Constant::Int(number.into())))
            }
            _ => self.constant(ty),
        }
    }

    pub(super) fn constant(&mut self, ty: TypeId) -> Result<Value> {
        let start = self.token.span;
        let constant = match self.token.kind {
            _ if ty == TypeId::METADATA => return fail(start, "metadata can only be the argument of a call"),
            Kind::Global => return self.global_use(ty),
            Kind::Number => self.number_literal(ty)?,
            Kind::Mark(b'<' | b'[' | b'{') => self.nested(|reader| reader.aggregate(ty))?,
            Kind::Local => return fail(start, format!("`{}` is not a constant", shorten(self.text(start)))),
            _ => match (self.word(), &self.module[ty]) {
                ("true" | "false", _) if ty == TypeId::I1 => {
                    self.single(Constant::Int((self.word() == "true").into()))
                }
                ("null", Type::Pointer { .. }) => self.single(Constant::Null),
                ("none", Type::Token) => self.single(Constant::Zero),
                ("true" | "false" | "null" | "none", _) => return self.not_of_type(start, ty),
                ("undef", _) => self.single(Constant::Undef),
                ("poison", _) => self.single(Constant::Poison),
                ("zeroinitializer", _) => self.zero(ty)?,
                ("c", _) => self.bytes(ty)?,
                (word, _) if matches!(word.as_bytes(), [b'u' | b's' | b'f', b'0', b'x', ..]) => {
                    self.number_literal(ty)?
                }
                _ => {
                    let value = self.nested(|reader| reader.compound_constant(ty))?;
                    if let ValueKind::Constant(id) = value.kind()
                        && matches!(self.module[id], Constant::Expression(_) | Constant::Unsupported(_))
                    {
                        let written = self.since(start);
                        self.module.written_constants.insert(id, written);
                    }
                    return Ok(value);
                }
            },
        };
        Ok(self.module.intern(ty, constant))
    }

    fn single(&mut self, constant: Constant) -> Constant {
        self.advance();
        constant
    }

    fn not_of_type<T>(&self, span: Span, ty: TypeId) -> Result<T> {
        let (written, ty) = (shorten(self.text(span)), self.module.types.display(ty));
        fail(span, format!("`{written}` is not a constant of type `{ty}`"))
    }

    fn zero(&mut self, ty: TypeId) -> Result<Constant> {
        let span = self.advance();
        let bits = self.module.types.bits(ty);
        Ok(match self.module[ty] {
            Type::Int { .. } | Type::Byte { .. } | Type::Float(_) if bits > 64 => self
                .wide(&vec![0; bits.min(u64::from(limits::LITERAL_BITS) + 1).div_ceil(64) as usize], span)?,
            Type::Int { .. } | Type::Byte { .. } => Constant::Int(0),
            Type::Float(_) => Constant::Float(0),
            Type::Pointer { .. } => Constant::Null,
            _ => Constant::Zero,
        })
    }

    fn wide(&mut self, words: &[u64], span: Span) -> Result<Constant> {
        if words.len() > limits::LITERAL_BITS as usize / 64 {
            return fail(span, format!("this constant is past the limit of {} bits", limits::LITERAL_BITS));
        }
        check_expansion(self.module.pools.words.len(), "wide constants", span)?;
        Ok(Constant::Wide(List::append(&mut self.module.pools.words, words.iter().copied())))
    }

    fn number_literal(&mut self, ty: TypeId) -> Result<Constant> {
        let span = self.advance();
        let text = self.text(span);
        match (&self.module[ty], Integer::parse(text)) {
            (&(Type::Int { bits } | Type::Byte { bits }), Some(integer)) if bits <= 64 => {
                let mut word = [0];
                integer.write(&mut word, bits);
                Ok(Constant::Int(word[0]))
            }
            (&(Type::Int { bits } | Type::Byte { bits }), Some(integer)) => {
                let mut words = vec![0; bits.min(limits::LITERAL_BITS + 1).div_ceil(64) as usize];
                if bits <= limits::LITERAL_BITS {
                    integer.write(&mut words, bits);
                }
                self.wide(&words, span)
            }
            (Type::Float(_), Some(_)) => {
                let error =
                    Diagnostic::error(span, format!("`{}` is an integer, not a float", shorten(text)));
                Err(error.with_help("a float is written with a point, as in `1.0`").into())
            }
            (&Type::Float(kind), None) => match float_bits(text, kind) {
                Ok(bits) if kind.bits() <= 64 => Ok(Constant::Float(bits as u64)),
                Ok(bits) => self.wide(&[bits as u64, (bits >> 64) as u64], span),
                Err(FloatError::Malformed) => self.not_of_type(span, ty),
                Err(FloatError::NotOfType) => {
                    let error =
                        Diagnostic::error(span, format!("`{}` is not exactly a `{kind}`", shorten(text)));
                    let help = format!("write a decimal number, or `f0x` and {} digits", kind.bits() / 4);
                    Err(error.with_help(help).into())
                }
                Err(FloatError::OutOfRange) => {
                    fail(span, format!("`{}` is out of the range of `{kind}`", shorten(text)))
                }
            },
            _ => self.not_of_type(span, ty),
        }
    }

    fn bytes(&mut self, ty: TypeId) -> Result<Constant> {
        let start = self.advance();
        let text = self.string()?;
        let bytes = List::append(&mut self.module.pools.bytes, unescaped_bytes(text));
        let is_byte =
            |element| matches!(self.module[element], Type::Int { bits: 8 } | Type::Byte { bits: 8 });
        if !matches!(self.module[ty], Type::Array { len, element } if len == bytes.len() as u64 && is_byte(element))
        {
            let (len, ty) = (bytes.len(), self.module.types.display(ty));
            return fail(self.since(start), format!("this string is a `[{len} x i8]`, not a `{ty}`"));
        }
        Ok(Constant::Bytes(bytes))
    }

    fn aggregate(&mut self, ty: TypeId) -> Result<Constant> {
        let start = self.token.span;
        let (marks, len): (&[u8], u64) = match &self.module[ty] {
            &Type::Vector { len, .. } => (b"<>", len.into()),
            &Type::Array { len, .. } => (b"[]", len),
            Type::Struct { fields, packed } => (if *packed { b"<{}>" } else { b"{}" }, fields.len() as u64),
            _ => return self.not_of_type(start, ty),
        };
        let (open, close) = marks.split_at(marks.len() / 2);
        open.iter().try_for_each(|&mark| self.expect(mark))?;
        let mut members = Vec::new();
        self.list(close[0], |reader| {
            let start = reader.token.span;
            let member = reader.typed_constant()?;
            let types = &reader.module.types;
            let wanted =
                types.vector_len(ty).map(|_| types.scalar(ty)).or(types.member(ty, members.len() as u64));
            members.push(member);
            reader.check_type(member.ty, wanted.unwrap_or(member.ty), reader.since(start))
        })?;
        close[1..].iter().try_for_each(|&mark| self.expect(mark))?;
        if members.len() as u64 != len {
            let (ty, count) = (self.module.types.display(ty), members.len());
            return fail(self.since(start), format!("a `{ty}` has {len} members, and this has {count}"));
        }
        Ok(Constant::Aggregate(List::append(&mut self.module.pools.values, members)))
    }

    fn compound_constant(&mut self, ty: TypeId) -> Result<Value> {
        const FOREIGN: [&str; 4] = ["blockaddress", "ptrauth", "dso_local_equivalent", "no_cfi"];
        let start = self.token.span;
        let constant = if self.eat_word("splat") {
            self.expect(b'(')?;
            let element = self.typed_constant()?;
            self.expect(b')')?;
            if self.module.types.vector_len(ty).is_none() || self.module.types.scalar(ty) != element.ty {
                return self.not_of_type(self.since(start), ty);
            }
            Constant::Splat(element)
        } else if let Some(word) = self.eat_keyword(|word| FOREIGN.into_iter().find(|&known| known == word)) {
            if self.eat_kind(Kind::Global).is_none() {
                self.skip_parentheses()?;
            }
            Constant::Unsupported(word)
        } else {
            let Some((kind, found)) = self.constant_expression()? else { return self.expected("a value") };
            self.check_type(found, ty, self.since(start))?;
            return Ok(self.module.intern_expression(ty, kind));
        };
        Ok(self.module.intern(ty, constant))
    }

    fn global_use(&mut self, ty: TypeId) -> Result<Value> {
        let span = self.advance();
        let Type::Pointer { address_space } = self.module[ty] else {
            let (name, ty) = (shorten(self.text(span)), self.module.types.display(ty));
            return fail(span, format!("`{name}` is a pointer, not a `{ty}`"));
        };
        let global = self.global_named(span);
        self.uses.push(super::link::Use { global, address_space, span, owner: self.owner });
        Ok(Value::new(ty, ValueKind::Global(global)))
    }

    pub(super) fn check_type(&self, found: TypeId, wanted: TypeId, span: Span) -> Result<()> {
        if found == wanted {
            return Ok(());
        }
        let types = &self.module.types;
        fail(span, format!("expected a `{}`, found a `{}`", types.display(wanted), types.display(found)))
    }
}
