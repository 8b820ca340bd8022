//! The explorer judges the analysis, over mutants of each family's release and acquire.

use std::collections::BTreeSet;

use wavefence_core::litmus::litmus;
use wavefence_core::{FindingKind, FixOptions};
use wavefence_testkit::differential;
use wavefence_testkit::generator::Random;
use wavefence_testkit::waits::{checked, fixed_with, request};

use crate::{TARGETS, assert_shown, fails, missing_orders, takes_all};

const SCOPES: [&str; 3] = ["syncscope(\"workgroup\") ", "syncscope(\"agent\") ", ""];
const PLACEMENTS: [&str; 3] = ["workgroup=0", "workgroup=1", "agent=1"];

/// Message passing at a scope, in assembly. The reader reads its flag once, or polls it.
fn message_passing(target: &str, scope: usize, polls: bool) -> String {
    let (sync, placement) = (SCOPES[scope], PLACEMENTS[scope]);
    let read = match polls {
        false => format!("%seen = load atomic i32, ptr addrspace(1) %flag {sync}acquire, align 4"),
        true => format!(
            "br label %poll\npoll:\n%seen = load atomic i32, ptr addrspace(1) %flag {sync}monotonic, align 4
            %is_clear = icmp eq i32 %seen, 0\nbr i1 %is_clear, label %poll, label %done\ndone:\nfence {sync}acquire"
        ),
    };
    let ir = format!(
        "; thread: writer\n; thread: reader {placement}\n; exists: reader.0 == 1 && reader.1 == 0
        define void @writer(ptr addrspace(1) %data, ptr addrspace(1) %flag) {{
        store i32 1, ptr addrspace(1) %data
        store atomic i32 1, ptr addrspace(1) %flag {sync}release, align 4
        ret void\n}}
        define {{i32, i32}} @reader(ptr addrspace(1) %data, ptr addrspace(1) %flag) {{
        {read}
        %value = load i32, ptr addrspace(1) %data
        %half = insertvalue {{i32, i32}} poison, i32 %seen, 0
        %both = insertvalue {{i32, i32}} %half, i32 %value, 1
        ret {{i32, i32}} %both\n}}"
    );
    litmus(&request(target, &ir), None).report.listing.unwrap().text
}

fn is_cache_operation(line: &str) -> bool {
    ["_wb", "_inv"].iter().any(|it| line.split_whitespace().next().is_some_and(|word| word.contains(it)))
}

fn is_access(line: &str) -> bool {
    line.contains("_load_") || line.contains("_store_")
}

/// Each wait or cache operation deleted, each cache operation narrowed, and each moved up past one or two steps.
fn mutants(test: &str) -> BTreeSet<String> {
    let lines: Vec<_> = test.lines().map(String::from).collect();
    let is_wait = |line: &str| {
        line.trim_start().starts_with("s_wait") && !line.contains("alu") && !line.contains("xcnt")
    };
    let mut all = BTreeSet::new();
    for (index, line) in lines.iter().enumerate() {
        let mut add = |change: &dyn Fn(&mut Vec<String>)| {
            let mut mutant = lines.clone();
            change(&mut mutant);
            all.insert(mutant.join("\n") + "\n");
        };
        if is_wait(line) || is_cache_operation(line) {
            add(&|lines| _ = lines.remove(index));
        }
        if !is_cache_operation(line) {
            continue;
        }
        for (wide, narrow) in [
            ("sc0 sc1", "sc1"),
            (" sc1", " sc0"),
            ("SYS", "DEV"),
            ("SYS", "SE"),
            ("DEV", "SE"),
            ("DEV", "CU"),
        ] {
            if line.contains(wide) && !line.replace(wide, narrow).contains("sc0 sc0") {
                add(&|lines| lines[index] = line.replace(wide, narrow));
            }
        }
        let own = (0..index).rev().take_while(|&it| !["writer:", "reader:"].contains(&lines[it].as_str()));
        for to in own.filter(|&it| is_access(&lines[it]) || is_cache_operation(&lines[it])).take(2) {
            add(&|lines| lines[to..=index].rotate_right(1));
        }
    }
    all
}

