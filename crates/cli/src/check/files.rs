//! The files to check: those that are named, and those in folders that hold code for an AMD GPU.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use memchr::memmem;
use walkdir::{DirEntry, WalkDir};

use crate::config::{self, Config};
use crate::input::Input;
use crate::{paths, say};

/// The endings of text that may be for any processor.
const TEXT_ENDINGS: &[&str] = &["s", "asm", "isa", "ll", "llir"];
/// A file with one of these is ours whatever it holds, so that a damaged one gets an error.
const OWN_ENDINGS: &[&str] = &["amdgcn", "rocmasm", "co", "hsaco", "hipfb"];

pub struct Candidate {
    pub path: PathBuf,
    /// A file that the user named is never skipped.
    pub is_named: bool,
    /// Why it is skipped unread.
    pub skip: Option<Skip>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    Foreign,
    NotChosen,
    Included,
    Compiled,
    Duplicate,
    Excluded,
}

impl Skip {
    /// It follows a count, or a file's name.
    pub fn explain(self) -> &'static str {
        match self {
            Skip::Foreign => "with no AMDGPU code",
            Skip::NotChosen => "without the chosen target or kernel",
            Skip::Included => "for other files to include",
            Skip::Compiled => "of IR beside its compiled code",
            Skip::Duplicate => "checked by another name",
            Skip::Excluded => "excluded",
        }
    }
}

/// In the order of the paths, and by name within a folder. An error is a folder that could not be read.
pub fn find(paths: &[PathBuf], config: &Config) -> Vec<Result<Candidate>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    seen.extend(paths.iter().map(|path| real(path)));
    for root in paths {
        if !root.is_dir() {
            found.push(Ok(Candidate { path: root.clone(), is_named: true, skip: None }));
            continue;
        }
        let (start, mut walk) =
            (found.len(), WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter());
        while let Some(entry) = walk.next() {
            match entry {
                Ok(entry) if entry.depth() == 0 => {}
                Ok(entry) if entry.file_type().is_dir() => {
                    if is_hidden(&entry) {
                        walk.skip_current_dir();
                    } else if config.excludes(entry.path()) {
                        walk.skip_current_dir();
                        found.push(Ok(Candidate {
                            path: entry.into_path(),
                            is_named: false,
                            skip: Some(Skip::Excluded),
                        }));
                    }
                }
                Ok(entry) => found.extend(candidate(&entry, config).map(Ok)),
                Err(error) if error.loop_ancestor().is_some() => {}
                // A dangling link matters only if its name promises code.
                Err(error) if error.path().is_some_and(|it| it.is_symlink() && !has_known_ending(it)) => {}
                Err(error) => found.push(Err(anyhow!("cannot read a part of {}: {error}", root.display()))),
            }
        }
        // Of a file's names, the one with no link on its way is kept.
        let mut own: Vec<_> = found[start..].iter_mut().flatten().filter(|it| it.skip.is_none()).collect();
        own.sort_by_cached_key(|it| it.path.ancestors().filter(|part| part.is_symlink()).count());
        for candidate in own {
            candidate.skip = (!seen.insert(real(&candidate.path))).then_some(Skip::Duplicate);
        }
    }
    found
}

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// `None` for what is plainly something else, which is not even counted.
fn candidate(entry: &DirEntry, config: &Config) -> Option<Candidate> {
    let path = entry.path().strip_prefix(".").unwrap_or(entry.path());
    if entry.file_name() == config::FILE_NAME && config.file != Some(paths::absolute(path)) {
        say(format_args!(
            "warning: {} is not read, since it lies below the folder that is checked",
            path.display()
        ));
    }
    if is_hidden(entry) || !entry.file_type().is_file() || !(has_known_ending(path) || starts_as_binary(path))
    {
        return None;
    }
    // Triton keeps each stage of a kernel, and what it made of the IR is what runs.
    let is_compiled = has_ending(path, &["llir"])
        && ["hsaco", "amdgcn"].iter().any(|ending| path.with_extension(ending).is_file());
    let skip = config.excludes(path).then_some(Skip::Excluded).or(is_compiled.then_some(Skip::Compiled));
    Some(Candidate { path: path.to_owned(), is_named: false, skip })
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|own| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
}

fn has_known_ending(path: &Path) -> bool {
    has_ending(path, TEXT_ENDINGS) || has_ending(path, OWN_ENDINGS)
}

fn starts_as_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(32).read_to_end(&mut start));
    read.is_ok() && wavefence_object::is_binary(&start)
}

/// Whether a text in a folder is plainly for another processor. One that is empty or damaged is not.
pub fn is_foreign(path: &Path, text: &str) -> bool {
    const STARTS: [&str; 9] =
        ["s_", "v_", "ds_", "buffer_", "global_", "flat_", "scratch_", "image_", "tensor_"];
    let is_instruction = |word: &str| {
        STARTS.iter().any(|start| word.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)))
            && wavefence_ide::reference::processor_with(&word.to_ascii_lowercase()).is_some()
    };
    let is_sign = |word: &str| {
        [".include", ".amd", ".hsa_"].iter().any(|start| word.starts_with(start))
            || word.contains("amdgcn")
            || word.contains("amdgpu")
            || is_instruction(word)
    };
    !has_ending(path, OWN_ENDINGS)
        && !text.split_ascii_whitespace().any(is_sign)
        && !text.trim().is_empty()
        && wavefence_core::not_text(text).is_none()
}

/// The real paths of the files that the candidates include. `folders` gives where each looks for them.
pub fn included<'c>(
    candidates: impl Iterator<Item = &'c Candidate>,
    folders: impl Fn(&Path) -> Vec<PathBuf>,
) -> HashSet<PathBuf> {
    let mut included = HashSet::new();
    for Candidate { path, .. } in
        candidates.filter(|it| it.skip.is_none() && has_ending(&it.path, TEXT_ENDINGS))
    {
        let (text, folders) = (Input::read_text(path).unwrap_or_default(), folders(path));
        for at in memmem::find_iter(text.as_bytes(), ".include") {
            let is_directive =
                text[..at].trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|it| it == '\n');
            let name =
                text[at..].lines().next().and_then(|line| line.split('"').nth(1)).filter(|_| is_directive);
            let real = |name| folders.iter().find_map(|folder| fs::canonicalize(folder.join(name)).ok());
            included.extend(
                name.and_then(real).filter(|real| fs::canonicalize(path).ok().as_ref() != Some(real)),
            );
        }
    }
    included
}
