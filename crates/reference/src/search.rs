//! Finds a target's instructions by name, by what they do and by how they are waited for.

use serde::{Deserialize, Serialize};
use wavefence_isa::{Suffix, Target};

use crate::completion::counter_names;
use crate::names::own_opcodes;
use crate::{Unit, describe};

/// Every instruction of one target, ready to be searched.
pub struct Catalog {
    pub target: Target,
    /// Each with its description, unit and counters in lower case.
    rows: Vec<(Hit, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    /// Words that must all be in an instruction's names, description, unit or counters.
    pub words: String,
    pub unit: Option<Unit>,
    pub counter: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hit {
    pub name: String,
    pub aliases: Vec<String>,
    pub description: String,
    pub unit: Unit,
    pub counters: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hits {
    pub first: Vec<Hit>,
    pub total: usize,
}

impl Catalog {
    pub fn new(target: &Target) -> Catalog {
        let row = |(opcode, aliases): (_, Vec<&str>)| {
            let hit = Hit {
                description: describe(opcode, target),
                name: opcode.name().into(),
                aliases: aliases.into_iter().map(String::from).collect(),
                unit: Unit::of(opcode, target),
                counters: counter_names(opcode, target),
            };
            let words = [hit.description.as_str(), hit.unit.label(), &hit.counters.join(" ")].join(" ");
            (hit, words.to_ascii_lowercase())
        };
        Catalog { target: *target, rows: own_opcodes(target).into_iter().map(row).collect() }
    }

    /// Whole names come first, then their beginnings, then other parts of them, then descriptions.
    pub fn search(&self, filter: &Filter, limit: usize) -> Hits {
        let words = filter.words.to_ascii_lowercase();
        let words: Vec<_> = words.split_whitespace().map(without_suffix).collect();
        let passes = |hit: &Hit| {
            filter.unit.is_none_or(|unit| unit == hit.unit)
                && filter.counter.as_ref().is_none_or(|counter| hit.counters.contains(counter))
        };
        let mut found: Vec<(u32, &Hit)> = (self.rows.iter().filter(|(hit, _)| passes(hit)))
            .filter_map(|(hit, text)| {
                Some((words.iter().map(|word| rank(word, hit, text)).sum::<Option<_>>()?, hit))
            })
            .collect();
        found.sort_by_key(|&(rank, _)| rank);
        Hits { total: found.len(), first: found.iter().take(limit).map(|&(_, hit)| hit.clone()).collect() }
    }
}

fn without_suffix(word: &str) -> &str {
    Some(Suffix::split(word).0).filter(|name| !name.is_empty()).unwrap_or(word)
}

/// Lower is better.
fn rank(word: &str, hit: &Hit, text: &str) -> Option<u32> {
    let in_name = |name: &String| match name.find(word)? {
        0 if name.len() == word.len() => Some(0),
        0 => Some(2),
        _ => Some(4),
    };
    let in_aliases = hit.aliases.iter().filter_map(in_name).map(|rank| rank + 1);
    in_aliases.chain(in_name(&hit.name)).min().or_else(|| text.contains(word).then_some(8))
}
