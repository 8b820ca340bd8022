//! The language and target that a text is taken to have, and IR that is printed again.

use wavefence_core::{Language, Options, Report, Request, TargetOptions, analyze, reprint};

const FUNCTION: &str = "define void @f() #0 {\n  ret void\n}\n";

fn report(source: &str, target: TargetOptions) -> Report {
    analyze(&Request { source: source.into(), options: Options { target, ..Options::default() } })
}

fn spelled(target: &TargetOptions) -> String {
    let skip = if target.skip_cache_invalidations { " skip" } else { "" };
    let (mcpu, mtriple) = (target.mcpu.as_deref().unwrap(), target.mtriple.as_deref().unwrap());
    format!("{mcpu} {mtriple} {}{skip}", target.mattr).trim_end().to_owned()
}

#[track_caller]
fn target_of(header: &str, options: TargetOptions) -> String {
    let report = report(&format!("{header}\n{FUNCTION}"), options);
    spelled(&report.target.unwrap_or_else(|| panic!("{header}: {}", report.summary)))
}

fn mcpu(name: &str) -> TargetOptions {
    TargetOptions { mcpu: Some(name.into()), ..TargetOptions::default() }
}

#[test]
fn the_language_is_told_from_the_code_and_not_from_comments() {
    let checks = "; CHECK: s_waitcnt vmcnt(0)\n".repeat(50);
    for (text, language) in [
        (format!("{checks}{FUNCTION}"), Language::Ir),
        (format!("```llvm\n{FUNCTION}```").replace(' ', "\u{a0}"), Language::Ir),
        ("%a = load i32, ptr %p".into(), Language::Ir),
        ("; define void @f()\nk:\n  s_endpgm\n".into(), Language::Assembly),
        ("target = 3\n.set define, 1\n  S_NOP 0\n".into(), Language::Assembly),
    ] {
        assert_eq!(report(&text, mcpu("gfx942")).language, language, "{text}");
    }
}

#[test]
fn run_lines_are_read_as_llc_reads_them() {
    for (line, target) in [
        ("llc -march=amdgcn -mcpu=SI -verify-machineinstrs < %s | FileCheck %s", "gfx600 amdgcn--"),
        ("llc -mtriple=amdgcn -mcpu=tonga -mattr=-flat-for-global < %s", "gfx802 amdgcn-- -flat-for-global"),
        (
            "llc -mtriple amdgcn--amdpal \\\n; RUN:   --mcpu gfx1010 -mattr=+cumode",
            "gfx1010 amdgcn-amd-amdpal +cumode",
        ),
        (
            "llc -mtriple=amdgcn-amd-amdhsa -O0 -mcpu=gfx700 -amdgcn-skip-cache-invalidations",
            "gfx700 amdgcn-amd-amdhsa  skip",
        ),
        (
            "llc -march=amdgcn -mtriple=amdgcn-unknown-amdhsa -mattr=-promote-alloca -mattr=+max-private-element-size-8",
            "gfx700 amdgcn-amd-amdhsa +max-private-element-size-8,-promote-alloca",
        ),
        (
            "sed 's/A/B/' %s | llc -mtriple=amdgcn -mcpu=gfx900 -mattr=+code-object-v3 | FileCheck -mcpu=x",
            "gfx900 amdgcn--",
        ),
        (
            "llc -mtriple=r600 -mcpu=redwood < %s\n; RUN: llc -mtriple=amdgcn -mcpu=fiji < %s",
            "gfx803 amdgcn--",
        ),
        (
            "not llc -mtriple=amdgcn -mcpu=tahiti < %s\n; RUN: llc -mtriple=amdgcn -mcpu=fiji < %s",
            "gfx803 amdgcn--",
        ),
        ("llc < %s\ntarget triple = \"amdgcn--amdpal\"", "gfx600 amdgcn-amd-amdpal"),
    ] {
        assert_eq!(target_of(&format!("; RUN: {line}"), TargetOptions::default()), target, "{line}");
    }
}

#[test]
fn each_distinct_target_is_offered_once_with_its_line() {
    let text = format!(
        "; RUN: llc -mtriple=amdgcn -mcpu=gfx900\n; RUN: llc -global-isel -mtriple=amdgcn -mcpu=gfx900\n\
         ; RUN: llc -mtriple=amdgcn -mcpu=gfx1250\n{FUNCTION}"
    );
    let offers = report(&text, mcpu("gfx942")).offers;
    let offers: Vec<_> =
        offers.iter().map(|offer| (offer.target.mcpu.as_deref().unwrap(), offer.line.unwrap())).collect();
    assert_eq!(offers, [("gfx900", 1), ("gfx1250", 3)]);
}

