//! `wavefence ordering`

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use wavefence_core::TargetOptions;
use wavefence_core::ordering::{Synchronization, synchronizations};
use wavefence_ide::porting::{Ported, port};

use crate::assembly::{Assembly, AssemblyFlags};
use crate::{Status, print, print_json};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Also print each sequence as this processor spells it
    #[arg(long, value_name = "MCPU")]
    port_to: Option<String>,
    /// How to print the sequences
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Assembly or machine code, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    flags: AssemblyFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence ordering streamk.s --mcpu gfx942
  wavefence ordering streamk.s --mcpu gfx942 --port-to gfx1250
  wavefence ordering libsparse.so --mcpu gfx90a --kernel csrsv --format json";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    file: &'a str,
    sequences: &'a [Entry<'a>],
    target: &'a Option<TargetOptions>,
    summary: &'a str,
}

#[derive(serde::Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    sequence: &'a Synchronization,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ported: Vec<Ported>,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let mut assembly = Assembly::read(&arguments.file, &arguments.flags)?;
    let (report, sequences) = assembly.ask(|input| synchronizations(input))?;
    assembly.texts().print_diagnostics(&report.diagnostics);
    let other = arguments.port_to.map(|mcpu| TargetOptions { mcpu: Some(mcpu), ..TargetOptions::default() });
    // A library has few orderings, and each many times.
    let (mut known, mut entries) = (BTreeMap::new(), Vec::new());
    for sequence in &sequences {
        let key: Vec<_> = sequence.scopes.iter().map(|it| &it.ir).collect();
        let ported = known
            .entry(key)
            .or_insert_with(|| other.as_ref().map_or(Ok(Vec::new()), |it| port(sequence, it)));
        entries.push(Entry { sequence, ported: ported.clone().map_err(|why| anyhow!("--port-to: {why}"))? });
    }
    let (file, summary) = (&assembly.input.name, &report.summary);
    match arguments.format {
        Format::Json => print_json(&Json { file, sequences: &entries, target: &report.target, summary })?,
        Format::Text => {
            let mcpu = other.and_then(|it| it.mcpu).unwrap_or_default();
            entries
                .iter()
                .try_for_each(|entry| Ok::<_, anyhow::Error>(print(in_words(entry, file, &mcpu)?)?))?;
            print(format!("{summary}\n"))?;
        }
    }
    Ok(Status::of(&report, |_| false))
}

fn in_words(Entry { sequence, ported }: &Entry, file: &str, mcpu: &str) -> Result<String> {
    let Synchronization { at, message, .. } = sequence;
    let mut text = format!("{}:{}: {message}\n", at.file.as_deref().unwrap_or(file), at.line);
    for Ported { scopes, steps } in ported {
        writeln!(text, "  on {mcpu}, at {} scope:", scopes.join(" or "))?;
        steps.iter().try_for_each(|step| writeln!(text, "    {}", step.text))?;
    }
    Ok(text)
}
