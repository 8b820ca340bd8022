//! What a user asks for.

use serde::{Deserialize, Serialize};
pub use wavefence_detect::{Language, TargetOptions};
pub use wavefence_machine::Program;
pub use wavefence_workgroup::Memo;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub source: String,
    pub options: Options,
}

/// A request, and for machine code the program that its source is the listing of. That text is then not read.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub request: &'a Request,
    pub decoded: Option<&'a Program>,
    /// What the kernels of machine code share, where many are checked.
    pub memo: Option<&'a Memo>,
}

impl<'a> From<&'a Request> for Input<'a> {
    fn from(request: &'a Request) -> Input<'a> {
        Input { request, decoded: None, memo: None }
    }
}

impl Request {
    /// The one that the options give, or else the one that is detected.
    pub fn language(&self) -> Language {
        self.options.language.unwrap_or_else(|| wavefence_detect::language(&self.source))
    }
}

/// All that decides a result, beside the text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Detected from the text where absent.
    pub language: Option<Language>,
    pub target: TargetOptions,
    /// Rewrite each `atomicrmw` of the IR to its canonical form first.
    pub canonicalize: bool,
    /// Also report waits that can never block, and those that are stricter than they need be.
    pub hints: bool,
    /// Report the pedantic findings, and repair them. Otherwise the summary only counts them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pedantic: bool,
    /// The work-items along x, y and z, for the kernels that do not state them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_size: Option<[u32; 3]>,
    /// The only files that `.include` can read.
    pub includes: Vec<Include>,
    /// As the assembler's `--defsym`.
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Include {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    /// An integer, as the user wrote it.
    pub value: String,
}
