//! The instructions beside llc's, and whether doing what a reason says has the effect that it names.

use std::collections::BTreeSet;

use wavefence_core::{Listing, Severity, analyze, apply};
use wavefence_testkit::Gpu;

use super::{MEMORIES, has_flat, pointer};

fn listing(gpu: &Gpu, ir: &str) -> Listing {
    analyze(&gpu.request(ir)).listing.unwrap_or_else(|| panic!("{gpu}: {ir}"))
}

/// The memory instructions of each function.
fn accesses(assembly: &str) -> Vec<Vec<&str>> {
    let is_access = |word: &&str| {
        ["buffer_", "flat_", "global_", "scratch_", "ds_"].iter().any(|it| word.starts_with(it))
    };
    let of_function =
        |text| str::lines(text).filter_map(|line| line.split_whitespace().next()).filter(is_access).collect();
    assembly.split("\ts_set_pc").flat_map(|text| text.split("\ts_setpc")).map(of_function).collect()
}

fn reasons(listing: &Listing) -> String {
    listing.reasons.iter().map(|reason| format!("{}\n", reason.text)).collect()
}

fn update(op: &str, ty: &str, space: u32, tail: &str) -> String {
    let ptr = pointer(space);
    format!(
        "({ptr} %p, {ty} %v, ptr addrspace(1) %o) {{\n%r = atomicrmw {op} {ptr} %p, {ty} %v {tail}\nstore {ty} %r, ptr addrspace(1) %o\nret void\n}}\n"
    )
}

fn module(functions: impl IntoIterator<Item = String>) -> String {
    functions.into_iter().enumerate().map(|(index, text)| format!("define void @f{index}{text}")).collect()
}

#[test]
fn atomics_are_the_instructions_that_llc_picks() {
    let updates = [
        "or i8",
        "add i16",
        "umax i32",
        "add i64",
        "xor i64",
        "fadd float",
        "fadd double",
        "fmin float",
        "fadd <2 x half>",
    ];
    let tails = [
        "monotonic",
        "syncscope(\"agent\") monotonic",
        "monotonic, !amdgpu.no.remote.memory !{}, !noalias.addrspace !{i32 5, i32 6}",
        "monotonic, !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}",
    ];
    let atomics = |all: Vec<&str>| -> BTreeSet<String> {
        let is_plain = |name: &str| ["_load", "_store", "_read", "_write"].iter().any(|it| name.contains(it));
        all.into_iter().filter(|name| !is_plain(name)).map(String::from).collect()
    };
    for gpu in ["gfx803", "gfx90a", "gfx942", "gfx1100", "gfx1200"].map(|mcpu| Gpu::new(mcpu, "")) {
        let kinds = updates.iter().filter_map(|it| it.split_once(' '));
        let functions: Vec<_> = kinds
            .flat_map(|(op, ty)| [0, 1, 3].map(|space| tails.map(|tail| update(op, ty, space, tail))))
            .flatten()
            .collect();
        let ir = module(functions.clone());
        let (ours, theirs) = (gpu.compile(&ir).unwrap(), gpu.llc(&ir, "-O2").unwrap());
        for ((ours, theirs), function) in accesses(&ours).into_iter().zip(accesses(&theirs)).zip(&functions) {
            assert_eq!(atomics(ours), atomics(theirs), "{gpu}: {function}");
        }
    }
}

#[test]
fn each_suggestion_removes_the_loop_or_the_test_and_is_valid_ir() {
    let mut labels = BTreeSet::new();
    for gpu in ["gfx90a", "gfx942", "gfx1100"].map(|mcpu| Gpu::new(mcpu, "")) {
        let mut edited = Vec::new();
        for (op, ty, space) in [
            ("or", "i32", 1),
            ("xor", "i8", 1),
            ("fadd", "float", 1),
            ("fadd", "float", 0),
            ("add", "i64", 0),
        ] {
            for tail in [
                "seq_cst",
                "syncscope(\"one-as\") monotonic, align 8",
                "acquire, !amdgpu.no.fine.grained.memory !{} ; why",
            ] {
                let ir = module([update(op, ty, space, tail)]);
                let before = listing(&gpu, &ir);
                for suggestion in before.reasons.iter().flat_map(|reason| &reason.suggestions) {
                    let ir = apply(&ir, &suggestion.edits);
                    let after = listing(&gpu, &ir);
                    let gone = if suggestion.label.contains("noalias") { "s_cbranch" } else { "cmpswap" };
                    assert!(before.text.contains(gone) && !after.text.contains(gone), "{gpu}: {ir}");
                    labels.insert(suggestion.label.clone());
                    edited.push(ir.replace("define void @f0", ""));
                }
            }
        }
        assert!(!gpu.llc(&module(edited), "-O2").unwrap().contains("cmpswap"), "{gpu}");
    }
    let expected = [
        "Add !amdgpu.ignore.denormal.mode",
        "Add !amdgpu.no.fine.grained.memory",
        "Add !amdgpu.no.fine.grained.memory and !amdgpu.ignore.denormal.mode",
        "Add !amdgpu.no.remote.memory",
        "Add !noalias.addrspace",
        "Add syncscope(\"agent\")",
        "Add syncscope(\"agent-one-as\")",
    ];
    assert_eq!(Vec::from_iter(labels), expected);
}

