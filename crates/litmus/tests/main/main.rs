//! The litmus explorer: its two models against each other, against llc, and against the textbook.

mod caches;
mod generate;
mod inputs;
mod random;
mod wording;

use std::collections::BTreeSet;
use std::fs;
use std::hash::Hasher;
use std::path::Path;

use generate::{AGENTS, Case, ONE_WORKGROUP, Style, WORKGROUPS};
use rustc_hash::FxHasher;
use wavefence_core::litmus::Verdict::{Allowed, Forbidden};
use wavefence_core::litmus::{Exploration, StepKind, litmus, switches};
use wavefence_core::{Edit, apply};
use wavefence_testkit::{FAMILIES, Gpu};

/// These keep llc's accesses in the order of the source, and apart.
const SOURCE_ORDER: [&str; 4] = [
    "-enable-misched=false",
    "-enable-post-misched=false",
    "-pre-RA-sched=source",
    "-amdgpu-load-store-vectorizer=0",
];

fn explore_code(gpu: &Gpu, text: &str, code: Option<&str>) -> (Exploration, String) {
    let found = litmus(&gpu.request(text), code);
    assert!(found.report.diagnostics.is_empty(), "{gpu:?}: {:?}\n{text}", found.report.diagnostics);
    (found.exploration.unwrap(), found.report.listing.map_or(text.into(), |it| it.text))
}

fn explore(mcpu: &str, text: &str) -> Exploration {
    explore_code(&Gpu::new(mcpu, ""), text, None).0
}

/// `WAVEFENCE_SEED`, or else a hash of the sources of the machine and of the compiler's memory model, so
/// that a change to either meets a new sample and a second run of one commit meets the same.
fn seed() -> u64 {
    std::env::var("WAVEFENCE_SEED").map_or_else(
        |_| {
            let mut hasher = FxHasher::default();
            for folder in ["src/machine", "src/language", "../codegen/src/memory_model"] {
                let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
                let paths: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
                paths
                    .iter()
                    .filter(|path| path.is_file())
                    .for_each(|path| hasher.write(&fs::read(path).unwrap()));
            }
            hasher.finish() % 1_000_000
        },
        |text| text.parse().expect("WAVEFENCE_SEED is a number"),
    )
}

/// A sample that differs for each seed and target, or with `WAVEFENCE_LITMUS_STRIDE=1` every case.
fn suite(is_chosen: fn(&str) -> bool) -> impl Iterator<Item = (Gpu, Vec<Case>)> {
    let stride = std::env::var("WAVEFENCE_LITMUS_STRIDE").map_or(83, |it| it.parse().unwrap());
    let seed = seed() as usize % stride;
    let modes =
        [("gfx90a", "+tgsplit"), ("gfx942", "+tgsplit"), ("gfx1030", "+cumode"), ("gfx1200", "+cumode")];
    let newer = [("gfx1170", ""), ("gfx1310", ""), ("gfx1310", "+cumode")];
    let gpus =
        FAMILIES.map(|it| (it, "")).into_iter().chain(modes).chain(newer).map(|it| Gpu::new(it.0, it.1));
    let gpus = gpus.filter(|gpu| std::env::var("WAVEFENCE_MCPU").ok().is_none_or(|it| it == gpu.mcpu));
    gpus.enumerate().filter(move |it| is_chosen(&it.1.mcpu)).map(move |(index, gpu)| {
        // With tgsplit a workgroup has no LDS.
        let cases =
            generate::all().into_iter().filter(|it| gpu.mattr != "+tgsplit" || !it.scope.ends_with("lds"));
        // What a workgroup may leave out differs most between targets, so each has these.
        let is_basic = |it: &Case| (it.shape, it.scope, it.placement) == ("MP", "workgroup", ONE_WORKGROUP);
        let cases = cases
            .enumerate()
            .filter(|(at, case)| (at + index + seed).is_multiple_of(stride) || is_basic(case));
        let cases = cases.map(|it| it.1).collect();
        (gpu, cases)
    })
}

/// Whether the machine does only what the language allows.
fn holds(found: &Exploration) -> bool {
    assert_eq!(found.limit, None, "WAVEFENCE_SEED={}", seed());
    found.outcomes.iter().all(|it| it.language == Some(Allowed))
}

fn assert_none(misses: &[String], count: usize) {
    println!("{count} tests, {} with a forbidden outcome", misses.len());
    assert!(count > 0 && misses.is_empty(), "WAVEFENCE_SEED={}\n{}", seed(), misses.join("\n"));
}

fn miss(gpu: &Gpu, case: &Case, text: &str) -> String {
    let name = format!("{}{}-{}-{:?}-{}.ll", gpu.mcpu, gpu.mattr, case.shape, case.style, case.scope);
    format!("{:?} {}", case.placement, wavefence_testkit::keep(&name, text).display())
}

#[test]
fn our_code_does_nothing_that_the_language_forbids() {
    let (mut misses, mut count) = (Vec::new(), 0);
    for (gpu, cases) in suite(|_| true) {
        count += cases.len();
        let broken = cases.iter().filter(|case| !holds(&explore_code(&gpu, &case.text(""), None).0));
        misses.extend(broken.map(|case| miss(&gpu, case, &case.text(""))));
    }
    assert_none(&misses, count);
}

