//! `check` and `fix` as a script sees them.

use std::io::Write;
use std::process::{Command, Stdio};

const RACE: &str = "  ds_read_b32 v1, v0\n  v_mov_b32 v2, v1\n";

/// The exit status, the standard output and the standard error.
fn run(arguments: &[&str], input: &[u8]) -> (i32, Vec<u8>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavefence"));
    command.args(arguments).arg("--mcpu=gfx803");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code().unwrap(), output.stdout, String::from_utf8(output.stderr).unwrap())
}

#[test]
fn findings_are_printed_as_rustc_prints_them() {
    let (status, out, _) = run(&["check", "-"], RACE.as_bytes());
    let expected = "\
error[missing-wait]: needs lgkmcnt(0): v1 is still being loaded by line 1
 --> <stdin>:2:3
  |
1 |   ds_read_b32 v1, v0
  |   ------------------ v1 comes from here, and no newer LDS access follows
2 |   v_mov_b32 v2, v1
  |   ^^^^^^^^^^^^^^^^
  |
  = help: add `s_waitcnt lgkmcnt(0)` before line 2

1 missing wait in 2 instructions for gfx803. Not checked: memory ordering between waves.
";
    assert_eq!((status, &*String::from_utf8(out).unwrap()), (1, expected));
}

#[test]
fn doubts_and_gaps_fail_only_when_denied() {
    let possible = "flat_load_dword v1, v[2:3]\ns_waitcnt vmcnt(0)\nv_mov_b32 v2, v1\n";
    for (text, own, other) in [(possible, "possible", "gap"), ("s_setpc_b64 s[4:5]\n", "gap", "possible")] {
        let status = |denied: &[&str]| run(&[&["check", "-"], denied].concat(), text.as_bytes()).0;
        let statuses = [
            status(&[]),
            status(&["--deny", other]),
            status(&["--deny", own]),
            status(&["--deny=possible,gap"]),
        ];
        assert_eq!(statuses, [0, 0, 1, 1]);
    }
}

#[test]
fn json_keeps_ignored_findings_apart() {
    let text = format!("{RACE}  ds_read_b32 v3, v0\n  v_mov_b32 v2, v3 ; wavefence: ignore on purpose\n");
    let json: serde_json::Value =
        serde_json::from_slice(&run(&["check", "-", "--format=json"], text.as_bytes()).1).unwrap();
    let fields = ["kind", "line", "counter", "count", "producer_line"]
        .map(|name| json["findings"][0][name].to_string());
    assert_eq!(fields, ["\"missing-wait\"", "2", "\"lgkmcnt\"", "0", "1"]);
    assert!(json["findings"][1].is_null());
    assert_eq!(json["ignored"][0]["ignored"], "on purpose");
}

#[test]
fn includes_are_found_beside_the_file_and_in_given_folders() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("includes");
    std::fs::create_dir_all(folder.join("far")).unwrap();
    std::fs::write(folder.join("near.inc"), ".include \"far.inc\"\n").unwrap();
    std::fs::write(folder.join("far/far.inc"), ".if RACY\nds_read_b32 v1, v0\n.endif\n").unwrap();
    std::fs::write(folder.join("k.s"), ".include \"near.inc\"\nv_mov_b32 v2, v1\n").unwrap();
    let (file, far) =
        (folder.join("k.s").display().to_string(), format!("-I{}", folder.join("far").display()));
    let status = |more: &[&str]| run(&[&["check", &*file], more].concat(), b"").0;
    let statuses = [
        status(&[]),
        status(&[&far]),
        status(&[&far, "--defsym", "RACY=0"]),
        status(&[&far, "--defsym=RACY=0x1"]),
    ];
    assert_eq!(statuses, [2, 2, 0, 1]);
}

#[test]
fn fix_keeps_every_byte_even_of_what_it_does_not_understand() {
    let (status, out, _) = run(&["fix", "-"], b"ds_read_b32 v1, v0 ; gr\xf6\xdfe\r\nv_mov_b32 v2, v1");
    assert_eq!(
        (status, &*out),
        (0, &b"ds_read_b32 v1, v0 ; gr\xf6\xdfe\r\ns_waitcnt lgkmcnt(0)\r\nv_mov_b32 v2, v1"[..])
    );
    let broken = format!(".include \"absent.inc\"\n{RACE}");
    let (status, out, errors) = run(&["fix", "-"], broken.as_bytes());
    assert_eq!((status, &*out), (2, broken.as_bytes()));
    assert!(errors.contains("absent.inc") && errors.contains("Nothing was changed"), "{errors}");
}

#[test]
fn a_link_holds_the_included_files_and_the_symbols() {
    let folder = env!("CARGO_TARGET_TMPDIR");
    std::fs::write(format!("{folder}/linked.inc"), RACE).unwrap();
    let (_, url, _) = run(&["link", "-", "-I", folder, "--defsym", "n=1"], b".include \"linked.inc\"\n");
    let url = String::from_utf8(url).unwrap();
    let link = wavefence_core::permalink::Permalink::from_fragment(url.trim().split_once('#').unwrap().1);
    let options = link.unwrap().request.options;
    assert_eq!((&*options.includes[0].text, &*options.symbols[0].name), (RACE, "n"));
}
