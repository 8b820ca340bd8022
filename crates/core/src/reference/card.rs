//! The card that the page shows for a word or a line of assembly.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use wavefence_isa::{Counter, Opcode, Processor, Suffix, Target};

use super::choices::nearest_target;
use crate::TargetOptions;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    pub title: String,
    /// The card in one line.
    pub summary: String,
    pub rows: Vec<CardRow>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CardRow {
    pub label: String,
    pub text: String,
}

/// The card of `word`, which stands in `line`; without a word, that of the line's instruction.
pub fn describe(line: &str, word: Option<&str>, target: Option<&TargetOptions>) -> Option<Card> {
    let opcode = match word {
        Some(word) => opcode_named(word)?,
        None => words(line).find_map(|(_, word)| opcode_named(word))?,
    };
    let mut card = Card { title: opcode.name().into(), summary: String::new(), rows: Vec::new() };
    if let Some(target) = target.and_then(nearest_target) {
        card.summary = counters_of(opcode, &target);
        card.add("Counters", card.summary.clone());
    }
    card.add("Targets", processor_runs(opcode));
    Some(card)
}

impl Card {
    fn add(&mut self, label: &str, text: String) {
        if !text.is_empty() {
            self.rows.push(CardRow { label: label.into(), text });
        }
    }
}

fn opcode_named(word: &str) -> Option<Opcode> {
    Opcode::named(Suffix::split(&word.to_ascii_lowercase()).0)
}

fn counters_of(opcode: Opcode, target: &Target) -> String {
    let processor = target.processor;
    if opcode.on(target).is_none() {
        let spelling = opcode.counterpart(target).map(|other| format!(", which calls it {other}"));
        return format!("not on {processor}{}", spelling.unwrap_or_default());
    }
    let names: Vec<_> = opcode.counters(target).iter().map(Counter::name).collect();
    let counters = if names.is_empty() { "no counter".into() } else { names.join(" and ") };
    format!("raises {counters} on {processor}")
}

/// The processors that have it, with neighbours joined: "gfx600–gfx950, gfx1250".
fn processor_runs(opcode: Opcode) -> String {
    let real: Vec<_> = Processor::all().filter(|processor| !processor.is_generic()).collect();
    let has = |processor: &Processor| opcode.processors().any(|other| other == *processor);
    let runs = real.split(|processor| !has(processor)).filter_map(|run| match run {
        [] => None,
        [only] => Some(only.to_string()),
        [first, .., last] => Some(format!("{first}\u{2013}{last}")),
    });
    runs.collect::<Vec<_>>().join(", ")
}

/// The words of a line before its comment, each with its offset. `th:TH_LOAD_NT` is one word.
fn words(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let code = line.split(';').next().unwrap_or_default().split("//").next().unwrap_or_default();
    let words = code.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
    words.map(|word| (word.as_ptr().addr() - line.as_ptr().addr(), word))
}

/// The bytes of an instruction's line that hold its cache bits, scope and hint.
pub fn cache_bits(line: &str) -> Option<Range<usize>> {
    const BITS: [&str; 10] = ["glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "nv", "th", "scope"];
    let is_bit = |word: &str| BITS.contains(&word.split(':').next().unwrap_or_default());
    let bits = words(line).filter(|(_, word)| is_bit(word)).map(|(at, word)| at..at + word.len());
    bits.reduce(|first, last| first.start..last.end)
}
