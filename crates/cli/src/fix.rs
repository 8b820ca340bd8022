//! `wavefence fix`

use std::io::{IsTerminal, stderr};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use wavefence_core::{Finding, FixOptions, Level, apply, check, fix};

use crate::assembly::{Assembly, AssemblyFlags, WorkgroupFlags};
use crate::config::{ConfigFlags, Settings};
use crate::input::Contents;
use crate::{Status, complain, output, print, say};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Leave out the waits that are only possibly missing
    #[arg(long)]
    certain_only: bool,
    /// Also pad and wait wherever LLVM would, though AMD's shipping kernels do not
    #[arg(long, conflicts_with = "certain_only")]
    pedantic: bool,
    /// Also take out the waits that can never block
    #[arg(long)]
    remove_redundant: bool,
    /// Change the files themselves, and print no text
    #[arg(short, long)]
    in_place: bool,
    /// Assembly or machine code, or - for standard input. With --in-place there may be several files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    config: ConfigFlags,
    #[command(flatten)]
    workgroup: WorkgroupFlags,
    #[command(flatten)]
    assembly: AssemblyFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence fix gemm.s --mcpu gfx942 > fixed.s       to another file
  wavefence fix --in-place kernels/*.s               change the files themselves
  wavefence fix gemm.s | diff gemm.s -               see what would change
  wavefence fix gemm.s --remove-redundant > lean.s   also drop the waits that never block";

/// A file that cannot be read or written does not keep the others from being fixed. The worst status counts.
pub fn run(arguments: Arguments) -> Result<Status> {
    let Arguments { in_place, files, .. } = &arguments;
    ensure!(*in_place || files.len() == 1, "only one text can be printed; --in-place takes several files");
    ensure!(
        !in_place || files.iter().all(|it| it != Path::new("-")),
        "--in-place cannot change standard input"
    );
    let config = arguments.config.read(files)?;
    let command_line = Settings {
        assembly: arguments.assembly.clone(),
        workgroup: arguments.workgroup,
        ..Settings::default()
    };
    Ok(files
        .iter()
        .map(|file| {
            fix_file(file, &config.settings(file, &command_line), &arguments).unwrap_or_else(complain)
        })
        .fold(Status::Fine, Status::max))
}

/// The text is printed whatever else happens, so that a redirection loses nothing.
fn fix_file(file: &Path, settings: &Settings, arguments: &Arguments) -> Result<Status> {
    let in_place = arguments.in_place;
    ensure!(
        !output::is_stdout(file),
        "{} is also where the output goes, and `>` empties a file before it is read; use --in-place, with no redirection",
        file.display()
    );
    ensure!(
        !in_place || file.is_file() || !file.exists(),
        "--in-place changes only regular files, and {} is none",
        file.display()
    );
    match Contents::read(file)? {
        Contents::Text(input, source) => {
            settings.assembly.ensure_no_kernel(&input)?;
            ensure!(
                !in_place || !input.is_trace,
                "{}: a thread trace is not changed in place; without --in-place its repaired listing is printed",
                input.name
            );
            fix_text(file, Assembly::of_text(file, input, source, &settings.assembly), settings, arguments)
        }
        Contents::Binary(binary) => {
            ensure!(
                !in_place,
                "{}: a code object is not changed in place; without --in-place its repaired disassembly is printed",
                binary.name
            );
            let mut status = Status::Fine;
            binary.each_listing(&settings.assembly, |listing| {
                status = status.max(fix_text(file, listing, settings, arguments)?);
                Ok(())
            })?;
            Ok(status)
        }
    }
}

fn fix_text(
    file: &Path,
    mut assembly: Assembly,
    settings: &Settings,
    arguments: &Arguments,
) -> Result<Status> {
    let Arguments { certain_only, remove_redundant, in_place, .. } = *arguments;
    settings.workgroup.apply(&mut assembly.request.options);
    assembly.request.options.pedantic = arguments.pedantic;
    let is_error = |finding: &Finding| finding.level == Level::Error;
    let (mut report, edits) =
        assembly.ask(|request| fix(request, FixOptions { certain_only, remove_redundant }))?;
    let fixed = assembly.input.edited(&assembly.request.source, &edits);
    if !in_place {
        print(fixed)?;
    } else if !edits.is_empty() {
        output::replace(&[(file, &fixed)])?;
    }
    assembly.texts().print_diagnostics(&report.diagnostics);
    let name = if arguments.files.len() > 1 { format!("{}: ", assembly.input.name) } else { String::new() };
    if !edits.is_empty() {
        // What is said of the result is found by reading the result.
        let had_errors = report.has_errors();
        assembly.request.source = apply(&assembly.request.source, &edits);
        assembly.input.name += if in_place { "" } else { " (fixed)" };
        if assembly.decoded.take().is_some() {
            // Only the first of a file's listings names the target.
            assembly.request.options.target = report.target.take().unwrap_or_default();
        }
        report = check(&assembly.request);
        if !had_errors && report.has_errors() {
            assembly.texts().print_diagnostics(&report.diagnostics);
        }
    }
    let left = assembly.render(&report.findings, is_error, stderr().is_terminal());
    let done = match edits.len() {
        0 => "Nothing was changed.".to_owned(),
        1 => "1 change was made.".to_owned(),
        count => format!("{count} changes were made."),
    };
    say(format_args!("{left}{name}{done} {}", report.summary));
    Ok(Status::of(&report, is_error))
}
