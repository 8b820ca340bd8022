//! The cure of the ordering analysis that rewrites a statement.

use wavefence_isa::Modifier;
use wavefence_machine::InstId;
use wavefence_ordering::is_coherence_bit;
use wavefence_text::{Span, is_blank};

use crate::Editor;

impl Editor<'_> {
    /// A statement with other coherence bits. It is `None` where a macro's argument may give some.
    pub(super) fn with_bits(&self, id: InstId, bits: &str) -> Option<(Span, String)> {
        let span = self.literal_site(id)?.span;
        let (text, old) = (self.text.get(span)?, self.program.instruction(id)?.modifiers.present());
        let is_bit = |word: &&str| is_coherence_bit(word.trim_matches(is_blank));
        let (written, kept): (Vec<_>, Vec<_>) = text.split_inclusive(is_blank).partition(is_bit);
        let is_literal =
            written.len() == (old & Modifier::COHERENCE_BITS).len() && !written.concat().contains('\\');
        is_literal.then(|| (span, format!("{} {bits}", kept.concat().trim_end_matches(is_blank))))
    }
}