/// LLVM 22's code with the wait that it may leave out after `buffer_wbl2`, and those that gfx1250 needs around its
/// cache operations.
fn with_errata_mended(gpu: &Gpu, code: &str) -> String {
    let mended = |line: &str| match line.split_whitespace().next() {
        Some("buffer_wbl2") => format!("{line}\ns_waitcnt vmcnt(0)\n"),
        Some("global_wb") if gpu.mcpu == "gfx1250" => {
            format!("s_wait_loadcnt 0\ns_wait_storecnt 0\n{line}\n")
        }
        Some("global_inv") if gpu.mcpu == "gfx1250" => format!("{line}\ns_wait_loadcnt 0\n"),
        _ => format!("{line}\n"),
    };
    code.lines().map(mended).collect()
}

/// Explores the suite as `compile` gives it. A miss is excused if `mend` cures it.
fn judge_compiler(
    is_chosen: fn(&str) -> bool,
    compile: impl Fn(&Gpu, &str) -> String,
    mend: impl Fn(&Gpu, &str) -> String,
) {
    let (mut misses, mut count, mut known) = (Vec::new(), 0, 0);
    for (gpu, cases) in suite(is_chosen) {
        let texts: Vec<_> =
            cases.iter().enumerate().map(|(index, it)| it.text(&format!("c{index}_"))).collect();
        let all = compile(&gpu, &texts.concat());
        let mut functions = all.split("; -- Begin function ").skip(1).peekable();
        for (index, (case, text)) in cases.iter().zip(&texts).enumerate() {
            let own = std::iter::from_fn(|| functions.next_if(|it| it.starts_with(&format!("c{index}_"))));
            let code: String =
                own.map(|it| format!("; {}\n", it.split(".Lfunc_end").next().unwrap())).collect();
            count += 1;
            if !holds(&explore_code(&gpu, text, Some(&code)).0) {
                match holds(&explore_code(&gpu, text, Some(&mend(&gpu, &code))).0) {
                    true => known += 1,
                    false => misses.push(miss(&gpu, case, text)),
                }
            }
        }
    }
    println!("{known} lack a wait of the errata");
    assert_none(&misses, count);
}

#[test]
fn code_from_llc_22_does_nothing_that_the_language_forbids_but_for_its_errata() {
    judge_compiler(
        |mcpu| FAMILIES.contains(&mcpu),
        |gpu, ir| gpu.llc_with(ir, &SOURCE_ORDER).unwrap(),
        with_errata_mended,
    );
}

#[test]
fn code_from_llc_24_does_nothing_that_the_language_forbids() {
    let compile = |gpu: &Gpu, ir: &str| {
        // LLVM 24 takes this mode from an attribute alone.
        let attribute = if gpu.mattr == "+tgsplit" { ") \"amdgpu-tg-split\" {\n" } else { ") {\n" };
        gpu.llc_24(&ir.replace(") {\n", attribute), &SOURCE_ORDER).unwrap()
    };
    // A sample takes only the families whose sequences are not those of LLVM 22.
    let is_chosen = |mcpu: &str| {
        ["gfx942", "gfx1250", "gfx1310"].contains(&mcpu) || std::env::var("WAVEFENCE_LITMUS_STRIDE").is_ok()
    };
    judge_compiler(is_chosen, compile, |_, code| code.into());
}

#[test]
fn the_language_gives_the_verdicts_of_the_textbook() {
    let styles = [Style::Relaxed, Style::Acquire, Style::Fences, Style::Sequential, Style::SequentialFences];
    for (shape, ..) in generate::SHAPES {
        let weakest_that_forbids = match shape {
            "CoRR" | "CoWR" => 0,
            "MP" | "LB" | "WRC" | "ISA2" => 1,
            _ => 3,
        };
        for (strength, style) in styles.into_iter().enumerate() {
            let language = |scope| {
                let case = Case { shape, style, scope, placement: WORKGROUPS };
                explore("gfx900", &case.text("")).language.unwrap().verdict
            };
            let expected = if strength < weakest_that_forbids { Allowed } else { Forbidden };
            assert_eq!([language("agent"), language("workgroup")], [expected, Allowed], "{shape} {style:?}");
        }
    }
}

#[test]
fn relaxed_code_shows_its_weak_outcomes_on_every_family() {
    for mcpu in FAMILIES {
        for shape in ["MP", "SB", "LB", "IRIW"] {
            let case = Case { shape, style: Style::Relaxed, scope: "agent", placement: WORKGROUPS };
            assert_eq!(explore(mcpu, &case.text("")).verdict, Allowed, "{mcpu} {shape}");
        }
    }
}

