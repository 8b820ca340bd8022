//! The final stage: the listing, with what was removed on the way to it.

use wavefence_codegen::trace::{Amended, Amendment, Trace};
use wavefence_text::LineIndex;

use super::{Change, Sheet};
use wavefence_core::{Listing, Reason, ReasonKind};

pub(super) fn amended(listing: Listing, traces: &[Trace], lines: &LineIndex) -> Sheet {
    let mut amendments = traces.iter().flat_map(|trace| &trace.amendments).peekable();
    // Each dropped wait gets a line of its own here, with its reason.
    let mut reasons = listing.reasons.into_iter().filter(|it| it.kind != ReasonKind::Dropped).peekable();
    let (mut sheet, mut numbers) = (Sheet::default(), Vec::new());
    let explain = |sheet: &mut Sheet, amendment: &Amendment| {
        amendment.reason.iter().for_each(|(kind, text)| sheet.explain(*kind, text, &[]));
    };
    for ((text, &source_line), number) in
        listing.text.split_terminator('\n').zip(&listing.source_lines).zip(1..)
    {
        let mut own = None;
        while let Some(amendment) = amendments.next_if(|amendment| amendment.line <= number) {
            match &amendment.kind {
                Amended::Removed(text, span) => {
                    sheet.line(Change::Removed, &format!("\t{text}"), lines.line_of(span.start));
                    explain(&mut sheet, amendment);
                }
                Amended::Added => own = Some((Change::Added, amendment)),
                Amended::Changed => own = Some((Change::Changed, amendment)),
            }
        }
        sheet.line(own.map_or(Change::Same, |own| own.0), text, source_line);
        let line = sheet.changes.len() as u32;
        numbers.push(line);
        while let Some(reason) = reasons.next_if(|reason| reason.line == number) {
            sheet.listing.reasons.push(Reason { line, ..reason });
        }
        own.into_iter().for_each(|own| explain(&mut sheet, own.1));
    }
    for line in sheet.listing.reasons.iter_mut().filter_map(|reason| reason.producer_line.as_mut()) {
        *line = numbers[*line as usize - 1];
    }
    sheet
}
