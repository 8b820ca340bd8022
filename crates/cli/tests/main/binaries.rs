//! Each command on machine code.

use wavefence_testkit::run;

use crate::{Folder, ask};

pub fn object(body_of_b: &str) -> Vec<u8> {
    let kernel = |name: &str, body: &str| {
        format!(
            ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n{body}\ns_endpgm\n.rodata\n.p2align 6\n\
             .amdhsa_kernel {name}\n.amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n"
        )
    };
    let text = kernel("_Z5soundv", "s_nop 1") + &kernel("_Z4racyv", body_of_b);
    run("llvm-mc-22", &["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj"], text).stdout
}

const RACE: &str = "s_memtime s[0:1]\ns_mov_b32 s2, s0";

#[test]
fn check_reports_each_kernel() {
    let folder = Folder::new("binary-check", &[("a.co", &object(RACE))]);
    let answer = folder.ask("check a.co");
    assert_eq!(answer.status, 1);
    assert!(answer.text().contains("= note: in racy(), at 0x108"), "{}", answer.text());
    assert!(
        answer.text().ends_with(
            "Checked 2 functions for gfx900: 1 with errors, 0 with other findings, 1 with none.\n"
        )
    );
    let lines: Vec<serde_json::Value> = ask("check - --format json", object(RACE))
        .text()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!([&lines[0]["kernel"], &lines[1]["findings"][0]["kernel"]], ["_Z5soundv", "_Z4racyv"]);
    assert_eq!(lines[1]["findings"][0]["address"], 0x108);
    assert_eq!(folder.ask("check a.co --kernel sound").status, 0);
    assert_eq!(
        folder.ask("check a.co --mcpu gfx942").outcome(),
        (2, "error: a.co: the file has no code for gfx942; it has gfx900\n".into())
    );
    // A finding's line is that of the kernel's listing.
    let (listing, found) = (folder.ask("disasm a.co --kernel racy"), &lines[1]["findings"][0]);
    assert_eq!(&ask("check - --format json", listing.out).json()["findings"][0], found);
}

#[test]
fn the_other_commands_take_it_too() {
    let waited = object(&RACE.replace('\n', "\ns_waitcnt lgkmcnt(0)\n"));
    let folder = Folder::new("binary-others", &[("a.co", &object(RACE)), ("good.co", &waited)]);
    assert_eq!(
        folder.ask("disasm a.co --list").text(),
        "gfx900: 2 kernels\n        8 bytes  sound()\n       16 bytes  racy()\n"
    );
    let fixed = folder.ask("fix a.co");
    assert_eq!((fixed.status, ask("check -", &fixed.out).status), (0, 0));
    assert_eq!((folder.ask("fix -i a.co").status, folder.bytes("a.co")), (2, object(RACE)));
    assert_eq!(["diff good.co a.co", "diff a.co good.co"].map(|call| folder.ask(call).status), [1, 0]);
    assert_eq!(["run a.co --kernel sound", "run a.co"].map(|call| folder.ask(call).status), [0, 2]);
    let listing = folder.ask("disasm a.co --kernel racy").out;
    assert!(folder.ask("link a.co").errors.contains("choose one of 2 kernels"));
    let link = wavefence_permalink::Permalink::from_fragment(
        folder.ask("link a.co --kernel racy").text().trim().split_once('#').unwrap().1,
    )
    .unwrap();
    assert_eq!(link.request.source.as_bytes(), listing);
    assert!(folder.ask("compile a.co").errors.contains("wavefence disasm"));
    assert!(ask("check - --kernel k --mcpu gfx900", "s_endpgm").errors.contains("this is text"));
}
