//! `check` on a whole library: folders, rules, `wavefence.toml`, causes, baselines and SARIF.

use std::fs;

use serde_json::Value;

use crate::binaries::object;
use crate::{Answer, Folder, ask};

const TARGET: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n";

fn text(body: &str) -> Vec<u8> {
    format!("{TARGET}{body}\ns_endpgm\n").into()
}

fn race(register: u32) -> String {
    format!("ds_read_b32 v{register}, v0\nv_mov_b32 v2, v{register}\n")
}

fn scalar_race(register: u32) -> String {
    format!("s_memtime s[{register}:{}]\ns_mov_b32 s2, s{register}\n", register + 1)
}

impl Folder {
    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
}

impl Answer {
    fn units(&self) -> Vec<Value> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Each finding as its file and a field, such as `a.s:3`.
    fn found(&self, field: &str) -> Vec<String> {
        let of_unit = |unit: &Value| {
            let findings = unit["findings"].as_array().unwrap().iter();
            findings.map(|it| format!("{}:{}", unit["file"], it[field]).replace('"', "")).collect::<Vec<_>>()
        };
        self.units().iter().flat_map(of_unit).collect()
    }
}

#[test]
fn a_folder_gives_what_is_ours_once_and_in_order() {
    let host = wavefence_testkit::run("llvm-mc-22", &["-triple=x86_64-linux", "-filetype=obj"], "ret").stdout;
    let ir =
        b"target triple = \"amdgcn-amd-amdhsa\"\ndefine void @f() \"target-cpu\"=\"gfx942\" { ret void }";
    let files: [(_, &[u8]); _] = [
        ("a/racy.S", &text(&race(1))),
        ("b/bad.s", &text("v_nonsense")),
        ("b/k.so.1", &object("s_nop 0")),
        ("b/macros.s", b".macro load\nds_read_b32 v1, v0\n.endm\n"),
        ("b/user.s", &text(".include \"macros.s\"\nload")),
        ("c/f.ll", ir),
        ("c/k.amdgcn", &text("")),
        ("c/k.llir", ir),
        ("host/x86.s", b"v_table:\n  movl %eax, %ebx\n  ret\n"),
        ("host/x86.o", &host),
        ("notes.md", b"s_endpgm"),
        (".git/old.s", &text(&race(1))),
    ];
    let folder = Folder::new("library-folder", &files);
    std::os::unix::fs::symlink("k.so.1", folder.0.join("b/k.so")).unwrap();
    std::os::unix::fs::symlink("..", folder.0.join("b/loop")).unwrap();
    let answer = folder.ask("check . --format json -j 3");
    let files: Vec<_> = answer.units().iter().map(|unit| unit["file"].as_str().unwrap().to_owned()).collect();
    assert_eq!(files, ["a/racy.S", "b/bad.s", "b/k.so.1", "b/k.so.1", "b/user.s", "c/f.ll", "c/k.amdgcn"]);
    assert_eq!((answer.status, &answer), (2, &folder.ask("check . --format json -j 1")));
    let text = folder.ask("check .");
    let end = "Checked 6 files: 1 with errors, 0 with other findings, 4 with none, 1 not understood.\n\
        Shown: 1 finding of 1 cause.\n\
        Races in LDS were not checked in full in 2 files; the summaries of --format json say why.\n\
        Skipped: 2 with no AMDGPU code, 1 for other files to include, 1 of IR beside its compiled code, \
        1 checked by another name.\n";
    assert!(text.text().ends_with(end), "{}", text.text());
    // What is named is never skipped, and a folder with nothing in it is no pass.
    for call in ["host/x86.s", "host/x86.o", "b/macros.s", "host", "b/k.so --mcpu gfx942"] {
        assert_eq!(folder.ask(&format!("check {call}")).status, 2, "{call}");
    }
    assert_eq!(folder.ask("check . --kernel sound --format json").units().len(), 1);
    for damaged in ["", "version https://git-lfs.github.com/spec/v1\n"] {
        folder.write("c/lost.s", damaged);
        let answer = folder.ask("check c");
        assert!(answer.status == 2 && answer.errors.contains("c/lost.s: "), "{answer:?}");
    }
}

#[test]
fn one_cause_is_one_item() {
    let names = ["a.s", "b.s", "c.s"];
    let bodies = [
        race(1) + &race(3),
        "ds_read_b32 v1, v0\n.long 0x7e040301".into(),
        "v_rcp_f32 v0, v1\nv_add_f32 v2, v0, v0".into(),
    ]
    .map(|it| text(&it));
    let folder = Folder::new("library-causes", &[0, 1, 2].map(|index| (names[index], &*bodies[index])));
    let answer = folder.ask("check .");
    let list = "3 findings in 2 files have this cause (result-read: v_mov after ds_read):\n  \
        a.s: line 3, line 5\n  b.s: line 3\n";
    assert!(answer.text().contains(list), "{}", answer.text());
    assert!(answer.text().contains("= see: wavefence rules trans-forwarding"));
    let items = |call| folder.ask(call).text().matches("error[").count();
    assert_eq!(
        ["check .", "check . --group-by file", "check a.s", "check a.s --group-by cause"].map(items),
        [2, 4, 2, 1]
    );
}

