//! IR to assembly.

use std::collections::BTreeSet;

use wavefence_codegen::trace::Trace;
use wavefence_codegen::{Compiled, FunctionCache, Output};
use wavefence_detect as detect;
use wavefence_ir::{Function, Module};
use wavefence_isa::Target;

use crate::locate::Locator;
use crate::{Counts, Ir, Message, Report, Request};

pub(crate) enum Detail<'a> {
    Text,
    /// The listing has its reasons and its source lines.
    Reasons,
    /// The same, with the help of what an earlier text left.
    ReasonsAgain(&'a mut FunctionCache),
    /// The same, with functions numbered from this on.
    Excerpt(u32),
    /// Each function has a trace as well.
    Traces,
    /// The machine program comes with the listing.
    Program,
}

pub(crate) fn run<'a>(request: &'a Request, detail: Detail, report: &mut Report) -> (Ir<'a>, Vec<Trace>) {
    compile_read(request, Ir::read(request, report), detail, report)
}

pub(crate) fn compile_read<'a>(
    request: &Request,
    ir: Ir<'a>,
    detail: Detail,
    report: &mut Report,
) -> (Ir<'a>, Vec<Trace>) {
    let compiled =
        ir.target.map(|target| generate(request, &ir.module, &target, &ir.locator, detail, report));
    let (Compiled { atomics, traces, extents, .. }, counts) = compiled.unwrap_or_default();
    (Ir { atomics, extents, counts, ..ir }, traces)
}

/// Gives each function's target, in its own modes.
fn targets<'a>(module: &'a Module, target: Target) -> impl FnMut(&Function) -> Target + 'a {
    // Most functions have the attributes of the one before.
    let mut last = None;
    move |function| {
        let key = detect::TARGET_ATTRIBUTES.map(|name| module.attribute(function.attributes, name));
        let known = last.filter(|&(other, _)| other == key);
        last.insert(known.unwrap_or_else(|| (key, detect::function_target(module, function, target)))).1
    }
}

/// The traces of a module that has been compiled. The report takes the refusals that only tracing meets.
pub(crate) fn select(ir: &Ir, report: &mut Report) -> Vec<Trace> {
    let Some(target) = ir.target else { return Vec::new() };
    let target_of = &mut targets(&ir.module, target);
    let selected = wavefence_codegen::compile(&ir.module, &target, "", target_of, Output::Selected);
    let place = |message: &Message| (message.severity, message.at.as_ref().map(|at| at.start));
    let known: BTreeSet<_> = report.diagnostics.iter().map(place).collect();
    let messages = selected.diagnostics.into_iter().map(|diagnostic| ir.locator.message(diagnostic));
    report.diagnostics.extend(messages.filter(|message| !known.contains(&place(message))));
    selected.traces
}

/// The report takes the diagnostics and the listing.
pub(crate) fn generate(
    request: &Request,
    module: &Module,
    target: &Target,
    locator: &Locator,
    detail: Detail,
    report: &mut Report,
) -> (Compiled, Counts) {
    let mut target_of = targets(module, *target);
    let triple = request.options.target.mtriple.as_deref().unwrap_or_default();
    let explains = !matches!(detail, Detail::Text);
    let output = match detail {
        Detail::Text => Output::Text,
        Detail::Reasons => Output::Listing(locator.lines()),
        Detail::ReasonsAgain(cache) => Output::CachedListing(locator.lines(), cache),
        Detail::Excerpt(number) => Output::Excerpt(locator.lines(), number),
        Detail::Traces => Output::Traces(locator.lines()),
        Detail::Program => Output::Program(Some(locator.lines())),
    };
    let mut compiled = wavefence_codegen::compile(module, target, triple, &mut target_of, output);
    compiled.diagnostics.splice(..0, detect::unknown_features(module));
    report.diagnostics.extend(compiled.diagnostics.drain(..).map(|diagnostic| locator.message(diagnostic)));
    let left_out = compiled.refused + module.functions.iter().filter(|function| function.broken).count();
    let counts = Counts::new(compiled.functions, left_out, &compiled.listing);
    report.summary = counts.summary(target, explains);
    if compiled.functions > 0 || !report.has_errors() {
        report.listing = Some(std::mem::take(&mut compiled.listing));
    }
    (compiled, counts)
}
