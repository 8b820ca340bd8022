//! The modes that IR sets outside `target-features`, as LLVM 24 writes it, and the features that are not known.

use rustc_hash::FxHashSet;
use wavefence_ir::{Function, Module, newer_llvm_help};
use wavefence_isa::{Feature, Target};
use wavefence_text::Diagnostic;

/// The attributes from which a function's target follows.
pub const TARGET_ATTRIBUTES: [&str; 3] = ["target-cpu", "target-features", SPLITS_WORKGROUPS];

const SPLITS_WORKGROUPS: &str = "amdgpu-tg-split";
const MOST_UNKNOWN: usize = 16;

pub(super) fn function_mode(module: &Module, function: &Function) -> Option<&'static str> {
    module.attribute(function.attributes, SPLITS_WORKGROUPS).map(|_| "+tgsplit")
}

/// Those of the module's flags, and the one that all of its functions ask for.
pub(super) fn module_modes(module: &Module) -> Vec<&'static str> {
    let flags = [("amdgpu.xnack", ["-xnack", "+xnack"]), ("amdgpu.sramecc", ["-sramecc", "+sramecc"])];
    let flags =
        flags.into_iter().filter_map(|(name, modes)| Some(modes[usize::from(module.flag(name)? != 0)]));
    let definitions = module.functions.iter().filter(|function| !function.blocks.is_empty());
    let common =
        definitions.map(|function| function_mode(module, function)).try_fold(None, |_, mode| mode.map(Some));
    flags.chain(common.flatten()).collect()
}

/// A warning for each, at its first place.
pub fn unknown_features(module: &Module) -> Vec<Diagnostic> {
    let (mut lists, mut seen) = (FxHashSet::default(), FxHashSet::default());
    let definitions = module.functions.iter().filter(|function| !function.blocks.is_empty());
    let all = definitions.filter_map(|function| module.attribute(function.attributes, "target-features"));
    let flags = all.filter(|list| lists.insert(list.as_ptr())).flat_map(Target::flags);
    let unknown = flags.filter(|&flag| Feature::of_flag(flag).is_err() && seen.insert(flag));
    let warning = |flag| {
        let message = format!("the feature `{flag:.80}` is not known, and has no effect on this code");
        Diagnostic::warning(module.span_of(flag), message).with_help(newer_llvm_help())
    };
    unknown.take(MOST_UNKNOWN).map(warning).collect()
}