#[test]
fn the_narrowest_name_decides() {
    let status = |body: &str, flags: &str| ask(&format!("check - {flags}"), text(body)).status;
    for (flags, expected) in [
        ("--allow result-read", 0),
        ("--allow missing-wait", 0),
        ("--allow error", 0),
        ("--allow result-overwrite,possible", 1),
        ("--allow error --deny result-read", 1),
        ("--allow result-read --deny missing-wait", 0),
        ("--allow result-read --deny result-read", 1),
    ] {
        assert_eq!(status(&race(1), flags), expected, "{flags}");
    }
    // What is denied is looked for.
    let carry = "v_add_co_u32 v0, vcc, v0, v2\nv_addc_co_u32 v1, vcc, v1, v3, vcc";
    let flags = ["", "--deny possible", "--deny valu-carry-read", "--deny pedantic --allow valu-carry-read"];
    assert_eq!(flags.map(|flags| status(carry, flags)), [0, 0, 1, 0]);
    assert!(!ask("check - --deny mfma-result", text(carry)).text().contains("-->"));
    let idle = "s_waitcnt vmcnt(0)\ns_nop 0\ns_waitcnt vmcnt(0)";
    assert_eq!(["--hints", "--deny redundant-wait"].map(|flags| status(idle, flags)), [0, 1]);
    for (call, meant) in [("check - --deny posible", "possible"), ("rules valu_sgpr_reed", "valu-sgpr-read")]
    {
        let answer = ask(call, "");
        assert!(
            answer.status == 2 && answer.errors.contains(&format!("did you mean `{meant}`")),
            "{answer:?}"
        );
    }
}

#[test]
fn a_rule_is_explained_with_flags_that_show_it() {
    let rule = ask("rules lds-write-after-read --format json", "").json()["rules"][0].take();
    let check = |key: &str| {
        let call = format!("check - --format json {}", rule["example"]["flags"].as_str().unwrap());
        ask(&call, rule["example"][key].as_str().unwrap()).found("rule")
    };
    assert_eq!((check("faulty"), check("cured")), (vec!["<stdin>:lds-write-after-read".to_owned()], vec![]));
    let text = ask("rules lds-write-after-read", "");
    assert!(text.text().contains("Evidence") && text.text().contains("\n  + s_barrier\n"), "{}", text.text());
}

#[test]
fn the_configuration_gives_each_path_its_flags() {
    let config = r#"
        paths = ["kernels"]
        exclude = ["old", "*_test.s"]
        mcpu = "gfx900"
        include = ["include"]
        defsym = { RACY = 1 }

        [[override]]
        files = ["kernels/mi300"]
        mcpu = "gfx942"
        allow = ["result-read"]

        [[override]]
        files = "kernels/*/safe.s"
        defsym.RACY = 0x0
        deny = "result-read"
    "#;
    let kernel = b".include \"load.inc\"\nv_mov_b32 v2, v1\n";
    let mut files: Vec<(_, &[u8])> = vec![
        ("wavefence.toml", config.as_bytes()),
        ("include/load.inc", b".if RACY\nds_read_b32 v1, v0\n.endif\n"),
    ];
    let names =
        ["kernels/a.s", "kernels/a_test.s", "kernels/old/a.s", "kernels/mi300/b.s", "kernels/mi300/safe.s"];
    files.extend(names.map(|name| (name, &kernel[..])));
    let folder = Folder::new("library-config", &files);
    let answer = folder.ask("check --format json");
    let processors: Vec<_> = answer.units().iter().map(|unit| unit["target"]["mcpu"].clone()).collect();
    assert_eq!(processors, ["gfx900", "gfx942", "gfx942"]);
    assert_eq!(answer.found("line"), ["kernels/a.s:2"]);
    assert!(answer.errors.contains("Skipped: 2 excluded."), "{}", answer.errors);
    assert_eq!(answer.units()[1]["ignored"][0]["ignored"], "allowed");
    let inside = Folder(folder.0.join("kernels/mi300"));
    let calls = [
        "b.s",
        "b.s --deny result-read",
        "safe.s --defsym RACY=1",
        "../a.s --defsym RACY=0",
        "b.s --no-config",
    ];
    assert_eq!(calls.map(|call| inside.ask(&format!("check {call}")).status), [0, 1, 1, 0, 2]);
    assert!(folder.ask("fix kernels/a.s").text().contains("s_waitcnt lgkmcnt(0)"));
    for (config, words) in [
        ("\nalow = []", "did you mean `allow`?\n --> wavefence.toml:2:1"),
        ("deny = ['gaps']", "did you mean `gap`?\n --> wavefence.toml:1:9"),
        ("mcpu = 'gfx9999'", "not an amdgcn processor"),
        ("[[override]]\nmcpu = 'gfx900'", "needs `files`"),
        ("[[override]]\nfiles = 'a'\nbaseline = 'b'", "`baseline` is no key here"),
        ("hints = 'yes'", "true or false"),
        ("paths = [", "wavefence.toml:1:"),
    ] {
        folder.write("wavefence.toml", config);
        let answer = folder.ask("check");
        assert!(answer.status == 2 && answer.errors.contains(words), "{config}: {}", answer.errors);
    }
}

