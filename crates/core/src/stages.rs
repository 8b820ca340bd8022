//! The stages of the IR path.
//!
//! The compiler has one form between the IR and the listing: instructions on virtual registers, made in one walk
//! that also expands memory operations and applies the memory model. The three stages in the middle are
//! parts of that one result, and no passes of their own.

use serde::{Deserialize, Serialize};
use wavefence_codegen::trace::Trace;
use wavefence_ir::Module;

use crate::compile::{self, Detail};
use crate::{Ir, Language, Listing, Reading, Report, Request, module};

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

pub struct Traced {
    /// Empty for the stages in the middle.
    pub listing: Listing,
    /// Empty for the stages that are still IR.
    pub traces: Vec<Trace>,
}

/// Compiles IR with what a stage needs. `show` gets the result, if there is one, and gives the report's listing.
pub fn compile_to(
    request: &Request,
    stage: Stage,
    show: impl FnOnce(&Ir, Option<Traced>) -> Option<Listing>,
) -> (Report, Option<Reading<'_>>) {
    let mut reading = None;
    let report = crate::answer(request, Language::Ir, |report| {
        let detail = if stage == Stage::Final { Detail::Traces } else { Detail::Reasons };
        let (ir, mut traces) = compile::run(request, detail, report);
        if (Stage::Expanded..Stage::Final).contains(&stage) && report.listing.is_some() {
            // Selecting again is cheap, and the traces then need no room beside the later passes and their listing.
            report.listing = Some(Listing::default());
            traces = compile::select(&ir, report);
        }
        report.listing = show(&ir, report.listing.take().map(|listing| Traced { listing, traces }));
        reading = Some(Reading::Ir(ir));
    });
    (report, reading)
}

/// The module before it is canonicalized.
pub fn as_read(request: &Request) -> Module<'_> {
    module::parse(request).0
}
