//! `wavefence litmus`

use std::fmt::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use wavefence_core::litmus::{CAVEAT, Exploration, Litmus, Outcome, Verdict, litmus, with_line_feeds};
use wavefence_core::{Language, Message, Options, Request, TargetOptions};

use crate::input::Input;
use crate::render::Texts;
use crate::target::TargetFlags;
use crate::{Status, print, print_json};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// IR or assembly with `; thread:` and `; exists:` comments, or - for standard input
    file: PathBuf,
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Print a trace for every outcome, and not only for the first that is asked about
    #[arg(long)]
    traces: bool,
    /// For a test in IR: explore this assembly from another compiler
    #[arg(long, value_name = "FILE")]
    code: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence litmus message.ll --mcpu gfx1100               every outcome, and a trace
  wavefence litmus message.ll --mcpu gfx942 --format asm   the test as assembly, to edit
  wavefence litmus message.ll --mcpu gfx942 --code llc.s   judge another compiler's code";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The verdict, the outcomes and a trace
    Text,
    /// The same with every trace, and the state after each step
    Json,
    /// The test as assembly, to edit
    Asm,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    exploration: Option<&'a Exploration>,
    summary: &'a str,
    target: Option<&'a TargetOptions>,
    assembly: &'a str,
    diagnostics: &'a [Message],
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let (input, source) = Input::read(&arguments.file)?;
    let code = arguments.code.as_deref().map(Input::read_text).transpose()?;
    let request = Request {
        source: with_line_feeds(&source),
        options: Options { target: arguments.target.into(), ..Options::default() },
    };
    let Litmus { report, exploration } = litmus(&request, code.as_deref());
    ensure!(code.is_none() || report.language == Language::Ir, "--code is for a test in IR");
    Texts { name: &input.name, request: &request }.print_diagnostics(&report.diagnostics);
    let assembly = report.listing.as_ref().map_or(&request.source, |it| &it.text);
    match (arguments.format, &exploration) {
        (Format::Json, exploration) => {
            let (summary, target, diagnostics) =
                (&report.summary, report.target.as_ref(), &report.diagnostics);
            let json = Json { exploration: exploration.as_ref(), summary, target, assembly, diagnostics };
            print_json(&json)?;
        }
        (Format::Asm, Some(_)) => print(assembly)?,
        (Format::Text, Some(exploration)) => print(text(exploration, assembly, arguments.traces)?)?,
        (_, None) => {}
    }
    Ok(match exploration {
        None => Status::NotUnderstood,
        Some(found) if found.is_compiler_bug => Status::Missing,
        Some(found) if found.verdict == Verdict::Incomplete => Status::NotUnderstood,
        Some(_) => Status::Fine,
    })
}

fn is_bug(outcome: &Outcome) -> bool {
    outcome.language == Some(Verdict::Forbidden)
}

fn text(found: &Exploration, assembly: &str, all_traces: bool) -> Result<String, fmt::Error> {
    let mut out = format!("exists: {}\nmachine: {}\n", found.condition, found.verdict.name());
    if let Some(language) = &found.language {
        writeln!(out, "language: {}", language.verdict.name())?;
        language.races.iter().try_for_each(|race| writeln!(out, "  {}", race.message))?;
        if language.is_undefined {
            writeln!(out, "  an execution has undefined behaviour, so the language allows anything")?;
        }
    }
    writeln!(out, "{}\n", found.summary())?;

    let sides = ["machine"].into_iter().chain(found.language.is_some().then_some("language"));
    let mut rows = vec![found.columns.iter().cloned().chain(sides.map(String::from)).collect::<Vec<_>>()];
    for outcome in &found.outcomes {
        let verdicts = [outcome.machine].into_iter().chain(outcome.language).map(Verdict::name);
        let marks = [(outcome.meets_condition, "<- exists"), (is_bug(outcome), "<- compiler bug")];
        let marks = marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark));
        rows.push(found.shown(outcome).chain(verdicts.chain(marks).map(String::from)).collect());
    }
    write_table(&mut out, &rows)?;

    let reached = || found.outcomes.iter().filter(|it| !it.trace.is_empty());
    let first = reached().find(|it| is_bug(it)).or_else(|| reached().find(|it| it.meets_condition));
    let lines: Vec<_> = assembly.lines().collect();
    for outcome in reached().filter(|&it| all_traces || Some(it) == first) {
        let pairs =
            found.columns.iter().zip(found.shown(outcome)).map(|(name, value)| format!("{name}={value}"));
        writeln!(out, "\nA shortest way to {}:", pairs.collect::<Vec<_>>().join(" "))?;
        let rows = outcome.trace[1..].iter().map(|step| {
            let wave = step.wave.map_or("", |it| &found.diagram.waves[it].name);
            let code = step.line.and_then(|line| lines.get(line as usize - 1)).map_or("", |it| it.trim());
            vec![String::new(), wave.into(), step.text.clone(), code.into()]
        });
        write_table(&mut out, &rows.collect::<Vec<_>>())?;
    }
    writeln!(out, "\n{} states. {CAVEAT}", found.states)?;
    Ok(out)
}

fn write_table(out: &mut String, rows: &[Vec<String>]) -> fmt::Result {
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(String::len).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    rows.iter().try_for_each(|row| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())
    })
}
