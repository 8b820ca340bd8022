//! Mnemonics, and what each one is called on each target.

use std::fmt;

use enumset::EnumSet;

use crate::corrections::RENAMED_WITHOUT_ALIAS;
use crate::table::{self, Column, FORMS, OPCODES, RENAMINGS, Renaming};
use crate::{Class, Counter, Form, Processor, Target};

/// A mnemonic that some processor's assembler takes, without its encoding suffix.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Opcode(pub(crate) u16);

/// The end of a mnemonic that asks for an encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Suffix {
    #[default]
    None,
    E32,
    E64,
    Dpp,
    E64Dpp,
    Sdwa,
}

impl Suffix {
    /// Splits `v_add_f32_e64` into `v_add_f32` and its suffix.
    pub fn split(mnemonic: &str) -> (&str, Suffix) {
        let suffix = match mnemonic.as_bytes() {
            [.., b'_', b'e', b'3', b'2'] => Suffix::E32,
            [.., b'_', b'e', b'6', b'4'] => Suffix::E64,
            [.., b'_', b'e', b'6', b'4', b'_', b'd', b'p', b'p'] => Suffix::E64Dpp,
            [.., b'_', b'd', b'p', b'p'] => Suffix::Dpp,
            [.., b'_', b's', b'd', b'w', b'a'] => Suffix::Sdwa,
            _ => Suffix::None,
        };
        (&mnemonic[..mnemonic.len() - suffix.text().len()], suffix)
    }

    pub fn text(self) -> &'static str {
        match self {
            Suffix::None => "",
            Suffix::E32 => "_e32",
            Suffix::E64 => "_e64",
            Suffix::Dpp => "_dpp",
            Suffix::E64Dpp => "_e64_dpp",
            Suffix::Sdwa => "_sdwa",
        }
    }
}

impl Opcode {
    /// Takes a mnemonic in lower case and without a suffix: see [`Suffix::split`].
    pub fn named(name: &str) -> Option<Opcode> {
        let mut bucket = bucket_of(name.as_bytes());
        loop {
            let opcode = Opcode(BUCKETS[bucket].checked_sub(1)?);
            if opcode.name() == name {
                return Some(opcode);
            }
            bucket = (bucket + 1) % BUCKET_COUNT;
        }
    }

    /// For constants, where a misspelt name fails the build: `const NOP: Opcode = Opcode::known("s_nop")`.
    pub const fn known(name: &str) -> Opcode {
        let mut bucket = bucket_of(name.as_bytes());
        loop {
            assert!(BUCKETS[bucket] != 0, "no processor has this mnemonic");
            let opcode = Opcode(BUCKETS[bucket] - 1);
            if opcode.name().eq_ignore_ascii_case(name) {
                return opcode;
            }
            bucket = (bucket + 1) % BUCKET_COUNT;
        }
    }

    /// In alphabetical order.
    pub fn all() -> impl ExactSizeIterator<Item = Opcode> + Clone {
        (0..OPCODE_COUNT as u16).map(Opcode)
    }

