//! Two assemblies compared: written cases, llc 22's output with planted changes, and generated code against a model.

mod phases;

use std::collections::BTreeSet;

use fastrand::Rng;
use wavefence_core::diff::{Change, Diff, Difference, Subject, Verdict, diff};
use wavefence_core::{FindingKind, Request};
use wavefence_testkit::llvm;
use wavefence_testkit::waits::{checked, request};

#[track_caller]
fn compared(target: &str, before: &str, after: &str) -> Diff {
    let [old, new] = [before, after].map(|text| {
        let mut request = request(target, text);
        request.options.group_size = text.contains(".amdhsa_kernel").then_some([128, 1, 1]);
        request
    });
    let found = diff(&old, &new);
    assert!(!found.has_errors(), "{found:#?}\n{after}");
    found
}

/// Lines that start with `-` are the first text's alone, and those with `+` the second's.
#[track_caller]
fn expect(target: &str, patch: &str, wanted: &[&str]) -> Diff {
    let side = |own, other| {
        let kept = patch.lines().map(str::trim).filter(|line| !line.starts_with(other));
        kept.flat_map(|line| [line.trim_start_matches(own), "\n"]).collect::<String>()
    };
    let found = compared(target, &side('-', '+'), &side('+', '-'));
    let rows: Vec<_> =
        found.differences.iter().map(|it| format!("{}: {}", it.verdict.label(), it.title())).collect();
    assert_eq!(rows, wanted, "{patch}\n{:#?}", found.differences);
    found
}

#[test]
fn a_looser_wait_is_a_race_and_a_tighter_one_mends_it() {
    let patch = "global_load_dword v1, v[2:3], off
        global_load_dword v4, v[2:3], off offset:4
        -s_waitcnt vmcnt(0)
        +s_waitcnt vmcnt(1)
        v_add_f32 v0, v1, v4
        s_endpgm";
    let found = expect("gfx942", patch, &["race: wait changed"]);
    let Difference { before, after, message, .. } = &found.differences[0];
    assert_eq!(
        (before.line, &*before.text, after.line, &*after.text),
        (3, "s_waitcnt vmcnt(0)", 3, "s_waitcnt vmcnt(1)")
    );
    assert_eq!(message, "line 4 needs vmcnt(0): v4 is still being loaded by line 2");
    assert_eq!(found.summary, "1 difference in 1 function for gfx942: 1 race.");
    let reversed = patch.replace("-s_", "*s_").replace("+s_", "-s_").replace("*s_", "+s_");
    expect("gfx942", &reversed, &["mended: wait changed"]);
}

#[test]
fn a_race_is_found_where_no_wait_differs() {
    let patch = "global_load_dword v1, v[2:3], off
        +v_mov_b32 v0, v1
        s_waitcnt vmcnt(0)
        -v_mov_b32 v0, v1
        s_endpgm";
    expect("gfx942", patch, &["race: instruction in changed code"]);
    let patch = "v_cmp_eq_u32 vcc, v0, v1\n-s_nop 3\nv_div_fmas_f32 v0, v1, v2, v3\ns_endpgm";
    expect("gfx900", patch, &["race: instruction in changed code"]);
}

