//! One memory operation of the IR on every processor, with equal sequences grouped.
//!
//! A sequence is the code as the memory model leaves it, like llc's after `si-memory-legalizer`. The listing will not
//! do: there a wait has lost the counters that are idle, and gained those of registers and of the function's entry.

use serde::{Deserialize, Serialize};
use wavefence_codegen::trace::{Role, Row};
use wavefence_ir::{CallingConvention, Function, Inst, InstKind, Module};
use wavefence_isa::{Feature, Processor, Target};
use wavefence_text::{LineIndex, Span};

use crate::caches::in_short;
use crate::detect::{self, Offers};
use crate::locate::Locator;
use crate::{Language, OnProgress, ReasonKind, Report, Request, Severity, TargetOptions, module};

/// The modes that change which caches the waves of a workgroup share.
const MODES: [Feature; 2] = [Feature::Cumode, Feature::Tgsplit];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    pub line: u32,
    /// The operation, as the source has it.
    pub operation: String,
    /// In the order of their oldest processors.
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    /// A mode is listed only where it changes the sequence.
    pub targets: Vec<Variant>,
    /// Or why the function does not compile there.
    pub steps: Result<Vec<Step>, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    /// Such as `gfx90a +tgsplit`.
    pub name: String,
    pub architecture: String,
    pub target: TargetOptions,
}

/// An access, or a line that the memory model adds. Arithmetic and the waits for registers are left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// An access has its mnemonic and its cache bits, without operands.
    pub text: String,
    /// Absent for an access that has no reason.
    pub kind: Option<ReasonKind>,
    /// Those that every target of the group gives.
    pub reasons: Vec<String>,
}

/// Compares the first memory operation that ends on or after a line, or else the last before it. With no
/// line it is the first atomic or fence. Absent where the IR has no memory operation.
pub fn compare(request: &Request, line: Option<u32>, on_progress: OnProgress) -> Option<Comparison> {
    let (locator, report) = (Locator::new(&request.source), &mut Report::new(Language::Ir));
    let mut module = module::read(request, &locator, report);
    detect::resolve(&request.options.target, Offers::of_ir(&module), report);
    let base = report.target.as_ref().unwrap_or(&request.options.target);
    let lines = locator.lines();
    let (function, inst) = chosen(&module, line.map(|line| lines.span_of(line).start))?;
    isolate(&mut module, function);

    let line = lines.line_of(inst.span.start);
    let mut groups: Vec<Group> = Vec::new();
    for (done, processor) in Processor::all().enumerate() {
        on_progress(done, Processor::all().count());
        let moved = base.on_processor(processor.name());
        let modes = MODES.into_iter().filter(|&mode| processor.modes().contains(mode));
        let plain = modes.clone().fold(moved, |options, mode| options.with_mode(mode.name(), false));
        let usual = steps(&module, function, &plain, lines, inst.span);
        let variant =
            |name, target| Variant { name, architecture: processor.architecture().to_owned(), target };
        add(&mut groups, variant(processor.name().to_owned(), plain.clone()), usual.clone());
        for mode in modes {
            let options = plain.with_mode(mode.name(), true);
            let steps = steps(&module, function, &options, lines, inst.span);
            if !is_same(&steps, &usual) {
                add(&mut groups, variant(format!("{processor} +{}", mode.name()), options), steps);
            }
        }
    }
    let words: Vec<_> = request.source[inst.span.range()].split_whitespace().collect();
    Some(Comparison { line, operation: words.join(" "), groups })
}

fn chosen(module: &Module, offset: Option<u32>) -> Option<(usize, Inst)> {
    use InstKind::*;
    let insts = module.functions.iter().enumerate().flat_map(|(index, function)| {
        function.insts.iter().filter(|_| !function.broken).map(move |inst| (index, *inst))
    });
    let is_atomic = |inst: &Inst| match inst.kind {
        Load { access, .. } | Store { access, .. } => access.ordering.is_some(),
        AtomicRmw { .. } | CmpXchg { .. } | Fence { .. } => true,
        _ => false,
    };
    // Most calls touch no memory, so one is compared only when it is asked for.
    let mut operations = insts.filter(|(_, inst)| match inst.kind {
        Load { .. } | Store { .. } => true,
        Call(_) => offset.is_some_and(|offset| inst.span.end > offset),
        _ => is_atomic(inst),
    });
    match offset {
        Some(offset) => {
            operations.clone().find(|(_, inst)| inst.span.end > offset).or_else(|| operations.next_back())
        }
        None => operations.clone().find(|(_, inst)| is_atomic(inst)).or_else(|| operations.next()),
    }
}

