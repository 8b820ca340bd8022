//! A listing as it grows: its text, where each line comes from, and its reasons.

use std::fmt::{self, Write};

use wavefence_text::{LineIndex, Listing, Reason, ReasonKind, Span, Suggestion};

use crate::limit;

/// Writes a formatted line.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {
        $out.put_formatted(format_args!($($format)*))
    };
}

pub(super) use put;

/// Once it is past [`limit::LISTING`] it takes nothing more, and is of no use.
pub struct Writer<'a> {
    listing: Listing,
    /// The memory that the reasons take.
    reason_bytes: usize,
    /// Absent where only the text is wanted.
    lines: Option<&'a LineIndex>,
    /// The source of the lines that are being written, and its line.
    source: (Option<Span>, u32),
}

impl<'a> Writer<'a> {
    pub fn new(lines: Option<&'a LineIndex>, capacity: usize) -> Writer<'a> {
        Writer {
            listing: Listing { text: String::with_capacity(capacity), ..Listing::default() },
            reason_bytes: 0,
            lines,
            source: (None, 0),
        }
    }

    pub fn explains(&self) -> bool {
        self.lines.is_some() && !self.is_full()
    }

    pub fn size(&self) -> usize {
        self.listing.text.len() + self.reason_bytes
    }

    pub fn is_full(&self) -> bool {
        !limit::LISTING.allows(self.size())
    }

    pub fn line_of(&self, span: Span) -> u32 {
        self.lines.map_or(0, |lines| lines.line_of(span.start))
    }

    /// The next lines come from this place in the source.
    pub fn from(&mut self, span: Option<Span>) {
        if self.source.0 != span {
            self.source = (span, span.map_or(0, |span| self.line_of(span)));
        }
    }

    /// Writes a single line, and ends it.
    pub fn put_line(&mut self, write: impl FnOnce(&mut String)) {
        if !self.is_full() {
            write(&mut self.listing.text);
            self.listing.text.push('\n');
            if self.lines.is_some() {
                self.listing.source_lines.push(self.source.1);
            }
        }
    }

    /// Writes one line or more, and ends the last.
    pub fn put_with(&mut self, write: impl FnOnce(&mut String)) {
        let start = self.listing.text.len();
        self.put_line(write);
        if self.lines.is_some() {
            let ends = memchr::memchr_iter(b'\n', &self.listing.text.as_bytes()[start..]).count();
            self.listing.source_lines.extend(std::iter::repeat_n(self.source.1, ends.saturating_sub(1)));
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

    /// The number of the last line, where reasons are wanted.
    pub fn last_line(&self) -> u32 {
        self.listing.source_lines.len() as u32
    }

    /// Gives the last line a reason that points at a place in the source. Returns the reason's index.
    pub fn explain(&mut self, kind: ReasonKind, text: String, about: Option<Span>) -> usize {
        // One access may need a wait on two counters, for the same reason.
        let reasons = self.listing.reasons.iter().enumerate().rev();
        if let Some((index, _)) =
            reasons.take_while(|(_, it)| it.line == self.last_line()).find(|(_, it)| it.text == text)
        {
            return index;
        }
        let source_line = about.map(|span| self.line_of(span));
        // The same on every platform, so that the page and the command line agree.
        self.reason_bytes += 128 + text.len();
        self.listing.reasons.push(Reason {
            line: self.last_line(),
            kind,
            text,
            source_line,
            producer_line: None,
            suggestions: Vec::new(),
        });
        self.listing.reasons.len() - 1
    }

    pub fn suggest(&mut self, reason: usize, suggestions: &[Suggestion]) {
        self.listing.reasons[reason].suggestions = suggestions.to_vec();
    }

    pub fn set_producer(&mut self, reason: usize, line: u32) {
        self.listing.reasons[reason].producer_line = Some(line);
    }

    pub fn mark(&self) -> Mark {
        let Listing { text, reasons, .. } = &self.listing;
        Mark { bytes: text.len(), lines: self.last_line(), reasons: reasons.len(), size: self.size() }
    }

    /// What has been written since, as a listing of its own, and its size.
    pub fn since(&self, mark: Mark) -> (Listing, usize) {
        let Listing { text, source_lines, reasons } = &self.listing;
        let listing = Listing {
            text: text[mark.bytes..].into(),
            source_lines: source_lines[mark.lines as usize..].into(),
            reasons: reasons[mark.reasons..].iter().map(|it| moved(it, mark.lines.wrapping_neg())).collect(),
        };
        (listing, self.size() - mark.size)
    }

    /// Returns whether there was room.
    pub fn append(&mut self, other: &Listing, size: usize) -> bool {
        let (has_room, lines) = (limit::LISTING.allows(self.size() + size), self.last_line());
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
pub struct Mark {
    bytes: usize,
    lines: u32,
    reasons: usize,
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
