//! A target as a user spells it, and the changes that can be made to that.

use serde::{Deserialize, Serialize};
use wavefence_isa::{Feature, Os, Processor, Target, TargetError, Triple};

/// The widths, in bytes, that scratch accesses can be split to.
pub const ELEMENT_SIZES: [(u32, Feature); 3] = [
    (4, Feature::MaxPrivateElementSize4),
    (8, Feature::MaxPrivateElementSize8),
    (16, Feature::MaxPrivateElementSize16),
];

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
        crate::processor_of_triple(self.mtriple.as_deref()).map(|processor| processor.name().into())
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

    /// The chosen processor, in those of the chosen modes that it has.
    pub fn nearest_target(&self) -> Option<Target> {
        let os = self.triple().map_or(Os::Hsa, |triple| triple.os);
        let mut target = Target::new(self.processor()?, os);
        for flag in self.flags() {
            _ = target.apply(flag);
        }
        Some(target)
    }

    /// `mcpu` may give it by an old name or in a target ID.
    pub fn processor(&self) -> Option<Processor> {
        crate::processor_of(self.mcpu.as_deref()?)
    }

    pub fn triple(&self) -> Option<Triple> {
        Triple::parse(self.mtriple.as_deref().unwrap_or_default()).ok()
    }

    /// The features that a target ID and `mattr` name.
    fn flags(&self) -> impl Iterator<Item = &str> {
        let of_id = self.mcpu.as_deref().unwrap_or_default().split(':').skip(1);
        of_id.chain(self.mattr.split(',')).map(str::trim).filter(|flag| !flag.is_empty())
    }

    /// The same choices on another processor, less the features that its picker does not offer.
    pub fn on_processor(&self, name: &str) -> TargetOptions {
        let mut moved = TargetOptions { mcpu: Some(name.into()), mattr: String::new(), ..self.clone() };
        if let Some(mut target) = moved.nearest_target() {
            let kept = ELEMENT_SIZES.iter().fold(target.processor.modes(), |kept, &(_, size)| kept | size);
            for flag in self.flags().filter(|flag| kept.iter().any(|feature| names(flag, feature))) {
                _ = target.apply(flag);
            }
            moved.mattr = target.mattr();
            if let Some(triple) = self.triple().filter(|triple| triple.processor.is_some()) {
                moved.mtriple = Some(Triple { processor: Some(target.processor), ..triple }.to_string());
            }
        }
        moved
    }

    /// The same choices with one of [`ELEMENT_SIZES`].
    pub fn with_element_size(&self, bytes: u32) -> TargetOptions {
        let is_other =
            |flag: &&str| !flag.is_empty() && !ELEMENT_SIZES.iter().any(|&(_, size)| names(flag, size));
        let chosen = ELEMENT_SIZES
            .iter()
            .filter(|&&(size, _)| size == bytes)
            .map(|(_, feature)| format!("+{}", feature.name()));
        let flags: Vec<_> = self.mattr.split(',').filter(is_other).map(String::from).chain(chosen).collect();
        TargetOptions { mattr: flags.join(","), ..self.clone() }
    }

    /// The same choices with one of the processor's modes switched.
    pub fn with_mode(&self, name: &str, on: bool) -> TargetOptions {
        let Some(mut target) = self.nearest_target() else { return self.clone() };
        _ = target.apply(&format!("{}{name}", if on { '+' } else { '-' }));
        TargetOptions { mcpu: Some(target.processor.name().into()), mattr: target.mattr(), ..self.clone() }
    }
}

fn names(flag: &str, feature: Feature) -> bool {
    flag.trim().trim_matches(['+', '-']) == feature.name()
}
