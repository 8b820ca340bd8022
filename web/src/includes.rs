//! Which dropped file is the source, and under what name each of the others is included.
//!
//! A browser gives only a file's last name, while the text may say `.include "common/macros.inc"`.

use serde::Deserialize;
use wavefence_core::{Include, Options};

/// Its content may be long, and stays with the editor.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct Dropped<Content> {
    pub name: String,
    /// Its lines that have `.include`.
    pub inclusions: String,
    pub content: Content,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Sorted<Content> {
    /// The new source, where some file is included by nothing.
    pub source: Option<Content>,
    /// Each with the name that it is included by.
    pub includes: Vec<(String, Content)>,
}

/// Sorts `dropped`, given the includes that are open now and the inclusions of the open text.
pub fn sort<Content>(mut dropped: Vec<Dropped<Content>>, source: &str, held: &[Include]) -> Sorted<Content> {
    let open: Vec<&str> = [source].into_iter().chain(texts(held)).collect();
    let is_included = |file: &Dropped<Content>| {
        let others = dropped.iter().filter(|other| other.name != file.name).map(|other| &*other.inclusions);
        others.chain(open.iter().copied()).any(|text| path_of(&file.name, text).is_some())
    };
    let main = dropped.iter().position(|file| !is_included(file)).map(|index| dropped.remove(index));
    let name_of = |file: &Dropped<Content>| {
        let mut all = main.iter().chain(&dropped).map(|it| &*it.inclusions).chain(open.iter().copied());
        all.find_map(|text| path_of(&file.name, text)).unwrap_or(&file.name).to_owned()
    };
    let names: Vec<_> = dropped.iter().map(name_of).collect();
    let includes = names.into_iter().zip(dropped).map(|(name, file)| (name, file.content)).collect();
    Sorted { includes, source: main.map(|file| file.content) }
}

/// Of two files that do not include each other, the index of the later one: by its name, or else by the order.
pub fn second_of_pair<Content>(files: &[Dropped<Content>]) -> Option<usize> {
    let [first, second] = files else { return None };
    let says = |file: &Dropped<Content>, words: [&str; 4]| {
        words.iter().any(|word| file.name.to_lowercase().contains(word))
    };
    let lateness = |file| {
        i32::from(says(file, ["after", "new", "bad", "broken"]))
            - i32::from(says(file, ["before", "old", "good", "base"]))
    };
    let is_related =
        path_of(&first.name, &second.inclusions).or(path_of(&second.name, &first.inclusions)).is_some();
    (!is_related).then(|| usize::from(lateness(first) <= lateness(second)))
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

/// The path by which `text` includes a file of this name.
fn path_of<'a>(name: &str, text: &'a str) -> Option<&'a str> {
    let lines = text.match_indices(".include").filter_map(|(at, _)| text[at..].lines().next());
    lines.filter_map(|line| line.split('"').nth(1)).find(|path| path.rsplit(['/', '\\']).next() == Some(name))
}

#[cfg(test)]
mod tests {
    use wavefence_core::Symbol;

    use super::*;

    fn file(name: &str, text: &str) -> Include {
        Include { name: name.into(), text: text.into() }
    }

    fn dropped<'a>(name: &str, text: &'a str) -> Dropped<&'a str> {
        Dropped { name: name.into(), inclusions: text.into(), content: text }
    }

    #[test]
    fn the_file_that_nothing_includes_is_the_source() {
        let (main, outer) = (".include \"inc/a.inc\"", "\t.include \"../b.inc\"\r\n");
        let sorted =
            sort(vec![dropped("b.inc", "b"), dropped("k.s", main), dropped("a.inc", outer)], "old", &[]);
        let includes = vec![("../b.inc".into(), "b"), ("inc/a.inc".into(), outer)];
        assert_eq!(sorted, Sorted { source: Some(main), includes });
    }

    #[test]
    fn a_file_that_the_open_text_asks_for_leaves_that_text_alone() {
        let sorted = sort(vec![dropped("a.inc", "a")], ".include \"data.inc\"\n.include \"x/a.inc\"", &[]);
        assert_eq!(sorted, Sorted { source: None, includes: vec![("x/a.inc".into(), "a")] });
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
