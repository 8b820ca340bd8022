//! What dropped files are: the source, the second text of a diff, or the includes of either.
//!
//! A browser gives only a file's last name, unless its folder is dropped, while the text may say
//! `.include "common/macros.inc"`. Where that leaves a doubt, the file is not taken and the page asks for it by name.

use serde::Deserialize;
use wavefence_core::{Include, Options};

/// Its content may be long, and stays with the editor.
#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dropped<Content> {
    /// With the folders that it was dropped in.
    pub name: String,
    /// Its first characters.
    pub start: String,
    /// Its lines that have `.include`.
    pub inclusions: String,
    /// Whether it defines a function of IR, or ends one of assembly.
    pub has_function: bool,
    pub content: Content,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Sorted<Content> {
    pub source: Option<Dropped<Content>>,
    pub second: Option<Dropped<Content>>,
    /// Each with a name that it is included by.
    pub includes: Vec<(String, Content)>,
    /// A sentence for each reason why files were not taken.
    pub refusals: Vec<String>,
}

/// What is open when files are dropped.
pub struct Open<'a> {
    /// The lines of its texts that have `.include`.
    pub inclusions: &'a str,
    pub includes: &'a [Include],
    pub is_diff: bool,
}

impl<Content> Dropped<Content> {
    /// Whether it is what **Save as a file** writes, under whatever name.
    pub fn is_saved(&self) -> bool {
        let Some((version, data)) = self.start.trim().trim_start_matches('#').split_once('.') else {
            return false;
        };
        let is_base64 =
            data.starts_with('e') && data.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        is_base64 && version.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok())
    }

    pub fn last_name(&self) -> &str {
        parts(&self.name).next().unwrap_or_default()
    }

    fn has_extension(&self, extensions: &[&str]) -> bool {
        self.last_name().split('.').skip(1).any(|it| extensions.contains(&&*it.to_lowercase()))
    }

    fn is_header(&self) -> bool {
        self.has_extension(&["inc", "h", "hpp", "mac"])
    }

    /// Above 0 where its name says that it is the later of two.
    fn lateness(&self) -> i32 {
        let says =
            |words: [&str; 4]| i32::from(words.iter().any(|word| self.name.to_lowercase().contains(word)));
        says(["after", "new", "bad", "broken"]) - says(["before", "old", "good", "base"])
    }
}

pub fn sort<Content: Clone>(dropped: Vec<Dropped<Content>>, open: &Open) -> Sorted<Content> {
    let all_open = || texts(open.includes).chain([open.inclusions]).flat_map(paths);
    let is_included = |&index: &usize| {
        let others = dropped
            .iter()
            .enumerate()
            .filter(|&(other, _)| other != index)
            .flat_map(|(_, file)| paths(&file.inclusions));
        others.chain(all_open()).any(|path| likeness(path, &dropped[index].name) > 0)
    };
    let (included, mut roots): (Vec<_>, Vec<_>) = (0..dropped.len()).partition(is_included);
    // Beside other files, one that is named like an include is never the text.
    let is_alone = included.is_empty() && roots.iter().all(|&index| dropped[index].is_header());
    roots.retain(|&index| is_alone || !dropped[index].is_header());
    let is_program =
        |file: &Dropped<Content>| file.has_function || !file.inclusions.is_empty() || file.lateness() != 0;
    let is_pair = open.is_diff && dropped.len() == 2;
    if !is_pair && (!included.is_empty() || roots.iter().any(|&index| is_program(&dropped[index]))) {
        roots.retain(|&index| is_program(&dropped[index]));
    }
    match roots[..] {
        [a, b]
            if open.is_diff || !(dropped[a].has_extension(&["ll"]) || dropped[b].has_extension(&["ll"])) =>
        {
            roots.sort_by_key(|&index| dropped[index].lateness());
        }
        _ => {
            roots.sort_by_key(|&index| (!dropped[index].has_function, dropped[index].inclusions.is_empty()));
            roots.truncate(1);
        }
    }
    let mut wanted: Vec<&str> = roots.iter().flat_map(|&index| paths(&dropped[index].inclusions)).collect();
    if roots.is_empty() || open.is_diff && roots.len() == 1 {
        wanted.extend(all_open());
    }
    let (includes, mut refusals, mut is_told) = name_includes(&dropped, wanted, open.includes);
    roots.iter().for_each(|&index| is_told[index] = true);
    let others: Vec<_> =
        dropped.iter().zip(is_told).filter(|(_, is_told)| !is_told).map(|(file, _)| &*file.name).collect();
    refusals.extend(left_out(&others));
    let mut dropped: Vec<_> = dropped.into_iter().map(Some).collect();
    let [source, second] = [0, 1].map(|side| dropped[*roots.get(side)?].take());
    Sorted { source, second, includes, refusals }
}

