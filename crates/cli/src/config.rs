//! `wavefence.toml`: what a library checks, and the flags and rules for each path.

mod read;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use glob::{MatchOptions, Pattern};

use crate::assembly::{AssemblyFlags, WorkgroupFlags};
use crate::paths;
use crate::policy::Policy;

pub const FILE_NAME: &str = "wavefence.toml";

#[derive(clap::Args)]
pub struct ConfigFlags {
    /// Take flags and rules from this file [default: the nearest wavefence.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read no wavefence.toml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

#[derive(Default)]
pub struct Config {
    /// Absolute. Absent where there is no such file.
    pub file: Option<PathBuf>,
    /// What `check` takes when it is given nothing.
    pub paths: Vec<PathBuf>,
    pub baseline: Option<PathBuf>,
    exclude: Vec<Pattern>,
    settings: Settings,
    overrides: Vec<(Vec<Pattern>, Settings)>,
}

/// All that may differ from one file to the next.
#[derive(Clone, Default)]
pub struct Settings {
    pub assembly: AssemblyFlags,
    pub workgroup: WorkgroupFlags,
    pub policy: Policy,
}

impl Settings {
    /// These, with later ones laid over them.
    fn then(self, later: &Settings) -> Settings {
        Settings {
            assembly: self.assembly.then(&later.assembly),
            workgroup: WorkgroupFlags {
                group_size: later.workgroup.group_size.or(self.workgroup.group_size),
            },
            policy: self.policy.then(&later.policy),
        }
    }
}

impl ConfigFlags {
    /// The file that is nearest to the paths, or else to the current folder.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Config> {
        if let Some(file) = &self.config {
            return read::file(file);
        }
        if self.no_config {
            return Ok(Config::default());
        }
        let nearest = |path: &Path| {
            paths::absolute(path).ancestors().map(|folder| folder.join(FILE_NAME)).find(|it| it.is_file())
        };
        let mut found: Vec<_> = paths.iter().filter_map(|path| nearest(path)).collect();
        found.dedup();
        if let [one, other, ..] = &found[..] {
            let [one, other] = [one, other].map(|file| paths::shown(file).display().to_string());
            bail!("both {one} and {other} apply; give each its own run, or choose one with --config");
        }
        let file = found.pop().or_else(|| nearest(Path::new(".")));
        file.map_or_else(|| Ok(Config::default()), |file| read::file(&paths::shown(&file)))
    }
}

impl Config {
    pub fn folder(&self) -> Option<&Path> {
        self.file.as_deref()?.parent()
    }

    /// The top of the file, then each override that takes the path, then the command line.
    pub fn settings(&self, path: &Path, command_line: &Settings) -> Settings {
        let overrides = self.overrides.iter().filter(|(files, _)| self.takes(files, path));
        let layers = overrides.map(|(_, settings)| settings).chain([command_line]);
        layers.fold(self.settings.clone(), Settings::then)
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.takes(&self.exclude, path)
    }

    /// Whether a pattern fits the path, or a folder that holds it.
    fn takes(&self, patterns: &[Pattern], path: &Path) -> bool {
        let Some(folder) = self.folder().filter(|_| !patterns.is_empty()) else { return false };
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let path = paths::relative(path, folder);
        let mut starts = path.match_indices('/').map(|(at, _)| &path[..at]).chain([&*path]);
        starts.any(|start| patterns.iter().any(|pattern| pattern.matches_with(start, options)))
    }
}
