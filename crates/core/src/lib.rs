//! The engine: a [`Request`] in, a [`Report`] out. The command line and the page call nothing else.

mod compile;
mod detect;
mod locate;
mod module;
pub mod permalink;
pub mod reference;
mod report;
mod request;

pub use report::*;
pub use request::*;
pub use wavefence_text::{MAX_SOURCE_BYTES, Severity};

/// Compiles IR, or checks and repairs assembly.
pub fn analyze(request: &Request) -> Report {
    let language = request.options.language.unwrap_or_else(|| detect::language(&request.source));
    answer(request, language, |report| match language {
        Language::Ir => compile::run(request, report),
        Language::Assembly => {
            let target = &request.options.target;
            detect::resolve(
                target,
                detect::Offers::of_assembly(request.source.as_str().into(), target),
                report,
            );
        }
    })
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
    } else {
        work(&mut report);
    }
    report
}

/// The refusal of a text that is longer than [`MAX_SOURCE_BYTES`].
pub fn too_long() -> String {
    format!("the input is past the limit of {} MiB, included files counted", MAX_SOURCE_BYTES >> 20)
}
