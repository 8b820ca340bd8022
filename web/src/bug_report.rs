//! A bug report in GitHub's Markdown. Every piece of the user's text stands in a code block, where it stays text.
//!
//! Each part but the commands is cut to a size, so that the whole fits an issue beside the longest link.

use std::fmt::Write;

use serde::Deserialize;
use wavefence_core::diff::Diff;
use wavefence_core::{Language, Options, TargetOptions, counted};
use wavefence_permalink::{Lines, Permalink, Stage};

use crate::protocol::{Outcome, Problem};

pub const MOST_LINES: usize = 40;
const MOST_LINE_CHARS: usize = 400;
const MOST_BLOCK_CHARS: usize = 4000;
/// A text up to this size is given whole, so that the commands can be run without the link.
const MOST_INPUT_CHARS: usize = 3000;
/// The same for the included files together.
const MOST_INCLUDED_CHARS: usize = 12_000;
const MOST_NAMED_INCLUDES: usize = 40;

pub struct Facts<'a> {
    pub link: &'a Permalink,
    /// Absent where it would be too long for GitHub.
    pub url: Option<&'a str>,
    pub outcome: &'a Outcome,
    /// The problem on the selected lines, which the outcome lists only if it is among the first.
    pub selected: Option<&'a Problem>,
    /// Why the outcome is not of this text.
    pub failure: Option<&'a str>,
    pub output: &'a [OutputLine],
    pub diff: Option<&'a Diff>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct OutputLine {
    pub text: String,
    /// Its line of the source.
    pub source: u32,
    /// Each reason's label and words.
    pub notes: Vec<(String, String)>,
}

/// The problem on the selected lines, or else the first that has a place.
pub fn chosen(problems: &[Problem], selection: Option<Lines>) -> Option<&Problem> {
    let selected =
        problems.iter().find(|problem| lines_of(problem).take(1).any(|line| includes(selection, line)));
    selected.or(problems.iter().find(|problem| problem.at.is_some()))
}

pub fn markdown(facts: &Facts) -> String {
    let Facts { link, outcome, .. } = *facts;
    let (source, options) = (&link.request.source, &link.request.options);
    let is_ir = outcome.language == Language::Ir;
    let (language, name) = if is_ir { ("llvm", "input.ll") } else { ("asm", "input.s") };
    let mut text = format!("From wavefence {}:\n\n", env!("CARGO_PKG_VERSION"));
    let (mut inputs, mut commands) = (vec![(name, source)], String::new());
    if let Some(diff) = facts.diff {
        inputs = vec![("before.s", source), ("after.s", &link.compared.after)];
        let gravest =
            Diff { differences: diff.differences.iter().take(5).cloned().collect(), ..diff.clone() };
        text += &block("text", &gravest.text(["before.s", "after.s"]));
        commands =
            format!("wavefence diff{} before.s after.s", assembly_flags(diff.target.as_ref(), options));
    } else {
        text += &match facts.failure {
            Some(cause) => block("text", &format!("The engine gave no result: {cause}.")),
            None => result(facts, language),
        };
        let beside = link.compared.targets.iter().filter(|_| link.view.stage == Stage::SideBySide);
        for target in outcome.target.iter().chain(beside) {
            commands += &if is_ir {
                compile_commands(target, options)
            } else {
                check_command(target, options, "input.s")
            };
            if is_ir && outcome.problems.iter().any(|problem| problem.finding.is_some()) {
                commands += &check_command(target, options, "input.ll");
            }
        }
    }
    if !commands.is_empty() {
        _ = write!(text, "\nTo reproduce:\n\n{}", fenced("sh", &commands));
    }
    for (name, input) in inputs {
        text += &file(name, language, input, input.len() <= MOST_INPUT_CHARS, facts);
    }
    let (included, mut room) = (if is_ir { Vec::new() } else { included_files(link) }, MOST_INCLUDED_CHARS);
    for &(name, input) in included.iter().take(MOST_NAMED_INCLUDES) {
        let left = room.checked_sub(input.len());
        room = left.unwrap_or(room);
        text += &file(name, language, input, left.is_some(), facts);
    }
    if let more @ 1.. = included.len().saturating_sub(MOST_NAMED_INCLUDES) {
        _ = writeln!(
            text,
            "\n{} not shown.",
            counted(more, "more included file is", "more included files are")
        );
    }
    match facts.url {
        // Such an address opens nowhere else, and tells of its user's folders.
        Some(url) if url.starts_with("file:") => {
            let fragment = url.find('#').map_or("", |at| &url[at..]);
            _ = write!(
                text,
                "\nTo open it, add this to the address of wavefence:\n\n{}",
                fenced("text", fragment)
            );
        }
        Some(url) => _ = writeln!(text, "\n[Open it in wavefence](<{url}>)"),
        None => text += "\nThe input is too long for a link here, and is to be attached as a file.\n",
    }
    text
}

