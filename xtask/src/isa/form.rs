//! A row of the table before it is numbered. Its strings are names in `wavefence-isa`.

use std::collections::BTreeSet;

/// Sorts as the assembler tries forms: the shortest first, and DPP and SDWA last.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    pub name: String,
    pub is_extended: bool,
    pub traits: Traits,
    pub slots: Vec<Slot>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Traits {
    pub size: u8,
    pub encoding: &'static str,
    pub suffix: &'static str,
    pub classes: BTreeSet<&'static str>,
    pub flow: &'static str,
    pub event: Option<&'static str>,
    pub reads: BTreeSet<&'static str>,
    pub writes: BTreeSet<&'static str>,
    pub bytes: u8,
    pub passes: u8,
    pub address: BTreeSet<&'static str>,
    /// Modifiers, as the assembler spells them.
    pub allowed: BTreeSet<String>,
    pub required: BTreeSet<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub role: &'static str,
    pub access: &'static str,
    pub width: u8,
    pub bank: Option<&'static str>,
    pub number: &'static str,
    pub syntax: &'static str,
    pub takes: BTreeSet<&'static str>,
}

impl Form {
    pub fn is(&self, class: &str) -> bool {
        self.traits.classes.contains(class)
    }

    /// Whether its name fits one of these patterns, which are separated by spaces. `*` is any text.
    pub fn matches(&self, patterns: &str) -> bool {
        matches(&self.name, patterns)
    }
}

impl Slot {
    pub fn taking(kinds: &[&'static str]) -> Slot {
        let takes = kinds.iter().copied().collect();
        Slot {
            role: "Source",
            access: "Read",
            width: 0,
            bank: None,
            number: "B32",
            syntax: "Constant",
            takes,
        }
    }

    pub fn is_vector(&self) -> bool {
        ["VGPR", "HALF", "AGPR"].iter().any(|kind| self.takes.contains(kind))
    }
}

pub fn matches(name: &str, patterns: &str) -> bool {
    patterns.split_whitespace().any(|pattern| fits(name, pattern))
}

fn fits(name: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return name == pattern };
    name.strip_prefix(start).is_some_and(|name| (0..=name.len()).any(|skipped| fits(&name[skipped..], rest)))
}