#[test]
fn lost_ordering_is_never_harmless() {
    let release = "global_store_dword v0, v1, s[0:1]\nbuffer_wbl2 sc1\ns_waitcnt vmcnt(0)\n\
        global_store_dword v0, v2, s[2:3] sc1\ns_endpgm";
    let found = expect("gfx942", &release.replace("s_waitcnt", "-s_waitcnt"), &["may race: wait removed"]);
    assert!(found.differences[0].message.contains("may now be in flight at `global_store_dword` on line 3"));
    expect("gfx942", &release.replace("buffer_wbl2", "-buffer_wbl2"), &["may race: cache operation removed"]);
    expect("gfx942", &release.replace("buffer_wbl2", "+buffer_wbl2"), &["stricter: cache operation added"]);
    for (target, patch) in [
        ("gfx90a", "global_store_dword v0, v1, s[0:1]\n-s_waitcnt vmcnt(0)\ns_barrier\ns_endpgm"),
        (
            "gfx1100",
            "global_atomic_add_u32 v0, v1, s[0:1]\n-s_waitcnt_vscnt null, 0\nbuffer_gl0_inv\ns_endpgm",
        ),
        ("gfx900", "ds_write_b32 v0, v1\n-s_waitcnt lgkmcnt(0)\nglobal_store_dword v0, v1, s[0:1]\ns_endpgm"),
        // What stands before a fragment, and after it, is not known.
        ("gfx1200", "-s_wait_storecnt 0\nglobal_store_b32 v0, v1, s[0:1] scope:SCOPE_DEV\ns_endpgm"),
        ("gfx1200", "global_store_b32 v0, v1, s[0:1]\n-s_wait_storecnt 0"),
    ] {
        expect(target, patch, &["may race: wait removed"]);
    }
    // An acquiring load of LDS has no bit that shows it.
    let patch = "ds_read_b32 v1, v9\n-s_waitcnt lgkmcnt(0)\nglobal_load_dword v2, v0, s[0:1]\ns_endpgm";
    let found = compared("gfx900", &kernel(&patch.replace('-', "")), &kernel(&patch.replace("-s_", ";")));
    assert_eq!(found.differences[0].verdict, Verdict::Unproven);
}

#[test]
fn a_loss_on_one_path_or_from_an_earlier_trip_is_not_hidden_by_the_others() {
    let one_path = "global_store_dword v0, v1, s[0:1]\ns_cbranch_scc1 on\n-s_waitcnt vmcnt(0)\non:\n\
        global_store_dword v0, v1, s[2:3]\ns_endpgm";
    expect("gfx90a", one_path, &["may race: wait removed"]);
    let last_trip = "s_waitcnt vmcnt(0)\nagain:\nglobal_store_dword v0, v1, s[0:1]\n-s_waitcnt vmcnt(1)\ns_barrier\n\
        s_cbranch_scc1 again\ns_endpgm";
    expect("gfx90a", last_trip, &["may race: wait removed"]);
    let fewer =
        last_trip.replace("-s_waitcnt vmcnt(1)", "-global_store_short v0, v1, s[2:3]\ns_waitcnt vmcnt(2)");
    expect("gfx90a", &fewer, &["may race: wait in changed code"]);
    expect("gfx90a", "-s_waitcnt vmcnt(1)\ns_barrier\ns_endpgm", &["may race: wait removed"]);
}

fn kernel(body: &str) -> String {
    format!(
        "k:\n{body}\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 64\n.amdhsa_next_free_sgpr 16\n.end_amdhsa_kernel\n"
    )
}

#[test]
fn cache_bits_are_judged_by_their_reach() {
    for (target, old, new, wanted) in [
        ("gfx942", "sc1", "sc0", "may race"),
        ("gfx942", "sc0", "sc1", "stricter"),
        ("gfx942", "sc1", "sc1 nt", "harmless"),
        ("gfx1030", "glc dlc", "glc", "may race"),
        ("gfx1030", "glc", "glc slc", "unproven"),
        ("gfx1200", "scope:SCOPE_SYS", "scope:SCOPE_DEV", "may race"),
    ] {
        let patch = format!(
            "-global_load_dword v1, v0, s[0:1] {old}\n+global_load_dword v1, v0, s[0:1] {new}\ns_endpgm"
        );
        expect(target, &patch, &[&format!("{wanted}: cache bits changed")]);
    }
    // This bit only asks for the old value.
    let patch = "-global_atomic_add v1, v0, v2, s[0:1] glc\n+global_atomic_add v0, v2, s[0:1]\ns_endpgm";
    expect("gfx900", patch, &[]);
}

