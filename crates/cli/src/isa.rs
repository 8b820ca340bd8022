//! `wavefence isa`

mod text;

use anyhow::{Context, Error, Result, bail};
use serde::Serialize;
use wavefence_core::TargetOptions;
use wavefence_ide::reference::{
    Decoding, Filter, Instruction, Lookup, TargetEntry, architectures, hex_bytes, processor_with,
};

use crate::target::TargetFlags;
use crate::{Status, print, print_json};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("mcpu", |it| it.help("The processor, such as gfx942 or tonga [default: the newest that has the mnemonic]")))]
#[command(mut_arg("mtriple", |it| it.help("The triple [default: amdgcn-amd-amdhsa]")))]
#[command(mut_arg("amdgcn_skip_cache_invalidations", |it| it.hide(true)))]
pub struct Arguments {
    /// A mnemonic, a modifier, a counter, a line of assembly or machine code in hexadecimal [default: the whole target]
    #[arg(value_name = "MNEMONIC", conflicts_with_all = ["search", "diff"])]
    subject: Vec<String>,
    /// List the instructions with all these words in their names, descriptions or counters
    #[arg(long, value_name = "WORDS", requires = "mcpu", conflicts_with = "diff")]
    search: Option<String>,
    /// Show what changes from --mcpu to this processor
    #[arg(long, value_name = "PROCESSOR", requires = "mcpu")]
    diff: Option<String>,
    /// How to print it
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    target: TargetFlags,
}

const EXAMPLES: &str = "Examples:
  wavefence isa                                  every processor, with its products
  wavefence isa --mcpu gfx942                    its counters, registers, caches and capabilities
  wavefence isa ds_read_b32 --mcpu gfx1250       one instruction
  wavefence isa s_waitcnt 0xc07f --mcpu gfx900   one line
  wavefence isa sc1 --mcpu gfx942                one modifier
  wavefence isa D86C0010 01000002 --mcpu gfx942  decode machine code
  wavefence isa --mcpu gfx950 --search transposes
  wavefence isa --mcpu gfx942 --diff gfx1250";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// The YAML schema of rocRoller's architecture tables, for a whole target
    Rocroller,
}

#[derive(Serialize)]
struct Listing {
    target: TargetEntry,
    instructions: Vec<Instruction>,
}

#[derive(Serialize)]
struct Decoded {
    instructions: Vec<Decoding>,
}

#[derive(Serialize)]
struct Targets {
    targets: Vec<TargetEntry>,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let Arguments { subject, search, diff, format, target } = arguments;
    let mut options = TargetOptions::from(target);
    options.mcpu = options.mcpu.take().or_else(|| options.processor_of_triple());
    let subject = subject.join(" ");
    let subject = subject.trim();
    let is_whole_target = options.mcpu.is_some() && subject.is_empty() && search.is_none() && diff.is_none();
    if format == Format::Rocroller && !is_whole_target {
        bail!("rocRoller's schema holds one whole target: give --mcpu, and no mnemonic, --search or --diff");
    }
    if options.mcpu.is_none() {
        let Some(first) = subject.split_whitespace().next() else { return list_targets(format) };
        let unknown = || {
            format!(
                "no processor has an instruction `{first}`; a modifier, a counter or machine code needs --mcpu"
            )
        };
        options.mcpu = Some(processor_with(first).with_context(unknown)?);
    }
    let lookup = Lookup::new(&options)?;
    let listing = |instructions| Listing { target: lookup.target(), instructions };
    if let Some(other) = diff {
        let other = TargetOptions { mcpu: Some(other), mattr: String::new(), ..options };
        return show(format, lookup.difference(&Lookup::new(&other)?), text::difference);
    }
    if let Some(words) = search {
        let hits = lookup.search(&Filter { words, ..Filter::default() }, usize::MAX);
        return match format {
            Format::Text => show(format, hits, text::hits),
            _ => {
                let entries = hits.first.iter().map(|hit| lookup.instruction(&hit.name));
                json(&listing(entries.collect::<Result<_, _>>()?))
            }
        };
    }
    if let Some(bytes) = hex_bytes(subject) {
        return show(format, Decoded { instructions: lookup.decode(&bytes) }, |it| {
            text::decoded(&it.instructions)
        });
    }
    match (subject, format) {
        ("", Format::Text) => show(format, lookup.target(), text::target),
        ("", Format::Json) => json(&listing(lookup.instructions())),
        ("", Format::Rocroller) => done(lookup.rocroller()),
        _ => match lookup.instruction_with_layouts(subject) {
            Ok(entry) => {
                show(format, listing(vec![entry]), |it| text::instruction(&it.instructions[0], &it.target))
            }
            Err(_) => show(format, lookup.explain(subject).map_err(Error::msg)?, text::card),
        },
    }
}

fn list_targets(format: Format) -> Result<Status> {
    let entry = |(name, _): (&str, _)| {
        Lookup::new(&TargetOptions { mcpu: Some(name.into()), ..TargetOptions::default() })
            .map(|it| it.target())
    };
    let processors = architectures().into_iter().flat_map(|group| group.processors);
    let targets = processors.map(entry).collect::<Result<_, _>>()?;
    show(format, Targets { targets }, |all| text::targets(&all.targets))
}

fn show<T: Serialize>(format: Format, value: T, as_text: impl Fn(&T) -> String) -> Result<Status> {
    if format == Format::Text { done(as_text(&value)) } else { json(&value) }
}

fn json(value: &impl Serialize) -> Result<Status> {
    print_json(value)?;
    Ok(Status::Fine)
}

fn done(text: String) -> Result<Status> {
    print(text)?;
    Ok(Status::Fine)
}
