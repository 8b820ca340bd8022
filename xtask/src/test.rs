//! Every check of the project, cheapest first.

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::process::{self, SearchPath, say};
use crate::{site, tools};

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Part {
    /// rustfmt, clippy, ESLint and tsc
    Lint,
    /// The instruction table's staleness, and every Rust test
    Rust,
    /// Playwright, on a release build of the page
    Browser,
}

pub fn run(parts: &[Part]) -> Result<()> {
    for &part in if parts.is_empty() { Part::value_variants() } else { parts } {
        let start = Instant::now();
        match part {
            Part::Lint => lint()?,
            Part::Rust => rust()?,
            Part::Browser => browser()?,
        }
        say(&format!("{part:?} passed in {} s", start.elapsed().as_secs()));
    }
    Ok(())
}

fn lint() -> Result<()> {
    let native = tools::with_linters()?;
    run_line(&native, "cargo fmt --all --check")?;
    // What the fuzz targets check is part of the engine's tests, so clippy sees that without building libFuzzer.
    run_line(&native, "cargo fmt --manifest-path fuzz/Cargo.toml --check")?;
    run_line(
        &native,
        "cargo clippy --locked --workspace --all-targets --features wavefence-bindgen/tool -- -D warnings",
    )?;
    run_line(
        &tools::with_wasm_target()?,
        &format!(
            "cargo clippy --locked -p wavefence-web --features browser --target {} -- -D warnings",
            tools::WASM_TARGET
        ),
    )?;
    let node = tools::with_npm_packages(native)?;
    run_line(&node, "npm run --silent lint")?;
    run_line(&node, "npm run --silent typecheck")
}

fn rust() -> Result<()> {
    let path = tools::with_both_llvms()?;
    crate::isa::run(true)?;
    crate::meanings::run(true)?;
    crate::encodings::run(true)?;
    run_line(&path, "cargo test --locked --workspace --no-fail-fast")
}

fn browser() -> Result<()> {
    let path = tools::with_npm_packages(tools::with_browsers()?)?;
    ensure!(
        tools::for_site()?.find("wasm-split").is_some(),
        "the browser tests need Binaryen's wasm-split: put Binaryen 121 or later, or micromamba, on PATH"
    );
    site::build(site::Profile::default())?;
    // One test opens the link that the command line prints.
    run_line(&path, "cargo build --locked -p wavefence")?;
    run_line(&path, "npm test --silent")
}

fn run_line(path: &SearchPath, line: &str) -> Result<()> {
    let mut words = line.split(' ');
    process::run(&mut path.command(words.next().unwrap_or_default(), words))
}
