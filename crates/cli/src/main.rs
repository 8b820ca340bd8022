//! The `wavefence` command. Each subcommand has a file, and is a thin layer over `wavefence_core`.

// Their macros panic on a closed pipe.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod assembly;
mod binary;
mod check;
mod compile;
mod completions;
mod config;
mod cost;
mod diff;
mod disasm;
mod fix;
mod heap;
mod input;
mod isa;
mod layout;
mod link;
mod litmus;
mod ordered;
mod ordering;
mod output;
mod paths;
mod policy;
mod render;
mod rules;
mod run;
mod suggestion;
mod target;

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use wavefence_core::{Finding, Report};

/// Compile LLVM IR for AMD GPUs, and check and repair the waits in AMDGPU assembly.
#[derive(Parser)]
#[command(name = "wavefence", version = VERSION, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const VERSION: &str = concat!(
    env!("CARGO_PKG_VERSION"),
    " (",
    env!("WAVEFENCE_COMMIT"),
    "; follows LLVM 24 as in Triton 3.9.0, and is tested against LLVM 22 too)"
);

const EXAMPLES: &str = "Examples:
  wavefence compile kernel.ll --mcpu gfx942 --explain
  wavefence check kernels gemm.hsaco
  wavefence fix gemm.s --in-place
  wavefence help check                  the options of one command, with more examples

Exit status:
  0  fine
  1  a wait or a wait state is missing
  2  the input or the call was not understood, in whole or in part";

// Only the command that is called has its options built.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Compile LLVM IR to assembly, with the waits and cache operations that it needs
    Compile(compile::Arguments),
    /// Find missing waits, wait states, barriers and orderings, in assembly, machine code or IR
    Check(check::Arguments),
    /// List the rules of check, or explain one with an example, its cure and its evidence
    Rules(rules::Arguments),
    /// Add the missing waits, wait states and barriers to assembly
    Fix(fix::Arguments),
    /// Show occupancy, bank conflicts and what covers each wait, with the times of a thread trace
    Cost(cost::Arguments),
    /// Compare the waits and cache operations of two assemblies, and say which differences race
    Diff(diff::Arguments),
    /// Say what each release, acquire and polling loop of assembly amounts to, and port it to another target
    Ordering(ordering::Arguments),
    /// Print machine code as assembly, with its labels, descriptors and metadata
    Disasm(disasm::Arguments),
    /// Run a kernel in the emulator, from assembly, machine code or IR
    Run(run::Arguments),
    /// List every outcome of a litmus test, from assembly or from IR
    Litmus(litmus::Arguments),
    /// Look up an instruction or a target: what it does, and how it is waited for
    Isa(isa::Arguments),
    /// Print a link that opens the file, with those that it includes, in the page
    Link(link::Arguments),
    /// Print the script that makes a shell complete these commands
    Completions(completions::Arguments),
}

/// From the best to the worst.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    #[default]
    Fine = 0,
    /// A wait or a wait state is missing.
    Missing = 1,
    NotUnderstood = 2,
}

impl Status {
    /// `fails` tells the findings that count as missing.
    fn of(report: &Report, fails: impl Fn(&Finding) -> bool) -> Status {
        if report.has_errors() {
            Status::NotUnderstood
        } else if report.findings.iter().any(|finding| finding.ignored.is_none() && fails(finding)) {
            Status::Missing
        } else {
            Status::Fine
        }
    }
}

fn main() -> ExitCode {
    heap::keep_freed_memory();
    let outcome = match Arguments::parse_from(std::env::args_os().map(target::with_two_dashes)).command {
        Command::Compile(arguments) => compile::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Rules(arguments) => rules::run(arguments),
        Command::Fix(arguments) => fix::run(arguments),
        Command::Cost(arguments) => cost::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Ordering(arguments) => ordering::run(arguments),
        Command::Disasm(arguments) => disasm::run(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::Litmus(arguments) => litmus::run(arguments),
        Command::Isa(arguments) => isa::run(arguments),
        Command::Link(arguments) => link::run(arguments),
        Command::Completions(arguments) => completions::run(arguments),
    };
    ExitCode::from(outcome.unwrap_or_else(complain) as u8)
}

fn complain(error: anyhow::Error) -> Status {
    say(format_args!("error: {error:#}"));
    Status::NotUnderstood
}

/// Writes a line to standard error. If that fails there is nowhere to say so, and the exit status still tells.
fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

fn print(bytes: impl AsRef<[u8]>) -> io::Result<()> {
    print_with(|out| out.write_all(bytes.as_ref()))
}

/// One line.
fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    print_with(|out| {
        serde_json::to_writer(&mut *out, value).map_err(io::Error::from).and_then(|()| writeln!(out))
    })
}

/// Writes a result. A reader that has seen enough, such as `head`, is no error.
fn print_with(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
