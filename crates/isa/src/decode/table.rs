//! The generated table of encodings, which `cargo xtask isa` derives from the assembler.
//!
//! It is one text for each family of processors, so that the page can fetch just one, and only when it is
//! needed. A line `= SIZE MASK FIELD...` is a [`Layout`], and the layouts are numbered from 0. Any other line is
//! a mnemonic and its rows, each as `FORM:LAYOUT:BITS`, where `FORM` counts among that mnemonic's forms and `y`
//! follows it for the second half of a dual instruction. A line `~ MNEMONIC FORM SIZE HALF MASK...` gives the fields
//! of that form's encoding that [may be unused](Table::unused_bits). Masks and bits are hexadecimal.

use std::fmt;
use std::sync::OnceLock;

use super::{Code, Part};
use crate::table::{Column, FORMS};
use crate::{Encoding, Form, Opcode, Processor, Target};

// `FAMILIES` has the name of each family and its processors, and `text_of` its table. `ELF_MACHINES` has
// each processor's `EF_AMDGPU_MACH`.
include!("../generated/encodings/families.rs");

/// One encoding of a form.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub form: Form,
    pub is_second_half: bool,
    /// In bytes, without a literal.
    pub size: u8,
    /// The bits that belong to no field.
    pub mask: u128,
    /// The instruction with a code of 0 in each field.
    pub bits: u128,
    layout: u16,
}

/// Where the parts of an instruction lie.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub size: u8,
    pub mask: u128,
    pub fields: Vec<Field>,
}

/// Written `PART=BITS`, then `/DEFAULT` if there is one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub part: Part,
    pub bits: BitField,
    /// The code of a modifier that the text leaves out.
    pub default: Option<Code>,
}

/// A number whose bits are spread over an instruction. Written `CONSTANT`, then `,AT:LENGTH:SHIFT` for each run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct BitField {
    /// The bits that the opcode implies.
    pub constant: Code,
    runs: Vec<Run>,
}

/// `length` bits of the number from bit `shift` up, which lie in the instruction from bit `at` up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Run {
    at: u8,
    length: u8,
    shift: u8,
}

pub(super) struct Table {
    /// Each is read when an instruction first needs it.
    layouts: Vec<(&'static str, OnceLock<Layout>)>,
    /// See [`Table::unused_bits`].
    operand_bits: Vec<((Encoding, u8, bool), u128)>,
}

static SOURCE: OnceLock<fn(&str) -> String> = OnceLock::new();

/// A wasm build leaves the tables out. `fetch` gives `NAME.txt` of `crates/isa/src/generated/encodings`.
pub fn set_table_source(fetch: fn(name: &str) -> String) {
    SOURCE.get_or_init(|| fetch);
}

impl BitField {
    /// Says that a bit of the number, which is higher than all before it, lies at a bit of the instruction.
    pub fn push(&mut self, bit: u8, at: u8) {
        match self.runs.last_mut() {
            Some(run) if (run.shift + run.length, run.at + run.length) == (bit, at) => run.length += 1,
            _ => self.runs.push(Run { at, length: 1, shift: bit }),
        }
    }

    pub fn get(&self, word: u128) -> Code {
        let bits = |run: &Run| ((word >> run.at) as Code & Code::MAX >> (32 - run.length)) << run.shift;
        self.runs.iter().fold(self.constant, |code, run| code | bits(run))
    }

    /// The bits of an instruction that hold a code.
    pub fn spread(&self, code: Code) -> u128 {
        let bits = |run: &Run| u128::from(code >> run.shift & Code::MAX >> (32 - run.length)) << run.at;
        self.runs.iter().fold(0, |word, run| word | bits(run))
    }

    pub fn mask(&self) -> u128 {
        self.spread(Code::MAX)
    }
}

impl Table {
    pub fn layout(&self, row: &Row) -> &Layout {
        let (text, layout) = &self.layouts[usize::from(row.layout)];
        layout.get_or_init(|| {
            let fields =
                text.split(' ').skip(2).map(|field| read_field(field).expect("the table is generated"));
            Layout { size: row.size, mask: row.mask, fields: fields.collect() }
        })
    }

    /// The bits that the hardware ignores in a row: those of whole fields that only other instructions of its
    /// encoding have.
    pub fn unused_bits(&self, row: &Row) -> u128 {
        self.optional_fields(row).filter(|field| field & !row.mask == 0).fold(0, |bits, field| bits | field)
    }

