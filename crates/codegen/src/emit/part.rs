//! One function's part of a listing, which can be written again into a later listing.

use wavefence_text::{Difference, Listing};

use super::Emitter;
use super::writer::Mark;

pub struct Part {
    /// Which function of its listing it is. Its labels have that in them.
    number: u32,
    /// Its lines count from its own start.
    listing: Listing,
    metadata: String,
    size: usize,
}

/// Where a part starts.
pub struct Start {
    out: Mark,
    metadata: usize,
}

impl Part {
    pub fn size(&self) -> usize {
        self.size + self.metadata.len()
    }

    /// Takes in an edit of another function's text.
    pub fn follow(&mut self, edit: &Difference, is_after_it: bool) {
        let lines = if is_after_it { edit.added_lines } else { 0 };
        let suggestions = self.listing.reasons.iter_mut().flat_map(|reason| &mut reason.suggestions);
        for it in suggestions.flat_map(|suggestion| &mut suggestion.edits) {
            (it.start, it.end) = (edit.moved(it.start), edit.moved(it.end));
        }
        if lines != 0 {
            self.listing.move_source_lines(lines);
        }
    }
}

impl Emitter<'_> {
    pub fn start(&self) -> Start {
        Start { out: self.out.mark(), metadata: self.metadata.len() }
    }

    /// The one function that has been written since `start`.
    pub fn part_since(&self, start: Start) -> Part {
        let (listing, size) = self.out.since(start.out);
        Part { number: self.count - 1, listing, metadata: self.metadata[start.metadata..].into(), size }
    }

    /// Returns whether the part fits here.
    pub fn write_again(&mut self, part: &Part) -> bool {
        let fits = part.number == self.count && self.out.append(&part.listing, part.size);
        if fits {
            self.metadata += &part.metadata;
            self.count += 1;
        }
        fits
    }
}