#[test]
fn the_code_gives_its_modes_only_to_its_own_processor() {
    let header = "target triple = \"amdgcn-amd-amdpal\"\n\
        attributes #0 = { \"target-cpu\"=\"gfx1030\" \"target-features\"=\"+dpp,+wavefrontsize64,+gone\" }";
    assert_eq!(target_of(header, TargetOptions::default()), "gfx1030 amdgcn-amd-amdpal +wavefrontsize64");
    assert_eq!(target_of(header, mcpu("gfx1100")), "gfx1100 amdgcn-amd-amdpal");
    let narrow = TargetOptions { mattr: "+wavefrontsize32".into(), ..mcpu("gfx1030") };
    assert_eq!(target_of(header, narrow), "gfx1030 amdgcn-amd-amdpal +wavefrontsize32");
}

#[test]
fn a_target_is_never_made_up() {
    for (header, options, words) in [
        ("", TargetOptions::default(), "names no target"),
        ("; RUN: llc -mtriple=r600 -mcpu=redwood", TargetOptions::default(), "not for amdgcn"),
        ("target triple = \"nvptx64-nvidia-cuda\"", mcpu("gfx942"), "not for amdgcn"),
        ("", mcpu("gfx9000"), "not an amdgcn processor"),
    ] {
        let report = report(&format!("{header}\n{FUNCTION}"), options);
        assert!(report.has_errors() && report.target.is_none() && report.listing.is_none());
        assert!(report.summary.contains(words), "{}", report.summary);
    }
}

#[test]
fn a_rewritten_atomic_has_its_rule_and_its_source_line() {
    let source = "; two rules\ndefine void @f(ptr %p) {\n\n\n  %a = atomicrmw add ptr %p, i32 0 acquire\n  \
        %b = atomicrmw add ptr %p, i32 1 acquire\n  %c = atomicrmw and ptr %p, i32 0 release\n  ret void\n}\n";
    let options = Options { canonicalize: true, target: mcpu("gfx942"), ..Options::default() };
    let request = Request { source: source.into(), options };
    let listing = reprint(&request).listing.unwrap();
    assert_eq!(analyze(&request).canonical.as_ref(), Some(&listing));
    assert_eq!(listing.source_lines.len(), listing.text.lines().count());
    assert_eq!(listing.reasons.len(), 2);
    for (reason, (rule, now, source_line)) in
        listing.reasons.iter().zip([("idempotent", "rmw or", 5), ("saturating", "rmw xchg", 7)])
    {
        assert!(reason.text.starts_with(rule), "{}", reason.text);
        assert!(listing.text.lines().nth(reason.line as usize - 1).unwrap().contains(now));
        assert_eq!(reason.source_line, Some(source_line));
    }
}

#[test]
fn text_with_an_error_is_not_printed_again() {
    let report = reprint(&Request { source: FUNCTION.replace("ret", "rat"), ..Request::default() });
    assert!(report.has_errors() && report.listing.is_none());
}