#[test]
fn an_access_that_crosses_a_fence_and_a_branch_round_one_are_reported() {
    let hoisted = "global_load_dword v1, v0, s[0:1] sc1
        s_waitcnt vmcnt(0)
        +global_load_dword v2, v0, s[0:1] offset:64
        buffer_inv sc1
        -global_load_dword v2, v0, s[0:1] offset:64
        s_endpgm";
    let found = expect("gfx942", hoisted, &["may race: cache operation moved"]);
    assert!(
        found.differences[0]
            .message
            .starts_with("`global_load_dword` on line 3 now comes before `buffer_inv`")
    );
    let skipped =
        "s_barrier\n+s_cbranch_scc1 on\nbuffer_inv sc1\n+on:\nglobal_load_dword v2, v0, s[0:1]\ns_endpgm";
    expect("gfx942", skipped, &["may race: cache operation in changed code"]);
}

#[test]
fn spelling_and_rescheduling_are_no_differences() {
    let patch = "-global_load_dword v1, v0, s[0:1]
        global_load_dword v2, v0, s[0:1] offset:4
        +global_load_dword v7, v0, s[0:1]
        ds_read_b32 v3, v0
        -s_waitcnt vmcnt(0) & lgkmcnt(0)
        +s_waitcnt lgkmcnt(0)
        +s_waitcnt 0x0f70
        -v_add3_u32 v1, v1, v2, v3
        +v_add_u32 v7, v7, v2
        +v_add_u32 v7, v7, v3
        s_endpgm";
    let found = expect("gfx900", patch, &[]);
    assert_eq!(found.summary, "No wait, cache operation or cache bit differs in 1 function for gfx900.");
    let idle = "global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\nv_mov_b32 v2, v1\n-s_waitcnt vmcnt(0)\ns_barrier\ns_endpgm";
    expect("gfx900", idle, &["harmless: wait removed"]);
    expect("gfx900", &idle.replace("v_mov_b32 v2, v1", ".long 0xffffffff"), &["unproven: wait removed"]);
    expect("gfx900", ".long 0xffffffff\n-.long 0xfffffffe\ns_endpgm", &["unproven: instruction removed"]);
    expect("gfx1030", "-s_waitcnt_vscnt s0, 0\ns_barrier\ns_endpgm", &["unproven: instruction removed"]);
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let own = |target: &str| Request {
        source: format!(".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\ns_endpgm\n"),
        ..Request::default()
    };
    let bare = |source: &str| Request { source: source.into(), ..Request::default() };
    assert!(!diff(&bare("s_endpgm"), &own("gfx942")).has_errors());
    for (after, cause) in [
        (own("gfx1200"), "the first text is for gfx942 and the second for gfx1200"),
        (bare("define void @f() {\n  ret void\n}\n"), "this is LLVM IR"),
        (bare("; nothing"), "no instructions"),
    ] {
        let found = diff(&own("gfx942"), &after);
        assert_eq!(found.summary, "Nothing was compared: see the error in the second text.");
        assert!(found.after.diagnostics.iter().any(|it| it.message.contains(cause)), "{found:#?}");
    }
}

#[test]
fn thousands_of_accesses_may_be_in_flight() {
    let store = |offset: i32| format!("global_store_b32 v[0:1], v2, off offset:{offset}\n");
    let guarded = |it: i32| {
        format!("s_cbranch_scc1 .L{it}\n{}{}s_waitcnt lgkmcnt(0)\n.L{it}:\n", store(it), store(-it))
    };
    let stores: String = (1..=3000).map(guarded).collect();
    let before = format!("{stores}s_waitcnt_vscnt null, 0\ns_barrier\ns_endpgm");
    assert_eq!(compared("gfx1100", &before, &before).differences, []);
    let found = compared("gfx1100", &before, &before.replace("null, 0", "null, 1"));
    assert_eq!(found.summary, "1 difference in 1 function for gfx1100: 1 may race.");
}

