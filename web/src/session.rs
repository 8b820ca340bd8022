//! The worker's state: the text, the options, and the output that the page shows.

mod cost;
#[cfg(test)]
mod revision_tests;
#[cfg(test)]
mod tests;
mod workgroup;

use std::fmt::Write;

use wavefence_core::stages::Stage;
use wavefence_core::{Edit, Finding, Label, Language, Listing, Location, Message, Report, Severity};
use wavefence_ide::pipeline::{Change, Staged};
use wavefence_ide::reference::describe;
use wavefence_ide::targeting::ASSUMED;
use wavefence_ide::{Analysis, Editor, Revision, caches, reduce};
use wavefence_permalink::Permalink;
use wavefence_text::LineIndex;

use crate::comparing::{Pager, diff_view};
use crate::notes::Mark;
use crate::protocol::*;
use crate::shown::Shown;
use crate::utf16::Utf16Cursor;
use crate::wording::{for_page, kernel_name};
use crate::{folds, line_changes, notes, workshop};

/// Nobody reads further down a list, and the page draws it after each keystroke.
const MOST_LISTED_PROBLEMS: usize = 100;

#[derive(Default)]
pub struct Session {
    /// Is called during a long query.
    pub on_progress: Option<fn(Progress)>,
    /// Gives milliseconds. With none, the workgroup analysis is a single slice.
    pub clock: Option<fn() -> f64>,
    editor: Editor,
    following: workgroup::Following,
    /// The output pane's text. Absent in a new worker, which cannot know it.
    shown: Option<Shown>,
    /// The source with its missing waits added, where the output pane does not show that.
    unshown_listing: Option<String>,
    /// Whether each pane holds assembly.
    source_is_assembly: bool,
    shown_is_assembly: bool,
    tally: Option<Tally>,
    races: Vec<Race>,
    /// The problems past those that the outcome lists, and the lines of the source that have a listed one.
    unlisted: Vec<Unworded>,
    listed_lines: Vec<u32>,
    pager: Pager,
    /// Of the present text, once the Cost view has asked.
    costs: Option<(Report, Vec<wavefence_core::cost::KernelCost>)>,
}

/// A finding whose consumer and producer are both lines of the source.
struct Race {
    consumer: u32,
    producer: u32,
    tone: Tone,
}

/// A problem as the report has it. A finding has its index there.
#[derive(Clone)]
enum Unworded {
    Message(Message),
    Finding(u32, Box<Finding>),
}

impl Unworded {
    fn line(&self) -> Option<u32> {
        let at = match self {
            Unworded::Message(message) => message.at.as_ref()?,
            Unworded::Finding(_, finding) => &finding.at,
        };
        at.file.is_none().then_some(at.line)
    }

    fn into_problem(self, cursor: &mut Utf16Cursor) -> Problem {
        match self {
            Unworded::Message(message) => problem_of_message(message),
            Unworded::Finding(index, finding) => problem_of_finding(index, *finding, cursor),
        }
    }
}

const MOST_RACES_DRAWN: usize = 16;

/// No instruction is longer, and a line of data can be as long as the file.
const LONGEST_LINE: usize = 400;

impl Session {
    pub fn answer(&mut self, query: Query) -> Reply {
        let listener = self.on_progress;
        let on_progress = &move |done, total| {
            listener.inspect(|tell| tell(Progress { done: done as u32, total: total as u32 }));
        };
        match query {
            Query::Analyze { change, options, assumed, stage, is_new } => {
                let is_typing = options.is_none();
                self.costs = None;
                if let Some(options) = options {
                    self.editor.set_options(options, assumed);
                }
                if is_new {
                    self.editor.forget_last_good();
                }
                if let Some(change) = change {
                    line_changes::apply(self.editor.edit(), &change);
                }
                let mut analysis = self.editor.analyze(stage, on_progress);
                self.begin_following(&mut analysis, stage, is_typing);
                self.present(analysis, stage, is_typing, is_new)
            }
            Query::Follow => apart(|| self.follow()),
            Query::Draw(focus) => apart(|| Reply::Drawn(self.draw(focus))),
            Query::FixAll => apart(|| Reply::Fixes(self.all_fixes())),
            Query::Describe(subject) => apart(|| {
                let own = subject
                    .mcpu
                    .as_ref()
                    .map(|name| self.editor.target().cloned().unwrap_or_default().on_processor(name));
                let card =
                    describe(&subject.line, Some(&subject.word), own.as_ref().or(self.editor.target()));
                Reply::Described(subject, card)
            }),
            Query::Inspect(cursor) => apart(|| Reply::Inspected(self.inspect(cursor).into())),
            Query::Compare(line) => apart(|| {
                let (comparison, is_stale) = self.editor.on_all_targets(line, on_progress);
                Reply::Compared { comparison, is_stale }
            }),
            Query::SideBySide(query) => {
                apart(|| Reply::Paged(self.pager.page_or_stale(&self.editor, query, on_progress)))
            }
            Query::Diff(after) => apart(|| {
                Reply::Diffed(diff_view(self.editor.request(), after.text, self.editor.targeting()).into())
            }),
            Query::Cost(kernel) => apart(|| Reply::Costed(self.cost(kernel))),
            Query::ReadTrace(trace) => apart(|| Reply::TraceRead(wavefence_trace::listing_of(&trace.text))),
            Query::Reduce(finding) => {
                apart(|| Reply::Reduced(reduce(self.editor.request(), finding as usize, on_progress)))
            }
            Query::Survey => apart(|| Reply::Surveyed(self.editor.survey())),
            Query::Encode { revision, link, texts, line_ends } => apart(|| {
                let draft = Permalink::from_fragment(&link).and_then(|mut link| {
                    [link.request.source, link.compared.after] =
                        [0, 1].map(|side| texts[side].text.replace('\n', &line_ends[side]));
                    Encoded::of(&link)
                });
                Reply::Encoded { revision, draft: draft.ok() }
            }),
            Query::Explore(question) => apart(|| Reply::Explored(workshop::answer(&question))),
        }
    }

