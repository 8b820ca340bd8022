//! Makes the machine program: allocated code becomes instructions, the wait analysis adds its own, and the
//! functions and the data are linked.

mod branches;
pub mod data;
mod inline;
mod kernel;
mod link;
mod lower;
mod waits;

use std::borrow::Cow;

use wavefence_ir::{BlockId, Function};
use wavefence_isa::{Forms, Target};
use wavefence_machine::{FunctionKind, InstId, LabelId, Program, Renumbering};
use wavefence_text::Span;
use wavefence_waitcnt::{Inserter, Plan, Request};

pub use self::kernel::{Argument, Kernel, PRINTF_FORMATS};
pub use self::link::{Linker, MachineModule};
pub use self::lower::Allocated;
use crate::abi::Frame;
use crate::explain::Explanation;
use crate::refusal::{Refusal, Result};

/// One function as a program of its own. It keeps its memory from one function to the next.
pub struct MachineFunction {
    pub program: Program,
    /// In order.
    pub marks: Vec<Mark>,
    pub inline_texts: Vec<InlineText>,
    pub explanations: Vec<Explanation>,
    /// From the ids before the waits were inserted to those after.
    pub renumbering: Renumbering,
    /// For each instruction by its id before that, an index into the code's extras.
    pub extras: Vec<u32>,
    forms: Forms,
    /// The tag of each is the index of its instruction in the code.
    requests: Vec<Request>,
    /// What the macros and repeats of inline assembly have expanded to, in the whole module.
    expanded_bytes: usize,
    pc_distances: Vec<PcDistance>,
}

/// Something between two instructions that the listing may show.
pub struct Mark {
    pub before: InstId,
    pub span: Span,
    pub kind: MarkKind,
}

pub enum MarkKind {
    Block {
        label: Option<LabelId>,
        source: Option<BlockId>,
    },
    /// A comment or a request, by its index among the code's instructions.
    Pseudo {
        index: u32,
        comment: Option<Cow<'static, str>>,
    },
    /// Lines of inline assembly that hold no instruction.
    Inline(String),
}

/// How the user wrote an instruction of inline assembly. It is empty where an earlier one's text covers it.
pub struct InlineText {
    pub inst: InstId,
    pub text: String,
}

/// A literal that counts from an `s_getpc_b64`, and so grows by what is inserted between the two.
struct PcDistance {
    get_pc: InstId,
    add: InstId,
    reference: u32,
}

/// Of a function's first instruction, in bytes.
pub fn alignment_of(kind: FunctionKind) -> u32 {
    if kind == FunctionKind::Callable { 4 } else { 256 }
}

fn inserter(target: &Target, explains: bool) -> Inserter {
    if explains { Inserter::new(target) } else { Inserter::terse(target) }
}

pub struct Emitter {
    function: MachineFunction,
    inserter: Inserter,
    explains: bool,
}

impl Emitter {
    pub fn new(target: &Target, explains: bool) -> Emitter {
        let function = MachineFunction {
            program: Program::new(*target),
            marks: Vec::new(),
            inline_texts: Vec::new(),
            explanations: Vec::new(),
            renumbering: Renumbering::default(),
            extras: Vec::new(),
            forms: Forms::new(target),
            requests: Vec::new(),
            expanded_bytes: 0,
            pc_distances: Vec::new(),
        };
        Emitter { function, inserter: inserter(target, explains), explains }
    }

    /// The finished function, and the plan of the waits that it got. `number` is its place in the module, which its
    /// labels carry.
    #[inline(never)] // A pass stays one function: see "How the page is built" in docs/development.md.
    pub fn emit(
        &mut self,
        source: &Function,
        allocated: Allocated,
        frame: &mut Frame,
        number: u32,
    ) -> Result<(&MachineFunction, &Plan)> {
        let (function, target) = (&mut self.function, allocated.target);
        if function.program.target != *target {
            (function.program.target, function.forms) = (*target, Forms::new(target));
            self.inserter = inserter(target, self.explains);
        }
        function.lower(allocated, frame, number)?;
        let too_complex =
            |_| Refusal::invalid("this function is past the limit of what the wait analysis can follow");
        let plan = self.inserter.run(&function.program, &function.requests).map_err(too_complex)?;
        function.check_branches(plan)?;
        function.check_inline(plan)?;
        function.insert_waits(allocated.code, plan, source.name_span, self.explains);
        Ok((function, plan))
    }
}
