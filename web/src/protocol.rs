//! The messages between the page and its worker. The editor's side is generated: see `typescript.rs`.
//!
//! Offsets here count UTF-16 units, as the editor does. The type parameters stand for the bulky parts:
//! the app hands those between the editor and the worker as JavaScript values, and never reads them.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use wavefence_core::stages::Stage;
use wavefence_core::{FindingKind, Language, Need, Offer, Options, Request, Severity, TargetOptions};
use wavefence_ide::all_targets::Comparison;
use wavefence_ide::caches::Diagram;
use wavefence_ide::flight::Flight;
use wavefence_ide::lds::Focus;
use wavefence_ide::reference::Card;
use wavefence_permalink::{Lines, LinkError, Permalink};

use crate::comparing::{DiffView, Page, PageQuery};
use crate::outline;
use wavefence_ide::targeting::Survey;

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Query<Change = LineChange> {
    Analyze {
        #[cfg_attr(test, ts(optional))]
        change: Option<Change>,
        /// Absent where they are as before.
        #[cfg_attr(test, ts(type = "unknown"))]
        options: Option<Options>,
        /// The target to take where neither the options nor the text name one. It is read with the options.
        #[cfg_attr(test, ts(type = "unknown"))]
        assumed: Option<TargetOptions>,
        /// The stage of the IR path that the output pane is to show, in place of the assembly.
        #[cfg_attr(test, ts(type = "unknown"))]
        stage: Option<Stage>,
        /// Whether the text is another one altogether, so that the last output says nothing of it.
        is_new: bool,
    },
    /// Asks for the changes that add every missing wait.
    FixAll,
    Describe(Subject),
    Inspect(Cursor),
    /// Asks for the next slice of the workgroup analysis. The last is answered as [`Query::Analyze`] is.
    Follow,
    /// Asks for the picture of LDS.
    Draw(#[cfg_attr(test, ts(type = "unknown"))] Focus),
    /// Asks for the memory operation at this line of the source on every target.
    Compare(#[cfg_attr(test, ts(type = "unknown"))] Option<u32>),
    SideBySide(#[cfg_attr(test, ts(type = "unknown"))] PageQuery),
    /// Asks how this whole text differs from the source.
    Diff(Change),
    /// Asks for the cost of the kernel with this index, or of the one that matters most.
    Cost(#[cfg_attr(test, ts(type = "unknown"))] Option<u32>),
    /// Asks for the assembly that this whole text, a thread trace, stands for.
    ReadTrace(Change),
    /// Asks for a short text that has the finding with this index.
    Reduce(u32),
    /// Asks for the next step towards the verdict on each processor that the text fits.
    Survey,
    /// Asks for a draft. The link is the draft's, but for the source and the second text.
    Encode {
        revision: u32,
        link: String,
        texts: [Change; 2],
        line_ends: [String; 2],
    },
    /// From the litmus page: a [`Question`](crate::workshop::Question) as JSON, which holds 64-bit values.
    Explore(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Pane {
    Source,
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Cursor {
    pub pane: Pane,
    pub line: u32,
    /// The line of the source that it comes from, or 0.
    pub source: u32,
    /// The lines that are selected in the source.
    pub selected: Option<Lines>,
}

/// What stands at the cursor. Its lines are those of the cursor's pane.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inspection {
    pub cursor: Cursor,
    pub card: Option<Card>,
    /// Absent in IR.
    pub flight: Option<Flight>,
    /// The lines of the operations that the findings on this line are about.
    pub racing: Vec<u32>,
    /// Pairs of lines, of which the cursor's is one: such an operation, and its finding. Each has its tone's class.
    pub races: Vec<(u32, u32, String)>,
    /// The first problem on the selected lines, where the outcome lists none there.
    pub unlisted: Option<Problem>,
    pub diagram: Option<Diagram>,
    /// The index of the diagram's step that the cursor stands on.
    pub step: Option<u32>,
}

/// What the editor tells the app.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum EditorEvent {
    Edited,
    /// All of the text was replaced. This is the new one as it was pasted, or nothing where that had no CR.
    Replaced(String),
    /// Undo or redo has brought back a text of the document with this key.
    Restored(String),
    Describe(Subject),
    /// The cursor has come to rest.
    Cursor(Cursor),
}

/// A word under the pointer, and its line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Subject {
    pub line: String,
    pub word: String,
    /// Present where the line is for another processor than the page's.
    pub mcpu: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(concrete(View = PanesView)))]
pub enum Reply<View = PanesView> {
    Ready,
    /// A part of the engine is still being downloaded. It comes from web/editor/worker.ts.
    Loading,
    /// The query is still being worked on.
    Progress(Progress),
    Analyzed {
        #[serde(with = "as_json")]
        #[cfg_attr(test, ts(type = "unknown"))]
        outcome: Box<Outcome>,
        view: View,
    },
    /// The workgroup analysis has no new outcome.
    Following(#[cfg_attr(test, ts(type = "unknown"))] Lds),
    /// An [`lds::Picture`](wavefence_ide::lds::Picture) as JSON.
    Drawn(Option<String>),
    /// A [`CostView`](crate::cost::CostView) as JSON, or why there is none.
    Costed(#[cfg_attr(test, ts(type = "unknown"))] Result<String, String>),
    TraceRead(#[cfg_attr(test, ts(type = "unknown"))] Result<String, String>),
    Fixes(Vec<TextEdit>),
    Described(Subject, #[cfg_attr(test, ts(type = "unknown"))] Option<Card>),
    Inspected(#[cfg_attr(test, ts(type = "unknown"))] Box<Inspection>),
    Compared {
        #[cfg_attr(test, ts(type = "unknown"))]
        comparison: Option<Comparison>,
        /// Whether it is of the text as it was before an error was typed.
        is_stale: bool,
    },
    /// Absent where there are more steps.
    Surveyed(#[cfg_attr(test, ts(type = "unknown"))] Option<Survey>),
    Paged(#[cfg_attr(test, ts(type = "unknown"))] Page),
    Diffed(#[cfg_attr(test, ts(type = "unknown"))] Box<DiffView>),
    Reduced(#[cfg_attr(test, ts(type = "unknown"))] Option<Request>),
    Encoded {
        revision: u32,
        #[cfg_attr(test, ts(type = "unknown"))]
        draft: Option<Encoded>,
    },
    /// An [`Answer`](crate::workshop::Answer) as JSON.
    Explored(String),
    Failed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Progress {
    pub done: u32,
    pub total: u32,
}

/// Replaces the lines `first..end`, counted from 0, each with its line end. `end` may be past the last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LineChange {
    pub first: u32,
    pub end: u32,
    /// It travels as UTF-8, but for a short one on its way to the worker.
    #[serde(serialize_with = "as_bytes", deserialize_with = "string_or_bytes")]
    #[cfg_attr(test, ts(type = "string | Uint8Array"))]
    pub text: String,
}

/// What a draft keeps.
#[derive(Debug, Serialize, Deserialize)]
pub struct Encoded {
    pub title: String,
    /// A permalink's fragment.
    pub link: String,
}

impl Encoded {
    pub fn of(link: &Permalink) -> Result<Encoded, LinkError> {
        let [source, second] = [&link.request.source, &link.compared.after].map(|text| text.trim());
        let title = outline::title(if source.is_empty() { second } else { source });
        Ok(Encoded {
            title: title + if second.is_empty() { "" } else { " (diff)" },
            link: link.to_fragment()?,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TextEdit {
    pub from: u32,
    pub to: u32,
    pub insert: String,
}

/// What the app shows around the panes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub language: Language,
    pub target: Option<TargetOptions>,
    /// Whether nobody chose the target, and the text does not name it.
    pub is_assumed: bool,
    pub offers: Vec<Offer>,
    pub summary: String,
    pub output: OutputState,
    /// The first of the errors and findings. The source pane marks them all.
    pub problems: Vec<Problem>,
    pub unlisted_problems: u32,
    pub can_fix_all: bool,
    /// Whether some pedantic findings are only counted.
    pub hides_pedantic: bool,
    /// Whether it is assembly with a synchronizing sequence.
    pub can_port: bool,
    pub needs: Vec<Need>,
    /// Present where the output is a stage.
    pub tally: Option<Tally>,
    pub lds: Lds,
}

/// How far the workgroup analysis of a text is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lds {
    /// There is nothing to follow, or the text is not whole.
    #[default]
    Unused,
    Pending,
    Followed,
}

/// How many lines a stage changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub stage: Stage,
    pub added: u32,
    pub changed: u32,
    pub removed: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum OutputState {
    Whole,
    /// It is of this text, without the parts that have errors.
    Partial,
    /// It is of an earlier text or target.
    Stale,
    Absent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
    pub help: Option<String>,
    pub at: Option<SourceLine>,
    pub related: Vec<(SourceLine, String)>,
    /// Its kernel, its address and the line that it was compiled from.
    pub whereabouts: Option<String>,
    pub fix: Vec<TextEdit>,
    /// What the fix does, in words.
    pub fix_meaning: Option<String>,
    /// The text of a litmus test that shows it.
    pub litmus: Option<String>,
    /// Its index among the report's findings, if it is one.
    pub finding: Option<u32>,
    /// The name of a finding's rule.
    pub rule: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProblemKind {
    Diagnostic(Severity),
    Finding(FindingKind),
    Pedantic,
    Ignored,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    /// An included file; absent for the source.
    pub file: Option<String>,
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{file}:{}", self.line),
            None => write!(f, "line {}", self.line),
        }
    }
}

impl ProblemKind {
    pub fn label(self) -> &'static str {
        match self {
            ProblemKind::Diagnostic(Severity::Error) => "error",
            ProblemKind::Diagnostic(Severity::Warning) => "warning",
            ProblemKind::Diagnostic(Severity::Note) => "note",
            ProblemKind::Finding(FindingKind::MissingWait) => "missing wait",
            ProblemKind::Finding(
                FindingKind::PossibleMissingWait | FindingKind::PossibleMissingWaitState,
            ) => "possibly missing",
            ProblemKind::Finding(FindingKind::MissingWaitState) => "missing wait state",
            ProblemKind::Finding(FindingKind::LdsRace) => "race",
            ProblemKind::Finding(FindingKind::PossibleLdsRace) => "possible race",
            ProblemKind::Finding(FindingKind::MissingOrder) => "missing order",
            ProblemKind::Finding(FindingKind::PossibleMissingOrder) => "possibly missing",
            ProblemKind::Finding(FindingKind::Gap) => "gap",
            ProblemKind::Finding(FindingKind::RedundantWait | FindingKind::RedundantBarrier) => "redundant",
            ProblemKind::Finding(FindingKind::StrictWait) => "too strict",
            ProblemKind::Pedantic => "pedantic",
            ProblemKind::Finding(FindingKind::EarlyWait) => "could sink",
            ProblemKind::Finding(FindingKind::LateLoad) => "could rise",
            ProblemKind::Finding(FindingKind::RepeatedWait) => "repeated",
            ProblemKind::Ignored => "ignored",
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            ProblemKind::Diagnostic(Severity::Error) => Tone::Error,
            ProblemKind::Finding(
                FindingKind::MissingWait
                | FindingKind::MissingWaitState
                | FindingKind::LdsRace
                | FindingKind::MissingOrder,
            ) => Tone::Missing,
            ProblemKind::Diagnostic(Severity::Warning)
            | ProblemKind::Finding(
                FindingKind::PossibleMissingWait
                | FindingKind::PossibleMissingWaitState
                | FindingKind::PossibleLdsRace
                | FindingKind::PossibleMissingOrder
                | FindingKind::Gap,
            ) => Tone::Warning,
            ProblemKind::Diagnostic(Severity::Note)
            | ProblemKind::Finding(
                FindingKind::RedundantWait
                | FindingKind::StrictWait
                | FindingKind::EarlyWait
                | FindingKind::LateLoad
                | FindingKind::RepeatedWait
                | FindingKind::RedundantBarrier,
            )
            | ProblemKind::Pedantic
            | ProblemKind::Ignored => Tone::Hint,
        }
    }
}

/// How a note looks, with the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Error,
    Missing,
    Wait,
    Ordering,
    Cache,
    Warning,
    Policy,
    Hint,
}

impl Tone {
    /// The style sheet's class.
    pub fn class(self) -> &'static str {
        match self {
            Tone::Error => "tone-error",
            Tone::Missing => "tone-missing",
            Tone::Wait => "tone-wait",
            Tone::Ordering => "tone-ordering",
            Tone::Cache => "tone-cache",
            Tone::Warning => "tone-warning",
            Tone::Policy => "tone-policy",
            Tone::Hint => "tone-hint",
        }
    }
}

/// What the editor shows.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct PanesView {
    pub language: Language,
    pub problems: NoteTable,
    /// Absent where the output is stale, and stays as it is.
    pub output: Option<OutputView>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct OutputView {
    pub language: Language,
    /// In order, and all in the lines of the earlier output.
    #[cfg_attr(test, ts(type = "Array<OutputChange>"))]
    pub changes: Vec<LineChange>,
    /// Each line's source line, or 0.
    pub source_lines: Words,
    pub reasons: NoteTable,
    /// For each run of directives: its start, its end and its number of lines.
    pub folds: Words,
    /// Present where those three are of one kernel's code alone, and count from its start. It is the same kernel until a
    /// whole output comes.
    pub revised: Option<Revised>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Revised {
    /// The lines `first..end` of the earlier output were its code. They count from 0.
    pub first: u32,
    pub end: u32,
    /// Where it starts in the source.
    pub source_start: u32,
}

/// Notes in the order of their lines. As objects, tens of thousands would take longer to send than to make.
#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct NoteTable {
    pub styles: Vec<NoteStyle>,
    /// For each note: its line, its index in `styles`, the columns at which its mark starts and ends,
    /// the source line that it points at or 0, the line of its own pane that it waits for or 0, and where it ends in `text`.
    pub rows: Words,
    /// Every note's words, as UTF-8.
    #[serde(serialize_with = "as_bytes")]
    #[cfg_attr(test, ts(type = "Uint8Array"))]
    pub text: String,
    pub actions: Vec<Action>,
}

/// A button on a note, which changes the source.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Action {
    /// The note's index.
    pub row: u32,
    pub label: String,
    pub edits: Vec<TextEdit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct NoteStyle {
    pub label: &'static str,
    pub class: &'static str,
    /// The gutter's sign.
    pub sign: &'static str,
    pub tints_line: bool,
    /// Whether the words stand beside the line, and are not only shown on hover.
    pub is_inline: bool,
}

/// Arrives as bytes, which the editor reads as a `Uint32Array`.
#[derive(Debug, Default)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "Uint8Array"))]
pub struct Words(pub Vec<u32>);

impl Serialize for Words {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes: Vec<[u8; 4]> = self.0.iter().map(|word| word.to_le_bytes()).collect();
        serializer.serialize_bytes(bytes.as_flattened())
    }
}

/// One string crosses from wasm to wasm several times faster than the objects that it stands for.
mod as_json {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    use super::Outcome;

    pub fn serialize<S: Serializer>(outcome: &Outcome, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&serde_json::to_string(outcome).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Box<Outcome>, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

fn string_or_bytes<'a, D: Deserializer<'a>>(deserializer: D) -> Result<String, D::Error> {
    struct Text;

    impl de::Visitor<'_> for Text {
        type Value = String;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string or UTF-8")
        }

        fn visit_str<E>(self, text: &str) -> Result<String, E> {
            Ok(text.into())
        }

        fn visit_byte_buf<E: de::Error>(self, bytes: Vec<u8>) -> Result<String, E> {
            String::from_utf8(bytes).map_err(E::custom)
        }
    }

    deserializer.deserialize_any(Text)
}

fn as_bytes<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(text.as_bytes())
}
