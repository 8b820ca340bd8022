//! The table of one operation on every target, against llc's code just after its memory legalizer.

use std::collections::{BTreeMap, BTreeSet};

use wavefence_ide::Document;
use wavefence_ide::all_targets::Step;
use wavefence_isa::{Counter, Target};
use wavefence_testkit::Gpu;
use wavefence_testkit::pipe;

fn operations() -> Vec<String> {
    let mut all = Vec::new();
    for scope in ["wavefront", "workgroup", "workgroup-one-as", "agent", ""] {
        let scope = format!("syncscope(\"{scope}\")");
        all.extend(["acquire", "release", "seq_cst"].map(|ordering| format!("fence {scope} {ordering}")));
        all.push(format!("load atomic i32, ptr addrspace(1) %p {scope} seq_cst, align 4"));
        all.push(format!("store atomic i32 %v, ptr addrspace(1) %p {scope} release, align 4"));
        all.push(format!("atomicrmw xchg ptr addrspace(1) %p, i32 %v {scope} acq_rel"));
        all.push(format!("atomicrmw xchg ptr addrspace(3) %lds, i32 %v {scope} acq_rel"));
    }
    all.extend(
        ["load volatile i32, ptr addrspace(1) %p", "store i32 %v, ptr addrspace(1) %p"].map(String::from),
    );
    all
}

/// The operation stands where the waits of the function's entry and of its return do.
fn function((number, operation): (usize, &String)) -> String {
    format!(
        "define void @f{number}(ptr addrspace(1) %p, ptr addrspace(3) %lds, i32 %v) {{\n{operation}\nret void\n}}\n"
    )
}

/// Each access and cache operation, and between them the counters that are drained. It reads MIR and assembly alike.
fn sequence<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<BTreeSet<String>> {
    let mut sequence = vec![BTreeSet::new()];
    for line in lines.map(str::to_lowercase) {
        let name = line.split(" = ").last().and_then(|it| it.split_whitespace().next()).unwrap_or_default();
        if name.starts_with("s_wait") {
            let counters =
                line.split(|c: char| !c.is_alphabetic()).filter(|it| it.ends_with("cnt") && *it != "waitcnt");
            sequence.last_mut().unwrap().extend(counters.map(String::from));
        } else if ["buffer_", "flat_", "global_", "ds_"].iter().any(|unit| name.starts_with(unit)) {
            let name = if name.contains("inv") || name.contains("_wb") { name } else { "access" };
            sequence.extend([BTreeSet::from([name.to_owned()]), BTreeSet::new()]);
        }
    }
    sequence
}

#[test]
fn each_sequence_is_that_of_llcs_memory_legalizer() {
    let operations = operations();
    let functions: Vec<_> = operations.iter().enumerate().map(function).collect();
    // The newest processor of each architecture stands for it, in each mode that some operation tells apart.
    let mut tables = BTreeMap::<_, BTreeMap<usize, (_, Vec<Step>)>>::new();
    for (number, text) in functions.iter().enumerate() {
        for group in Document::read(Gpu::new("gfx900", "").request(text))
            .on_all_targets(Some(2), &|_, _| ())
            .unwrap()
            .groups
        {
            for variant in group.targets {
                let key = (variant.name, variant.architecture);
                tables.entry(key).or_default().insert(number, (variant.target, group.steps.clone().unwrap()));
            }
        }
    }
    let family = |(name, architecture): (String, String)| {
        (architecture, name.split_once(' ').map(|it| it.1.to_owned()))
    };
    let tables: BTreeMap<_, _> = tables.into_iter().map(|(key, table)| (family(key), table)).collect();
    assert!(tables.len() > 12);
    let mut differences = Vec::new();
    for table in tables.values() {
        let target = &table.values().next().unwrap().0;
        let flags = [format!("-mcpu={}", target.mcpu.as_ref().unwrap()), format!("-mattr={}", target.mattr)];
        let flags = ["-mtriple=amdgcn-amd-amdhsa", "-stop-after=si-memory-legalizer", &flags[0], &flags[1]];
        // LLVM 24 takes this mode from the function.
        let mode = if target.mattr.contains("+tgsplit") { ") \"amdgpu-tg-split\" {" } else { ") {" };
        let mir = pipe("llc-24", &flags, functions.concat().replace(") {", mode)).unwrap();
        let bodies: Vec<_> =
            mir.split("\nbody:").skip(1).map(|it| it.split("\n...").next().unwrap()).collect();
        assert_eq!(bodies.len(), functions.len());
        // On gfx13 the legalizer also names counters that no instruction there raises.
        let processor = Target::parse(target.mcpu.as_ref().unwrap(), "", "").unwrap();
        let absent = [Counter::Bvh, Counter::X].into_iter().filter(|&it| processor.counter_max(it).is_none());
        let absent: Vec<_> = absent.map(|it| format!("S_WAIT_{}", it.name().to_uppercase())).collect();
        let is_real = |line: &&str| !absent.iter().any(|wait| line.contains(wait));
        for (&number, (_, steps)) in table {
            let (ours, theirs) = (
                sequence(steps.iter().map(|it| &*it.text)),
                sequence(bodies[number].lines().filter(is_real)),
            );
            assert!(
                steps.iter().all(|it| !it.text.starts_with("s_wait") || !it.text.contains(['1', '2'])),
                "{steps:?}"
            );
            if ours != theirs {
                differences
                    .push(format!("{flags:?} {}\n  ours {ours:?}\n  llc  {theirs:?}", operations[number]));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