    fn present(
        &mut self,
        Analysis { present, earlier, revision }: Analysis,
        stage: Option<Stage>,
        is_typing: bool,
        is_new: bool,
    ) -> Reply {
        let Staged { mut report, changes } = present;
        let stage = stage.filter(|_| report.language == Language::Ir);
        let has_errors = report.has_errors();
        let is_blank = self.editor.request().source.trim().is_empty();
        if let Some(canonical) = &report.canonical {
            _ = write!(report.summary, " Atomics made canonical: {}.", canonical.reasons.len());
        }
        let listing = report.listing.take().filter(|_| !is_blank);
        self.source_is_assembly = report.language == Language::Assembly;
        let can_fix_all = self.source_is_assembly
            && listing.as_ref().is_some_and(|it| it.text != self.editor.request().source);
        self.unshown_listing = None;
        let can_keep = !is_blank && !is_new && self.shown.as_ref().is_none_or(|shown| !shown.is_empty());
        let (state, listing) = match listing {
            Some(listing) if can_keep && self.editor.last_good().is_some() => {
                self.unshown_listing = Some(listing.text);
                (OutputState::Stale, None)
            }
            Some(listing) if has_errors => (OutputState::Partial, Some(listing)),
            Some(listing) => (OutputState::Whole, Some(listing)),
            None if can_keep => (OutputState::Stale, None),
            None => (OutputState::Absent, Some(Listing::default())),
        };
        let output = listing.map(|listing| {
            if let Some(revision) = revision {
                return self.show_revised(listing, revision);
            }
            let changes = if state == OutputState::Absent { &[][..] } else { &changes };
            self.show(listing, stage, changes, is_typing || self.source_is_assembly && !is_new)
        });
        let output = output.or_else(|| {
            let Staged { report, changes } = earlier?;
            let mut view = self.show(report.listing?, stage, &changes, false);
            // Its lines and its buttons speak of a text that is no longer there.
            (view.source_lines, view.reasons.actions) = Default::default();
            Some(view)
        });
        if self.editor.targeting().is_assuming() {
            report.summary += ASSUMED;
        }
        if is_blank {
            report.diagnostics.clear();
            report.summary.clear();
        }
        let marks = marks(&report);
        self.races = marks
            .iter()
            .filter_map(|mark| {
                Some(Race { consumer: mark.at.line, producer: mark.producer_line?, tone: mark.kind.tone() })
            })
            .collect();
        let problems = notes::of_problems(&self.editor.request().source, marks);
        let view = PanesView { language: report.language, problems, output };
        Reply::Analyzed { outcome: Box::new(self.outcome(report, state, can_fix_all)), view }
    }

