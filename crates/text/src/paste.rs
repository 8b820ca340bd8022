//! What copying does to code.

use crate::is_blank;

/// What has happened to a line that could not be read, where it shows.
pub fn paste_damage(line: &str) -> Option<&'static str> {
    let line = line.trim_matches(is_blank);
    let first = line.split(is_blank).next()?;
    Some(match first {
        _ if line.contains("\u{1b}[") => "the text has a terminal's colour codes; print it without colour",
        _ if ["&lt", "&gt", "&quot", "&amp", "&nbsp"].iter().any(|entity| line.contains(entity)) => {
            "the text has HTML entities; copy it from the page as it is shown, not from its source"
        }
        _ if first == "diff" || first == "@@" || first.starts_with(['+', '-']) => {
            "this looks like a diff; paste one side of it, without the `+` and `-`"
        }
        ">" => "this line is quoted, as in a mail; remove the `>`",
        "..." | "…" | "[...]" => "part of the text was left out here",
        _ if first != line && first.trim_end_matches(['|', ':']).parse::<u32>().is_ok() => {
            "this line starts with its number; copy the text without line numbers"
        }
        _ if line.contains(['–', '—', '−', '“', '”']) => {
            "a word processor has changed a minus or a quote on this line; type it again"
        }
        _ => return None,
    })
}