#[test]
fn thousands_of_barriers_are_followed() {
    let trip = |it| {
        format!(".L{it}:\ns_barrier\nds_write_b32 v0, v1 offset:{it}\ns_waitcnt 0\ns_cbranch_scc1 .L{it}\n")
    };
    let before: String = (0..5000).map(trip).collect();
    let found = compared("gfx942", &before, &before.replace(".L77:\ns_barrier", "s_barrier\n.L77:"));
    assert_eq!(found.summary, "1 difference in 1 function for gfx942: 1 may race.");
}

const MODULE: &str = r#"
define amdgpu_kernel void @exchange(ptr addrspace(1) %data, ptr addrspace(1) %flag, ptr addrspace(3) %lds, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %slot = getelementptr i32, ptr addrspace(3) %lds, i32 %id
  br label %spin
spin:
  %turn = load atomic i32, ptr addrspace(1) %flag syncscope("agent") acquire, align 4
  %ready = icmp eq i32 %turn, %n
  br i1 %ready, label %work, label %spin
work:
  %a = load i32, ptr addrspace(1) %own
  %far = getelementptr i32, ptr addrspace(1) %own, i32 256
  %b = load i32, ptr addrspace(1) %far
  %square = mul i32 %a, %a
  %sum = xor i32 %square, %b
  store i32 %sum, ptr addrspace(3) %slot
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %first = load i32, ptr addrspace(3) %lds
  store i32 %first, ptr addrspace(1) %own
  store atomic i32 0, ptr addrspace(1) %flag release, align 4
  ret void
}
define i32 @count(ptr addrspace(1) %p, ptr addrspace(1) %q) {
  %old = atomicrmw xchg ptr addrspace(1) %p, i32 1 syncscope("agent") acq_rel
  store i32 %old, ptr addrspace(1) %q
  ret i32 %old
}
"#;

const TARGETS: [&str; 7] = ["gfx803", "gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1200"];

fn compiled(target: &str, flags: &[&str]) -> String {
    llvm("llc", &[&["-mtriple=amdgcn-amd-amdhsa", "-mcpu", target, "-o", "-"], flags].concat(), MODULE)
}

/// The same code line for line, with other VGPRs and labels and one function renamed.
fn disguised(text: &str, rng: &mut Rng) -> String {
    let shift = 8 * rng.u32(1..4);
    let renamed = |line: &str| {
        let (mut out, mut rest) = (String::new(), line);
        while let Some(at) = rest.find(|c: char| c.is_ascii_digit()) {
            let end = rest[at..].find(|c: char| !c.is_ascii_digit()).map_or(rest.len(), |len| at + len);
            out += &rest[..at];
            let word = out.rsplit([' ', ',']).next().unwrap();
            let is_vgpr = word == "v" || word.starts_with("v[");
            out += &if is_vgpr {
                (rest[at..end].parse::<u32>().unwrap() + shift).to_string()
            } else {
                rest[at..end].into()
            };
            rest = &rest[end..];
        }
        out + rest
    };
    let text = text.replace(".LBB", ".Lother").replace("count", "tally").replace("_tally", "_count");
    text.lines().flat_map(|line| [renamed(line), "\n".into()]).collect()
}

fn with_line(text: &str, number: u32, new: &str) -> String {
    (1..).zip(text.lines()).flat_map(|(own, line)| [if own == number { new } else { line }, "\n"]).collect()
}

