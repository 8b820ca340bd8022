//! The worker's state: the text, the options, and the output that the page shows.

use wavefence_core::reference::describe;
use wavefence_core::{
    Edit, Finding, Label, Language, Listing, Location, Message, Options, Report, Request, Severity,
    TargetOptions,
};
use wavefence_text::LineIndex;

use crate::protocol::*;
use crate::utf16::Utf16Cursor;
use crate::{diff, folds, notes};

/// Nobody reads further down a list, and the page draws it after each keystroke.
const MOST_LISTED_PROBLEMS: usize = 100;

#[derive(Default)]
pub struct Session {
    request: Request,
    /// The output pane's text. Absent in a new worker, which cannot know it.
    shown: Option<String>,
    /// Whether `shown` came from a text that had no error.
    shown_is_whole: bool,
    /// The source with its missing waits added, where the output pane does not show that.
    unshown_listing: Option<String>,
    target: Option<TargetOptions>,
}

impl Session {
    pub fn answer(&mut self, query: Query) -> Reply {
        match query {
            Query::Analyze { change, options } => self.analyze(change, options),
            Query::FixAll => Reply::Fixes(self.all_fixes()),
            Query::Describe(subject) => {
                let card = describe(&subject.line, subject.word.as_deref(), self.target.as_ref());
                Reply::Described(subject, card)
            }
        }
    }

    fn analyze(&mut self, change: Option<LineChange>, options: Option<Options>) -> Reply {
        let is_typing = options.is_none();
        if let Some(options) = options {
            self.request.options = options;
        }
        if let Some(change) = &change {
            diff::apply(&mut self.request.source, change);
        }
        let report = wavefence_core::analyze(&self.request);
        self.present(report, is_typing)
    }

    fn present(&mut self, mut report: Report, is_typing: bool) -> Reply {
        let has_errors = report.diagnostics.iter().any(|message| message.severity == Severity::Error);
        let is_blank = self.request.source.trim().is_empty();
        let listing = if is_blank { Some(Listing::default()) } else { report.listing.take() };
        let can_fix_all = report.language == Language::Assembly
            && listing.as_ref().is_some_and(|listing| !is_blank && listing.text != self.request.source);
        self.unshown_listing = None;
        self.target = report.target.clone();
        let (state, output) = match listing {
            // Half-typed text is an error for a moment, and the function being typed in must not vanish.
            Some(listing) if is_blank || !(has_errors && is_typing && self.shown_is_whole) => {
                let state = match (is_blank, has_errors) {
                    (true, _) => OutputState::Absent,
                    (false, true) => OutputState::Partial,
                    (false, false) => OutputState::Whole,
                };
                self.shown_is_whole = state == OutputState::Whole;
                (state, Some(self.show(listing, report.language, is_typing)))
            }
            unshown => {
                self.unshown_listing = unshown.map(|listing| listing.text);
                let has_output = self.shown.as_ref().is_some_and(|shown| !shown.is_empty());
                (if has_output { OutputState::Stale } else { OutputState::Absent }, None)
            }
        };
        if is_blank {
            report.diagnostics.clear();
        }
        let problems = notes::of_problems(&self.request.source, marks(&report));
        let view = PanesView { language: report.language, problems, output };
        Reply::Analyzed { outcome: Box::new(self.outcome(report, state, can_fix_all)), view }
    }

    fn show(&mut self, listing: Listing, language: Language, is_typing: bool) -> OutputView {
        let changes = match &self.shown {
            Some(shown) if is_typing || language == Language::Assembly => {
                diff::line_changes(shown, &listing.text)
            }
            _ => diff::replacement(&listing.text),
        };
        // Pasted assembly is shown line for line: its directives are its author's.
        let folds = if language == Language::Ir { folds::directive_runs(&listing) } else { Vec::new() };
        let reasons = notes::of_reasons(&listing);
        self.shown = Some(listing.text);
        OutputView { changes, source_lines: Words(listing.source_lines), reasons, folds: Words(folds) }
    }

