//! What a function is between selection and allocation, and what becomes of that. A [`Trace`] is made only for
//! [`crate::Output::Traces`], and nothing here changes the code.

mod amendments;
mod atomics;
mod spell;

use rustc_hash::FxHashMap;
use wavefence_ir::{Function, FunctionId};
use wavefence_isa::{Opcode, Operand, Target, Wait};
use wavefence_text::{ReasonKind, Span};
use wavefence_waitcnt::Plan;

pub use self::atomics::{AtomicStep, Atomics};
use self::spell::Speller;
use crate::build::Builder;
use crate::code::{Arg, Code, Inst, InstFlag, Label, Op};
use crate::emit::{Allocated, MachineFunction};
use crate::memory_model::Decision;
pub use crate::memory_model::{Cause, Decided, Memory, Sync, narrowed};
use crate::print::BodyLines;
pub use crate::reason::Reason;

pub struct Trace {
    pub function: FunctionId,
    pub target: Target,
    /// The code as the allocator gets it.
    pub rows: Vec<Row>,
    /// How the listing differs from the rows, beyond registers, labels and encodings. In the order of its lines.
    pub amendments: Vec<Amendment>,
}

/// A line of code on virtual registers.
pub struct Row {
    pub text: String,
    pub span: Span,
    pub role: Role,
    pub reasons: Vec<Reason>,
    /// For a request: its wait, before what cannot be in flight is dropped, and whether it covers loads into LDS too.
    pub requested: Option<(Wait, bool)>,
    /// Its instruction, which a label lacks. [`Builder::identify`] has given each an extra.
    pub(crate) inst: Option<Inst>,
    pub(crate) block: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Label,
    Branch,
    Call,
    /// It has this text without the bits that the memory model sets.
    Access(String),
    /// The memory model added it.
    Model,
    Other,
}

pub struct Amendment {
    /// A line of the listing. What was removed would stand before it.
    pub line: u32,
    pub kind: Amended,
    /// Absent where the line has a reason of its own.
    pub reason: Option<(ReasonKind, String)>,
}

pub enum Amended {
    Added,
    Changed,
    Removed(String, Span),
}

impl Row {
    pub fn opcode(&self) -> Option<Opcode> {
        if let Op::Machine(opcode) = self.inst?.op { Some(opcode) } else { None }
    }
}

impl Trace {
    pub(crate) fn new(id: FunctionId, function: &Function, b: &mut Builder, decisions: &[Decision]) -> Trace {
        (0..b.code.insts.len()).for_each(|index| _ = b.identify(index));
        let (code, target) = (&b.code, b.target);
        let decided: FxHashMap<u32, &Decision> = decisions.iter().map(|it| (it.extra, it)).collect();
        let mut branched_from = FxHashMap::default();
        for inst in &code.insts {
            branched_from.extend(destination(code, inst).map(|label| (label.0, inst.span)));
        }
        let (mut speller, mut rows) =
            (Speller::new(code, &target), Vec::with_capacity(code.insts.len() + code.blocks.len()));
        for (index, block) in code.blocks.iter().enumerate() {
            let row = |text, span, role| Row {
                text,
                span,
                role,
                reasons: Vec::new(),
                requested: None,
                inst: None,
                block: index,
            };
            let source = block.source.map(|source| &function[source]);
            let branch = branched_from.get(&block.label.0).copied();
            match (source, branch) {
                _ if index == 0 => {
                    let mut name = String::new();
                    wavefence_machine::write_name(&mut name, &function.name);
                    rows.push(row(name + ":", function.name_span, Role::Label));
                }
                (Some(source), _) if !source.name.is_empty() => {
                    let name = source.name.replace(char::is_control, "");
                    rows.push(row(format!("bb{index}: ; %{name}"), source.span, Role::Label));
                }
                (_, Some(branch)) => {
                    rows.push(row(format!("bb{index}:"), source.map_or(branch, |it| it.span), Role::Label))
                }
                _ => {}
            }
            for inst in code.insts_of(block) {
                let (extra, decision) = (&code.extras[inst.extra as usize], decided.get(&inst.extra));
                let mut reasons = extra.reasons.to_vec();
                reasons.extend(code.request(inst).map(|request| request.reason.clone()));
                let requested = code.request(inst).map(|request| (request.wait, request.lds_dma));
                let role = match (decision.map(|it| it.kind), inst.op) {
                    (Some(Decided::Access { plain, .. }), _) => Role::Access(speller.line(inst, &plain)),
                    (_, Op::Request(_)) if reasons.iter().any(|it| it.kind == ReasonKind::Ordering) => {
                        Role::Model
                    }
                    _ if reasons.iter().any(|it| it.cause.is_some()) => Role::Model,
                    _ if inst.flags.contains(InstFlag::Call) => Role::Call,
                    _ if destination(code, inst).is_some() => Role::Branch,
                    _ => Role::Other,
                };
                let text = speller.line(inst, &extra.modifiers);
                rows.push(Row { reasons, requested, inst: Some(*inst), ..row(text, inst.span, role) });
            }
        }
        Trace { function: id, target, rows, amendments: Vec::new() }
    }

    pub(crate) fn amended(
        self,
        allocated: Allocated,
        function: &MachineFunction,
        plan: &Plan,
        lines: &BodyLines,
    ) -> Trace {
        Trace { amendments: amendments::find(&self.rows, allocated, function, plan, lines), ..self }
    }
}

fn destination(code: &Code, inst: &Inst) -> Option<Label> {
    if let &[Arg::Plain(Operand::Label(label))] = code.args(inst) { Some(Label(label)) } else { None }
}
