//! What the page asks beside a listing: the queues at a line, one operation on every target, and a reduced text.

use wavefence_core::{Options, Request, TargetOptions, analyze, check};
use wavefence_ide::all_targets::Comparison;
use wavefence_ide::flight::{Expansion, Fate};
use wavefence_ide::{Document, reduce};

fn request(mcpu: &str, text: &str) -> Request {
    let target = TargetOptions { mcpu: Some(mcpu.into()), ..TargetOptions::default() };
    Request { source: text.into(), options: Options { target, ..Options::default() } }
}

/// Each queue as its counter and its operations, with `-` before those that finish and `+` before new ones.
fn picture(mcpu: &str, text: &str, line: u32) -> Vec<String> {
    let queues = Document::read(request(mcpu, text)).flight(line).unwrap().queues.into_iter();
    let drawn = queues.map(|queue| {
        queue.operations.iter().fold(queue.counter, |text, operation| {
            let sign = match operation.fate {
                Fate::Retired => "-",
                Fate::Stays => "",
                Fate::Issued => "+",
            };
            format!("{text} {sign}{}@{}", operation.name, operation.line)
        })
    });
    drawn.collect()
}

#[test]
fn a_store_has_its_place_in_the_queue_of_its_target() {
    let text = "global_load_dword v1, v[2:3], off
        global_store_dword v[2:3], v9, off
        global_load_dwordx2 v[4:5], v[2:3], off
        s_waitcnt vmcnt(1)";
    assert_eq!(picture("gfx900", text, 3), ["vmcnt v1@1 global_store_dword@2 +v[4:5]@3"]);
    assert_eq!(picture("gfx900", text, 4), ["vmcnt -v1@1 -global_store_dword@2 v[4:5]@3"]);
    assert_eq!(picture("gfx1030", text, 4), ["vmcnt -v1@1 v[4:5]@3", "vscnt global_store_dword@2"]);
}

#[test]
fn a_count_above_zero_retires_no_scalar_load() {
    let text = "s_load_dword s4, s[0:1], 0\ns_load_dword s5, s[0:1], 4\ns_waitcnt lgkmcnt(1)\n\ns_waitcnt 0";
    assert_eq!(picture("gfx900", text, 3), ["lgkmcnt s4@1 s5@2"]);
    assert_eq!(picture("gfx900", text, 4), ["lgkmcnt s4@1 s5@2"]);
    assert_eq!(picture("gfx900", text, 5), ["lgkmcnt -s4@1 -s5@2"]);
}

#[test]
fn a_load_is_followed_round_a_loop_and_out_of_it() {
    let text = ".Lloop:
        s_waitcnt vmcnt(0)
        s_nop 0
        v_add_f32 v0, v0, v1
        global_load_dword v1, v[2:3], off
        s_cbranch_scc1 .Lloop
        s_waitcnt vmcnt(0)
        v_mov_b32 v7, v1";
    let of_load = Document::read(request("gfx900", text)).flight(5).unwrap();
    assert_eq!((of_load.waits, of_load.uses), (vec![(5, 2), (5, 7)], vec![(2, 4), (7, 8)]));
    let of_wait = Document::read(request("gfx900", text)).flight(2).unwrap();
    assert_eq!((of_wait.waits, of_wait.uses), (vec![(5, 2)], vec![(2, 4)]));
}

#[test]
fn a_macros_call_stands_for_all_that_it_issues() {
    let text = ".macro two\nds_read_b32 v1, v0\nds_read_b32 v2, v0\n.endm\ntwo\ns_endpgm";
    assert_eq!(picture("gfx900", text, 5), ["lgkmcnt +v1@2 +v2@3"]);
}

const FENCES: &str = r#"define amdgpu_kernel void @other() { ret void }
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %v = load i32, ptr addrspace(1) %p
  fence syncscope("workgroup") acquire
  store atomic i32 %v, ptr addrspace(1) %p
    syncscope("agent") release, align 4
  ret void
}"#;

fn steps_on<'a>(comparison: &'a Comparison, name: &str) -> Vec<&'a str> {
    let group = comparison.groups.iter().find(|group| group.targets.iter().any(|it| it.name == name));
    group.unwrap().steps.as_ref().unwrap().iter().map(|step| step.text.as_str()).collect()
}

