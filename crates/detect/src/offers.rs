//! What a text says of its target.

use serde::{Deserialize, Serialize};
use wavefence_asm as asm;
use wavefence_ir::{Function, Module, device_parts};
use wavefence_isa::{Feature, Os, Processor, Target, TargetError, Triple};

use super::run_lines::{Run, runs};
use super::{options_of, processor_of, processor_of_triple};
use crate::TargetOptions;

const MOST_OFFERS: usize = 64;

/// A target that the text suggests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub target: TargetOptions,
    /// Where it comes from, such as "RUN line" or ".amdgcn_target".
    pub origin: String,
    pub line: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Offers {
    /// Likeliest first, and no two alike.
    pub(super) list: Vec<Offer>,
    /// The text names no target, and the list holds the processors that it fits.
    pub(super) is_guess: bool,
    pub(super) triple: Option<String>,
    /// The processors that the code itself names, each with where.
    pub(super) named: Vec<(Processor, &'static str)>,
    /// The features that all of the code asks for.
    pub(super) modes: Vec<String>,
    /// The modes that the code sets whatever its processor.
    settings: Vec<&'static str>,
    /// The features of the first RUN line that are not known.
    pub(super) unknown_flags: Vec<String>,
    /// Why the first target that could not be offered was not.
    pub(super) problem: Option<String>,
    /// The message of a limit that kept the text from being read for any target.
    pub(super) limit: Option<String>,
}

impl Offers {
    /// RUN lines, `target-cpu` with `target-features`, the triple, and the modules of an offload bundle.
    pub fn of_ir(module: &Module) -> Offers {
        const ORIGIN: &str = "target-cpu";
        let text = module.source;
        let definitions = || module.functions.iter().filter(|function| !function.blocks.is_empty());
        let mut offers = Offers { triple: module.triple.map(String::from), ..Offers::default() };
        offers.settings = super::modes::module_modes(module);
        let (mut named, mut last_features) = (Vec::new(), None);
        for function in definitions() {
            let cpu = module.attribute(function.attributes, ORIGIN);
            if let Some(cpu) =
                cpu.filter(|&cpu| named.len() < MOST_OFFERS && named.iter().all(|&(seen, _)| seen != cpu))
            {
                named.push((cpu, function.span.start as usize));
            }
            let features = features_of(module, function);
            match last_features.replace(features) {
                None => offers.modes = known_flags(features.split(',')).map(String::from).collect(),
                Some(last) if last == features => {}
                Some(_) => offers.modes.retain(|mode| features.split(',').any(|flag| flag == mode)),
            }
        }
        offers.named = named.iter().filter_map(|&(cpu, _)| Some((processor_of(cpu)?, ORIGIN))).collect();
        let implied = processor_of_triple(module.triple).filter(|_| named.is_empty());
        offers.named.extend(implied.map(|processor| (processor, "target triple")));
        offers.add_runs(text);
        for (cpu, offset) in named {
            offers.add_named(cpu, ORIGIN, text, offset);
        }
        match (implied, module.triple.map(Triple::parse)) {
            (Some(processor), _) => {
                let offset = memchr::memmem::find(text.as_bytes(), b"target triple").unwrap_or(0);
                offers.add_named(processor.name(), "target triple", text, offset);
            }
            (None, Some(Err(error @ TargetError::UnknownProcessor(_)))) => offers.add(Err(error), "", None),
            (None, _) => {}
        }
        for part in device_parts(text).into_iter().take(MOST_OFFERS) {
            let Some(id) = part.target_id() else { continue };
            offers.add(Target::parse(id, "", ""), "offload bundle", Some((text, part.span.start as usize)));
        }
        offers
    }

    /// The declared target and RUN lines. Failing those and an option, the processors that the text fits.
    pub fn of_assembly(input: asm::Input, options: &TargetOptions) -> Offers {
        let mut offers = Offers::default();
        if let Some(declared) = asm::declared_target(input.text) {
            offers.triple = declared.mtriple;
            offers.named.extend(processor_of(&declared.mcpu).map(|processor| (processor, declared.origin)));
            let implied = processor_of_triple(offers.triple.as_deref());
            let is_other = |implied: &Processor| !offers.named.iter().any(|named| implied.covers(named.0));
            offers.named.extend(implied.filter(is_other).map(|processor| (processor, "the triple")));
            offers.modes = declared.mcpu.split(':').skip(1).map(String::from).collect();
            offers.add_named(&declared.mcpu, declared.origin, input.text, declared.span.start as usize);
        }
        offers.add_runs(input.text);
        let is_asked = options.mcpu.is_some() || processor_of_triple(options.mtriple.as_deref()).is_some();
        if offers.list.is_empty() && offers.problem.is_none() && !is_asked {
            offers.is_guess = true;
            let fitting = asm::fitting_processors(input).map_err(|limit| offers.limit = Some(limit));
            for processor in fitting.unwrap_or_default() {
                offers.add(Ok(Target::new(processor, Os::Hsa)), "its instructions", None);
            }
        }
        offers
    }

    fn add_named(&mut self, mcpu: &str, origin: &str, text: &str, offset: usize) {
        let target = Target::parse(mcpu, self.triple.as_deref().unwrap_or_default(), "");
        self.add(target.map(|target| self.with_modes(target)), origin, Some((text, offset)));
    }

    fn add_runs(&mut self, text: &str) {
        let mut runs = runs(text, self.triple.is_some());
        runs.sort_by_key(|run| run.fails);
        for run in runs {
            if self.list.is_empty() {
                let unknown = run.mattr.iter().filter(|flag| !flag.is_empty() && feature_of(flag).is_none());
                self.unknown_flags = unknown.take(MOST_OFFERS).map(|flag| format!("{flag:.80}")).collect();
            }
            self.add(self.target_of(&run), "RUN line", Some((text, run.offset)));
        }
    }

    fn target_of(&self, run: &Run) -> Result<Target, TargetError> {
        run.march.map(Triple::parse).transpose()?;
        // With `-march` alone, the system is that of the machine that runs the test.
        let triple = run.mtriple.or(self.triple.as_deref()).or(run.march).unwrap_or_default();
        let Triple { os, processor: implied } = Triple::parse(triple)?;
        // With no processor, llc takes the oldest that the system can use.
        let oldest =
            || Processor::all().find(|it| os != Os::Hsa || it.features().contains(Feature::FlatAddressSpace));
        let mut named = self.named.iter().map(|&(processor, _)| processor);
        let member = named.find(|&named| implied.is_none_or(|implied| implied.covers(named)));
        let default = member.or(implied).or_else(oldest).map(Processor::name);
        let mcpu = run.mcpu.filter(|mcpu| !matches!(*mcpu, "generic" | "generic-hsa")).or(default);
        let mattr = known_flags(run.mattr.iter().copied()).collect::<Vec<_>>().join(",");
        let mut target = Target::parse(mcpu.unwrap_or_default(), triple, &mattr)?;
        target.skip_cache_invalidations = run.skip_cache_invalidations;
        Ok(self.with_modes(target))
    }

    /// A text's features were chosen for its own processor, and mean nothing for another.
    pub(super) fn with_modes(&self, mut target: Target) -> Target {
        adopt(&mut target, self.settings.iter().copied());
        if self.named.is_empty() || self.named.iter().any(|&(named, _)| named == target.processor) {
            adopt(&mut target, self.modes.iter().map(String::as_str));
        }
        target
    }

    fn add(&mut self, target: Result<Target, TargetError>, origin: &str, place: Option<(&str, usize)>) {
        match target.as_ref().map(options_of) {
            Ok(target)
                if self.list.len() < MOST_OFFERS && self.list.iter().all(|offer| offer.target != target) =>
            {
                let before = place.and_then(|(text, offset)| text.as_bytes().get(..offset));
                let line = before.map(|before| memchr::memchr_iter(b'\n', before).count() as u32 + 1);
                self.list.push(Offer { target, origin: origin.into(), line });
            }
            Ok(_) => {}
            Err(error) => _ = self.problem.get_or_insert_with(|| error.to_string()),
        }
    }
}

/// The module's target with the modes that this function's `target-features` add. An option still wins.
pub fn function_target(module: &Module, function: &Function, mut target: Target) -> Target {
    adopt(&mut target, super::modes::function_mode(module, function).into_iter());
    let named = module.attribute(function.attributes, "target-cpu").and_then(processor_of);
    if named.is_none_or(|named| named == target.processor) {
        adopt(&mut target, features_of(module, function).split(','));
    }
    target
}

fn features_of<'a>(module: &Module<'a>, function: &Function) -> &'a str {
    module.attribute(function.attributes, "target-features").unwrap_or_default()
}