#[test]
fn message_passing_needs_each_of_its_waits_and_cache_operations() {
    for (mcpu, (scope, placement)) in
        FAMILIES.into_iter().flat_map(|it| [(it, ("agent", WORKGROUPS)), (it, ("", AGENTS))])
    {
        // As in the textbook, the reader has not touched the data before.
        let text = Case { shape: "MP", style: Style::PlainData, scope, placement }.text("");
        let text = text.replace("%r0 = load i32, ptr addrspace(1) %x", "%r0 = add i32 0, 0");
        let (whole, assembly) = explore_code(&Gpu::new(mcpu, ""), &text, None);
        assert_eq!([whole.verdict, explore(mcpu, &assembly).verdict], [Forbidden; 2], "{mcpu}");

        // What stands between each thread's last two accesses is its release or its acquire.
        let lines: Vec<_> = assembly.lines().collect();
        let accesses = (1..).zip(&lines).filter(|it| it.1.contains("_load_") || it.1.contains("_store_"));
        let accesses: Vec<u32> = accesses.map(|it| it.0).collect();
        let &[data, flag, seen, read] = &accesses[..] else { panic!("{assembly}") };
        let mut needed = 0;
        for switch in switches(&assembly) {
            if !(data + 1..flag).contains(&switch.line) && !(seen + 1..read).contains(&switch.line) {
                continue;
            }
            let label = &switch.label;
            let is_needed = ["vmcnt", "vscnt", "storecnt", "inv", "wb"].iter().any(|it| label.contains(it))
                || (label.contains("loadcnt") && switch.line > seen);
            let without = apply(&assembly, std::slice::from_ref(&switch.edit));
            let found = explore(mcpu, &without);
            assert_eq!(found.verdict == Allowed, is_needed, "{mcpu} without `{label}`:\n{without}");
            needed += usize::from(is_needed);
            let back: Vec<Edit> =
                switches(&without).into_iter().filter(|it| !it.is_on).map(|it| it.edit).collect();
            assert_eq!(apply(&without, &back), assembly);
        }
        assert!(needed >= 3, "{mcpu}:\n{assembly}");
    }
}

#[test]
fn each_bit_that_bears_on_coherence_has_a_switch() {
    for (line, expected) in [
        ("global_load_dword v0, v[0:1], off glc slc scc", &["glc", "scc"][..]),
        ("global_atomic_add v0, v[0:1], v2, off glc /*scc*/", &["scc"]),
        ("global_load_dword v0, v[0:1], off sc0 nt sc1", &["sc0", "sc1"]),
        ("global_load_b32 v0, v[0:1], off th:TH_LOAD_NT scope:SCOPE_SYS", &["scope:SCOPE_SYS"]),
        ("s_mov_b32 s0, scc", &[]),
        ("s_wait_alu 0", &[]),
        ("s_waitcnt_depctr 0", &[]),
        ("s_dcache_wb", &["s_dcache_wb"]),
    ] {
        let labels: Vec<_> = switches(line).into_iter().map(|switch| switch.label).collect();
        assert_eq!(labels, expected, "{line}");
    }
}

#[test]
fn a_workgroup_needs_no_code_only_where_it_shares_a_pipeline() {
    let text =
        Case { shape: "MP", style: Style::PlainData, scope: "wavefront", placement: ONE_WORKGROUP }.text("");
    let verdict = |mcpu, mattr| explore_code(&Gpu::new(mcpu, mattr), &text, None).0.verdict;
    assert_eq!([verdict("gfx600", ""), verdict("gfx942", "")], [Forbidden; 2]);
    assert_eq!(
        [verdict("gfx942", "+tgsplit"), verdict("gfx1100", ""), verdict("gfx1100", "+cumode")],
        [Allowed; 3]
    );
}

#[test]
fn a_trace_shows_the_stale_copy() {
    let case = Case { shape: "MP", style: Style::PlainData, scope: "agent", placement: WORKGROUPS };
    let (_, assembly) = explore_code(&Gpu::new("gfx900", ""), &case.text(""), None);
    let found = explore("gfx900", &assembly.replace("buffer_wbinvl1_vol", ""));
    let trace = &found.outcomes.iter().find(|it| it.meets_condition).unwrap().trace;
    let step = trace.iter().rfind(|it| it.kind == StepKind::Effect).unwrap();
    assert_eq!((step.wave, &*step.text), (Some(1), "reads %x = 0 from L1, a stale copy"));
    let own = found.diagram.stores.iter().position(|it| it.waves == [1]).unwrap();
    assert!(step.contents[own][0].is_stale && step.in_flight[1].iter().all(|it| it.has_taken_effect));
    assert!(trace.last().unwrap().in_flight.iter().all(Vec::is_empty));
}

#[test]
fn llc_loses_the_wait_for_a_write_back() {
    let text = Case { shape: "MP", style: Style::PlainData, scope: "agent", placement: WORKGROUPS }.text("");
    let scope = "syncscope(\"agent\")";
    let text = text.replace("store atomic i32 1,", &format!("fence {scope} acquire\n  store atomic i32 1,"));
    let gpu = Gpu::new("gfx942", "");
    let theirs = explore_code(&gpu, &text, Some(&gpu.llc_with(&text, &SOURCE_ORDER).unwrap())).0;
    assert!(theirs.is_compiler_bug && theirs.summary().starts_with("Compiler bug"));
    assert!(holds(&explore("gfx942", &text)));
}
