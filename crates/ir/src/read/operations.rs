//! The operations that are written both as instructions and as constant expressions.

use smallvec::SmallVec;
use wavefence_text::Span;

use super::cursor::check_expansion;
use super::{Reader, Result, fail};
use crate::verify::{check_flags, result_type};
use crate::{
    BinaryOp, CastOp, Constant, Flags, FloatPredicate, InstKind, IntPredicate, List, Type, TypeId, Value,
};

#[derive(Clone, Copy)]
pub(super) enum Operator {
    Binary(BinaryOp),
    Cast(CastOp),
    FNeg,
    ICmp,
    FCmp,
    Select,
    GetElementPtr,
    ExtractElement,
    InsertElement,
    ShuffleVector,
    ExtractValue,
    InsertValue,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Instruction,
    /// The operands stand in parentheses, and each has its type.
    Constant,
}

impl Operator {
    pub fn from_keyword(word: &str) -> Option<Operator> {
        Some(match word {
            "getelementptr" => Operator::GetElementPtr,
            "fneg" => Operator::FNeg,
            "icmp" => Operator::ICmp,
            "fcmp" => Operator::FCmp,
            "select" => Operator::Select,
            "extractelement" => Operator::ExtractElement,
            "insertelement" => Operator::InsertElement,
            "shufflevector" => Operator::ShuffleVector,
            "extractvalue" => Operator::ExtractValue,
            "insertvalue" => Operator::InsertValue,
            _ => {
                let binary = BinaryOp::from_keyword(word).map(Operator::Binary);
                return binary.or_else(|| CastOp::from_keyword(word).map(Operator::Cast));
            }
        })
    }
}

impl<'a> Reader<'a> {
    /// A constant expression and its type, if one starts here.
    pub(super) fn constant_expression(&mut self) -> Result<Option<(InstKind, TypeId)>> {
        let start = self.token.span;
        let Some(operation) = self.eat_keyword(Operator::from_keyword) else { return Ok(None) };
        let flags = self.flags();
        let (kind, written) = self.operation(operation, Form::Constant)?;
        self.expect(b')')?;
        Ok(Some((kind, self.checked_type(&kind, written, flags, start)?)))
    }

    /// Verifies the operation that was read since `start`, and gives the type of its result.
    pub(super) fn checked_type(
        &mut self,
        kind: &InstKind,
        written: TypeId,
        flags: Flags,
        start: Span,
    ) -> Result<TypeId> {
        result_type(&mut self.module, kind, written)
            .and_then(|ty| check_flags(&self.module.types, kind, ty, flags).map(|()| ty))
            .or_else(|message| fail(self.since(start), message))
    }

    pub(super) fn flags(&mut self) -> Flags {
        self.flags_among(Flags::from_keyword)
    }

    pub(super) fn flags_among(&mut self, lookup: impl Fn(&str) -> Option<Flags>) -> Flags {
        let mut flags = Flags::NONE;
        while let Some(flag) = self.eat_keyword(&lookup) {
            flags = flags | flag;
        }
        flags
    }

