//! `wavefence check`

mod baseline;
mod causes;
mod files;
mod identity;
mod sarif;
mod tally;
mod unit;

use std::collections::HashSet;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::thread::available_parallelism;

use anyhow::{Context as _, Result, ensure};
use wavefence_core::TargetOptions;
use wavefence_object::Absence;

use self::baseline::Baseline;
use self::files::{Candidate, Skip};
use self::tally::Tally;
use self::unit::{Checked, Context};
use crate::assembly::{Assembly, AssemblyFlags, WorkgroupFlags};
use crate::binary::{BinaryFile, Unit};
use crate::config::{self, Config, ConfigFlags, Settings};
use crate::input::Contents;
use crate::policy::Policy;
use crate::{Status, ordered, paths};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Assembly, machine code or LLVM IR, folders of them, or - for standard input [default: what wavefence.toml names]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to print the findings. JSON is one line for each text, and for each kernel of a binary
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// How to order the findings of text output [default: by file for one text, and else by cause]
    #[arg(long, value_enum, value_name = "WHAT")]
    group_by: Option<Grouping>,
    /// Also write the findings to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    sarif_file: Option<PathBuf>,
    /// List every file: its summary, the causes that it has, or why it is skipped
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    policy: Policy,
    /// Accept the findings in this file, and report only new ones
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write the present findings to the baseline [default: wavefence-baseline.json]
    #[arg(long)]
    update_baseline: bool,
    /// Report what the baseline of wavefence.toml accepts too
    #[arg(long, conflicts_with_all = ["baseline", "update_baseline"])]
    no_baseline: bool,
    #[command(flatten)]
    config: ConfigFlags,
    /// How many threads check at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    workgroup: WorkgroupFlags,
    #[command(flatten)]
    assembly: AssemblyFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence check gemm.s --mcpu gfx942
  wavefence check gemm.s --hints                       needless waits too
  wavefence check kernels --deny possible,gap          a folder, strictly
  wavefence check conv.s -I include --defsym batch=4   one build of a macro library
  wavefence check gemm.hsaco --allow soft-clause       a code object, but for one rule
  wavefence check libblas.so --mcpu gfx942 --kernel gemv   part of a library
  wavefence check kernels --baseline known.json --update-baseline   accept today's findings
  wavefence check kernels --baseline known.json --format sarif      the new ones, for code scanning";

/// More would only take memory.
const MOST_JOBS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// For GitHub's code scanning
    Sarif,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Grouping {
    /// One item for each cause, with its count and its files
    Cause,
    /// Each finding in full, in the order of the code
    File,
}

/// What every file of a run shares.
struct Run<'a> {
    arguments: &'a Arguments,
    config: Config,
    command_line: Settings,
    baseline: Option<Baseline>,
    /// Present where SARIF is wanted.
    sarif_root: Option<PathBuf>,
    candidates: Vec<Result<Candidate>>,
    has_many_files: bool,
    memo: wavefence_core::Memo,
    /// The files that others include. Finding them reads every text again, so it waits until one is not understood.
    included: OnceLock<HashSet<PathBuf>>,
}

/// What checking a file gives, in order.
enum Event {
    Checked(Box<Checked>),
    Failed(anyhow::Error),
    Skipped(Skip),
    Done,
}

/// A file that cannot be read does not keep the others from being checked. The worst status counts.
pub fn run(arguments: Arguments) -> Result<Status> {
    let run = Run::new(&arguments)?;
    let jobs = arguments.jobs.map(|jobs| jobs.get().min(MOST_JOBS));
    if let Some(jobs) = jobs {
        rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global()?;
    }
    let cores = || if run.has_many_files { available_parallelism().map_or(1, NonZeroUsize::get) } else { 1 };
    let work = |candidate: &Result<Candidate>, emit: &mut dyn FnMut(Event)| {
        match candidate.as_ref().map(|candidate| run.check_file(candidate, emit)) {
            Ok(Ok(None)) => {}
            Ok(Ok(Some(skip))) => emit(Event::Skipped(skip)),
            Ok(Err(error)) => emit(Event::Failed(error)),
            Err(error) => emit(Event::Failed(anyhow::anyhow!("{error}"))),
        }
        emit(Event::Done);
    };
    let mut tally = Tally::new(&run, run.candidates.len());
    let visit = |candidate: &Result<Candidate>, event| tally.take(candidate.as_ref().ok(), event);
    ordered::for_each(&run.candidates, jobs.unwrap_or_else(cores), work, visit);
    tally.finish()
}

