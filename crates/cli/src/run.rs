//! `wavefence run`

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use wavefence_core::{Argument, FaultKind, Launch, Outcome};

use crate::assembly::{Assembly, AssemblyFlags};
use crate::input::Contents;
use crate::{Status, output};

const MOST_BUFFER_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("kernel", |arg| arg.help("The kernel to run [default: the only one]")))]
pub struct Arguments {
    /// How many workgroups to launch
    #[arg(long, value_name = "X[,Y[,Z]]", default_value = "1", value_parser = extent)]
    groups: [u32; 3],
    /// The work-items of each workgroup
    #[arg(long, value_name = "X[,Y[,Z]]", default_value = "1", value_parser = extent)]
    group_size: [u32; 3],
    /// The kernel's next argument: a buffer (in:PATH, or inout:PATH, which is written back), a number
    /// (u32:N, and so on for u8 to u64, i8 to i64, f32 and f64), the bytes of a value (hex:0a0b), or a
    /// pointer to LDS (lds:BYTES)
    #[arg(long = "arg", value_name = "KIND:VALUE")]
    arguments: Vec<String>,
    /// The bytes of LDS that follow the kernel's own
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_lds: u32,
    /// The instructions that a workgroup may run before it is taken to be in an endless loop
    #[arg(long, value_name = "N", default_value_t = Launch::DEFAULT_STEP_LIMIT)]
    step_limit: u64,
    /// Assembly, machine code or LLVM IR, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    text: AssemblyFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence run empty.s --mcpu gfx942   one work-item
  wavefence run scale.ll --mcpu gfx942 --group-size 64 --arg inout:data.bin --arg f32:2.5
  wavefence run sum.s --kernel sum --groups 8 --group-size 256 --arg in:a.bin --arg inout:out.bin";

pub fn run(arguments: Arguments) -> Result<Status> {
    let Arguments { groups, group_size, arguments: written, dynamic_lds, step_limit, file, text } = arguments;
    let (mut text, kernel) = match Contents::read(&file)? {
        Contents::Text(input, source) => (Assembly::of_text(&file, input, source, &text), text.kernel),
        Contents::Binary(binary) => binary.kernel(&text).map(|(listing, kernel)| (listing, Some(kernel)))?,
    };
    let outputs = outputs(&written);
    let parsed = written.iter().enumerate().map(|(index, text)| {
        match outputs.iter().find(|it| it.argument == index && it.buffer != index) {
            Some(output) => Ok(Argument::SameBuffer(output.buffer)),
            None => argument(text).with_context(|| format!("--arg {text}")),
        }
    });
    let arguments = parsed.collect::<Result<_>>()?;
    let mut launch = Launch { kernel, groups, group_size, arguments, dynamic_lds, step_limit };
    let (report, outcome) = text.ask(|request| wavefence_core::run(request, &mut launch))?;
    text.texts().print_diagnostics(&report.diagnostics);
    match outcome {
        Outcome::Finished(_) => {}
        Outcome::Stopped(FaultKind::Race) => return Ok(Status::Missing),
        Outcome::Stopped(_) | Outcome::NotRun => return Ok(Status::NotUnderstood),
    }
    let files = outputs.iter().filter_map(|output| match &launch.arguments[output.buffer] {
        Argument::Buffer(bytes) => Some((output.path, &bytes[..])),
        _ => None,
    });
    output::replace(&files.collect::<Vec<_>>())?;
    Ok(Status::Fine)
}

/// An `inout` argument.
struct Output<'a> {
    path: &'a Path,
    argument: usize,
    /// The first such argument that names the same file, by whatever path. They have one buffer.
    buffer: usize,
}

fn outputs(arguments: &[String]) -> Vec<Output<'_>> {
    let mut outputs = Vec::<Output>::new();
    for (argument, text) in arguments.iter().enumerate() {
        let Some(path) = text.strip_prefix("inout:").map(Path::new) else { continue };
        // Comparing opens both, and a pipe is to be opened once.
        let is_same = |it: &&Output| {
            it.path.is_file() && path.is_file() && same_file::is_same_file(it.path, path).unwrap_or(false)
        };
        let buffer = outputs.iter().find(is_same).map_or(argument, |it| it.buffer);
        outputs.push(Output { path, argument, buffer });
    }
    outputs
}

fn extent(text: &str) -> Result<[u32; 3]> {
    let mut extent = [1; 3];
    ensure!(text.split(',').count() <= extent.len(), "a launch has at most three dimensions");
    for (size, part) in extent.iter_mut().zip(text.split(',')) {
        *size = part.trim().parse()?;
    }
    Ok(extent)
}

fn argument(text: &str) -> Result<Argument> {
    let (kind, value) =
        text.split_once(':').context("an argument is KIND:VALUE, such as inout:out.bin or u32:5")?;
    Ok(match kind {
        "in" | "inout" => Argument::Buffer(buffer(Path::new(value))?),
        "lds" => Argument::Lds(value.parse()?),
        "f32" => Argument::Value(value.parse::<f32>()?.to_le_bytes().into()),
        "f64" => Argument::Value(value.parse::<f64>()?.to_le_bytes().into()),
        "u8" | "u16" | "u32" | "u64" | "i8" | "i16" | "i32" | "i64" => Argument::Value(integer(kind, value)?),
        "hex" => {
            let is_whole =
                !value.is_empty() && value.len() % 2 == 0 && value.bytes().all(|it| it.is_ascii_hexdigit());
            ensure!(is_whole, "each byte is two hexadecimal digits");
            let bytes = (0..value.len()).step_by(2).map(|at| u8::from_str_radix(&value[at..at + 2], 16));
            Argument::Value(bytes.collect::<Result<_, _>>()?)
        }
        _ => bail!("`{kind}` is none of in, inout, u8 to u64, i8 to i64, f32, f64, hex and lds"),
    })
}

fn integer(kind: &str, text: &str) -> Result<Vec<u8>> {
    let bits: usize = kind[1..].parse()?;
    let value =
        text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16))?;
    let lowest = if kind.starts_with('i') { -1 << (bits - 1) } else { 0 };
    let fits = (lowest..lowest + (1 << bits)).contains(&value);
    fits.then(|| value.to_le_bytes()[..bits / 8].into())
        .ok_or_else(|| anyhow!("{text} does not fit in {kind}"))
}

fn buffer(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| {
        let fits = file.metadata()?.len() <= MOST_BUFFER_BYTES;
        Ok(fits && file.take(MOST_BUFFER_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MOST_BUFFER_BYTES)
    });
    let fits = read.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(fits, "the file is past the limit of {} MiB for a buffer", MOST_BUFFER_BYTES >> 20);
    Ok(bytes)
}
