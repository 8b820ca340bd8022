//! Every atomic and fence that llc 24 compiles is read as something that it compiles to the same code, and has no finding.

use wavefence_core::ordering::{Synchronization, synchronizations};
use wavefence_testkit::generator::Random;
use wavefence_testkit::waits::request;
use wavefence_testkit::{Gpu, differential};

use crate::{TARGETS, missing_orders, takes_all};

const SOURCE_ORDER: [&str; 4] = [
    "-enable-misched=false",
    "-enable-post-misched=false",
    "-pre-RA-sched=source",
    "-amdgpu-load-store-vectorizer=0",
];
const SAMPLE: usize = 24;

#[derive(Clone)]
struct Probe {
    /// The address space of `%flag`.
    space: u32,
    text: String,
    /// The same access with no ordering. Empty for a fence.
    relaxed: String,
}

fn probes() -> Vec<Probe> {
    let mut all = Vec::new();
    let scopes = ["singlethread", "wavefront", "workgroup", "cluster", "agent", ""];
    let one_as = scopes.map(|it| format!("{it}-one-as").trim_start_matches('-').to_owned());
    for scope in scopes.map(String::from).into_iter().chain(one_as) {
        let sync = if scope.is_empty() { scope } else { format!("syncscope(\"{scope}\") ") };
        for ordering in ["acquire", "release", "acq_rel", "seq_cst"] {
            let fence = |tag| Probe {
                space: 1,
                text: format!("fence {sync}{ordering}{tag}"),
                relaxed: String::new(),
            };
            all.extend(["", ", !mmra !1", ", !mmra !2"].map(fence));
        }
        for space in [0, 1, 3] {
            let flag = format!("ptr addrspace({space}) %flag");
            let mut add = |head: String, orderings: &[&str], tail: &str, failure: &str| {
                let relaxed = format!(
                    "{head} syncscope(\"singlethread\") monotonic{}{tail}",
                    if failure.is_empty() { "" } else { " monotonic" }
                );
                let probe = |it| Probe {
                    space,
                    text: format!("{head} {sync}{it}{failure}{tail}"),
                    relaxed: relaxed.clone(),
                };
                all.extend(orderings.iter().map(probe));
            };
            let any = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"];
            add(
                format!("%r = load atomic i32, {flag}"),
                &["unordered", "monotonic", "acquire", "seq_cst"],
                ", align 4",
                "",
            );
            add(
                format!("store atomic i32 %value, {flag}"),
                &["unordered", "monotonic", "release", "seq_cst"],
                ", align 4",
                "",
            );
            add(format!("%r = atomicrmw xchg {flag}, i32 %value"), &any, "", "");
            add(format!("%unused = atomicrmw add {flag}, i32 %value"), &any, "", "");
            for failure in [" monotonic", " acquire", " seq_cst"] {
                let swap = format!("%pair = cmpxchg {flag}, i32 %old, i32 %value");
                add(swap.clone(), &any, "", failure);
                add(swap, &any, "\n  %r = extractvalue {i32, i1} %pair, 0", failure);
            }
        }
    }
    for space in [0, 1, 3, 5] {
        for (volatile, hint) in
            [("", ""), ("volatile ", ""), ("", ", !nontemporal !0"), ("volatile ", ", !nontemporal !0")]
        {
            for (head, operand) in [("%r = load", "i32"), ("store", "i32 %value")] {
                let access = |volatile, hint| {
                    format!("{head} {volatile}{operand}, ptr addrspace({space}) %flag, align 4{hint}")
                };
                all.push(Probe {
                    space,
                    text: access(volatile, hint),
                    relaxed: access("", if volatile.is_empty() { hint } else { "" }),
                });
            }
        }
    }
    all
}

/// The operation stands after a load, a store and an LDS write that are in flight, and before one more store.
fn function(index: usize, operation: &str, space: u32) -> String {
    let result = if operation.contains("%r =") { "%r" } else { "%value" };
    format!(
        "define i32 @f{index}(ptr addrspace({space}) %flag, ptr addrspace(1) %in, ptr addrspace(1) %out,
    ptr addrspace(1) %late, ptr addrspace(3) %lds, i32 %value, i32 %old, i8 %mark) #0 {{
  %short = load i16, ptr addrspace(1) %in
  store i8 %mark, ptr addrspace(1) %out
  store i8 %mark, ptr addrspace(3) %lds
  call void @llvm.amdgcn.sched.barrier(i32 0)
  {operation}
  call void @llvm.amdgcn.sched.barrier(i32 0)
  store i8 %mark, ptr addrspace(1) %late
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %long = zext i16 %short to i32
  %sum = add i32 %long, {result}
  ret i32 %sum
}}\n"
    )
}

