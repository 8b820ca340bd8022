//! LLVM IR to AMDGPU assembly, with a reason for each line that the source does not show.
//!
//! Each function goes through the whole pipeline by itself, so one that is refused leaves the others whole:
//!
//! 1. [`flow`] orders its blocks, and finds which values and branches are uniform.
//! 2. [`select`] walks it once. [`build`] picks the instructions, and [`memory_model`] surrounds the accesses.
//! 3. [`alloc`] gives out the registers, and [`abi`] adds what the calling convention asks for.
//! 4. [`emit`] makes a machine program, with the waits and wait states that the wait analysis asks for.
//! 5. That is linked into the module's [`MachineModule`], or [`print`] prints it, or both.

mod abi;
mod alloc;
mod build;
mod cache;
mod code;
mod emit;
mod explain;
mod flow;
mod limit;
mod linking;
mod memory_model;
mod print;
mod reason;
mod refusal;
mod select;
mod shared;
pub mod trace;

use wavefence_ir::{Function, FunctionId, Global, Module};
use wavefence_isa::Target;
use wavefence_text::{Diagnostic, LineIndex, Listing, Span};

use crate::abi::{Frame, Needs};
use crate::alloc::Allocator;
use crate::build::{Builder, Shapes};
use crate::cache::CachedFunction;
pub use crate::cache::FunctionCache;
pub use crate::emit::MachineModule;
use crate::emit::data::{self, Symbol};
use crate::emit::{Allocated, Emitter, Kernel, Linker};
pub use crate::explain::{Explanation, Why};
use crate::linking::{Linking, symbol, symbol_name};
pub use crate::print::Extent;
use crate::print::Printer;
pub use crate::reason::Reason;
use crate::refusal::{Refusal, Result};
use crate::trace::{Atomics, Trace};

