//! The stages: each is the one before with its marked changes, and the last is what `compile` prints.

use wavefence_core::stages::Stage;
use wavefence_core::{Listing, ReasonKind, Request};
use wavefence_ide::pipeline::{Change, REMOVED, analyze};
use wavefence_testkit::{FAMILIES, Gpu, pipe_in_time};

const MODULE: &str = r#"@counter = addrspace(1) global i32 0
declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.memcpy.p1.p1.i64(ptr addrspace(1), ptr addrspace(1), i64, i1)

define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(1) %q, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %unused = add i32 %n, 1
  br label %loop
loop: ; a comment
  %i = phi i32 [ 0, %entry ], [ %next, %join ]
  %v = load atomic i32, ptr addrspace(1) %at syncscope("agent") acquire, align 4
  switch i32 %v, label %join [
    i32 1, label %one
  ]
one:
  %old = atomicrmw nand ptr addrspace(1) %q, i32 %v seq_cst
  %same = atomicrmw umin ptr addrspace(1) @counter, i32 0 monotonic, align 4
  br label %join
join:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) align 16 %p, ptr addrspace(1) align 16 %q, i64 32, i1 false)
  call void asm sideeffect "s_nop 1", ""()
  %r = call float @callee(float 1.0)
  store volatile float %r, ptr addrspace(1) %q, align 4
  fence syncscope("wavefront") acq_rel
  ret void
}

define float @callee(float %x) { %y = fneg float %x
  %z = fmul float %y, %x
  ret float %z }
"#;

