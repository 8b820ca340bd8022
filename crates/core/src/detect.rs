//! Which language a text is in, and which target it is for.
//!
//! An option always wins, and a triple such as `amdgpu9.42` stands for an `mcpu`. With no `mcpu`, the first offer is taken whole. With one, the text still gives its
//! triple, and its modes if they are for that processor; RUN lines then count for nothing, as for `llc`.

mod language;
mod modes;
mod offers;
mod run_lines;

use wavefence_isa::{Processor, Target, TargetError, Triple};

use crate::{Message, Offer, Report, Severity, TargetOptions};
pub use language::language;
pub use modes::{TARGET_ATTRIBUTES, unknown_features};
pub use offers::{Offers, function_target};

/// The target for these options and this text. The report gets it, the offers, and any message.
pub fn resolve(options: &TargetOptions, offers: Offers, report: &mut Report) -> Option<Target> {
    let resolved = match asked_processor(options, &offers) {
        Some(mcpu) => as_asked(mcpu, options, &offers, &mut report.diagnostics),
        None => as_offered(options, &offers, &mut report.diagnostics),
    };
    report.names_no_target = offers.problem.is_none() && (offers.is_guess || offers.list.is_empty());
    report.offers = offers.list;
    match resolved {
        Ok(mut target) => {
            target.skip_cache_invalidations |= options.skip_cache_invalidations;
            report.target = Some(options_of(&target));
            Some(target)
        }
        Err(message) => {
            report.summary = format!("Nothing was done: {}.", message.message);
            report.diagnostics.push(*message);
            None
        }
    }
}

/// A triple for a whole family leaves the choice to the text, where that names one of the family.
fn asked_processor<'a>(options: &'a TargetOptions, offers: &Offers) -> Option<&'a str> {
    let mcpu = options.mcpu.as_deref().filter(|mcpu| !mcpu.trim().is_empty());
    mcpu.or_else(|| {
        let implied = processor_of_triple(options.mtriple.as_deref())?;
        let member = offers.named.iter().map(|named| named.0).find(|&named| implied.covers(named));
        Some(member.unwrap_or(implied).name())
    })
}

pub(crate) fn processor_of_triple(triple: Option<&str>) -> Option<Processor> {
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
pub(crate) fn processor_of(mcpu: &str) -> Option<Processor> {
    Processor::named(mcpu.trim().split(':').next()?)
}

type Resolved = Result<Target, Box<Message>>;

fn as_asked(mcpu: &str, options: &TargetOptions, offers: &Offers, messages: &mut Vec<Message>) -> Resolved {
    let triple = options.mtriple.as_deref().or(offers.triple.as_deref()).unwrap_or_default();
    let target = Target::parse(mcpu, triple, &options.mattr).map_err(|error| refusal(&error, options))?;
    let target = offers.with_modes(target);
    let implied = processor_of_triple(options.mtriple.as_deref());
    if let Some(other) = implied.filter(|implied| !implied.covers(target.processor)) {
        messages.push(note(format!("`{triple}` names {other}, and this result is for {}", target.processor)));
    }
    note_other_processors(&target, offers, messages);
    Ok(target)
}

fn as_offered(options: &TargetOptions, offers: &Offers, messages: &mut Vec<Message>) -> Resolved {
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
        messages.push(Message { severity: Severity::Warning, ..Message::error(message) });
    }
    if offers.is_guess {
        messages.push(note(format!("the text names no target, and only {mcpu} has all of its instructions")));
    }
    note_other_processors(&target, offers, messages);
    Ok(target)
}

fn note_other_processors(target: &Target, offers: &Offers, messages: &mut Vec<Message>) {
    if let Some((other, origin)) = offers.named.iter().find(|(named, _)| *named != target.processor) {
        messages.push(note(format!("{origin} names {other}, and this result is for {}", target.processor)));
    }
}

fn note(message: String) -> Message {
    Message { severity: Severity::Note, ..Message::error(message) }
}

fn refusal(error: &TargetError, options: &TargetOptions) -> Box<Message> {
    let help = match error {
        TargetError::NotAmdgcn(_) if options.mtriple.is_none() => Some(
            "the text names it; to compile for an AMD GPU all the same, give --mtriple=amdgcn-amd-amdhsa",
        ),
        _ => None,
    };
    Message { help: help.map(String::from), ..Message::error(error.to_string()) }.into()
}

fn no_target(offers: &Offers) -> Box<Message> {
    if let Some(limit) = &offers.limit {
        return Message::error(limit).into();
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
    Message { help: Some(help), ..Message::error(message) }.into()
}
