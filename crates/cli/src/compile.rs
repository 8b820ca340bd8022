//! `wavefence compile`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use wavefence_core::stages::Stage;
use wavefence_core::{Language, Listing, Options, Request, analyze, compile, reprint};
use wavefence_ide::pipeline::{self, Change, Staged};

use crate::input::Input;
use crate::render::Texts;
use crate::target::TargetFlags;
use crate::{Status, print, print_json, print_with};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// LLVM IR as text, or - for standard input
    file: PathBuf,
    /// Rewrite each atomicrmw to its canonical form first, as InstCombine does
    #[arg(long)]
    canonicalize: bool,
    /// What to print
    #[arg(long, value_enum, default_value_t = Emit::Asm)]
    emit: Emit,
    /// Print a stage on the way to the assembly. Lines that it removed stand as comments, after `;-`
    #[arg(long, value_name = "NAME", value_parser = stage_names())]
    stage: Option<Stage>,
    /// Put the reason for each wait, cache operation and cache bit in a comment
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    target: TargetFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence compile kernel.ll --mcpu gfx942 --explain    with a reason for each wait
  wavefence compile test.ll                              for the target that the text names
  wavefence compile kernel.ll --canonicalize --emit ir   the IR, with canonical atomics
  wavefence compile kernel.ll --mcpu gfx1100 --mattr +cumode,+wavefrontsize64";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// Assembly that llvm-mc takes
    Asm,
    /// The module as it was read, or as canonicalized
    Ir,
    /// The assembly, its reasons and all messages
    Json,
}

fn stage_names() -> impl TypedValueParser<Value = Stage> {
    PossibleValuesParser::new(Stage::ALL.map(|stage| PossibleValue::new(stage.name()).help(stage.meaning())))
        .try_map(|name| Stage::ALL.into_iter().find(|stage| stage.name() == name).ok_or("no such stage"))
}

pub fn run(arguments: Arguments) -> Result<Status> {
    ensure!(
        arguments.stage.is_none() || arguments.emit != Emit::Ir,
        "--stage and --emit ir both choose what is printed; give one of them"
    );
    let (input, source) = Input::read(&arguments.file)?;
    let options = Options {
        language: Some(Language::Ir),
        target: arguments.target.into(),
        canonicalize: arguments.canonicalize,
        ..Options::default()
    };
    let request = Request { source, options };
    let unstaged = |report| Staged { report, changes: Vec::new() };
    let staged = match (arguments.stage, arguments.emit) {
        (Some(stage), _) => pipeline::analyze(&request, stage),
        (None, Emit::Ir) => unstaged(reprint(&request)),
        (None, Emit::Asm) if !arguments.explain => unstaged(compile(&request)),
        (None, Emit::Asm | Emit::Json) => unstaged(analyze(&request)),
    };
    let report = &staged.report;
    Texts { name: &input.name, request: &request }.print_diagnostics(&report.diagnostics);
    match (arguments.emit, &report.listing) {
        (Emit::Json, _) => print_json(&staged)?,
        (_, Some(listing)) if arguments.explain => print_with(|out| explain(out, listing, &staged.changes))?,
        (_, Some(listing)) => print(&listing.text)?,
        (_, None) => {}
    }
    Ok(if report.has_errors() { Status::NotUnderstood } else { Status::Fine })
}

/// The listing with each reason in a comment beside its line. A stage's lines start with the signs of their changes.
fn explain(out: &mut impl Write, listing: &Listing, changes: &[Change]) -> io::Result<()> {
    const COLUMN: usize = 48;
    let mut reasons = listing.reasons.iter().peekable();
    for (line, number) in listing.text.lines().zip(1..) {
        let sign = changes.get(number as usize - 1).map(|change| change.sign());
        sign.iter().try_for_each(|sign| write!(out, "{sign}"))?;
        out.write_all(line.as_bytes())?;
        let mut width = line.len() + 7 * line.matches('\t').count();
        width += usize::from(sign.is_some() && !line.starts_with('\t'));
        let mut separator = "";
        while let Some(reason) = reasons.next_if(|reason| reason.line == number) {
            let padding = COLUMN.saturating_sub(width).max(1);
            write!(out, "{separator}{:padding$}; {}", "", reason.text.replace(['\n', '\r'], " "))?;
            (separator, width) = ("\n", 0);
        }
        out.write_all(b"\n")?;
    }
    Ok(())
}
