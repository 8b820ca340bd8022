//! The attributes and module flags that decide the code, in the spellings of LLVM 24.

use wavefence_testkit::Gpu;

use super::report;

/// The target ID and those fields of the descriptor that IR can set.
fn settings(assembly: &str) -> Vec<&str> {
    const FIELDS: [&str; 5] =
        ["denorm_mode", "tg_split", "progress 0", "uniform_work_group_size", "barrier_count 1"];
    let id = assembly.split_once("amdhsa.target:").unwrap().1.lines().next().unwrap();
    let id = id[id.find("gfx").unwrap()..].trim_end_matches('\'');
    let lines = assembly.lines().filter(|line| FIELDS.iter().any(|field| line.contains(field)));
    lines.map(str::trim).chain([id]).collect()
}

#[test]
fn descriptors_equal_those_of_llc_24() {
    let flags = "!llvm.module.flags = !{!0, !1}\n!0 = !{i32 1, !\"amdgpu.xnack\", i32 0}\n!1 = !{i32 1, !\"amdgpu.sramecc\", i32 1}";
    let join = "call void @llvm.amdgcn.s.barrier.join(ptr addrspace(15) @barrier)";
    let barrier = "@barrier = internal addrspace(15) global target(\"amdgcn.named.barrier\", 0) poison";
    let fixed = format!("{barrier}, !absolute_symbol !{{i32 3, i32 4}}");
    for (mcpu, attributes, body, rest) in [
        ("gfx942", "denormal_fpenv(preservesign)", "", ""),
        ("gfx942", "denormal_fpenv(float: preservesign)", "", ""),
        ("gfx942", "denormal_fpenv(preservesign|ieee, float: ieee|preservesign)", "", ""),
        ("gfx942", "denormal_fpenv(preservesign, float: ieee)", "", ""),
        ("gfx942", "\"amdgpu-tg-split\" \"uniform-work-group-size\"", "", ""),
        ("gfx90a", "", "", flags),
        ("gfx1200", "\"amdgpu-no-fwd-progress\"", "", ""),
        ("gfx1250", "", join, barrier),
        ("gfx1250", "", join, &fixed),
    ] {
        let ir = format!("define amdgpu_kernel void @k() {attributes} {{\n{body}\nret void\n}}\n{rest}");
        let (ours, theirs) = (report(mcpu, &ir), Gpu::new(mcpu, "").llc_24(&ir, &[]).unwrap());
        assert_eq!(ours.diagnostics, []);
        assert_eq!(settings(&ours.listing.unwrap().text), settings(&theirs), "{ir}");
    }
}

#[test]
fn the_barrier_of_the_workgroup_is_not_counted_as_a_named_one() {
    let ir = "@all = internal addrspace(15) global target(\"amdgcn.named.barrier\", 0) poison, !absolute_symbol !0
        define amdgpu_kernel void @k() { call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(15) @all, i32 0) ret void }
        !0 = !{i32 -1, i32 0}";
    let text = super::listing("gfx1250", ir).text;
    assert!(text.contains("s_barrier_signal") && !text.contains("named_barrier_count"), "{text}");
}

#[test]
fn the_promise_to_ignore_denormals_has_two_names() {
    let is_native = |promise: &str| {
        let ir = format!(
            "define void @f(ptr addrspace(1) %p) {{
            atomicrmw fadd ptr addrspace(1) %p, float 1.0 syncscope(\"agent\") monotonic, !amdgpu.no.fine.grained.memory !{{}}, !{promise} !{{}}
            ret void }}"
        );
        super::listing("gfx90a", &ir).text.contains("global_atomic_add_f32")
    };
    let promises = ["amdgpu.ignore.denormal.mode", "atomic.ignore.denormal.mode", "other"];
    assert_eq!(promises.map(is_native), [true, true, false]);
}

#[test]
fn one_function_may_split_its_workgroups() {
    let kernel = |name, attribute| {
        format!(
            "define amdgpu_kernel void @{name}() {attribute} {{ fence syncscope(\"workgroup\") acquire ret void }}\n"
        )
    };
    let text = super::listing("gfx942", &(kernel("a", "\"amdgpu-tg-split\"") + &kernel("b", ""))).text;
    let invalidates: Vec<_> =
        super::functions(&text).iter().map(|code| code.contains(&"buffer_inv sc0")).collect();
    assert_eq!(invalidates, [true, false]);
}

#[test]
fn a_feature_that_is_not_known_gets_a_warning() {
    let function =
        |name| format!("define void @{name}() \"target-features\"=\"+dpp,+later\" {{ ret void }}\n");
    let messages: Vec<_> = report("gfx942", &(function("f") + &function("g"))).diagnostics;
    assert!(matches!(&messages[..], [it] if it.message.contains("`+later` is not known")), "{messages:?}");
    let source =
        "; RUN: llc -mtriple=amdgcn -mcpu=gfx942 -mattr=+xnack,+later < %s\ndefine void @f() { ret void }"
            .into();
    let messages =
        wavefence_core::analyze(&wavefence_core::Request { source, ..Default::default() }).diagnostics;
    assert!(matches!(&messages[..], [it] if it.message.contains("`+later` of the RUN line")), "{messages:?}");
}

#[test]
fn the_target_id_of_a_variant_is_one_that_the_assembler_takes() {
    for mcpu in ["gfx1250-strict", "gfx12-5-generic", "gfx9-4-generic", "gfx10-1-generic"] {
        for mattr in ["+xnack", "-xnack"] {
            let gpu = Gpu::new(mcpu, mattr);
            let assembly = gpu.compile("define amdgpu_kernel void @k() {\nret void\n}").unwrap();
            assert_eq!(gpu.assemble(&assembly), Ok(()), "{gpu}");
            assert_eq!(assembly.contains(":xnack"), !mcpu.starts_with("gfx12"), "{gpu}");
        }
    }
}
