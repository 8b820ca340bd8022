//! Names for places in code and data, and the operands that are computed from them.

use wavefence_isa::Operand;

use crate::InstId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelId(pub u32);

impl LabelId {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// As the target of a branch. Anywhere else a label stands in a [`Reference`].
    pub fn operand(self) -> Operand {
        Operand::Label(self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// Named, but not defined in this text.
    Undefined,
    /// Before this instruction, which may be one past the last.
    Code(InstId),
    /// In [`Program::data`](crate::Program::data).
    Data { section: u32, offset: u32 },
    /// LDS that the linker places: `.amdgpu_lds`.
    Lds { size: u32, alignment: u32 },
}

/// A literal that depends on an address: what an [`Operand::Text`] stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    /// `table@rel32@lo+4`
    Symbol { label: LabelId, relocation: Relocation, addend: i64 },
    /// `(.LBB0_2-.Lpost_getpc0)&4294967295`
    Distance { to: LabelId, from: LabelId, addend: i64, part: Part },
    /// Any other expression with no value in this text, as it was written.
    Other(Box<str>),
}

/// Which bits of a 64-bit value are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Whole,
    Low,
    High,
}

/// Relative ones count from the address of the literal itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relocation {
    /// A label with no suffix, which the assembler takes as relative.
    Plain,
    Relative(Part),
    Absolute(Part),
    /// The distance to the symbol's entry in the global offset table.
    GotRelative(Part),
}

const SUFFIXES: [(&str, Relocation); 11] = [
    ("", Relocation::Plain),
    ("@rel32@lo", Relocation::Relative(Part::Low)),
    ("@rel32@hi", Relocation::Relative(Part::High)),
    ("@rel64", Relocation::Relative(Part::Whole)),
    ("@abs32@lo", Relocation::Absolute(Part::Low)),
    ("@abs32@hi", Relocation::Absolute(Part::High)),
    ("@abs64", Relocation::Absolute(Part::Whole)),
    ("@gotpcrel32@lo", Relocation::GotRelative(Part::Low)),
    ("@gotpcrel32@hi", Relocation::GotRelative(Part::High)),
    ("@gotpcrel", Relocation::GotRelative(Part::Whole)),
    ("@rel32", Relocation::Relative(Part::Low)),
];

impl Relocation {
    /// Takes what follows the symbol's name, in any case: `@rel32@lo`.
    pub fn named(suffix: &str) -> Option<Relocation> {
        SUFFIXES.iter().find_map(|&(own, relocation)| own.eq_ignore_ascii_case(suffix).then_some(relocation))
    }

    pub fn suffix(self) -> &'static str {
        SUFFIXES.iter().find_map(|&(suffix, own)| (own == self).then_some(suffix)).unwrap_or("")
    }
}

impl Part {
    pub fn of(self, value: i64) -> i64 {
        match self {
            Part::Whole => value,
            Part::Low => value & 0xffff_ffff,
            Part::High => (value as u64 >> 32) as i64,
        }
    }
}

/// A section that the program can read, such as `.rodata`. Debug information and notes are not kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DataSection {
    pub name: String,
    /// The first bytes. Those from here up to `size` are zero.
    pub bytes: Vec<u8>,
    pub size: u32,
    /// Bytes that hold an address, as their offset, their count and their value. In data a
    /// [`Relocation::Plain`] is absolute.
    pub references: Vec<(u32, u8, Reference)>,
}
