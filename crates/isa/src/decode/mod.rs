//! Decodes machine code into the same forms, operands and modifiers that text gives.
//!
//! A [`Row`] of the generated table has a form's fixed bits, and a [`Layout`] with the bit field of each
//! [`Part`]. An instruction is the most specific row that its bits match, and whose slots take the operands
//! that the fields hold. Some assemblers leave bits set in fields that an instruction does not use. The
//! hardware ignores those, and so does a second attempt here.

mod image;
mod part;
mod table;

use std::sync::OnceLock;

pub use self::part::{Code, Part};
pub use self::table::{BitField, Field, Layout, Row, set_table_source};
use crate::{
    Class, DualHalf, Feature, Form, Modifier, Modifiers, Opcode, Operand, RegFile, RegRange, Target, select,
    select_pair,
};

/// No instruction is longer: a scaled matrix multiplication with a literal.
pub const LONGEST_INSTRUCTION: usize = 24;

/// One instruction, or one half of a dual instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statement {
    pub form: Form,
    operands: [Operand; 8],
    pub modifiers: Modifiers,
}

#[derive(Clone, Copy, Debug)]
pub struct Decoded {
    pub first: Statement,
    /// What follows the `::` of a dual instruction.
    pub second: Option<Statement>,
    /// In bytes, with any literal.
    pub size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Undecoded {
    /// The bytes end within what may be an instruction.
    Truncated,
    /// The target has no such instruction.
    Unknown,
}

/// The rows of one processor in one mode, indexed by their opcodes.
pub struct Decoder {
    target: Target,
    table: table::Table,
    /// The rows of each bucket stand together, with the most specific first.
    rows: Vec<Row>,
    /// For the top nine bits of an instruction, the bits of its first word that all their rows fix.
    opcode_masks: Vec<u32>,
    /// Each key with the index of its first row, in order. One more entry ends the last.
    buckets: Vec<(u32, u32)>,
    /// For the top nine bits, the first of their `buckets`.
    first_buckets: Vec<u32>,
    second_halves: Vec<Row>,
}

/// On gfx8 and gfx9 it has the bits of `v_mul_lo_u32`, which is the name to print.
const OLD_NAME: Opcode = Opcode::known("v_mul_lo_i32");

const FORMAT_SHIFT: u32 = 23;
const FORMATS: u32 = 1 << (32 - FORMAT_SHIFT);

impl Statement {
    pub fn new(form: Form, operands: &[Operand], modifiers: Modifiers) -> Statement {
        let mut statement = Statement { form, operands: [Operand::Off; 8], modifiers };
        statement.operands[..operands.len()].copy_from_slice(operands);
        statement
    }

    pub fn operands(&self) -> &[Operand] {
        &self.operands[..self.form.slots().len()]
    }

    pub fn operands_mut(&mut self) -> &mut [Operand] {
        &mut self.operands[..self.form.slots().len()]
    }

    pub fn half(&self) -> DualHalf<'_> {
        DualHalf { form: self.form, operands: self.operands(), modifiers: &self.modifiers }
    }

    /// Whether its text assembles to this encoding again. The assembler refuses some of what the encodings
    /// can hold, such as three SGPRs on the constant bus.
    pub fn assembles(&self, target: &Target) -> bool {
        select(self.form.opcode(), self.form.suffix(), self.operands(), &self.modifiers, target)
            .is_ok_and(|form| (form.opcode(), form.suffix()) == (self.form.opcode(), self.form.suffix()))
    }

    /// For a branch, the bytes from its end to its target.
    pub fn branch_distance(&self) -> Option<i64> {
        let words = self.operands().last().filter(|_| self.form.has_branch_target())?.as_integer()?;
        Some(4 * i64::from(words as i16))
    }

    /// Fills in what follows from several fields together. `bytes` are the instruction's, and what follows it.
    /// Returns how many more bytes that takes.
    pub fn complete(&mut self, bytes: &[u8], target: &Target) -> Result<usize, Undecoded> {
        if self.form.is(Class::Image) {
            return image::complete(self, bytes, target);
        }
        // Each register of a compressed export holds two channels.
        if self.modifiers.has(Modifier::Compr) {
            let [low, high] = [4, 5].map(|at| RegRange::new(RegFile::Vgpr, bytes[at].into(), 1).into());
            for (operand, source) in self.operands[1..5].iter_mut().zip([low, low, high, high]) {
                *operand = if *operand == Operand::Off { Operand::Off } else { source };
            }
        }
        Ok(0)
    }
}