const RELEASE: &str = "define amdgpu_ps void @f(ptr addrspace(1) %p, i32 %v) {
  fence syncscope(\"agent\") release
  store i32 %v, ptr addrspace(1) %p, align 4
  fence syncscope(\"agent\") release
  ret void
}
";

struct Line {
    change: Change,
    /// Without its indentation, and the prefix of a removed line.
    text: String,
    source: u32,
    reasons: Vec<(ReasonKind, String)>,
}

fn listing_of(request: &Request, stage: Stage) -> (Listing, Vec<Change>) {
    let staged = analyze(request, stage);
    assert!(!staged.report.has_errors(), "{:?}", staged.report.diagnostics);
    (staged.report.listing.unwrap(), staged.changes)
}

fn lines(request: &Request, stage: Stage) -> Vec<Line> {
    let (listing, changes) = listing_of(request, stage);
    assert_eq!([listing.text.lines().count(), listing.source_lines.len()], [changes.len(); 2]);
    assert!(listing.reasons.is_sorted_by_key(|reason| reason.line));
    let line = |(index, text): (usize, &str)| {
        let (change, removed) = (changes[index], text.trim().strip_prefix(REMOVED));
        assert_eq!(removed.is_some(), change == Change::Removed, "{text}");
        let reasons = listing.reasons.iter().filter(|reason| reason.line as usize == index + 1);
        Line {
            change,
            text: removed.unwrap_or(text.trim()).into(),
            source: listing.source_lines[index],
            reasons: reasons.map(|reason| (reason.kind, reason.text.to_string())).collect(),
        }
    };
    listing.text.lines().enumerate().map(line).collect()
}

fn but(lines: &[Line], change: Change) -> impl Iterator<Item = &Line> {
    lines.iter().filter(move |line| line.change != change && !line.text.is_empty())
}

fn marked(lines: &[Line], change: Change) -> Vec<&str> {
    lines.iter().filter(|line| line.change == change).map(|line| &*line.text).collect()
}

fn mnemonic(line: &Line) -> &str {
    let word = line.text.split(' ').next().unwrap();
    word.trim_end_matches("_e32").trim_end_matches("_e64")
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items
}

fn requests() -> impl Iterator<Item = (Gpu, Request)> {
    FAMILIES.iter().map(|mcpu| Gpu::new(mcpu, "")).map(|gpu| {
        let mut request = gpu.request(MODULE);
        request.options.canonicalize = true;
        (gpu, request)
    })
}

#[test]
fn each_stage_is_the_one_before_with_its_marked_changes() {
    for (gpu, request) in requests() {
        let [read, canonical, expanded, selected, requested, last] = Stage::ALL.map(|it| lines(&request, it));
        let whole = |line: &Line| (line.source, line.text.clone());
        for (before, after) in [(&read, &canonical), (&canonical, &expanded)] {
            assert!(
                but(before, Change::Removed).map(whole).eq(but(after, Change::Added).map(whole)),
                "{gpu}"
            );
        }
        let in_functions = but(&expanded, Change::Removed).filter(|line| line.source > 4);
        assert_eq!(
            sorted(in_functions.map(whole)),
            sorted(but(&selected, Change::Added).map(whole)),
            "{gpu}"
        );

        let pairs: Vec<_> = but(&selected, Change::Removed).zip(but(&requested, Change::Added)).collect();
        assert_eq!(
            [but(&selected, Change::Removed).count(), but(&requested, Change::Added).count()],
            [pairs.len(); 2]
        );
        for (before, after) in pairs {
            assert!(
                after.text.starts_with(&before.text) && before.source == after.source,
                "{gpu}: {}",
                after.text
            );
            assert_eq!(before.text != after.text, after.change == Change::Changed, "{gpu}: {}", after.text);
        }

        // Every instruction is there to the end, or is marked as removed. No other is unmarked.
        let is_plain = |line: &&Line| line.text.contains('_') && !line.text.starts_with(['.', '-', ';', '@']);
        let is_machine = |line: &&Line| mnemonic(line).contains('_') && line.source > 0;
        let is_followed =
            |line: &&Line| !["s_wait", "s_cbranch", "s_nop"].iter().any(|it| line.text.starts_with(it));
        let kinds = |lines: Vec<&Line>| {
            let lines = lines.into_iter().filter(is_plain).filter(is_machine).filter(is_followed);
            sorted(lines.map(|line| (line.source, mnemonic(line).to_owned())))
        };
        let kept = last.iter().filter(|line| matches!(line.change, Change::Same | Change::Removed));
        assert_eq!(kinds(requested.iter().collect()), kinds(kept.collect()), "{gpu}");
        let is_explained = |line: &Line| !line.reasons.is_empty();
        let changed = last.iter().filter(|line| line.change != Change::Same);
        changed.for_each(|line| assert!(is_explained(line), "{gpu}: {}", line.text));
    }
}

#[test]
fn the_final_stage_is_the_listing_and_assembles() {
    for (gpu, request) in requests() {
        let (listing, changes) = listing_of(&request, Stage::Final);
        let kept = listing.text.lines().zip(&changes).filter(|it| *it.1 != Change::Removed).map(|it| it.0);
        let plain = wavefence_core::compile(&request).listing.unwrap();
        assert!(kept.eq(plain.text.lines()), "{gpu}");
        gpu.assemble(&listing.text).unwrap();
        for producer in listing.reasons.iter().filter_map(|reason| reason.producer_line) {
            assert_ne!(changes[producer as usize - 1], Change::Removed);
        }
    }
}

#[test]
fn the_stages_of_ir_are_ir_and_say_what_they_changed() {
    let (_, mut request) = requests().next().unwrap();
    for stage in [Stage::Read, Stage::Canonical] {
        pipe_in_time("opt-22", &["-disable-output"], &listing_of(&request, stage).0.text).unwrap();
    }
    let read = lines(&request, Stage::Read);
    let filled = read.iter().find(|line| line.change == Change::Added).unwrap();
    assert_eq!(
        (filled.source, &*filled.text),
        (18, "%old = atomicrmw nand ptr addrspace(1) %q, i32 %v seq_cst, align 4")
    );
    assert!(filled.reasons[0].1.contains("no alignment"));

    let canonical = lines(&request, Stage::Canonical);
    assert!(matches!(marked(&canonical, Change::Removed)[..], [line] if line.contains("umin")));
    assert!(matches!(marked(&canonical, Change::Added)[..], [line] if line.contains("xchg")));
    request.options.canonicalize = false;
    let untouched = lines(&request, Stage::Canonical);
    assert!(untouched.iter().all(|line| line.change == Change::Same));
    assert!(untouched.iter().any(|line| line.source == 19 && line.reasons[0].1.starts_with("not rewritten")));
}

#[test]
fn only_operations_that_are_not_one_access_are_expanded() {
    let expanded = lines(&Gpu::new("gfx942", "").request(MODULE), Stage::Expanded);
    let removed = expanded.iter().filter(|line| line.change == Change::Removed);
    let removed: Vec<_> = removed.map(|line| (line.source, &*line.reasons[0].1)).collect();
    let looped = "becomes 2 accesses, with branches of its own";
    assert_eq!(removed, [(18, looped), (19, looped), (26, "becomes 4 accesses")]);
    let swap = expanded.iter().find(|line| line.text.starts_with("global_atomic_cmpswap")).unwrap();
    assert!(swap.reasons[0].1.contains("compare-and-swap loop"), "{:?}", swap.reasons);
    assert!(!swap.text.contains("sc1"), "the memory model comes later: {}", swap.text);
}

#[test]
fn the_memory_model_adds_requests_operations_and_bits() {
    let source = "define i32 @f(ptr addrspace(1) %p) {
  %v = load atomic i32, ptr addrspace(1) %p syncscope(\"agent\") acquire, align 4
  ret i32 %v
}";
    let requested = lines(&Gpu::new("gfx1030", "").request(source), Stage::Requests);
    assert_eq!(marked(&requested, Change::Added), ["request vmcnt(0)", "buffer_gl1_inv", "buffer_gl0_inv"]);
    let [load] = marked(&requested, Change::Changed)[..] else { panic!() };
    assert!(load.starts_with("global_load_dword v#") && load.ends_with("[0:1], off glc dlc"), "{load}");
}

#[test]
fn a_dropped_wait_is_struck_out_with_its_reason() {
    let request = Gpu::new("gfx900", "").request(RELEASE);
    let last = lines(&request, Stage::Final);
    let waits = last.iter().filter(|line| line.text.starts_with("s_waitcnt"));
    let waits: Vec<_> = waits.map(|line| (line.source, line.change, &*line.text)).collect();
    let expected = [
        (2, Change::Removed, "s_waitcnt vmcnt(0) lgkmcnt(0)"),
        (4, Change::Removed, "s_waitcnt lgkmcnt(0)"),
        (4, Change::Changed, "s_waitcnt vmcnt(0)"),
    ];
    assert_eq!(waits, expected);
    let dropped: Vec<_> =
        last.iter().flat_map(|line| &line.reasons).filter(|it| it.0 == ReasonKind::Dropped).collect();
    assert_eq!(dropped[0].1, "release at agent scope: nothing can be in flight on vmcnt or lgkmcnt");
    assert_eq!(dropped[1].1, "release at agent scope: nothing can be in flight on lgkmcnt");

    let plain = wavefence_core::analyze(&request).listing.unwrap();
    let reason = plain.reasons.iter().find(|reason| reason.kind == ReasonKind::Dropped).unwrap();
    assert!(reason.text.starts_with("`vmcnt(0) lgkmcnt(0)`, for release"), "{}", reason.text);
    assert!(!plain.text.contains("lgkmcnt"));
}

#[test]
fn an_address_is_followed_past_the_frames_saves() {
    let source = "declare void @g()\ndefine void @f() {\n  call void @g()\n  call void asm sideeffect \"s_nop 3\", \"\"()\n  ret void\n}";
    let last = lines(&Gpu::new("gfx942", "").request(source), Stage::Final);
    let line = |start| last.iter().find(|line| line.text.starts_with(start)).unwrap();
    let changes = ["v_writelane", "s_getpc", "s_nop 3"].map(|start| line(start).change);
    assert_eq!(changes, [Change::Added, Change::Changed, Change::Same]);
    assert!(line("s_getpc").reasons[0].1.starts_with("was `address "));
}

#[test]
fn spills_are_added_in_the_final_stage() {
    let loads: String =
        (0..20).map(|n| format!("%v{n} = load volatile <4 x i32>, ptr addrspace(1) %p\n")).collect();
    let stores: String =
        (0..20).map(|n| format!("store volatile <4 x i32> %v{n}, ptr addrspace(1) %p\n")).collect();
    let request = Gpu::new("gfx900", "")
        .request(&format!("define void @f(ptr addrspace(1) %p) {{\n{loads}{stores}ret void\n}}"));
    assert!(lines(&request, Stage::Requests).iter().all(|line| !line.text.starts_with("buffer_")));
    let last = lines(&request, Stage::Final);
    let spills: Vec<_> = last.iter().filter(|line| line.text.starts_with("buffer_")).collect();
    assert!(!spills.is_empty() && spills.iter().all(|line| line.change == Change::Added));
}

#[test]
fn an_error_leaves_the_other_functions_and_assembly_has_no_stages() {
    let gpu = Gpu::new("gfx942", "");
    let broken = gpu.request(&format!("define void @g() {{\n  frobnicate\n}}\n{RELEASE}"));
    for stage in Stage::ALL {
        let staged = analyze(&broken, stage);
        assert!(staged.report.has_errors());
        assert!(staged.report.listing.unwrap().text.contains("store"), "{stage:?}");
        assert!(analyze(&gpu.request("s_endpgm\n"), stage).changes.is_empty());
        assert!(
            analyze(&gpu.request("; ModuleID = 'empty'\n"), stage)
                .changes
                .iter()
                .all(|it| *it == Change::Same)
        );
    }
}