#[test]
fn a_baseline_fails_only_on_what_is_new() {
    let files: [(_, &[u8]); _] = [
        ("wavefence.toml", b"baseline = 'ci/known.json'"),
        ("ci/.keep", b""),
        ("a.s", &text(&race(1))),
        ("out/1f/k.co", &object(&scalar_race(0))),
    ];
    let folder = Folder::new("library-baseline", &files);
    assert!(folder.ask("check").errors.contains("--update-baseline writes it"));
    let statuses =
        ["check --no-baseline", "check --update-baseline", "check"].map(|call| folder.ask(call).status);
    assert_eq!(statuses, [1, 0, 0]);
    let written = folder.bytes("ci/known.json");
    // A run on a part, from another folder, changes nothing of the rest.
    assert_eq!(Folder(folder.0.join("out")).ask("check 1f/k.co --kernel sound --update-baseline").status, 0);
    assert_eq!(folder.bytes("ci/known.json"), written);

    // Lines move, registers change, and the build has another folder.
    folder.write("a.s", text(&format!("; new\ns_nop 0\n{}", race(7))));
    fs::remove_dir_all(folder.0.join("out")).unwrap();
    folder.write("out/2e/k.co", object(&format!("s_nop 3\n{}", scalar_race(4))));
    assert_eq!(folder.ask("check").status, 0);

    // A second one of the same kind is new, wherever it stands.
    for (body, line) in [(race(3) + &race(1), "a.s:3"), (race(1) + &race(3), "a.s:5")] {
        folder.write("a.s", text(&body));
        assert_eq!(folder.ask("check --format json").found("line"), [line]);
    }
    folder.write("a.s", text(""));
    assert!(folder.ask("check").text().contains("accepts 1 finding that is gone"));
    folder.write("out/2e/k.co", object(&(scalar_race(4) + &scalar_race(0))));
    folder.write("copy.s", text(&race(1)));
    assert_eq!(folder.ask("check --format json").found("register"), ["copy.s:v1", "out/2e/k.co:s4"]);

    folder.write("ci/known.json", "<<<<<<< HEAD");
    assert_eq!(folder.ask("check --update-baseline").status, 2);
    assert_eq!(folder.bytes("ci/known.json"), b"<<<<<<< HEAD");
}

#[test]
fn one_more_racy_call_of_a_macro_is_new() {
    let calls = |count| text(&format!(".macro m\n{}.endm\n{}", race(1), "m\n".repeat(count)));
    let folder = Folder::new("library-macro", &[("a.s", &calls(2))]);
    folder.ask("check a.s --update-baseline");
    let status = |count| {
        folder.write("a.s", calls(count));
        folder.ask("check a.s --baseline wavefence-baseline.json").status
    };
    assert_eq!([1, 2, 3].map(status), [0, 0, 1]);
}

#[test]
fn sarif_has_what_code_scanning_needs() {
    let files: [(_, &[u8]); _] = [
        (".git/HEAD", b""),
        ("src/my kernels/a.s", &text(".include \"inc/r.inc\"")),
        ("src/my kernels/inc/r.inc", &race(1).into_bytes()),
        ("src/k.co", &object(&scalar_race(0).repeat(2))),
    ];
    let folder = Folder::new("library-sarif", &files);
    let inside = Folder(folder.0.join("src"));
    let answer = inside.ask("check . --format sarif --sarif-file ../copy.sarif");
    assert_eq!((answer.status, answer.text().trim().as_bytes()), (1, &*folder.bytes("copy.sarif")));
    let run = answer.json()["runs"][0].take();
    let [first, second, included] = &run["results"].as_array().unwrap()[..] else { panic!("{run}") };
    let place = &included["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "src/my%20kernels/inc/r.inc");
    assert_eq!(
        place["region"],
        serde_json::json!({"startLine": 2, "startColumn": 1, "endLine": 2, "endColumn": 17})
    );
    assert_eq!([&included["ruleId"], &run["tool"]["driver"]["rules"][0]["id"]], ["result-read"; 2]);
    let fingerprint = |result: &Value| result["partialFingerprints"]["primaryLocationLineHash"].clone();
    assert_ne!(fingerprint(first), fingerprint(second));
    folder.write("src/k.co", object(&format!("s_nop 0\n{}", scalar_race(0))));
    assert_eq!(
        fingerprint(&inside.ask("check k.co --format sarif").json()["runs"][0]["results"][0]),
        fingerprint(first)
    );

    let failed = inside.ask("check absent.s --format sarif").json();
    assert_eq!(failed["runs"][0]["invocations"][0]["executionSuccessful"], false);
    let many = ask("check - --format sarif", text(&race(1).repeat(5001)));
    assert_eq!(many.json()["runs"][0]["results"].as_array().unwrap().len(), 5000);
    assert!(many.errors.contains("the gravest 5000 of 5001"));
}
