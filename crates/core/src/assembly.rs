//! Pasted assembly: its findings, and its text with the waits that it lacks.

mod findings;
mod listing;
mod ordering;
mod scheduling;
pub(crate) mod summary;

use std::collections::{BTreeMap, BTreeSet};

use wavefence_asm::{self as asm, Parsed};
use wavefence_dataflow::TooComplex;
use wavefence_detect::Offers;
use wavefence_machine::{Cfg, InstId, SourceMap};
use wavefence_repair::{Editor, Obstacle, Remedy, Repair, Scope};
use wavefence_text::{Diagnostic, Span};
use wavefence_waitcnt::{Advice, Checker, Ignores};
use wavefence_workgroup::{Outcome, Race};

use crate::locate::Locator;
use crate::{Assembly, Edit, Input, Message, Need, Report, Request, reading, target};

/// What `fix` is to change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FixOptions {
    /// Leave out the waits that are only possibly missing.
    pub certain_only: bool,
    /// Also take out the waits that can never block.
    pub remove_redundant: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Want<'a> {
    /// Nothing is checked.
    Program,
    Findings,
    /// The findings, and the repaired text with its reasons. The workgroup is not followed: its outcome is given, or left out.
    Listing(Option<&'a Outcome>),
    Edits(FixOptions),
}

/// One text that has been read.
struct Subject<'a> {
    parsed: &'a Parsed<'a>,
    locator: &'a Locator<'a>,
    editor: Editor<'a>,
    ignores: Ignores<'a>,
    outcome: Option<&'a Outcome>,
    cfg: &'a Cfg,
    faults: Vec<wavefence_ordering::Fault>,
}

#[derive(Default)]
pub(crate) struct Checked<'a> {
    /// Empty unless they are wanted.
    pub edits: Vec<Edit>,
    pub assembly: Option<Assembly<'a>>,
}

/// Fills the report.
pub(crate) fn run<'a>(input: Input<'a>, want: Want, report: &mut Report) -> Checked<'a> {
    let request = input.request;
    let checked = read(input, report, |parsed, locator, report| {
        let cfg = parsed.is_whole.then(|| Cfg::new(&parsed.program));
        let ignores = Ignores::new(&parsed.sources);
        let accepted = ignores.accepted(&parsed.program);
        let edits = match (&cfg, want) {
            (_, Want::Program) => Vec::new(),
            (None, _) => {
                report.summary =
                    "Nothing was checked, since the text could not be read to its end.".to_owned();
                Vec::new()
            }
            // An empty page is where one starts, and an empty file is a build step that failed.
            (_, Want::Findings | Want::Edits(_)) if parsed.program.is_empty() && !report.has_errors() => {
                refuse("the text gives no instructions".to_owned(), report)
            }
            (Some(cfg), _) => {
                let editor = Editor::new(&parsed, cfg);
                let follows = !matches!(want, Want::Listing(_)) && parsed.needs.is_empty();
                let options = crate::workgroup::options(request, accepted.clone(), false);
                let followed = follows.then(|| match input.decoded.and(input.memo) {
                    Some(memo) => memo.analyze(&parsed.program, cfg, options),
                    None => wavefence_workgroup::analyze(&parsed.program, cfg, options),
                });
                let outcome = if let Want::Listing(given) = want { given } else { followed.as_ref() };
                let faults = wavefence_ordering::faults(&parsed.program, cfg);
                let subject =
                    Subject { parsed: &parsed, locator: &locator, editor, ignores, outcome, cfg, faults };
                let facts = outcome.map(Outcome::facts).unwrap_or_default();
                let checker = Checker::new(&parsed.program, cfg, &accepted).with_lds(&facts);
                let edits = subject.judge(request, checker, want, report);
                edits.unwrap_or_else(|limit| refuse(limit.to_string(), report))
            }
        };
        Checked { edits, assembly: Some(Assembly { program: parsed.program, locator, cfg, accepted }) }
    });
    checked.unwrap_or_default()
}

