//! No command loses a file's bytes, or takes for code what is none.

#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::process::Command;

use crate::{Answer, Folder, PROGRAM, ask};

const RACY: &str = "; größe\r\nglobal_load_dword v1, v[2:3], off\r\nv_mov_b32 v0, v1";
const FIXED: &str = "; größe\r\nglobal_load_dword v1, v[2:3], off\r\ns_waitcnt vmcnt(0)\r\nv_mov_b32 v0, v1";

const TWO_STORES: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %a, ptr addrspace(1) %b) {
  store i8 1, ptr addrspace(1) %a
  %second = getelementptr i8, ptr addrspace(1) %b, i32 1
  store i8 2, ptr addrspace(1) %second
  ret void
}";

impl Folder {
    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.join(name)).unwrap()
    }

    /// Runs a line of the shell, in which `$0` is the program.
    fn shell(&self, line: &str) -> Answer {
        Answer::of(Command::new("sh").args(["-c", line, PROGRAM]).current_dir(&self.0), b"")
    }
}

#[test]
fn fix_in_place_keeps_the_encoding_the_permissions_and_a_link() {
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.chars().map(|it| it as u8).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for form in forms {
        let folder = Folder::new("in-place", &[("real/a.s", &form(RACY)), ("b.s", &form(FIXED))]);
        symlink("real/a.s", folder.0.join("a.s")).unwrap();
        fs::set_permissions(folder.0.join("a.s"), Permissions::from_mode(0o750)).unwrap();
        let metadata = |name| fs::symlink_metadata(folder.0.join(name)).unwrap();
        let clean = metadata("b.s").ino();
        let answer = folder.ask("fix --in-place a.s absent.s b.s --mcpu gfx942");
        assert_eq!((answer.status, answer.text()), (2, ""));
        for words in ["a.s: 1 change was made", "cannot read absent.s", "b.s: Nothing was changed"] {
            assert!(answer.errors.contains(words), "{}", answer.errors);
        }
        assert_eq!(folder.bytes("real/a.s"), form(FIXED));
        assert!(metadata("a.s").is_symlink() && metadata("real/a.s").mode() & 0o777 == 0o750);
        assert_eq!(metadata("b.s").ino(), clean);
    }
}

#[test]
fn fix_refuses_calls_that_would_lose_or_mix_texts() {
    let folder = Folder::new("fix-calls", &[("a.s", RACY.as_bytes())]);
    for (call, words) in
        [("a.s >> ./a.s", "--in-place"), ("a.s a.s", "only one text"), ("-i -", "standard input")]
    {
        let answer = folder.shell(&format!("$0 fix --mcpu gfx942 {call}"));
        assert!(answer.status == 2 && answer.errors.contains(words), "{call}: {answer:?}");
        assert_eq!(folder.bytes("a.s"), RACY.as_bytes());
    }
}

#[test]
fn a_long_file_is_checked_in_a_small_address_space() {
    let long = format!("{}{RACY}", "; more\n".repeat(30_000));
    let folder = Folder::new("address-space", &[("a.s", long.as_bytes())]);
    let answer = folder.shell("ulimit -v 125000; $0 check a.s --mcpu gfx942");
    assert_eq!(answer.status, 1, "{}", answer.errors);
}

#[test]
fn a_write_that_fails_changes_no_file() {
    let (long, large) = (format!("{}{RACY}", "; more\n".repeat(2000)), [7; 16 << 10]);
    let files =
        [("a.s", long.as_bytes()), ("k.ll", TWO_STORES.as_bytes()), ("small", &[7; 2]), ("large", &large)];
    let folder = Folder::new("full-disk", &files);
    for call in ["fix --in-place a.s", "run k.ll --arg inout:small --arg inout:large"] {
        let answer = folder.shell(&format!("trap '' XFSZ; ulimit -f 4; $0 {call} --mcpu gfx942"));
        assert!(answer.status == 2 && answer.errors.contains("no file was changed"), "{call}: {answer:?}");
        assert!(files.iter().all(|(name, bytes)| folder.bytes(name) == *bytes), "{call}");
        assert_eq!(fs::read_dir(&folder.0).unwrap().count(), files.len());
    }
}

#[test]
fn a_file_that_is_given_twice_is_one_buffer() {
    for other in ["data", "./data", "soft", "hard"] {
        let folder = Folder::new("given-twice", &[("k.ll", TWO_STORES.as_bytes()), ("data", &[0; 3])]);
        symlink("data", folder.0.join("soft")).unwrap();
        fs::hard_link(folder.0.join("data"), folder.0.join("hard")).unwrap();
        let answer = folder.ask(&format!("run k.ll --mcpu gfx942 --arg inout:data --arg inout:{other}"));
        assert_eq!(answer.outcome(), (0, String::new()));
        assert_eq!([folder.bytes("data"), folder.bytes(other)], [[1, 2, 0]; 2], "{other}");
    }
}

#[test]
fn every_command_refuses_a_binary_file() {
    // It has no NUL at its start, and no signature.
    let noise: Vec<u8> = (1..600_u32).map(|n| (n * 97 % 251) as u8).collect();
    for (bytes, words) in [(&noise[..], "binary file"), (b"\x7fELF\x02\x01\x01\0", "code object")] {
        let test = format!("; thread: k\n; exists: 1 == 1\n{}", TWO_STORES.replace("amdgpu_kernel", ""));
        let files = [
            ("bin", bytes),
            ("a.s", RACY.as_bytes()),
            ("i.s", b".include \"bin\""),
            ("t.ll", test.as_bytes()),
        ];
        let folder = Folder::new("binary", &files);
        let alone = ["check", "fix", "fix -i", "compile", "run", "litmus", "link", "diff a.s"]
            .map(|it| format!("{it} bin"));
        let beside =
            ["diff bin a.s", "link a.s --after bin", "litmus t.ll --code bin", "check i.s", "link i.s"];
        for call in alone.iter().map(String::as_str).chain(beside) {
            let answer = folder.ask(&format!("{call} --mcpu gfx942"));
            assert!(answer.status == 2 && answer.errors.contains(words), "{call}: {}", answer.errors);
        }
        assert_eq!(folder.bytes("bin"), bytes);
    }
}

#[test]
fn a_text_with_no_code_has_status_2() {
    for text in ["", "\n; only a comment\n", ".text\nk:\n.if 0\ns_endpgm\n.endif\n"] {
        for command in ["check", "fix"] {
            let answer = ask(&format!("{command} - --mcpu gfx942"), text);
            assert!(
                answer.status == 2 && answer.errors.contains("no instructions"),
                "{command} {text}: {answer:?}"
            );
        }
    }
}

#[test]
fn source_code_is_told_how_to_become_ir() {
    for call in ["check -", "check - --mcpu gfx1100", "fix -", "compile -", "run -", "litmus -"] {
        let answer = ask(call, "// A kernel.\n__global__ void k(float *x) {\n  x[threadIdx.x] = 0;\n}\n");
        assert_eq!(
            (answer.status, answer.errors.matches("error").count()),
            (2, 1),
            "{call}: {}",
            answer.errors
        );
        assert!(
            answer.errors.contains("<stdin>:2:1") && answer.errors.contains("hipcc --offload-arch="),
            "{call}"
        );
    }
}
