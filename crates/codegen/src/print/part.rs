//! One function's part of a listing, which can be written again into a later listing.

use smallvec::SmallVec;
use wavefence_machine::InstId;
use wavefence_text::{Difference, Listing};

use super::Printer;
use super::writer::Position;
use crate::explain::Why;

pub struct Part {
    /// Which function of its listing it is. Its labels have that in them.
    number: u32,
    /// Its lines count from its own start.
    listing: Listing,
    mentions: Vec<Mention>,
    metadata: String,
    size: usize,
}

/// A reason whose words name lines of the source, so that it is worded anew when those move.
pub struct Mention {
    /// An index into the listing's reasons.
    pub reason: usize,
    pub why: Why,
    /// Each instruction that it names, with its source line.
    pub lines: SmallVec<[(InstId, u32); 2]>,
}

pub struct PartStart {
    out: Position,
    metadata: usize,
}

impl Part {
    pub fn size(&self) -> usize {
        self.size + self.metadata.len()
    }

    /// Takes in an edit of another function's text.
    pub fn follow(&mut self, edit: &Difference, is_after_it: bool) {
        let Listing { source_lines, reasons, .. } = &mut self.listing;
        let suggestions = reasons.iter_mut().flat_map(|reason| &mut reason.suggestions);
        for it in suggestions.flat_map(|suggestion| &mut suggestion.edits) {
            (it.start, it.end) = (edit.moved(it.start), edit.moved(it.end));
        }
        if !is_after_it || edit.added_lines == 0 {
            return;
        }
        let shift = |line: &mut u32| *line = line.wrapping_add_signed(edit.added_lines);
        let in_reasons = reasons.iter_mut().filter_map(|reason| reason.source_line.as_mut());
        source_lines.iter_mut().chain(in_reasons).filter(|line| **line != 0).for_each(shift);
        for Mention { reason, why, lines } in &mut self.mentions {
            lines.iter_mut().for_each(|(_, line)| shift(line));
            reasons[*reason].text = why
                .text(|id| lines.iter().find(|&&(named, _)| named == id).map_or(0, |&(_, line)| line))
                .into();
        }
    }
}

impl Printer<'_> {
    /// Makes room for these parts and a little more. Growing a long listing would copy it several times.
    pub fn reserve<'p>(&mut self, parts: impl Iterator<Item = &'p Part>) {
        let (mut bytes, mut metadata, mut reasons) = (0, 0, 0);
        for part in parts {
            bytes += part.listing.text.len();
            metadata += part.metadata.len();
            reasons += part.listing.reasons.len();
        }
        self.unreserved.take_if(|_| bytes > 0);
        let roomy = |size: usize| size + size / 16;
        self.metadata.reserve(roomy(metadata));
        self.out.reserve(roomy(bytes + metadata), roomy(reasons));
    }

    pub fn start_part(&mut self) -> PartStart {
        self.out.mentions = Some(Vec::new());
        PartStart { out: self.out.position(), metadata: self.metadata.len() }
    }

    /// The function with this number, which is all that has been written since `start`.
    pub fn end_part(&mut self, start: PartStart, number: u32) -> Part {
        let mut mentions = self.out.mentions.take().unwrap_or_default();
        mentions.iter_mut().for_each(|mention| mention.reason -= start.out.reasons);
        let (listing, size) = self.out.since(start.out);
        Part { number, listing, mentions, metadata: self.metadata[start.metadata..].into(), size }
    }

    /// Returns whether the part fits here, as the function with this number.
    pub fn write_part(&mut self, part: &Part, number: u32) -> bool {
        let fits = part.number == number && self.out.append(&part.listing, part.size);
        if fits {
            self.metadata += &part.metadata;
        }
        fits
    }
}
