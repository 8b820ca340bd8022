//! Sections, and the directives that put bytes into them.

use rustc_hash::FxHashMap;
use wavefence_text::Span;

use super::cursor::Cursor;
use super::data_in_code::Item;
use super::number::Number;
use super::problem::{Parse, Problem};
use super::symbols::{SymbolId, Value};
use super::{Reader, limits};
use wavefence_machine::{DataSection, Definition, InstId, LabelId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Section {
    /// All sections of code make one run of instructions, in the order of the text. Each has a number,
    /// which is 0 for `.text`, and a subsection.
    Code(u32, i64),
    Data(u32),
    /// Debug information and notes.
    Unread,
}

impl Default for Section {
    fn default() -> Section {
        Section::Code(0, 0)
    }
}

#[derive(Default)]
pub(super) struct Sections {
    current: Section,
    previous: Section,
    stack: Vec<(Section, Section)>,
    data: FxHashMap<Box<str>, u32>,
    code: FxHashMap<Box<str>, u32>,
    /// The section of code that each stretch of instructions is in, with where the stretch ends.
    stretches: Vec<(Section, InstId)>,
    /// The labels outside the code that nothing has followed yet.
    fresh_labels: Vec<LabelId>,
    stored_bytes: usize,
}

impl Sections {
    pub fn in_code(&self) -> bool {
        matches!(self.current, Section::Code(..))
    }

    /// How often the code has changed its section before this instruction.
    pub fn stretch_of(&self, id: InstId) -> usize {
        let goes_on =
            self.stretches.last().is_some_and(|&(section, _)| section == self.current || !self.in_code());
        self.stretches[..self.stretches.len() - usize::from(goes_on)].partition_point(|&(_, end)| end <= id)
    }

    pub fn push(&mut self) {
        self.stack.push((self.current, self.previous));
    }

    pub fn pop(&mut self) {
        (self.current, self.previous) = self.stack.pop().unwrap_or((self.current, self.previous));
    }

    pub fn go_back(&mut self) {
        self.enter(self.previous);
    }

    fn enter_code(&mut self, name: &str) {
        let next = self.code.len() as u32 + 1;
        let number = if name == ".text" { 0 } else { *self.code.entry(name.into()).or_insert(next) };
        self.enter(Section::Code(number, 0));
    }

    fn enter(&mut self, section: Section) {
        self.previous = std::mem::replace(&mut self.current, section);
        self.fresh_labels.clear();
    }
}

impl Reader<'_> {
    /// What follows `.section`.
    pub(super) fn section(&mut self, cursor: &mut Cursor) -> Parse<()> {
        if self.program.data.len() >= limits::SECTIONS {
            let message = format!("the text exceeds the limit of {} sections", limits::SECTIONS);
            return Err(cursor.problem(cursor.at, message).fatal());
        }
        let name = match cursor.skip_blanks() {
            b'"' => cursor.string()?,
            _ => cursor.take_while(|byte| byte.is_ascii_graphic() && !b",;/".contains(&byte)),
        };
        let flags = cursor.rest_of_statement();
        let is_code =
            flags.contains("#execinstr") || flags.split('"').nth(1).is_some_and(|flags| flags.contains('x'));
        if is_code {
            self.sections.enter_code(name);
        } else {
            self.enter_section(name);
        }
        Ok(())
    }

    pub(super) fn subsection(&mut self, cursor: &mut Cursor) -> Parse<()> {
        let number = if cursor.at_statement_end() { Value::Known(0) } else { self.expression(cursor)? };
        if let (Section::Code(section, _), Value::Known(number)) = (self.sections.current, number) {
            self.sections.enter(Section::Code(section, number));
        }
        Ok(())
    }

    /// Notes the section of the instructions since the last call, before that may change.
    pub(super) fn end_stretch(&mut self) {
        let (Sections { current, stretches, .. }, end) = (&mut self.sections, self.program.end());
        match stretches.last_mut() {
            Some((section, last_end)) if section == current || *last_end == end => *last_end = end,
            _ if end.0 > 0 => stretches.push((*current, end)),
            _ => {}
        }
    }

    /// Control is followed in the order of the text, which is wrong where a section is left and resumed
    /// in mid-function.
    pub(super) fn refuse_interleaved_code(&mut self) {
        self.end_stretch();
        let stretches = std::mem::take(&mut self.sections.stretches);
        let last_ends: FxHashMap<Section, InstId> = stretches.iter().copied().collect();
        let is_cut = |&&(section, end): &&(Section, InstId)| {
            end < last_ends[&section] && !self.program.follows_padding(end) && !self.ends_function(end)
        };
        if let Some(&(_, end)) = stretches.iter().find(is_cut) {
            let origin = self.program.origin(InstId(end.0 - 1));
            let problem = Problem::new(
                origin.span,
                "this code goes on past that of another section, which is not followed",
            );
            self.report_in(origin, problem.help("move the other section's code out of this function"));
            self.problems.is_partial = true;
        }
    }

    pub(super) fn enter_section(&mut self, name: &str) {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let section = if starts(&[".text", ".hsatext"]) {
            return self.sections.enter_code(name);
        } else if starts(&[".debug", ".note", ".comment", ".AMDGPU.", ".llvm", ".eh_frame", ".stack_sizes"]) {
            Section::Unread
        } else {
            Section::Data(*self.sections.data.entry(name.into()).or_insert_with(|| {
                self.program.data.push(DataSection { name: name.into(), ..DataSection::default() });
                self.program.data.len() as u32 - 1
            }))
        };
        self.sections.enter(section);
    }

    /// The assembler takes instructions in any section, so a text may never return to `.text`.
    #[cold]
    pub(super) fn turn_section_into_code(&mut self) {
        for label in std::mem::take(&mut self.sections.fresh_labels) {
            self.program.bind(label);
        }
        self.sections.current = Section::default();
    }

    pub(super) fn place_label(&mut self, id: SymbolId) {
        self.symbols[id].is_label = true;
        let label = self.label_of(id);
        match self.sections.current {
            Section::Code(..) => {
                let aligned = self.program.alignments.last().filter(|&&(id, _)| id == self.program.end());
                self.data_in_code.interrupt();
                self.symbols[id].alignment = aligned.map_or(1, |&(_, bytes)| bytes);
                return self.program.bind(label);
            }
            Section::Data(section) => {
                let offset = self.program.data[section as usize].size;
                self.program.define(label, Definition::Data { section, offset });
            }
            Section::Unread => {}
        }
        self.sections.fresh_labels.push(label);
    }

    /// `.long` and its kin, with values of `width` bytes.
    pub(super) fn integers(&mut self, cursor: &mut Cursor, start: usize, width: u8) -> Parse<()> {
        self.data_items(cursor, start, |reader, cursor, bytes| {
            let item = cursor.at;
            let value = reader.expression(cursor)?;
            if let (Value::Deferred(_), Section::Data(section)) = (value, reader.sections.current) {
                let offset = reader.program.data[section as usize].size + bytes.len() as u32;
                reader.defer_data(section, offset, width, value, cursor, item);
            }
            let known = if let Value::Known(known) = value { known } else { 0 };
            bytes.extend(&i128::from(known).to_le_bytes()[..width.into()]);
            Ok(matches!(value, Value::Known(_)))
        })
    }

    pub(super) fn floats(&mut self, cursor: &mut Cursor, start: usize, is_double: bool) -> Parse<()> {
        self.data_items(cursor, start, |_, cursor, bytes| {
            let sign = if cursor.take(b'-') { -1.0 } else { 1.0 };
            let value = match cursor.number()? {
                Number::Float(value) => sign * value,
                Number::Integer(value) => sign * value as f64,
                Number::LocalLabel { .. } => return Err(cursor.problem(start, "expected a number")),
            };
            match is_double {
                true => bytes.extend(value.to_le_bytes()),
                false => bytes.extend((value as f32).to_le_bytes()),
            }
            Ok(true)
        })
    }

    pub(super) fn strings(&mut self, cursor: &mut Cursor, start: usize, ends_with_zero: bool) -> Parse<()> {
        self.data_items(cursor, start, |_, cursor, bytes| {
            unescape(cursor.string()?, bytes);
            while !ends_with_zero && cursor.skip_blanks() == b'"' {
                unescape(cursor.string()?, bytes);
            }
            bytes.extend(ends_with_zero.then_some(0));
            Ok(true)
        })
    }

    /// `item` reads one value, and tells whether its bytes are known.
    fn data_items(
        &mut self,
        cursor: &mut Cursor,
        start: usize,
        item: impl Fn(&mut Self, &mut Cursor, &mut Vec<u8>) -> Parse<bool>,
    ) -> Parse<()> {
        if self.sections.current == Section::Unread {
            self.sections.fresh_labels.clear();
            return Ok(());
        }
        let (mut bytes, mut items, mut end) = (Vec::new(), Vec::new(), cursor.at);
        while !cursor.at_statement_end() {
            let (first, before) = (cursor.at, bytes.len());
            let is_known = item(self, cursor, &mut bytes)?;
            let separator = (before != 0).then(|| cursor.view.span(end..first));
            end = cursor.at;
            if self.sections.in_code() && bytes.len() > before {
                items.push(Item {
                    span: cursor.view.span(first..end),
                    separator,
                    size: bytes.len() - before,
                    is_known,
                });
            }
            if !cursor.eat(b',') {
                cursor.expect_statement_end()?;
            }
        }
        let span = cursor.view.span(start..end);
        if items.is_empty() { self.emit(&bytes, 1, span) } else { self.decode_data(&bytes, &items, span) }
    }

    /// `.fill count, width, value`, or `.space count, value` where there is no width to read.
    pub(super) fn fill(&mut self, cursor: &mut Cursor, start: usize, has_width: bool) -> Parse<()> {
        let count = self.constant(cursor)?;
        let width = if has_width && cursor.eat(b',') { self.constant(cursor)? } else { 1 };
        let value = if cursor.eat(b',') { self.constant(cursor)? } else { 0 };
        // Compilers pad the end of the code, where nothing runs.
        if self.sections.in_code() && self.is_after_function() {
            return Ok(());
        }
        let pattern = &value.to_le_bytes()[..width.clamp(0, 8) as usize];
        self.emit(pattern, count.max(0) as u64, cursor.span_since(start))
    }

    /// What follows `.p2align`, where `is_power`, or `.balign`.
    pub(super) fn align(&mut self, cursor: &mut Cursor, start: usize, is_power: bool) -> Parse<()> {
        let value = self.constant(cursor)?;
        let bytes = if is_power {
            u32::try_from(value).ok().and_then(|power| 1u32.checked_shl(power))
        } else {
            value.max(1).try_into().ok()
        };
        let bytes = bytes.filter(|bytes| bytes.is_power_of_two());
        let bytes =
            bytes.ok_or_else(|| cursor.problem(start, "the alignment must be a power of two below 4 GiB"))?;
        match self.sections.current {
            Section::Code(..) => {
                self.data_in_code.interrupt();
                self.program.align(bytes)
            }
            Section::Data(section) => {
                let size = u64::from(self.program.data[section as usize].size);
                self.emit(&[0], size.next_multiple_of(bytes.into()) - size, cursor.span_since(start))?;
            }
            Section::Unread => {}
        }
        Ok(())
    }

    /// `.comm name, size, alignment`, or `.amdgpu_lds` with the same operands.
    pub(super) fn common(&mut self, cursor: &mut Cursor, start: usize, in_lds: bool) -> Parse<()> {
        let id = self.symbol(cursor.name()?);
        cursor.expect(b',')?;
        let size = self.constant(cursor)?;
        let alignment = if cursor.eat(b',') { self.constant(cursor)? } else { 4 };
        let (Ok(size), Ok(alignment)) = (u32::try_from(size), u32::try_from(alignment.max(1))) else {
            return Err(cursor.problem(start, "the size or the alignment is out of range"));
        };
        if in_lds {
            self.symbols[id].is_label = true;
            let label = self.label_of(id);
            self.program.define(label, Definition::Lds { size, alignment });
            return Ok(());
        }
        self.sections.push();
        self.enter_section(".bss");
        self.place_label(id);
        let emitted = self.emit(&[0], u64::from(size).next_multiple_of(16), cursor.span_since(start));
        self.sections.pop();
        emitted
    }

    fn emit(&mut self, pattern: &[u8], count: u64, span: Span) -> Parse<()> {
        let past_limit = |mebibytes: usize| {
            Problem::new(span, format!("the data exceeds the limit of {mebibytes} MiB")).fatal()
        };
        let length =
            u32::try_from(count.saturating_mul(pattern.len() as u64)).map_err(|_| past_limit(4096))?;
        if length == 0 {
            return Ok(());
        }
        self.sections.fresh_labels.clear();
        match self.sections.current {
            Section::Code(..) if length <= LONGEST_FILL && pattern.iter().any(|&byte| byte != 0) => {
                self.decode_data(&pattern.repeat(count as usize), &[Item::unnamed(length as usize)], span)?;
            }
            Section::Code(..) => {
                self.check_size(span)?;
                self.push_data(length, pattern.iter().all(|&byte| byte == 0), self.origin(span));
            }
            Section::Data(section) => {
                let section = &mut self.program.data[section as usize];
                let start = section.size as usize;
                section.size = section.size.checked_add(length).ok_or_else(|| past_limit(4096))?;
                if pattern.iter().any(|&byte| byte != 0) {
                    let stored = &mut self.sections.stored_bytes;
                    *stored = stored.saturating_add(section.size as usize - section.bytes.len());
                    if *stored > limits::DATA_BYTES {
                        return Err(past_limit(limits::DATA_BYTES >> 20));
                    }
                    section.bytes.resize(start, 0);
                    section.bytes.extend(pattern.iter().cycle().take(length as usize));
                }
            }
            Section::Unread => {}
        }
        Ok(())
    }
}

fn unescape(text: &str, bytes: &mut Vec<u8>) {
    let mut rest = text.bytes().peekable();
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        let (radix, most) = if rest.next_if_eq(&b'x').is_some() { (16, usize::MAX) } else { (8, 3) };
        let digits = std::iter::from_fn(|| {
            char::from(rest.next_if(|&next| char::from(next).is_digit(radix))?).to_digit(radix)
        });
        let number = digits.take(most).reduce(|value, digit| (value * radix + digit) & 0xff);
        bytes.push(match number {
            Some(number) => number as u8,
            None => match rest.next() {
                Some(b'n') => b'\n',
                Some(b't') => b'\t',
                Some(b'r') => b'\r',
                Some(b'b') => 8,
                Some(b'f') => 12,
                other => other.unwrap_or(b'\\'),
            },
        });
    }
}

/// The most bytes of one `.fill` that are read as instructions.
const LONGEST_FILL: u32 = 4096;
