//! `wavefence compile`

use std::path::PathBuf;

use anyhow::Result;
use wavefence_core::{Language, Listing, Options, Request, analyze, compile, reprint};

use crate::input::Input;
use crate::render::Texts;
use crate::target::TargetFlags;
use crate::{Status, print};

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

pub fn run(arguments: Arguments) -> Result<Status> {
    let (input, source) = Input::read(&arguments.file)?;
    let options = Options {
        language: Some(Language::Ir),
        target: arguments.target.into(),
        canonicalize: arguments.canonicalize,
        ..Options::default()
    };
    let request = Request { source, options };
    let report = match arguments.emit {
        Emit::Ir => reprint(&request),
        Emit::Asm if !arguments.explain => compile(&request),
        Emit::Asm | Emit::Json => analyze(&request),
    };
    Texts { name: &input.name, request: &request }.print_diagnostics(&report.diagnostics);
    match (arguments.emit, &report.listing) {
        (Emit::Json, _) => print(serde_json::to_string(&report)? + "\n")?,
        (_, Some(listing)) if arguments.explain => print(explained(listing))?,
        (_, Some(listing)) => print(&listing.text)?,
        (_, None) => {}
    }
    Ok(if report.has_errors() { Status::NotUnderstood } else { Status::Fine })
}

/// The listing with each reason in a comment beside its line.
fn explained(listing: &Listing) -> String {
    const COLUMN: usize = 48;
    let mut out = String::new();
    let mut reasons = listing.reasons.iter().peekable();
    for (line, number) in listing.text.lines().zip(1..) {
        out.push_str(line);
        let mut width = line.len() + 7 * line.matches('\t').count();
        let mut separator = "";
        while let Some(reason) = reasons.next_if(|reason| reason.line == number) {
            let padding = " ".repeat(COLUMN.saturating_sub(width).max(1));
            out.extend([separator, &padding, "; ", &reason.text.replace(['\n', '\r'], " ")]);
            (separator, width) = ("\n", 0);
        }
        out.push('\n');
    }
    out
}
