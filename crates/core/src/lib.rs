//! The engine: a [`Request`] in, a [`Report`] out.
//!
//! This is a facade. It picks the target, calls the crates that do the work, and words what they find.

mod assembly;
mod compile;
pub mod cost;
mod counts;
pub mod diff;
pub mod litmus;
mod locate;
mod module;
pub mod ordering;
mod reading;
mod report;
mod request;
mod rules;
mod run;
pub mod stages;
mod target;
mod workgroup;

pub use assembly::FixOptions;
use assembly::Want;
use compile::Detail;
pub use counts::Counts;
pub use locate::Locator;
pub use reading::{Assembly, Ir, Reading, texts_read};
pub use report::*;
pub use request::*;
pub use rules::{Rule, rules};
pub use run::*;
use wavefence_codegen::{FunctionCache, MachineModule};
use wavefence_isa::Target;
use wavefence_text::{Diagnostic, SourceLanguage};
pub use wavefence_text::{
    Edit, Listing, MAX_SOURCE_BYTES, Reason, ReasonKind, Severity, Suggestion, counted, not_text,
};
pub use workgroup::Workgroups;

/// Compiles IR, or checks and repairs assembly.
pub fn analyze(request: &Request) -> Report {
    analyze_with(request, Detail::Reasons).0
}

/// As [`analyze`], for a text that is being edited: it compiles only the functions that changed since the cache was
/// last used, with the same options, and gives what was read too.
pub fn analyze_again<'a>(request: &'a Request, cache: &mut FunctionCache) -> (Report, Option<Reading<'a>>) {
    analyze_with(request, Detail::ReasonsAgain(cache))
}

/// As [`analyze_again`], for IR that was cut from a longer module with this target. There its first function has this
/// number. The report has no target.
pub fn analyze_excerpt(request: &Request, target: Target, number: u32) -> (Report, Ir<'_>) {
    let mut report = Report::new(Language::Ir);
    let ir = Ir { target: Some(target), ..Ir::read_module(request, &mut report) };
    let (ir, _) = compile::compile_read(request, ir, Detail::Excerpt(number), &mut report);
    (report, ir)
}

fn analyze_with<'a>(request: &'a Request, detail: Detail) -> (Report, Option<Reading<'a>>) {
    let (language, mut reading) = (request.language(), None);
    let report = answer(request, language, |report| {
        reading = match language {
            Language::Ir => Some(Reading::Ir(compile::run(request, detail, report).0)),
            Language::Assembly => {
                assembly::run(request.into(), Want::Listing(None), report).assembly.map(Reading::Assembly)
            }
        }
    });
    (report, reading)
}

/// Compiles IR. The listing is text alone, which is quicker than [`analyze`].
pub fn compile(request: &Request) -> Report {
    answer(request, Language::Ir, |report| drop(compile::run(request, Detail::Text, report)))
}

/// Compiles IR as [`analyze`] does, and gives the machine program that the listing was printed from.
pub fn compile_program(request: &Request) -> (Report, Option<MachineModule>) {
    let mut machine = None;
    let report = answer(request, Language::Ir, |report| {
        let Ir { module, locator, target, .. } = Ir::read(request, report);
        machine = target.and_then(|it| {
            compile::generate(request, &module, &it, &locator, Detail::Program, report).0.machine
        });
    });
    (report, machine)
}

/// Checks assembly, or the workgroups of IR. The report has no listing.
pub fn check<'a>(input: impl Into<Input<'a>>) -> Report {
    let input = input.into();
    match input.request.language() {
        Language::Ir => workgroup::check_ir(input.request),
        Language::Assembly => examine(input, Want::Findings).0,
    }
}

/// Checks assembly, and gives the edits that repair it, in order. The report is of the text as it was.
pub fn fix<'a>(input: impl Into<Input<'a>>, options: FixOptions) -> (Report, Vec<Edit>) {
    examine(input.into(), Want::Edits(options))
}

fn examine(input: Input, want: Want) -> (Report, Vec<Edit>) {
    let mut edits = Vec::new();
    let report = as_assembly(input, |report| edits = assembly::run(input, want, report).edits);
    (report, edits)
}

/// Does the work, unless the text is no assembly.
fn as_assembly(Input { request, decoded, .. }: Input, work: impl FnOnce(&mut Report)) -> Report {
    if decoded.is_some() {
        let mut report = Report::new(Language::Assembly);
        work(&mut report);
        return report;
    }
    answer(request, Language::Assembly, |report| match request.language() {
        Language::Assembly => work(report),
        Language::Ir => {
            let help = Some("`wavefence compile` turns it into assembly, with its waits".to_owned());
            report.diagnostics.push(Message { help, ..Message::error("this is LLVM IR, and not assembly") });
            report.summary = "Nothing was checked.".to_owned();
        }
    })
}

/// A text with edits made, which are in order and do not overlap.
pub fn apply(text: &str, edits: &[Edit]) -> String {
    let (mut edited, mut done) = (String::with_capacity(text.len()), 0);
    for edit in edits {
        edited.extend([&text[done..edit.start as usize], &edit.text]);
        done = edit.end as usize;
    }
    edited + &text[done..]
}

/// Reads IR and prints it again, canonicalized if the options ask. That text is the listing. No target is needed.
pub fn reprint(request: &Request) -> Report {
    answer(request, Language::Ir, |report| module::reprint(request, report))
}

fn answer(request: &Request, language: Language, work: impl FnOnce(&mut Report)) -> Report {
    let Request { source, options } = request;
    let mut report = Report::new(language);
    if source.len() + options.includes.iter().map(|file| file.text.len()).sum::<usize>() > MAX_SOURCE_BYTES {
        report.summary = too_long();
        report.diagnostics.push(Message::error(too_long()));
    } else if let Some(cause) = not_text(source) {
        report.summary = format!("Nothing was done: {cause}.");
        report.diagnostics.push(Message::error(cause));
    } else if let Some(refusal) = wavefence_asm::mir_refusal(source) {
        report.summary = format!("Nothing was done: {}.", refusal.message);
        report.diagnostics.push(Locator::new(source).message(refusal));
    } else {
        work(&mut report);
        if let Some((written, span)) = report.has_errors().then(|| SourceLanguage::of(source)).flatten() {
            let cause = format!("this is {}, and neither LLVM IR nor assembly", written.name());
            let help = written.way_to_ir(options.target.mcpu.as_deref().unwrap_or("gfx942"));
            let summary = format!("Nothing was done: {cause}.");
            let diagnostics =
                vec![Locator::new(source).message(Diagnostic::error(span, cause).with_help(help))];
            report = Report { summary, diagnostics, target: report.target, ..Report::new(language) };
        }
    }
    report
}

/// The refusal of a text that is longer than [`MAX_SOURCE_BYTES`].
pub fn too_long() -> String {
    format!("the input is past the limit of {} MiB, included files counted", MAX_SOURCE_BYTES >> 20)
}