#[test]
fn each_change_planted_in_llcs_output_is_found_under_other_names() {
    let rng = &mut Rng::with_seed(7);
    let mut seen = BTreeSet::new();
    for target in TARGETS {
        let before = compiled(target, &[]);
        let after = disguised(&before, rng);
        assert_eq!(compared(target, &before, &after).differences, [], "{target}");
        let mut with_hints = request(target, &after);
        with_hints.options.hints = true;
        let hints = wavefence_core::check(&with_hints).findings;
        for (number, line) in (1..).zip(after.lines().map(str::trim)) {
            let is_wait = line.starts_with("s_wait") && !line.contains("_alu") && !line.contains("depctr");
            let is_cache = ["inv", "_wb"].iter().any(|it| line.split(' ').next().unwrap().contains(it))
                && !line.starts_with(['.', ';']);
            let is_access = line.contains("_load_") || line.contains("_store_");
            let bit = [" glc", " sc1", " scope:SCOPE_DEV", " scope:SCOPE_SYS"]
                .into_iter()
                .find(|it| line.contains(it));
            let (planted, subject) = match bit.filter(|_| is_access) {
                Some(bit) => (line.replace(bit, ""), Subject::CacheBits),
                None if is_wait => (String::new(), Subject::Wait),
                None if is_cache => (String::new(), Subject::CacheOperation),
                None => continue,
            };
            let planted = with_line(&after, number, &planted);
            let found = compared(target, &before, &planted).differences;
            let context = format!("{target}, line {number}: {found:#?}\n{planted}");
            let own: Vec<_> = found.iter().filter(|it| it.change != Change::Affected).collect();
            let [Difference { before: spot, subject: named, verdict, .. }] = own[..] else {
                panic!("{context}")
            };
            assert!((spot.line..spot.line + spot.text.lines().count() as u32).contains(&number), "{context}");
            assert_eq!(*named, subject, "{context}");
            let races =
                checked(target, &planted).findings.iter().any(|it| it.kind == FindingKind::MissingWait);
            assert_eq!(*verdict == Verdict::Race, races, "{context}");
            assert!(is_wait || *verdict == Verdict::MayRace, "{context}");
            // A wait just before an atomic, a barrier or a cache operation is harmless only if it can never block.
            let next = after
                .lines()
                .skip(number as usize)
                .map(str::trim)
                .find(|it| !it.starts_with("s_wait"))
                .unwrap();
            let orders =
                ["atomic", "barrier", "inv", "_wb", " sc1", "scope:"].iter().any(|it| next.contains(it));
            if is_wait && orders && verdict.is_safe() {
                let is_idle =
                    hints.iter().any(|it| it.line == number && it.kind == FindingKind::RedundantWait);
                assert!(is_idle, "{context}");
            }
            seen.insert(*verdict);
        }
    }
    assert!([Verdict::Race, Verdict::MayRace].iter().all(|it| seen.contains(it)), "{seen:?}");
}

#[test]
fn other_schedules_of_one_module_have_no_race_and_the_same_cache_operations() {
    for target in ["gfx942", "gfx1200"] {
        let before = compiled(target, &[]);
        for flag in ["-O1", "-enable-misched=false", "-amdgpu-sched-strategy=max-ilp"] {
            let found = compared(target, &before, &compiled(target, &[flag])).differences;
            let is_expected = |it: &Difference| it.verdict > Verdict::MayRace && it.subject == Subject::Wait;
            assert!(found.iter().all(is_expected), "{target} {flag}: {found:#?}");
        }
    }
}

/// For straight code on gfx900: the pairs of accesses, by their lines, of which the first is over before the second.
fn finished_pairs(lines: &[String]) -> BTreeSet<(usize, usize)> {
    let (mut queues, mut done, mut pairs) = ([Vec::new(), Vec::new()], Vec::new(), BTreeSet::new());
    for (index, line) in lines.iter().enumerate() {
        let queue = &mut queues[usize::from(line.contains("lgkmcnt") || line.starts_with("ds_"))];
        if let Some((_, count)) = line.trim_end_matches(')').split_once('(') {
            done.extend(queue.drain(..queue.len().saturating_sub(count.parse().unwrap())));
        } else if !line.is_empty() && !line.starts_with("v_") {
            pairs.extend(done.iter().map(|&earlier| (earlier, index)));
            queue.extend((line != "s_barrier").then_some(index));
        }
    }
    pairs
}

