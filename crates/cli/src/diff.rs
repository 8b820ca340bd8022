//! `wavefence diff`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use wavefence_core::check;
use wavefence_core::diff::diff;

use crate::assembly::{Assembly, AssemblyFlags, WorkgroupFlags};
use crate::{Status, print, print_json};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// The assembly that is taken to be right, or - for standard input
    before: PathBuf,
    /// The assembly to judge, or - for standard input
    after: PathBuf,
    #[command(flatten)]
    assembly: AssemblyFlags,
    #[command(flatten)]
    workgroup: WorkgroupFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence diff before.s after.s
  llc -mcpu=gfx942 kernel.ll -o - | wavefence diff good.s - --json

Exit status:
  0  each difference is harmless, is stricter, or mends a race
  1  one is a race, may be a race, or is not shown to be safe
  2  a text or the call was not understood, in whole or in part";

pub fn run(arguments: Arguments) -> Result<Status> {
    let files = [&arguments.before, &arguments.after];
    ensure!(files != [Path::new("-"); 2], "only one of the two texts can come from standard input");
    let mut before = Assembly::read(&arguments.before, &arguments.assembly)?;
    let mut after = Assembly::read(&arguments.after, &arguments.assembly)?;
    if before.decoded.is_none() && after.decoded.is_none() {
        arguments.assembly.ensure_no_kernel(&before.input)?;
    }
    arguments.workgroup.apply(&mut before.request.options);
    arguments.workgroup.apply(&mut after.request.options);
    let mut found = diff(before.for_engine(), after.for_engine());
    if !found.before.needs.is_empty() || !found.after.needs.is_empty() {
        for side in [&mut before, &mut after] {
            // A text that names no target is read for the other's.
            let own = side.request.options.target.clone();
            side.request.options.target = found.target.clone().unwrap_or_default();
            side.ask(|request| (check(request), ()))?;
            side.request.options.target = own;
        }
        found = diff(before.for_engine(), after.for_engine());
    }
    before.texts().print_diagnostics(&found.before.diagnostics);
    after.texts().print_diagnostics(&found.after.diagnostics);
    match arguments.json {
        true => print_json(&found)?,
        false => print(found.text([&before.input.name, &after.input.name]))?,
    }
    Ok(if found.has_errors() {
        Status::NotUnderstood
    } else if found.differences.iter().all(|it| it.verdict.is_safe()) {
        Status::Fine
    } else {
        Status::Missing
    })
}