/// What a thread's text shows of the scope that it is meant for: its cache operations and the bits of its accesses.
fn evidence(test: &str, thread: &str) -> Vec<String> {
    let own =
        test.lines().skip_while(|line| *line != format!("{thread}:")).take_while(|it| !it.contains("s_set"));
    let is_bit = |word: &&str| ["glc", "dlc", "sc0", "sc1"].contains(word) || word.starts_with("scope:");
    let token = |line: &str| match is_access(line) {
        true => line.split(' ').filter(is_bit).collect(),
        false => line.trim().to_owned(),
    };
    own.filter(|line| is_access(line) || is_cache_operation(line)).map(token).collect()
}

/// Whether a failing mutant is also what a correct program compiles to, so that its text cannot reveal it.
fn is_hidden(mutant: &str, sound: &str, narrower: &[String], polls: bool) -> bool {
    let body = |test: &str| test.split_once("reader:\n").unwrap().1.to_owned();
    let thread = if body(mutant) == body(sound) { "writer" } else { "reader" };
    let own = evidence(mutant, thread);
    let is_narrower = own != evidence(sound, thread) && narrower.iter().any(|it| evidence(it, thread) == own);
    // With no cache operation after the first access, these are relaxed atomics, perhaps after a fence for something else.
    let mut later = own.iter().skip_while(|it| is_cache_operation(it));
    let is_relaxed = !later.any(|it| is_cache_operation(it))
        && if thread == "writer" {
            !is_cache_operation(&own[0]) || own.last().is_some_and(String::is_empty)
        } else {
            !polls
        };
    is_narrower || is_relaxed
}

#[test]
fn each_error_fails_and_each_failure_that_the_text_shows_is_reported() {
    let (mut count, mut failing, mut hidden, mut rules) = (0, 0, 0, BTreeSet::new());
    let (mut wrong, mut random) = (Vec::new(), Random(differential::seeds(20..21).start));
    for (target, polls) in TARGETS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let sound = [0, 1, 2].map(|scope| message_passing(target, scope, polls));
        for scope in [1, 2] {
            assert_eq!(missing_orders(target, &sound[scope]), [], "{target}:\n{}", sound[scope]);
            for mutant in mutants(&sound[scope]).into_iter().filter(|_| takes_all() || random.one_in(4)) {
                let all = checked(target, &mutant).findings;
                // A register that is read too early makes the test fail for another reason.
                if all.iter().any(|it| it.kind == FindingKind::MissingWait && it.register.is_some()) {
                    continue;
                }
                let (findings, does_fail) = (missing_orders(target, &mutant), fails(target, &mutant));
                (count, failing) = (count + 1, failing + usize::from(does_fail));
                rules.extend(findings.iter().map(|it| it.rule.clone().unwrap()));
                assert_shown(target, &findings);
                if findings.iter().any(|it| it.kind == FindingKind::MissingOrder) {
                    let cured = fixed_with(target, &mutant, FixOptions::default());
                    let is_cured =
                        missing_orders(target, &cured).iter().all(|it| !it.kind.is_certain_fault());
                    // Where no bit marks a flag, a store after an early write-back is taken for one.
                    let is_ambiguous = is_hidden(&cured, &sound[scope], &sound[..scope], polls);
                    let is_whole =
                        !fails(target, &cured) || is_ambiguous || !missing_orders(target, &cured).is_empty();
                    if !does_fail || !is_cured || !is_whole {
                        wrong.push(format!(
                            "{target}: fails {does_fail}, cured {is_cured} {is_whole}: {}\n{mutant}",
                            findings[0].message
                        ));
                    }
                } else if does_fail && findings.is_empty() {
                    hidden += 1;
                    if !is_hidden(&mutant, &sound[scope], &sound[..scope], polls) {
                        wrong.push(format!("{target}: this fails, and is not reported\n{mutant}"));
                    }
                }
            }
        }
    }
    println!("{count} mutants, of which {failing} fail; {hidden} of those look like correct code");
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong.join("\n"));
    assert!(rules.len() >= 7, "{rules:?}");
}
