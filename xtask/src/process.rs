//! Finding and running other programs.

use std::env;
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The top of the checkout.
pub fn root() -> PathBuf {
    // Cargo sets the variable when it runs us. The built-in value goes stale when a checkout moves.
    let xtask = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).parent().unwrap_or(Path::new(".")).to_owned()
}

pub fn say(what: &str) {
    eprintln!("xtask: {what}");
}

/// The folders in which programs are looked for: `PATH`, and ours before it.
#[derive(Clone)]
pub struct SearchPath(Vec<PathBuf>);

impl SearchPath {
    pub fn system() -> SearchPath {
        SearchPath(env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect())
    }

    pub fn prepend(&mut self, folder: PathBuf) {
        self.0.insert(0, folder);
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        self.0.iter().map(|folder| folder.join(program)).find(|path| path.is_file())
    }

    /// A command that runs at the top of the checkout, and whose children see this path too.
    pub fn command<S: AsRef<OsStr>>(&self, program: &str, args: impl IntoIterator<Item = S>) -> Command {
        let mut command = Command::new(self.find(program).unwrap_or_else(|| program.into()));
        // `CARGO` names the cargo that started us, which may not be the one on this path.
        command.args(args).current_dir(root()).env_remove("CARGO");
        if let Ok(path) = env::join_paths(&self.0) {
            command.env("PATH", path);
        }
        command
    }
}

/// Says what it runs, runs it, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words: Vec<_> = [program].into_iter().chain(command.get_args()).map(OsStr::to_string_lossy).collect();
    let line = words.join(" ");
    say(&format!("$ {line}"));
    let status = command.status().with_context(|| format!("cannot start `{line}`"))?;
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}

/// What a command prints, or `None` where it is absent or fails.
pub fn ask(command: &mut Command) -> Option<String> {
    let output = command.stderr(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Writes a generated file or, with `check`, fails if it is stale.
pub fn update(file: &str, text: &str, task: &str, check: bool) -> Result<()> {
    let path = root().join(file);
    if !std::fs::read_to_string(&path).is_ok_and(|old| old.lines().eq(text.lines())) {
        anyhow::ensure!(!check, "{file} is stale: run `cargo xtask {task}`");
        std::fs::write(path, text)?;
    }
    Ok(())
}

/// Runs a generator. That takes minutes, so a `check` is not repeated while its `inputs` stay the same: the files
/// and folders of the generator and of what it has written.
pub fn unless_unchanged(
    name: &str,
    inputs: &[&str],
    check: bool,
    generate: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let fingerprint = || -> Result<String> {
        let mut files = Vec::new();
        for path in inputs.iter().map(|input| root().join(input)) {
            match std::fs::read_dir(&path) {
                Ok(entries) => files.extend(entries.flatten().map(|entry| entry.path())),
                Err(_) => files.push(path),
            }
        }
        files.sort();
        let mut hasher = DefaultHasher::new();
        for file in files {
            std::fs::read(file)?.hash(&mut hasher);
        }
        Ok(hasher.finish().to_string())
    };
    let stamp = root().join(format!("target/{name}.stamp"));
    if check && std::fs::read_to_string(&stamp).ok() == Some(fingerprint()?) {
        return Ok(());
    }
    generate()?;
    Ok(std::fs::write(stamp, fingerprint()?)?)
}
