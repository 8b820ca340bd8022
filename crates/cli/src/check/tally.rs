//! Takes the results in order, prints what can be printed at once, and sums up the rest.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use wavefence_core::counted;
use wavefence_object::demangled;

use super::baseline::{self, Seen};
use super::causes::Causes;
use super::files::{Candidate, Skip};
use super::sarif::Results;
use super::unit::{Accepted, Checked};
use super::{Event, Format, Run};
use crate::{Status, complain, output, print, print_json, say};

pub struct Tally<'a> {
    run: &'a Run<'a>,
    /// It is drawn only on a terminal.
    progress: ProgressBar,
    status: Status,
    file: File,
    files: Count,
    /// The files with a unit whose LDS was not followed in full.
    partial: usize,
    units: usize,
    skipped: BTreeMap<Skip, usize>,
    accepted: Accepted,
    causes: Causes,
    sarif: Results,
    /// By the names that the baseline has.
    seen: BTreeMap<String, Seen>,
    /// The lines that follow findings which are grouped by cause.
    summaries: String,
}

/// The units of the current file so far.
#[derive(Default)]
struct File {
    units: Count,
    /// The units whose LDS was not followed in full.
    partial: usize,
    processors: Vec<String>,
    accepted: Accepted,
    seen: Seen,
    /// The summary of the last unit.
    summary: String,
}

/// Units or files, by how they came out.
#[derive(Default)]
struct Count {
    failed: usize,
    doubtful: usize,
    quiet: usize,
    unread: usize,
}

impl<'a> Tally<'a> {
    pub fn new(run: &'a Run<'a>, files: usize) -> Tally<'a> {
        let template =
            if run.has_many_files { "{bar:30} {pos}/{len} files  {wide_msg}" } else { "{wide_msg}" };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let progress = ProgressBar::new(files as u64).with_style(style);
        if run.has_many_files {
            progress.tick();
        }
        Tally {
            run,
            progress,
            status: Status::Fine,
            file: File::default(),
            files: Count::default(),
            partial: 0,
            units: 0,
            skipped: BTreeMap::new(),
            accepted: Accepted::default(),
            causes: Causes::default(),
            sarif: Results::default(),
            seen: BTreeMap::new(),
            summaries: String::new(),
        }
    }

    pub fn take(&mut self, candidate: Option<&Candidate>, event: Event) {
        match event {
            Event::Checked(checked) => self.take_unit(candidate, *checked),
            Event::Failed(error) => {
                self.file.units.unread += 1;
                self.sarif.add_error(&error);
                self.status = self.progress.suspend(|| complain(error));
            }
            Event::Skipped(skip) => {
                *self.skipped.entry(skip).or_default() += 1;
                if let Some(Candidate { path, .. }) = candidate.filter(|_| self.run.arguments.verbose) {
                    self.progress
                        .suspend(|| say(format_args!("skipped {} ({})", path.display(), skip.explain())));
                }
            }
            Event::Done => self.finish_file(candidate),
        }
    }

    fn take_unit(&mut self, candidate: Option<&Candidate>, checked: Checked) {
        let Checked { kernel, processor, mut output, summary, .. } = checked;
        if let Some(kernel) = kernel.as_ref().filter(|_| self.is_text() && !output.is_empty()) {
            output += &format!("{}: {summary}\n\n", demangled(kernel));
        }
        if !checked.diagnostics.is_empty() {
            self.progress.suspend(|| checked.diagnostics.iter().for_each(say));
        }
        self.print(&output);
        self.units += 1;
        if let Some(Candidate { path, .. }) = candidate.filter(|_| !self.progress.is_hidden()) {
            self.progress.set_message(match self.run.has_many_files {
                true => path.display().to_string(),
                false => {
                    format!("{}: {} checked", path.display(), counted(self.units, "function", "functions"))
                }
            });
        }
        self.status = self.status.max(checked.status);
        self.causes.add(checked.causes);
        self.sarif.add(checked.sarif);
        let file = &mut self.file;
        file.units.add(checked.status, checked.is_quiet);
        file.partial += usize::from(checked.lds_is_partial);
        file.accepted.add(checked.accepted);
        baseline::add(&mut file.seen.findings, checked.findings);
        let chosen = kernel.filter(|_| self.run.arguments.assembly.kernel.is_some());
        file.seen.units.insert((processor.clone(), chosen));
        if !file.processors.contains(&processor) {
            file.processors.push(processor);
        }
        file.summary = summary;
    }

    fn finish_file(&mut self, candidate: Option<&Candidate>) {
        self.progress.inc(1);
        let File { units, partial, processors, accepted, mut seen, summary } = std::mem::take(&mut self.file);
        if units.all() == 0 {
            return;
        }
        self.files.add(units.status(), units.doubtful == 0);
        self.accepted.add(accepted);
        self.partial += usize::from(partial > 0);
        let Some(Candidate { path, is_named, .. }) = candidate else { return };
        if let Some(baseline) = &self.run.baseline {
            // What was not understood says nothing of the findings that it had.
            if units.unread > 0 {
                seen.units.clear();
            }
            self.seen.insert(baseline.name_of(path), seen);
        }
        let is_told = *is_named
            || self.run.arguments.verbose
            || !self.run.groups_by_cause(false) && units.quiet < units.all();
        if !self.is_text() || summary.is_empty() || !is_told {
            return;
        }
        let mut line = if self.run.has_many_files { format!("{}: ", name(path)) } else { String::new() };
        let sentences = match units.all() {
            // Its summary counts the rest.
            1 => [Some(summary), Accepted { by_comment: 0, pedantic: 0, ..accepted }.describe(), None],
            all => {
                let (all, processors) = (counted(all, "function", "functions"), processors.join(", "));
                let checked = format!("Checked {all} for {processors}: {units}.");
                [Some(checked), accepted.describe(), describe_partial(partial, "function", "functions")]
            }
        };
        line += &sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
        line += "\n";
        if self.run.groups_by_cause(true) { self.summaries += &line } else { self.print(&line) }
    }

    pub fn finish(mut self) -> Result<Status> {
        self.progress.finish_and_clear();
        let (run, mut closing) = (self.run, Vec::new());
        if run.has_many_files {
            closing.push(self.total());
        }
        if let Some(baseline) = &run.baseline {
            let path = baseline.path.display();
            if run.arguments.update_baseline {
                let count = counted(baseline.write(std::mem::take(&mut self.seen))?, "finding", "findings");
                closing.push(format!("Wrote {path}, which accepts {count}."));
                if run.arguments.baseline.is_none() && run.config.baseline.is_none() {
                    closing
                        .push("To use it, give --baseline, or set `baseline` in wavefence.toml.".to_owned());
                }
            } else if let gone @ 1.. = baseline.count_gone(&self.seen) {
                let gone = counted(gone, "finding that is", "findings that are");
                closing.push(format!("{path} accepts {gone} gone; --update-baseline drops what is gone."));
            }
        }
        if self.is_text() {
            let closing: String = closing.iter().flat_map(|line| [line, "\n"]).collect();
            print(self.causes.render(run.arguments.verbose) + &self.summaries + &closing)?;
        } else if run.baseline.is_some() || !self.skipped.is_empty() {
            closing.iter().for_each(say);
        }
        if self.files.all() == 0 {
            let error =
                anyhow::anyhow!("no file with AMDGPU code was found; --verbose lists what was skipped");
            self.sarif.add_error(&error);
            self.status = complain(error);
        }
        if let Some(root) = &run.sarif_root {
            self.sarif.overflow().inspect(|overflow| say(format_args!("warning: {overflow}")));
            let log = self.sarif.into_log(root);
            if let Some(file) = &run.arguments.sarif_file {
                output::write(file, &serde_json::to_vec(&log)?)?;
            }
            if run.arguments.format == Format::Sarif {
                print_json(&log)?;
            }
        }
        Ok(self.status)
    }

    fn total(&self) -> String {
        let skipped: Vec<_> =
            self.skipped.iter().map(|(skip, count)| format!("{count} {}", skip.explain())).collect();
        let sentences = [
            Some(format!("Checked {}: {}.", counted(self.files.all(), "file", "files"), self.files)),
            self.causes.total().map(|total| format!("Shown: {total}.")),
            self.accepted.describe(),
            describe_partial(self.partial, "file", "files"),
            (!skipped.is_empty()).then(|| format!("Skipped: {}.", skipped.join(", "))),
        ];
        sentences.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    fn is_text(&self) -> bool {
        self.run.arguments.format == Format::Text
    }

    /// A result that cannot be written is told of once, and the rest are still checked for their status.
    fn print(&mut self, text: &str) {
        if !text.is_empty()
            && let Err(error) = self.progress.suspend(|| print(text))
            && self.status != Status::NotUnderstood
        {
            self.status = complain(error.into());
        }
    }
}