/// Turns the functions that cannot bear on this one into declarations, since the module is compiled many times.
pub(crate) fn isolate(module: &mut Module, kept: usize) {
    let is_kernel = |function: &Function| function.calling_convention == CallingConvention::Kernel;
    let own = &module.functions[kept];
    let (kind, calls) = (is_kernel(own), own.insts.iter().any(|inst| matches!(inst.kind, InstKind::Call(_))));
    for (index, other) in module.functions.iter_mut().enumerate() {
        if index != kept && is_kernel(other) == kind && (kind || !calls) {
            (other.blocks, other.insts) = Default::default();
        }
    }
}

type Steps = Result<Vec<Step>, String>;

fn steps(module: &Module, function: usize, options: &TargetOptions, lines: &LineIndex, span: Span) -> Steps {
    let (mcpu, triple) = (options.mcpu.as_deref().unwrap_or_default(), options.mtriple.as_deref());
    let mut target =
        Target::parse(mcpu, triple.unwrap_or_default(), &options.mattr).map_err(|it| it.to_string())?;
    target.skip_cache_invalidations = options.skip_cache_invalidations;
    let target_of = |function: &Function| detect::function_target(module, function, target);
    let compiled = wavefence_codegen::compile_traced(module, &target, target.os.triple(), target_of, lines);
    let own = module.functions[function].span.range();
    let mut errors = compiled.diagnostics.iter().filter(|it| it.severity == Severity::Error);
    if let Some(error) = errors.find(|error| own.contains(&(error.span.start as usize))) {
        return Err(error.message.replace(mcpu, "this target"));
    }
    let trace = compiled.traces.iter().find(|trace| trace.function.index() == function);
    let trace = trace.ok_or("the function is not compiled, because of an error elsewhere")?;
    let rows = trace.rows.iter().filter(|row| span.range().contains(&(row.span.start as usize)));
    Ok(rows.flat_map(|row| steps_of(row, &trace.target)).collect())
}

fn steps_of(row: &Row, target: &Target) -> Vec<Step> {
    let is_added = |kind: &ReasonKind| matches!(kind, ReasonKind::Ordering | ReasonKind::Cache);
    // Such a request guards what a scalar load reads, and is no part of the memory model.
    if row.requested.is_some() && row.role != Role::Model {
        return Vec::new();
    }
    let kind = row.reasons.iter().map(|reason| reason.kind).min_by_key(|kind| !is_added(kind));
    let step = |text| Step { text, kind, reasons: row.reasons.iter().map(|reason| reason.text()).collect() };
    if let Some((wait, covers_copies)) = row.requested {
        let copies = (covers_copies && wait.get(target.load_counter()).is_none()).then(|| Step {
            text: "; loads into LDS".into(),
            kind: Some(ReasonKind::Note),
            reasons: vec!["where one is in flight, it is waited for too".into()],
        });
        return wait.lines(target).into_iter().map(|line| step(line.text(target))).chain(copies).collect();
    }
    let is_access = matches!(row.role, Role::Access(_))
        || row.opcode().is_some_and(|opcode| !opcode.counters(target).is_empty());
    match row.opcode() {
        Some(_) if is_access || kind.is_some() => vec![step(in_short(row.text.trim()))],
        None if kind.is_some() && row.text.trim_start().starts_with(';') => {
            vec![step(row.text.trim().into())]
        }
        _ => Vec::new(),
    }
}

fn is_same(a: &Steps, b: &Steps) -> bool {
    match (a, b) {
        (Ok(a), Ok(b)) => a.iter().map(|step| &step.text).eq(b.iter().map(|step| &step.text)),
        _ => a == b,
    }
}

fn add(groups: &mut Vec<Group>, variant: Variant, steps: Steps) {
    let Some(group) = groups.iter_mut().find(|group| is_same(&group.steps, &steps)) else {
        return groups.push(Group { targets: vec![variant], steps });
    };
    group.targets.push(variant);
    for (kept, other) in group.steps.iter_mut().flatten().zip(steps.iter().flatten()) {
        kept.reasons.retain(|reason| other.reasons.contains(reason));
    }
}
