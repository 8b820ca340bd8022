//! The cache diagram, against the instructions that are emitted and against what LLVM's `AMDGPUUsage` says of them.

use wavefence_core::{ReasonKind, Request};
use wavefence_ide::caches::{Diagram, Step, Touch};
use wavefence_ide::reference::cache_bits;
use wavefence_ide::{Document, Incremental};
use wavefence_testkit::{FAMILIES, Gpu};

const SCOPES: [&str; 5] = ["wavefront", "workgroup", "cluster", "agent", ""];
const OPERATIONS: [&str; 7] = [
    "%v = load atomic i32, ptr addrspace(1) %p SCOPE monotonic, align 4",
    "%v = load atomic i32, ptr addrspace(1) %p SCOPE seq_cst, align 4",
    "store atomic i32 1, ptr addrspace(1) %p SCOPE release, align 4",
    "%v = atomicrmw xchg ptr addrspace(1) %p, i32 1 SCOPE acq_rel",
    "%v = cmpxchg ptr addrspace(1) %p, i32 0, i32 1 SCOPE release acquire",
    "fence SCOPE seq_cst",
    "fence SCOPE release",
];

fn gpus() -> impl Iterator<Item = Gpu> {
    let split = ["gfx90a", "gfx942"].map(|mcpu| Gpu::new(mcpu, "+tgsplit"));
    let in_cu_mode = ["gfx1030", "gfx1100", "gfx1200"].map(|mcpu| Gpu::new(mcpu, "+cumode"));
    FAMILIES.iter().map(|mcpu| Gpu::new(mcpu, "")).chain(split).chain(in_cu_mode)
}

fn analyzed(request: Request) -> Document {
    Incremental::default().analyze(request, None).1
}

/// The operation is on line 2.
fn function(operation: &str, scope: &str) -> String {
    let operation = operation.replace("SCOPE", &format!("syncscope(\"{scope}\")"));
    format!("define void @f(ptr addrspace(1) %p, ptr addrspace(3) %l) {{\n  {operation}\n  ret void\n}}\n")
}

fn marks(diagram: &Diagram, step: &Step) -> String {
    let mark =
        |&(level, mark): &(u32, Touch)| format!("{} {}", diagram.levels[level as usize].name, mark.words());
    step.marks.iter().map(mark).collect::<Vec<_>>().join(", ")
}

fn in_words(diagram: &Diagram) -> String {
    let steps = diagram.steps.iter().filter(|step| !step.marks.is_empty()).map(|step| marks(diagram, step));
    let meets = diagram.levels.iter().filter_map(|it| Some(format!("{} in {}", it.meets.as_ref()?, it.name)));
    steps.chain(meets).collect::<Vec<_>>().join("; ")
}

#[test]
fn the_steps_are_the_emitted_instructions_and_each_reads_back_the_same() {
    for gpu in gpus() {
        for (operation, scope) in OPERATIONS.into_iter().flat_map(|it| SCOPES.map(|scope| (it, scope))) {
            let (request, case) =
                (gpu.request(&function(operation, scope)), format!("{gpu}: {operation} at {scope}"));
            let diagram = analyzed(request.clone()).cache_diagram(2).expect(&case);
            let listing = wavefence_core::analyze(&request).listing.unwrap();
            let is_cache =
                |line| listing.reasons.iter().any(|it| it.line == line && it.kind == ReasonKind::Cache);
            let is_access = |text: &str| ["_load_", "_store_", "_atomic_"].iter().any(|it| text.contains(it));
            let emitted: Vec<_> = (1..)
                .zip(listing.text.lines())
                .filter(|&(line, text)| is_cache(line) || is_access(text))
                .collect();
            let steps: Vec<_> = diagram.steps.iter().filter(|step| !step.instruction.is_empty()).collect();
            assert_eq!(steps.len(), emitted.len(), "{case}");
            let pasted = gpu.request(&listing.text);
            for (step, (line, text)) in steps.into_iter().zip(emitted) {
                let (mnemonic, bits) = step.instruction.split_once(' ').unwrap_or((&step.instruction, ""));
                assert_eq!(text.split_whitespace().next(), Some(mnemonic), "{case}");
                assert_eq!(cache_bits(text).map_or("", |range| &text[range]), bits, "{case}");
                match analyzed(pasted.clone()).cache_diagram(line) {
                    Some(alone) => {
                        assert_eq!(marks(&alone, &alone.steps[0]), marks(&diagram, step), "{case}: {text}")
                    }
                    None => assert!(bits.is_empty() && step.role == "access", "{case}: {text}"),
                }
            }
        }
    }
}

/// Whatever holds data before the meeting point must be passed by an atomic load, and emptied by an acquire.
#[test]
fn no_stale_copy_is_left_before_the_meeting_point() {
    for gpu in gpus() {
        for scope in SCOPES {
            let diagram = analyzed(gpu.request(&function(OPERATIONS[1], scope))).cache_diagram(2).unwrap();
            let meeting = diagram.levels.iter().position(|level| level.meets.is_some()).unwrap();
            for (level, index) in diagram.levels[..meeting].iter().zip(0..) {
                let has = |mark| diagram.steps.iter().any(|step| step.marks.contains(&(index, mark)));
                let holds_nothing_stale = level.name == "L1 buffer";
                let is_remarked =
                    level.name == "L2" && diagram.remarks.iter().any(|it| it.starts_with("No "));
                let is_handled = has(Touch::Bypassed) && has(Touch::Invalidated);
                assert!(is_handled || holds_nothing_stale || is_remarked, "{gpu} at {scope}: {}", level.name);
            }
            let cleaned =
                diagram.steps.iter().flat_map(|step| &step.marks).filter(|it| it.1 == Touch::Invalidated);
            assert!(cleaned.into_iter().all(|mark| (mark.0 as usize) < meeting), "{gpu} at {scope}");
        }
    }
}

