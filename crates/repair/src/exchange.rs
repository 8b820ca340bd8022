//! Swaps two runs of lines, each with its comments.

use wavefence_machine::InstId;
use wavefence_text::{Span, is_blank};

use crate::{Change, Editor, Purpose};

impl Editor<'_> {
    /// Puts the instructions from `middle` to `end` before those from `start`. All must lie in one block.
    ///
    /// There is no such change unless each is written out on a line of its own, with nothing between them that
    /// could give it another meaning. Listed addresses would be out of order, so nothing may jump by them.
    pub fn exchange(&self, start: InstId, middle: InstId, end: InstId) -> Option<Change> {
        let program = self.program;
        let (mut lines, mut cut) = (None::<Span>, 0);
        for id in (start.0..end.0).map(InstId).filter(|&id| !program.is_second_half(id)) {
            let site = self.literal_site(id).filter(|_| program.origin(id).expansion.is_none())?;
            let line = self.text.whole_lines(site.span);
            let (before, after) =
                (Span { end: site.span.start, ..line }, Span { start: site.span.end, ..line });
            let gap =
                self.text.get(Span { start: lines.map_or(line.start, |it| it.end), end: line.start })?;
            let (before, after) = (self.text.get(before)?, self.text.get(after)?);
            if !before.chars().all(is_blank)
                || !after.ends_with('\n')
                || !is_inert(after)
                || !gap.lines().all(is_inert)
            {
                return None;
            }
            if id == middle {
                cut = lines?.end;
            }
            lines = Some(Span { start: lines.unwrap_or(line).start, end: line.end });
        }
        let span = lines.filter(|_| program.numeric_jumps.is_empty() || !self.has_addresses)?;
        let text = [Span { start: cut, ..span }, Span { end: cut, ..span }].map(|part| self.text.get(part));
        Some(Change {
            span,
            text: [text[0]?, text[1]?].concat(),
            purpose: Purpose::Remedies(Default::default()),
        })
    }
}

/// Whether a line has only a comment or debug information.
fn is_inert(line: &str) -> bool {
    let code = line
        .split(';')
        .next()
        .and_then(|it| it.split("//").next())
        .unwrap_or_default()
        .trim_matches(is_blank);
    let is_debug_label = code.strip_prefix(".Ltmp").and_then(|it| it.strip_suffix(':'));
    code.is_empty()
        || code.strip_prefix(".loc").is_some_and(|rest| rest.starts_with(is_blank))
        || is_debug_label.is_some_and(|number| number.bytes().all(|it| it.is_ascii_digit()))
}
