//! What saving and copying do to code, and what people give in its place.

use crate::is_blank;

/// What some editors show as a line end, and no assembler takes for one.
const FALSE_LINE_ENDS: [char; 4] = ['\u{b}', '\u{85}', '\u{2028}', '\u{2029}'];

/// Why a source cannot be read at all. Bytes that are not UTF-8 may have been replaced in it.
pub fn not_text(source: &str) -> Option<&'static str> {
    let head = source.trim_end_matches('\0').as_bytes();
    let head = &head[..head.len().min(16)];
    let is_nul_from = |first| head.len() > 1 && head.iter().skip(first).step_by(2).all(|&byte| byte == 0);
    let starts = |signature| source.starts_with(signature);
    Some(match () {
        _ if starts("\x7fELF") || starts("__CLANG_OFFLOAD_BUNDLE__") => {
            "this is machine code, and not text; open it as a file"
        }
        _ if starts("BC\u{c0}") || starts("BC\u{fffd}") => {
            "this is LLVM bitcode; `llvm-dis` turns it into text"
        }
        _ if starts("{\\rtf") => "this is rich text (RTF); save it as plain text",
        _ if starts("version https://git-lfs.") => {
            "this only points to a file in Git LFS; `git lfs pull` fetches it"
        }
        _ if is_nul_from(0) != is_nul_from(1) || head.get(1..4) == Some(&[0; 3]) => {
            "this is UTF-32, or UTF-16 with no byte order mark; save it as UTF-8"
        }
        _ if head.contains(&0) || has_many_controls(source) => "this is a binary file, and not text",
        _ if has_false_line_ends(source) => {
            "the lines end as in a word processor, with no line feed; copy the text from its source"
        }
        _ => return None,
    })
}

/// One byte in ten of compressed data is a control character that no text has.
fn has_many_controls(source: &str) -> bool {
    let head = source.trim_end_matches('\0').as_bytes();
    let head = &head[..head.len().min(4096)];
    head.iter().filter(|byte| matches!(byte, 0..=8 | 14..=25 | 28..=31)).count() > 2 + head.len() / 64
}

/// The first comment would then hide all that follows it.
fn has_false_line_ends(source: &str) -> bool {
    let bytes = source.as_bytes();
    let starts = memchr::memchr3_iter(0x0b, 0xc2, 0xe2, bytes);
    let count = starts.filter(|&at| source[at..].starts_with(FALSE_LINE_ENDS)).count();
    count > 0 && memchr::memchr2_iter(b'\n', b'\r', bytes).nth(count - 1).is_none()
}

/// The length of the Markdown fence that a text starts with, with the name of a language if only that follows.
/// Chats also let code stand on a fence's own line.
pub fn markdown_fence(text: &str) -> Option<usize> {
    let mark = ["```", "~~~"].into_iter().find(|mark| text.starts_with(mark))?;
    let rest = text.trim_start_matches(&mark[..1]);
    let is_space = |c| is_blank(c) && c != '\n' && c != '\r';
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '+' || c == '-';
    let end = rest.trim_start_matches(is_space).trim_start_matches(in_name).trim_start_matches(is_space);
    let is_name = end.is_empty() || end.starts_with(['\n', '\r']);
    Some(text.len() - if is_name { end.len() } else { rest.len() })
}

/// What has happened to a line that could not be read, where it shows.
pub fn paste_damage(line: &str) -> Option<&'static str> {
    let line = line.trim_matches(is_blank);
    let first = line.split(is_blank).next()?;
    let has = |parts: &[&str]| parts.iter().any(|part| line.contains(part));
    let is_time =
        |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.matches(':').count() > 1;
    Some(match first {
        _ if line.contains("\u{1b}[") => "the text has a terminal's colour codes; print it without colour",
        _ if has(&["&lt", "&gt", "&quot", "&amp", "&nbsp", "<pre", "<code", "<span", "<br", "</"]) => {
            "the text has HTML entities or tags; copy it from the page as it is shown, not from its source"
        }
        _ if line.starts_with(['"', '\'']) || line.starts_with("b'") || (has(&["\\n "]) && !has(&["\""])) => {
            "this looks like a string of a program; print it, and copy what is printed"
        }
        _ if has(&["\\_", "\\["]) || line.starts_with('`') || line.ends_with('`') => {
            "the text has Markdown's marks or escapes; copy it as it is shown"
        }
        _ if first == "diff" || first == "@@" || first.starts_with(['+', '-']) => {
            "this looks like a diff; paste one side of it, without the `+` and `-`"
        }
        ">" => "this line is quoted, as in a mail; remove the `>`",
        "$" => "this looks like the command that printed the text; leave it out",
        "..." | "…" | "[...]" => "part of the text was left out here",
        _ if is_time(first.trim_start_matches('[')) => {
            "this line starts with a log's time; copy the text without it"
        }
        _ if first.trim_end_matches(['|', ':']).parse::<u32>().is_ok() => {
            "this line starts with its number; copy the text without line numbers"
        }
        _ if has(&["Â\u{a0}", "ï»¿", "â€"]) || line.ends_with('Â') => {
            "UTF-8 was read as Latin-1 somewhere on the way; copy the text again from its source"
        }
        _ if line.contains(['–', '—', '−', '“', '”']) => {
            "a word processor has changed a minus or a quote on this line; type it again"
        }
        _ if line.contains(|c| ('！'..='～').contains(&c)) => {
            "this line has a full-width character; type it again"
        }
        _ if line.contains(['\u{ad}', '\u{200b}', '\u{2060}']) => {
            "this line has an invisible character, where a page may break a word; type it again"
        }
        _ => return None,
    })
}
