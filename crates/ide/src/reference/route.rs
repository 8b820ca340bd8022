//! The address of each thing in the reference: the fragment of its page's URL.

use std::fmt;

use wavefence_detect::TargetOptions;
use wavefence_isa::{Feature, Processor, Target};

use wavefence_reference::{hex_bytes, hex_text};

use super::processor_with;

const RULES: &str = "rules";
const WAVE64: &str = "+wave64";

/// `rules/mfma-result`, `gfx942`, `gfx1100+wave64/v_cmp_eq_u32`, `gfx942/BF8C0070,BF810000` or `gfx942..gfx1250`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    pub processor: &'static str,
    /// Set only where the processor has both wave sizes.
    pub is_wave64: bool,
    pub view: View,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum View {
    Target,
    Instruction(String),
    /// What changes on the way to this processor.
    Difference(&'static str),
    /// The rules of the checker, or one of them. They belong to no processor.
    Rules(Option<&'static str>),
    /// What these bytes are.
    Decoded(Vec<u8>),
}

impl Route {
    /// Also takes old names of processors, target IDs, a mnemonic alone, and nothing. The error is the part that
    /// names no processor or rule.
    pub fn parse(fragment: &str) -> Result<Route, &str> {
        fn processor(name: &str) -> Result<&'static str, &str> {
            // No fact of the reference depends on the features of a target ID.
            let id = name.replace("%3A", ":").replace("%2B", "+");
            Target::parse(&id, "", "").map(|target| target.processor.name()).map_err(|_| name)
        }
        let fragment = fragment.trim_start_matches('#');
        if let (RULES, name) = fragment.split_once('/').unwrap_or((fragment, "")) {
            let rule = wavefence_core::rules().map(|rule| rule.name).find(|&known| known == name);
            return (rule.is_some() || name.is_empty())
                .then(|| Route::default().with(View::Rules(rule)))
                .ok_or(name);
        }
        let (target, view) = match (fragment.split_once('/'), fragment.split_once("..")) {
            (Some((target, name)), _) if !name.is_empty() => {
                (target, hex_bytes(name).map_or_else(|| View::Instruction(name.into()), View::Decoded))
            }
            (_, Some((target, other))) => (target, View::Difference(processor(other)?)),
            _ if fragment.is_empty() => return Ok(Route::default()),
            _ => match processor_with(fragment) {
                Some(home) => (processor(&home).unwrap_or_default(), View::Instruction(fragment.into())),
                None => (fragment.trim_end_matches('/'), View::Target),
            },
        };
        let name = target.trim_end_matches(WAVE64);
        Ok(Route { processor: "", is_wave64: name != target, view }.on(processor(name)?))
    }

    pub(super) fn of(target: &Target, view: View) -> Route {
        Route { processor: "", is_wave64: target.wave_size() == 64, view }.on(target.processor.name())
    }

    /// The same view on another processor.
    pub fn on(&self, name: &str) -> Route {
        let Some(processor) = Processor::named(name) else { return self.clone() };
        let is_wave64 = self.is_wave64 && processor.modes().contains(Feature::Wavefrontsize64);
        Route { processor: processor.name(), is_wave64, view: self.view.clone() }
    }

    pub fn with(&self, view: View) -> Route {
        Route { view, ..*self }
    }

    pub fn target(&self) -> TargetOptions {
        let mattr = if self.is_wave64 { "+wavefrontsize64" } else { "" };
        TargetOptions { mcpu: Some(self.processor.into()), mattr: mattr.into(), ..TargetOptions::default() }
    }
}

/// The newest processor that is sold.
impl Default for Route {
    fn default() -> Route {
        let newest = Processor::all().filter(|processor| !processor.products().is_empty()).last();
        Route { processor: newest.map_or("", Processor::name), is_wave64: false, view: View::Target }
    }
}

/// With its `#`.
impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.view {
            View::Rules(_) => write!(f, "#{RULES}")?,
            _ => write!(f, "#{}{}", self.processor, if self.is_wave64 { WAVE64 } else { "" })?,
        }
        match &self.view {
            View::Target | View::Rules(None) => Ok(()),
            View::Rules(Some(name)) => write!(f, "/{name}"),
            View::Instruction(name) => write!(f, "/{name}"),
            View::Difference(other) => write!(f, "..{other}"),
            View::Decoded(bytes) => write!(f, "/{}", hex_text(bytes, ",")),
        }
    }
}
