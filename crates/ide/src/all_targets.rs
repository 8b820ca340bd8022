//! One memory operation of the IR on every processor, with equal sequences grouped.
//!
//! A sequence is the code as the memory model leaves it, like llc's after `si-memory-legalizer`. The listing will not
//! do: there a wait has lost the counters that are idle, and gained those of registers and of the function's entry.

use serde::{Deserialize, Serialize};
use wavefence_codegen::Output;
use wavefence_codegen::trace::{Role, Row};
use wavefence_core::{Ir, ReasonKind, Severity, TargetOptions};
use wavefence_detect as detect;
use wavefence_ir::{CallingConvention, Function, Inst, InstKind, Module};
use wavefence_isa::{Feature, Processor, Target};
use wavefence_text::{LineIndex, Span};

use crate::OnProgress;
use crate::caches::in_short;

/// The modes that change which caches the waves of a workgroup share.
const MODES: [Feature; 2] = [Feature::Cumode, Feature::Tgsplit];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    pub line: u32,
    /// The operation, as the source has it.
    pub operation: String,
    /// For a sequence of assembly, what it amounts to. The operation is then that in IR.
    pub reading: Option<String>,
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

/// `asked` stands in where the text has no target.
pub(crate) fn compare(
    ir: &mut Ir,
    asked: &TargetOptions,
    line: Option<u32>,
    on_progress: OnProgress,
) -> Option<Comparison> {
    let base = ir.target.as_ref().map_or_else(|| asked.clone(), detect::options_of);
    let lines = ir.locator.lines();
    let (function, inst) = chosen(&ir.module, line.map(|line| lines.span_of(line).start))?;
    let groups = isolated(&mut ir.module, function, |module| {
        groups(&base, |options| steps(module, function, options, lines, inst.span), on_progress)
    });
    let words: Vec<_> = ir.module.source[inst.span.range()].split_whitespace().collect();
    Some(Comparison {
        line: lines.line_of(inst.span.start),
        operation: words.join(" "),
        reading: None,
        groups,
    })
}

pub(crate) fn groups(
    base: &TargetOptions,
    steps_on: impl Fn(&TargetOptions) -> Steps,
    on_progress: OnProgress,
) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for (done, processor) in Processor::all().enumerate() {
        on_progress(done, Processor::all().count());
        let moved = base.on_processor(processor.name());
        let modes = MODES.into_iter().filter(|&mode| processor.modes().contains(mode));
        let plain = modes.clone().fold(moved, |options, mode| options.with_mode(mode.name(), false));
        let usual = steps_on(&plain);
        let variant =
            |name, target| Variant { name, architecture: processor.architecture().to_owned(), target };
        add(&mut groups, variant(processor.name().to_owned(), plain.clone()), usual.clone());
        for mode in modes {
            let options = plain.with_mode(mode.name(), true);
            let steps = steps_on(&options);
            if !is_same(&steps, &usual) {
                add(&mut groups, variant(format!("{processor} +{}", mode.name()), options), steps);
            }
        }
    }
    groups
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

/// Does the work while the functions that cannot bear on this one are declarations, so that they are not compiled.
fn isolated<T>(module: &mut Module, kept: usize, work: impl FnOnce(&Module) -> T) -> T {
    let is_kernel = |function: &Function| function.calling_convention == CallingConvention::Kernel;
    let own = &module.functions[kept];
    let (kind, calls) = (is_kernel(own), own.insts.iter().any(|inst| matches!(inst.kind, InstKind::Call(_))));
    let mut bodies = Vec::new();
    for (index, other) in module.functions.iter_mut().enumerate() {
        if index != kept && is_kernel(other) == kind && (kind || !calls) {
            bodies.push((index, std::mem::take(&mut other.blocks), std::mem::take(&mut other.insts)));
        }
    }
    let result = work(module);
    for (index, blocks, insts) in bodies {
        (module.functions[index].blocks, module.functions[index].insts) = (blocks, insts);
    }
    result
}

pub(crate) type Steps = Result<Vec<Step>, String>;

pub(crate) fn steps(
    module: &Module,
    function: usize,
    options: &TargetOptions,
    lines: &LineIndex,
    span: Span,
) -> Steps {
    let (mcpu, triple) = (options.mcpu.as_deref().unwrap_or_default(), options.mtriple.as_deref());
    let mut target =
        Target::parse(mcpu, triple.unwrap_or_default(), &options.mattr).map_err(|it| it.to_string())?;
    target.skip_cache_invalidations = options.skip_cache_invalidations;
    let mut target_of = |function: &Function| detect::function_target(module, function, target);
    let compiled = wavefence_codegen::compile(
        module,
        &target,
        target.os.triple(),
        &mut target_of,
        Output::Traces(lines),
    );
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

pub(crate) fn is_same(a: &Steps, b: &Steps) -> bool {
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
