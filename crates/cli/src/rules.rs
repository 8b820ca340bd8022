//! `wavefence rules`

use std::fmt::Write;

use anyhow::{Result, bail};
use wavefence_ide::reference::{RuleEntry, rule_entries};

use crate::layout::Page;
use crate::suggestion::did_you_mean;
use crate::{Status, print, print_json};

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A rule to explain, or words to look for in the names, kinds, levels and titles [default: list all]
    #[arg(value_name = "RULE")]
    words: Vec<String>,
    /// How to print them
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

const EXAMPLES: &str = "Examples:
  wavefence rules                  every rule, by the kind of its findings
  wavefence rules valu-sgpr-read   its reason, an example, the cure and the evidence
  wavefence rules mfma             those that have a word
  wavefence rules --format json";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(Arguments { words, format }: Arguments) -> Result<Status> {
    let (all, words) = (rule_entries(), words.join(" "));
    let named = all.iter().find(|entry| entry.name == words);
    let chosen: Vec<_> =
        named.map_or_else(|| all.iter().filter(|it| it.matches(&words)).collect(), |it| vec![it]);
    match (&chosen[..], format) {
        ([], _) => {
            let hint = did_you_mean(&words, all.iter().map(|entry| entry.name));
            bail!(
                "no rule is called `{words}`{}",
                hint.as_deref().unwrap_or("; `wavefence rules` lists them")
            )
        }
        (_, Format::Json) => {
            print_json(&serde_json::json!({"rules": chosen.into_iter().map(json).collect::<Vec<_>>()}))
        }
        ([only], Format::Text) => print(explain(only)),
        (_, Format::Text) => print(list(&chosen)),
    }?;
    Ok(Status::Fine)
}

fn list(entries: &[&RuleEntry]) -> String {
    let (mut page, width) = (Page::default(), entries.iter().map(|it| it.name.len()).max().unwrap_or(0));
    for of_kind in entries.chunk_by(|one, other| one.kind == other.kind) {
        page.heading(of_kind[0].kind.name());
        of_kind
            .iter()
            .for_each(|it| page.row(format_args!("{:width$}  {:8}", it.name, it.level.name()), it.title));
    }
    page.finish()
}

fn explain(entry: &RuleEntry) -> String {
    let mut page = Page::default();
    page.heading(format_args!("{}: {}", entry.name, entry.title));
    page.row("Why", &entry.why);
    page.row("Cure", entry.cure);
    page.row("Evidence", entry.evidence);
    page.row("Kind", entry.kind.name());
    page.row("Level", entry.level_meaning());
    let mut text = page.finish();
    if let Some((example, flags)) = entry.example.zip(entry.flags()) {
        let _ = writeln!(text, "\nAn example for `check {flags}`, with its cure as a diff");
        example.lines().for_each(|(mark, code)| _ = writeln!(text, "  {}{code}", mark.sign()));
    }
    text
}

fn json(entry: &RuleEntry) -> serde_json::Value {
    let RuleEntry { name, kind, level, title, why, cure, evidence, example } = entry;
    let example = example
        .map(|it| serde_json::json!({"flags": entry.flags(), "faulty": it.faulty(), "cured": it.cured()}));
    serde_json::json!({
        "name": name, "kind": kind, "level": level, "title": title, "why": why, "cure": cure, "evidence": evidence,
        "example": example,
    })
}
