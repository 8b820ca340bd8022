//! Shrinks assembly to the few lines that give one of its findings, by delta debugging.

use std::ops::Range;

use rustc_hash::FxHashSet;
use wavefence_core::{Finding, FindingKind, Language, Options, Report, Request, Severity, check};

use crate::OnProgress;

/// The bytes that may be checked in all, which is a few seconds of work.
const MOST_WORK: usize = 100 << 20;
/// What a check costs beside its text.
const WORK_PER_CHECK: usize = 4 << 10;
/// A generated kernel has thousands. Those nearest to a line that stays are kept.
const MOST_COMMENT_LINES: usize = 24;

/// A shorter text that has the same finding, with the options that it needs. `finding` is an index into those
/// that [`check`] gives. The lines that the finding points at stay, and so do the waits among them, for
/// taking one of those away would make any text race. No error and no finding is added. The comments
/// between the lines that stay are kept.
pub fn reduce(request: &Request, finding: usize, on_progress: OnProgress) -> Option<Request> {
    let report = check(request);
    let wanted = report.findings.get(finding)?;
    let (language, target) = (Some(Language::Assembly), report.target.clone()?);
    let options = Options { language, target, ..request.options.clone() };
    let shown: Vec<u32> = lines_of(wanted).collect();
    let between = *shown.iter().min()?..=*shown.iter().max()?;
    let line = |(number, text): (u32, _)| {
        let must_stay = shown.contains(&number) || between.contains(&number) && str::contains(text, "s_wait");
        Line { number, text, must_stay }
    };
    let all: Vec<_> = (1..).zip(request.source.split_inclusive('\n')).map(line).collect();
    let mut reducer = Reducer {
        known: report.findings.iter().map(|finding| fault(finding, Some)).collect(),
        original: &report,
        wanted,
        trial: Request { source: String::new(), options },
        kept: all.clone(),
        work: 0,
    };
    let mut size = reducer.kept.len();
    let halvings = size.next_power_of_two().ilog2() as usize;
    for done in 0..halvings {
        on_progress(done, halvings + 1);
        size = size.div_ceil(2);
        reducer.remove_runs(size);
    }
    on_progress(halvings, halvings + 1);
    while (1..=3).rev().filter(|&size| reducer.remove_runs(size)).count() > 0 || reducer.remove_pair() {}
    reducer.restore_comments(&all);
    let options = Options { language: request.options.language, ..reducer.trial.options };
    Some(Request { source: reducer.kept.iter().map(|line| line.text).collect(), options })
}

#[derive(Clone, Copy)]
struct Line<'a> {
    /// In the original.
    number: u32,
    text: &'a str,
    must_stay: bool,
}

struct Reducer<'a> {
    original: &'a Report,
    known: FxHashSet<Fault>,
    wanted: &'a Finding,
    trial: Request,
    kept: Vec<Line<'a>>,
    work: usize,
}

impl<'a> Reducer<'a> {
    /// Returns whether any run of this many lines went.
    fn remove_runs(&mut self, size: usize) -> bool {
        let (mut start, before) = (0, self.kept.len());
        while start < self.kept.len() && self.work < MOST_WORK {
            let run = start..(start + size).min(self.kept.len());
            start = run.end - self.remove(|index| run.contains(&index));
        }
        self.kept.len() < before
    }

    /// Neither `.if` nor its `.endif` can go alone, and what stands between them may have to stay.
    fn remove_pair(&mut self) -> bool {
        let is_directive = |&index: &usize| self.kept[index].text.trim_start().starts_with('.');
        let directives: Vec<_> = (0..self.kept.len()).filter(is_directive).collect();
        directives
            .windows(2)
            .any(|pair| self.work < MOST_WORK && self.remove(|index| pair.contains(&index)) > 0)
    }

    /// Takes the chosen lines out, if the finding stays without them. Returns how many went.
    fn remove(&mut self, is_chosen: impl Fn(usize) -> bool) -> usize {
        let stays = |(index, line): &(usize, Line)| line.must_stay || !is_chosen(*index);
        let rest: Vec<_> =
            self.kept.iter().copied().enumerate().filter(stays).map(|(_, line)| line).collect();
        let removed = self.kept.len() - rest.len();
        if removed > 0 && self.try_keeping(rest) { removed } else { 0 }
    }