/// For files that the user has picked as includes. One that nothing includes yet keeps its own name.
pub fn sort_as_includes<Content: Clone>(dropped: Vec<Dropped<Content>>, open: &Open) -> Sorted<Content> {
    let own = dropped.iter().map(|file| &*file.inclusions);
    let wanted = own.chain(texts(open.includes)).chain([open.inclusions]).flat_map(paths).collect();
    let (mut includes, refusals, is_told) = name_includes(&dropped, wanted, open.includes);
    includes.extend(
        dropped
            .into_iter()
            .zip(is_told)
            .filter(|(_, is_told)| !is_told)
            .map(|(file, _)| (file.name, file.content)),
    );
    Sorted { source: None, second: None, includes, refusals }
}

/// Follows the paths that are wanted, and those that their files include in turn. Gives each file with its path, a
/// sentence for each doubt, and whether each of `dropped` is in either.
fn name_includes<'a, Content: Clone>(
    dropped: &'a [Dropped<Content>],
    mut wanted: Vec<&'a str>,
    held: &'a [Include],
) -> (Vec<(String, Content)>, Vec<String>, Vec<bool>) {
    let mut candidates: Vec<(&str, Vec<usize>)> = Vec::new();
    wanted.reverse();
    while let Some(path) = wanted.pop() {
        if candidates.iter().any(|known| known.0 == path) {
            continue;
        }
        let best = dropped.iter().map(|file| likeness(path, &file.name)).max().unwrap_or(0).max(1);
        let files: Vec<_> =
            (0..dropped.len()).filter(|&index| likeness(path, &dropped[index].name) == best).collect();
        wanted.extend(files.iter().flat_map(|&index| paths(&dropped[index].inclusions)));
        wanted.extend(held.iter().filter(|file| file.name == path).flat_map(|file| paths(&file.text)));
        candidates.push((path, files));
    }
    let (mut includes, mut doubts, mut is_told) = (Vec::new(), Vec::new(), vec![false; dropped.len()]);
    for (path, files) in &candidates {
        let Some(file) = files.first().map(|&index| &dropped[index]) else { continue };
        files.iter().for_each(|&index| is_told[index] = true);
        // `m.inc` and `../inc/m.inc` may well be one file, and `a/m.inc` and `b/m.inc` are not.
        let is_rival = |(other, theirs): &(&str, Vec<usize>)| {
            let is_other = parts(path).zip(parts(other)).any(|(own, other)| own != other);
            is_other && theirs == files && likeness(other, &file.name) >= likeness(path, &file.name)
        };
        if files.len() > 1 || candidates.iter().any(is_rival) {
            doubts.push(*path);
        } else {
            includes.push((path.to_string(), file.content.clone()));
        }
    }
    let doubt = format!(
        "A file's name does not tell which is {}. Choose each under the source, or drop the folder that holds them.",
        doubts.join(" and which is ")
    );
    (includes, (!doubts.is_empty()).then_some(doubt).into_iter().collect(), is_told)
}

fn left_out(names: &[&str]) -> Option<String> {
    const MOST_NAMED: usize = 5;
    let mut list = names[..names.len().min(MOST_NAMED)].join(", ");
    if names.len() > MOST_NAMED {
        list += &format!(" and {} more", names.len() - MOST_NAMED);
    }
    let (verb, pronoun) = if names.len() == 1 { ("was", "it") } else { ("were", "them") };
    (!names.is_empty()).then(|| format!("{list} {verb} not opened: the text does not include {pronoun}."))
}

/// Adds a file, in place of any that has its name.
pub fn add(options: &mut Options, file: Include) {
    options.includes.retain(|held| held.name != file.name);
    options.includes.push(file);
}

/// Drops the files and symbols that a new text does not speak of, so that they do not ride along in its link.
pub fn keep_mentioned(options: &mut Options, source: &str) {
    let mut unmentioned = std::mem::take(&mut options.includes);
    let mentions = |kept: &[Include], name: &str| texts(kept).chain([source]).any(|text| text.contains(name));
    while let Some(index) = unmentioned.iter().position(|file| mentions(&options.includes, &file.name)) {
        options.includes.push(unmentioned.remove(index));
    }
    options.symbols.retain(|symbol| mentions(&options.includes, &symbol.name));
}

fn texts(files: &[Include]) -> impl Iterator<Item = &str> {
    files.iter().map(|file| file.text.as_str())
}

/// The paths that a text includes.
fn paths(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.match_indices(".include").filter_map(|(at, _)| text[at..].lines().next());
    lines.filter_map(|line| line.split('"').nth(1))
}

/// From the last name outwards.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit(['/', '\\']).filter(|part| !matches!(*part, "" | "." | ".."))
}

