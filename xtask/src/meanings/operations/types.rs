//! The types at the end of a mnemonic.

use std::fmt;

/// Prints as a variant of `ValueType`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Unsigned(u8),
    Signed(u8),
    Float(u8),
    Bfloat,
}

pub const U32: Type = Type::Unsigned(32);
pub const I32: Type = Type::Signed(32);
pub const F16: Type = Type::Float(16);
pub const F32: Type = Type::Float(32);

impl Type {
    /// Reads one word of a mnemonic, such as `u24` or `bf16`.
    pub fn named(word: &str) -> Option<Type> {
        let (letter, digits) = word.split_at_checked(1)?;
        match (letter, digits.parse()) {
            _ if word == "bf16" => Some(Type::Bfloat),
            ("f", Ok(bits @ (16 | 32 | 64))) => Some(Type::Float(bits)),
            ("u" | "b", Ok(bits @ (4 | 8 | 16 | 24 | 32 | 64))) => Some(Type::Unsigned(bits)),
            ("i", Ok(bits @ (4 | 8 | 16 | 24 | 32 | 64))) => Some(Type::Signed(bits)),
            _ => None,
        }
    }

    pub fn bits(self) -> u8 {
        match self {
            Type::Unsigned(bits) | Type::Signed(bits) | Type::Float(bits) => bits,
            Type::Bfloat => 16,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::Float(_) | Type::Bfloat)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self {
            Type::Unsigned(_) => "U",
            Type::Signed(_) => "I",
            Type::Float(_) => "F",
            Type::Bfloat => "BF",
        };
        write!(f, "{prefix}{}", self.bits())
    }
}

/// A stem and one or two types: `mad_u64_u32` is `mad`, with a `u64` result and `u32` sources.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub stem: &'a str,
    pub result: Type,
    pub source: Type,
}

impl Name<'_> {
    pub fn split(name: &str) -> Option<Name<'_>> {
        let (rest, last) = name.rsplit_once('_')?;
        let source = Type::named(last)?;
        let first = rest.rsplit_once('_').and_then(|(stem, word)| Some((stem, Type::named(word)?)));
        let (stem, result) = first.unwrap_or((rest, source));
        Some(Name { stem, result, source })
    }
}
