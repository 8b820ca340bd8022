//! What each synchronizing sequence of assembly amounts to.

use serde::Serialize;
use wavefence_isa::caches::{AccessKind, Scope};
use wavefence_ordering::{Sequence, faults, sequences};

use crate::assembly::{self, Want};
use crate::{Assembly, Input, Location, Report, as_assembly, counted};

/// A release, an acquire, an atomic access or a poll.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Synchronization {
    /// Its access, or else its cache operation or its wait.
    pub at: Location,
    pub first_line: u32,
    pub last_line: u32,
    /// The symbol of the kernel, or of the function, that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    /// `fence`, `load`, `store` or `atomicrmw`.
    pub operation: &'static str,
    /// As LLVM IR names it.
    pub ordering: &'static str,
    pub is_poll: bool,
    /// It has a `missing-order` finding, and the other fields say what it was meant as.
    pub is_broken: bool,
    pub message: String,
    /// Each scope that has this code on this target, from the narrowest.
    pub scopes: Vec<InScope>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct InScope {
    pub scope: String,
    /// The same ordering in LLVM IR. It accesses `%flag`, stores `%value`, and names a result `%r`.
    pub ir: Vec<String>,
}

/// Reads assembly, and gives its sequences in the order of their instructions. The report has no findings.
pub fn synchronizations<'a>(input: impl Into<Input<'a>>) -> (Report, Vec<Synchronization>) {
    let (input, mut found) = (input.into(), Vec::new());
    let report = as_assembly(input, |report| {
        if let Some(assembly) = assembly::run(input, Want::Program, report).assembly {
            found = assembly.synchronizations();
            report.summary = format!(
                "{} in {} for {}.",
                counted(found.len(), "synchronizing sequence", "synchronizing sequences"),
                counted(assembly.program.len(), "instruction", "instructions"),
                assembly.program.target.processor
            );
        }
    });
    (report, found)
}

impl Assembly<'_> {
    /// Empty where the text could not be read to its end.
    pub fn synchronizations(&self) -> Vec<Synchronization> {
        let all = self.cfg.iter().flat_map(|cfg| sequences(&self.program, cfg, &faults(&self.program, cfg)));
        all.map(|sequence| self.synchronization(&sequence)).collect()
    }

    fn synchronization(&self, sequence: &Sequence) -> Synchronization {
        let program = &self.program;
        let at = |id| self.locator.location(program.origin(id).span);
        let in_scope = |scope: Scope| InScope { scope: scope.to_string(), ir: sequence.to_ir(scope) };
        let name = program.function_at(sequence.at).and_then(|function| function.name);
        Synchronization {
            at: at(sequence.at),
            first_line: at(sequence.first).line,
            last_line: at(sequence.last).line,
            kernel: name.map(|name| program.label_name(name).to_owned()),
            operation: match sequence.atomic.map(|atomic| atomic.kind) {
                None => "fence",
                Some(AccessKind::Load) => "load",
                Some(AccessKind::Store) => "store",
                Some(AccessKind::Update { .. }) => "atomicrmw",
            },
            ordering: sequence.ordering(),
            is_poll: sequence.atomic.is_some_and(|atomic| atomic.is_poll),
            is_broken: sequence.is_broken,
            message: sequence.explain(),
            scopes: sequence.scopes.each(program.target_at(sequence.at)).map(in_scope).collect(),
        }
    }
}
