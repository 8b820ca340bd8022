//! Turns the spans of the lower crates into lines and columns.

use wavefence_machine::SourceMap;
use wavefence_text::{Diagnostic, LineIndex, Span};

use crate::{Label, Location, Message};

/// Further along a line each byte counts as a column, so that a text of one line takes no longer.
const LONGEST_COUNTED: usize = 16 << 10;

/// The texts of one request, each at its place in the space of offsets.
pub struct Locator<'a> {
    pub sources: SourceMap<'a>,
}

impl<'a> Locator<'a> {
    pub fn new(source: &'a str) -> Locator<'a> {
        Locator { sources: SourceMap::new(source, &[]) }
    }

    /// The lines of the main text.
    pub fn lines(&self) -> &LineIndex {
        self.sources.files()[0].lines()
    }

    /// The name of the included file that holds an offset, if one does, and the line.
    pub fn line(&self, offset: u32) -> (Option<&'a str>, u32) {
        let file = self.sources.file_at(offset);
        (file.name, file.line_of(offset))
    }

    pub fn location(&self, span: Span) -> Location {
        let file = self.sources.file_at(span.start);
        let clamp = |offset: u32| file.text.floor_char_boundary((offset - file.start) as usize) as u32;
        let (start, end) = (clamp(span.start), clamp(span.end.max(span.start)));
        let line = file.lines().line_of(start);
        let before = &file.text[file.lines().span_of(line).start as usize..start as usize];
        let (counted, rest) = before.split_at(before.floor_char_boundary(LONGEST_COUNTED));
        let column = (counted.chars().count() + rest.len()) as u32 + 1;
        Location { file: file.name.map(str::to_owned), line, column, start, end }
    }

    pub fn message(&self, diagnostic: Diagnostic) -> Message {
        let Diagnostic { severity, span, message, help, related } = diagnostic;
        let related = related.into_iter().map(|it| Label { at: self.location(it.span), message: it.message });
        Message { severity, message, help, at: Some(self.location(span)), related: related.collect() }
    }
}
