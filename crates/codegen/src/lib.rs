//! LLVM IR to AMDGPU assembly, with a reason for each line that the source does not show.
//!
//! Each function goes through the whole pipeline by itself, so one that is refused leaves the others whole:
//!
//! 1. [`flow`] orders its blocks, and finds which values and branches are uniform.
//! 2. [`select`] walks it once. [`build`] picks the instructions, and [`memory_model`] surrounds the accesses.
//! 3. [`alloc`] gives out the registers, and [`abi`] adds what the calling convention asks for.
//! 4. [`emit`] makes a machine program, has the wait analysis add its waits, and prints it.

mod abi;
mod alloc;
mod build;
mod code;
mod emit;
mod flow;
mod limit;
mod linking;
mod memory_model;
mod reason;
mod recall;
mod refusal;
mod select;
mod shared;
pub mod trace;

use wavefence_ir::{Function, FunctionId, Module};
use wavefence_isa::Target;
use wavefence_text::{Diagnostic, LineIndex, Listing, Span};

use crate::abi::{Frame, Needs};
use crate::alloc::Allocator;
use crate::build::{Builder, Shapes};
use crate::emit::Emitter;
use crate::linking::Linking;
pub use crate::memory_model::{Footprint, Meeting, Scope, Touch};
use crate::recall::Kept;
pub use crate::recall::Recall;
use crate::refusal::{Refusal, Result};
use crate::trace::Trace;

pub struct Compiled {
    pub listing: Listing,
    pub diagnostics: Vec<Diagnostic>,
    /// How many functions are in the listing, and how many were refused.
    pub functions: usize,
    pub refused: usize,
    /// One for each function in the listing, from [`compile_traced`].
    pub traces: Vec<Trace>,
}

impl Compiled {
    /// For a module that is too large as a whole.
    fn nothing(refusal: Refusal, span: Span, refused: usize) -> Compiled {
        let error = refusal.into_diagnostic("", "", span).with_help("compile a part of the module at a time");
        Compiled {
            listing: Listing::default(),
            diagnostics: vec![error],
            functions: 0,
            refused,
            traces: Vec::new(),
        }
    }
}

/// `triple` is the target's as the user spelt it, which an assembler will compare with the listing's.
/// `target_of` gives the target in a function's own modes. Without the `lines` of the module's source, the
/// listing is text alone, with no reasons and no source lines.
pub fn compile(
    module: &Module,
    target: &Target,
    triple: &str,
    mut target_of: impl FnMut(&Function) -> Target,
    lines: Option<&LineIndex>,
) -> Compiled {
    run(module, target, triple, &mut target_of, lines, None, None)
}

/// Also keeps what each function was before its registers were allocated, and what became of that.
pub fn compile_traced(
    module: &Module,
    target: &Target,
    triple: &str,
    mut target_of: impl FnMut(&Function) -> Target,
    lines: &LineIndex,
) -> Compiled {
    run(module, target, triple, &mut target_of, Some(lines), Some(Vec::new()), None)
}

/// Gives what [`compile`] does, and is quicker where `recall` has seen a text much like this one. It must have
/// been used only with this `triple`, and with modules that were prepared in the same way.
pub fn compile_again(
    module: &Module,
    target: &Target,
    triple: &str,
    mut target_of: impl FnMut(&Function) -> Target,
    lines: &LineIndex,
    recall: &mut Recall,
) -> Compiled {
    recall.follow(module, target);
    run(module, target, triple, &mut target_of, Some(lines), None, Some(recall))
}

