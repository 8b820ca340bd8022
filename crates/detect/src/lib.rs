//! Which language a text is in, and which target it is for.
//!
//! An option always wins, and a triple such as `amdgpu9.42` stands for an `mcpu`. With no `mcpu`, the first offer is
//! taken whole. With one, the text still gives its triple, and its modes if they are for that processor; RUN lines
//! then count for nothing, as for `llc`.

mod language;
mod modes;
mod offers;
mod options;
mod run_lines;

use wavefence_isa::{Processor, Target, TargetError, Triple};
use wavefence_text::Severity;

pub use crate::language::{Language, language};
pub use crate::modes::{TARGET_ATTRIBUTES, unknown_features};
pub use crate::offers::{Offer, Offers, function_target};
pub use crate::options::{ELEMENT_SIZES, TargetOptions};

pub struct Resolution {
    pub target: Result<Target, Remark>,
    /// Warnings and notes.
    pub remarks: Vec<Remark>,
    /// Likeliest first.
    pub offers: Vec<Offer>,
    /// Whether the text is silent about its target, so that any offers are those that its instructions fit.
    pub names_no_target: bool,
}

/// A message about the target, which has no place in the text.
pub struct Remark {
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
}

/// The target for these options and this text.
pub fn resolve(options: &TargetOptions, offers: Offers) -> Resolution {
    let mut remarks = Vec::new();
    let mut target = match asked_processor(options, &offers) {
        Some(mcpu) => as_asked(mcpu, options, &offers, &mut remarks),
        None => as_offered(options, &offers, &mut remarks),
    };
    if let Ok(target) = &mut target {
        target.skip_cache_invalidations |= options.skip_cache_invalidations;
    }
    let names_no_target = offers.problem.is_none() && (offers.is_guess || offers.list.is_empty());
    Resolution { target, remarks, offers: offers.list, names_no_target }
}

/// A triple for a whole family leaves the choice to the text, where that names one of the family.
fn asked_processor<'a>(options: &'a TargetOptions, offers: &Offers) -> Option<&'a str> {
    let mcpu = options.mcpu.as_deref().filter(|mcpu| !mcpu.trim().is_empty());
    mcpu.or_else(|| {
        let implied = processor_of_triple(options.mtriple.as_deref())?;
        let member = offers.named.iter().map(|&(named, _)| named).find(|&named| implied.covers(named));
        Some(member.unwrap_or(implied).name())
    })
}

fn processor_of_triple(triple: Option<&str>) -> Option<Processor> {
    Triple::parse(triple?).ok()?.processor
}

/// The options that give this target whatever the text says.
pub fn options_of(target: &Target) -> TargetOptions {
    TargetOptions {
        mcpu: Some(target.processor.name().into()),
        mtriple: Some(target.triple().to_string()),
        mattr: target.mattr(),
        skip_cache_invalidations: target.skip_cache_invalidations,
    }
}

/// The processor of a name or a target ID.
fn processor_of(mcpu: &str) -> Option<Processor> {
    Processor::named(mcpu.trim().split(':').next()?)
}

type Resolved = Result<Target, Remark>;

fn as_asked(mcpu: &str, options: &TargetOptions, offers: &Offers, remarks: &mut Vec<Remark>) -> Resolved {
    let triple = options.mtriple.as_deref().or(offers.triple.as_deref()).unwrap_or_default();
    let target = Target::parse(mcpu, triple, &options.mattr).map_err(|error| refusal(&error, options))?;
    let target = offers.with_modes(target);
    let implied = processor_of_triple(options.mtriple.as_deref());
    if let Some(other) = implied.filter(|implied| !implied.covers(target.processor)) {
        remarks.push(note(format!("`{triple}` names {other}, and this result is for {}", target.processor)));
    }
    note_other_processors(&target, offers, remarks);
    Ok(target)
}

fn as_offered(options: &TargetOptions, offers: &Offers, remarks: &mut Vec<Remark>) -> Resolved {
    Triple::parse(options.mtriple.as_deref().unwrap_or_default())
        .map_err(|error| refusal(&error, options))?;
    let offer = match &offers.list[..] {
        [_, _, ..] if offers.is_guess => return Err(no_target(offers)),
        [first, ..] => first,
        [] => return Err(no_target(offers)),
    };
    let Offer { target: offered, .. } = offer;
    let mcpu = offered.mcpu.as_deref().unwrap_or_default();
    let triple = options.mtriple.as_deref().or(offered.mtriple.as_deref()).unwrap_or_default();
    let mattr = format!("{},{}", offered.mattr, options.mattr);
    let mut target = Target::parse(mcpu, triple, &mattr).map_err(|error| refusal(&error, options))?;
    target.skip_cache_invalidations = offered.skip_cache_invalidations;
    for flag in &offers.unknown_flags {
        let message = format!("the feature `{flag}` of the RUN line is not known, and has no effect");
        remarks.push(Remark { severity: Severity::Warning, message, help: None });
    }
    if offers.is_guess {
        remarks.push(note(format!("the text names no target, and only {mcpu} has all of its instructions")));
    }
    note_other_processors(&target, offers, remarks);
    Ok(target)
}

fn note_other_processors(target: &Target, offers: &Offers, remarks: &mut Vec<Remark>) {
    if let Some((other, origin)) = offers.named.iter().find(|(named, _)| *named != target.processor) {
        remarks.push(note(format!("{origin} names {other}, and this result is for {}", target.processor)));
    }
}

fn note(message: String) -> Remark {
    Remark { severity: Severity::Note, message, help: None }
}

fn error(message: String, help: Option<String>) -> Remark {
    Remark { severity: Severity::Error, message, help }
}

fn refusal(cause: &TargetError, options: &TargetOptions) -> Remark {
    let help = match cause {
        TargetError::NotAmdgcn(_) if options.mtriple.is_none() => Some(
            "the text names it; to compile for an AMD GPU all the same, give --mtriple=amdgcn-amd-amdhsa",
        ),
        _ => None,
    };
    error(cause.to_string(), help.map(String::from))
}

fn no_target(offers: &Offers) -> Remark {
    if let Some(limit) = &offers.limit {
        return error(limit.clone(), None);
    }
    let message = match &offers.problem {
        Some(problem) => format!("the text names no target that can be used: {problem}"),
        None => "the text names no target".to_owned(),
    };
    let fitting: Vec<_> = offers.list.iter().filter_map(|offer| offer.target.mcpu.as_deref()).collect();
    let help = match fitting[..] {
        [] => "choose a processor, with --mcpu on the command line".to_owned(),
        _ => format!(
            "choose a processor, with --mcpu on the command line; the text fits {}",
            fitting.join(", ")
        ),
    };
    error(message, Some(help))
}
