//! The waits, cache operations and cache bits of a text, each of which a comment can switch off.

use std::iter::repeat;

use serde::{Deserialize, Serialize};
use wavefence_text::Edit;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    pub line: u32,
    /// The instruction or the bit.
    pub label: String,
    pub is_on: bool,
    /// Turns it the other way.
    pub edit: Edit,
}

fn is_instruction(text: &str) -> bool {
    let name = text.split_whitespace().next().unwrap_or_default();
    let maintains =
        |unit| name.strip_prefix(unit).is_some_and(|it| it.contains("inv") || it.starts_with("wb"));
    let waits = name.starts_with("s_wait") && !name.ends_with("_alu") && !name.ends_with("_depctr");
    waits || ["buffer_", "global_", "s_dcache_", "s_gl1_"].into_iter().any(maintains)
}

/// In the order of the text.
pub fn switches(text: &str) -> Vec<Switch> {
    let mut found = Vec::new();
    for (whole, line) in text.split('\n').zip(1..).flat_map(|(it, line)| it.split('\r').zip(repeat(line))) {
        let mut add = |written: &str, label: &str| {
            let (start, is_on) = ((written.as_ptr().addr() - text.as_ptr().addr()) as u32, written == label);
            let text = if is_on { format!("/*{label}*/") } else { label.into() };
            let edit = Edit { start, end: start + written.len() as u32, text };
            found.push(Switch { line, label: label.into(), is_on, edit });
        };
        let code = whole.split(';').next().and_then(|it| it.split("//").next()).unwrap_or_default().trim();
        if is_instruction(uncommented(code)) && !uncommented(code).contains("/*") {
            add(code, uncommented(code));
            continue;
        }
        // On an atomic these two ask for the old value, and say nothing of caches.
        let is_bit = |word: &str| match word {
            "glc" | "sc0" => !code.contains("atomic"),
            _ => matches!(word, "dlc" | "sc1") || word.starts_with("scope:"),
        };
        code.split_whitespace().filter(|it| is_bit(uncommented(it))).for_each(|it| add(it, uncommented(it)));
    }
    found
}

fn uncommented(text: &str) -> &str {
    text.strip_prefix("/*").and_then(|it| it.strip_suffix("*/")).map_or(text, str::trim)
}
