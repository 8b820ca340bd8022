//! `cost`, and thread traces in every command.

use serde_json::json;

use crate::{Folder, ask};

/// The instruction, its source, its address, its hits and its cycles. The wait is too loose.
const ROWS: [(&str, &str, u64, u64, u64); 8] = [
    ("; copy", "copy(float*, \"int\")", 4096, 0, 0),
    ("s_mov_b32 s4, 8", "/src/copy.hip:3", 4096, 4, 16),
    ("global_load_dword v1, v0, s[0:1]", "/src/io.h:9 -> /src/copy.hip:5", 4100, 32, 256),
    ("global_load_dword v2, v0, s[2:3]", "/src/copy.hip:6", 4108, 32, 256),
    ("s_waitcnt vmcnt(1)", "/src/copy.hip:7", 4116, 32, 19_200),
    ("v_add_f32_e32 v3, v1, v2", "/src/copy.hip:7", 4120, 32, 128),
    ("s_cbranch_scc1 65529", "", 4124, 32, 128),
    ("s_endpgm", "", 4128, 4, 16),
];

/// As `code.json` with and without a header, and as the CSV.
fn layouts() -> [String; 3] {
    let rows = |columns: usize| {
        let row = |(text, source, address, hits, cycles)| {
            json!([text, 0, 0, source, 1, address, hits, cycles, 0, 0])
        };
        ROWS.map(|it| row(it).as_array().unwrap()[..columns].to_vec())
    };
    let header = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";
    let csv = ROWS.map(|(text, source, address, hits, cycles)| {
        format!("1,{address},\"{text}\",{hits},{cycles},0,0,\"{}\"\r\n", source.replace('"', "\"\""))
    });
    [
        json!({"code": rows(10), "header": header, "version": "3.0.0"}).to_string(),
        format!("{:#}", json!({"code": rows(8), "version": "3.0.0"})),
        "\"CodeObj\",\"Vaddr\",\"Instruction\",\"Hitcount\",\"Latency\",\"Stall\",\"Idle\",\"Source\"\r\n"
            .to_owned()
            + &csv.concat(),
    ]
}

#[test]
fn a_trace_in_each_layout_has_its_times_and_is_checked() {
    for trace in layouts() {
        let json = ask("cost - --mcpu gfx942 --format json", &trace).json();
        let (kernel, wait) = (&json["kernels"][0], &json["kernels"][0]["lines"][3]);
        assert_eq!((&kernel["name"], &kernel["errors"]), (&json!("copy"), &json!(1)));
        assert_eq!((&wait["address"], &wait["measured_cycles"]), (&json!(4116), &json!(19_200)));
        assert_eq!((&wait["waits_for"], &wait["source"]["line"]), (&json!([4100, 4108]), &json!(7)));
        assert_eq!(kernel["loops"][0]["measured_cycles"], 19_968);

        let text = ask("cost - --mcpu gfx942 --lines", &trace);
        assert!(
            text.text().contains("s_waitcnt vmcnt(1)  [96.0% of the time, 600 cycles each]"),
            "{}",
            text.text()
        );
        let checked = ask("check - --mcpu gfx942", &trace);
        assert!(
            checked.status == 1 && checked.text().contains("at 0x1018, from /src/copy.hip:7"),
            "{}",
            checked.text()
        );
        let listing = ask("disasm -", &trace);
        assert_eq!(ask("cost - --mcpu gfx942 --format json", listing.text()).json(), json);
    }
}

#[test]
fn a_damaged_trace_is_refused_with_its_place() {
    let [json, _, csv] = layouts();
    for (trace, words) in [
        (json[..200].to_owned(), "not valid JSON: EOF while parsing"),
        (csv.replace("19200", "much"), "row 5 of the trace has `much` for Latency"),
        ("{\"code\": null}".to_owned(), "the trace has no instructions"),
    ] {
        let (status, errors) = ask("cost - --mcpu gfx942", trace).outcome();
        assert!(status == 2 && errors.contains(words), "{errors}");
    }
}

#[test]
fn a_trace_is_not_overwritten() {
    let [trace, ..] = layouts();
    let folder = Folder::new("trace", &[("code.json", trace.as_bytes())]);
    assert_eq!(folder.ask("fix --in-place code.json --mcpu gfx942").status, 2);
    assert_eq!(std::fs::read_to_string(folder.0.join("code.json")).unwrap(), trace);
}

#[test]
fn a_conflict_comes_with_its_picture() {
    let answer =
        ask("cost - --mcpu gfx942 --group-size 64", "v_lshlrev_b32 v1, 3, v0\nds_read_b32 v2, v1\ns_endpgm");
    for words in ["ds_read_b32 on line 2: 2-way bank conflict", "  0  .  1  .  2", " 16  . 17  . 18"] {
        assert!(answer.text().contains(words), "{}", answer.text());
    }
}
