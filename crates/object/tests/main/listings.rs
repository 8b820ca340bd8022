//! A listing is the file: it assembles to the same bytes, reads as the same program, and runs alike.

use wavefence_core::{Argument, FixOptions, Input, Launch, Outcome, Reading, apply, check, fix};
use wavefence_machine::Program;
use wavefence_object::Disassembly;

use crate::{RACY, assemble, checked, disassemble, link, races, request, tool, tool_on_files, units};

/// A call, a table, a pointer to a function in data, LDS, a loop and scratch.
const MODULE: &str = r#"
@table = internal addrspace(4) constant [4 x i32] [i32 10, i32 20, i32 30, i32 40]
@tile = internal addrspace(3) global [64 x i32] poison
define internal i32 @twice(i32 %x) noinline {
  %y = mul i32 %x, 2
  ret i32 %y
}
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) !reqd_work_group_size !0 {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(4) @table, i32 %t
  %v = load i32, ptr addrspace(4) %p
  %l = getelementptr i32, ptr addrspace(3) @tile, i32 %t
  store volatile i32 %v, ptr addrspace(3) %l
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %s = phi i32 [ %v, %entry ], [ %d, %loop ]
  %d = call i32 @twice(i32 %s)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %q = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %d, ptr addrspace(1) %q
  ret void
}
!0 = !{i32 4, i32 1, i32 1}
"#;

const TARGETS: [&str; 12] = [
    "gfx700",
    "gfx803",
    "gfx900",
    "gfx908 -xnack",
    "gfx90a +tgsplit",
    "gfx942",
    "gfx1010",
    "gfx1030 +wavefrontsize64,+cumode",
    "gfx1100",
    "gfx1151 +wavefrontsize64",
    "gfx1200",
    "gfx1250",
];

fn compile(target: &str) -> Vec<u8> {
    let (mcpu, mattr) = target.split_once(' ').unwrap_or((target, ""));
    tool(
        "llc",
        &[
            "-mtriple=amdgcn-amd-amdhsa",
            &format!("-mcpu={mcpu}"),
            &format!("-mattr={mattr}"),
            "-filetype=obj",
        ],
        MODULE,
    )
}

fn outline(program: &Program) -> Vec<String> {
    let function = |it: &wavefence_machine::Function| {
        let code: Vec<_> = it
            .ids()
            .map(|id| (program.instruction_text(id), program.origin(id), program.debug_location(id)))
            .collect();
        format!(
            "{:?} {:?} {:?} {code:#?}",
            it.name.map(|name| program.label_name(name)),
            it.descriptor,
            it.target.wave_size()
        )
    };
    program
        .functions
        .iter()
        .map(function)
        .chain([format!("{:?}", program.data.iter().map(|it| it.size).sum::<u32>())])
        .collect()
}

#[track_caller]
pub fn reads_as_it_was_decoded(listing: &Disassembly) {
    let request = request(listing);
    let Some(Reading::Assembly(read)) = Reading::of(&request) else { panic!("{}", listing.text) };
    let (read, decoded) = (outline(&read.program), outline(&listing.program));
    assert_eq!(read[..read.len() - 1], decoded[..decoded.len() - 1], "{}", listing.text);
    let (of_text, of_file) = (check(&request), checked(listing));
    assert_eq!(
        (of_text.findings, of_text.diagnostics, of_text.summary),
        (of_file.findings, of_file.diagnostics, of_file.summary)
    );
}

