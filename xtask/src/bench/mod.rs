//! Times the command line beside LLVM 22 on the same inputs, and on inputs of two sizes. web/scripts/bench times the page.

mod inputs;
mod shapes;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use self::shapes::{ANALYZED, SHAPES, Shape};
use crate::process::{self, SearchPath, root};
use crate::{site, tools};

#[derive(clap::Args)]
pub struct Arguments {
    /// Your own IR (.ll), assembly (.s), code objects or libraries (.so), to time in place of the generated inputs
    files: Vec<PathBuf>,
    #[arg(long, default_value = "gfx942")]
    mcpu: String,
    /// How often each program runs. The median counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Leave out the page, which takes minutes to build
    #[arg(long)]
    no_page: bool,
}

struct Bench {
    path: SearchPath,
    mcpu: String,
    runs: u16,
    folder: PathBuf,
}

/// A whole process, and the statuses that it may end with.
struct Job {
    command: Command,
    statuses: &'static [i32],
}

pub fn run(Arguments { files, mcpu, runs, no_page }: Arguments) -> Result<()> {
    let bench = Bench {
        path: tools::with_time(tools::with_llvm()?)?,
        mcpu,
        runs,
        folder: root().join("target/bench"),
    };
    process::run(&mut bench.path.command("cargo", ["build", "--release", "--locked", "-p", "wavefence"]))?;
    fs::create_dir_all(&bench.folder)?;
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
    if is_standard {
        println!(
            "\n| What grows | Command | Lines | Time (ms) | Peak memory (MB) | Time at 10x | Memory at 10x |"
        );
        println!("|---|---|---|---|---|---|---|");
        SHAPES.iter().try_for_each(|shape| bench.growth(shape, None))?;
        ANALYZED.iter().try_for_each(|(shape, filetype)| bench.growth(shape, *filetype))?;
        bench.litmus()?;
    }
    if is_standard && !no_page {
        let path = tools::with_npm_packages(tools::with_chromium()?)?;
        site::build(site::Profile::default())?;
        process::run(&mut path.command("npm", ["run", "--silent", "bench"]))?;
    }
    Ok(())
}

/// Machine code has none.
fn lines_of(file: &Path) -> String {
    fs::read_to_string(file).map(|text| text.lines().count().to_string()).unwrap_or_default()
}

impl Bench {
    fn save(&self, file: &str, text: String) -> Result<PathBuf> {
        let path = self.folder.join(file);
        fs::write(&path, text)?;
        Ok(path)
    }

    /// Runs one of LLVM's programs, and gives the file that it wrote.
    fn converted(&self, program: &str, filetype: &str, file: &Path) -> Result<PathBuf> {
        let output = file.with_extension(filetype);
        let triple = if program == "llc-22" { "-mtriple" } else { "-triple" };
        let flags = [
            format!("{triple}=amdgcn-amd-amdhsa"),
            format!("-mcpu={}", self.mcpu),
            format!("-filetype={filetype}"),
        ];
        let mut command = self.path.command(program, flags.iter().map(String::as_str));
        process::ask(command.arg(file).arg("-o").arg(&output)).context(format!("{program} failed"))?;
        Ok(output)
    }

    fn generated(&self) -> Result<Vec<(String, PathBuf)>> {
        let through = |program: &str, flags: &str, file: &Path| {
            let mut command = self.path.command(program, flags.split(' '));
            process::ask(command.arg(format!("-mcpu={}", self.mcpu)).args(["-o", "-"]).arg(file))
                .context(format!("{program} failed"))
        };
        let kernel = |statements: usize| -> Result<PathBuf> {
            let source = self.save("kernel.cl", inputs::kernel(statements))?;
            let ir = through(
                "clang-22",
                "-O2 -w -S -emit-llvm -cl-no-stdinc -nogpulib --target=amdgcn-amd-amdhsa",
                &source,
            )?;
            self.save(&format!("kernel-{statements}.ll"), inputs::without_callable_copy(&ir))
        };
        let listing = |kernel: &Path, lines: usize| {
            let assembly = through("llc-22", "-mtriple=amdgcn-amd-amdhsa", kernel)?;
            self.save(&format!("listing-{lines}.s"), inputs::repeated(&assembly, lines))
        };
        let (small, large) = (kernel(30)?, kernel(370)?);
        let listings = (listing(&small, 2_000)?, listing(&large, 200_000)?);
        let object = self.converted("llvm-mc-22", "obj", &listings.1)?;
        let cases = [
            ("Module of 2,000 functions", self.save("module.ll", inputs::module(2000))?),
            ("Copies, scratch and atomics", self.save("lowering.ll", inputs::lowering_test())?),
            ("Large kernel", large),
            ("Small kernel", small),
            ("Large listing", listings.1),
            ("Small listing", listings.0),
            ("The large listing as a code object", object),
        ];
        Ok(cases.map(|(name, file)| (name.to_owned(), file)).into())
    }

