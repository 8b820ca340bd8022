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
    feed(Command::new(own.unwrap_or_else(|| program.into())).args(arguments), input)
}

/// Runs a command on an input, whether it succeeds or not.
pub fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let program = command.get_program().display().to_string();
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap_or_else(
            |error| panic!("cannot run {program}, which `cargo xtask tools` installs: {error}"),
        );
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

/// The bytes that a program of LLVM 22 prints, or the start of its complaint. It gets 15 seconds of a processor:
/// LLVM loops for ever on a few generated programs.
pub fn pipe_in_time(program: &str, arguments: &[&str], input: &str) -> Result<Vec<u8>, String> {
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -t 15; exec "$0" "$@""#, program]).args(arguments);
    let output = feed(command.env("LLVM_DISABLE_SYMBOLIZATION", "1"), input);
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    Err(format!("{program} failed: {}", complaint.lines().take(2).collect::<Vec<_>>().join(" ")))
}

/// What one of LLVM 22's tools, such as `llc`, prints for an input that it must accept.
#[track_caller]
pub fn llvm(tool: &str, arguments: &[&str], input: &str) -> String {
    match pipe(&format!("{tool}-22"), arguments, input) {
        Ok(output) => output,
        Err(complaint) => panic!("{complaint}\n{input}"),
    }
}

/// Saves a text for whoever looks into a failure.
pub fn keep(name: &str, text: &str) -> PathBuf {
    let test = std::thread::current().name().unwrap_or_default().replace("::", "-");
    // A test program is in `target/PROFILE/deps`.
    let program = env::current_exe().unwrap();
    let path = program.ancestors().nth(3).unwrap().join("tmp").join(test).join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, text).unwrap();
    path
}