#[test]
fn a_fence_is_drawn_as_the_memory_model_describes_it() {
    for (mcpu, mattr, scope, expected) in [
        ("gfx900", "", "workgroup", "workgroup in Vector L1"),
        ("gfx900", "", "agent", "Vector L1 invalidated; agent in L2"),
        ("gfx900", "", "", "Vector L1 invalidated; system in Memory"),
        ("gfx90a", "+tgsplit", "workgroup", "Vector L1 invalidated; workgroup in L2"),
        ("gfx90a", "", "", "L2 written back; L2 invalidated; Vector L1 invalidated; system in Memory"),
        ("gfx942", "", "workgroup", "workgroup in Vector L1"),
        ("gfx942", "+tgsplit", "workgroup", "Vector L1 invalidated; workgroup in L2"),
        ("gfx942", "", "agent", "L2 written back; Vector L1 invalidated, L2 invalidated; agent in Memory"),
        ("gfx1030", "", "workgroup", "Vector L0 invalidated; workgroup in L1"),
        ("gfx1030", "+cumode", "workgroup", "workgroup in Vector L0"),
        ("gfx1100", "", "cluster", "L1 invalidated; Vector L0 invalidated; agent in L2"),
        ("gfx1200", "", "workgroup", "Vector L0 invalidated; workgroup in L2"),
        ("gfx1200", "", "agent", "Vector L0 invalidated; agent in L2"),
        ("gfx1200", "", "", "L2 written back; Vector L0 invalidated, L2 invalidated; system in Memory"),
        ("gfx1250", "", "workgroup", "workgroup in Vector L0"),
        ("gfx1250", "", "cluster", "Vector L0 invalidated; cluster in L2"),
        ("gfx1250", "", "agent", "L2 written back; Vector L0 invalidated, L2 invalidated; agent in Memory"),
    ] {
        let diagram = analyzed(Gpu::new(mcpu, mattr).request(&function(OPERATIONS[5], scope)))
            .cache_diagram(2)
            .unwrap();
        assert_eq!(in_words(&diagram), expected, "{mcpu} {mattr} at {scope}");
    }
}

#[test]
fn a_functions_own_mode_lds_and_options_are_followed() {
    let gpu = Gpu::new("gfx1030", "");
    let own_mode = function(OPERATIONS[5], "workgroup").replace(" {", " \"target-features\"=\"+cumode\" {");
    let diagram = analyzed(gpu.request(&own_mode)).cache_diagram(2).unwrap();
    assert_eq!((&*diagram.target, &*in_words(&diagram)), ("gfx1030 in CU mode", "workgroup in Vector L0"));

    let in_lds = function("%v = atomicrmw add ptr addrspace(3) %l, i32 1 SCOPE monotonic", "agent");
    let diagram = analyzed(gpu.request(&in_lds)).cache_diagram(2).unwrap();
    assert_eq!(in_words(&diagram), "LDS done here; workgroup in LDS");
    assert!(diagram.remarks[0].contains("agent scope is workgroup scope here"));

    let mut request = gpu.request(&function(OPERATIONS[5], "agent"));
    assert!([1, 3, 9].iter().all(|&line| analyzed(request.clone()).cache_diagram(line).is_none()));
    request.options.target.skip_cache_invalidations = true;
    assert_eq!(in_words(&analyzed(request.clone()).cache_diagram(2).unwrap()), "agent in L2");
}

#[test]
fn written_instructions_are_drawn_where_their_bits_are_known() {
    let load = "global_load_dword v0, v[0:1], off";
    for (mcpu, mattr, text, expected) in [
        ("gfx900", "", format!("{load} glc slc"), Some("Vector L1 bypassed, L2 read here")),
        ("gfx900", "", format!("{load} slc"), None),
        ("gfx900", "", "s_dcache_inv".into(), Some("Scalar L1 invalidated")),
        ("gfx900", "", "buffer_wbinvl1".into(), Some("Vector L1 invalidated")),
        ("gfx90a", "", format!("{load} glc scc"), None),
        ("gfx1030", "", format!("{load} glc"), Some("Vector L0 bypassed, L1 read here")),
        ("gfx1030", "+cumode", format!("{load} glc"), Some("Vector L0 bypassed, L1 read here")),
        ("gfx1030", "", format!("{load} dlc"), None),
        ("gfx1030", "", "ds_add_u32 v0, v1 ; an atomic".into(), None),
        ("gfx942", "", format!("{load} sc0 nt"), Some("Vector L1 read here; workgroup in Vector L1")),
        ("gfx942", "", "buffer_inv sc0".into(), Some("workgroup in Vector L1")),
        ("gfx942", "+tgsplit", "buffer_inv sc0".into(), Some("Vector L1 invalidated; workgroup in L2")),
        ("gfx1200", "", "global_wb scope:SCOPE_DEV".into(), Some("agent in L2")),
        (
            "gfx1200",
            "",
            "global_wbinv scope:SCOPE_SYS".into(),
            Some("L2 written back, Vector L0 invalidated, L2 invalidated; system in Memory"),
        ),
    ] {
        let diagram = analyzed(Gpu::new(mcpu, mattr).request(&text)).cache_diagram(1);
        assert_eq!(diagram.as_ref().map(in_words).as_deref(), expected, "{mcpu} {mattr}: {text}");
    }
    let in_macro = ".macro get bits\n  global_load_dword v0, v[0:1], off \\bits\n.endm\nget glc\n";
    let diagram = analyzed(Gpu::new("gfx900", "").request(in_macro)).cache_diagram(2).unwrap();
    assert_eq!(diagram.steps[0].instruction, "global_load_dword glc");
}