    fn compare(&self, name: &str, file: &Path) -> Result<()> {
        let (verb, peer, flags): (_, _, &[_]) = match file.extension().and_then(|it| it.to_str()) {
            Some("ll") => ("compile", "llc", &["-O0", "-mtriple=amdgcn-amd-amdhsa", "-o=-"]),
            Some("s") => ("check", "llvm-mc", &["--filetype=null", "--triple=amdgcn-amd-amdhsa", "-o=-"]),
            Some("so") => return self.library(name, file),
            _ => ("check", "llvm-objdump", &["-d"]),
        };
        let theirs = self.job(self.path.command(&format!("{peer}-22"), flags.iter().copied()), file, &[0]);
        let mut jobs = [self.ours(verb, file), theirs];
        let ([ours, theirs], megabytes) = (self.milliseconds(&mut jobs)?, self.megabytes(&jobs[0])?);
        let (lines, ratio) = (lines_of(file), theirs / ours);
        println!(
            "| {name} | {lines} | {ours:.1} | {megabytes:.0} | `{peer} {}` | {theirs:.0} | {ratio:.1}x |",
            flags[0]
        );
        Ok(())
    }

    /// One run on all cores, for every processor that the library has. Its time is the wall clock's.
    fn library(&self, name: &str, file: &Path) -> Result<()> {
        let mut command = Command::new(root().join("target/release/wavefence"));
        command.args(["check", "--format=json"]).arg(file);
        let start = Instant::now();
        let megabytes = self.megabytes(&Job { command, statuses: &[] })?;
        println!("| {name} | | {} | {megabytes:.0} | | | |", start.elapsed().as_millis());
        Ok(())
    }

    /// The lines, the time and the memory are those of the larger input.
    fn growth(&self, shape: &Shape, filetype: Option<&str>) -> Result<()> {
        let input = |file: &str, size: usize| {
            let text = self.save(file, shape.text_for(&self.mcpu, size))?;
            filetype.map_or(Ok(text.clone()), |filetype| self.converted("llc-22", filetype, &text))
        };
        let files = [input("smaller", shape.size)?, input("larger", 10 * shape.size)?];
        let (name, lines) = (shape.name, lines_of(&files[1]));
        for command in shape.commands {
            let mut jobs = files.each_ref().map(|file| self.ours(command, file));
            let ([small, milliseconds], megabytes) =
                (self.milliseconds(&mut jobs)?, self.megabytes(&jobs[1])?);
            let (time, memory) = (milliseconds / small, megabytes / self.megabytes(&jobs[0])?);
            println!(
                "| {name} | `{command}` | {lines} | {milliseconds:.0} | {megabytes:.0} | {time:.1}x | {memory:.1}x |"
            );
        }
        Ok(())
    }

    fn litmus(&self) -> Result<()> {
        println!("\n| Litmus test | wavefence (ms) | Goal (ms) | Peak memory (MB) |");
        println!("|---|---|---|---|");
        for (name, file, goal) in [
            ("Message passing, two waves", "web/litmus/message-passing.ll", 100),
            ("IRIW, four waves", "xtask/src/bench/iriw.ll", 2000),
        ] {
            let mut jobs = [self.ours("litmus --format=json", &root().join(file))];
            let ([milliseconds], megabytes) = (self.milliseconds(&mut jobs)?, self.megabytes(&jobs[0])?);
            println!("| {name} | {milliseconds:.1} | {goal} | {megabytes:.0} |");
        }
        Ok(())
    }

    fn job(&self, mut command: Command, file: &Path, statuses: &'static [i32]) -> Job {
        command.arg(format!("--mcpu={}", self.mcpu)).arg(file).stdout(Stdio::null()).stderr(Stdio::null());
        Job { command, statuses }
    }

    /// A run that finds a missing wait has done its work.
    fn ours(&self, words: &str, file: &Path) -> Job {
        let mut command = Command::new(root().join("target/release/wavefence"));
        command
            .args(words.split(' ').map(|word| if word == "FILE" { file.as_os_str() } else { word.as_ref() }));
        self.job(command, file, &[0, 1])
    }

    /// The median of each job's user and system time. They take turns, since a machine's speed drifts.
    fn milliseconds<const N: usize>(&self, jobs: &mut [Job; N]) -> Result<[f64; N]> {
        let mut samples = [const { Vec::new() }; N];
        for _ in 0..self.runs {
            for (Job { command, statuses }, samples) in jobs.iter_mut().zip(&mut samples) {
                let done = command.spawn()?.wait4()?;
                let has_ended_well = done.status.code().is_some_and(|status| statuses.contains(&status));
                ensure!(has_ended_well, "{command:?} failed, and is not timed");
                samples.push(1e3 * (done.rusage.utime + done.rusage.stime).as_secs_f64());
            }
        }
        Ok(samples.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[times.len() / 2]
        }))
    }

    /// The peak resident size. A child inherits its parent's, so a small program must start it.
    fn megabytes(&self, Job { command, .. }: &Job) -> Result<f64> {
        let report = self.folder.join("memory");
        let mut time = self.path.command("time", ["--quiet", "--format=%M", "--output"]);
        time.arg(&report).arg(command.get_program()).args(command.get_args());
        time.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        Ok(fs::read_to_string(report)?.trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}
