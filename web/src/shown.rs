//! The text of the output pane, and the changes that give it a new one.

use std::ops::Range;

use memchr::memchr_iter;
use wavefence_ide::Revision;

use crate::line_changes;
use crate::protocol::LineChange;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shown {
    text: String,
    /// A kernel's code and its metadata. Moving a long text for each key would take longer than all else.
    pending: Option<[Replacement; 2]>,
}

#[derive(Clone, Debug, PartialEq)]
struct Replacement {
    bytes: Range<usize>,
    /// The lines of the text before those bytes that are not in an earlier replacement.
    lines_before: u32,
    text: String,
}

fn line_count(text: &str) -> u32 {
    memchr_iter(b'\n', text.as_bytes()).count() as u32
}

impl Shown {
    pub fn new(text: String) -> Shown {
        Shown { text, pending: None }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn text(&mut self) -> &str {
        for Replacement { bytes, text, .. } in self.pending.take().into_iter().flatten().rev() {
            self.text.replace_range(bytes, &text);
        }
        &self.text
    }

    /// Puts a kernel's code and metadata in their places. Gives the changes, and the lines that the old code had.
    pub fn revise(&mut self, code: String, revision: Revision) -> (Vec<LineChange>, Range<u32>) {
        let [old_code, old_metadata] = self.pending.get_or_insert_with(|| {
            let mut done = 0;
            revision.replaced.map(|bytes| {
                let lines_before =
                    line_count(&self.text[std::mem::replace(&mut done, bytes.end)..bytes.start]);
                Replacement { text: self.text[bytes.clone()].into(), bytes, lines_before }
            })
        });
        let lines = old_code.lines_before..old_code.lines_before + line_count(&old_code.text);
        let firsts = [lines.start, lines.end + old_metadata.lines_before];
        let mut changes = Vec::new();
        for ((old, new), first) in
            [(old_code, code), (old_metadata, revision.metadata)].into_iter().zip(firsts)
        {
            let moved = |it: LineChange| LineChange { first: first + it.first, end: first + it.end, ..it };
            changes.extend(line_changes::between(&old.text, &new).into_iter().map(moved));
            old.text = new;
        }
        (changes, lines)
    }
}
