//! Half-typed text is an error for a moment, and the function that is being typed in must not vanish. So the
//! editor keeps the text as it was before the error, and shows the results of that, marked as stale.

use wavefence_core::{Options, Report, Request, Severity};
use wavefence_text::Difference;

use crate::Document;

#[derive(Default)]
pub struct LastGood {
    /// The errors of the last text that was shown, in order. It need not have been free of them.
    errors: Option<Vec<String>>,
    /// That text, while the present one has an error that it had not.
    pub document: Option<Document>,
}

fn errors(report: &Report) -> Vec<String> {
    let errors = report.diagnostics.iter().filter(|message| message.severity == Severity::Error);
    let mut errors: Vec<_> = errors.map(|error| error.message.clone()).collect();
    errors.sort();
    errors
}

impl LastGood {
    /// The report is of the present text, which is shown. One with no result is not worth going back to.
    pub fn accept(&mut self, report: &Report) {
        *self = LastGood { errors: report.listing.is_some().then(|| errors(report)), document: None };
    }

    pub fn has_new_error(&self, report: &Report) -> bool {
        let Some(old) = &self.errors else { return false };
        let mut old = old.iter();
        !errors(report).iter().all(|error| old.any(|known| known == error))
    }

    /// `previous` is the text before the last change. It counts only where none is kept yet.
    pub fn keep(&mut self, previous: Option<Document>) {
        self.document = self.errors.as_ref().and_then(|_| self.document.take().or(previous));
    }

    /// Both are of the kept text, under other options.
    pub fn rebase(&mut self, report: &Report, document: Document) {
        *self = LastGood { errors: Some(errors(report)), document: Some(document) };
    }

    pub fn request(&self, options: &Options) -> Option<Request> {
        Some(Request { source: self.document.as_ref()?.request().source.clone(), options: options.clone() })
    }
}

/// The line of `earlier` that a line of `present` was.
pub fn earlier_line(earlier: &str, present: &str, line: u32) -> u32 {
    let Some(edit) = Difference::between(earlier, present) else { return line };
    let first = memchr::memchr_iter(b'\n', &earlier.as_bytes()[..edit.start as usize]).count() as u32 + 1;
    if line <= first { line } else { line.saturating_add_signed(-edit.added_lines).max(first) }
}
