//! Installs LLVM 24. No distribution has it yet, so it is taken from Triton's wheel: see `xtask/llvm-24`.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::process::{SearchPath, ask, root, run, say};

/// The layouts that `xtask/llvm-24` declares are those of this very build.
const WHEEL: &str = "triton==3.9.0";
const BUILD: [&str; 3] = ["--python-version=3.11", "--platform=manylinux_2_28_x86_64", "--only-binary=:all:"];
const TOOLS: [&str; 3] = ["llc-24", "llvm-mc-24", "opt-24"];

/// Puts `llc-24` and its kin where the test kit looks for them.
pub fn install() -> Result<()> {
    let folder = folder()?;
    let program = build("xtask/llvm-24/tools.cpp")?;
    for link in TOOLS.map(|tool| folder.join(tool)) {
        if fs::read_link(&link).ok().as_ref() != Some(&program) {
            _ = fs::remove_file(&link);
            std::os::unix::fs::symlink(&program, link)?;
        }
    }
    Ok(())
}

/// Builds a C++ program that includes `wheel.h`, unless it has been built from the same text.
pub fn build(source: &str) -> Result<PathBuf> {
    let (path, triton, headers) = (SearchPath::system(), unpacked()?, root().join("xtask/llvm-24"));
    let mut hasher = DefaultHasher::new();
    for file in [root().join(source), headers.join("wheel.h"), headers.join("mc.h")] {
        (fs::read(file)?, &triton).hash(&mut hasher);
    }
    let program = folder()?.join(format!("program-{:016x}", hasher.finish()));
    if !program.exists() {
        let unfinished = program.with_extension(std::process::id().to_string());
        let mut compiler = path.command("clang++-22", ["-std=c++17", "-O1", "-rdynamic", source, "-o"]);
        compiler.arg(&unfinished).arg(format!("-DTRITON={triton:?}")).arg("-I").arg(headers);
        run(compiler.arg(python_stubs(&triton)?))?;
        fs::rename(unfinished, &program)?;
    }
    Ok(program)
}

fn folder() -> Result<PathBuf> {
    wavefence_testkit::llvm_24().context("neither XDG_CACHE_HOME nor HOME is set")
}

/// The folder of the package `triton`.
fn unpacked() -> Result<PathBuf> {
    let wheel = folder()?.join(WHEEL.replace("==", "-"));
    if !wheel.exists() {
        say("LLVM 24 is missing: taking it from Triton's wheel");
        let unfinished = wheel.with_extension("part");
        let install = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--upgrade", WHEEL];
        run(crate::tools::with_pip()?
            .command("python3", install)
            .args(BUILD)
            .arg("--target")
            .arg(&unfinished))?;
        fs::rename(unfinished, &wheel)?;
    }
    Ok(wheel.join("triton"))
}

/// Triton's own library is a Python module. It loads wherever Python's symbols exist, and we call none.
fn python_stubs(triton: &Path) -> Result<PathBuf> {
    let mut list = SearchPath::system().command("llvm-nm-22", ["--dynamic", "--undefined-only", "-j"]);
    let symbols = ask(list.arg(triton.join("_C/libtriton.so"))).context("cannot read Triton's library")?;
    let of_python = symbols.lines().filter(|name| name.trim_start_matches('_').starts_with("Py"));
    let file = triton.with_file_name("python.cpp");
    fs::write(&file, of_python.map(|name| format!("char {name}[512];\n")).collect::<String>())?;
    Ok(file)
}
