//! The result of a check in two or three sentences.

use wavefence_machine::{InstId, Program};
use wavefence_workgroup::{Outcome, touches_lds};

use crate::{FindingKind, Language, Level, Report, Severity, counted};

pub(crate) fn of(
    report: &Report,
    program: &Program,
    outcome: Option<&Outcome>,
    needs_preprocessor: bool,
    place: &dyn Fn(InstId) -> String,
) -> String {
    use FindingKind::*;
    if program.is_empty() {
        return "The text gives no instructions, so nothing was checked.".to_owned();
    }
    let standing = || report.findings.iter().filter(|it| it.ignored.is_none());
    let count = |kind| standing().filter(|it| it.kind == kind && it.level != Level::Pedantic).count();
    let pedantic = report.pedantic + standing().filter(|it| it.level == Level::Pedantic).count();
    let ignored = report.findings.iter().filter(|finding| finding.ignored.is_some()).count();
    let faults = [
        (count(MissingWait), "missing wait", "missing waits"),
        (count(MissingWaitState), "missing wait state", "missing wait states"),
        (count(LdsRace), "race in LDS", "races in LDS"),
        (count(MissingOrder), "missing order", "missing orders"),
        (count(PossibleMissingOrder), "possibly missing order", "possibly missing orders"),
        (count(PossibleLdsRace), "possible race in LDS", "possible races in LDS"),
        (count(PossibleMissingWait), "possibly missing wait", "possibly missing waits"),
        (count(PossibleMissingWaitState), "possibly missing wait state", "possibly missing wait states"),
        (count(Gap), "gap in the analysis", "gaps in the analysis"),
    ];
    let errors = report.diagnostics.iter().filter(|it| it.severity == Severity::Error).count();
    let is_told = faults.iter().all(|row| row.0 == 0);
    let others = [
        (if is_told { 0 } else { errors }, "error", "errors"),
        (ignored, "ignored finding", "ignored findings"),
        (pedantic, "pedantic finding", "pedantic findings"),
        (count(RedundantWait), "redundant wait", "redundant waits"),
        (count(StrictWait), "over-strict wait", "over-strict waits"),
        (count(EarlyWait), "early wait", "early waits"),
        (count(LateLoad), "late load", "late loads"),
        (count(RepeatedWait), "repeated wait", "repeated waits"),
        (count(RedundantBarrier), "redundant barrier", "redundant barriers"),
    ];
    let list = |rows: &[(usize, &str, &str)]| {
        let parts = rows.iter().filter(|row| row.0 > 0).map(|&(count, one, many)| counted(count, one, many));
        parts.collect::<Vec<_>>().join(", ")
    };
    let mut verdict = list(&faults);
    if verdict.is_empty() {
        verdict += match (report.has_errors(), ignored) {
            (true, _) => "Part of the text was not understood. Nothing else was found",
            (false, _) if needs_preprocessor => "The C preprocessor was not run. Nothing was found",
            (false, 0) if outcome.map_or_else(|| touches_lds(program), |it| !it.is_complete()) => {
                "Nothing was found"
            }
            (false, 0) if report.language == Language::Ir => "Clean: no race in LDS",
            (false, 0) => "Clean: no wait or wait state is missing",
            (false, _) => "No other wait is missing",
        };
    }
    let others = Some(list(&others)).filter(|list| !list.is_empty()).map(|list| format!("; {list}"));
    format!(
        "{verdict} in {} for {}{}. {}",
        counted(program.len(), "instruction", "instructions"),
        program.target.processor,
        others.unwrap_or_default(),
        outcome.unwrap_or(&Outcome::default()).describe_coverage(program, place),
    )
}