#[test]
fn a_mode_is_listed_where_it_changes_the_sequence() {
    let comparison = Document::read(request("gfx900", FENCES)).on_all_targets(None, &|_, _| ()).unwrap();
    assert_eq!(comparison.line, 4);
    assert!(steps_on(&comparison, "gfx1030").contains(&"buffer_gl0_inv"));
    assert!(!steps_on(&comparison, "gfx1030 +cumode").contains(&"buffer_gl0_inv"));
    assert!(steps_on(&comparison, "gfx942 +tgsplit").contains(&"buffer_inv sc0"));
}

#[test]
fn a_register_and_a_functions_entry_are_not_charged_to_an_operation() {
    let text = include_str!("../../../../web/examples/fence.ll").replace("agent", "workgroup");
    let of_line =
        |line| Document::read(request("gfx900", &text)).on_all_targets(Some(line), &|_, _| ()).unwrap();
    assert_eq!(steps_on(&of_line(9), "gfx803"), ["s_waitcnt lgkmcnt(0)"]);
    assert_eq!(steps_on(&of_line(6), "gfx1200"), ["global_load_b32"]);
}

#[test]
fn every_targets_accesses_are_in_its_own_listing_in_that_order() {
    let comparison = Document::read(request("gfx900", FENCES)).on_all_targets(Some(6), &|_, _| ()).unwrap();
    assert_eq!(
        steps_on(&comparison, "gfx942"),
        ["buffer_wbl2 sc1", "s_waitcnt vmcnt(0) lgkmcnt(0)", "global_store_dword sc1"]
    );
    let variants = comparison.groups.iter().flat_map(|group| &group.targets);
    let processors = wavefence_isa::Processor::all().count();
    assert_eq!(variants.clone().filter(|variant| !variant.name.contains(' ')).count(), processors);
    for variant in variants {
        let options = Options { target: variant.target.clone(), ..Options::default() };
        let listing = analyze(&Request { source: FENCES.into(), options }).listing.unwrap();
        let mut lines = listing.text.lines();
        for step in steps_on(&comparison, &variant.name).iter().filter(|step| !step.starts_with("s_wait")) {
            let has_step = |line: &str| step.split(' ').all(|word| line.contains(word));
            assert!(lines.any(has_step), "{}: {step}", variant.name);
        }
    }
}

#[test]
fn a_line_of_a_macro_shows_the_expansion_that_its_finding_is_about() {
    let text = ".macro fetch reg
        global_load_dword \\reg, v[2:3], off
        .endm
        .macro add reg
        v_add_f32 v0, v0, \\reg
        .endm
        fetch v4
        s_waitcnt vmcnt(0)
        add v4
        fetch v5
        fetch v6
        add v5
        add v4";
    assert_eq!(picture("gfx900", text, 5), ["vmcnt v5@2 v6@2"]);
    assert_eq!(picture("gfx900", text, 2), ["vmcnt +v5@2"]);
    let at_use = Document::read(request("gfx900", text)).flight(5).unwrap();
    assert_eq!(at_use.expansion, Some(Expansion { number: 2, count: 3, call: 12 }));
    assert_eq!(
        at_use.queues[0].operations.iter().map(|it| it.is_bystander).collect::<Vec<_>>(),
        [false, true]
    );

    let repeated = ".rept 3\nv_add_f32 v0, v0, v1\nds_read_b32 v1, v2\n.endr";
    assert_eq!(picture("gfx900", repeated, 2), ["lgkmcnt v1@3"]);
}

