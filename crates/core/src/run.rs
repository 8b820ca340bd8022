//! Runs a kernel in the emulator.

use wavefence_machine::Program;
pub use wavefence_sim::{Argument, FaultKind, Launch, Statistics};

use crate::locate::Locator;
use crate::{
    Input, Language, Listing, Location, Message, Report, Request, as_assembly, assembly, compile_program,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The launch's buffers hold the results.
    Finished(Statistics),
    /// The report's last message says why.
    Stopped(FaultKind),
    /// The text has errors, and nothing ran.
    NotRun,
}

/// Runs assembly, or compiles IR and runs its program. That is then printed as the report's listing.
pub fn run<'a>(input: impl Into<Input<'a>>, launch: &mut Launch) -> (Report, Outcome) {
    let input = input.into();
    match input.request.language() {
        Language::Assembly => run_assembly(input, launch),
        Language::Ir => run_ir(input.request, launch),
    }
}

fn run_ir(request: &Request, launch: &mut Launch) -> (Report, Outcome) {
    let (mut report, machine) = compile_program(request);
    let (Some(listing), Some(machine), false) = (&report.listing, machine, report.has_errors()) else {
        return (report, Outcome::NotRun);
    };
    let (outcome, fault) = emulate(&machine.into_listed(&listing.text), &Locator::new(&listing.text), launch);
    report.diagnostics.extend(fault.map(|fault| in_source(fault, listing, &Locator::new(&request.source))));
    (report, outcome)
}

fn run_assembly(input: Input, launch: &mut Launch) -> (Report, Outcome) {
    let mut outcome = Outcome::NotRun;
    let report = as_assembly(input, |report| {
        assembly::read(input, report, |parsed, locator, report| {
            if !report.has_errors() && parsed.is_whole {
                let (ended, fault) = emulate(&parsed.program, &locator, launch);
                report.diagnostics.extend(fault);
                outcome = ended;
            }
        });
    });
    (report, outcome)
}

/// The message says why it stopped.
fn emulate(program: &Program, locator: &Locator, launch: &mut Launch) -> (Outcome, Option<Message>) {
    match wavefence_sim::run(program, launch) {
        Ok(statistics) => (Outcome::Finished(statistics), None),
        Err(fault) => {
            let located = fault.diagnostic(program).map(|it| locator.message(it));
            (Outcome::Stopped(fault.kind), Some(located.unwrap_or_else(|| Message::error(fault.to_string()))))
        }
    }
}

/// Moves a message about compiled code to the lines of IR that the code comes from.
pub(crate) fn in_source(mut message: Message, listing: &Listing, source: &Locator) -> Message {
    let moved = |at: &Location| {
        let line = *listing.source_lines.get(at.line as usize - 1).filter(|&&line| line != 0)?;
        Some(source.location(source.lines().span_of(line)))
    };
    let quoted = |at: &Location| {
        let text = listing.text.get(at.start as usize..at.end as usize).unwrap_or_default();
        format!("`{text}`, line {} of the compiled code", at.line)
    };
    let mut places: Vec<_> =
        message.at.iter().map(|at| format!("the instruction is {}", quoted(at))).collect();
    places.extend(message.related.iter().map(|label| format!("the other is {}", quoted(&label.at))));
    message.help = (!places.is_empty()).then(|| places.join("; "));
    message.at = message.at.as_ref().and_then(moved);
    message.related.retain_mut(|label| moved(&label.at).map(|at| label.at = at).is_some());
    message
}
