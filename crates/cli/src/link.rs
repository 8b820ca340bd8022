//! `wavefence link`

use std::path::PathBuf;

use anyhow::Result;
use wavefence_core::permalink::{Lines, Permalink};
use wavefence_core::{Options, Request};

use crate::input::Input;
use crate::target::TargetFlags;
use crate::{Status, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// LLVM IR or assembly, or - for standard input
    file: PathBuf,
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
    #[command(flatten)]
    target: TargetFlags,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let (_, source) = Input::read(&arguments.file)?;
    let options = Options {
        target: arguments.target.into(),
        canonicalize: arguments.canonicalize,
        hints: arguments.hints,
        ..Options::default()
    };
    let link = Permalink { selection: arguments.lines, ..Request { source, options }.into() };
    print(link.to_url(&arguments.base)? + "\n")?;
    Ok(Status::Fine)
}

fn lines(text: &str) -> Result<Lines, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse(), last.parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Lines { first, last }),
        _ => Err("give a line from 1 up, or the first and the last with a hyphen between"),
    }
}