fn compiled(target: &str, functions: impl Iterator<Item = String>) -> String {
    let (mcpu, mattr) = target.split_once(' ').unwrap_or((target, ""));
    let (mattr, attribute) = if mattr == "+tgsplit" { ("", "\"amdgpu-tg-split\"") } else { (mattr, "") };
    let tail = format!(
        "attributes #0 = {{ nounwind {attribute} }}\n!0 = !{{i32 1}}\n\
        !1 = !{{!\"amdgpu-synchronize-as\", !\"local\"}}\n!2 = !{{!\"amdgpu-synchronize-as\", !\"global\"}}\n"
    );
    Gpu::new(mcpu, mattr).llc_24(&functions.chain([tail]).collect::<String>(), &SOURCE_ORDER).unwrap()
}

/// The numbered lines of each function between its LDS write and its last store.
fn windows(code: &str) -> Vec<Vec<(u32, &str)>> {
    let lines: Vec<_> = (1..).zip(code.lines().map(str::trim)).collect();
    let is_mark =
        |line: &str| line.split(' ').next().is_some_and(|it| it.ends_with("_b8") || it.ends_with("_byte"));
    let marks: Vec<_> = (0..lines.len()).filter(|&index| is_mark(lines[index].1)).collect();
    marks.chunks(3).map(|marks| lines[marks[1] + 1..marks[2]].to_vec()).collect()
}

fn is_access(line: &str) -> bool {
    let mnemonic = line.split(' ').next().unwrap();
    ["_load_", "_store_", "_atomic_"].iter().any(|it| mnemonic.contains(it)) || mnemonic.starts_with("ds_")
}

/// The waits for global memory, the cache operations, and the access with its coherence bits.
///
/// A wait that only follows the access is left out, as that for its result is the same code. So are the waits for LDS.
fn skeleton(window: &[(u32, &str)]) -> Vec<String> {
    let (mut tokens, mut waits) = (Vec::new(), Vec::new());
    for &(_, line) in window {
        let counters = [
            ("vmcnt(0)", "vm"),
            ("vscnt null, 0x0", "vs"),
            ("s_wait_loadcnt", "load"),
            ("s_wait_storecnt", "store"),
        ];
        waits.extend(counters.iter().filter(|it| line.contains(it.0)).map(|it| it.1.to_owned()));
        if is_access(line) || line.starts_with("buffer_") || line.starts_with("global_") {
            waits.sort();
            waits.dedup();
            tokens.append(&mut waits);
            let is_bit = |word: &&str| {
                ["glc", "sc0", "sc1"].contains(word)
                    || word.starts_with("scope:")
                    || (*word == "dlc" && has_l1_bit(line))
            };
            let bits: Vec<_> = line.split(' ').filter(is_bit).collect();
            tokens.push(if is_access(line) { format!("access {bits:?}") } else { line.to_owned() });
        }
    }
    if tokens.last().is_none_or(|last| !last.starts_with("access")) {
        waits.sort();
        waits.dedup();
        tokens.append(&mut waits);
    }
    tokens
}

/// From gfx11 on, where the mnemonics name their bits, `dlc` is a hint.
fn has_l1_bit(line: &str) -> bool {
    line.contains("dword")
}

/// The IR that was read in a window, at the narrowest or the widest of each sequence's scopes, and its address space.
fn read_back(
    probe: &Probe,
    window: &[(u32, &str)],
    all: &[Synchronization],
    is_widest: bool,
) -> (String, u32) {
    let lines = window.first().map_or(0, |it| it.0)..window.last().map_or(0, |it| it.0 + 1);
    let access = window.iter().find(|it| is_access(it.1)).map(|it| it.0);
    let mut parts = Vec::new();
    for sequence in all.iter().filter(|it| lines.contains(&it.first_line)) {
        let own = if is_widest { sequence.scopes.last() } else { sequence.scopes.first() }.unwrap();
        if lines.contains(&sequence.at.line) {
            parts.push((sequence.at.line, own.ir.join("\n  ")));
        } else if access.is_none() {
            // A fence and the store after it are a release store.
            let scope =
                if own.scope == "system" { String::new() } else { format!("syncscope(\"{}\") ", own.scope) };
            parts.push((sequence.at.line, format!("fence {scope}release")));
        }
    }
    let unread = access.filter(|&line| parts.iter().all(|it| it.0 != line));
    parts.extend(unread.map(|line| (line, probe.relaxed.clone())));
    parts.sort();
    let ir = parts.into_iter().map(|it| it.1).collect::<Vec<_>>().join("\n  ");
    (ir, if unread.is_some() || probe.space == 3 { probe.space } else { 1 })
}

