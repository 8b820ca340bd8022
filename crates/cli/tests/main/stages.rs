//! `wavefence compile --stage`, as a user runs it.

use crate::ask;

fn compile(arguments: &str) -> (i32, String) {
    ask(&format!("compile ../../web/examples/hand-over.ll --mcpu gfx942 {arguments}"), "").outcome()
}

#[test]
fn a_stage_is_printed_plainly_with_its_signs_or_as_json() {
    for (arguments, status, part) in [
        ("--stage read", 0, "define amdgpu_kernel"),
        ("--stage selected", 0, "\n\tgiven s["),
        ("--stage requests --explain", 0, "\n+\trequest vmcnt(0)"),
        ("--stage final", 0, "\n\t;- copy "),
        ("--stage final --emit json", 0, "\"changes\":[\"same\","),
        ("--stage legalized", 2, "read, canonical, expanded, selected, requests, final"),
        ("--stage read --emit ir", 2, "give one of them"),
    ] {
        let (code, text) = compile(arguments);
        assert!(code == status && text.contains(part), "{arguments}: {code}\n{text}");
    }
    assert!(!compile("--emit json").1.contains("\"changes\""));
}