#[test]
fn a_changed_wait_is_safe_exactly_when_a_model_of_the_queues_loses_no_order() {
    let mut tally = [0, 0];
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let mut wait = || format!("s_waitcnt {}({})", ["vmcnt", "lgkmcnt"][rng.usize(..2)], rng.u32(..3));
        let waits: Vec<_> = (0..17).map(|_| wait()).collect();
        // Each access has a register and an address of its own, so no register races.
        let line = |index: usize| match (rng.u32(..11), 8 + index, 4 * index) {
            (0 | 1, to, offset) => format!("global_load_dword v{to}, v0, s[0:1] offset:{offset}"),
            (2, _, offset) => format!("global_store_dword v0, v1, s[0:1] offset:{offset}"),
            (3, to, offset) => format!("ds_read_b32 v{to}, v4 offset:{offset}"),
            (4, ..) => "s_barrier".into(),
            (5 | 6, ..) => "v_mov_b32 v2, 0".into(),
            _ => waits[index].clone(),
        };
        let before: Vec<_> = (0..16).map(line).collect();
        let mut after = before.clone();
        for _ in 0..rng.u32(1..4) {
            let line = &mut after[rng.usize(..16)];
            if line.starts_with("s_waitcnt") || line.starts_with("v_") {
                *line = if rng.bool() { waits[rng.usize(..17)].clone() } else { "v_mov_b32 v3, 1".into() };
            }
        }
        let [old, new] = [&before, &after].map(|lines| kernel(&(lines.join("\n") + "\ns_endpgm")));
        let found = compared("gfx900", &old, &disguised(&new, rng)).differences;
        let loses_none = finished_pairs(&before).is_subset(&finished_pairs(&after));
        assert_eq!(
            found.iter().all(|it| it.verdict.is_safe()),
            loses_none,
            "seed {seed}: {found:#?}\n{old}\n{new}"
        );
        tally[usize::from(loses_none)] += usize::from(!found.is_empty());
    }
    assert!(tally.iter().all(|&count| count > 100), "{tally:?}");
}

#[test]
fn with_branches_and_loops_a_safe_verdict_loses_no_order_on_any_path_tried() {
    let mut safe = 0;
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let wait = |rng: &mut Rng| format!("s_waitcnt vmcnt({})", rng.u32(..3));
        let line = |index: usize| match rng.u32(..10) {
            0 => format!("global_load_dword v{}, v0, s[0:1] offset:{index}", 8 + index),
            1 | 2 => format!("global_store_dword v0, v1, s[0:1] offset:{index}"),
            3 => "s_barrier".into(),
            4 | 5 => format!("s_cbranch_execz .L{}", rng.usize(..12)),
            _ => wait(rng),
        };
        let before: Vec<_> = (0..12).map(line).collect();
        let mut after = before.clone();
        for _ in 0..rng.u32(1..3) {
            let line = &mut after[rng.usize(..12)];
            if line.starts_with("s_waitcnt") {
                *line = if rng.bool() { wait(rng) } else { "v_mov_b32 v3, 1".into() };
            }
        }
        let [old, new] = [&before, &after].map(|lines| {
            let labelled: String =
                lines.iter().enumerate().map(|(at, line)| format!(".L{at}:\n{line}\n")).collect();
            kernel(&(labelled + "s_endpgm"))
        });
        let found = compared("gfx900", &old, &new).differences;
        if before == after || !found.iter().all(|it| it.verdict.is_safe()) {
            continue;
        }
        safe += 1;
        for _ in 0..30 {
            let target = |at: usize| before[at].split_once(".L").map(|it| it.1.parse().unwrap());
            let next =
                |&at: &usize| Some(target(at).filter(|_| rng.bool()).unwrap_or(at + 1)).filter(|&it| it < 12);
            let path: Vec<_> =
                std::iter::successors(Some(0), next).take(40).filter(|&at| target(at).is_none()).collect();
            let [was, is] = [&before, &after]
                .map(|lines| finished_pairs(&path.iter().map(|&at| lines[at].clone()).collect::<Vec<_>>()));
            assert!(was.is_subset(&is), "seed {seed}, path {path:?}: {found:#?}\n{old}\n{new}");
        }
    }
    assert!(safe > 300, "{safe}");
}