    /// What follows the flags. Gives the type of the result too, where the text has it.
    pub(super) fn operation(&mut self, operation: Operator, form: Form) -> Result<(InstKind, TypeId)> {
        let mut written = TypeId::VOID;
        let kind = match operation {
            Operator::Binary(op) => {
                let (left, right) = self.pair(form)?;
                InstKind::Binary { op, left, right }
            }
            Operator::ICmp => {
                let predicate = self.keyword("a predicate such as `eq`", IntPredicate::from_keyword)?;
                let (left, right) = self.pair(form)?;
                InstKind::ICmp { predicate, left, right }
            }
            Operator::FCmp => {
                let predicate = self.keyword("a predicate such as `oeq`", FloatPredicate::from_keyword)?;
                let (left, right) = self.pair(form)?;
                InstKind::FCmp { predicate, left, right }
            }
            Operator::Cast(op) => {
                let value = self.first_operand(form)?;
                self.expect_word("to")?;
                written = self.value_type()?;
                InstKind::Cast { op, value }
            }
            Operator::FNeg => InstKind::FNeg { value: self.first_operand(form)? },
            Operator::Select => InstKind::Select {
                condition: self.first_operand(form)?,
                if_true: self.next_operand(form)?,
                if_false: self.next_operand(form)?,
            },
            Operator::GetElementPtr => self.element_pointer(form)?,
            Operator::ExtractElement => InstKind::ExtractElement {
                vector: self.first_operand(form)?,
                index: self.next_operand(form)?,
            },
            Operator::InsertElement => InstKind::InsertElement {
                vector: self.first_operand(form)?,
                element: self.next_operand(form)?,
                index: self.next_operand(form)?,
            },
            Operator::ShuffleVector => InstKind::ShuffleVector {
                left: self.first_operand(form)?,
                right: self.next_operand(form)?,
                mask: self.shuffle_mask()?,
            },
            Operator::ExtractValue => InstKind::ExtractValue {
                aggregate: self.first_operand(form)?,
                indices: self.member_indices()?,
            },
            Operator::InsertValue => InstKind::InsertValue {
                aggregate: self.first_operand(form)?,
                element: self.next_operand(form)?,
                indices: self.member_indices()?,
            },
        };
        Ok((kind, written))
    }

    fn operand(&mut self, form: Form) -> Result<Value> {
        match form {
            Form::Instruction => self.typed_value(),
            Form::Constant => self.typed_constant(),
        }
    }

    fn first_operand(&mut self, form: Form) -> Result<Value> {
        if form == Form::Constant {
            self.expect(b'(')?;
        }
        self.operand(form)
    }

    pub(super) fn next_operand(&mut self, form: Form) -> Result<Value> {
        self.expect(b',')?;
        self.operand(form)
    }

    fn pair(&mut self, form: Form) -> Result<(Value, Value)> {
        let left = self.first_operand(form)?;
        self.expect(b',')?;
        Ok((left, if form == Form::Constant { self.typed_constant()? } else { self.value(left.ty)? }))
    }

    fn element_pointer(&mut self, form: Form) -> Result<InstKind> {
        if form == Form::Constant {
            if self.eat_word("inrange") {
                self.skip_parentheses()?;
            }
            self.expect(b'(')?;
        }
        let source = self.ty()?;
        let base = self.next_operand(form)?;
        let mut indices = SmallVec::<[Value; 4]>::new();
        while self.eat_operand_comma() {
            self.eat_word("inrange");
            indices.push(self.operand(form)?);
        }
        Ok(InstKind::GetElementPtr {
            source,
            base,
            indices: List::append(&mut self.module.pools.values, indices),
        })
    }

    fn member_indices(&mut self) -> Result<List<u32>> {
        let start = self.module.pools.indices.len();
        self.expect(b',')?;
        loop {
            let index = self.number("an index")?;
            self.module.pools.indices.push(index);
            if !self.eat_operand_comma() {
                return Ok(List::since(start, &self.module.pools.indices));
            }
        }
    }

    fn shuffle_mask(&mut self) -> Result<List<Option<u32>>> {
        self.expect(b',')?;
        let start = self.token.span;
        let mask = self.typed_constant()?;
        let (span, module) = (self.since(start), &self.module);
        check_expansion(module.pools.masks.len(), "shuffle masks", span)?;
        let lane = |value| match module.constant(value)? {
            &Constant::Int(index) => Some(Some(index as u32)),
            Constant::Zero => Some(Some(0)),
            Constant::Undef | Constant::Poison => Some(None),
            _ => None,
        };
        let lanes: Option<Vec<_>> = match module[mask.ty] {
            Type::Vector { len, element: TypeId::I32 }
            | Type::ScalableVector { len, element: TypeId::I32 } => match module.constant(mask) {
                Some(&Constant::Aggregate(members)) => module[members].iter().copied().map(lane).collect(),
                Some(&Constant::Splat(member)) => lane(member).map(|index| vec![index; len as usize]),
                _ => lane(mask).map(|index| vec![index; len as usize]),
            },
            _ => None,
        };
        let Some(lanes) = lanes else { return fail(span, "a shuffle's mask is a vector of `i32` literals") };
        Ok(List::append(&mut self.module.pools.masks, lanes))
    }
}
