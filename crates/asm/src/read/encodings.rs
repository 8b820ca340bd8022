//! Takes a listing's instructions from the encodings in its comments.
//!
//! Disassemblers and their versions differ in how they spell, and agree on the bits. So the encoding outranks the
//! spelling, with one exception: people and `fix` edit waits, no-ops and branches, and leave the comment as it was.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use wavefence_isa::decode::{Decoded, Decoder, LONGEST_INSTRUCTION};
use wavefence_isa::{Class, Encoding, Flow, Form, Opcode, Operand, Suffix, Target};
use wavefence_text::Span;

use super::cursor::Cursor;
use super::data_in_code::Encoded;
use super::instruction::Line;
use super::problem::{Parse, Problem};
use super::{Dialect, Reader, addresses};

/// How many lines are looked at to tell whose encodings they have.
const SAMPLE: usize = 200;

/// What is made of the encodings of a text.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Trust {
    /// There are none, or they are not the target's.
    #[default]
    Never,
    /// In a source they may be long out of date, and only stand in for a line that cannot be read.
    Fallback,
    Always,
}

#[derive(Default)]
pub(super) struct Encodings {
    pub trust: Trust,
    /// The first line whose spelling was overruled, what it was read as, and how many there are.
    overruled: Option<(Span, String, usize)>,
}

/// The encoding in the comment of the statement at the cursor.
pub(super) fn encoding_of(cursor: &Cursor) -> SmallVec<[u8; LONGEST_INSTRUCTION]> {
    let mut ahead = *cursor;
    ahead.rest_of_statement();
    addresses::behind(ahead.rest_of_line()).map(|listed| listed.encoding).unwrap_or_default()
}

fn decode(bytes: &[u8], target: &Target) -> Option<Decoded> {
    let decoded = (!bytes.is_empty()).then(|| Decoder::of(target).decode(bytes, true).ok())??;
    (decoded.size == bytes.len()).then_some(decoded)
}

/// Whether people edit it in a listing.
fn is_control(form: Form) -> bool {
    form.encoding() == Encoding::Sopp || form.is(Class::Wait) || form.flow() != Flow::Next
}

impl Dialect {
    pub(super) fn has_encodings(self) -> bool {
        matches!(self, Dialect::Objdump | Dialect::Rga | Dialect::Aco)
    }
}

/// Holds the first encodings of a listing against their mnemonics, since those of another processor decode to
/// nonsense. A few that disagree are edits or old spellings. If more do, this is the first of them.
pub(super) fn first_foreign_encoding(text: &str, target: &Target) -> Option<Span> {
    let (mut cursor, mut seen, mut foreign) = (Cursor::over(text), FxHashSet::default(), Vec::new());
    for _ in 0..SAMPLE {
        cursor.skip_blanks();
        let start = cursor.at;
        let (opcode, bytes) = (Opcode::named(Suffix::split(cursor.word()).0), encoding_of(&cursor));
        if let Some(opcode) = opcode.filter(|&opcode| !bytes.is_empty() && seen.insert(opcode)) {
            let own = opcode.on(target);
            let is_edited =
                |form| is_control(form) && own.is_some_and(|own| own.forms(target).any(is_control));
            let form = decode(&bytes, target).map(|decoded| decoded.first.form);
            if !form.is_some_and(|form| Some(form.opcode()) == own || is_edited(form)) {
                foreign.push(cursor.span_since(start));
            }
        }
        cursor.skip_statement();
    }
    foreign.first().copied().filter(|_| foreign.len() > 1 + seen.len() / 5)
}