    /// The position in [`Opcode::all`].
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    pub const fn name(self) -> &'static str {
        OPCODES[self.index()].0
    }

    /// The processors whose assembler takes this name, as their own or as an alias.
    pub fn processors(self) -> impl Iterator<Item = Processor> + Clone {
        let own = self.all_forms().map(|form| FORMS[form.index()][3]);
        let aliased = self.renamings().iter().map(|renaming| renaming[1]);
        let processors = table::processors_with(own.chain(aliased));
        Processor::all().filter(move |&processor| processors.contains(processor))
    }

    /// The target's own spelling, where its assembler takes this name.
    pub fn on(self, target: &Target) -> Option<Opcode> {
        self.alias_on(target).or_else(|| self.forms(target).next().map(|_| self))
    }

    /// Whether the hardware has it. [`Opcode::on`] also knows what an earlier assembler took by mistake.
    pub fn runs_on(self, target: &Target) -> bool {
        self.on(target).is_some_and(|own| own.forms(target).any(|form| !form.is(Class::Withdrawn)))
    }

    /// The target's spelling of the same operation, even where its assembler rejects this name.
    pub fn counterpart(self, target: &Target) -> Option<Opcode> {
        let nearest = |opcode: Opcode| opcode.other_names().find_map(|other| other.on(target));
        self.on(target).or_else(|| nearest(self)).or_else(|| self.other_names().find_map(nearest))
    }

    /// The other names that the target's assembler takes for this mnemonic.
    pub fn aliases(self, target: &Target) -> impl Iterator<Item = Opcode> {
        Opcode::all().filter(move |other| other.alias_on(target) == Some(self))
    }

    /// Its forms on the target, shortest first. An alias has none: see [`Opcode::on`].
    pub fn forms(self, target: &Target) -> impl Iterator<Item = Form> + Clone + use<> {
        let (column, first, end) = (Column::of(target), OPCODES[self.index()].1, OPCODES[self.index() + 1].1);
        let rows = FORMS[first.into()..end.into()].iter().zip(first..end);
        rows.filter(move |(row, _)| column.has(row[3])).map(|(_, form)| Form(form))
    }

    /// Every counter that some form of this mnemonic raises on the target.
    pub fn counters(self, target: &Target) -> EnumSet<Counter> {
        let forms = self.on(target).into_iter().flat_map(|opcode| opcode.forms(target));
        forms.filter_map(Form::usual_event).flat_map(|event| target.counters_for(event)).collect()
    }

    /// Its forms on every processor.
    pub fn all_forms(self) -> impl Iterator<Item = Form> + Clone {
        (OPCODES[self.index()].1..OPCODES[self.index() + 1].1).map(Form)
    }

    pub(crate) fn alias_on(self, target: &Target) -> Option<Opcode> {
        let renaming = self.renamings().iter().find(|renaming| Column::of(target).has(renaming[1]))?;
        Some(Opcode(renaming[0]))
    }

    fn renamings(self) -> &'static [Renaming] {
        &RENAMINGS[OPCODES[self.index()].2.into()..OPCODES[self.index() + 1].2.into()]
    }

    /// The names that this one stands for on some processor, and those that stand for it.
    pub fn other_names(self) -> impl Iterator<Item = Opcode> {
        let newer = self.renamings().iter().map(|renaming| Opcode(renaming[0]));
        let older = Opcode::all().filter(move |other| other.renamings().iter().any(|to| to[0] == self.0));
        let written = RENAMED_WITHOUT_ALIAS.iter().filter(move |names| names.contains(&self.name()));
        written
            .flat_map(|names| names.iter().filter_map(|name| Opcode::named(name)))
            .chain(newer)
            .chain(older)
    }
}

const OPCODE_COUNT: usize = OPCODES.len() - 1;
const BUCKET_COUNT: usize = 1 << 13;

/// An open-addressed hash table of one more than each opcode's index, filled by the compiler.
static BUCKETS: [u16; BUCKET_COUNT] = {
    let mut buckets = [0; BUCKET_COUNT];
    let mut index = 0;
    while index < OPCODE_COUNT {
        let mut bucket = bucket_of(OPCODES[index].0.as_bytes());
        while buckets[bucket] != 0 {
            bucket = (bucket + 1) % BUCKET_COUNT;
        }
        index += 1;
        buckets[bucket] = index as u16;
    }
    buckets
};

/// Hashes three words of the name, from its start, middle and end, so that no loop runs over it.
const fn bucket_of(name: &[u8]) -> usize {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let middle = name.split_at(name.len().saturating_sub(8) / 2).1;
    let hash = match (name.first_chunk(), middle.first_chunk(), name.last_chunk()) {
        (Some(start), Some(middle), Some(end)) => {
            let hash = u64::from_le_bytes(*start).wrapping_mul(ODD).rotate_left(29);
            (hash ^ u64::from_le_bytes(*middle)).wrapping_mul(ODD).rotate_left(29) ^ u64::from_le_bytes(*end)
        }
        _ => match name.last_chunk() {
            Some(end) => u32::from_le_bytes(*end) as u64,
            None => 0,
        },
    };
    (hash.wrapping_add(name.len() as u64).wrapping_mul(ODD) >> (64 - BUCKET_COUNT.ilog2())) as usize
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
