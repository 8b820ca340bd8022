//! A bug report in GitHub's Markdown. Every piece of the user's text stands in a code block, where it stays text.

use std::fmt::Write;

use wavefence_core::permalink::Lines;
use wavefence_core::{Language, Options, TargetOptions};

use crate::protocol::{Outcome, Problem};

/// GitHub takes 65,536 characters in an issue. The rest is for the excerpts and the reporter's own words.
pub const MOST_LINK_CHARS: usize = 40_000;
const MOST_LINES: usize = 40;
const MOST_LINE_CHARS: usize = 160;

pub struct Facts<'a> {
    pub source: &'a str,
    pub options: &'a Options,
    pub outcome: &'a Outcome,
    pub selection: Option<Lines>,
    /// The compiled code of the selected lines, or all of it.
    pub output: &'a str,
    /// Absent where it would be longer than [`MOST_LINK_CHARS`].
    pub link: Option<&'a str>,
}

/// It is about the problem on the selected lines, or else the first.
pub fn markdown(facts: &Facts) -> String {
    let Facts { source, options, outcome, selection, .. } = *facts;
    let is_selected = |line| selection.is_some_and(|lines| (lines.first..=lines.last).contains(&line));
    let chosen = outcome.problems.iter().find(|problem| lines_of(problem).take(1).any(is_selected));
    let problem = chosen.or(outcome.problems.iter().find(|problem| problem.at.is_some()));
    let mut text = format!("From wavefence {}:\n\n", env!("CARGO_PKG_VERSION"));
    let mut said = outcome.summary.clone();
    if let Some(problem) = problem {
        let places = [(problem.at.as_ref(), format!("{}: {}", problem.kind.label(), problem.message))];
        let related = problem.related.iter().map(|(at, words)| (Some(at), words.clone()));
        for (at, words) in places.into_iter().chain(related) {
            _ = write!(said, "\n{}: {words}", at.map(ToString::to_string).unwrap_or_default());
        }
    }
    text += &block("text", &said);

    let marked: Vec<u32> = problem.into_iter().flat_map(lines_of).collect();
    let is_short = source.lines().nth(MOST_LINES).is_none();
    let is_shown = |&(number, _): &(u32, &str)| {
        let is_near = marked.iter().any(|line| line.abs_diff(number) <= 1);
        is_short || is_near || is_selected(number) && problem.is_none()
    };
    let (mut excerpt, mut last) = (String::new(), 0);
    for (number, line) in (1..).zip(source.lines()).filter(is_shown).take(MOST_LINES) {
        let gap = if last != 0 && number != last + 1 { "      ...\n" } else { "" };
        _ = writeln!(excerpt, "{gap}{number:>5} {}", cut(line));
        last = number;
    }
    let is_ir = outcome.language == Language::Ir;
    if !excerpt.is_empty() {
        _ = write!(text, "\nSource:\n\n{}", block(if is_ir { "llvm" } else { "asm" }, &excerpt));
    }
    if is_ir && !facts.output.trim().is_empty() {
        let mut lines: Vec<_> = facts.output.lines().take(MOST_LINES + 1).map(cut).collect();
        if let Some(last) = lines.get_mut(MOST_LINES) {
            *last = "\t; ...";
        }
        _ = write!(text, "\nOutput:\n\n{}", block("asm", &lines.join("\n")));
    }
    if let Some(target) = &outcome.target {
        _ = write!(text, "\nTo reproduce:\n\n{}", block("sh", &commands(is_ir, target, options)));
    }
    match facts.link {
        Some(link) => _ = writeln!(text, "\n[Open it in wavefence](<{link}>)"),
        None => text += "\nThe input is too long for a link here, and is to be attached as a file.\n",
    }
    text
}

fn lines_of(problem: &Problem) -> impl Iterator<Item = u32> {
    let places = problem.at.iter().chain(problem.related.iter().map(|(at, _)| at));
    places.filter(|at| at.file.is_none()).map(|at| at.line)
}

fn cut(line: &str) -> &str {
    line[..line.floor_char_boundary(MOST_LINE_CHARS)].trim_end()
}

fn commands(is_ir: bool, target: &TargetOptions, options: &Options) -> String {
    let values = [
        ("mtriple", target.mtriple.as_deref()),
        ("mcpu", target.mcpu.as_deref()),
        ("mattr", Some(&target.mattr)),
    ];
    let mut flags = String::new();
    for (name, value) in values {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            _ = write!(flags, " --{name}={}", quoted(value));
        }
    }
    let flag = |is_on: bool, flag| if is_on { flag } else { "" };
    if is_ir {
        flags += flag(target.skip_cache_invalidations, " --amdgcn-skip-cache-invalidations");
        let llc = match options.canonicalize {
            true => format!("opt -passes=instcombine input.ll | llc{flags}"),
            false => format!("llc{flags} -o - input.ll"),
        };
        return format!(
            "wavefence compile{flags}{} input.ll\n{llc}",
            flag(options.canonicalize, " --canonicalize")
        );
    }
    for symbol in &options.symbols {
        _ = write!(flags, " --defsym {}", quoted(&format!("{}={}", symbol.name, symbol.value)));
    }
    format!("wavefence check{flags}{} input.s", flag(options.hints, " --hints"))
}

/// As one word of a shell's command.
fn quoted(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "_-+=,.:".contains(c)) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// Its fence is longer than any run of backticks in the text, so nothing there can end it.
fn block(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_text_ends_its_block_or_its_word() {
        assert_eq!(block("asm", "a\n````\n@all\n"), "`````asm\na\n````\n@all\n`````\n");
        assert_eq!(quoted("N=$(it's)"), r"'N=$(it'\''s)'");
    }
}