    fn outcome(&self, report: Report, output: OutputState, can_fix_all: bool) -> Outcome {
        let mut cursor = Utf16Cursor::new(&self.request.source);
        let total = report.diagnostics.len() + report.findings.len();
        let (mut diagnostics, mut findings) = (report.diagnostics, report.findings);
        diagnostics.sort_by_key(|message| message.severity);
        findings.sort_by_key(|finding| kind_of(finding).tone());
        let (errors, others): (Vec<_>, Vec<_>) =
            diagnostics.into_iter().partition(|message| message.severity == Severity::Error);
        let problems: Vec<Problem> = (errors.into_iter().map(problem_of_message))
            .chain(findings.into_iter().map(|finding| problem_of_finding(finding, &mut cursor)))
            .chain(others.into_iter().map(problem_of_message))
            .take(MOST_LISTED_PROBLEMS)
            .collect();
        Outcome {
            language: report.language,
            target: report.target,
            offers: report.offers,
            summary: report.summary,
            output,
            unlisted_problems: (total - problems.len()) as u32,
            problems,
            can_fix_all,
            needs: report.needs,
        }
    }

    /// The listing is the fixed text. Two findings' own edits may overlap, so they cannot simply be joined.
    fn all_fixes(&self) -> Vec<TextEdit> {
        let source = &self.request.source;
        let Some(fixed) = self.unshown_listing.as_ref().or(self.shown.as_ref()) else { return Vec::new() };
        let (lines, mut cursor) = (LineIndex::new(source), Utf16Cursor::new(source));
        let start_of = |index: u32| lines.span_of(index + 1).start;
        let edit = |change: LineChange| Edit {
            start: start_of(change.first),
            end: start_of(change.end),
            text: change.text,
        };
        let edits = diff::line_changes(source, fixed).into_iter().map(edit);
        edits.map(|edit| text_edit(edit, &mut cursor)).collect()
    }
}

/// Where each problem is marked. One in an included file goes to the nearest place in the source that leads to it.
fn marks(report: &Report) -> Vec<(ProblemKind, &Location, &str)> {
    fn in_source<'a>(at: &'a Location, related: &'a [Label]) -> Option<&'a Location> {
        [at].into_iter().chain(related.iter().rev().map(|label| &label.at)).find(|at| at.file.is_none())
    }
    let errors = report.diagnostics.iter().filter_map(|message| {
        let at = in_source(message.at.as_ref()?, &message.related)?;
        Some((ProblemKind::Diagnostic(message.severity), at, message.message.as_str()))
    });
    let findings = report.findings.iter().filter_map(|finding| {
        Some((kind_of(finding), in_source(&finding.at, &finding.related)?, finding.message.as_str()))
    });
    errors.chain(findings).collect()
}

fn kind_of(finding: &Finding) -> ProblemKind {
    if finding.ignored.is_some() { ProblemKind::Ignored } else { ProblemKind::Finding(finding.kind) }
}

fn problem_of_message(message: Message) -> Problem {
    Problem {
        kind: ProblemKind::Diagnostic(message.severity),
        message: message.message,
        help: message.help,
        at: message.at.map(place),
        related: places(message.related),
        fix: Vec::new(),
    }
}

fn problem_of_finding(finding: Finding, cursor: &mut Utf16Cursor) -> Problem {
    Problem {
        kind: kind_of(&finding),
        message: finding.message,
        help: finding.ignored,
        at: Some(place(finding.at)),
        related: places(finding.related),
        fix: finding.edits.into_iter().map(|edit| text_edit(edit, cursor)).collect(),
    }
}

fn text_edit(edit: Edit, cursor: &mut Utf16Cursor) -> TextEdit {
    TextEdit { from: cursor.offset(edit.start), to: cursor.offset(edit.end), insert: edit.text }
}

fn place(at: Location) -> Place {
    Place { file: at.file, line: at.line }
}

fn places(labels: Vec<Label>) -> Vec<(Place, String)> {
    labels.into_iter().map(|label| (place(label.at), label.message)).collect()
}