impl Reader<'_> {
    pub(super) fn judge_encodings(&mut self, text: &str) {
        self.encodings.trust = Trust::Fallback;
        if !self.dialect.has_encodings() {
            return;
        }
        let foreign = first_foreign_encoding(text, &self.target);
        self.encodings.trust = if foreign.is_some() { Trust::Never } else { Trust::Always };
        if let Some(span) = foreign {
            let message = format!(
                "the encodings in this listing are not those of {}, so its lines are read as they are spelt",
                self.target.processor
            );
            self.report(Problem::new(span, message).help("check that the target is right").warning());
        }
    }

    /// Reads an instruction of a listing whose encodings are trusted.
    pub(super) fn listed_instruction(
        &mut self,
        cursor: &mut Cursor,
        start: usize,
        word: &str,
        line: &mut Line,
    ) -> Parse<()> {
        let (before, bytes) = (*cursor, encoding_of(cursor));
        if !bytes.is_empty()
            && bytes.iter().all(|&byte| byte == 0)
            && self.program.follows_padding(self.program.end())
        {
            line.is_repeatable = false;
            cursor.rest_of_statement();
            return Ok(());
        }
        // The spelling comes first, as it tells the wave size.
        let spelled = match self.half(cursor, start, word, line) {
            Err(problem) if problem.is_fatal => return Err(problem),
            spelled => spelled,
        };
        let Some(decoded) = decode(&bytes, &self.target) else {
            return self.finish_instruction(cursor, start, spelled?, line);
        };
        let form = decoded.first.form;
        let is_same_mnemonic =
            || Opcode::named(word).and_then(|opcode| opcode.on(&self.target)) == Some(form.opcode());
        let agrees = match spelled {
            Ok(spelled) => {
                let registers = |operands: &[Operand]| {
                    operands.iter().flat_map(Operand::registers).collect::<SmallVec<[_; 8]>>()
                };
                let agrees = spelled.opcode() == form.opcode()
                    && (form.is(Class::Image)
                        || registers(line.operands()) == registers(decoded.first.operands()));
                // `fix` also changes the numbers that follow `s_getpc_b64`, and a symbol says more than its bits.
                let has_distance =
                    self.jumps.is_of_note(form, self.program.end()) || !line.deferred.is_empty();
                if (is_control(spelled) && is_control(form)) || (agrees && has_distance) {
                    return self.finish_instruction(cursor, start, spelled, line);
                }
                agrees
            }
            Err(problem) if is_control(form) && is_same_mnemonic() => return Err(problem),
            Err(_) => false,
        };
        *cursor = before;
        self.push_listed(cursor, start, &decoded, agrees, line)
    }

    /// Appends the encoding of a line that could not be read, and tells whether it has one.
    pub(super) fn fall_back_on_encoding(
        &mut self,
        cursor: &mut Cursor,
        start: usize,
        line: &mut Line,
    ) -> Parse<bool> {
        cursor.at = start;
        let bytes =
            if self.encodings.trust == Trust::Fallback { encoding_of(cursor) } else { SmallVec::new() };
        match decode(&bytes, &self.target).filter(|decoded| !is_control(decoded.first.form)) {
            // A line that is spelt as its encoding is one that only the assembler would refuse.
            Some(decoded) => {
                let agrees = { *cursor }.rest_of_statement() == decoded.text(&self.target);
                self.push_listed(cursor, start, &decoded, agrees, line).map(|()| true)
            }
            None => Ok(false),
        }
    }

    fn push_listed(
        &mut self,
        cursor: &mut Cursor,
        start: usize,
        decoded: &Decoded,
        agrees: bool,
        line: &mut Line,
    ) -> Parse<()> {
        cursor.rest_of_statement();
        let span = cursor.span_since(start);
        self.check_size(span)?;
        if !self.sections.in_code() {
            self.turn_section_into_code();
        }
        let (inst, form) = (self.program.push_decoded(decoded, self.origin(span)), decoded.first.form);
        let is_noted = self.jumps.is_of_note(form, inst);
        (line.end, line.is_repeatable) =
            (cursor.at, agrees && !is_noted && self.encodings.trust == Trust::Always);
        if is_noted {
            self.jumps.note(inst, form);
        }
        if !agrees {
            self.data_in_code.encoded.push(Encoded {
                inst,
                size: decoded.size as u32,
                split: None,
                width: 0,
            });
            self.encodings.overruled.get_or_insert_with(|| (span, decoded.text(&self.target), 0)).2 += 1;
        }
        Ok(())
    }

    pub(super) fn report_overruled_spellings(&mut self) {
        let Some((span, text, count)) = self.encodings.overruled.take() else { return };
        let others = match count - 1 {
            0 => String::new(),
            more => {
                format!("; the same holds for {}", wavefence_text::counted(more, "later line", "later lines"))
            }
        };
        let message = format!("this is read as the encoding in its comment, `{text}`{others}");
        self.report(
            Problem::new(span, message).help("if you have edited the line, delete its comment").warning(),
        );
    }
}
