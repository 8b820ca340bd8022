//! All that is known of one target.

use enumset::EnumSet;
use serde::{Deserialize, Serialize};
use wavefence_isa::{Counter, Feature, Form, Modifier, Opcode, RegFile, Target, Wait};

use crate::words::listed;
use crate::{CacheLevel, Capability, ModifierEntry, cache, capability, counter_meaning, explain_modifier};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetEntry {
    pub name: String,
    pub old_names: Vec<String>,
    pub architecture: String,
    pub products: Vec<String>,
    /// The default first.
    pub wave_sizes: Vec<u32>,
    pub lds_bytes: u32,
    /// The wave sizes, register files and LDS, in words and for the chosen wave size.
    pub facts: Vec<Fact>,
    pub counters: Vec<CounterEntry>,
    /// The nearest level first.
    pub caches: Vec<CacheLevel>,
    pub modifiers: Vec<ModifierEntry>,
    pub capabilities: Vec<Capability>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub label: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CounterEntry {
    pub name: String,
    /// A wait for this value never blocks.
    pub maximum: u8,
    pub counts: String,
    /// The instruction that waits for 0.
    pub wait: String,
}

pub fn target(target: &Target) -> TargetEntry {
    let processor = target.processor;
    let counter = |counter: Counter| {
        Some(CounterEntry {
            name: counter.name().into(),
            maximum: target.counter_max(counter)?,
            counts: counter_meaning(counter, target).into(),
            wait: Wait::on(counter, 0).lines(target).first()?.text(target),
        })
    };
    let modifiers = Opcode::all().flat_map(|opcode| opcode.forms(target)).map(Form::modifiers);
    let modifier = |modifier: Modifier| ModifierEntry {
        name: modifier.name().into(),
        meaning: explain_modifier(modifier, None, None, target),
    };
    TargetEntry {
        name: processor.to_string(),
        old_names: processor.old_names().map(String::from).collect(),
        architecture: processor.architecture().into(),
        products: processor.products().iter().map(|&name| name.into()).collect(),
        wave_sizes: wave_sizes(target),
        lds_bytes: target.lds_bytes(),
        facts: facts(target),
        counters: EnumSet::all().iter().filter_map(counter).collect(),
        caches: cache::levels(target),
        modifiers: modifiers.fold(EnumSet::empty(), |all, some| all | some).iter().map(modifier).collect(),
        capabilities: capability::capabilities(target),
    }
}

pub(crate) fn wave_sizes(target: &Target) -> Vec<u32> {
    match target.processor.modes().contains(Feature::Wavefrontsize64) {
        true => vec![32, 64],
        false => vec![target.wave_size()],
    }
}

fn facts(target: &Target) -> Vec<Fact> {
    let processor = target.processor;
    let is_unified = target.has(Feature::Gfx90aInsts);
    let vgprs = match target.has(Feature::Has1024AddressableVgprs) {
        true => "1024 for a wave, in four banks that s_set_vgpr_msb chooses",
        false => "256 for a wave",
    };
    let alignment = if target.has(Feature::VgprAlign2) { ". Tuples start at even numbers" } else { "" };
    let agprs = match (target.has(Feature::MaiInsts), is_unified) {
        (false, _) => "",
        (true, true) => "256 for a wave, from the same file as its VGPRs",
        (true, false) => "256 for a wave, in a file of their own",
    };
    let file = format!(
        "{} registers of {} lanes for each SIMD, given out in blocks of {} to at most {} waves",
        target.vgprs_per_simd(),
        target.wave_size(),
        target.vgpr_allocation_block(),
        target.waves_per_simd()
    );
    let sgprs = format!(
        "{} for a wave, and {} for the trap handler",
        target.register_count(RegFile::Sgpr),
        target.register_count(RegFile::Ttmp)
    );
    let scratch = match (target.has(Feature::ArchitectedFlatScratch), target.has(Feature::FlatScratchInsts)) {
        (true, _) => "scratch_* instructions, whose base the hardware sets",
        (false, true) => "buffer_* instructions, or scratch_* with +enable-flat-scratch",
        (false, false) => "buffer_* instructions",
    };
    let small_floats = match (target.has(Feature::Fp8ConversionInsts), target.has(Feature::Gfx940Insts)) {
        (false, _) => "",
        (true, true) if !target.has(Feature::Gfx950Insts) => {
            "E4M3 and E5M2 in the FNUZ forms, with one NaN and no negative zero"
        }
        (true, _) => "E4M3 and E5M2 in the OCP forms",
    };
    let rows = [
        ("Architecture", processor.architecture().to_owned()),
        ("Products", processor.products().join(", ")),
        ("Other names", processor.old_names().collect::<Vec<_>>().join(", ")),
        ("Wave size", format!("{} lanes", listed(wave_sizes(target), "or"))),
        ("VGPRs", format!("{vgprs}{alignment}")),
        ("AGPRs", agprs.into()),
        ("Vector file", file),
        ("SGPRs", sgprs),
        ("LDS", format!("{} KiB for a workgroup", target.lds_bytes() >> 10)),
        ("Scratch", scratch.into()),
        ("8-bit floats", small_floats.into()),
        ("Modes", processor.modes().iter().map(Feature::name).collect::<Vec<_>>().join(", ")),
    ];
    rows.into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, text)| Fact { label: label.into(), text })
        .collect()
}
