//! The `wavefence` command. Each subcommand has a file, and is a thin layer over `wavefence_core`.

mod compile;
mod input;
mod link;
mod render;
mod target;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Compile LLVM IR for AMD GPUs, and check and repair the waits in AMDGPU assembly.
#[derive(Parser)]
#[command(name = "wavefence", version, after_help = EXIT_STATUS)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str = "Exit status: 0 fine, 1 a wait or wait state is missing, \
    2 the input or the call was not understood, in whole or in part.";

#[derive(Subcommand)]
enum Command {
    /// Compile LLVM IR to assembly, with the waits and cache operations that it needs
    Compile(compile::Arguments),
    /// Print a link that opens the file in the page
    Link(link::Arguments),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Fine = 0,
    /// A wait or a wait state is missing.
    Missing = 1,
    NotUnderstood = 2,
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Compile(arguments) => compile::run(arguments),
        Command::Link(arguments) => link::run(arguments),
    };
    let status = outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        Status::NotUnderstood
    });
    ExitCode::from(status as u8)
}

/// Writes a result. A reader that has seen enough, such as `head`, is no error.
fn print(bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
