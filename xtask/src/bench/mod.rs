//! Times the command line beside LLVM 22, on the same inputs.

mod inputs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::process::{self, SearchPath, root};
use crate::tools;

#[derive(clap::Args)]
pub struct Arguments {
    /// Your own IR (.ll) or assembly (.s), to time in place of the generated inputs
    files: Vec<PathBuf>,
    #[arg(long, default_value = "gfx942")]
    mcpu: String,
    /// How often each program runs. The median counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

struct Bench {
    path: SearchPath,
    mcpu: String,
    runs: u16,
    folder: PathBuf,
}

pub fn run(Arguments { files, mcpu, runs }: Arguments) -> Result<()> {
    let bench = Bench { path: tools::with_llvm()?, mcpu, runs, folder: root().join("target/bench") };
    process::run(&mut bench.path.command("cargo", ["build", "--release", "--locked", "-p", "wavefence"]))?;
    let is_standard = files.is_empty();
    let cases = match is_standard {
        true => bench.generated()?,
        false => files
            .iter()
            .map(|file| Ok((file.display().to_string(), file.canonicalize()?)))
            .collect::<Result<_>>()?,
    };
    println!("| Input | Lines | wavefence (ms) | Peak memory (MB) | LLVM 22 | LLVM 22 (ms) | Ratio |");
    println!("|---|---|---|---|---|---|---|");
    cases.iter().try_for_each(|(name, file)| bench.compare(name, file))?;
    if is_standard { bench.litmus() } else { Ok(()) }
}

impl Bench {
    fn generated(&self) -> Result<Vec<(String, PathBuf)>> {
        fs::create_dir_all(&self.folder)?;
        let save = |file: &str, text: String| {
            let path = self.folder.join(file);
            fs::write(&path, text).map(|()| path)
        };
        let through = |program: &str, flags: &str, file: &Path| {
            let mut command = self.path.command(program, flags.split(' '));
            process::ask(command.arg(format!("-mcpu={}", self.mcpu)).args(["-o", "-"]).arg(file))
                .context(format!("{program} failed"))
        };
        let kernel = |statements: usize| -> Result<PathBuf> {
            let source = save("kernel.cl", inputs::kernel(statements))?;
            let ir = through(
                "clang-22",
                "-O2 -w -S -emit-llvm -cl-no-stdinc -nogpulib --target=amdgcn-amd-amdhsa",
                &source,
            )?;
            Ok(save(&format!("kernel-{statements}.ll"), inputs::without_callable_copy(&ir))?)
        };
        let small = kernel(30)?;
        let assembly = through("llc-22", "-mtriple=amdgcn-amd-amdhsa", &small)?;
        let cases = [
            ("Memory-legalizer test", save("legalizer.ll", inputs::legalizer_test())?),
            ("Copies, scratch and atomics", save("lowering.ll", inputs::lowering_test())?),
            ("Small kernel", small),
            ("Large kernel", kernel(600)?),
            ("Small listing", save("small.s", inputs::repeated(&assembly, 2_000))?),
            ("Large listing", save("large.s", inputs::repeated(&assembly, 200_000))?),
        ];
        Ok(cases.map(|(name, file)| (name.to_owned(), file)).into())
    }

    fn compare(&self, name: &str, file: &Path) -> Result<()> {
        let is_ir = file.extension().is_some_and(|extension| extension == "ll");
        let (verb, peer, flags) = match is_ir {
            true => ("compile", "llc", ["-O0", "-mtriple=amdgcn-amd-amdhsa", "-o=-"]),
            false => ("check", "llvm-mc", ["--filetype=null", "--triple=amdgcn-amd-amdhsa", "-o=-"]),
        };
        let mut ours = Command::new(root().join("target/release/wavefence"));
        let (time, memory) = self.measure(ours.arg(verb), file)?;
        let (their_time, _) = self.measure(&mut self.path.command(&format!("{peer}-22"), flags), file)?;
        let (lines, [ours, theirs]) =
            (fs::read_to_string(file)?.lines().count(), [time, their_time].map(|it| 1e3 * it.as_secs_f64()));
        println!(
            "| {name} | {lines} | {ours:.1} | {} | `{peer} {}` | {theirs:.0} | {:.0}x |",
            memory / 1_000_000,
            flags[0],
            theirs / ours
        );
        Ok(())
    }

    fn litmus(&self) -> Result<()> {
        println!("\n| Litmus test | wavefence (ms) | Goal (ms) | Peak memory (MB) |");
        println!("|---|---|---|---|");
        for (name, file, goal) in [
            ("Message passing, two waves", "web/src/bin/litmus/message-passing.ll", 100),
            ("IRIW, four waves", "xtask/src/bench/iriw.ll", 2000),
        ] {
            let mut command = Command::new(root().join("target/release/wavefence"));
            let (time, memory) =
                self.measure(command.args(["litmus", "--format=json"]), &root().join(file))?;
            println!("| {name} | {:.1} | {goal} | {} |", 1e3 * time.as_secs_f64(), memory / 1_000_000);
        }
        Ok(())
    }

    /// The whole process's user and system time, and its peak memory in bytes.
    fn measure(&self, command: &mut Command, file: &Path) -> Result<(Duration, u64)> {
        command.arg(format!("--mcpu={}", self.mcpu)).arg(file).stdout(Stdio::null()).stderr(Stdio::null());
        let once = |_| {
            let done = command.spawn()?.wait4()?;
            ensure!(done.status.success(), "{command:?} failed, and is not timed");
            Ok((done.rusage.utime + done.rusage.stime, done.rusage.maxrss))
        };
        let mut samples = (0..self.runs).map(once).collect::<Result<Vec<_>>>()?;
        samples.sort();
        Ok(samples[samples.len() / 2])
    }
}
