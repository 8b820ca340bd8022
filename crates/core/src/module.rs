//! IR as a request wants it: read, canonicalized if asked, and printed again.

use wavefence_ir::{Module, Rewrite, canonicalize, print_with_origins, read_for};
use wavefence_text::Diagnostic;

use crate::locate::Locator;
use crate::{Listing, Reason, ReasonKind, Report, Request};

pub(crate) fn parse(request: &Request) -> (Module<'_>, Vec<Diagnostic>) {
    crate::reading::count_text();
    let processor = request.options.target.processor();
    read_for(&request.source, processor.map_or("", |processor| processor.name()))
}

/// The report gets the reader's messages, and the canonical text where the options ask for it.
pub(crate) fn read<'a>(request: &'a Request, locator: &Locator, report: &mut Report) -> Module<'a> {
    let (mut module, diagnostics) = parse(request);
    report.diagnostics.extend(diagnostics.into_iter().map(|diagnostic| locator.message(diagnostic)));
    if request.options.canonicalize {
        let rewrites = canonicalize(&mut module);
        report.canonical = Some(listing(&module, &rewrites, locator));
    }
    module
}

/// Text with errors gets no listing: it would look whole, and LLVM would not take it.
pub(crate) fn reprint(request: &Request, report: &mut Report) {
    let locator = Locator::new(&request.source);
    let module = read(request, &locator, report);
    let canonical = report.canonical.take();
    if !report.has_errors() {
        report.listing = Some(canonical.unwrap_or_else(|| listing(&module, &[], &locator)));
    }
}

/// The module's text, with the rule on each line that was rewritten.
fn listing(module: &Module, rewrites: &[Rewrite], locator: &Locator) -> Listing {
    let (text, origins) = print_with_origins(module);
    let line_of = |offset| locator.lines().line_of(offset);
    let mut printed = (1..).zip(&origins).filter_map(|(line, origin)| Some((line, (*origin)?))).peekable();
    let mut line = 1;
    let reason = |rewrite: &Rewrite| {
        while let Some((next, _)) = printed.next_if(|&(_, origin)| origin <= rewrite.span.start) {
            line = next;
        }
        Reason {
            line,
            kind: ReasonKind::Note,
            text: format!("{rewrite}; it was `{}`", rewrite.before).into(),
            source_line: Some(line_of(rewrite.span.start)),
            producer_line: None,
            suggestions: Vec::new(),
        }
    };
    let reasons = rewrites.iter().map(reason).collect();
    Listing { text, source_lines: origins.iter().map(|origin| origin.map_or(0, line_of)).collect(), reasons }
}