    fn show(
        &mut self,
        listing: Listing,
        stage: Option<Stage>,
        marks: &[Change],
        is_like_the_last: bool,
    ) -> OutputView {
        let count = |change| marks.iter().filter(|&&other| other == change).count() as u32;
        self.tally = stage.map(|stage| Tally {
            stage,
            added: count(Change::Added),
            changed: count(Change::Changed),
            removed: count(Change::Removed),
        });
        let changes = match self.shown.as_mut().filter(|_| is_like_the_last) {
            Some(shown) => line_changes::between(shown.text(), &listing.text),
            None => line_changes::replacement(&listing.text),
        };
        self.shown_is_assembly = stage.is_none_or(|stage| stage == Stage::Final);
        // Pasted assembly is shown line for line: its directives are its author's.
        let is_compiled = self.shown_is_assembly && !self.source_is_assembly;
        let folds = if is_compiled { folds::directive_runs(&listing) } else { Vec::new() };
        let reasons = notes::of_reasons(&listing, marks, &self.editor.request().source);
        self.shown = Some(Shown::new(listing.text));
        OutputView {
            language: stage.map_or(Language::Assembly, Stage::language),
            changes,
            source_lines: Words(listing.source_lines),
            reasons,
            folds: Words(folds),
            revised: None,
        }
    }

    /// The listing is one kernel's code.
    fn show_revised(&mut self, listing: Listing, revision: Revision) -> OutputView {
        let source = &self.editor.request().source;
        let (folds, reasons) = (folds::directive_runs(&listing), notes::of_reasons(&listing, &[], source));
        let source_start = Utf16Cursor::new(source).offset(revision.source_start);
        let (changes, lines) = self.shown.get_or_insert_default().revise(listing.text, revision);
        OutputView {
            language: Language::Assembly,
            changes,
            source_lines: Words(listing.source_lines),
            reasons,
            folds: Words(folds),
            revised: Some(Revised { first: lines.start, end: lines.end, source_start }),
        }
    }

    fn inspect(&mut self, cursor: Cursor) -> Inspection {
        let target = self.editor.target().cloned();
        let of_operation = self
            .editor
            .source_at(cursor.source)
            .filter(|_| !self.source_is_assembly)
            .and_then(|it| it.cache_diagram(cursor.source));
        let shown = self.shown.as_mut().filter(|_| cursor.pane == Pane::Output).map_or("", Shown::text);
        let (document, races) = match cursor.pane {
            Pane::Source => (self.editor.source_at(cursor.line), &self.races[..]),
            Pane::Output => (self.shown_is_assembly.then(|| self.editor.output(shown)).flatten(), &[][..]),
        };
        let is_assembly = cursor.pane == Pane::Output || self.source_is_assembly;
        let flight = document.and_then(|it| it.flight(cursor.line));
        let diagram = of_operation.or_else(|| document.filter(|_| is_assembly)?.cache_diagram(cursor.line));
        let line = match &document {
            Some(document) => document.line(cursor.line),
            None => shown.lines().nth(cursor.line.saturating_sub(1) as usize).unwrap_or_default(),
        };
        let card = describe(&line[..line.floor_char_boundary(LONGEST_LINE)], None, target.as_ref());
        let mnemonic = line.split_whitespace().next().filter(|_| cursor.pane == Pane::Output);
        let is_here =
            |step: &caches::Step| mnemonic.is_some() && step.instruction.split(' ').next() == mnemonic;
        let step =
            diagram.as_ref().and_then(|it| it.steps.iter().position(is_here)).map(|index| index as u32);
        let racing =
            races.iter().filter(|race| race.consumer == cursor.line).map(|race| race.producer).collect();
        let races = races
            .iter()
            .filter(|race| race.producer == cursor.line || race.consumer == cursor.line)
            .map(|race| (race.producer, race.consumer, race.tone.class().to_owned()))
            .take(MOST_RACES_DRAWN)
            .collect();
        let is_selected = |line: u32| cursor.selected.is_some_and(|it| (it.first..=it.last).contains(&line));
        let unlisted = (self.unlisted.iter().find(|it| it.line().is_some_and(is_selected)))
            .filter(|_| !self.listed_lines.iter().copied().any(is_selected))
            .map(|it| it.clone().into_problem(&mut Utf16Cursor::new(&self.editor.request().source)));
        Inspection { cursor, card, flight, racing, races, unlisted, diagram, step }
    }

    fn outcome(&mut self, report: Report, output: OutputState, can_fix_all: bool) -> Outcome {
        let mut cursor = Utf16Cursor::new(&self.editor.request().source);
        let total = report.diagnostics.len() + report.findings.len();
        let (mut diagnostics, mut findings) =
            (report.diagnostics, (0..).zip(report.findings).collect::<Vec<_>>());
        diagnostics.sort_by_key(|message| message.severity);
        findings.sort_by_key(|(_, finding)| kind_of(finding).tone());
        let (errors, others): (Vec<_>, Vec<_>) =
            diagnostics.into_iter().partition(|message| message.severity == Severity::Error);
        let mut all = (errors.into_iter().map(Unworded::Message))
            .chain(findings.into_iter().map(|(index, finding)| Unworded::Finding(index, Box::new(finding))))
            .chain(others.into_iter().map(Unworded::Message));
        let listed: Vec<_> = all.by_ref().take(MOST_LISTED_PROBLEMS).collect();
        (self.listed_lines, self.unlisted) =
            (listed.iter().filter_map(Unworded::line).collect(), all.collect());
        let problems: Vec<_> = listed.into_iter().map(|it| it.into_problem(&mut cursor)).collect();
        Outcome {
            language: report.language,
            target: report.target,
            is_assumed: self.editor.targeting().is_assuming(),
            offers: report.offers,
            summary: for_page(&report.summary),
            output,
            unlisted_problems: (total - problems.len()) as u32,
            problems,
            can_fix_all,
            hides_pedantic: report.pedantic > 0,
            can_port: report.sequences > 0,
            needs: report.needs,
            tally: self.tally,
            lds: self.following.lds(),
        }
    }

