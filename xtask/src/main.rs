//! The project's own commands. Each installs the tools that it lacks: see docs/development.md.

mod bench;
mod encodings;
mod isa;
mod llvm24;
mod meanings;
mod process;
mod site;
mod test;
mod tools;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::site::Profile;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Builds, serves, tests and times wavefence")]
enum Task {
    /// Build the page, serve it, and rebuild it when a source changes
    Serve {
        #[command(flatten)]
        profile: Profile,
        #[arg(long, default_value_t = 8080)]
        port: u16,
        /// Open the page in a browser
        #[arg(long)]
        open: bool,
    },
    /// Write the static site to dist/
    Build {
        #[command(flatten)]
        profile: Profile,
    },
    /// Time the command line beside LLVM 22
    Bench(bench::Arguments),
    /// Generate the instruction table and its encodings from LLVM 24
    Isa {
        /// Write nothing, and fail if the committed table is stale
        #[arg(long)]
        check: bool,
    },
    /// Generate what each mnemonic means. `isa` does this too
    Meanings {
        /// Write nothing, and fail if the committed tables are stale
        #[arg(long)]
        check: bool,
    },
    /// Install the outsiders that the Rust tests compare with: LLVM 22 and LLVM 24
    Tools,
    /// Run every check and test
    Test {
        /// Run only these parts
        parts: Vec<test::Part>,
    },
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Serve { profile, port, open } => site::serve(profile, port, open),
        Task::Build { profile } => site::build(profile),
        Task::Bench(arguments) => bench::run(arguments),
        Task::Isa { check } => {
            isa::run(check).and_then(|()| meanings::run(check)).and_then(|()| encodings::run(check))
        }
        Task::Meanings { check } => meanings::run(check),
        Task::Tools => tools::with_both_llvms().map(drop),
        Task::Test { parts } => test::run(&parts),
    }
}
