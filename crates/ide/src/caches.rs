//! What an atomic, a fence or a cache instruction does to each cache of the target.
//!
//! The caches are the reference's, and the marks are those of the memory model's own tables.

mod effects;

use serde::{Deserialize, Serialize};
use wavefence_codegen::trace::AtomicStep;
use wavefence_core::{Assembly, Ir};
use wavefence_isa::{Target, Tier};
use wavefence_text::Span;

pub use self::effects::Touch;
use self::effects::{CacheEffect, CoherencePoint};
use crate::reference::cache_bits;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagram {
    /// The processor, with the mode that decides which caches a workgroup shares.
    pub target: String,
    /// From the wave outward.
    pub levels: Vec<Level>,
    /// In the order of the code.
    pub steps: Vec<Step>,
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Level {
    pub name: String,
    /// What has one of its own: "each CU".
    pub owner: String,
    pub note: String,
    /// The scope for which this is the nearest level that all threads share.
    pub meets: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// `release`, `access` or `acquire`. Empty for an instruction that someone wrote.
    pub role: String,
    /// Its mnemonic and its cache bits. Empty where the step needs no cache instruction.
    pub instruction: String,
    pub effect: String,
    /// Each with the index of its level.
    pub marks: Vec<(u32, Touch)>,
}

struct Drawn {
    role: &'static str,
    instruction: String,
    effect: CacheEffect,
}

/// For the atomic or the fence on a line of IR. Absent where there is none, or its function was not compiled.
pub(crate) fn of_operation(ir: &Ir, line: u32) -> Option<Diagram> {
    let here = ir.locator.lines().span_of(line);
    let text = ir.locator.sources.text(here);
    // Of an instruction that is written over several lines, only those that say that it is atomic get the diagram.
    ["atomic", "cmpxchg", "fence", "syncscope"].into_iter().find(|word| text.contains(word))?;
    let is_here = |span: Span| span.start < here.end && here.start < span.end;
    let atomics = ir.atomics.iter().filter(|it| is_here(it.function)).min_by_key(|it| it.function.start)?;
    let target = &atomics.target;

    let point =
        |step: &AtomicStep| Some((atomics.source(step), CoherencePoint::of_decided(step.decided, target)?));
    let points = || atomics.steps.iter().filter_map(point);
    let (span, _) = points().find(|&(span, _)| is_here(span))?;
    // A flat atomic may be split by memory, and the widest part is the one to draw.
    let (_, meeting) = &points().filter(|&(own, _)| own == span).max_by_key(|(_, point)| point.tier)?;
    let mut steps: Vec<Drawn> = Vec::new();
    for (role, absent) in [
        ("release", meeting.releases.then_some("nothing is written back")),
        ("access", None),
        ("acquire", meeting.acquires.then_some("nothing is invalidated")),
    ] {
        for step in atomics.steps.iter().filter(|step| atomics.source(step) == span) {
            let effect = CacheEffect::of_decided(step.decided, target).filter(|&(own, _)| own == role);
            let (Some((_, effect)), Some(text)) = (effect, &step.instruction) else { continue };
            let instruction = in_short(text);
            if steps.iter().all(|step| step.instruction != instruction) {
                steps.push(Drawn { role, instruction, effect });
            }
        }
        if let Some(effect) = absent.filter(|_| steps.last().is_none_or(|step| step.role != role)) {
            steps.push(Drawn {
                role,
                instruction: String::new(),
                effect: CacheEffect { touches: Vec::new(), effect },
            });
        }
    }
    Some(draw(target, &steps, Some(meeting)))
}

/// For a line of assembly that is a cache instruction, an atomic, or an access with bits that go past a cache.
/// A line in a macro is taken in its first expansion.
pub(crate) fn of_instruction(assembly: &Assembly, line: u32) -> Option<Diagram> {
    let program = &assembly.program;
    let id = program.ids().find(|&id| assembly.lines(id).next() == Some(line))?;
    let (inst, target) = (program.instruction(id)?, program.target_at(id));
    let (effect, meeting) = CacheEffect::of_written(inst.form, inst.modifiers, target)?;
    Some(draw(
        target,
        &[Drawn { role: "", instruction: in_short(&program.instruction_text(id)), effect }],
        meeting.as_ref(),
    ))
}

/// The mnemonic and the cache bits.
pub(crate) fn in_short(text: &str) -> String {
    let mnemonic = text.split_whitespace().next();
    mnemonic.into_iter().chain(cache_bits(text).map(|bits| &text[bits])).collect::<Vec<_>>().join(" ")
}

fn draw(target: &Target, steps: &[Drawn], meeting: Option<&CoherencePoint>) -> Diagram {
    let meets_at = |tier| meeting.filter(|meeting| meeting.tier == tier);
    let is_touched =
        |tier| steps.iter().flat_map(|step| &step.effect.touches).any(|&(touched, _)| touched == tier);
    let mut tiers = wavefence_reference::tiers(target);
    tiers.retain(|&(tier, _)| tier >= Tier::First || is_touched(tier) || meets_at(tier).is_some());
    // It is on memory's side of every cache that a program can act on, so whatever reaches memory may stop there.
    if let Some(index) = tiers.iter().position(|&(tier, _)| tier == Tier::LastLevel) {
        let (_, cache) = tiers.remove(index);
        if let Some((_, memory)) = tiers.last_mut() {
            (memory.owner, memory.note) =
                (format!("or its {}", cache.name), format!("{}: {}", cache.name, cache.note));
        }
    }
    let step = |Drawn { role, instruction, effect }: &Drawn| {
        let mark = |&(tier, touch)| Some((tiers.iter().position(|&(own, _)| own == tier)? as u32, touch));
        Step {
            role: (*role).into(),
            instruction: instruction.clone(),
            effect: effect.effect.into(),
            marks: effect.touches.iter().filter_map(mark).collect(),
        }
    };
    let steps = steps.iter().map(step).collect();
    let levels = tiers.into_iter().map(|(tier, cache)| Level {
        name: cache.name,
        owner: cache.owner,
        note: cache.note,
        meets: meets_at(tier).map(|meeting| meeting.scope.to_string()),
    });
    let mode = match () {
        _ if target.has(wavefence_isa::Feature::Tgsplit) => " with tgsplit",
        _ if target.in_wgp_mode() => " in WGP mode",
        _ if target.processor.modes().contains(wavefence_isa::Feature::Cumode) => " in CU mode",
        _ => "",
    };
    let remarks = meeting.map(|meeting| meeting.remarks.clone()).unwrap_or_default();
    Diagram { target: format!("{}{mode}", target.processor), levels: levels.collect(), steps, remarks }
}