#[test]
fn older_metadata_has_no_effect_and_gets_a_warning() {
    for (older, current) in [
        ("no.fine.grained.host.memory", "no.fine.grained.memory"),
        ("no.remote.memory.access", "no.remote.memory"),
    ] {
        let ir = module([update("or", "i32", 1, &format!("monotonic, !amdgpu.{older} !{{}}"))]);
        let report = analyze(&Gpu::new("gfx942", "").request(&ir));
        let [warning] = &report.diagnostics[..] else { panic!("{:?}", report.diagnostics) };
        assert_eq!(warning.severity, Severity::Warning);
        assert!(warning.help.as_ref().unwrap().contains(&format!("`!amdgpu.{current}`")));
        assert!(report.listing.unwrap().text.contains("cmpswap"));
    }
}

#[test]
fn an_update_that_changes_nothing_is_a_load_unless_it_is_volatile_or_releases() {
    for (start, ordering, instruction) in [
        ("or", "acquire", "global_load_dword"),
        ("or", "release", "global_atomic_add"),
        ("volatile or", "acquire", "global_atomic_add"),
    ] {
        let ir = module([update(start, "i32", 1, ordering)]);
        let assembly = Gpu::new("gfx900", "")
            .compile(&ir.replace(&format!("%v {ordering}"), &format!("0 {ordering}")))
            .unwrap();
        assert_eq!(accesses(&assembly)[0][0], instruction);
    }
}

fn copy(space: u32, align: u32) -> String {
    let ptr = pointer(space);
    format!(
        "({ptr} %d, {ptr} %s) {{\ncall void @llvm.memcpy.p{space}.p{space}.i32({ptr} align {align} %d, {ptr} align {align} %s, i32 32, i1 false)\nret void\n}}\n"
    )
}

#[test]
fn copies_have_the_accesses_of_llc() {
    for gpu in Gpu::all() {
        let spaces = MEMORIES.into_iter().chain(has_flat(&gpu).then_some(0));
        let functions: Vec<_> =
            spaces.flat_map(|space| [2, 4, 8, 16].map(|align| copy(space, align))).collect();
        let ir = module(functions.clone());
        let (ours, theirs) = (gpu.compile(&ir).unwrap(), gpu.llc(&ir, "-O2").unwrap());
        for ((mut ours, mut theirs), function) in
            accesses(&ours).into_iter().zip(accesses(&theirs)).zip(&functions)
        {
            ours.sort_unstable();
            theirs.sort_unstable();
            assert_eq!(ours, theirs, "{gpu}: {function}");
        }
    }
}

#[test]
fn the_alignment_that_a_reason_names_is_the_least_that_gives_the_widest_access() {
    for gpu in Gpu::all() {
        for space in MEMORIES {
            let [at_1, at_2, at_4, at_8, at_16] =
                [1, 2, 4, 8, 16].map(|align| listing(&gpu, &module([copy(space, align)])));
            let all = [(1, &at_1), (2, &at_2), (4, &at_4), (8, &at_8), (16, &at_16)];
            let least = all.iter().find(|it| accesses(&it.1.text) == accesses(&at_16.text)).unwrap().0;
            for (align, listing) in all {
                let text = reasons(listing);
                assert_eq!(
                    text.contains(&format!("`align {least}` would")),
                    align < least,
                    "{gpu}, {align}: {text}"
                );
            }
        }
    }
}

#[test]
fn scratch_is_split_by_its_element_size() {
    let ir = "define void @f(ptr addrspace(5) %p, <2 x double> %v) {\nstore <2 x double> %v, ptr addrspace(5) %p\nret void\n}";
    for (size, store) in
        [(4, "buffer_store_dword"), (8, "buffer_store_dwordx2"), (16, "buffer_store_dwordx4")]
    {
        let listing = listing(&Gpu::new("gfx803", &format!("+max-private-element-size-{size}")), ir);
        assert_eq!(accesses(&listing.text)[0], vec![store; 16 / size]);
        assert_eq!(reasons(&listing).contains("`+max-private-element-size-16`"), size < 16);
    }
}

#[test]
fn less_than_a_word_comes_through_the_scalar_cache_where_it_can() {
    for (mcpu, align, load) in
        [("gfx900", 4, "s_load_dword "), ("gfx900", 2, "global_load_sshort"), ("gfx1200", 2, "s_load_i16")]
    {
        let ir = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %o, ptr addrspace(4) %p) {{
             %x = load i16, ptr addrspace(4) %p, align {align}
             %y = sext i16 %x to i32
             store i32 %y, ptr addrspace(1) %o
             ret void\n}}"
        );
        let (gpu, buffers) =
            (Gpu::new(mcpu, ""), [0, 0x1234_fffe].map(|word| wavefence_testkit::buffer([word])));
        assert!(gpu.compile(&ir).unwrap().contains(load), "{gpu}");
        assert_eq!(
            gpu.output(&ir, &wavefence_core::Launch::new(1, 1, buffers.into())),
            (-2i32).to_le_bytes()
        );
    }
}
