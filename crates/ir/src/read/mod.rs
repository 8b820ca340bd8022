//! Text to [`Module`], in one pass.
//!
//! Each top-level entity is read alone. Its first error marks it broken, and reading goes on at the next line
//! that starts an entity. A name that is used before it is defined gets its id at once. Local names are
//! settled at the end of their function, and the rest at the end of the module.

mod attributes;
mod body;
mod calls;
mod constants;
mod cursor;
mod entities;
mod instructions;
mod link;
mod memory;
mod metadata;
mod operations;
mod paste;
mod types;
mod upgrade;
mod vocabulary;

use rustc_hash::{FxHashMap, FxHashSet};
use wavefence_text::{Diagnostic, MAX_SOURCE_BYTES, Span};

pub use self::vocabulary::newer_llvm_help;
use crate::lexer::{Kind, Lexer, Name, Token};
use crate::{Attribute, GlobalId, List, MetadataId, Module, TypeId, device_parts, limits};

type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// Reads and verifies a module. Of an offload bundle it reads the first amdgcn module.
///
/// A function that is not marked broken is well formed, whatever errors the rest of the text has.
pub fn read(text: &str) -> (Module<'_>, Vec<Diagnostic>) {
    read_for(text, "")
}

/// As [`read`], but of an offload bundle it takes the module for this processor if there is one.
pub fn read_for<'a>(text: &'a str, processor: &str) -> (Module<'a>, Vec<Diagnostic>) {
    let refusal = |message: String| (Module::default(), vec![Diagnostic::error(Span::default(), message)]);
    if text.len() > MAX_SOURCE_BYTES {
        return refusal(format!("the text is past the limit of {} MiB", MAX_SOURCE_BYTES >> 20));
    }
    let parts = device_parts(text);
    let wanted =
        parts.iter().find(|part| part.target_id().and_then(|id| id.split(':').next()) == Some(processor));
    let span = wanted.or(parts.first()).map_or(Span::new(0, text.len()), |part| part.span);
    let mut reader = Reader::new(text, span);
    reader.entities();
    if let Err(error) = reader.check_size() {
        return (Module { source: text, ..Module::default() }, vec![*error]);
    }
    reader.link();
    (reader.module, first_messages(reader.diagnostics))
}

/// In source order. Where there are too many, errors come before warnings.
fn first_messages(mut messages: Vec<Diagnostic>) -> Vec<Diagnostic> {
    // The message that reading stopped is one past the limit.
    if messages.len() > limits::ERRORS + 1 {
        messages.sort_by_key(|message| message.severity);
        let more = messages.len() - limits::ERRORS - 1;
        let Diagnostic { severity, span, .. } = messages[limits::ERRORS + 1];
        messages.truncate(limits::ERRORS + 1);
        let text = format!("{more} more messages are past the limit of {}, and are left out", limits::ERRORS);
        messages.push(Diagnostic::new(severity, span, text));
    }
    messages.sort_by_key(|message| message.span.start);
    messages
}

struct Reader<'a> {
    module: Module<'a>,
    diagnostics: Vec<Diagnostic>,
    /// Of what is not known. They do not count towards the limit at which reading stops.
    remarks: Vec<Diagnostic>,
    lexer: Lexer<'a>,
    token: Token,
    /// Its text if it is a word, or else nothing.
    word: &'a str,
    /// Where the token before the present one ends.
    previous_end: u32,
    depth: u32,
    /// The instructions and parameters so far.
    values: usize,
    named_types: types::NamedTypes<'a>,
    globals: FxHashMap<Name<'a>, GlobalId>,
    /// The number that `@""` stands for.
    next_global: u32,
    /// In step with the module's globals: whether a definition has been met, good or bad.
    defined: Vec<bool>,
    /// The global whose definition is being read.
    owner: Option<GlobalId>,
    uses: Vec<link::Use>,
    /// Intrinsics that are called and not declared, by name and signature.
    implied: FxHashMap<(String, TypeId), GlobalId>,
    /// For each function that is called, the arguments that must be literals, or the fault of its signature.
    intrinsics: FxHashMap<GlobalId, std::result::Result<u64, String>>,
    groups: FxHashMap<u32, List<Attribute<'static>>>,
    failed_groups: Vec<u32>,
    nodes: FxHashMap<u32, MetadataId>,
    /// Numbered nodes that are not defined yet, each with its first use.
    missing_nodes: FxHashMap<MetadataId, Span>,
    /// Those of them whose definition has an error, which says enough.
    failed_nodes: FxHashSet<MetadataId>,
    /// The nodes of `!mmra` whose tags have been looked at.
    tagged: FxHashSet<MetadataId>,
    tails: metadata::Tails,
    body: body::Body<'a>,
}

