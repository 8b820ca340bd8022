//! Our kernel calls llc's function, and llc's kernel calls ours. Both must give what our code alone gives.

use wavefence_core::Launch;
use wavefence_isa::Feature;
use wavefence_testkit::{Gpu, buffer, keep, words};

/// The convention, the result, and the parameters with their attributes.
const SIGNATURES: [(&str, &str, &[&str]); 6] = [
    ("ccc", "{ i16, double, i1 }", &["i1", "i8 signext", "i16 zeroext", "i64", "half", "ptr addrspace(3)"]),
    ("ccc", "<3 x half>", &["<3 x i16>", "<4 x i8>", "<2 x bfloat>", "{ i8, <2 x float> }", "<2 x i1>"]),
    ("fastcc", "i64", &["i32 inreg", "float", "i64 inreg", "<2 x i32> inreg", "i32"]),
    ("ccc", "<4 x i32>", &["<16 x i32>", "<8 x i64>", "i16", "double", "<3 x i32>"]),
    ("ccc", "[40 x i32]", &["i32", "[3 x i64]"]),
    ("ccc", "i32", &["i32", "ptr addrspace(5) byval([5 x i32]) align 4", "i32"]),
];

/// Each argument, and the result, takes this many bytes of the buffers for each lane.
const SLOT: usize = 256;
const LANES: usize = 4;

/// A kernel that loads the arguments and stores the result, and a function that stores its arguments.
fn halves(convention: &str, result: &str, parameters: &[&str]) -> [String; 3] {
    let (mut loads, mut stores, mut list) = (String::new(), String::new(), String::new());
    for (index, parameter) in parameters.iter().enumerate() {
        let ty =
            ["inreg", "signext", "zeroext"].iter().fold(*parameter, |ty, word| ty.trim_end_matches(word));
        let (offset, from) =
            ((index + 1) * SLOT * LANES, if parameter.contains("inreg") { "%in" } else { "%own" });
        loads += &format!("%from{index} = getelementptr i8, ptr addrspace(1) {from}, i32 {offset}\n");
        stores += &format!("%to{index} = getelementptr i8, ptr addrspace(1) %out, i32 {offset}\n");
        if parameter.contains("byval") {
            loads += &format!(
                "%v{index} = load [5 x i32], ptr addrspace(1) %from{index}\n%a{index} = alloca [5 x i32], addrspace(5)\n"
            );
            loads += &format!("store [5 x i32] %v{index}, ptr addrspace(5) %a{index}\n");
            stores += &format!(
                "%v{index} = load [5 x i32], ptr addrspace(5) %a{index}\nstore [5 x i32] %v{index}, ptr addrspace(1) %to{index}\n"
            );
        } else {
            loads += &format!("%a{index} = load {ty}, ptr addrspace(1) %from{index}\n");
            stores += &format!("store {ty} %a{index}, ptr addrspace(1) %to{index}\n");
        }
        list += &format!(", {parameter} %a{index}");
    }
    let head = format!("{convention} {result} @f(ptr addrspace(1) %out, ptr addrspace(1) %own{list})");
    let kernel = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %all, ptr addrspace(1) %in) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %out = getelementptr [{SLOT} x i8], ptr addrspace(1) %all, i32 %id
           %own = getelementptr [{SLOT} x i8], ptr addrspace(1) %in, i32 %id
           {loads}%r = call {head}
           store {result} %r, ptr addrspace(1) %out
           ret void
         }}\n"
    );
    // A callee is also given the ids.
    let ids = "%x = call i32 @llvm.amdgcn.workitem.id.x()\n%group = call i32 @llvm.amdgcn.workgroup.id.x()\n\
               %sum = add i32 %x, %group\n%last = getelementptr i8, ptr addrspace(1) %out, i32 252\nstore i32 %sum, ptr addrspace(1) %last";
    let callee = format!(
        "define hidden {head} noinline {{\n{stores}{ids}\n%r = load {result}, ptr addrspace(1) %own\nret {result} %r\n}}\n"
    );
    [kernel, format!("declare hidden {head}\n"), callee]
}

/// One text of a function's and a kernel's. llc takes a function that it does not see to need no registers.
fn linked(callee: &str, kernel: &str) -> String {
    let callee = callee.split(".Lfunc_end").next().unwrap().replace(".LBB", ".LCB");
    let kernel =
        kernel.replace("max_num_vgpr, 0", "max_num_vgpr, 64").replace("max_num_sgpr, 0", "max_num_sgpr, 96");
    format!("{callee}.Lfunc_end9:\n{kernel}")
}

