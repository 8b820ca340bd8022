//! `wavefence check`

use std::io::{IsTerminal, stdout};

use anyhow::Result;
use wavefence_core::{Finding, FindingKind, Message, Need, TargetOptions, check};

use crate::assembly::{Assembly, AssemblyFlags};
use crate::{Status, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// How to print the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Also report waits that can never block, and waits that are stricter than they need be
    #[arg(long)]
    hints: bool,
    /// Give exit status 1 for these findings as well
    #[arg(long, value_enum, value_delimiter = ',', value_name = "KINDS")]
    deny: Vec<Denied>,
    #[command(flatten)]
    assembly: AssemblyFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Denied {
    /// Waits and wait states that are possibly missing
    Possible,
    /// Places where the analysis cannot follow
    Gap,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    findings: Vec<&'a Finding>,
    ignored: Vec<&'a Finding>,
    diagnostics: &'a [Message],
    needs: &'a [Need],
    target: &'a Option<TargetOptions>,
    summary: &'a str,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let mut assembly = Assembly::read(arguments.assembly)?;
    assembly.request.options.hints = arguments.hints;
    let (report, ()) = assembly.ask(|request| (check(request), ()))?;
    assembly.texts().print_diagnostics(&report.diagnostics);
    let fails = |kind| match kind {
        FindingKind::PossibleMissingWait | FindingKind::PossibleMissingWaitState => {
            arguments.deny.contains(&Denied::Possible)
        }
        FindingKind::Gap => arguments.deny.contains(&Denied::Gap),
        other => other.is_certain_fault(),
    };
    match arguments.format {
        Format::Text => {
            print(assembly.render(&report.findings, fails, stdout().is_terminal()) + &report.summary + "\n")?;
        }
        Format::Json => {
            let (findings, ignored) = report.findings.iter().partition(|finding| finding.ignored.is_none());
            let (diagnostics, needs) = (&report.diagnostics, &report.needs);
            let json = Json {
                findings,
                ignored,
                diagnostics,
                needs,
                target: &report.target,
                summary: &report.summary,
            };
            print(serde_json::to_string(&json)? + "\n")?;
        }
    }
    Ok(Status::of(&report, fails))
}
