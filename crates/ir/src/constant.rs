//! Constants. Their type is that of the [`Value`] that holds them.

use crate::arena::{List, id};
use crate::{InstKind, MetadataId, Value};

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
