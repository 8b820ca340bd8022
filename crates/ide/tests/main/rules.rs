//! The reference has an entry for each rule, and its examples do what it says.

use std::collections::BTreeSet;

use wavefence_core::{Request, check, rules};
use wavefence_ide::reference::rule_entries;

#[test]
fn every_rule_has_one_entry() {
    let known: BTreeSet<_> = rules().map(|rule| rule.name).collect();
    let written: Vec<_> = wavefence_reference::rule_texts().map(|text| text.name).collect();
    let distinct: BTreeSet<_> = written.iter().copied().collect();
    let unmatched: Vec<_> = known.symmetric_difference(&distinct).collect();
    assert!(unmatched.is_empty(), "crates/reference/text/rules and the analyses differ in {unmatched:?}");
    assert_eq!([written.len(), rules().count()], [known.len(); 2], "a name is used twice");
    let entries = rule_entries();
    let bare: Vec<_> = entries.iter().filter(|it| it.example.is_none()).map(|it| it.name).collect();
    assert_eq!(
        BTreeSet::from_iter(bare),
        ["barrier-exception", "end-after-gws", "gap-unreadable", "load-before-invalidate", "shader-epilog"]
            .into()
    );
}

#[test]
fn each_example_breaks_its_rule_alone_and_its_cure_is_clean() {
    let mut faults = Vec::new();
    for entry in rule_entries() {
        let (Some(faulty), Some(example)) = (entry.request(), entry.example) else { continue };
        let cured = Request { source: example.cured(), ..faulty.clone() };
        for (request, expected) in [(faulty, vec![entry.name]), (cured, vec![])] {
            let report = check(&request);
            let mut found: Vec<_> = report.findings.iter().map(|it| it.rule.as_deref().unwrap()).collect();
            found.dedup();
            // Where a trap handler returns to is never known.
            found.retain(|&rule| (entry.name, rule) != ("setreg-rfe", "gap-jump"));
            if found != expected || !report.diagnostics.is_empty() {
                let errors: Vec<_> = report.diagnostics.iter().map(|it| &it.message).collect();
                faults.push(format!("{}: wanted {expected:?}, and got {found:?} {errors:?}", entry.name));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn llvm_assembles_each_example() {
    let entries = rule_entries();
    let examples: Vec<_> = entries.iter().filter_map(|entry| entry.example).collect();
    for (mcpu, mattr) in examples.iter().map(|it| (it.mcpu, it.mattr)).collect::<BTreeSet<_>>() {
        let own = examples.iter().filter(|it| (it.mcpu, it.mattr) == (mcpu, mattr));
        // Labels would be defined twice.
        let lines = own.flat_map(|it| it.lines()).map(|(_, code)| code).filter(|code| !code.ends_with(':'));
        let text: String = lines.flat_map(|code| [code, "\n"]).collect();
        let flags = [format!("--mcpu={mcpu}"), format!("--mattr={}", mattr.unwrap_or_default())];
        let output =
            wavefence_testkit::run("llvm-mc-24", &["--triple=amdgcn-amd-amdhsa", &flags[0], &flags[1]], text);
        assert!(output.status.success(), "on {mcpu}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
