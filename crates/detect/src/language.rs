//! IR or assembly, by a vote of the first lines that can be only one of them.

use serde::{Deserialize, Serialize};
use wavefence_text::is_blank;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    Ir,
    Assembly,
}

/// The lead at which the vote is over.
const MARGIN: i32 = 8;

/// A text that shows neither, such as an empty one, is assembly.
pub fn language(text: &str) -> Language {
    let mut for_ir = 0;
    for line in text.lines().flat_map(|line| line.split('\r')) {
        for_ir += vote(line.trim_start_matches(is_blank));
        if for_ir.abs() >= MARGIN {
            break;
        }
    }
    if for_ir > 0 { Language::Ir } else { Language::Assembly }
}

/// Positive for IR.
fn vote(line: &str) -> i32 {
    if let Some(comment) = line.strip_prefix(';') {
        return comment.trim_start_matches(is_blank).starts_with("ModuleID").into();
    }
    if line.starts_with("//") || line.starts_with('#') {
        return 0;
    }
    let mut words =
        line.split(is_blank).filter(|word| !word.is_empty()).skip_while(|word| word.ends_with(':'));
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    match first {
        _ if first.starts_with(['%', '@', '!']) => i32::from(line.contains('=')) * 2,
        // An assembler's symbol may have any name.
        _ if second.starts_with('=') => (first == "source_filename").into(),
        "define" | "declare" | "attributes" => 4,
        "target" => i32::from(second.starts_with("triple") || second.starts_with("datalayout")) * 4,
        "store" | "load" | "fence" | "atomicrmw" | "cmpxchg" | "call" | "tail" | "ret" | "br" => 1,
        _ if first.starts_with('.') && first[1..].starts_with(char::is_alphabetic) => -1,
        _ => -i32::from(first.contains('_') && first.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')),
    }
}
