//! `wavefence link`

use std::path::{Path, PathBuf};

use anyhow::Result;
use wavefence_core::check;
use wavefence_permalink::{Lines, MAX_ISSUE_URL_CHARS, Permalink, Stage};

use crate::assembly::{Assembly, AssemblyFlags};
use crate::input::Contents;
use crate::{Status, print, say};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Where the page is served
    #[arg(long, value_name = "URL", default_value = "http://127.0.0.1:8080/")]
    base: String,
    /// The lines to select, such as 12 or 12-15
    #[arg(long, value_parser = lines)]
    lines: Option<Lines>,
    /// Open the page with hints on needless waits
    #[arg(long)]
    hints: bool,
    /// Open the page with canonical atomics switched on
    #[arg(long)]
    canonicalize: bool,
    /// Open the page on a diff, with this file as the second text
    #[arg(long, value_name = "FILE")]
    after: Option<PathBuf>,
    /// Assembly, machine code or LLVM IR, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    assembly: AssemblyFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence link kernel.ll --mcpu gfx942   for the page of `cargo xtask serve`
  wavefence link gemm.s --lines 120-124 --base https://example.org/wavefence/";

pub fn run(arguments: Arguments) -> Result<Status> {
    let mut assembly = text_of(&arguments.file, &arguments.assembly)?;
    // A link may well show a text with errors, but a slip in the flags would only puzzle whoever opens it.
    assembly.request.options.target.validate()?;
    // Reading the text finds the files that it includes, which travel in the link.
    assembly.ask(|request| (check(request), ()))?;
    let mut request = assembly.request;
    (request.options.canonicalize, request.options.hints) = (arguments.canonicalize, arguments.hints);
    let mut link = Permalink { selection: arguments.lines, ..request.into() };
    if let Some(after) = &arguments.after {
        (link.view.stage, link.compared.after) =
            (Stage::Diff, text_of(after, &arguments.assembly)?.request.source);
    }
    let url = link.to_url(&arguments.base)?;
    if url.len() > MAX_ISSUE_URL_CHARS {
        say(format_args!(
            "warning: the link has {} characters, which is too long for an issue on GitHub",
            url.len()
        ));
    }
    print(url + "\n")?;
    Ok(Status::Fine)
}

/// Of machine code, a link carries one kernel.
fn text_of(file: &Path, flags: &AssemblyFlags) -> Result<Assembly> {
    match Contents::read(file)? {
        Contents::Text(input, source) => {
            input.ensure_text(&source)?;
            flags.ensure_no_kernel(&input)?;
            Ok(Assembly::of_text(file, input, source, flags))
        }
        Contents::Binary(binary) => Ok(binary.kernel(flags)?.0),
    }
}

fn lines(text: &str) -> Result<Lines, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse(), last.parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Lines { first, last }),
        _ => Err("give a line from 1 up, or the first and the last with a hyphen between"),
    }
}
