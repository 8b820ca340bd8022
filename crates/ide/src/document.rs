//! A text together with what was read of it, and the queries that need no more than that.

use std::cell::OnceCell;

use self_cell::self_cell;
use wavefence_codegen::FunctionCache;
use wavefence_core::stages::Stage;
use wavefence_core::{Assembly, Ir, Options, Reading, Request};

use crate::OnProgress;
use crate::all_targets::{self, Comparison};
use crate::caches::{self, Diagram};
use crate::flight::{Flight, flight};
use crate::pipeline::{self, Staged};

/// Empty until a query needs it. Absent where the text or its target was refused.
type Kept<'a> = OnceCell<Option<Reading<'a>>>;

self_cell! {
    /// A module borrows its names from the text, so the two are kept as one value.
    pub struct Document {
        owner: Request,
        #[not_covariant]
        dependent: Kept,
    }
}

impl Document {
    /// The first query reads the text, and neither compiles nor checks it.
    pub fn read(request: Request) -> Document {
        Document::new(request, |_| OnceCell::new())
    }

    /// Keeps what an analysis has read, and gives the rest of its answer.
    pub(crate) fn analyzed<T>(
        request: Request,
        analyze: impl for<'a> FnOnce(&'a Request) -> (T, Option<Reading<'a>>),
    ) -> (T, Document) {
        let mut answer = None;
        let document = Document::new(request, |request| {
            let (rest, reading) = analyze(request);
            answer = Some(rest);
            reading.into()
        });
        (answer.expect("the document was built"), document)
    }

    pub(crate) fn with_reading<T>(&self, query: impl FnOnce(&Reading) -> Option<T>) -> Option<T> {
        self.with_dependent(|request, kept| query(kept.get_or_init(|| Reading::of(request)).as_ref()?))
    }

    pub fn request(&self) -> &Request {
        self.borrow_owner()
    }

    /// One line, without its end. Lines count from 1.
    pub fn line(&self, line: u32) -> &str {
        let span = self.with_reading(|reading| match reading {
            Reading::Ir(Ir { locator, .. }) | Reading::Assembly(Assembly { locator, .. }) => {
                Some(locator.lines().span_of(line))
            }
        });
        let source = &self.request().source;
        match span {
            Some(span) => source[span.range()].lines().next(),
            None => source.lines().nth(line.saturating_sub(1) as usize),
        }
        .unwrap_or_default()
    }

    /// Whether it is IR in which the reader found no error.
    pub(crate) fn is_valid_ir(&self) -> bool {
        self.with_reading(|reading| Some(matches!(reading, Reading::Ir(ir) if !ir.has_errors))) == Some(true)
    }

    /// Frees the program of an assembly, and keeps its text.
    pub(crate) fn drop_program(&mut self) {
        self.with_dependent_mut(|_, kept| {
            kept.get_mut().and_then(|reading| reading.take_if(|it| matches!(it, Reading::Assembly(_))));
        });
    }

    /// What may be in flight at a line of assembly. For a line in a macro, that is in the expansion that its finding
    /// is about, or else in the first. Absent where the text cannot be analysed, or has no instruction from there on.
    pub fn flight(&self, line: u32) -> Option<Flight> {
        self.with_reading(|reading| match reading {
            Reading::Assembly(assembly) => flight(assembly, line),
            Reading::Ir(_) => None,
        })
    }

    /// What the operation or the instruction on a line does to each cache. For IR that is what
    /// [`Incremental::analyze`] compiled it to, so a text that was only read has none.
    pub fn cache_diagram(&self, line: u32) -> Option<Diagram> {
        self.with_reading(|reading| match reading {
            Reading::Ir(ir) => caches::of_operation(ir, line),
            Reading::Assembly(assembly) => caches::of_instruction(assembly, line),
        })
    }

    /// The code on every processor for the first memory operation that ends on or after a line, or else for the last
    /// before it. With no line it is the first atomic or fence. In assembly it is a synchronizing sequence.
    /// Absent where the text has none.
    pub fn on_all_targets(&mut self, line: Option<u32>, on_progress: OnProgress) -> Option<Comparison> {
        self.with_reading(|_| Some(()))?;
        self.with_dependent_mut(|request, kept| match kept.get_mut()?.as_mut()? {
            Reading::Ir(ir) => all_targets::compare(ir, &request.options.target, line, on_progress),
            Reading::Assembly(assembly) => crate::porting::compare(assembly, line, on_progress),
        })
    }
}

/// Analyzes one version of a text after another, and compiles only the functions that changed.
#[derive(Default)]
pub struct Incremental {
    options: Options,
    cache: FunctionCache,
}

impl Incremental {
    /// Answers as [`wavefence_core::analyze`] does or, with a stage, as [`pipeline::analyze`].
    pub fn analyze(&mut self, request: Request, stage: Option<Stage>) -> (Staged, Document) {
        Document::analyzed(request, |request| match stage {
            Some(stage) => pipeline::analyze_keeping(request, stage),
            None => {
                if self.options != request.options {
                    *self = Incremental { options: request.options.clone(), ..Incremental::default() };
                }
                let (report, reading) = wavefence_core::analyze_again(request, &mut self.cache);
                (Staged { report, changes: Vec::new() }, reading)
            }
        })
    }

    /// As [`FunctionCache::pass_over`].
    pub(crate) fn pass_over(&mut self, source: &str) {
        self.cache.pass_over(source);
    }
}
