//! `check` and `fix` as a script sees them.

use crate::{Answer, Folder, ask, command};

const RACE: &str = "  ds_read_b32 v1, v0\n  v_mov_b32 v2, v1\n";

/// The exit status, the standard output and the standard error.
fn run(arguments: &[&str], input: &[u8]) -> (i32, Vec<u8>, String) {
    let answer = Answer::of(command("").args(arguments).arg("--mcpu=gfx803"), input);
    (answer.status, answer.out, answer.errors)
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
  = see: wavefence rules result-read

1 missing wait in 2 instructions for gfx803. Not checked: races in LDS, which takes --group-size; data races in global memory; flags that look like plain accesses.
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
    let files: [(_, &[u8]); _] = [
        ("own/k.s", b".include \"near.inc\"\nv_mov_b32 v2, v1\n"),
        ("own/near.inc", b".include \"far.inc\"\n"),
        ("far/far.inc", b".if RACY\nds_read_b32 v1, v0\n.endif\n"),
    ];
    let folder = Folder::new("includes", &files);
    let statuses = ["", "-Ifar", "-Ifar --defsym RACY=0", "-I far --defsym=RACY=0x1"]
        .map(|more| folder.ask(&format!("check own/k.s --mcpu=gfx803 {more}")).status);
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
    let link = wavefence_permalink::Permalink::from_fragment(url.trim().split_once('#').unwrap().1);
    let options = link.unwrap().request.options;
    assert_eq!((&*options.includes[0].text, &*options.symbols[0].name), (RACE, "n"));
}

#[test]
fn a_link_needs_a_target_that_the_page_can_open() {
    for (flags, words) in [
        ("--mcpu gfx9999", "`gfx9999` is not an amdgcn processor"),
        ("--mcpu gfx900 --mattr +tgsplit", "tgsplit"),
        ("--mattr +nonsense", "nonsense"),
        ("--mtriple x86_64-linux", "x86_64"),
    ] {
        let answer = ask(&format!("link - {flags}"), RACE);
        assert!(answer.status == 2 && answer.out.is_empty() && answer.errors.contains(words), "{answer:?}");
    }
    assert_eq!(ask("link - --mattr +cumode", "a text with errors").status, 0);
}

#[test]
fn many_files_are_all_checked_and_the_worst_status_counts() {
    let folder = Folder::new("many", &[("clean.s", b"s_endpgm\n"), ("racy.s", RACE.as_bytes())]);
    let check = |arguments: &str| folder.ask(&format!("check --mcpu=gfx803 {arguments}"));
    let statuses = ["clean.s clean.s", "racy.s clean.s", "absent.s racy.s"].map(|files| check(files).status);
    assert_eq!(statuses, [0, 1, 2]);
    let answer = check("absent.s racy.s clean.s");
    assert!(answer.text().contains("\nracy.s: 1 missing wait") && answer.text().contains("\nclean.s: Clean"));
    let file = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["file"].take();
    let answer = check("racy.s clean.s --format json");
    assert_eq!(answer.text().lines().map(file).collect::<Vec<_>>(), ["racy.s", "clean.s"]);
}