/// A file that the commands read.
fn file(name: &str, language: &str, text: &str, is_short: bool, facts: &Facts) -> String {
    let name = &name[..name.floor_char_boundary(MOST_LINE_CHARS)];
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    let escaped =
        name.chars().map(|c| if c.is_alphanumeric() { c.into() } else { format!("&#{};", u32::from(c)) });
    let html =
        if is_plain { name.to_owned() } else { format!("<code>{}</code>", escaped.collect::<String>()) };
    let words = if is_plain { format!("`{name}`") } else { html.clone() };
    match (is_short, facts.url) {
        (true, _) => {
            format!("\n<details><summary>{html}</summary>\n\n{}\n</details>\n", fenced(language, text))
        }
        (false, Some(_)) => format!("\n{words} is in the link.\n"),
        (false, None) => format!("\n{words} is too long to show.\n"),
    }
}

/// Each under the path by which it is included: the page finds a file by its name alone, and the command does not.
fn included_files(link: &Permalink) -> Vec<(&str, &str)> {
    let files = &link.request.options.includes;
    let (mut found, mut unread) =
        (Vec::<(&str, &str)>::new(), vec![&link.compared.after, &link.request.source]);
    while let Some(text) = unread.pop() {
        for path in text.split(".include").skip(1).filter_map(|rest| rest.lines().next()?.split('"').nth(1)) {
            let named = |name: &str| files.iter().find(|file| file.name == name);
            let file = named(path).or_else(|| named(path.rsplit(['/', '\\']).next()?));
            if let Some(file) = file.filter(|_| found.iter().all(|&(name, _)| name != path)) {
                found.push((path, &file.text));
                unread.push(&file.text);
            }
        }
    }
    // A macro may put the name together.
    for file in files {
        if !found.iter().any(|&(_, text)| std::ptr::eq(text, file.text.as_str()))
            && link.request.source.contains(&file.name)
        {
            found.push((&file.name, &file.text));
        }
    }
    found
}

