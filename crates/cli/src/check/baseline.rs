//! The findings that a library has accepted, so that only new ones fail.
//!
//! A baseline counts the findings of each [`Identity`], for each file and processor. Sites only say which of too
//! many findings are the new ones.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::identity::{Identity, Site};
use crate::{output, paths};

pub const FILE_NAME: &str = "wavefence-baseline.json";
const FORMAT: u32 = 1;

/// The findings of one file, by processor and identity.
pub type Findings = BTreeMap<(String, Identity), Vec<Site>>;

pub struct Baseline {
    pub path: PathBuf,
    /// What the names of files start from.
    folder: PathBuf,
    files: BTreeMap<String, Findings>,
    /// The findings of files that are no longer there, by the last part of their names. A file keeps them when it is
    /// moved, as by a build whose folders are named after hashes.
    moved: HashMap<String, Findings>,
}

/// What this run has met in one file.
#[derive(Default)]
pub struct Seen {
    /// The processor of each unit, with its kernel where only some were chosen.
    pub units: BTreeSet<(String, Option<String>)>,
    pub findings: Findings,
}

#[derive(Deserialize)]
struct Document {
    format: u32,
    findings: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    file: String,
    processor: String,
    #[serde(flatten)]
    identity: Identity,
    sites: Vec<Site>,
}

impl Baseline {
    /// One that is to be written need not be there yet.
    pub fn read(path: &Path, is_written: bool) -> Result<Baseline> {
        let folder = paths::absolute(&path.join(".."));
        let mut files = BTreeMap::<String, Findings>::new();
        if path.exists() {
            let cannot_read = || format!("cannot read the baseline {}", path.display());
            let bytes = fs::read(path).with_context(cannot_read)?;
            let Document { format, findings } = serde_json::from_slice(&bytes).with_context(cannot_read)?;
            ensure!(
                format == FORMAT,
                "{}: it has format {format}, and this release reads {FORMAT}",
                cannot_read()
            );
            for Entry { file, processor, identity, sites } in findings {
                add(files.entry(file).or_default(), [((processor, identity), sites)]);
            }
        } else {
            ensure!(is_written, "there is no baseline {}; --update-baseline writes it", path.display());
        }
        let mut moved = HashMap::<String, Findings>::new();
        for (name, findings) in files.iter().filter(|(name, _)| !is_there(&folder, name)) {
            add(moved.entry(last_part(name).to_owned()).or_default(), findings.clone());
        }
        Ok(Baseline { path: path.to_owned(), folder, files, moved })
    }

    pub fn name_of(&self, file: &Path) -> String {
        if file == Path::new("-") { STDIN.to_owned() } else { paths::relative(file, &self.folder) }
    }

    fn findings_of(&self, name: &str) -> Option<&Findings> {
        self.files.get(name).or_else(|| self.moved.get(last_part(name)))
    }

    /// Which of these findings of one identity it accepts.
    pub fn accepts(&self, name: &str, key: &(String, Identity), found: &[Site]) -> Vec<bool> {
        pair(self.findings_of(name).and_then(|findings| findings.get(key)).map_or(&[], Vec::as_slice), found)
    }

    /// How many findings it has for the code that was checked, and that code no longer has.
    pub fn count_gone(&self, seen: &BTreeMap<String, Seen>) -> usize {
        let of_file = |(name, seen): (&String, &Seen)| {
            let known = self.files.get(name).into_iter().flatten().filter(|(key, _)| seen.covers(key));
            let gone = known
                .map(|(key, sites)| sites.len().saturating_sub(seen.findings.get(key).map_or(0, Vec::len)));
            gone.sum::<usize>()
        };
        seen.iter().map(of_file).sum()
    }

    /// Writes what was seen. What it had of code that was not checked stays, unless the file is gone.
    /// Gives how many findings it then accepts.
    pub fn write(&self, seen: BTreeMap<String, Seen>) -> Result<usize> {
        let mut files = self.files.clone();
        files.retain(|name, _| is_there(&self.folder, name));
        for (name, seen) in seen {
            let findings = files.entry(name).or_default();
            findings.retain(|key, _| !seen.covers(key));
            add(findings, seen.findings);
        }
        let (mut lines, mut count) = (Vec::new(), 0);
        for (file, findings) in files {
            for ((processor, identity), mut sites) in findings {
                count += sites.len();
                sites.sort_unstable();
                let entry = Entry { file: file.clone(), processor, identity, sites };
                lines.push(format!("\n{}", serde_json::to_string(&entry)?));
            }
        }
        let text = format!("{{\"format\":{FORMAT},\"findings\":[{}\n]}}\n", lines.join(","));
        output::write(&self.path, text.as_bytes())?;
        Ok(count)
    }
}

const STDIN: &str = "<stdin>";

fn is_there(folder: &Path, name: &str) -> bool {
    name == STDIN || folder.join(name).exists()
}

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// A binary may hold several copies of a kernel. Each is held to the baseline by itself, so the worst counts.
pub fn add(findings: &mut Findings, more: impl IntoIterator<Item = ((String, Identity), Vec<Site>)>) {
    for (key, sites) in more {
        let known = findings.entry(key).or_default();
        if sites.len() > known.len() {
            *known = sites;
        }
    }
}

impl Seen {
    fn covers(&self, (processor, identity): &(String, Identity)) -> bool {
        let kernels = [None, Some(identity.kernel.clone())];
        kernels.into_iter().any(|kernel| self.units.contains(&(processor.clone(), kernel)))
    }
}

/// The hashes that two sites must share, with 0 for those that may differ.
type Likeness = fn(&Site) -> (u16, u16);

/// Gives each known site to at most one that was found, the likeliest first. Says which of those got one.
fn pair(known: &[Site], found: &[Site]) -> Vec<bool> {
    let (mut is_paired, mut free) = (vec![false; found.len()], known.to_vec());
    // Sites in macros go first, since only the known sites with as many expansions will do for them.
    let mut order: Vec<usize> = (0..found.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(found[index].expansions));
    let likenesses: [Likeness; 4] =
        [|it| (it.operands, it.surroundings), |it| (it.operands, 0), |it| (0, it.surroundings), |_| (0, 0)];
    for likeness in likenesses {
        let mut by_likeness: BTreeMap<_, _> = free
            .iter()
            .enumerate()
            .map(|(index, &site)| ((likeness(&site), site.expansions, index), site))
            .collect();
        for &index in &order {
            let (own, expansions) = (likeness(&found[index]), found[index].expansions);
            let mut fitting = by_likeness.range((own, expansions, 0)..=(own, u32::MAX, usize::MAX));
            if let Some((&key, _)) = fitting.next().filter(|_| !is_paired[index]) {
                is_paired[index] = by_likeness.remove(&key).is_some();
            }
        }
        free = by_likeness.into_values().collect();
    }
    is_paired
}
