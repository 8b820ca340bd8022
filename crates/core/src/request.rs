//! What a user asks for.

use serde::{Deserialize, Serialize};
use wavefence_isa::{Feature, Target, TargetError, Triple};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    pub source: String,
    pub options: Options,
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
    /// The only files that `.include` can read.
    pub includes: Vec<Include>,
    /// As the assembler's `--defsym`.
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    Ir,
    Assembly,
}

/// A target, as `llc` spells it. What is absent is read from the text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct TargetOptions {
    pub mcpu: Option<String>,
    pub mtriple: Option<String>,
    /// Such as `+cumode,-xnack`.
    pub mattr: String,
    pub skip_cache_invalidations: bool,
}

impl TargetOptions {
    /// The processor that a triple such as `amdgpu9.42-amd-amdhsa` names.
    pub fn processor_of_triple(&self) -> Option<String> {
        crate::detect::processor_of_triple(self.mtriple.as_deref()).map(|processor| processor.name().into())
    }

    /// Finds what is wrong with the options whatever a text may add to them.
    pub fn validate(&self) -> Result<(), TargetError> {
        let triple = self.mtriple.as_deref().unwrap_or_default();
        match &self.mcpu {
            Some(mcpu) => Target::parse(mcpu, triple, &self.mattr).map(drop),
            None => {
                Triple::parse(triple)?;
                Target::flags(&self.mattr).try_for_each(|flag| Feature::of_flag(flag).map(drop))
            }
        }
    }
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
