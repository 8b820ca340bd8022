//! `diff` as a script sees it.

use crate::Folder;

const BEFORE: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\nk:\n  ds_read_b32 v1, v0\n  \
    s_waitcnt lgkmcnt(0)\n  v_mov_b32 v2, v1\n  s_endpgm\n";

/// The exit status and the standard output, for a second text that may include `wait.inc`.
fn run(test: &str, after: &str, flags: &[&str]) -> (i32, String) {
    let files = [("before.s", BEFORE), ("after.s", after), ("wait.inc", "s_waitcnt lgkmcnt(0)\n")];
    let folder = Folder::new(test, &files.map(|(name, text)| (name, text.as_bytes())));
    let answer = folder.ask(&format!("diff before.s after.s {}", flags.join(" ")));
    (answer.status, answer.text().into())
}

#[test]
fn a_race_is_printed_with_both_places_and_fails() {
    let after = "k:\n  ds_read_b32 v7, v0\n  v_mov_b32 v2, v7\n  s_endpgm\n";
    let expected = "\
race: wait removed in k
  before.s:4  s_waitcnt lgkmcnt(0)
  after.s:3   (none)
  = line 3 needs lgkmcnt(0): v7 is still being loaded by line 2

1 difference in 1 function for gfx942: 1 race.
";
    assert_eq!(run("diff-race", after, &[]), (1, expected.into()));
    let json: serde_json::Value = serde_json::from_str(&run("diff-race", after, &["--json"]).1).unwrap();
    let first = &json["differences"][0];
    assert_eq!([&first["verdict"], &first["subject"], &first["change"]], ["race", "wait", "removed"]);
    assert_eq!(first["before"]["line"], 4);
}

#[test]
fn an_included_file_is_read_and_an_error_is_never_fine() {
    let after = "k:\n  ds_read_b32 v7, v0\n  .include \"wait.inc\"\n  v_mov_b32 v2, v7\n  s_endpgm\n";
    assert_eq!(run("diff-include", after, &[]).0, 0);
    assert_eq!(run("diff-include", &after.replace("v_mov", "v_move"), &[]).0, 2);
}