#[test]
fn a_use_before_the_wait_is_the_first() {
    let uses = |text, line| Document::read(request("gfx900", text)).flight(line).unwrap().uses;
    let text = "global_load_dword v1, v[2:3], off\nv_mov_b32 v0, v1\ns_waitcnt vmcnt(0)\nv_mov_b32 v4, v1";
    assert_eq!([uses(text, 1), uses(text, 3)], [[(1, 2)]; 2]);
    assert_eq!(uses("ds_read_b32 v1, v2\nv_mov_b32 v0, v1", 1), [(1, 2)]);
    let on_one_path = "global_load_dword v1, v[2:3], off
        s_cbranch_scc1 .Lskip
        v_mov_b32 v0, v1
        .Lskip: s_waitcnt vmcnt(0)
        v_mov_b32 v4, v1";
    assert_eq!(uses(on_one_path, 1), [(1, 3), (4, 5)]);
    let overwritten = "ds_read_b32 v1, v2\nds_read_b32 v1, v3\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v0, v1";
    assert_eq!(uses(overwritten, 1), [(3, 4)]);
}

#[test]
fn reducing_adds_no_race() {
    let mut reduced = 0;
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let line = |_| {
            let [a, b] = [rng.u8(4..8), rng.u8(4..8)];
            match rng.u8(..7) {
                0 => format!("global_load_dword v{a}, v{b}, s[0:1]\n"),
                1 => format!("ds_read_b32 v{a}, v{b}\n"),
                2 => format!("v_add_f32 v0, v{a}, v{b}\n"),
                3 => format!("s_waitcnt vmcnt({})\n", a % 2),
                4 => "s_waitcnt lgkmcnt(0)\n".into(),
                5 => "s_load_dwordx2 s[0:1], s[4:5], 0\n".into(),
                _ => "drain\n".into(),
            }
        };
        let numbered =
            (0..24).map(line).zip(4..).map(|(text, number)| text.replace('\n', &format!(" ; {number}\n")));
        let whole =
            request("gfx900", &format!(".macro drain\ns_waitcnt 0\n.endm\n{}", numbered.collect::<String>()));
        let races = |request: &Request| {
            let text = |line: u32| request.source.lines().nth(line as usize - 1).unwrap().to_owned();
            check(request)
                .findings
                .iter()
                .map(|it| (text(it.line), it.producer_line.map(text)))
                .collect::<Vec<_>>()
        };
        let before = races(&whole);
        for (index, wanted) in before.iter().enumerate() {
            let after = races(&reduce(&whole, index, &|_, _| ()).unwrap());
            assert!(
                after.contains(wanted) && after.iter().all(|it| before.contains(it)),
                "{seed}: {after:?}"
            );
            reduced += 1;
        }
    }
    assert!(reduced > 100);
}

#[test]
fn a_reduced_text_keeps_the_comments_between_its_lines() {
    let kept = "ds_read_b32 v1, v2\n; why\n/* and\n   how */\n// see below\nv_mov_b32 v0, v1\n";
    let reduced = |text: &str| reduce(&request("gfx900", text), 0, &|_, _| ()).unwrap().source;
    assert_eq!(reduced(&format!("; licence\n{}; end\n", kept.replace("/*", "s_nop 0\n/*"))), kept);
    let long = reduced(&kept.replace("// see", &("s_nop 0\n; filler\n".repeat(500) + "// see")));
    assert!(long.lines().count() < 30 && long.contains("; why") && long.contains("// see below"), "{long}");
}

#[test]
fn a_reduced_text_keeps_the_wait_that_is_too_loose_and_the_macro() {
    let filler = ".if 1\nv_add_u32 v9, 1, v9\n.endif\n".repeat(300);
    let race = [
        ".set DATA, 1\n.macro fetch\nglobal_load_dword v[DATA], v[2:3], off\n.endm\n",
        "fetch\n",
        "s_waitcnt vmcnt(1)\n",
        "v_mov_b32 v0, v1\n",
    ];
    let reduced = reduce(&request("gfx900", &race.join(&filler)), 0, &|_, _| ()).unwrap();
    assert_eq!(reduced.source, race.concat());
    assert_eq!(check(&reduced).findings[0].producer_line, Some(3));
}

#[test]
fn a_picture_of_too_much_in_flight_is_refused() {
    let loads = |count| request("gfx942", &"s_load_dword s4, s[0:1], 0\n".repeat(count));
    assert_eq!(Document::read(loads(2000)).flight(2000).unwrap().queues[0].operations.len(), 2000);
    assert!(Document::read(loads(40_000)).flight(40_000).is_none());
}
