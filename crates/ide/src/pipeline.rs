//! The listing of each [`Stage`] of the IR path, with what it changed.

mod ir;
mod last;
mod machine;

use serde::{Deserialize, Serialize};
use wavefence_codegen::FunctionCache;
use wavefence_core::stages::{self, Stage, Traced};
use wavefence_core::{Ir, Language, Listing, Reading, Reason, ReasonKind, Report, Request, Suggestion};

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

impl Change {
    pub fn sign(self) -> char {
        [' ', '+', '~', '-'][self as usize]
    }
}

/// As [`wavefence_core::analyze`], with a stage in place of the assembly.
pub fn analyze(request: &Request, stage: Stage) -> Staged {
    analyze_keeping(request, stage).0
}

/// The same, with what was read.
pub(crate) fn analyze_keeping(request: &Request, stage: Stage) -> (Staged, Option<Reading<'_>>) {
    let mut changes = Vec::new();
    let (report, reading) = match request.language() {
        Language::Assembly => wavefence_core::analyze_again(request, &mut FunctionCache::default()),
        Language::Ir => stages::compile_to(request, stage, |ir, compiled| {
            let sheet = sheet_of(request, ir, stage, compiled)?;
            changes = sheet.changes;
            Some(sheet.listing)
        }),
    };
    (Staged { report, changes }, reading)
}

fn sheet_of(request: &Request, ir: &Ir, stage: Stage, compiled: Option<Traced>) -> Option<Sheet> {
    let (module, lines) = (&ir.module, ir.locator.lines());
    Some(match stage {
        Stage::Read => ir::as_read(&stages::as_read(request), lines),
        Stage::Canonical => ir::canonical(stages::as_read(request), request.options.canonicalize, lines),
        Stage::Expanded => machine::expanded(module, &compiled?.traces, lines),
        Stage::Selected => machine::selected(module, &compiled?.traces, lines),
        Stage::Requests => machine::requests(&compiled?.traces, lines),
        Stage::Final => compiled.map(|Traced { listing, traces }| last::amended(listing, &traces, lines))?,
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
            text: text.into().into(),
            source_line: self.listing.source_lines.last().copied().filter(|&line| line != 0),
            producer_line: None,
            suggestions: suggestions.to_vec(),
        });
    }

    fn note(&mut self, text: impl Into<String>) {
        self.explain(ReasonKind::Note, text, &[]);
    }
}
