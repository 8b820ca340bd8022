//! The engine: a [`Request`] in, a [`Report`] out. The command line and the page call nothing else.

mod locate;
pub mod permalink;
pub mod reference;
mod report;
mod request;

pub use report::*;
pub use request::*;
pub use wavefence_text::{MAX_SOURCE_BYTES, Severity};

/// Compiles IR, or checks and repairs assembly.
pub fn analyze(request: &Request) -> Report {
    let Request { source, options } = request;
    let mut report = Report::new(options.language.unwrap_or(Language::Assembly));
    if source.len() + options.includes.iter().map(|file| file.text.len()).sum::<usize>() > MAX_SOURCE_BYTES {
        report.summary = too_long();
        report.diagnostics.push(Message::error(too_long()));
        return report;
    }
    report
}

/// The refusal of a text that is longer than [`MAX_SOURCE_BYTES`].
pub fn too_long() -> String {
    format!("the input is past the limit of {} MiB, included files counted", MAX_SOURCE_BYTES >> 20)
}
