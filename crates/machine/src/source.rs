//! From an offset to its file and line.

use std::sync::OnceLock;

use wavefence_text::{LineIndex, Span};

/// The main text and the files that it may include, in one space of offsets.
#[derive(Debug)]
pub struct SourceMap<'t> {
    files: Vec<SourceFile<'t>>,
}

#[derive(Debug)]
pub struct SourceFile<'t> {
    /// `None` for the main text.
    pub name: Option<&'t str>,
    pub text: &'t str,
    /// The offset of its first byte.
    pub start: u32,
    lines: OnceLock<LineIndex>,
}

impl<'t> SourceMap<'t> {
    /// `includes` has the name and the text of each file.
    pub fn new(main: &'t str, includes: &[(&'t str, &'t str)]) -> SourceMap<'t> {
        let mut next = 0u32;
        let named = includes.iter().map(|&(name, text)| (Some(name), text));
        let files = [(None, main)].into_iter().chain(named).map(|(name, text)| {
            let start = next;
            // One offset is left free, so that the end of a file still lies in that file.
            next = next.saturating_add(text.len() as u32).saturating_add(1);
            SourceFile { name, text, start, lines: OnceLock::new() }
        });
        SourceMap { files: files.collect() }
    }

    /// The main text, then each file that may be included.
    pub fn files(&self) -> &[SourceFile<'t>] {
        &self.files
    }

    /// The file that an `.include` of this name reads. A file that was dropped on the page has no
    /// folder, so the last part of the name is enough where no file has all of it.
    pub fn included(&self, name: &str) -> Option<&SourceFile<'t>> {
        let named = |name: &str| self.files.iter().find(|file| file.name == Some(name));
        named(name).or_else(|| named(name.rsplit(['/', '\\']).next()?))
    }

    pub fn file_at(&self, offset: u32) -> &SourceFile<'t> {
        &self.files[self.files.partition_point(|file| file.start <= offset) - 1]
    }

    /// The lines of the main text among that of an instruction and those of its macro calls, from the innermost out.
    pub fn main_lines(&self, program: &crate::Program, id: crate::InstId) -> impl Iterator<Item = u32> {
        let origin = program.origin(id);
        let calls = program.call_chain(origin).map(|expansion| expansion.call.span);
        std::iter::once(origin.span).chain(calls).filter_map(|span| {
            let file = self.file_at(span.start);
            file.name.is_none().then(|| file.line_of(span.start))
        })
    }

    /// What is written at a span.
    pub fn text(&self, span: Span) -> &'t str {
        let file = self.file_at(span.start);
        let range = (span.start - file.start) as usize..span.end.saturating_sub(file.start) as usize;
        file.text.get(range).unwrap_or_default()
    }
}

impl SourceFile<'_> {
    /// The line, from 1, that holds an offset of the shared space.
    pub fn line_of(&self, offset: u32) -> u32 {
        self.lines().line_of(offset - self.start)
    }

    /// Built when first asked for. Its offsets count from the file's start.
    pub fn lines(&self) -> &LineIndex {
        self.lines.get_or_init(|| LineIndex::new(self.text))
    }
}