/// How many of their last parts two paths share, or 0 where they are in folders of different names.
fn likeness(a: &str, b: &str) -> usize {
    let mut pairs = parts(a).zip(parts(b));
    pairs.try_fold(0, |count, (a, b)| (a == b).then_some(count + 1)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use wavefence_core::Symbol;

    use super::*;

    const KERNEL: &str = "s_endpgm";
    const BOTH: &str = ".include \"a/m.inc\"\n.include \"b/m.inc\"";

    fn file(name: &str, text: &str) -> Include {
        Include { name: name.into(), text: text.into() }
    }

    fn dropped<'a>(&(name, text): &(&'a str, &str)) -> Dropped<&'a str> {
        let inclusions = text.lines().filter(|line| line.contains(".include")).collect::<Vec<_>>().join("\n");
        Dropped {
            name: name.into(),
            start: text.into(),
            inclusions,
            has_function: text.contains(KERNEL),
            content: name,
        }
    }

    /// The texts, then each include as `path=file`, then the refusals. The order of the files must not matter.
    #[track_caller]
    fn check(open: &str, files: &[(&str, &str)], expected: &str) {
        for first in 0..files.len() {
            let files = files[first..].iter().chain(&files[..first]).map(dropped).collect();
            let sorted = sort(files, &Open { inclusions: open, includes: &[], is_diff: false });
            let texts = [sorted.source, sorted.second].into_iter().flatten().map(|file| file.name);
            let includes = sorted.includes.iter().map(|(path, name)| format!("{path}={name}"));
            assert_eq!(texts.chain(includes).chain(sorted.refusals).collect::<Vec<_>>().join(" "), expected);
        }
    }

    #[test]
    fn the_file_that_nothing_includes_is_the_source() {
        let files =
            [("b.inc", ""), ("k.s", ".include \"inc/a.inc\""), ("a.inc", "\t.include \"../b.inc\"\r\n")];
        check("", &files, "k.s inc/a.inc=a.inc ../b.inc=b.inc");
        check("", &[("alone.inc", "")], "alone.inc");
    }

    #[test]
    fn a_file_that_the_open_text_asks_for_leaves_that_text_alone() {
        check(".include \"data.inc\"\n.include \"x/a.inc\"", &[("a.inc", "")], "x/a.inc=a.inc");
    }

    #[test]
    fn an_unused_include_is_never_the_source() {
        for unused in ["unused.inc", "macros.s"] {
            let refusal = format!("{unused} was not opened: the text does not include it.");
            check("", &[(unused, ""), ("k.s", KERNEL)], &format!("k.s {refusal}"));
            check(".include \"a.inc\"", &[(unused, ""), ("a.inc", "")], &format!("a.inc=a.inc {refusal}"));
        }
    }

    #[test]
    fn two_programs_are_a_diff() {
        check("", &[("after.s", ""), ("before.s", KERNEL)], "before.s after.s");
        let kernel = ".include \"m.inc\"";
        check("", &[("new.s", kernel), ("k.s", kernel), ("m.inc", "")], "k.s new.s m.inc=m.inc");
    }

    #[test]
    fn files_of_one_name_are_told_apart_by_their_folders_or_not_at_all() {
        let files = [("src/k.s", BOTH), ("src/a/m.inc", ""), ("src/b/m.inc", "")];
        check("", &files, "src/k.s a/m.inc=src/a/m.inc b/m.inc=src/b/m.inc");
        check(BOTH, &[("b/m.inc", "")], "b/m.inc=b/m.inc");
        let doubt = "A file's name does not tell which is a/m.inc and which is b/m.inc. Choose each under the \
            source, or drop the folder that holds them.";
        check("", &[("k.s", BOTH), ("m.inc", ""), ("m.inc", "")], &format!("k.s {doubt}"));
        check(BOTH, &[("m.inc", "")], doubt);
        check(".include \"m.inc\"\n.include \"./m.inc\"", &[("m.inc", "")], "m.inc=m.inc ./m.inc=m.inc");
    }

    #[test]
    fn a_saved_file_is_known_by_its_content() {
        assert!(dropped(&("renamed (1).txt", "v1.eJwly0sKgCAU-_\n")).is_saved());
        for text in ["k:\n", "v1.entry:\n", "v_mov_b32 v1.h, v2", ""] {
            assert!(!dropped(&("gemm.wavefence.s", text)).is_saved(), "{text}");
        }
    }

    #[test]
    fn a_new_text_keeps_only_what_it_mentions() {
        let symbol = |name: &str| Symbol { name: name.into(), value: "1".into() };
        let mut options = Options {
            includes: vec![file("b.inc", "DEEP"), file("secret.inc", "OTHER"), file("a.inc", "b.inc")],
            symbols: vec![symbol("DEEP"), symbol("OTHER")],
            ..Options::default()
        };
        keep_mentioned(&mut options, ".include \"a.inc\"");
        assert_eq!(options.includes, [file("a.inc", "b.inc"), file("b.inc", "DEEP")]);
        assert_eq!(options.symbols, [symbol("DEEP")]);
    }
}
