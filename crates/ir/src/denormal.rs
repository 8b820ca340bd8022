//! What a function does with denormal floats: `denormal_fpenv`, and the strings that it replaced in LLVM 23.

use crate::{Function, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denormals {
    Kept,
    Flushed,
    /// As the mode is set when the function runs.
    Dynamic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DenormalMode {
    pub results: Denormals,
    pub inputs: Denormals,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DenormalEnvironment {
    pub float: DenormalMode,
    /// For every other type.
    pub default: DenormalMode,
}

impl DenormalMode {
    const IEEE: DenormalMode = DenormalMode { results: Denormals::Kept, inputs: Denormals::Kept };

    /// One kind for both, or that of the results and that of the inputs.
    fn parse(text: &str, separator: char) -> Option<DenormalMode> {
        let kind = |word: &str| match word.trim() {
            // The hardware flushes only with the sign kept. To flush is allowed and never required, so llc does not.
            "ieee" | "positivezero" | "positive-zero" => Some(Denormals::Kept),
            "preservesign" | "preserve-sign" => Some(Denormals::Flushed),
            "dynamic" => Some(Denormals::Dynamic),
            _ => None,
        };
        let (results, inputs) = text.split_once(separator).unwrap_or((text, text));
        Some(DenormalMode { results: kind(results)?, inputs: kind(inputs)? })
    }
}

impl DenormalEnvironment {
    /// Takes what stands in the parentheses: `preservesign|ieee, float: dynamic`, or either part alone.
    pub(crate) fn parse(text: &str) -> Option<DenormalEnvironment> {
        let mode = |text| DenormalMode::parse(text, '|');
        let Some((before, float)) = text.split_once("float:") else {
            return mode(text).map(|both| DenormalEnvironment { float: both, default: both });
        };
        let default = match before.trim() {
            "" => DenormalMode::IEEE,
            before => mode(before.strip_suffix(',')?)?,
        };
        Some(DenormalEnvironment { float: mode(float)?, default })
    }
}

impl Module<'_> {
    pub fn denormals(&self, function: &Function) -> DenormalEnvironment {
        let attribute = |name| self.attribute(function.attributes, name);
        attribute("denormal_fpenv").and_then(DenormalEnvironment::parse).unwrap_or_else(|| {
            let mode = |name| DenormalMode::parse(attribute(name)?, ',');
            let default = mode("denormal-fp-math").unwrap_or(DenormalMode::IEEE);
            DenormalEnvironment { float: mode("denormal-fp-math-f32").unwrap_or(default), default }
        })
    }
}
