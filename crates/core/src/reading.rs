//! A text as the readers leave it. An editor keeps this, and answers its queries without reading the text again.

use std::cell::Cell;

use wavefence_codegen::Extent;
use wavefence_codegen::trace::Atomics;
use wavefence_detect::Offers;
use wavefence_ir::Module;
use wavefence_isa::Target;
use wavefence_machine::{Cfg, InstId, Program};

use crate::assembly::{self, Want};
use crate::{Counts, Language, Locator, Report, Request, module, target};

pub enum Reading<'a> {
    Ir(Ir<'a>),
    Assembly(Assembly<'a>),
}

pub struct Ir<'a> {
    /// Canonicalized, where the options ask for it.
    pub module: Module<'a>,
    pub locator: Locator<'a>,
    /// Absent where none was given or found.
    pub target: Option<Target>,
    /// Whether the reader found an error.
    pub has_errors: bool,
    /// Empty unless it was compiled, with reasons.
    pub atomics: Vec<Atomics>,
    /// Likewise.
    pub extents: Vec<Extent>,
    pub counts: Counts,
}

pub struct Assembly<'a> {
    pub program: Program,
    pub locator: Locator<'a>,
    /// Absent where the text could not be read to its end.
    pub cfg: Option<Cfg>,
    /// The instructions whose findings a `wavefence: ignore` comment accepts.
    pub accepted: Vec<InstId>,
}

impl<'a> Reading<'a> {
    /// Reads a text, and neither compiles nor checks it. Absent for assembly whose target is refused.
    pub fn of(request: &'a Request) -> Option<Reading<'a>> {
        let language = request.language();
        let report = &mut Report::new(language);
        match language {
            Language::Ir => Some(Reading::Ir(Ir::read(request, report))),
            Language::Assembly => {
                assembly::run(request.into(), Want::Program, report).assembly.map(Reading::Assembly)
            }
        }
    }
}

impl<'a> Ir<'a> {
    pub(crate) fn read(request: &'a Request, report: &mut Report) -> Ir<'a> {
        let ir = Ir::read_module(request, report);
        Ir { target: target::resolve(&request.options.target, Offers::of_ir(&ir.module), report), ..ir }
    }

    /// It has no target.
    pub(crate) fn read_module(request: &'a Request, report: &mut Report) -> Ir<'a> {
        let locator = Locator::new(&request.source);
        let module = module::read(request, &locator, report);
        let (atomics, extents, counts) = Default::default();
        Ir { module, locator, target: None, has_errors: report.has_errors(), atomics, extents, counts }
    }
}

impl Assembly<'_> {
    /// The lines of the main text that an instruction is written on or is expanded from, the innermost first.
    pub fn lines(&self, id: InstId) -> impl Iterator<Item = u32> {
        self.locator.sources.main_lines(&self.program, id)
    }
}

thread_local!(static TEXTS_READ: Cell<u64> = const { Cell::new(0) });

/// How often this thread has handed a request's text to a reader. Tests hold queries to adding nothing.
pub fn texts_read() -> u64 {
    TEXTS_READ.get()
}

pub(crate) fn count_text() {
    TEXTS_READ.set(TEXTS_READ.get() + 1);
}
