//! `wavefence cost`

mod text;

use std::path::PathBuf;

use anyhow::Result;
use wavefence_core::cost::{KernelCost, cost};
use wavefence_core::{Finding, Language, check};

use crate::assembly::{Assembly, AssemblyFlags, WorkgroupFlags};
use crate::binary::Unit;
use crate::config::{ConfigFlags, Settings};
use crate::input::Contents;
use crate::{Status, complain, print, say};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// How to print the result. JSON is one object, with every instruction
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// How many waits, accesses and hints to show in each list
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    /// Also list every instruction, with its live registers, its note and its measured time
    #[arg(long)]
    lines: bool,
    /// Assembly, machine code, LLVM IR, or rocprofv3's code.json or stats CSV; - for standard input
    file: PathBuf,
    #[command(flatten)]
    workgroup: WorkgroupFlags,
    #[command(flatten)]
    assembly: AssemblyFlags,
    #[command(flatten)]
    config: ConfigFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence cost gemm.s                                  occupancy, loops, bank conflicts, hints
  wavefence cost gemm.hsaco --lines                      every instruction
  wavefence cost code.json --mcpu gfx942 --group-size 256   a thread trace, by measured time";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(serde::Serialize)]
struct Kernel<'a> {
    #[serde(flatten)]
    cost: &'a KernelCost,
    hints: Vec<&'a Finding>,
    /// How many errors `check` finds in it.
    errors: usize,
}

/// What is to be printed of one text, or of one kernel of a binary.
struct Priced {
    diagnostics: Vec<String>,
    kernels: Vec<String>,
    status: Status,
}

pub fn run(mut arguments: Arguments) -> Result<Status> {
    let command_line =
        Settings { assembly: arguments.assembly, workgroup: arguments.workgroup, ..Settings::default() };
    let config = arguments.config.read(std::slice::from_ref(&arguments.file))?;
    Settings { assembly: arguments.assembly, workgroup: arguments.workgroup, .. } =
        config.settings(&arguments.file, &command_line);
    let (mut status, mut is_first) = (Status::Fine, true);
    let [opening, separator] =
        if arguments.format == Format::Json { ["{\"kernels\":[", ","] } else { ["", "\n"] };
    let mut show = |priced: Result<Priced>| {
        let Ok(priced) = priced.map_err(|error| status = complain(error)) else { return Ok(()) };
        priced.diagnostics.iter().for_each(say);
        status = status.max(priced.status);
        for kernel in priced.kernels {
            print([if std::mem::take(&mut is_first) { opening } else { separator }, &kernel].concat())?;
        }
        Ok(())
    };
    match Contents::read(&arguments.file)? {
        Contents::Text(input, source) => {
            arguments.assembly.ensure_no_kernel(&input)?;
            show(price(
                Assembly::of_text(&arguments.file, input, source, &arguments.assembly),
                None,
                &arguments,
            ))?;
        }
        Contents::Binary(binary) => {
            let work = |Unit { assembly, name, .. }: Unit| price(assembly, Some(name), &arguments);
            binary.each_unit(&arguments.assembly, work, |priced| show(priced.and_then(|it| it)))?;
        }
    }
    if arguments.format == Format::Json {
        print([if is_first { opening } else { "" }, "]}\n"].concat())?;
    }
    Ok(status)
}

/// `unit` is the function of a binary that the listing was made for. It may also hold code that this jumps to.
fn price(mut assembly: Assembly, unit: Option<&str>, arguments: &Arguments) -> Result<Priced> {
    arguments.workgroup.apply(&mut assembly.request.options);
    assembly.request.options.hints = true;
    let (report, mut kernels) = assembly.ask(|input| cost(input))?;
    if kernels.iter().any(|it| Some(&*it.name) == unit) {
        kernels.retain(|it| Some(&*it.name) == unit);
    }
    let is_checked = report.language == Language::Assembly && !kernels.is_empty();
    let findings = if is_checked { check(assembly.for_engine()).findings } else { Vec::new() };
    let mut by_kernel = std::collections::BTreeMap::<&str, Vec<&Finding>>::new();
    for finding in findings.iter().filter(|it| it.ignored.is_none()) {
        let holds = |it: &&KernelCost| it.lines.last().is_some_and(|last| finding.line <= last.line);
        let name = finding.kernel.as_deref().or_else(|| Some(&kernels.iter().find(holds)?.name));
        by_kernel.entry(name.unwrap_or_default()).or_default().push(finding);
    }
    let mut printed = Vec::new();
    for cost in &kernels {
        let mut hints = by_kernel.remove(&*cost.name).unwrap_or_default();
        let errors = hints.iter().filter(|it| it.kind.is_certain_fault()).count();
        hints.retain(|it| it.kind.is_hint());
        let kernel = Kernel { cost, hints, errors };
        printed.push(match arguments.format {
            Format::Text => text::of(&kernel, arguments)?,
            Format::Json => serde_json::to_string(&kernel)?,
        });
    }
    Ok(Priced {
        diagnostics: assembly.texts().diagnostics(&report.diagnostics, crate::render::MOST_SHOWN),
        kernels: printed,
        status: if report.has_errors() { Status::NotUnderstood } else { Status::Fine },
    })
}
