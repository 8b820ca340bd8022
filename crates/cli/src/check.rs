//! `wavefence check`

use std::io::{IsTerminal, stdout};
use std::path::{Path, PathBuf};

use anyhow::Result;
use wavefence_core::{Finding, FindingKind, Message, Need, TargetOptions, check};

use crate::assembly::{Assembly, AssemblyFlags, WorkgroupFlags};
use crate::{Status, complain, print, print_json};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// How to print the findings. JSON is one line for each file
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Also report waits that can never block or are stricter than they need be, and barriers that no LDS access needs
    #[arg(long)]
    hints: bool,
    /// Give exit status 1 for these findings as well
    #[arg(long, value_enum, value_delimiter = ',', value_name = "KINDS")]
    deny: Vec<Denied>,
    /// The assembly or LLVM IR, or - for standard input. Each file is checked by itself
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    workgroup: WorkgroupFlags,
    #[command(flatten)]
    assembly: AssemblyFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence check gemm.s --mcpu gfx942
  wavefence check gemm.s --hints                       needless waits too
  wavefence check kernels/*.s --deny possible,gap      many files, strictly
  wavefence check conv.s -I include --defsym batch=4   one build of a macro library
  llvm-objdump -d gemm.co | wavefence check - --mcpu gfx942";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Denied {
    /// Waits and wait states that are possibly missing, and possible races
    Possible,
    /// Places where the analysis cannot follow
    Gap,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    file: &'a str,
    findings: Vec<&'a Finding>,
    ignored: Vec<&'a Finding>,
    diagnostics: &'a [Message],
    needs: &'a [Need],
    target: &'a Option<TargetOptions>,
    summary: &'a str,
}

/// A file that cannot be read does not keep the others from being checked. The worst status counts.
pub fn run(arguments: Arguments) -> Status {
    let statuses = arguments.files.iter().map(|file| check_file(file, &arguments).unwrap_or_else(complain));
    statuses.fold(Status::Fine, Status::max)
}

fn check_file(file: &Path, arguments: &Arguments) -> Result<Status> {
    let mut assembly = Assembly::read(file, arguments.assembly.clone())?;
    arguments.workgroup.apply(&mut assembly.request.options);
    assembly.request.options.hints = arguments.hints;
    let (report, ()) = assembly.ask(|request| (check(request), ()))?;
    assembly.texts().print_diagnostics(&report.diagnostics);
    let fails = |kind| match kind {
        FindingKind::PossibleMissingWait
        | FindingKind::PossibleMissingWaitState
        | FindingKind::PossibleLdsRace => arguments.deny.contains(&Denied::Possible),
        FindingKind::Gap => arguments.deny.contains(&Denied::Gap),
        other => other.is_certain_fault(),
    };
    match arguments.format {
        Format::Text => {
            let mut text = assembly.render(&report.findings, fails, stdout().is_terminal());
            if arguments.files.len() > 1 {
                text.extend([&assembly.input.name, ": "]);
            }
            print(text + &report.summary + "\n")?;
        }
        Format::Json => {
            let (findings, ignored) = report.findings.iter().partition(|finding| finding.ignored.is_none());
            let (diagnostics, needs) = (&report.diagnostics, &report.needs);
            let json = Json {
                file: &assembly.input.name,
                findings,
                ignored,
                diagnostics,
                needs,
                target: &report.target,
                summary: &report.summary,
            };
            print_json(&json)?;
        }
    }
    Ok(Status::of(&report, fails))
}
