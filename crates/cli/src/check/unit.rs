//! Checks one text, or one kernel of a binary, and makes all that is to be printed of it. The text is then dropped.

use std::collections::BTreeMap;
use std::io::{IsTerminal, stdout};

use anyhow::Result;
use wavefence_core::{Finding, Input, Level, Message, Need, Report, Severity, TargetOptions, check};

use super::baseline::Findings;
use super::causes::Causes;
use super::identity::{Identity, Site};
use super::sarif::Results;
use super::{Format, Run};
use crate::Status;
use crate::assembly::Assembly;
use crate::config::Settings;
use crate::policy::Verdict;
use crate::render::MOST_SHOWN;

/// How many messages a file in a folder gets. One that is not understood may have one for each line.
const MOST_MESSAGES_IN_FOLDER: usize = 3;

/// What the units of one file share.
pub struct Context<'a> {
    pub run: &'a Run<'a>,
    pub settings: &'a Settings,
    /// What the baseline calls the file.
    pub name_in_baseline: String,
    pub is_named: bool,
}

#[derive(Default)]
pub struct Checked {
    /// The symbol, where the unit is a kernel or a function of a binary.
    pub kernel: Option<String>,
    pub processor: String,
    pub diagnostics: Vec<String>,
    /// The findings as text, unless they are grouped by cause; or the line of JSON.
    pub output: String,
    pub causes: Causes,
    pub sarif: Results,
    /// Those that a baseline would hold.
    pub findings: Findings,
    pub accepted: Accepted,
    pub summary: String,
    /// Whether there is nothing to show.
    pub is_quiet: bool,
    pub lds_is_partial: bool,
    pub status: Status,
}

/// How many findings are not shown, and why.
#[derive(Clone, Copy, Default)]
pub struct Accepted {
    pub in_baseline: usize,
    pub allowed: usize,
    pub by_comment: usize,
    pub pedantic: usize,
}

/// A finding that is not accepted.
pub struct Standing<'a> {
    pub finding: &'a Finding,
    pub identity: Identity,
    pub fails: bool,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'a str>,
    findings: Vec<JsonFinding<'a>>,
    ignored: Vec<&'a Finding>,
    pedantic: usize,
    diagnostics: &'a [Message],
    needs: &'a [Need],
    target: &'a Option<TargetOptions>,
    summary: &'a str,
}

#[derive(serde::Serialize)]
struct JsonFinding<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    cause: String,
}

impl Context<'_> {
    pub fn check(&self, mut assembly: Assembly, kernel: Option<&str>) -> Result<Checked> {
        let (Settings { workgroup, policy, .. }, run) = (self.settings, self.run);
        let options = &mut assembly.request.options;
        workgroup.apply(options);
        (options.hints, options.pedantic) = (policy.needs_hints(), policy.needs_pedantic());
        let (mut report, ()) = assembly.ask(|input| (check(Input { memo: Some(&run.memo), ..input }), ()))?;
        let processor = report.target.as_ref().and_then(|target| target.mcpu.clone()).unwrap_or_default();
        let mut checked = Checked { kernel: kernel.map(str::to_owned), processor, ..Checked::default() };
        self.allow(&mut report, &mut checked.accepted);
        self.hold_to_baseline(&assembly, &mut report.findings, &mut checked);

        let fails = |finding: &Finding| policy.verdict(finding) == Verdict::Fails;
        let (ignored, standing): (Vec<_>, Vec<_>) =
            report.findings.iter().partition(|it| it.ignored.is_some());
        let standing: Vec<_> = standing
            .into_iter()
            .map(|it| Standing { finding: it, identity: Identity::of(it, kernel), fails: fails(it) })
            .collect();
        match run.arguments.format {
            Format::Text if run.groups_by_cause(kernel.is_some()) => {
                checked.causes = Causes::of(&assembly, &standing)
            }
            Format::Text => checked.output = assembly.render(&report.findings, fails, stdout().is_terminal()),
            Format::Json => {
                let Report { diagnostics, needs, target, summary, .. } = &report;
                let with_cause = |it: &Standing<'_>| it.identity.cause();
                let findings =
                    standing.iter().map(|it| JsonFinding { finding: it.finding, cause: with_cause(it) });
                let json = Json {
                    file: &assembly.input.name,
                    kernel,
                    findings: findings.collect(),
                    ignored,
                    pedantic: checked.accepted.pedantic,
                    diagnostics,
                    needs,
                    target,
                    summary,
                };
                checked.output = serde_json::to_string(&json)? + "\n";
            }
            Format::Sarif => {}
        }
        if let Some(root) = &run.sarif_root {
            checked.sarif = Results::of(&assembly, &checked.processor, &standing, &report.diagnostics, root);
        }
        checked.is_quiet =
            standing.is_empty() && report.diagnostics.iter().all(|it| it.severity == Severity::Note);
        checked.status = Status::of(&report, fails);
        checked.diagnostics = self.diagnostics(&assembly, report.diagnostics);
        Ok(Checked { summary: report.summary, lds_is_partial: report.lds_is_partial, ..checked })
    }

    fn allow(&self, report: &mut Report, accepted: &mut Accepted) {
        accepted.pedantic = report.pedantic;
        report.findings.retain_mut(|finding| {
            let verdict = self.settings.policy.verdict(finding);
            match (verdict, &finding.ignored) {
                (Verdict::Hidden, _) => accepted.pedantic += usize::from(finding.level == Level::Pedantic),
                (_, Some(_)) => accepted.by_comment += 1,
                (Verdict::Allowed, None) => {
                    accepted.allowed += 1;
                    finding.ignored = Some("allowed".to_owned());
                }
                (Verdict::Fails | Verdict::Shown, None) => {}
            }
            verdict != Verdict::Hidden
        });
    }

    fn hold_to_baseline(&self, assembly: &Assembly, findings: &mut [Finding], checked: &mut Checked) {
        let Some(baseline) = &self.run.baseline else { return };
        let (texts, mut alike) = (assembly.texts(), BTreeMap::<_, Vec<_>>::new());
        for finding in findings.iter_mut().filter(|finding| finding.ignored.is_none()) {
            let identity = Identity::of(finding, checked.kernel.as_deref());
            alike.entry((checked.processor.clone(), identity)).or_default().push(finding);
        }
        for (key, findings) in alike {
            let sites: Vec<_> = findings.iter().map(|finding| Site::of(finding, &texts)).collect();
            let known = baseline.accepts(&self.name_in_baseline, &key, &sites);
            for (finding, is_known) in findings.into_iter().zip(known) {
                if is_known || self.run.arguments.update_baseline {
                    checked.accepted.in_baseline += 1;
                    finding.ignored = Some("in the baseline".to_owned());
                }
            }
            checked.findings.insert(key, sites);
        }
    }

    fn diagnostics(&self, assembly: &Assembly, mut messages: Vec<Message>) -> Vec<String> {
        let name = &assembly.input.name;
        for message in messages.iter_mut().filter(|message| message.at.is_none() && self.run.has_many_files) {
            message.message = format!("{name}: {}", message.message);
        }
        let is_brief = !self.is_named && !self.run.arguments.verbose;
        if is_brief {
            messages.sort_by_key(|message| message.severity != Severity::Error);
        }
        assembly.texts().diagnostics(&messages, if is_brief { MOST_MESSAGES_IN_FOLDER } else { MOST_SHOWN })
    }
}

impl Accepted {
    pub fn add(&mut self, more: Accepted) {
        self.in_baseline += more.in_baseline;
        self.allowed += more.allowed;
        self.by_comment += more.by_comment;
        self.pedantic += more.pedantic;
    }
}
