//! Shrinks assembly to the few lines that give one of its findings, by delta debugging.

use crate::{Finding, Language, Options, Report, Request, check};

/// The bytes that may be checked in all, which is a few seconds of work.
const MOST_WORK: usize = 100 << 20;
/// What a check costs beside its text.
const WORK_PER_CHECK: usize = 4 << 10;

/// A shorter text that has the same finding, with the options that it needs. `finding` is an index into those
/// that [`check`] gives. The lines that the finding points at stay, and so do the waits among them, for
/// taking one of those away would make any text race. No error is added.
pub fn reduce(request: &Request, finding: usize) -> Option<Request> {
    let report = check(request);
    let wanted = report.findings.get(finding)?;
    let (language, target) = (Some(Language::Assembly), report.target.clone()?);
    let mut trial =
        Request { source: String::new(), options: Options { language, target, ..request.options.clone() } };
    let all: Vec<(u32, &str)> = (1..).zip(request.source.split_inclusive('\n')).collect();
    let shown: Vec<u32> = lines_of(wanted).collect();
    let between = *shown.iter().min()?..=*shown.iter().max()?;
    let must_stay = |&(number, text): &(u32, &str)| {
        shown.contains(&number) || between.contains(&number) && text.contains("s_wait")
    };

    let (mut kept, mut work) = (all, 0);
    let mut size = kept.len().div_ceil(2);
    let included: usize = request.options.includes.iter().map(|file| file.text.len()).sum();
    while work < MOST_WORK {
        let (mut start, before) = (0, kept.len());
        while start < kept.len() && work < MOST_WORK {
            let end = (start + size).min(kept.len());
            let spared = kept[start..end].iter().filter(|line| must_stay(line));
            let rest: Vec<_> = kept[..start].iter().chain(spared).chain(&kept[end..]).copied().collect();
            let removed = kept.len() - rest.len();
            trial.source = rest.iter().map(|line| line.1).collect();
            work += trial.source.len() + included + WORK_PER_CHECK;
            start = end;
            if removed > 0 && repeats(&check(&trial), &report, wanted, &rest) {
                (kept, start) = (rest, end - removed);
            }
        }
        // Lines that come in pairs, such as `.if` and `.endif`, can go only once all between them has gone.
        size = match size {
            1 if kept.len() == before => break,
            1 => 3,
            2 | 3 => size - 1,
            _ => size.div_ceil(2),
        };
    }
    trial.source = kept.iter().map(|line| line.1).collect();
    trial.options.language = request.options.language;
    Some(trial)
}

/// The lines of the main text that a finding points at.
fn lines_of(finding: &Finding) -> impl Iterator<Item = u32> {
    let places = [&finding.at].into_iter().chain(finding.related.iter().map(|label| &label.at));
    places.filter(|at| at.file.is_none()).map(|at| at.line)
}

fn repeats(report: &Report, original: &Report, wanted: &Finding, lines: &[(u32, &str)]) -> bool {
    let old_number = |line: u32| lines.get(line as usize - 1).map(|line| line.0);
    let is_same = |it: &Finding| {
        (it.kind, &it.counter, it.count, &it.register)
            == (wanted.kind, &wanted.counter, wanted.count, &wanted.register)
            && lines_of(it).map(old_number).eq(lines_of(wanted).map(Some))
    };
    let was_there =
        |message: &crate::Message| original.diagnostics.iter().any(|old| old.message == message.message);
    let mut errors = report.diagnostics.iter().filter(|message| message.severity == crate::Severity::Error);
    errors.all(was_there) && report.findings.iter().any(is_same)
}