impl<'a> Reader<'a> {
    fn new(source: &'a str, span: Span) -> Reader<'a> {
        let mut reader = Reader {
            module: Module { source, span, ..Module::default() },
            diagnostics: Vec::new(),
            remarks: Vec::new(),
            token: Token { kind: Kind::End, span: Span { end: span.start, ..span }, number: None },
            word: "",
            lexer: Lexer::new(source, span),
            previous_end: 0,
            depth: 0,
            values: 0,
            named_types: Default::default(),
            globals: Default::default(),
            next_global: 0,
            defined: Vec::new(),
            owner: None,
            uses: Vec::new(),
            implied: Default::default(),
            intrinsics: Default::default(),
            groups: Default::default(),
            failed_groups: Vec::new(),
            nodes: Default::default(),
            missing_nodes: Default::default(),
            failed_nodes: Default::default(),
            tagged: Default::default(),
            tails: Default::default(),
            body: Default::default(),
        };
        reader.advance();
        reader
    }

    fn entities(&mut self) {
        while self.token.kind != Kind::End && self.check_size().is_ok() {
            let first = self.token.span;
            if self.diagnostics.len() >= limits::ERRORS {
                let message = format!("reading stops here, at the limit of {} errors", limits::ERRORS);
                return self.diagnostics.push(Diagnostic::error(first, message));
            }
            let functions = self.module.functions.len();
            self.owner = None;
            if let Err(mut error) = self.entity() {
                if self.check_size().is_err() {
                    return;
                }
                if error.help.is_none() {
                    let cause = paste::likely_cause(self.module.source, error.span).map(String::from);
                    error.help = cause.or_else(|| self.may_be_newer_syntax(&error).then(newer_llvm_help));
                }
                self.diagnostics.push(*error);
                self.skip_entity(first);
                if let Some(function) = self.module.functions.get_mut(functions) {
                    function.span.end = function.span.end.max(self.previous_end);
                }
            }
        }
    }

    /// Whether a text that LLVM printed has a word that does not belong where it stands.
    fn may_be_newer_syntax(&self, error: &Diagnostic) -> bool {
        let start = self.text(self.module.span).trim_start();
        (start.starts_with("; ModuleID") || start.starts_with("source_filename"))
            && error.message.starts_with("expected ")
            && (self.token.kind, self.token.span) == (Kind::Word, error.span)
    }

    /// Goes by lines from the start of the entity, since an open quote or bracket may have misled the tokens.
    fn skip_entity(&mut self, first: Span) {
        let (source, end) = (self.module.source, self.module.span.end as usize);
        let (mut at, mut last_end) = (first.start as usize, first.end);
        for line in source[at..end].split_inclusive(['\n', '\r']) {
            let lexer = Lexer::new(source, Span::new(at, at + line.len()));
            if at > first.start as usize && starts_entity(source, lexer) {
                break;
            }
            at += line.len();
            last_end = lexer.tokens().last().map_or(last_end, |token| token.span.end);
        }
        self.skip_to(at as u32);
        (self.previous_end, self.depth) = (last_end, 0);
    }
}

fn starts_entity(source: &str, mut line: Lexer) -> bool {
    let first = line.next_token();
    let mut next_is = |text| &source[line.next_token().span.range()] == text;
    match first.kind {
        Kind::Word if &source[first.span.range()] == "target" => !next_is("("),
        Kind::Word => {
            matches!(
                &source[first.span.range()],
                "define" | "declare" | "attributes" | "module" | "source_filename"
            )
        }
        Kind::Global | Kind::Comdat | Kind::MetadataName | Kind::MetadataNumber => next_is("="),
        Kind::Local => next_is("=") && next_is("type"),
        _ => false,
    }
}

fn fail<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(span, message).into())
}

fn redefinition(name: &str, span: Span, first: Span) -> Box<Diagnostic> {
    Diagnostic::error(span, format!("`{name}` is defined twice"))
        .with_related(first, "first defined here")
        .into()
}