#[test]
fn a_listing_assembles_to_the_same_code_and_descriptor() {
    for target in TARGETS {
        let object = compile(target);
        for file in [link(&object), object] {
            let listing = disassemble(&file);
            reads_as_it_was_decoded(&listing);
            assert!(
                units(&file)
                    .unwrap()
                    .iter()
                    .flat_map(|(_, report)| &report.findings)
                    .all(|it| !it.kind.is_certain_fault()),
                "{target}"
            );
            let again = assemble(target, &listing.text);
            // The addresses and the names of local data differ, as the padding does.
            let bare = |text: &str| {
                let lines = text.lines().map(|line| line.split("//").next().unwrap().trim_end());
                lines
                    .filter(|line| !line.contains(".L") && !line.contains(".zero"))
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            assert_eq!(bare(&disassemble(&link(&again)).text), bare(&listing.text), "{target}");
        }
    }
}

#[test]
fn a_kernel_runs_with_its_callees_and_its_data() {
    for target in ["gfx803", "gfx942", "gfx1030 +wavefrontsize64", "gfx1200", "gfx1250"] {
        let object = compile(target);
        let stripped = tool_on_files("llvm-strip", &["@0", "-o", "@out"], &[&link(&object)]);
        for file in [link(&object), stripped, object] {
            let listing = crate::disassemble_with(
                &file,
                wavefence_object::Request { kernel: Some("k"), ..Default::default() },
            )
            .unwrap();
            for decoded in [Some(&listing.program), None] {
                let arguments =
                    vec![Argument::Buffer(vec![0; 16]), Argument::Value(3u32.to_le_bytes().into())];
                let mut launch = Launch::new(1, 4, arguments);
                let (report, outcome) = wavefence_core::run(
                    Input { request: &request(&listing), decoded, memo: None },
                    &mut launch,
                );
                assert!(
                    matches!(outcome, Outcome::Finished(_)),
                    "{target}: {:?}\n{}",
                    report.diagnostics,
                    listing.text
                );
                assert_eq!(
                    launch.arguments[0],
                    Argument::Buffer([80u32, 160, 240, 320].map(u32::to_le_bytes).concat())
                );
            }
        }
    }
}

#[test]
fn a_finding_has_its_address_and_its_source_line() {
    let text = RACY
        .replace("k:  ", "k:\n.file 1 \"src\" \"add.hip\"\n.loc 1 7 3\n")
        .replace("    v_add", ".loc 1 9 12\nv_add");
    let object = assemble("gfx900", &text);
    for (file, is_linked) in [(link(&object), true), (object, false)] {
        let finding = units(&file).unwrap().remove(0).1.findings.remove(0);
        let listed = String::from_utf8(tool_on_files("llvm-objdump", &["-d", "@0"], &[&file])).unwrap();
        let address = format!("{:012X}:", finding.address.unwrap());
        assert!(
            listed.lines().any(|line| line.contains("v_add_f32") && line.contains(&address)),
            "{is_linked} {address}"
        );
        assert!(finding.whereabouts(str::to_owned).unwrap().ends_with("from src/add.hip:9:12"));
        reads_as_it_was_decoded(&disassemble(&file));
    }
}

#[test]
fn a_repair_assembles_and_is_clean() {
    // A long branch, as Tensile writes it, lies across the race.
    let jump = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 0x128\ns_addc_u32 s1, s1, 0\ns_cbranch_execz 1\ns_setpc_b64 s[0:1]\n";
    let text =
        RACY.replace("k:  ", &format!("k:\n{jump}")).replace(".Ldone:", ".fill 65, 4, 0xbf800001\n.Ldone:");
    let listing = disassemble(&link(&assemble("gfx900", &text)));
    let (_, edits) = fix(
        Input { request: &request(&listing), decoded: Some(&listing.program), memo: None },
        FixOptions::default(),
    );
    let fixed = apply(&listing.text, &edits);
    assert!(fixed.contains("s_add_u32 s0, s0, 0x12c"), "{fixed}");
    assert_eq!(races(&assemble("gfx900", &fixed)), [""; 0]);
}

#[test]
fn padding_is_no_code_and_other_bytes_are_a_gap() {
    let function = |name: &str, body: &str| {
        format!(".type {name},@function\n{name}: s_waitcnt 0\n{body}\ns_setpc_b64 s[30:31]\n")
    };
    let text = [
        function("a", ""),
        ".zero 64\n.p2align 8\n".into(),
        function("b", ".long 0xffffffff"),
        ".zero 12".into(),
    ]
    .concat();
    let file = assemble("gfx90a", &text);
    assert_eq!(disassemble(&file).program.len(), 5);
    let found = races(&file);
    assert!(found.len() == 1 && found[0].starts_with("b: ") && found[0].contains("data"), "{found:?}");
    reads_as_it_was_decoded(&disassemble(&file));
}

/// Its load is pending only on the path from the kernel.
#[test]
fn a_subroutine_is_checked_with_the_kernel_that_calls_it() {
    let text = RACY.replace("s_cbranch_scc1 .Ldone\n    v_add_f32 v0, v1, v1", "s_call_b64 s[4:5], helper");
    let text = text.replace("    .rodata", ".type helper,@function\nhelper: v_mov_b32 v0, v1\ns_setpc_b64 s[4:5]\n.size helper, .-helper\n.rodata");
    let file = link(&assemble("gfx900", &text));
    let mut units = units(&file).unwrap();
    assert_eq!(units.len(), 1);
    let kinds = |findings: Vec<wavefence_core::Finding>| {
        findings.into_iter().map(|it| (it.kind, it.message)).collect::<Vec<_>>()
    };
    assert_eq!(
        kinds(units.remove(0).1.findings).len(),
        kinds(wavefence_testkit::waits::checked("gfx900", &text).findings).len()
    );
    reads_as_it_was_decoded(&disassemble(&file));
}

#[test]
fn what_the_assembler_would_refuse_keeps_its_encoding() {
    // Two SGPRs on the constant bus.
    let listing = disassemble(&assemble("gfx900", "k: .long 0xd1010000, 0x00000401\ns_endpgm"));
    assert!(
        listing.text.contains("v_add_f32_e64 v0, s1, s2") && listing.text.contains(": D1010000 00000401"),
        "{}",
        listing.text
    );
    reads_as_it_was_decoded(&listing);
}

#[test]
fn a_table_among_code_ends_at_the_next_function() {
    let text = ".type first,@function\nfirst: s_getpc_b64 s[0:1]
        s_add_u32 s0, s0, table@rel32@lo+4\ns_addc_u32 s1, s1, table@rel32@hi+12\ns_endpgm\n.size first, .-first
        .type table,@object\ntable: .long 7\n.size table, 8
        .type second,@function\nsecond: s_endpgm\n.size second, 4";
    let listing = disassemble(&link(&assemble("gfx942", text)));
    assert_eq!(listing.text.matches("second:").count(), 1, "{}", listing.text);
    assert!(listing.text.contains("table:\n\t.long 0x00000007\n"), "{}", listing.text);
}
