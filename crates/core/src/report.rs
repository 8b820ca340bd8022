//! What the engine answers. Lines count from 1, and offsets are bytes.

use serde::{Deserialize, Serialize};
pub use wavefence_detect::Offer;
use wavefence_machine::{DebugLocation, InstId, Program};
use wavefence_text::{Edit, Listing, Severity};

use crate::{Language, TargetOptions};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub language: Language,
    /// The target that was used, with every field filled. Absent where none was given or found.
    pub target: Option<TargetOptions>,
    /// The targets that the text itself suggests, likeliest first.
    pub offers: Vec<Offer>,
    /// Whether the text is silent about its target, so that any offers are those that its instructions fit.
    #[serde(skip)]
    pub names_no_target: bool,
    /// The compiled IR, or the pasted assembly with its waits added. It may stand beside errors:
    /// a function that fails leaves the others whole.
    pub listing: Option<Listing>,
    /// The IR that was compiled, where the options ask for canonical atomics. Each rewritten line has its
    /// rule as a reason, which points at the line of the source that it was.
    pub canonical: Option<Listing>,
    pub diagnostics: Vec<Message>,
    /// Problems with the waits of pasted assembly.
    pub findings: Vec<Finding>,
    /// How many pedantic findings are not among them, since the options do not ask for those.
    #[serde(default)]
    pub pedantic: usize,
    /// How many synchronizing sequences the listing of assembly names.
    #[serde(skip)]
    pub sequences: usize,
    /// Whether the search for races in LDS left some code out. The summary says what.
    #[serde(skip)]
    pub lds_is_partial: bool,
    /// Files and symbols that the text needs and the request lacks.
    pub needs: Vec<Need>,
    /// The result in a sentence or two, with what was not checked.
    pub summary: String,
}

/// A range of the source, or of an included file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The name of an included file; absent for the source itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: u32,
    /// In characters, from 1.
    pub column: u32,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    /// Absent where the message is about the options.
    pub at: Option<Location>,
    pub related: Vec<Label>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub at: Location,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub level: Level,
    /// The stable name of its rule, which is one of [`rules`](crate::rules).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The line of the instruction that needs the wait, or of the wait that a hint is about.
    pub line: u32,
    pub counter: Option<String>,
    /// The loosest count that is safe.
    pub count: Option<u8>,
    pub producer_line: Option<u32>,
    pub register: Option<String>,
    /// The fewest operations of the producer's kind that follow it, on any path.
    pub age: Option<u8>,
    pub message: String,
    /// The edits in words.
    pub help: Option<String>,
    pub at: Location,
    /// The producer, the path, and the macro calls that lead here.
    pub related: Vec<Label>,
    /// The changes to the source that fix this one finding.
    pub edits: Vec<Edit>,
    /// The reason given in a `wavefence: ignore` comment that accepts the finding.
    pub ignored: Option<String>,
    /// The symbol of the kernel, or of the function, that it is in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    /// The instruction's, in machine code or in a listing of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<u64>,
    /// What the instruction was compiled from, where DWARF or `.loc` says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
    /// For a missing order, a litmus test whose condition is the failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub litmus: Option<String>,
    /// Of the instruction, also where the text gives it as data or as a macro's argument.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mnemonic: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub producer_mnemonic: Option<String>,
    /// In a macro or a repeat, how many more of its expansions have the fault.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub other_expansions: u32,
}

pub(crate) fn mnemonic_at(program: &Program, id: InstId) -> Option<String> {
    Some(program.instruction(id)?.form.opcode().name().to_owned())
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    /// 0 where it is not known.
    pub column: u32,
}

/// How much a finding matters, from the gravest down. It depends on the rule and on the code alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// Shown to happen.
    Error,
    /// The input cannot tell.
    Possible,
    /// The analysis cannot follow.
    Gap,
    /// LLVM pads or waits here, and code that ships in numbers does not. The kind is one of the possible ones.
    Pedantic,
    Hint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    MissingWait,
    PossibleMissingWait,
    MissingWaitState,
    PossibleMissingWaitState,
    LdsRace,
    PossibleLdsRace,
    /// A release, an acquire or a polling loop that cannot do its job.
    MissingOrder,
    PossibleMissingOrder,
    Gap,
    RedundantWait,
    StrictWait,
    EarlyWait,
    LateLoad,
    RepeatedWait,
    RedundantBarrier,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "kind", content = "name")]
pub enum Need {
    Include(String),
    Symbol(String),
}

