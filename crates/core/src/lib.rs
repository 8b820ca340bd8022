//! The engine: a [`Request`] in, a [`Report`] out. The command line and the page call nothing else.

mod align;
mod assembly;
mod bits;
pub mod caches;
pub mod compare;
mod compile;
mod detect;
pub mod diff;
pub mod flight;
pub mod litmus;
mod locate;
mod module;
pub mod permalink;
mod reduce;
pub mod reference;
mod report;
mod request;
mod run;
pub mod side_by_side;
pub mod stages;

pub use assembly::FixOptions;
use assembly::Want;
use compile::Detail;
pub use reduce::reduce;
pub use report::*;
pub use request::*;
pub use run::*;
use wavefence_codegen::Recall;
use wavefence_text::{Diagnostic, SourceLanguage};
pub use wavefence_text::{
    Edit, Listing, MAX_SOURCE_BYTES, Reason, ReasonKind, Severity, Suggestion, counted, not_text,
};

/// Is told, now and then, how many steps of a long job are done, and of how many.
pub type OnProgress<'a> = &'a dyn Fn(usize, usize);

/// Compiles IR, or checks and repairs assembly.
pub fn analyze(request: &Request) -> Report {
    analyze_with(request, Detail::Reasons)
}

/// For a text that is being edited. It answers as [`analyze`] does, but compiles only the functions that changed.
#[derive(Default)]
pub struct Editing {
    options: Options,
    recall: Recall,
}

impl Editing {
    pub fn analyze(&mut self, request: &Request) -> Report {
        if self.options != request.options {
            *self = Editing { options: request.options.clone(), recall: Recall::default() };
        }
        analyze_with(request, Detail::ReasonsAgain(&mut self.recall))
    }
}

fn analyze_with(request: &Request, detail: Detail) -> Report {
    let language = request.options.language.unwrap_or_else(|| detect::language(&request.source));
    answer(request, language, |report| match language {
        Language::Ir => compile::run(request, detail, report),
        Language::Assembly => drop(assembly::run(request, Want::Listing, report)),
    })
}

/// Compiles IR. The listing is text alone, which is quicker than [`analyze`].
pub fn compile(request: &Request) -> Report {
    answer(request, Language::Ir, |report| compile::run(request, Detail::Text, report))
}

/// Checks assembly. The report has no listing.
pub fn check(request: &Request) -> Report {
    examine(request, Want::Findings).0
}

/// Checks assembly, and gives the edits that repair it, in order. The report is of the text as it was.
pub fn fix(request: &Request, options: FixOptions) -> (Report, Vec<Edit>) {
    examine(request, Want::Edits(options))
}

fn examine(request: &Request, want: Want) -> (Report, Vec<Edit>) {
    let mut edits = Vec::new();
    let report = as_assembly(request, |report| edits = assembly::run(request, want, report));
    (report, edits)
}

/// Does the work, unless the text is no assembly.
fn as_assembly(request: &Request, work: impl FnOnce(&mut Report)) -> Report {
    answer(request, Language::Assembly, |report| {
        match request.options.language.unwrap_or_else(|| detect::language(&request.source)) {
            Language::Assembly => work(report),
            Language::Ir => {
                let help = Some("`wavefence compile` turns it into assembly, with its waits".to_owned());
                report
                    .diagnostics
                    .push(Message { help, ..Message::error("this is LLVM IR, and not assembly") });
                report.summary = "Nothing was checked.".to_owned();
            }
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
        report.diagnostics.push(locate::Locator::new(source).message(refusal));
    } else {
        work(&mut report);
        if let Some((written, span)) = report.has_errors().then(|| SourceLanguage::of(source)).flatten() {
            let cause = format!("this is {}, and neither LLVM IR nor assembly", written.name());
            let help = written.way_to_ir(options.target.mcpu.as_deref().unwrap_or("gfx942"));
            let summary = format!("Nothing was done: {cause}.");
            let diagnostics =
                vec![locate::Locator::new(source).message(Diagnostic::error(span, cause).with_help(help))];
            report = Report { summary, diagnostics, target: report.target, ..Report::new(language) };
        }
    }
    report
}

/// The refusal of a text that is longer than [`MAX_SOURCE_BYTES`].
pub fn too_long() -> String {
    format!("the input is past the limit of {} MiB, included files counted", MAX_SOURCE_BYTES >> 20)
}