fn describe_partial(count: usize, one: &str, many: &str) -> Option<String> {
    let places = counted(count, one, many);
    (count > 0).then(|| {
        format!("Races in LDS were not checked in full in {places}; the summaries of --format json say why.")
    })
}

fn name(path: &Path) -> String {
    if path == Path::new("-") { "<stdin>".to_owned() } else { path.display().to_string() }
}

impl Count {
    fn add(&mut self, status: Status, is_quiet: bool) {
        *match status {
            Status::NotUnderstood => &mut self.unread,
            Status::Missing => &mut self.failed,
            Status::Fine if is_quiet => &mut self.quiet,
            Status::Fine => &mut self.doubtful,
        } += 1;
    }

    fn all(&self) -> usize {
        self.failed + self.doubtful + self.quiet + self.unread
    }

    fn status(&self) -> Status {
        match (self.unread, self.failed) {
            (1.., _) => Status::NotUnderstood,
            (0, 1..) => Status::Missing,
            (0, 0) => Status::Fine,
        }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Count { failed, doubtful, quiet, unread } = self;
        write!(f, "{failed} with errors, {doubtful} with other findings, {quiet} with none")?;
        if *unread > 0 { write!(f, ", {unread} not understood") } else { Ok(()) }
    }
}

impl Accepted {
    fn describe(self) -> Option<String> {
        let parts = [
            (self.in_baseline, "in the baseline"),
            (self.allowed, "allowed"),
            (self.by_comment, "ignored by a comment"),
            (self.pedantic, "pedantic"),
        ];
        let parts: Vec<_> =
            parts.iter().filter(|part| part.0 > 0).map(|(count, why)| format!("{count} {why}")).collect();
        (!parts.is_empty()).then(|| format!("Findings not shown: {}.", parts.join(", ")))
    }
}