/// Reads the text and hands it on, unless its target or a symbol is refused.
pub(crate) fn read<'a, T>(
    Input { request, decoded, .. }: Input<'a>,
    report: &mut Report,
    then: impl FnOnce(Parsed, Locator<'a>, &mut Report) -> T,
) -> Option<T> {
    let Request { source, options } = request;
    if let Some(program) = decoded {
        report.target = Some(wavefence_detect::options_of(&program.target));
        return Some(then(asm::from_disassembly(program.clone(), source), Locator::new(source), report));
    }
    let includes: Vec<_> = options.includes.iter().map(|file| (&*file.name, &*file.text)).collect();
    let mut symbols = Vec::new();
    for symbol in &options.symbols {
        let Some(value) = asm::integer(&symbol.value) else {
            let message =
                format!("the symbol `{}` needs an integer, and not `{}`", symbol.name, symbol.value);
            refuse(message, report);
            return None;
        };
        symbols.push((symbol.name.trim(), value));
    }
    let input = asm::Input { text: source, includes: &includes, symbols: &symbols };
    let target = target::resolve(&options.target, Offers::of_assembly(input, &options.target), report)?;
    reading::count_text();
    let mut parsed = asm::read(input, &target);
    let diagnostics = std::mem::take(&mut parsed.diagnostics);
    let locator = Locator { sources: SourceMap::new(source, &includes) };
    report.diagnostics.extend(diagnostics.into_iter().map(|diagnostic| locator.message(diagnostic)));
    report.needs.extend(parsed.needs.iter().cloned().map(|need| match need {
        asm::Need::Include(name) => Need::Include(name),
        asm::Need::Symbol(name) => Need::Symbol(name),
    }));
    Some(then(parsed, locator, report))
}

fn refuse(message: String, report: &mut Report) -> Vec<Edit> {
    report.summary = format!("Nothing was checked: {message}.");
    report.diagnostics.push(Message::error(message));
    Vec::new()
}

