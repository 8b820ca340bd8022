//! The workgroup analysis: as a step that follows an editor's first answer, and as the check of IR.

use wavefence_machine::{Cfg, InstId, Program};
use wavefence_workgroup::{Analysis, GroupSize, Note, NoteSubject, Outcome};

use crate::assembly::{self, Want, summary};
use crate::{Finding, FindingKind, Label, Language, Locator, Report, Request, answer, compile_program};

/// The analysis of one text, which [`analyze`](crate::analyze) leaves out. Dropping it cancels it.
pub struct Workgroups {
    program: Program,
    cfg: Cfg,
    analysis: Analysis,
}

impl Workgroups {
    /// Reads or compiles the text. Absent where that gives no whole program.
    pub fn new(request: &Request) -> Option<Workgroups> {
        let (program, accepted) = match request.language() {
            Language::Ir => (compile_program(request).1?.program, Vec::new()),
            Language::Assembly => {
                let read = assembly::run(request.into(), Want::Program, &mut Report::new(Language::Assembly))
                    .assembly?;
                read.cfg.map(|_| (read.program, read.accepted))?
            }
        };
        let analysis = Analysis::new(&program, options(request, accepted, true));
        Some(Workgroups { cfg: Cfg::new(&program), program, analysis })
    }

    /// Does a short piece of the work. Returns false once all is done.
    pub fn step(&mut self) -> bool {
        self.analysis.step(&self.program, &self.cfg)
    }

    /// Does the rest. Gives the report of [`analyze`](crate::analyze) for the same request with what was found, the
    /// outcome with its pictures, and the program that this is about, whose origins lie in the request's text.
    pub fn finish(mut self, request: &Request) -> (Report, Outcome, Program) {
        while self.step() {}
        let outcome = self.analysis.finish();
        let mut report = match request.language() {
            Language::Ir => crate::analyze(request),
            language => answer(request, language, |it| {
                drop(assembly::run(request.into(), Want::Listing(Some(&outcome)), it))
            }),
        };
        if report.language == Language::Ir && !outcome.kernels.is_empty() {
            let compiled = std::mem::take(&mut report.summary);
            report_on_ir(request, &self.program, &outcome, &mut report);
            report.summary = format!("{compiled} {}", report.summary);
        }
        (report, outcome, self.program)
    }
}

pub(crate) fn options(
    request: &Request,
    accepted: Vec<InstId>,
    records: bool,
) -> wavefence_workgroup::Options {
    let group_size = request.options.group_size.and_then(GroupSize::new);
    wavefence_workgroup::Options { group_size, hints: request.options.hints, records, accepted }
}

pub(crate) fn check_ir(request: &Request) -> Report {
    let (mut report, machine) = compile_program(request);
    if let Some(program) = machine.map(|it| it.program).filter(|_| report.listing.take().is_some()) {
        let outcome =
            wavefence_workgroup::analyze(&program, &Cfg::new(&program), options(request, Vec::new(), false));
        report_on_ir(request, &program, &outcome, &mut report);
    }
    report
}

fn report_on_ir(request: &Request, program: &Program, outcome: &Outcome, report: &mut Report) {
    let locator = Locator::new(&request.source);
    let place = |id| format!("line {}", locator.line(program.origin(id).span.start).1);
    let notes = outcome.notes(&place).into_iter().chain(outcome.wait_notes(&place));
    report.findings = notes.map(|note| finding(&note, program, &locator)).collect();
    report.findings.sort_by_key(|finding| finding.at.start);
    report.findings.dedup_by_key(|finding| (finding.kind, finding.at.start));
    report.lds_is_partial = !outcome.is_complete();
    report.summary = summary::of(report, program, Some(outcome), false, &place);
}

pub(crate) fn finding(note: &Note, program: &Program, locator: &Locator) -> Finding {
    let at = |id| locator.location(program.origin(id).span);
    let (kind, wait) = match &note.subject {
        NoteSubject::Race(race) if race.doubt.is_some() => (FindingKind::PossibleLdsRace, None),
        NoteSubject::Race(_) => (FindingKind::LdsRace, None),
        &NoteSubject::MissingWait { counter, count } => {
            (FindingKind::MissingWait, Some((counter.to_owned(), count)))
        }
        NoteSubject::RedundantBarrier => (FindingKind::RedundantBarrier, None),
    };
    let related: Vec<_> =
        note.related.iter().map(|(id, message)| Label { at: at(*id), message: message.clone() }).collect();
    let (producer_line, (counter, count)) = (related.first().map(|label| label.at.line), wait.unzip());
    let (rule, help) = (Some(note.rule.to_owned()), note.help.clone());
    Finding {
        rule,
        counter,
        count,
        producer_line,
        mnemonic: crate::mnemonic_at(program, note.inst),
        producer_mnemonic: note.related.first().and_then(|&(id, _)| crate::mnemonic_at(program, id)),
        help,
        related,
        ..Finding::new(kind, at(note.inst), note.message.clone())
    }
}