impl Run<'_> {
    fn new(arguments: &Arguments) -> Result<Run<'_>> {
        let config = arguments.config.read(&arguments.paths)?;
        let paths = match (&arguments.paths[..], &config.paths[..]) {
            ([], []) => {
                let missing =
                    || format!("give the files or folders to check, or put a {} here", config::FILE_NAME);
                vec![paths::shown(config.folder().with_context(missing)?)]
            }
            ([], paths) | (paths, _) => paths.to_vec(),
        };
        let named =
            arguments.baseline.as_ref().or(config.baseline.as_ref()).filter(|_| !arguments.no_baseline);
        let usual = || paths::shown(&config.folder().unwrap_or(Path::new(".")).join(baseline::FILE_NAME));
        let baseline = named.cloned().or_else(|| arguments.update_baseline.then(usual));
        let Arguments { assembly, workgroup, policy, .. } = arguments;
        let has_many_files = paths.len() > 1 || paths[0].is_dir();
        if has_many_files {
            // A slip in the flags would be told of for each file.
            TargetOptions { mattr: String::new(), ..assembly.target() }.validate()?;
        }
        Ok(Run {
            arguments,
            memo: Default::default(),
            command_line: Settings {
                assembly: assembly.clone(),
                workgroup: *workgroup,
                policy: policy.clone(),
            },
            baseline: baseline.map(|path| Baseline::read(&path, arguments.update_baseline)).transpose()?,
            sarif_root: (arguments.format == Format::Sarif || arguments.sarif_file.is_some())
                .then(sarif::root),
            candidates: files::find(&paths, &config),
            has_many_files,
            included: OnceLock::new(),
            config,
        })
    }

    fn groups_by_cause(&self, is_binary: bool) -> bool {
        self.arguments.group_by.map_or(self.has_many_files || is_binary, |it| it == Grouping::Cause)
    }

    /// Gives why the file is skipped, if it is.
    fn check_file(&self, candidate: &Candidate, emit: &mut dyn FnMut(Event)) -> Result<Option<Skip>> {
        let &Candidate { ref path, is_named, skip: None } = candidate else { return Ok(candidate.skip) };
        let settings = &self.config.settings(path, &self.command_line);
        let name_in_baseline = self.baseline.as_ref().map(|it| it.name_of(path)).unwrap_or_default();
        let context = Context { run: self, settings, name_in_baseline, is_named };
        match Contents::read(path)? {
            Contents::Text(_, source) if !is_named && files::is_foreign(path, &source) => {
                Ok(Some(Skip::Foreign))
            }
            Contents::Text(..) if !is_named && settings.assembly.kernel.is_some() => {
                Ok(Some(Skip::NotChosen))
            }
            Contents::Text(input, source) => {
                settings.assembly.ensure_no_kernel(&input)?;
                let checked =
                    context.check(Assembly::of_text(path, input, source, &settings.assembly), None)?;
                // A part of a kernel, or a library of macros, is checked in the files that include it.
                if !is_named && checked.status == Status::NotUnderstood && self.is_included(path) {
                    return Ok(Some(Skip::Included));
                }
                emit(Event::Checked(Box::new(checked)));
                Ok(None)
            }
            Contents::Binary(binary) => {
                check_binary(&binary, &context, emit).map(|()| None).or_else(|error| {
                    match error
                        .downcast_ref()
                        .and_then(wavefence_object::Error::absence)
                        .filter(|_| !is_named)
                    {
                        Some(Absence::Code) => Ok(Some(Skip::Foreign)),
                        Some(Absence::Choice) => Ok(Some(Skip::NotChosen)),
                        None => Err(error),
                    }
                })
            }
        }
    }

    fn is_included(&self, path: &Path) -> bool {
        let folders =
            |path: &Path| self.config.settings(path, &self.command_line).assembly.include_folders(path);
        let included =
            self.included.get_or_init(|| files::included(self.candidates.iter().flatten(), folders));
        fs::canonicalize(path).is_ok_and(|real| included.contains(&real))
    }
}

fn check_binary(binary: &BinaryFile, context: &Context, emit: &mut dyn FnMut(Event)) -> Result<()> {
    let (mut has_code, work) = (false, |Unit { assembly, name }: Unit| context.check(assembly, Some(name)));
    binary.each_unit(&context.settings.assembly, work, |checked| {
        has_code = true;
        emit(checked.and_then(|it| it).map_or_else(Event::Failed, |it| Event::Checked(Box::new(it))));
        Ok(())
    })?;
    ensure!(has_code, "{}: the file has no code to check", binary.name);
    Ok(())
}
