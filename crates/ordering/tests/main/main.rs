//! The ordering analysis: against llc, against the litmus explorer, and on the idioms of written code.

mod llc;
mod mutants;
mod rules;

use wavefence_core::litmus::{Verdict, litmus};
use wavefence_core::{Finding, FindingKind};
use wavefence_testkit::waits::{checked, request};

/// One processor for each family of caches, in each of its modes.
const TARGETS: [&str; 17] = [
    "gfx600",
    "gfx803",
    "gfx900",
    "gfx90a",
    "gfx90a +tgsplit",
    "gfx942",
    "gfx942 +tgsplit",
    "gfx950",
    "gfx1010",
    "gfx1030",
    "gfx1030 +cumode",
    "gfx1100",
    "gfx1100 +cumode",
    "gfx1200",
    "gfx1200 +cumode",
    "gfx1250",
    "gfx1310",
];

/// Otherwise a test takes a seeded sample of its cases.
fn takes_all() -> bool {
    std::env::var_os("WAVEFENCE_ORDERING_ALL").is_some()
}

fn missing_orders(target: &str, text: &str) -> Vec<Finding> {
    let mut findings = checked(target, text).findings;
    findings.retain(|it| matches!(it.kind, FindingKind::MissingOrder | FindingKind::PossibleMissingOrder));
    findings
}

/// Whether some execution of a litmus test meets its condition.
#[track_caller]
fn fails(target: &str, test: &str) -> bool {
    let found = litmus(&request(target, test), None);
    assert!(found.report.diagnostics.is_empty(), "{target}: {:#?}\n{test}", found.report.diagnostics);
    let verdict = found.exploration.unwrap().verdict;
    assert_ne!(verdict, Verdict::Incomplete, "{target}:\n{test}");
    verdict == Verdict::Allowed
}

/// The test that comes with each finding shows a failure.
#[track_caller]
fn assert_shown(target: &str, findings: &[Finding]) {
    for test in findings.iter().map(|finding| finding.litmus.as_deref().unwrap()) {
        assert!(fails(target, test), "{target}: this does not fail:\n{test}");
    }
}