impl Report {
    /// A report with nothing in it yet.
    pub fn new(language: Language) -> Report {
        Report {
            language,
            target: None,
            offers: Vec::new(),
            names_no_target: false,
            listing: None,
            canonical: None,
            diagnostics: Vec::new(),
            findings: Vec::new(),
            pedantic: 0,
            sequences: 0,
            lds_is_partial: false,
            needs: Vec::new(),
            summary: String::new(),
        }
    }

    /// Whether part of the input, or of the request, was not understood.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|message| message.severity == Severity::Error)
    }
}

impl SourceLine {
    pub(crate) fn of(program: &Program, id: InstId) -> Option<SourceLine> {
        let DebugLocation { file, line, column } = program.debug_location(id)?;
        Some(SourceLine { file: program.debug_files.get(&file)?.clone(), line, column })
    }
}

impl Finding {
    pub(crate) fn new(kind: FindingKind, at: Location, message: String) -> Finding {
        let (rule, counter, count, producer_line, register, age, help, related, edits, ignored) =
            Default::default();
        let line = at.line;
        Finding {
            kind,
            level: kind.level(),
            rule,
            line,
            counter,
            count,
            producer_line,
            register,
            age,
            message,
            help,
            at,
            related,
            edits,
            ignored,
            kernel: None,
            address: None,
            source: None,
            mnemonic: None,
            producer_mnemonic: None,
            other_expansions: 0,
            litmus: None,
        }
    }

    /// Its kernel, address and source line in words, where it has one of the last two. `name` spells a symbol.
    pub fn whereabouts(&self, name: impl Fn(&str) -> String) -> Option<String> {
        let source = self.source.as_ref().map(|SourceLine { file, line, column }| match column {
            0 => format!("from {file}:{line}"),
            _ => format!("from {file}:{line}:{column}"),
        });
        let address = self.address.map(|address| format!("at {address:#x}"));
        let kernel = self.kernel.as_deref().filter(|_| source.is_some() || address.is_some());
        let parts: Vec<_> = [kernel.map(|kernel| format!("in {}", name(kernel))), address, source]
            .into_iter()
            .flatten()
            .collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

impl FindingKind {
    /// As JSON has it.
    pub fn name(self) -> &'static str {
        match self {
            FindingKind::MissingWait => "missing-wait",
            FindingKind::PossibleMissingWait => "possible-missing-wait",
            FindingKind::MissingWaitState => "missing-wait-state",
            FindingKind::PossibleMissingWaitState => "possible-missing-wait-state",
            FindingKind::LdsRace => "lds-race",
            FindingKind::PossibleLdsRace => "possible-lds-race",
            FindingKind::MissingOrder => "missing-order",
            FindingKind::PossibleMissingOrder => "possible-missing-order",
            FindingKind::Gap => "gap",
            FindingKind::RedundantWait => "redundant-wait",
            FindingKind::StrictWait => "strict-wait",
            FindingKind::EarlyWait => "early-wait",
            FindingKind::LateLoad => "late-load",
            FindingKind::RepeatedWait => "repeated-wait",
            FindingKind::RedundantBarrier => "redundant-barrier",
        }
    }

    /// The level of its findings that are not pedantic.
    pub fn level(self) -> Level {
        match self {
            FindingKind::Gap => Level::Gap,
            _ if self.is_certain_fault() => Level::Error,
            _ if self.is_hint() => Level::Hint,
            _ => Level::Possible,
        }
    }

    pub fn is_hint(self) -> bool {
        use FindingKind::*;
        matches!(self, RedundantWait | StrictWait | EarlyWait | LateLoad | RepeatedWait | RedundantBarrier)
    }

    pub fn is_certain_fault(self) -> bool {
        matches!(
            self,
            FindingKind::MissingWait
                | FindingKind::MissingWaitState
                | FindingKind::LdsRace
                | FindingKind::MissingOrder
        )
    }
}

impl Level {
    /// As JSON has it.
    pub fn name(self) -> &'static str {
        match self {
            Level::Error => "error",
            Level::Possible => "possible",
            Level::Gap => "gap",
            Level::Pedantic => "pedantic",
            Level::Hint => "hint",
        }
    }
}

impl Message {
    /// An error about the request as a whole.
    pub fn error(message: impl Into<String>) -> Message {
        Message {
            severity: Severity::Error,
            message: message.into(),
            help: None,
            at: None,
            related: Vec::new(),
        }
    }
}
