//! A listing as it grows: its text, where each line comes from, and its reasons.

use std::cell::RefCell;
use std::fmt::{self, Write};

use smallvec::SmallVec;
use wavefence_machine::Program;
use wavefence_text::{LineIndex, Listing, Reason, Span};

use super::part::Mention;
use crate::explain::Why;
use crate::limit;

/// Writes a formatted line.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {
        $out.put_formatted(format_args!($($format)*))
    };
}

pub(super) use put;

/// Few listings have lines of fewer bytes than this, on average.
const SHORT_LINE: usize = 20;

/// Once it is past [`limit::LISTING`] it takes nothing more, and is of no use.
pub struct Writer<'a> {
    listing: Listing,
    /// The memory that the reasons take.
    reason_bytes: usize,
    /// Absent where only the text is wanted.
    lines: Option<&'a LineIndex>,
    /// The source of the lines that are being written.
    source: Option<Span>,
    source_line: u32,
    /// Collected while a part is being written.
    pub mentions: Option<Vec<Mention>>,
}

impl<'a> Writer<'a> {
    pub fn new(lines: Option<&'a LineIndex>) -> Writer<'a> {
        Writer {
            listing: Listing::default(),
            reason_bytes: 0,
            lines,
            source: None,
            source_line: 0,
            mentions: None,
        }
    }

    pub fn reserve(&mut self, bytes: usize, reasons: usize) {
        self.listing.text.reserve(bytes);
        self.listing.source_lines.reserve(if self.lines.is_some() { bytes / SHORT_LINE } else { 0 });
        self.listing.reasons.reserve(reasons);
    }

    pub fn explains(&self) -> bool {
        self.lines.is_some() && !self.is_full()
    }

    pub fn bytes(&self) -> usize {
        self.listing.text.len()
    }

    pub fn size(&self) -> usize {
        self.listing.text.len() + self.reason_bytes
    }

    pub fn is_full(&self) -> bool {
        !limit::LISTING.allows(self.size())
    }

    fn line_of(&self, span: Span) -> u32 {
        self.lines.map_or(0, |lines| lines.line_of(span.start))
    }

    /// The next lines come from this place in the source.
    pub fn set_source(&mut self, span: Option<Span>) {
        if self.source != span {
            (self.source, self.source_line) = (span, span.map_or(0, |span| self.line_of(span)));
        }
    }

    /// Writes a single line, and ends it.
    pub fn put_line(&mut self, write: impl FnOnce(&mut String)) {
        if !self.is_full() {
            write(&mut self.listing.text);
            self.listing.text.push('\n');
            if self.lines.is_some() {
                self.listing.source_lines.push(self.source_line);
            }
        }
    }

    /// Writes one line or more, and ends the last.
    pub fn put_with(&mut self, write: impl FnOnce(&mut String)) {
        let start = self.listing.text.len();
        self.put_line(write);
        if self.lines.is_some() {
            let ends = memchr::memchr_iter(b'\n', &self.listing.text.as_bytes()[start..]).count();
            self.listing.source_lines.extend(std::iter::repeat_n(self.source_line, ends.saturating_sub(1)));
        }
    }

    pub fn put(&mut self, text: &str) {
        self.put_all(&[text]);
    }

    pub fn put_all(&mut self, parts: &[&str]) {
        self.put_with(|text| parts.iter().for_each(|part| text.push_str(part)));
    }

    pub fn put_formatted(&mut self, line: fmt::Arguments) {
        // Writing to a `String` cannot fail.
        self.put_with(|text| text.write_fmt(line).unwrap_or_default());
    }

    /// The number of the next line, where reasons are wanted.
    pub fn next_line(&self) -> u32 {
        self.line_count() + 1
    }

    fn line_count(&self) -> u32 {
        self.listing.source_lines.len() as u32
    }

    /// Words a reason for a line. Reasons come in the order of their lines.
    pub fn explain(&mut self, line: u32, why: &Why, program: &Program, producer_line: Option<u32>) {
        let named = RefCell::new(SmallVec::new());
        let text = why.text(|id| {
            let line = self.line_of(program.origin(id).span);
            named.borrow_mut().push((id, line));
            line
        });
        let source_line = why.source(program).map(|span| self.line_of(span));
        // One access may need a wait on two counters, for the same reason.
        let mut own = self.listing.reasons.iter_mut().rev().take_while(|it| it.line == line);
        if let Some(same) = own.find(|it| it.text == text) {
            same.producer_line = producer_line.or(same.producer_line);
            return;
        }
        if let Some(mentions) = self.mentions.as_mut().filter(|_| !named.borrow().is_empty()) {
            let reason = self.listing.reasons.len();
            mentions.push(Mention { reason, why: why.clone(), lines: named.into_inner() });
        }
        // The same on every platform, so that the page and the command line agree.
        self.reason_bytes += 128 + text.len();
        let (kind, text, suggestions) = (why.kind(), text.into(), why.suggestions().to_vec());
        self.listing.reasons.push(Reason { line, kind, text, source_line, producer_line, suggestions });
    }

    pub fn position(&self) -> Position {
        let Listing { text, reasons, .. } = &self.listing;
        Position { bytes: text.len(), lines: self.line_count(), reasons: reasons.len(), size: self.size() }
    }

    /// What has been written since, as a listing of its own, and its size.
    pub fn since(&self, start: Position) -> (Listing, usize) {
        let Listing { text, source_lines, reasons } = &self.listing;
        let listing = Listing {
            text: text[start.bytes..].into(),
            source_lines: source_lines[start.lines as usize..].into(),
            reasons: reasons[start.reasons..]
                .iter()
                .map(|it| moved(it, start.lines.wrapping_neg()))
                .collect(),
        };
        (listing, self.size() - start.size)
    }

    /// Returns whether there was room.
    pub fn append(&mut self, other: &Listing, size: usize) -> bool {
        let (has_room, lines) = (limit::LISTING.allows(self.size() + size), self.line_count());
        if has_room {
            self.listing.text += &other.text;
            self.listing.source_lines.extend(&other.source_lines);
            self.listing.reasons.extend(other.reasons.iter().map(|reason| moved(reason, lines)));
            self.reason_bytes += size - other.text.len();
        }
        has_room
    }

    pub fn finish(self) -> Listing {
        self.listing
    }
}

/// A place in a listing that is being written.
pub struct Position {
    bytes: usize,
    lines: u32,
    pub reasons: usize,
    size: usize,
}

fn moved(reason: &Reason, lines: u32) -> Reason {
    let producer_line = reason.producer_line.map(|line| line.wrapping_add(lines));
    Reason { line: reason.line.wrapping_add(lines), producer_line, ..reason.clone() }
}

/// A symbol's name, in quotes where it needs them.
pub fn quoted(name: &str) -> String {
    let mut text = String::with_capacity(name.len());
    wavefence_machine::write_name(&mut text, name);
    text
}
