//! The choices of a target picker, and what each choice does to the options.

use wavefence_detect::{ELEMENT_SIZES, TargetOptions};
use wavefence_isa::{Feature, Os, Processor, Target};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Architecture {
    pub name: &'static str,
    /// Each processor's name, with its old ones.
    pub processors: Vec<(&'static str, Vec<&'static str>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct System {
    pub name: &'static str,
    pub triple: &'static str,
    pub is_chosen: bool,
}

/// A feature that the processor can run with or without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    /// As `--mattr` spells it.
    pub name: &'static str,
    pub meaning: &'static str,
    pub is_on: bool,
}

/// A width that scratch accesses are split to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElementSize {
    pub bytes: u32,
    pub is_chosen: bool,
}

/// Every processor, with the oldest architecture first.
pub fn architectures() -> Vec<Architecture> {
    let mut groups: Vec<Architecture> = Vec::new();
    for processor in Processor::all() {
        let (name, entry) = (processor.architecture(), (processor.name(), processor.old_names().collect()));
        match groups.iter_mut().find(|group| group.name == name) {
            Some(group) => group.processors.push(entry),
            None => groups.push(Architecture { name, processors: vec![entry] }),
        }
    }
    groups
}

/// The name that [`architectures`] has for the processor, which the options may give by an old name or an ID.
pub fn canonical_name(options: &TargetOptions) -> Option<&'static str> {
    options.processor().map(Processor::name)
}

pub fn systems(options: &TargetOptions) -> [System; 4] {
    let chosen = options.triple().map(|triple| triple.os);
    [("HSA", Os::Hsa), ("PAL", Os::Pal), ("Mesa", Os::Mesa), ("no OS", Os::Unknown)]
        .map(|(name, os)| System { name, triple: os.triple(), is_chosen: chosen == Some(os) })
}

pub fn modes(options: &TargetOptions) -> Vec<Mode> {
    let Some(target) = options.nearest_target() else { return Vec::new() };
    let mode = |feature: Feature| Mode {
        name: feature.name(),
        meaning: meaning_of(feature),
        is_on: if feature == Feature::Xnack { target.may_replay() } else { target.has(feature) },
    };
    target.processor.modes().iter().map(mode).collect()
}

/// Empty where scratch is reached by flat scratch instructions, which take any width.
pub fn element_sizes(options: &TargetOptions) -> Vec<ElementSize> {
    let is_flat = |target: &Target| {
        target.has(Feature::EnableFlatScratch) || target.has(Feature::ArchitectedFlatScratch)
    };
    let Some(target) = options.nearest_target().filter(|target| !is_flat(target)) else { return Vec::new() };
    let chosen = ELEMENT_SIZES.iter().rfind(|(_, feature)| target.has(*feature)).unwrap_or(&ELEMENT_SIZES[0]);
    ELEMENT_SIZES.iter().map(|&(bytes, _)| ElementSize { bytes, is_chosen: bytes == chosen.0 }).collect()
}

fn meaning_of(mode: Feature) -> &'static str {
    match mode {
        Feature::Cumode => "A workgroup stays on one CU, so its waves share an L0 cache",
        Feature::Wavefrontsize64 => "A wave has 64 lanes, not 32",
        Feature::Tgsplit => "The waves of a workgroup may run on different CUs, each with its own L1 cache",
        Feature::Xnack => "An access may be replayed after a page fault",
        Feature::PreciseMemory => "Every memory access is waited for at once",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(mcpu: &str, mattr: &str) -> TargetOptions {
        TargetOptions { mcpu: Some(mcpu.into()), mattr: mattr.into(), ..TargetOptions::default() }
    }

    fn modes_that_are_on(options: &TargetOptions) -> Vec<&'static str> {
        modes(options).iter().filter(|mode| mode.is_on).map(|mode| mode.name).collect()
    }

    #[test]
    fn every_processor_is_listed_with_modes_that_are_explained_and_can_be_switched() {
        let processors: Vec<_> = architectures().into_iter().flat_map(|group| group.processors).collect();
        assert_eq!(processors.len(), 64);
        for (name, _) in processors {
            let plain = options(name, "");
            for mode in modes(&plain) {
                assert!(!mode.meaning.is_empty(), "{}", mode.name);
                let switched = plain.with_mode(mode.name, !mode.is_on);
                assert_eq!(modes_that_are_on(&switched).contains(&mode.name), !mode.is_on, "{name} {mode:?}");
                assert_eq!(modes(&switched.with_mode(mode.name, mode.is_on)), modes(&plain));
            }
        }
    }

    #[test]
    fn an_element_size_replaces_the_last_and_follows_to_another_processor() {
        let target = options("gfx900", "+max-private-element-size-16,-xnack").with_element_size(8);
        assert_eq!(target.mattr, "-xnack,+max-private-element-size-8");
        let chosen = element_sizes(&target.on_processor("gfx700")).into_iter().find(|size| size.is_chosen);
        assert_eq!(chosen.map(|size| size.bytes), Some(8));
        assert_eq!(element_sizes(&options("gfx942", "")), []);
    }

    #[test]
    fn old_names_and_target_ids_are_understood() {
        assert_eq!(canonical_name(&options("tonga", "")), Some("gfx802"));
        assert_eq!(modes_that_are_on(&options("gfx90a:xnack-", "+tgsplit")), ["tgsplit"]);
    }

    #[test]
    fn another_processor_keeps_only_the_modes_that_it_has() {
        let moved = |mcpu, mattr, to| options(mcpu, mattr).on_processor(to).mattr;
        assert_eq!(moved("gfx90a:xnack-", "+tgsplit", "gfx942"), "+tgsplit,-xnack");
        assert_eq!(moved("gfx90a", "+tgsplit,+precise-memory", "gfx1100"), "+precise-memory");
        assert_eq!(moved("gfx1100", "+cumode,+wavefrontsize64,+real-true16", "gfx942"), "");
    }
}