#[test]
fn a_triple_may_name_the_processor() {
    let triple = |name: &str| TargetOptions { mtriple: Some(name.into()), ..TargetOptions::default() };
    let none = TargetOptions::default;
    let (own, cpu) =
        ("target triple = \"amdgpu9.42-amd-amdhsa\"", "attributes #0 = { \"target-cpu\"=\"gfx950\" }");
    for (header, options, target) in [
        (own, none(), "gfx942 amdgpu9.42-amd-amdhsa"),
        (own, mcpu("gfx1100"), "gfx1100 amdgpu11.00-amd-amdhsa"),
        ("target triple = \"amdgpu-amd-amdhsa\"", mcpu("gfx942"), "gfx942 amdgpu9.42-amd-amdhsa"),
        (own, mcpu("gfx941"), "gfx941 amdgcn-amd-amdhsa"),
        (own, triple("amdgcn-amd-amdhsa"), "gfx942 amdgcn-amd-amdhsa"),
        (own, triple("amdgpu12.50s-amd-amdpal"), "gfx1250-strict amdgpu12.50s-amd-amdpal"),
        (cpu, triple("amdgpu9.4-amd-amdhsa"), "gfx950 amdgpu9.50-amd-amdhsa"),
        ("", triple("amdgpu9.4-amd-amdhsa"), "gfx9-4-generic amdgpu9.4-amd-amdhsa"),
        ("; RUN: llc -mtriple=amdgpu9.0a-mesa-mesa3d < %s", none(), "gfx90a amdgpu9.0a-mesa-mesa3d"),
        ("; RUN: llc -mtriple=amdgpu6.00 < %s", none(), "gfx600 amdgpu6.00--"),
    ] {
        assert_eq!(target_of(header, options), target, "{header}");
    }
    let newer = report(&format!("target triple = \"amdgpu14.00-amd-amdhsa\"\n{FUNCTION}"), none());
    assert!(newer.summary.contains("may be newer"), "{}", newer.summary);
    assert!(report(FUNCTION, triple("amdgpu14.00-amd-amdhsa")).summary.contains("may be newer"));
    let mixed = report(".amdgcn_target \"amdgpu9.42-amd-amdhsa--gfx90a\"\ns_endpgm", none());
    assert_eq!(mixed.diagnostics[0].message, "the triple names gfx942, and this result is for gfx90a");
}

#[test]
fn a_listing_keeps_the_spelling_of_its_triple() {
    for (triple, id) in [
        ("amdgpu9.42-amd-amdhsa", "amdgpu9.42-amd-amdhsa-unknown-gfx942"),
        ("amdgcn-amd-amdhsa", "amdgcn-amd-amdhsa--gfx942"),
    ] {
        let text =
            format!("target triple = \"{triple}\"\ndefine amdgpu_kernel void @k() {{\n  ret void\n}}\n");
        let listing = report(&text, mcpu("gfx942")).listing.unwrap().text;
        assert_eq!(listing.matches(id).count(), 2, "{listing}");
        let options = TargetOptions { mtriple: Some(triple.into()), ..mcpu("gfx942") };
        assert_eq!(report(&text, options).listing.unwrap().text, listing);
        wavefence_testkit::pipe("llvm-mc-24", &["-mcpu=gfx942", "-filetype=obj"], &listing).unwrap();
    }
}

#[test]
fn sixteen_bit_operands_are_spelled_for_the_assembler_that_the_triple_tells() {
    let function = "define half @f(half %x) {\n  %y = fadd half %x, %x\n  ret half %y\n}\n";
    for (triple, assembler) in [("amdgcn-amd-amdhsa", "llvm-mc-22"), ("amdgpu12.00-amd-amdhsa", "llvm-mc-24")]
    {
        for processor in ["gfx1100", "gfx1200", "gfx1250"] {
            let text = format!("target triple = \"{triple}\"\n{function}");
            let listing = report(&text, mcpu(processor)).listing.unwrap().text;
            let flags = ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={processor}"), "-filetype=obj"];
            wavefence_testkit::pipe(assembler, &flags, listing).unwrap();
        }
    }
}

#[test]
fn a_module_flag_with_a_value_that_llc_refuses_is_an_error() {
    for flag in [
        r#"!"amdgpu.xnack", i32 2"#,
        r#"!"amdgpu.sramecc", !"on""#,
        r#"!"amdhsa_code_object_version", i32 700"#,
    ] {
        let text = format!("{FUNCTION}!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, {flag}}}\n");
        assert!(report(&text, mcpu("gfx942")).has_errors(), "{flag}");
        assert!(wavefence_testkit::pipe("llc-24", &["-mcpu=gfx942"], &text).is_err(), "{flag}");
    }
}

#[test]
fn denormals_are_flushed_only_where_llc_flushes_them() {
    for mode in ["positivezero", "preservesign", "ieee", "float: positivezero"] {
        let text = format!("define amdgpu_kernel void @k() denormal_fpenv({mode}) {{\n  ret void\n}}\n");
        let field = |listing: &str| {
            let found =
                listing.lines().find_map(|line| line.trim().strip_prefix(".amdhsa_float_denorm_mode_32 "));
            found.unwrap().to_owned()
        };
        let theirs = wavefence_testkit::pipe("llc-24", &["-mcpu=gfx942"], &text).unwrap();
        assert_eq!(field(&report(&text, mcpu("gfx942")).listing.unwrap().text), field(&theirs), "{mode}");
    }
}