    /// The bits that some row of the same encoding may ignore.
    pub fn optional_bits(&self, row: &Row) -> u128 {
        self.optional_fields(row).fold(0, |bits, field| bits | field)
    }

    fn optional_fields(&self, row: &Row) -> impl Iterator<Item = u128> {
        // A scaled matrix multiplication is two instructions of 8 bytes.
        let (size, shifts) = if row.size == 16 { (8, &[0, 64][..]) } else { (row.size, &[0][..]) };
        let key = (row.form.encoding(), size, row.is_second_half);
        let fields = self.operand_bits.iter().filter(move |&&(known, _)| known == key);
        fields.flat_map(move |&(_, bits)| shifts.iter().map(move |shift| bits << shift))
    }
}

/// The rows whose forms the target has.
pub(super) fn read(target: &Target) -> (Table, Vec<Row>) {
    let family = FAMILIES.iter().find(|(_, members)| members.contains(&target.processor.name()));
    let name = family.map_or("", |(name, _)| name);
    let text = SOURCE.get().map_or_else(|| text_of(name), |fetch| fetch(name).leak());
    read_table(text, target).expect("the table is generated")
}

fn read_table(text: &'static str, target: &Target) -> Option<(Table, Vec<Row>)> {
    let (mut table, mut rows) = (Table { layouts: Vec::new(), operand_bits: Vec::new() }, Vec::new());
    let (mut shapes, column) = (Vec::new(), Column::of(target));
    let hex = |text| u128::from_str_radix(text, 16).ok();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let (head, rest) = line.split_once(' ')?;
        let mut words = rest.split(' ');
        if head == "=" {
            shapes.push((words.next()?.parse().ok()?, hex(words.next()?)?));
            table.layouts.push((rest, OnceLock::new()));
            continue;
        }
        if head == "~" {
            let encoding =
                Opcode::named(words.next()?)?.all_forms().nth(words.next()?.parse().ok()?)?.encoding();
            let key = (encoding, words.next()?.parse().ok()?, words.next()? == "y");
            for word in words {
                table.operand_bits.push((key, hex(word)?));
            }
            continue;
        }
        let forms = Opcode::named(head)?.all_forms();
        for word in words {
            let (form, rest) = word.split_once(':')?;
            let is_second_half = form.ends_with('y');
            let form = forms.clone().nth(form.trim_end_matches('y').parse().ok()?)?;
            if column.has(FORMS[form.index()][3]) {
                let (layout, bits) = rest.split_once(':')?;
                let layout: u16 = layout.parse().ok()?;
                let &(size, mask) = shapes.get(usize::from(layout))?;
                rows.push(Row { form, is_second_half, size, mask, bits: hex(bits)?, layout });
            }
        }
    }
    Some((table, rows))
}

fn read_field(text: &str) -> Option<Field> {
    let (part, rest) = text.split_once('=')?;
    let (bits, default) = rest.split_once('/').map_or((rest, None), |(bits, default)| (bits, Some(default)));
    let mut pieces = bits.split(',');
    let constant = pieces.next()?.parse().ok()?;
    let run = |text: &str| {
        let mut numbers = text.split(':').map(|number| number.parse().ok());
        Some(Run { at: numbers.next()??, length: numbers.next()??, shift: numbers.next()?? })
    };
    let bits = BitField { constant, runs: pieces.map(run).collect::<Option<_>>()? };
    Some(Field { part: Part::named(part)?, bits, default: default.and_then(|code| code.parse().ok()) })
}

impl Processor {
    /// The one that the low byte of an ELF header's flags names.
    pub fn with_elf_machine(machine: u8) -> Option<Processor> {
        Processor::named(ELF_MACHINES.iter().find(|&&(known, _)| known == machine)?.1)
    }
}

impl Form {
    /// Its number among the forms of its mnemonic, on all processors.
    pub fn ordinal(self) -> usize {
        self.opcode().all_forms().take_while(|&form| form != self).count()
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "= {} {:x}", self.size, self.mask)?;
        for Field { part, bits, default } in &self.fields {
            write!(f, " {part}={}", bits.constant)?;
            bits.runs.iter().try_for_each(|Run { at, length, shift }| write!(f, ",{at}:{length}:{shift}"))?;
            default.map_or(Ok(()), |code| write!(f, "/{code}"))?;
        }
        Ok(())
    }
}
