//! What copying does to IR, and what is pasted in its place.

use wavefence_text::{Span, is_blank, paste_damage};

/// How far a line is searched, to either side of an error.
const REACH: usize = 400;

/// The likely cause of an error, where its line shows one.
pub(super) fn likely_cause(source: &str, error: Span) -> Option<&'static str> {
    let at = error.start as usize;
    let before = &source[source.floor_char_boundary(at.saturating_sub(REACH))..at];
    let after = &source[at..source.floor_char_boundary(at + REACH)];
    let start = at - before.rsplit(['\n', '\r']).next()?.len();
    let line =
        source[start..at + after.find(['\n', '\r', ';']).unwrap_or(after.len())].trim_matches(is_blank);
    let first = line.split(is_blank).next()?;
    let is_mnemonic =
        ["s_", "v_", "ds_", "global_", "buffer_", "flat_", "scratch_", ".amd", ".text", ".globl"]
            .iter()
            .any(|prefix| first.starts_with(prefix));
    let word = &source[error.range()];
    let is_placeholder = word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    Some(match first {
        "---" if line.ends_with('|') || line == first => {
            "this looks like machine IR (MIR), which is not read"
        }
        _ if let Some(damage) = paste_damage(line) => damage,
        _ if is_placeholder => {
            "this looks like a placeholder, which a test's RUN line replaces with `sed`; write its value"
        }
        _ if is_mnemonic && !first.ends_with(':') => "this looks like assembly, not LLVM IR",
        _ => return None,
    })
}