fn hold_to_llc(target: &str, probes: &[Probe]) -> Vec<String> {
    let code =
        compiled(target, probes.iter().enumerate().map(|(index, it)| function(index, &it.text, it.space)));
    let findings = missing_orders(target, &code);
    assert!(
        findings.is_empty(),
        "{target}: {:#?}\n{}",
        findings[0],
        wavefence_testkit::keep("llc.s", &code).display()
    );
    let (sequences, originals) = (synchronizations(&request(target, &code)).1, windows(&code));
    assert_eq!(originals.len(), probes.len());
    let cases = || probes.iter().zip(&originals).flat_map(|it| [(it, false), (it, true)]);
    let readings: Vec<_> =
        cases().map(|((probe, window), is_widest)| read_back(probe, window, &sequences, is_widest)).collect();
    let mut distinct = readings.clone();
    distinct.sort();
    distinct.dedup();
    let again =
        compiled(target, distinct.iter().enumerate().map(|(index, (ir, space))| function(index, ir, *space)));
    let again = windows(&again);
    let compared = cases().zip(&readings).filter_map(|(((probe, window), _), reading)| {
        let (wanted, got) = (skeleton(window), skeleton(&again[distinct.binary_search(reading).unwrap()]));
        (wanted != got).then(|| {
            format!("{target}: {} is {wanted:?}, and read as {} which is {got:?}", probe.text, reading.0)
        })
    });
    compared.collect()
}

#[test]
fn each_sequence_of_llc_is_read_as_what_compiles_to_it() {
    let (mut misses, mut count) = (Vec::new(), 0);
    let mut random = Random(differential::seeds(20..21).start);
    for target in TARGETS {
        let mut chosen = probes();
        // gfx6 has no flat address space.
        chosen.retain(|it| it.space != 0 || target != "gfx600");
        if !takes_all() {
            chosen = (0..SAMPLE).map(|_| random.pick(&chosen)).collect();
        }
        count += chosen.len();
        misses.extend(hold_to_llc(target, &chosen));
    }
    misses.dedup();
    println!("{count} sequences");
    assert!(misses.is_empty(), "{} misses:\n{}", misses.len(), misses.join("\n"));
}

#[test]
fn the_errata_of_llc_22_are_found_in_its_output() {
    let release = "define void @f(ptr addrspace(1) %flag) {
        store atomic i32 1, ptr addrspace(1) %flag release, align 4
        ret void\n}";
    let fence = "define i32 @f(ptr addrspace(1) %data, ptr addrspace(1) %answer) {
        store i32 1, ptr addrspace(1) %data
        fence syncscope(\"agent\") acq_rel
        %seen = load i32, ptr addrspace(1) %answer
        ret i32 %seen\n}";
    let cases = [
        ("gfx90a", release, &["write-back-in-flight"][..]),
        ("gfx942", release, &["write-back-in-flight"]),
        ("gfx1250", fence, &["early-write-back", "invalidate-in-flight"]),
    ];
    for (mcpu, ir, rules) in cases {
        let gpu = Gpu::new(mcpu, "");
        let findings = missing_orders(mcpu, &gpu.llc(ir, "-O2").unwrap());
        assert_eq!(findings.iter().flat_map(|it| it.rule.as_deref()).collect::<Vec<_>>(), rules, "{mcpu}");
        assert!(findings.iter().all(|it| it.kind.is_certain_fault()));
        crate::assert_shown(mcpu, &findings);
        for sound in [gpu.llc_24(ir, &[]), gpu.compile(ir)] {
            assert_eq!(missing_orders(mcpu, &sound.unwrap()), []);
        }
    }
}
