//! What a result says: floats, reads of old values, limits, and what a test cannot have.

use wavefence_core::litmus::Verdict::{Allowed, Forbidden};
use wavefence_core::litmus::{Exploration, litmus};
use wavefence_testkit::Gpu;

use crate::{explore, explore_code};

fn shown(found: &Exploration) -> Vec<String> {
    found.outcomes.iter().map(|it| found.shown(it).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn floats_are_written_and_shown_as_floats() {
    for ty in ["float", "double"] {
        let text = format!(
            "; thread: a\n; init: %x=-1.5\n; exists: %x == 0.5 && -1.5 == a\n\
            define {ty} @a(ptr addrspace(1) %x) {{\n%old = atomicrmw fadd ptr addrspace(1) %x, {ty} 2.0 monotonic\nret {ty} %old\n}}\n"
        );
        let (found, assembly) = explore_code(&Gpu::new("gfx900", ""), &text, None);
        assert_eq!(found.language.as_ref().unwrap().verdict, Allowed);
        for found in [found, explore("gfx900", &assembly)] {
            assert_eq!((found.verdict, shown(&found)), (Allowed, vec!["-1.5 0.5".into()]), "{ty}");
            assert!(
                found.outcomes[0].trace.iter().any(|it| it.text == "updates %x from -1.5 to 0.5 in L2"),
                "{ty}"
            );
        }
        let found = litmus(&Gpu::new("gfx900", "").request(&text.replace("0.5", "2")), None);
        assert_eq!(found.report.diagnostics[0].message, "`2` is read as the bits of a float");
        assert_eq!(found.exploration.unwrap().verdict, Forbidden);
    }
}

#[test]
fn memory_holds_no_stale_copy() {
    let text = "; thread: a v[0:1]=%x v[2:3]=%y\n; thread: b workgroup=1 v[0:1]=%x v[2:3]=%y\n; exists: b.v4 == 1 && b.v5 == 0
        a:\nv_mov_b32 v4, 1\nglobal_store_dword v[0:1], v4, off\ns_waitcnt vmcnt(0)\nglobal_store_dword v[2:3], v4, off sc1
        b:\nglobal_load_dword v4, v[2:3], off sc1\ns_waitcnt vmcnt(0)\nglobal_load_dword v5, v[0:1], off sc1\ns_waitcnt vmcnt(0)";
    let found = explore("gfx942", text);
    let trace = &found.outcomes.iter().find(|it| it.meets_condition).unwrap().trace;
    let read = "reads %x = 0 from Memory, while the newer value is still dirty in L2 of a";
    assert!(trace.iter().any(|it| it.text == read), "{trace:#?}");
    assert!(trace.iter().flat_map(|it| it.contents.last().unwrap()).all(|it| !it.is_stale));
}

#[test]
fn a_search_that_stops_names_the_thread_to_cut() {
    for (body, advice) in [
        ("v_add_u32 v2, 1, v2", "Remove the loop of `b` that touches no memory"),
        ("global_store_dword v[0:1], v2, off", "Remove accesses from `b`"),
    ] {
        let text = format!(
            "; thread: a\n; thread: b v[0:1]=%x\n; exists: %x == 9\na:\ns_endpgm\nb:\n{body}\ns_branch b\n"
        );
        let summary = explore("gfx900", &text).summary();
        assert!(summary.contains(advice), "{summary}");
    }
}

#[test]
fn memory_that_is_no_location_is_refused_by_its_name() {
    for (body, words) in [
        ("store i32 1, ptr addrspace(1) @global", "no global variables"),
        ("store i32 1, ptr addrspace(3) @shared", "no global variables"),
        ("store i32 1, ptr addrspacecast (ptr addrspace(1) @global to ptr)", "no global variables"),
        ("%p = alloca i32, addrspace(5)\nstore volatile i32 1, ptr addrspace(5) %p", "this `alloca`"),
        ("call void @defined(ptr addrspace(1) %x)", "cannot call a function"),
        ("call void @declared()", "cannot call a function"),
        ("store i32 1, ptr addrspace(1) null", "use a pointer parameter"),
    ] {
        let text = format!(
            "; thread: a\n; exists: %x == 1\ndefine void @a(ptr addrspace(1) %x) {{\n{body}\nret void\n}}
            @global = addrspace(1) global i32 0\n@shared = addrspace(3) global i32 poison\ndeclare void @declared()
            define void @defined(ptr addrspace(1) %p) {{\nstore i32 1, ptr addrspace(1) %p\nret void\n}}"
        );
        for mcpu in ["gfx900", "gfx942", "gfx1200"] {
            let found = litmus(&Gpu::new(mcpu, "").request(&text), None);
            let error = &found.report.diagnostics[0];
            assert!(
                found.exploration.is_none() && error.message.contains(words),
                "{body} on {mcpu}: {error:?}"
            );
            assert_eq!(error.at.as_ref().unwrap().line, 4, "{body}");
        }
    }
    let past = "; thread: a v[0:1]=%x\n; exists: %x == 1\na:\nglobal_load_dword v2, v[0:1], off offset:4";
    let found = litmus(&Gpu::new("gfx900", "").request(past), None);
    assert!(found.report.diagnostics[0].message.contains("at `%x` + 4"));
}
