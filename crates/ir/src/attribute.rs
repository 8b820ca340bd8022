//! Attributes of functions, calls and parameters.

use crate::TypeId;

/// An attribute of a function or call: `optnone`, `memory(read)` or `"target-cpu"="gfx942"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    pub name: &'a str,
    /// The text in quotes or parentheses, as written; empty if there is none.
    pub value: &'a str,
}

/// The attributes of a parameter, argument or result that bear on code generation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ParameterAttributes {
    pub inreg: bool,
    pub zeroext: bool,
    pub signext: bool,
    pub noalias: bool,
    /// `readonly` or `readnone`.
    pub readonly: bool,
    /// In bytes.
    pub align: Option<u32>,
    pub byref: Option<TypeId>,
    pub byval: Option<TypeId>,
    pub sret: Option<TypeId>,
}