#[test]
fn a_fence_that_leaves_a_loop_or_is_branched_round_may_race() {
    let (write, read) =
        ("ds_write_b32 v0, v1\ns_waitcnt lgkmcnt(0)", "ds_read_b32 v1, v2\ns_waitcnt lgkmcnt(0)");
    for (fence, subject) in
        [("s_barrier", "barrier"), ("buffer_inv sc1\ns_waitcnt vmcnt(0)", "cache operation")]
    {
        let wanted = format!("may race: {subject} in changed code");
        for patch in [
            format!("-top:\n{fence}\n+top:\n{write}\n{fence}\n{read}\ns_cbranch_scc1 top"),
            format!("top:\n{write}\n{fence}\n{read}\n+s_cbranch_scc1 top\n{fence}\n-s_cbranch_scc1 top"),
            format!("outer:\n-top:\n{fence}\n+top:\n{write}\ns_cbranch_scc1 top\ns_cbranch_vccz outer"),
            format!("-s_cbranch_scc1 near\n+s_cbranch_scc1 far\n{write}\nnear:\n{fence}\nfar:\n{read}"),
        ] {
            expect("gfx942", &kernel_patch(&patch), &[&wanted]);
        }
    }
    // A narrower invalidate does not stand in for the one that has left.
    let patch =
        "-top:\nbuffer_inv sc1\n+top:\nbuffer_inv sc0\nglobal_store_dword v0, v1, s[0:1]\ns_cbranch_scc1 top";
    expect("gfx942", &kernel_patch(patch), &["may race: cache operation in changed code"]);
    let second_way = format!(
        "{write}\ns_cbranch_execz far\n-s_cbranch_scc1 near\n+s_cbranch_scc1 far\ns_cbranch_vccz near\ns_nop 0\nnear:\ns_barrier\nfar:\n{read}"
    );
    expect("gfx942", &kernel_patch(&second_way), &["unproven: barrier in changed code"]);
    let past_wait =
        second_way.replace("s_waitcnt lgkmcnt(0)\ns_cb", "s_cb").replace("s_barrier", "s_waitcnt lgkmcnt(0)");
    expect("gfx942", &kernel_patch(&past_wait), &["unproven: wait in changed code"]);
    let hoisted = format!("-top:\n{read}\n+top:\ns_barrier\ns_cbranch_scc1 top");
    expect("gfx942", &kernel_patch(&hoisted), &["unproven: access in changed code"]);
    let rescheduled = "top:\n-ds_read_b32 v1, v0\nds_read_b32 v2, v0 offset:4\n+ds_read_b32 v1, v0\n\
        s_waitcnt lgkmcnt(0)\ns_barrier\ns_cbranch_scc1 top";
    expect("gfx942", &kernel_patch(rescheduled), &[]);
}

fn kernel_patch(body: &str) -> String {
    kernel(&format!("{body}\ns_endpgm")).replace(".end_amdhsa", ".amdhsa_accum_offset 64\n.end_amdhsa")
}

