//! Reasons, errors and findings, as the tables that the panes draw them from.

use std::cell::OnceCell;

use wavefence_core::{Listing, Location, ReasonKind};
use wavefence_ide::pipeline::Change;
use wavefence_ide::reference::cache_bits;
use wavefence_text::LineIndex;

use crate::protocol::{Action, NoteStyle, NoteTable, ProblemKind, Tone};
use crate::utf16::{self, Utf16Cursor};

struct Note<'a> {
    line: u32,
    style: NoteStyle,
    columns: (u32, u32),
    source_line: Option<u32>,
    producer_line: Option<u32>,
    text: &'a str,
}

/// A problem, as the source pane marks it.
#[derive(PartialEq)]
pub struct Mark<'a> {
    pub kind: ProblemKind,
    pub at: &'a Location,
    pub text: &'a str,
    pub producer_line: Option<u32>,
}

const DROPPED: NoteStyle = NoteStyle {
    label: "dropped",
    class: "tone-hint dropped",
    sign: "\u{2212}",
    tints_line: false,
    is_inline: true,
};

/// The mark of a line that a stage changed, and what it says.
fn marker(change: Change) -> Option<(NoteStyle, &'static str)> {
    let (label, class, sign, text) = match change {
        Change::Same => return None,
        Change::Added => ("added", "tone-cache plain", "+", "The stage before does not have this line"),
        Change::Changed => {
            ("changed", "tone-ordering plain", "~", "The stage before has this in another form")
        }
        Change::Removed => {
            ("removed", "tone-hint removed", "\u{2212}", "Only the stage before has this line")
        }
    };
    Some((NoteStyle { label, class, sign, tints_line: true, is_inline: false }, text))
}

/// `changes` are those of a stage, and otherwise empty.
pub fn of_reasons(listing: &Listing, changes: &[Change], source: &str) -> NoteTable {
    let (mut table, mut cursor) = (NoteTable::default(), Utf16Cursor::new(source));
    table.rows.0.reserve(listing.reasons.len() * ROW_LENGTH);
    table.text.reserve(listing.reasons.iter().map(|reason| reason.text.len()).sum());
    let lines = OnceCell::new();
    let mut markers =
        (1..).zip(changes).filter_map(|(line, &change)| Some((line, marker(change)?))).peekable();
    for reason in &listing.reasons {
        let mut style = style_of_reason(reason.kind);
        // In a stage, only what it changed is marked.
        if changes.get(reason.line as usize - 1) == Some(&Change::Same) && style.tints_line {
            (style.sign, style.tints_line) = ("", false);
        }
        while let Some((line, marker)) = markers.next_if(|&(line, _)| line <= reason.line) {
            // A reason with a tint of its own stands in for the marker.
            if line == reason.line && style.tints_line {
                style.sign = marker.0.sign;
            } else {
                table.mark(line, marker);
            }
        }
        for suggestion in &reason.suggestions {
            let row = (table.rows.0.len() / ROW_LENGTH) as u32;
            let edits = suggestion.edits.iter().map(|edit| cursor.edit(edit.clone())).collect();
            table.actions.push(Action { row, label: suggestion.label.clone(), edits });
        }
        let mut columns = (0, 0);
        if reason.kind == ReasonKind::Policy {
            let span = lines.get_or_init(|| LineIndex::new(&listing.text)).span_of(reason.line);
            let line = listing.text[span.range()].trim_end_matches('\n');
            if let Some(bits) = cache_bits(line) {
                columns = utf16::columns(line, bits.start as u32, bits.end as u32);
            }
        }
        table.push(Note {
            line: reason.line,
            style,
            columns,
            source_line: reason.source_line,
            producer_line: reason.producer_line,
            text: &reason.text,
        });
    }
    markers.for_each(|(line, marker)| table.mark(line, marker));
    table
}

pub fn style_of_reason(kind: ReasonKind) -> NoteStyle {
    let (label, tone, sign) = match kind {
        ReasonKind::Wait => ("wait", Tone::Wait, "+"),
        ReasonKind::PossibleWait => ("maybe", Tone::Warning, "+"),
        ReasonKind::Ordering => ("order", Tone::Ordering, "+"),
        ReasonKind::Cache => ("cache", Tone::Cache, "+"),
        ReasonKind::WaitState => ("hazard", Tone::Wait, "+"),
        ReasonKind::Policy => ("bits", Tone::Policy, "\u{2022}"),
        ReasonKind::Dropped => return DROPPED,
        ReasonKind::Erratum => ("erratum", Tone::Warning, "!"),
        ReasonKind::Note => ("note", Tone::Hint, "i"),
    };
    NoteStyle { label, class: tone.class(), sign, tints_line: sign == "+", is_inline: true }
}

pub fn of_problems(source: &str, mut problems: Vec<Mark>) -> NoteTable {
    problems.sort_by_key(|mark| (mark.at.line, mark.kind.tone()));
    // A line in a macro has the same problem in each expansion.
    problems.dedup();
    let mut table = NoteTable::default();
    for Mark { kind, at, text, producer_line } in problems {
        let tone = kind.tone();
        let sign = match tone {
            Tone::Error => "\u{2715}",
            Tone::Missing => "!",
            Tone::Warning => "?",
            Tone::Wait | Tone::Ordering | Tone::Cache | Tone::Policy | Tone::Hint => "i",
        };
        // A finding's words are beside its wait in the output already.
        let is_inline = tone == Tone::Error;
        table.push(Note {
            line: at.line,
            style: NoteStyle {
                label: kind.label(),
                class: tone.class(),
                sign,
                tints_line: is_inline,
                is_inline,
            },
            columns: utf16::columns(source, at.start, at.end),
            source_line: None,
            producer_line,
            text,
        });
    }
    table
}

const ROW_LENGTH: usize = 7;

impl NoteTable {
    fn mark(&mut self, line: u32, (style, text): (NoteStyle, &str)) {
        self.push(Note { line, style, columns: (0, 0), source_line: None, producer_line: None, text });
    }

    fn push(&mut self, note: Note) {
        let style = self.styles.iter().position(|style| *style == note.style).unwrap_or_else(|| {
            self.styles.push(note.style);
            self.styles.len() - 1
        });
        self.text.push_str(note.text);
        self.rows.0.extend::<[u32; ROW_LENGTH]>([
            note.line,
            style as u32,
            note.columns.0,
            note.columns.1,
            note.source_line.unwrap_or(0),
            note.producer_line.unwrap_or(0),
            self.text.len() as u32,
        ]);
    }
}
