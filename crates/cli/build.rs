//! Finds the commit that `--version` names. Only this crate is built again when it changes.

use std::fs;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=commit.txt");
    let commit = of_package().or_else(of_archive).or_else(of_checkout);
    let words = commit.and_then(|hash| Some(format!("commit {}", hash.get(..10)?)));
    println!("cargo::rustc-env=WAVEFENCE_COMMIT={}", words.as_deref().unwrap_or("unknown commit"));
}

/// `cargo package` records it.
fn of_package() -> Option<String> {
    let record = fs::read_to_string(".cargo_vcs_info.json").ok()?;
    Some(record.split('"').skip_while(|&part| part != "sha1").nth(2)?.to_owned())
}

/// `git archive` fills it in, as for the copy that a GitHub Action runs from.
fn of_archive() -> Option<String> {
    fs::read_to_string("commit.txt").ok().filter(|text| !text.starts_with('$'))
}

/// `cargo install --git` builds in a checkout too.
fn of_checkout() -> Option<String> {
    // Sources may be unpacked within some other repository.
    git(&["ls-files", "--error-unmatch", "Cargo.toml"])?;
    let moved_by_commits = ["HEAD", "logs/HEAD"].map(|name| git(&["rev-parse", "--git-path", name]));
    for path in moved_by_commits.iter().flatten().filter(|path| Path::new(path).exists()) {
        println!("cargo::rerun-if-changed={path}");
    }
    git(&["rev-parse", "HEAD"])
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok().filter(|it| it.status.success())?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
}