#[test]
fn an_access_that_is_merged_or_replaced_across_a_fence_is_not_cleared() {
    // The address is not known, so the bytes cannot be compared.
    let (low, high, both) = ("ds_read_b32 v2, v9", "ds_read_b32 v3, v9 offset:4", "ds_read_b64 v[2:3], v9");
    let changed = ["unproven: access changed"];
    for (patch, wanted) in [
        (format!("+{both}\ns_barrier\n-{low}\n-{high}"), &changed[..]),
        (format!("-{low}\n-{high}\ns_barrier\n+{both}"), &changed),
        (format!("-{low}\n+{both}\ns_barrier\n-{high}"), &changed),
        (format!("+{low}\ns_barrier\n-{both}\n+{high}"), &changed),
        (format!("{low}\ns_barrier\n-ds_read_b32 v3, v9"), &changed),
        ("-ds_read_u8 v2, v9\n+ds_read_u16 v2, v9\ns_barrier\n-ds_read_u8 v3, v9 offset:1".into(), &changed),
        (format!("-{low}\n-{high}\n+{both}\ns_barrier\n-{low}\n-{high}\n+{both}"), &[]),
    ] {
        expect("gfx942", &kernel_patch(&patch), wanted);
    }
    let guarded = "s_cbranch_execz .L0\n-global_load_dword v2, v[8:9], off\n+flat_load_dword v2, v[8:9]\n.L0:\ns_barrier";
    let twice = format!("{guarded}\n{}", guarded.replace("L0", "L1").replace("v2", "v3"));
    expect("gfx942", &kernel_patch(&twice), &[]);
    let scalar = "buffer_inv sc1\n-global_load_dword v2, v0, s[0:1]\n+s_load_dword s4, s[0:1], 0x0";
    expect("gfx942", &kernel_patch(scalar), &["may race: access changed"]);
    expect("gfx942", &kernel_patch(&scalar.replace("buffer_inv sc1", "")), &[]);
}

/// The pairs of stores of which the second can follow the first: at all, with no barrier between, and with no wait.
fn unordered_pairs(lines: &[String]) -> [BTreeSet<(&String, &String)>; 3] {
    ["none", "s_barrier", "s_waitcnt"].map(|fence| {
        let next = |at: usize| {
            let label = lines[at].strip_prefix("s_cbranch_execz ").map(|name| format!("{name}:"));
            [Some(at + 1), label.and_then(|label| lines.iter().position(|it| *it == label))]
                .into_iter()
                .flatten()
        };
        let mut pairs = BTreeSet::new();
        for from in (0..lines.len()).filter(|&at| lines[at].contains("store")) {
            let (mut seen, mut open) = (BTreeSet::new(), vec![from + 1]);
            while let Some(at) = open.pop() {
                if at < lines.len() && !lines[at].starts_with(fence) && seen.insert(at) {
                    pairs.extend(lines[at].contains("store").then_some((&lines[from], &lines[at])));
                    open.extend(next(at));
                }
            }
        }
        pairs
    })
}

#[test]
fn no_move_of_a_fence_a_wait_or_a_label_that_loses_an_order_is_safe() {
    let mut tally = [0, 0];
    for seed in 0..4000 {
        let rng = &mut Rng::with_seed(seed);
        let line = |index: usize| match rng.u32(..9) {
            0..3 => format!("global_store_dword v0, v1, s[0:1] offset:{index}"),
            3 | 4 => "s_barrier".into(),
            5 | 6 => format!("s_cbranch_execz .L{}", rng.usize(..3)),
            _ => "s_waitcnt vmcnt(0)".into(),
        };
        let mut before: Vec<_> = (0..10).map(line).collect();
        (0..3).for_each(|label| before.insert(rng.usize(..=10), format!(".L{label}:")));
        let mut after = before.clone();
        for _ in 0..rng.u32(1..3) {
            let at = rng.usize(..13);
            if after[at].starts_with("s_cbranch") && rng.bool() {
                after[at] = format!("s_cbranch_execz .L{}", rng.usize(..3));
            } else if !after[at].contains("store") {
                let line = after.remove(at);
                after.insert(rng.usize(..13), line);
            }
        }
        let [old, new] = [&before, &after].map(|lines| kernel(&(lines.join("\n") + "\ns_endpgm")));
        let found = compared("gfx900", &old, &new).differences;
        let is_safe = found.iter().all(|it| it.verdict.is_safe());
        let (was, is) = (unordered_pairs(&before), unordered_pairs(&after));
        let loses = (1..3).any(|fence| is[fence].difference(&was[fence]).any(|it| was[0].contains(it)));
        assert!(!(loses && is_safe), "seed {seed}: {found:#?}\n{old}\n{new}");
        tally[0] += usize::from(loses);
        tally[1] += usize::from(is_safe && before != after);
    }
    assert!(tally.iter().all(|&count| count > 300), "{tally:?}");
}
