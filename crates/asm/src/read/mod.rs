//! Reads assembly text.

use wavefence_isa::{Processor, Target};
use wavefence_text::{Diagnostic, Span};

use crate::{Program, SourceMap};

/// A text, and all else that it can see.
#[derive(Clone, Copy, Debug, Default)]
pub struct Input<'t> {
    pub text: &'t str,
    /// The name and the text of each file that `.include` can read.
    pub includes: &'t [(&'t str, &'t str)],
    /// As the assembler's `--defsym`. See [`integer`].
    pub symbols: &'t [(&'t str, i64)],
}

impl<'t> From<&'t str> for Input<'t> {
    fn from(text: &'t str) -> Input<'t> {
        Input { text, ..Input::default() }
    }
}

#[derive(Debug)]
pub struct Parsed<'t> {
    /// An instruction with an error stands in it as [`Opaque::Unreadable`](crate::Opaque).
    pub program: Program,
    pub sources: SourceMap<'t>,
    pub dialect: Dialect,
    pub diagnostics: Vec<Diagnostic>,
    /// Each also has its error.
    pub needs: Vec<Need>,
    /// False where reading stopped early, or an error may have changed which code there is. Findings
    /// on such a program mean nothing.
    pub is_whole: bool,
}

/// What the text needs and the input lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Include(String),
    Symbol(String),
}

/// The tool whose layout the text has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// What an assembler takes.
    Source,
    Objdump,
    Clrx,
    Rga,
    Aco,
    Debugger,
}

/// A target that the text names, in the terms of [`Target::parse`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeclaredTarget {
    /// May be a target ID: `gfx90a:xnack-`.
    pub mcpu: String,
    pub mtriple: Option<String>,
    /// Such as `.amdgcn_target`.
    pub origin: &'static str,
    pub span: Span,
}

pub fn read<'t>(input: impl Into<Input<'t>>, target: &Target) -> Parsed<'t> {
    let input = input.into();
    Parsed {
        program: Program::new(*target),
        sources: SourceMap::new(input.text, input.includes),
        dialect: Dialect::Source,
        diagnostics: vec![refusal(Span::default())],
        needs: Vec::new(),
        is_whole: false,
    }
}

/// Appends inline assembly, with its operands filled in, to a program under construction. Every
/// instruction and every diagnostic gets `span`. Labels and macros are the snippet's own.
pub fn read_inline(_program: &mut Program, _text: &str, span: Span) -> Vec<Diagnostic> {
    vec![refusal(span)]
}

pub fn declared_target(_text: &str) -> Option<DeclaredTarget> {
    None
}

/// The processors on which the text reads best, for a text that names none. Oldest first.
pub fn fitting_processors<'t>(_input: impl Into<Input<'t>>) -> Vec<Processor> {
    Vec::new()
}

/// The value of a symbol as a user gives it: `12`, `-1`, `0x10`.
pub fn integer(text: &str) -> Option<i64> {
    text.trim().parse().ok()
}

fn refusal(span: Span) -> Diagnostic {
    Diagnostic::error(span, "this build cannot read assembly")
}