fn feature_of(flag: &str) -> Option<Feature> {
    Feature::named(&flag.trim_matches(['+', '-']).to_ascii_lowercase())
}

/// llc warns of a feature that it does not know, such as those that earlier releases had, and goes on.
fn known_flags<'t>(flags: impl Iterator<Item = &'t str>) -> impl Iterator<Item = &'t str> {
    flags.take(1024).filter(|flag| feature_of(flag).is_some())
}

/// Takes the flags that choose a mode which is still open. Front ends list the hardware's features too.
fn adopt<'t>(target: &mut Target, flags: impl Iterator<Item = &'t str>) {
    use Feature::{Sramecc, Wavefrontsize32, Wavefrontsize64, Xnack};
    let asked = *target;
    for (flag, feature) in
        flags.filter(|flag| !flag.is_empty()).filter_map(|flag| Some((flag, feature_of(flag)?)))
    {
        let rivals = match feature {
            Wavefrontsize32 | Wavefrontsize64 => [Wavefrontsize32, Wavefrontsize64],
            _ => [feature; 2],
        };
        let mut changed = *target;
        let is_open = rivals.into_iter().all(|rival| asked.choice(rival).is_none());
        // For these two, to be left open differs from both on and off.
        let has_three_states = matches!(feature, Xnack | Sramecc);
        if is_open
            && changed.apply(flag).is_ok()
            && (has_three_states || changed.has(feature) != target.has(feature))
        {
            *target = changed;
        }
    }
}
