//! Text that remembers where each of its bytes was written.
//!
//! A macro's expansion is a new string, cut from the macro's body and its arguments. It carries a
//! list of pieces that lead back to the source, so that a span inside it can be shown to the user.
//! A file is the simplest case: one piece.

use std::ops::Range;

use wavefence_text::Span;

/// The text from `at` up to the next piece.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    at: u32,
    origin: Origin,
}

#[derive(Clone, Copy, Debug)]
enum Origin {
    /// Copied byte for byte from this offset of the source.
    Copied(u32),
    /// Put in the place of this use of a parameter.
    Substituted(Span),
}

/// Borrowed text with its pieces. The first piece starts at 0.
#[derive(Clone, Copy)]
pub(super) struct View<'t> {
    pub text: &'t str,
    pub pieces: &'t [Piece],
}

#[derive(Debug, Default)]
pub(super) struct MappedText {
    text: String,
    pieces: Vec<Piece>,
}

impl Piece {
    pub const FIRST_FILE: [Piece; 1] = Piece::file(0);

    /// The only piece of a file that starts at `offset` in the request's space of offsets.
    pub const fn file(offset: u32) -> [Piece; 1] {
        [Piece { at: 0, origin: Origin::Copied(offset) }]
    }

    fn source_of(self, at: usize) -> Span {
        match self.origin {
            Origin::Copied(start) => {
                let start = start + (at as u32 - self.at);
                Span { start, end: start + 1 }
            }
            Origin::Substituted(span) => span,
        }
    }
}

impl View<'_> {
    /// Where a range of this text was written.
    pub fn span(&self, range: Range<usize>) -> Span {
        match self.pieces {
            [Piece { origin: Origin::Copied(base), .. }] => {
                Span { start: base + range.start as u32, end: base + range.end as u32 }
            }
            _ => self.span_across_pieces(range),
        }
    }

    fn span_across_pieces(&self, range: Range<usize>) -> Span {
        let source_of = |at| self.pieces.get(self.piece_at(at)).map_or(Span::default(), |p| p.source_of(at));
        let start = source_of(range.start).start;
        let end = if range.is_empty() { start } else { source_of(range.end - 1).end };
        Span { start, end: end.max(start) }
    }

    fn piece_at(&self, at: usize) -> usize {
        self.pieces.partition_point(|piece| piece.at as usize <= at).saturating_sub(1)
    }
}

impl MappedText {
    pub fn view(&self) -> View<'_> {
        View { text: &self.text, pieces: &self.pieces }
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    /// An empty text with room for a body and some arguments.
    pub fn with_room_for(body: View) -> MappedText {
        MappedText { text: String::with_capacity(body.text.len() + 64), pieces: Vec::with_capacity(16) }
    }

    pub fn copy_of(from: View, range: Range<usize>) -> MappedText {
        let mut copy = MappedText::default();
        copy.push_copy(from, range);
        copy
    }

    pub fn push_copy(&mut self, from: View, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        let pieces = &from.pieces[from.piece_at(range.start)..];
        for piece in pieces.iter().take_while(|piece| (piece.at as usize) < range.end) {
            let start = range.start.max(piece.at as usize);
            let origin = match piece.origin {
                Origin::Copied(_) => Origin::Copied(piece.source_of(start).start),
                substituted => substituted,
            };
            self.pieces.push(Piece { at: (self.text.len() + start - range.start) as u32, origin });
        }
        self.text.push_str(&from.text[range]);
    }

    /// Appends `text` in the place of what was written at `span`.
    pub fn push_substitute(&mut self, text: &str, span: Span) {
        if !text.is_empty() {
            self.pieces.push(Piece { at: self.text.len() as u32, origin: Origin::Substituted(span) });
            self.text.push_str(text);
        }
    }
}
