//! The target of a text that names none: the editor assumes one, and finds out whether that matters.

use serde::{Deserialize, Serialize};
use wavefence_core::{FindingKind, Options, Report, Request, Severity, TargetOptions, check, counted};

use crate::OnProgress;
use crate::pipeline::Staged;

/// It follows a summary, which names the target.
pub const ASSUMED: &str = " The target is assumed.";

/// A step of a survey checks about this much text, so that a keystroke need not wait for all of it.
const BYTES_PER_STEP: usize = 100_000;

/// The verdict of an assembly on each processor that has all its instructions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survey {
    /// The one with the fewest faults first.
    pub groups: Vec<Verdict>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// Such as "2 missing".
    pub words: String,
    pub targets: Vec<TargetOptions>,
}

type Faults = Vec<Fault>;

#[derive(PartialEq)]
struct Fault {
    file: Option<String>,
    line: u32,
    /// Absent for an error in the text.
    kind: Option<FindingKind>,
}

#[derive(Default)]
pub struct Targeting {
    chosen: TargetOptions,
    assumed: Option<TargetOptions>,
    /// Whether the request has the assumed target.
    is_assuming: bool,
    /// Absent until they are needed.
    fitting: Option<Vec<TargetOptions>>,
    /// For the first of those.
    faults: Vec<Faults>,
}

impl Targeting {
    pub(crate) fn new(chosen: TargetOptions, assumed: Option<TargetOptions>) -> Targeting {
        Targeting { assumed: assumed.filter(|_| chosen.mcpu.is_none()), chosen, ..Targeting::default() }
    }

    pub fn is_assuming(&self) -> bool {
        self.is_assuming
    }

    /// Gives the request its target, and analyzes it. An assumption lasts until the text names a target.
    pub(crate) fn analyze(
        &mut self,
        request: &mut Request,
        on_progress: OnProgress,
        mut analyze: impl FnMut(&Request) -> Staged,
    ) -> Staged {
        self.faults.clear();
        // Fitting reads the text once for each processor. An old list shows its age by errors.
        self.fitting.take_if(|_| request.source.len() < BYTES_PER_STEP);
        if self.is_assuming {
            let staged = analyze(request);
            if staged.report.names_no_target {
                return staged;
            }
            (self.is_assuming, request.options.target) = (false, self.chosen.clone());
        } else if let Some(assumed) = self.assumed.as_ref().filter(|_| is_long_and_likely_silent(request)) {
            // A target on which the text has no error fits it, so the first result need not wait for the others.
            request.options.target = assumed.clone();
            let staged = analyze(request);
            self.is_assuming = staged.report.names_no_target && !staged.report.has_errors();
            if self.is_assuming {
                return staged;
            }
            request.options.target = self.chosen.clone();
        }
        let staged = analyze(request);
        let Report { target, offers, names_no_target, .. } = &staged.report;
        self.assumed.take_if(|_| target.is_some());
        let fits = |assumed: &&TargetOptions| {
            offers.is_empty() || offers.iter().any(|it| it.target.processor() == assumed.processor())
        };
        let Some(assumed) = self.assumed.as_ref().filter(|_| *names_no_target).filter(fits) else {
            return staged;
        };
        self.fitting = Some(offers.iter().map(|offer| offer.target.clone()).collect());
        // The page's limit is on silence, and fitting a long text has used some of it.
        if request.source.len() > BYTES_PER_STEP {
            on_progress(1, 2);
        }
        (self.is_assuming, request.options.target) = (true, assumed.clone());
        analyze(request)
    }

    /// The options for both texts of a diff, and whether their target is assumed: the second may name one.
    pub fn for_diff(&self, second: &Request) -> (Options, bool) {
        let is_assumed = self.is_assuming && check(second).names_no_target;
        let target = if is_assumed { &second.options.target } else { &self.chosen };
        (Options { target: target.clone(), ..second.options.clone() }, is_assumed)
    }

    /// Takes a step. Gives the survey after the last.
    pub(crate) fn survey(&mut self, request: &mut Request) -> Option<Survey> {
        let steps = 1 + BYTES_PER_STEP / request.source.len().max(1);
        let mut check_on = |target: &TargetOptions| {
            let own = std::mem::replace(&mut request.options.target, target.clone());
            let report = check(&*request);
            request.options.target = own;
            report
        };
        let fitting = self
            .fitting
            .get_or_insert_with(|| check_on(&self.chosen).offers.into_iter().map(|it| it.target).collect());
        let next = fitting.iter().skip(self.faults.len()).take(steps);
        self.faults.extend(next.map(|target| faults(&check_on(target))));
        (self.faults.len() == fitting.len()).then(|| grouped(fitting, &self.faults))
    }
}

/// A wrong guess costs one analysis, and changes no result.
fn is_long_and_likely_silent(Request { source, .. }: &Request) -> bool {
    source.len() > BYTES_PER_STEP && !source.contains("amdgcn")
}

fn faults(report: &Report) -> Faults {
    let errors = report.diagnostics.iter().filter(|message| message.severity == Severity::Error);
    let errors = errors.map(|error| error.at.clone().unwrap_or_default()).map(|at| Fault {
        file: at.file,
        line: at.line,
        kind: None,
    });
    let findings = report.findings.iter().filter(|it| it.ignored.is_none() && !it.kind.is_hint());
    let mut faults: Faults = errors
        .chain(findings.map(|it| Fault { file: it.at.file.clone(), line: it.at.line, kind: Some(it.kind) }))
        .collect();
    // Generations differ in how many counters one instruction waits on.
    faults.dedup();
    faults
}

fn grouped(targets: &[TargetOptions], faults: &[Faults]) -> Survey {
    let mut groups: Vec<(&Faults, Verdict)> = Vec::new();
    for (target, faults) in targets.iter().zip(faults) {
        match groups.iter_mut().find(|(own, _)| *own == faults) {
            Some((_, verdict)) => verdict.targets.push(target.clone()),
            None => {
                let is_repeat = groups.iter().any(|(own, _)| words(own) == words(faults));
                let words = words(faults) + if is_repeat { ", in other places" } else { "" };
                groups.push((faults, Verdict { words, targets: vec![target.clone()] }));
            }
        }
    }
    groups.sort_by_key(|(faults, _)| faults.len());
    Survey { groups: groups.into_iter().map(|(_, verdict)| verdict).collect() }
}

fn words(faults: &Faults) -> String {
    let count = |is_certain| {
        faults.iter().filter(|it| it.kind.map(FindingKind::is_certain_fault) == is_certain).count()
    };
    let rows = [
        (count(Some(true)), "fault", "faults"),
        (count(Some(false)), "possible fault", "possible faults"),
        (count(None), "error", "errors"),
    ];
    let parts: Vec<_> = rows
        .iter()
        .filter(|&&(count, ..)| count > 0)
        .map(|&(count, one, many)| counted(count, one, many))
        .collect();
    if parts.is_empty() { "No finding".into() } else { parts.join(", ") }
}
