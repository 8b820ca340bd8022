//! `wavefence check`

use std::fmt;
use std::io::{IsTerminal, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use wavefence_core::{Finding, Level, Message, Need, Report, TargetOptions, check, counted};
use wavefence_object::demangled;

use crate::assembly::{Assembly, AssemblyFlags, WorkgroupFlags};
use crate::binary::{BinaryFile, Unit};
use crate::input::Contents;
use crate::{Status, complain, print, say};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// How to print the findings. JSON is one line for each text, and for each kernel of a binary
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Also report waits that can never block or are stricter than they need be, and barriers that no LDS access needs
    #[arg(long)]
    hints: bool,
    /// Also report where LLVM would pad or wait, and AMD's shipping kernels do not
    #[arg(long)]
    pedantic: bool,
    /// Give exit status 1 for these findings as well
    #[arg(long, value_enum, value_delimiter = ',', value_name = "KINDS")]
    deny: Vec<Denied>,
    /// Assembly, machine code or LLVM IR, or - for standard input. Each file is checked by itself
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
  wavefence check gemm.hsaco                           a code object
  wavefence check libblas.so --mcpu gfx942 --kernel gemv   part of a library";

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
    /// What --pedantic reports
    Pedantic,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    file: &'a str,
    /// The symbol, where the unit is a kernel or a function of a binary.
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'a str>,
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
    match Contents::read(file)? {
        Contents::Text(input, source) => {
            arguments.assembly.ensure_no_kernel(&input)?;
            let checked =
                check_unit(Assembly::of_text(file, input, source, &arguments.assembly), None, arguments)?;
            checked.print()?;
            if arguments.format == Format::Text {
                let name =
                    if arguments.files.len() > 1 { format!("{}: ", checked.file) } else { String::new() };
                print(format!("{name}{}\n", checked.summary))?;
            }
            Ok(checked.status)
        }
        Contents::Binary(binary) => check_binary(&binary, arguments),
    }
}

/// Only the units that are not clean get a line of their own, since a library has thousands.
fn check_binary(binary: &BinaryFile, arguments: &Arguments) -> Result<Status> {
    let (mut status, mut total, mut last) = (Status::Fine, Total::default(), None::<Checked>);
    let summarize = |checked: &Checked| print(format!("{}: {}\n\n", checked.unit, checked.summary));
    let work = |Unit { assembly, name }: Unit| check_unit(assembly, Some(name), arguments);
    binary.each_unit(&arguments.assembly, work, |checked| {
        if let Some(before) =
            last.take().filter(|before| arguments.format == Format::Text && !before.is_clean)
        {
            summarize(&before)?;
        }
        match checked.and_then(|checked| checked) {
            Ok(checked) => {
                checked.print()?;
                status = status.max(checked.status);
                total.add(&checked);
                last = Some(checked);
            }
            Err(error) => (status, total.unread) = (complain(error), total.unread + 1),
        }
        Ok(())
    })?;
    ensure!(total.units + total.unread > 0, "{}: the file has no code to check", binary.name);
    if arguments.format == Format::Text {
        let name = if arguments.files.len() > 1 { format!("{}: ", binary.name) } else { String::new() };
        match last {
            Some(only) if total.units + total.unread == 1 => print(format!("{name}{}\n", only.summary))?,
            last => {
                last.filter(|last| !last.is_clean).as_ref().map(summarize).transpose()?;
                print(format!("{name}{total}\n"))?;
            }
        }
    }
    Ok(status)
}

/// What is to be printed of one text, or of one kernel of a binary.
struct Checked {
    file: String,
    /// The kernel's name, for one that is not clean.
    unit: String,
    processor: String,
    diagnostics: Vec<String>,
    /// The findings as text, or the line of JSON.
    output: String,
    summary: String,
    is_clean: bool,
    status: Status,
}

impl Checked {
    fn print(&self) -> Result<()> {
        self.diagnostics.iter().for_each(say);
        Ok(if self.output.is_empty() { Ok(()) } else { print(&self.output) }?)
    }
}

/// The units of a binary so far.
#[derive(Default)]
struct Total {
    units: usize,
    failed: usize,
    doubtful: usize,
    unread: usize,
    processors: Vec<String>,
}

impl Total {
    fn add(&mut self, checked: &Checked) {
        self.units += 1;
        self.failed += usize::from(checked.status != Status::Fine);
        self.doubtful += usize::from(checked.status == Status::Fine && !checked.is_clean);
        if !self.processors.contains(&checked.processor) {
            self.processors.push(checked.processor.clone());
        }
    }
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Total { units, failed, doubtful, unread, ref processors } = *self;
        let (functions, clean) = (counted(units, "function", "functions"), units - failed - doubtful);
        write!(f, "Checked {functions} for {}: ", processors.join(", "))?;
        write!(f, "{failed} with errors, {doubtful} with other findings, {clean} with none.")?;
        if unread > 0 {
            write!(f, " {} could not be read.", counted(unread, "part", "parts"))
        } else {
            Ok(())
        }
    }
}

fn check_unit(mut assembly: Assembly, kernel: Option<&str>, arguments: &Arguments) -> Result<Checked> {
    arguments.workgroup.apply(&mut assembly.request.options);
    assembly.request.options.hints = arguments.hints;
    assembly.request.options.pedantic = arguments.pedantic || arguments.deny.contains(&Denied::Pedantic);
    let (report, ()) = assembly.ask(|input| (check(input), ()))?;
    let fails = |finding: &Finding| match finding.level {
        Level::Error => true,
        Level::Possible => arguments.deny.contains(&Denied::Possible),
        Level::Gap => arguments.deny.contains(&Denied::Gap),
        Level::Pedantic => arguments.deny.contains(&Denied::Pedantic),
        Level::Hint => false,
    };
    let output = match arguments.format {
        Format::Text => assembly.render(&report.findings, fails, stdout().is_terminal()),
        Format::Json => {
            let (findings, ignored) = report.findings.iter().partition(|finding| finding.ignored.is_none());
            let Report { diagnostics, needs, target, summary, .. } = &report;
            let json = Json {
                file: &assembly.input.name,
                kernel,
                findings,
                ignored,
                diagnostics,
                needs,
                target,
                summary,
            };
            serde_json::to_string(&json)? + "\n"
        }
    };
    let is_clean = report.findings.is_empty() && report.diagnostics.is_empty();
    Ok(Checked {
        unit: kernel.filter(|_| !is_clean).map(demangled).unwrap_or_default(),
        processor: report.target.as_ref().and_then(|target| target.mcpu.clone()).unwrap_or_default(),
        diagnostics: assembly.texts().diagnostics(&report.diagnostics),
        status: Status::of(&report, fails),
        file: assembly.input.name,
        summary: report.summary,
        output,
        is_clean,
    })
}