/// The summary, the finding or the erratum, their lines, and for IR the code.
fn result(&Facts { link, outcome, selected, output, .. }: &Facts, language: &str) -> String {
    let problem = selected.or(chosen(&outcome.problems, link.selection));
    let (mut said, mut marked) = (outcome.summary.clone(), Vec::new());
    if let Some(problem) = problem {
        let places = [(problem.at.as_ref(), format!("{}: {}", problem.kind.label(), problem.message))];
        let related = problem.related.iter().map(|(at, words)| (Some(at), words.clone()));
        for (at, words) in places.into_iter().chain(related) {
            _ = write!(said, "\n{}: {words}", at.map(ToString::to_string).unwrap_or_default());
        }
        problem.whereabouts.iter().for_each(|words| _ = write!(said, "\n{words}"));
        marked.extend(lines_of(problem));
    }
    let output = if outcome.language == Language::Ir { output } else { &[] };
    let mut code = String::new();
    for line in output.iter().take(MOST_LINES) {
        _ = writeln!(code, "{}", line.text);
        for (label, words) in &line.notes {
            if label == "erratum" {
                _ = write!(said, "\nline {}: erratum: {words}", line.source);
                marked.push(line.source);
            } else {
                _ = writeln!(code, "\t  ; {words}");
            }
        }
    }
    code += if output.len() > MOST_LINES { "\t; ..." } else { "" };

    let is_shown = |&(number, _): &(u32, &str)| match &marked[..] {
        [] => includes(link.selection, number),
        marked => marked.iter().any(|line| line.abs_diff(number) <= 1),
    };
    let (mut excerpt, mut last) = (String::new(), 0);
    for (number, line) in (1..).zip(link.request.source.lines()).filter(is_shown).take(MOST_LINES) {
        let gap = if last != 0 && number != last + 1 { "      ...\n" } else { "" };
        _ = writeln!(excerpt, "{gap}{number:>5} {line}");
        last = number;
    }
    let mut text = block("text", &said);
    if !excerpt.is_empty() {
        _ = write!(text, "\nSource:\n\n{}", block(language, &excerpt));
    }
    if !code.trim().is_empty() {
        _ = write!(text, "\nOutput of wavefence:\n\n{}", block("asm", &code));
    }
    text
}

fn includes(selection: Option<Lines>, line: u32) -> bool {
    selection.is_some_and(|lines| (lines.first..=lines.last).contains(&line))
}

fn lines_of(problem: &Problem) -> impl Iterator<Item = u32> {
    let places = problem.at.iter().chain(problem.related.iter().map(|(at, _)| at));
    places.filter(|at| at.file.is_none()).map(|at| at.line)
}

fn target_flags(target: &TargetOptions) -> String {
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
    flags
}

fn assembly_flags(target: Option<&TargetOptions>, options: &Options) -> String {
    let mut flags = target.map(target_flags).unwrap_or_default();
    for symbol in &options.symbols {
        _ = write!(flags, " --defsym {}", quoted(&format!("{}={}", symbol.name.trim(), symbol.value.trim())));
    }
    flags
}

fn check_command(target: &TargetOptions, options: &Options, file: &str) -> String {
    let hints = if options.hints { " --hints" } else { "" };
    let size = options.group_size.map(|[x, y, z]| format!(" --group-size {x},{y},{z}")).unwrap_or_default();
    let pedantic = if options.pedantic { " --pedantic" } else { "" };
    format!("wavefence check{}{hints}{pedantic}{size} {file}\n", assembly_flags(Some(target), options))
}

fn compile_commands(target: &TargetOptions, options: &Options) -> String {
    let skip = if target.skip_cache_invalidations { " --amdgcn-skip-cache-invalidations" } else { "" };
    let flags = target_flags(target) + skip;
    match options.canonicalize {
        true => format!(
            "opt -passes=instcombine input.ll | llc{flags}\nwavefence compile{flags} --canonicalize input.ll\n"
        ),
        false => format!("llc{flags} -o - input.ll\nwavefence compile{flags} input.ll\n"),
    }
}

/// As one word of a shell's command.
fn quoted(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "_-+=,.:".contains(c)) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// A code block of a text that is cut where it is long.
fn block(language: &str, text: &str) -> String {
    fn cut(text: &str, most: usize) -> [&str; 2] {
        [&text[..text.floor_char_boundary(most)], if text.len() > most { " ..." } else { "" }]
    }
    let lines: String = text
        .lines()
        .flat_map(|line| cut(line.trim_end(), MOST_LINE_CHARS).into_iter().chain(["\n"]))
        .collect();
    fenced(language, &cut(&lines, MOST_BLOCK_CHARS).concat())
}

/// Its fence is longer than any run of backticks in the text, so nothing there can end it.
fn fenced(language: &str, text: &str) -> String {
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
