//! The program, as a shell or a script sees it.

mod assembly;
mod binaries;
mod cost;
mod diff;
mod files;
mod forms;
mod isa;
mod library;
mod limits;
mod run;
mod shell;
mod stages;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

const PROGRAM: &str = env!("CARGO_BIN_EXE_wavefence");

#[derive(Debug, PartialEq, Eq)]
struct Answer {
    status: i32,
    out: Vec<u8>,
    errors: String,
}

impl Answer {
    #[track_caller]
    fn of(command: &mut Command, input: &[u8]) -> Answer {
        let output = wavefence_testkit::feed(command, input);
        let errors = String::from_utf8(output.stderr).unwrap();
        let status = output.status.code().unwrap_or_else(|| panic!("{}: {errors:.500}", output.status));
        Answer { status, out: output.stdout, errors }
    }

    fn text(&self) -> &str {
        str::from_utf8(&self.out).unwrap()
    }

    /// The status, and the result or, on failure, the errors.
    fn outcome(self) -> (i32, String) {
        (self.status, if self.status == 0 { self.text().into() } else { self.errors })
    }

    fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.out).unwrap()
    }
}

/// The arguments are split at blanks.
fn command(arguments: &str) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(arguments.split_whitespace());
    command
}

#[track_caller]
fn ask(arguments: &str, input: impl AsRef<[u8]>) -> Answer {
    Answer::of(&mut command(arguments), input.as_ref())
}

/// A place for one test's files.
struct Folder(PathBuf);

impl Folder {
    fn new(name: &str, files: &[(&str, &[u8])]) -> Folder {
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
        let _ = fs::remove_dir_all(&folder);
        for (name, bytes) in files {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
        Folder(folder)
    }

    #[track_caller]
    fn ask(&self, arguments: &str) -> Answer {
        Answer::of(command(arguments).current_dir(&self.0), b"")
    }
}
