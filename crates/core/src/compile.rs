//! IR to assembly.

use std::collections::BTreeSet;

use wavefence_codegen::trace::Trace;
use wavefence_codegen::{Compiled, FunctionCache, Output};
use wavefence_detect as detect;
use wavefence_ir::{Function, Module};
use wavefence_isa::Target;

use crate::locate::Locator;
use crate::{Ir, Message, ReasonKind, Report, Request, counted};

pub(crate) enum Detail<'a> {
    Text,
    /// The listing has its reasons and its source lines.
    Reasons,
    /// The same, with the help of what an earlier text left.
    ReasonsAgain(&'a mut FunctionCache),
    /// Each function has a trace as well.
    Traces,
    /// The machine program comes with the listing.
    Program,
}

pub(crate) fn run<'a>(request: &'a Request, detail: Detail, report: &mut Report) -> (Ir<'a>, Vec<Trace>) {
    let ir = Ir::read(request, report);
    let compiled =
        ir.target.map(|target| generate(request, &ir.module, &target, &ir.locator, detail, report));
    let Compiled { atomics, traces, .. } = compiled.unwrap_or_default();
    (Ir { atomics, ..ir }, traces)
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
) -> Compiled {
    let mut target_of = targets(module, *target);
    let triple = request.options.target.mtriple.as_deref().unwrap_or_default();
    let explains = !matches!(detail, Detail::Text);
    let output = match detail {
        Detail::Text => Output::Text,
        Detail::Reasons => Output::Listing(locator.lines()),
        Detail::ReasonsAgain(cache) => Output::CachedListing(locator.lines(), cache),
        Detail::Traces => Output::Traces(locator.lines()),
        Detail::Program => Output::Program(Some(locator.lines())),
    };
    let mut compiled = wavefence_codegen::compile(module, target, triple, &mut target_of, output);
    compiled.diagnostics.splice(..0, detect::unknown_features(module));
    report.diagnostics.extend(compiled.diagnostics.drain(..).map(|diagnostic| locator.message(diagnostic)));
    let left_out = compiled.refused + module.functions.iter().filter(|function| function.broken).count();
    report.summary = summary(&compiled, left_out, target, explains);
    if compiled.functions > 0 || !report.has_errors() {
        report.listing = Some(std::mem::take(&mut compiled.listing));
    }
    compiled
}

fn summary(compiled: &Compiled, left_out: usize, target: &Target, explains: bool) -> String {
    let mut text =
        format!("Compiled {} for {}", counted(compiled.functions, "function", "functions"), target.processor);
    if explains && compiled.functions > 0 {
        let lines_with = |kinds: &[ReasonKind]| {
            let lines = compiled.listing.reasons.chunk_by(|a, b| a.line == b.line);
            lines.filter(|reasons| reasons.iter().any(|reason| kinds.contains(&reason.kind))).count()
        };
        let waits = counted(lines_with(&[ReasonKind::Wait, ReasonKind::Ordering]), "wait", "waits");
        text += &format!(
            ", with {waits} and {}",
            counted(lines_with(&[ReasonKind::Cache]), "cache operation", "cache operations")
        );
    }
    if left_out > 0 {
        text += &format!("; {left_out} with errors left out");
    }
    let mut errata = compiled.listing.reasons.iter().filter(|reason| reason.kind == ReasonKind::Erratum);
    if let Some(line) =
        errata.next().and_then(|first| compiled.listing.source_lines.get(first.line as usize - 1))
    {
        let more = Some(errata.count())
            .filter(|&count| count > 0)
            .map(|count| format!(", and the output notes {count} more"));
        text += &format!(". Line {line} meets an erratum of LLVM 22{}", more.unwrap_or_default());
    }
    text + "."
}
