//! Findings grouped by cause, so that one mistake in a generator is one item, with its count and its files.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::{IsTerminal, stdout};

use wavefence_core::{Level, counted};
use wavefence_object::demangled;

use super::unit::Standing;
use crate::assembly::Assembly;
use crate::render::MOST_SHOWN;

/// How many files an item lists, and how many places in each.
const MOST_FILES: usize = 10;
const MOST_PLACES: usize = 3;

#[derive(Default)]
pub struct Causes(BTreeMap<Key, Item>);

/// The gravest come first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    passes: bool,
    level: Level,
    cause: String,
}

struct Item {
    /// Its first finding, in full.
    example: String,
    files: Vec<File>,
}

struct File {
    name: String,
    count: usize,
    /// The first few.
    places: Vec<String>,
}

impl Causes {
    /// Those of one unit.
    pub fn of(assembly: &Assembly, findings: &[Standing]) -> Causes {
        let mut causes = BTreeMap::new();
        for &Standing { finding, ref identity, fails } in findings {
            let key = Key { passes: !fails, level: finding.level, cause: identity.cause() };
            let item = causes.entry(key).or_insert_with(|| Item {
                example: assembly.render_one(finding, fails, stdout().is_terminal()),
                files: vec![File { name: assembly.input.name.clone(), count: 0, places: Vec::new() }],
            });
            let file = &mut item.files[0];
            file.count += 1;
            if file.places.len() < MOST_PLACES {
                file.places.push(match (&assembly.decoded, finding.address, &finding.at.file) {
                    (Some(_), Some(address), _) => format!("{address:#x}"),
                    (Some(_), None, _) => format!("line {} of {}", finding.line, demangled(&identity.kernel)),
                    (None, _, Some(included)) => format!("line {} of {included}", finding.line),
                    (None, _, None) => format!("line {}", finding.line),
                });
            }
        }
        Causes(causes)
    }

    /// Adds those of a later unit.
    pub fn add(&mut self, later: Causes) {
        for (key, Item { example, files }) in later.0 {
            let known = &mut self.0.entry(key).or_insert(Item { example, files: Vec::new() }).files;
            for file in files {
                match known.last_mut().filter(|last| last.name == file.name) {
                    Some(last) => {
                        last.count += file.count;
                        last.places.extend(file.places);
                        last.places.truncate(MOST_PLACES);
                    }
                    None => known.push(file),
                }
            }
        }
    }

    /// "12 findings of 3 causes", unless there is none.
    pub fn total(&self) -> Option<String> {
        let findings = counted(self.0.values().map(Item::count).sum(), "finding", "findings");
        (!self.0.is_empty()).then(|| format!("{findings} of {}", counted(self.0.len(), "cause", "causes")))
    }

    /// The gravest first, and of those the commonest.
    pub fn render(&self, is_verbose: bool) -> String {
        let [most_items, most_files] = if is_verbose { [usize::MAX; 2] } else { [MOST_SHOWN, MOST_FILES] };
        let mut items: Vec<_> = self.0.iter().collect();
        items.sort_by_cached_key(|(key, item)| (key.passes, key.level, Reverse(item.count())));
        let mut out = String::new();
        for (key, item) in items.iter().take(most_items) {
            out += &item.example;
            if item.count() > 1 {
                item.list(&key.cause, most_files, &mut out);
            }
            out += "\n\n";
        }
        if items.len() > most_items {
            let _ =
                writeln!(out, "{} more causes are not shown; --verbose shows them", items.len() - most_items);
        }
        out
    }
}

impl Item {
    fn count(&self) -> usize {
        self.files.iter().map(|file| file.count).sum()
    }

    fn list(&self, cause: &str, most_files: usize, out: &mut String) {
        let files = counted(self.files.len(), "file", "files");
        let _ = write!(out, "\n{} findings in {files} have this cause ({cause}):", self.count());
        for File { name, count, places } in self.files.iter().take(most_files) {
            let _ = write!(out, "\n  {name}: {}", places.join(", "));
            if *count > places.len() {
                let _ = write!(out, " and {} more", count - places.len());
            }
        }
        if let Some(more @ 1..) = self.files.len().checked_sub(most_files) {
            let _ =
                write!(out, "\n  and {}, which --verbose lists", counted(more, "more file", "more files"));
        }
    }
}