fn run(
    module: &Module,
    target: &Target,
    triple: &str,
    target_of: &mut dyn FnMut(&Function) -> Target,
    lines: Option<&LineIndex>,
    traces: Option<Vec<Trace>>,
    mut recall: Option<&mut Recall>,
) -> Compiled {
    let mut compiler = Compiler {
        module,
        linking: Linking::new(module),
        layouts: shared::layouts(module),
        shapes: Shapes::default(),
        allocator: Allocator::default(),
        emitter: Emitter::new(module, target, triple, lines),
        diagnostics: Vec::new(),
        built: 0,
        traces,
    };
    let (order, mut refused) = (linking::callees_first(module), 0);
    for &id in &order {
        let function = &module[id];
        if let Err(refusal) = limit::MODULE_SIZE.check(compiler.built).and(compiler.emitter.check_size()) {
            return Compiled::nothing(refusal, function.name_span, order.len());
        }
        let compiled = match recall.as_deref_mut() {
            Some(recall) => compiler.recall_function(id, target_of(function), recall),
            None => compiler.function(id, target_of(function)).map(drop),
        };
        if let Err(refusal) = compiled {
            compiler.diagnostics.push(refusal.into_diagnostic(
                target.processor.name(),
                &function.name,
                function.name_span,
            ));
            refused += 1;
        }
    }
    let Compiler { emitter, mut diagnostics, traces, .. } = compiler;
    let listing = match emitter.finish(&mut diagnostics) {
        Ok(listing) => listing,
        Err(refusal) => return Compiled::nothing(refusal, Span::default(), order.len()),
    };
    diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    Compiled {
        listing,
        diagnostics,
        functions: order.len() - refused,
        refused,
        traces: traces.unwrap_or_default(),
    }
}

struct Compiler<'a> {
    module: &'a Module<'a>,
    linking: Linking,
    layouts: Vec<shared::SharedLayout>,
    shapes: Shapes,
    allocator: Allocator,
    emitter: Emitter<'a>,
    diagnostics: Vec<Diagnostic>,
    /// The instructions that have been built, for refused functions too.
    built: usize,
    traces: Option<Vec<Trace>>,
}

impl Compiler<'_> {
    fn recall_function(&mut self, id: FunctionId, target: Target, recall: &mut Recall) -> Result<()> {
        let (module, function) = (self.module, &self.module[id]);
        let places = self.layouts.get(id.index()).map(|layout| layout.places(module));
        if let Some(kept) = recall.get(function)
            && kept.places == places
            && self.emitter.write_again(&kept.part)
        {
            self.built += kept.built;
            self.linking.set_needs(id, kept.needs);
            return Ok(());
        }
        let (start, built, warnings) = (self.emitter.start(), self.built, self.diagnostics.len());
        let needs = self.function(id, target)?;
        if self.diagnostics.len() == warnings {
            let (part, calls) = (self.emitter.part_since(start), recall::calls(module, function));
            recall.keep(function, Kept { part, needs, built: self.built - built, places, calls });
        }
        Ok(())
    }

    fn function(&mut self, id: FunctionId, target: Target) -> Result<Needs> {
        let (module, function) = (self.module, &self.module[id]);
        let mut shared = self.layouts.get_mut(id.index()).map(std::mem::take).unwrap_or_default();
        // LLVM's own lowering of LDS leaves the size here.
        let least = module
            .attribute(function.attributes, "amdgpu-lds-size")
            .and_then(|range| range.split(',').next()?.parse().ok());
        shared.lds_size = shared.lds_size.max(least.unwrap_or(0));
        if shared.lds_size > target.lds_bytes().into() {
            let (size, limit) = (shared.lds_size, target.lds_bytes());
            return Err(Refusal::invalid(format!(
                "{size} bytes of LDS are past the limit of {limit} on {}",
                target.processor
            )));
        }
        limit::NAMED_BARRIERS.check(shared.named_barriers as usize)?;
        if module
            .attribute(function.attributes, "amdgpu-dynamic-vgpr-block-size")
            .is_some_and(|size| size != "0")
        {
            return Err(Refusal::unsupported("`\"amdgpu-dynamic-vgpr-block-size\"`"));
        }
        let b = &mut Builder::new(target, &mut self.shapes, 2 * function.insts.len() + 16);
        b.decisions = self.traces.is_some().then(Vec::new);
        let frame = &mut Frame::new(b, module, function, shared)?;
        let selected = select::select(b, frame, &self.linking, module, function);
        self.built += b.code.owners.len().max(b.code.insts.len());
        selected?;
        if self.traces.is_some() {
            limit::TRACED_SIZE.check(self.built)?;
        }
        let mut trace = b.decisions.take().map(|decisions| Trace::new(id, function, b, &decisions));
        let saves = self.allocator.allocate(b, frame)?;
        let wrapping = frame.wrap(b, &saves)?;
        b.shed();
        self.emitter.function(function, b, frame, &self.allocator, &wrapping, trace.as_mut())?;
        if let Some((traces, trace)) = self.traces.as_mut().zip(trace) {
            traces.push(trace);
        }
        self.linking.set_needs(id, frame.needs);
        self.diagnostics.append(&mut b.warnings);
        Ok(frame.needs)
    }
}
