//! Runs the outsiders that tests compare with. `cargo xtask tools` installs them.
//!
//! LLVM 22's tools have Debian's names, such as `llc-22`. LLVM 24 is the one in Triton's wheel, behind
//! three programs of ours: `llc-24`, `llvm-mc-24` and `opt-24`. They read standard input, and take a
//! flag's value only after `=`. `xtask/llvm-24/tools.cpp` lists their flags.

use std::env;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

/// Where the project keeps the tools that it installs, if the user has a home.
pub fn cache() -> Option<PathBuf> {
    let folder = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")))?;
    Some(caches.join("wavefence"))
}

/// The folder of LLVM 24's programs.
pub fn llvm_24() -> Option<PathBuf> {
    Some(cache()?.join("llvm-24"))
}

/// Runs a program on an input, whether it succeeds or not.
pub fn run(program: &str, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    let own = llvm_24().filter(|_| program.ends_with("-24")).map(|folder| folder.join(program));
    let mut child = Command::new(own.unwrap_or_else(|| program.into()))
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {program}, which `cargo xtask tools` installs: {error}"));
    let (mut stdin, input) = (child.stdin.take().expect("it was piped"), input.as_ref());
    std::thread::scope(|scope| {
        // A program that refuses its flags reads nothing, and its status says so.
        scope.spawn(move || _ = stdin.write_all(input));
        child.wait_with_output().expect("the program was started")
    })
}

/// What a program prints or, where it fails, its errors.
pub fn pipe(program: &str, arguments: &[&str], input: impl AsRef<[u8]>) -> Result<String, String> {
    let output = run(program, arguments, input);
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(format!("{program}: {}", String::from_utf8_lossy(&output.stderr))),
    }
}
