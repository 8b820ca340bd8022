//! Help, and pipes that close.

use std::io;
use std::process::Stdio;

use crate::{Folder, ask, command};

#[test]
fn every_command_has_examples_that_it_takes() {
    let top = ask("--help", "");
    let listed = top.text().split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help");
    for name in names.chain([""]) {
        let help = ask(&format!("{name} --help"), "");
        let (_, examples) =
            help.text().split_once("\nExamples:\n").unwrap_or_else(|| panic!("{name} has none"));
        let calls: Vec<_> =
            examples.lines().filter_map(|line| Some(line.split_once("wavefence ")?.1)).collect();
        assert!(calls.len() > 1, "{name}");
        for call in calls {
            let call = call.split("  ").next().unwrap().split(['>', '|']).next().unwrap();
            // The files do not exist, but the call itself must be understood.
            let errors = ask(call, "").errors;
            assert!(!errors.contains("--help"), "{call}: {errors}");
        }
    }
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let racy = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n".repeat(2000);
    let files =
        [("racy.s", racy.as_bytes()), ("bad.s", b"v_bad\n"), ("f.ll", b"define void @f() { ret void }")];
    let folder = Folder::new("pipes", &files);
    for (arguments, status) in [
        ("check racy.s", 1),
        ("check racy.s racy.s --format json", 1),
        ("check bad.s", 2),
        ("check absent.s", 2),
        ("check --nonsense", 2),
        ("check --help", 0),
        ("fix racy.s", 0),
        ("compile f.ll --explain", 0),
        ("compile f.ll --emit json", 0),
        ("compile bad.s", 2),
        ("run bad.s", 2),
        ("litmus f.ll --format json", 2),
        ("isa --format json", 0),
        ("link racy.s", 0),
    ] {
        let closed = || Stdio::from(io::pipe().unwrap().1);
        let mut command = command(arguments);
        command.arg("--mcpu=gfx900").current_dir(&folder.0).stdout(closed()).stderr(closed());
        assert_eq!(command.status().unwrap().code(), Some(status), "{arguments}");
    }
}

#[test]
fn bash_completes_commands_and_rules() {
    let complete = |words: &str| {
        let script = ask("completions bash", "");
        let call = "COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n\
            _wavefence wavefence \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"\necho \"${COMPREPLY[@]}\"";
        let script = format!("{}\nCOMP_WORDS=(wavefence {words})\n{call}", script.text());
        wavefence_testkit::pipe("bash", &[], script).unwrap()
    };
    assert_eq!(["dis", "check --allow trans-f"].map(complete), ["disasm\n", "trans-forwarding\n"]);
}

#[test]
fn the_version_names_the_commit_and_llvm() {
    let head = wavefence_testkit::pipe("git", &["rev-parse", "HEAD"], "");
    let commit = head.map_or_else(|_| "commit".to_owned(), |hash| format!("(commit {}; ", &hash[..10]));
    let answer = ask("--version", "");
    assert!(
        [&commit, "LLVM 24", "LLVM 22"].iter().all(|part| answer.text().contains(part)),
        "{}",
        answer.text()
    );
}
