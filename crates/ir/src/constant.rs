//! Constants. Their type is that of the [`Value`] that holds them.

use crate::arena::{List, id};
use crate::{InstKind, MetadataId, Module, TypeId, Value, ValueKind};

id!(
    /// Two scalar constants of one type are equal exactly when their ids are.
    ConstantId
);

#[derive(Clone, Debug)]
pub enum Constant {
    /// An integer of at most 64 bits, zero-extended.
    Int(u64),
    /// The bits of a `half`, `bfloat`, `float` or `double`, in its own format.
    Float(u64),
    /// The bits of an integer or float wider than 64 bits, low word first.
    Wide(List<u64>),
    /// The pointer whose bits are all zero.
    Null,
    Undef,
    Poison,
    /// `zeroinitializer` of a vector or aggregate, or the token `none`. For scalars it is read as `Int`,
    /// `Float`, `Wide` or `Null`.
    Zero,
    /// The elements of a vector or array, or the fields of a structure.
    Aggregate(List<Value>),
    /// An array of `i8`, written `c"..."`.
    Bytes(List<u8>),
    /// A vector with one value in every element.
    Splat(Value),
    /// An operation on constants and globals. It obeys the same rules as the instruction.
    Expression(Box<InstKind>),
    /// An argument of type `metadata`, such as the register's name for `llvm.read_register`.
    Metadata(MetadataId),
    /// A form that has no meaning on amdgcn, such as `blockaddress`, by its keyword.
    Unsupported(&'static str),
}

/// What tells one scalar constant from another of its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Int(u64),
    Float(u64),
    Wide(Box<[u64]>),
    Null,
    Undef,
    Poison,
    Zero,
}

impl Constant {
    pub(crate) fn is_scalar(&self) -> bool {
        use Constant::*;
        matches!(self, Int(_) | Float(_) | Wide(_) | Null | Undef | Poison)
    }
}

impl Module<'_> {
    pub(crate) fn is_integer_literal(&self, value: Value) -> bool {
        matches!(self[value.ty], crate::Type::Int { .. })
            && matches!(self.constant(value), Some(Constant::Int(_) | Constant::Wide(_)))
    }

    pub(crate) fn intern(&mut self, ty: TypeId, constant: Constant) -> Value {
        let scalar = match constant {
            Constant::Int(bits) => Some(Scalar::Int(bits)),
            Constant::Float(bits) => Some(Scalar::Float(bits)),
            Constant::Wide(words) => Some(Scalar::Wide(self[words].into())),
            Constant::Null => Some(Scalar::Null),
            Constant::Undef => Some(Scalar::Undef),
            Constant::Poison => Some(Scalar::Poison),
            Constant::Zero => Some(Scalar::Zero),
            _ => None,
        };
        let next = ConstantId::new(self.constants.len());
        let id = scalar.map_or(next, |scalar| *self.scalars.entry(scalar).or_insert(next));
        if id == next {
            self.constants.push(constant);
        }
        Value::new(ty, ValueKind::Constant(id))
    }

    /// A cast that changes nothing is dropped: with typed pointers, one stands around most uses of a global.
    pub(crate) fn intern_expression(&mut self, ty: TypeId, kind: InstKind) -> Value {
        match kind {
            InstKind::Cast { value, .. } if value.ty == ty => value,
            _ => self.intern(ty, Constant::Expression(kind.into())),
        }
    }
}