impl Decoder {
    /// Built when it is first asked for.
    pub fn of(target: &Target) -> &'static Decoder {
        static DECODERS: [[OnceLock<Decoder>; 4]; 64] = [const { [const { OnceLock::new() }; 4] }; 64];
        let mode = usize::from(target.wave_size() == 64) + 2 * usize::from(target.has(Feature::RealTrue16));
        DECODERS[target.processor.index()][mode].get_or_init(|| Decoder::new(target))
    }

    fn new(target: &Target) -> Decoder {
        let (table, rows) = table::read(target);
        let (second_halves, rows): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.is_second_half);
        // A row is under each value that its top bits can have.
        let formats = |row: &Row| {
            let free = !(row.mask as u32) >> FORMAT_SHIFT;
            let subsets = std::iter::successors(Some(free), move |&bits| Some(bits.checked_sub(1)? & free));
            let fixed = (row.bits & row.mask) as u32 >> FORMAT_SHIFT;
            subsets.map(move |bits| fixed | bits)
        };
        let mut opcode_masks = vec![u32::MAX; FORMATS as usize];
        for row in &rows {
            let mask = (row.mask & !table.optional_bits(row)) as u32 | u32::MAX << FORMAT_SHIFT;
            formats(row).for_each(|format| opcode_masks[format as usize] &= mask);
        }
        let mut keyed = Vec::with_capacity(2 * rows.len());
        for (index, row) in rows.iter().enumerate() {
            // Both spellings of a 16-bit operand have the same bits.
            let is_other_spelling =
                row.form.slots().iter().any(|slot| slot.takes_half()) != target.has(Feature::RealTrue16);
            let rank = (
                u8::MAX - row.size,
                is_other_spelling,
                row.mask.count_zeros(),
                row.form.opcode() == OLD_NAME,
            );
            let low = row.bits as u32 & !(u32::MAX << FORMAT_SHIFT);
            keyed.extend(formats(row).map(|format| {
                ((format << FORMAT_SHIFT | low) & opcode_masks[format as usize], rank, index as u32)
            }));
        }
        keyed.sort_unstable();
        let mut buckets: Vec<_> = keyed.iter().zip(0..).map(|(&(key, ..), index)| (key, index)).collect();
        buckets.dedup_by_key(|&mut (key, _)| key);
        let first_bucket = |format| buckets.partition_point(|&(key, _)| key >> FORMAT_SHIFT < format) as u32;
        let first_buckets = (0..=FORMATS).map(first_bucket).collect();
        buckets.push((u32::MAX, keyed.len() as u32));
        let rows = keyed.iter().map(|&(.., index)| rows[index as usize]).collect();
        Decoder { target: *target, table, rows, opcode_masks, buckets, first_buckets, second_halves }
    }

    /// The instruction that `bytes` start with. Unless they are `all` that there is, it is
    /// [`Undecoded::Truncated`] wherever more bytes could make it another.
    pub fn decode(&self, bytes: &[u8], all: bool) -> Result<Decoded, Undecoded> {
        let Some(&first_word) = bytes.first_chunk() else { return Err(Undecoded::Truncated) };
        let rows = self.rows_for(u32::from_le_bytes(first_word));
        let (word, present) = match bytes.first_chunk() {
            Some(&chunk) => (u128::from_le_bytes(chunk), u128::MAX),
            None => (little_endian(bytes), (1 << (8 * bytes.len())) - 1),
        };
        let mut failure = Undecoded::Unknown;
        for (rows, ignores_unused) in
            rows.chunk_by(|a, b| a.size == b.size).flat_map(|rows| [(rows, false), (rows, true)])
        {
            for row in rows {
                let ignored = if ignores_unused { self.table.unused_bits(row) } else { 0 };
                if (word ^ row.bits) & row.mask & present & !ignored != 0 {
                    continue;
                }
                match self.instruction(row, word, bytes) {
                    Ok(decoded) => return Ok(decoded),
                    Err(Undecoded::Truncated) if !all => return Err(Undecoded::Truncated),
                    Err(Undecoded::Truncated) => failure = Undecoded::Truncated,
                    Err(Undecoded::Unknown) => {}
                }
            }
        }
        Err(failure)
    }

    /// The rows of a form on this target. A form has none if it is only another spelling of another.
    pub fn encodings(&self, form: Form) -> Vec<(Row, &Layout)> {
        let mut rows: Vec<_> =
            self.rows.iter().chain(&self.second_halves).filter(|row| row.form == form).collect();
        rows.sort_by_key(|row| (row.size, row.bits));
        rows.dedup_by_key(|row| row.bits);
        rows.into_iter().map(|row| (*row, self.table.layout(row))).collect()
    }

    fn rows_for(&self, first_word: u32) -> &[Row] {
        let format = (first_word >> FORMAT_SHIFT) as usize;
        let (start, end) = (self.first_buckets[format] as usize, self.first_buckets[format + 1] as usize);
        let key = first_word & self.opcode_masks[format];
        let Ok(index) = self.buckets[start..end].binary_search_by_key(&key, |&(key, _)| key) else {
            return &[];
        };
        let [(_, first), (_, end)] = [self.buckets[start + index], self.buckets[start + index + 1]];
        &self.rows[first as usize..end as usize]
    }

    fn instruction(&self, row: &Row, word: u128, bytes: &[u8]) -> Result<Decoded, Undecoded> {
        let (first, mut size) = self.statement(row, word, bytes)?;
        if !row.form.is(Class::Dual) {
            return Ok(Decoded { first, second: None, size });
        }
        for ignores_unused in [false, true] {
            for other in self.second_halves.iter().filter(|other| other.size == row.size) {
                let ignored = if ignores_unused { self.table.unused_bits(other) } else { 0 };
                if (word ^ other.bits) & other.mask & !ignored == 0
                    && let Ok((mut second, other_size)) = self.statement(other, word, bytes)
                {
                    // The short encoding has no room for the low bit, which is the opposite of the first's.
                    if let (8, Operand::Register { range, .. }, Some(own)) =
                        (row.size, &mut second.operands[0], first.operands[0].as_register())
                    {
                        range.first |= !own.first & 1;
                    }
                    size = size.max(other_size);
                    return Ok(Decoded { first, second: Some(second), size });
                }
            }
        }
        Err(Undecoded::Unknown)
    }

    /// With its size.
    fn statement(&self, row: &Row, word: u128, bytes: &[u8]) -> Result<(Statement, usize), Undecoded> {
        let literal = bytes.get(row.size.into()..).ok_or(Undecoded::Truncated)?;
        let mut statement = Statement::new(row.form, &[], Modifiers::NONE);
        let (word, mut extra) = (word ^ row.bits, 0);
        for field in &self.table.layout(row).fields {
            let code = field.bits.get(word);
            if Some(code) != field.default {
                extra = extra.max(field.part.apply(code, literal, &mut statement, &self.target)?);
            }
        }
        extra += statement.complete(bytes, &self.target)?;
        Ok((statement, usize::from(row.size) + extra))
    }
}

impl Decoded {
    pub fn halves(&self) -> impl Iterator<Item = &Statement> {
        std::iter::once(&self.first).chain(&self.second)
    }

    /// Whether the assembler takes its text.
    pub fn assembles(&self, target: &Target) -> bool {
        self.halves().all(|half| half.assembles(target))
            && self
                .second
                .as_ref()
                .is_none_or(|second| select_pair([self.first.half(), second.half()], target).is_ok())
    }

    /// The instruction as llvm-objdump prints it.
    pub fn text(&self, target: &Target) -> String {
        let mut text = String::new();
        for (half, separator) in self.halves().zip(["", " :: "]) {
            text += separator;
            half.form.write(&mut text, half.operands(), &half.modifiers, target, |_, _| ());
        }
        text
    }
}

/// Whether tools fill the room between functions with this word: zeros, `s_nop 0` or `s_code_end`.
pub fn is_padding(word: &[u8]) -> bool {
    matches!(word, [0, 0, 0, 0] | [0, 0, 0x80 | 0x9f, 0xbf])
}

/// Of at most 16 bytes.
fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
}
