//! A synchronizing sequence of assembly, as other targets spell it: what it amounts to is written as IR, and compiled.

use serde::Serialize;
use wavefence_core::ordering::{InScope, Synchronization};
use wavefence_core::{Assembly, Language, Options, Reading, Request, TargetOptions};
use wavefence_text::Span;

use crate::OnProgress;
use crate::all_targets::{Comparison, Step, Steps, groups, is_same, steps};

/// The code of a target for some of the scopes that a sequence may have been meant for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Ported {
    pub scopes: Vec<String>,
    pub steps: Vec<Step>,
}

/// One for each way in which the target spells the sequence's scopes. It fails where the target is refused.
pub fn port(sequence: &Synchronization, target: &TargetOptions) -> Result<Vec<Ported>, String> {
    let mut ported: Vec<Ported> = Vec::new();
    for own in &sequence.scopes {
        let steps = compiled(own, |steps_on| steps_on(target))?;
        match ported.last_mut().filter(|last| is_same(&Ok(last.steps.clone()), &Ok(steps.clone()))) {
            Some(last) => last.scopes.push(own.scope.clone()),
            None => ported.push(Ported { scopes: vec![own.scope.clone()], steps }),
        }
    }
    Ok(ported)
}

/// The first sequence that ends on or after a line, or else the last, on every processor. Of several scopes it takes the
/// widest, which promises all that the code does.
pub(crate) fn compare(assembly: &Assembly, line: Option<u32>, on_progress: OnProgress) -> Option<Comparison> {
    let mut all = assembly.synchronizations();
    all.retain(|it| it.at.file.is_none());
    all.sort_by_key(|it| it.last_line);
    let sequence = all.iter().find(|it| it.last_line >= line.unwrap_or(0)).or(all.last())?;
    let (widest, base) = (sequence.scopes.last()?, wavefence_detect::options_of(&assembly.program.target));
    let choice = if sequence.scopes.len() > 1 { ", of which the widest is ported" } else { "" };
    Some(Comparison {
        line: sequence.at.line,
        operation: widest.ir.join("; "),
        reading: Some(format!("{}{choice}", sequence.message)),
        groups: compiled(widest, |steps_on| groups(&base, steps_on, on_progress)),
    })
}

/// Hands on what compiles the ordering for a target.
fn compiled<T>(ordering: &InScope, work: impl FnOnce(&dyn Fn(&TargetOptions) -> Steps) -> T) -> T {
    let body = ordering.ir.join("\n");
    let space = if body.contains("addrspace(3)") { 3 } else { 1 };
    let head = format!("define i32 @f(ptr addrspace({space}) %flag, i32 %value) {{\n");
    let result = if body.contains("%r =") { "%r" } else { "0" };
    let options = Options { language: Some(Language::Ir), ..Options::default() };
    let request = Request { source: format!("{head}{body}\nret i32 {result}\n}}\n"), options };
    let Some(Reading::Ir(ir)) = Reading::of(&request) else { unreachable!("the options say that it is IR") };
    let span = Span::new(head.len(), head.len() + body.len());
    work(&|target| steps(&ir.module, 0, target, ir.locator.lines(), span))
}