    /// The listing is the fixed text. Two findings' own edits may overlap, so they cannot simply be joined.
    fn all_fixes(&mut self) -> Vec<TextEdit> {
        let source = &self.editor.request().source;
        let Some(fixed) = self.unshown_listing.as_deref().or(self.shown.as_mut().map(Shown::text)) else {
            return Vec::new();
        };
        let (lines, mut cursor) = (LineIndex::new(source), Utf16Cursor::new(source));
        let start_of = |index: u32| lines.span_of(index + 1).start;
        let edit = |change: LineChange| Edit {
            start: start_of(change.first),
            end: start_of(change.end),
            text: change.text,
        };
        let edits = line_changes::between(source, fixed).into_iter().map(edit);
        edits.map(|edit| cursor.edit(edit)).collect()
    }
}

/// Where each problem is marked. One in an included file goes to the nearest place in the source that leads to it.
fn marks(report: &Report) -> Vec<Mark<'_>> {
    fn in_source<'a>(at: &'a Location, related: &'a [Label]) -> Option<&'a Location> {
        [at].into_iter().chain(related.iter().rev().map(|label| &label.at)).find(|at| at.file.is_none())
    }
    let errors = report.diagnostics.iter().filter_map(|message| {
        let at = in_source(message.at.as_ref()?, &message.related)?;
        Some(Mark {
            kind: ProblemKind::Diagnostic(message.severity),
            at,
            text: &message.message,
            producer_line: None,
        })
    });
    let findings = report.findings.iter().filter_map(|finding| {
        let (kind, at) = (kind_of(finding), in_source(&finding.at, &finding.related)?);
        let is_producer =
            |label: &Label| label.at.file.is_none() && Some(label.at.line) == finding.producer_line;
        let has_arrow = kind.tone() != Tone::Hint && finding.related.iter().any(is_producer);
        Some(Mark {
            kind,
            at,
            text: &finding.message,
            producer_line: finding.producer_line.filter(|_| has_arrow),
        })
    });
    errors.chain(findings).collect()
}

/// Keeps an answer's code in a function of its own, which a first result then need not download.
#[inline(never)]
fn apart(answer: impl FnOnce() -> Reply) -> Reply {
    answer()
}

fn kind_of(finding: &Finding) -> ProblemKind {
    match finding.level {
        _ if finding.ignored.is_some() => ProblemKind::Ignored,
        wavefence_core::Level::Pedantic => ProblemKind::Pedantic,
        _ => ProblemKind::Finding(finding.kind),
    }
}

fn problem_of_message(message: Message) -> Problem {
    Problem {
        kind: ProblemKind::Diagnostic(message.severity),
        message: message.message,
        help: message.help.as_deref().map(for_page),
        at: message.at.map(place),
        related: places(message.related),
        whereabouts: None,
        fix: Vec::new(),
        fix_meaning: None,
        litmus: None,
        finding: None,
        rule: None,
    }
}

fn problem_of_finding(index: u32, finding: Finding, cursor: &mut Utf16Cursor) -> Problem {
    Problem {
        kind: kind_of(&finding),
        whereabouts: finding.whereabouts(kernel_name),
        message: for_page(&finding.message),
        // Where there are edits, the help is what they do.
        help: finding.ignored.or(finding.help.as_deref().filter(|_| finding.edits.is_empty()).map(for_page)),
        at: Some(place(finding.at)),
        related: places(finding.related),
        fix: finding.edits.into_iter().map(|edit| cursor.edit(edit)).collect(),
        fix_meaning: finding.help,
        litmus: finding.litmus,
        finding: Some(index),
        rule: finding.rule,
    }
}

fn place(at: Location) -> SourceLine {
    SourceLine { file: at.file, line: at.line }
}

fn places(labels: Vec<Label>) -> Vec<(SourceLine, String)> {
    labels.into_iter().map(|label| (place(label.at), label.message)).collect()
}
