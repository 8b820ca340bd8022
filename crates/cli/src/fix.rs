//! `wavefence fix`

use std::io::{IsTerminal, stderr};
use std::path::PathBuf;

use anyhow::Result;
use wavefence_core::{FindingKind, FixOptions, apply, check, fix};

use crate::assembly::{Assembly, AssemblyFlags};
use crate::{Status, print, say};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Leave out the waits that are only possibly missing
    #[arg(long)]
    certain_only: bool,
    /// Also take out the waits that can never block
    #[arg(long)]
    remove_redundant: bool,
    /// The assembly, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    assembly: AssemblyFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence fix gemm.s --mcpu gfx942 > fixed.s       to another file: the shell empties it first
  wavefence fix gemm.s | diff gemm.s -               see what would change
  wavefence fix gemm.s --remove-redundant > lean.s   also drop the waits that never block";

/// The text is printed whatever else happens, so that a redirection loses nothing.
pub fn run(arguments: Arguments) -> Result<Status> {
    let Arguments { certain_only, remove_redundant, file, assembly } = arguments;
    let mut assembly = Assembly::read(&file, assembly)?;
    let (mut report, edits) =
        assembly.ask(|request| fix(request, FixOptions { certain_only, remove_redundant }))?;
    print(assembly.input.edited(&assembly.request.source, &edits))?;
    assembly.texts().print_diagnostics(&report.diagnostics);
    if !edits.is_empty() {
        // What is said of the result is found by reading the result.
        let had_errors = report.has_errors();
        assembly.request.source = apply(&assembly.request.source, &edits);
        assembly.input.name += " (fixed)";
        report = check(&assembly.request);
        if !had_errors && report.has_errors() {
            assembly.texts().print_diagnostics(&report.diagnostics);
        }
    }
    let left = assembly.render(&report.findings, FindingKind::is_certain_fault, stderr().is_terminal());
    let done = match edits.len() {
        0 => "Nothing was changed.".to_owned(),
        1 => "1 change was made.".to_owned(),
        count => format!("{count} changes were made."),
    };
    say(format_args!("{left}{done} {}", report.summary));
    Ok(Status::of(&report, FindingKind::is_certain_fault))
}