/// What a caller wants. The lines are those of the module's source, and a listing that is printed with them has its
/// reasons and its source lines.
pub enum Output<'a> {
    /// The machine program, and its listing too if the lines are given.
    Program(Option<&'a LineIndex>),
    /// A listing that is text alone. Only one function at a time is held as a program.
    Text,
    Listing(&'a LineIndex),
    /// The same, and quicker where the cache has seen a text much like this one.
    CachedListing(&'a LineIndex, &'a mut FunctionCache),
    /// The listing of a module that was cut from a longer one, in which its first function has this number.
    Excerpt(&'a LineIndex, u32),
    /// The listing, and what each function was before its registers were allocated.
    Traces(&'a LineIndex),
    /// The traces alone, with no amendments: each function stops after selection.
    Selected,
}

#[derive(Default)]
pub struct Compiled {
    /// For [`Output::Program`].
    pub machine: Option<MachineModule>,
    pub listing: Listing,
    pub diagnostics: Vec<Diagnostic>,
    /// How many functions were compiled, and how many were refused.
    pub functions: usize,
    pub refused: usize,
    /// For [`Output::Traces`]: one for each function that was compiled.
    pub traces: Vec<Trace>,
    /// Where the listing has reasons: one for each compiled function that has an atomic or a fence.
    pub atomics: Vec<Atomics>,
    /// Likewise: one for each compiled function, in the order of their numbers.
    pub extents: Vec<Extent>,
}

/// Whether a function's code depends on no other function's body, and no other's code on its body.
pub fn stands_alone(module: &Module, function: &Function) -> bool {
    let names_shared = |function: &Function| !shared::shared_variables(module, function).is_empty();
    !linking::is_callable(function)
        && !cache::calls(module, function)
        && !module.functions.iter().any(|other| linking::is_callable(other) && names_shared(other))
}

/// `triple` is the target's as the user spelt it, which an assembler will compare with the listing's.
/// `target_of` gives the target in a function's own modes.
pub fn compile(
    module: &Module,
    target: &Target,
    triple: &str,
    target_of: &mut dyn FnMut(&Function) -> Target,
    output: Output,
) -> Compiled {
    let lines = match output {
        Output::Text | Output::Selected => None,
        Output::Program(lines) => lines,
        Output::Listing(lines) | Output::CachedListing(lines, _) | Output::Traces(lines) => Some(lines),
        Output::Excerpt(lines, _) => Some(lines),
    };
    let mut compiler = Compiler {
        module,
        linking: Linking::new(module),
        layouts: shared::layouts(module),
        shapes: Shapes::default(),
        allocator: Allocator::default(),
        emitter: Emitter::new(target, !matches!(output, Output::Text)),
        printer: (!matches!(output, Output::Program(None) | Output::Selected))
            .then(|| Printer::new(module, target, triple, lines)),
        linker: matches!(output, Output::Program(_)).then(|| Linker::new(target)),
        traces: matches!(output, Output::Traces(_) | Output::Selected).then(Vec::new),
        atomics: lines.map(|_| Vec::new()),
        diagnostics: Vec::new(),
        compiled: 0,
        built: 0,
    };
    let first_number = if let Output::Excerpt(_, number) = output { number } else { 0 };
    let mut cache = if let Output::CachedListing(_, cache) = output { Some(cache) } else { None };
    cache.iter_mut().for_each(|cache| cache.follow(module, target));
    if let Some((printer, cache)) = compiler.printer.as_mut().zip(cache.as_deref()) {
        printer.reserve(cache.parts());
    }
    let order = linking::callees_first(module);
    let too_large = |refusal: Refusal, span| {
        let error = refusal.into_diagnostic("", "", span).with_help("compile a part of the module at a time");
        Compiled { diagnostics: vec![error], refused: order.len(), ..Compiled::default() }
    };
    for (id, number) in linking::numbered(module, &order, first_number) {
        let function = &module[id];
        if let Err(refusal) = limit::MODULE_SIZE.check(compiler.built).and(compiler.check_listing_size()) {
            return too_large(refusal, function.name_span);
        }
        let compiled = match cache.as_deref_mut() {
            Some(cache) => compiler.cached_function(id, number, target_of(function), cache),
            None => compiler.function(id, number, target_of(function)).map(drop),
        };
        match compiled {
            Ok(()) => {
                compiler.printer.iter_mut().for_each(|printer| printer.end_extent(id));
                compiler.compiled += 1;
            }
            Err(refusal) => {
                let error =
                    refusal.into_diagnostic(target.processor.name(), &function.name, function.name_span);
                compiler.diagnostics.push(error);
            }
        }
    }
    compiler.finish(order.len()).unwrap_or_else(|refusal| too_large(refusal, Span::default()))
}

struct Compiler<'a> {
    module: &'a Module<'a>,
    linking: Linking,
    layouts: Vec<shared::SharedLayout>,
    shapes: Shapes,
    allocator: Allocator,
    emitter: Emitter,
    printer: Option<Printer<'a>>,
    linker: Option<Linker>,
    traces: Option<Vec<Trace>>,
    atomics: Option<Vec<Atomics>>,
    diagnostics: Vec<Diagnostic>,
    /// How many functions have been compiled.
    compiled: u32,
    /// How many instructions have been built, for refused functions too.
    built: usize,
}

impl Compiler<'_> {
    fn check_listing_size(&self) -> Result<()> {
        self.printer.as_ref().map_or(Ok(()), Printer::check_size)
    }

    fn cached_function(
        &mut self,
        id: FunctionId,
        number: u32,
        target: Target,
        cache: &mut FunctionCache,
    ) -> Result<()> {
        let (module, function) = (self.module, &self.module[id]);
        let places = self.layouts.get(id.index()).map(|layout| layout.places(module));
        if let Some(cached) = cache.get(function)
            && cached.places == places
            && self.printer.as_mut().is_some_and(|printer| printer.write_part(&cached.part, number))
        {
            self.built += cached.built;
            self.linking.set_needs(id, cached.needs);
            let moved = cached.atomics.clone().map(|atomics| Atomics { function: function.span, ..atomics });
            self.atomics.get_or_insert_default().extend(moved);
            return Ok(());
        }
        let start = self.printer.as_mut().map(Printer::start_part);
        let (built, warnings) = (self.built, self.diagnostics.len());
        let needs = self.function(id, number, target)?;
        if let Some((printer, start)) = self.printer.as_mut().zip(start)
            && self.diagnostics.len() == warnings
        {
            let (part, calls) = (printer.end_part(start, number), cache::calls(module, function));
            let last = self.atomics.as_ref().and_then(|all| all.last());
            let (atomics, built) =
                (last.filter(|it| it.function == function.span).cloned(), self.built - built);
            cache.insert(function, CachedFunction { part, needs, built, places, calls, atomics });
        }
        Ok(())
    }

    fn function(&mut self, id: FunctionId, number: u32, target: Target) -> Result<Needs> {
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
        let mut builder = Builder::new(target, &mut self.shapes, 2 * function.insts.len() + 40);
        let b = &mut builder;
        b.decisions = (self.atomics.is_some() || self.traces.is_some()).then(Vec::new);
        let frame = &mut Frame::new(b, module, function, shared)?;
        let selected = select::select(b, frame, &self.linking, module, function);
        self.built += b.code.owners.len().max(b.code.insts.len());
        selected?;
        if self.traces.is_some() {
            limit::TRACED_SIZE.check(self.built)?;
        }
        let decisions = b.decisions.take().unwrap_or_default();
        let atomics = Atomics::new(function.span, b, &decisions);
        let trace = self.traces.is_some().then(|| Trace::new(id, function, b, &decisions));
        if let Some(traces) = self.traces.as_mut().filter(|_| self.printer.is_none()) {
            traces.extend(trace);
            self.linking.set_needs(id, frame.needs);
            return Ok(frame.needs);
        }
        let saves = self.allocator.allocate(b, frame)?;
        let wrapping = &frame.wrap(b, &saves)?;
        let (code, mut warnings) = builder.finish();
        let allocated = Allocated { target: &target, code: &code, allocator: &self.allocator, wrapping };
        let (machine, plan) = self.emitter.emit(function, allocated, frame, number)?;

        let name = symbol(&function.name, function.linkage);
        let kernel = frame.is_entry().then(|| Kernel::new(module, function, &target, frame));
        if let Some(printer) = &mut self.printer {
            printer.function(&name, function, machine, kernel.as_ref(), number)?;
            if let Some((traces, trace)) = self.traces.as_mut().zip(trace) {
                traces.push(trace.amended(allocated, machine, plan, &printer.body_lines));
            }
        }
        if let Some(linker) = &mut self.linker {
            let lines = self.printer.iter().flat_map(|printer| &printer.body_lines.insts);
            // An instruction with no line of its own is part of the line before.
            let lines = lines.map(|lines| lines.start.min(lines.end - 1));
            linker.add_function(&name, machine, kernel.as_ref().filter(|it| it.has_descriptor()), lines);
        }
        if let Some(all) = &mut self.atomics {
            all.extend(atomics);
        }
        self.linking.set_needs(id, frame.needs);
        self.diagnostics.append(&mut warnings);
        Ok(frame.needs)
    }

    fn global(&mut self, global: &Global) -> Result<()> {
        let Some(symbol) = data::symbol_of(self.module, global)? else { return Ok(()) };
        self.printer.iter_mut().for_each(|printer| printer.global(global, &symbol));
        match (&mut self.linker, &symbol) {
            (Some(linker), Symbol::Variable(variable)) => {
                linker.add_variable(&symbol_name(global), variable)?
            }
            (Some(linker), Symbol::Alias(to)) => {
                linker.add_alias(&symbol_name(global), &to.symbol, to.addend)
            }
            (None, _) | (_, Symbol::External) => {}
        }
        Ok(())
    }

    /// `attempted` is the number of functions, compiled or refused.
    fn finish(mut self, attempted: usize) -> Result<Compiled> {
        self.check_listing_size()?;
        self.diagnostics.extend(data::left_out(self.module));
        for global in &self.module.globals {
            if self.printer.as_ref().is_some_and(Printer::is_full) {
                break;
            }
            if let Err(refusal) = self.global(global) {
                self.diagnostics.push(refusal.into_diagnostic("amdgcn", &global.name, global.span));
            }
        }
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        let (listing, extents) = self.printer.map(Printer::finish).transpose()?.unwrap_or_default();
        Ok(Compiled {
            listing,
            extents,
            machine: self.linker.map(Linker::finish),
            diagnostics: self.diagnostics,
            functions: self.compiled as usize,
            refused: attempted - self.compiled as usize,
            traces: self.traces.unwrap_or_default(),
            atomics: self.atomics.unwrap_or_default(),
        })
    }
}
