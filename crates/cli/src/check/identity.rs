//! What a finding is, apart from where it is: its cause, and what tells it from others of that cause.

use std::fmt;
use std::hash::Hasher;

use fnv::FnvHasher;
use serde::{Deserialize, Serialize};
use wavefence_core::{Finding, Location};

use crate::render::Texts;

/// How many instructions on each side of a finding are its surroundings.
const NEIGHBOURS: usize = 4;
/// How far they are looked for.
const MOST_SEARCHED_BYTES: usize = 4096;

/// What stays the same of a finding when its code is moved, or is built again with other registers.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Identity {
    /// Empty outside any function.
    pub kernel: String,
    pub rule: String,
    pub kind: String,
    pub instruction: String,
    /// The mnemonic of the producer, or nothing.
    pub after: String,
}

/// Which finding of an identity it is, as two hashes. Either survives most edits that change the other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Site {
    pub operands: u16,
    pub surroundings: u16,
    /// How many expansions of its macro have the fault.
    pub expansions: u32,
}

impl Identity {
    /// `kernel` is the unit's, in a binary.
    pub fn of(finding: &Finding, kernel: Option<&str>) -> Identity {
        let kernel = kernel.or(finding.kernel.as_deref()).unwrap_or_default();
        // A function with no symbol is called after its address.
        let is_nameless =
            kernel.strip_prefix("function_").is_some_and(|it| u64::from_str_radix(it, 16).is_ok());
        Identity {
            kernel: if is_nameless { String::new() } else { kernel.to_owned() },
            rule: finding.rule.clone().unwrap_or_default(),
            kind: finding.kind.name().to_owned(),
            instruction: finding.mnemonic.clone().unwrap_or_else(|| "data".to_owned()),
            after: finding.producer_mnemonic.clone().unwrap_or_default(),
        }
    }

    /// What the findings of one mistake in a generator share, as in "result-read: v_mfma after ds_read".
    pub fn cause(&self) -> String {
        let family = |mnemonic: &str| mnemonic.splitn(3, '_').take(2).collect::<Vec<_>>().join("_");
        let after = if self.after.is_empty() { "" } else { " after " };
        format!("{}: {}{after}{}", self.rule, family(&self.instruction), family(&self.after))
    }
}

fn producer(finding: &Finding) -> Option<&Location> {
    finding.producer_line.and(finding.related.first()).map(|label| &label.at)
}

/// A mnemonic, a macro's name or an opcode of IR.
fn first_word(statement: &str) -> &str {
    let mut words = statement.split_whitespace();
    words.find(|word| !word.starts_with('%') && *word != "=").unwrap_or_default()
}

impl Site {
    pub fn of(finding: &Finding, texts: &Texts) -> Site {
        let (at, (_, text)) = (&finding.at, texts.file(&finding.at));
        let (start, end) = (at.start as usize, at.end as usize);
        let before = &text[text.floor_char_boundary(start.saturating_sub(MOST_SEARCHED_BYTES))..start];
        let after = &text[end..text.floor_char_boundary(end + MOST_SEARCHED_BYTES)];
        let is_instruction = |word: &&str| word.starts_with(char::is_alphabetic) && !word.ends_with(':');
        let before = before.rsplit('\n').skip(1).map(first_word).filter(is_instruction).take(NEIGHBOURS);
        let after = after.split('\n').skip(1).map(first_word).filter(is_instruction).take(NEIGHBOURS);
        let statements = [Some(at), producer(finding)].into_iter().flatten().map(|at| texts.at(at));
        let fold = |hash: u64| (hash ^ hash >> 16 ^ hash >> 32 ^ hash >> 48) as u16;
        Site {
            operands: fold(hash(statements.flat_map(str::split_whitespace))),
            surroundings: fold(hash(before.chain(after))),
            expansions: finding.other_expansions + 1,
        }
    }
}

/// The same on every system and in every release.
pub fn hash<'w>(words: impl IntoIterator<Item = &'w str>) -> u64 {
    let mut hasher = FnvHasher::default();
    words.into_iter().flat_map(|word| [word, " "]).for_each(|part| hasher.write(part.as_bytes()));
    hasher.finish()
}

/// "9c2e41d7", or "9c2e41d7*12" for twelve expansions.
impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}{:04x}", self.operands, self.surroundings)?;
        if self.expansions > 1 { write!(f, "*{}", self.expansions) } else { Ok(()) }
    }
}

impl From<Site> for String {
    fn from(site: Site) -> String {
        site.to_string()
    }
}

impl TryFrom<String> for Site {
    type Error = String;

    fn try_from(text: String) -> Result<Site, String> {
        let (hashes, expansions) = text.split_once('*').unwrap_or((&text, "1"));
        match (u32::from_str_radix(hashes, 16), expansions.parse()) {
            (Ok(hashes), Ok(expansions)) => {
                Ok(Site { operands: (hashes >> 16) as u16, surroundings: hashes as u16, expansions })
            }
            _ => Err(format!("`{text}` is no site")),
        }
    }
}