impl Subject<'_> {
    fn judge(
        &self,
        request: &Request,
        mut checker: Checker,
        want: Want,
        report: &mut Report,
    ) -> Result<Vec<Edit>, TooComplex> {
        let verdict = checker.verdict()?;
        let fix = if let Want::Edits(options) = want { options } else { FixOptions::default() };
        let wants_hints = request.options.hints || fix.remove_redundant;
        let plain_lds = self.outcome.filter(|_| wants_hints).map(Outcome::plain_accesses).unwrap_or_default();
        let mut hints =
            if wants_hints { self.editor.hints_for_text(checker.hints(&plain_lds)?) } else { Vec::new() };
        hints.retain(|hint| !checker.is_accepted(hint.wait));
        let pedantic = request.options.pedantic;
        report.findings = self.findings(&verdict, if request.options.hints { &hints } else { &[] }, pedantic);
        if request.options.hints {
            self.add_scheduling_hints(checker.cfg(), &plain_lds, &mut report.findings)?;
        }
        report.pedantic = if pedantic { 0 } else { self.count_pedantic(&verdict) };
        if report.findings.len() > findings::MOST_FINDINGS {
            report.findings.truncate(findings::MOST_FINDINGS);
            let message = format!("there are more findings than the limit of {}", findings::MOST_FINDINGS);
            report.diagnostics.push(Message::error(message));
        }
        report
            .diagnostics
            .extend(self.warnings(&verdict.all.legacy_waits).map(|it| self.locator.message(it)));
        if let Some(span) = self.parsed.varies_at.filter(|_| !hints.is_empty()) {
            let outcome = if fix.remove_redundant {
                "no wait is removed"
            } else {
                "the hints hold for this build alone"
            };
            let warning =
                Diagnostic::warning(span, format!("another build may have other code here, so {outcome}"));
            report.diagnostics.push(self.locator.message(warning));
        }
        report.lds_is_partial = self.outcome.is_some_and(|outcome| !outcome.is_complete());
        report.summary =
            summary::of(report, &self.parsed.program, self.outcome, self.parsed.needs_preprocessor, &|id| {
                self.place(id)
            });
        if matches!(want, Want::Findings) {
            return Ok(Vec::new());
        }
        let scope = match (fix.certain_only, pedantic) {
            (true, _) => Scope::Certain,
            (false, false) => Scope::All,
            (false, true) => Scope::Pedantic,
        };
        let cures: Vec<_> = self.faults.iter().filter_map(|fault| self.cure_for(fault)).collect();
        let mut remedies = self.editor.remedies(&mut checker, &verdict, scope, &cures)?;
        let races = self.outcome.into_iter().flat_map(Outcome::judged).flat_map(|kernel| &kernel.races);
        remedies.extend(races.filter_map(barrier_for));
        remedies.extend(cures);
        let removes = fix.remove_redundant && self.parsed.varies_at.is_none();
        let idle = hints.iter().filter(|hint| removes && matches!(hint.advice, Advice::Idle { .. }));
        remedies.extend(idle.map(|hint| Remedy::Remove(hint.wait)));
        let repair = self.editor.repair(&remedies);
        report
            .diagnostics
            .extend(self.left_undone(&repair, &remedies).into_iter().map(|it| self.locator.message(it)));
        if matches!(want, Want::Listing(_)) {
            let listing = report.listing.insert(self.listing(&request.source, &repair.changes, &remedies));
            report.sequences = self.note_sequences(listing);
            return Ok(Vec::new());
        }
        Ok(edits_of(repair))
    }

    fn warnings(&self, legacy_waits: &[InstId]) -> impl Iterator<Item = Diagnostic> {
        let legacy = legacy_waits.first().map(|&id| {
            let message = "this target runs s_waitcnt as s_wait_idle, which drains every counter whatever \
                the counts say; it is checked as that";
            Diagnostic::warning(self.parsed.program.origin(id).span, message)
                .with_help("use s_wait_loadcnt, s_wait_dscnt and their kin")
        });
        let stray = |&span| {
            Diagnostic::warning(span, "this comment accepts nothing, since it has a line to itself")
                .with_help("put it at the end of the line of the instruction, or of the macro's call")
        };
        legacy.into_iter().chain(self.ignores.strays.iter().take(10).map(stray))
    }

    /// One warning for each of the first few obstacles.
    fn left_undone(&self, repair: &Repair, remedies: &[Remedy]) -> Vec<Diagnostic> {
        let mut obstacles = BTreeMap::new();
        for &(remedy, obstacle) in &repair.left {
            let span = self.parsed.program.origin(remedies[remedy].place()).span;
            obstacles.entry(obstacle.span()).or_insert((obstacle, BTreeSet::new())).1.insert(span);
        }
        let warning = |(obstacle, mut spans): (Obstacle, BTreeSet<Span>)| {
            let span = spans.pop_first()?;
            let others = match spans.len() {
                0 => String::new(),
                more => format!(", nor {}", crate::counted(more, "other place", "other places")),
            };
            Some(
                Diagnostic::warning(span, format!("this is not repaired{others}"))
                    .with_help(self.why_not(obstacle)),
            )
        };
        obstacles.into_values().filter_map(warning).take(10).collect()
    }

    fn why_not(&self, obstacle: Obstacle) -> String {
        obstacle.explain(&self.line_of(obstacle.span().unwrap_or_default()))
    }

    fn place(&self, id: InstId) -> String {
        self.line_of(self.parsed.program.origin(id).span)
    }

    /// "line 3", or "line 3 of regs.inc".
    fn line_of(&self, span: Span) -> String {
        match self.locator.line(span.start) {
            (Some(file), line) => format!("line {line} of {file}"),
            (None, line) => format!("line {line}"),
        }
    }

    /// The line of the main text that an instruction is written on, or that leads to it.
    fn main_line(&self, id: InstId) -> Option<u32> {
        self.locator.sources.main_lines(&self.parsed.program, id).next()
    }
}

fn barrier_for(race: &Race) -> Option<Remedy> {
    race.barrier.map(|it| Remedy::Barrier { before: it.before, wait: it.wait, first: race.first().inst })
}

fn edits_of(repair: Repair) -> Vec<Edit> {
    let edits = repair.changes.into_iter();
    edits.map(|change| Edit { start: change.span.start, end: change.span.end, text: change.text }).collect()
}
