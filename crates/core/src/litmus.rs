//! Explores a litmus test, from assembly or from IR.

use serde::{Deserialize, Serialize};
use wavefence_detect as detect;
use wavefence_ir::Module;
use wavefence_isa::Target;
use wavefence_litmus::{Allowed, allowed, explore};
pub use wavefence_litmus::{
    Diagram, Exploration, Format, Held, InFlight, LanguageVerdict, Outcome, PlacedWave, Race, Step, StepKind,
    Store, Switch, SwitchKind, Test, Verdict, switches,
};
use wavefence_machine::{InstId, Program};
use wavefence_text::Diagnostic;

use crate::locate::Locator;
use crate::run::in_source;
use crate::{Ir, Language, Listing, Options, Report, Request, answer, assembly, compile};

/// What every result is to be read with.
pub const CAVEAT: &str =
    "This is a model drawn from LLVM's documentation. It has not been compared with a GPU.";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Litmus {
    /// For IR its listing is the same test in assembly, which the lines of the traces count in.
    pub report: Report,
    /// Absent where the report has errors.
    pub exploration: Option<Exploration>,
}

/// The text with a line feed for each CR that ends a line by itself. Only line feeds count for the lines of a trace.
pub fn with_line_feeds(text: &str) -> String {
    text.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}

/// `code` is another compiler's assembly for a test in IR, to explore in place of our own.
pub fn litmus(request: &Request, code: Option<&str>) -> Litmus {
    let language = request.language();
    let mut exploration = None;
    let report = answer(request, language, |report| {
        exploration = match language {
            Language::Ir => of_ir(request, code, report),
            Language::Assembly => {
                read(request, None, report).and_then(|test| of_assembly(request, &test, None, report))
            }
        };
        report.diagnostics.sort_by_key(|it| it.severity);
        report.summary = exploration.as_ref().map_or("Nothing was explored.".into(), Exploration::summary);
    });
    Litmus { report, exploration }
}

fn or_report<T>(result: Result<T, Box<Diagnostic>>, request: &Request, report: &mut Report) -> Option<T> {
    result.map_err(|it| report.diagnostics.push(Locator::new(&request.source).message(*it))).ok()
}

fn read(request: &Request, module: Option<&Module>, report: &mut Report) -> Option<Test> {
    let mut test = or_report(Test::read(&request.source, module), request, report)?;
    let locator = Locator::new(&request.source);
    report.diagnostics.extend(test.warnings.drain(..).map(|it| locator.message(it)));
    Some(test)
}

fn of_assembly(
    request: &Request,
    test: &Test,
    language: Option<&Allowed>,
    report: &mut Report,
) -> Option<Exploration> {
    assembly::read(request.into(), report, |parsed, locator, report| {
        if report.has_errors() || !parsed.is_whole {
            return None;
        }
        let program = &parsed.program;
        if !test.is_ir() {
            report.diagnostics.extend(test.idle_labels(program).into_iter().map(|it| locator.message(it)));
        }
        explore_program(test, program, &locator, language, report)
    })?
}

/// The program's origins lie in the locator's text.
fn explore_program(
    test: &Test,
    program: &Program,
    locator: &Locator,
    language: Option<&Allowed>,
    report: &mut Report,
) -> Option<Exploration> {
    let line_of = |id: InstId| {
        let origin = program.origin(id);
        locator.line(program.call_chain(origin).last().map_or(origin, |it| it.call).span.start).1
    };
    explore(test, program, language, &line_of)
        .map_err(|it| report.diagnostics.push(locator.message(*it)))
        .ok()
}

fn of_ir(request: &Request, code: Option<&str>, report: &mut Report) -> Option<Exploration> {
    let Ir { module, locator, target, .. } = Ir::read(request, report);
    let target = target?;
    if report.has_errors() {
        return None;
    }
    let test = read(request, Some(&module), report)?;
    let modes = or_report(target_of_threads(&test, &module, target), request, report)?;
    report.target = Some(detect::options_of(&modes));
    let (compiled, machine) = match code {
        Some(text) => (Listing { text: with_line_feeds(text), ..Listing::default() }, None),
        None => {
            let (compiled, _) =
                compile::generate(request, &module, &target, &locator, compile::Detail::Program, report);
            (report.listing.take().filter(|_| !report.has_errors())?, compiled.machine)
        }
    };
    let (listing, new_lines) = as_assembly_test(&test, &compiled);
    let (language, no_verdict) = match allowed(&test, &module, &modes, locator.lines()) {
        Ok(language) => (Some(language), None),
        Err(warning) => (None, Some(locator.message(*warning))),
    };
    let mut ran = Report::new(Language::Assembly);
    let exploration = match machine {
        Some(mut machine) => {
            machine.lines.iter_mut().for_each(|line| *line = new_lines[*line as usize - 1]);
            let program = machine.into_listed(&listing.text);
            explore_program(&test, &program, &Locator::new(&listing.text), language.as_ref(), &mut ran)
        }
        None => {
            let options = Options { target: detect::options_of(&modes), ..Options::default() };
            of_assembly(
                &Request { source: listing.text.clone(), options },
                &test,
                language.as_ref(),
                &mut ran,
            )
        }
    };
    if let Some(cause) = test.stack_use(&module).filter(|_| exploration.is_none()) {
        report.diagnostics.push(locator.message(cause));
    } else {
        report.diagnostics.extend(no_verdict);
        report.diagnostics.extend(ran.diagnostics.into_iter().map(|it| in_source(it, &listing, &locator)));
    }
    report.listing = Some(listing);
    exploration
}

/// A function's attributes may change the modes, and with them where the waves of a workgroup run.
fn target_of_threads(test: &Test, module: &Module, target: Target) -> Result<Target, Box<Diagnostic>> {
    let mut common = None;
    for function in module.functions.iter().filter(|it| test.has_thread(&it.name)) {
        let own = detect::function_target(module, function, target);
        if *common.get_or_insert(own) != own {
            return Err(
                Diagnostic::error(function.name_span, "all threads need the same target features").into()
            );
        }
    }
    Ok(common.unwrap_or(target))
}

/// The test's headers, and then only the labels and instructions of its code. With it comes, for each line of `compiled`,
/// the last line so far of the result.
fn as_assembly_test(test: &Test, compiled: &Listing) -> (Listing, Vec<u32>) {
    let mut text = test.assembly_headers();
    let mut source_lines = vec![0; text.lines().count()];
    let lines = compiled.text.lines().enumerate().take_while(|(_, line)| line.trim() != ".amdgpu_metadata");
    let mut new_lines = vec![0; compiled.text.lines().count()];
    for (index, line) in lines {
        new_lines[index] = source_lines.len() as u32;
        let line =
            if line.contains('"') { line } else { line.split(';').next().unwrap_or_default() }.trim_end();
        let is_label = line.ends_with(':') && !line.starts_with(".Lfunc_end");
        let is_directive = line.trim_start().starts_with('.') && !line.contains(".amdgcn_target");
        if line.is_empty() || (is_directive && !is_label) {
            continue;
        }
        if is_label && !line.starts_with('.') {
            text.push('\n');
            source_lines.push(0);
        }
        text.extend([line, "\n"]);
        source_lines.push(compiled.source_lines.get(index).copied().unwrap_or(0));
        new_lines[index] = source_lines.len() as u32;
    }
    (Listing { text, source_lines, reasons: Vec::new() }, new_lines)
}
