//! The stages of the IR path, each with what it changed.
//!
//! The compiler has one form between the IR and the listing: instructions on virtual registers, made in one walk
//! that also expands memory operations and applies the memory model. The three stages in the middle are
//! parts of that one result, and no passes of their own.

mod ir;
mod last;
mod machine;

use serde::{Deserialize, Serialize};

use crate::compile::{self, Detail};
use crate::{Ir, Language, Listing, Reading, Reason, ReasonKind, Report, Request, Suggestion, module};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Read,
    Canonical,
    Expanded,
    Selected,
    Requests,
    Final,
}

/// How a line differs from the stage before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Same,
    Added,
    Changed,
    /// It stands as a comment, after [`REMOVED`].
    Removed,
}

pub const REMOVED: &str = ";- ";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Staged {
    /// Its listing is the stage's.
    #[serde(flatten)]
    pub report: Report,
    /// One for each line of the listing. Empty where the source is assembly, which has no stages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
}

impl Stage {
    pub const ALL: [Stage; 6] =
        [Stage::Read, Stage::Canonical, Stage::Expanded, Stage::Selected, Stage::Requests, Stage::Final];

    /// As the command line spells it.
    pub fn name(self) -> &'static str {
        ["read", "canonical", "expanded", "selected", "requests", "final"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["As read", "Canonical", "Expanded", "Selected", "Requests", "Final"][self as usize]
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Stage::Read => "The IR as it was understood, without its comments.",
            Stage::Canonical => "With InstCombine's rewrites of `atomicrmw`, if asked for.",
            Stage::Expanded => "Operations that are not one access, as selection builds them.",
            Stage::Selected => "All code, on virtual registers, without the memory model.",
            Stage::Requests => "What the memory model adds. Its waits are only requested.",
            Stage::Final => "With registers, and the waits that are kept or added.",
        }
    }

    /// For a download. The stages in the middle are no input for any tool.
    pub fn file_name(self) -> &'static str {
        match self {
            Stage::Read | Stage::Canonical => "wavefence.ll",
            Stage::Expanded | Stage::Selected | Stage::Requests => "wavefence.txt",
            Stage::Final => "wavefence.s",
        }
    }

    /// What most of its text is written in.
    pub fn language(self) -> Language {
        if self <= Stage::Expanded { Language::Ir } else { Language::Assembly }
    }
}

impl Change {
    pub fn sign(self) -> char {
        [' ', '+', '~', '-'][self as usize]
    }
}

/// As [`crate::analyze`], with a stage in place of the assembly.
pub fn analyze(request: &Request, stage: Stage) -> Staged {
    analyze_keeping(request, stage).0
}

/// The same, with what was read.
pub fn analyze_keeping(request: &Request, stage: Stage) -> (Staged, Option<Reading<'_>>) {
    if request.language() == Language::Assembly {
        let (report, reading) = crate::analyze_with(request, Detail::Reasons);
        return (Staged { report, changes: Vec::new() }, reading);
    }
    let (mut changes, mut reading) = (Vec::new(), None);
    let report = crate::answer(request, Language::Ir, |report| {
        let mut ir = Ir::read(request, report);
        let sheet = sheet_of(request, &mut ir, stage, report);
        (report.listing, changes) = sheet.map_or((None, Vec::new()), |it| (Some(it.listing), it.changes));
        reading = Some(Reading::Ir(ir));
    });
    (Staged { report, changes }, reading)
}

fn sheet_of(request: &Request, ir: &mut Ir, stage: Stage, report: &mut Report) -> Option<Sheet> {
    let (module, lines) = (&ir.module, ir.locator.lines());
    let detail = if stage >= Stage::Expanded { Detail::Traces } else { Detail::Reasons };
    let traces = ir.target.map(|target| {
        let compiled = compile::generate(request, module, &target, &ir.locator, detail, report);
        ir.atomics = compiled.atomics;
        compiled.traces
    });
    let compiled = report.listing.take().zip(traces);
    Some(match stage {
        Stage::Read => ir::as_read(&module::parse(request).0, lines),
        Stage::Canonical => ir::canonical(module::parse(request).0, request.options.canonicalize, lines),
        Stage::Expanded => machine::expanded(module, &compiled?.1, lines),
        Stage::Selected => machine::selected(module, &compiled?.1, lines),
        Stage::Requests => machine::requests(&compiled?.1, lines),
        Stage::Final => compiled.map(|(listing, traces)| last::amended(listing, &traces, lines))?,
    })
}

/// A stage as it is being written.
#[derive(Default)]
struct Sheet {
    listing: Listing,
    changes: Vec<Change>,
}

impl Sheet {
    /// `text` is one line.
    fn line(&mut self, change: Change, text: &str, source_line: u32) {
        let body = text.trim_start();
        let prefix = if change == Change::Removed { REMOVED } else { "" };
        self.listing.text.extend([&text[..text.len() - body.len()], prefix, body, "\n"]);
        self.listing.source_lines.push(source_line);
        self.changes.push(change);
    }

    /// Gives the last line a reason.
    fn explain(&mut self, kind: ReasonKind, text: impl Into<String>, suggestions: &[Suggestion]) {
        self.listing.reasons.push(Reason {
            line: self.changes.len() as u32,
            kind,
            text: text.into(),
            source_line: self.listing.source_lines.last().copied().filter(|&line| line != 0),
            producer_line: None,
            suggestions: suggestions.to_vec(),
        });
    }

    fn note(&mut self, text: impl Into<String>) {
        self.explain(ReasonKind::Note, text, &[]);
    }
}