    fn restore_comments(&mut self, all: &[Line<'a>]) {
        let kept: Vec<_> = self.kept.iter().map(|line| line.number as usize - 1).collect();
        let distance = |comment: &Range<usize>| {
            let next = kept.partition_point(|&index| index < comment.start);
            Some(
                (comment.start - kept[next.checked_sub(1)?])
                    .min((kept.get(next)? + 1).checked_sub(comment.end)?),
            )
        };
        let mut between: Vec<_> = comments(all)
            .into_iter()
            .filter_map(|it| Some((distance(&it).filter(|&it| it > 0)?, it)))
            .collect();
        between.sort_by_key(|&(distance, _)| distance);
        let mut lines = self.kept.clone();
        for (_, comment) in between {
            if lines.len() + comment.len() <= kept.len() + MOST_COMMENT_LINES {
                lines.extend(&all[comment]);
            }
        }
        lines.sort_by_key(|line| line.number);
        self.try_keeping(lines);
    }

    fn try_keeping(&mut self, lines: Vec<Line<'a>>) -> bool {
        self.trial.source = lines.iter().map(|line| line.text).collect();
        let included: usize = self.trial.options.includes.iter().map(|file| file.text.len()).sum();
        self.work += self.trial.source.len() + included + WORK_PER_CHECK;
        let repeats = self.repeats(&check(&self.trial), &lines);
        if repeats {
            self.kept = lines;
        }
        repeats
    }

    fn repeats(&self, report: &Report, lines: &[Line]) -> bool {
        let Reducer { original, wanted, .. } = *self;
        let old_number = |line: u32| lines.get(line as usize - 1).map(|line| line.number);
        let is_same = |it: &Finding| {
            (it.kind, &it.counter, it.count, &it.register, &it.ignored)
                == (wanted.kind, &wanted.counter, wanted.count, &wanted.register, &wanted.ignored)
                && lines_of(it).map(old_number).eq(lines_of(wanted).map(Some))
        };
        // A wait that must stay may be left with nothing to wait for, which is no fault.
        let is_old = |it: &Finding| {
            it.kind.is_hint() && !wanted.kind.is_hint() || self.known.contains(&fault(it, old_number))
        };
        let mut errors = report.diagnostics.iter().filter(|message| message.severity == Severity::Error);
        errors.all(|error| original.diagnostics.iter().any(|old| old.message == error.message))
            && report.findings.iter().any(is_same)
            && report.findings.iter().all(is_old)
    }
}

/// A finding's kind and counter, and its own line and its producer's, as they are in the original.
type Fault = (FindingKind, Option<String>, Vec<Option<u32>>);

fn fault(finding: &Finding, old_number: impl Fn(u32) -> Option<u32>) -> Fault {
    let producer =
        finding.related.iter().map(|label| &label.at).find(|at| Some(at.line) == finding.producer_line);
    let places = [&finding.at].into_iter().chain(producer);
    let lines = places.map(|at| if at.file.is_none() { old_number(at.line) } else { Some(at.line) });
    (finding.kind, finding.counter.clone(), lines.collect())
}

/// The runs of lines that are each one comment, with no code beside it.
fn comments(lines: &[Line]) -> Vec<Range<usize>> {
    let (mut comments, mut open) = (Vec::new(), None);
    for (index, text) in lines.iter().map(|line| line.text.trim()).enumerate() {
        open = open.or(text.starts_with("/*").then_some(index));
        match (open, text.split_once("*/")) {
            (Some(start), Some((_, rest))) => {
                comments.extend(rest.is_empty().then_some(start..index + 1));
                open = None;
            }
            (None, _) if text.starts_with([';', '#']) || text.starts_with("//") => {
                comments.push(index..index + 1)
            }
            _ => {}
        }
    }
    comments
}

/// The lines of the main text that a finding points at.
fn lines_of(finding: &Finding) -> impl Iterator<Item = u32> {
    let places = [&finding.at].into_iter().chain(finding.related.iter().map(|label| &label.at));
    places.filter(|at| at.file.is_none()).map(|at| at.line)
}