#[test]
fn calls_work_between_our_code_and_llcs() {
    // Two bits of each byte keep floats from being NaN, and the bytes of `i1` values hold 0 or 1.
    let mut rng = fastrand::Rng::with_seed(1);
    let count = 8 * SLOT * LANES / 4;
    let input = buffer((0..count).map(|_| rng.u32(..) & 0x3f3f_3f01 | 0x2000_2000));
    let launch = Launch::new(2, LANES as u32, vec![buffer(vec![0; count]), input]);
    for gpu in ["gfx700", "gfx900", "gfx942", "gfx1030", "gfx1200"].map(|mcpu| Gpu::new(mcpu, "")) {
        for (convention, result, parameters) in SIGNATURES {
            let [kernel, declaration, callee] = halves(convention, result, parameters);
            let (alone, llc) = (kernel.clone() + &declaration, |ir: &str| gpu.llc_24(ir, &[]).unwrap());
            let expected = gpu.output(&(kernel + &callee), &launch);
            let mut texts = vec![linked(&llc(&callee), &gpu.compile(&alone).unwrap())];
            // Here llc's caller does not agree with llc's own callee: see docs/errata.md.
            if !declaration.contains("inreg") || gpu.target().has(Feature::ArchitectedFlatScratch) {
                texts.push(linked(&gpu.compile(&callee).unwrap(), &llc(&alone)));
            }
            for text in texts {
                let output = gpu.run(&text, &launch).unwrap();
                let difference = words(&output).zip(words(&expected)).enumerate().find(|(_, (a, b))| a != b);
                assert_eq!(
                    difference,
                    None,
                    "{gpu}: {parameters:?} in {}",
                    keep("linked.s", &text).display()
                );
            }
        }
    }
}

fn field(assembly: &str, name: &str) -> Vec<u32> {
    assembly
        .lines()
        .filter_map(|line| line.trim().strip_prefix(".amdhsa_")?.strip_prefix(name)?.trim().parse().ok())
        .collect()
}

#[test]
fn a_call_takes_the_attributes_of_its_callee() {
    let ir = "define i32 @f(i8 zeroext %a, i32 inreg %b) noinline { %w = zext i8 %a to i32 %r = add i32 %w, %b ret i32 %r }
              define amdgpu_kernel void @k(ptr addrspace(1) %p) { %r = call i32 @f(i8 -1, i32 5) store i32 %r, ptr addrspace(1) %p ret void }";
    let output = Gpu::new("gfx942", "").output(ir, &Launch::new(1, 1, vec![buffer([0])]));
    assert!(words(&output).eq([260]));
}

#[test]
fn a_kernel_gets_only_the_lds_that_it_can_reach() {
    let half = |n| {
        format!(
            "@v{n} = addrspace(3) global [10000 x i32] poison
             define void @f{n}() {{ store i32 0, ptr addrspace(3) @v{n} store i32 0, ptr addrspace(3) @both ret void }}
             define amdgpu_kernel void @k{n}() {{ call void @f{n}() ret void }}\n"
        )
    };
    let ir = half(0) + &half(1) + "@both = addrspace(3) global i32 poison";
    assert_eq!(field(&Gpu::new("gfx900", "").compile(&ir).unwrap(), "group_segment_fixed_size"), [40_004; 2]);
}

/// The longer chain is past the effort that goes into overlapping variables.
#[test]
fn kernels_along_a_chain_of_callees_get_the_lds_below_them() {
    for len in [10, 1200] {
        let link = |n: usize| {
            let call = if n > 0 { format!("call void @f{}()", n - 1) } else { String::new() };
            format!(
                "@v{n} = addrspace(3) global i32 poison
                 define void @f{n}() {{ store i32 0, ptr addrspace(3) @v{n} {call} ret void }}
                 define amdgpu_kernel void @k{n}() {{ call void @f{n}() ret void }}\n"
            )
        };
        let assembly = Gpu::new("gfx900", "").compile(&(0..len).map(link).collect::<String>()).unwrap();
        assert!(field(&assembly, "group_segment_fixed_size").into_iter().eq((1..=len).map(|n| 4 * n as u32)));
    }
}

#[test]
fn a_callee_that_is_not_known_may_take_what_any_function_does() {
    let ir = "define void @wide() \"amdgpu-flat-work-group-size\"=\"1,64\" { ret void }
              define weak void @replaced() { ret void }
              define amdgpu_kernel void @k() { call void @replaced() ret void }";
    let assembly = Gpu::new("gfx900", "").compile(ir).unwrap();
    assert_eq!([field(&assembly, "next_free_vgpr"), field(&assembly, "uses_dynamic_stack")], [[256], [1]]);
}

#[test]
fn registers_hold_what_llcs_do() {
    for (ir, line) in [
        (
            "define i32 @f(ptr addrspace(7) %p) { %r = ptrtoint ptr addrspace(7) %p to i32 ret i32 %r }",
            "v_mov_b32_e32 v0, v4",
        ),
        (
            "define amdgpu_cs double @f(double inreg %a, double inreg %b) { ret double %b }",
            "s_mov_b64 s[0:1], s[2:3]",
        ),
        (
            "define ptr addrspace(3) @f(ptr addrspace(3) %p) { %r = getelementptr <4 x i24>, ptr addrspace(3) %p, i32 0, i32 2 ret ptr addrspace(3) %r }",
            "v0, 6, v0",
        ),
    ] {
        let assembly = Gpu::new("gfx900", "").compile(ir).unwrap();
        assert!(assembly.contains(line), "{assembly}");
    }
}
